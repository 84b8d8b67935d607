"""geoprefix beside a plain B-tree range scan that returns as many rows for each query."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bench import database, timing
from bench.context import Bench
from bench.database import Connection
from bench.points import SEED
from bench.results import Cell, Latency, Ratio, Table
from bench.statement import for_workload
from bench.systems import GEOPREFIX, LIMIT
from bench.workloads import Arguments, Workload


def run(bench: Bench) -> list[Table]:
    with bench.connect() as conn:
        bench.load(conn, GEOPREFIX, LIMIT)
        # Or the limit would pay for planning every time.
        database.configure(
            conn,
            plan_cache_mode="force_generic_plan",
            enable_bitmapscan="off",
            enable_seqscan="off",
        )
        [(listed,)] = conn.execute(
            f"SELECT array_agg(at ORDER BY at) FROM {LIMIT.table}", binary=True
        )
        keys = np.array(listed, dtype=np.int64)
        rows: list[list[Cell]] = [
            [
                w.name,
                *_compare(bench, conn, keys, w),
                *_compare(bench, conn, keys, replace(w, select="count(*)")),
            ]
            for w in bench.named("1km", "10km", "100km", "viewport")
        ]
    header = [
        "work",
        "count(id): ours / limit, µs",
        "times as long",
        "count(*): ours / limit, µs",
        "times as long",
    ]
    note = (
        "One range of a B-tree on a bigint copy of the key, sized for each query to return as many"
        " rows. Both are prepared, with generic plans."
    )
    return [Table("The limit: a plain range scan", header, rows, note)]


def _compare(
    bench: Bench, conn: Connection, keys: NDArray[np.int64], workload: Workload
) -> list[Cell]:
    ours = for_workload(conn, GEOPREFIX, workload, "prepared")
    limit = for_workload(conn, LIMIT, replace(workload, query="range"), "prepared")
    rng = np.random.default_rng(SEED)

    def with_range(arguments: Arguments) -> Arguments:
        count = min(int(ours.rows(arguments)[0]), len(keys) - 1)
        start = rng.integers(len(keys) - count)
        return {**arguments, "low_key": int(keys[start]), "high_key": int(keys[start + count])}

    # Counted well ahead, so that counting leaves the processor's caches no warmer for us.
    effort = replace(bench.effort, turn_seconds=0, min_queries=4 * bench.effort.min_queries)
    drawn = bench.queries(workload, "limit", (effort.rounds + 1) * effort.min_queries)
    pool = iter([with_range(arguments) for arguments in drawn])
    times = timing.measure(
        {"ours": ours, "limit": limit}, lambda _, n: [next(pool) for _ in range(n)], effort
    )
    medians = tuple(round(Latency.of(rounds).median_us) for rounds in times.values())
    return [medians, Ratio.of(timing.speedups(times["limit"], times["ours"]))]
