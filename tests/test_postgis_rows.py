"""Every form gives PostGIS's own rows, or its error, where that is hardest to get right."""

import itertools
import random

import pytest

from tests import postgis
from tests.postgis import FORMS, SUBJECTS, Judge, both_orders, conditions, literal
from tests.postgis import template_fixture as template_fixture
from tests.support import FORCED, UNINDEXED, cases, error, points, rows, scans, settings, value

ORDINARY = {
    "city": "POINT(13.405 52.52)",
    "origin": "POINT(0 0)",
    "north pole": "POINT(30 90)",
    "beside the south pole": "POINT(-100 -89.9999999)",
    "antimeridian": "POINT(-180 -16.5)",
    "reserved corner": "POINT(180 90)",
    "points": "MULTIPOINT(179.9 10, -179.9 10.1)",
    "street": "LINESTRING(13.4 52.5, 13.41 52.503, 13.41 52.51)",
    "flight": "LINESTRING(-122.4 37.8, 139.7 35.7)",
    "over the pole": "LINESTRING(10 80, -170 75)",
    "viewport": "POLYGON((-122.51 37.7, -122.51 37.81, -122.3 37.81, -122.3 37.7, -122.51 37.7))",
    "tiny": "POLYGON((100 1, 100.0000002 1, 100 1.0000002, 100 1))",
    "holed": "POLYGON((-1 -1, 1 -1, 1 1, -1 1, -1 -1), (0 0, 0 0.5, 0.5 0.1, 0 0))",
    "long edges": "POLYGON((-60 40, 60 40, 60 60, -60 60, -60 40))",
    "across the antimeridian": "POLYGON((170 -20, -170 -20, -170 -10, 170 -10, 170 -20))",
    "around the pole": "POLYGON((0 80, 120 80, -120 75, 0 80))",
    "up to the pole": "POLYGON((0 -90, 40 -70, 0 -70, 0 -90))",
    "nearly a hemisphere": "POLYGON((-85 -70, 85 -70, 85 70, -85 70, -85 -70))",
    "islands": "MULTIPOLYGON(((5 5, 6 5, 6 6, 5 5)), ((150 -30, 151 -30, 151 -31, 150 -30)))",
}
ODD = {
    "empty point": "POINT EMPTY",
    "empty polygon": "POLYGON EMPTY",
    "empty collection": "GEOMETRYCOLLECTION EMPTY",
    "altitude": "POINT Z (1 1 500)",
    "measure": "POINT M (1 1 7)",
    "longitude 190": "POINT(190 10)",
    "latitude 95": "POINT(1 95)",
    "NaN": "POINT(NaN 1)",
    "huge": "POINT(1e300 1)",
    "line with altitudes": "LINESTRING Z (0 0 1, 2 2 900)",
    "line of no length": "LINESTRING(1 1, 1 1)",
    "line to the antipode": "LINESTRING(0 0, 180 0)",
    "line with NaN": "LINESTRING(0 0, NaN 2, 3 1)",
    "polygon": "POLYGON((0 0, 3 0, 3 3, 0 3, 0 0))",
    "polygon past 180": "POLYGON((170 1, 195 1, 195 20, 170 20, 170 1))",
    "world": "POLYGON((-180 -90, 180 -90, 180 90, -180 90, -180 -90))",
    "bow tie": "POLYGON((0 0, 3 3, 3 0, 0 3, 0 0))",
    "flat polygon": "POLYGON((0 0, 1 1, 2 2, 0 0))",
    "hole outside": "POLYGON((0 0, 2 0, 2 2, 0 2, 0 0), (3 3, 5 3, 5 5, 3 5, 3 3))",
    "overlapping parts": "MULTIPOLYGON(((0 0, 3 0, 3 3, 0 3, 0 0)), ((1 1, 4 1, 4 4, 1 4, 1 1)))",
    "collection": "GEOMETRYCOLLECTION(POINT(4 4), POLYGON((0 0, 3 0, 3 3, 0 0)), POINT EMPTY)",
    "invalid collection": "GEOMETRYCOLLECTION(POLYGON((0 0, 3 3, 3 0, 0 3, 0 0)), POINT(4 4))",
    "mixed collection": "GEOMETRYCOLLECTION(MULTILINESTRING((0 0, 3 3)), MULTIPOINT(1.5 4))",
    "arc": "CIRCULARSTRING(0 0, 1 1, 2 0)",
    "disc": "CURVEPOLYGON(CIRCULARSTRING(0 0, 4 0, 0 0))",
    "triangle": "TRIANGLE((0 0, 3 0, 0 3, 0 0))",
    "no SRID": "SRID=0;POINT(1 1)",
    "other degrees": "SRID=4269;POINT(1 1)",
    "metres": "SRID=3857;POINT(100000 100000)",
}
# Where PostGIS's answer for a value depends on the rows before it, no order of reading is right.
ON_THE_GLOBE = r"ST_DistanceSphere\(|ST_(Distance|DWithin|Intersects)\(.*::geography[,)]"
UNRELIABLE = {
    # Its tree search finds no nearest pair of points, and measures between whatever is in memory.
    "NaN": ON_THE_GLOBE,
    "line with NaN": ON_THE_GLOBE,
    # See `test_postgis_refuses_an_antipodal_edge_only_in_the_first_row`.
    "line to the antipode": r"ST_(DWithin|Intersects)\(.*POLYGON.*::geography",
}
GRID = [f"POINT({x / 2} {y / 2})" for x in range(-1, 10, 2) for y in range(-1, 10)]
GRID += ["POINT(1 1)", "POINT(0 0)", "POINT(-170 10)", "POINT(175 5)", "POINT(-179 85)"]
# In degrees: nothing, a tenth of a millimetre, about a key's step, and steps of single precision.
NUDGES = (0, 1e-13, 1e-9, 1e-8, 4e-8, 9e-8, 2e-7, 1e-6, 4e-6, 8e-6, 2e-5)


def cloud(rng, lon, lat, count):
    """A place and others that are very close to it."""
    yield f"POINT({lon!r} {lat!r})"
    for _ in range(count):
        x, y = (v + rng.choice(NUDGES) * rng.choice((-1, 1)) for v in (lon, lat))
        yield f"POINT({max(-180, min(180, x))!r} {max(-90, min(90, y))!r})"


def places(db, sql, wkt):
    found = f"""SELECT DISTINCT ST_X(geom), ST_Y(geom)
                FROM ST_SetSRID(%s::geometry, 4326) g, ST_DumpPoints({sql}) ORDER BY 1, 2"""
    return rows(db, found, [wkt])


def load_around(db, wkt):
    """Crowd points about a shape's vertices, edges and box, and about places where a rim will be.

    Returns those places.
    """
    rng = random.Random(wkt)
    vertices = places(db, "ST_Collect(g, ST_Envelope(g))", wkt)
    straight = places(db, "ST_Segmentize(g, greatest(1e-9, ST_MaxDistance(g, g) / 3))", wkt)
    step = "1e-3 + ST_Perimeter(g::geography) / 9 + ST_Length(g::geography) / 5"
    curved = places(db, f"ST_Segmentize(g::geography, {step})::geometry", wkt)
    lon, lat = vertices[0]
    toward = -1 if lat > 0 else 1
    rims = [((lon + d + 180) % 360 - 180, lat + toward * d / 3) for d in (2e-6, 0.01, 3, 110)]
    rims.append((lon - 179.7 if lon > 0 else lon + 179.7, -lat * 0.999))
    edges = [
        p for some in (vertices, straight, curved) for p in rng.sample(some, min(6, len(some)))
    ]
    data = [wkt for place in edges for wkt in cloud(rng, *place, 5)]
    data += [wkt for place in rims for wkt in cloud(rng, *place, 10)]
    postgis.load(db, [f"POINT({x!r} {y!r})" for x, y in points(40)] + data + data[:5])
    return [f"POINT({x!r} {y!r})" for x, y in rims]


@pytest.mark.parametrize("name", ORDINARY)
def test_points_beside_edges_and_rims(db, connect, name):
    rims, judge, rng = load_around(db, ORDINARY[name]), Judge(connect), random.Random(name)
    for type_name, forms in FORMS.items():
        other = literal(ORDINARY[name], type_name)
        subjects = [subject for subject in SUBJECTS if SUBJECTS[subject] == type_name]
        for form, subject in itertools.product(forms.relations, subjects):
            for condition in both_orders(form, subject, other):
                judge.search(condition)
        for form, rim in itertools.product(forms.distances, [ORDINARY[name], *rims]):
            subject, side = rng.choice(subjects), rng.randrange(2)
            reach = value(db, "SELECT " + form.format(literal(rim, type_name), other))
            radius, distance = f"'{reach!r}'::float8", both_orders(form, subject, other)[side]
            judge.search(rng.choice(postgis.COMPARISONS).format(d=distance, r=radius))
            for dwithin in (each for each in forms.dwithins if forms.dwithins[each] == form):
                judge.search(both_orders(dwithin, subject, other, radius)[side])
        for form in forms.distances:
            for distance in both_orders(form, rng.choice(subjects), other):
                judge.order(distance, rng.choice((7, 1000)))
    judge.verdict()


@pytest.mark.parametrize("name", ["city", "north pole", "street", "holed"])
def test_radii_at_and_past_the_limits(db, connect, name):
    load_around(db, ORDINARY[name])
    # With this radius, PostGIS's search of a line's tree ends before it has chosen any point.
    judge = Judge(connect, r"ST_DWithin\(.*(LINESTRING|POLYGON).*::geography.*'Infinity'")
    radii = ["0", "-0", "1e-300", "-1", "-Infinity", "NaN"]
    radii += ["402", "20003931", "2.1e7", "1e30", "Infinity"]
    for subject in ("geom", "geog"):
        other = literal(ORDINARY[name], SUBJECTS[subject])
        for condition in conditions(subject, SUBJECTS[subject], other, radii):
            judge.search(condition)
    judge.verdict()


def ask_everything(judge, wkt, subjects):
    for subject in subjects:
        type_name = SUBJECTS[subject]
        other = literal(wkt, type_name)
        radius = "1.2" if type_name == "geometry" else "150000"
        for condition in conditions(subject, type_name, other, [radius]):
            judge.search(condition)
        for form in FORMS[type_name].distances:
            judge.order(form.format(subject, other), 1000)


@pytest.mark.parametrize("name", ODD)
def test_an_odd_value_in_the_query_and_then_in_the_column(db, connect, name):
    postgis.load(db, GRID)
    judge = Judge(connect, UNRELIABLE.get(name))
    ask_everything(judge, ODD[name], ["geom", "geog"])
    db.execute(f"INSERT INTO t (geom) VALUES ({literal(ODD[name], 'geometry')})")
    judge.has_polygon_rows = "POLYGON" in ODD[name]
    # Only PostGIS may refuse a value.
    if isinstance(postgis.outcome(db, f"SELECT {literal(ODD[name], 'geography')}"), list):
        db.execute(f"INSERT INTO t (geog) VALUES ({literal(ODD[name], 'geography')})")
    ask_everything(judge, "POINT(1 1)", SUBJECTS)
    ask_everything(judge, "POLYGON((-0.7 -0.7, 5 -0.2, 2 5, -0.7 -0.7))", ["geom", "geog"])
    judge.verdict()


def test_postgis_refuses_an_antipodal_edge_only_in_the_first_row(db):
    sql = f"""SELECT ST_Intersects(g, {literal(ODD["polygon"], "geography")})
              FROM unnest(%s::text[]::geography[]) g"""
    values = [*GRID[:2], ODD["line to the antipode"]]
    assert len(rows(db, sql, [values])) == 3
    assert "Antipodal" in error(db, sql, [values[::-1]]).message_primary


def test_where_postgis_finds_points_on_the_far_side_of_the_globe_we_side_with_gist(db):
    """PostGIS's tree search can put the exact antipode of a polygon's boundary inside it."""
    postgis.load(db, [*GRID, "POINT(175 0)"])
    area = literal("POLYGON((170 0, -165 0, -165 20, 170 20, 170 0))", "geography")
    sql = f"SELECT id FROM t WHERE ST_Intersects(geog, {area}) ORDER BY id"
    with settings(db, UNINDEXED):
        right = rows(db, f"SELECT id FROM t WHERE _ST_DistanceUnCached(geog, {area}) < 1e-5")
    with settings(db, FORCED):
        assert scans(db, sql)
        assert rows(db, sql) == right != []
    db.execute("CREATE INDEX ON t USING gist (geog)")
    with settings(db, FORCED | {"geoprefix.enable_scan": "off"}):
        assert rows(db, sql) == right


def test_twin_vertices_beside_a_pole_are_near_only_to_what_is_near(db):
    """PostGIS's tree of these two, which are half a micrometre apart, has no centre."""
    postgis.load(db, [*GRID, "POINT(20 -89.999)"])
    twins = "MULTIPOINT(164.17232905775072 -89.9999778846519, 164.17231903462041 -89.9999778846519)"
    near = (
        f"SELECT id FROM t WHERE {{}}({literal(twins, 'geography')}, geog, 3670, false) ORDER BY id"
    )
    with settings(db, UNINDEXED):
        right = rows(db, near.format("_ST_DWithinUnCached"))
    with settings(db, FORCED):
        assert scans(db, near.format("ST_DWithin"))
        assert rows(db, near.format("ST_DWithin")) == right != []


@pytest.mark.parametrize(
    ("declared", "subject", "type_name"),
    [
        ("geometry(Point, 4326)", "g::geography(Point, 4326)", "geography"),
        ("geometry(Point, 4326)", "g::geography(Geometry, 4326)", "geography"),
        ("geometry(PointZ, 4326)", "g::geography(PointZ)", "geography"),
        ("geography(Point, 4326)", "g::geometry(Point, 4326)", "geometry"),
        ("geography(Point)", "g::geometry::geography", "geography"),
    ],
)
def test_casts_with_type_modifiers(db, connect, declared, subject, type_name):
    altitude = " 9)" if "PointZ" in declared else ")"
    db.execute(f"CREATE TABLE t (id serial, g {declared}); CREATE INDEX ON t (zkey_postgis(g))")
    data = [f"SRID=4326;{wkt.replace(')', altitude)}" for wkt in GRID]
    db.execute("INSERT INTO t (g) SELECT unnest(%s::text[])::geometry", [data])
    judge = Judge(connect)
    for condition in conditions(subject, type_name, literal(ODD["polygon"], type_name), ["1"]):
        judge.search(condition)
    judge.order(f"{subject} <-> {literal('POINT(1 1)', type_name)}", 20)
    judge.verdict()


@pytest.mark.parametrize(
    "cast", ["geography(LineString)", "geography(PointZ)", "geometry(Point, 3857)"]
)
def test_a_cast_that_refuses_the_rows_still_does(db, cast):
    postgis.load(db, GRID)
    db.execute("SET enable_seqscan = off; SET jit = off")
    far = literal("POINT(-90 -50)", cast.split("(")[0])
    assert error(db, f"SELECT FROM t WHERE ST_DWithin(geom::{cast}, {far}, 1)").sqlstate == "22023"


@pytest.mark.parametrize("keyed", [0, 4269, 4326])
def test_a_filter_on_the_srid_protects_the_search(db, connect, keyed):
    db.execute("CREATE TABLE t (id serial, g geometry)")
    db.execute(f"CREATE INDEX ON t (zkey_postgis(g, {keyed}))")
    db.execute(
        """INSERT INTO t (g) SELECT ST_SetSRID(wkt::geometry, srid)
           FROM unnest(%s::text[]) wkt, unnest('{0, 4269, 4326, 3857}'::int[]) srid""",
        [GRID],
    )
    judge = Judge(connect)
    for srid in (keyed, 3857):
        other, guard = f"'SRID={srid};{ODD['polygon']}'::geometry", f"ST_SRID(g) = {srid}"
        for form in ("ST_DWithin({}, {}, 1)", "ST_Within({}, {})", "ST_Distance({}, {}) < 1"):
            judge.search(f"{form.format('g', other)} AND {guard}")
            judge.search(form.format("g", other))
        judge.search(f"g && {other}")
        judge.order(f"g <-> {other}", 50, guard)
    judge.verdict()
    assert judge.with_rows == 10


def test_stored_keys(db):
    """Indexes hold these keys. Add cases; change none."""
    for case in cases("postgis_keys"):
        sql = f"SELECT zkey_postgis(%(value)s::{case['type']}, %(srid)s::int)::bigint"
        assert value(db, sql, case) == int(case["key"]), case


def test_a_point_has_the_key_of_its_coordinates(db):
    postgis.load(db, [f"POINT({x!r} {y!r})" for x, y in points(500)])
    sql = """SELECT count(*) FROM t, zkey(ST_X(geom), ST_Y(geom)) k
             WHERE zkey_postgis(geom) = k AND zkey_postgis(geog) = k"""
    assert value(db, sql) == 500


def test_no_bytes_are_refused(db):
    """Every prefix of a value's EWKB, and the value with each byte spoiled in turn."""
    sql = """SELECT count(zkey_postgis(substr(b, 1, i))), count(zkey_postgis(set_byte(b, i, 255))),
                    count(*)
             FROM unnest(%s::text[]) wkt, ST_AsEWKB(wkt::geometry) b,
                  generate_series(0, length(b) - 1) i"""
    [(cut, spoiled, total)] = rows(db, sql, [list(ODD.values())])
    assert cut == spoiled == total > 1000
