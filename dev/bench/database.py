"""The benchmark's own database: a schema per size, tables per system, loaded on first use."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import psycopg
from numpy.typing import NDArray
from psycopg.rows import TupleRow

from bench.places import Floats
from bench.systems import System
from bench.workloads import BATCH_ROWS, BATCHES
from harness.system import say

Connection = psycopg.Connection[TupleRow]

DATABASE = "geoprefix_bench"
TYPES = {"int32": "int", "float64": "float8", "datetime64[us]": "timestamp"}
SESSION_SETTINGS = {
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
    "max_parallel_maintenance_workers": "0",
    "random_page_cost": "1.1",
    "plan_cache_mode": "auto",
    "work_mem": "128MB",  # or the subdivided table's DISTINCT spills to disk
    "synchronize_seqscans": "off",  # so that tables loaded at once get the same order
    "maintenance_work_mem": "256MB",
}


def connect(dsn: str, points: int) -> Connection:
    with psycopg.connect(dsn, autocommit=True) as admin:
        if not admin.execute("SELECT 1 FROM pg_database WHERE datname = %s", [DATABASE]).rowcount:
            admin.execute(f"CREATE DATABASE {DATABASE}")
    # Left to prepare statements itself, psycopg would also deallocate ours.
    conn = psycopg.connect(dsn, dbname=DATABASE, autocommit=True, prepare_threshold=None)
    conn.execute(f"CREATE SCHEMA IF NOT EXISTS points_{points}")
    configure(conn, **SESSION_SETTINGS, search_path=f"points_{points}, public")
    return conn


def configure(conn: Connection, **settings: str) -> None:
    for name, setting in settings.items():
        conn.execute("SELECT set_config(%s, %s, false)", [name, setting])


def use_defaults(conn: Connection) -> None:
    for setting in SESSION_SETTINGS:
        conn.execute(f"RESET {setting}")


def describe(conn: Connection) -> dict[str, str]:
    """The versions and settings behind the figures."""
    names = ["server_version", "shared_buffers", *SESSION_SETTINGS]
    query = """SELECT name, current_setting(name) FROM unnest(%s::text[]) name
               UNION ALL SELECT extname, extversion FROM pg_extension WHERE extname <> 'plpgsql'"""
    return dict(conn.execute(query, [names]).fetchall())


def copy_points(conn: Connection, table: str, points: Floats) -> None:
    ids = np.arange(len(points), dtype=np.int32)
    copy_columns(conn, table, {"id": ids, "lon": points[:, 0], "lat": points[:, 1]})


def copy_columns(conn: Connection, table: str, columns: Mapping[str, NDArray[Any]]) -> None:
    """Make a table, encoded in bulk because a loop over rows takes minutes."""
    fields: list[Any] = [np.int16(len(columns))]  # and then each column's length and value
    for values in columns.values():
        if values.dtype.kind == "M":
            values = (values - np.datetime64("2000-01-01")).astype(np.int64)
        fields += [np.int32(values.itemsize), values]
    rows = np.empty(len(fields[-1]), [("", field.dtype.newbyteorder(">")) for field in fields])
    for number, field in enumerate(fields):
        rows[f"f{number}"] = field
    types = ", ".join(f"{name} {TYPES[values.dtype.name]}" for name, values in columns.items())
    conn.execute(f"DROP TABLE IF EXISTS {table}")
    conn.execute(f"CREATE UNLOGGED TABLE {table} ({types})")
    with conn.cursor().copy(f"COPY {table} FROM STDIN (FORMAT binary)") as copy:
        copy.write(b"PGCOPY\n\xff\r\n\0" + bytes(8))
        for start in range(0, len(rows), 2_000):
            copy.write(rows[start : start + 2_000].tobytes())
        copy.write(b"\xff\xff")


def ensure_points(conn: Connection, system: System, points: Floats, logged: bool = True) -> float:
    """From the table `source`, which holds `points`. Returns the index's bytes per row."""
    source = hashlib.sha256(points.data).digest() + f"{system.columns} {logged}".encode()
    ensure(conn, system.table, system.index, source, lambda: _load_points(conn, system, logged))
    return size(conn, f"{system.table}_index") / len(points)


def ensure_shapes(conn: Connection, system: System, layer: str, geometries: Sequence[str]) -> None:
    if shapes := system.shapes:
        table, source = system.shape_table(layer), "".join([*geometries, shapes.column]).encode()
        ensure(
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


def size(conn: Connection, relation: str) -> int:
    return int(_value(conn, f"pg_relation_size('{relation}')"))


def ensure(
    conn: Connection, table: str, method: str, source: bytes, load: Callable[[], None]
) -> None:
    """Load and index a table, unless it was made from this source in the same way."""
    index = f"{table}_index"
    recipe = hashlib.sha256(source + method.encode()).hexdigest()
    comment = _value(conn, f"obj_description(to_regclass('{index}'), 'pg_class')")
    # A crash empties an unlogged table.
    if comment == recipe and _value(conn, f"EXISTS (TABLE {table})") == "true":
        return
    say(f"Loading {table}")
    load()
    conn.execute(f"CREATE INDEX {index} ON {table} USING {method}")
    # Written last, so that an interrupted load is done again.
    conn.execute(f"COMMENT ON INDEX {index} IS '{recipe}'")


def _load_points(conn: Connection, system: System, logged: bool) -> None:
    probes = f"{system.table}_probes"
    conn.execute(f"DROP TABLE IF EXISTS {system.table}, {probes}")
    conn.execute(
        f"""CREATE TABLE {probes} AS SELECT id, id / {BATCH_ROWS} AS batch, {system.columns}
            FROM source WHERE id < {BATCHES * BATCH_ROWS}; CREATE INDEX ON {probes} (batch)"""
    )
    kind = "TABLE" if logged else "UNLOGGED TABLE"
    conn.execute(f"CREATE {kind} {system.table} AS SELECT id, {system.columns} FROM source")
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
