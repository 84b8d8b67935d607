"""The steps behind the Makefile's targets."""

import argparse
import importlib.util
import os
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import ROOT, HarnessError, build, conda, package, pgrx, postgres, system, versions

VENV = ROOT / "target" / "venv"
DESTDIR = Path(os.environ.get("DESTDIR") or "/")


def venv() -> None:
    if not importlib.util.find_spec("ensurepip"):
        system.ensure_packages("python3-venv")
    system.say(f"Installing the Python packages of requirements.txt in {VENV}")
    system.run(sys.executable, "-m", "venv", VENV)
    pip = (VENV / "bin" / "python", "-m", "pip", "--disable-pip-version-check")
    system.run(*pip, "install", "--quiet", "--requirement", "requirements.txt")


def linters() -> None:
    for subcommand, component in (("fmt", "rustfmt"), ("clippy", "clippy")):
        if not system.output("cargo", subcommand, "--version"):
            system.say(f"Installing {component} with rustup")
            system.run("rustup", "component", "add", component)


def shellcheck() -> None:
    program: str | Path = "shellcheck"
    if not shutil.which(program):
        if system.can_have("shellcheck"):
            system.ensure_packages("shellcheck")
        else:
            program = conda.fetch("shellcheck", "shellcheck") / "bin/shellcheck"
    system.run(program, ".ci/run", *sorted(ROOT.glob("dev/*/*.sh")))


def pgrx_test() -> None:
    """Within `make test`, also builds the release library, since each leaves a core idle."""
    installation = pgrx.stage()
    if build.RUN_ID not in os.environ:
        pgrx.test(installation)
        return
    with ThreadPoolExecutor() as pool:
        library = pool.submit(build.build_library, installation)
        pgrx.test(installation)
        library.result()


def install() -> None:
    installation = postgres.find()
    build.install_extension(installation, DESTDIR)
    system.say(f"Installed for PostgreSQL {installation.version}. Run: CREATE EXTENSION geoprefix;")


def uninstall() -> None:
    installation = postgres.find()
    removed = package.uninstall(installation, DESTDIR)
    system.say(f"Removed {len(removed)} files from PostgreSQL {installation.version}")


def pack() -> None:
    for path in package.pack(postgres.find()):
        system.say(f"Wrote {path.relative_to(ROOT)}")


STEPS: dict[str, Callable[[], None]] = {
    "venv": venv,
    "linters": linters,
    "shellcheck": shellcheck,
    "install": install,
    "uninstall": uninstall,
    "package": pack,
    "clippy": lambda: pgrx.clippy(pgrx.stage()),
    "test-versions": versions.run_tests,
    "pgrx-test": pgrx_test,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python3 -m harness", description=__doc__)
    parser.add_argument("step", choices=STEPS)
    try:
        STEPS[parser.parse_args().step]()
    except HarnessError as error:
        sys.exit(f"error: {error}")
