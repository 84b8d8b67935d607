"""What a query costs in pages and CPU time, which a busy machine disturbs less than the clock."""

import json
from dataclasses import dataclass
from typing import Any

from bench.database import Connection
from bench.statement import Statement
from bench.workloads import Arguments

TICKS_PER_SECOND = 100  # the unit of /proc/<pid>/stat


@dataclass(frozen=True)
class Cost:
    pages: float  # found in shared buffers or read, while executing
    cpu_ms: float  # of planning and executing
    plan: dict[str, Any]  # the top node


def measure(conn: Connection, statement: Statement, queries: list[Arguments]) -> Cost:
    """The mean cost of a statement of `conn` over the queries, with the plan of the last."""
    options = b"(ANALYZE, BUFFERS, TIMING off, FORMAT json) "
    start = cpu_seconds(conn)
    texts = [statement.plan(arguments, options) for arguments in queries]
    seconds = cpu_seconds(conn) - start
    plans = [json.loads(text)[0]["Plan"] for text in texts]
    pages = sum(plan["Shared Hit Blocks"] + plan["Shared Read Blocks"] for plan in plans)
    return Cost(pages / len(plans), seconds * 1e3 / len(plans), plans[-1])


def cpu_seconds(conn: Connection) -> float:
    """The backend's CPU time, plus that of the server's ended processes, such as its workers."""
    postmaster = _stat(conn, conn.info.backend_pid)[1]
    ticks = sum(map(int, _stat(conn, int(postmaster))[13:15]))  # cutime and cstime
    # Linux updates the running time when a process sleeps, and otherwise only at each tick.
    conn.execute("SELECT pg_sleep(0.001)")
    nanoseconds = int(proc_file(conn, conn.info.backend_pid, "schedstat").split()[0])
    return nanoseconds / 1e9 + ticks / TICKS_PER_SECOND


def proc_file(conn: Connection, pid: int, name: str) -> str:
    """Read by the server, which may be on another machine."""
    [(text,)] = conn.execute("SELECT pg_read_file(%s)", [f"/proc/{pid}/{name}"])
    return str(text)


def _stat(conn: Connection, pid: int) -> list[str]:
    """The fields that follow the program's name."""
    return proc_file(conn, pid, "stat").rpartition(")")[2].split()
