"""Unchanged PostGIS queries: the same SQL with an index on `zkey_postgis` and with GiST alone."""

from dataclasses import dataclass, replace
from statistics import median
from time import perf_counter

from bench import database, in_server
from bench.context import Bench
from bench.database import Connection
from bench.in_server import Peer, Query, Work
from bench.results import Cell, Ratio, Table
from bench.shape_tables import ShapeTables
from bench.systems import GEOGRAPHY, GEOMETRY, System
from harness.system import say

KEY_INDEX = "btree (zkey_postgis(at))"
ALONE = "GiST alone"
WRITE_SHARE, WRITE_BATCHES = 10, 10


@dataclass(frozen=True)
class Search:
    title: str
    system: System
    clauses: str  # what follows `SELECT id FROM` the table
    target: float
    summary: str = "count(id)"
    few_centres: str | None = None  # for a search that takes GiST alone seconds
    is_indexable: bool = True  # by GiST

    def work(self) -> Work:
        def query(name: str, table: str, plan: str) -> Query:
            return Query(name, f"SELECT id FROM {table} {self.clauses}", plan, self.summary)

        ours, theirs = _keyed(self.system).table, self.system.table
        plan = f"{theirs}_index" if self.is_indexable else f"Seq Scan on {theirs}"
        is_slow = self.few_centres is not None
        return Work(
            self.title,
            self.few_centres or "centres",
            query("geoprefix", ours, f"Index Name: {ours}_index"),  # only our scan prints this
            [Peer(query(ALONE, theirs, plan), self.target, once=is_slow)],
            whole=is_slow,
        )


def _within(km: int) -> str:
    return f"WHERE ST_DWithin(at, c.geog, {km * 1000})"


def _in_box(width: float, height: float) -> str:
    return f"WHERE at && ST_Expand(c.geom, {width / 2}, {height / 2})"


SEARCHES = {
    **{
        f"postgis-{km}km": Search(f"ST_DWithin, {km} km", GEOGRAPHY, _within(km), target)
        for km, target in ((1, 15), (10, 4), (100, 3))
    },
    "postgis-100km-count": Search(
        "count(*) within 100 km", GEOGRAPHY, _within(100), 50, "count(*)"
    ),
    "postgis-nearest": Search("the nearest ten", GEOGRAPHY, "ORDER BY at <-> c.geog LIMIT 10", 20),
    "postgis-distance": Search(
        "ST_Distance < 1000, for three centres",
        GEOGRAPHY,
        "WHERE ST_Distance(at, c.geog) < 1000",
        500,
        few_centres="(SELECT * FROM centres WHERE n < 3)",
        is_indexable=False,
    ),
    "postgis-box": Search("&&, 0.3° by 0.2°", GEOMETRY, _in_box(0.3, 0.2), 1.2),
    "postgis-box-count": Search(
        "count(*) in 1.5° by 0.9°", GEOMETRY, _in_box(1.5, 0.9), 15, "count(*)"
    ),
    "postgis-countries": Search(
        "every point's country",
        GEOMETRY,
        "WHERE ST_Intersects(c.shape, at)",
        10,
        few_centres="(SELECT id - 1 AS n, shape FROM geometry_countries)",
    ),
}
COSTS = "postgis-costs"
ROWS = (*SEARCHES, COSTS)


def run(bench: Bench) -> list[Table]:
    searches = {name: search for name, search in SEARCHES.items() if name in bench.rows}
    with bench.connect() as conn:
        database.ensure_extensions(conn, [GEOGRAPHY])
        tables = ShapeTables(bench, conn)
        tables.need("centres")
        if "postgis-countries" in searches:
            tables.need("geometry_countries")
        for system in (GEOGRAPHY, GEOMETRY):
            if COSTS in bench.rows or any(s.system is system for s in searches.values()):
                _load(bench, conn, system)

        database.use_defaults(conn)
        database.configure(conn, jit="off")
        outcomes = []
        for name, search in searches.items():
            say(f"Checking and timing {name}")
            outcomes += in_server.compare(conn, search.work(), bench.effort)
        database.use_defaults(conn)
        costs = [_costs(bench, conn)] if COSTS in bench.rows else []

    note = (
        "The same SQL on the same points, with an index on `zkey_postgis` beside GiST and with GiST"
        " alone. One statement runs a query for every centre. The settings are PostgreSQL's"
        " defaults, except that JIT is off, since the centres' summed cost would switch it on."
        " Times are medians for one centre, or for all three or all the countries, which GiST alone"
        " runs once."
    )
    title = "Unchanged PostGIS queries"
    return [in_server.table(title, outcomes, " ".join([note, *tables.sources])), *costs]


def _keyed(system: System) -> System:
    return replace(system, name=f"keyed_{system.name}", index=KEY_INDEX)


def _load(bench: Bench, conn: Connection, system: System) -> None:
    """The system's own table, and a copy that has both indexes."""
    keyed = _keyed(system)
    database.ensure_points(conn, keyed, bench.points)
    gist = f"{keyed.table}_gist"
    conn.execute(f"CREATE INDEX IF NOT EXISTS {gist} ON {keyed.table} USING {system.index}")
    conn.execute(f"ANALYZE {keyed.table}")  # now that there is an expression to gather them for
    conn.execute(f"SELECT pg_prewarm('{gist}')")
    database.warm(conn, keyed.table)
    bench.load(conn, system)


def _costs(bench: Bench, conn: Connection) -> Table:
    say("Timing builds and inserts")
    count = len(bench.points)
    batch = count // WRITE_SHARE // WRITE_BATCHES
    rows: list[list[Cell]] = []
    for system in (GEOGRAPHY, GEOMETRY):
        indexes = [f"{_keyed(system).table}_{suffix}" for suffix in ("index", "gist")]
        builds = [_seconds(conn, f"REINDEX INDEX {index}") for index in indexes]
        sizes = [database.size(conn, index) / count for index in indexes]
        both, alone = _inserts(conn, system, batch)
        rows.append(
            [
                system.name,
                tuple(sizes),
                tuple(map(in_server.duration, builds)),
                tuple(in_server.duration(median(times) / batch) for times in (both, alone)),
                Ratio.of([a / b for a, b in zip(both, alone, strict=True)]),
            ]
        )
    header = ["column", "bytes per row", "build", "insert, per row", "times as long"]
    note = (
        "Size and build time are the `zkey_postgis` index's / GiST's. Inserts are with both indexes"
        f" / with GiST alone: tables of {batch * WRITE_BATCHES:,} rows with a primary key take as"
        f" many more, {batch:,} to a statement, with asynchronous commit."
    )
    return Table("What an index on zkey_postgis costs", header, rows, note)


def _inserts(conn: Connection, system: System, batch: int) -> list[list[float]]:
    """Each batch's seconds with both indexes, and with GiST alone."""
    count = batch * WRITE_BATCHES
    methods = {"both_writes": [system.index, KEY_INDEX], "gist_writes": [system.index]}
    database.configure(conn, synchronous_commit="off")
    conn.execute(
        f"""CREATE TEMP TABLE arrivals AS
                SELECT id, {system.columns} FROM source WHERE id < {2 * count};
            CREATE INDEX ON arrivals (id); ANALYZE arrivals"""
    )
    for table, its_methods in methods.items():
        conn.execute(
            f"""DROP TABLE IF EXISTS {table};
                CREATE TABLE {table} AS SELECT * FROM arrivals WHERE id < {count};
                ALTER TABLE {table} ADD PRIMARY KEY (id)"""
        )
        for method in its_methods:
            conn.execute(f"CREATE INDEX ON {table} USING {method}")
    conn.execute("CHECKPOINT")
    times: dict[str, list[float]] = {table: [] for table in methods}
    for low in range(count, 2 * count, batch):
        rows = f"SELECT * FROM arrivals WHERE id >= {low} AND id < {low + batch}"
        for table, seconds in times.items():
            seconds.append(_seconds(conn, f"INSERT INTO {table} {rows}"))
    conn.execute(f"DROP TABLE arrivals, {', '.join(methods)}")
    return list(times.values())


def _seconds(conn: Connection, statement: str) -> float:
    start = perf_counter()
    conn.execute(statement)
    return perf_counter() - start
