"""The leaf reader gives its snapshot's rows, whatever happens to the index while it is paused.

What can't be paused for on a server, such as the step from a parent to its child, is tested in
`core/tests/btree.rs`.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from psycopg.rows import namedtuple_row

from harness import client
from harness.server import Server
from tests.support import UNINDEXED, assert_indexed, error, rows, scan, settings, value, wait_until

BOX = "at <@ zbox(12, 51, 15, 53)"
SWEEP = f"SELECT id FROM t WHERE {BOX}"
NEAREST = f"{SWEEP} ORDER BY at <-> zkey(12.9, 52)"
INDEX_ONLY = f"SELECT at FROM t WHERE {BOX}"
JOIN = """SELECT id FROM generate_series(1, 1200, 7) n,
          LATERAL (SELECT id FROM t WHERE zkey_dwithin(at, place(n), 40) OFFSET 0) near"""
VACUUM = "VACUUM (INDEX_CLEANUP ON, TRUNCATE false) t"
PLANNER = """SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off;
             SET jit = off"""

each_search = pytest.mark.parametrize(
    "sql", [SWEEP, NEAREST, INDEX_ONLY, JOIN], ids=["sweep", "nearest", "index_only", "join"]
)


def create(db, key="place(id)", index="(at) WITH (fillfactor = 10)", count=1200):
    """Rows from west to east, 7 m apart, so that `id`, the key and the heap have one order.

    A leaf has a few more than the 32 entries of a first batch. Heap pages are left with room,
    so that only VACUUM prunes them.
    """
    db.execute(
        f"""CREATE EXTENSION pageinspect;
            CREATE FUNCTION place(n float8) RETURNS zkey IMMUTABLE RETURN zkey(13 + n / 1e4, 52);
            CREATE TABLE t (id int, at zkey) WITH (fillfactor = 10);
            INSERT INTO t SELECT id, {key} FROM generate_series(1, {count}) id;
            ALTER TABLE t RESET (fillfactor);
            CREATE INDEX t_at ON t {index}; {PLANNER}"""
    )
    db.execute("VACUUM ANALYZE t")


def pages(conn):
    """What pageinspect says of each page, by block."""
    sql = """SELECT s.* FROM generate_series(1, pg_relation_size('t_at') / 8192 - 1) block,
             bt_page_stats('t_at', block) s"""
    return {page.blkno: page for page in conn.cursor(row_factory=namedtuple_row).execute(sql)}


def leaves(conn):
    """The leaves of an index that has just been built, from left to right."""
    return [block for block, page in pages(conn).items() if page.type == "l"]


def has_item(conn, blocks, condition):
    sql = f"SELECT FROM unnest(%s::int[]) block, bt_page_items('t_at', block) WHERE {condition}"
    return bool(rows(conn, sql, [blocks]))


def dead_items(conn):
    return sum(page.dead_items for page in pages(conn).values())


def read_leaves(conn, sql):
    assert scan(conn, sql)["Leaf Reader"]
    return assert_indexed(conn, sql)


@pytest.fixture
def other(connect):
    """A second connection. It gives up if it has to wait for a pin or a lock of the first."""
    conn = connect()
    conn.execute("SET statement_timeout = '20s'")
    return conn


def pausable(sql):
    """A cursor, or for an index-only scan a query that waits for a lock."""
    if sql == INDEX_ONLY:
        return f"SELECT * FROM ({sql} OFFSET 0) s WHERE pg_advisory_xact_lock(1) IS NOT NULL"
    return f"DECLARE c NO SCROLL CURSOR FOR {sql}"


def assert_pauses_in_leaf_reader(db, sql):
    """This runs the scan, so it comes before any deletion, whose entries it would mark dead."""
    node = scan(db, pausable(sql))
    assert node["Leaf Reader"]
    assert node["Index Only"] == (sql == INDEX_ONLY)


@contextmanager
def paused(db, other, sql, after=1):
    """Holds a query at a row while the block runs, and then compares it with a full scan."""
    with settings(other, UNINDEXED):
        expected = rows(other, sql)
    statement = pausable(sql)
    assert "GeoprefixScan" in str(rows(db, f"EXPLAIN {statement}"))
    if sql == INDEX_ONLY:
        waiting = "SELECT FROM pg_locks WHERE pid = %s AND locktype = 'advisory' AND NOT granted"
        pid = db.info.backend_pid
        other.execute("SELECT pg_advisory_lock(1)")
        with ThreadPoolExecutor() as pool:
            result = pool.submit(rows, db, statement)
            try:
                wait_until(lambda: rows(other, waiting, [pid]))
                yield
            finally:
                other.execute("SELECT pg_advisory_unlock_all()")
        found = result.result()
    else:
        with db.transaction():
            db.execute(statement)
            found = rows(db, f"FETCH {after} FROM c")
            yield
            found += rows(db, "FETCH ALL FROM c")
    assert sorted(found) == sorted(expected)


@each_search
def test_every_leaf_splits(db, other, sql):
    create(db)
    assert_pauses_in_leaf_reader(db, sql)
    before, watched = pages(db), leaves(db)[:-1]
    with paused(db, other, sql, after=100):
        other.execute("INSERT INTO t SELECT -n, place(n / 12.0) FROM generate_series(1, 14400) n")
        after = pages(other)
        assert all(after[block].btpo_next != before[block].btpo_next for block in watched)
        other.execute(VACUUM)


@each_search
def test_every_leaf_is_deduplicated(db, other, sql):
    create(db, "place(id / 4 * 4)", "(at) WITH (fillfactor = 10, deduplicate_items = off)")
    assert_pauses_in_leaf_reader(db, sql)
    db.execute("ALTER INDEX t_at SET (deduplicate_items = on)")
    watched = leaves(db)[:-1]
    assert not has_item(db, watched, "tids IS NOT NULL")
    with paused(db, other, sql, after=100):
        other.execute("INSERT INTO t SELECT -id, at FROM t, generate_series(1, 13)")
        assert all(has_item(other, [block], "tids IS NOT NULL") for block in watched)
        other.execute(VACUUM)


@each_search
@pytest.mark.parametrize("first", [0, 1], ids=["behind", "ahead"])
def test_deleted_leaves_are_not_recycled_under_a_scan(db, other, sql, first):
    """The scan pauses just past the leaves that go, or with a link to the first of them."""
    create(db)
    assert_pauses_in_leaf_reader(db, sql)
    blocks = leaves(db)
    other.execute(
        """DELETE FROM t WHERE ctid IN (
               SELECT htid FROM unnest(%s::int[]) block, bt_page_items('t_at', block)
               WHERE itemoffset > 1)""",
        [blocks[first:6] + blocks[15:20]],
    )
    watched = blocks[1:4] + blocks[15:20]

    def deleted_after_growth(start):
        for _ in range(2):
            other.execute("SELECT pg_current_xact_id()")
            other.execute(VACUUM)
        other.execute(
            "INSERT INTO t SELECT -n, place(%s + n / 50.0) FROM generate_series(1, 4000) n", [start]
        )
        now = pages(other)
        return [block for block in watched if now[block].type == "d"]

    with paused(db, other, sql):
        assert deleted_after_growth(40) == watched
        other.execute(VACUUM)
    assert deleted_after_growth(2000) != watched


@each_search
def test_vacuum_neither_waits_nor_brings_deleted_rows_back(db, other, sql):
    """The batch in hand has entries of deleted rows, whose pages then become all-visible."""
    create(db)
    assert_pauses_in_leaf_reader(db, sql)
    other.execute("DELETE FROM t WHERE id % 2 = 0")
    with paused(db, other, sql):
        other.execute(VACUUM)
        assert max(page.live_items for page in pages(other).values() if page.type == "l") < 32
        visible = "SELECT relallvisible >= relpages - 1 FROM pg_class WHERE relname = 't'"
        assert value(other, visible)


def test_deleted_rows_are_not_counted(db, other):
    create(db)
    count = f"SELECT count(*) FROM t WHERE {BOX}"
    assert scan(db, count)["Heap Fetches"] == 0
    other.execute("DELETE FROM t WHERE id % 50 = 0")
    assert value(db, count) == 1176
    other.execute(VACUUM)
    assert read_leaves(db, count) == [(1176,)]
    assert scan(db, count)["Heap Fetches"] == 0


@pytest.mark.parametrize(
    ("index", "proof"),
    [
        ("(at) WITH (fillfactor = 10)", "tids IS NOT NULL"),
        (
            "(at) WITH (fillfactor = 10, deduplicate_items = off)",
            "itemoffset = 1 AND htid > '(0,0)'",
        ),
        ("(at, id) WITH (fillfactor = 10)", "itemoffset = 1 AND itemlen = 16"),
        ("(at) INCLUDE (id) WITH (fillfactor = 10)", "itemoffset = 1 AND nulls"),
    ],
    ids=["posting_lists", "pivots_with_rows", "truncated_pivots", "null_pivots"],
)
def test_runs_of_equal_keys_and_nulls_span_leaves(db, index, proof):
    key = "CASE WHEN id <= 1500 THEN place(id / 500 * 500) WHEN id <= 1700 THEN place(id) END"
    create(db, key, index, count=2400)
    assert has_item(db, leaves(db), proof)
    for n, count in [(0, 499), (500, 500), (1000, 500), (1500, 1), (1700, 1), (1701, 0)]:
        # A box of one point makes the search start at exactly the key of the run.
        lon = 13 + n / 1e4
        for region in (f"zkey_dwithin(at, place({n}), 1)", f"at <@ zbox({lon}, 52, {lon}, 52)"):
            assert len(read_leaves(db, f"SELECT id FROM t WHERE {region}")) == count
    assert len(read_leaves(db, INDEX_ONLY)) == 1700
    everything = "SELECT id FROM t ORDER BY at <-> place(700)"
    assert len(assert_indexed(db, everything)) == 2400


def test_entries_marked_dead_are_skipped_but_not_on_a_standby(server, db):
    create(db)
    with Server.standby_of(server) as standby, client.connect(standby, db.info.dbname) as replica:
        replica.execute(f"{PLANNER}; BEGIN ISOLATION LEVEL REPEATABLE READ")
        assert len(rows(replica, SWEEP)) == 1200
        db.execute("DELETE FROM t WHERE id % 3 = 0")
        assert [scan(db, SWEEP)["Heap Fetches"] for _ in range(2)] == [1200, 800]
        assert dead_items(db) == 400
        assert len(read_leaves(db, SWEEP)) == 800
        # The first change to a page after a checkpoint sends all of it, with its marks.
        db.execute("CHECKPOINT")
        db.execute("INSERT INTO t SELECT -n, place(n + 0.5) FROM generate_series(10, 1200, 10) n")
        wait_until(lambda: dead_items(replica) == 400)
        for sql in (SWEEP, NEAREST, INDEX_ONLY):
            assert len(read_leaves(replica, sql)) == 1200


def test_a_new_row_in_a_dead_rows_place_is_not_marked_dead(db, other):
    create(db)
    assert_pauses_in_leaf_reader(db, SWEEP)
    places = set(rows(other, "DELETE FROM t WHERE id <= 100 RETURNING ctid, at"))
    with paused(db, other, SWEEP, after=100):
        other.execute(VACUUM)
        again = "INSERT INTO t SELECT n, place(n) FROM generate_series(1, 100) n RETURNING ctid, at"
        assert places & set(rows(other, again))
    assert dead_items(db) == 0
    assert len(read_leaves(db, SWEEP)) == 1200


def test_a_join_reuses_its_copy_of_a_leaf(db):
    create(db)
    assert read_leaves(db, JOIN)
    node = scan(db, JOIN)
    assert node["Actual Loops"] == 172
    assert node["Ranges Searched"] < node["Actual Loops"]


@pytest.mark.parametrize("sql", [SWEEP, NEAREST, INDEX_ONLY])
def test_a_cancelled_scan_leaves_nothing_locked(db, other, sql):
    create(db)
    join = f"SELECT FROM (SELECT generate_series(1, %s)) g (n), LATERAL ({sql} OFFSET n + 2000) s"
    assert scan(db, join % 2)["Leaf Reader"]
    with settings(db, {"statement_timeout": "200ms"}):
        assert error(db, join % 10**9).sqlstate == "57014"
    other.execute("DELETE FROM t WHERE id % 2 = 0")
    other.execute(VACUUM)
    assert len(read_leaves(db, sql)) == 600
