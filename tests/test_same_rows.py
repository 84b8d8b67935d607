"""Queries on which an index or pruning could set off a fault of PostgreSQL's own."""

import pytest

from tests.support import FORCED, UNINDEXED, crowd, error, load, plan, points, rows, settings, value
from tests.test_partitions import partition

NEAR = "zkey_dwithin(at, zkey(151.21, -33.87), 2000)"


def same_rows(db, sql):
    with settings(db, UNINDEXED):
        expected = sorted(rows(db, sql), key=repr)
    with settings(db, FORCED):
        assert sorted(rows(db, sql), key=repr) == expected, sql
    return expected


@pytest.fixture
def parts(db):
    load(db, points(4000))
    db.execute("CREATE TABLE p (LIKE t) PARTITION BY RANGE (at)")
    partition(db, "p", 4)
    db.execute("INSERT INTO p TABLE t; CREATE INDEX ON p (at); ANALYZE p")
    return db


def test_a_subquery_in_a_grouping_expression(db):
    db.execute(
        """CREATE TABLE t AS SELECT i AS id, zkey(i % 100 * .1, i / 100 * .1) AS at
           FROM generate_series(0, 9999) i;
           CREATE INDEX ON t (at)"""
    )
    db.execute("VACUUM ANALYZE t")
    cell = "zcell(at, (SELECT 10))"
    centers = f"SELECT zcell_center({cell})::text AS c, count(*) FROM t {{}} GROUP BY {cell}"
    found = same_rows(db, centers.format("WHERE at <@ zbox(4, 4, 6, 6)"))
    assert [center for center, _ in found] == ["(5.625,2.8125)", "(5.625,8.4375)"]
    assert len(same_rows(db, centers.format(""))) == 2
    assert len(same_rows(db, f"SELECT * FROM ({centers.format('')}) s WHERE c LIKE '%8.4%'")) == 1
    assert len(same_rows(db, f"{centers.format('')} HAVING zcell_center({cell}) IS NOT NULL")) == 2
    # One copy of the subquery is no obstacle.
    alone = f"SELECT {cell}, count(*) FROM t GROUP BY 1"
    assert len(same_rows(db, alone)) == 2
    assert any(node.get("Aggregates From Index") for node in plan(db, alone))


@pytest.mark.parametrize("limit", ["", "OFFSET 0"])
def test_a_subquery_that_is_run_again_beside_pruning(parts, limit):
    ids = [id for (id,) in rows(parts, f"SELECT id FROM t WHERE {NEAR} ORDER BY 1 LIMIT 3")]
    sql = f"""SELECT i, s.id FROM unnest(ARRAY{ids}) i, LATERAL (
                  SELECT -i AS id UNION ALL
                  (SELECT id FROM p WHERE {NEAR} AND id = (SELECT i) {limit})) s"""
    assert set(same_rows(parts, sql)) == {(i, sign * i) for i in ids for sign in (1, -1)}
    visited = [n for n in plan(parts, sql) if n.get("Relation Name") and n["Actual Loops"]]
    assert len(visited) == 1


@pytest.mark.parametrize("ending", ["", "OFFSET 0", "ORDER BY at OFFSET 0"])
def test_a_subquery_that_is_run_again_on_the_partition_of_a_comparison(parts, ending):
    first = rows(parts, "SELECT id, at FROM t ORDER BY at, id LIMIT 3")
    ids = [id for id, _ in first]
    sql = f"""SELECT i, s.id FROM unnest(ARRAY{ids}) i, LATERAL (
                  SELECT -i AS id UNION ALL
                  (SELECT id FROM p WHERE at <= '{first[-1][1]}' AND id = (SELECT i) {ending})) s"""
    assert set(same_rows(parts, sql)) == {(i, sign * i) for i in ids for sign in (1, -1)}
    assert sum("Relation Name" in node for node in plan(parts, sql)) == 1


def test_a_subquery_that_is_run_again_on_a_tenant_s_partition(db):
    db.execute(
        """CREATE TABLE h (id int, tenant int, at zkey) PARTITION BY LIST (tenant);
           CREATE TABLE h1 PARTITION OF h FOR VALUES IN (1); CREATE TABLE h2 PARTITION OF h DEFAULT;
           INSERT INTO h SELECT i, 1, zkey(151.21, -33.87) FROM generate_series(1, 3) i;
           CREATE INDEX ON h (at)"""
    )
    sql = f"""SELECT i, s.id FROM generate_series(1, 3) i, LATERAL (
                  SELECT -i AS id UNION ALL
                  SELECT id FROM h WHERE tenant = 1 AND {NEAR} AND id = (SELECT i)) s"""
    assert set(same_rows(db, sql)) == {(i, sign * i) for i in (1, 2, 3) for sign in (1, -1)}


@pytest.mark.parametrize("center", ["zkey(151.21, 33.87)", "(SELECT zkey(151.21, 33.87))"])
@pytest.mark.parametrize(
    "condition",
    [
        "{region} AND (at IS NOT NULL AND id % 2 = 1 OR at IS NULL AND id % 2 = 0)",
        "({region} AND at IS NOT NULL AND id > 0) OR (at IS NULL AND id < 0)",
        "at IS NOT NULL AND (at = '{first}' OR at = '{last}')",
        "at IS NOT NULL AND (at = (SELECT zkey '{first}') OR at = (SELECT zkey '{last}'))",
        "at IS NOT NULL AND (at = '{first}' OR at = '{last}') OR at IS NULL AND at = '{first}'",
    ],
)
def test_is_not_null_keeps_the_default_partition(parts, center, condition):
    [(first, last)] = rows(parts, "SELECT min(at), max(at) FROM t")
    where = condition.format(region=f"zkey_dwithin(at, {center}, 6e6)", first=first, last=last)
    assert rows(parts, f"SELECT FROM p_rest WHERE {where}")
    for columns in ("id", "min(at), max(at)"):
        found, expected = (
            same_rows(parts, f"SELECT {columns} FROM {t} WHERE {where}") for t in "pt"
        )
        assert found == expected


def delete_by_cursor(db, cursor_query, table, count=3, scroll=""):
    """Delete a cursor's first rows one by one. Its first column is `id`."""
    with settings(db, FORCED):
        db.execute(f"DECLARE c {scroll} CURSOR FOR {cursor_query}")
        for _ in range(count):
            fetched = value(db, "FETCH c")
            assert rows(db, f"DELETE FROM {table} WHERE CURRENT OF c RETURNING id") == [(fetched,)]


@pytest.mark.parametrize("lock", ["", "FOR UPDATE"])
@pytest.mark.parametrize("zero", ["0", "(SELECT 0)", "0 * pg_backend_pid()"])
def test_current_of_a_cursor_that_skips_partitions(parts, zero, lock):
    query = f"SELECT id FROM p WHERE zkey_dwithin(at, zkey(151.21, -33.87), 2000 + {zero}) {lock}"
    assert len([n for n in plan(parts, query) if n.get("Relation Name") and n["Actual Loops"]]) == 1
    delete_by_cursor(parts, query, "p")


def test_current_of_a_cursor_of_plpgsql(parts):
    before = value(parts, f"SELECT count(*) FROM p WHERE {NEAR}")
    parts.execute(
        f"""DO $$ DECLARE c CURSOR FOR SELECT id FROM p WHERE {NEAR};
            BEGIN FOR found IN c LOOP UPDATE p SET id = -id WHERE CURRENT OF c; END LOOP; END $$"""
    )
    assert value(parts, "SELECT count(*) FROM p WHERE id < 0") == before > 0


def test_current_of_still_refuses_a_cursor_on_another_table(parts):
    with parts.transaction(force_rollback=True):
        parts.execute("DECLARE c CURSOR FOR TABLE t; FETCH c")
        assert error(parts, "DELETE FROM p WHERE CURRENT OF c").sqlstate == "24000"


@pytest.fixture
def roads(db):
    crowd(db, 2000)
    db.execute(
        """CREATE TABLE roads AS SELECT id, zcell(at, 30)::zshape AS shape FROM t;
           CREATE INDEX ON roads USING gist (shape) INCLUDE (id, shape)"""
    )
    db.execute("VACUUM ANALYZE roads")
    return db


def test_nearest_shapes_from_an_index_that_includes_them(roads):
    sql = "SELECT shape <-> zkey(13, 52) FROM roads ORDER BY 1 LIMIT 9"
    assert len(same_rows(roads, sql)) == 9
    assert any("Order By" in node for node in plan(roads, sql))


def test_current_of_a_cursor_that_is_ordered_by_gist(roads):
    query = "SELECT id FROM roads ORDER BY shape <-> zkey(13, 52)"
    with settings(roads, FORCED):
        assert any("Order By" in node for node in plan(roads, query))
    delete_by_cursor(roads, query, "roads", count=30)


def test_current_of_an_index_only_scan_finds_the_rows_latest_version(db):
    db.execute(
        """CREATE TABLE t (id int, at zkey, n int) WITH (fillfactor = 30);
           INSERT INTO t SELECT i, zkey(i / 100.0, 0), 0 FROM generate_series(1, 500) i;
           CREATE INDEX ON t (at) INCLUDE (id); UPDATE t SET n = 1"""
    )
    db.execute("VACUUM ANALYZE t")
    query = "SELECT id FROM t WHERE zkey_dwithin(at, zkey(1, 0), 9000)"
    with settings(db, FORCED):
        [scan] = plan(db, query)
    assert (scan["Index Only"], scan["Heap Fetches"]) == (True, 0)
    delete_by_cursor(db, query, "t", scroll="NO SCROLL")


def test_a_failed_transaction_can_close_a_cursor_that_met_dead_rows(db):
    crowd(db, 3000)
    db.execute("CREATE INDEX ON t (at); DELETE FROM t WHERE id % 2 = 0")
    db.execute("BEGIN; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off")
    query = "SELECT id FROM t WHERE zkey_dwithin(at, zkey(13.4, 52.5), 50000)"
    db.execute(f"DECLARE c NO SCROLL CURSOR FOR {query}; FETCH 20 c; SAVEPOINT s")
    assert error(db, "SELECT 1 / 0").sqlstate == "22012"
    # Only the protocol's own message can close a cursor now.
    assert db.pgconn.close_portal(b"c").error_message == b""
    db.execute("ROLLBACK")
    assert same_rows(db, query)
