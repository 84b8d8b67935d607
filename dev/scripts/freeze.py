"""Keeps the install script of a release, which every later version is tested against."""

import sys
from pathlib import Path

from harness import ROOT, HarnessError, build, files, system


def freeze(directory: Path) -> Path:
    """Write today's script into `directory`, unless another one has its version already."""
    path, script = directory / f"geoprefix--{build.version()}.sql", build.install_script()
    if path.exists() and path.read_bytes() != script:
        raise HarnessError(
            f"{path.name} is released, and sql/ now differs from it: "
            "raise the version and write an update script, as docs/testing.md describes"
        )
    files.replace(path, script, 0o644)
    return path


if __name__ == "__main__":
    try:
        system.say(f"Wrote {freeze(ROOT / 'tests' / 'released').relative_to(ROOT)}")
    except HarnessError as error:
        sys.exit(f"error: {error}")
