"""The benchmark's own database: a schema per size, tables per system, loaded on first use."""

import hashlib
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import psycopg
from psycopg import sql
from psycopg.rows import TupleRow

from bench.places import Floats
from bench.systems import System
from bench.workloads import BATCH_ROWS, BATCHES
from harness.system import say

Connection = psycopg.Connection[TupleRow]

DATABASE = "geoprefix_bench"
SESSION_SETTINGS = {
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
    "max_parallel_maintenance_workers": "0",
    "random_page_cost": "1.1",
    "plan_cache_mode": "auto",
    "work_mem": "128MB",  # or the subdivided table's DISTINCT spills to disk
    "maintenance_work_mem": "256MB",
}


@dataclass(frozen=True)
class Index:
    build_seconds: float
    bytes_per_row: float
    reused: bool  # built, and timed, by an earlier run


def connect(dsn: str, points: int) -> Connection:
    with psycopg.connect(dsn, autocommit=True) as admin:
        if not admin.execute("SELECT 1 FROM pg_database WHERE datname = %s", [DATABASE]).rowcount:
            admin.execute(f"CREATE DATABASE {DATABASE}")
    # Left to prepare statements itself, psycopg would also deallocate ours.
    conn = psycopg.connect(dsn, dbname=DATABASE, autocommit=True, prepare_threshold=None)
    conn.execute(f"CREATE SCHEMA IF NOT EXISTS points_{points}")
    for name, value in {**SESSION_SETTINGS, "search_path": f"points_{points}, public"}.items():
        conn.execute("SELECT set_config(%s, %s, false)", [name, value])
    return conn


def describe(conn: Connection) -> dict[str, str]:
    """The versions and settings behind the figures."""
    names = ["server_version", "shared_buffers", *SESSION_SETTINGS]
    query = """SELECT name, current_setting(name) FROM unnest(%s::text[]) name
               UNION ALL SELECT extname, extversion FROM pg_extension WHERE extname <> 'plpgsql'"""
    return dict(conn.execute(query, [names]).fetchall())


def ensure_points(conn: Connection, system: System, points: Floats) -> Index:
    source = points.tobytes() + system.columns.encode()
    return _ensure(
        conn, system.table, system.index, source, lambda: _load_points(conn, system, points)
    )


def ensure_shapes(conn: Connection, system: System, layer: str, geometries: Sequence[str]) -> None:
    if shapes := system.shapes:
        table, source = system.shape_table(layer), "".join([*geometries, shapes.column]).encode()
        _ensure(
            conn,
            table,
            shapes.index,
            source,
            lambda: _load_shapes(conn, table, shapes.column, geometries),
        )


def ensure_extensions(conn: Connection, systems: Sequence[System]) -> None:
    for extension in ["pg_prewarm", *(name for system in systems for name in system.extensions)]:
        conn.execute(f"CREATE EXTENSION IF NOT EXISTS {extension} SCHEMA public")


def warm(conn: Connection, table: str) -> None:
    """Fill shared buffers, which a few random queries would take long to do."""
    conn.execute(
        f"""SELECT pg_prewarm(oid), pg_prewarm('{table}_index'),
                   CASE WHEN reltoastrelid <> 0 THEN pg_prewarm(reltoastrelid) END
            FROM pg_class WHERE oid = '{table}'::regclass"""
    )


def _ensure(
    conn: Connection, table: str, method: str, source: bytes, load: Callable[[], None]
) -> Index:
    """Load and index a table, unless it was made from this source in the same way."""
    index = f"{table}_index"
    recipe = hashlib.sha256(source + method.encode()).hexdigest()
    comment = _value(conn, f"obj_description(to_regclass('{index}'), 'pg_class')")
    note = json.loads(comment or "{}")
    reused = note.get("recipe") == recipe
    if not reused:
        say(f"Loading {table}")
        load()
        # Or the index build would share the disk with the load's writes.
        conn.execute("CHECKPOINT")
        say(f"Indexing {table}")
        start = time.perf_counter()
        conn.execute(f"CREATE INDEX {index} ON {table} USING {method}")
        note = {"recipe": recipe, "seconds": time.perf_counter() - start}
        # Written last, so that an interrupted load is done again.
        conn.execute(sql.SQL(f"COMMENT ON INDEX {index} IS {{}}").format(json.dumps(note)))
    size = int(_value(conn, f"pg_relation_size('{index}')"))
    return Index(note["seconds"], size / int(_value(conn, f"SELECT count(*) FROM {table}")), reused)


def _load_points(conn: Connection, system: System, points: Floats) -> None:
    if not _value(conn, "to_regclass('pg_temp.source')"):
        conn.execute("CREATE TEMP TABLE source (id int, lon float8, lat float8)")
        with conn.cursor().copy("COPY source FROM STDIN (FORMAT binary)") as copy:
            copy.set_types(["int4", "float8", "float8"])
            for number, (lon, lat) in enumerate(points):
                copy.write_row((number, float(lon), float(lat)))
    probes = f"{system.table}_probes"
    conn.execute(f"DROP TABLE IF EXISTS {system.table}, {probes}")
    conn.execute(
        f"""CREATE TABLE {probes} AS SELECT id, id / {BATCH_ROWS} AS batch, {system.columns}
            FROM source WHERE id < {BATCHES * BATCH_ROWS}; CREATE INDEX ON {probes} (batch)"""
    )
    conn.execute(f"CREATE TABLE {system.table} AS SELECT id, {system.columns} FROM source")
    conn.execute(f"VACUUM (FREEZE, ANALYZE) {system.table}, {probes}")


def _load_shapes(conn: Connection, table: str, column: str, geometries: Sequence[str]) -> None:
    rows = f"""SELECT id::int, {column} AS shape
               FROM unnest(%s::text[]) WITH ORDINALITY AS source (geojson, id)"""
    conn.execute(f"DROP TABLE IF EXISTS {table}")
    conn.execute(f"CREATE TABLE {table} AS {rows}", [[]])
    # As a zshape is by default. PostGIS would otherwise decompress a country for every test.
    conn.execute(f"ALTER TABLE {table} ALTER shape SET STORAGE external")
    conn.execute(f"INSERT INTO {table} {rows}", [list(geometries)])
    conn.execute(f"VACUUM (FREEZE, ANALYZE) {table}")


def _value(conn: Connection, expression: str) -> str:
    """An expression as text, empty if null."""
    [(value,)] = conn.execute(f"SELECT coalesce(({expression})::text, '')")
    return str(value)
