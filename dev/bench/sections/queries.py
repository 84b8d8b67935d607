"""Every workload on every system that can answer it: load, check, then time."""

from collections.abc import Mapping, Sequence
from statistics import fmean, median

from bench import check, database, layers, timing
from bench.context import CACHE, Bench, able
from bench.database import Connection
from bench.results import Case, Cell, Judged, Latency, Ratio, Table
from bench.statement import Statement, for_workload
from bench.systems import (
    GEOGRAPHY,
    GEOMETRY,
    GEOPREFIX,
    SUBDIVIDED,
    SYSTEMS,
    System,
)
from bench.workloads import (
    BUILD_TARGETS,
    MAX_BYTES_PER_ROW,
    SIZE_TARGETS,
    Arguments,
    Pace,
    Targets,
    Workload,
)
from harness.system import say

ROW_SAMPLE = {Pace.FAST: 200, Pace.SLOW: 3, Pace.BULK: 1}  # queries behind the row counts

# Peers by group, under the names of the fields of Targets.
Groups = Mapping[str, Sequence[System]]
POINT_PEERS: Groups = {
    "geography": [GEOGRAPHY],
    "hand_tuned": [system for system in SYSTEMS if system.hand_tuned],
}
SHAPE_PEERS: Groups = {"geometry": [GEOMETRY], "subdivided": [SUBDIVIDED]}

Comparison = tuple[str, Mapping[str, Ratio], Targets]


def run(bench: Bench) -> list[Table]:
    cases = bench.results.cases
    with bench.connect() as conn:
        bench.load(conn, *(s for s in bench.systems if any(able([s], w) for w in bench.workloads)))
        sources = [
            _load_layer(bench, conn, n)
            for n in sorted({w.layer or "" for w in bench.workloads})
            if n
        ]
        for workload in bench.workloads:
            verify(bench, conn, bench.systems, workload)
        empty = {"empty": Statement(conn, "SELECT 1", "prepared")}
        trip = Latency.of(timing.measure(empty, lambda _, n: [{}] * n, bench.effort)["empty"])
        cases += [
            time(bench, conn, bench.systems, w, mode) for w in bench.workloads for mode in w.modes
        ]
        builds = _time_builds(bench, conn)

    sizes = bench.results.index_bytes_per_row
    smaller = {name: Ratio.of([size / sizes[GEOPREFIX.name]]) for name, size in sizes.items()}
    points: list[Comparison] = [(_label(c), c.ratios, c.targets) for c in cases if not c.layer]
    points.append(("index build", _speedups(builds), BUILD_TARGETS))
    points.append(("index size", smaller, SIZE_TARGETS))
    shapes = [(_label(c), c.ratios, c.targets) for c in cases if c.layer]
    rounds = (
        f"{bench.effort.rounds} rounds, at most 3 for join and tag; one for a system whose turn"
        f" takes over {timing.LONG_TURN_SECONDS} s. The exact systems agreed on the rows."
    )
    return [
        _versus("Points: how many times better geoprefix is", points, POINT_PEERS, rounds),
        _versus(
            "Shapes: how many times faster geoprefix is", shapes, SHAPE_PEERS, " ".join(sources)
        ),
        _latencies(cases, trip),
        _indexes(sizes, builds),
    ]


def verify(bench: Bench, conn: Connection, systems: Sequence[System], workload: Workload) -> None:
    say(f"Checking {workload.name}")
    queries = bench.queries(workload, "check", bench.effort.at(workload.pace).checks)
    check.verify(conn, able(systems, workload), workload, queries)


def time(
    bench: Bench, conn: Connection, systems: Sequence[System], workload: Workload, mode: str
) -> Case:
    def draw(stream: str, count: int) -> list[Arguments]:
        return bench.queries(workload, f"{mode} {stream}", count)

    say(f"Timing {workload.name}, {mode}")
    effort = bench.effort.at(workload.pace)
    statements = {s.name: for_workload(conn, s, workload, mode) for s in able(systems, workload)}
    times = timing.measure(statements, draw, effort)
    sample = bench.queries(workload, "sample", ROW_SAMPLE[workload.pace])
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
        ratios=_speedups(times),
        plans={name: statement.plan(sample[0]) for name, statement in statements.items()},
    )


def _time_builds(bench: Bench, conn: Connection) -> dict[str, timing.Rounds]:
    say("Timing index builds")
    statements = {
        s.name: Statement(conn, f"REINDEX INDEX {s.table}_index", "unprepared")
        for s in bench.systems
        if s.name in bench.results.index_bytes_per_row
    }
    return timing.measure(statements, lambda _, n: [{}] * n, bench.effort.at(Pace.BULK))


def _speedups(times: Mapping[str, timing.Rounds]) -> dict[str, Ratio]:
    return {
        name: Ratio.of(timing.speedups(times[GEOPREFIX.name], rounds))
        for name, rounds in times.items()
        if name != GEOPREFIX.name
    }


def _load_layer(bench: Bench, conn: Connection, name: str) -> str:
    """Returns where the shapes came from."""
    layer = layers.load(conn, name, bench.data, CACHE, bench.places)
    for system in bench.systems:
        if system.shapes:
            database.ensure_shapes(conn, system, name, layer.geometries)
            database.warm(conn, system.shape_table(name))
    return f"Layer {name}: {len(layer.geometries):,} shapes, {layer.source}."


def _versus(title: str, comparisons: Sequence[Comparison], groups: Groups, note: str) -> Table:
    """Each group is judged by its best peer."""
    header = ["work"]
    rows: list[list[Cell]] = [[label] for label, _, _ in comparisons]
    for group, peers in groups.items():
        several = len(peers) > 1
        header += [f"than {'the best ' * several}{group.replace('_', '-')}"]
        header += ["which is"] * several + ["target"]
        for row, (_, ratios, targets) in zip(rows, comparisons, strict=True):
            present = [peer.name for peer in peers if peer.name in ratios]
            best = min(present, key=lambda name: ratios[name].median, default=None)
            target = getattr(targets, group)
            row.append(Judged.at_least(ratios[best], target) if best else None)
            row += [best] * several + [target]
    return Table(title, header, rows, note)


def _latencies(cases: Sequence[Case], trip: Latency) -> Table:
    names = [s.name for s in SYSTEMS if any(s.name in case.latencies for case in cases)]
    rows: list[list[Cell]] = []
    for case in cases:
        times = {name: (round(t.median_us), round(t.p99_us)) for name, t in case.latencies.items()}
        rows.append([_label(case), case.median_rows, *map(times.get, names)])
    note = (
        f"These include a round trip, {trip.median_us:.0f} µs when empty. Slower systems run fewer"
        " queries, so their medians are rough and their p99 is nearly their maximum."
    )
    return Table(
        "Microseconds per query: median / p99", ["work", "median rows", *names], rows, note
    )


def _indexes(sizes: Mapping[str, float], builds: Mapping[str, timing.Rounds]) -> Table:
    rows: list[list[Cell]] = []
    for system in SYSTEMS:
        if (size := sizes.get(system.name)) and system.name in builds:
            judged = Judged.at_most(size, MAX_BYTES_PER_ROW) if system is GEOPREFIX else size
            exact = "yes" if system.exact else "no"
            seconds = Latency.of(builds[system.name]).median_us / 1e6
            rows.append([system.name, system.description, exact, judged, seconds])
    note = f"The target is at most {MAX_BYTES_PER_ROW} bytes per row."
    header = ["system", "method", "exact on WGS84", "bytes per row", "median build, s"]
    return Table("Indexes of points", header, rows, note)


def _label(case: Case) -> str:
    return f"{case.workload}, {case.mode}"
