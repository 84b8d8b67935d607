"""The delivery application's PostGIS queries, in search of any that our indexes slow down.

Both sides read the very same tables, statistics and GiST indexes. The side without our indexes
drops them in a transaction, which it rolls back after each turn.
"""

import re
from collections import Counter
from dataclasses import dataclass, replace
from statistics import median
from time import perf_counter

import psycopg

from bench import database, delivery_tables, in_server, points
from bench.check import CheckError
from bench.context import Bench
from bench.database import Connection
from bench.delivery_queries import SEARCHES, Search
from bench.delivery_tables import PEER
from bench.results import Cell, Judged, Ratio, Table
from bench.sections.delivery import CENTRES, PARAMETERS, PLANS, SHARE, TIMEOUT_SECONDS
from bench.statement import Statement, text_rows
from bench.workloads import Arguments
from harness.system import say

MAX_SLOWDOWN = 1.2
SECONDS_PER_CASE = 1  # after which no round starts, unless the case looks like a miss
ROUNDS_FOR_A_MISS = 3

PLAIN = ("shops", "customers", "stores", "drivers", "orders", "restaurants")
INDEXED = {
    **dict.fromkeys(PLAIN, "zkey_postgis(at)"),
    "branches": "tenant, zkey_postgis(at)",
    "history": "zkey_postgis(at), seen",
    "legacy": f"zkey_postgis({PEER.position})",
}
CREATE = "".join(f"CREATE INDEX {table}_keys ON {table} ({on});" for table, on in INDEXED.items())
DROP = "DROP INDEX " + ", ".join(f"{table}_keys" for table in INDEXED)


@dataclass(frozen=True)
class Turn:
    seconds: float  # for one query, on average
    answers: list[Counter[str]] | None  # None if it ran out of time


@dataclass(frozen=True)
class Case:
    title: str
    plan: str
    uses_keys: bool
    rounds: list[tuple[Turn, Turn]]  # with our indexes, and without

    @property
    def slowdown(self) -> Ratio:
        return Ratio.of([ours.seconds / theirs.seconds for ours, theirs in self.rounds])


def run(bench: Bench) -> list[Table]:
    data = delivery_tables.generate(bench.places, len(bench.points) // SHARE)
    centres = points.centres(data, CENTRES, "delivery").tolist()
    queries: list[Arguments] = [{"lon": lon, "lat": lat, **PARAMETERS} for lon, lat in centres]
    dialect = replace(PEER, name="unchanged", more_indexes=CREATE)
    with bench.connect() as keyed, bench.connect() as alone:
        for extension in ("postgis", "btree_gist"):
            keyed.execute(f"CREATE EXTENSION IF NOT EXISTS {extension} SCHEMA public")
        say(f"Loading {len(data):,} rows")
        delivery_tables.load(keyed, dialect, data)
        path = f"{delivery_tables.schema(dialect, len(data))}, public"
        for conn in (keyed, alone):
            database.use_defaults(conn)
            database.configure(conn, search_path=path, statement_timeout=f"{TIMEOUT_SECONDS}s")
        cases = [
            compare(keyed, alone, search, plan, queries, bench.effort.rounds)
            for search in SEARCHES
            for plan in PLANS
        ]
    cases.sort(key=lambda case: -case.slowdown.median)
    header = ["query", "plan", "reads our index", "with / without", "times as long"]
    note = (
        "The same SQL with and without indexes on `zkey_postgis`, worst first, with PostgreSQL's"
        f" default settings, JIT included. Times are means of {CENTRES} centres through a client,"
        f" or one run of a bulk query. The target is at most {MAX_SLOWDOWN} times as long. The rows"
        f" agree, unless a query was stopped, which counts as {TIMEOUT_SECONDS} s."
    )
    title = f"A delivery application on PostGIS: {len(data):,} rows"
    return [Table(title, header, [_row(case) for case in cases], note)]


def compare(
    keyed: Connection,
    alone: Connection,
    search: Search,
    plan: str,
    queries: list[Arguments],
    rounds: int,
) -> Case:
    queries = queries[:1] if search.bulk else queries
    for conn in (keyed, alone):
        database.configure(conn, plan_cache_mode=f"force_{plan}_plan")
    ours, theirs = (Statement(conn, search.peer, "prepared") for conn in (keyed, alone))
    explained = ours.plan(queries[0])
    uses_keys = any(f"{table}_keys" in explained for table in INDEXED)
    case = Case(search.title, plan, uses_keys, [])
    start = perf_counter()
    for number in range(1, rounds + 1):
        with keyed.transaction(force_rollback=True):
            our_turn = _turn(ours, queries)
        with alone.transaction(force_rollback=True):
            alone.execute(DROP)
            their_turn = _turn(theirs, queries)
        case.rounds.append((our_turn, their_turn))
        if our_turn.answers is None or their_turn.answers is None:
            break
        if our_turn.answers != their_turn.answers:
            raise CheckError(f"{search.title}, {plan} plan: the index changes the rows")
        is_in_doubt = case.slowdown.median > MAX_SLOWDOWN and number < ROUNDS_FOR_A_MISS
        if perf_counter() - start > SECONDS_PER_CASE and not is_in_doubt:
            break
    return case


def _turn(statement: Statement, queries: list[Arguments]) -> Turn:
    # Dropping the indexes empties the caches of plans and catalogs, so fill them off the clock.
    statement.plan(queries[0])
    try:
        runs = [statement.run(arguments) for arguments in queries]
    except psycopg.errors.QueryCanceled:
        return Turn(TIMEOUT_SECONDS, None)
    answers = [Counter(map(_rounded, text_rows(result))) for _, result in runs]
    return Turn(sum(nanoseconds for nanoseconds, _ in runs) / len(runs) / 1e9, answers)


def _rounded(row: str) -> str:
    """An average's last digits depend on the order of its rows."""
    return re.sub(r"\d+\.\d+", lambda number: f"{float(number[0]) + 1e-11:.7f}", row)


def _row(case: Case) -> list[Cell]:
    times = tuple(
        "stopped"
        if any(turn.answers is None for turn in side)
        else in_server.duration(median(turn.seconds for turn in side))
        for side in zip(*case.rounds, strict=True)
    )
    slowdown = Judged.at_most(case.slowdown, MAX_SLOWDOWN)
    if times[0] == "stopped":
        slowdown = Judged(case.slowdown, "unknown" if times[1] == "stopped" else "miss")
    return [case.title, case.plan, "yes" if case.uses_keys else "no", times, slowdown]
