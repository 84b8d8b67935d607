"""Many regions and many shapes: the work grows gently, and the rows stay the same."""

import pytest

from tests.support import assert_indexed, load, pages_read, points, value


def make_zones(conn, count, vertices):
    """Zigzag lines in unit squares along the equator, stored out of line with no compression."""
    conn.execute(
        f"""SET max_parallel_workers_per_gather = 0; SET jit = off;
        CREATE TABLE zones (n int, shape zshape);
        ALTER TABLE zones ALTER shape SET STORAGE EXTERNAL;
        INSERT INTO zones SELECT n, zshape('LINESTRING(' || format('%s 0,', n / 1e3)
            || repeat('0 0,1 1,', {vertices // 2}) || '0 0)') FROM generate_series(1, {count}) n"""
    )


def fetches(conn, sql):
    """A query's value, and how many times it fetched a shape or its header."""
    counter = """SELECT pg_stat_get_xact_numscans(indexrelid) FROM pg_index, pg_class c
        WHERE c.oid = 'zones'::regclass AND indrelid = c.reltoastrelid"""
    with conn.transaction():
        before = value(conn, counter)
        result = value(conn, sql)
        return result, value(conn, counter) - before


def test_any_of_many_boxes_gives_a_full_scans_rows(db):
    load(db, points(2000))
    boxes = value(
        db,
        """SELECT array_agg(zbox(lon - 0.01, greatest(lat - 0.01, -90),
            lon + 0.01, least(lat + 0.01, 90)))::text FROM t WHERE id <= 200""",
    )
    assert len(assert_indexed(db, f"SELECT id FROM t WHERE at <@ ANY ('{boxes}'::zbox[])")) >= 200


@pytest.mark.parametrize(
    "far", ["@> zkey(i, 50)", "&& zbox(i, 50, i + 1, 51)", "&& format('POINT(%s 50)', i)::zshape"]
)
def test_a_distant_shape_is_fetched_once(db, far):
    make_zones(db, 300, 600)
    sql = f"SELECT count(*) FILTER (WHERE shape {far}) FROM generate_series(1, 5) i, zones"
    # One fetch is of the header, and one is of the whole.
    assert fetches(db, sql) == (0, 2 * 300)


def test_a_cycle_a_little_larger_than_the_cache_mostly_hits(db):
    zones, rounds = 90, 2
    make_zones(db, zones, 18_000)
    sql = f"""SELECT sum((SELECT count(*) FROM zones WHERE shape @> zkey(i - i, 0)))
        FROM generate_series(1, {rounds}) i"""
    matches, fetched = fetches(db, sql)
    assert matches == zones * rounds
    # The first round fetches each header and each shape. The second misses some, but not all.
    assert 0 < fetched - 2 * zones < zones / 2


def test_a_large_shape_is_not_fetched_again_but_its_successor_is(db):
    """Each statement is a transaction of its own, and the two shapes are equally long."""
    circle = "zcircle_polygon(zcircle(zkey({}, 0), 1000), 1000)"
    db.execute(f"CREATE TABLE large AS SELECT {circle.format(0)} AS shape")
    holds = "SELECT shape @> zkey(0, 0) FROM large"
    assert value(db, holds)
    # The shape is fetched again in each new minute, which may begin during one of the two.
    assert min(pages_read(db, holds) for _ in range(2)) == 1
    for lon, expected in ((1, False), (0, True)):
        db.execute(f"TRUNCATE large; INSERT INTO large SELECT {circle.format(lon)}")
        assert value(db, holds) == expected
