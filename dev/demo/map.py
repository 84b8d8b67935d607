"""Serves examples/map on the demo's data, from a throwaway server."""

import argparse
import shutil
import subprocess
import sys
import tarfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import ROOT, TARGET, HarnessError, build, files, postgres, system
from harness.server import Server, client_env

EXAMPLE = ROOT / "examples/map"
MAPLIBRE_VERSION = "5.24.2"


def maplibre() -> Path:
    """The folder that holds MapLibre's script and style sheet, fetched from npm the first time."""
    home = TARGET / f"maplibre-gl-{MAPLIBRE_VERSION}"
    with files.locked(home / "lock"):
        missing = [n for n in ("maplibre-gl.js", "maplibre-gl.css") if not (home / n).exists()]
        if missing:
            if not shutil.which("npm"):
                system.ensure_packages("npm")
            # The bundle is complete, so none of the package's dependencies is needed.
            package = f"maplibre-gl@{MAPLIBRE_VERSION}"
            system.run("npm", "pack", package, "--pack-destination", home, "--loglevel=error")
            with tarfile.open(home / f"{home.name}.tgz") as archive:
                for name in missing:
                    member = archive.extractfile(f"package/dist/{name}")
                    assert member
                    files.replace(home / name, member.read(), 0o644)
    return home


def load(server: Server, dbname: str = "postgres") -> None:
    """Fill a database that has no geoprefix yet with the places, the layers and map.sql."""
    psql = [server.installation.bindir / "psql", "-Xq", "-d", server.dsn(dbname)]
    scripts = ["-f", "load.sql", "-f", "layers.sql", "-f", str(EXAMPLE / "map.sql")]
    command = [*map(str, psql), "-v", "ON_ERROR_STOP=1", *scripts]
    if subprocess.run(command, cwd=Path(__file__).parent, env=client_env(), check=False).returncode:
        raise HarnessError("the map's data did not load")


@contextmanager
def serve(dsn: str, maplibre_dir: Path, port: int = 0) -> Iterator[str]:
    """Run the example's web server, and give its URL."""
    command = [sys.executable, str(EXAMPLE / "server.py"), dsn, str(maplibre_dir), f"--port={port}"]
    with subprocess.Popen(command, env=client_env(), stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            if not (url := process.stdout.readline().strip()):
                raise HarnessError("the map's web server did not start")
            yield url
        finally:
            process.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m demo.map", description=__doc__)
    parser.add_argument("--port", type=int, default=0, help="by default, any free port")
    parser.add_argument("--screenshot", type=Path, help="save a picture of a search, and stop")
    args = parser.parse_args()

    maplibre_dir = maplibre()
    installation = postgres.stage()
    build.install_extension(installation)
    system.say(f"Starting a throwaway PostgreSQL {installation.version}")
    with Server(installation) as server:
        load(server)
        with serve(server.dsn(), maplibre_dir, args.port) as url:
            if args.screenshot:
                from demo import browser

                browser.screenshot(url, args.screenshot)
            else:
                system.say(f"Open {url} in a browser. Ctrl-C stops and removes the server.")
                threading.Event().wait()


if __name__ == "__main__":
    try:
        main()
    except HarnessError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
