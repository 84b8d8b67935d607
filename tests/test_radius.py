"""Radius search: the predicate, its ranges, and the scan in every kind of plan."""

import itertools
import math
import random
import subprocess
import sys

import psycopg
import pytest

from harness import DEV
from harness.client import Connection
from tests.support import (
    FORCED,
    UNINDEXED,
    Connect,
    assert_indexed,
    cases,
    error,
    load,
    points,
    rows,
    scans,
    settings,
    value,
)

BERLIN = "zkey(13.405, 52.52)"
NEAR = f"zkey_dwithin(at, {BERLIN}, 1000)"
WITHIN = "SELECT id FROM t WHERE zkey_dwithin(at, zkey(%s, %s), %s)"
RADII = (0, 0.01, 1, 100, 1e4, 1e6, 1e7, 19_990_000, 2.5e7)


@pytest.fixture
def world(db: Connection) -> Connection:
    """A table `t` of awkward points and a NULL, indexed on `at`."""
    load(db, points(10000))
    db.execute("INSERT INTO t (id) VALUES (0)")
    db.execute("VACUUM ANALYZE t")
    return db


def test_distance_vectors_are_found_through_the_index(db: Connection) -> None:
    pairs = cases("distances")
    ends = [(float(p[f"lon{end}"]), float(p[f"lat{end}"])) for p in pairs for end in (1, 2)]
    load(db, ends)
    for stored in range(len(ends)):
        center, meters = ends[stored ^ 1], float(pairs[stored // 2]["meters"])
        assert (stored + 1,) in assert_indexed(db, WITHIN, (*center, meters + 0.001))
        assert (stored + 1,) not in assert_indexed(db, WITHIN, (*center, meters - 0.001))


@pytest.mark.parametrize("meters", RADII)
def test_indexed_rows_equal_a_full_scans(world: Connection, meters: float) -> None:
    corners = itertools.product((-180, 0, 180), (-90, 0, 90))
    for center in (*corners, *points(15), *points(15, seed=1)):
        assert_indexed(world, WITHIN, (*center, meters))


def test_dwithin_is_exactly_the_distance_test(db: Connection) -> None:
    load(db, points(150))
    sql = """
        SELECT a.at, b.at, meters
        FROM t a, t b, LATERAL (SELECT a.at <-> b.at AS d) distance, unnest(ARRAY[
            d, d * (1 - 2e-16), d - 1e-6, d + 1e-6, d * 0.999, d * 1.001, d / 2, d * 2]) meters
        WHERE zkey_dwithin(a.at, b.at, meters) <> (d <= meters)"""
    assert not rows(db, sql)


def test_a_row_on_the_rim(world: Connection) -> None:
    rng = random.Random(0)
    for center in points(40, seed=2):
        row = rng.randint(1, 10000)
        meters = value(world, "SELECT at <-> zkey(%s, %s) FROM t WHERE id = %s", (*center, row))
        sql = f"{WITHIN} AND id = {row}"
        assert assert_indexed(world, sql, (*center, meters)) == [(row,)]
        assert not assert_indexed(world, sql, (*center, math.nextafter(meters, -1)))


def test_a_huge_radius_finds_every_row_once(world: Connection) -> None:
    for meters in (2.5e7, 1e12, math.inf):
        found = assert_indexed(world, WITHIN, (13.405, 52.52, meters))
        assert sorted(found) == [(number,) for number in range(1, 10001)]


def test_a_zero_radius_finds_the_stored_point(world: Connection) -> None:
    for number, center in enumerate(points(30), 1):
        assert (number,) in assert_indexed(world, WITHIN, (*center, 0), force=False)


def test_arguments_that_match_nothing(world: Connection) -> None:
    sql = "SELECT id FROM t WHERE zkey_dwithin(at, (SELECT %s::zkey), (SELECT %s::float8))"
    for meters in (-1, -math.inf, math.nan, None):
        assert not assert_indexed(world, sql, ("(0,0)", meters))
        assert not rows(world, WITHIN, (0, 0, meters))
    assert not assert_indexed(world, sql, (None, 1e7))


def test_ranges_are_sorted_disjoint_and_hold_every_match(db: Connection) -> None:
    load(db, points(3000))
    ranges = "SELECT lo::bigint, hi::bigint FROM zkey_ranges(zkey(%s, %s), %s, %s)"
    matches = "SELECT at::bigint FROM t WHERE zkey_dwithin(at, zkey(%s, %s), %s)"
    for center, meters in itertools.product(points(25), RADII):
        with settings(db, UNINDEXED):
            keys = rows(db, matches, (*center, meters))
        for budget in (1, 2, 8, 50):
            cover = rows(db, ranges, (*center, meters, budget))
            assert 1 <= len(cover) <= budget
            assert all(lo <= hi for lo, hi in cover)
            assert all(a[1] < b[0] for a, b in itertools.pairwise(cover))
            assert all(any(lo <= key <= hi for lo, hi in cover) for (key,) in keys)


def test_ranges_can_be_joined_by_hand(world: Connection) -> None:
    joined = f"""
        SELECT id FROM zkey_ranges(center => {BERLIN}, meters => 1000)
        JOIN t ON at BETWEEN lo AND hi WHERE at <-> {BERLIN} <= 1000 ORDER BY id"""
    assert rows(world, joined) == rows(world, f"SELECT id FROM t WHERE {NEAR} ORDER BY id")


def test_range_arguments(db: Connection) -> None:
    sql = f"SELECT count(*) FROM zkey_ranges({BERLIN}, %s, max_ranges => %s)"
    assert 1 <= value(db, f"SELECT count(*) FROM zkey_ranges({BERLIN}, 1000)") <= 8
    assert 1 <= value(db, sql, (1e6, 10000)) <= 10000
    for meters in (-1, math.nan, None):
        assert value(db, sql, (meters, 8)) == 0
    for budget in (-1, 0, 10001):
        assert error(db, sql, (1000, budget)).sqlstate == "22023"


def test_first_query_of_a_connection_is_indexed(world: Connection, connect: Connect) -> None:
    assert not value(world, "SHOW shared_preload_libraries")
    world.execute("CREATE TABLE center AS SELECT zkey(13.405, 52.52) AS c")
    # In the second, no literal or constructor loads the library before planning.
    for center in (BERLIN, "(SELECT c FROM center)"):
        assert scans(connect(), f"SELECT id FROM t WHERE zkey_dwithin(at, {center}, 100)")


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT * FROM t WHERE zkey_dwithin({BERLIN}, at, 1000)",
        "SELECT * FROM t WHERE zkey_dwithin(at, '(13.405,52.52)', meters => 1000)",
        f"SELECT id + 1, at <-> {BERLIN} FROM t WHERE {NEAR} AND id % 3 = 0",
        f"SELECT ctid, tableoid, xmin, t FROM t WHERE {NEAR}",
        f"SELECT ctid, at FROM t WHERE {NEAR}",
        f"SELECT t FROM t WHERE {NEAR}",
        f"SELECT count(*) FROM t WHERE {NEAR}",
        f"SELECT at FROM t WHERE {NEAR} AND zkey_lat(at) > 52.52",
        f"SELECT at FROM t WHERE {NEAR} AND at > {BERLIN}",
        f"SELECT id FROM t WHERE {NEAR} AND zkey_dwithin(at, zkey(13.41, 52.52), 500)",
        f"SELECT id FROM t WHERE {NEAR} AND NOT zkey_dwithin(at, {BERLIN}, 10)",
        f"SELECT id FROM t WHERE {NEAR} AND id NOT IN (SELECT generate_series(1, 5000))",
        f"SELECT at FROM t WHERE {NEAR} FOR UPDATE",
        f"SELECT m, (SELECT count(*) FROM t WHERE zkey_dwithin(at, {BERLIN}, m))"
        " FROM unnest('{1000, NULL, 0, -1, 10, 1000}'::float8[]) m",
        f"SELECT m FROM unnest('{{1000, -1, 10}}'::float8[]) m"
        f" WHERE EXISTS (SELECT FROM t WHERE zkey_dwithin(at, {BERLIN}, m) OFFSET 0)",
    ],
)
def test_query_shapes(world: Connection, sql: str) -> None:
    assert assert_indexed(world, sql)


def test_order_by_distance(world: Connection) -> None:
    sql = f"SELECT id FROM t WHERE {NEAR} ORDER BY at <-> {BERLIN}, id LIMIT 20"
    assert len(assert_indexed(world, sql, ordered=True)) == 20


def test_conditions_that_no_index_can_serve(world: Connection) -> None:
    for condition in (
        f"zkey_dwithin(at, {BERLIN}, 1000 + random())",
        f"zkey_dwithin(at, {BERLIN}, id)",
        "zkey_dwithin(at, zkey(lon, lat), 1)",
        f"NOT {NEAR}",
        f"{NEAR} OR id = 1",
    ):
        with settings(world, FORCED):
            assert not scans(world, f"SELECT id FROM t WHERE {condition}"), condition
    with settings(world, FORCED):
        assert not scans(world, f"SELECT id FROM t TABLESAMPLE BERNOULLI (50) WHERE {NEAR}")
        assert not scans(world, f"SELECT id FROM t WHERE {NEAR} AND false")


@pytest.mark.parametrize(
    ("index", "key"),
    [
        ("(at DESC)", "at"),
        ("(at NULLS FIRST)", "at"),
        ("(at) INCLUDE (id)", "at"),
        ("(zkey(lon, lat))", "zkey(lon, lat)"),
        ("(zkey(lon, lat) DESC)", "zkey(lon, lat)"),
    ],
)
def test_kinds_of_index(db: Connection, index: str, key: str) -> None:
    load(db, points(3000), index=index)
    db.execute("INSERT INTO t (id) VALUES (0)")
    for center, meters, columns in itertools.product(points(8), (0, 1e4, 3e6, 3e7), ("id", key)):
        sql = f"SELECT {columns} FROM t WHERE zkey_dwithin({key}, zkey(%s, %s), %s)"
        assert_indexed(db, sql, (*center, meters))


def test_partial_index_serves_only_queries_that_imply_it(db: Connection) -> None:
    load(db, points(5000), index="(at) WHERE id > 2500")
    assert assert_indexed(db, f"SELECT id FROM t WHERE {NEAR} AND id > 3000")
    assert assert_indexed(db, f"SELECT at FROM t WHERE {NEAR} AND id > 2500")
    with settings(db, FORCED):
        assert not scans(db, f"SELECT id FROM t WHERE {NEAR}")


@pytest.mark.parametrize(
    "index", ["USING hash (at)", "USING brin (at)", "(zkey(lat / 2, lon / 2))"]
)
def test_other_indexes_are_left_alone(db: Connection, index: str) -> None:
    load(db, points(1000), index=index)
    with settings(db, FORCED):
        assert not scans(db, f"SELECT id FROM t WHERE {NEAR}")


def test_partitions(world: Connection) -> None:
    world.execute("""
        CREATE TABLE parts (id int, at zkey) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (5000);
        CREATE TABLE high (at zkey, id int);
        ALTER TABLE parts ATTACH PARTITION high DEFAULT;
        INSERT INTO parts SELECT id, at FROM t;
        CREATE INDEX ON parts (at);
        ANALYZE parts""")
    sql = f"SELECT tableoid, id, parts FROM parts WHERE {NEAR}"
    assert assert_indexed(world, sql)
    assert len(scans(world, sql)) == 2


def test_generic_plans_stay_indexed(world: Connection) -> None:
    world.execute("PREPARE near AS SELECT id FROM t WHERE zkey_dwithin(at, $1, $2)")
    world.execute("SET plan_cache_mode = force_generic_plan")
    for (lon, lat), meters in itertools.product(points(4), (0, 1000, 1e6)):
        sql = f"EXECUTE near('({lon},{lat})', {meters})"
        assert scans(world, sql)
        with settings(world, UNINDEXED):
            expected = rows(world, WITHIN, (lon, lat, meters))
        assert sorted(rows(world, sql)) == sorted(expected)


def test_plpgsql_variables_stay_indexed(world: Connection, connect: Connect) -> None:
    world.execute("""
        CREATE FUNCTION near(c zkey, m float8) RETURNS bigint LANGUAGE plpgsql
        AS 'BEGIN RETURN (SELECT count(*) FROM t WHERE zkey_dwithin(at, c, m)); END'""")
    expected = value(world, f"SELECT count(*) FROM t WHERE {NEAR}")
    db = connect()
    with db.transaction():
        for _ in range(10):
            assert value(db, f"SELECT near({BERLIN}, 1000)") == expected
        assert value(db, "SELECT pg_stat_get_xact_numscans('t'::regclass)") == 0


def test_explain_counts_the_work(world: Connection) -> None:
    sql = f"SELECT id FROM t WHERE {NEAR}"
    found = len(assert_indexed(world, sql, force=False))
    [scan] = scans(world, sql)
    assert scan["Index Name"] == "t_index"
    assert "zkey_dwithin" in scan["Region Cond"]
    assert not scan["Index Only"]
    assert scan["Ranges Searched"] >= 1
    assert found == scan["Matches"] == scan["Heap Fetches"] <= scan["Candidates"] < 2 * found
    assert "Custom Scan (GeoprefixScan) on t" in rows(world, f"EXPLAIN {sql}")[0][0]


def test_the_index_statistics_count_fetched_rows(world: Connection) -> None:
    fetched = "SELECT pg_stat_get_xact_tuples_fetched('t_index'::regclass)"
    with settings(world, FORCED):
        before = value(world, fetched)
        found = rows(world, f"SELECT id FROM t WHERE {NEAR}")
        assert value(world, fetched) - before == len(found) > 100


def test_heap_is_skipped_only_where_all_visible(world: Connection) -> None:
    sql = f"SELECT at FROM t WHERE {NEAR}"
    [scan] = scans(world, sql)
    assert (scan["Index Only"], scan["Heap Fetches"]) == (True, 0)
    world.execute("DELETE FROM t WHERE id % 2 = 0")
    assert scans(world, sql)[0]["Heap Fetches"] > 0
    assert 0 < len(assert_indexed(world, sql)) < scan["Matches"]


def test_the_planner_can_decline(world: Connection) -> None:
    sql = f"SELECT id FROM t WHERE {NEAR}"
    assert scans(world, sql)
    for name in ("geoprefix.enable_scan", "enable_indexscan"):
        with settings(world, {name: "off"}):
            assert not scans(world, sql)
    assert not scans(world, WITHIN, (0, 0, 2.5e7))


def test_updated_rows_are_seen_once(db: Connection) -> None:
    load(db, points(5000))
    db.execute("ALTER TABLE t SET (fillfactor = 40)")
    db.execute("VACUUM FULL t")
    for change in ("id = id + 1", "id = -id", f"at = {BERLIN}"):
        db.execute(f"UPDATE t SET {change} WHERE id % 5 = 0")
        assert assert_indexed(db, f"SELECT id, at FROM t WHERE {NEAR}")


def test_update_and_delete(world: Connection) -> None:
    expected = sorted(rows(world, f"SELECT id FROM t WHERE {NEAR}"))
    for sql in (
        f"UPDATE t SET at = zkey(13.4051, 52.5201) WHERE {NEAR} RETURNING id",
        f"DELETE FROM t WHERE {NEAR} RETURNING id",
    ):
        assert sorted(assert_indexed(world, sql)) == expected


def test_where_current_of(world: Connection) -> None:
    sql = f"SELECT id FROM t WHERE {NEAR}"
    with settings(world, FORCED):
        assert scans(world, f"DECLARE c CURSOR FOR {sql}")
        world.execute(f"DECLARE c CURSOR FOR {sql}")
        for _ in range(3):
            fetched = rows(world, "FETCH c")
            assert rows(world, "DELETE FROM t WHERE CURRENT OF c RETURNING id") == fetched


def test_scroll_cursor(world: Connection) -> None:
    with settings(world, FORCED):
        world.execute(f"DECLARE c SCROLL CURSOR FOR SELECT at, id FROM t WHERE {NEAR}")
        forward = rows(world, "FETCH ALL c")
        backward = rows(world, "FETCH BACKWARD ALL c")
    assert sorted(backward) == sorted(forward) != []
    # PostgreSQL's B-tree doesn't always reverse the rows that share a key.
    assert [at for at, _ in backward] == [at for at, _ in reversed(forward)]


def test_scan_survives_cancellation_and_errors(world: Connection) -> None:
    slow = "SELECT (SELECT count(*) FROM t WHERE zkey_dwithin(at, o.at, 1e7)) FROM t o, t p"
    timeout = FORCED | {"statement_timeout": "100ms"}
    with pytest.raises(psycopg.errors.QueryCanceled), settings(world, timeout):
        world.execute(slow)
    assert error(world, f"SELECT 1 / (id - id) FROM t WHERE {NEAR}").sqlstate == "22012"
    assert assert_indexed(world, f"SELECT id FROM t WHERE {NEAR}")


@pytest.mark.usefixtures("server")
def test_demo_runs_through_the_scan() -> None:
    command = [sys.executable, "-m", "demo"]
    output = subprocess.check_output(command, cwd=DEV, encoding="utf-8")
    assert "Custom Scan (GeoprefixScan) on places" in output
    assert "Kreuzberg" in output
