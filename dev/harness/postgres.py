"""Finds a PostgreSQL installation and makes private copies of it."""

import hashlib
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import ROOT, HarnessError, conda, files, system

VERSIONS = range(14, 19)
DEBIAN_ROOT = Path("/usr/lib/postgresql")
# The extensions that the tests compare with, and the end of the name of each one's Debian package.
PEERS = {"postgis": "postgis-3", "q3c": "q3c"}


@dataclass(frozen=True)
class Installation:
    version: int
    """The major version."""
    pg_config: Path
    origin: Path
    """The pg_config of the installation that this one is a copy of, or its own."""

    @property
    def bindir(self) -> Path:
        return self.pg_config.parent

    @property
    def extension_dir(self) -> Path:
        return self.directory("sharedir") / "extension"

    def directory(self, name: str) -> Path:
        """One of pg_config's directories, such as `pkglibdir`."""
        return Path(system.output(self.pg_config, f"--{name}"))


def find(pg_config: Path | None = None) -> Installation:
    """The installation named, else $PG_CONFIG's, else the system's, installed if need be."""
    chosen = pg_config or os.environ.get("PG_CONFIG") or _system_pg_config()
    match = re.match(r"PostgreSQL (\d+)", system.output(chosen, "--version"))
    if not match:
        raise HarnessError(
            f"cannot run {chosen}: install PostgreSQL {VERSIONS[0]} to {VERSIONS[-1]} "
            "with its server headers, and set PG_CONFIG to its pg_config"
        )
    version = int(match[1])
    if version not in VERSIONS:
        raise HarnessError(f"{chosen} is PostgreSQL {version}, not {VERSIONS[0]} to {VERSIONS[-1]}")
    bindir = Path(system.output(chosen, "--bindir"))
    if bindir.is_relative_to(DEBIAN_ROOT):
        _ensure_debian_server(version)
    return Installation(version, bindir / "pg_config", bindir / "pg_config")


def stage(pg_config: Path | None = None, *, purpose: str = "release") -> Installation:
    """A private copy of an installation, one for each checkout and `purpose`.

    PostgreSQL finds its files relative to its programs, so copying those and linking the rest
    gives an installation that an extension can be added to without touching the original.
    """
    source = find(pg_config)
    digest = hashlib.sha256(f"{ROOT}:{source.pg_config}".encode()).hexdigest()[:8]
    root = files.scratch_dir() / f"pg{source.version}-{purpose}-{digest}"

    def moved(path: Path) -> Path:
        return root / path.relative_to("/")

    names = ("libdir", "pkglibdir", "sharedir", "includedir", "includedir-server")
    linked = {source.extension_dir, *map(source.directory, names)}
    real = {path for leaf in (source.bindir, *linked) for path in (leaf, *leaf.parents)}
    with files.locked(root / "lock"):
        _copy_programs(source.bindir, moved(source.bindir), {path: moved(path) for path in linked})
        for directory in linked:
            _link_entries(directory, moved(directory), skip=real)

    copy = Installation(source.version, moved(source.pg_config), source.pg_config)
    for name in ("pkglibdir", "sharedir"):
        if not copy.directory(name).resolve().is_relative_to(root.resolve()):
            raise HarnessError(f"the installation of {source.pg_config} is not relocatable")
    return copy


def ensure_peers(version: int, peers: Sequence[str] = tuple(PEERS)) -> None:
    """Install Debian's server of that version, with the extensions to compare with."""
    _ensure_debian_server(version)
    system.ensure_packages(*(f"postgresql-{version}-{PEERS[peer]}" for peer in peers))


def debian_packages(version: int) -> tuple[str, str]:
    return f"postgresql-{version}", f"postgresql-server-dev-{version}"


def _system_pg_config() -> Path:
    """Debian's newest server, or conda-forge's for a user who can't install what that lacks."""
    if not system.has_apt():
        return Path(shutil.which("pg_config") or "pg_config")
    present = [v for v in VERSIONS if (DEBIAN_ROOT / f"{v}/bin/postgres").exists()]
    if not system.can_have(*debian_packages(max(present, default=VERSIONS[-1]))):
        return conda.pg_config(VERSIONS[-1])
    version = max(present) if present else _debian_default_version()
    _ensure_debian_server(version)
    return DEBIAN_ROOT / f"{version}/bin/pg_config"


def _debian_default_version() -> int:
    system.update_package_lists()
    depends = system.output("apt-cache", "depends", "postgresql")
    match = re.search(r"Depends: postgresql-(\d+)", depends)
    if not match or int(match[1]) not in VERSIONS:
        raise HarnessError("apt offers no supported PostgreSQL: install one and set PG_CONFIG")
    return int(match[1])


def _ensure_debian_server(version: int) -> None:
    system.ensure_packages(*debian_packages(version))


def _copy_programs(source: Path, target: Path, moves: dict[Path, Path]) -> None:
    for program in filter(Path.is_file, source.iterdir()):
        copy, modified = target / program.name, program.stat().st_mtime_ns
        if not copy.exists() or copy.stat().st_mtime_ns != modified:
            files.replace(copy, _repoint(program.read_bytes(), moves), 0o755)
            os.utime(copy, ns=(modified, modified))


def _repoint(program: bytes, moves: dict[Path, Path]) -> bytes:
    """Rewrite compiled-in paths that are followed by room for the new ones.

    conda pads its paths with zeros when it installs, which defeats PostgreSQL's own relocation.
    """
    for old, new in moves.items():
        replacement = bytes(new) + b"\0"
        program = program.replace(bytes(old).ljust(len(replacement), b"\0"), replacement)
    return program


def _link_entries(source: Path, target: Path, skip: set[Path]) -> None:
    for link in files.make_dirs(target).iterdir():
        if link.is_symlink() and not link.exists():
            link.unlink()
    for entry in source.glob("*"):
        link = target / entry.name
        # A link to an installed geoprefix would let a test build overwrite it.
        if entry not in skip and not entry.name.startswith("geoprefix") and not link.is_symlink():
            link.symlink_to(entry)
