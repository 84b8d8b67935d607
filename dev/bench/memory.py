"""The private memory that a scan adds to its backend."""

import re
import select
import time
from dataclasses import dataclass

from bench import cost, database
from bench.check import CheckError
from bench.context import Bench
from bench.database import Connection
from bench.statement import Statement
from bench.systems import GEOPREFIX
from bench.workloads import SCAN

WARM_UP = f"SELECT count(id) FROM {GEOPREFIX.table} WHERE zkey_dwithin(at, zkey(77.2, 28.6), 100)"
SAMPLE_SECONDS = 0.002


@dataclass(frozen=True)
class Usage:
    rows: int
    kilobytes: int
    ms: float


def measure(bench: Bench, monitor: Connection, query: str, work_mem: str) -> Usage:
    """Run a query that counts rows in a new backend, while `monitor` watches its memory."""
    with bench.connect() as conn:
        others = {f"enable_{kind}": "off" for kind in ("seqscan", "bitmapscan", "sort", "memoize")}
        database.configure(conn, work_mem=work_mem, **others)
        if SCAN not in (plan := Statement(conn, query, "unprepared").plan({})) or "Sort" in plan:
            raise CheckError(f"memory: not a plain {SCAN}\n{plan}")
        conn.execute(WARM_UP)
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
