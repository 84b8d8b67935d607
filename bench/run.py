"""One run: load, check, then time."""

import os
import platform
from collections.abc import Mapping, Sequence
from statistics import fmean, median

from bench import check, database, timing
from bench.database import Connection
from bench.layers import Layer
from bench.places import Floats
from bench.points import centres
from bench.results import Case, Latency, Ratio, Results
from bench.statement import Statement, for_workload
from bench.systems import GEOPREFIX, System
from bench.timing import Effort
from bench.workloads import MODES, Arguments, Pace, Workload
from harness.system import say

ROW_SAMPLE = {Pace.FAST: 500, Pace.SLOW: 5, Pace.BULK: 1}  # queries behind the row counts


def run(
    conn: Connection,
    points: Floats,
    layers: Mapping[str, Layer],
    systems: Sequence[System],
    workloads: Sequence[Workload],
    effort: Effort,
) -> Results:
    indexes = _load(conn, points, layers, systems)

    entrants = [(w, [system for system in systems if w.query in system.queries]) for w in workloads]
    for workload, able in entrants:
        say(f"Checking {workload.name}")
        checks = effort.at(workload.pace).checks
        check.verify(conn, able, workload, _queries(workload, points, "check", checks))

    return Results(
        points=len(points),
        machine=f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        server=database.describe(conn),
        effort=effort,
        round_trips=_round_trips(conn, effort),
        indexes=indexes,
        layers={
            name: f"{len(layer.geometries):,} shapes, {layer.source}"
            for name, layer in layers.items()
        },
        cases=[
            _case(conn, points, able, w, mode, effort.at(w.pace))
            for w, able in entrants
            for mode in w.modes
        ],
    )


def _load(
    conn: Connection, points: Floats, layers: Mapping[str, Layer], systems: Sequence[System]
) -> dict[str, database.Index]:
    """Make and warm every table, and return the indexes of points."""
    database.ensure_extensions(conn, systems)
    indexes: dict[str, database.Index] = {}
    tables = set()
    for system in systems:
        indexes.setdefault(
            system.borrows or system.name, database.ensure_points(conn, system, points)
        )
        tables.add(system.table)
        for name, layer in layers.items():
            if system.shapes:
                database.ensure_shapes(conn, system, name, layer.geometries)
                tables.add(system.shape_table(name))
    for table in tables:
        database.warm(conn, table)
    conn.execute("CHECKPOINT")
    return indexes


def _queries(workload: Workload, points: Floats, stream: str, count: int) -> list[Arguments]:
    drawn = centres(points, count, f"{workload.name} {stream}")
    return [workload.arguments(lon, lat) for lon, lat in drawn.tolist()]


def _round_trips(conn: Connection, effort: Effort) -> dict[str, Latency]:
    statements = {mode: Statement(conn, "SELECT 1", mode) for mode in MODES}
    times = timing.measure(statements, lambda _, count: [{}] * count, effort)
    return {mode: Latency.of(rounds) for mode, rounds in times.items()}


def _case(
    conn: Connection,
    points: Floats,
    systems: Sequence[System],
    workload: Workload,
    mode: str,
    effort: Effort,
) -> Case:
    def draw(stream: str, count: int) -> list[Arguments]:
        return _queries(workload, points, f"{mode} {stream}", count)

    say(f"Timing {workload.name}, {mode}")
    statements = {system.name: for_workload(conn, system, workload, mode) for system in systems}
    times = timing.measure(statements, draw, effort)
    sample = _queries(workload, points, "sample", ROW_SAMPLE[workload.pace])
    listing = for_workload(conn, GEOPREFIX, workload, mode, workload.identity)
    rows = [listing.run(arguments)[1].ntuples for arguments in sample]
    return Case(
        workload=workload.name,
        layer=workload.layer,
        mode=mode,
        rounds=effort.rounds,
        median_rows=median(rows),
        mean_rows=fmean(rows),
        targets=workload.targets,
        latencies={name: Latency.of(rounds) for name, rounds in times.items()},
        ratios={
            name: Ratio.of(timing.speedups(times[GEOPREFIX.name], rounds))
            for name, rounds in times.items()
            if name != GEOPREFIX.name
        },
        plans={name: statement.plan(sample[0]) for name, statement in statements.items()},
    )
