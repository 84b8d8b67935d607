"""What the tests of `split` and `move` share."""

from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from cluster.job import Report
from cluster.local import CONTENTS, SHARDS, Cluster
from cluster.move import move
from cluster.split import split
from tests.support import rows


class StoppedError(Exception):
    pass


@contextmanager
def stopped_at(last: str) -> Iterator[Report]:
    """A report that interrupts its command after the given step."""

    def report(step: str) -> None:
        if step == last:
            raise StoppedError

    with pytest.raises(StoppedError):
        yield report


def ignore(step: str) -> None:
    pass


def run_move(
    cluster: Cluster,
    name: str,
    source: str,
    target: str,
    report: Report = ignore,
    cancel: bool = False,
) -> None:
    move(cluster.dsn(), name, cluster.shard(source), cluster.shard(target), report, cancel=cancel)


def run_split(
    cluster: Cluster, name: str, shard: str, report: Report = ignore, cancel: bool = False
) -> None:
    split(cluster.dsn(), name, cluster.dsn(shard), report, cancel=cancel)


def placement(cluster: Cluster) -> dict[str, str]:
    return dict(rows(cluster.db, "SELECT partition::text, shard FROM placement"))


def assert_settled(cluster: Cluster) -> None:
    """The rows are the single table's, and the shards hold the live partitions and nothing else."""
    cluster.ask(CONTENTS)
    leftovers = """
        SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename <> 'items'
        UNION ALL SELECT slot_name FROM pg_replication_slots WHERE database = current_database()
        UNION ALL SELECT pubname FROM pg_publication
        UNION ALL SELECT subname FROM pg_subscription
        UNION ALL SELECT proname FROM pg_proc WHERE proname LIKE '%_job'"""
    held = []
    for shard in SHARDS:
        with cluster.connect(shard) as conn:
            held += [(name, shard) for (name,) in rows(conn, leftovers)]
    assert sorted(held) == sorted(placement(cluster).items())
