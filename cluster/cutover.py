"""The cut-over: one transaction on the coordinator that puts new partitions in an old one's place.

postgres_fdw reads a shard from one snapshot until the coordinator's transaction ends, even at READ
COMMITTED. If that snapshot is older than the last rows to arrive, the transaction would find them
missing from the new partition. Locks don't reveal such a transaction: ROLLBACK TO SAVEPOINT frees
them and keeps the snapshot, and a read of any other foreign table takes one too. So the cut-over
asks the receiving database itself.
"""

import time
from collections.abc import Callable

from cluster.grants import give, grants_on
from cluster.job import (
    BusyError,
    Connection,
    Partition,
    RebalanceError,
    Report,
    address,
    find,
    identifier,
    patiently,
    scalar,
)

SNAPSHOT_WAIT_SECONDS = 0.5
OWNER = "SELECT relowner::regrole::text FROM pg_class WHERE oid = %s::regclass"

# Nothing reliably marks a connection as the coordinator's, so every client counts. Any role can see
# these columns of any session except backend_type, and a session that hides it counts as a client.
# Autovacuum has no user.
SNAPSHOT_HOLDERS = """
    SELECT virtualtransaction, pid FROM pg_stat_activity JOIN pg_locks USING (pid)
    WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_xmin IS NOT NULL
      AND usesysid IS NOT NULL AND coalesce(backend_type, 'client backend') = 'client backend'
      AND virtualxid = virtualtransaction"""


def cut_over(
    coordinator: Connection,
    receiver: Connection,
    old: Partition,
    new: list[Partition],
    catch_up: Callable[[], object],
    report: Report,
) -> None:
    """Pauses the table, lets the new partitions on `receiver` catch up, and switches to them."""
    # Other tables on the receiving shard pause too. Their transactions would otherwise keep taking
    # snapshots there, and make the cut-over give way.
    tables = scalar(
        coordinator,
        """SELECT string_agg(DISTINCT pg_partition_root(partition)::text, ', ')
           FROM placement WHERE partition = %s::regclass OR shard = ANY (%s)""",
        old.name,
        [part.shard for part in new],
    )

    def attempt() -> None:
        # This first wait only spares the clients a pause that a long transaction would waste.
        _outwait_snapshots(receiver)
        with coordinator.transaction():
            # If this program hangs, the server ends the pause.
            coordinator.execute("SET LOCAL idle_in_transaction_session_timeout = '5s'")
            coordinator.execute(f"LOCK {tables}")
            if find(coordinator, old.name) != old:
                raise RebalanceError(f"{old.name} was changed on the coordinator during this run")
            report("paused")
            catch_up()
            report("caught up")
            # Any snapshot taken from here on sees every row.
            _outwait_snapshots(receiver)
            grants, owner = grants_on(coordinator, old.name), scalar(coordinator, OWNER, old.name)
            coordinator.execute(f"DROP FOREIGN TABLE {old.name}")
            for part in new:
                coordinator.execute(
                    f"""CREATE FOREIGN TABLE {part.name} PARTITION OF {part.parent} {part.bounds}
                        SERVER {identifier(part.shard)};
                        ALTER FOREIGN TABLE {part.name} OWNER TO {owner}"""
                )
                give(coordinator, part.name, grants)
            report("switched")

    patiently(attempt)
    report("resumed")


def _outwait_snapshots(receiver: Connection) -> None:
    """Waits briefly for the transactions that hold a snapshot now, and gives way if any stays."""
    deadline = time.monotonic() + SNAPSHOT_WAIT_SECONDS
    holders = set(receiver.execute(SNAPSHOT_HOLDERS))
    while holders:
        if time.monotonic() > deadline:
            pids = ", ".join(sorted(str(pid) for _, pid in holders))
            raise BusyError(f"process {pids} on {address(receiver)} holds an older snapshot")
        time.sleep(0.005)
        holders &= set(receiver.execute(SNAPSHOT_HOLDERS))
