"""Both readers agree with a full scan of the same snapshot while the index is being rewritten.

GEOPREFIX_CHURN_SECONDS sets how long each of the tests runs.
"""

import os
import random
import re
import threading
import time
from collections import Counter
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack

import pytest

from harness import client
from harness.server import Server
from tests.integrity import assert_intact
from tests.support import FORCED, UNINDEXED, price_out_filters, rows, scan, value

SECONDS = float(os.environ.get("GEOPREFIX_CHURN_SECONDS", "3"))
# A slow machine runs for longer, until each reader has seen this many states of the table.
LEAST_STATES = 20
STRIPS = 8
NEAR = "zkey_dwithin(at, {center}, {meters})"
SUMMARIES = "count(*), count(at), zkey_centroid(at), zbox_extent(at)"
QUERIES = (
    f"SELECT id, at, xmin FROM t WHERE {NEAR}",
    f"SELECT id, at FROM t WHERE {NEAR}",
    "SELECT at FROM t WHERE at <@ zcell({center}, 17) ORDER BY at",
    "SELECT count(*) FROM t WHERE zkey_dwithin(at, {center}, 50000)",
    f"SELECT {SUMMARIES} FROM t",
    f"SELECT zcell(at, 24), {SUMMARIES} FROM t WHERE at <@ zbox(13.1, 52.1, 14, 53) GROUP BY 1",
    "SELECT zcell(at, 22), count(*) FROM t GROUP BY 1",
    "SELECT at <-> {center} FROM t ORDER BY 1 LIMIT 300",
    """SELECT i, t.id FROM generate_series(0, 9) i
       JOIN t ON zkey_dwithin(at, zkey(13 + i / 10.0, zkey_lat({center})), 3000)""",
)
# Replay waits for a reader instead of cancelling it, and feedback keeps those waits rare.
STANDBY = {
    "hot_standby_feedback": "on",
    "max_standby_streaming_delay": "-1",
    "wal_receiver_status_interval": "1s",
}


# Each index, with the conditions that a query of it may have on the columns before the key.
LEADING = {
    "(at)": ("true",),
    "(tenant, kind DESC, at)": (
        "tenant = 1 AND kind = 'shop'",
        "tenant IN (0, 2) AND kind IS NULL",
        "tenant >= 1",
        "true",
    ),
}


def create(conn, index):
    """The rows with no strip never change, so their pages stay all-visible."""
    conn.execute(
        f"""SELECT setseed(0.5);
            CREATE TABLE t (
                id serial, strip int, at zkey,
                tenant int GENERATED ALWAYS AS (id / 100 % 3) STORED,
                kind text GENERATED ALWAYS AS ((ARRAY['shop', 'workshop'])[id / 40 % 3]) STORED
            ) WITH (vacuum_truncate = off);
            INSERT INTO t (at)
            SELECT CASE WHEN i % 100 > 0 THEN zkey(13 + random(), 52 + random()) END
            FROM generate_series(1, 1500) i;
            CREATE INDEX ON t {index} WITH (fillfactor = 10)"""
    )
    conn.execute("VACUUM ANALYZE t")
    price_out_filters(conn)


def write(conn, rng, parity):
    """Fill a small area, or move or empty it, so that leaves split and are deleted and reused.

    Each writer has its own strips, so that two can't deadlock.
    """
    strip = rng.randrange(parity, STRIPS, 2)
    lon, lat = 13 + (strip + rng.random()) / STRIPS, 52 + rng.random()
    # Equal keys make posting lists.
    place = f"zkey({lon} + {rng.choice((0, 0.001, 0.05))} * random(), {lat})"
    empty = f"DELETE FROM t WHERE strip = {strip}"
    fill = f"""INSERT INTO t (strip, at) SELECT {strip}, CASE WHEN i > 2 THEN {place} END
               FROM generate_series(1, {rng.choice((50, 1200))}) i"""
    move = f"UPDATE t SET at = {place} WHERE strip = {strip} AND id % 3 = 0"
    with conn.transaction(force_rollback=rng.random() < 0.2):
        conn.execute(rng.choice((empty, f"{empty}; {fill}", f"{empty}; {fill}", move)))


def apply(conn, values):
    conn.execute("; ".join(f"SET LOCAL {name} = {setting}" for name, setting in values.items()))


def fetch_slowly(conn, sql):
    """Leaves the scan idle here and there, while pages change round it."""
    conn.execute(f"DECLARE slow NO SCROLL CURSOR FOR {sql}")
    found = []
    for count in (1, 20, 200, "ALL"):
        found += rows(conn, f"FETCH {count} slow")
        time.sleep(0.003)
    conn.execute("CLOSE slow")
    return found


def compare(conn, rng, template, pin, aggregated):
    """Returns a value that tells this state of the table from others.

    The template is added to `aggregated` if the index computed its aggregates.
    """
    center = f"zkey({13 + rng.random()}, {52 + rng.random()})"
    sql = template.format(center=center, meters=rng.choice((5000, 30_000, 60_000)))
    sql = re.sub(r"\b(FROM|JOIN) t\b", rf"\1 (SELECT *, xmin FROM t WHERE {pin}) t", sql)
    fetch, arrange = rng.choice((rows, rows, fetch_slowly)), list if "ORDER" in sql else Counter
    with conn.transaction():
        conn.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        rivals = ("enable_sort", "enable_hashagg", "enable_bitmapscan")
        apply(conn, FORCED | dict.fromkeys(rivals, "off"))
        found = {}
        # Either may be the first to meet a dead entry, and mark it.
        for leaves in rng.sample((True, False), 2):
            apply(conn, {"geoprefix.enable_leaf_reader": leaves})
            found[leaves] = arrange(fetch(conn, sql))
            node = scan(conn, sql)
            assert node["Leaf Reader"] == leaves, sql
            if node.get("Aggregates From Index"):
                aggregated.add(template)
        apply(conn, UNINDEXED)
        expected = arrange(rows(conn, sql))
        assert found[True] == expected, f"the leaf reader: {sql}"
        assert found[False] == expected, f"PostgreSQL's scan: {sql}"
        return value(conn, "SELECT sum(id) FROM t")


@pytest.mark.parametrize("on_standby", [False, True], ids=["primary", "standby"])
@pytest.mark.parametrize("index", LEADING, ids=["key", "tenant"])
def test_readers_agree_under_churn(server, db, connect, on_standby, index):
    create(db, index)
    stop, aggregated = threading.Event(), set()

    def keep_writing(parity):
        conn, rng = connect(), random.Random(parity)
        while not stop.wait(0.002):
            write(conn, rng, parity)

    def keep_vacuuming():
        conn, count = connect(), 0
        while not stop.wait(0.01):
            conn.execute("VACUUM (INDEX_CLEANUP ON) t")
            count += 1
        return count

    def keep_reading(conn, seed):
        rng, states, deadline = random.Random(seed), set(), time.monotonic() + SECONDS
        rounds = 0
        while not stop.is_set() and (time.monotonic() < deadline or len(states) < LEAST_STATES):
            assert time.monotonic() < deadline + 90, "the table has stopped changing"
            template = QUERIES[rounds % len(QUERIES)]
            # Cells are counted in the index only under one value of each earlier column.
            pin = LEADING[index][0] if "GROUP" in template else rng.choice(LEADING[index])
            states.add(compare(conn, rng, template, pin, aggregated))
            rounds += 1
        return rounds

    with ExitStack() as stack:
        source = server
        if on_standby:
            source = Server.standby_of(server)
            source.settings |= STANDBY
            stack.enter_context(source)
        conns = [stack.enter_context(client.connect(source, db.info.dbname)) for _ in range(2)]
        assert value(conns[0], "SELECT pg_is_in_recovery()") == on_standby
        with ThreadPoolExecutor(5) as pool:
            readers = [pool.submit(keep_reading, conn, seed) for seed, conn in enumerate(conns)]
            writers = [pool.submit(keep_writing, parity) for parity in range(2)]
            janitor = pool.submit(keep_vacuuming)
            try:
                wait(readers, return_when=FIRST_EXCEPTION)
            finally:
                stop.set()
        for writer in writers:
            writer.result()
        print(f"{sum(job.result() for job in readers)} comparisons, {janitor.result()} vacuums")
    assert janitor.result() >= 2
    assert aggregated == {template for template in QUERIES if "count" in template}
    assert_intact(db)
