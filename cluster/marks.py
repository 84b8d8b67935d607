"""The mark that an unfinished job leaves on a shard: the table NAME_job.

The table's comment describes the job, as in "move from shard3 to shard1". The comment on its first
column says which coordinator started the job, and gives the OIDs of the tables that it works on, so
that a table made later under the same name is never taken for one of them. A mark left by 0.1.0 has
only the description.
"""

import json
from typing import Any

from cluster.job import Connection, RebalanceError, literal, oid_of, scalar


def mark(
    coordinator: Connection, shard: Connection, name: str, description: str, tables: list[str]
) -> None:
    """Describes a job, in the transaction that creates NAME_job and the job's new tables."""
    record = {
        "coordinator": _identity(coordinator),
        "tables": {table: oid_of(shard, table) for table in tables},
    }
    column = scalar(
        shard,
        "SELECT quote_ident(attname) FROM pg_attribute WHERE attrelid = %s AND attnum = 1",
        oid_of(shard, f"{name}_job"),
    )
    shard.execute(
        f"""COMMENT ON TABLE {name}_job IS {literal(description)};
            COMMENT ON COLUMN {name}_job.{column} IS {literal(json.dumps(record))}"""
    )


def job_on(shard: Connection, name: str) -> str | None:
    """The description of the partition's unfinished job on this shard."""
    job: str | None = scalar(
        shard, "SELECT obj_description(%s::oid, 'pg_class')", oid_of(shard, f"{name}_job")
    )
    return job


def is_started(coordinator: Connection, shard: Connection, name: str, job: str) -> bool:
    """Whether the shard has this job's mark. Another job's mark is an error."""
    found = job_on(shard, name)
    if found not in (None, job):
        raise RebalanceError(f'{name} has an unfinished "{found}": rerun or cancel that first')
    if _record(shard, name).get("coordinator") not in (None, _identity(coordinator)):
        raise RebalanceError(f'another coordinator started the "{job}" of {name}: give that one')
    return found == job


def require_original(shard: Connection, name: str, tables: list[str]) -> None:
    """Raises if any of these names now belongs to a table that the job has never worked on."""
    recorded = _record(shard, name).get("tables", {})
    for table in tables:
        if table in recorded and oid_of(shard, table) not in (None, recorded[table]):
            raise RebalanceError(
                f"{table} has been replaced since {name}_job was made: rename or drop it yourself,"
                " then run this again with --cancel"
            )


def _record(shard: Connection, name: str) -> dict[str, Any]:
    comment = scalar(shard, "SELECT col_description(%s::oid, 1)", oid_of(shard, f"{name}_job"))
    record: dict[str, Any] = json.loads(comment or "{}")
    return record


def _identity(coordinator: Connection) -> str:
    query = """SELECT system_identifier || '/' || oid FROM pg_control_system(), pg_database
               WHERE datname = current_database()"""
    return str(scalar(coordinator, query))
