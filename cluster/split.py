"""Splits a partition in two on its shard.

A publication can't filter rows by a zkey, so a trigger logs the keys that change while the halves
are filled, and those rows are copied again.
"""

import re
from dataclasses import replace

from cluster.job import (
    Connection,
    Partition,
    RebalanceError,
    Report,
    connect,
    coordinating,
    cut_over,
    find,
    is_started,
    job_on,
    literal,
    patiently,
    primary_key,
    role_on,
    scalar,
)

JOB = "split at "
MAX_BACKLOG = 1000


def split(
    dsn: str,
    name: str,
    shard_dsn: str,
    report: Report,
    *,
    at: str | None = None,
    cancel: bool = False,
) -> None:
    """Starts or resumes a split into NAME_a and NAME_b, at a key or else at the median.

    `cancel` undoes one that has not cut over.
    """
    with coordinating(dsn, name) as coordinator, connect(shard_dsn) as shard:
        part = find(coordinator, name)
        job = job_on(shard, name) or ""
        started = job.removeprefix(JOB) if job.startswith(JOB) else None
        if not part and not find(coordinator, f"{name}_a"):
            raise RebalanceError(f"{name} is not a partition on a shard")
        spare = name
        if part:
            role = role_on(coordinator, part.shard, shard)
            if cancel:
                spare = f"{name}_a, {name}_b"
            else:
                started = _key(shard, name, at or started)
                _Split(coordinator, shard, part, started, report).run(role)
        if started:
            drop = f"DROP FUNCTION {name}_job() CASCADE; DROP TABLE {name}_job, {spare}"
            patiently(lambda: shard.execute(drop))
        report("cleaned up")


def _key(shard: Connection, name: str, given: str | None) -> str:
    median = f"SELECT at FROM {name} ORDER BY at OFFSET (SELECT count(*) / 2 FROM {name}) LIMIT 1"
    key: str | None = scalar(shard, "SELECT %s::zkey", given) if given else scalar(shard, median)
    if key is None:
        raise RebalanceError(f"{name} is empty: give the key to split it at")
    return key


class _Split:
    """NAME_job names the trigger, its function, and the log of changed keys."""

    def __init__(
        self, coordinator: Connection, shard: Connection, part: Partition, at: str, report: Report
    ) -> None:
        self.coordinator, self.shard, self.part, self.report = coordinator, shard, part, report
        self.description, self.job, cut = JOB + at, f"{part.name}_job", literal(at)
        ends = re.fullmatch(r"FOR VALUES FROM \((.+)\) TO \((.+)\)", part.bounds)
        if not ends:
            raise RebalanceError(f"{part.name} is not a range of keys")
        self.check = scalar(
            coordinator, "SELECT pg_get_partition_constraintdef(%s::regclass)", part.name
        )
        inside = scalar(coordinator, f"SELECT {self.check} FROM (SELECT {cut}::zkey AS at) key")
        if not inside or cut == ends[1]:
            raise RebalanceError(f"{at} does not divide {part.name}, which is {part.bounds}")

        def half(suffix: str, lo: str, hi: str) -> Partition:
            return replace(
                part, name=part.name + suffix, bounds=f"FOR VALUES FROM ({lo}) TO ({hi})"
            )

        self.halves = {
            half("_a", ends[1], cut): f"at < {cut}",
            half("_b", cut, ends[2]): f"at >= {cut}",
        }
        self.key = primary_key(shard, part.name)
        self.columns = scalar(
            shard,
            """SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
               WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped
                 AND attgenerated = ''""",
            part.name,
        )

    def run(self, role: str) -> None:
        if not is_started(self.shard, self.part.name, self.description):
            patiently(lambda: self._start(role))
        self.report("logging")
        for half, side in self.halves.items():
            if not scalar(self.shard, f"SELECT EXISTS (SELECT FROM {half.name})"):
                self._copy(half, side)
            self.shard.execute(f"ANALYZE {half.name}")
            self.report(f"filled {half.name[-1]}")
        while self._replay() > MAX_BACKLOG:
            pass
        self.report("copied")
        halves = list(self.halves)
        cut_over(self.coordinator, self.part, halves, lambda: self._replay(last=True), self.report)

    def _start(self, role: str) -> None:
        name, job = self.part.name, self.job
        with self.shard.transaction():
            self.shard.execute(f"SET LOCAL ROLE {role}")
            for half, side in self.halves.items():
                self.shard.execute(
                    f"""CREATE TABLE {half.name} (LIKE {name} INCLUDING ALL);
                        ALTER TABLE {half.name} DROP CONSTRAINT IF EXISTS bounds,
                            ADD CONSTRAINT bounds CHECK ({self.check} AND {side})"""
                )
            self.shard.execute(
                f"""
                CREATE TABLE {job} AS SELECT {self.key} FROM {name} WITH NO DATA;
                COMMENT ON TABLE {job} IS {literal(self.description)};
                CREATE FUNCTION {job}() RETURNS trigger SET search_path FROM CURRENT
                LANGUAGE plpgsql AS $$
                BEGIN
                    IF TG_OP = 'TRUNCATE' THEN
                        RAISE object_in_use USING MESSAGE = '{name} is being split';
                    END IF;
                    IF TG_OP <> 'INSERT' THEN
                        INSERT INTO {job} SELECT {self.key} FROM (SELECT OLD.*) r;
                    END IF;
                    IF TG_OP <> 'DELETE' THEN
                        INSERT INTO {job} SELECT {self.key} FROM (SELECT NEW.*) r;
                    END IF;
                    RETURN NULL;
                END $$;
                CREATE TRIGGER {job} AFTER INSERT OR UPDATE OR DELETE ON {name}
                    FOR EACH ROW EXECUTE FUNCTION {job}();
                CREATE TRIGGER {job}_truncate BEFORE TRUNCATE ON {name} EXECUTE FUNCTION {job}()
                """
            )

    def _copy(self, half: Partition, where: str) -> None:
        self.shard.execute(
            f"""INSERT INTO {half.name} ({self.columns})
                SELECT {self.columns} FROM {self.part.name} WHERE {where}"""
        )

    def _replay(self, *, last: bool = False) -> int:
        """Copies the logged rows again, all from one snapshot, and counts the log's entries."""
        changed = f"({self.key}) IN (TABLE {self.job})"
        with self.shard.transaction():
            # The work must follow the length of the log, whatever its statistics say.
            self.shard.execute(
                """SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL enable_seqscan = off;
                   SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off"""
            )
            if last:
                # Waits out a commit whose coordinator session has died.
                self.shard.execute(f"LOCK {self.part.name} IN SHARE MODE")
            for half, side in self.halves.items():
                self.shard.execute(f"DELETE FROM {half.name} WHERE {changed}")
                self._copy(half, f"{side} AND {changed}")
            return self.shard.execute(f"DELETE FROM {self.job}").rowcount
