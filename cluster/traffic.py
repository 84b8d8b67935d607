"""Check-ins and searches in the background, each repeated on the single table."""

import itertools
import random
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from psycopg import errors

from cluster.job import scalar
from cluster.local import Cluster
from harness.client import Connection

SEARCH = "SELECT at, context, value FROM store_search(%s, 300000, 'place/')"


@dataclass
class Tally:
    """The seconds that each acknowledged call took."""

    writes: list[float] = field(default_factory=list)
    reads: list[float] = field(default_factory=list)

    def await_writes(self, more: int) -> None:
        wanted, deadline = len(self.writes) + more, time.monotonic() + 30
        while len(self.writes) < wanted:
            if time.monotonic() > deadline:
                raise AssertionError("the writers have stopped")
            time.sleep(0.005)


def retrying(conn: Connection, query: str, *params: object) -> list[tuple[Any, ...]]:
    while True:
        try:
            return conn.execute(query, params).fetchall()
        except errors.SerializationFailure:
            continue


@contextmanager
def traffic(cluster: Cluster, clients: int = 3, *, relocate: bool = True) -> Iterator[Tally]:
    """Raises afterwards if a call failed, or if its answer was not the single table's."""
    venues = [at for (at,) in cluster.db.execute("SELECT at FROM places ORDER BY id")][::150]
    seed = scalar(cluster.db, "SELECT last_value FROM item_versions")
    tally, stop = Tally(), threading.Event()

    def run(number: int, sharded: Connection, single: Connection) -> None:
        def both(times: list[float], query: str, *params: object) -> None:
            start = time.monotonic()
            rows = retrying(sharded, query, *params)
            times.append(time.monotonic() - start)
            if rows != retrying(single, query, *params):
                raise AssertionError(f"the shards and the single table disagree: {query} {params}")

        # Clients share the counters but not the guests, so the order of their calls can't matter.
        rng = random.Random(f"{number} {seed}")
        for turn in itertools.takewhile(lambda _: not stop.wait(0.005), itertools.count()):
            person = f"{number}-{rng.randrange(5)}"
            here, there, elsewhere = rng.sample(venues, 3)
            both(tally.writes, "SELECT check_in(%s, %s, %s) > 0", person, here, str(turn))
            if relocate and turn % 2:
                both(tally.writes, "CALL relocate_check_in(%s, %s, %s)", person, here, there)
            both(tally.writes, "SELECT check_out(%s, %s)", person, elsewhere)
            both(tally.reads, SEARCH, here)

    with ExitStack() as stack, ThreadPoolExecutor(clients) as pool:
        runs = []
        for number in range(clients):
            sharded = stack.enter_context(cluster.connect())
            single = stack.enter_context(cluster.connect(dbname=cluster.single.info.dbname))
            runs.append(pool.submit(run, number, sharded, single))
        try:
            yield tally
        finally:
            stop.set()
            for finished in runs:
                finished.result()
