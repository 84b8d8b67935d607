"""The aggregates `zkey_centroid` and `zbox_extent`."""

import pytest

from tests.support import load, plan, points, rows, settings, value

BOTH = "zkey_centroid(at)::text, zbox_extent(at)::text"
PARALLEL = {
    "geoprefix.enable_scan": "off",
    "parallel_setup_cost": "0",
    "parallel_tuple_cost": "0",
    "min_parallel_table_scan_size": "0",
}


@pytest.mark.parametrize(
    ("keys", "center", "box"),
    [
        (["(13.4,52.5)", None], (13.4, 52.5), "(13.4,52.5,13.4,52.5)"),
        (["(-4,1)", "(2,2)", "(5,6)"], (1, 3), "(-4,1,5,6)"),
        (["(177,-18)", "(-179,-16)"], (179, -17), "(177,-18,-179,-16)"),
        (["(179,90)", "(-177,-90)"], (-179, 0), "(179,-90,-177,90)"),
        (["(-170,0)", "(-160,0)"], (-165, 0), "(-170,0,-160,0)"),
        (["(-90,0)", "(90,0)"], (0, 0), "(-90,0,90,0)"),
    ],
)
def test_keys_are_summarised_the_short_way_round(db, keys, center, box):
    sql = """SELECT (zkey_centroid(k)::point)[0], (zkey_centroid(k)::point)[1], zbox_extent(k)::text
             FROM unnest(%s::text[]::zkey[]) k"""
    assert rows(db, sql, [keys]) == [(*(pytest.approx(n, abs=2e-7) for n in center), box)]


@pytest.mark.parametrize("keys", ["{}", "{NULL,NULL}"])
def test_no_keys_give_null(db, keys):
    sql = f"SELECT {BOTH}, zbox_extent(zshape(at)) FROM unnest(%s::zkey[]) at"
    assert rows(db, sql, [keys]) == [(None, None, None)]


def test_the_bits_are_the_same_in_any_order_and_in_parallel(db):
    load(db, points(20_000), index=None)
    # Some of the groups lie on both sides of the antimeridian.
    groups = "GROUP BY abs(lon) > 100, lat > 0 ORDER BY min(id)"
    sql = f"SELECT {BOTH}, zbox_extent(zshape(at))::text FROM {{}} {groups}"
    expected = rows(db, sql.format("t"))
    assert all(of_keys == of_shapes for _, of_keys, of_shapes in expected)
    assert rows(db, sql.format("(SELECT * FROM t ORDER BY md5(id::text)) t")) == expected
    with settings(db, PARALLEL):
        assert any(node.get("Partial Mode") == "Partial" for node in plan(db, sql.format("t")))
        assert rows(db, sql.format("t")) == expected


def test_a_running_extent_contains_each_key_and_the_centroid(db):
    load(db, points(3000), index=None)
    sql = """SELECT bool_and(at <@ box AND center <@ box) FROM (
                 SELECT at, zbox_extent(at) OVER w AS box, zkey_centroid(at) OVER w AS center
                 FROM t WINDOW w AS (ORDER BY id ROWS 2 PRECEDING)) running"""
    assert value(db, sql)


@pytest.mark.parametrize(
    ("shapes", "box"),
    [
        (["LINESTRING(1 2, 3 4)", "POINT(-5 0)", "POLYGON EMPTY", None], "(-5,0,3,4)"),
        (["LINESTRING(170 0, 190 1)"], "(170,0,-170,1)"),
        (["MULTILINESTRING((177 0, 180 1), (-180 1, -178 2))"], "(177,0,-178,2)"),
        (["LINESTRING(-170 0, 170 1)"], "(-170,0,170,1)"),
        (["LINESTRING(-200 0, 200 1)"], "(-180,0,180,1)"),
        (["POLYGON EMPTY"], None),
    ],
)
def test_the_extent_of_shapes(db, shapes, box):
    sql = "SELECT zbox_extent(zshape(s))::text FROM unnest(%s::text[]) s"
    assert value(db, sql, [shapes]) == box
