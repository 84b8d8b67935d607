"""Inserts, and updates that move points, on small tables of their own."""

import time
from collections.abc import Mapping
from statistics import median

import numpy as np

from bench import database, points
from bench.context import Bench
from bench.database import Connection
from bench.results import Cell, Judged, Ratio, Table
from bench.systems import GEOPREFIX

SHARE, BATCHES, STEP_METERS = 20, 10, 100


def run(bench: Bench) -> list[Table]:
    systems = [s for s in bench.systems if not s.borrows]
    batch = len(bench.points) // SHARE // BATCHES
    count = batch * BATCHES
    inserts, updates = {}, {}
    with bench.connect() as conn:
        database.configure(conn, synchronous_commit="off")
        first, second = bench.points[:count], bench.points[count : 2 * count]
        database.copy_points(conn, "changes", np.vstack([points.moved(first, STEP_METERS), second]))
        conn.execute("CREATE INDEX ON changes (id); ANALYZE changes")
        for system in systems:
            table = f"{system.name}_writes"
            conn.execute(
                f"""DROP TABLE IF EXISTS {table};
                    CREATE TABLE {table} AS
                        SELECT id, {system.columns} FROM source WHERE id < {count};
                    ALTER TABLE {table} ADD PRIMARY KEY (id);
                    CREATE INDEX {table}_index ON {table} USING {system.index}"""
            )
            conn.execute(f"VACUUM (FREEZE, ANALYZE) {table}")
            columns = [c.name for c in conn.execute(f"TABLE {table} LIMIT 0").description or []]
            changes = f"SELECT id, {system.columns} FROM changes WHERE id >= {{0}} AND id < {{1}}"
            assignments = ", ".join(f"{name} = c.{name}" for name in columns[1:])
            inserts[system.name] = f"INSERT INTO {table} {changes}"
            updates[system.name] = (
                f"UPDATE {table} t SET {assignments} FROM ({changes}) c"
                " WHERE t.id = c.id AND t.id >= {0} AND t.id < {1}"
            )
        rows = _write(conn, "insert", inserts, count, batch) + _write(
            conn, "move", updates, 0, batch
        )
        conn.execute("DROP TABLE changes, " + ", ".join(f"{name}_writes" for name in inserts))
    header = [
        "work",
        "system",
        "rows per second",
        "geoprefix is faster by",
        "WAL bytes per row",
        "index growth, bytes per row",
    ]
    note = (
        f"Tables of {count:,} rows with a primary key take {count:,} more; then the first {count:,}"
        f" move about {STEP_METERS} m. {batch:,} rows a statement, asynchronous commit, no vacuum."
        " WAL covers the heap and both indexes, from a checkpoint."
    )
    return [Table("Writes", header, rows, note)]


def _write(
    conn: Connection, work: str, statements: Mapping[str, str], first: int, batch: int
) -> list[list[Cell]]:
    def sizes() -> dict[str, int]:
        return {name: database.size(conn, f"{name}_writes_index") for name in statements}

    def position() -> int:
        [(offset,)] = conn.execute("SELECT pg_current_wal_insert_lsn() - '0/0'")
        return int(offset)

    conn.execute("CHECKPOINT")
    before, wal, count = sizes(), dict.fromkeys(statements, 0), batch * BATCHES
    rates: dict[str, list[float]] = {name: [] for name in statements}
    for low in range(first, first + count, batch):
        for name, text in statements.items():
            offset, start = position(), time.perf_counter()
            conn.execute(text.format(low, low + batch))
            rates[name].append(batch / (time.perf_counter() - start))
            wal[name] += position() - offset
    growth = {name: size - before[name] for name, size in sizes().items()}

    def per_row(totals: Mapping[str, int], name: str) -> Judged:
        beaten = name == GEOPREFIX.name and min(totals.values()) < totals[name]
        return Judged(totals[name] / count, "loss" * beaten)

    rows: list[list[Cell]] = []
    for name, rate in rates.items():
        ratio = Ratio.of([a / b for a, b in zip(rates[GEOPREFIX.name], rate, strict=True)])
        judged = None if name == GEOPREFIX.name else Judged.at_least(ratio)
        rows.append([work, name, median(rate), judged, per_row(wal, name), per_row(growth, name)])
    return rows
