"""The same number of rows from a table ten times as large."""

from concurrent.futures import ThreadPoolExecutor
from statistics import median

from bench import check, database, points, timing
from bench.context import Bench
from bench.database import Connection
from bench.places import Floats
from bench.results import Cell, Judged, Ratio, Table
from bench.sections import growth_inputs
from bench.statement import Statement, for_workload
from bench.systems import GEOGRAPHY, GEOPREFIX, System
from bench.timing import Rounds
from bench.workloads import BY_NAME, GROWTH, MAX_GROWTH_SLOWDOWN, Arguments, circle
from harness.system import say

WORK = (
    ("radius, 20 rows", "1km", 20),
    ("radius, 1,000 rows", "100km", 1_000),
    ("count(*), 1,000 rows", "100km-count", 1_000),
    ("nearest 10", "nearest", 10),
)
REACH = f"""SELECT at <-> zkey({{lon}}, {{lat}}) FROM {GEOPREFIX.table}
            ORDER BY 1 OFFSET {{rows}}::int - 1 LIMIT 2"""


def run(bench: Bench) -> list[Table]:
    return [_more_points(bench), growth_inputs.table(bench)]


def _more_points(bench: Bench) -> Table:
    systems = bench.among(GEOPREFIX, GEOGRAPHY)
    more = points.generate(bench.places, GROWTH * len(bench.points))
    count, rounds = 2 * bench.effort.min_queries, bench.effort.rounds
    rows: list[list[Cell]] = []
    with bench.connect() as small, database.connect(bench.dsn, len(more)) as large:
        _load(bench.dsn, large, systems, more)
        bench.load(small, *systems)
        for label, name, matches in WORK:
            say(f"Timing {label}")
            workload, conns = BY_NAME[name], (small, large)
            draws = [
                _circles(conn, data, label, matches, count * (rounds + 1))
                for conn, data in zip(conns, (bench.points, more), strict=True)
            ]
            check.verify(large, systems, workload, draws[1][:3])
            statements = {
                (s.name, size): for_workload(conn, s, workload, "prepared")
                for s in systems
                for size, conn in enumerate(conns)
            }
            times: dict[tuple[str, int], Rounds] = {key: [] for key in statements}
            for start in range(0, len(draws[0]), count):
                for key, statement in statements.items():
                    times[key].append(timing.turn(statement, draws[key[1]][start : start + count]))
            row: list[Cell] = [label]
            for system in systems:
                before, after = (times[system.name, size][1:] for size in (0, 1))  # after a warm-up
                ratio = Ratio.of(timing.speedups(before, after))
                row.append(tuple(round(median(map(median, t))) for t in (before, after)))
                row.append(
                    Judged.at_most(ratio, MAX_GROWTH_SLOWDOWN) if system is GEOPREFIX else ratio
                )
            rows.append(row)
    header = ["work", *(h for s in systems for h in (f"{s.name}, µs", "times as long"))]
    note = (
        f"Each radius is chosen to hold that many rows of its table. Prepared; {rounds} rounds of"
        f" {count} queries. The target is at most {MAX_GROWTH_SLOWDOWN} times as long."
    )
    return Table(f"Growth: {len(bench.points):,} / {len(more):,} points", header, rows, note)


def _load(dsn: str, conn: Connection, systems: list[System], data: Floats) -> None:
    """Unlogged and two at once, since these builds are long."""

    def load(system: System) -> None:
        with database.connect(dsn, len(data)) as own:
            database.ensure_points(own, system, data, logged=False)

    database.copy_points(conn, "source", data)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(load, sorted(systems, key=lambda system: system is not GEOGRAPHY)))
    conn.execute("DROP TABLE source")
    for system in systems:
        # While one table loaded, its snapshot kept the other's pages from being all-visible.
        conn.execute(f"VACUUM (FREEZE) {system.table}")
        database.warm(conn, system.table)


def _circles(conn: Connection, data: Floats, stream: str, rows: int, count: int) -> list[Arguments]:
    """Each ends halfway between the last row wanted and the next."""
    reach, circles = Statement(conn, REACH, "unprepared"), []
    for lon, lat in points.centres(data, count, stream).tolist():
        inside, outside = map(float, reach.rows({"lon": lon, "lat": lat, "rows": rows}))
        circles.append(circle((inside + outside) / 2, lon, lat))
    return circles
