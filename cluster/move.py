"""Moves a partition to another shard by logical replication."""

import time
from dataclasses import dataclass, replace

from cluster.job import (
    Connection,
    RebalanceError,
    Report,
    connect,
    coordinating,
    cut_over,
    find,
    is_started,
    literal,
    patiently,
    primary_key,
    role_on,
    scalar,
)

MAX_LAG_SECONDS = 1.0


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
        job = _Move(name, f"move from {source.name} to {target.name}", old, new, report)
        if part.shard == target.name:
            job.clean_up(spare=old)
        elif cancel:
            job.clean_up(spare=new)
        else:
            job.publish()
            job.subscribe(scalar(coordinator, "SELECT shard_ddl(%s)", name), role, source.dsn)
            job.await_copy()
            moved = replace(part, shard=target.name)
            cut_over(coordinator, part, [moved], job.catch_up, report)
            job.clean_up(spare=old)


class _Move:
    """NAME_job names the publication, the subscription, and a counter replicated with the rows."""

    def __init__(
        self, name: str, description: str, old: Connection, new: Connection, report: Report
    ) -> None:
        self.name, self.description, self.report = name, description, report
        self.old, self.new = old, new
        self.job = f"{name}_job"
        database = scalar(old, "SELECT oid FROM pg_database WHERE datname = current_database()")
        self.slot = f"{self.job}_{database}"
        self.started = [conn for conn in (old, new) if is_started(conn, name, description)]

    def publish(self) -> None:
        primary_key(self.old, self.name)
        if scalar(self.old, "SHOW wal_level") != "logical":
            raise RebalanceError("the source needs wal_level = logical")
        publication = f"""INSERT INTO {self.job} VALUES (0);
                          CREATE PUBLICATION {self.job} FOR TABLE {self.name}, {self.job}"""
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

    def subscribe(self, ddl: str, role: str, source_dsn: str) -> None:
        self._start(self.new, f"SET LOCAL ROLE {role}; {ddl}")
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
            raise TimeoutError

    def clean_up(self, spare: Connection) -> None:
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
            tables = f"{self.job}, {self.name}" if conn is spare else self.job
            self._run(conn, f"DROP PUBLICATION IF EXISTS {self.job}; DROP TABLE {tables}")
            self.report("spare dropped" if conn is spare else "cleaned up")

    def _start(self, conn: Connection, statements: str) -> None:
        if conn not in self.started:
            self._run(
                conn,
                f"""CREATE TABLE {self.job} (tick bigint PRIMARY KEY);
                    COMMENT ON TABLE {self.job} IS {literal(self.description)}; {statements}""",
            )
            self.started.append(conn)

    @staticmethod
    def _run(conn: Connection, statements: str) -> None:
        """Statements sent together are one transaction."""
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
