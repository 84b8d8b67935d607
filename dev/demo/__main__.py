"""Loads the places into a throwaway server, then shows a tour or opens a prompt."""

import argparse
import signal
import subprocess
import sys
from pathlib import Path

from harness import HarnessError, build, postgres, versions
from harness.server import Server, client_env
from harness.system import say

HERE = Path(__file__).parent


def psql(server: Server, *args: str) -> int:
    command = [str(server.installation.bindir / "psql"), "-d", server.dsn(), *args]
    return subprocess.run(command, cwd=HERE, env=client_env(), check=False).returncode


def run_script(server: Server, name: str) -> None:
    if psql(server, "-Xq", "--echo-all", "-P", "pager=off", "-v", "ON_ERROR_STOP=1", "-f", name):
        raise HarnessError(f"dev/demo/{name} failed")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m demo", description=__doc__)
    parser.add_argument("--psql", action="store_true", help="open a prompt instead of the tour")
    prompt = parser.parse_args().psql

    if not prompt:
        try:
            # Before staging, which links only the extensions that are there already.
            versions.ensure_peers(postgres.find(), ["postgis"])
        except HarnessError as error:
            say(f"PostGIS can't be installed: {error}")
    installation = postgres.stage()
    build.install_extension(installation)
    say(f"Starting a throwaway PostgreSQL {installation.version}")
    with Server(installation) as server:
        run_script(server, "load.sql")
        if prompt:
            say(r"Try \d places or \i tour.sql. The server is removed when you quit.")
            # Ctrl-C is for cancelling psql's query.
            signal.signal(signal.SIGINT, lambda *_: None)
            psql(server)
        else:
            run_script(server, "tour.sql")
            if (installation.extension_dir / "postgis.control").exists():
                run_script(server, "postgis.sql")
            else:
                say("This PostgreSQL has no PostGIS, so the tour leaves out postgis.sql.")
    say("The server is removed. For a prompt on this data, run: make psql")


if __name__ == "__main__":
    try:
        main()
    except HarnessError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
