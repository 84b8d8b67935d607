"""Other tools' output is read, or is refused with the name of its format."""

import json
import struct

import pytest

from tests.support import error, rows, value

POINT = struct.pack("<BIdd", 1, 1, 7.25, 46.5)
ESRI = """{"geometryType": "esriGeometryPoint", "spatialReference": {"wkid": 4326},
           "features": [{"attributes": {"name": "a"}, "geometry": {"x": 7, "y": 46}}]}"""
TOPOJSON = """{"type": "Topology", "arcs": [[[0, 0], [1, 1]]],
               "objects": {"a": {"type": "LineString", "arcs": [0], "properties": {}}}}"""


def feature(lon):
    geometry = {"type": "Point", "coordinates": [lon, 2]}
    return json.dumps({"type": "Feature", "properties": {}, "geometry": geometry})


def geopackage(srid=4326, order="<", envelope=0):
    flags = envelope << 1 | (order == "<")
    bounds = bytes([0, 32, 48, 48, 64][envelope])
    return b"GP\0" + bytes([flags]) + struct.pack(f"{order}i", srid) + bounds + POINT


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("end", ["", ",", ",\n"])
def test_each_line_may_end_in_a_comma(db, newline, end):
    text = f"{feature(1)},{newline}{feature(3)}{end}"
    found = rows(db, "SELECT zshape_wkt(shape) FROM zshape_features(%s::text)", [text])
    assert found == [("POINT(1 2)",), ("POINT(3 2)",)]
    assert value(db, "SELECT zshape_wkt(zshape(%s::text))", [feature(1) + end]) == "POINT(1 2)"


@pytest.mark.parametrize("text", [f",{feature(1)}", f"{feature(1)},,{feature(3)}"])
def test_other_commas_are_refused(db, text):
    assert error(db, "SELECT zshape_features(%s::text)", [text]).sqlstate == "22P02"


@pytest.mark.parametrize("output", ["hex", "escape"])
def test_geopackage_blobs_are_read(db, output):
    db.execute(f"SET bytea_output = {output}")
    blobs = [geopackage(4326, order, envelope) for order in "<>" for envelope in range(5)]
    assert blobs[0].hex() == "47500001e610000001010000000000000000001d400000000000404740"
    sql = """SELECT DISTINCT zshape_wkt(zshape_from_wkb(b)), zshape_wkt(b::text::zshape),
                    zkey_wkt(encode(b, 'hex')::zkey)
             FROM unnest(%s::bytea[]) b"""
    assert rows(db, sql, [[*blobs, geopackage(0), geopackage(-1)]]) == [("POINT(7.25 46.5)",) * 3]


def test_a_projected_or_damaged_geopackage_blob_is_refused(db):
    sql = "SELECT zshape_from_wkb(%s)"
    for order in "<>":
        assert "SRID=3857" in error(db, sql, [geopackage(3857, order)]).message_primary
    whole = geopackage(envelope=1)
    for blob in (whole[:3], whole[:20], b"GP\0\x0b" + whole[4:], b"GP\0\x23" + whole[4:]):
        assert error(db, sql, [blob]).sqlstate == "22P03"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Esri JSON", ESRI),
        ("Esri JSON", '{"rings": [[[0, 0], [0, 1], [1, 1], [0, 0]]]}'),
        ("Esri JSON", '{"x": 7, "y": 46}'),
        ("TopoJSON", TOPOJSON),
        ("GPX", '<?xml version="1.0"?>\n<gpx version="1.1"><wpt lat="46" lon="7"/></gpx>'),
        ("KML", '\ufeff<?xml version="1.0"?><kml><Placemark/></kml>'),
        ("KML", "<Point><coordinates>7,46</coordinates></Point>"),
    ],
)
def test_a_format_that_is_not_read_is_named(db, name, text):
    calls = ["%s::text::zshape", "%s::text::zkey", "zshape_features(%s::text)"]
    for call in calls + ["zshape(%s::jsonb)"] * text.startswith("{"):
        raised = error(db, f"SELECT {call}", [text])
        assert raised.sqlstate == "22P02"
        assert f"does not read {name}:" in raised.message_primary
        assert "ogr2ogr" in raised.message_hint


def test_faulty_geojson_is_not_taken_for_another_format(db):
    text = '{"type": "Feature", "properties": {"x": 1, "y": 2, "arcs": 3}, "geometry": {}}'
    assert '"type" is missing' in error(db, "SELECT %s::zshape", [text]).message_detail


@pytest.mark.parametrize("text", ["POINT EMPTY", '{"type": "Point", "coordinates": []}'])
def test_an_empty_point_is_no_key(db, text):
    assert "Use NULL" in error(db, "SELECT %s::zkey", [text]).message_hint
