"""The harness's server with assertions has them, and takes the place of the packaged one."""

from pathlib import Path

import pytest

from harness import HarnessError, assertions, conda, postgres, system, versions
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


def test_a_user_without_sudo_gets_conda_forge_s_server(monkeypatch, tmp_path):
    monkeypatch.delenv("PG17_CONFIG", raising=False)
    monkeypatch.delenv("PG_CONFIG", raising=False)
    monkeypatch.setattr(postgres, "DEBIAN_ROOT", tmp_path)
    monkeypatch.setattr(system, "has_apt", lambda: True)
    monkeypatch.setattr(system, "_is_installed", lambda deb: False)
    monkeypatch.setattr(system, "can_be_root", lambda: False)
    monkeypatch.setattr(system, "run", lambda *command: pytest.fail(f"ran {command}"))
    monkeypatch.setattr(conda, "pg_config", lambda version: Path(f"conda{version}"))
    assert versions.pg_config(17) == Path("conda17")
    with pytest.raises(HarnessError, match="cannot run conda18"):
        postgres.find()
    with pytest.raises(HarnessError, match="ask an administrator to run: apt-get install gcc"):
        system.ensure_packages("gcc")


def test_packaging_is_still_tested_on_the_packaged_server(monkeypatch):
    commands = []
    monkeypatch.setattr(assertions, "pg_config", lambda version: Path(f"checked{version}"))
    monkeypatch.setattr(versions, "pg_config", lambda version: Path(f"plain{version}"))
    monkeypatch.setattr(system, "run", lambda *command, env: commands.append(" ".join(command)))
    monkeypatch.setenv("VERSIONS", "14 15-assert")
    versions.run_tests()
    assert commands == [
        "make test-pgrx test-sql test-releases PG_CONFIG=plain14",
        "make test-pgrx test-sql PG_CONFIG=checked15",
        "make test-sql PYTEST_ARGS=tests/test_install.py PG_CONFIG=plain15",
    ]
    monkeypatch.setenv("VERSIONS", "13-assert")
    with pytest.raises(HarnessError, match="13-assert"):
        versions.run_tests()
