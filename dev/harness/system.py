"""Runs commands and installs the system packages that are missing."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from harness import ROOT, HarnessError, files

CLUSTER_DEFAULTS = Path("/etc/postgresql-common/createcluster.d/geoprefix.conf")
SERVER_PACKAGE = r"postgresql-\d+"
# Left to itself, apt upgrades a server along with its headers, since they share a source package.
INSTALL = ("install", "--no-install-recommends", "-oAPT::Get::Upgrade-By-Source-Package=false")


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def run(*command: str | Path, env: Mapping[str, str] | None = None) -> None:
    """Run a command in the checkout, with `env` added to the environment."""
    try:
        subprocess.run(command, cwd=ROOT, env={**os.environ, **(env or {})}, check=True)
    except FileNotFoundError:
        raise HarnessError(f"{command[0]} is not installed, or not on PATH") from None
    except subprocess.CalledProcessError:
        raise HarnessError(f"failed: {' '.join(map(str, command))}") from None


def output(*command: str | Path) -> str:
    """What a command prints, or nothing if it is absent."""
    if not shutil.which(command[0]):
        return ""
    env = {**os.environ, "LC_ALL": "C"}
    result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    return result.stdout.strip()


def run_as_root(*command: str | Path) -> None:
    run(*(["sudo"] if os.geteuid() else []), *command)


@cache
def can_be_root() -> bool:
    """Whether `run_as_root` works. This is where sudo asks for a password, if it needs one."""
    if not os.geteuid():
        return True
    return (
        bool(shutil.which("sudo")) and not subprocess.run(["sudo", "true"], check=False).returncode
    )


def can_have(*debs: str) -> bool:
    """Whether these Debian packages are installed, or this user may install packages."""
    return has_apt() and (all(map(_is_installed, debs)) or can_be_root())


def has_apt() -> bool:
    return shutil.which("apt-get") is not None and shutil.which("dpkg-query") is not None


@cache
def update_package_lists() -> None:
    say("Updating the package lists")
    _apt_get("update")


def ensure_packages(*debs: str) -> None:
    """Install those of the Debian packages that are missing. Elsewhere, only name them."""
    if not has_apt():
        say(f"This needs your system's equivalent of Debian's {', '.join(debs)}")
        return
    # apt fails instead of waiting when another test process has its lock.
    with files.locked(files.scratch_dir() / "apt.lock"):
        _install_missing(debs)


def _install_missing(debs: tuple[str, ...]) -> None:
    missing = [deb for deb in debs if not _is_installed(deb)]
    if not missing:
        return
    if not can_be_root():
        raise HarnessError(
            f"packages are missing, and you can't use sudo; "
            f"ask an administrator to run: apt-get install {' '.join(missing)}"
        )
    say(f"Installing {', '.join(missing)} with apt-get")
    update_package_lists()
    plan = output("apt-get", "--simulate", *INSTALL, *missing)
    if upgrade := re.search(rf"^Inst ({SERVER_PACKAGE}) \[", plan, re.MULTILINE):
        raise HarnessError(
            f"that would upgrade {upgrade[1]} and restart your databases; "
            f"when it suits you, run: sudo apt-get install {' '.join(missing)}"
        )
    if re.search(rf"^Inst {SERVER_PACKAGE} ", plan, re.MULTILINE):
        with _no_default_cluster():
            _install(*missing)
    else:
        _install(*missing)


def _is_installed(deb: str) -> bool:
    return "installed" in output("dpkg-query", "-W", "-f=${db:Status-Status}\n", deb).split()


def _apt_get(*args: str) -> None:
    # Ubuntu's needrestart would otherwise restart running services.
    quiet = ("DEBIAN_FRONTEND=noninteractive", "NEEDRESTART_SUSPEND=1")
    run_as_root("env", *quiet, "apt-get", "-qq", *args)


def _install(*debs: str) -> None:
    _apt_get(*INSTALL, "--yes", "--no-remove", *debs)


@contextmanager
def _no_default_cluster() -> Iterator[None]:
    """Keep Debian's server package from creating and starting a cluster."""
    run_as_root("mkdir", "-p", CLUSTER_DEFAULTS.parent)
    run_as_root("sh", "-c", f"umask 022; echo 'create_main_cluster = false' >{CLUSTER_DEFAULTS}")
    try:
        yield
    finally:
        run_as_root("rm", "-f", CLUSTER_DEFAULTS)
