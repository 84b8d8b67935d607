"""Finds a PostgreSQL of a given major version, and gets it if it is missing."""

import os
import uuid
from collections.abc import Sequence
from pathlib import Path

from harness import HarnessError, assertions, build, conda, files, postgres, system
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
    debian, redhat = postgres.DEBIAN_ROOT / str(version), Path(f"/usr/pgsql-{version}")
    if (redhat / "bin/postgres").exists():
        return redhat / "bin/pg_config"
    packages = postgres.debian_packages(version)
    if (debian / "bin/postgres").exists() and system.can_have(*packages):
        return debian / "bin/pg_config"
    if not conda.server_prefix(version).exists() and system.can_have(*packages):
        with files.locked(files.scratch_dir() / "apt.lock"):
            system.update_package_lists()
        if system.output("apt-cache", "madison", packages[0]):
            system.ensure_packages(*packages)
            return debian / "bin/pg_config"
    return conda.pg_config(version)


def ensure_peers(server: Installation, peers: Sequence[str] = tuple(postgres.PEERS)) -> None:
    """Install the extensions to compare with, if we know where the server is from."""
    if server.bindir.is_relative_to(postgres.DEBIAN_ROOT):
        postgres.ensure_peers(server.version, peers)
    elif server.bindir.is_relative_to(conda.server_prefix(server.version)):
        conda.pg_config(server.version)


def run_tests() -> None:
    """The tests that need a server, on each of $VERSIONS, or else on the default one.

    `15-assert` is PostgreSQL 15 with assertions. It stands in for the packaged 15, which then
    runs only the tests of packaging, since a package for it has another name and dependencies.
    The earlier releases are built for the first version alone.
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
    run_id = {build.RUN_ID: os.environ.get(build.RUN_ID) or uuid.uuid4().hex}
    for number, (chosen, targets) in enumerate(runs or [(postgres.find().pg_config, everything)]):
        system.say(f"Testing on {system.output(chosen, '--version')}, of {chosen}")
        releases = ["test-releases"] * (number == 0)
        system.run("make", *targets, *releases, f"PG_CONFIG={chosen}", env=run_id)
