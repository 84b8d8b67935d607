"""Time geoprefix beside its peers, on a throwaway server unless given a running one."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import psycopg

from bench import database, layers, places, points, report, timing
from bench.check import CheckError
from bench.run import run
from bench.systems import GEOPREFIX, POSTGIS, SYSTEMS
from bench.workloads import COUNTRIES, WORKLOADS
from harness import TARGET, HarnessError, build, postgres
from harness.server import Server
from harness.system import ensure_packages, say

OUTPUT = TARGET / "bench"
CACHE = OUTPUT / "cache"
BUFFER_BYTES_PER_ROW = 160  # holds any one system's table and index


def main() -> None:
    options = _options()
    systems = [s for s in SYSTEMS if s is GEOPREFIX or s.name in (options.systems or [s.name])]
    workloads = [w for w in WORKLOADS if w.name in (options.only or [w.name])]
    systems = [s for s in systems if any(w.query in s.queries for w in workloads)]
    names = sorted({w.layer for w in workloads if w.layer})
    packages = {package for system in systems for package in system.packages}
    if COUNTRIES in names:
        packages.update(POSTGIS)  # repairs the downloaded ones
    effort = timing.QUICK if options.quick else timing.FULL

    say(f"Generating {options.points:,} points")
    towns = places.load(options.data, CACHE)
    data = points.generate(towns, options.points)
    with (
        _server(options.dsn, packages, options.points * len(systems)) as dsn,
        database.connect(dsn, options.points) as conn,
    ):
        shapes = {name: layers.load(conn, name, options.data, CACHE, towns) for name in names}
        results = run(conn, data, shapes, systems, workloads, effort)

    print(report.markdown(results))
    OUTPUT.mkdir(parents=True, exist_ok=True)
    path = OUTPUT / time.strftime("%Y%m%d-%H%M%S.json")
    path.write_text(json.dumps(asdict(results), indent=2) + "\n")
    say(f"Wrote {path}")


@contextmanager
def _server(dsn: str | None, packages: set[str], rows: int) -> Iterator[str]:
    if dsn is not None:
        yield dsn
        return
    version = postgres.find().version
    ensure_packages(*sorted(package.format(version=version) for package in packages))
    installation = postgres.stage()
    build.install_extension(installation)
    megabytes = 128 + rows * BUFFER_BYTES_PER_ROW // 2**20
    settings = {"shared_buffers": f"{megabytes}MB", "max_wal_size": "4GB", "autovacuum": "off"}
    with Server(installation, settings) as server:
        yield server.dsn()


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    systems, workloads = [s.name for s in SYSTEMS], [w.name for w in WORKLOADS]
    add("--points", type=_count, default=1_000_000, metavar="N", help="default: %(default)s")
    add("--quick", action="store_true", help="fewer and shorter rounds")
    add("--only", type=_names(workloads), metavar="WORKLOAD,...", help=", ".join(workloads))
    add(
        "--systems",
        type=_names(systems),
        metavar="NAME,...",
        help=", ".join(systems) + "; geoprefix always runs",
    )
    add(
        "--data",
        type=Path,
        metavar="DIR",
        help="holds places.csv.gz, and perhaps countries.geojson.gz and urban_areas.geojson.gz;"
        " default: download places and countries, and generate urban areas",
    )
    add(
        "--dsn",
        help="a superuser's connection to a server that has the extensions' files;"
        f" tables are loaded once and kept in the database {database.DATABASE}",
    )
    return parser.parse_args()


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def _names(known: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = [name.strip() for name in text.split(",")]
        for name in names:
            if name not in known:
                raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(known)}")
        return names

    return parse


if __name__ == "__main__":
    try:
        main()
    except (
        CheckError,
        HarnessError,
        OSError,
        psycopg.Error,
        subprocess.CalledProcessError,
    ) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
