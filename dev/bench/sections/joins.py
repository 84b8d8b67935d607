"""SpatialBench's joins, with and without indexes, beside SedonaDB and PostGIS."""

from collections.abc import Callable, Mapping
from functools import partial
from statistics import median

from bench import database, layers
from bench.check import CheckError
from bench.context import CACHE, Bench
from bench.database import Connection
from bench.joins import check, data, queries, sides
from bench.joins.queries import JOINS, Join
from bench.joins.sides import INDEXED, POSTGIS, SEDONADB, UNINDEXED, Postgres, Run, Sedona, Setup
from bench.results import Cell, Judged, Ratio, Table
from bench.systems import GEOGRAPHY
from bench.workloads import COUNTRIES
from harness.system import say

ROUNDS = 3
QUICK_SECONDS = 1.5  # a slower query runs only once
LABELS = {UNINDEXED: "no index", INDEXED: "indexed", POSTGIS: "PostGIS", SEDONADB: "SedonaDB"}
# Two more ways to run our side: with no index, unless the join needs one or only that side runs.
LITTLE_MEMORY, TWO_CORES = "default work_mem", "two cores"
VARIANTS = {
    LITTLE_MEMORY: {"work_mem": "4MB"},
    TWO_CORES: {"max_parallel_workers_per_gather": "1"},
}
NODES = ("GeoprefixJoin", "GeoprefixScan", "Index Scan", "Bitmap Heap Scan")

Runs = dict[str, list[Run]]  # by side or variant, and then by round


def run(bench: Bench) -> list[Table]:
    with bench.connect() as conn:
        section = _Section(bench, conn)
        for name, join in JOINS.items():
            if name in bench.rows:
                section.compare(join)
        return section.tables()


class _Section:
    def __init__(self, bench: Bench, conn: Connection) -> None:
        self._options = options = bench.joins
        database.ensure_extensions(conn, [GEOGRAPHY] * (POSTGIS in options.sides))
        self._layers = [
            layers.load(conn, name, bench.data, CACHE, bench.places)
            for name in (COUNTRIES, "urban_areas")
        ]
        regions = [geometry for layer in self._layers for geometry in layer.geometries]
        self._data = data.load(options.trips, regions)
        self._postgres = {
            name: Postgres(conn, name, options.timeout)
            for name in (UNINDEXED, INDEXED, POSTGIS)
            if name in options.sides
        }
        self._setups: dict[str, Setup] = {}
        with sides.staged(conn, self._data):
            for name, side in self._postgres.items():
                say(f"Loading the side {name}")
                self._setups[name] = side.load()
        for side in self._postgres.values():
            side.warm()
        self._sedona = Sedona() if SEDONADB in options.sides else None
        if self._sedona:
            self._setups[SEDONADB] = self._sedona.load(self._data)
            bench.results.server[SEDONADB] = self._sedona.version
        self._against_peers: list[list[Cell]] = []
        self._against_itself: list[list[Cell]] = []
        self._limits: list[list[Cell]] = []

    def compare(self, join: Join) -> None:
        usable = (UNINDEXED, INDEXED) if join.sedonadb_target else (INDEXED,)
        ours = {name: self._postgres[name] for name in usable if name in self._postgres}
        if not ours:
            say(f"Skipping {join.title}, which needs an index")
            return
        say(f"Timing and checking {join.title}")
        base, side = next(iter(ours.items()))
        turns: dict[str, Callable[[], Run]] = {
            name: partial(each.run, join.geoprefix) for name, each in ours.items()
        }
        for name, settings in VARIANTS.items():
            turns[name] = partial(side.run, join.geoprefix, settings)
        if POSTGIS in self._postgres:
            turns[POSTGIS] = partial(self._postgres[POSTGIS].run, join.postgis)
        if self._sedona:
            turns[SEDONADB] = partial(self._sedona.run, join.sedonadb)
        limits = self._limit_turns(side) if join is JOINS["q10"] else {}
        runs = _in_turn(turns | limits)

        self._against_peers.append(
            [
                join.title,
                *(self._seconds(runs.get(name)) for name in LABELS),
                _speedup(runs, UNINDEXED, SEDONADB, join.sedonadb_target),
                _speedup(runs, INDEXED, POSTGIS, join.postgis_target),
                self._check(join, {name: runs[name] for name in runs if name in turns}),
            ]
        )
        slowdown = _ratio(runs, LITTLE_MEMORY, base)
        gain = _ratio(runs, base, TWO_CORES, wall=True)
        parallel = "Gather" in side.plan(join.geoprefix, VARIANTS[TWO_CORES])
        self._against_itself.append(
            [
                join.title,
                tuple(_nodes(each.plan(join.geoprefix)) for each in ours.values()),
                LABELS[base],
                self._seconds(runs.get(LITTLE_MEMORY)),
                slowdown and Judged.at_most(slowdown, queries.MAX_SLOWDOWN_AT_DEFAULT_MEMORY),
                tuple(self._seconds(runs.get(name), wall=True) for name in (base, TWO_CORES)),
                gain and Judged(gain, "miss" * (gain.median < queries.SECOND_CORE_TARGET)),
                "yes" if parallel else "no",
            ]
        )
        for name in limits:
            ratios = [_ratio(runs, each, name) for each in (UNINDEXED, INDEXED)]
            self._limits.append([name, self._seconds(runs[name]), *ratios])

    def _limit_turns(self, side: Postgres) -> dict[str, Callable[[], Run]]:
        hash_join = queries.HASH_JOIN.format(zones=len(self._data.shapes["zones"]))
        settings = {"enable_mergejoin": "off"}
        if "Hash Cond" not in (plan := side.plan(hash_join, settings)):
            raise CheckError(f"Q10 on integers is not a hash join\n{plan}")
        return {
            "a scan of the trips": partial(side.run, queries.SCAN),
            "Q10 as a hash join on integers": partial(side.run, hash_join, settings),
        }

    def _check(self, join: Join, runs: Runs) -> str:
        """Check the rows of all that finished, and say against what ours were checked."""
        ours = {
            name: rows for name, [first, *_] in runs.items() if (rows := first.rows) is not None
        }
        peers = {name: ours.pop(name) for name in (POSTGIS, SEDONADB) if name in ours}
        if not ours:
            return "none"
        check.same_rows(join.title, ours if join.in_metres else ours | peers)
        rows = next(iter(ours.values()))
        if join.in_metres and POSTGIS in self._postgres:
            check.same_rows(join.title, peers)
            bounds = self._postgres[POSTGIS].on_geography(join.in_metres)
            checked = check.within_bounds(join.title, rows, bounds, join.sample)
            return f"{checked:,} of {len(rows):,} as geography"
        if join.in_metres or not peers:
            return f"{len(rows):,}, checked against no peer"
        return f"{len(rows):,} as {' and '.join(LABELS[name] for name in peers)}"

    def _seconds(self, runs: list[Run] | None, wall: bool = False) -> str | None:
        if not runs:
            return None
        if not _finished(runs):
            return f"over {self._options.timeout:g}"
        return f"{median(run.wall if wall else run.cpu for run in runs):.3g}"

    def tables(self) -> list[Table]:
        shapes, (countries, urban_areas) = self._data.shapes, self._layers
        setups: list[list[Cell]] = [
            [
                LABELS[name],
                s.load,
                s.index,
                *(b and b / 2**20 for b in (s.table_bytes, s.index_bytes)),
            ]
            for name, s in self._setups.items()
        ]
        return [
            Table(
                "Joins",
                [
                    "query",
                    *LABELS.values(),
                    "no index, than SedonaDB",
                    "indexed, than PostGIS",
                    "rows",
                ],
                self._against_peers,
                f"CPU seconds on one core, with `work_mem` {sides.WORK_MEM}, and how many times"
                f" faster geoprefix is. Apache SpatialBench's first {self._options.trips:,} trips"
                f" (at most {queries.NEAREST_TRIPS:,} in Q12) and {len(shapes['buildings']):,}"
                f" buildings. The {len(shapes['zones']):,} zones stand in for its own: Voronoi"
                f" cells round pickups, countries ({countries.source}) and urban areas"
                f" ({urban_areas.source}). Our distances are metres and the peers' are degrees, so"
                " in Q8 and Q12 the peers are checked against each other, and geoprefix against"
                " PostGIS's geography, to 10 cm (in Q12, plus 0.001%).",
            ),
            Table(
                "Joins with less memory, and with a second core",
                [
                    *("query", "plans", "side", "CPU seconds at 4MB", "times as long"),
                    *("wall seconds on 1 / 2 cores", "times faster", "parallel plan"),
                ],
                self._against_itself,
                "4MB is the default `work_mem`. The second core is one parallel worker.",
            ),
            Table(
                "Joins against PostgreSQL's own limit",
                ["work", "CPU seconds", "Q10 with no index, times as long", "indexed"],
                self._limits,
                "The hash join gives each trip one zone. In Q10, a trip may lie in a cell, a"
                " country and an urban area.",
            ),
            Table(
                "Loading for the joins",
                ["side", "loading", "indexing", "tables, MB", "indexes, MB"],
                setups,
                "CPU seconds, from numbers and WKB that the system already holds. PostgreSQL's"
                " tables are unlogged, and loading includes `VACUUM ANALYZE`. The indexes are on"
                " pickups, dropoffs, buildings and zones.",
            ),
        ]


def _in_turn(turns: Mapping[str, Callable[[], Run]]) -> Runs:
    """Our side comes first. If it is cut off, its variants are left out."""
    runs: Runs = {}
    for name, turn in turns.items():
        if name not in VARIANTS or _finished(next(iter(runs.values()))):
            runs[name] = [turn()]
    for _ in range(ROUNDS - 1):
        for name, done in runs.items():
            if _finished(done) and done[0].wall < QUICK_SECONDS:
                done.append(turns[name]())
    return runs


def _finished(runs: list[Run]) -> bool:
    return all(run.rows is not None for run in runs)


def _ratio(runs: Runs, a: str, b: str, wall: bool = False) -> Ratio | None:
    """How many times as long `a` takes as `b`, over every pair of their runs, if both finished."""
    if not all(name in runs and _finished(runs[name]) for name in (a, b)):
        return None
    return Ratio.of([x.wall / y.wall if wall else x.cpu / y.cpu for x in runs[a] for y in runs[b]])


def _speedup(runs: Runs, ours: str, peer: str, target: float | None) -> Cell:
    if ratio := _ratio(runs, peer, ours):
        return Judged.at_least(ratio, target)
    if ours not in runs or peer not in runs:
        return None
    if _finished(runs[ours]):
        return f"over {runs[peer][-1].cpu / median(run.cpu for run in runs[ours]):.3g}"
    return "cut off"


def _nodes(plan: str) -> str:
    return " + ".join(node for node in NODES if node in plan) or "every pair"
