"""What a split and a move share: finding the partition, marking the job, and the cut-over.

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
# autovacuum yield first, and this session lose any deadlock.
SESSION = """
    SET lock_timeout = '500ms'; SET deadlock_timeout = '100ms'; SET statement_timeout = 0;
    SET synchronous_commit = on; SET default_transaction_isolation = 'read committed'; SET jit = off
"""


class RebalanceError(Exception):
    """A failure whose message tells the user what to do."""


@dataclass(frozen=True)
class Partition:
    name: str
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
        try:
            conn.execute("SELECT pg_advisory_lock(hashtext('rebalance'), hashtext(%s))", [name])
        except errors.LockNotAvailable:
            raise RebalanceError(f"another run is at work on {name}") from None
        yield conn


def find(coordinator: Connection, name: str) -> Partition | None:
    query = "SELECT parent::text, shard, bounds FROM placement WHERE partition = to_regclass(%s)"
    row = coordinator.execute(query, [name]).fetchone()
    return Partition(name, *row) if row else None


def role_on(coordinator: Connection, shard: str, conn: Connection) -> str:
    """The coordinator's role on a shard, once `conn` is proved to be that same database."""
    token = secrets.token_hex()[:32]
    conn.execute(f"SET application_name = '{token}'")
    probe = f"""SELECT current_user FROM pg_stat_activity
                WHERE application_name = '{token}' AND datname = current_database()"""
    role = scalar(coordinator, "SELECT * FROM dblink(%s, %s) t (role text)", shard, probe)
    if role is None:
        raise RebalanceError(f"{conn.info.host}:{conn.info.port}/{conn.info.dbname} is not {shard}")
    return identifier(role)


def primary_key(shard: Connection, name: str) -> str:
    columns: str | None = scalar(
        shard,
        """SELECT string_agg(quote_ident(attname), ', ') FROM pg_constraint
           JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
           WHERE conrelid = %s::regclass AND contype = 'p'""",
        name,
    )
    if columns is None:
        raise RebalanceError(f"{name} needs a primary key on its shard")
    return columns


def job_on(shard: Connection, name: str) -> str | None:
    """The partition's unfinished job, which the comment on the table NAME_job describes."""
    job: str | None = scalar(
        shard, "SELECT obj_description(to_regclass(%s), 'pg_class')", f"{name}_job"
    )
    return job


def is_started(shard: Connection, name: str, job: str) -> bool:
    found = job_on(shard, name)
    if found not in (None, job):
        raise RebalanceError(f'{name} has an unfinished "{found}": rerun or cancel that first')
    return found == job


def patiently(attempt: Callable[[], object]) -> None:
    """Retries a step that gave way to other sessions."""
    for _ in range(ATTEMPTS):
        try:
            attempt()
            return
        except (errors.LockNotAvailable, errors.DeadlockDetected, errors.ObjectInUse, TimeoutError):
            time.sleep(0.5)
    raise RebalanceError("the servers stayed busy: end long transactions, then run this again")


def cut_over(
    coordinator: Connection,
    old: Partition,
    new: list[Partition],
    catch_up: Callable[[], object],
    report: Report,
) -> None:
    """Pauses the table, lets the new partitions catch up, and puts them in the old one's place."""
    # A transaction that has read any table on the new shard holds a snapshot there, which would
    # miss the last rows to arrive. So those tables pause too.
    tables = scalar(
        coordinator,
        """SELECT string_agg(DISTINCT pg_partition_root(partition)::text, ', ')
           FROM placement WHERE partition = %s::regclass OR shard = ANY (%s)""",
        old.name,
        [part.shard for part in new],
    )

    def attempt() -> None:
        with coordinator.transaction():
            # If this program hangs, the server ends the pause.
            coordinator.execute("SET LOCAL idle_in_transaction_session_timeout = '5s'")
            coordinator.execute(f"LOCK {tables}")
            report("paused")
            catch_up()
            report("caught up")
            coordinator.execute(f"DROP FOREIGN TABLE {old.name}")
            for part in new:
                coordinator.execute(
                    f"""CREATE FOREIGN TABLE {part.name} PARTITION OF {part.parent} {part.bounds}
                        SERVER {identifier(part.shard)}"""
                )
            report("switched")

    patiently(attempt)
    report("resumed")
