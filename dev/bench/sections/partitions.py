"""How many range partitions a small query visits."""

from dataclasses import replace
from itertools import pairwise
from statistics import median
from typing import Any

from bench import database
from bench.check import CheckError
from bench.context import Bench
from bench.database import Connection
from bench.points import centres
from bench.results import Cell, Table
from bench.statement import for_workload
from bench.systems import GEOPREFIX
from bench.workloads import BY_NAME, MODES, circle

PARTITIONS, METERS, SAMPLE = 16, 20_000, 300
PARTITIONED = replace(GEOPREFIX, name="partitioned")
# Where neighbouring points have distant keys.
SEAMS = {
    "London": (-0.1276, 51.5072),
    "(0, 0)": (0, 0),
    "(180, 0)": (180, 0),
    "North Pole": (0, 90),
}


def run(bench: Bench) -> list[Table]:
    places = [*SEAMS.values(), *centres(bench.points, SAMPLE, "partitions").tolist()]
    queries = [circle(METERS, lon, lat) for lon, lat in places]
    rows: list[list[Cell]] = []
    with bench.connect() as conn:
        bench.load(conn, GEOPREFIX)
        _load(conn)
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
    return [Table(title, ["query", "median", "maximum", *SEAMS], rows, note)]


def _load(conn: Connection) -> None:
    table, source = PARTITIONED.table, GEOPREFIX.table
    cuts = conn.execute(
        f"SELECT unnest(percentile_disc(%s) WITHIN GROUP (ORDER BY at))::bigint FROM {source}",
        [[n / PARTITIONS for n in range(1, PARTITIONS)]],
    )
    bounds = ["MINVALUE", *(f"'{cut}'::bigint::zkey" for (cut,) in cuts), "MAXVALUE"]
    conn.execute(f"DROP TABLE IF EXISTS {table}")
    conn.execute(f"CREATE TABLE {table} (LIKE {source}) PARTITION BY RANGE (at)")
    for n, (low, high) in enumerate(pairwise(bounds)):
        conn.execute(
            f"CREATE UNLOGGED TABLE {table}_{n} PARTITION OF {table}"
            f" FOR VALUES FROM ({low}) TO ({high})"
        )
    conn.execute(f"INSERT INTO {table} TABLE {source}; CREATE INDEX ON {table} (at)")
    conn.execute(f"VACUUM ANALYZE {table}")


def _visits(node: dict[str, Any]) -> int:
    visited = "Relation Name" in node and node["Actual Loops"] > 0
    return int(visited) + sum(map(_visits, node.get("Plans", [])))
