"""Measures and builders, held to PostGIS and GeographicLib."""

import math
import random

import pytest
from geographiclib.geodesic import Geodesic

from harness import DEV
from tests.support import error, load, need, points, rows, value

AWKWARD = [
    "POLYGON((0 0, 0 9, 9 9, 9 0, 0 0), (1 1, 2 1, 2 2, 1 1), (4 4, 4 6, 6 6, 4 4))",
    "POLYGON((170 -20, 190 -20, 190 -10, 170 -10, 170 -20), (179 -15, 181 -15, 181 -14, 179 -15))",
    "POLYGON((-190 60, -190 70, -170 70, -190 60))",
    "POLYGON((13.4 52.5, 13.4001 52.5, 13.4001 52.5001, 13.4 52.5))",
    "MULTILINESTRING((179 0, 181 1), (0 89, 170 89, 170 90))",
    "MULTIPOINT(1 2, 3 5)",
    "POLYGON EMPTY",
]


@pytest.fixture
def shapes(db):
    """The table `shapes (shape, geom)`: real countries and rivers, and some awkward shapes."""
    need(db, "postgis")
    db.execute(
        "CREATE TABLE shapes AS SELECT zshape(s) AS shape FROM unnest(%s::text[]) s", [AWKWARD]
    )
    for layer in ("countries", "rivers"):
        text = (DEV / "demo" / f"{layer}.geojson").read_text(encoding="utf-8")
        db.execute("INSERT INTO shapes SELECT shape FROM zshape_features(%s::text)", [text])
    db.execute(
        """SET jit = off;
           CREATE FUNCTION geom(zshape) RETURNS geometry
               IMMUTABLE RETURN ST_GeomFromGeoJSON($1::text);
           ALTER TABLE shapes ADD geom geometry;
           UPDATE shapes SET geom = geom(shape)"""
    )


def tangles(db, count):
    """The table `tangles (wkt, shape, geom)`: polygons on a grid so small that they often touch."""
    need(db, "postgis")
    rng = random.Random(1)

    def ring(low, high):
        corners = [f"{rng.randint(low, high)} {rng.randint(low, high)}" for _ in range(5)]
        corners = corners[: rng.choice((3, 3, 3, 4, 5))]
        return f"({','.join([*corners, corners[0]])})"

    def polygon():
        if rng.random() < 0.5:
            return f"({ring(0, 6)})"
        outer = rng.choice(("(0 0,6 0,6 6,0 6,0 0)", "(0 0,0 6,3 6,6 6,6 0,0 0)", ring(-3, 9)))
        holes = [ring(low, low + 3) for low in rng.choices(range(4), k=rng.randint(1, 3))]
        return f"({','.join([outer, *holes])})"

    texts = [
        f"MULTIPOLYGON({','.join(polygon() for _ in range(rng.choice((1, 1, 2))))})"
        for _ in range(count)
    ]
    sql = """CREATE TABLE tangles AS SELECT wkt, zshape(wkt) AS shape, ST_GeomFromText(wkt) AS geom
             FROM unnest(%s::text[]) wkt"""
    db.execute(sql, [texts])
    db.execute("SET client_min_messages = warning; SET jit = off")


@pytest.mark.usefixtures("shapes")
def test_lengths_and_areas_equal_those_of_finely_divided_geography(db):
    sql = """SELECT zshape_length(shape), ST_Length(fine), zshape_area(shape), ST_Area(fine),
                    zshape_area(zshape(ST_AsText(ST_Reverse(geom), 17)))
             FROM shapes, geography(ST_Segmentize(geom, 0.01)) fine"""
    found = rows(db, sql)
    assert len(found) > 150
    for length, their_length, area, their_area, reversed_area in found:
        assert length == pytest.approx(their_length, rel=1e-8)
        assert area == pytest.approx(their_area, rel=1e-5, abs=0.01)
        assert reversed_area == pytest.approx(area, rel=1e-11)


@pytest.mark.usefixtures("shapes")
def test_centroids_points_types_and_validity_agree_with_postgis(db):
    sql = """SELECT left(shape::text, 80) FROM shapes
             WHERE 'ST_' || zshape_type(shape) <> ST_GeometryType(geom)
                OR zshape_is_valid(shape) <> ST_IsValid(geom)
                OR ARRAY(SELECT zshape_points(shape))
                   <> ARRAY(SELECT zkey(ST_X(p.geom), ST_Y(p.geom)) FROM ST_DumpPoints(geom) p)
                OR (zshape_centroid(shape) IS NULL) <> ST_IsEmpty(geom)
                OR ST_XMax(geom) - ST_XMin(geom) < 180 AND zshape_centroid(shape)
                   <-> zkey(ST_X(ST_Centroid(geom)), ST_Y(ST_Centroid(geom))) > 0.02"""
    assert rows(db, sql) == []


def test_the_centroid_of_a_split_shape_is_at_the_antimeridian(db):
    split = "MULTIPOLYGON(((177 0,180 0,180 2,177 2)), ((-180 0,-179 0,-179 2,-180 2)))"
    assert value(db, "SELECT zshape_centroid(%s)::text", [split]) == "(179,1)"


def test_validity_agrees_with_postgis_where_rings_touch(db):
    tangles(db, 20_000)
    assert (
        rows(db, "SELECT wkt FROM tangles WHERE zshape_is_valid(shape) <> ST_IsValid(geom)") == []
    )
    sql = "SELECT DISTINCT split_part(zshape_invalid_reason(shape), ' at ', 1) FROM tangles"
    assert len(rows(db, sql)) >= 7


@pytest.mark.parametrize(
    ("shape", "reason"),
    [
        ("POLYGON((0 0,2 2,2 0,0 2))", "self-intersection at (1,1)"),
        ("POLYGON((0 0,4 0,4 4,2 0,0 4))", "ring touches itself at (2,0)"),
        ("POLYGON((0 0,4 0,0 4),(5 5,6 5,5 6))", "hole lies outside its polygon at (5,5)"),
        (
            "POLYGON((0 0,20 0,0 20),(1 1,9 1,1 9),(2 2,3 2,2 3))",
            "hole lies inside another hole at (2,2)",
        ),
        ("POLYGON((0 0,4 0,4 4,0 4),(0 2,2 1,4 2))", "interior is disconnected at (4,2)"),
        ("MULTIPOLYGON(((0 0,9 0,0 9)),((1 1,2 1,1 2)))", "polygon lies inside another at (1,1)"),
        ("GEOMETRYCOLLECTION(LINESTRING(1 2,1 2))", "too few distinct points at (1,2)"),
        ("LINESTRING(0 0,2 2,2 0,0 2)", None),
        ("POLYGON EMPTY", None),
    ],
)
def test_the_reason_says_where(db, shape, reason):
    assert value(db, "SELECT zshape_invalid_reason(%s)", [shape]) == reason


@pytest.mark.usefixtures("shapes")
@pytest.mark.parametrize("box", [(5, 45, 25, 60), (-100, -30, 30, 10), (160, -50, 200, 70)])
def test_clipping_agrees_with_intersection(db, box):
    sql = """
        WITH frame AS (
            SELECT ST_Collect(ST_MakeEnvelope(%(w)s + by, %(s)s, %(e)s + by, %(n)s, 4326)) AS frame
            FROM generate_series(-360, 360, 360) by)
        SELECT ST_Area(ours), ST_Area(theirs), ST_Length(ours), ST_Length(theirs), ST_IsValid(ours)
        FROM shapes, frame, geom(zshape_clip(shape, zbox(%(w)s, %(s)s, %(e)s, %(n)s))) ours,
             ST_CollectionExtract(ST_Intersection(geom, frame), ST_Dimension(geom) + 1) theirs
        WHERE ST_IsValid(geom) AND ST_IsSimple(geom) AND NOT ST_IsEmpty(geom)"""
    found = rows(db, sql, dict(zip("wsen", box, strict=True)))
    assert sum(area > 0 for area, *_ in found) > 3
    for area, their_area, length, their_length, is_valid in found:
        assert (area, length) == pytest.approx((their_area, their_length), abs=1e-8)
        assert is_valid


def test_a_clipped_polygon_has_the_same_keys_even_if_it_is_invalid(db):
    tangles(db, 1500)
    sql = """SELECT wkt FROM (SELECT *, zshape_clip(shape, zbox(1, 1, 5, 4)) AS clipped
                              FROM tangles OFFSET 0) t,
                  generate_series(0, 5) x, generate_series(0, 5) y, zkey(x + 0.4137, y + 0.2719) k
             WHERE (k <@ clipped) <> (k <@ shape AND k <@ zbox(1, 1, 5, 4))"""
    assert rows(db, sql) == []


@pytest.mark.usefixtures("shapes")
@pytest.mark.parametrize("meters", [20_000, 300_000])
def test_simplifying_stays_within_its_tolerance(db, meters):
    db.execute(
        f"""CREATE TABLE simple AS SELECT shape, zshape_simplify(shape, {meters}) AS simple
            FROM shapes ORDER BY md5(shape::text) LIMIT 60"""
    )
    worst = value(db, "SELECT max(simple <-> k) FROM simple, zshape_points(shape) k")
    assert 0.9 * meters < worst <= meters + 0.02


def test_simplifying_keeps_the_vertices_that_postgis_does(db):
    need(db, "postgis")
    rng = random.Random(2)
    # The equator of this projection is true to scale in both directions.
    line = ",".join(f"{i / 1e4} {rng.uniform(0, 1e-3):.7f}" for i in range(500))
    sql = """SELECT ST_NPoints(theirs), ST_HausdorffDistance(theirs, ST_GeomFromGeoJSON(ours::text))
             FROM zshape_simplify(zshape(%(wkt)s::text), 60) ours, ST_Transform(ST_Simplify(
                 ST_Transform(ST_GeomFromText(%(wkt)s, 4326), 3395), 60), 4326) theirs"""
    [(count, apart)] = rows(db, sql, {"wkt": f"LINESTRING({line})"})
    assert 10 < count < 400
    assert apart < 1e-9


def test_a_polygon_outlasts_any_tolerance(db):
    sql = "SELECT zshape_simplify(%s, 'Infinity') = 'POLYGON((0 0, 0 9, 9 9, 0 0))'"
    assert value(db, sql, ["POLYGON((0 0, 0 9, 9 9, 5 4, 0 0), (1 3, 2 3, 2 4))"])


def test_azimuths_and_projections_agree_with_geographiclib(db):
    load(db, points(600), index=None)
    sql = """SELECT (a.at::point)[1], (a.at::point)[0], (b.at::point)[1], (b.at::point)[0], azimuth,
                    zkey_project(a.at, a.at <-> b.at, azimuth) <-> b.at
             FROM t a JOIN t b ON b.id = a.id + 1, zkey_azimuth(a.at, b.at) azimuth"""
    for *ends, azimuth, miss in rows(db, sql):
        expected = Geodesic.WGS84.Inverse(*ends)
        if expected["s12"] == 0:
            assert azimuth is None
        else:
            assert 0 <= azimuth < 360
            turn = math.radians(math.remainder(azimuth - expected["azi1"], 360))
            assert abs(turn) * min(expected["s12"], 1e4) < 1e-4
            assert miss < 0.02


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("zkey_project('(0,0)', 'NaN', 0)", "distance NaN is not a finite number"),
        ("zkey_project('(0,0)', 1, 'Infinity')", "azimuth inf is not a finite number"),
        ("zshape_simplify('POINT(0 0)', -1)", "tolerance -1 is out of range"),
        ("zshape_simplify('POINT(0 0)', 'NaN')", "tolerance NaN is out of range"),
    ],
)
def test_bad_arguments_are_refused(db, call, message):
    found = error(db, f"SELECT {call}")
    assert (found.sqlstate, found.message_primary) == ("22023", message)


@pytest.mark.parametrize(
    ("keys", "line"),
    [
        (["(1,2)", None, "(3,4)"], "LINESTRING(1 2, 3 4)"),
        (["(1,2)"], "LINESTRING(1 2, 1 2)"),
        (["(179.1,0)", "(-179.3,1)", "(178,2)"], "LINESTRING(179.1 0, 180.7 1, 178 2)"),
        ([None], None),
    ],
)
def test_a_line_joins_keys_the_short_way(db, keys, line):
    sql = """SELECT zshape_line(k ORDER BY n) IS NOT DISTINCT FROM %s::zshape
             FROM unnest(%s::text[]::zkey[]) WITH ORDINALITY u (k, n)"""
    assert value(db, sql, [line, keys])


def test_a_line_can_circle_the_globe_many_times(db):
    sql = """SELECT zshape_length(zshape_line(zkey(i * 40, 0) ORDER BY i))
             FROM generate_series(0, 90) i"""
    assert value(db, sql) == pytest.approx(10 * math.tau * Geodesic.WGS84.a)
