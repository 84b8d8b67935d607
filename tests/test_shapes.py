"""Shapes: input, exact answers, and both indexes."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import ROOT
from tests.shapes import GRIDS, geometry, grid_points, load_shapes
from tests.support import (
    FORCED,
    UNINDEXED,
    assert_indexed,
    backend_memory,
    error,
    load,
    need,
    plan,
    points,
    rows,
    scan,
    settings,
    value,
)

PEERS = {"&&": "ST_Intersects", "@>": "ST_Covers", "<@": "ST_CoveredBy"}
SQUARE = '{"type":"Polygon","coordinates":[[[0.0,0.0],[4.0,0.0],[4.0,4.0],[0.0,0.0]]]}'
EMPTY = '{"type":"GeometryCollection","geometries":[]}'


def ring(vertices, radius="10 + sin(i) / 1e3", lon=0):
    """SQL for a round polygon with a jagged rim."""
    angle = f"2 * pi() * i / {vertices}"
    return f"""(SELECT zshape('POLYGON((' || string_agg(format('%s %s',
        {lon} + ({radius}) * cos({angle}), ({radius}) * sin({angle})), ',' ORDER BY i) || '))')
        FROM generate_series(1, {vertices}) i)"""


def assert_gin(conn, sql):
    with settings(conn, UNINDEXED):
        expected = sorted(rows(conn, sql))
    with settings(conn, FORCED):
        assert any(node.get("Index Name") == "zones_gin" for node in plan(conn, sql)), sql
        assert sorted(rows(conn, sql)) == expected, sql
    return expected


@pytest.mark.parametrize(
    ("shape", "inside", "outside"),
    [
        ("10 40,10 45,15 45,15 40", [(12, 42), (10, 40), (15, 43)], [(0, 0)]),
        ("-100 -50,120 -50,120 50,-100 50", [(0, 0)], [(170, 0)]),
        ("176 -20,184 -20,184 -15,176 -15", [(178, -17), (-178, -17), (-180, -15)], [(0, -17)]),
        ("350.1 0,351 0,351 1,350.1 1", [(-9.9, 0.5)], [(-9.9000001, 0.5), (180, 0.5)]),
        ("20 1,25 1,25 1.001,20 1.001", [(22.5, 1.0005)], [(22.5, 1.0011)]),
        ("7 7,7.0000009 7,7.0000009 7.0000009,7 7.0000009", [(7.0000004, 7.0000004)], [(7, 6.9)]),
        ("0 0,4 4,4 0,0 4", [(1, 2), (2, 2)], [(2, 1)]),
        ("0 0,2 0,2 0,9 0,2 0,2 2", [(1.5, 1), (8, 0)], [(8, 0.1)]),
    ],
)
def test_awkward_polygons(db, shape, inside, outside):
    load(db, inside + outside)
    db.execute(
        f"""CREATE TABLE zones AS SELECT zshape 'POLYGON(({shape}))' AS shape;
            CREATE INDEX zones_gin ON zones USING gin (shape)"""
    )
    expected = [(i + 1,) for i in range(len(inside))]
    assert (
        sorted(assert_indexed(db, f"SELECT id FROM t WHERE at <@ 'POLYGON(({shape}))'")) == expected
    )
    assert (
        assert_gin(db, "SELECT id FROM t WHERE (SELECT true FROM zones WHERE shape @> at)")
        == expected
    )
    covered = "SELECT DISTINCT id FROM zones, zshape_cover(shape), t WHERE at <@ cell"
    assert set(expected) <= set(rows(db, covered))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"type":"Feature","geometry":' + SQUARE + ',"title":{"a":[1]}}', SQUARE),
        ('{"type":"polygon","coordinates":[[[0,0,9],[4,0],[4,4,1,2]]],"bbox":[]}', SQUARE),
        ('{"crs":{"type":"name","properties":{"name":"EPSG:4326"}},' + SQUARE[1:], SQUARE),
        ('{"crs":{"properties":{"name":"urn:ogc:def:crs:OGC:1.3:CRS84"}},' + SQUARE[1:], SQUARE),
        ('{"crs":{"type":"EPSG","properties":{"code":4326}},' + SQUARE[1:], SQUARE),
        ("\ufeff srid=4326;polygon z((0 0 1, 4 0 1,\r\n4 4 1))\n", SQUARE),
        ('{"type":"Feature","geometry":null,"properties":null}', EMPTY),
        ('{"type":"FeatureCollection","features":[]}', EMPTY),
        ("GEOMETRYCOLLECTION EMPTY", EMPTY),
        ("MULTIPOINT(1 2,3 4)", '{"type":"MultiPoint","coordinates":[[1.0,2.0],[3.0,4.0]]}'),
    ],
)
def test_real_exports_load(db, text, expected):
    assert value(db, "SELECT %s::zshape::text", [text]) == expected
    if text.startswith("{"):
        same = "SELECT zshape(%(t)s::json) = zshape(%(t)s) AND zshape(%(t)s::jsonb) = zshape(%(t)s)"
        assert value(db, same.replace("%(t)s", "%(t)s::text"), {"t": text})


@pytest.mark.parametrize(
    ("text", "sqlstate", "cause"),
    [
        ('{"crs":{"properties":{"name":"EPSG:3857"}},' + SQUARE[1:], "22023", "EPSG:3857"),
        ('{"type":"Point","coordinates":[1492232,6894701]}', "22003", "projected"),
        ("POINT(9000 1)", "22003", "projected"),
        ('{"type":"Point","coordinates":["east","2"]}', "22P02", "position"),
        ('{"type":"Polygon","coordinates":[[0,0],[1,1]]}', "22P02", "position"),
        ('{"type":"Circle"}', "22P02", "Circle"),
        ('{"type":"Point","coordinates":[1,2]', "22P02", "EOF"),
        ('{"type":"FeatureCollection","features":[{"id":7}]}', "22P02", "feature 1 (7)"),
        ("GEOMETRYCOLLECTION(" * 5000, "54000", "nested"),
    ],
    ids=range(9),
)
def test_bad_input_names_its_cause(db, text, sqlstate, cause):
    raised = error(db, "SELECT zshape(%s::text)", [text])
    assert raised.sqlstate == sqlstate
    assert cause in f"{raised.message_primary} {raised.message_detail} {raised.message_hint}"


def test_features_keep_ids_and_properties(db):
    big = 123456789012345678901234567890
    features = [
        {"type": "Feature", "id": "a'\"", "properties": {"n": big}, "geometry": json.loads(SQUARE)},
        {"type": "Feature", "id": 7, "geometry": None},
    ]
    text = json.dumps({"type": "FeatureCollection", "features": features})
    for kind in ("text", "json", "jsonb"):
        found = rows(db, f"SELECT * FROM zshape_features(%s::{kind})", [text])
        assert found == [("a'\"", {"n": big}, SQUARE), ("7", None, EMPTY)]


def test_the_empty_shape_matches_nothing(db):
    for operator in PEERS:
        for other in (EMPTY, SQUARE):
            assert not value(db, f"SELECT %s::zshape {operator} %s", [EMPTY, other])
            assert not value(db, f"SELECT %s::zshape {operator} %s", [other, EMPTY])
    assert value(db, "SELECT zshape_box(%s)", [EMPTY]) is None
    assert not rows(db, "SELECT * FROM zshape_cover(%s)", [EMPTY])


def test_casts_hold_the_same_keys(db):
    load(db, points(3000))
    for region in ("zbox(170.123456789, -20, -170, 90)", "zcell 'u3'", "zbox(0, -9, 0, 9)"):
        found = assert_indexed(db, f"SELECT id FROM t WHERE at <@ {region}::zshape")
        assert found
        assert sorted(found) == sorted(rows(db, f"SELECT id FROM t WHERE at <@ {region}"))
    assert value(
        db, "SELECT bool_and(at <@ at::zshape AND at::zshape::jsonb = zkey_geojson(at)) FROM t"
    )
    assert value(db, "SELECT zshape_box('LINESTRING(176 1,184 2)')::text") == "(176,1,-176,2)"


def test_binary_form(db):
    def receive(data):
        return db.pgconn.exec_params(b"SELECT $1::zshape", [data], None, [1])

    sent = value(db, "SELECT zshape_send(%s)", [SQUARE])
    assert receive(sent).get_value(0, 0).decode() == SQUARE
    for data in (b"", sent[:-1], sent + b"\0", b"\2" + sent[1:], b"\1\2\xff\xff\xff\xff"):
        assert receive(data).error_field(ord("C")) == b"22P03"


def test_indexes_agree_with_full_scans_on_invalid_shapes_too(db):
    load_shapes(db, 400)
    load(db, grid_points())
    for operator, name in (("&&", "intersects"), ("@>", "covers"), ("<@", "within")):
        for other in ("b.shape", "zshape_box(b.shape)"):
            pairs = "SELECT a.id, b.id FROM (SELECT * FROM zones LIMIT 80) b JOIN zones a ON "
            found = assert_gin(db, pairs + f"a.shape {operator} {other}")
            assert found
            assert found == assert_gin(db, pairs + f"zshape_{name}(a.shape, {other})")
            assert assert_gin(db, pairs + f"{other} {operator} a.shape")
    by_gin = (
        "SELECT z.id, t.id FROM (SELECT * FROM t OFFSET 0) t JOIN zones z ON zkey_within(at, shape)"
    )
    by_btree = "SELECT z.id, t.id FROM (SELECT * FROM zones OFFSET 0) z JOIN t ON at <@ shape"
    assert assert_gin(db, by_gin) == sorted(assert_indexed(db, by_btree))


def test_random_valid_shapes_agree_with_postgis(db):
    need(db, "postgis")
    load_shapes(db, 900, seed=1)
    load(db, grid_points())
    db.execute(
        """SET client_min_messages = warning; SET jit = off;
           CREATE TABLE valid AS SELECT id, shape, geom FROM zones, ST_GeomFromGeoJSON(json) geom
           WHERE ST_IsValid(geom) AND ST_IsSimple(geom)"""
    )
    assert value(db, "SELECT count(DISTINCT GeometryType(geom)) FROM valid") == 7
    # GEOS misjudges collections, so they are asked member by member, and their members kept apart.
    db.execute(
        """DELETE FROM valid WHERE GeometryType(geom) = 'GEOMETRYCOLLECTION'
               AND ST_Intersects(ST_GeometryN(geom, 1), ST_GeometryN(geom, 2));
           CREATE FUNCTION members(g geometry) RETURNS geometry[] LANGUAGE sql
               RETURN CASE GeometryType(g) WHEN 'GEOMETRYCOLLECTION'
                      THEN ARRAY[ST_GeometryN(g, 1), ST_GeometryN(g, 2)] ELSE ARRAY[g] END;
           CREATE FUNCTION meets(a geometry, b geometry) RETURNS boolean LANGUAGE sql
               RETURN EXISTS (SELECT FROM unnest(members(a)) x, unnest(members(b)) y
                              WHERE ST_Intersects(x, y));
           -- GEOS 3.14 can deny that polygons which touch cover an area, though none of it is left.
           CREATE FUNCTION covers(a geometry, b geometry) RETURNS boolean LANGUAGE sql
               RETURN ST_Covers(a, b) OR GeometryType(a) = 'MULTIPOLYGON' AND ST_Dimension(b) = 2
                                         AND a ~ b AND ST_IsEmpty(ST_Difference(b, a));
           CREATE FUNCTION holds(a geometry, b geometry) RETURNS boolean LANGUAGE sql
               RETURN a ~ b AND NOT EXISTS (SELECT FROM ST_Dump(b) part WHERE NOT EXISTS (
                   SELECT FROM unnest(members(a)) x WHERE covers(x, part.geom)))"""
    )
    answers = {
        "&&": "meets(a.geom, b.geom)",
        "@>": "holds(a.geom, b.geom)",
        "<@": "holds(b.geom, a.geom)",
    }
    for operator, answer in answers.items():
        [(matches, wrong)] = rows(
            db,
            f"""SELECT count(*) FILTER (WHERE a.shape {operator} b.shape),
                       (array_agg(ST_AsText(a.geom) || ' ' || ST_AsText(b.geom))
                        FILTER (WHERE (a.shape {operator} b.shape) <> {answer}))[:1]
                FROM valid a JOIN valid b ON a.id % 4 = b.id % 4""",
        )
        assert matches > 1000, operator
        assert wrong is None, operator
    assert not rows(
        db,
        """SELECT FROM valid, t WHERE valid.id < 200 AND (at <@ shape)
           <> meets(geom, ST_Point(zkey_lon(at), zkey_lat(at), 4326))""",
    )


def test_gin_beside_writers_and_vacuum(db, connect):
    load_shapes(db, 300)

    def write(conn, seed):
        rng = random.Random(seed)
        for step in range(300):
            shape = json.dumps(geometry(rng, GRIDS[0]))
            number = rng.randrange(200) * 2 + seed
            conn.execute("DELETE FROM zones WHERE id = %s", [rng.randrange(200) * 2 + seed])
            conn.execute(
                """INSERT INTO zones (id, shape) VALUES (%s, %s)
                   ON CONFLICT (id) DO UPDATE SET shape = excluded.shape""",
                [number, shape],
            )
            if step % 60 == 0:
                conn.execute("VACUUM zones")

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, connect(), seed) for seed in (0, 1)]
        finished = False
        while not finished:
            finished = all(writer.done() for writer in writers)
            with db.transaction():
                db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                for test in ("@> zkey(0, 0)", "&& zbox(-9, -9, 9, 9)", "<@ zbox(-30, -40, 40, 40)"):
                    assert assert_gin(db, f"SELECT id FROM zones WHERE shape {test}")
    for writer in writers:
        writer.result()


def test_a_million_vertices(db):
    db.execute(f"CREATE TABLE zones AS SELECT {ring(1_000_000)} AS shape")
    db.execute("CREATE INDEX zones_gin ON zones USING gin (shape)")
    load(db, [(x / 10, y / 10) for x in range(-150, 150) for y in range(-150, 150)])
    sql = "SELECT lon, lat FROM t WHERE at <@ (SELECT shape FROM zones)"
    found = set(assert_indexed(db, sql))
    for lon, lat in rows(db, "SELECT lon, lat FROM t WHERE abs(lon ^ 2 + lat ^ 2 - 100) > 0.1"):
        assert ((lon, lat) in found) == (lon * lon + lat * lat < 100)
    with settings(db, FORCED):
        assert scan(db, sql)["Candidates"] < 1.3 * len(found)
    assert assert_gin(db, "SELECT 1 FROM zones WHERE shape @> zbox(-7, -7, 7, 7)")
    assert value(db, "SELECT shape::text::zshape = shape FROM zones")


@pytest.mark.parametrize("inside", ["zkey(1, 1)", "shape"])
def test_the_cache_is_bounded(db, inside):
    """Comparing a shape with itself builds its whole tree, so it grows once it is cached."""
    db.execute(
        f"""CREATE TABLE zones AS SELECT n, {ring(20_000, "10", "n / 1e3")} AS shape
            FROM generate_series(1, 200) n"""
    )
    db.execute("SET max_parallel_workers_per_gather = 0; SET jit = off")
    before = backend_memory(db)
    assert value(db, f"SELECT count(*) FROM zones WHERE shape @> {inside}") == 200
    # Unbounded, it would keep 4 million edges of 40 bytes.
    assert backend_memory(db) - before < 90 * 1024


@pytest.mark.parametrize("opening", ["", "BEGIN"])
def test_large_shapes_leave_the_cache_when_the_statement_ends(db, connect, opening):
    def resident():
        status = value(db, "SELECT pg_read_file('/proc/self/status', 0, 4096)")
        return int(status.split("RssAnon:")[1].split()[0])

    connect().execute(
        """CREATE TABLE zones AS SELECT zshape(
               'LINESTRING(' || repeat(format('0 0,%s 1,', n), 900000) || '0 0)') AS shape
           FROM generate_series(1, 2) n"""
    )
    db.execute(f"SET jit = off; {opening}")
    before = resident()
    assert value(db, "SELECT count(*) FROM zones WHERE shape @> zkey(0, 0)") == 2
    assert resident() - before < 66 * 1024 < backend_memory(db) - before


def test_a_long_comparison_can_be_cancelled(db):
    db.execute(f"CREATE TABLE zones AS SELECT {ring(100_000, '5 + 4.9 * (i % 2)')} AS shape")
    db.execute("SET statement_timeout = '300ms'")
    assert error(db, "SELECT shape @> shape FROM zones").sqlstate == "57014"


def test_the_example(server, db):
    assert server.psql("-f", ROOT / "examples/zones.sql", dbname=db.info.dbname).splitlines() == [
        "by GiST|delivery|west",
        "by GiST|slow|park",
        "by B-tree|delivery|west",
        "disagreements on a grid|0",
        "bike 1|enter|west",
        "bike 1|enter|park",
        "bike 1|exit|park",
        "bike 1|exit|west",
        "bike 1|enter|east",
    ]
