"""ALTER EXTENSION UPDATE from any released version gives the objects of a fresh install.

The current version counts too, so a change to its script needs a new version or `make freeze`.
"""

import re
import uuid
from pathlib import Path

import pytest

from harness import files

RELEASED = sorted((Path(__file__).parent / "released").glob("geoprefix--*.sql"))
# Comments, OIDs, and the key that pg_dump draws at random.
NOISE = re.compile(r"^(--|SELECT pg_catalog\.binary_upgrade_set_|\\(un)?restrict).*", re.MULTILINE)


@pytest.fixture
def differences(server, db):
    """Installs a script, updates it, and returns the definitions that differ from a fresh one."""
    directory, alias = server.installation.extension_dir, uuid.uuid4().hex

    def definitions():
        # Only this mode spells out the members of an extension.
        dump = server.run("pg_dump", "--binary-upgrade", "--schema-only", db.info.dbname)
        return {part.strip() for part in NOISE.sub("", dump).split(";\n")}

    def compare(script, version, step=""):
        """`script` gets a version of its own, from which `step` leads to `version`."""
        fresh = definitions()
        files.replace(directory / f"geoprefix--{alias}.sql", script.encode(), 0o644)
        files.replace(directory / f"geoprefix--{alias}--{version}.sql", step.encode(), 0o644)
        db.execute(f"DROP EXTENSION geoprefix; CREATE EXTENSION geoprefix VERSION '{alias}'")
        db.execute("ALTER EXTENSION geoprefix UPDATE")
        return fresh ^ definitions()

    yield compare
    for path in directory.glob(f"geoprefix--{alias}*"):
        path.unlink()


def current(server, db):
    [(version,)] = db.execute("SELECT extversion FROM pg_extension WHERE extname = 'geoprefix'")
    return (server.installation.extension_dir / f"geoprefix--{version}.sql").read_text(), version


def test_the_first_release_is_kept():
    assert "geoprefix--0.1.0.sql" in [path.name for path in RELEASED]


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_updating_equals_installing(differences, path):
    assert not differences(path.read_text(), path.stem.removeprefix("geoprefix--"))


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
def test_a_made_up_update_passes_only_if_complete(server, db, differences, older, repair):
    script, version = current(server, db)
    if repair:
        assert not differences(f"{script}\n{older};", version, f"{repair};")
    assert differences(f"{script}\n{older};", version)
