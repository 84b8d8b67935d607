"""A dump that 0.1.0's own library wrote, kept as `cases/old_dump.sql`, opens whole with today's."""

import psycopg
import pytest

from harness import ROOT
from tests.integrity import assert_intact
from tests.support import FORCED, assert_indexed, plan, rows, settings, value

KEPT_DUMP = ROOT / "tests/cases/old_dump.sql"
OTHER_INDEXES = {"same_cell": "spots_cell", "crossing": "zones_shape"}
# The changes that CHANGELOG.md lists: an expression, and its text or SQLSTATE then and now.
CORRECTED = (
    ("zkey(32.5, 0) <@ zbox_tile(10, 604, 512)", "false", "true"),
    ("zkey(32.5, 0) <@ zbox_tile(10, 604, 511)", "true", "false"),
    (
        "zshape('POLYGON((10 50, 14 50 14 54, 10 54, 10 50))')"
        " = zshape('POLYGON((10 50, 14 50, 10 54, 10 50))')",
        "true",
        "22P02",
    ),
    (
        """zshape('{"type": "Polygon", "coordinates": [[[10, 50, 14, 50, 14, 54, 10, 50]]]}')
           @> zkey(10, 50)""",
        "true",
        "22P02",
    ),
    (
        """zshape('{"type": "Feature", "geometry": null,
                    "Geometry": {"type": "Point", "coordinates": [1, 2]}}') @> zkey(1, 2)""",
        "true",
        "false",
    ),
    ("zshape('LINESTRING(1 2, 3 4 5)') @> zkey(3, 4)", "true", "22P02"),
    ("zshape('MULTIPOINT((7 46), EMPTY)') @> zkey(7, 46)", "22P02", "true"),
    ("zbox '[1,2,0,3,4,10]'", "22P02", "(1,2,3,4)"),
    ("zkey 'SRID=4269;POINT(7 46)'", "22023", "(7,46)"),
)


@pytest.fixture
def restored(server, db):
    db.execute("DROP EXTENSION geoprefix")
    server.psql("-f", KEPT_DUMP, dbname=db.info.dbname)
    db.execute("SET search_path = public, geo; ANALYZE")
    return db


def test_the_kept_dump_gives_the_answers_that_it_recorded(restored):
    answers = dict(rows(restored, "TABLE answers"))
    assert set(answers) > set(OTHER_INDEXES)
    for view, ids in answers.items():
        sql = f"TABLE {view}"
        if view in OTHER_INDEXES:
            with settings(restored, FORCED):
                assert OTHER_INDEXES[view] in [n.get("Index Name") for n in plan(restored, sql)]
                found = rows(restored, sql)
        else:
            found = assert_indexed(restored, sql)
        assert sorted(found) == [(id,) for id in sorted(ids)] != [], view
    assert_intact(restored)


def test_the_kept_dumps_values_are_those_of_their_sources(restored):
    assert value(restored, "SELECT bool_and(at = zkey(lon, lat)) FROM spots")
    assert value(restored, "SELECT bool_and(shape = zshape(wkt)) FROM zones")


def test_the_kept_dumps_boxes_change_only_where_they_were_wrong(restored):
    assert not rows(restored, "SELECT id FROM zones WHERE NOT zshape_box(shape) @> shape")
    changed = """SELECT id, box, zshape_box(shape) FROM zones
                 WHERE box IS DISTINCT FROM zshape_box(shape) ORDER BY id"""
    assert rows(restored, changed) == [
        # Rounded to the nearest key, this box missed its own point.
        (1, "(13.1234568,52.1,13.1234568,52.1)", "(13.1234567,52.1,13.1234568,52.1)"),
        # These went all round the globe.
        (8, "(-180,0,180,90)", "(0,0,180,90)"),
        (10, "(-180,-20,180,0)", "(170,-20,-170,0)"),
    ]


def test_the_kept_binary_copy_is_read_and_written_alike(restored):
    kept, query = value(restored, "TABLE binary_copy"), "TABLE hashed ORDER BY id"
    with restored.cursor().copy(f"COPY ({query}) TO STDOUT (FORMAT binary)") as copy:
        assert b"".join(copy) == kept
    from_text = rows(restored, query)
    restored.execute("TRUNCATE hashed")
    with restored.cursor().copy("COPY hashed FROM STDIN (FORMAT binary)") as copy:
        copy.write(kept)
    assert rows(restored, query) == from_text != []


def outcome(conn, expression):
    try:
        return value(conn, f"SELECT ({expression})::text")
    except psycopg.DataError as refusal:
        return refusal.sqlstate


def test_corrected_results(db):
    assert [outcome(db, sql) for sql, _, _ in CORRECTED] == [now for _, _, now in CORRECTED]
