"""GiST indexes of shapes and circles give the rows of a full scan."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.gist import AWKWARD, ODD_RADII, RADII, assert_gist, load_reaches, load_zones, zone_texts
from tests.shapes import grid_points
from tests.support import FORCED, UNINDEXED, error, need, plan, points, rows, settings, value

BUILDS = ("sorted", "inserted", "buffered")
BOXES = (
    "(-180,-90,180,90)",
    "(170,-20,-170,5)",
    "(180,-90,180,90)",
    "(-180,-1,-180,1)",
    "(175,85,177,90)",
    "(-180,-90,-178,-88.5)",
    "(-22.5,-22.5,11.25,0)",
    "(0,0,0,0)",
    "(13.25,52.5,13.28125,52.53125)",
    "(10,-90,9,90)",
)
NAMES = {"&&": "intersects", "@>": "covers", "<@": "within"}


def load_queries(conn):
    """Create `shapes`, `boxes` and `keys`, each with the columns `n` and `q`."""
    keys = ["(180,0)", "(-180,-16.5)", "(0,90)", "(77,-90)", "(1,1)", None]
    keys += [f"({lon!r},{lat!r})" for lon, lat in points(12) + grid_points()[::40]]
    # These two are stored out of line.
    rings = [
        "POLYGON((" + ",".join(f"{x + i / 50} {i % 2 - 30}" for i in range(900)) + f",{x} 60))"
        for x in (-9, 170)
    ]
    for table, kind, texts in (
        ("shapes", "zshape", zone_texts(36)[: len(AWKWARD) + 16] + rings),
        ("boxes", "zbox", [*BOXES, None]),
        ("keys", "zkey", keys),
    ):
        conn.execute(
            f"""CREATE TABLE {table} AS
                SELECT n, q::{kind} FROM unnest(%s::text[]) WITH ORDINALITY u (q, n)""",
            [texts],
        )


def each(queries, table, condition):
    """One scan, which restarts for every query."""
    inner = f"SELECT id FROM {table} WHERE {condition} OFFSET 0"
    return f"SELECT n, id FROM {queries}, LATERAL ({inner}) found"


def levels(conn, index):
    sql = "SELECT (ctid::text::point)[0]::int FROM gist_page_items_bytea(get_raw_page(%s, %s))"
    is_leaf = "SELECT 'leaf' = ANY (flags) FROM gist_page_opaque_info(get_raw_page(%s, %s))"
    page, count = 0, 1
    while not value(conn, is_leaf, [index, page]):
        page, count = rows(conn, sql, [index, page])[0][0], count + 1
    return count


def test_the_classes_are_valid(db):
    sql = "SELECT opcname, amvalidate(oid) FROM pg_opclass WHERE opcname ~ '^z.*_box_ops$'"
    assert dict(rows(db, sql)) == {"zshape_box_ops": True, "zcircle_box_ops": True}


@pytest.mark.parametrize("build", BUILDS)
def test_the_trees_under_test_are_deep(db, build):
    need(db, "pageinspect")
    load_zones(db, 1200, build)
    load_reaches(db, 1200, build)
    assert min(levels(db, "zones_gist"), levels(db, "reaches_gist")) >= 3


@pytest.mark.parametrize("build", BUILDS)
def test_operators_on_shapes(db, build):
    load_zones(db, 1200, build)
    load_queries(db)
    assert assert_gist(db, each("keys", "zones", "shape @> q"))
    for queries in ("shapes", "boxes"):
        for operator in NAMES:
            assert assert_gist(db, each(queries, "zones", f"shape {operator} q"))
    assert len(assert_gist(db, "SELECT id FROM zones WHERE shape IS NULL")) == 41


def test_a_restarted_scan_tells_its_operands_apart_however_they_are_stored(db):
    load_zones(db, 300)
    db.execute("CREATE TABLE shapes (n serial, q zshape)")
    for storage, vertices in 2 * [("plain", 3), ("main", 900), ("external", 900)]:
        db.execute(f"ALTER TABLE shapes ALTER q SET STORAGE {storage}")
        for x in (-9, -9, 170):
            zigzag = ",".join(f"{x + i % 20} {i % 2 - 30}" for i in range(vertices))
            db.execute("INSERT INTO shapes (q) VALUES (%s)", [f"LINESTRING({zigzag},{x} 60)"])
    assert value(db, "SELECT count(pg_column_compression(q)) FROM shapes") == 6
    stored = assert_gist(db, each("shapes", "zones", "shape && q"))
    assert len({n for n, _ in stored}) == 18
    # A computed operand is made in memory that each restart clears and uses again.
    assert assert_gist(db, each("shapes", "zones", "shape && q::text::zshape")) == stored


def test_other_spellings(db):
    load_zones(db, 90)
    load_queries(db)
    for condition in ("q <@ shape", "zkey_within(q, shape)", "zshape_covers(shape, q)"):
        assert assert_gist(db, each("keys", "zones", condition))
    for queries, kind in (("shapes", "zshape"), ("boxes", "zbox")):
        for operator, name in NAMES.items():
            commuted = assert_gist(db, each(queries, "zones", f"q {operator} shape"))
            assert assert_gist(db, each(queries, "zones", f"{kind}_{name}(q, shape)")) == commuted
            assert assert_gist(db, each(queries, "zones", f"zshape_{name}(shape, q)"))
    both = "shape && q AND shape && zbox(0, 0, 20, 60) AND shape <@ zbox(-90, -80, 90, 80)"
    assert assert_gist(db, each("boxes", "zones", both))


@pytest.mark.parametrize("build", BUILDS[:2])
def test_within_a_distance(db, build):
    load_zones(db, 1200, build)
    load_queries(db)
    queries = "(SELECT * FROM keys WHERE n < 12) k, unnest(%s::float8[]) meters"
    sql = each(queries, "zones", "zshape_dwithin(shape, q, meters)")
    assert assert_gist(db, sql, [[*RADII, *ODD_RADII]])
    # The radius is exactly the distance to some shape.
    queries = "(SELECT n, q, shape <-> q AS meters FROM keys JOIN zones ON id = 7 * n OFFSET 0) k"
    assert assert_gist(db, each(queries, "zones", "zshape_dwithin(shape, q, meters)"))
    for meters in ("NaN", "-1"):
        sql = f"SELECT id FROM zones WHERE zshape_dwithin(shape, '(0,0)', '{meters}')"
        assert assert_gist(db, sql) == []


def test_a_radius_from_the_same_row_is_no_index_condition(db):
    load_zones(db, 90)
    sql = "SELECT id FROM zones WHERE zshape_dwithin(shape, '(0,0)', 1e4 * id)"
    with settings(db, FORCED):
        assert not any("Index Cond" in node for node in plan(db, sql))
        assert rows(db, sql)


@pytest.mark.parametrize("build", BUILDS[:2])
def test_nearest_first(db, build):
    load_zones(db, 1200, build)
    load_queries(db)
    for distance in ("shape <-> q", "q <-> shape"):
        nearest = f"SELECT {distance} FROM zones ORDER BY 1 LIMIT 25"
        assert assert_gist(db, f"SELECT ARRAY({nearest}) FROM keys")
    for key in ("(180,-16.5)", "(0,-90)", "(13.405,52.52)"):
        everything = assert_gist(db, f"SELECT shape <-> '{key}'::zkey FROM zones ORDER BY 1")
        assert everything[-82:] == [(None,)] * 82 != everything[-83:-1]
    filtered = "SELECT shape <-> zkey(9, 9) FROM zones WHERE shape && zbox(170, 0, 190, 90)"
    assert assert_gist(db, f"{filtered} ORDER BY 1")


@pytest.mark.parametrize("distance", ["shape <-> q", "q <-> shape"])
def test_nearest_first_with_a_tie_break(db, distance):
    load_zones(db, 1200)
    load_queries(db)
    nearest = f"SELECT id FROM zones WHERE id % 7 > 0 ORDER BY {distance}, id DESC LIMIT 25"
    assert assert_gist(db, f"SELECT ARRAY({nearest}) FROM keys")
    everything = "SELECT id FROM zones ORDER BY shape <-> zkey(180, -16.5), id"
    assert len(assert_gist(db, everything)) == value(db, "SELECT count(*) FROM zones")
    with settings(db, FORCED):
        assert not any("Order By" in node for node in plan(db, f"{everything} LIMIT 5 FOR UPDATE"))


@pytest.mark.parametrize("build", BUILDS)
def test_operators_on_circles(db, build):
    load_reaches(db, 1200, build)
    load_queries(db)
    db.execute(
        """CREATE TABLE stored AS SELECT id, zcircle(at, meters) AS circle FROM reaches;
           CREATE INDEX stored_gist ON stored USING gist (circle)"""
    )
    for table, circle in (("reaches", "zcircle(at, meters)"), ("stored", "circle")):
        for queries, conditions in (
            ("keys", ("{} @> q", "q <@ {}", "zcircle_covers({}, q)", "zkey_within(q, {})")),
            ("boxes", ("{} && q", "q && {}", "zcircle_intersects({}, q)")),
        ):
            for condition in conditions if build == "sorted" else conditions[:1]:
                assert assert_gist(db, each(queries, table, condition.format(circle)))


def test_a_key_that_settles_the_answer_spares_the_recheck(db):
    db.execute(
        """CREATE FUNCTION noisy(shape zshape) RETURNS zshape IMMUTABLE LANGUAGE plpgsql
           AS $$ BEGIN RAISE NOTICE 'read'; RETURN shape; END $$;
           CREATE TABLE t AS SELECT zshape 'LINESTRING(1 1,2 2)' AS shape;
           CREATE INDEX ON t USING gist (noisy(shape))"""
    )
    notices = []
    db.add_notice_handler(notices.append)
    for condition, rechecks in (
        ("{} && zbox(0, 0, 1.5, 3)", 0),
        ("{} <@ zbox(0, 0, 3, 3)", 0),
        ("zshape_dwithin({}, '(0,0)', 1e6)", 0),
        ("{} && zbox(0, 0, 1.5, 1.5)", 1),
    ):
        notices.clear()
        with settings(db, FORCED):
            assert len(rows(db, "SELECT FROM t WHERE " + condition.format("noisy(shape)"))) == 1
        assert len(notices) == rechecks, condition


def test_several_columns_and_equal_keys(db):
    db.execute(
        """CREATE TABLE t AS
           SELECT id, zcircle(zkey(id % 2, 0), 9) AS circle, zkey(id / 9.0, 0)::zshape AS shape
           FROM generate_series(1, 1500) id;
           CREATE INDEX t_gist ON t USING gist (circle, shape);
           INSERT INTO t SELECT -id, circle, shape FROM t"""
    )
    sql = "SELECT id FROM t WHERE circle @> zkey(1, 0) AND shape && zbox(10, -1, 20, 1)"
    assert len(assert_gist(db, sql)) == 90


def test_an_exclusion_constraint_keeps_zones_apart(db):
    db.execute("CREATE TABLE t (shape zshape, EXCLUDE USING gist (shape WITH &&))")
    db.execute("INSERT INTO t VALUES ('LINESTRING(179 0,181 2)'), ('LINESTRING(179 1,181 3)')")
    assert error(db, "INSERT INTO t VALUES ('POINT(-179.5 1.5)')").sqlstate == "23P01"


@pytest.mark.parametrize(
    ("table", "column", "kind", "number"),
    [
        ("zones", "shape", "zshape", 9),
        ("zones", "shape", "zshape", 15),
        ("reaches", "zcircle(at, meters)", "zcircle", 2),
    ],
)
def test_an_unknown_strategy_is_an_error(db, table, column, kind, number):
    load_zones(db, 9)
    load_reaches(db, 9)
    db.execute(
        f"ALTER OPERATOR FAMILY {kind}_box_ops USING gist ADD OPERATOR {number} =({kind}, {kind})"
    )
    with settings(db, FORCED):
        operand = f"(SELECT {column} FROM {table} WHERE id = 3)"
        refusal = error(db, f"SELECT FROM {table} WHERE {column} = {operand}")
    assert refusal.message_primary == f"strategy number {number} is unknown"


def test_concurrent_writers_and_vacuum(db, connect):
    """Rows that nobody touches are always found, while the pages around them split and empty."""
    load_zones(db, 300, "inserted")
    load_queries(db)
    search = each("boxes", "zones", "shape && q AND id >= 0")
    nearest = "SELECT shape <-> zkey(180, 0) FROM zones WHERE id >= 0 ORDER BY 1"
    expected = [assert_gist(db, sql) for sql in (search, nearest)]

    def write(conn, writer):
        rng = random.Random(writer)
        for _ in range(12):
            copies = "SELECT %s, shape FROM zones WHERE id >= 0 AND id %% 3 = %s"
            conn.execute(f"INSERT INTO zones {copies}", [writer, rng.randrange(3)])
            if rng.random() < 0.3:
                conn.execute("DELETE FROM zones WHERE id = %s", [writer])
                # Truncating the table would wait for the readers.
                conn.execute("VACUUM (TRUNCATE false) zones")

    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(write, connect(), writer) for writer in (-1, -2, -3)]
        while not all(job.done() for job in jobs):
            with settings(db, FORCED):
                assert [sorted(rows(db, search)), rows(db, nearest)] == expected
    for job in jobs:
        job.result()
    assert assert_gist(db, each("boxes", "zones", "shape && q"))


NEAREST_FIVE = "ORDER BY shape <-> (SELECT at FROM me) LIMIT 5"


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT ctid::text FROM roads {NEAREST_FIVE}",
        f"SELECT id FROM roads {NEAREST_FIVE} FOR UPDATE",
        f"SELECT id FROM all_roads {NEAREST_FIVE} FOR UPDATE",
        f"SELECT id FROM roads JOIN tolls USING (id) {NEAREST_FIVE} FOR UPDATE OF tolls",
        f"SELECT id FROM (SELECT id FROM roads {NEAREST_FIVE}) near FOR UPDATE",
        f"""UPDATE tolls SET id = near.id FROM (SELECT id FROM roads {NEAREST_FIVE}) near
            WHERE tolls.id = near.id RETURNING tolls.id""",
    ],
)
def test_nearest_shapes_keep_their_row_ids(db, connect, sql):
    db.execute(
        """CREATE TABLE all_roads (id int, shape zshape) PARTITION BY RANGE (id);
           CREATE TABLE roads PARTITION OF all_roads FOR VALUES FROM (0) TO (1000);
           CREATE TABLE lanes PARTITION OF all_roads DEFAULT;
           INSERT INTO roads
           SELECT i, format('LINESTRING(%s 0,%s 1)', i / 10.0, i / 10.0 + 1)::zshape
           FROM generate_series(1, 500) i;
           CREATE TABLE tolls AS SELECT id FROM roads; CREATE INDEX ON tolls (id);
           CREATE TABLE me AS SELECT zkey(20.03, 0.5) AS at;
           CREATE INDEX ON all_roads USING gist (shape); ANALYZE"""
    )
    size = value(db, "SELECT pg_relation_size('roads')")
    with settings(db, UNINDEXED):
        expected = sorted(rows(db, sql))
    # Nothing has loaded the library in a new session, and this query has no constant that would.
    with settings(fresh := connect(), {"enable_seqscan": "off"}):
        assert sorted(rows(fresh, sql)) == expected
    assert len(expected) == 5
    # Locking a row whose id was lost would add a page.
    assert value(db, "SELECT pg_relation_size('roads')") == size
