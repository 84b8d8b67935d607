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


def misestimated(db, queries, at_least=1):
    """The queries whose estimate is off by over a factor of 3, with the estimate and the truth."""
    wrong = {}
    for sql in queries:
        top = plan(db, sql)[0]
        assert top["Actual Rows"] >= at_least, sql
        if factor_off(top) > 3:
            wrong[sql] = (top["Plan Rows"], top["Actual Rows"])
    return wrong


@pytest.fixture
def market(db):
    """Stores `s` are all in Berlin, as are nine tenths of the customers `c`."""
    db.execute(
        """SELECT setseed(0.25); SET max_parallel_workers_per_gather = 0; SET jit = off;
           CREATE TABLE c AS
           SELECT i AS id, CASE WHEN i % 10 = 0 THEN zkey(6 + 8 * random(), 48 + 6 * random())
                           ELSE zkey(13.3 + .2 * random(), 52.45 + .15 * random()) END AS at
           FROM generate_series(1, 12000) i;
           CREATE TABLE s AS
           SELECT i AS id, zkey(13.3 + .2 * random(), 52.45 + .15 * random()) AS at
           FROM generate_series(1, 100) i;
           CREATE INDEX ON s (at); CREATE INDEX ON c (at); ANALYZE c, s"""
    )
    return db


@pytest.mark.parametrize("near", ["zkey_dwithin(s.at, c.at, {})", "s.at <-> c.at <= {}"])
def test_joins_follow_both_sides(market, near):
    queries = [
        f"SELECT FROM c WHERE NOT EXISTS (SELECT FROM s WHERE {near.format(5000)})",
        f"SELECT FROM c WHERE EXISTS (SELECT FROM s WHERE {near.format(250)})",
        f"SELECT FROM c WHERE EXISTS (SELECT FROM s WHERE s.id <= 5 AND {near.format(1000)})",
        f"SELECT FROM s WHERE EXISTS (SELECT FROM c WHERE {near.format(50)})",
        f"SELECT FROM s WHERE NOT EXISTS (SELECT FROM c WHERE {near.format(100)})",
        f"SELECT FROM s JOIN c ON {near.format(150)}",
        f"SELECT FROM s LEFT JOIN c ON {near.format(1000)}",
    ]
    assert misestimated(market, queries, at_least=10) == {}
    # Now the samples hold only a part of each table.
    market.execute("SET default_statistics_target = 10; ANALYZE c")
    assert misestimated(market, queries[:3] + queries[5:]) == {}


def test_a_semi_join_allows_for_rows_that_were_not_sampled(market):
    market.execute(
        """CREATE TABLE visits AS SELECT zkey(13.3 + .4 * random(), 52.45 + .15 * random()) AS at
           FROM generate_series(1, 2000);
           SET default_statistics_target = 2; ANALYZE c, visits"""
    )
    queries = [
        f"SELECT FROM visits v WHERE {test}"
        f" (SELECT FROM c WHERE zkey_dwithin(c.at, v.at, {meters}))"
        for test, meters in (("EXISTS", 30), ("EXISTS", 200), ("NOT EXISTS", 200))
    ]
    assert misestimated(market, queries, at_least=20) == {}


def test_comparisons_are_estimated_as_dwithin_is(market):
    market.execute(
        """CREATE TABLE bare AS TABLE c;
           CREATE TABLE parted (LIKE c) PARTITION BY HASH (id);
           CREATE TABLE parted0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
           CREATE TABLE parted1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
           INSERT INTO parted TABLE c; ANALYZE bare, parted"""
    )
    me, road = "zkey(13.4, 52.5)", "'LINESTRING(13.35 52.5, 13.37 52.51)'::zshape"
    conditions = [
        f"at <-> {me} <= 900",
        f"900 > {me} <-> at",
        f"at <-> {me} >= 400000",
        f"at <-> {road} < 200",
        f"{road} <-> at > 400000",
        f"at <-> {me} <= 900 OR (id > 600 AND at <-> {road} < 200)",
    ]
    for table in ("c", "bare", "parted"):
        queries = [f"SELECT FROM {table} WHERE {condition}" for condition in conditions]
        # A join's size comes from the relation's rows, and not from its paths'.
        queries.append(f"SELECT FROM {table}, generate_series(1, 3) WHERE {conditions[0]}")
        assert misestimated(market, queries, at_least=12) == {}

    def estimates(near):
        nodes = plan(market, f"SELECT c.id FROM s JOIN c ON {near}")
        return [node["Plan Rows"] for node in nodes]

    assert estimates("s.at <-> c.at <= 300") == estimates("zkey_dwithin(s.at, c.at, 300)")


@pytest.fixture
def parcels(market):
    """Each of a third of the customers has a short road, a square plot and a circle."""
    market.execute(
        """CREATE TABLE p AS
           SELECT id, format('LINESTRING(%s %s, %s %s)', x, y, x + .002, y + .001)::zshape AS road,
                  zbox(x, y, x + .02, y + .01)::zshape AS plot, zcircle(at, 100 + id % 900) AS reach
           FROM c, zkey_lon(at) x, zkey_lat(at) y WHERE id % 3 = 0;
           INSERT INTO p SELECT -i FROM generate_series(1, 500) i;
           CREATE INDEX ON p USING gist (road); CREATE INDEX ON p USING gist (plot);
           CREATE INDEX ON p USING gist (reach); ALTER TABLE p ADD PRIMARY KEY (id); ANALYZE p"""
    )
    return market


def test_shapes_and_circles_have_statistics(parcels):
    me, block = "zkey(13.4, 52.5)", "zbox(13.38, 52.49, 13.42, 52.52)"
    conditions = [
        "road && zbox(13, 52, 14, 53)",
        "road && zbox(6, 48, 10, 51)",
        f"{block} && road",
        "road && 'POLYGON((13.3 52.45, 13.4 52.45, 13.4 52.5, 13.33 52.52, 13.3 52.45))'::zshape",
        f"plot <@ {block}",
        f"{block} @> plot",
        "plot @> zbox(13.4, 52.5, 13.405, 52.502)",
        f"plot @> {me}",
        f"reach @> {me}",
        f"reach && {block}",
        f"zshape_dwithin(road, {me}, 2000)",
        f"road &&& zcircle({me}, 2000)",
        f"road <-> {me} <= 2000",
        f"road <-> {me} > 50000",
    ]
    queries = [f"SELECT FROM p WHERE {condition}" for condition in conditions]
    assert misestimated(parcels, queries, at_least=5) == {}
    assert plan(parcels, "SELECT FROM p WHERE road && zbox(100, 0, 110, 10)")[0]["Plan Rows"] == 1
    nulls = plan(parcels, "SELECT FROM p WHERE road IS NULL")[0]
    assert nulls["Plan Rows"] == nulls["Actual Rows"] == 500


def test_joins_by_containment(parcels):
    queries = [
        "SELECT FROM s JOIN p ON p.plot @> s.at",
        "SELECT FROM s JOIN p ON s.at <@ p.reach",
        "SELECT FROM s JOIN p ON zshape_dwithin(p.road, s.at, 300)",
        "SELECT FROM s JOIN p ON p.road <-> s.at < 300",
        "SELECT FROM p a JOIN p b ON a.plot @> b.road WHERE a.id BETWEEN 1 AND 150",
        "SELECT FROM p WHERE EXISTS (SELECT FROM s WHERE s.at <@ p.reach)",
        "SELECT FROM p WHERE NOT EXISTS (SELECT FROM s WHERE s.at <@ p.plot)",
    ]
    assert misestimated(parcels, queries, at_least=100) == {}


def test_joins_with_columns_of_boxes_and_cells(market):
    market.execute(
        """CREATE TABLE views AS
           SELECT zbox(x, y, x + .02, y + .01) AS box, zcell(at, 28) AS cell
           FROM s, zkey_lon(at) x, zkey_lat(at) y;
           ANALYZE views"""
    )
    conditions = ("c.at <@ box", "box @> c.at", "c.at <@ cell", "cell @> c.at")
    queries = [f"SELECT FROM views JOIN c ON {condition}" for condition in conditions]
    queries.append("SELECT FROM c WHERE NOT EXISTS (SELECT FROM views WHERE c.at <@ box)")
    assert misestimated(market, queries, at_least=1000) == {}


def test_an_index_expression_has_statistics(market):
    market.execute("CREATE INDEX ON c USING gist (zcircle(at, 50 + id % 1000)); ANALYZE c")
    sql = "SELECT FROM c WHERE zcircle(at, 50 + id % 1000) && zbox(13, 52, 14, 53)"
    assert misestimated(market, [sql], at_least=10_000) == {}


def test_a_circle_made_on_the_spot_is_estimated_from_its_center(market):
    queries = [
        "SELECT FROM c WHERE zcircle(at, 2000) @> zkey(13.4, 52.5)",
        "SELECT FROM s JOIN c ON c.at <@ zcircle(s.at, 200)",
    ]
    assert misestimated(market, queries, at_least=100) == {}


def test_boxes_across_the_antimeridian_and_empty_shapes(db):
    db.execute(
        """CREATE TABLE ferries AS
           SELECT CASE WHEN i % 5 > 0 THEN 'LINESTRING EMPTY'
                  ELSE format('LINESTRING(179.5 %s, 180.5 %1$s)', i / 100.0) END::zshape AS route
           FROM generate_series(1, 2000) i;
           ANALYZE ferries"""
    )
    boxes = ("-179.9, 0, -179, 10", "179, 0, 179.6, 10", "170, 0, -170, 5", "-180, -90, 180, 90")
    queries = [f"SELECT FROM ferries WHERE route && zbox({box})" for box in boxes]
    assert misestimated(db, queries, at_least=50) == {}


def test_the_first_rows_of_a_common_search_read_few_pages(parcels):
    sql = "SELECT * FROM p WHERE road && zbox(13, 52, 14, 53) ORDER BY id DESC LIMIT 20"
    top = value(parcels, f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {sql}")[0]["Plan"]
    assert top["Actual Rows"] == 20
    assert top["Shared Hit Blocks"] + top["Shared Read Blocks"] <= 11


def test_shapes_with_no_sample_get_a_fixed_estimate(parcels):
    parcels.execute("ALTER TYPE zshape SET (ANALYZE = NONE); ANALYZE p")
    top = plan(parcels, "SELECT FROM p WHERE road && zbox(13, 52, 14, 53)")[0]
    assert top["Plan Rows"] in (4, 5)  # 0.1% of 4,500
