"""Row estimates follow the data, and costs pick the right plan."""

import statistics

import pytest

from tests.support import assert_indexed, crowd, plan, rows, scans, value


@pytest.fixture
def city(db):
    crowd(db, 200_000)
    db.execute("CREATE INDEX ON t (at); SET max_parallel_workers_per_gather = 0")
    return db


def factor_off(node):
    estimated, actual = node["Plan Rows"], max(node["Actual Rows"], 1)
    return max(estimated / actual, actual / estimated)


def test_estimates_follow_density(city):
    city.execute(
        """CREATE TABLE legacy AS SELECT zkey_lon(at) AS lon, zkey_lat(at) AS lat FROM t;
           CREATE INDEX ON legacy (zkey(lon, lat)); ANALYZE legacy"""
    )
    centers = [at for (at,) in rows(city, "SELECT at FROM t WHERE id <= 20")]
    for table, key in (("t", "at"), ("legacy", "zkey(lon, lat)")):
        tops = [
            plan(city, f"SELECT * FROM {table} WHERE zkey_dwithin({key}, '{at}', {meters})")[0]
            for at in centers
            for meters in (1000, 10_000)
        ]
        factors = [factor_off(top) for top in tops if top["Actual Rows"] >= 200]
        assert len(factors) > 15
        assert statistics.median(factors) < 2


def test_join_estimates(city):
    for sql in (
        "SELECT FROM t a JOIN t b ON zkey_dwithin(a.at, b.at, 500) WHERE a.id <= 200",
        "SELECT FROM t a WHERE id <= 200 AND EXISTS"
        " (SELECT FROM t b WHERE zkey_dwithin(a.at, b.at, 500))",
    ):
        assert factor_off(plan(city, sql)[0]) < 4, sql


def test_the_cheapest_plan_wins(city):
    everything = "zkey_dwithin(at, zkey(13.4, 52.5), 1e6)"
    assert plan(city, f"SELECT * FROM t WHERE {everything}")[0]["Node Type"] == "Seq Scan"
    by_id = plan(city, f"SELECT * FROM t WHERE id = 7 AND {everything}")[0]
    assert by_id["Index Name"] == "t_pkey"
    small = "SELECT * FROM t WHERE id > 7 AND zkey_dwithin(at, zkey(13.5, 52.5), 99)"
    assert assert_indexed(city, small, force=False)


def test_small_queries_stay_below_jit(city):
    threshold = float(value(city, "SHOW jit_above_cost"))
    for sql in (
        "SELECT * FROM t WHERE zkey_dwithin(at, zkey(13.5, 52.5), 1000)",
        "SELECT * FROM t ORDER BY at <-> zkey(13.5, 52.5), id LIMIT 10",
        "SELECT * FROM q JOIN t ON zkey_dwithin(t.at, q.at, 100)",
    ):
        assert scans(city, sql)
        assert plan(city, sql)[0]["Total Cost"] < threshold / 10


def test_a_table_never_analysed_is_indexed(city):
    city.execute("CREATE TABLE fresh AS TABLE t; CREATE INDEX ON fresh (at)")
    sql = "SELECT id FROM fresh WHERE zkey_dwithin(at, zkey(13.5, 52.5), 1000)"
    assert assert_indexed(city, sql, force=False)


def test_extended_statistics_follow_analyze(db):
    db.execute(
        """CREATE TABLE e AS SELECT 13 + i / 1e4::float8 AS lon, 52.5::float8 AS lat
           FROM generate_series(1, 5000) i;
           CREATE STATISTICS e_key ON (zkey(lon, lat)) FROM e; ANALYZE e"""
    )
    sql = "SELECT FROM e WHERE zkey(lon, lat) <@ zbox(13, 52, 14, 53)"
    assert plan(db, sql)[0]["Plan Rows"] > 4000
    db.execute("UPDATE e SET lon = lon + 50; ANALYZE e")
    assert plan(db, sql)[0]["Plan Rows"] < 50
