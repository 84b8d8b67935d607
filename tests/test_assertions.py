"""The harness's server with assertions has them, and takes the place of the packaged one."""

from pathlib import Path

import pytest

from harness import HarnessError, assertions, postgres, system, versions
from tests.support import IS_PACKAGED, need, value


def test_it_has_assertions_and_skips_no_comparison(server, db):
    if not server.installation.origin.is_relative_to(assertions.root()):
        pytest.skip("runs with VERSIONS=15-assert and the like")
    assert value(db, "SHOW debug_assertions") == "on"
    assert value(db, IS_PACKAGED)
    for peer in postgres.PEERS:
        need(db, peer)


@pytest.mark.parametrize(
    ("binary", "source"),
    [
        ("deb [a=b] file:/deb x main\n# deb y\n", "deb-src [a=b] file:/deb x main\n# deb y\n"),
        ("deb file:/r x main\ndeb-src file:/r x main\n", "deb-src file:/r x main\n"),
        (
            "Types: deb\nSuites: x\n\nTypes: deb deb-src\n",
            "Types: deb-src\nSuites: x\n\nTypes: deb-src\n",
        ),
    ],
)
def test_apts_entries_become_entries_for_sources(binary, source):
    assert assertions.source_entries(binary) == source


def test_packaging_is_still_tested_on_the_packaged_server(monkeypatch):
    commands = []
    monkeypatch.setattr(assertions, "pg_config", lambda version: Path(f"checked{version}"))
    monkeypatch.setattr(versions, "pg_config", lambda version: Path(f"plain{version}"))
    monkeypatch.setattr(system, "run", lambda *command: commands.append(" ".join(command)))
    monkeypatch.setenv("VERSIONS", "14 15-assert")
    versions.run_tests()
    assert commands == [
        "make test-pgrx test-sql PG_CONFIG=plain14",
        "make test-pgrx test-sql PG_CONFIG=checked15",
        "make test-sql PYTEST_ARGS=tests/test_install.py PG_CONFIG=plain15",
    ]
    monkeypatch.setenv("VERSIONS", "13-assert")
    with pytest.raises(HarnessError, match="13-assert"):
        versions.run_tests()
