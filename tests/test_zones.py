"""Overlays, buffers, repairs and the tests between two shapes give PostGIS's answers."""

import json
import random

import pytest

from tests import gist
from tests.shapes import GRIDS, geometry
from tests.support import error, need, plan, rows, settings, value

SQUARE = "'POLYGON((0 0, 2 0, 2 2, 0 2, 0 0))'::zshape"
ROUTE = "'LINESTRING(0 0, 1 0, 1 1)'::zshape"
FIJI = "'POLYGON((179 -17, 181 -17, 181 -16, 179 -16, 179 -17))'::zshape"
DEGREE = 111_319.4907932736  # metres along the equator
PREDICATES = (
    "zshape_overlaps({}, {})",
    "zshape_touches({}, {})",
    "zshape_within_distance({}, {}, 0)",
    "zshape_within_distance({}, {}, 2e5)",
)


def geom(shape):
    return f"ST_GeomFromGeoJSON(({shape})::text)"


def differs(ours, theirs):
    """SQL for whether our polygons are invalid, or differ from PostGIS's by more than rounding."""
    between = f"ST_SymDifference({geom(ours)}, ST_CollectionExtract({theirs}, 3))"
    return f"NOT ST_IsValid({geom(ours)}) OR ST_Area({between}) > 1e-10"


@pytest.fixture
def neighbours(db, layers):
    """Creates `pairs (a, b, ga, gb)`: shapes that meet, one of them moved a little in half."""
    db.execute(
        """CREATE TABLE moved AS SELECT id, geom FROM zones UNION ALL
           SELECT -id, ST_Translate(geom, 0.013, 0.007) FROM zones WHERE ST_XMax(geom) < 179;
           CREATE TABLE pairs AS
           SELECT ia, ib, a.geom AS ga, b.geom AS gb, zshape_from_postgis(a.geom) AS a, b.shape AS b
           FROM (SELECT a.id AS ia, b.id AS ib
                 FROM moved a JOIN zones b ON ST_Intersects(a.geom, b.geom)
                 ORDER BY hashint4(a.id * 9999 + b.id) LIMIT 900) chosen
           JOIN moved a ON a.id = ia JOIN zones b ON b.id = ib"""
    )


@pytest.mark.usefixtures("neighbours")
def test_real_shapes_overlap_touch_and_combine_as_in_postgis(db):
    for name in ("overlaps", "touches"):
        assert value(db, f"SELECT count(*) FROM pairs WHERE zshape_{name}(a, b)") > 40
        wrong = f"SELECT ia, ib FROM pairs WHERE zshape_{name}(a, b) <> ST_{name}(ga, gb)"
        assert not rows(db, wrong)

    db.execute("DELETE FROM pairs WHERE ST_Dimension(gb) < 2 OR (ia + ib) % 3 > 0")
    for name in ("union", "intersection", "difference"):
        wrong = differs(f"zshape_{name}(a, b)", f"ST_{name}(ga, gb)")
        sql = f"SELECT ia, ib FROM pairs WHERE CASE WHEN ST_Dimension(ga) = 2 THEN {wrong} END"
        assert not rows(db, sql), name


@pytest.mark.usefixtures("layers")
def test_rivers_have_postgis_s_lengths_in_each_country(db):
    found = rows(
        db,
        f"""SELECT ST_Length({geom("zshape_intersection(r.shape, c.shape)")}),
                   ST_Length(ST_Intersection(r.geom, c.geom)),
                   ST_Length({geom("zshape_difference(r.shape, c.shape)")}),
                   ST_Length(ST_Difference(r.geom, c.geom))
            FROM zones r JOIN zones c ON ST_Intersects(r.geom, c.geom)
            WHERE ST_Dimension(r.geom) = 1 AND ST_Dimension(c.geom) = 2 AND ST_IsSimple(r.geom)""",
    )
    assert len(found) > 20
    for inside, their_inside, outside, their_outside in found:
        assert (inside, outside) == pytest.approx((their_inside, their_outside), abs=1e-7)


@pytest.mark.usefixtures("layers")
def test_all_the_countries_merge(db):
    db.execute(
        """CREATE TABLE land AS SELECT zshape_union(shape) AS shape, ST_Union(geom) AS geom
           FROM zones WHERE ST_Dimension(geom) = 2"""
    )
    assert value(db, f"SELECT {differs('shape', 'geom')} FROM land") is False


@pytest.mark.usefixtures("layers")
def test_buffers_and_separations_agree_with_geography(db):
    # Cut to 0.01°, geography's edges stay within 2 cm of ours.
    db.execute(
        """CREATE TABLE small AS SELECT id, shape, ST_Segmentize(geom, 0.01)::geography AS geog
           FROM zones WHERE ST_Perimeter(geom) + ST_Length(geom) BETWEEN 1 AND 12
           ORDER BY hashint4(id) LIMIT 12"""
    )
    distances = rows(
        db,
        """SELECT ST_Distance(ST_Point(zkey_lon(k), zkey_lat(k))::geography, geog) / meters
           FROM small, unnest(ARRAY[500, 8e4]) meters, zshape_buffer(shape, meters) buffer,
                LATERAL (SELECT k FROM zshape_points(buffer) k ORDER BY k::text LIMIT 20) rim""",
    )
    assert len(distances) == 480
    assert all(share == pytest.approx(1, abs=0.01) for (share,) in distances)

    # Geography finds the closest points on a sphere, which lengthens a distance a little.
    both = """SELECT zshape_separation(a.shape, b.shape), ST_Distance(a.geog, b.geog)
              FROM small a, small b WHERE a.id < b.id AND (a.id + b.id) % 3 = 0"""
    for ours, theirs in rows(db, both):
        assert theirs * (1 - 1e-4) - 0.05 <= ours <= theirs + 0.05


def test_shapes_on_a_grid_touch_overlap_and_are_repaired_as_in_postgis(db):
    need(db, "postgis")
    rng = random.Random(0)
    db.execute(
        """SET client_min_messages = warning; SET jit = off;
           CREATE TABLE zones (id serial, shape zshape, geom geometry)"""
    )
    texts = [json.dumps(geometry(rng, (0, 0, 1), depth=1)) for _ in range(500)]
    db.execute(
        """INSERT INTO zones (shape, geom)
           SELECT zshape(text), ST_GeomFromGeoJSON(text) FROM unnest(%s::text[]) text""",
        [texts],
    )
    rings = "ST_GeometryType(geom) = 'ST_Polygon' AND ST_NRings(geom) = 1 AND ST_IsSimple(geom)"
    assert not rows(
        db, f"SELECT FROM zones WHERE NOT ST_IsValid({geom('zshape_make_valid(shape)')})"
    )
    unchanged = "bool_and(zshape_make_valid(shape)::text = shape::text)"
    assert value(db, f"SELECT {unchanged} FROM zones WHERE {rings}")

    # GEOS rounds the place where a line crosses itself, and then misjudges what passes through it.
    db.execute("DELETE FROM zones WHERE NOT ST_IsValid(geom) OR NOT ST_IsSimple(geom)")
    for name in ("overlaps", "touches"):
        answers = rows(
            db,
            f"""SELECT zshape_{name}(a.shape, b.shape), ST_{name}(a.geom, b.geom), count(*),
                       min(ST_AsText(a.geom) || ST_AsText(b.geom))
                FROM zones a, zones b GROUP BY 1, 2 ORDER BY 1, 2""",
        )
        assert [answer[:2] for answer in answers] == [(False, False), (True, True)], answers
        assert answers[1][2] > 500


@pytest.mark.parametrize("predicate", PREDICATES)
def test_gist_and_the_join_serve_the_predicates(db, predicate):
    gist.load_zones(db, 450)
    rng = random.Random(1)
    probes = [*gist.AWKWARD[1:], *(json.dumps(geometry(rng, grid)) for grid in GRIDS * 5)]
    found = 0
    for number, probe in enumerate(probes):
        sides = ("shape", f"'{probe}'::zshape")[:: (-1) ** number]
        found += len(gist.assert_gist(db, f"SELECT id FROM zones WHERE {predicate.format(*sides)}"))
    assert found > 20

    db.execute("DROP INDEX zones_gist")
    on = predicate.format("a.shape", "b.shape")
    join = f"SELECT a.id, b.id FROM zones a LEFT JOIN zones b ON {on} WHERE a.id % 3 = 0"
    with settings(db, {"geoprefix.enable_join": "off"}):
        expected = set(rows(db, join))
    assert "GeoprefixJoin" in {node.get("Custom Plan Provider") for node in plan(db, join)}
    assert sorted(rows(db, join), key=repr) == sorted(expected, key=repr)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (f"zshape_intersection('MULTIPOINT(1 1, 2 2, 3 3)', {SQUARE})", "MULTIPOINT(1 1, 2 2)"),
        (f"zshape_intersection('LINESTRING(3 0, 1 0)', {SQUARE})", "LINESTRING(2 0, 1 0)"),
        (f"zshape_intersection('LINESTRING(3 3, 2 2)', {SQUARE})", "MULTILINESTRING EMPTY"),
        (f"zshape_difference('LINESTRING(1 1, 3 1)', {SQUARE})", "LINESTRING(2 1, 3 1)"),
        (f"zshape_difference({SQUARE}, {SQUARE})", "MULTIPOLYGON EMPTY"),
        (
            f"zshape_intersection('LINESTRING(-182 -16.5, -178 -16.5)', {FIJI})",
            "LINESTRING(-181 -16.5, -179 -16.5)",
        ),
        # The middle of this line is rounded onto the zone's corner, which the line itself misses.
        (
            """zshape_intersection('LINESTRING(13.2 -89.7, 13 -89.5)',
                   'POLYGON((13.1 -89.6, 13.5 -89.6, 13.5 -89))') @> zkey(13, -89.5)""",
            False,
        ),
        (f"zshape_buffer({ROUTE}, -1)", "MULTIPOLYGON EMPTY"),
        (f"zshape_buffer({SQUARE}, '-Infinity')", "MULTIPOLYGON EMPTY"),
        ("zshape_buffer('POINT EMPTY', 5)", "MULTIPOLYGON EMPTY"),
        (f"zshape_buffer({ROUTE}, 'Infinity') @> zbox(-180, -90, 180, 90)", True),
        (f"zshape_buffer({FIJI}, -1000) @> zkey(180, -16.5)", True),
        ("zshape_buffer('POINT(0 90)', 1000) @> zkey(77, 89.992)", True),
        ("zshape_buffer('POLYGON((0 0, 1 0, 0 0, 0 0))', 9) @> zkey(0.5, 0.00005)", True),
        ("zshape_make_valid('POLYGON((0 0, 1 0, 0 0, 0 0))')", "LINESTRING(0 0, 1 0, 0 0, 0 0)"),
        ("zshape_make_valid('LINESTRING(1 1, 1 1)')", "POINT(1 1)"),
        ("zshape_touches('POINT(180 -16.5)', zshape_union(" + FIJI + ", 'POLYGON EMPTY'))", False),
        ("zshape_separation('POINT(179.5 0)', 'LINESTRING(-179.5 -1, -179.5 1)')", DEGREE),
        (f"zshape_separation('POINT(1 1)', {SQUARE})", 0),
        (f"zshape_separation('POINT EMPTY', {SQUARE})", None),
        (f"zshape_within_distance({ROUTE}, {SQUARE}, 'NaN')", False),
        (f"zshape_within_distance({ROUTE}, {SQUARE}, -1)", False),
        ("zshape_touches('LINESTRING(181 0, 178 1)', 'LINESTRING(180 4, 180 0)')", False),
        (f"zshape_touches('LINESTRING(180 -50, 180 -16.5)', {FIJI})", False),
        (f"zshape_intersection('LINESTRING(1 1, 1 1)', {SQUARE})", "POINT(1 1)"),
        (
            "zshape_separation(zshape(zbox(-180, 60, 180, 90)), zshape(zbox(-180, -90, 180, -60)))",
            13_308_145.639,
        ),
        ("zshape 'POINT(0 90)' && geoprefix_reach('POINT(77 90)', 0)", True),
        (f"zshape_interpolate({ROUTE}, {DEGREE / 2}) = zkey(0.5, 0)", True),
        (f"zshape_interpolate({ROUTE}, 'Infinity') = zkey(1, 1)", True),
        (f"zshape_interpolate({ROUTE}, -5) = zkey(0, 0)", True),
        ("zshape_interpolate('LINESTRING EMPTY', 5)", None),
        (f"zshape_substring({ROUTE}, -1, 1e9)", "LINESTRING(0 0, 1 0, 1 1)"),
        (f"zshape_substring({ROUTE}, 1e9, 2e9)", "POINT(1 1)"),
        ("zshape_convex_hull('MULTIPOINT(0 0, 2 0, 1 0)')", "LINESTRING(0 0, 2 0)"),
        (f"zshape_convex_hull({ROUTE}) @> zkey(0.6, 0.5)", True),
        ("zshape_length(zshape_line(zkey(179.5, 0), zkey(-179.5, 0)))", DEGREE),
        ("zshape_collect(zkey(i, 0)) FROM generate_series(1, 2) i", "MULTIPOINT(1 0, 2 0)"),
        ("zshape_collect(p) FROM zshape_parts('MULTIPOINT(1 2, 3 4)') p", "MULTIPOINT(1 2, 3 4)"),
        (f"zshape_is_valid(zshape_collect({SQUARE})) FROM generate_series(1, 2)", True),
        ("zshape_union(NULL::zshape)", None),
    ],
)
def test_an_edge_case_has_its_defined_answer(db, sql, expected):
    if isinstance(expected, str):
        expected = value(db, "SELECT %s::zshape", [expected])
    elif isinstance(expected, float):
        expected = pytest.approx(expected, abs=0.02)
    assert value(db, f"SELECT {sql}") == expected


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        (f"zshape_buffer({SQUARE}, 'NaN')", "distance NaN is out of range"),
        (f"zshape_interpolate({ROUTE}, 'NaN')", "distance NaN is out of range"),
        (f"zshape_substring({ROUTE}, 5, 'NaN')", "distance NaN is out of range"),
        (f"zshape_substring({ROUTE}, 5, 4)", "start 5 is past end 4"),
        (f"zshape_interpolate({SQUARE}, 5)", "along a polygon"),
        (f"zshape_intersection({SQUARE}, {ROUTE})", "the second shape has a line or a point"),
        (f"zshape_difference({ROUTE}, {ROUTE})", "the second shape has a line or a point"),
        (f"zshape_union({SQUARE}, {ROUTE})", "a shape in the union has a line or a point"),
    ],
)
def test_bad_input_is_named(db, sql, message):
    raised = error(db, f"SELECT {sql}")
    assert raised.sqlstate == "22023"
    assert message in raised.message_primary
    assert raised.message_hint


def test_a_tangle_past_the_limit_is_refused(db):
    star = """(SELECT zshape('POLYGON((' || string_agg(cos(a) || ' ' || sin(a), ',') || '))')
               FROM generate_series(3.1, 15500, 3.1) a)"""
    for call in ("zshape_make_valid({})", "zshape_buffer({}, -5)", "zshape_union({}, {})"):
        raised = error(db, f"SELECT {call.format(star, SQUARE)}")
        assert raised.sqlstate == "54000"
        assert "too intricate" in raised.message_primary


def test_each_zone_keeps_its_own_boundary_when_they_come_again(db):
    db.execute(
        """CREATE TABLE zones AS
           SELECT i, zcircle_polygon(zcircle(zkey(i, 0), 1000), 60 * i) AS shape
           FROM generate_series(1, 20) i;
           CREATE TABLE stored AS SELECT i, zshape_boundary(shape) AS shape FROM zones"""
    )
    each_time = """SELECT n, (SELECT array_agg({} <-> zkey(n, 0) ORDER BY i) FROM {})
                   FROM generate_series(1, 4) n"""
    expected = rows(db, each_time.format("shape", "stored"))
    assert rows(db, each_time.format("zshape_boundary(shape)", "zones")) == expected
