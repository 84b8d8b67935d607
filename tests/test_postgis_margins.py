"""Where PostGIS's answer is not the geometric one, the index must still give PostGIS's."""

import itertools
import math
import random

import pytest

from tests.postgis import Judge, literal, load
from tests.postgis import template_fixture as template_fixture
from tests.support import rows, value


def direction(lon, lat):
    lon, lat = math.radians(lon), math.radians(lat)
    return math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)


def along(start, end, share):
    """A place on the great circle from `start`, which is share 0, through `end`, which is 1."""
    pairs = zip(direction(*start), direction(*end), strict=True)
    x, y, z = (a + share * (b - a) for a, b in pairs)
    return math.degrees(math.atan2(y, x)), math.degrees(math.atan2(z, math.hypot(x, y)))


def behind(lamp, vertex):
    """Points on the arc from `lamp` through `vertex` and beyond it, or a hair to one side."""
    for share, hair in itertools.product((1.01, 1.03, 1.1, 1.4), (0, 3e-11, -3e-11, 2e-10, -2e-10)):
        lon, lat = along(lamp, vertex, share)
        yield f"POINT({lon + hair!r} {lat + hair / 3!r})"


def places(conn, source):
    return rows(conn, f"SELECT ST_X(geom), ST_Y(geom) FROM {source}")


def outside_place(conn, polygon):
    return places(conn, f"geometry(_ST_PointOutside({polygon})) geom")[0]


def ring(lon, lat, size):
    """A star, so that its vertices cast shadows both inside and outside it."""
    spokes = [(size * (1 - i % 2 * 0.4), i % 12 * math.pi / 6) for i in range(13)]
    corners = [(lon + r * math.cos(angle), lat + r * math.sin(angle)) for r, angle in spokes]
    return "(" + ",".join(f"{(x + 180) % 360 - 180:.6f} {y:.6f}" for x, y in corners) + ")"


POLYGONS = {
    "a district": f"POLYGON({ring(13.4, 52.5, 0.006)})",
    "with a hole": f"POLYGON({ring(-58.4, -34.6, 0.02)},{ring(-58.4, -34.6, 0.007)})",
    "round an axis": f"POLYGON({ring(0, 0, 0.01)})",
    "over the antimeridian": f"POLYGON({ring(180, -17, 0.01)})",
    "with a side at sin 30°": f"POLYGON({ring(31, 30.01, 0.01)})",
    "two members": f"MULTIPOLYGON(({ring(2.3, 48.8, 0.006)}),({ring(2.32, 48.81, 0.006)}))",
}


@pytest.mark.parametrize("name", POLYGONS)
def test_points_for_which_postgis_miscounts_crossings(connect, name):
    conn, polygon = connect(), literal(POLYGONS[name], "geography")
    lamp = outside_place(conn, polygon)
    vertices = places(conn, f"ST_DumpPoints({polygon}::geometry)")
    load(conn, (point for vertex in vertices for point in behind(lamp, vertex)))
    compare_miscounts(connect, polygon)


def test_an_edge_that_runs_along_the_arc_on_which_postgis_counts(connect):
    conn, shell = connect(), "(13.4 52.5,13.5 52.5,13.5 52.6,13.4 52.6,13.4 52.5)"
    lamp = outside_place(conn, literal(f"POLYGON({shell})", "geography"))
    a, (x, y) = (13.45, 52.55), along(lamp, (13.45, 52.55), 1.01)
    b, c = (x + 5e-11, y), (x + 0.001, y - 0.0003)
    hole = ",".join(f"{lon!r} {lat!r}" for lon, lat in (a, b, c, a))
    load(conn, behind(lamp, along(a, b, 0.5)))
    compare_miscounts(connect, literal(f"POLYGON({shell},({hole}))", "geography"))


def compare_miscounts(connect, polygon):
    conn = connect()
    # Outside the box, PostGIS's own index and its full scan disagree.
    conn.execute(f"DELETE FROM t WHERE NOT geog && {polygon}")
    miscounted = f"""SELECT count(*) FROM t, ST_Project(geog, 0.5, 2) beside
                     WHERE ST_Distance(geog, ST_Boundary({polygon}::geometry)) > 5
                     AND ST_Intersects(geog, {polygon}) <> ST_Intersects(beside, {polygon})"""
    assert value(conn, miscounted) > 0
    judge = Judge(connect)
    for form in (
        "ST_Intersects(geog, {})",
        "ST_Covers({}, geog)",
        "ST_DWithin(geog, {}, 3)",
        "ST_Distance(geog, {}) < 3",
        "ST_Distance(geog, {}) > 3",
        "geog <-> {} < 3",
    ):
        judge.search(form.format(polygon))
    for distance in ("geog <-> {}", "ST_Distance(geog, {})"):
        judge.order(distance.format(polygon), 1000)
    judge.verdict()


def test_an_operand_whose_tree_passes_over_a_pole(connect):
    conn, chance = connect(), random.Random(1)
    load(conn, (f"POINT({x} {y})" for x in range(-170, 180, 40) for y in range(5, 90, 20)))
    judge, overlooked = Judge(connect), 0
    for _ in range(100):
        corners = (
            f"{chance.randrange(-180, 180, 90)} {chance.randrange(0, 85, 5)}" for _ in range(30)
        )
        points = literal(f"MULTIPOINT({','.join(corners)})", "geography")
        distance, true = f"ST_Distance(geog, {points}, false)", f"(geog <-> {points})"
        wrong = f"SELECT ({distance} + {true}) / 2 FROM t WHERE {distance} > {true} * 1.1"
        for (between,) in rows(judge.full, wrong)[:1]:
            overlooked += 1
            judge.search(f"{distance} < {between}")
            judge.order(distance, 1000)
    assert overlooked
    judge.verdict()


def test_an_edge_of_one_member_that_lies_within_another(connect):
    load(connect(), (f"POINT({x / 2} {y / 2})" for x in range(-1, 14) for y in range(-1, 14)))
    small, large = "((1 1,3 1,3 3,1 3,1 1))", "((0 0,6 0,6 6,0 6,0 0))"
    judge = Judge(connect)
    for members in (f"{small},{large}", f"{large},{small}", f"{large},{large}"):
        polygons = literal(f"MULTIPOLYGON({members})", "geometry")
        for name in ("ST_Within", "ST_CoveredBy", "ST_Intersects"):
            judge.search(f"{name}(geom, {polygons})")
    judge.verdict()


def test_boxes_against_an_empty_value(connect):
    load(connect(), ["POINT(1 1)", "POINT(-70 40)", "POINT EMPTY"])
    judge = Judge(connect)
    for operator, kind in itertools.product(("&&", "@", "~"), ("POINT", "POLYGON")):
        judge.search(f"geom {operator} {literal(f'{kind} EMPTY', 'geometry')}")
    judge.search(f"geom && {literal('POINT(1 1)', 'geometry')}")
    judge.verdict()
