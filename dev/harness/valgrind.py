"""A throwaway server under valgrind's memcheck."""

import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import DEV, TARGET, HarnessError, files, system
from harness.postgres import Installation
from harness.server import Server, make_server_dir

LOG = TARGET / "valgrind.log"
# Loading LLVM alone would take most of a minute.
SETTINGS = {"jit": "off", "statement_timeout": "10min"}
REPORT = re.compile(r"REPORT-BEGIN\n(.*?)==\d+== REPORT-END", re.DOTALL)
# The server's own path has the project's name in it too.
OUR_FRAME = re.compile(r"geoprefix\.so|geoprefix(_core)?::")


@contextmanager
def server(installation: Installation, settings: dict[str, str]) -> Iterator[Server]:
    """Keeps every report in `LOG`, and fails at the end if any has a frame of ours."""
    if not shutil.which("valgrind"):
        system.ensure_packages("valgrind")
    directory = make_server_dir()
    try:
        launcher = _write_launcher(installation, directory)
        with Server(installation, settings | SETTINGS, launcher=launcher) as running:
            yield running
        logs = [path.read_text(errors="replace") for path in directory.glob("*.log")]
    finally:
        shutil.rmtree(directory, ignore_errors=True)
    LOG.write_text("".join(logs))
    reports = [report for log in logs for report in REPORT.findall(log)]
    ours = list(filter(OUR_FRAME.search, reports))
    system.say(f"memcheck: {len(logs)} processes, {len(reports)} reports, {len(ours)} in geoprefix")
    if ours:
        raise HarnessError(f"memcheck found errors, all listed in {LOG}. The first:\n{ours[0]}")


def _write_launcher(installation: Installation, directory: Path) -> Path:
    # The server's user may be unable to read the checkout.
    suppressions = directory / "valgrind.supp"
    files.replace(suppressions, (DEV / "harness" / suppressions.name).read_bytes(), 0o644)
    command = (
        shutil.which("valgrind") or "valgrind",
        "--quiet",
        "--vgdb=no",
        "--leak-check=no",
        "--num-callers=50",
        "--error-markers=REPORT-BEGIN,REPORT-END",
        f"--suppressions={suppressions}",
        f"--log-file={directory}/%p.log",
        str(installation.bindir / "postgres"),
    )
    launcher = directory / "postgres"
    files.replace(launcher, f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n'.encode(), 0o755)
    return launcher
