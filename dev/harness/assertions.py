"""Builds a PostgreSQL with assertions from the system's source package.

Packaged servers leave out PostgreSQL's own checks of locks, pins, memory and plan nodes.
"""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import HarnessError, files, postgres, system
from harness.postgres import Installation

APT_DIR = Path("/etc/apt")
BUILD_PACKAGES = ("gcc", "libc6-dev", "make", "perl", "bison", "flex", "bzip2", "zlib1g-dev")
CONFIGURE = ("--enable-cassert", "--without-readline", "--without-icu", "CFLAGS=-O1 -g1")
CONTRIB = (
    "amcheck",
    "auto_explain",
    "btree_gin",
    "btree_gist",
    "citext",
    "cube",
    "dblink",
    "earthdistance",
    "file_fdw",
    "pageinspect",
    "pg_buffercache",
    "pg_stat_statements",
    "pg_trgm",
    "pg_visibility",
    "postgres_fdw",
)


def root() -> Path:
    return files.scratch_dir() / "assertions"


def home(version: int) -> Path:
    """Holds the unpacked `source`, the installed `server` and `build.log`."""
    return root() / f"pg{version}"


def pg_config(version: int) -> Path:
    """The server with assertions, which is built the first time and whenever its recipe changes."""
    prefix = home(version) / "server"
    stamp, recipe = prefix / "recipe", " ".join([*CONFIGURE, *CONTRIB])
    with files.locked(home(version) / "lock"):
        if not stamp.exists() or stamp.read_text() != recipe:
            _build(version, prefix)
            stamp.write_text(recipe)
        _link_peers(version, prefix / "bin/pg_config")
    return prefix / "bin/pg_config"


def packaged(installation: Installation) -> Installation:
    """The packaged server whose libraries one with assertions borrows, or else the same one."""
    if not installation.origin.is_relative_to(root()):
        return installation
    return postgres.find(postgres.DEBIAN_ROOT / f"{installation.version}/bin/pg_config")


def source_entries(text: str) -> str:
    """Turn apt's entries for binary packages into ones for sources, in either of its formats."""
    text = re.sub(r"(?m)^\s*deb-src\s.*\n?", "", text)
    text = re.sub(r"(?m)^\s*deb(?=\s)", "deb-src", text)
    return re.sub(r"(?mi)^Types:.*", "Types: deb-src", text)


def _build(version: int, prefix: Path) -> None:
    if not system.has_apt():
        raise HarnessError(
            f"{version}-assert needs apt: build PostgreSQL with --enable-cassert yourself, "
            "and set PG_CONFIG to its pg_config"
        )
    system.ensure_packages(*BUILD_PACKAGES)
    source, log = home(version) / "source", home(version) / "build.log"
    for stale in (source, prefix):
        shutil.rmtree(stale, ignore_errors=True)
    _unpack_source(f"postgresql-{version}", files.make_dirs(source))

    system.say(f"Building PostgreSQL {version} with assertions; this takes some minutes. See {log}")
    make = ("make", f"--jobs={os.cpu_count() or 1}")
    steps = [
        (f"{source}/configure", f"--prefix={prefix}", *CONFIGURE),
        make,
        (*make, "install"),
        *((*make, "-C", f"contrib/{module}", "install") for module in CONTRIB),
    ]
    # PostgreSQL's makefiles would take our own make's variables, and its depth, for theirs.
    inherited = ("MAKEFLAGS", "MAKELEVEL", "MFLAGS", "DESTDIR", "PG_CONFIG")
    env = {name: value for name, value in os.environ.items() if name not in inherited}
    with tempfile.TemporaryDirectory(dir=home(version)) as objects, log.open("w") as output:
        for command in steps:
            done = subprocess.run(
                command,
                cwd=objects,
                env=env,
                stdout=output,
                stderr=output,
                umask=0o022,
                check=False,
            )
            if done.returncode:
                raise HarnessError(f"failed: {' '.join(command)}; see {log}")


def _unpack_source(package: str, target: Path) -> None:
    """Fetch with a private copy of apt's sources and lists, which leaves the system's alone."""
    system.say(f"Fetching the source of {package} with apt-get")
    with tempfile.TemporaryDirectory() as scratch:
        private = Path(scratch)
        # As root, apt downloads under an account of its own.
        private.chmod(0o755)
        parts = files.make_dirs(private / "sources.list.d")
        for pattern in ("sources.list", "sources.list.d/*.list", "sources.list.d/*.sources"):
            for path in APT_DIR.glob(pattern):
                (private / path.relative_to(APT_DIR)).write_text(source_entries(path.read_text()))
        options = (
            f"-oDir::Etc::SourceList={private / 'sources.list'}",
            f"-oDir::Etc::SourceParts={parts}",
            f"-oDir::State::Lists={files.make_dirs(private / 'lists')}",
            f"-oDir::Cache={files.make_dirs(private / 'cache')}",
        )

        def apt_get(*arguments: str) -> bool:
            command = ("apt-get", "-qq", *options, *arguments)
            return subprocess.run(command, cwd=private, check=False).returncode == 0

        # A repository that has no sources fails to update, and does no harm.
        apt_get("update")
        listing = system.output("apt-cache", *options, "showsrc", "--only-source", package)
        offered = re.findall(r"(?m)^Version: (\S+)", listing)
        # Testing the release that is installed makes the assertions the only difference.
        installed = system.output("dpkg-query", "-W", "-f=${source:Version}", package)
        for release in sorted(offered, key=lambda release: release != installed):
            if apt_get("source", "--download-only", "--tar-only", f"{package}={release}"):
                # Leave out Debian's patches, which move the server's folders.
                upstream = release.rpartition("-")[0]
                archive = min(private.glob(f"{package}_{upstream}.orig.tar.*"))
                flags = ("--strip-components=1", "--no-same-owner")
                system.run("tar", "-xf", archive, "-C", target, *flags)
                return
    raise HarnessError(f"apt could not fetch the source of {package}; is that version packaged?")


def _link_peers(version: int, built: Path) -> None:
    """Lend it the packaged PostGIS and q3c, which load in any build of their major version."""
    postgres.ensure_peers(version)
    ours = postgres.find(built)
    lender = packaged(ours)
    for theirs, target in (
        (lender.directory("pkglibdir"), ours.directory("pkglibdir")),
        (lender.extension_dir, ours.extension_dir),
    ):
        for peer in postgres.PEERS:
            for path in theirs.glob(f"{peer}*"):
                if not (link := target / path.name).is_symlink():
                    link.symlink_to(path)
