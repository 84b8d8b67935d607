"""Moves a partition to another shard by logical replication."""

import time
from dataclasses import dataclass, replace

from cluster.cutover import cut_over
from cluster.drop import drop_job
from cluster.grants import give, grants_on, require_roles
from cluster.job import (
    BusyError,
    Connection,
    RebalanceError,
    Report,
    address,
    connect,
    coordinating,
    find,
    literal,
    oid_of,
    patiently,
    primary_key,
    require_plain,
    role_on,
    same_database,
    scalar,
    use_schema,
)
from cluster.marks import is_started, mark, require_original

MAX_LAG_SECONDS = 1.0
# The columns by which replication finds a row. A deferrable key doesn't serve.
REPLICA_IDENTITY = """
    SELECT attname FROM pg_class c
    JOIN pg_index ON indrelid = c.oid AND indisvalid AND indimmediate
        AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END
    JOIN pg_attribute ON attrelid = c.oid AND attnum = ANY (indkey[:indnkeyatts - 1])
    WHERE c.oid = %s::regclass"""


@dataclass(frozen=True)
class Shard:
    name: str
    """The coordinator's foreign server."""
    dsn: str


def move(
    dsn: str, name: str, source: Shard, target: Shard, report: Report, *, cancel: bool = False
) -> None:
    """Starts or resumes a move. `cancel` undoes one that has not cut over."""
    with (
        coordinating(dsn, name) as coordinator,
        connect(source.dsn) as old,
        connect(target.dsn) as new,
    ):
        part = find(coordinator, name)
        if source.name == target.name:
            raise RebalanceError("the source and the target are the same shard")
        if not part or part.shard not in (source.name, target.name):
            raise RebalanceError(f"{name} is not a partition on {source.name}")
        role_on(coordinator, source.name, old)
        role = role_on(coordinator, target.name, new)
        use_schema(part.schema, coordinator, old, new)
        description = f"move from {source.name} to {target.name}"
        job = _Move(name, description, coordinator, old, new, report)
        if same_database(old, new):
            if not (cancel and job.started):
                raise RebalanceError(f"{source.name} and {target.name} are the same database")
            # 0.1.0 could start such a move. Its slot has to go, and there is no second copy.
            job.clean_up(spare=None)
        elif part.shard == target.name:
            job.clean_up(spare=old)
        elif cancel:
            job.clean_up(spare=new)
        else:
            ddl = f"SET LOCAL ROLE {role}; {scalar(coordinator, 'SELECT shard_ddl(%s)', name)}"
            job.prepare(ddl)
            job.publish()
            job.subscribe(ddl, source.dsn)
            job.await_copy()
            moved = replace(part, shard=target.name)
            cut_over(coordinator, new, part, [moved], job.catch_up, report)
            job.clean_up(spare=old)


class _Move:
    """NAME_job names the publication, the subscription, and a counter replicated with the rows."""

    def __init__(
        self,
        name: str,
        description: str,
        coordinator: Connection,
        old: Connection,
        new: Connection,
        report: Report,
    ) -> None:
        self.name, self.description, self.report = name, description, report
        self.coordinator, self.old, self.new = coordinator, old, new
        self.job = f"{name}_job"
        database = scalar(old, "SELECT oid FROM pg_database WHERE datname = current_database()")
        self.slot = f"{self.job}_{database}"
        self.started = [
            conn for conn in (old, new) if is_started(coordinator, conn, name, description)
        ]

    def prepare(self, ddl: str) -> None:
        """Refuses a move that can't work, before it has changed anything."""
        require_plain(self.coordinator, self.old, self.name)
        primary_key(self.old, self.name)
        if scalar(self.old, "SHOW wal_level") != "logical":
            raise RebalanceError("the source needs wal_level = logical")
        require_roles(self.new, self.name, grants_on(self.old, self.name))
        for conn in self.started:
            require_original(conn, self.name, [self.name])
        if self.started and not self._is_replicating():
            # The target's copy may have missed changes, and there is no telling which.
            self.clean_up(spare=self.new)
        if self.new in self.started:
            self._require_replica_identity()
        elif oid_of(self.new, self.name):
            raise RebalanceError(f"{address(self.new)} already has a table named {self.name}")
        else:
            with self.new.transaction(force_rollback=True):
                self.new.execute(ddl)
                self._require_replica_identity()

    def publish(self) -> None:
        # EXPLAIN raises whatever error the publication would bring on the application's writes.
        publication = f"""INSERT INTO {self.job} VALUES (0);
                          CREATE PUBLICATION {self.job} FOR TABLE {self.name}, {self.job};
                          EXPLAIN DELETE FROM {self.name}"""
        self._start(self.old, publication)
        self.report("published")
        if not self._has_slot():
            # This waits for every open transaction, and holds none of them up.
            with self.old.transaction():
                self.old.execute("SET LOCAL lock_timeout = 0")
                self.old.execute(
                    "SELECT pg_create_logical_replication_slot(%s, 'pgoutput')", [self.slot]
                )
        self.report("slot made")

    def subscribe(self, ddl: str, source_dsn: str) -> None:
        self._start(self.new, f"{ddl}; RESET ROLE")
        self.report("table made")
        if not self._subscription():
            # By default a subscriber's commits are not durable when they become visible.
            self.new.execute(
                f"""CREATE SUBSCRIPTION {self.job} CONNECTION {literal(source_dsn)}
                    PUBLICATION {self.job}
                    WITH (create_slot = false, slot_name = {self.slot}, synchronous_commit = on)"""
            )
        self.report("subscribed")

    def await_copy(self) -> None:
        ready = "SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel WHERE srsubid = %s"
        while not scalar(self.new, ready, self._subscription()):
            # A table becomes ready sooner when changes are flowing.
            self._tick()
            time.sleep(0.1)
        self.new.execute(f"ANALYZE {self.name}")
        while not self._arrives(self._tick()):
            pass
        self.report("copied")

    def catch_up(self) -> None:
        with self.old.transaction():
            # Waits out a commit whose coordinator session has died.
            self.old.execute(f"LOCK {self.name} IN SHARE MODE")
            tick = self._tick()
        if not self._arrives(tick):
            raise BusyError("the target is behind the source")
        if not self._is_replicating():
            raise RebalanceError(f"{self.name} is no longer replicated: run this again")
        give(self.new, self.name, grants_on(self.old, self.name))

    def clean_up(self, spare: Connection | None) -> None:
        """Ends the replication, and drops the copy that the coordinator doesn't use."""
        if self._subscription():
            # Apart from its slot, the subscription can be dropped in one atomic step.
            for action in ("DISABLE", "SET (slot_name = NONE)"):
                self._run(self.new, f"ALTER SUBSCRIPTION {self.job} {action}")
            self._run(self.new, f"DROP SUBSCRIPTION {self.job}")
        self.report("unsubscribed")
        if self._has_slot():
            self._run(self.old, f"SELECT pg_drop_replication_slot('{self.slot}')")
        self.report("slot dropped")
        for conn in sorted(self.started, key=lambda conn: conn is not spare):
            drop_job(self.coordinator, conn, self.name, [self.name] if conn is spare else [])
            self.report("spare dropped" if conn is spare else "cleaned up")
        self.started.clear()

    def _require_replica_identity(self) -> None:
        """Without one, the source would refuse updates, or the target fail to apply them."""
        is_full = "SELECT relreplident = 'f' FROM pg_class WHERE oid = %s::regclass"
        if scalar(self.old, is_full, self.name):
            return
        sent, needed = (
            set(conn.execute(REPLICA_IDENTITY, [self.name])) for conn in (self.old, self.new)
        )
        if not (needed and needed <= sent):
            raise RebalanceError(
                f"{self.name} has no usable replica identity on the"
                f" {'target' if sent else 'source'}: both need the same primary key, not"
                " deferrable, or else the source needs REPLICA IDENTITY FULL"
            )

    def _is_replicating(self) -> bool:
        """Whether the subscription, its slot and the publication are all as the move made them."""
        slot = "SELECT wal_status <> 'lost' FROM pg_replication_slots WHERE slot_name = %s"
        published = """SELECT true FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid
                       WHERE pubname = %s AND prrelid = to_regclass(%s)"""
        subscribed = """SELECT subenabled FROM pg_subscription s
                        JOIN pg_subscription_rel ON srsubid = s.oid
                        WHERE s.oid = %s AND srrelid = to_regclass(%s)"""
        return bool(
            len(self.started) == 2
            and scalar(self.old, slot, self.slot)
            and scalar(self.old, published, self.job, self.name)
            and scalar(self.new, subscribed, self._subscription(), self.name)
        )

    def _start(self, conn: Connection, statements: str) -> None:
        def attempt() -> None:
            with conn.transaction():
                conn.execute(f"CREATE TABLE {self.job} (tick bigint PRIMARY KEY); {statements}")
                mark(self.coordinator, conn, self.name, self.description, [self.name])

        if conn not in self.started:
            patiently(attempt)
            self.started.append(conn)

    @staticmethod
    def _run(conn: Connection, statements: str) -> None:
        patiently(lambda: conn.execute(statements))

    def _tick(self) -> int:
        return int(scalar(self.old, f"UPDATE {self.job} SET tick = tick + 1 RETURNING tick"))

    def _arrives(self, tick: int) -> bool:
        """Changes are applied in commit order, so all before the tick have arrived with it."""
        deadline = time.monotonic() + MAX_LAG_SECONDS
        while not scalar(self.new, f"SELECT tick >= {tick} FROM {self.job}"):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.002)
        return True

    def _has_slot(self) -> bool:
        query = "SELECT true FROM pg_replication_slots WHERE slot_name = %s"
        return bool(scalar(self.old, query, self.slot))

    def _subscription(self) -> int | None:
        query = """SELECT s.oid FROM pg_subscription s JOIN pg_database d ON d.oid = subdbid
                   WHERE subname = %s AND datname = current_database()"""
        oid: int | None = scalar(self.new, query, self.job)
        return oid
