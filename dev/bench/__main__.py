"""Time geoprefix beside its peers, on a throwaway server unless given a running one."""

import argparse
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import psycopg

from bench import database, places, points, report, timing
from bench.check import CheckError
from bench.context import CACHE, OUTPUT, Bench, JoinOptions
from bench.joins.data import ALL_TRIPS
from bench.joins.queries import JOINS
from bench.joins.sides import INDEXED, SIDES, UNINDEXED
from bench.results import Results
from bench.sections import SECTIONS
from bench.sections.points import WORKS as POINT_ROWS
from bench.sections.postgis import ROWS as POSTGIS_ROWS
from bench.shape_works import ROWS as SHAPE_ROWS
from bench.systems import GEOPREFIX, POSTGIS, SYSTEMS
from bench.workloads import COUNTRIES, GROWTH, WORKLOADS
from harness import HarnessError, build, postgres
from harness.server import Server
from harness.system import ensure_packages, say

POINTS, QUICK_POINTS = 1_000_000, 200_000
ROWS_BY_SECTION = {
    "points": [*POINT_ROWS],
    "shapes": [*SHAPE_ROWS],
    "postgis": [*POSTGIS_ROWS],
    "joins": [*JOINS],
}
ROWS = [row for rows in ROWS_BY_SECTION.values() for row in rows]
BUFFER_BYTES_PER_ROW = 130  # holds the average system's table and index
ZONE_ROWS = 500_000  # the joins' zones take as much room as this many rows


def main() -> None:
    options = _options()
    count = options.points or (QUICK_POINTS if options.quick else POINTS)
    sections = options.sections or [s for s in SECTIONS if not (options.quick and s == "growth")]
    if (options.only or options.rows) and not options.sections:
        sections = ["queries"] * bool(options.only)
        for section, its_rows in ROWS_BY_SECTION.items():
            sections += [section] * any(row in its_rows for row in options.rows or ())
    rows = options.rows or ROWS
    systems = [s for s in SYSTEMS if s is GEOPREFIX or s.name in (options.systems or [s.name])]
    workloads = [w for w in WORKLOADS if w.name in (options.only or [w.name])]
    packages = {package for system in systems for package in system.packages}
    if "queries" in sections and any(w.layer == COUNTRIES for w in workloads):
        packages.update(POSTGIS)  # repairs the downloaded ones
    if {*ROWS_BY_SECTION, "tenants", "zones", "delivery", "postgis-delivery"} & set(sections):
        packages.update(POSTGIS)
    effort = timing.QUICK if options.quick else timing.FULL
    has_tenfold = bool({"growth", "tenants"} & set(sections))
    tables = len(systems) + 1 + 3 * GROWTH * has_tenfold + 3 * ("postgis" in sections)

    trips = options.trips or (QUICK_POINTS if options.quick else POINTS)
    joins = JoinOptions(trips, options.sides, options.timeout)
    buffered = count * tables
    if "joins" in sections:
        # The sections run one after another, so they can share the buffers.
        buffered = max(buffered * (len(sections) > 1), len(joins.sides) * (trips + ZONE_ROWS))

    say(f"Generating {count:,} points")
    towns = places.load(options.data, CACHE)
    data = points.generate(towns, count)
    directory = OUTPUT / time.strftime("%Y%m%d-%H%M%S")
    with _server(options.dsn, packages, buffered) as dsn:
        with database.connect(dsn, count) as conn:
            database.ensure_extensions(conn, systems)
            database.copy_points(conn, "source", data)
            results = Results(count, _machine(), database.describe(conn), effort)
        bench = Bench(
            dsn, options.data, towns, data, systems, workloads, rows, effort, joins, results
        )
        for name in (name for name in SECTIONS if name in sections):
            say(f"Section {name}")
            start = time.perf_counter()
            results.tables += SECTIONS[name](bench)
            results.seconds[name] = time.perf_counter() - start
            report.write(results, directory)

    print(report.markdown(results))
    say(f"Wrote {directory}")


def _machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    return ", ".join(
        [f"{platform.system()} {platform.machine()}", *models[:1], f"{os.cpu_count()} cores"]
    )


@contextmanager
def _server(dsn: str | None, packages: set[str], rows: int) -> Iterator[str]:
    if dsn is not None:
        yield dsn
        return
    version = postgres.find().version
    ensure_packages(*sorted(package.format(version=version) for package in packages))
    installation = postgres.stage()
    build.install_extension(installation)
    settings = {
        "shared_buffers": f"{128 + rows * BUFFER_BYTES_PER_ROW // 2**20}MB",
        "max_wal_size": "4GB",
        "checkpoint_timeout": "1h",
        "autovacuum": "off",
    }
    with Server(installation, settings) as server:
        yield server.dsn()


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    systems, workloads = [s.name for s in SYSTEMS], [w.name for w in WORKLOADS]
    add("--points", type=_count, metavar="N", help=f"default: {POINTS}")
    add("--quick", action="store_true", help=f"shorter rounds, {QUICK_POINTS} points, no growth")
    add("--sections", type=_names(list(SECTIONS)), metavar="NAME,...", help=", ".join(SECTIONS))
    add(
        "--only",
        type=_names(workloads),
        metavar="WORKLOAD,...",
        help=", ".join(workloads) + "; implies --sections queries unless that is given",
    )
    add(
        "--rows",
        type=_names(ROWS),
        metavar="ROW,...",
        help=", ".join(ROWS) + "; implies their sections unless --sections is given",
    )
    add(
        "--systems",
        type=_names(systems),
        metavar="NAME,...",
        help=", ".join(systems)
        + "; geoprefix always runs, and so does every peer in points and shapes",
    )
    add("--trips", type=_trips, metavar="N", help=f"in joins; default: {POINTS}, most: {ALL_TRIPS}")
    add(
        "--sides",
        type=_names(SIDES),
        default=SIDES,
        metavar="SIDE,...",
        help=", ".join(SIDES) + "; in joins, where the first two are geoprefix",
    )
    add(
        "--timeout",
        type=_seconds,
        default=30,
        metavar="SECONDS",
        help="cuts off a query of joins in PostgreSQL; default: 30",
    )
    add(
        "--data",
        type=Path,
        metavar="DIR",
        help="holds places.csv.gz, and perhaps countries, urban_areas and rivers as .geojson.gz;"
        " default: download places and countries, and generate the rest",
    )
    add(
        "--dsn",
        help="a superuser's connection to a server that has the extensions' files;"
        f" tables are loaded once and kept in the database {database.DATABASE}",
    )
    options = parser.parse_args()
    if not {UNINDEXED, INDEXED} & set(options.sides):
        parser.error(f"--sides needs {UNINDEXED} or {INDEXED}")
    return options


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 2_000:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 2000 or more")
    return int(text)


def _trips(text: str) -> int:
    if (count := _count(text)) > ALL_TRIPS:
        raise argparse.ArgumentTypeError(f"{text!r} is more than SpatialBench's {ALL_TRIPS} trips")
    return count


def _seconds(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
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
