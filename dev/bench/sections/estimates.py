"""How far the planner's row estimates are from the truth."""

import json

import numpy as np

from bench.context import Bench
from bench.database import Connection
from bench.results import Cell, Judged, Table
from bench.shape_tables import ShapeTables
from bench.statement import Statement, for_workload
from bench.systems import GEOGRAPHY, GEOPREFIX
from bench.workloads import BY_NAME, MAX_ESTIMATE_FACTOR, MAX_OTHER_ESTIMATE_FACTOR, Arguments

SAMPLE, LEAST_SHARE = 300, 0.001

ROADS, REACHES = "geoprefix_roads", "geoprefix_reaches"
CUSTOMERS = f"{GEOPREFIX.table}_probes"
TRIANGLE = "zshape('POLYGON(({west} {south}, {east} {south}, {lon} {north}, {west} {south}))')"
# By name, a table and a condition on it.
SEARCHES = {
    "points in a shape": (GEOPREFIX.table, f"at <@ {TRIANGLE}"),
    "shapes in a box": (ROADS, "shape && zbox({west}, {south}, {east}, {north})"),
    "shapes within 100 km": (ROADS, "zshape_dwithin(shape, zkey({lon}, {lat}), {meters})"),
    "circles that contain a point": (REACHES, "zcircle(at, meters) @> zkey({lon}, {lat})"),
}
STORE_NEAR = "EXISTS (SELECT FROM stores s WHERE zkey_dwithin(s.at, t.at, {meters}))"
STORES, JOIN_METERS = 2_000, (1_000, 5_000, 25_000, 100_000)


def run(bench: Bench) -> list[Table]:
    return [_radius(bench), _others(bench)]


def _radius(bench: Bench) -> Table:
    systems, workload = bench.among(GEOPREFIX, GEOGRAPHY), BY_NAME["100km-count"]
    rows: list[list[Cell]] = []
    with bench.connect() as conn:
        bench.load(conn, *systems)
        counter = for_workload(conn, GEOPREFIX, workload, "prepared")
        counts = [(q, int(counter.rows(q)[0])) for q in bench.queries(workload, "estimate", SAMPLE)]
        large = [(q, count) for q, count in counts if count >= LEAST_SHARE * len(bench.points)]
        for system in systems if large else []:
            listing = for_workload(conn, system, workload, "unprepared", "id")
            factors = []
            for arguments, count in large:
                [plan] = json.loads(listing.plan(arguments, b"(FORMAT json) "))
                ratio = plan["Plan"]["Plan Rows"] / count
                factors.append(max(ratio, 1 / ratio))
            middle, high = np.percentile(factors, [50, 90]).tolist()
            judged = Judged.at_most(middle, MAX_ESTIMATE_FACTOR) if system is GEOPREFIX else middle
            rows.append([system.name, judged, high])
    note = (
        f"The {len(large)} of {SAMPLE} queries that match at least {LEAST_SHARE:.1%} of the table."
        f" The target is a median of at most {MAX_ESTIMATE_FACTOR}."
    )
    return Table("Row estimates at 100 km: factor off", ["system", "median", "p90"], rows, note)


def _others(bench: Bench) -> Table:
    circles = bench.queries(BY_NAME["100km"], "other estimates", SAMPLE)
    radii: list[Arguments] = [{"meters": meters} for meters in JOIN_METERS]
    with bench.connect() as conn:
        bench.load(conn, GEOPREFIX)
        shapes = ShapeTables(bench, conn)
        shapes.need(ROADS)
        shapes.need(REACHES)
        # The last points, since the customers are the first.
        conn.execute(
            f"""CREATE TEMPORARY TABLE stores AS SELECT at FROM {GEOPREFIX.table}
                WHERE id >= {len(bench.points) - STORES};
                CREATE INDEX ON stores (at); ANALYZE stores"""
        )
        rows = [
            *([name, *_factors(conn, *search, circles)] for name, search in SEARCHES.items()),
            ["`EXISTS`", *_factors(conn, CUSTOMERS, STORE_NEAR, radii)],
            ["`NOT EXISTS`", *_factors(conn, CUSTOMERS, f"NOT {STORE_NEAR}", radii)],
        ]
    note = (
        f"Only queries that match at least {LEAST_SHARE:.1%} of their table count. The joins look"
        f" for one of {STORES:,} stores, at radii from {JOIN_METERS[0]:,} to {JOIN_METERS[-1]:,} m."
        f" The target is a factor of at most {MAX_OTHER_ESTIMATE_FACTOR}."
    )
    header = ["search", "queries", "median", "p90", "worst"]
    return Table("Row estimates for shapes, circles and joins: factor off", header, rows, note)


def _factors(conn: Connection, table: str, condition: str, queries: list[Arguments]) -> list[Cell]:
    """How many queries match enough rows, and their median, 90th percentile and worst factor."""
    [(total,)] = conn.execute(f"SELECT count(*) FROM {table}")
    statement = Statement(conn, f"SELECT FROM {table} t WHERE {condition}", "unprepared")
    ratios = [
        max(plan["Plan Rows"], 1) / plan["Actual Rows"]
        for plan in map(statement.analyze, queries)
        if plan["Actual Rows"] >= LEAST_SHARE * total
    ]
    if not ratios:
        return [0, None, None, None]
    factors = np.percentile([max(ratio, 1 / ratio) for ratio in ratios], [50, 90, 100]).tolist()
    return [len(ratios), *(Judged.at_most(f, MAX_OTHER_ESTIMATE_FACTOR) for f in factors)]
