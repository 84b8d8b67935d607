"""Fetches programs from conda-forge, for a system that has no package of them or a user who
may not install one."""

import shutil
from pathlib import Path

from harness import HarnessError, files, system

# conda-forge's PostGIS for an older server would hold that server back to an old minor release.
POSTGIS = {18: "postgis=3.6"}


def prefix(name: str) -> Path:
    return files.scratch_dir() / "conda" / name


def fetch(name: str, *packages: str) -> Path:
    """Install the packages, such as `postgresql=17`, unless the prefix of that name has them."""
    folder = prefix(name)
    with files.locked(files.make_dirs(folder.parent) / "lock"):
        if all(any(folder.glob(f"conda-meta/{spec.replace('=', '-')}[.-]*")) for spec in packages):
            return folder
        installer = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
        if not installer:
            raise HarnessError(
                f"{' and '.join(packages)} must be installed, "
                "or else micromamba, which can fetch it from conda-forge"
            )
        system.say(f"Installing {' and '.join(packages)} from conda-forge in {folder}")
        verb = "install" if (folder / "conda-meta").exists() else "create"
        source = ("--override-channels", "--channel", "conda-forge", *packages)
        system.run(installer, verb, "--yes", "--quiet", "--prefix", folder, *source)
    return folder


def server_prefix(version: int) -> Path:
    return prefix(f"pg{version}")


def pg_config(version: int) -> Path:
    """That of conda-forge's PostgreSQL, which is fetched with its PostGIS if it is missing."""
    packages = (f"postgresql={version}", *filter(None, [POSTGIS.get(version)]))
    return fetch(server_prefix(version).name, *packages) / "bin/pg_config"
