"""The private memory that a scan adds to its backend."""

import re
import select
import time
from dataclasses import astuple, dataclass

from bench import cost, database
from bench.check import CheckError
from bench.context import Bench
from bench.database import Connection
from bench.results import Cell, Table
from bench.statement import Statement
from bench.systems import GEOPREFIX
from bench.workloads import SCAN

TABLE, CENTRE = GEOPREFIX.table, "zkey(77.2, 28.6)"  # Delhi
RADIUS = f"SELECT count(id) FROM {TABLE} WHERE zkey_dwithin(at, {CENTRE}, {{}})"
RESTARTS = f"""SELECT count(id) FROM (SELECT at AS centre FROM {TABLE} LIMIT {{}}) p,
    LATERAL (SELECT id FROM {TABLE} WHERE zkey_dwithin(at, centre, 100) OFFSET 0) t"""
STREAM = f"SELECT count(id) FROM (SELECT id FROM {TABLE} ORDER BY at <-> {CENTRE} OFFSET 0) t"
SAMPLE_SECONDS = 0.002


@dataclass(frozen=True)
class Usage:
    rows: int
    kilobytes: int
    ms: float


def run(bench: Bench) -> list[Table]:
    restarts = [len(bench.points) // share for share in (1_000, 100, 5)]
    cases = [
        *((f"{km:,} km", RADIUS.format(km * 1_000), "4MB") for km in (100, 1_000, 15_000)),
        *((f"{count:,} restarts at 100 m", RESTARTS.format(count), "4MB") for count in restarts),
        *(("whole table, nearest first", STREAM, work_mem) for work_mem in ("1MB", "64MB")),
    ]
    with bench.connect() as monitor:
        bench.load(monitor, GEOPREFIX)
        rows: list[list[Cell]] = [
            [label, work_mem, *astuple(measure(bench, monitor, query, work_mem))]
            for label, query, work_mem in cases
        ]
    note = (
        f"Peak RssAnon, sampled every {SAMPLE_SECONDS * 1e3:g} ms, above that of a new backend that"
        " has run one small query. Other plans are disabled."
    )
    return [Table("Memory of a scan", ["query", "work_mem", "rows", "added kB", "ms"], rows, note)]


def measure(bench: Bench, monitor: Connection, query: str, work_mem: str) -> Usage:
    """Run a query that counts rows in a new backend, while `monitor` watches its memory."""
    with bench.connect() as conn:
        others = {f"enable_{kind}": "off" for kind in ("seqscan", "bitmapscan", "sort", "memoize")}
        database.configure(conn, work_mem=work_mem, **others)
        if SCAN not in (plan := Statement(conn, query, "unprepared").plan({})) or "Sort" in plan:
            raise CheckError(f"memory: not a plain {SCAN}\n{plan}")
        conn.execute(RADIUS.format(100))
        pg, pid = conn.pgconn, conn.info.backend_pid
        base = peak = _kilobytes(monitor, pid)
        start = time.perf_counter()
        pg.send_query(query.encode())
        while pg.is_busy():
            select.select([pg.socket], [], [], SAMPLE_SECONDS)
            peak = max(peak, _kilobytes(monitor, pid))
            pg.consume_input()
        elapsed = time.perf_counter() - start
        [result] = [result for result in iter(pg.get_result, None) if result]
        if not result.ntuples:
            raise CheckError(f"memory: {result.error_message.decode(errors='replace')}")
        return Usage(int(result.get_value(0, 0) or 0), peak - base, elapsed * 1e3)


def _kilobytes(monitor: Connection, pid: int) -> int:
    status = cost.proc_file(monitor, pid, "status")
    return int(re.findall(r"RssAnon:\s*(\d+)", status)[0])
