"""Finds a PostgreSQL of a given major version, and gets it if it is missing."""

import os
import shutil
from pathlib import Path

from harness import HarnessError, assertions, files, postgres, system
from harness.postgres import Installation

ASSERT = "-assert"
PACKAGING_TESTS = "tests/test_install.py"


def find(version: int) -> Installation:
    """A private copy of that version."""
    return postgres.stage(pg_config(version))


def pg_config(version: int) -> Path:
    """$PG14_CONFIG and the like, else a packaged server, else one from conda-forge."""
    if named := os.environ.get(f"PG{version}_CONFIG"):
        return Path(named)
    debian = postgres.DEBIAN_ROOT / str(version)
    fetched = files.scratch_dir() / "conda" / f"pg{version}"
    for prefix in (debian, Path(f"/usr/pgsql-{version}"), fetched):
        if (prefix / "bin/postgres").exists():
            return prefix / "bin/pg_config"

    package = f"postgresql-{version}"
    if system.has_apt():
        with files.locked(files.scratch_dir() / "apt.lock"):
            system.update_package_lists()
        if system.output("apt-cache", "madison", package):
            system.ensure_packages(package)
            return debian / "bin/pg_config"

    installer = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
    if not installer:
        raise HarnessError(
            f"PostgreSQL {version} is missing: install it and set PG{version}_CONFIG to its "
            "pg_config, or install micromamba so that it can be fetched from conda-forge"
        )
    system.say(f"Installing PostgreSQL {version} from conda-forge in {fetched}")
    files.make_dirs(fetched.parent)
    source = ("--override-channels", "--channel", "conda-forge", f"postgresql={version}")
    system.run(installer, "create", "--yes", "--quiet", "--prefix", fetched, *source)
    return fetched / "bin/pg_config"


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
