"""Installs the script of a released version, or a made-up one, beside today's library."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from harness import ROOT, build, files
from harness.client import Connection
from harness.server import Server


@dataclass(frozen=True)
class Release:
    version: str
    script: str

    def __str__(self) -> str:
        return self.version

    def plus(self, sql: str) -> "Release":
        """A made-up release whose script ends with one more statement."""
        return replace(self, script=f"{self.script}\n{sql};")


RELEASED = [
    Release(path.stem.removeprefix("geoprefix--"), path.read_text())
    for path in sorted((ROOT / "tests" / "released").glob("geoprefix--*.sql"))
]
CURRENT = Release(build.version(), build.install_script().decode())


@contextmanager
def offered(server: Server, release: Release, step: str = "") -> Iterator[str]:
    """Make a script installable, and yield the version to name in CREATE EXTENSION.

    That version is an alias, because the release may have the same number as today's script.
    ALTER EXTENSION UPDATE runs `step` to reach the real number, then the real update scripts.
    """
    directory, alias = server.installation.extension_dir, uuid.uuid4().hex
    scripts = {
        directory / f"geoprefix--{alias}.sql": release.script,
        directory / f"geoprefix--{alias}--{release.version}.sql": step,
    }
    try:
        for path, sql in scripts.items():
            files.replace(path, sql.encode(), 0o644)
        yield alias
    finally:
        for path in scripts:
            path.unlink(missing_ok=True)


def install(server: Server, conn: Connection, release: Release) -> None:
    """Replace the database's extension with `release`, and don't update it."""
    with offered(server, release) as version:
        conn.execute(f"DROP EXTENSION geoprefix; CREATE EXTENSION geoprefix VERSION '{version}'")
