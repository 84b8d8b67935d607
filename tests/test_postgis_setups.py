"""An index on a PostGIS column works however the database is arranged, copied or upgraded."""

import pytest

from harness import build, client, postgres, versions
from harness.server import Server
from tests import postgis
from tests.postgis import literal
from tests.postgis import template_fixture as template_fixture
from tests.support import FORCED, assert_indexed, points, rows, scans, settings, value, wait_until

DATA = [
    *(f"POINT({lon!r} {lat!r})" for lon, lat in points(400)),
    *("LINESTRING(13 52, 14 53)", "POINT EMPTY", "POINT(373.4 52.5)"),
]
HERE = literal("POINT(13.4 52.5)", "geography")
NEAR = f"SELECT id FROM t WHERE ST_DWithin(geog, {HERE}, 50000)"
QUERIES = (
    NEAR,
    "SELECT id FROM t WHERE geom && ST_MakeEnvelope(10, 50, 20, 60, 4326)",
    f"SELECT id FROM t ORDER BY geom::geography <-> {HERE}, id LIMIT 9",
)


def answers(conn):
    conn.execute("SET enable_sort = off")
    found = [sorted(assert_indexed(conn, sql)) for sql in QUERIES]
    assert all(found)
    return found


@pytest.fixture
def blank(server, db):
    name = f"{db.info.dbname}_blank"
    db.execute(f"CREATE DATABASE {name} TEMPLATE template0")
    with client.connect(server, name) as conn:
        yield conn
    db.execute(f"DROP DATABASE {name} WITH (FORCE)")


def test_a_dump_with_each_extension_in_a_schema_of_its_own(server, db, blank):
    db.execute(
        """DROP EXTENSION postgis, geoprefix; CREATE SCHEMA "G I S"; CREATE SCHEMA ours;
           CREATE EXTENSION postgis SCHEMA "G I S"; CREATE EXTENSION geoprefix SCHEMA ours;
           SET search_path = public, "G I S", ours"""
    )
    postgis.load(db, DATA)
    server.psql(dbname=blank.info.dbname, stdin=server.run("pg_dump", db.info.dbname))
    # An application never needs our schema.
    for conn in (db, blank):
        conn.execute('SET search_path = public, "G I S"')
    assert answers(blank) == answers(db)
    blank.execute("REINDEX TABLE CONCURRENTLY t")
    assert answers(blank) == answers(db)


def test_a_standby(server, db):
    with Server.standby_of(server) as standby, client.connect(standby, db.info.dbname) as replica:
        postgis.load(db, DATA)
        db.execute("DELETE FROM t WHERE id % 3 = 0")
        written = value(db, "SELECT pg_current_wal_lsn()")
        wait_until(lambda: value(replica, "SELECT pg_last_wal_replay_lsn() >= %s", [written]))
        assert answers(replica) == answers(db)


def test_pg_upgrade_to_a_newer_postgis(server, postgis_template):
    if server.installation.version != 18:
        pytest.skip("runs with the tests of PostgreSQL 18")
    older = postgres.find(versions.pg_config(15))
    versions.ensure_peers(older)
    if not (older.extension_dir / "postgis.control").exists():
        pytest.skip("postgis is not installed for PostgreSQL 15")
    older = postgres.stage(older.pg_config)
    build.install_extension(older)
    with Server(older, server.settings) as old, Server(server.installation, server.settings) as new:
        with client.connect(old) as conn:
            conn.execute("CREATE EXTENSION postgis; CREATE EXTENSION geoprefix")
            postgis.load(conn, DATA)
            expected = answers(conn)
        old.stop()
        new.stop()
        # The clusters must agree, and only 18 has checksums by default.
        new.run("pg_checksums", "--disable", "--no-sync")
        source = ("--old-bindir", older.bindir, "--old-datadir", old.data_dir)
        new.run("pg_upgrade", *source, "--new-datadir", new.data_dir, "--no-sync")
        new.start()
        with client.connect(new) as conn:
            assert answers(conn) == expected
            conn.execute("SELECT postgis_extensions_upgrade()")
            assert answers(conn) == expected
            conn.execute("CREATE EXTENSION amcheck")
            checked = """SELECT bt_index_check(indexrelid, true) FROM pg_index
                         WHERE indrelid = 't'::regclass"""
            assert len(rows(conn, checked)) == 2


@pytest.mark.parametrize(
    "body",
    [
        "LANGUAGE plpgsql AS 'BEGIN RETURN NOT public.ST_DWithin($1, $2, $3); END'",
        "LANGUAGE sql AS 'SELECT NOT public.ST_DWithin($1, $2, $3)'",
    ],
)
def test_a_function_that_only_shares_the_name(db, body):
    postgis.load(db, DATA)
    near = assert_indexed(db, NEAR)
    db.execute(
        f"""CREATE SCHEMA own; SET search_path = own, public;
            CREATE FUNCTION st_dwithin(geography, geography, float8) RETURNS boolean
                IMMUTABLE STRICT {body}"""
    )
    with settings(db, FORCED):
        others = rows(db, NEAR.replace("ST_DWithin", "own.st_dwithin"))
    assert sorted(near + others) == rows(db, "SELECT id FROM t WHERE geog IS NOT NULL ORDER BY 1")


def test_a_database_without_postgis(blank):
    blank.execute(
        """CREATE EXTENSION geoprefix; CREATE DOMAIN geography AS bytea;
           CREATE FUNCTION st_dwithin(geography, geography, float8) RETURNS boolean
               IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN true; END';
           CREATE TABLE t AS SELECT zshape_wkb(zkey(i, i)::zshape)::geography AS g
                             FROM generate_series(1, 50) i;
           CREATE INDEX ON t (zkey_postgis(g, 0)); ANALYZE t"""
    )
    ours = "SELECT FROM t WHERE zkey_dwithin(zkey_postgis(g, 0), '(7,7)', 9)"
    assert len(assert_indexed(blank, ours)) == 1
    with settings(blank, FORCED):
        theirs = "SELECT FROM t WHERE st_dwithin(g, zshape_wkb('POINT(7 7)'), 9)"
        assert len(rows(blank, theirs)) == 50
        assert not scans(blank, theirs)
