"""Nearest first, in exact geodesic order, with no radius."""

import pytest

from tests.support import (
    FORCED,
    assert_indexed,
    backend_memory,
    crowd,
    load,
    points,
    rows,
    scan,
    scans,
    settings,
)

CENTER = "zkey(13.45, 52.52)"


@pytest.fixture
def city(db):
    crowd(db)
    db.execute("CREATE INDEX ON t (at)")
    return db


@pytest.mark.parametrize("index", ["(at)", "(at DESC)", "(zkey(lon, lat))"])
def test_from_awkward_places(db, index):
    load(db, points(6000), index=index)
    key = "zkey(lon, lat)" if "lon" in index else "at"
    for lon, lat in [*points(25, seed=1), (0, 90), (180, -90), (-140, -48)]:
        sql = f"SELECT id FROM t ORDER BY {key} <-> zkey({lon}, {lat}), id LIMIT 40"
        assert_indexed(db, sql, ordered=True, force=False)


def test_order_is_by_metres_not_degrees(db):
    load(db, [(25, 65.01), (25.02, 65)])
    sql = "SELECT id FROM t ORDER BY at <-> zkey(25, 65) LIMIT 10"
    assert assert_indexed(db, sql, ordered=True) == [(2,), (1,)]


def test_forms(city):
    for sql in (
        f"SELECT id, {CENTER} <-> at AS d FROM t ORDER BY d LIMIT 10",
        "SELECT id FROM t ORDER BY zkey_distance(at, '(13.45,52.52)') LIMIT 10",
        "SELECT id FROM t ORDER BY at <-> (SELECT at FROM q WHERE id = 3) LIMIT 10",
        f"""SELECT id FROM t WHERE kind = 'cafe' AND seen < '2024-02-22'
            ORDER BY at <-> {CENTER} LIMIT 10""",
        f"SELECT id FROM t ORDER BY at <-> {CENTER}, id DESC LIMIT 10 OFFSET 20",
        "SELECT id FROM t ORDER BY at <-> zkey(-30, 0) LIMIT 10",
        """SELECT q.id, n.id FROM q, LATERAL (
               SELECT id FROM t ORDER BY t.at <-> q.at, id LIMIT 3) n ORDER BY 1, 2""",
    ):
        assert assert_indexed(city, sql, ordered=True, force=False), sql
    assert scan(city, "SELECT id FROM t ORDER BY at <-> zkey(-30, 0) LIMIT 10")["Candidates"] < 3000


def test_a_filter_that_seems_to_pass_few_rows_is_left_to_a_sort(city):
    """The planner guesses that 1 row in 200 passes a test that it has no statistics for."""
    sql = f"SELECT id FROM t WHERE kind = 'cafe' AND id % 7 = 0 ORDER BY at <-> {CENTER} LIMIT 3"
    assert assert_indexed(city, sql, ordered=True)
    assert not scans(city, sql.replace("LIMIT 3", "LIMIT 30"))


def test_other_orders_are_left_alone(city):
    for order in ("DESC", "NULLS FIRST"):
        assert not scans(city, f"SELECT id FROM t ORDER BY at <-> {CENTER} {order} LIMIT 5")
    for center in (f"unnest(ARRAY[{CENTER}, zkey(0, 0)])", f"first_value({CENTER}) OVER ()"):
        assert not scans(city, f"SELECT at <-> {center} AS d FROM t ORDER BY d LIMIT 5")


@pytest.mark.parametrize("center", [CENTER, "(SELECT NULL::zkey)"])
def test_every_row_comes_with_null_distances_last(city, center):
    city.execute("SET work_mem = '64kB'; SET enable_sort = off")
    sql = f"SELECT at <-> {center} AS d FROM t ORDER BY d"
    distances = assert_indexed(city, sql, ordered=True)
    assert len(distances) == 30_000
    assert distances[-30:] == [(None,)] * 30


def test_a_generic_plan(city):
    city.execute(
        """SET plan_cache_mode = force_generic_plan;
           PREPARE nearest AS SELECT id FROM t ORDER BY at <-> $1 LIMIT 5"""
    )
    expected = assert_indexed(city, f"SELECT id FROM t ORDER BY at <-> {CENTER} LIMIT 5")
    assert rows(city, f"EXECUTE nearest({CENTER})") == expected
    assert scans(city, f"EXECUTE nearest({CENTER})")


def test_it_stops_at_the_radius(city):
    [(meters,)] = rows(city, f"SELECT at <-> {CENTER} FROM t ORDER BY 1 LIMIT 1 OFFSET 1")
    sql = f"""SELECT id FROM t WHERE zkey_dwithin(at, {CENTER}, {meters!r})
              ORDER BY at <-> {CENTER} LIMIT 10"""
    city.execute("SET enable_sort = off")
    assert len(assert_indexed(city, sql, ordered=True)) == 2
    node = scan(city, sql)
    assert "Nearest To" in node
    assert node["Candidates"] < 100


def test_over_partitions(city):
    city.execute(
        """
        CREATE TABLE p (LIKE t) PARTITION BY RANGE (seen);
        CREATE TABLE early PARTITION OF p FOR VALUES FROM (MINVALUE) TO ('2024-06-01');
        CREATE TABLE late PARTITION OF p DEFAULT;
        INSERT INTO p SELECT * FROM t;
        CREATE INDEX ON p (at);
        ANALYZE p;
        """
    )
    for tie_break in ("", ", id"):
        sql = f"SELECT id FROM p ORDER BY at <-> {CENTER}{tie_break} LIMIT 10"
        assert_indexed(city, sql, ordered=True, force=False)
        assert [node["Heap Fetches"] < 50 for node in scans(city, sql)] == [True, True]


def test_a_million_identical_keys(db):
    db.execute(
        f"""CREATE TABLE t AS
            SELECT i AS id, CASE WHEN i > 3 THEN {CENTER} ELSE zkey(i, i) END AS at
            FROM generate_series(1, 1000003) i; CREATE INDEX ON t (at); ANALYZE t"""
    )
    sql = "SELECT at FROM t ORDER BY at <-> zkey(0, 0) LIMIT 10"
    before = backend_memory(db)
    node = scan(db, sql)
    assert node["Candidates"] < 3000
    assert backend_memory(db) - before < 8192
    assert_indexed(db, sql, ordered=True, force=False)


def test_paging_through_ties(db):
    load(db, [(13.46, 52.52)] * 25 + points(2000))
    seen, last = [], (-1.0, 0)
    for _ in range(3):
        page = assert_indexed(
            db,
            f"""SELECT at <-> {CENTER}, id FROM t WHERE (at <-> {CENTER}, id) > (%s, %s)
                AND zkey_dwithin(at, zkey(13.46, 52.52), 0) ORDER BY 1, 2 LIMIT 10""",
            last,
            ordered=True,
        )
        seen, last = seen + [row[1] for row in page], page[-1]
    assert seen == list(range(1, 26))


@pytest.mark.parametrize("floor", ["{d} >= %s", "{d} > %s", "({d}, id) > (%s, 0)"])
def test_paging_skips_the_ground_covered(city, floor):
    distance = f"at <-> {CENTER}"
    [last] = rows(city, f"SELECT {distance} FROM t ORDER BY 1 LIMIT 1 OFFSET 25000")
    sql = f"SELECT id FROM t WHERE {floor.format(d=distance)} ORDER BY {distance}, id LIMIT 10"
    assert len(assert_indexed(city, sql, last, ordered=True, force=False)) == 10
    with settings(city, FORCED):
        node = scan(city, sql, last)
    assert node["Heap Fetches"] < 50
    assert node["Candidates"] < 8000


def test_a_distance_that_an_outer_query_sorts_by_is_kept(city):
    city.execute("SET enable_sort = off")
    sql = f"""SELECT id FROM ((SELECT id, at <-> {CENTER} AS d FROM t ORDER BY d)
                              UNION ALL SELECT id, 0::float8 FROM t WHERE false) s
              ORDER BY d DESC NULLS LAST LIMIT 5"""
    assert assert_indexed(city, sql, ordered=True)
