"""WKB, WKT, polylines and files of features, as people really export them."""

import json
import struct

import pytest

from tests.support import assert_indexed, error, load, plan, points, rows, value

EWKB = "0101000020E61000000000000000001D400000000000404740"
POINT = "POINT(7.25 46.5)"
# The example in Google's description of the format.
POLYLINE = "_p~iF~ps|U_ulLnnqC_mqNvxq`@"


def feature(number, properties='{"a":1}'):
    geometry = f'{{"type":"Point","coordinates":[{number},2]}}'
    return f'{{"type":"Feature","id":{number},"properties":{properties},"geometry":{geometry}}}'


LAYOUTS = {
    "lines": "\n".join,
    "crlf": lambda items: "\ufeff\r\n" + "\r\n\r\n".join(items) + "\r\n",
    "rfc8142": lambda items: "".join(f"\x1e{item}\n" for item in items),
    "array": lambda items: f"[{','.join(items)}]",
    "collection": lambda items: f'{{"type":"FeatureCollection","features":[{",".join(items)}]}}',
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_a_file_gives_a_row_for_each_feature_or_names_the_bad_one(db, layout):
    sql = "SELECT id, properties, zshape_wkt(shape) FROM zshape_features(%s::text)"
    good = [feature(1), feature(2), feature(3)]
    assert rows(db, sql, [layout(good)]) == [(f"{n}", {"a": 1}, f"POINT({n} 2)") for n in (1, 2, 3)]
    for bad, cause in (('{"a":NaN}', "NaN"), (r'{"a":"x\u0000"}', r"\u0000")):
        for number in (1, 2):
            items = [*good[: number - 1], feature(number, bad), *good[number:]]
            found = error(db, sql, [layout(items)])
            explanation = found.message_detail or found.message_primary
            assert f"feature {number}" in explanation
            assert cause in explanation
    assert error(db, sql, [layout(good).rstrip()[:-1]]).sqlstate == "22P02"


def test_every_spelling_of_a_point(db):
    quoted = '{"type":"Point","coordinates":["7.25","46.5"]}'
    big_endian_zm = struct.pack(">BI4d", 0, 3001, 7.25, 46.5, 1, 2).hex()
    texts = [EWKB, EWKB.lower(), rf"\x{EWKB}", f" {EWKB}\r\n", quoted, big_endian_zm]
    for srid in (4269, 4258, 4283, 7844, 4674, 6668, 4171):
        crs = {"type": "name", "properties": {"name": f"urn:ogc:def:crs:EPSG::{srid}"}}
        texts += [
            f"SRID={srid};{POINT}",
            json.dumps({"type": "Point", "coordinates": [7.25, 46.5], "crs": crs}),
            struct.pack("<BII2d", 1, 0x20000001, srid, 7.25, 46.5).hex(),
        ]
    for text in texts:
        found = rows(db, "SELECT %s::zkey::text, zshape_wkt(%s::zshape)", [text, text])
        assert found == [("(7.25,46.5)", POINT)], text


def test_conversions(db):
    for key in (
        f"zkey('\\x{EWKB}'::bytea)",
        "zkey(point(7.25, 46.5))",
        "zkey(7.25, 46.5)::jsonb::zkey",
        "zkey(7.25, 46.5)::bytea::zkey",
        f"zshape('{POINT}')::zkey",
        f"zshape(zshape('{POINT}')::bytea)::zkey",
    ):
        assert value(db, f"SELECT zkey_wkt({key})") == POINT


@pytest.mark.parametrize("output", ["hex", "escape"])
def test_the_cast_from_bytea_reads_every_byte(db, output):
    db.execute(f"SET bytea_output = {output}")
    changed = """
        SELECT count(*) FILTER (WHERE zshape_wkb(zshape(wkb)) <> wkb), count(*)
        FROM generate_series(0, 255) byte, set_byte(zkey_wkb('(7,46)'), 5, byte) wkb"""
    assert rows(db, changed) == [(0, 256)]


def test_polylines(db):
    line = "LINESTRING(-120.2 38.5,-120.95 40.7,-126.453 43.252)"
    assert value(db, "SELECT zshape_wkt(zshape_from_polyline(%s))", [POLYLINE]) == line
    assert value(db, "SELECT zshape_polyline(%s)", [line]) == POLYLINE
    fine = value(db, "SELECT zshape_polyline(%s, 6)", [line])
    assert value(db, "SELECT zshape_wkt(zshape_from_polyline(%s, 6))", [fine]) == line
    assert "precision" in error(db, "SELECT zshape_from_polyline(%s)", [fine]).message_hint


FAULTS = [
    (f"zkey '{EWKB.replace('E610', '110F')}'", "22023", "3857"),
    (f"zkey('\\x{EWKB.replace('E610', '110F')}'::bytea)", "22023", "3857"),
    (f"zshape '{EWKB[:-2]}'", "22P02", "cut short"),
    (f"zshape '{EWKB[:-1]}'", "22P02", "hexadecimal"),
    (f"zshape '{EWKB}0000'", "22P02", "2 bytes follow"),
    *((f"zshape_from_wkb('\\x010{t}000000ffffffff')", "22P03", "count") for t in range(2, 8)),
    ("zshape '010400000001000000010200000000000000'", "22P02", "member"),
    ("zshape(repeat('010700000001000000', 100000))", "54000", "nested"),
    ("zshape '010800000000000000'", "22P02", "curves and surfaces"),
    ("zshape 'CIRCULARSTRING(0 0,1 1,2 0)'", "22P02", "curves and surfaces"),
    ("zshape 'CURVEPOLYGON((0 0,1 1,2 0,0 0))'", "22P02", "curves and surfaces"),
    ("zshape 'TIN(((0 0,1 1,2 0,0 0)))'", "22P02", "curves and surfaces"),
    ("zkey 'POINT(1,2)'", "22P02", 'latitude but found "," at character 8'),
    ("zkey 'POINT(a b)'", "22P02", 'longitude but found "a" at character 7'),
    ("zkey 'POINT (1)'", "22P02", 'latitude but found ")" at character 9'),
    ("zkey(1, 2) <@ '13,52,14,53'", "22P02", "::zbox"),
    ("zkey(1, 2) <@ '<(13,52),500>'", "22P02", "::zcircle"),
    (f"zshape '{POLYLINE}'", "22P02", "zshape_from_polyline"),
    ("zkey 'u33dc0'", "22P02", "zkey_from_geohash"),
    ("zkey '[13.4,52.5]'", "22P02", "(13.4,52.5)"),
    ("zkey_dwithin(zkey(1, 2), 'LINESTRING(0 0,1 1)', 500)", "22P02", "zshape_dwithin"),
    ("zshape('LINESTRING(0 0,1 1)')::zkey", "22023", "single point"),
    (f"zshape_from_polyline('{POLYLINE[:-1]}')", "22P02", "middle of a vertex"),
    (f"zshape_from_polyline('\"{POLYLINE}\"')", "22P02", "character 1"),
    (f"zshape_from_polyline('{POLYLINE}', 10)", "22023", "precision 10"),
    (f"zshape_polyline('{POINT}')", "22023", "single line"),
    ("zshape_polyline('MULTILINESTRING((0 0,1 0),(2 0,3 0))')", "22023", "single line"),
]


def test_a_fault_is_explained(db):
    for expression, sqlstate, words in FAULTS:
        found = error(db, f"SELECT {expression}")
        text = f"{found.message_primary} {found.message_detail} {found.message_hint}"
        assert (found.sqlstate, words in text) == (sqlstate, True), f"{expression}: {text}"


@pytest.mark.parametrize("condition", ["at && {}", "{} && at"])
def test_a_key_meets_a_box_through_the_scan_and_pruning(db, condition):
    load(db, points(2000))
    box = "zbox(13, 52, 14, 53)"
    where = f"WHERE {condition.format(box)}"
    found = assert_indexed(db, f"SELECT id FROM t {where}")
    assert found
    assert sorted(found) == sorted(rows(db, f"SELECT id FROM t WHERE at <@ {box}"))
    db.execute(
        """CREATE TABLE parts (id int, at zkey) PARTITION BY RANGE (at);
           CREATE TABLE low PARTITION OF parts FOR VALUES FROM (MINVALUE) TO ('(0,0)');
           CREATE TABLE high PARTITION OF parts FOR VALUES FROM ('(0,0)') TO (MAXVALUE);
           INSERT INTO parts SELECT id, at FROM t"""
    )
    sql = f"SELECT id FROM parts {where}"
    assert {node.get("Relation Name") for node in plan(db, sql)} - {None} == {"high"}
    assert sorted(rows(db, sql)) == sorted(found)
