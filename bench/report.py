"""Results as Markdown."""

from collections.abc import Callable, Mapping, Sequence

from bench.database import Index
from bench.results import Case, Latency, Ratio, Results
from bench.systems import GEOGRAPHY, GEOMETRY, GEOPREFIX, SUBDIVIDED, SYSTEMS
from bench.workloads import BUILD_TARGETS, MAX_BYTES_PER_ROW, SIZE_TARGETS, Targets

# Peers by group, under the names of the fields of Targets.
Groups = Mapping[str, Sequence[str]]
POINT_PEERS: Groups = {
    "geography": [GEOGRAPHY.name],
    "hand_tuned": [system.name for system in SYSTEMS if system.hand_tuned],
}
SHAPE_PEERS: Groups = {"geometry": [GEOMETRY.name], "subdivided": [SUBDIVIDED.name]}

Comparison = tuple[str, Mapping[str, Ratio], Targets]


def markdown(results: Results) -> str:
    server = ", ".join(f"{name} {value}" for name, value in results.server.items())
    sections = [f"# {results.points:,} points", f"{results.machine}; {server}."]
    sections += [f"Layer {name}: {source}." for name, source in results.layers.items()]
    sections += _indexes(results) + _latencies(results)
    if len(results.indexes) > 1:
        sections += _ratios(results)
    return "\n\n".join(sections)


def _indexes(results: Results) -> list[str]:
    rows = []
    for system in SYSTEMS:
        if index := results.indexes.get(system.name):
            size = f"{index.bytes_per_row:.1f}"
            if system is GEOPREFIX:
                miss = " **miss**" * (index.bytes_per_row > MAX_BYTES_PER_ROW)
                size += f" (target ≤ {MAX_BYTES_PER_ROW}){miss}"
            build = f"{index.build_seconds:.2f}" + " (an earlier run)" * index.reused
            exact = "yes" if system.exact else "no"
            rows.append([system.name, system.description, exact, size, build])
    header = ["system", "method", "exact on WGS84", "bytes per row", "one build, s"]
    return ["## Indexes of points", _table(header, rows)]


def _latencies(results: Results) -> list[str]:
    names = [s.name for s in SYSTEMS if any(s.name in case.latencies for case in results.cases)]
    rows = [
        [_label(case), f"{case.median_rows:,.0f} / {case.mean_rows:,.0f}"]
        + [_latency(case.latencies.get(name)) for name in names]
        for case in results.cases
    ]
    empty = ", ".join(f"{_latency(time)} {mode}" for mode, time in results.round_trips.items())
    return [
        "## Microseconds per query: median / mean / p99",
        _table(["work", "rows: median / mean", *names], rows),
        f"These include an empty round trip of {empty}. Slower systems run fewer queries.",
    ]


def _ratios(results: Results) -> list[str]:
    def by_index(figure: Callable[[Index], float]) -> dict[str, Ratio]:
        ours = figure(results.indexes[GEOPREFIX.name])
        return {name: Ratio.of([figure(index) / ours]) for name, index in results.indexes.items()}

    points: list[Comparison] = [
        (_label(c), c.ratios, c.targets) for c in results.cases if not c.layer
    ]
    points.append(("index build", by_index(lambda i: i.build_seconds), BUILD_TARGETS))
    points.append(("index size", by_index(lambda i: i.bytes_per_row), SIZE_TARGETS))
    shapes = [(_label(c), c.ratios, c.targets) for c in results.cases if c.layer]
    rounds = results.effort.rounds
    fewer = "".join(f" ({c.rounds} for {c.workload})" for c in results.cases if c.rounds < rounds)
    return [
        "## How many times better geoprefix is",
        _versus(points, POINT_PEERS),
        *([_versus(shapes, SHAPE_PEERS)] if shapes else []),
        f"Median (min-max) of {rounds} rounds{fewer}, on the centres that both systems ran."
        " A **miss** is below its target; a **loss** is below 1.",
    ]


def _versus(comparisons: Sequence[Comparison], groups: Groups) -> str:
    """Each group is judged by its best peer."""
    header, rows = ["work"], [[label] for label, _, _ in comparisons]
    for group, peers in groups.items():
        several, title = len(peers) > 1, group.replace("_", "-")
        header += [f"than {'the best ' * several}{title}", "target"] + ["which is"] * several
        for row, (_, ratios, targets) in zip(rows, comparisons, strict=True):
            _, best = min(((ratios[p].median, p) for p in peers if p in ratios), default=(0, ""))
            row += _judged(ratios.get(best), getattr(targets, group)) + [best] * several
    return _table(header, rows)


def _label(case: Case) -> str:
    return f"{case.workload}, {case.mode}"


def _judged(ratio: Ratio | None, target: float | None) -> list[str]:
    if ratio is None:
        return ["", ""]
    text = f"{ratio.median:.2f}"
    if ratio.min < ratio.max:
        text += f" ({ratio.min:.2f}-{ratio.max:.2f})"
    if ratio.median < 1:
        text += " **loss**"
    elif target and ratio.median < target:
        text += " **miss**"
    return [text, f"{target:g}" if target else ""]


def _latency(latency: Latency | None) -> str:
    times = (latency.median_us, latency.mean_us, latency.p99_us) if latency else ()
    return " / ".join(f"{time:,.0f}" for time in times)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Padded, so that it also reads in a terminal."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
