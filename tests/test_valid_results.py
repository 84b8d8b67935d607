"""What goes in valid comes out valid, and what is exported loads, as PostGIS judges them."""

import random

import pytest
import shapely

from tests.support import need, rows, value

TOUCHING = "POLYGON((0 0,10 0,10 10,0 10,0 0),(5 0,7 8,3 8,5 0))"
ROOFED = "POLYGON((0 0,4 0,4 3,2 3.3,0 3,0 0),(1 1,3 1,2 3.2,1 1))"


@pytest.fixture
def postgis(db):
    need(db, "postgis")
    db.execute("SET client_min_messages = warning; SET jit = off")
    db.execute(
        "CREATE FUNCTION geom(s zshape) RETURNS geometry STRICT LANGUAGE sql AS "
        "'SELECT ST_GeomFromWKB(zshape_wkb(s))'"
    )
    return db


@pytest.mark.parametrize("form", ["{}", "GEOMETRYCOLLECTION(POINT(50 50),{})"])
def test_a_cut_through_a_touching_hole_gives_two_polygons(postgis, form):
    sql = """SELECT ST_IsValid(g), ST_Equals(ST_CollectionExtract(g, 3),
                 'MULTIPOLYGON(((0 0,5 0,3.5 6,0 6,0 0)),((5 0,10 0,10 6,6.5 6,5 0)))')
             FROM geom(zshape_clip(%s, zbox(-1, -1, 11, 6))) g"""
    assert rows(postgis, sql, [form.format(TOUCHING)]) == [(True, True)]


def test_simplifying_across_a_hole_gives_a_valid_polygon(postgis):
    sql = "SELECT ST_IsValid(g), ST_Area(g) FROM geom(zshape_simplify(%s, 40000)) g"
    # The roof goes, and the hole's tip stands out by 0.2 of its height of 2.2.
    area = 12 - 2.2 + 2 * 2.2 * (0.2 / 2.2) ** 2
    assert rows(postgis, sql, [ROOFED]) == [(True, pytest.approx(area))]


def test_polygons_whose_rings_touch_stay_valid(postgis):
    rng = random.Random(1)

    def triangle():
        return shapely.Polygon([(rng.randint(0, 8), rng.randint(0, 8)) for _ in range(3)]).buffer(0)

    shapes = [shapely.box(0, 0, 8, 8) ^ triangle() ^ triangle() ^ triangle() for _ in range(600)]
    sql = """SELECT ST_IsValid(clipped), ST_IsValid(geom(zshape_simplify(s, 150000))),
                    ST_Area(clipped) - ST_Area(ST_Intersection(g, ST_MakeEnvelope(1, 0.7, 6.3, 5)))
             FROM unnest(%s::zshape[]) s, geom(s) g,
                  geom(zshape_clip(s, zbox(1, 0.7, 6.3, 5))) clipped
             WHERE ST_IsValid(g)"""
    found = rows(postgis, sql, [[shape.wkb_hex for shape in shapes]])
    assert len(found) > 500
    assert found == [(True, True, pytest.approx(0, abs=1e-9))] * len(found)


def test_circles_that_nearly_cover_the_globe_are_valid(postgis):
    sql = """SELECT count(*), count(*) FILTER (WHERE ST_IsValid(g))
             FROM unnest('{0, 0.001, 30, -60, 89.9, 90}'::float8[]) lat,
                  generate_series(19970000, 20004000, 400) meters,
                  geom(zcircle_polygon(zcircle(zkey(0, lat), meters))) g"""
    assert rows(postgis, sql) == [(516, 516)]


@pytest.mark.parametrize(
    ("shape", "exported"),
    [
        ("LINESTRING(1 2)", "LINESTRING(1 2,1 2)"),
        ("POLYGON((1 2))", "POLYGON((1 2,1 2,1 2,1 2))"),
        ("POLYGON((1 2,3 4,1 2))", "POLYGON((1 2,3 4,1 2,1 2))"),
        ("POLYGON((0 0,1 0,1 1,-0 0))", "POLYGON((0 0,1 0,1 1,0 0))"),
        ("MULTILINESTRING((1 2),(3 4,5 6))", "MULTILINESTRING((1 2,1 2),(3 4,5 6))"),
        (
            "GEOMETRYCOLLECTION(MULTIPOLYGON(((0 0,9 0,9 9,0 0),(2 1,3 1))))",
            "GEOMETRYCOLLECTION(MULTIPOLYGON(((0 0,9 0,9 9,0 0),(2 1,3 1,2 1,2 1))))",
        ),
    ],
)
def test_postgis_reads_every_export_and_the_value_is_kept(postgis, shape, exported):
    sql = """SELECT ST_AsText(geom(s)), ST_AsText(ST_GeomFromText(zshape_wkt(s))),
                    ST_AsText(ST_GeomFromGeoJSON(zshape_geojson(s))),
                    zshape_send(s::text::zshape) = zshape_send(s), s = zshape_wkt(s)::zshape
             FROM CAST(%s AS zshape) s"""
    assert rows(postgis, sql, [shape]) == [(exported, exported, exported, True, False)]


@pytest.mark.parametrize(
    ("shape", "box"),
    [
        ("LINESTRING(0 0,1.00000001 1)", "(0,0,1.0000001,1)"),
        ("MULTIPOINT(179 0,-179 1)", "(179,0,-179,1)"),
        ("MULTIPOINT(-1 0,361 1)", "(-1,0,1,1)"),
        ("LINESTRING(-179 0,179 1)", "(-179,0,179,1)"),
    ],
)
def test_a_box_contains_its_shape_and_goes_the_short_way(db, shape, box):
    sql = """SELECT zshape_box(s)::text, zbox_extent(s) OVER ()::text, zshape_box(s) @> s
             FROM CAST(%s AS zshape) s"""
    assert rows(db, sql, [shape]) == [(box, box, True)]


def test_a_box_may_cross_both_longitude_0_and_the_antimeridian(db):
    assert value(db, "SELECT zshape_box('LINESTRING(-10 0,190 1)')::text") == "(-10,0,-170,1)"
