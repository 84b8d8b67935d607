"""The one place where a table is dropped from a shard."""

from cluster.job import Connection, RebalanceError, address, identifier, patiently, reaches, scalar
from cluster.marks import require_original

# Every foreign table, partition or not, with the table that it names on its server.
REMOTE_NAMES = """
    SELECT c.oid::regclass::text, srvname,
           coalesce((SELECT option_value FROM pg_options_to_table(ftoptions)
                     WHERE option_name = 'schema_name'), nspname),
           coalesce((SELECT option_value FROM pg_options_to_table(ftoptions)
                     WHERE option_name = 'table_name'), relname)
    FROM pg_foreign_table
    JOIN pg_class c ON c.oid = ftrelid
    JOIN pg_namespace n ON n.oid = relnamespace
    JOIN pg_foreign_server s ON s.oid = ftserver
    JOIN pg_foreign_data_wrapper w ON w.oid = srvfdw
    JOIN pg_proc handler ON handler.oid = fdwhandler
    WHERE proname = 'postgres_fdw_handler'"""

# A table's rows can be read under its own name, and under those of the tables it is a partition of.
LOCAL_NAMES = """
    SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE c.oid = to_regclass(%(table)s)
       OR c.oid IN (SELECT relid FROM pg_partition_ancestors(to_regclass(%(table)s)))"""

IS_TRIGGER_FUNCTION = """
    SELECT prorettype = 'trigger'::regtype FROM pg_proc WHERE oid = to_regprocedure(%s)"""


def drop_job(coordinator: Connection, shard: Connection, name: str, spares: list[str]) -> None:
    """Drops a job's mark, publication, trigger and spare tables from a shard, in one transaction.

    First it proves that the coordinator uses none of those tables. The proof takes nothing from the
    command's arguments or the job's description: either may be wrong.
    """
    job = f"{name}_job"

    def attempt() -> None:
        require_original(shard, name, spares)
        # A spare that is already gone must not stand for a table further along the search path.
        schema = identifier(scalar(shard, "SELECT current_schema()"))
        tables = [f"{schema}.{table}" for table in (job, *spares)]
        for table in tables:
            _require_unused(coordinator, shard, table)
        with shard.transaction():
            if scalar(shard, IS_TRIGGER_FUNCTION, f"{job}()"):
                shard.execute(f"DROP FUNCTION {job}() CASCADE")
            shard.execute(f"DROP PUBLICATION IF EXISTS {job}")
            shard.execute(f"DROP TABLE IF EXISTS {', '.join(tables)}")

    patiently(attempt)


def _require_unused(coordinator: Connection, shard: Connection, table: str) -> None:
    """Asks each server that the coordinator reads a table of this name from whether it is `shard`.

    A server that doesn't answer raises an error, so the table stays.
    """
    names = shard.execute(LOCAL_NAMES, {"table": table}).fetchall()
    for foreign_table, server, schema, remote_table in coordinator.execute(REMOTE_NAMES).fetchall():
        if (schema, remote_table) in names and reaches(coordinator, server, shard):
            raise RebalanceError(
                f"{table} on {address(shard)} is in use, as the coordinator's {foreign_table} on"
                f" {server}, so it was not dropped"
            )
