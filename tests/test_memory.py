"""A statement that runs out of memory fails with 53200, and no other connection notices."""

import subprocess
import sys

import psycopg
import pytest

from harness import client
from harness.server import server_account
from tests.discs import disc_geojson, disc_wkt
from tests.support import backend_memory, error, plan, rows, scans, value

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="prlimit is Linux's")

VERTICES = 200_000
# Megabytes of address space that a backend is left.
HEADROOMS = (2, 6, 12, 20, 32, 512)
STATEMENTS = {
    "parsing WKT": "SELECT zshape(wkt) = shape FROM disc",
    "parsing GeoJSON": "SELECT zshape(geojson) = shape FROM disc",
    "parsing features": "SELECT f.shape = disc.shape FROM disc, zshape_features(feature) f",
    "parsing binary": """TRUNCATE copied; COPY copied FROM '{directory}/disc.bin' (FORMAT binary);
                         SELECT copied.shape = disc.shape FROM copied, disc""",
    "preparing": """SELECT bool_and((shape @> zkey(r * cos(i), r * sin(i))) = (r < 10))
                    FROM disc, generate_series(1, 500) i, unnest(ARRAY[9.999, 10.001]) r""",
    "covering with cells": """SELECT count(*) FROM (
                                  SELECT zshape_cover('(-80,-40,80,40)', 1, 20, 20)) cells""",
    "covering with ranges": "SELECT count(*), min(lo), max(hi) FROM disc, zkey_ranges(shape, 2000)",
    "comparing": """SELECT shape @> 'LINESTRING(-9 0,9 1)'::zshape, shape && zbox(8, 8, 9, 9),
                           shape <@ zbox(-11, -11, 11, 11) FROM disc""",
    "text output": "SELECT md5(shape::text) FROM disc",
    "GeoJSON output": "SELECT md5(zshape_geojson(shape)::text) FROM disc",
    "binary output": "SELECT md5(zshape_send(shape)) FROM disc",
}


@pytest.fixture(scope="module")
def database(server):
    """The name of a database that holds one large polygon in each of its forms."""
    server.psql("CREATE DATABASE memory")
    geojson = disc_geojson(VERTICES)
    feature = f'{{"type": "Feature", "properties": null, "geometry": {geojson}}}'
    with client.connect(server, "memory") as db:
        db.execute("CREATE TABLE disc (wkt text, geojson text, feature text, shape zshape)")
        db.execute("CREATE UNLOGGED TABLE copied (shape zshape)")
        db.execute(
            "INSERT INTO disc VALUES (%s, %s, %s, %s)",
            [disc_wkt(VERTICES), geojson, feature, geojson],
        )
        db.execute(f"COPY disc (shape) TO '{server.socket_dir}/disc.bin' (FORMAT binary)")
    yield "memory"
    server.psql("DROP DATABASE memory WITH (FORCE)")


def limit_address_space(db, limit):
    """Set a backend's soft limit. Its own account may do that, where root in a container can't."""
    account = server_account()
    subprocess.run(
        ["prlimit", f"--pid={db.info.backend_pid}", f"--as={limit}:"],
        user=account.pw_uid if account else None,
        group=account.pw_gid if account else None,
        check=True,
    )


def leave_headroom(db, megabytes):
    # Loading a library takes address space too, so ours is loaded first and LLVM never.
    db.execute("SET jit = off; SELECT zkey(0, 0)")
    status = value(db, "SELECT pg_read_file('/proc/self/status', 0, 4096)")
    kilobytes = int(status.split("VmSize:")[1].split()[0])
    limit_address_space(db, (kilobytes + megabytes * 1024) * 1024)


def last_rows(db, sql):
    cursor = db.execute(sql)
    while cursor.nextset():
        pass
    return cursor.fetchall()


@pytest.mark.parametrize("name", STATEMENTS)
def test_a_statement_answers_rightly_or_runs_out_of_memory(server, database, name):
    sql = STATEMENTS[name].format(directory=server.socket_dir)
    refused = []
    with client.connect(server, database) as bystander:
        expected = last_rows(bystander, sql)
        assert expected[0][0]
        for megabytes in HEADROOMS:
            with client.connect(server, database) as db:
                leave_headroom(db, megabytes)
                try:
                    assert last_rows(db, sql) == expected
                except psycopg.errors.OutOfMemory:
                    refused.append(megabytes)
                    # The connection lives, and whatever it cached halfway is still right.
                    limit_address_space(db, "unlimited")
                    assert last_rows(db, sql) == expected
            assert rows(bystander, "SELECT 1") == [(1,)]
    assert HEADROOMS[0] in refused
    assert HEADROOMS[-1] not in refused


def test_the_largest_shape_in_too_little_memory_keeps_its_connection(db, connect):
    bystander = connect()
    leave_headroom(db, 100)
    largest = "SELECT zshape('MULTIPOINT(' || repeat('1 2,', 3999999) || '1 2)') IS NULL"
    assert error(db, largest).sqlstate == "53200"
    for connection in (db, bystander):
        assert value(connection, "SELECT zshape('POINT(1 2)') && zbox(0, 0, 3, 3)")


# With no limit of the system's, only the setting protects the server.
LONG_EDGES = "zshape('LINESTRING(' || repeat('-540 1,540 2,', {} / 2 - 1) || '-540 1,540 2)')"


def test_the_setting_fails_the_statement_and_nothing_else(db, connect):
    bystander = connect()
    db.execute("SET geoprefix.max_memory = '128MB'")
    raised = error(db, f"SELECT {LONG_EDGES.format(1_000_000)} <-> zkey(0, 0)")
    assert raised.sqlstate == "53200"
    assert "geoprefix.max_memory" in raised.message_detail
    assert backend_memory(db) < 400 * 1024
    for connection in (db, bystander):
        assert value(connection, f"SELECT {LONG_EDGES.format(1000)} <-> zkey(0, 0)") > 0


def test_only_a_superuser_can_raise_the_limit(db):
    role = f"{db.info.dbname}_user"
    db.execute(f"SELECT zkey(0, 0); CREATE ROLE {role}; SET ROLE {role}")
    assert error(db, "SET geoprefix.max_memory = '8GB'").sqlstate == "42501"


def test_tiles_of_many_groups_spill(db):
    db.execute("SET enable_sort = off; SET jit = off; SELECT zkey(0, 0)")
    db.execute(
        "CREATE TABLE t AS SELECT i, i / 300 AS g FROM generate_series(1, 60000) i; ANALYZE t"
    )
    sql = """SELECT g, ztile_mvt('a', 0, 0, 0, zkey(i % 99, 0),
                                 jsonb_build_object('n', lpad(i::text, 500)))
             FROM t GROUP BY g"""
    before = backend_memory(db)
    [grouping] = [node for node in plan(db, sql) if node["Node Type"] == "Aggregate"]
    assert grouping["HashAgg Batches"] > 1
    assert backend_memory(db) - before < 25 * 1024
    spilled = sorted(rows(db, sql))
    db.execute("SET enable_sort = on; SET enable_hashagg = off; DISCARD PLANS")
    assert [len(tile) for _, tile in spilled] == [len(tile) for _, tile in sorted(rows(db, sql))]


@pytest.mark.parametrize(
    ("owner", "rescans"), [("true", 2500), ("owner = ROW(1, 'x')::pair", 20_000)]
)
def test_rescans_on_a_composite_column_take_no_more_memory(db, owner, rescans):
    db.execute(
        """CREATE TYPE pair AS (a int, b text);
           CREATE TABLE t AS SELECT ROW(i % 5, 'x')::pair AS owner, zkey(i / 1000.0, 0) AS at
           FROM generate_series(1, 5000) i;
           CREATE INDEX ON t (owner, at); ANALYZE t; SET enable_seqscan = off; SET jit = off"""
    )
    sql = f"""SELECT count(*) FROM (SELECT generate_series(1, {{}}) i) numbers
              WHERE EXISTS (SELECT FROM t
                            WHERE {owner} AND zkey_dwithin(at, zkey(i % 5, 0.1), 9) OFFSET 0)"""
    assert scans(db, sql.format(100))
    before = backend_memory(db)
    assert value(db, sql.format(rescans)) == 0
    assert backend_memory(db) - before < 3 * 1024
