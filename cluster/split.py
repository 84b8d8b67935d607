"""Splits a partition in two on its shard.

A publication can't filter rows by a zkey, so a trigger logs the keys that change while the halves
are filled, and those rows are copied again.
"""

import re
from contextlib import suppress
from dataclasses import replace

from psycopg import errors

from cluster.cutover import cut_over
from cluster.drop import drop_job
from cluster.grants import give, grants_on
from cluster.job import (
    Connection,
    Partition,
    RebalanceError,
    Report,
    address,
    connect,
    coordinating,
    find,
    identifier,
    literal,
    oid_of,
    patiently,
    primary_key,
    reaches,
    require_plain,
    role_on,
    scalar,
    use_schema,
)
from cluster.marks import is_started, job_on, mark, require_original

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
        pieces = [part] if part else _pieces(coordinator, name)
        if not pieces:
            raise RebalanceError(f"{name} is not a partition on a shard")
        use_schema(pieces[0].schema, coordinator, shard)
        job = job_on(shard, name) or ""
        started = job.startswith(JOB)
        if part:
            role = role_on(coordinator, part.shard, shard)
        else:
            _require_shard(coordinator, shard, pieces, has_job=started)
        started = started and is_started(coordinator, shard, name, job)
        spares = [name]
        if part and cancel:
            spares = [f"{name}_a", f"{name}_b"]
        elif part:
            require_plain(coordinator, shard, name)
            at = at or (job.removeprefix(JOB) if started else None)
            _Split(coordinator, shard, part, at, report).run(role)
            started = True
        if started:
            drop_job(coordinator, shard, name, spares)
        report("cleaned up")


def _pieces(coordinator: Connection, name: str) -> list[Partition]:
    """What a partition has been split into: its halves, or their halves, wherever they are now."""
    query = "SELECT partition::text FROM placement WHERE partition::text ~ %s"
    names = coordinator.execute(query, [f"^{name}(_[ab])+$"]).fetchall()
    return [piece for (each,) in names if (piece := find(coordinator, each))]


def _require_shard(
    coordinator: Connection, shard: Connection, pieces: list[Partition], *, has_job: bool
) -> None:
    """After the cut-over, raises unless `shard` can be where the split took place."""
    homes = sorted({piece.shard for piece in pieces})
    if any(reaches(coordinator, home, shard) for home in homes):
        return
    if has_job:
        # Both halves may have moved since, so any of the coordinator's servers will do.
        for (server,) in coordinator.execute("SELECT srvname FROM pg_foreign_server").fetchall():
            with suppress(errors.SqlclientUnableToEstablishSqlconnection):
                if reaches(coordinator, server, shard):
                    return
    raise RebalanceError(f"{address(shard)} is not {' or '.join(homes)}")


def _partition_key(coordinator: Connection, part: Partition) -> str:
    """The column or expression, as SQL, whose ranges the partition's parent is divided into."""
    key: str | None = scalar(
        coordinator,
        """SELECT coalesce(quote_ident(attname), '(' || pg_get_expr(partexprs, partrelid) || ')')
           FROM pg_partitioned_table JOIN pg_opclass class ON class.oid = partclass[0]
           LEFT JOIN pg_attribute ON attrelid = partrelid AND attnum = partattrs[0]
           WHERE partrelid = %s::regclass AND partnatts = 1 AND opcintype = 'zkey'::regtype""",
        part.parent,
    )
    if key is None:
        raise RebalanceError(f"{part.name} is not a range of keys")
    return key


def _split_point(shard: Connection, name: str, key: str, given: str | None) -> str:
    median = f"SELECT {key} FROM {name} ORDER BY 1 OFFSET (SELECT count(*) / 2 FROM {name}) LIMIT 1"
    at: str | None = scalar(shard, "SELECT %s::zkey", given) if given else scalar(shard, median)
    if at is None:
        raise RebalanceError(f"{name} is empty: give the key to split it at")
    return at


class _Split:
    """NAME_job names the trigger, its function, and the log of changed keys."""

    def __init__(
        self,
        coordinator: Connection,
        shard: Connection,
        part: Partition,
        at: str | None,
        report: Report,
    ) -> None:
        self.coordinator, self.shard, self.part, self.report = coordinator, shard, part, report
        ends = re.fullmatch(r"FOR VALUES FROM \((.+)\) TO \((.+)\)", part.bounds)
        if not ends:
            raise RebalanceError(f"{part.name} is not a range of keys")
        key = _partition_key(coordinator, part)
        at = _split_point(shard, part.name, key, at)
        self.description, self.job, cut = JOB + at, f"{part.name}_job", literal(at)
        self.check = scalar(
            coordinator, "SELECT pg_get_partition_constraintdef(%s::regclass)", part.name
        )
        above = "true" if ends[1] == "MINVALUE" else f"{cut}::zkey > {ends[1]}"
        below = "true" if ends[2] == "MAXVALUE" else f"{cut}::zkey < {ends[2]}"
        if not scalar(coordinator, f"SELECT {above} AND {below}"):
            raise RebalanceError(f"{at} does not divide {part.name}, which is {part.bounds}")

        def half(suffix: str, lo: str, hi: str) -> Partition:
            return replace(
                part, name=part.name + suffix, bounds=f"FOR VALUES FROM ({lo}) TO ({hi})"
            )

        self.halves = {
            half("_a", ends[1], cut): f"{key} < {cut}",
            half("_b", cut, ends[2]): f"{key} >= {cut}",
        }
        self.tables = [part.name, *(half.name for half in self.halves)]
        self.key = primary_key(shard, part.name)
        self.columns = scalar(
            shard,
            """SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
               WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped
                 AND attgenerated = ''""",
            part.name,
        )

    def run(self, role: str) -> None:
        name, halves = self.part.name, list(self.halves)
        resuming = is_started(self.coordinator, self.shard, name, self.description)
        for half in halves:
            for conn in (self.coordinator,) if resuming else (self.coordinator, self.shard):
                if oid_of(conn, half.name):
                    raise RebalanceError(f"{address(conn)} already has a table named {half.name}")
        if not resuming:
            patiently(lambda: self._start(role))
        self._require_logging()
        self.report("logging")
        for half, side in self.halves.items():
            if not scalar(self.shard, f"SELECT EXISTS (SELECT FROM {half.name})"):
                self._copy(half, side)
            self.shard.execute(f"ANALYZE {half.name}")
            self.report(f"filled {half.name[-1]}")
        while self._replay() > MAX_BACKLOG:
            pass
        self.report("copied")
        cut_over(self.coordinator, self.shard, self.part, halves, self._catch_up, self.report)

    def _catch_up(self) -> None:
        self._require_logging()
        self._replay(last=True)
        for half in self.halves:
            give(self.shard, half.name, grants_on(self.shard, self.part.name))

    def _require_logging(self) -> None:
        """Raises if the tables aren't the job's own, or if changes may be missing from the log."""
        name = self.part.name
        require_original(self.shard, name, self.tables)
        enabled = """SELECT count(*) FROM pg_trigger WHERE tgrelid = %s::regclass
                     AND tgname IN (%s, %s) AND tgenabled IN ('O', 'A')"""
        if scalar(self.shard, enabled, name, self.job, f"{self.job}_truncate") != 2:
            raise RebalanceError(f"changes to {name} are no longer logged: cancel this split")

    def _start(self, role: str) -> None:
        name, job = self.part.name, self.job
        # Any role that may write to the table must be able to write to the log, so the trigger runs
        # as its owner, and takes no name from a search path.
        log = f"{identifier(self.part.schema)}.{job}"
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
                CREATE FUNCTION {job}() RETURNS trigger SECURITY DEFINER
                SET search_path = pg_catalog, pg_temp
                LANGUAGE plpgsql AS $$
                BEGIN
                    IF TG_OP = 'TRUNCATE' THEN
                        RAISE object_in_use USING MESSAGE = '{name} is being split';
                    END IF;
                    IF TG_OP <> 'INSERT' THEN
                        INSERT INTO {log} SELECT {self.key} FROM (SELECT OLD.*) r;
                    END IF;
                    IF TG_OP <> 'DELETE' THEN
                        INSERT INTO {log} SELECT {self.key} FROM (SELECT NEW.*) r;
                    END IF;
                    RETURN NULL;
                END $$;
                CREATE TRIGGER {job} AFTER INSERT OR UPDATE OR DELETE ON {name}
                    FOR EACH ROW EXECUTE FUNCTION {job}();
                CREATE TRIGGER {job}_truncate BEFORE TRUNCATE ON {name} EXECUTE FUNCTION {job}();
                REVOKE EXECUTE ON FUNCTION {job} FROM PUBLIC;
                RESET ROLE;
                -- A write under session_replication_role = replica must be logged too.
                ALTER TABLE {name} ENABLE ALWAYS TRIGGER {job}, ENABLE ALWAYS TRIGGER {job}_truncate
                """
            )
            mark(self.coordinator, self.shard, name, self.description, self.tables)

    def _copy(self, half: Partition, where: str) -> None:
        self.shard.execute(
            f"""INSERT INTO {half.name} ({self.columns}) OVERRIDING SYSTEM VALUE
                SELECT {self.columns} FROM {self.part.name} WHERE {where}"""
        )

    def _replay(self, *, last: bool = False) -> int:
        """Copies the logged rows again, all from one snapshot, and counts the log's entries."""
        changed = f"({self.key}) IN (SELECT {self.key} FROM {self.job})"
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
