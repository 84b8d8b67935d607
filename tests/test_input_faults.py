"""Input that is refused, and long values that pass to and from jsonb a token at a time."""

import json

import psycopg
import pytest

from harness import client
from tests.support import rows, value

# Long enough not to be handed to PostgreSQL's own jsonb parser in one piece.
PADDING = json.dumps("é" * 600_000, ensure_ascii=False)
AWKWARD = r"""{"b": [1.50, -0, 1e3, 12345678901234567890123, true, false, null, [], {}, [[{}]]],
    "aa": "\"\\\/\b\f\n\r\t\u0001\u00e9é", "b": {"b": 1, "a": 2, "b": 3},
    "": "", "\u00e9": [0.1e-5]}"""


def refusal(db, sql, params=None):
    with pytest.raises(psycopg.Error) as raised:
        db.execute(sql, params)
    return raised.value.diag


def feature(member, content):
    return f'{{"type": "Feature", "geometry": null, "{member}": {content}}}'


@pytest.mark.parametrize(
    ("text", "sqlstate", "cause"),
    [
        ("POLYGON((10 50, 14 50 14 54, 10 54, 10 50))", "22P02", "comma"),
        ('{"type":"Polygon","coordinates":[[[10,50,14,50,14,54,10,50]]]}', "22P02", "position"),
        ("POINT(1,2)", "22P02", "character 8"),
        ("CURVEPOLYGON((0 0,1 0,1 1,0 0))", "22P02", "not supported"),
        ("POINT(NaN 1)", "22003", "finite"),
        ('{"type":"GeometryCollection","geometries":[' * 50, "54000", "nested"),
    ],
)
def test_a_refusal_names_its_cause(db, text, sqlstate, cause):
    error = refusal(db, "SELECT zshape(%s::text)", [text])
    assert error.sqlstate == sqlstate
    assert cause in f"{error.message_primary} {error.message_detail}"


@pytest.mark.parametrize(
    "truth",
    [
        "zshape 'MULTIPOINT((7 46), EMPTY)' = 'MULTIPOINT(7 46)'",
        "zbox '[1,2,0,3,4,10]' = '(1,2,3,4)'",
        """zshape '{"type":"Feature","geometry":null,
           "Geometry":{"type":"Point","coordinates":[1,2]}}' = 'GEOMETRYCOLLECTION EMPTY'""",
        "zkey(32.5, 0) <@ zbox_tile(10, 604, 512) AND NOT zkey(32.5, 0) <@ zbox_tile(10, 604, 511)",
    ],
)
def test_input_gives_the_right_value(db, truth):
    assert value(db, f"SELECT {truth}") is True


def test_a_tile_too_thin_for_a_key_is_null(db):
    tiles = "SELECT count(*) FROM generate_series(0, 4999) y WHERE zbox_tile({}, 0, y) IS NULL"
    assert 0 < value(db, tiles.format(29)) < 500
    assert value(db, tiles.format(28)) == 0


def test_a_long_shape_gives_the_jsonb_that_its_text_does(db):
    assert rows(
        db,
        """SELECT zshape_geojson(s)::text = s::text::jsonb::text, zshape(zshape_geojson(s)) = s
           FROM (SELECT zshape('GEOMETRYCOLLECTION(POINT EMPTY,LINESTRING('
                        || string_agg(format('%s %s', i / 77.0, 1e-9 * i), ',') || '))')
                 FROM generate_series(1, 5000) i) shape (s)""",
    ) == [(True, True)]


@pytest.mark.parametrize("encoding", ["UTF8", "LATIN1"])
def test_long_properties_come_back_as_jsonb_reads_them(server, encoding):
    name = f"properties_{encoding.lower()}"
    server.psql(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING {encoding} LOCALE 'C'")
    with client.connect(server, name) as db:
        db.execute("CREATE EXTENSION geoprefix")
        for content in (f"[{AWKWARD}, {PADDING}]", PADDING, AWKWARD.replace('"b": {', '"c": {')):
            expected = value(db, "SELECT %s::text::jsonb::text", [content])
            for cast in ("text", "json", "jsonb"):
                sql = f"SELECT properties::text FROM zshape_features(%s::text::{cast})"
                assert value(db, sql, [feature("properties", content)]) == expected
    server.psql(f"DROP DATABASE {name} WITH (FORCE)")


def test_jsonb_is_read_as_postgresql_prints_it(db):
    # An id that is not a string comes back as it was written.
    content = AWKWARD.replace('"b": {', '"c": {')
    sql = "SELECT id FROM zshape_features(%s::text::jsonb)"
    expected = value(db, "SELECT %s::text::jsonb::text", [content])
    assert value(db, sql, [feature("id", content)]) == expected
    assert '"7"' in refusal(db, "SELECT zshape('7'::jsonb)").message_primary


@pytest.mark.parametrize(
    "bad",
    [r'"\u0000"', r'"\ud83d"', "1e999999", "[" * 99_999 + "]" * 99_999],
    ids=lambda bad: bad[:8],
)
def test_long_properties_are_refused_as_jsonb_refuses_them(db, bad):
    content = f"[{PADDING}, {bad}]"
    expected = refusal(db, "SELECT %s::text::jsonb", [content])
    sql = "SELECT * FROM zshape_features(%s::text)"
    assert refusal(db, sql, [feature("properties", content)]).sqlstate == expected.sqlstate
