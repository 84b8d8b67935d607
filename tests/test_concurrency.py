"""What a custom scan owes to other connections."""

import random
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.support import (
    UNINDEXED,
    assert_indexed,
    crowd,
    error,
    rows,
    scan,
    scans,
    value,
    wait_until,
)

CENTER = "zkey(13.45, 52.52)"
NEAR = f"zkey_dwithin(at, {CENTER}, 3000)"
NEAREST = f"ORDER BY at <-> {CENTER}"


@pytest.fixture
def city(db):
    crowd(db)
    db.execute("CREATE INDEX t_at ON t (at); SET enable_seqscan = off; SET jit = off")
    return db


@pytest.fixture
def background():
    with ThreadPoolExecutor() as pool:
        yield pool.submit


def waits_for(observer, conn, kind):
    sql = "SELECT wait_event_type FROM pg_stat_activity WHERE pid = %s"
    return value(observer, sql, [conn.info.backend_pid]) == kind


@pytest.mark.parametrize("clause", [f"WHERE {NEAR}", f"WHERE {NEAR} {NEAREST}"])
@pytest.mark.parametrize("cursor", ["declared", "streamed"])
def test_vacuum_beside_an_open_scan(city, connect, background, clause, cursor):
    """Deleted rows must not come back when VACUUM frees their places and marks pages visible."""
    cleaner, observer = connect(), connect()
    sql = f"SELECT at FROM t {clause}"
    city.execute("SET enable_sort = off")
    [(first_id,)] = rows(city, f"SELECT id FROM t {clause} LIMIT 1")
    cleaner.execute(f"DELETE FROM t WHERE id % 2 = 0 AND id <> {first_id}")
    # Only a full scan leaves the dead entries unmarked in the index.
    observer.execute("SET geoprefix.enable_scan = off")
    expected = rows(observer, sql)
    with city.transaction():
        if cursor == "declared":
            city.execute(f"DECLARE c CURSOR FOR {sql}")
            found = rows(city, "FETCH 1 FROM c")
            rest = background(lambda: None)
        else:
            # A query held at its first row, which may be index-only as a cursor never is.
            observer.execute("SELECT pg_advisory_lock(1)")
            held = f"SELECT at FROM ({sql} OFFSET 0) s WHERE pg_advisory_xact_lock(1) IS NOT NULL"
            found, rest = [], background(rows, city, held)
            wait_until(lambda: waits_for(observer, city, "Lock"))
        vacuum = background(
            cleaner.execute, "VACUUM (INDEX_CLEANUP ON, TRUNCATE false, PARALLEL 0) t"
        )
        wait_until(lambda: vacuum.done() or waits_for(observer, cleaner, "BufferPin"))
        observer.execute(f"INSERT INTO t SELECT -id, 0, NULL, NULL, {CENTER} FROM t WHERE id < 900")
        observer.execute("SELECT pg_advisory_unlock_all()")
        found += rest.result() or rows(city, "FETCH ALL FROM c")
    vacuum.result()
    assert sorted(found) == sorted(expected)
    assert scans(city, sql)


def test_dead_rows_in_the_queue_do_not_kill_live_entries(city, connect):
    connect().execute("DELETE FROM t WHERE id % 3 > 0")
    for _ in range(2):
        assert_indexed(city, f"SELECT id FROM t {NEAREST} LIMIT 3000", ordered=True)
        assert_indexed(city, f"SELECT id FROM t WHERE {NEAR}")


@pytest.mark.parametrize(
    "statement",
    [
        f"SELECT id FROM t WHERE tenant = 1 AND {NEAR} FOR UPDATE",
        f"SELECT id FROM t WHERE tenant = 1 AND {NEAR} {NEAREST} FOR UPDATE",
        f"UPDATE t SET kind = 'x' WHERE tenant = 1 AND {NEAR} RETURNING id",
        "SELECT t.id FROM q JOIN t ON t.tenant = q.tenant AND zkey_dwithin(t.at, q.at, 3000)"
        " FOR UPDATE OF t",
    ],
)
def test_an_update_racing_a_locked_read(city, connect, background, statement):
    writer, observer = connect(), connect()
    city.execute(
        f"""DROP INDEX t_at; CREATE INDEX ON t (tenant, at); SET enable_sort = off;
            TRUNCATE q; INSERT INTO q VALUES (1, 1, {CENTER}, 0); ANALYZE q"""
    )
    before = [row[0] for row in assert_indexed(city, statement)]
    leaves, changes_tenant, moves_within = before[:3]
    with writer.transaction():
        writer.execute(f"UPDATE t SET at = zkey(0, 0) WHERE id = {leaves}")
        writer.execute(f"UPDATE t SET tenant = 2 WHERE id = {changes_tenant}")
        writer.execute(f"UPDATE t SET at = {CENTER} WHERE id = {moves_within}")
        locked = background(rows, city, statement)
        wait_until(lambda: waits_for(observer, city, "Lock"))
    assert sorted(row[0] for row in locked.result()) == sorted(before[2:])


def test_skip_locked(city, connect):
    other = connect()
    sql = f"SELECT id FROM t {NEAREST} LIMIT 5 FOR UPDATE SKIP LOCKED"
    expected = assert_indexed(city, f"SELECT id FROM t {NEAREST} LIMIT 10", ordered=True)
    with city.transaction(), other.transaction():
        assert rows(city, sql) + rows(other, sql) == expected
        assert scans(other, sql)


@pytest.mark.parametrize("write", ["DELETE FROM t WHERE id = {id}", "INSERT INTO t VALUES {row}"])
def test_serializable_conflicts_are_detected(city, connect, write):
    """Each transaction counts from the index alone what the other then changes."""
    count = f"SELECT count(*) FROM t WHERE {NEAR}"
    assert scan(city, count)["Heap Fetches"] == 0
    ids = rows(city, f"SELECT id FROM t WHERE {NEAR} LIMIT 2")
    pair = (city, connect())
    for conn in pair:
        conn.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
        conn.execute(count)

    def write_and_commit():
        for conn, (number,) in zip(pair, ids, strict=True):
            conn.execute(write.format(id=number, row=f"(-{number}, 0, NULL, NULL, {CENTER})"))
        for conn in pair:
            conn.execute("COMMIT")

    with pytest.raises(psycopg.errors.SerializationFailure):
        write_and_commit()


@pytest.mark.parametrize(
    "clause", ["WHERE zkey_dwithin(b.at, a.at, 1e6)", "ORDER BY b.at <-> a.at"]
)
def test_a_cancelled_query(city, connect, background, clause):
    observer = connect()
    city.execute("SET enable_sort = off")
    endless = f"SELECT count(*) FROM t a, LATERAL (SELECT FROM t b {clause} OFFSET 1e9) b"
    assert "GeoprefixScan" in str(rows(city, f"EXPLAIN {endless}"))
    cancelled = background(error, city, endless)
    running = """SELECT clock_timestamp() > query_start + '100ms' AND state = 'active'
                 FROM pg_stat_activity WHERE pid = %s"""
    wait_until(lambda: value(observer, running, [city.info.backend_pid]))
    observer.execute("SELECT pg_cancel_backend(%s)", [city.info.backend_pid])
    assert cancelled.result().message_primary == "canceling statement due to user request"
    assert assert_indexed(city, f"SELECT id FROM t WHERE {NEAR}")


def test_moving_points_are_seen_once_in_a_snapshot(city, connect, background):
    def move(conn):
        rng = random.Random(1)
        for step in range(150):
            conn.execute(
                "UPDATE t SET at = zkey(13.4 + random() / 10, 52.5 + random() / 20)"
                f" WHERE id BETWEEN {(low := rng.randrange(3000))} AND {low + 200}"
            )
            if step % 30 == 0:
                conn.execute("VACUUM t")

    queries = (
        f"SELECT id FROM t WHERE {NEAR} ORDER BY id",
        f"SELECT count(*) FROM t WHERE {NEAR}",
        f"SELECT id FROM t {NEAREST}, id LIMIT 300",
    )
    assert all(scans(city, sql) for sql in queries)
    mover, rounds = background(move, connect()), 0
    while not mover.done() or rounds < 3:
        with city.transaction():
            city.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            found = [rows(city, sql) for sql in queries]
            city.execute("; ".join(f"SET LOCAL {k} = {v}" for k, v in UNINDEXED.items()))
            assert found == [rows(city, sql) for sql in queries]
        rounds += 1
    mover.result()


def test_dropping_and_recreating_the_extension(city):
    sql = f"SELECT id FROM t WHERE {NEAR}"
    before = assert_indexed(city, sql)
    city.execute("DROP TABLE t, q; DROP EXTENSION geoprefix; SELECT 1 FROM pg_class WHERE oid = 1")
    city.execute("CREATE EXTENSION geoprefix")
    crowd(city)
    city.execute("CREATE INDEX ON t (at)")
    assert assert_indexed(city, sql) == before
