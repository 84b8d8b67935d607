"""The systems that run the joins, each on tables of its own called trips, buildings and zones."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psycopg

from bench import cost, database
from bench.database import Connection
from bench.joins import packages
from bench.joins.data import Data

UNINDEXED, INDEXED, POSTGIS, SEDONADB = SIDES = ("unindexed", "indexed", "postgis", "sedonadb")
WORK_MEM = "256MB"
TABLES = ("trips", "buildings", "zones")
TRIPS = """SELECT id, pickup_time, dropoff_time, distance,
                  {point}(pickup_lon, pickup_lat) AS pickup,
                  {point}(dropoff_lon, dropoff_lat) AS dropoff
           FROM source_trips"""
SHAPES = "SELECT id, {shape}(wkb) AS shape FROM source_{table}"

Row = tuple[Any, ...]


@dataclass(frozen=True)
class Run:
    """CPU and wall seconds. A run that was cut off has no rows, and the times until then."""

    cpu: float
    wall: float
    rows: list[Row] | None


@dataclass(frozen=True)
class Setup:
    """The CPU seconds of loading and of indexing, and the bytes that they made."""

    load: float
    index: float | None = None
    table_bytes: int | None = None
    index_bytes: int | None = None


@contextmanager
def staged(conn: Connection, data: Data) -> Iterator[None]:
    """Tables of plain numbers and WKB, from which every side in PostgreSQL loads its own."""
    database.copy_columns(conn, "source_trips", data.trips)
    for table, shapes in data.shapes.items():
        conn.execute(f"DROP TABLE IF EXISTS source_{table}")
        conn.execute(f"CREATE UNLOGGED TABLE source_{table} (id int, wkb bytea)")
        conn.execute(f"ALTER TABLE source_{table} ALTER wkb SET STORAGE external")
        with conn.cursor().copy(f"COPY source_{table} FROM STDIN (FORMAT binary)") as copy:
            copy.set_types(["int4", "bytea"])
            for row in enumerate(shapes, 1):
                copy.write_row(row)
    yield
    conn.execute("DROP TABLE source_trips, source_buildings, source_zones")


class Postgres:
    """One of the sides in PostgreSQL, in a schema of its own."""

    def __init__(self, conn: Connection, name: str, timeout: float) -> None:
        self._conn, self._name, self._timeout = conn, name, timeout
        self._schema = f"joins_{name}"

    def load(self) -> Setup:
        """From the tables of `staged`."""
        conn, schema = self._conn, self._schema
        point, shape, method = ("zkey", "zshape_from_wkb", "btree")
        if self._name == POSTGIS:
            point, shape, method = ("ST_Point", "ST_GeomFromWKB", "gist")
        conn.execute(f"DROP SCHEMA IF EXISTS {schema} CASCADE; CREATE SCHEMA {schema}")
        start = cost.cpu_seconds(conn)
        conn.execute(f"CREATE UNLOGGED TABLE {schema}.trips AS {TRIPS.format(point=point)}")
        for table in ("buildings", "zones"):
            rows = SHAPES.format(shape=shape, table=table)
            conn.execute(f"CREATE UNLOGGED TABLE {schema}.{table} AS {rows} WITH NO DATA")
            # As a zshape is by default. PostGIS would otherwise decompress a zone for every test.
            conn.execute(f"ALTER TABLE {schema}.{table} ALTER shape SET STORAGE external")
            conn.execute(f"INSERT INTO {schema}.{table} {rows}")
        for table in TABLES:
            conn.execute(f"VACUUM (FREEZE, ANALYZE) {schema}.{table}")
        loaded = cost.cpu_seconds(conn)
        if self._name == UNINDEXED:
            return Setup(loaded - start, table_bytes=self._size("pg_table_size"))
        conn.execute(
            f"""CREATE INDEX ON {schema}.trips USING {method} (pickup);
                CREATE INDEX ON {schema}.trips USING {method} (dropoff);
                CREATE INDEX ON {schema}.buildings USING gist (shape);
                CREATE INDEX ON {schema}.zones USING gist (shape)"""
        )
        seconds = cost.cpu_seconds(conn) - loaded
        return Setup(
            loaded - start, seconds, self._size("pg_table_size"), self._size("pg_indexes_size")
        )

    def warm(self) -> None:
        self._conn.execute(
            f"""SELECT pg_prewarm(oid),
                       CASE WHEN reltoastrelid <> 0 THEN pg_prewarm(reltoastrelid) END
                FROM pg_class WHERE relnamespace = '{self._schema}'::regnamespace"""
        )

    def run(self, query: str, settings: Mapping[str, str] | None = None) -> Run:
        cpu, start = cost.cpu_seconds(self._conn), time.perf_counter()
        try:
            with self._using({"statement_timeout": f"{self._timeout}s", **(settings or {})}):
                cursor = self._conn.execute(query, binary=True)
        except psycopg.errors.QueryCanceled:
            cursor = None
        wall = time.perf_counter() - start
        cpu = cost.cpu_seconds(self._conn) - cpu
        return Run(cpu, wall, None if cursor is None else cursor.fetchall())

    def plan(self, query: str, settings: Mapping[str, str] | None = None) -> str:
        with self._using(settings or {}):
            return "\n".join(line for (line,) in self._conn.execute(f"EXPLAIN {query}"))

    def on_geography(self, query: str) -> list[Row]:
        """PostGIS's rows for a check, with an index that the timed queries don't have."""
        with self._using({}):
            self._conn.execute("CREATE INDEX metric ON buildings USING gist (geography(shape))")
            return self._conn.execute(query).fetchall()

    @contextmanager
    def _using(self, settings: Mapping[str, str]) -> Iterator[None]:
        """This side's tables and these settings, in a transaction that is rolled back."""
        usual = {"search_path": f"{self._schema}, public", "work_mem": WORK_MEM}
        with self._conn.transaction(force_rollback=True):
            database.configure(self._conn, **{**usual, **settings})
            yield

    def _size(self, function: str) -> int:
        sizes = " + ".join(f"{function}('{self._schema}.{table}')" for table in TABLES)
        [(size,)] = self._conn.execute(f"SELECT {sizes}")
        return int(size)


class Sedona:
    """SedonaDB, in this process, on tables in memory. It has no indexes, and is never cut off."""

    def __init__(self) -> None:
        sedonadb = packages.module("sedonadb")
        self.version = str(sedonadb.__version__)
        self._db = sedonadb.connect()
        self._db.sql("SET datafusion.execution.target_partitions = 1").execute()

    def load(self, data: Data) -> Setup:
        arrow = packages.module("pyarrow")
        sources = {"trips": (arrow.table(data.trips), TRIPS.format(point="ST_Point"))}
        for table, shapes in data.shapes.items():
            source = arrow.table({"id": range(1, len(shapes) + 1), "wkb": shapes})
            sources[table] = (source, SHAPES.format(shape="ST_GeomFromWKB", table=table))
        start = time.process_time()
        for table, (source, query) in sources.items():
            self._db.create_data_frame(source).to_view(f"source_{table}")
            self._db.sql(query).to_memtable().to_view(table)
        return Setup(time.process_time() - start)

    def run(self, query: str) -> Run:
        cpu, start = time.process_time(), time.perf_counter()
        table = self._db.sql(query).to_arrow_table()
        cpu, wall = time.process_time() - cpu, time.perf_counter() - start
        return Run(cpu, wall, list(zip(*(c.to_pylist() for c in table.columns), strict=True)))
