"""Ordinary queries on clustered data with default settings, in search of plans that go wrong."""

from collections import Counter

import psycopg

from bench import cost, database, delivery_tables, points
from bench.check import CheckError
from bench.context import Bench
from bench.cost import Cost
from bench.database import Connection
from bench.delivery_queries import SEARCHES, Search
from bench.delivery_tables import OURS, PEER
from bench.results import Cell, Judged, Table
from bench.statement import Statement
from bench.workloads import Arguments
from harness.system import say

PLANS = ("custom", "generic")
PARAMETERS: Arguments = {"day": 1, "meters": 10_000, "rows": 20}  # beside the centre
CENTRES = 6
SHARE = 4  # of the run's points
TIMEOUT_SECONDS = 5
MAX_SLOWDOWN = 2


def run(bench: Bench) -> list[Table]:
    size = len(bench.points) // SHARE
    data = delivery_tables.generate(bench.places, size)
    centres = points.centres(data, CENTRES, "delivery").tolist()
    queries: list[Arguments] = [{"lon": lon, "lat": lat, **PARAMETERS} for lon, lat in centres]
    rows: list[list[Cell]] = []
    with bench.connect() as ours, bench.connect() as peer:
        for extension in ("postgis", "btree_gist"):
            peer.execute(f"CREATE EXTENSION IF NOT EXISTS {extension} SCHEMA public")
        for conn, dialect in ((ours, OURS), (peer, PEER)):
            say(f"Loading {size:,} rows for {dialect.name}")
            delivery_tables.load(conn, dialect, data)
            database.use_defaults(conn)
            database.configure(conn, statement_timeout=f"{TIMEOUT_SECONDS}s")
        for search in SEARCHES:
            for plan in PLANS:
                rows.append(
                    [search.title, plan, *_cells(*compare(ours, peer, search, plan, queries))]
                )
    header = ["query", "plan", "pages", "times as many", "CPU ms", "times as long"]
    note = (
        f"geoprefix / PostGIS, with PostgreSQL's default planner settings. Means of {len(queries)}"
        " centres, or one run of a bulk query. CPU time is that of `EXPLAIN ANALYZE`, with planning"
        f" and parallel workers. The target is at most {MAX_SLOWDOWN} times PostGIS's figure. A"
        f" query is stopped after {TIMEOUT_SECONDS} s."
    )
    return [Table(f"A delivery application: {size:,} rows", header, rows, note)]


def compare(
    ours: Connection, peer: Connection, search: Search, plan: str, queries: list[Arguments]
) -> tuple[Cost | None, Cost | None]:
    """Our cost and the peer's, or None for one that ran out of time."""
    queries = queries[:1] if search.bulk else queries
    answers: list[list[Counter[str]]] = []
    costs: list[Cost | None] = []
    for conn, template in ((ours, search.ours), (peer, search.peer)):
        database.configure(conn, plan_cache_mode=f"force_{plan}_plan")
        statement = Statement(conn, template, "prepared")
        try:
            answers.append([Counter(statement.rows(arguments)) for arguments in queries])
            costs.append(cost.measure(conn, statement, queries))
        except psycopg.errors.QueryCanceled:
            costs.append(None)
    if search.same_rows and answers[1:] and answers[0] != answers[1]:
        raise CheckError(f"delivery, {search.title}, {plan} plan: rows differ from PostGIS's")
    return costs[0], costs[1]


def _cells(ours: Cost | None, peer: Cost | None) -> list[Cell]:
    pages = tuple(side.pages if side else "stopped" for side in (ours, peer))
    times = tuple(side.cpu_ms if side else "stopped" for side in (ours, peer))
    if not ours or not peer:
        return [pages, None, times, "**miss**" if peer else None]
    return [
        pages,
        Judged.at_most(ours.pages / peer.pages, MAX_SLOWDOWN),
        times,
        Judged.at_most(ours.cpu_ms / peer.cpu_ms, MAX_SLOWDOWN),
    ]
