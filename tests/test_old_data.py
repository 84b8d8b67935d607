"""What 0.1.0's own library wrote opens whole with today's.

One dump of its making is kept, as `cases/old_dump.sql`. The other tests need the library itself:
set GEOPREFIX_OLD_LIBRARY to a geoprefix.so of 0.1.0, built for the same PostgreSQL.
"""

import os
import re
import shutil
from pathlib import Path

import psycopg
import pytest

from harness import ROOT, build, client, files, postgres
from harness.server import Server
from tests import estate, gist
from tests.integrity import assert_intact
from tests.releases import CURRENT, RELEASED
from tests.support import FORCED, assert_indexed, error, plan, rows, settings, value

OLD = RELEASED[0]
KEPT_DUMP = ROOT / "tests/cases/old_dump.sql"
INSTALLED = "SELECT extversion FROM pg_extension WHERE extname = 'geoprefix'"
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


@pytest.fixture
def old(server):
    """A server that has 0.1.0's files and none of today's."""
    library = os.environ.get("GEOPREFIX_OLD_LIBRARY")
    if not library:
        pytest.skip("GEOPREFIX_OLD_LIBRARY is not set")
    copy = postgres.stage(purpose=f"old-{os.getpid()}")
    control = (ROOT / "geoprefix.control").read_text().replace(CURRENT.version, OLD.version)
    files.replace(copy.directory("pkglibdir") / "geoprefix.so", Path(library).read_bytes(), 0o755)
    files.replace(copy.extension_dir / "geoprefix.control", control.encode(), 0o644)
    files.replace(copy.extension_dir / f"geoprefix--{OLD}.sql", OLD.script.encode(), 0o644)
    try:
        with Server(copy, server.settings) as old_server:
            yield old_server
    finally:
        shutil.rmtree(copy.pg_config.parents[len(copy.origin.parents) - 1])


def test_the_old_library_gave_the_uncorrected_results(old):
    with client.connect(old) as conn:
        conn.execute("CREATE EXTENSION geoprefix")
        assert [outcome(conn, sql) for sql, _, _ in CORRECTED] == [then for _, then, _ in CORRECTED]


def dump_to_keep(old):
    scratch = f"scratch_file={old.socket_dir}/copy"
    old.psql("-v", scratch, "-f", KEPT_DUMP.with_name("old_database.sql"))
    # Earlier minor releases of psql don't know these two commands.
    return re.sub(r"(?m)^\\(un)?restrict .*\n\n", "", old.run("pg_dump", "--no-owner", "postgres"))


def test_the_old_library_wrote_the_kept_dump(old):
    def tables(dump):
        return re.findall(r"(?ms)^COPY .*?^\\\.$", dump)

    assert tables(dump_to_keep(old)) == tables(KEPT_DUMP.read_text()) != []


def write_estate(old):
    """Fill a database with the old library, and return its answers."""
    with client.connect(old) as conn:
        estate.create(conn, OLD.version)
        estate.change(conn)
        return estate.answers(conn)


@pytest.mark.parametrize("form", ["plain", "custom"])
def test_an_old_dump(old, server, db, form):
    expected = write_estate(old)
    db.execute("DROP EXTENSION geoprefix")
    archive = old.socket_dir / "dump"
    old.run("pg_dump", "--format", form, "--file", archive, "postgres")
    if form == "plain":
        server.psql("-f", archive, dbname=db.info.dbname)
    else:
        server.run("pg_restore", "--exit-on-error", "--dbname", db.info.dbname, archive)
    assert value(db, INSTALLED) == CURRENT.version
    assert estate.answers(db) == expected
    assert_intact(db)


@pytest.mark.parametrize("shutdown", ["fast", "immediate"])
def test_an_old_data_folder(old, shutdown):
    """After an immediate shutdown, the old library's writes are replayed from the WAL."""
    expected = write_estate(old)
    old.psql("CREATE TABLE flushed (); DROP TABLE flushed")
    old.stop(shutdown)
    build.install_extension(old.installation)
    old.start()
    with client.connect(old) as conn:
        assert value(conn, INSTALLED) == OLD.version
        before, changed = estate.answers_around_a_change(conn)
        assert before == expected

        conn.execute("ALTER EXTENSION geoprefix UPDATE")
        assert value(conn, INSTALLED) == CURRENT.version
        assert estate.answers_around_a_change(conn)[0] == changed

        conn.execute("CREATE INDEX CONCURRENTLY zones_gist ON zones USING gist (shape)")
        conn.execute("DROP INDEX CONCURRENTLY zones_gin")
        conn.execute("SET search_path = public, geo; ANALYZE")
        assert gist.assert_gist(conn, estate.BY_OTHER_INDEXES["zones_gin"])


def test_an_open_connection_keeps_the_old_library(old):
    expected = write_estate(old)
    with client.connect(old) as stale:
        stale.execute("LOAD 'geoprefix'")
        build.install_extension(old.installation)
        assert estate.answers(stale) == expected
        missing = "could not find function"
        assert missing in error(stale, "ALTER EXTENSION geoprefix UPDATE").message_primary
        assert value(stale, INSTALLED) == OLD.version

        old.psql("ALTER EXTENSION geoprefix UPDATE")
        assert missing in error(stale, "ANALYZE zones").message_primary
    with client.connect(old) as fresh:
        assert estate.answers(fresh) == expected
