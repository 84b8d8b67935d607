"""What the tests of drivers share: plans sent as notices, and running Node.js and Python."""

import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from harness import ROOT, TARGET, files, system
from harness.server import Server, client_env
from tests.support import FORCED

# auto_explain sends a client the plan of the very execution whose rows are compared.
EXPLAINING = {
    "session_preload_libraries": "auto_explain",
    "auto_explain.log_min_duration": "0",
    "auto_explain.log_level": "notice",
    **FORCED,
}
OPTIONS = " ".join(f"-c {name}={setting}" for name, setting in EXPLAINING.items())
SCAN = r"Custom Scan \(GeoprefixScan\)"


def url(server: Server, dbname: str, scheme: str = "postgresql") -> str:
    return f"{scheme}://postgres@/{dbname}?host={server.socket_dir}&port={server.port}"


def node_connection(server: Server, dbname: str) -> dict[str, object]:
    host = str(server.socket_dir)
    return {"host": host, "port": server.port, "user": "postgres", "database": dbname}


@cache
def node_modules() -> Path:
    """Install tests/node/package.json, unless another test process has done so."""
    home, manifest = TARGET / "node", (ROOT / "tests/node/package.json").read_bytes()
    with files.locked(home / "lock"):
        for command, deb in (("node", "nodejs"), ("npm", "npm")):
            if not shutil.which(command):
                system.ensure_packages(deb)
        stamp = home / "installed.json"
        if not stamp.exists() or stamp.read_bytes() != manifest:
            files.replace(home / "package.json", manifest, 0o644)
            flags = ("--no-package-lock", "--ignore-scripts", "--no-audit", "--omit=optional")
            system.run("npm", "install", "--prefix", home, "--no-update-notifier", *flags)
            stamp.write_bytes(manifest)
    return home / "node_modules"


def run_node(*args: str | Path, cwd: Path | None = None, stdin: str = "") -> str:
    return _output(["node", *args], cwd, stdin, {"NODE_PATH": str(node_modules())})


def run_python(*args: str | Path, cwd: Path) -> str:
    return _output([sys.executable, *args], cwd, "", {})


def _output(command: list[str | Path], cwd: Path | None, stdin: str, env: dict[str, str]) -> str:
    done = subprocess.run(
        command,
        cwd=cwd,
        input=stdin,
        env=client_env() | env,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
