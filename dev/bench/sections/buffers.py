"""Pages read when shared_buffers is much smaller than the data."""

from statistics import fmean, median

from bench import database, timing
from bench.context import Bench
from bench.database import Connection
from bench.results import Cell, Judged, Table
from bench.statement import for_workload
from bench.systems import GEOGRAPHY, GEOMETRY, GEOPREFIX, LATLON, POINT, System
from bench.workloads import Workload
from harness.server import Server
from harness.system import say

BUFFER_BYTES_PER_ROW, LEAST_KILOBYTES = 8, 512


def run(bench: Bench) -> list[Table]:
    if not bench.server:
        say("Skipped: this would restart the given server")
        return []
    systems = bench.among(GEOPREFIX, GEOGRAPHY, GEOMETRY, POINT, LATLON)
    with bench.connect() as conn:
        bench.load(conn, *systems)
        sizes = [sum(database.size(conn, s.table + end) for end in ("", "_index")) for s in systems]
    kilobytes = max(len(bench.points) * BUFFER_BYTES_PER_ROW // 1024, LEAST_KILOBYTES)
    count = 3 * bench.effort.min_queries
    rows: list[list[Cell]] = []
    _restart(bench.server, f"SET shared_buffers = '{kilobytes}kB'")
    with bench.connect() as conn:
        for workload in bench.named("1km", "10km", "100km-count", "nearest"):
            ours, *peers = [_measure(bench, conn, s, workload, count) for s in systems]
            if ours:
                lost = [any(p[i] < ours[i] for p in peers if p) for i in range(2)]
                judged = tuple(Judged(f, "loss" * bad) for f, bad in zip(ours, lost, strict=True))
                rows.append([workload.name, judged, *peers])
    _restart(bench.server, "RESET shared_buffers")
    note = (
        f"shared_buffers is {kilobytes / 1024:.1f} MB, and a table with its index"
        f" {min(sizes) / 2**20:.0f} to {max(sizes) / 2**20:.0f} MB. Each system in turn times"
        f" {count} prepared queries, then counts pages for {count} more."
        " Reads come from the kernel's cache."
    )
    header = ["work", *(system.name for system in systems)]
    return [Table("Small buffers: mean pages read / median µs", header, rows, note)]


def _measure(
    bench: Bench, conn: Connection, system: System, workload: Workload, count: int
) -> tuple[float, float] | None:
    if workload.query not in system.queries:
        return None
    statement = for_workload(conn, system, workload, "prepared")
    timing.turn(statement, bench.queries(workload, "warm-up", bench.effort.min_queries))
    times = timing.turn(statement, bench.queries(workload, "buffers", count))
    plans = [statement.analyze(q) for q in bench.queries(workload, "pages", count)]
    return fmean(plan["Shared Read Blocks"] for plan in plans), median(times)


def _restart(server: Server, change: str) -> None:
    server.psql(f"ALTER SYSTEM {change}")
    server.stop()
    server.start()
