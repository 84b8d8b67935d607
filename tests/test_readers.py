"""Which of the two readers serves a scan, and that both give a full scan's rows."""

from collections import Counter

import pytest

from tests.support import (
    FORCED,
    assert_indexed,
    crowd,
    plan,
    rows,
    scan,
    scans,
    settings,
    value,
)

CENTER = "zkey(13.4, 52.5)"
NEAR = f"zkey_dwithin(at, {CENTER}, 9000)"
DISTANCE = f"at <-> {CENTER}"
REGION = f"SELECT id FROM t WHERE {NEAR}"
NEAREST = f"SELECT id FROM t ORDER BY {DISTANCE} LIMIT 20"


@pytest.fixture
def city(db):
    crowd(db, 3000)
    db.execute("SET enable_sort = off; SET enable_bitmapscan = off; SET jit = off")
    return db


def assert_reader(conn, sql, *, leaves):
    """Also checks that the setting turns the leaf reader off."""
    for setting, expected in (("on", leaves), ("off", False)):
        with settings(conn, FORCED | {"geoprefix.enable_leaf_reader": setting}):
            assert {node["Leaf Reader"] for node in scans(conn, sql)} == {expected}, sql
            assert assert_indexed(conn, sql, ordered="ORDER BY" in sql)


@pytest.mark.parametrize(
    ("index", "sql", "leaves"),
    [
        ("(at)", REGION, True),
        ("(at)", NEAREST, True),
        ("(at)", f"SELECT at FROM t WHERE {NEAR} ORDER BY at", True),
        ("(at)", "SELECT t.id FROM q JOIN t ON zkey_dwithin(t.at, q.at, q.r)", True),
        ("(at) WHERE kind = 'cafe'", f"{REGION} AND kind = 'cafe'", True),
        ("(at, seen)", f"{REGION} AND seen > '2024-06-01'", True),
        ("(at, kind)", f"{REGION} AND kind IS NULL", True),
        ("(at)", f"SELECT at FROM t WHERE {NEAR} ORDER BY at DESC", False),
        ("(at DESC)", REGION, False),
        ("(at NULLS FIRST)", REGION, False),
        ("(tenant, at)", f"{REGION} AND tenant = 1", True),
        ("(tenant, at)", f"{REGION} AND tenant IN (1, 3)", True),
        ("(tenant, at)", f"SELECT at FROM t WHERE {NEAR} AND tenant = 1 ORDER BY at", True),
        ("(tenant, at DESC)", f"{REGION} AND tenant = 1", False),
        ("(at, tenant)", f"{REGION} AND tenant IN (1, 3)", True),
        ("(at, tenant)", NEAREST.replace("ORDER", "WHERE tenant = 1 ORDER"), True),
        ("(at, (kind::name))", REGION, True),
    ],
)
def test_which_reader_runs(city, index, sql, leaves):
    city.execute(f"CREATE INDEX ON t {index}; ANALYZE t")
    assert_reader(city, sql, leaves=leaves)


@pytest.mark.parametrize(("level", "leaves"), [("repeatable read", True), ("serializable", False)])
def test_isolation_levels(city, level, leaves):
    city.execute(f"CREATE INDEX ON t (at); SET default_transaction_isolation = '{level}'")
    for sql in (REGION, NEAREST, f"SELECT count(*) FROM t WHERE {NEAR}"):
        assert_reader(city, sql, leaves=leaves)


def test_an_idle_cursor_does_not_delay_vacuum(city, connect):
    city.execute("CREATE INDEX ON t (at)")
    city.execute("DELETE FROM t WHERE id % 2 = 0")
    rows_per_page = 2 * value(city, "SELECT count(*) FROM t WHERE ctid < '(1,0)'")
    expected, janitor = Counter(assert_indexed(city, REGION)), connect()
    janitor.execute("SET statement_timeout = '30s'")
    with settings(city, FORCED):
        city.execute(f"DECLARE c NO SCROLL CURSOR FOR {REGION}")
        found = rows(city, "FETCH 1 c")
        janitor.execute("VACUUM (INDEX_CLEANUP ON) t")
        # Like any scan, it pins the table page of its current row, which VACUUM may skip.
        entries = value(janitor, "SELECT reltuples FROM pg_class WHERE relname = 't_at_idx'")
        assert 1500 <= entries <= 1500 + rows_per_page < 2000
        assert Counter(found + rows(city, "FETCH ALL c")) == expected


@pytest.mark.parametrize("kind", ["TEMPORARY", "UNLOGGED"])
def test_tables_with_no_log(city, kind):
    city.execute(
        f"""ALTER TABLE t RENAME TO source; CREATE {kind} TABLE t AS TABLE source;
            CREATE INDEX ON t (at); DELETE FROM t WHERE id % 3 = 0; ANALYZE t"""
    )
    for sql in (REGION, NEAREST, "SELECT count(*) FROM t GROUP BY zcell(at, 24)"):
        assert_reader(city, sql, leaves=True)


INCLUDED = {
    "flag": "id % 2 = 0",
    "small": "(-id)::int2",
    "letter": 'chr(65 + id % 26)::"char"',
    "large": "id * -5000000000",
    "short": "repeat('x', id % 9)",
    "medium": "-id",
    "long": "rpad(id::text, 120 + id % 20, 'y')",
    "hardware": "('08:00:2b:01:02:' || 10 + id % 80)::macaddr",
    "compressed": "repeat(id::text, id % 3 * 900)",
    "span": "id * interval '1 hour'",
    "token": "md5(id::text)::uuid",
    "numbers": "array_fill(id / 7.0::float8, ARRAY[id % 20])",
    "single": "id / 3.0::float4",
}


def test_included_columns_of_every_layout(db):
    crowd(db, 600)
    # Each column is NULL in some rows, and half of the rows have no NULL at all.
    columns = ", ".join(
        f"CASE WHEN id % 2 = 0 OR id / 2 % {3 + i} > 0 THEN {expression} END AS {name}"
        for i, (name, expression) in enumerate(INCLUDED.items())
    )
    names = ", ".join(INCLUDED)
    db.execute(
        f"""CREATE TABLE wide AS SELECT at, {columns} FROM t;
            CREATE INDEX ON wide (at) INCLUDE ({names})"""
    )
    db.execute("VACUUM ANALYZE wide")
    assert value(db, "SELECT count(pg_column_compression(compressed)) FROM wide")
    for selected in (names, "single, flag", "compressed"):
        sql = f"SELECT at, {selected} FROM wide WHERE at <@ zbox(13, 52, 14, 53)"
        with settings(db, FORCED):
            node = scan(db, sql)
        assert (node["Index Only"], node["Heap Fetches"]) == (True, 0)
        assert_reader(db, sql, leaves=True)
    db.execute("UPDATE wide SET short = 'changed' WHERE medium % 50 = 0")
    assert_reader(db, f"SELECT {names} FROM wide WHERE {NEAR}", leaves=True)


@pytest.mark.parametrize("leader", ["on", "off"])
def test_parallel_scans(city, leader):
    city.execute(
        f"""CREATE INDEX ON t (at) WITH (fillfactor = 10);
            SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
            SET min_parallel_index_scan_size = 0; SET min_parallel_table_scan_size = 0;
            SET parallel_leader_participation = {leader}"""
    )
    sql = "SELECT id FROM t WHERE at <@ zbox(13, 52, 14, 53)"
    with settings(city, FORCED):
        assert scan(city, sql)["Parallel Aware"]
    assert_reader(city, sql, leaves=True)


@pytest.mark.parametrize("setting", ["on", "off"])
def test_statistics_count_one_scan_for_each_search(city, setting):
    city.execute(f"CREATE INDEX t_at ON t (at); SET geoprefix.enable_leaf_reader = {setting}")
    count = "SELECT pg_stat_get_xact_numscans('t_at'::regclass)"
    for sql, searches in (
        (REGION, 1),
        (NEAREST, 1),
        (f"SELECT at FROM t WHERE {NEAR} ORDER BY at DESC", 1),
        ("SELECT count(*) FROM t GROUP BY zcell(at, 20)", 1),
        ("SELECT t.id FROM q JOIN t ON zkey_dwithin(t.at, q.at, q.r) WHERE q.id <= 30", 30),
    ):
        with settings(city, FORCED):
            before = value(city, count)
            assert scan(city, sql)["Actual Loops"] == searches
            assert value(city, count) - before == searches, sql


def distances_computed(conn, sql):
    count = """SELECT coalesce(pg_stat_get_xact_function_calls(
                   'zkey_distance(zkey, zkey)'::regprocedure), 0)"""
    with settings(conn, FORCED | {"track_functions": "all"}):
        before = value(conn, count)
        conn.execute(sql)
        return value(conn, count) - before


def test_a_distance_that_is_only_sorted_by_is_not_computed(city):
    city.execute("CREATE INDEX ON t (at)")
    assert distances_computed(city, NEAREST) == 0
    assert distances_computed(city, NEAREST.replace("id", f"id, {DISTANCE}", 1)) == 20
    assert len(assert_indexed(city, NEAREST, ordered=True)) == 20


def test_a_distance_that_is_needed_is_kept(city):
    # Each place has three rows, so there are ties.
    city.execute(
        """INSERT INTO t (id, at) SELECT id + 3000 * i, at FROM t, generate_series(1, 2) i;
           CREATE INDEX ON t (at); ANALYZE t"""
    )
    by_distance = f"FROM t ORDER BY {DISTANCE}"
    assert len(assert_indexed(city, f"SELECT id {by_distance} FETCH FIRST 4 ROWS WITH TIES")) == 6
    for sql in (
        f"SELECT {DISTANCE} {by_distance} LIMIT 20",
        f"SELECT ({DISTANCE}) / 1000 {by_distance} LIMIT 20",
        f"SELECT id {by_distance}, id DESC LIMIT 20",
        f"SELECT DISTINCT {DISTANCE} {by_distance} LIMIT 20",
        f"SELECT DISTINCT ON ({DISTANCE}) at {by_distance} LIMIT 20",
        f"SELECT rank() OVER (ORDER BY {DISTANCE}) {by_distance} LIMIT 20",
        f"SELECT at {by_distance} LIMIT 20 FOR UPDATE",
        f"SELECT at FROM (SELECT at, {DISTANCE} AS d {by_distance} LIMIT 21) s ORDER BY d DESC",
        f"""SELECT at FROM (SELECT at FROM t UNION ALL SELECT at FROM t) t
            ORDER BY {DISTANCE} LIMIT 20""",
    ):
        assert len(assert_indexed(city, sql, ordered=True)) >= 20


def test_partitions_are_merged_by_distance(city):
    city.execute(
        """CREATE TABLE parts (LIKE t) PARTITION BY HASH (id);
           CREATE TABLE parts_0 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 0);
           CREATE TABLE parts_1 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 1);
           INSERT INTO parts TABLE t; CREATE INDEX ON parts (at); ANALYZE parts"""
    )
    sql = NEAREST.replace("FROM t", "FROM parts")
    with settings(city, FORCED):
        assert "Merge Append" in [node["Node Type"] for node in plan(city, sql)]
    assert_indexed(city, sql, ordered=True)
