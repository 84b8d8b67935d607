"""An item that moves between shards is never lost, wherever the move is interrupted."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from cluster.traffic import retrying
from tests.clusters import cluster_fixture, down, servers_fixture  # noqa: F401
from tests.support import error, rows, value, wait_until
from tests.test_store import BERLIN, MOVE, POTSDAM, RELOCATE, TOKYO, get, put, refused

# Each step's shard and write, and whether it is held up at the write itself or at its commit.
STEPS = {
    "copy": (3, "INSERT", "IMMEDIATE"),
    "commit of the copy": (3, "INSERT", "DEFERRED"),
    "lock": (3, "UPDATE", "IMMEDIATE"),
    "commit of the lock": (3, "UPDATE", "DEFERRED"),
    "delete": (2, "DELETE", "IMMEDIATE"),
    "commit of the delete": (2, "DELETE", "DEFERRED"),
}


@pytest.fixture
def version(cluster):
    """Puts an item in Berlin, on shard2. Tokyo is on shard3."""
    cluster.partition()
    return put(cluster.db, BERLIN, "a", b"1")


def contents(conn):
    return rows(conn, "SELECT at, value FROM items ORDER BY at")


class Gate:
    """Holds a move up at one of its steps."""

    def __init__(self, cluster, step):
        number, write, moment = STEPS[step]
        self.shard = f"shard{number}"
        self.conn = cluster.connect(self.shard)
        self.conn.execute(
            f"""CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END';
                CREATE CONSTRAINT TRIGGER wait AFTER {write} ON items_{number}
                INITIALLY {moment} FOR EACH ROW EXECUTE FUNCTION wait();
                SELECT pg_advisory_lock(1)"""
        )

    def await_arrivals(self, count=1):
        waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
        wait_until(lambda: value(self.conn, waiting) >= count)

    def open(self):
        self.conn.close()


@pytest.mark.parametrize("victim", ["shard", "coordinator"])
@pytest.mark.parametrize("step", STEPS)
def test_a_crash_at_any_step_keeps_the_item_and_a_second_call_finishes(
    cluster, version, step, victim
):
    arguments = (BERLIN, "a", TOKYO, version)
    gate = Gate(cluster, step)
    with ThreadPoolExecutor(1) as pool:
        move = pool.submit(cluster.connect().execute, RELOCATE, arguments)
        gate.await_arrivals()
        with down(cluster.servers[gate.shard if victim == "shard" else victim]):
            assert isinstance(move.exception(), psycopg.Error)
            gate.open()
    # A shard may still be committing what the coordinator had asked of it.
    busy = """SELECT FROM pg_stat_activity
              WHERE application_name = 'postgres_fdw' AND state <> 'idle'"""
    for shard in map(cluster.connect, ("shard2", "shard3")):
        wait_until(lambda shard=shard: not rows(shard, busy))

    db = cluster.connect()
    assert {content for _, content in contents(db)} == {b"1"}
    for _ in range(2):
        db.execute(RELOCATE, arguments)
        assert contents(db) == [(TOKYO, b"1")]


@pytest.mark.parametrize(("shard", "write"), [(2, "DELETE"), (3, "INSERT")])
def test_store_move_keeps_the_item_if_one_shard_would_fail_to_commit(
    cluster, version, shard, write
):
    cluster.connect(f"shard{shard}").execute(
        f"""CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
            CREATE CONSTRAINT TRIGGER fail AFTER {write} ON items_{shard}
            INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION fail()"""
    )
    failure = error(cluster.db, MOVE, (BERLIN, "a", TOKYO, version))
    assert contents(cluster.db) == [(BERLIN, b"1")]
    assert "store_relocate" in failure.message_hint


def test_store_move_goes_between_partitions_of_one_server_only(cluster):
    cluster.db.execute(
        """CREATE TABLE west PARTITION OF items FOR VALUES FROM (MINVALUE) TO ('(0,-90)');
           CALL add_partition('items', 'near', key_range('(0,-90)', '(90,0)'), 'shard1');
           CALL add_partition('items', 'far', key_range('(90,0)', NULL), 'shard1')"""
    )
    moved = value(cluster.db, MOVE, (BERLIN, "a", TOKYO, put(cluster.db, BERLIN, "a", b"1")))
    assert value(cluster.db, "SELECT count(*) FROM far") == 1
    assert error(cluster.db, MOVE, (TOKYO, "a", "(-70,40)", moved)).sqlstate == "0A000"
    cluster.db.execute(RELOCATE, (TOKYO, "a", "(-70,40)", moved))
    assert error(cluster.db, MOVE, ("(-70,40)", "a", TOKYO, moved)).sqlstate == "0A000"
    assert contents(cluster.db) == [("(-70,40)", b"1")]


def test_a_call_that_cannot_go_ahead_changes_nothing(cluster, version):
    db = cluster.db
    put(db, POTSDAM, "a", b"1")
    before = contents(db)
    for stale in (None, version + 1):
        for destination in (TOKYO, BERLIN):
            assert refused(db, RELOCATE, BERLIN, "a", destination, stale)
    assert refused(db, RELOCATE, BERLIN, "a", POTSDAM, version)
    db.execute(RELOCATE, (BERLIN, "a", BERLIN, version))
    with pytest.raises(psycopg.errors.InvalidTransactionTermination), db.transaction():
        db.execute(RELOCATE, (BERLIN, "a", TOKYO, version))
    assert contents(db) == before


def test_a_write_to_the_original_during_the_move_is_kept(cluster, version):
    gate = Gate(cluster, "commit of the copy")
    with ThreadPoolExecutor(1) as pool:
        move = pool.submit(cluster.connect().execute, RELOCATE, (BERLIN, "a", TOKYO, version))
        gate.await_arrivals()
        put(cluster.db, BERLIN, "a", b"2", version)
        gate.open()
        assert move.exception().sqlstate == "55000"
    assert error(cluster.db, RELOCATE, (BERLIN, "a", TOKYO, version)).sqlstate == "55000"
    assert contents(cluster.db) == [(BERLIN, b"2"), (TOKYO, b"1")]


def test_a_search_that_is_too_old_for_the_copy_finds_the_original(cluster, version):
    reader, mover = cluster.connect(), cluster.connect()
    is_waiting = "SELECT wait_event = 'PgSleep' FROM pg_stat_activity WHERE pid = %s"
    pid = mover.info.backend_pid
    with ThreadPoolExecutor(1) as pool:
        with reader.transaction():
            # From here on, the reader sees the destination's shard as it was before the copy.
            assert not get(reader, TOKYO, "a")
            move = pool.submit(mover.execute, RELOCATE, (BERLIN, "a", TOKYO, version))
            wait_until(lambda: move.done() or value(cluster.db, is_waiting, [pid]))
            assert contents(reader) == [(BERLIN, b"1")]
        move.result()
    assert contents(reader) == [(TOKYO, b"1")]


def test_opposite_moves_do_not_delete_each_others_copy(cluster, version):
    gate = Gate(cluster, "delete")
    with ThreadPoolExecutor(2) as pool:
        there = pool.submit(cluster.connect().execute, RELOCATE, (BERLIN, "a", TOKYO, version))
        gate.await_arrivals()
        back = pool.submit(cluster.connect().execute, RELOCATE, (TOKYO, "a", BERLIN, version))
        gate.await_arrivals(2)
        gate.open()
        there.result()
        assert back.exception().sqlstate == "40001"
    assert contents(cluster.db) == [(TOKYO, b"1")]


def test_a_check_in_moves_between_shards(cluster):
    cluster.partition()
    relocate = "CALL relocate_check_in('ann', %s, %s)"
    for place in (BERLIN, POTSDAM):
        cluster.db.execute("SELECT check_in('ann', %s, 'hello')", [place])
    assert retrying(cluster.db, relocate, BERLIN, TOKYO) == [(True,)]
    for place in (BERLIN, POTSDAM):
        assert retrying(cluster.db, relocate, place, TOKYO) == [(False,)]
    assert [len(get(cluster.db, at, "guest/ann")) for at in (BERLIN, POTSDAM, TOKYO)] == [0, 1, 1]
