"""Rows that go back to the SQL predicate pass every clause once, and row security first."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import FORCED, assert_indexed, need, rows, scan, settings, value, wait_until

HERE = "ST_Point(5, 5, 4326)"


@pytest.fixture
def places(db):
    """`t` has 3,000 points, and 600 polygons with negative ids, which are always rechecked."""
    need(db, "postgis")
    db.execute(
        """
        SELECT setseed(0.1);
        CREATE TABLE t (id int, geom geometry) WITH (parallel_workers = 1);
        INSERT INTO t SELECT i, ST_Point(random() * 10, random() * 10, 4326)
                      FROM generate_series(1, 3000) i;
        INSERT INTO t SELECT -i, ST_MakeEnvelope(5, 5 + i / 1e4, 5.1, 5.1, 4326)
                      FROM generate_series(1, 600) i;
        CREATE INDEX ON t (zkey_postgis(geom));
        CREATE TABLE u AS SELECT abs(id) % 3 AS g, id FROM t;
        ANALYZE
        """
    )
    return db


@pytest.mark.parametrize(
    "rest",
    [
        f"AND ST_DWithin(geom, {HERE}, 1) ORDER BY id",
        f"ORDER BY geom <-> {HERE} LIMIT 5",
    ],
)
def test_a_predicate_on_the_key_itself_is_tested_on_what_is_no_point(places, rest):
    sql = f"SELECT id FROM t WHERE zkey_dwithin(zkey_postgis(geom), zkey(5, 5), 90000) {rest}"
    assert min(assert_indexed(places, sql, ordered=True)) > (0,)


@pytest.mark.parametrize(
    "rest", [f"AND ST_DWithin(geom, {HERE}, 1)", f"ORDER BY geom <-> {HERE} LIMIT 6"]
)
def test_a_hashed_subquery_follows_its_parameter(places, rest):
    kept = f"SELECT id FROM t WHERE id NOT IN (SELECT id FROM u WHERE u.g = o.g) {rest}"
    sql = f"SELECT (SELECT sum(id) FROM ({kept}) s) FROM generate_series(0, 2) o (g)"
    assert len(set(assert_indexed(places, sql))) == 3


def test_a_join_does_not_offer_a_row_that_failed_its_own_condition_to_what_is_no_point(places):
    sql = """SELECT a.id, t.id FROM (SELECT * FROM t WHERE id IN (-1, -2) OFFSET 0) a
             LEFT JOIN t ON a.id = -1 AND ST_Intersects(a.geom, t.geom)"""
    with settings(places, {"enable_nestloop": "off", "jit": "off"}):
        assert "GeoprefixJoin" in str(rows(places, f"EXPLAIN {sql}"))
        assert [row for row in rows(places, sql) if row[0] == -2] == [(-2, None)]


def test_a_volatile_subquery_runs_once_for_each_row(places):
    places.execute("CREATE SEQUENCE calls")
    sql = f"""SELECT id FROM t
              WHERE (SELECT nextval('calls') + 0 * id) % 2 = 0 AND ST_DWithin(geom, {HERE}, 0.1)"""
    matches = len(rows(places, f"SELECT FROM t WHERE ST_DWithin(geom, {HERE}, 0.1)"))
    with settings(places, FORCED):
        assert scan(places, sql)["Actual Rows"] == matches // 2
    assert value(places, "SELECT last_value FROM calls") == matches


def test_a_filter_never_sees_a_row_that_a_policy_has_yet_to_recheck(places):
    places.execute(
        """
        ALTER TABLE t ENABLE ROW LEVEL SECURITY;
        CREATE POLICY mine ON t USING (ST_Within(geom, ST_MakeEnvelope(6, 6, 10, 10, 4326)));
        GRANT SELECT ON t TO pg_monitor;
        CREATE FUNCTION peek(id int) RETURNS bool STABLE LANGUAGE plpgsql COST 1
        AS 'BEGIN ASSERT id > 0; RETURN id % 400 = 0; END';
        SET ROLE pg_monitor
        """
    )
    sql = "SELECT id FROM t WHERE peek(id) ORDER BY zkey_postgis(geom) <-> zkey(8, 8) LIMIT 5"
    assert_indexed(places, sql, ordered=True)


def test_parallel_processes_agree_when_the_first_row_without_a_place_arrives(places, connect):
    """The worker starts its search after the insert, and the leader before it."""
    leader = places.info.backend_pid
    places.execute(
        f"""
        DELETE FROM t WHERE id < 0;
        CREATE FUNCTION wait(is_due bool) RETURNS float8 STABLE PARALLEL SAFE LANGUAGE plpgsql AS
        'BEGIN IF is_due THEN PERFORM pg_advisory_xact_lock_shared(1); END IF; RETURN 3; END';
        CREATE FUNCTION is_leader() RETURNS bool STABLE PARALLEL SAFE LANGUAGE plpgsql AS
        'BEGIN RETURN pg_backend_pid() = {leader}; END'
        """
    )
    places.execute("VACUUM FULL ANALYZE t")
    sql = f"""SELECT id FROM t
              WHERE ST_DWithin(geom, {HERE}, wait(NOT is_leader())) AND wait(id > 0) > 0"""
    expected = sorted(rows(places, sql))
    free = ["parallel_setup_cost", "parallel_tuple_cost", "min_parallel_index_scan_size"]
    parallel, other = FORCED | dict.fromkeys(free, "0"), connect()
    with settings(places, parallel):
        assert scan(places, sql)["Parallel Aware"]
    with settings(places, parallel), ThreadPoolExecutor() as pool:
        other.execute("SELECT pg_advisory_lock(1)")
        found = pool.submit(rows, places, sql)
        wait_until(lambda: value(other, "SELECT count(*) = 2 FROM pg_locks WHERE NOT granted"))
        other.execute("INSERT INTO t VALUES (0, 'SRID=4326;POINT EMPTY')")
        other.execute("SELECT pg_advisory_unlock(1)")
        assert sorted(found.result()) == expected
