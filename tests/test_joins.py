"""The join node gives a nested loop's rows, for every kind of join and in any amount of memory."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness import client
from tests.shapes import grid_points, load_shapes
from tests.support import (
    UNINDEXED,
    error,
    load,
    plan,
    points,
    rows,
    scans,
    settings,
    value,
    wait_until,
)

JOINED = {
    "enable_nestloop": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "jit": "off",
}
LEAST_MEMORY = {"work_mem": "64kB", "hash_mem_multiplier": "1"}
PARALLEL = {
    "parallel_setup_cost": "0",
    "parallel_tuple_cost": "0",
    "min_parallel_table_scan_size": "0",
}
KINDS = {
    "Inner": "SELECT t.id, z.id FROM t JOIN z ON {on}",
    "Left": "SELECT t.id, z.id FROM t LEFT JOIN z ON {on}",
    "Right": "SELECT t.id, z.id FROM z LEFT JOIN t ON {on}",
    "Semi": "SELECT id FROM t WHERE EXISTS (SELECT FROM z WHERE {on})",
    "Right Semi": "SELECT id FROM z WHERE EXISTS (SELECT FROM t WHERE {on})",
    "Anti": "SELECT id FROM t WHERE NOT EXISTS (SELECT FROM z WHERE {on})",
    "Right Anti": "SELECT id FROM z WHERE NOT EXISTS (SELECT FROM t WHERE {on})",
}
PREDICATES = [
    "z.shape @> t.at",
    "zshape_dwithin(z.shape, t.at, z.r)",
    "t.at <@ z.box",
    "t.at <@ z.cell",
    "zcircle(z.at, z.r) @> t.at",
    "zkey_dwithin(t.at, z.at, z.r)",
    "t.at <-> z.at <= z.r",
    "z.shape && t.shape",
    "z.shape @> t.shape",
    "t.shape && z.box",
    "z.shape @> t.at AND (t.id + z.id) % 3 > 0",
]


@pytest.fixture(scope="module")
def template(server):
    """No table has an index. `t` has keys on borders and at the map's edges, and `z` has regions
    that overlap. Both have NULLs and empty shapes. `world` has a region that holds everything."""
    server.psql("CREATE DATABASE joins")
    with client.connect(server, "joins") as conn:
        load(conn, points(450) + grid_points()[::2], "places", index=None)
        load_shapes(conn, 150)
        conn.execute(
            """
            CREATE TABLE t AS
            SELECT id, at, CASE id % 40 WHEN 0 THEN 'POINT EMPTY' WHEN 1 THEN zcell(at, 9)::zshape
                                ELSE at::zshape END AS shape
            FROM places UNION ALL VALUES (-1, NULL::zkey, NULL::zshape);
            CREATE TABLE z AS
            SELECT id, shape, zshape_box(shape) AS box, at, zcell(at, 3 + id % 40) AS cell,
                   CASE id % 30 WHEN 0 THEN NULL WHEN 1 THEN -1 ELSE 5::float8 ^ (id % 10) END AS r
            FROM zones JOIN places USING (id);
            INSERT INTO z (id, shape, r) VALUES
                (-1, NULL, 1), (-2, 'POLYGON EMPTY', 1), (-3, 'LINESTRING(170 -17, 190 -16)', 9e4);
            CREATE TABLE world AS
            SELECT -4 AS id, zbox(-180, -90, 180, 90)::zshape AS shape;
            ANALYZE
            """
        )
    yield "joins"
    server.psql("DROP DATABASE joins WITH (FORCE)")


def joins(conn, sql):
    return [n for n in plan(conn, sql) if n.get("Custom Plan Provider") == "GeoprefixJoin"]


def nested_loop(conn, sql):
    with settings(conn, UNINDEXED):
        return Counter(rows(conn, sql))


def assert_joined(conn, sql, chosen=JOINED, expected=None):
    """Check that the node runs and gives a nested loop's rows, and return its part of the plan."""
    expected = nested_loop(conn, sql) if expected is None else expected
    with settings(conn, chosen):
        nodes = joins(conn, sql)
    assert any(node["Actual Loops"] for node in nodes), sql
    with settings(conn, chosen):
        assert Counter(rows(conn, sql)) == expected, sql
    return nodes[0]


@pytest.mark.parametrize("on", PREDICATES)
def test_every_kind_of_join_in_memory_and_in_batches(db, on):
    """The pairs come from a nested loop, and each kind's rows are worked out from those."""
    pairs = nested_loop(db, KINDS["Inner"].format(on=on))
    ids = {name: {id for (id,) in rows(db, f"SELECT id FROM {name}")} for name in "tz"}
    in_t, in_z = (set(side) for side in zip(*pairs, strict=True))
    expected = {
        "Inner": pairs,
        "Left": pairs + Counter((id, None) for id in ids["t"] - in_t),
        "Right": pairs + Counter((None, id) for id in ids["z"] - in_z),
        "Semi": Counter(zip(in_t)),
        "Right Semi": Counter(zip(in_z)),
        "Anti": Counter(zip(ids["t"] - in_t)),
        "Right Anti": Counter(zip(ids["z"] - in_z)),
    }
    db.execute("ALTER TABLE z ADD pad text DEFAULT repeat('x', 300)")
    for kind, sql in KINDS.items():
        sql = sql.format(on=f"{on} AND z.pad <> t.id::text")
        node = assert_joined(db, sql, JOINED, expected[kind])
        assert node["Batches"] == 1
        assert node["Join Type"] == kind or "t.shape" in on
        assert assert_joined(db, sql, JOINED | LEAST_MEMORY, expected[kind])["Batches"] > 1


@pytest.mark.parametrize("kind", KINDS)
def test_regions_that_hold_everything_take_several_passes_within_the_memory(db, kind):
    db.execute(
        """
        DELETE FROM t WHERE id % 8 > 0;
        INSERT INTO z SELECT 1000 + i, shape FROM world, generate_series(1, 200) i
        """
    )
    sql = KINDS[kind].format(on="z.shape @> t.at AND (t.id * 7 + z.id) % 2500 < 3")
    node = assert_joined(db, sql, JOINED | LEAST_MEMORY)
    assert node["Look-ups"] > 2 * value(db, "SELECT count(*) FROM t")
    assert node["Peak Memory Usage"] <= 64


@pytest.mark.parametrize("on", ["z.shape && t.shape", "z.shape @> t.shape", "t.shape <@ z.shape"])
def test_the_join_tests_two_shapes_itself(db, on):
    node = assert_joined(db, KINDS["Inner"].format(on=on))
    assert node["Exact Tests"] >= node["Actual Rows"] > node["Rows Rechecked"] == 0


def test_a_million_equal_keys(db):
    db.execute("INSERT INTO z TABLE world")
    corner = value(db, "SELECT zshape_points(shape)::text FROM z WHERE id = 3 LIMIT 1")
    expected = rows(db, f"SELECT id, 1000000 FROM z WHERE shape @> '{corner}'::zkey AND id < 4")
    sql = f"""WITH k AS MATERIALIZED (
                  SELECT '{corner}'::zkey AS at FROM generate_series(1, 1000000))
              SELECT z.id, count(*) FROM k JOIN z ON z.shape @> k.at AND z.id < 4 GROUP BY 1"""
    assert len(expected) >= 2
    with settings(db, JOINED):
        assert "GeoprefixJoin" in str(rows(db, f"EXPLAIN {sql}"))
        assert sorted(rows(db, sql)) == sorted(expected)


@pytest.mark.parametrize("empty", ["t", "z"])
def test_a_side_with_no_rows(db, empty):
    db.execute(f"DELETE FROM {empty}")
    for sql in KINDS.values():
        assert_joined(db, sql.format(on="z.shape @> t.at"))


@pytest.mark.parametrize("memory", [{}, LEAST_MEMORY], ids=["in memory", "in batches"])
@pytest.mark.parametrize(
    "on",
    [
        "z.shape @> t.at AND t.id % 3 = g",
        "z.shape @> t.at AND z.id % 3 = g",
        "z.shape @> t.at AND (t.id + z.id) % 3 = g",
        "zshape_dwithin(z.shape, t.at, g * 50000) AND t.id < 300",
    ],
)
def test_a_join_that_is_run_again_follows_its_parameter(db, on, memory):
    for kind in ("Inner", "Right", "Anti"):
        inner = KINDS[kind].format(on=on)
        # The first subquery leaves the join before its end.
        sql = f"""SELECT (SELECT count(*) FROM ({inner} LIMIT 3) s),
                         (SELECT sum(hashtext(s::text)) FROM ({inner}) s)
                  FROM generate_series(0, 2) g"""
        assert assert_joined(db, sql, JOINED | memory)["Actual Loops"] == 3


@pytest.mark.parametrize("memory", [{}, LEAST_MEMORY], ids=["in memory", "in batches"])
@pytest.mark.parametrize("kind", KINDS)
def test_parallel_workers(db, kind, memory):
    db.execute(
        """
        ALTER TABLE t SET (parallel_workers = 2);
        SET parallel_leader_participation = off; SET cpu_operator_cost = 0.1
        """
    )
    node = assert_joined(db, KINDS[kind].format(on="z.shape @> t.at"), JOINED | PARALLEL | memory)
    assert node["Parallel Aware"] or kind.startswith("Right")
    assert node["Look-ups"] >= value(db, "SELECT count(at) FROM t") or kind.startswith("Right")


def test_partitions_subqueries_and_other_joins(db):
    db.execute(
        """
        CREATE TABLE p (LIKE t) PARTITION BY HASH (id);
        CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE p1 (shape zshape, at zkey, id int);
        ALTER TABLE p ATTACH PARTITION p1 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO p TABLE t;
        ANALYZE p
        """
    )
    for sql in (
        "SELECT p::text, p.tableoid, z.id FROM p LEFT JOIN z ON z.shape @> p.at",
        """WITH c AS MATERIALIZED (TABLE z)
           SELECT t.id, a.id, b.one FROM t LEFT JOIN c a ON a.shape @> t.at AND a.id < 30
           LEFT JOIN (SELECT 1 AS one, box FROM c WHERE id < 9) b ON b.box @> a.at""",
        "SELECT DISTINCT ON (z.id) z.id, t.id FROM z JOIN t ON z.shape @> t.at ORDER BY 1, 2",
    ):
        assert_joined(db, sql)
        assert_joined(db, sql, JOINED | LEAST_MEMORY)
    update = "UPDATE p SET shape = NULL FROM z WHERE z.shape @> p.at RETURNING p.id"
    with settings(db, JOINED):
        updated = Counter(rows(db, update))
    assert updated == nested_loop(db, update)


@pytest.mark.parametrize("memory", [{}, LEAST_MEMORY], ids=["in memory", "in batches"])
@pytest.mark.parametrize("kind", ["Left", "Right", "Anti", "Right Anti"])
def test_a_condition_on_one_side_still_guards_its_operand(db, kind, memory):
    db.execute(
        """
        ALTER TABLE t ADD lat float8; UPDATE t SET lat = id % 100;
        ALTER TABLE z ADD lat float8; UPDATE z SET lat = id % 100
        """
    )
    on = "t.lat <= 90 AND z.lat <= 90 AND zkey_dwithin(zkey(0, t.lat), zkey(1, z.lat), z.r)"
    assert_joined(db, KINDS[kind].format(on=on), JOINED | memory)


@pytest.mark.parametrize("work_mem", ["3MB", "64MB"])
@pytest.mark.parametrize("kind", KINDS)
def test_many_keys_wait_to_be_looked_up_along_the_curve(db, kind, work_mem):
    """The table is too large for the processor's cache. With 3MB, it takes several batches."""
    db.execute(
        """
        SELECT setseed(0.5);
        TRUNCATE t, z;
        INSERT INTO t SELECT i, CASE WHEN i % 99 > 0 THEN zkey(random(), random()) END
                      FROM generate_series(1, 30000) i;
        INSERT INTO z (id, at) SELECT i, zkey(random(), random()) FROM generate_series(1, 7000) i;
        ANALYZE t, z
        """
    )
    sql = KINDS[kind].format(on="t.at <@ zcircle(z.at, 500)")
    db.execute("CREATE INDEX ON t (at); CREATE INDEX ON z USING gist (zcircle(at, 500))")
    with settings(db, {"geoprefix.enable_join": "off", "enable_seqscan": "off", "jit": "off"}):
        expected = Counter(rows(db, sql))
    chosen = JOINED | {"work_mem": work_mem, "hash_mem_multiplier": "1"}
    node = assert_joined(db, sql, chosen, expected)
    assert 1024 < node["Peak Memory Usage"] <= 1024 * int(work_mem[:-2])


def test_a_cursor_can_scroll_and_be_held(db):
    sql = KINDS["Right"].format(on="z.shape @> t.at")
    expected = nested_loop(db, sql)
    db.execute("SET enable_nestloop = off; SET jit = off; SET work_mem = '64kB'")
    with db.transaction():
        db.execute(f"DECLARE c SCROLL CURSOR WITH HOLD FOR {sql}")
        first = rows(db, "FETCH 100 FROM c")
        assert rows(db, "FETCH BACKWARD 50 FROM c") == first[-2:-52:-1]
    assert Counter(first[:50] + rows(db, "FETCH ALL FROM c")) == expected


def test_row_security_hides_rows_from_the_join_and_its_conditions(db):
    db.execute(
        """
        ALTER TABLE t ENABLE ROW LEVEL SECURITY;
        ALTER TABLE z ENABLE ROW LEVEL SECURITY;
        CREATE POLICY even ON t USING (id % 2 = 0);
        CREATE POLICY even ON z USING (id % 2 = 0);
        GRANT SELECT ON t, z TO pg_monitor;
        CREATE FUNCTION peek(id int) RETURNS float8 STABLE LANGUAGE plpgsql COST 0.001
        AS 'BEGIN ASSERT id % 2 = 0; RETURN 500; END';
        SET ROLE pg_monitor
        """
    )
    on = "zshape_dwithin(z.shape, t.at, peek(z.id)) AND peek(t.id + z.id) > 0"
    assert_joined(db, KINDS["Right"].format(on=on))


def test_the_predicate_needs_its_privilege(db):
    db.execute(
        """
        GRANT SELECT ON t, z TO pg_monitor;
        REVOKE EXECUTE ON FUNCTION zshape_dwithin FROM public;
        SET enable_nestloop = off; SET ROLE pg_monitor
        """
    )
    assert error(db, KINDS["Inner"].format(on=PREDICATES[1])).sqlstate == "42501"


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT t.id, z.id FROM t JOIN z ON z.shape @> t.at FOR UPDATE",
        "SELECT t.id, z.id FROM t LEFT JOIN z ON z.shape @> t.at FOR UPDATE OF t",
        "UPDATE t SET shape = NULL FROM z WHERE z.shape @> t.at RETURNING t.id, z.id",
        "DELETE FROM t WHERE EXISTS (SELECT FROM z WHERE z.shape @> t.at) RETURNING t.id",
    ],
)
def test_a_row_that_moves_while_it_is_locked_is_joined_again(db, connect, sql):
    db.execute(
        """
        TRUNCATE t, z;
        INSERT INTO z (id, shape) VALUES (1, '(0,0,1,1)'), (2, '(5,5,6,6)')
        """
    )
    other, results = connect(), []
    for chosen in (UNINDEXED, JOINED):
        db.execute(
            "TRUNCATE t; INSERT INTO t SELECT i, zkey(0.5, 0.5) FROM generate_series(1, 4) i"
        )
        with ThreadPoolExecutor() as pool, settings(db, chosen):
            assert ("GeoprefixJoin" in str(rows(db, f"EXPLAIN {sql}"))) == (chosen is JOINED)
            with other.transaction():
                # One stays in its zone, one goes to the other, and one leaves both.
                for id, lon in ((1, 0.6), (2, 5.5), (3, 9)):
                    other.execute("UPDATE t SET at = zkey(%s, %s) WHERE id = %s", (lon, lon, id))
                found = pool.submit(rows, db, sql)
                wait_until(lambda: rows(other, "SELECT FROM pg_locks WHERE NOT granted"))
            results.append(Counter(found.result()))
    assert results[0] == results[1]
    assert {row[0] for row in results[1]} >= {1, 4}


def test_a_cancelled_join_leaves_no_files(db):
    db.execute("SET enable_nestloop = off; SET jit = off; SET work_mem = '64kB'")
    sql = """SELECT count(*) FROM generate_series(1, 100000) i, generate_series(1, 100000) j
             WHERE zkey_dwithin(zkey(i / 1e6, 0), zkey(j / 1e6, 0), 1e5)"""
    assert "GeoprefixJoin" in str(rows(db, f"EXPLAIN {sql}"))
    with pytest.raises(psycopg.errors.QueryCanceled), settings(db, {"statement_timeout": "700"}):
        db.execute(sql)
    mine = f"pgsql_tmp{db.info.backend_pid}.%"
    assert not rows(db, "SELECT FROM pg_ls_tmpdir() WHERE name LIKE %s", [mine])


def test_the_planner_joins_in_bulk_but_searches_an_index_for_a_few_rows(db):
    db.execute(
        """
        SELECT setseed(0.5);
        CREATE TABLE trips AS
        SELECT id, zkey(random() * 10, random() * 10) AS at FROM generate_series(1, 60000) id;
        CREATE TABLE shops AS
        SELECT id, at, zcell(at, 22)::zshape AS shape FROM trips WHERE id <= 3000;
        CREATE TABLE customers AS
        SELECT zkey(random() * 360, random() * 160 - 80) AS at FROM generate_series(1, 20000);
        ANALYZE
        """
    )
    bulk = "SELECT count(t.id) FROM trips t JOIN shops s ON s.shape @> t.at"
    wide = """SELECT count(*) FROM customers t
              WHERE EXISTS (SELECT FROM shops s WHERE zkey_dwithin(s.at, t.at, 800000))"""
    assert joins(db, bulk)
    assert joins(db, wide)
    db.execute("SET geoprefix.enable_join = off")
    assert "GeoprefixJoin" not in str(rows(db, f"EXPLAIN {bulk}"))
    db.execute(
        """
        RESET geoprefix.enable_join;
        CREATE INDEX ON trips (at); CREATE INDEX ON trips (id);
        CREATE INDEX ON shops (at); CREATE INDEX shapes ON shops USING gist (shape);
        """
    )
    assert joins(db, wide) or scans(db, wide)
    with settings(db, {"geoprefix.enable_join": "off"}):
        assert scans(db, wide)
        assert not any(node.get("Index Name") == "shapes" for node in plan(db, bulk))
    assert not any(node.get("Index Name") == "shapes" for node in plan(db, bulk))
    assert scans(db, f"{bulk} WHERE s.id < 4")
    assert any(node.get("Index Name") == "shapes" for node in plan(db, f"{bulk} WHERE t.id < 4"))
