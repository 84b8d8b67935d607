"""An index on (tenant, at) serves a query that names no tenant, by searching under each."""

import pytest

from tests.support import FORCED, UNINDEXED, crowd, pages_read, plan, rows, settings

ME = "zkey(13.9, 52.9)"
NEAR = f"zkey_dwithin(at, {ME}, 3000)"


def check(db, sql):
    with settings(db, UNINDEXED):
        expected = rows(db, sql)
    assert rows(db, sql) == expected != [], sql
    assert any(node.get("Skips First Column") for node in plan(db, sql)), sql


@pytest.mark.parametrize(
    ("value", "order"),
    [
        ("id % 7", ""),
        ("id % 7", "DESC"),
        ("id % 7", "DESC NULLS LAST"),
        ("repeat('tenant ', 100) || id % 5", ""),  # compressed in the index
        ("('tenant ' || id % 5)::name", ""),
        ("(id % 3)::varchar", "varchar_pattern_ops NULLS FIRST"),
        ("round(id % 3, id % 2)", ""),  # 1 and 1.0 are one value
        ("ARRAY[id % 3, 1]", ""),
        ("CASE WHEN id < 3 THEN 1 END", ""),
    ],
)
def test_every_value_of_the_first_column_is_searched(db, value, order):
    crowd(db, 5000)
    db.execute(
        f"""CREATE TABLE b AS SELECT id, at, CASE WHEN id % 11 > 0 THEN {value} END AS owner FROM t;
            CREATE INDEX ON b (owner {order}, at)"""
    )
    db.execute("VACUUM ANALYZE b")
    wide = f"zkey_dwithin(at, {ME}, 30000)"
    with settings(db, FORCED):
        check(db, f"SELECT id FROM b WHERE {wide} ORDER BY id")
        check(db, f"SELECT count(owner), sum(id) FROM b WHERE {wide}")
        check(db, "SELECT count(*) FROM q JOIN b ON zkey_dwithin(b.at, q.at, 5000)")
        with settings(db, {"enable_sort": "off"}):
            check(db, f"SELECT at <-> {ME} FROM b ORDER BY 1")


def test_few_pages_are_read_with_default_settings(db):
    crowd(db, 60_000)
    db.execute("CREATE TABLE b AS SELECT id, at, kind, id % 5 AS owner FROM t")
    db.execute("CREATE INDEX ON b (owner, at); CREATE INDEX ON b (id, at); ANALYZE b")
    sql = f"SELECT id FROM b WHERE zkey_dwithin(at, {ME}, 1000) ORDER BY id"
    check(db, sql)
    [(pages,)] = rows(db, "SELECT relpages FROM pg_class WHERE relname = 'b'")
    assert pages_read(db, sql) < pages / 2
    db.execute("VACUUM b")
    check(db, f"SELECT owner, at FROM b WHERE {NEAR} ORDER BY 1, 2")
    check(db, f"SELECT id FROM b WHERE {NEAR} AND owner BETWEEN 1 AND 3 ORDER BY id")


def test_a_cursor_can_turn_round(db):
    crowd(db, 5000)
    db.execute("CREATE TABLE b AS SELECT id, at, id % 5 AS owner FROM t")
    db.execute("CREATE INDEX ON b (owner, at); ANALYZE b")
    sql = f"SELECT id FROM b WHERE zkey_dwithin(at, {ME}, 30000)"
    with settings(db, FORCED), db.transaction():
        check(db, f"{sql} ORDER BY id")
        db.execute(f"DECLARE c SCROLL CURSOR FOR {sql}")
        assert rows(db, "FETCH ALL c") == rows(db, "FETCH BACKWARD ALL c")[::-1] != []
