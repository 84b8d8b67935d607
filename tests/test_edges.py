"""An edge is straight in longitude and latitude for every measure, and others are converted."""

import itertools
import math
import random

import pytest
import shapely
from geographiclib.geodesic import Geodesic

from tests.support import error, need, rows, value

WGS84 = Geodesic.WGS84
FIJI = "POLYGON((179 -17,-179 -17,-179 -16,179 -16,179 -17))"
ARCTIC = "(0 70,100 65,-170 72,-80 60,0 70)"
# Polygons whose edges are meant as geodesics.
ON_THE_GLOBE = [
    FIJI,
    "POLYGON((-10 40,60 45,50 70,0 65,-10 40))",
    "POLYGON((170 -30,-160 -30,-160 20,170 20,170 -30),(-175 0,-170 5,175 5,-175 0))",
    f"POLYGON({ARCTIC})",
    "POLYGON((180 -70,60 -60,-60 -65,180 -70))",
    f"POLYGON({ARCTIC},(170 78,-170 78,-170 82,170 82,170 78),(10 75,30 75,20 80,10 75))",
    f"POLYGON({ARCTIC},(5 85,-115 84,125 83,5 85))",
    "POLYGON((33 90,10 60,70 60,33 90))",
    "POLYGON((10 60,0 90,70 60,170 60,-90 60,10 60))",
    "POLYGON((0 70,180 60,90 50,0 70))",
    "POLYGON((-180 -70,-60 -65,60 -60,180 -70,180 -90,-180 -90,-180 -70))",
    "MULTIPOLYGON(((175 50,-175 50,180 60,175 50)),((0 -80,120 -80,-120 -80,0 -80)))",
]


def wkt(vertices):
    return ",".join(f"{lon!r} {lat!r}" for lon, lat in vertices)


def awkward_place(rng):
    lon = rng.choice((0, 180, -180, 179.9, rng.uniform(-180, 180), rng.uniform(-180, 180)))
    lat = rng.choice((0, 90, -90, 89.99, rng.uniform(-90, 90), rng.uniform(-90, 90)))
    return lon, lat


def near(rng, place):
    reach = rng.choice((0.001, 0.04, 1, 30, 300))
    lon, lat = (degrees + rng.uniform(-reach, reach) for degrees in place)
    return lon, max(-90, min(90, lat))


def finely_divided(vertices, is_line):
    """GeographicLib's length or area, extrapolated from 150 and 300 pieces to an edge."""

    def measure(pieces):
        total = WGS84.Polygon(is_line)
        for (x0, y0), (x1, y1) in itertools.pairwise(vertices):
            for i in range(pieces):
                total.AddPoint(y0 + (y1 - y0) * i / pieces, x0 + (x1 - x0) * i / pieces)
        total.AddPoint(*reversed(vertices[-1]))
        _, length, area = total.Compute()
        return length if is_line else abs(area)

    return (4 * measure(300) - measure(150)) / 3


@pytest.mark.parametrize(
    ("measure", "expected"),
    [
        ("zshape_area(zbox(-180,40,180,50)::zshape) / 1e6", 31_503_517),
        ("zshape_area(zbox_tile(1,0,0)::zshape) / 1e6", 127_036_782),
        ("zshape_area(zbox(-180,-90,180,90)::zshape) / 1e6", 510_065_622),
        ("zshape_area('POLYGON((0 60,10 60,10 60.05,5 60.05,0 60.05,0 60))') / 1e6", 3_106),
        ("zshape_length('LINESTRING(-100 0,100 0)')", 22_263_898),
        ("zshape_locate('LINESTRING(-100 0,100 0)', zkey(90, 1))", 21_150_703),
        ("zshape_locate('LINESTRING(-500 0,500 0)', zkey(-139, 1))", 111_319),
    ],
)
def test_long_edges_are_measured_as_they_are_drawn(db, measure, expected):
    assert round(value(db, f"SELECT {measure}")) == expected


def test_measures_agree_with_geographiclib_on_finely_divided_edges(db):
    rng = random.Random(1)
    for _ in range(15):
        a = awkward_place(rng)
        b, c = near(rng, a), near(rng, a)
        length = value(db, "SELECT zshape_length(%s)", [f"LINESTRING({wkt([a, b])})"])
        assert length == pytest.approx(finely_divided([a, b], True), rel=1e-8, abs=1e-5), (a, b)
        ring = [a, b, c, a]
        area = value(db, "SELECT zshape_area(%s)", [f"POLYGON(({wkt(ring)}))"])
        assert area == pytest.approx(finely_divided(ring, False), rel=1e-7, abs=1), ring


def test_a_place_along_a_long_edge_is_the_length_up_to_it(db):
    sql = "SELECT zshape_locate('LINESTRING(-170 -60,150 80)', zkey(70, 45))"
    assert value(db, sql) == pytest.approx(finely_divided([(-170, -60), (70, 45)], True), abs=0.1)


def test_the_pieces_of_a_shape_add_up_to_it(db):
    rng = random.Random(2)
    shapes = ["POLYGON((100 -80,300 -70,290 90,110 60,100 -80),(170 0,200 5,190 40,170 0))"]
    for _ in range(200):
        a = awkward_place(rng)
        shapes.append(f"POLYGON(({wkt([a, near(rng, a), near(rng, a), a])}))")
        shapes.append(f"LINESTRING({wkt([near(rng, a), (a[0] + 0.3, a[1] * 0.9)])})")
    sql = """SELECT s, zshape_area(shape), sum(zshape_area(piece)),
                    zshape_length(shape), sum(zshape_length(piece))
             FROM unnest(%s::text[]) s, zshape(s) shape,
                  generate_series(-180, 135, 45) x, generate_series(-90, 45, 45) y,
                  zshape_clip(shape, zbox(x, y, x + 45, y + 45)) piece GROUP BY s, shape"""
    for shape, area, areas, length, lengths in rows(db, sql, [shapes]):
        # A cut rounds by a nanometre, and an edge may be 30,000 km long.
        assert areas == pytest.approx(area, rel=1e-10, abs=0.1), shape
        assert lengths == pytest.approx(length, rel=1e-10, abs=1e-6), shape


@pytest.mark.parametrize("meters", [1, 300, 50_000])
def test_a_divided_edge_stays_close_to_its_geodesic(db, meters):
    rng = random.Random(meters)
    edges = [((-10, -10), (10, 10)), ((0, 0), (179.9, 0)), ((0, 80), (179.99999, 70))]
    edges += [((10, 80), (-170, 70)), ((179, 50), (-179, 50)), ((1, -89), (80, 89))]
    for _ in range(60):
        a = awkward_place(rng)
        b = near(rng, a)
        if a[1] * b[1] != -8100:
            edges.append((a, b))
    sql = """SELECT max(line <-> zkey(lon, lat)), min(zshape_length(line))
             FROM zshape_geodesic(%s, %s) line, unnest(%s::float8[], %s::float8[]) p (lon, lat)"""
    gaps = []
    for a, b in edges:
        arc = WGS84.InverseLine(a[1], a[0], b[1], b[0])
        places = [arc.Position(arc.s13 * i / 37) for i in range(38)]
        lons, lats = ([float(place[name]) for place in places] for name in ("lon2", "lat2"))
        [(gap, length)] = rows(db, sql, [f"LINESTRING({wkt([a, b])})", meters, lons, lats])
        assert gap <= meters + 0.01, (a, b)
        assert length == pytest.approx(arc.s13, abs=3 * meters), (a, b)
        gaps.append(gap)
    assert max(gaps) > meters / 4


@pytest.mark.parametrize("text", ON_THE_GLOBE)
def test_a_divided_polygon_is_valid_and_has_the_geodesic_area(db, text):
    def measure(ring):
        total = WGS84.Polygon()
        for lon, lat in ring.coords:
            total.AddPoint(lat, lon)
        _, perimeter, area = total.Compute()
        return perimeter, abs(area)

    polygons = shapely.get_parts(shapely.from_wkt(text))
    outer = [measure(polygon.exterior) for polygon in polygons]
    holes = [measure(hole) for polygon in polygons for hole in polygon.interiors]
    expected = sum(area for _, area in outer) - sum(area for _, area in holes)
    slack = sum(perimeter for perimeter, _ in outer + holes)
    sql = "SELECT zshape_area(s), zshape_invalid_reason(s) FROM zshape_geodesic(%s) s"
    for written in (text, shapely.reverse(shapely.from_wkt(text)).wkt):
        assert rows(db, sql, [written]) == [(pytest.approx(expected, abs=slack), None)]


def test_a_ring_may_enclose_both_poles(db):
    ring = "POLYGON((-170 -80,0 -80,170 -80,170 0,170 80,0 80,-170 80,-170 0,-170 -80))"
    sql = """SELECT s @> zkey(5, 90), s @> zkey(5, -90), s @> zkey(180, 0), s @> zkey(0, 0),
                    zshape_is_valid(s) FROM zshape_geodesic(%s) s"""
    assert rows(db, sql, [ring]) == [(True, True, True, False, True)]


@pytest.mark.parametrize(
    "shape",
    [
        "POINT(181 2)",
        "LINESTRING EMPTY",
        "POLYGON EMPTY",
        "LINESTRING(7 -80,7 80,7 90)",
        "GEOMETRYCOLLECTION(POLYGON((13.4 52.5,13.41 52.5,13.4 52.51,13.4 52.5)),POINT(1 2))",
    ],
)
def test_what_follows_its_geodesics_already_is_unchanged(db, shape):
    assert value(db, "SELECT zshape_geodesic(%(s)s) = %(s)s", {"s": shape})


def test_a_geodesic_line_can_circle_the_globe_many_times(db):
    line = f"LINESTRING({wkt((i * 100 % 360 - 180, 0) for i in range(37))})"
    length = value(db, "SELECT zshape_length(zshape_geodesic(%s))", [line])
    assert length == pytest.approx(10 * math.tau * WGS84.a)


@pytest.mark.parametrize(
    ("call", "sqlstate", "words"),
    [
        *((f"zshape_geodesic('POINT(0 0)', '{m}')", "22023", f"{m} is") for m in (0, -1, "NaN")),
        ("zshape_geodesic('LINESTRING(10 20,-170 -20)')", "22023", "(10,20) to (-170,-20)"),
        ("zshape_geodesic('LINESTRING(10 90,30 -90)')", "22023", "opposite ends"),
        ("zshape_geodesic('POLYGON((0 8,144 8,-72 8,72 8,-144 8))')", "22023", "too often"),
        ("zshape_from_postgis('POINT(1 2)'::text)", "22023", "type text is not"),
    ],
)
def test_bad_arguments_are_refused(db, call, sqlstate, words):
    found = error(db, f"SELECT {call}")
    assert (found.sqlstate, words in found.message_primary) == (sqlstate, True)


def test_dividing_stops_at_the_limit_on_vertices(db):
    line = "'LINESTRING(' || repeat('0 80,180 80,', 700000) || '0 80)'"
    found = error(db, f"SELECT zshape_geodesic(zshape({line}))")
    assert (found.sqlstate, "tolerance" in found.message_hint) == ("54000", True)


@pytest.fixture
def areas(db):
    """The table `areas (id, area)` of geographies."""
    need(db, "postgis")
    db.execute("SET jit = off; CREATE TABLE areas (id serial, area geography)")
    db.execute("INSERT INTO areas (area) SELECT unnest(%s::text[])::geography", [ON_THE_GLOBE])


def assert_same_regions(db, converted):
    """`converted (id, shape)` holds the places that PostGIS finds in `areas`, and no others."""
    sql = f"""
        SELECT id, count(*) FILTER (WHERE ours), count(*) FILTER (WHERE ours <> theirs)
        FROM areas JOIN ({converted} OFFSET 0) c (id, shape) USING (id),
             LATERAL (SELECT x * 7.2 - 179.63, y * 5.1 - 88.3
                      FROM generate_series(0, 49) x, generate_series(0, 34) y
                      UNION ALL VALUES (179.5, -16.5), (-48, -16.5)) p (lon, lat),
             LATERAL (SELECT shape @> zkey(lon, lat), ST_Covers(area, ST_Point(lon, lat)::geography)
                     ) found (ours, theirs)
        GROUP BY id ORDER BY id"""
    found = [(number, inside > 0, differing) for number, inside, differing in rows(db, sql)]
    assert found == [(number + 1, True, 0) for number in range(len(ON_THE_GLOBE))]


@pytest.mark.usefixtures("areas")
def test_a_geography_keeps_its_region_there_and_back(db):
    db.execute(
        """CREATE TABLE ours AS TABLE areas;
           ALTER TABLE ours ALTER area TYPE zshape USING zshape_from_postgis(area)"""
    )
    assert_same_regions(db, "SELECT * FROM ours")
    back = "ST_Segmentize(ST_GeomFromWKB(zshape_wkb(ours.area), 4326), 0.05)::geography"
    sql = f"SELECT ST_Area({back}), zshape_area(ours.area) FROM ours"
    for theirs, ours in rows(db, sql):
        assert theirs == pytest.approx(ours, rel=1e-4)


@pytest.mark.usefixtures("areas")
@pytest.mark.parametrize("wkb", ["area", "area::bytea", "ST_AsBinary(area)"])
def test_reading_a_geography_as_wkb_converts_it_too(db, wkb):
    sql = f"SELECT bool_and(zshape_from_wkb({wkb}) = zshape_from_postgis(area)) FROM areas"
    assert value(db, sql)


@pytest.mark.usefixtures("areas")
def test_a_copied_geography_keeps_its_region(db):
    db.execute("CREATE TABLE ours (id int, area zshape)")
    with db.cursor().copy(
        "COPY (SELECT id, ST_Segmentize(area, 50000) FROM areas) TO STDOUT"
    ) as out:
        data = b"".join(out)
    with db.cursor().copy("COPY ours FROM STDIN") as into:
        into.write(data)
    db.execute("UPDATE ours SET area = zshape_geodesic(area)")
    assert_same_regions(db, "SELECT * FROM ours")


def test_a_geography_keeps_its_great_circles(db):
    need(db, "postgis")
    sql = """SELECT max(zshape_from_postgis(line) <-> zkey(geom)),
                    max(zshape_geodesic(zshape_from_postgis(line::geometry)) <-> zkey(geom))
             FROM geography(%s::geometry) line, ST_DumpPoints(ST_Segmentize(line, 1e6)::geometry)"""
    [(from_circle, from_geodesic)] = rows(db, sql, ["LINESTRING(139.7 35.7,-118.2 34)"])
    assert from_circle <= 1.01 < 1000 < from_geodesic


def test_types_are_known_by_their_code_and_not_their_names(db):
    need(db, "postgis")
    db.execute(
        f"""CREATE DOMAIN region AS geography;
            CREATE TABLE t AS SELECT '{FIJI}'::region AS round, '{FIJI}'::geometry AS flat;
            ALTER TYPE geography RENAME TO other; CREATE DOMAIN geography AS bytea"""
    )
    for convert in ("zshape_from_postgis", "zshape_from_wkb"):
        sql = f"SELECT {convert}(round) @> zkey(179.5, -16.5), {convert}(flat) = %s FROM t"
        assert rows(db, sql, [FIJI]) == [(True, True)]
    assert error(db, "SELECT zshape_from_postgis(''::geography)").sqlstate == "22023"


def test_a_polyline_goes_the_short_way_and_is_written_back(db):
    polyline = "~hwfB_v_ia@?~l`scA"
    sql = """SELECT zshape_wkt(line), line <-> zkey(180, -17) < 0.01, zshape_polyline(line)
             FROM zshape_from_polyline(%s) line"""
    assert rows(db, sql, [polyline]) == [("LINESTRING(179.9 -17,180.1 -17)", True, polyline)]


@pytest.mark.parametrize(
    "line",
    [
        "'LINESTRING(-100 0,100 10)'",
        "'LINESTRING(170 0,350 10,170 20)'",
        "'LINESTRING(190 0,180 5,0 10,180 20)'",
        "'LINESTRING(-540 -9,540 9)'",
        "'MULTILINESTRING((170 0,180 5),(-180 5,-170 0))'",
        "(SELECT zshape_line(zkey(i * 50, i) ORDER BY i) FROM generate_series(0, 60) i)",
    ],
)
def test_a_line_keeps_its_course_through_a_polyline(db, line):
    sql = f"""SELECT zshape_length(back) - zshape_length(line),
                     (SELECT max(line <-> k) FROM zshape_points(back) k)
              FROM (SELECT {line}::zshape) given (line),
                   zshape_from_polyline(zshape_polyline(line, 7), 7) back"""
    assert rows(db, sql) == [pytest.approx((0, 0), abs=0.05)]
