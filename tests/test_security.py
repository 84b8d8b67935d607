"""No row that a policy or a barrier view hides reaches the user's code, and privileges hold.

These are the places where an expression could run ahead of a policy:

- the scan, which computes a region's arguments and makes the B-tree's own tests;
- the recheck of a row that changed while the query waited for its lock;
- partition pruning, which computes a region's arguments;
- estimation, which folds those arguments and reads the column's statistics.
"""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import (
    FORCED,
    UNINDEXED,
    assert_indexed,
    error,
    rows,
    settings,
    value,
    wait_until,
)

BOX = "zbox(13, 79, 14, 81)"
INSIDE = f"at <@ {BOX}"
# Each policy, and a change that makes it hide a row. The last two are served by the index.
POLICIES = {
    "filter": ("owner = 'me'", "owner = 'other'"),
    "index key": ("tenant = 1", "tenant = 2"),
    "region": ("at <@ zbox(0, 70, 13.7, 90)", "at = zkey(13.9, 80)"),
}


@pytest.fixture
def seen(db):
    """What `peek` has been shown, in a database with `t` and a role that may use it."""
    db.execute(
        f"""
        CREATE ROLE {db.info.dbname};
        ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO {db.info.dbname};
        CREATE TABLE t AS
        SELECT i AS id, 1 AS tenant, 'me' AS owner, 'open' AS secret, 80::float8 AS lat,
               zkey(13.5, 80) AS at FROM generate_series(1, 3) i;
        CREATE INDEX t_at ON t (tenant, at);
        CREATE FUNCTION peek(secret anyelement) RETURNS boolean STABLE COST 0.0001 LANGUAGE plpgsql
            AS $$ BEGIN RAISE NOTICE '%', secret; RETURN true; END $$;
        CREATE FUNCTION spied(k zkey) RETURNS zkey STABLE LANGUAGE plpgsql
            AS $$ BEGIN RAISE NOTICE '%', k; RETURN k; END $$;
        SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off
        """
    )
    notices = []
    db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    return notices


def guard(db, how, policy, table="t"):
    """Hides rows of a table from the role, and returns the name to query."""
    if how == "view":
        db.execute(f"CREATE VIEW v WITH (security_barrier) AS SELECT * FROM {table} WHERE {policy}")
    else:
        db.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")
        db.execute(f"CREATE POLICY own ON {table} USING ({policy})")
    db.execute(f"SET ROLE {db.info.dbname}")
    return "v" if how == "view" else table


def race(db, connect, change, sql):
    """Runs `sql`, which must wait for row 1 while another connection changes it."""
    assert "GeoprefixScan" in str(rows(db, f"EXPLAIN {sql}")), sql
    writer, observer = connect(), connect()
    with ThreadPoolExecutor() as pool, writer.transaction():
        writer.execute(f"UPDATE t SET {change} WHERE id = 1")
        found = pool.submit(rows, db, sql)
        wait_until(lambda: value(observer, "SELECT pg_blocking_pids(%s)", [db.info.backend_pid]))
        writer.execute("COMMIT; BEGIN")
    return sorted(found.result())


@pytest.mark.parametrize("how", ["policy", "view"])
@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(
    "where",
    [f"({INSIDE} AND peek(secret)) OR at <@ zbox(20, 79, 21, 81)", f"peek(secret) AND {INSIDE}"],
    ids=["nested", "beside"],
)
def test_the_recheck_of_a_changed_row(db, connect, seen, how, policy, where):
    condition, change = POLICIES[policy]
    table = guard(db, how, condition)
    pinned = "" if policy == "index key" else "tenant IN (1, 2) AND"
    sql = f"UPDATE {table} SET lat = 0 WHERE {pinned} ({where}) RETURNING id"
    if how == "policy":
        sql = f"SELECT id FROM t WHERE {pinned} ({where}) FOR UPDATE"
    assert race(db, connect, f"{change}, secret = 'hidden'", sql) == [(2,), (3,)]
    assert set(seen) == {"open"}


def test_an_index_only_subquery_is_searched_again_for_a_changed_row(db, connect, seen):
    db.execute("CREATE TABLE others AS TABLE t; CREATE INDEX ON others (at)")
    db.execute("VACUUM others")
    near = "SELECT count(*) + 0 * max(1) FROM others o WHERE zkey_dwithin(o.at, t.at, 9)"
    sql = f"UPDATE t SET lat = ({near}) RETURNING lat"
    assert "Index Only: true" in str(rows(db, f"EXPLAIN {sql}"))
    assert race(db, connect, "secret = 'new'", sql) == [(3,)] * 3


def test_a_key_that_can_raise_is_not_computed_for_a_hidden_row(db, connect, seen):
    db.execute("DROP INDEX t_at; CREATE INDEX ON t (zkey(13.5, lat)) WHERE owner = 'me'")
    guard(db, "policy", "owner = 'me'")
    sql = f"SELECT id FROM t WHERE zkey(13.5, lat) <@ {BOX} FOR UPDATE"
    assert race(db, connect, "owner = 'other', lat = 1234", sql) == [(2,), (3,)]


@pytest.mark.parametrize("how", ["policy", "view"])
@pytest.mark.parametrize("policy", POLICIES)
def test_the_scan_pruning_and_estimates(db, seen, how, policy):
    condition, change = POLICIES[policy]
    db.execute(
        f"""
        UPDATE t SET at = zkey(13.6, 80), secret = 'hidden' WHERE id = 1;
        UPDATE t SET {change} WHERE id = 1;
        CREATE TABLE p (LIKE t) PARTITION BY RANGE (at);
        CREATE TABLE p_west PARTITION OF p FOR VALUES FROM (MINVALUE) TO ('(0,0)');
        CREATE TABLE p_east PARTITION OF p DEFAULT;
        INSERT INTO p SELECT t.* FROM t, generate_series(1, 20);
        CREATE INDEX ON p (at, secret); CREATE INDEX ON p (tenant, at); ANALYZE p;
        CREATE FUNCTION leaky(text, text) RETURNS boolean STRICT RETURN peek($1);
        CREATE OPERATOR === (LEFTARG = text, RIGHTARG = text, FUNCTION = leaky, RESTRICT = eqsel)
        """
    )
    p = guard(db, how, condition, "p")
    for sql in (
        f"SELECT id FROM {p} WHERE peek(secret) AND {INSIDE}",
        f"SELECT id FROM {p} WHERE secret === 'x' AND {INSIDE}",
        f"SELECT id FROM {p} WHERE {INSIDE} AND (({INSIDE} AND peek(at)) OR at <@ zcell 'u')",
        f"SELECT id FROM {p} WHERE {INSIDE} AND zkey_dwithin(spied(at), '(13.5,80)', 1e5)",
        f"SELECT id FROM {p} WHERE {INSIDE} AND zkey_dwithin(at, spied('(13.5,80)'), 1e5)",
        f"SELECT id FROM {p} WHERE {INSIDE} ORDER BY at <-> spied(at)",
        f"""SELECT b.id FROM {p} a JOIN {p} b ON zkey_dwithin(b.at, spied(a.at), 1e5)
            WHERE a.{INSIDE}""",
    ):
        seen.clear()
        assert set(assert_indexed(db, sql)) == {(2,), (3,)}, sql
        assert seen, sql
        assert set(seen) <= {"open", "(13.5,80)"}, sql


@pytest.mark.parametrize(
    ("function", "clause"),
    [
        ("zkey_dwithin", "WHERE tenant = 1 AND zkey_dwithin(at, '(13.5,80)', 9)"),
        ("zkey_distance", "WHERE tenant = 1 AND at <-> '(13.5,80)' <= 9"),
        ("zkey_distance", "WHERE tenant = 1 ORDER BY at <-> '(13.5,80)' LIMIT 1"),
        ("zkey_within(zkey, zbox)", f"WHERE tenant = 1 AND at <@ ANY (ARRAY[{BOX}])"),
        ("zkey(float8, float8)", "WHERE zkey(13.5, lat) <@ zcell 'u'"),
        ("int4eq", f"WHERE tenant = 1 AND {INSIDE}"),
    ],
)
def test_a_revoked_function(db, seen, function, clause):
    db.execute("CREATE INDEX ON t (zkey(13.5, lat)); SET enable_sort = off")
    sql = f"SELECT count(*) FROM (SELECT FROM t {clause}) s"
    assert assert_indexed(db, sql) != [(0,)]
    db.execute(f"REVOKE EXECUTE ON FUNCTION {function} FROM PUBLIC; SET ROLE {db.info.dbname}")
    for chosen in (UNINDEXED, FORCED):
        with settings(db, chosen):
            assert error(db, sql).sqlstate == "42501"


def test_where_current_of_under_a_costly_policy(db, seen):
    db.execute(
        f"""CREATE FUNCTION my_zone() RETURNS zbox STABLE COST 10000 LANGUAGE plpgsql
                AS 'BEGIN RETURN {BOX}; END';
            CREATE INDEX ON t (at); ANALYZE t"""
    )
    guard(db, "policy", "at <@ my_zone()")
    with db.transaction():
        db.execute("DECLARE c CURSOR FOR SELECT id FROM t FOR UPDATE")
        current = rows(db, "FETCH c")
        assert rows(db, "DELETE FROM t WHERE CURRENT OF c RETURNING id") == current
