"""File operations that are safe beside other processes."""

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import HarnessError


def make_dirs(path: Path) -> Path:
    """Create `path` so that the server's user can read it, whatever the umask."""
    if not path.is_dir():
        make_dirs(path.parent)
        path.mkdir(exist_ok=True)
        path.chmod(0o755)
    return path


def scratch_dir() -> Path:
    """This user's directory, outside any home that the `postgres` user can't enter."""
    path = make_dirs(Path(f"/var/tmp/geoprefix-{os.geteuid()}"))
    info = path.lstat()
    # Programs are run from here, and anyone can create a name in /var/tmp.
    if not stat.S_ISDIR(info.st_mode) or info.st_uid != os.geteuid() or info.st_mode & 0o022:
        raise HarnessError(f"{path} must be a directory that you own and only you can write")
    return path


@contextmanager
def locked(path: Path) -> Iterator[None]:
    make_dirs(path.parent)
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def replace(path: Path, content: bytes, mode: int) -> None:
    """Swap in a new file: writing in place would crash processes that have it mapped."""
    fresh = make_dirs(path.parent) / f".{path.name}.{os.getpid()}"
    fresh.write_bytes(content)
    fresh.chmod(mode)
    fresh.replace(path)
