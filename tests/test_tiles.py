"""Vector tiles, decoded by an outside reader and compared with PostGIS's."""

import json
import math
import random

import mapbox_vector_tile
import pytest
import shapely

from harness import client
from tests.support import error, need, rows, value

MERCATOR_LIMIT = math.degrees(math.atan(math.sinh(math.pi)))
WITH_MARGIN = shapely.box(-256, -256, 4352, 4352)
OURS = "SELECT ztile_mvt('a', %(z)s, %(x)s, %(y)s, zshape(%(wkt)s::text), NULL)"
# PostGIS is told what we do unasked: to repair, wrap, stop at Mercator's limit and follow edges
# that are straight in degrees.
THEIRS = f"""
    SELECT ST_AsMVT(drawn, 'a') FROM (
        SELECT ST_AsMVTGeom(ST_Transform(ST_Segmentize(ST_Intersection(
                   ST_Translate(ST_MakeValid(ST_GeomFromGeoJSON(zshape(%(wkt)s::text)::text)),
                                turn, 0),
                   ST_MakeEnvelope(-180, -{MERCATOR_LIMIT}, 180, {MERCATOR_LIMIT}, 4326)
               ), 0.1), 3857), ST_TileEnvelope(%(z)s, %(x)s, %(y)s)) AS geom
        FROM generate_series(-360, 360, 360) turn) drawn"""


def decode(tile):
    return mapbox_vector_tile.decode(tile, default_options={"y_coord_down": True})


def geometries(tile):
    layers = decode(tile).values()
    return [shapely.geometry.shape(f["geometry"]) for layer in layers for f in layer["features"]]


def draw(db, wkt, z=0, x=0, y=0):
    """The decoded features of one shape, checked against the specification's rules."""
    drawn = geometries(value(db, OURS, {"wkt": wkt, "z": z, "x": x, "y": y}))
    for geometry in drawn:
        assert geometry.is_valid, shapely.is_valid_reason(geometry)
        assert WITH_MARGIN.covers(geometry)
        for part in shapely.get_parts(geometry):
            if part.geom_type == "Polygon":
                # A positive area, which looks clockwise on a screen.
                assert part.exterior.is_ccw
                assert not any(hole.is_ccw for hole in part.interiors)
    return drawn


def assert_like_postgis(db, wkt, z, x, y):
    """Returns whether anything shows."""
    ours = shapely.union_all(draw(db, wkt, z, x, y))
    tile = value(db, THEIRS, {"wkt": wkt, "z": z, "x": x, "y": y})
    theirs = shapely.union_all(shapely.make_valid(geometries(tile)))
    # Only our margin wraps round the antimeridian. On either side, rounding may lose a sliver,
    # or a line that grazes the margin's border.
    inside = shapely.box(0, -256, 4096, 4352) if x in (0, 2**z - 1) else WITH_MARGIN
    for one, other in ((ours, theirs), (theirs, ours)):
        solid = one.buffer(-1) if one.area else one
        assert (solid & inside.buffer(-1)).difference(other.buffer(2)).is_empty, (wkt, z, x, y)
    return not ours.is_empty


@pytest.mark.parametrize(
    ("wkt", "z", "x", "y"),
    [
        ("POINT(13.405 52.52)", 10, 550, 335),
        ("MULTIPOINT(1 1, -1 -1, 50 50)", 3, 4, 3),
        ("LINESTRING(-20 10, 20 20, 80 25, 20 35, 10 70)", 3, 4, 3),
        ("LINESTRING(-170 -80, 170 84)", 0, 0, 0),
        (
            "POLYGON((5 5, 60 5, 60 35, 5 35), (10 10, 20 10, 20 20), (40 20, 55 20, 55 30))",
            3,
            4,
            3,
        ),
        ("POLYGON((5 35, 60 35, 60 5, 5 5), (10 10, 20 10, 20 20))", 3, 4, 3),
        ("POLYGON((-90 -60, 90 -60, 90 60, -90 60))", 11, 1030, 1000),
        ("POLYGON((5 5, 40 35, 40 5, 5 35))", 3, 4, 3),
        ("POLYGON((5 5, 20 5, 20 20, 5 20), (30 30, 40 30, 40 35))", 3, 4, 3),
        ("POLYGON((5 5, 20 5, 20 20, 5 20), (10 10, 30 10, 30 15, 10 15))", 3, 4, 3),
        ("POLYGON((170 10, 200 10, 200 30, 170 20))", 3, 0, 3),
        ("POLYGON((170 10, 200 10, 200 30, 170 20))", 3, 7, 3),
        ("LINESTRING(-170 10, -200 30)", 3, 7, 3),
        ("POINT(530 10)", 3, 7, 3),
        ("POLYGON((-180 -90, 180 -90, 180 -70, -180 -60))", 2, 1, 3),
        ("LINESTRING(10 70, 30 90, 50 70)", 2, 2, 0),
    ],
)
def test_a_shape_is_drawn_as_postgis_draws_it(db, wkt, z, x, y):
    need(db, "postgis")
    assert assert_like_postgis(db, wkt, z, x, y)


def test_random_tangles_are_drawn_as_postgis_draws_them(db):
    need(db, "postgis")
    rng = random.Random(1)
    shown = 0
    for _ in range(60):
        z = rng.randrange(3, 20)
        lon, lat, size = rng.choice((0, 180, 77.7)), rng.choice((0, 84, -51.3)), 200 / 2**z
        vertices = [
            f"{lon + rng.uniform(-size, size)} {min(lat + rng.uniform(-size, size), 90)}"
            for _ in range(rng.randrange(3, 9))
        ]
        kind = rng.choice(("LINESTRING({})", "POLYGON(({}))"))
        [(x, y)] = rows(db, "SELECT * FROM zkey_tile(zkey(%s, %s), %s)", [lon, lat, z])
        shown += assert_like_postgis(db, kind.format(",".join([*vertices, vertices[0]])), z, x, y)
    assert shown > 50


def test_polygons_stay_valid_when_rounding_makes_them_touch(db):
    rng = random.Random(2)
    shown = 0
    for _ in range(200):
        rings = [",".join(f"{rng.random()} {rng.random()}" for _ in range(12)) for _ in range(3)]
        shown += len(draw(db, "MULTIPOLYGON((({}), ({})), (({})))".format(*rings)))
    assert shown == 200


def test_overlapping_parts_are_united(db):
    [both] = draw(db, "MULTIPOLYGON(((0 0, 20 0, 20 9, 0 9)), ((10 0, 30 0, 30 9, 10 9)))")
    assert both.equals(draw(db, "POLYGON((0 0, 30 0, 30 9, 0 9))")[0])


def test_a_polygon_with_millions_of_crossings_is_drawn_coarsely(db):
    rng = random.Random(3)
    tangle = ",".join(f"{rng.uniform(0, 20)} {rng.uniform(0, 20)}" for _ in range(6000))
    [drawn] = draw(db, f"MULTIPOLYGON((({tangle})), ((-90 -40, -9 -40, -9 0, -90 0)))")
    [plain] = draw(db, "POLYGON((-90 -40, -9 -40, -9 0, -90 0))")
    [around_tangle] = draw(db, "POLYGON((0 0, 20 0, 20 20, 0 20))")
    assert (drawn - around_tangle.buffer(16)).hausdorff_distance(plain) < 12
    assert 0.3 < (drawn & around_tangle).area / around_tangle.area < 0.7


@pytest.mark.parametrize(
    ("count", "stride", "spread"), [(1400, (0.34, 0.24), 0.0026), (18_000, (0, 0), 0.0034)]
)
def test_edges_that_cross_in_a_narrow_space_are_drawn_coarsely(db, count, stride, spread):
    rng = random.Random(4)
    ring = ",".join(
        " ".join(str(i % 2 * step + rng.random() * spread) for step in stride) for i in range(count)
    )
    [drawn] = draw(db, f"POLYGON(({ring}))", 10, 512, 511)
    assert not (shapely.get_coordinates(drawn) % 16).any()


def test_the_version_is_the_first_field_of_a_layer(db):
    tile = value(db, "SELECT ztile_mvt('a', 0, 0, 0, zkey(0, 0), NULL)")
    assert tile[:4] == bytes([3 << 3 | 2, len(tile) - 2, 15 << 3, 2])


def test_a_collection_gives_a_feature_for_each_kind(db):
    wkt = """GEOMETRYCOLLECTION(POINT(1 1), LINESTRING(0 0, 9 9),
                 GEOMETRYCOLLECTION(POINT(2 2), POLYGON((0 0, 9 0, 9 9))))"""
    tile = value(db, """SELECT ztile_mvt('a', 0, 0, 0, zshape(%s::text), '{"n": 1}')""", [wkt])
    assert [(f["geometry"]["type"], f["properties"]) for f in decode(tile)["a"]["features"]] == [
        (kind, {"n": 1}) for kind in ("Polygon", "LineString", "MultiPoint")
    ]


def test_the_margin_wraps_round_the_antimeridian(db):
    assert draw(db, "POINT(179 0)", 3, 0, 4) == [shapely.Point(-91, 0)]


@pytest.mark.parametrize("kind", ["zkey", "zshape"])
@pytest.mark.parametrize("z", [0, 1, 5, 14])
def test_a_viewer_draws_a_point_in_its_own_tile_and_in_no_other(db, kind, z):
    """A viewer leaves out the points of a tile that are not from 0 to 4095."""
    unit, last = 360 / 2**z / 4096, 2**z - 1
    steps = (-0.6 * unit, -0.2 * unit, 0, 0.2 * unit)
    corners = [(lon + dx, dy) for lon in (0, 180) for dx in steps for dy in steps]
    sql = f"""SELECT (x, y) = (SELECT x, y FROM zkey_tile(k, {z})),
                     ztile_mvt('a', {z}, x, y, k::{kind}, NULL)
              FROM zkey(%s, %s) k, unnest(%s::int[]) x, unnest(%s::int[]) y GROUP BY k, x, y"""
    nearby = sorted({0, last, last // 2, (last + 1) // 2})
    for place in [*corners, *[(24.71248, 48.92312)] * (z == 5)]:
        columns, lines = (nearby, nearby) if place in corners else ([17, 18, 19], [10, 11])
        for is_home, tile in rows(db, sql, [*place, columns, lines]):
            drawn = shapely.get_coordinates(geometries(tile))
            assert sum(0 <= x < 4096 and 0 <= y < 4096 for x, y in drawn) == is_home, place


def test_layers_of_keys_and_shapes_join(db):
    sql = """SELECT ztile_mvt('keys', 1, 1, 0, k, NULL) || ztile_mvt('none', 1, 0, 1, k, NULL)
                    || ztile_mvt('shapes', 1, 1, 0, k::zshape, 'null')
             FROM (VALUES (zkey(90, 0)), (NULL)) v (k)"""
    tile = value(db, sql)
    assert [(name, layer["version"], layer["extent"]) for name, layer in decode(tile).items()] == [
        ("keys", 2, 4096),
        ("shapes", 2, 4096),
    ]
    assert geometries(tile) == [shapely.Point(2048, 4096)] * 2


@pytest.mark.parametrize(
    "rest",
    [
        "zkey(0, 0), NULL) WHERE false",
        "NULL::zkey, '{}')",
        "zkey(0, 86), NULL)",
        "'POLYGON EMPTY', NULL)",
        "'LINESTRING(0 0, 1e-6 0)', NULL)",
        "'POLYGON((0 0, 9 0, 5 0))', NULL)",
    ],
)
def test_nothing_to_draw_gives_an_empty_value(db, rest):
    assert value(db, f"SELECT ztile_mvt('a', 0, 0, 0, {rest}") == b""


@pytest.mark.parametrize("kind", ["zkey", "zshape"])
def test_a_feature_has_its_id_or_none(db, kind):
    sql = f"SELECT ztile_mvt('a', 0, 0, 0, zkey(1, 1)::{kind}, NULL, id) FROM unnest(%s::int8[]) id"
    features = decode(value(db, sql, [[7, 2**63 - 1]]))["a"]["features"]
    assert [feature["id"] for feature in features] == [7, 2**63 - 1]
    without = f"SELECT ztile_mvt('a', 0, 0, 0, zkey(1, 1)::{kind}, NULL)"
    assert value(db, sql, [[None]]) == value(db, without) != value(db, sql, [[0]])
    assert error(db, sql, [[-1]]).message_primary == "feature id -1 is negative"


def test_groups_and_windows_keep_their_own_layers(db):
    call, source = "ztile_mvt('a', 0, 0, 0, zkey(i, 0), NULL)", "FROM generate_series(1, 5) i"
    for sql, counts in {
        f"SELECT {call} {source} GROUP BY i % 2 ORDER BY i % 2": [2, 3],
        f"SELECT {call} OVER (ORDER BY i ROWS 2 PRECEDING) {source}": [1, 2, 3, 3, 3],
    }.items():
        assert [len(geometries(tile)) for (tile,) in rows(db, sql)] == counts


def properties_through(db, given, layer="a"):
    sql = "SELECT ztile_mvt(%s, 0, 0, 0, zkey(0, 0), %s::jsonb) FROM generate_series(1, 2)"
    first, second = decode(value(db, sql, [layer, given]))[layer]["features"]
    assert first == second
    return first["properties"]


def test_properties_keep_their_types(db):
    plain = [0, 1, -1, 2**53 + 1, 2**64 - 1, -(2**63), 1.0, -0.1, True, False, "1", "", "x" * 999]
    cases = [(same, same) for same in plain] + [
        (2**64, 2.0**64),
        (-(10**400), str(-(10**400))),
        ([1, {"a": None}], '[1, {"a": null}]'),
        ({}, "{}"),
    ]
    given = {str(n): before for n, (before, _) in enumerate(cases)} | {"absent": None}
    found = properties_through(db, json.dumps(given))
    assert {name: repr(v) for name, v in found.items()} == {
        str(n): repr(after) for n, (_, after) in enumerate(cases)
    }


@pytest.mark.parametrize(
    ("encoding", "word"), [("UTF8", "🗺\u2028"), ("EUC_JP", "東京"), ("LATIN1", "Köln")]
)
def test_hostile_names_and_values_stay_text(server, encoding, word):
    name = f"tiles_in_{encoding.lower()}"
    server.psql(f"CREATE DATABASE {name} ENCODING '{encoding}' TEMPLATE template0")
    texts = [word, "'); DROP TABLE t; --", '", "a": {', "\\u0000\\", "<script>\n\x01\x1a", "null"]
    given = {text: text for text in ["", *texts]}
    with client.connect(server, name) as conn:
        conn.execute("SET client_encoding = 'UTF8'; CREATE EXTENSION geoprefix")
        for layer in texts:
            assert properties_through(conn, json.dumps(given, ensure_ascii=False), layer) == given
    server.psql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("ztile_mvt(i::text, 0, 0, 0, k, NULL)", 'layer changes between rows, from "0" to "1"'),
        ("ztile_mvt('a', 1, i, 0, k, NULL)", "tile changes between rows, from 1/0/0 to 1/1/0"),
        ("ztile_mvt('a', 1, 0, nullif(i, 1), k, NULL)", "argument y of ztile_mvt is NULL"),
        ("ztile_mvt('', 0, 0, 0, k, NULL)", "tile layer name is empty"),
        ("ztile_mvt('a', 1, 2, 0, k, NULL)", "tile x 2 is out of range"),
        ("ztile_mvt('a', 0, 0, 0, k, '[1]')", "tile properties [1] are not a JSON object"),
        ("zkey_tile(k, 30)", "zoom 30 is out of range"),
        ("zbox_tile(1, 0, 0, 'NaN')", "tile margin NaN is out of range"),
        ("zbox_tile(1, 0, 0, -0.6)", "tile margin -0.6 is out of range"),
    ],
)
def test_bad_arguments_are_named(db, call, message):
    raised = error(db, f"SELECT {call} FROM generate_series(0, 1) i, zkey(0, 0) k")
    assert (raised.sqlstate, raised.message_primary) == ("22023", message)
    assert raised.message_hint


def test_a_key_has_a_tile_unless_it_is_beyond_mercator(db):
    assert rows(db, "SELECT * FROM zkey_tile(zkey(13.405, 52.52), 10)") == [(550, 335)]
    sql = """SELECT zkey_tile(zkey(180, lat), 1)::text, count(*)
             FROM unnest('{0, -85, 85, 86, -90}'::float8[]) lat GROUP BY 1 ORDER BY 1"""
    assert rows(db, sql) == [("(1,0)", 1), ("(1,1)", 2), (None, 2)]


@pytest.mark.parametrize("margin", [0, 0.0625, 1, -0.25])
def test_a_margin_is_that_of_postgis(db, margin):
    need(db, "postgis")
    sql = """SELECT zbox_tile(5, 9, y, %(m)s)::text,
                    ARRAY[ST_XMin(e), ST_YMin(e), ST_XMax(e), ST_YMax(e)]
             FROM generate_series(0, 31) y,
                  ST_Transform(ST_TileEnvelope(5, 9, y, margin => %(m)s), 4326) e"""
    for ours, theirs in rows(db, sql, {"m": margin}):
        assert [float(n) for n in ours.strip("()").split(",")] == pytest.approx(theirs, abs=2e-7)


def test_a_box_with_a_margin_wraps(db):
    sql = (
        "SELECT zkey(lon, 9) <@ zbox_tile(2, 0, 1, 0.5) FROM unnest('{134,136,-46,-44}'::int[]) lon"
    )
    assert rows(db, sql) == [(False,), (True,), (True,), (False,)]
    for box in ("zbox_tile(0, 0, 0, 0.1)", "zbox_tile(9, 1, 2, 1e308)"):
        assert value(db, f"SELECT {box}::text = zbox_tile(0, 0, 0)::text")
