"""Corridors, roads, delivery circles and countries, timed inside the server beside PostGIS."""

from dataclasses import replace

from bench import database, in_server, timing
from bench.context import Bench
from bench.database import Connection
from bench.results import Cell, Judged, Latency, Ratio, Table
from bench.shape_tables import ShapeTables
from bench.shape_works import BUILD_TARGET, MAX_SIZE_FACTOR, ROAD_INDEX, WORKS
from bench.statement import Statement
from bench.systems import GEOGRAPHY
from bench.workloads import Pace
from harness.system import say


def run(bench: Bench) -> list[Table]:
    with bench.connect() as conn:
        database.ensure_extensions(conn, [GEOGRAPHY])
        tables = ShapeTables(bench, conn)
        outcomes = []
        for name in (name for name in WORKS if name in bench.rows):
            work = WORKS[name]
            tables.need(work.centres)
            for query in (work.ours, *(peer.query for peer in work.peers)):
                tables.need(query.index.removesuffix("_index"))
            say(f"Checking and timing {name}")
            outcomes += in_server.compare(conn, work, bench.effort)
        index = [_road_index(bench, conn, tables)] if ROAD_INDEX in bench.rows else []

    note = (
        f"{tables.count:,} roads of 3 to 8 vertices about 100 m apart, and as many reaches: circles"
        " of 500 m to 5 km, one in 500 of them 40 km. One statement runs a query for every centre."
        " Times are medians for one centre, or for all the rivers or all the countries. A"
        " borderline row differs only because geography's edges are great circles, or because it"
        " finds their closest points on a sphere."
    )
    title = "Shapes, inside the server"
    return [in_server.table(title, outcomes, " ".join([note, *tables.sources])), *index]


def _road_index(bench: Bench, conn: Connection, tables: ShapeTables) -> Table:
    names = ("geoprefix_roads", "geometry_roads")
    for name in names:
        tables.need(name)
    say("Timing the roads' index builds")
    builds = {name: Statement(conn, f"REINDEX INDEX {name}_index", "unprepared") for name in names}
    effort = replace(bench.effort.at(Pace.BULK), rounds=bench.effort.rounds)
    ours, theirs = timing.measure(builds, lambda _, n: [{}] * n, effort).values()
    our_size, their_size = (database.size(conn, f"{name}_index") / 2**20 for name in names)
    rows: list[list[Cell]] = [
        [
            "build",
            in_server.duration(Latency.of(ours).median_us / 1e6),
            in_server.duration(Latency.of(theirs).median_us / 1e6),
            Judged.at_least(Ratio.of(timing.speedups(ours, theirs)), BUILD_TARGET),
            f"at least {BUILD_TARGET} times as fast",
        ],
        [
            "size",
            f"{our_size:.1f} MB",
            f"{their_size:.1f} MB",
            Judged.at_most(our_size / their_size, MAX_SIZE_FACTOR),
            f"at most {MAX_SIZE_FACTOR} times as large",
        ],
    ]
    header = ["", "geoprefix", "geometry", "ratio", "target"]
    return Table("The roads' index", header, rows, f"Both are GiST, on {tables.count:,} roads.")
