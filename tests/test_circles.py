"""`zcircle`: its forms, its order, and its predicates with and without an index."""

import json
import math
import struct

import psycopg
import pytest

from tests.support import assert_indexed, crowd, error, load, need, plan, points, rows, scan, value

RADII = "'{NaN,-Infinity,-1,-0,0,0.01,500,3e5,1e7,2.1e7,Infinity}'::float8[]"


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("<(13.4,52.5),1500>", "<(13.4,52.5),1500>"),
        (" < ( 13.4 , 52.5 ) , 1.5e3 > ", "<(13.4,52.5),1500>"),
        ("((190,0),0.25)", "<(-170,0),0.25>"),
        ("(1,2),-0", "<(1,2),0>"),
        ("<(1,2),1e300>", "<(1,2),1e300>"),
        ("<(1,2),inf>", "<(1,2),Infinity>"),
        ("<(1,2),-Infinity>", "<(1,2),-Infinity>"),
        ("<(1,2),-nan>", "<(1,2),NaN>"),
    ],
)
def test_text(db, text, printed):
    assert value(db, "SELECT %s::zcircle::text", [text]) == printed


def test_bad_input_names_its_cause(db):
    for text, cause in {
        "": "does not consist",
        "52.5,13.4,500": "does not consist",
        "<(1,2),3": "does not consist",
        "(13.4,52.5)": "no radius",
        "<(13.4,52.5)>": "no radius",
        "<(13.4,52.5),5 km>": "number of metres",
    }.items():
        fault = error(db, "SELECT %s::zcircle", [text])
        assert fault.sqlstate == "22P02"
        assert f'"{text}"' in fault.message_primary
        assert cause in fault.message_detail
        assert "<(lon,lat),meters>" in fault.message_hint
    assert "swapped" in error(db, "SELECT zcircle '<(37.8,-122.4),5>'").message_hint
    for segments in (-1, 3, 100_001):
        assert error(db, f"SELECT zcircle_polygon('<(1,2),3>', {segments})").sqlstate == "22023"


def test_binary_input_gives_zero_and_nan_one_form(db):
    def receive(*values):
        with db.cursor().copy("COPY t FROM STDIN (FORMAT binary)") as copy:
            copy.set_types(["bytea"])
            for each in values:
                copy.write_row([each])

    db.execute("CREATE TABLE t (c zcircle)")
    center = value(db, "SELECT zkey_send(zkey(1, 2))")
    receive(*(center + struct.pack(">d", r) for r in (0.0, -0.0, math.nan)), center + b"\xff" * 8)
    counts = rows(db, "SELECT c::text, count(*) FROM t GROUP BY c ORDER BY c")
    assert counts == [("<(1,2),0>", 2), ("<(1,2),NaN>", 2)]
    with pytest.raises(psycopg.DataError, match="8 bytes are not the binary form of a zcircle"):
        receive(center)


def test_circles_compare_as_their_centres_and_radii_do(db):
    load(db, points(12))
    db.execute(f"CREATE TABLE c AS SELECT at, r, zcircle(at, r) AS c FROM t, unnest({RADII}) r")
    for op in ("=", "<>", "<", "<=", ">", ">="):
        differ = f"(a.c {op} b.c) <> ((a.at, a.r) {op} (b.at, b.r))"
        assert not rows(db, f"SELECT FROM c a, c b WHERE {differ}")
    assert value(db, "SELECT bool_and(zcircle_center(c) = at AND zcircle_radius(c) = r) FROM c")
    db.execute("SET enable_seqscan = off; SET jit = off")
    for method in ("btree", "hash"):
        db.execute(f"CREATE INDEX by_{method} ON c USING {method} (c)")
        sql = "SELECT r FROM c WHERE c = (SELECT zcircle(at, 0) FROM t WHERE id = 1)"
        assert any(node.get("Index Name") == f"by_{method}" for node in plan(db, sql))
        assert rows(db, sql) == [(0,), (0,)]
        db.execute(f"DROP INDEX by_{method}")


@pytest.mark.parametrize(
    "form",
    ["t.at <@ q.c", "q.c @> t.at", "zkey_within(t.at, q.c)", "zcircle_covers(q.c, t.at)"],
)
def test_containment_is_dwithin_and_is_indexed(db, form):
    load(db, points(1500))
    db.execute(
        f"""CREATE TABLE q AS SELECT row_number() OVER () AS id, at, r, zcircle(at, r) AS c
            FROM t, unnest({RADII} || (at <-> (SELECT at FROM t WHERE id = 99))) r WHERE id <= 6;
            ANALYZE q"""
    )
    sql = "SELECT q.id, count(t.id), sum(t.id) FROM q LEFT JOIN t ON {} GROUP BY 1 ORDER BY 1"
    expected = rows(db, sql.format("zkey_dwithin(t.at, q.at, q.r)"))
    assert assert_indexed(db, sql.format(form), ordered=True) == expected
    assert {0, 1500} < {count for _, count, _ in expected}


def test_any_ranges_and_estimates(db):
    crowd(db)
    db.execute("CREATE INDEX ON t (at); ANALYZE t")
    circles = """'{"<(13.4,52.5),900>","<(13.6,52.5),3000>","<(0,0),NaN>",NULL}'::zcircle[]"""
    assert assert_indexed(db, f"SELECT id FROM t WHERE at <@ ANY ({circles})", force=False)
    circle = "zcircle(zkey(13.4, 52.5), 2000)"
    ours = scan(db, f"SELECT at FROM t WHERE at <@ {circle}")
    plain = scan(db, "SELECT at FROM t WHERE zkey_dwithin(at, zkey(13.4, 52.5), 2000)")
    assert ours["Plan Rows"] == plain["Plan Rows"]
    ranges = rows(db, f"SELECT * FROM zkey_ranges({circle}, 5)")
    assert ranges == rows(db, "SELECT * FROM zkey_ranges(zkey(13.4, 52.5), 2000, 5)") != []


@pytest.mark.parametrize("circle", ["zcircle '<(100,40),9000>'", "(SELECT c FROM q)"])
def test_partitions_are_pruned(db, circle):
    db.execute(
        """CREATE TABLE t (at zkey) PARTITION BY RANGE (at);
           CREATE TABLE west PARTITION OF t FOR VALUES FROM (MINVALUE) TO ('(0,-90)');
           CREATE TABLE east PARTITION OF t FOR VALUES FROM ('(0,-90)') TO (MAXVALUE);
           INSERT INTO t SELECT zkey(i / 10.0, 40) FROM generate_series(-1799, 1799) i;
           CREATE INDEX ON t (at);
           CREATE TABLE q AS SELECT zcircle '<(100,40),9000>' AS c;
           ANALYZE t, q"""
    )
    sql = f"SELECT at FROM t WHERE at <@ {circle}"
    assert len(assert_indexed(db, sql)) == 3
    read = {node.get("Relation Name") for node in plan(db, sql) if node["Actual Loops"]}
    assert read & {"west", "east"} == {"east"}


@pytest.mark.parametrize(
    ("circle", "box", "meets"),
    [
        # A degree of the equator is 111,319.49 m.
        ("<(0,0),111319.5>", "(1,-5,2,5)", True),
        ("<(0,0),111319.4>", "(1,-5,2,5)", False),
        # The bounding boxes overlap at a corner.
        ("<(0,0),120000>", "(1,1,2,2)", False),
        ("<(180,0),0>", "(-180,-1,-179,1)", True),
        ("<(-175,0),1000>", "(170,-1,-170,1)", True),
        ("<(0,0),1000>", "(170,-1,-170,1)", False),
        ("<(0,89),230000>", "(179,80,180,89)", True),
        ("<(0,0),Infinity>", "(180,0,180,0)", True),
        ("<(0,0),NaN>", "(-180,-90,180,90)", False),
        ("<(0,0),-1>", "(-180,-90,180,90)", False),
    ],
)
def test_a_circle_meets_a_box(db, circle, box, meets):
    sql = "SELECT c && b, b && c FROM (SELECT %s::zcircle AS c, %s::zbox AS b) s"
    assert rows(db, sql, [circle, box]) == [(meets, meets)]


def test_boxes_and_polygons_of_ordinary_empty_and_endless_circles(db):
    def outline(circle, segments=64):
        sql = "SELECT zcircle_box(c)::text, zcircle_polygon(c, %s)::text FROM CAST(%s AS zcircle) c"
        [(box, polygon)] = rows(db, sql, [segments, circle])
        return box, json.loads(polygon)["coordinates"]

    box, [ring] = outline("<(180,0),111319.49>", 8)
    assert json.loads(f"[{box[1:-1]}]") == pytest.approx([179, -1, -179, 1], abs=0.01)
    assert len(ring) == 9
    assert [ring[2][0], ring[6][0]] == pytest.approx([179, 181])
    assert outline("<(1,2),0>")[1] == [[[1, 2]] * 4]
    assert outline("<(1,2),NaN>") == outline("<(1,2),-1>") == (None, [])
    assert outline("<(1,2),Infinity>")[0] == "(-180,-90,180,90)"
    assert value(db, "SELECT zcircle_polygon('<(1,2),Infinity>') @> zbox(-180, -90, 180, 90)")


def test_postgis_finds_polygons_valid_and_their_vertices_on_the_rim(db):
    need(db, "postgis")
    load(db, points(30))
    sql = """
        SELECT bool_and(ST_IsValid(g)), max(abs(ST_Distance(center, v.geom::geography) - r))
        FROM t, unnest('{10,3e5,8e6,1.9e7}'::float8[]) r,
             geography(ST_Point(zkey_lon(at), zkey_lat(at))) center,
             ST_GeomFromGeoJSON(zshape_geojson(zcircle_polygon(zcircle(at, r)))) g,
             ST_DumpPoints(g) v
        WHERE abs(ST_Y(v.geom)) < 90
    """
    [(is_valid, worst)] = rows(db, sql)
    assert is_valid
    assert worst < 0.01
