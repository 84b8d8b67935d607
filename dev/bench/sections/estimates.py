"""How far the planner's row estimates are from the truth."""

import json

import numpy as np

from bench.context import Bench
from bench.results import Cell, Judged, Table
from bench.statement import for_workload
from bench.systems import GEOGRAPHY, GEOPREFIX
from bench.workloads import BY_NAME, MAX_ESTIMATE_FACTOR

SAMPLE, LEAST_SHARE = 300, 0.001


def run(bench: Bench) -> list[Table]:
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
    return [Table("Row estimates at 100 km: factor off", ["system", "median", "p90"], rows, note)]
