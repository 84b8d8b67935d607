"""ALTER EXTENSION UPDATE from any release gives a fresh install's objects, and keeps the data.

The current version counts too once it is released, so a change to its objects needs a new version.
"""

import re

import psycopg
import pytest

from harness import HarnessError
from scripts.freeze import freeze
from tests import estate
from tests.integrity import assert_intact
from tests.releases import CURRENT, RELEASED, offered
from tests.support import value

# Comments, OIDs, and the key that pg_dump draws at random.
NOISE = re.compile(r"^(--|SELECT pg_catalog\.binary_upgrade_set_|\\(un)?restrict).*", re.MULTILINE)


@pytest.fixture
def differences(server, db):
    """Installs a script, updates it, and returns the definitions that differ from a fresh one."""

    def definitions():
        # Only this mode spells out the members of an extension.
        dump = server.run("pg_dump", "--binary-upgrade", "--schema-only", db.info.dbname)
        return {part.strip() for part in NOISE.sub("", dump).split(";\n")}

    def compare(release, step=""):
        fresh = definitions()
        with offered(server, release, step) as version:
            db.execute(f"DROP EXTENSION geoprefix; CREATE EXTENSION geoprefix VERSION '{version}'")
            db.execute("ALTER EXTENSION geoprefix UPDATE")
        return fresh ^ definitions()

    return compare


def test_the_first_release_is_kept():
    assert RELEASED[0].version == "0.1.0"


@pytest.mark.parametrize("release", RELEASED, ids=str)
def test_updating_equals_installing(differences, release):
    assert not differences(release)


@pytest.mark.parametrize(
    ("older", "repair"),
    [
        ("ALTER FUNCTION zkey_lon(zkey) STABLE", "ALTER FUNCTION zkey_lon(zkey) IMMUTABLE"),
        ("CREATE FUNCTION gone() RETURNS int RETURN 1", "DROP FUNCTION gone"),
        ("ALTER TYPE zkey SET (ANALYZE = NONE)", "ALTER TYPE zkey SET (ANALYZE = zkey_analyze)"),
        (
            "ALTER OPERATOR <@ (zkey, zbox) SET (JOIN = NONE)",
            "ALTER OPERATOR <@ (zkey, zbox) SET (JOIN = geoprefix_join)",
        ),
        ("DROP OPERATOR FAMILY zkey_minmax_ops USING brin", ""),
        ("COMMENT ON TYPE zkey IS 'older'", ""),
    ],
)
def test_a_made_up_update_passes_only_if_complete(differences, older, repair):
    if repair:
        assert not differences(CURRENT.plus(older), f"{repair};")
    assert differences(CURRENT.plus(older))


def assert_tables_survive(server, db, release, step=""):
    """Fill a database under `release`, update it, and return its answers around a change."""
    with offered(server, release, step) as version:
        estate.create(db, version)
        before = estate.answers(db)
        db.execute("ALTER EXTENSION geoprefix UPDATE")
    installed = value(db, "SELECT extversion FROM pg_extension WHERE extname = 'geoprefix'")
    assert installed == CURRENT.version
    assert_intact(db)
    assert estate.answers(db) == before
    return estate.answers_around_a_change(db)


@pytest.mark.parametrize("release", RELEASED, ids=str)
def test_tables_made_before_an_update_answer_as_before(server, db, release):
    updated = assert_tables_survive(server, db, release)
    estate.drop(db)
    estate.create(db)
    assert updated == estate.answers_around_a_change(db)


def test_an_update_that_invalidates_an_index_is_noticed(server, db):
    reverse_order = """CREATE OR REPLACE FUNCTION zkey_cmp(zkey, zkey) RETURNS integer
                       IMMUTABLE STRICT RETURN btint8cmp($2::bigint, $1::bigint);"""
    with pytest.raises(psycopg.errors.IndexCorrupted):
        assert_tables_survive(server, db, CURRENT, reverse_order)


def test_freezing_never_changes_a_released_script(tmp_path):
    path = freeze(tmp_path)
    assert freeze(tmp_path) == path == tmp_path / f"geoprefix--{CURRENT.version}.sql"
    assert path.read_text() == CURRENT.script
    path.write_text("-- as released")
    with pytest.raises(HarnessError, match="raise the version"):
        freeze(tmp_path)
    assert path.read_text() == "-- as released"
