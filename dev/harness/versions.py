"""Finds a PostgreSQL of a given major version, and gets it if it is missing."""

import os
import shutil
from pathlib import Path

from harness import HarnessError, assertions, files, postgres, system
from harness.postgres import Installation

ASSERT = "-assert"
PACKAGING_TESTS = "tests/test_install.py"
# conda-forge's PostGIS for an older server would hold that server back to an old minor release.
CONDA_POSTGIS = {18: "postgis=3.6"}


def find(version: int) -> Installation:
    """A private copy of that version."""
    return postgres.stage(pg_config(version))


def pg_config(version: int) -> Path:
    """$PG14_CONFIG and the like, else a packaged server, else one from conda-forge."""
    if named := os.environ.get(f"PG{version}_CONFIG"):
        return Path(named)
    debian = postgres.DEBIAN_ROOT / str(version)
    for prefix in (debian, Path(f"/usr/pgsql-{version}")):
        if (prefix / "bin/postgres").exists():
            return prefix / "bin/pg_config"

    package = f"postgresql-{version}"
    if system.has_apt() and not (conda_prefix(version) / "bin/postgres").exists():
        with files.locked(files.scratch_dir() / "apt.lock"):
            system.update_package_lists()
        if system.output("apt-cache", "madison", package):
            system.ensure_packages(package)
            return debian / "bin/pg_config"
    return fetch(version) / "bin/pg_config"


def conda_prefix(version: int) -> Path:
    return files.scratch_dir() / "conda" / f"pg{version}"


def fetch(version: int) -> Path:
    """Get from conda-forge whichever of the server and its PostGIS is missing from its prefix."""
    prefix = conda_prefix(version)
    wanted = [f"postgresql={version}", *filter(None, [CONDA_POSTGIS.get(version)])]
    with files.locked(files.make_dirs(prefix.parent) / "lock"):
        if all(any(prefix.glob(f"conda-meta/{spec.replace('=', '-')}.*")) for spec in wanted):
            return prefix
        installer = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
        if not installer:
            raise HarnessError(
                f"PostgreSQL {version} is missing: install it and set PG{version}_CONFIG to its "
                "pg_config, or install micromamba so that it can be fetched from conda-forge"
            )
        system.say(f"Installing {' and '.join(wanted)} from conda-forge in {prefix}")
        verb = "install" if (prefix / "conda-meta").exists() else "create"
        source = ("--override-channels", "--channel", "conda-forge", *wanted)
        system.run(installer, verb, "--yes", "--quiet", "--prefix", prefix, *source)
    return prefix


def ensure_peers(server: Installation) -> None:
    """Install the extensions that the tests compare with, if we know where the server is from."""
    if server.bindir.is_relative_to(postgres.DEBIAN_ROOT):
        postgres.ensure_peers(server.version)
    elif server.bindir.is_relative_to(conda_prefix(server.version)):
        fetch(server.version)


def run_tests() -> None:
    """The tests that need a server, on each of $VERSIONS, or else on the default one.

    `15-assert` is PostgreSQL 15 with assertions. It stands in for the packaged 15, which then
    runs only the tests of packaging, since a package for it has another name and dependencies.
    """
    wanted = os.environ.get("VERSIONS", "").split()
    supported = {f"{version}{kind}" for version in postgres.VERSIONS for kind in ("", ASSERT)}
    if unknown := set(wanted) - supported:
        raise HarnessError(f"VERSIONS has {', '.join(sorted(unknown))}, which is not supported")
    everything = ("test-pgrx", "test-sql")
    runs: list[tuple[Path, tuple[str, ...]]] = []
    for name in wanted:
        version = name.removesuffix(ASSERT)
        if name == version:
            runs.append((pg_config(int(version)), everything))
            continue
        runs.append((assertions.pg_config(int(version)), everything))
        if version not in wanted:
            runs.append((pg_config(int(version)), ("test-sql", f"PYTEST_ARGS={PACKAGING_TESTS}")))
    for chosen, targets in runs or [(postgres.find().pg_config, everything)]:
        system.say(f"Testing on {system.output(chosen, '--version')}, of {chosen}")
        system.run("make", *targets, f"PG_CONFIG={chosen}")
