"""How many range partitions a small query visits, and what the others cost it."""

import json
from dataclasses import replace
from itertools import pairwise
from statistics import median
from typing import Any

from bench import database, timing
from bench.check import CheckError
from bench.context import Bench
from bench.database import Connection
from bench.points import centres
from bench.results import Cell, Judged, Table
from bench.statement import for_workload
from bench.systems import GEOPREFIX
from bench.workloads import BY_NAME, GROWTH, MAX_GROWTH_SLOWDOWN, MODES, circle

PARTITIONS, METERS, SAMPLE = 16, 20_000, 300
MANY, QUICK_MANY = 400, 40  # partitions, and then ten times as many
ROWS_IN_MANY, PLANNED = 100_000, 9
PARTITIONED = replace(GEOPREFIX, name="partitioned")
# Where neighbouring points have distant keys.
SEAMS = {
    "London": (-0.1276, 51.5072),
    "(0, 0)": (0, 0),
    "(180, 0)": (180, 0),
    "North Pole": (0, 90),
}
LOCKS = """SELECT count(DISTINCT relation) FROM pg_locks
           WHERE pid = pg_backend_pid() AND relation <> 'pg_locks'::regclass"""


def run(bench: Bench) -> list[Table]:
    return [_visited(bench), _planning(bench)]


def _visited(bench: Bench) -> Table:
    places = [*SEAMS.values(), *centres(bench.points, SAMPLE, "partitions").tolist()]
    queries = [circle(METERS, lon, lat) for lon, lat in places]
    rows: list[list[Cell]] = []
    with bench.connect() as conn:
        bench.load(conn, GEOPREFIX)
        _load(conn, PARTITIONS, len(bench.points))
        # A custom plan would only repeat the pruning of an unprepared query.
        database.configure(conn, plan_cache_mode="force_generic_plan")
        for mode in MODES:
            whole, parts = (
                for_workload(conn, s, BY_NAME["10km"], mode) for s in (GEOPREFIX, PARTITIONED)
            )
            for arguments in queries:
                if parts.rows(arguments) != whole.rows(arguments):
                    raise CheckError(f"partitions, {mode}: counts differ for {arguments}")
            visits = [_visits(parts.analyze(arguments)) for arguments in queries]
            at_seams, beside_points = visits[: len(SEAMS)], visits[len(SEAMS) :]
            rows.append([mode, median(beside_points), max(beside_points), *at_seams])
        conn.execute(f"DROP TABLE {PARTITIONED.table}")
    note = (
        f"{PARTITIONS} range partitions of equal size. The median and maximum are of {SAMPLE}"
        " centres beside points; the named ones lie on seams of the key. The prepared query has a"
        " generic plan, pruned as it runs."
    )
    title = f"Partitions visited by a {METERS // 1000} km query"
    return Table(title, ["query", "median", "maximum", *SEAMS], rows, note)


def _planning(bench: Bench) -> Table:
    fewer = QUICK_MANY if bench.effort is timing.QUICK else MANY
    counts, workload = (fewer, GROWTH * fewer), BY_NAME["1km"]
    queries = bench.queries(workload, "planning", PLANNED)
    milliseconds: list[float] = []
    locks: list[float] = []
    with bench.connect() as conn:
        bench.load(conn, GEOPREFIX)
        for count in counts:
            _load(conn, count, ROWS_IN_MANY)
            statement = for_workload(conn, PARTITIONED, workload, "unprepared")
            held, times = [], []
            for arguments in queries:
                with conn.transaction():
                    statement.run(arguments)  # also fills the catalog caches
                    held += [number for (number,) in conn.execute(LOCKS)]
                [plan] = json.loads(statement.plan(arguments, b"(SUMMARY, FORMAT json) "))
                times.append(plan["Planning Time"])
            milliseconds.append(median(times))
            locks.append(median(held))
        conn.execute(f"DROP TABLE {PARTITIONED.table}")
    rows: list[list[Cell]] = [
        [label, before, after, Judged.at_most(after / before, MAX_GROWTH_SLOWDOWN)]
        for label, (before, after) in (("planning, ms", milliseconds), ("relations locked", locks))
    ]
    header = ["cost", *(f"{count:,} partitions" for count in counts), "times as much"]
    note = (
        f"Medians of {PLANNED} constant circles. The target is at most {MAX_GROWTH_SLOWDOWN} times"
        " as much. Loading 4,000 partitions needs a `max_locks_per_transaction` of about 256."
    )
    return Table("Planning a 1 km query among many partitions", header, rows, note)


def _load(conn: Connection, partitions: int, rows: int) -> None:
    """Divide the first `rows` points into partitions of equal size."""
    table, source = PARTITIONED.table, f"{GEOPREFIX.table} WHERE id < {rows}"
    cuts = conn.execute(
        f"SELECT unnest(percentile_disc(%s) WITHIN GROUP (ORDER BY at))::bigint FROM {source}",
        [[n / partitions for n in range(1, partitions)]],
    )
    bounds = ["MINVALUE", *(f"'{cut}'::bigint::zkey" for (cut,) in cuts), "MAXVALUE"]
    conn.execute(f"DROP TABLE IF EXISTS {table}")
    conn.execute(f"CREATE TABLE {table} (LIKE {GEOPREFIX.table}) PARTITION BY RANGE (at)")
    for n, (low, high) in enumerate(pairwise(bounds)):
        conn.execute(
            f"CREATE UNLOGGED TABLE {table}_{n} PARTITION OF {table}"
            f" FOR VALUES FROM ({low}) TO ({high})"
        )
    conn.execute(f"INSERT INTO {table} SELECT * FROM {source}; CREATE INDEX ON {table} (at)")
    conn.execute(f"VACUUM ANALYZE {table}")


def _visits(node: dict[str, Any]) -> int:
    visited = "Relation Name" in node and node["Actual Loops"] > 0
    return int(visited) + sum(map(_visits, node.get("Plans", [])))
