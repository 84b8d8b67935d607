"""A scan marks the index entries of dead rows, so that the next one doesn't visit them."""

import pytest

from tests.integrity import assert_intact
from tests.support import assert_indexed, crowd, error, rows, scans

BOX = "at <@ zbox(13.39, 52.49, 13.41, 52.51)"
NEAREST = "ORDER BY at <-> zkey(13.4, 52.5) LIMIT 5"


def fetches(db, sql):
    nodes = scans(db, sql)
    assert nodes, sql
    return sum(node["Heap Fetches"] for node in nodes)


@pytest.mark.parametrize(
    ("index", "sql"),
    [
        ("(at)", f"SELECT id FROM p WHERE {BOX}"),
        ("(at)", f"SELECT count(*) FROM p WHERE {BOX}"),
        ("(at DESC)", f"SELECT id FROM p WHERE {BOX} ORDER BY at"),
        ("(at) INCLUDE (id)", f"SELECT id FROM p WHERE {BOX}"),
        ("(at)", f"SELECT id FROM p {NEAREST}"),
        ("(kind, at)", f"SELECT id FROM p WHERE kind IN ('cafe', 'shop') AND {BOX}"),
        (
            "(kind, at)",
            f"""SELECT id FROM (SELECT lower(unnest('{{CAFE,SHOP}}'::text[]))) k (wanted),
                LATERAL (SELECT id FROM p WHERE kind = wanted {NEAREST}) n""",
        ),
    ],
)
@pytest.mark.parametrize("key", ["at", "zcell_center(zcell(at, 34))"], ids=["apart", "shared"])
def test_in_every_partition(db, index, sql, key):
    crowd(db, 8000)
    db.execute(
        f"""CREATE TABLE p (LIKE t) PARTITION BY HASH (id);
            CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (MODULUS 3, REMAINDER 0);
            CREATE TABLE p1 PARTITION OF p FOR VALUES WITH (MODULUS 3, REMAINDER 1);
            CREATE TABLE p2 PARTITION OF p FOR VALUES WITH (MODULUS 3, REMAINDER 2);
            INSERT INTO p SELECT id, tenant, kind, seen, {key} FROM t;
            CREATE INDEX ON p {index}; ANALYZE p;
            SET enable_seqscan = off; SET enable_sort = off; SET jit = off;
            SET enable_bitmapscan = off;
            SET geoprefix.enable_scan = off"""
    )
    assert db.execute(f"DELETE FROM p WHERE {BOX}").rowcount > 300
    db.execute("RESET geoprefix.enable_scan")
    first, second = fetches(db, sql), fetches(db, sql)
    assert first > 150
    # Nearest-first also fetches the live rows that it returns, and one more for each merge.
    assert second <= (14 if "LIMIT" in sql else 0)
    assert_indexed(db, sql.replace("SELECT id", "SELECT at"))
    assert_indexed(db, "SELECT id FROM p WHERE kind = 'cafe' AND at <@ zbox(13.3, 52, 13.5, 53)")
    assert_intact(db)


def test_marking_leaves_no_page_pinned(db, connect):
    crowd(db, 8000)
    db.execute("CREATE INDEX t_at ON t (at); SET enable_seqscan = off; SET jit = off")
    db.execute(
        "SET geoprefix.enable_scan = off; UPDATE t SET id = -id; RESET geoprefix.enable_scan"
    )
    sql = "SELECT (SELECT sum(id) FROM t WHERE zkey_dwithin(t.at, q.at, 900)) FROM q WHERE r > 900"
    with db.transaction():
        db.execute(f"DECLARE c NO SCROLL CURSOR FOR {sql}")
        assert all(total for (total,) in rows(db, "FETCH 3 FROM c"))
        cleaner = connect()
        cleaner.execute("SET statement_timeout = '20s'")
        cleaner.execute("VACUUM (INDEX_CLEANUP ON, TRUNCATE false) t")
    assert scans(db, sql)


def test_a_group_is_no_current_row(db):
    crowd(db, 8000)
    db.execute("CREATE INDEX ON t (at); SET enable_seqscan = off; SET jit = off")
    declare = f"DECLARE c NO SCROLL CURSOR FOR SELECT count(*) FROM t WHERE {BOX}"
    assert "Aggregates From Index" in str(rows(db, f"EXPLAIN {declare}"))
    db.execute(f"BEGIN; {declare}; FETCH c")
    assert error(db, "DELETE FROM t WHERE CURRENT OF c").sqlstate == "24000"


def test_a_held_cursor_keeps_its_place_though_its_first_run_marked_entries_dead(db):
    db.execute(
        """
        SELECT setseed(0.1);
        CREATE TABLE h AS
        SELECT id, zkey(random() * 10, random() * 10) AS at FROM generate_series(1, 20000) id;
        CREATE INDEX ON h (at);
        DELETE FROM h WHERE id % 2 = 0
        """
    )
    sql = "SELECT id FROM h WHERE zkey_dwithin(at, zkey(5, 5), 500000)"
    db.execute("SET enable_seqscan = off; SET enable_bitmapscan = off")
    with db.transaction():
        db.execute(f"DECLARE c CURSOR WITH HOLD FOR {sql}")
        first = rows(db, "FETCH 2500 FROM c")
    assert sorted(first + rows(db, "FETCH ALL FROM c")) == sorted(assert_indexed(db, sql))
