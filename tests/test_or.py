"""A region in an OR with other indexed conditions reads few pages, with default settings."""

import pytest

from tests.support import UNINDEXED, crowd, pages_read, plan, rows, settings

ME = "zkey(13.9, 52.9)"
NEAR = f"zkey_dwithin(at, {ME}, 3000)"


@pytest.fixture
def city(db):
    crowd(db, 30_000)
    db.execute(
        """ALTER TABLE t ADD goal zkey, ADD shape zshape;
           UPDATE t SET goal = zkey(zkey_lon(at) + 0.5, zkey_lat(at)),
                        shape = zcell(at, 34)::zshape;
           CREATE INDEX t_at ON t (at); CREATE INDEX ON t (goal);
           CREATE INDEX ON t USING gist (shape);
           SET jit = off"""
    )
    db.execute("VACUUM FULL ANALYZE t")
    return db


def check(db, sql, most_pages):
    with settings(db, UNINDEXED):
        expected = sorted(rows(db, sql))
    db.execute("DISCARD PLANS")
    assert sorted(rows(db, sql)) == expected != [], sql
    searches = [n for n in plan(db, sql) if n["Node Type"] == "Bitmap Index Scan"]
    assert any(node["Index Name"] == "t_at" for node in searches), sql
    assert pages_read(db, sql) < most_pages


def test_regions_beside_other_conditions(city):
    [(pages,)] = rows(city, "SELECT relpages FROM pg_class WHERE relname = 't'")
    for where in (
        f"{NEAR} OR id = 17",
        f"id IN (3, 4) OR at <-> {ME} < 3000",
        f"shape @> {ME} OR {NEAR}",
        f"{NEAR} OR zkey_dwithin(goal, zkey(14.4, 52.9), 3000)",
        f"({NEAR} AND kind = 'cafe') OR (id < 9 AND tenant > 0)",
        f"at <@ ANY (ARRAY[zcell({ME}, 25), zcell 'u0']) OR at IS NULL AND id < 2001",
        f"zkey_dwithin(at, (SELECT {ME}), 3000) OR id = 17",
        "zkey_dwithin(at, zkey(180, 0), 3000) OR zkey_dwithin(at, zkey(0, 0), -1) OR id = 17",
    ):
        check(city, f"SELECT id FROM t WHERE {where}", pages / 5)

    city.execute(
        """SET plan_cache_mode = force_generic_plan;
           PREPARE near AS SELECT id FROM t WHERE zkey_dwithin(at, $1, $2) OR id = $3"""
    )
    check(city, f"EXECUTE near({ME}, 3000, 17)", pages / 5)
    check(city, "EXECUTE near(NULL, 3000, 17)", pages / 5)
    # The bounds of a NaN radius are those of `<-> <= NaN`, which is everything.
    check(city, f"EXECUTE near({ME}, 'NaN', 17)", pages * 2)
    for join in ("JOIN", "LEFT JOIN"):
        sql = f"""SELECT q.id, coalesce(t.id, 0)
                  FROM (SELECT * FROM q WHERE id IN (1, 2, 3, 4, 5, 6, 7, 31)) q
                  {join} t ON zkey_dwithin(t.at, q.at, 300) OR t.id = q.id"""
        check(city, sql, pages / 2)


def test_an_arm_with_no_index_or_under_not_keeps_its_rows(city):
    for where in (f"{NEAR} OR kind = 'cafe'", f"NOT {NEAR} OR id = 17"):
        sql = f"SELECT id FROM t WHERE {where}"
        with settings(city, UNINDEXED):
            expected = sorted(rows(city, sql))
        with settings(city, {"enable_seqscan": "off"}):
            assert sorted(rows(city, sql)) == expected
        assert len(expected) > 5000


@pytest.mark.parametrize("other", ["", " AND tenant < 9"])
def test_thousands_of_regions_make_a_bounded_number_of_ranges(city, other):
    arms = (f"zkey_dwithin(at, zkey({13 + i / 2500}, 52.9), 5){other}" for i in range(2000))
    sql = f"SELECT id FROM t WHERE id < 300 AND (id = 1 OR {' OR '.join(arms)})"
    with settings(city, UNINDEXED):
        expected = sorted(rows(city, sql))
    assert sorted(rows(city, sql)) == expected != []
    with settings(city, {"enable_seqscan": "off", "enable_indexscan": "on"}):
        lines = rows(city, f"EXPLAIN {sql.replace('id < 300 AND', '')}")
    searches = sum("Bitmap Index Scan on t_at" in line for (line,) in lines)
    assert searches <= 1024
    assert searches > 0 or other
