"""Readers, writers, VACUUM and REINDEX CONCURRENTLY at once."""

import itertools
import random
import threading
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import partial

from tests.integrity import assert_intact
from tests.support import FORCED, UNINDEXED, crowd, rows, value

ROWS, ROUNDS = 3000, 600
SOMEWHERE = "zkey(13.3 + random() / 5, 52.4 + random() / 5)"
# Few distinct shapes, or a backend's cache of them would still be filling at the end.
SHAPE = "zshape(zcell(at, 26))"
QUERIES = (
    "SELECT id, at FROM t WHERE zkey_dwithin(at, {c}, 3000) ORDER BY -id",
    "SELECT count(*) FROM t WHERE zkey_dwithin(at, {c}, 9000)",
    "SELECT id FROM t ORDER BY at <-> {c}, id LIMIT 40",
    "SELECT at FROM t WHERE at <@ zcell({c}, 22) ORDER BY at DESC",
    "SELECT id FROM t WHERE at <@ zcell({c}, 23)::zshape ORDER BY -id",
    f"SELECT id FROM t WHERE {SHAPE} && zcell({{c}}, 24)::zbox ORDER BY -id",
)
# No ANALYZE: each would add to a backend's cache of statistics, until that too is full.
MAINTENANCE = ("VACUUM t", "REINDEX TABLE CONCURRENTLY t")


def private_memory(conn):
    """In kB. Unlike the resident size, it leaves out the shared buffers touched so far."""
    status = value(conn, "SELECT pg_read_file('/proc/self/status', 0, 4096)")
    return int(status.split("RssAnon:")[1].split()[0])


def read(conn, rng):
    center = f"zkey({13.3 + rng.randrange(5) / 20}, {52.4 + rng.randrange(5) / 20})"
    sql = rng.choice(QUERIES).format(c=center)
    with conn.transaction():
        conn.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        plan = str(rows(conn, f"EXPLAIN {sql}"))
        assert ("t_gin" if "&&" in sql else "GeoprefixScan") in plan
        found = rows(conn, sql)
        conn.execute("; ".join(f"SET LOCAL {k} = {v}" for k, v in UNINDEXED.items()))
        assert found == rows(conn, sql), sql


def write(conn, rng, parity):
    """Each writer has its own rows, so that two can't deadlock."""
    own = f"id % 2 = {parity}"
    low = rng.randrange(ROWS - 20)
    with conn.transaction(force_rollback=rng.random() < 0.2):
        near = f"zkey_dwithin(at, (SELECT {SOMEWHERE}), 500)"
        conn.execute(f"UPDATE t SET at = {SOMEWHERE} WHERE {own} AND {near}")
        conn.execute(
            f"""WITH gone AS (DELETE FROM t WHERE {own} AND id BETWEEN {low} AND {low + 20}
                              RETURNING id)
                INSERT INTO t (id, at) SELECT id, {SOMEWHERE} FROM gone"""
        )


def test_rows_agree_and_memory_is_flat(db, connect):
    crowd(db, ROWS)
    db.execute("CREATE INDEX ON t (at)")
    # A writer that happened to merge a long pending list would keep the memory.
    db.execute(f"CREATE INDEX t_gin ON t USING gin ({SHAPE}) WITH (gin_pending_list_limit = 64)")
    stop, commands = threading.Event(), itertools.cycle(MAINTENANCE)

    def work(seed, step, rounds=None):
        """Returns the backend's private memory after each step."""
        conn, rng, memory = connect(), random.Random(seed), []
        conn.execute("; ".join(f"SET {k} = {v}" for k, v in FORCED.items()))
        while len(memory) != rounds and not stop.is_set():
            step(conn, rng)
            memory.append(private_memory(conn))
        return memory

    with ThreadPoolExecutor(5) as pool:
        readers = [pool.submit(work, seed, read, ROUNDS) for seed in range(2)]
        writers = [pool.submit(work, p, partial(write, parity=p)) for p in range(2)]
        # In turn, since a VACUUM queued behind a REINDEX CONCURRENTLY can deadlock with it.
        janitor = pool.submit(work, 0, lambda conn, _: conn.execute(next(commands)))
        try:
            wait(readers, return_when=FIRST_EXCEPTION)
        finally:
            stop.set()
    for memory in [job.result() for job in readers + writers]:
        third = len(memory) // 3
        assert max(memory[-third:]) - max(memory[:third]) < 512
    assert len(janitor.result()) >= 2 * len(MAINTENANCE)
    assert value(db, "SELECT count(*) FROM t") == ROWS
    assert_intact(db)
