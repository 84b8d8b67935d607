"""SedonaDB and SpatialBench's generator, installed on first use, apart from the tests' packages."""

import hashlib
import importlib
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from types import ModuleType

from bench.context import CACHE
from harness.system import say

REQUIREMENTS = Path(__file__).parents[1] / "requirements.txt"


def module(name: str) -> ModuleType:
    if (path := str(_directory())) not in sys.path:
        sys.path.append(path)
    return importlib.import_module(name)


def program(name: str) -> Path:
    return _directory() / "bin" / name


@cache
def _directory() -> Path:
    recipe = hashlib.sha256(REQUIREMENTS.read_bytes() + sys.version.encode()).hexdigest()
    directory = CACHE / f"packages-{recipe[:12]}"
    if not directory.exists():
        say(f"Installing the Python packages of {REQUIREMENTS}")
        partial = directory.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        pip += ["--no-compile", "--only-binary=:all:", f"--target={partial}"]
        subprocess.run([*pip, f"--requirement={REQUIREMENTS}"], check=True, stdout=sys.stderr)
        partial.rename(directory)
    return directory
