"""Every acknowledged write is found through the indexes after an immediate shutdown."""

import itertools
import os
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg

from harness import client
from harness.server import Server
from tests.conftest import CRASH
from tests.integrity import assert_intact
from tests.support import FORCED, assert_indexed, rows, settings, wait_until

CRASHES = int(os.environ.get("GEOPREFIX_CRASHES", "20"))
SCHEMA = """
    CREATE EXTENSION geoprefix;
    CREATE TABLE t (
        id int, lon float8, lat float8,
        at zkey GENERATED ALWAYS AS (zkey(lon, lat)) STORED,
        shape zshape GENERATED ALWAYS AS (zcell(zkey(lon, lat), 28)::zshape) STORED
    ) PARTITION BY RANGE (lon);
    CREATE TABLE west PARTITION OF t FOR VALUES FROM (MINVALUE) TO (0);
    CREATE TABLE east PARTITION OF t DEFAULT;
    CREATE INDEX ON t (id);
    CREATE INDEX ON t (at);
    CREATE INDEX ON t (zkey(lat, lon));
    CREATE INDEX ON t USING gin (shape) WITH (gin_pending_list_limit = 64);
    CREATE INDEX ON t USING gist (zshape(at));
    CREATE INDEX ON t USING gist (zcircle(at, 500));
"""
ANYWHERE = "80 * random() - 40, 80 * random() - 40"
WRITES = (
    f"INSERT INTO t SELECT unnest(%s::int[]), {ANYWHERE} RETURNING id, at",
    f"UPDATE t SET (lon, lat) = ({ANYWHERE}) WHERE id = ANY (%s) RETURNING id, at",
    "DELETE FROM t WHERE id = ANY (%s) RETURNING id, NULL",
)
LOOKUPS = {
    "GeoprefixScan.*_at_idx": "zkey_dwithin(t.at, k, 0)",
    "GeoprefixScan.*_zkey_idx": "zkey_dwithin(zkey(lat, lon), zkey(zkey_lat(k), zkey_lon(k)), 1)",
    "_shape_idx": "shape @> k",
    "_zshape_idx": "zshape(t.at) @> k",
    "_zcircle_idx": "zcircle(t.at, 500) @> k",
}


def write(conn, batches, acknowledged):
    """Insert, move and delete rows until the server goes. A deleted row's position is None."""
    for batch in batches:
        ids = list(range(10 * batch, 10 * batch + 10))
        for sql, some in zip(WRITES, (ids, ids[:5], ids[3:7]), strict=True):
            # A statement that is cut off may have committed or not.
            for number in some:
                acknowledged.pop(number, None)
            acknowledged.update(rows(conn, sql, [some]))
        time.sleep(0.002)


def maintain(conn):
    for command in itertools.cycle(("VACUUM t", "CHECKPOINT", "SELECT pg_sleep(0.1)")):
        conn.execute(command)


def crash_amid_writes(server, batches, delay):
    acknowledged = {}
    conns = [client.connect(server) for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(write, conn, batches, acknowledged) for conn in conns[1:]]
        jobs.append(pool.submit(maintain, conns[0]))
        try:
            wait_until(lambda: len(acknowledged) > 50)
            time.sleep(delay)
            assert not any(job.done() for job in jobs)
        finally:
            server.stop("immediate")
    for job, conn in zip(jobs, conns, strict=True):
        assert isinstance(job.exception(), psycopg.OperationalError)
        conn.close()
    return acknowledged


def assert_found(conn, acknowledged):
    live = {number: at for number, at in acknowledged.items() if at}
    stored = rows(conn, "SELECT id, at FROM t WHERE id = ANY (%s)", [list(acknowledged)])
    assert dict(stored) == live
    for index, condition in LOOKUPS.items():
        # OFFSET keeps the index on id out of the search.
        sql = f"""SELECT n FROM unnest(%s::int[], %s::zkey[]) a (n, k),
                  LATERAL (SELECT id FROM t WHERE {condition} OFFSET 0) s WHERE id = n"""
        params = [list(live), list(live.values())]
        with settings(conn, FORCED):
            assert re.search(index, str(rows(conn, f"EXPLAIN {sql}", params)))
            assert sorted(n for (n,) in rows(conn, sql, params)) == sorted(live)


def test_immediate_shutdowns(server):
    rng, batches, everything = random.Random(0), itertools.count(), {}
    # Few buffers, so that pages reach the disk between checkpoints too.
    with Server(server.installation, server.settings | {"shared_buffers": "1MB"}) as victim:
        victim.psql(SCHEMA)
        for _ in range(CRASHES):
            acknowledged = crash_amid_writes(victim, batches, rng.uniform(0, 0.2))
            everything |= acknowledged
            victim.start()
            with client.connect(victim) as conn:
                assert_found(conn, acknowledged)
                assert_indexed(conn, "SELECT at FROM t WHERE zkey_dwithin(at, '(0,0)', 1e7)")
                assert_intact(conn)
        with client.connect(victim) as conn:
            assert_found(conn, everything)
        log = victim.log_path.read_text()
    assert log.count("automatic recovery in progress") == CRASHES
    assert not CRASH.search(log)
