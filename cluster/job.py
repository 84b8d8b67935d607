"""What a split and a move share: connecting, finding the partition, and telling databases apart.

A job keeps no state outside the servers, so a rerun goes on from what it finds there. The
coordinator's catalog alone says which copy is live, and it changes in one transaction.
"""

import re
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg import errors, sql

Connection = psycopg.Connection[tuple[Any, ...]]
Report = Callable[[str], None]
"""Told the name of each step as it ends."""

ATTEMPTS = 30
# Queries queue behind a lock request, so it gives up early. The shorter deadlock_timeout makes
# autovacuum yield first, and this session lose any deadlock. With row_security off, a policy that
# would leave rows out of a copy raises an error.
SESSION = """
    SET lock_timeout = '500ms'; SET deadlock_timeout = '100ms'; SET statement_timeout = 0;
    SET synchronous_commit = on; SET default_transaction_isolation = 'read committed';
    SET jit = off; SET row_security = off
"""


class RebalanceError(Exception):
    """A failure whose message tells the user what to do."""


class BusyError(Exception):
    """A step gave way, and can be tried again. The message says to what."""


@dataclass(frozen=True)
class Partition:
    name: str
    schema: str
    parent: str
    shard: str
    bounds: str


def connect(dsn: str) -> Connection:
    conn = psycopg.connect(dsn, autocommit=True, prepare_threshold=None)
    conn.execute(SESSION)
    return conn


def scalar(conn: Connection, query: str, *params: object) -> Any:
    row = conn.execute(query, params or None).fetchone()
    return row[0] if row else None


def oid_of(conn: Connection, table: str) -> int | None:
    """The table of this name in the schema that `use_schema` chose."""
    query = "SELECT to_regclass(quote_ident(current_schema()) || '.' || %s)::oid"
    oid: int | None = scalar(conn, query, table)
    return oid


def address(conn: Connection) -> str:
    return f"{conn.info.host}:{conn.info.port}/{conn.info.dbname}"


def literal(text: str) -> str:
    return sql.Literal(text).as_string()


def identifier(name: str) -> str:
    return sql.Identifier(name).as_string()


@contextmanager
def coordinating(dsn: str, name: str) -> Iterator[Connection]:
    """Connects to the coordinator, as the only run at work on this partition."""
    # The name goes into SQL as it is, and into a replication slot's.
    if not re.fullmatch(r"[a-z_][a-z0-9_]{0,47}", name):
        raise RebalanceError(f'"{name}" is not a name of up to 48 lower-case letters, digits or _')
    with connect(dsn) as conn:
        if scalar(conn, "SELECT pg_is_in_recovery()"):
            raise RebalanceError(f"{address(conn)} is a standby: give the coordinator's primary")
        try:
            conn.execute("SELECT pg_advisory_lock(hashtext('rebalance'), hashtext(%s))", [name])
        except errors.LockNotAvailable:
            raise RebalanceError(f"another run is at work on {name}") from None
        yield conn


def find(coordinator: Connection, name: str) -> Partition | None:
    query = """SELECT nspname, (pg_identify_object('pg_class'::regclass, parent, 0)).identity,
                      shard, bounds
               FROM placement JOIN pg_class c ON c.oid = partition
               JOIN pg_namespace n ON n.oid = relnamespace WHERE partition = to_regclass(%s)"""
    row = coordinator.execute(query, [name]).fetchone()
    return Partition(name, *row) if row else None


def use_schema(schema: str, *connections: Connection) -> None:
    """Makes a bare name mean the table in the partition's schema, whatever the search path was."""
    for conn in connections:
        path = f"{identifier(schema)}, {scalar(conn, 'SHOW search_path')}"
        conn.execute("SELECT set_config('search_path', %s, false)", [path])
        if scalar(conn, "SELECT current_schema()") != schema:
            raise RebalanceError(f"{address(conn)} has no schema {schema}")


def require_plain(coordinator: Connection, shard: Connection, name: str) -> None:
    """Raises unless the partition's rows are those of one table of the same name on the shard."""
    renamed = """SELECT true FROM pg_foreign_table
                 JOIN pg_class c ON c.oid = ftrelid JOIN pg_namespace n ON n.oid = relnamespace
                 JOIN pg_attribute ON attrelid = ftrelid AND NOT attisdropped,
                 pg_options_to_table(ftoptions || attfdwoptions)
                 WHERE ftrelid = %s::regclass AND option_value <> CASE option_name
                     WHEN 'schema_name' THEN nspname WHEN 'table_name' THEN relname
                     WHEN 'column_name' THEN attname END"""
    if scalar(coordinator, renamed, name):
        raise RebalanceError(f"{name}, its schema and its columns must be named as on its shard")
    plain = """SELECT relkind = 'r' AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = oid)
               FROM pg_class WHERE oid = %s"""
    if not scalar(shard, plain, oid_of(shard, name)):
        raise RebalanceError(f"{name} must be an ordinary table with no children on its shard")


@contextmanager
def _probe(conn: Connection) -> Iterator[str]:
    """Gives a query that is true in `conn`'s database, and false in any other.

    Names and addresses can't tell: one database can have many, and a restored copy shares even its
    system identifier. An advisory lock belongs to one running database, and any role can test it.
    """
    key = secrets.randbits(63)
    conn.execute(f"SELECT pg_advisory_lock({key})")
    try:
        yield f"SELECT NOT pg_try_advisory_xact_lock_shared({key})"
    finally:
        conn.execute(f"SELECT pg_advisory_unlock({key})")


def same_database(first: Connection, second: Connection) -> bool:
    with _probe(first) as query:
        return bool(scalar(second, query))


def reaches(coordinator: Connection, shard: str, conn: Connection) -> bool:
    """Whether the coordinator's foreign server `shard` leads to `conn`'s database."""
    with _probe(conn) as query:
        return bool(scalar(coordinator, "SELECT * FROM dblink(%s, %s) t (same bool)", shard, query))


def role_on(coordinator: Connection, shard: str, conn: Connection) -> str:
    """The coordinator's role on a shard, once `conn` is proved to be that same database."""
    if not reaches(coordinator, shard, conn):
        raise RebalanceError(f"{address(conn)} is not {shard}")
    query = "SELECT * FROM dblink(%s, 'SELECT current_user') t (role text)"
    return identifier(scalar(coordinator, query, shard))


def primary_key(shard: Connection, name: str) -> str:
    columns: str | None = scalar(
        shard,
        """SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_constraint
           JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
           WHERE conrelid = %s::regclass AND contype = 'p'""",
        name,
    )
    if columns is None:
        raise RebalanceError(f"{name} needs a primary key on its shard")
    return columns


def patiently(attempt: Callable[[], object]) -> None:
    """Retries a step that gave way to other sessions."""
    cause = ""
    for _ in range(ATTEMPTS):
        try:
            attempt()
            return
        except (errors.LockNotAvailable, errors.DeadlockDetected, errors.ObjectInUse) as error:
            cause = str(error.diag.message_primary)
        except BusyError as error:
            cause = str(error)
        time.sleep(0.5)
    raise RebalanceError(
        f"the servers stayed busy ({cause}): end long transactions, then run this again"
    )
