"""Each earlier release is built from git, and what its own library writes opens whole with today's.

`make test-releases` runs these.
"""

import os
import re
import shutil

import pytest

from harness import ROOT, build, client, files, pgrx, postgres, releases
from harness.server import Server
from tests import estate, gist
from tests.integrity import assert_intact
from tests.releases import CURRENT, RELEASED
from tests.support import error, settings, value
from tests.test_old_data import CORRECTED, KEPT_DUMP, outcome

pytestmark = pytest.mark.releases
EARLIER = [release for release in RELEASED if release.version != CURRENT.version]
INSTALLED = "SELECT extversion FROM pg_extension WHERE extname = 'geoprefix'"
only_the_first = pytest.mark.parametrize("release", EARLIER[:1], ids=str, indirect=True)
# What 0.2.0 added, which the estate can't have.
CIRCLES = """
    CREATE TABLE circles AS SELECT id, zcircle(at, id * 10) AS circle FROM t;
    CREATE INDEX circles_gist ON circles USING gist (circle);
    CREATE TABLE boxed AS SELECT id, shape FROM zones;
    CREATE INDEX boxed_gist ON boxed USING gist (shape);
    ANALYZE circles, boxed"""
BY_GIST = (
    "SELECT id, zcircle_send(circle) FROM circles WHERE circle @> zkey(13.405, 52.52)",
    "SELECT id, zshape_send(shape) FROM boxed WHERE shape && zbox(-5, -5, 5, 5)",
)


@pytest.fixture(params=EARLIER, ids=str)
def release(request):
    return request.param


@pytest.fixture
def old(server, release):
    """A server that has the release's files and none of today's."""
    if not releases.is_in_history(release.version):
        pytest.skip(f"this copy of the source doesn't have the commit of {release}")
    library = releases.library(release.version, pgrx.stage())
    copy = postgres.stage(purpose=f"old-{os.getpid()}")
    control = (ROOT / "geoprefix.control").read_text().replace(CURRENT.version, release.version)
    files.replace(copy.directory("pkglibdir") / "geoprefix.so", library.read_bytes(), 0o755)
    files.replace(copy.extension_dir / "geoprefix.control", control.encode(), 0o644)
    files.replace(copy.extension_dir / f"geoprefix--{release}.sql", release.script.encode(), 0o644)
    try:
        with Server(copy, server.settings) as old_server:
            yield old_server
    finally:
        shutil.rmtree(copy.pg_config.parents[len(copy.origin.parents) - 1])


@only_the_first
def test_the_old_library_gave_the_uncorrected_results(old):
    with client.connect(old) as conn:
        conn.execute("CREATE EXTENSION geoprefix")
        assert [outcome(conn, sql) for sql, _, _ in CORRECTED] == [then for _, then, _ in CORRECTED]


def dump_to_keep(old):
    scratch = f"scratch_file={old.socket_dir}/copy"
    old.psql("-v", scratch, "-f", KEPT_DUMP.with_name("old_database.sql"))
    # Earlier minor releases of psql don't know these two commands.
    return re.sub(r"(?m)^\\(un)?restrict .*\n\n", "", old.run("pg_dump", "--no-owner", "postgres"))


@only_the_first
def test_the_old_library_wrote_the_kept_dump(old):
    def tables(dump):
        return re.findall(r"(?ms)^COPY .*?^\\\.$", dump)

    assert tables(dump_to_keep(old)) == tables(KEPT_DUMP.read_text()) != []


def write_estate(old, release):
    """Fill a database with the old library, and return its answers."""
    with client.connect(old) as conn:
        estate.create(conn, release.version)
        estate.change(conn)
        if release != EARLIER[0]:
            conn.execute(f"SET search_path = public, geo; {CIRCLES}; RESET search_path")
        return estate.answers(conn), gist_answers(conn)


def gist_answers(conn):
    """What the GiST indexes find, which is also held to a full scan."""
    if not value(conn, "SELECT to_regclass('circles')"):
        return []
    with settings(conn, {"search_path": "public, geo"}):
        found = [sorted(gist.assert_gist(conn, sql)) for sql in BY_GIST]
    assert all(found)
    return found


@pytest.mark.parametrize("form", ["plain", "custom"])
def test_an_old_dump(old, release, server, db, form):
    expected, by_gist = write_estate(old, release)
    db.execute("DROP EXTENSION geoprefix")
    archive = old.socket_dir / "dump"
    old.run("pg_dump", "--format", form, "--file", archive, "postgres")
    if form == "plain":
        server.psql("-f", archive, dbname=db.info.dbname)
    else:
        server.run("pg_restore", "--exit-on-error", "--dbname", db.info.dbname, archive)
    assert value(db, INSTALLED) == CURRENT.version
    assert (estate.answers(db), gist_answers(db)) == (expected, by_gist)
    assert_intact(db)


@pytest.mark.parametrize("shutdown", ["fast", "immediate"])
def test_an_old_data_folder(old, release, shutdown):
    """After an immediate shutdown, the old library's writes are replayed from the WAL."""
    expected, by_gist = write_estate(old, release)
    old.psql("CREATE TABLE flushed (); DROP TABLE flushed")
    old.stop(shutdown)
    build.install_extension(old.installation)
    old.start()
    with client.connect(old) as conn:
        assert value(conn, INSTALLED) == release.version
        before, changed = estate.answers_around_a_change(conn)
        assert (before, gist_answers(conn)) == (expected, by_gist)

        conn.execute("ALTER EXTENSION geoprefix UPDATE")
        assert value(conn, INSTALLED) == CURRENT.version
        assert estate.answers_around_a_change(conn)[0] == changed
        assert gist_answers(conn) == by_gist

        conn.execute("CREATE INDEX CONCURRENTLY zones_gist ON zones USING gist (shape)")
        conn.execute("DROP INDEX CONCURRENTLY zones_gin")
        conn.execute("SET search_path = public, geo; ANALYZE")
        assert gist.assert_gist(conn, estate.BY_OTHER_INDEXES["zones_gin"])


def test_an_open_connection_keeps_the_old_library(old, release):
    expected, by_gist = write_estate(old, release)
    with client.connect(old) as stale:
        stale.execute("LOAD 'geoprefix'")
        build.install_extension(old.installation)
        assert estate.answers(stale) == expected
        missing = "could not find function"
        assert missing in error(stale, "ALTER EXTENSION geoprefix UPDATE").message_primary
        assert value(stale, INSTALLED) == release.version

        old.psql("ALTER EXTENSION geoprefix UPDATE")
        assert (
            missing in error(stale, "SELECT geo.zshape_convex_hull('POINT(1 2)')").message_primary
        )
    with client.connect(old) as fresh:
        assert (estate.answers(fresh), gist_answers(fresh)) == (expected, by_gist)
