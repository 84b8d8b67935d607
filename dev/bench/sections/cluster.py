"""The same queries once each table is in the order of its index."""

from bench import database
from bench.context import Bench
from bench.results import Cell, Judged, Table
from bench.sections import queries
from bench.systems import GEOGRAPHY, GEOMETRY, GEOPREFIX, LATLON
from harness.system import say


def run(bench: Bench) -> list[Table]:
    systems = bench.among(GEOPREFIX, GEOGRAPHY, GEOMETRY, LATLON)
    peers = [system.name for system in systems[1:]]
    rows: list[list[Cell]] = []
    with bench.connect() as conn:
        bench.load(conn, *systems)
        for table in (system.table for system in systems):
            say(f"Clustering {table}")
            database.forget(conn, table)
            conn.execute(f"CLUSTER {table} USING {table}_index")
            conn.execute(f"VACUUM (FREEZE, ANALYZE) {table}")
        bench.load(conn, *systems)
        for workload in bench.named("1km", "10km", "100km"):
            queries.verify(bench, conn, systems, workload)
            case = queries.time(bench, conn, systems, workload, "prepared")
            ours = round(case.latencies[GEOPREFIX.name].median_us)
            rows.append([workload.name, ours, *(Judged.at_least(case.ratios[p]) for p in peers)])
    header = ["work", "geoprefix, median µs", *(f"times faster than {peer}" for peer in peers)]
    note = "Prepared. Each table is clustered on its own index, which SP-GiST can't do."
    return [Table("After CLUSTER", header, rows, note)]
