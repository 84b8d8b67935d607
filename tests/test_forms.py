"""The index serves a radius however it is asked, with default settings."""

import pytest

from harness import client
from harness.server import Server
from tests.support import (
    FORCED,
    UNINDEXED,
    assert_indexed,
    backend_memory,
    crowd,
    error,
    plan,
    rows,
    scan,
    scans,
    settings,
    value,
)

CENTER = "zkey(13.45, 52.52)"
NEAR = f"zkey_dwithin(at, {CENTER}, 600)"


@pytest.fixture
def bare(db):
    crowd(db)
    return db


@pytest.fixture
def indexed(bare):
    """Joins are left to nested loops, since it is the scan's part in them that is tested here."""
    bare.execute("CREATE INDEX t_at ON t (at); SET geoprefix.enable_join = off")
    return bare


def test_expressions(indexed):
    indexed.execute(
        f"""
        CREATE FUNCTION home() RETURNS zkey STABLE LANGUAGE plpgsql
            AS 'BEGIN RETURN {CENTER}; END';
        CREATE VIEW places AS SELECT id, at AS place FROM t;
        """
    )
    for sql in (
        f"SELECT * FROM t WHERE zkey_dwithin({CENTER}, at, 600)",
        f"SELECT * FROM t WHERE zkey_dwithin(meters => 600, b => at, a => {CENTER})",
        "SELECT * FROM t WHERE zkey_dwithin(at, home(), 600)",
        "SELECT * FROM t WHERE zkey_dwithin(at, (SELECT at FROM q WHERE id = 11), "
        "(SELECT r FROM q WHERE id = 5))",
        f"SELECT id FROM places WHERE zkey_dwithin(place, {CENTER}, 600)",
        f"WITH c AS (SELECT * FROM t) SELECT id FROM c WHERE {NEAR}",
        f"WITH c AS MATERIALIZED (SELECT * FROM t WHERE {NEAR}) SELECT id FROM c",
        f"SELECT id FROM t WHERE {NEAR} OR zkey_dwithin(zkey(13.455, 52.52), at, 600)"
        " OR zkey_dwithin(at, zkey(-70, 3), 9)",
        f"SELECT id FROM t WHERE ({NEAR} AND tenant = 1) OR zkey_dwithin(at, zkey(13.5, 52.5), 99)",
        f"SELECT id FROM t WHERE {NEAR} AND NOT zkey_dwithin(at, {CENTER}, 300)",
        f"SELECT id FROM t WHERE {NEAR} AND zkey_dwithin(at, zkey(13.455, 52.52), 600)",
        f"SELECT id FROM t WHERE at <-> {CENTER} < 600",
        f"SELECT id FROM t WHERE 600 >= zkey_distance({CENTER}, at)",
        f"SELECT id FROM t WHERE at <-> {CENTER} BETWEEN 300 AND 600",
        f"SELECT t, ctid, xmin, tableoid FROM t WHERE {NEAR}",
        f"SELECT id FROM t WHERE {NEAR} AND tenant NOT IN (SELECT id FROM q WHERE id < 3)",
        f"SELECT (SELECT count(*) FROM q WHERE q.tenant = t.tenant) FROM t WHERE {NEAR}",
    ):
        assert assert_indexed(indexed, sql, force=False), sql


def test_nan_compares_as_postgresql_has_it(indexed):
    assert len(assert_indexed(indexed, f"SELECT id FROM t WHERE at <-> {CENTER} <= 'NaN'")) > 29_000
    assert not assert_indexed(indexed, f"SELECT id FROM t WHERE at <-> {CENTER} >= 'NaN'")


def test_deep_nesting(indexed):
    clause = NEAR
    for level in range(80):
        clause = f"zkey_dwithin(at, {CENTER}, {level}) OR (id > {level} AND ({clause}))"
    assert assert_indexed(indexed, f"SELECT id FROM t WHERE {NEAR} AND ({clause})")


def test_an_error_in_an_argument_arrives_whole(indexed):
    indexed.execute(
        """CREATE FUNCTION lost() RETURNS zkey STABLE LANGUAGE plpgsql
           AS $$ BEGIN RAISE 'lost' USING ERRCODE = 'AB123', COLUMN = 'c'; END $$"""
    )
    sql = "SELECT id FROM t ORDER BY at <-> lost() LIMIT 1"
    assert "GeoprefixScan" in str(rows(indexed, f"EXPLAIN {sql}"))
    raised = error(indexed, sql)
    assert (raised.sqlstate, raised.column_name) == ("AB123", "c")


def test_volatile_and_row_dependent_arguments_are_not_indexed(indexed):
    with settings(indexed, FORCED):
        for radius in ("random() * 600", "id"):
            sql = f"SELECT id FROM t WHERE zkey_dwithin(at, {CENTER}, {radius})"
            assert not scans(indexed, sql)


@pytest.mark.parametrize("mode", ["auto", "force_generic_plan"])
def test_parameters_and_variables(indexed, mode):
    expected = assert_indexed(indexed, f"SELECT count(id) FROM t WHERE {NEAR}")
    indexed.execute(
        f"""
        SET plan_cache_mode = {mode};
        PREPARE near AS SELECT count(id) FROM t WHERE zkey_dwithin(at, $1, $2);
        CREATE FUNCTION near(c zkey) RETURNS bigint LANGUAGE plpgsql AS $$
        DECLARE r float8 := 600;
        BEGIN RETURN (SELECT count(id) FROM t WHERE zkey_dwithin(at, c, r)); END $$;
        """
    )
    used = "SELECT pg_stat_get_xact_numscans(%s::regclass)"
    with indexed.transaction():
        full_scans = value(indexed, used, ["t"])
        for _ in range(8):
            before = value(indexed, used, ["t_at"])
            assert rows(indexed, f"SELECT near({CENTER})") == expected
            assert value(indexed, used, ["t_at"]) > before
            assert rows(indexed, "EXECUTE near('(13.45,52.52)', 600)") == expected
            assert scans(indexed, "EXECUTE near('(13.45,52.52)', 600)")
        assert value(indexed, used, ["t"]) == full_scans
    assert rows(indexed, "EXECUTE near(NULL, 600)") == [(0,)]


def test_joins(indexed):
    on = "zkey_dwithin(t.at, q.at, q.r)"
    for sql in (
        f"SELECT q.id, t.id FROM q JOIN t ON {on}",
        "SELECT q.id, t.id FROM t JOIN q ON zkey_dwithin(q.at, t.at, 500)",
        f"SELECT q.id, t.id FROM q LEFT JOIN t ON {on} AND t.kind = 'cafe'",
        f"SELECT q.id, t.id FROM t RIGHT JOIN q ON {on}",
        f"SELECT id FROM q WHERE EXISTS (SELECT FROM t WHERE {on})",
        f"SELECT id FROM q WHERE NOT EXISTS (SELECT FROM t WHERE {on})",
        "SELECT id FROM q WHERE EXISTS (SELECT FROM t WHERE zkey_dwithin(q.at, t.at, 200))",
        f"SELECT id, n FROM q, LATERAL (SELECT count(*) AS n FROM t WHERE {on}) near",
        f"SELECT id, (SELECT sum(t.id) FROM t WHERE {on}) FROM q",
        "SELECT a.id, b.id FROM t a JOIN t b ON zkey_dwithin(a.at, b.at, 50) AND a.id <> b.id"
        " WHERE a.id < 40",
        f"SELECT q.id, t.id FROM q q0 LEFT JOIN q ON q.id = q0.id + 9 LEFT JOIN t ON {on}",
        f"SELECT q.id, t.id FROM q JOIN t ON {on} OR zkey_dwithin(t.at, {CENTER}, 200)",
    ):
        assert assert_indexed(indexed, sql, force=False), sql


def test_joins_to_partitions(bare):
    bare.execute(
        """
        CREATE TABLE p (LIKE t) PARTITION BY HASH (tenant);
        CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE p1 (at zkey, seen date, kind text, tenant int, id int NOT NULL);
        ALTER TABLE p ATTACH PARTITION p1 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO p SELECT * FROM t;
        CREATE INDEX ON p (at);
        ANALYZE p;
        """
    )
    for partitionwise in ("off", "on"):
        bare.execute(f"SET enable_partitionwise_join = {partitionwise}")
        sql = """SELECT a.id, b.id FROM p a JOIN p b ON a.tenant = b.tenant
                 AND zkey_dwithin(a.at, b.at, 300) WHERE a.id < 9 AND b.kind = 'cafe'"""
        assert assert_indexed(bare, sql, force=False)
        assert len(scans(bare, sql)) == 2


def test_memory_is_flat_over_a_million_restarts(indexed):
    def restart(times):
        sql = f"""SELECT count(*) FROM (SELECT generate_series(1, {times}) AS i) g
                  JOIN t ON zkey_dwithin(at, zkey(14 + i * 1e-7::float8, 52.5), 20)"""
        assert scan(indexed, sql)["Actual Loops"] == times
        return backend_memory(indexed)

    indexed.execute("SET jit = off; SET max_parallel_workers_per_gather = 0")
    before = restart(50_000)
    assert restart(1_000_000) - before < 2048


@pytest.mark.parametrize(
    ("index", "where", "columns"),
    [
        ("(tenant, at)", "tenant = 2", "tenant, at"),
        ("(tenant, at)", "2::bigint = tenant", "at"),
        ("(tenant, at)", "tenant IN (3, 1, 3, NULL)", "tenant"),
        ("(tenant DESC, at DESC)", "tenant = ANY (ARRAY(SELECT id FROM q))", "tenant"),
        ("(kind, tenant, at)", "kind IN ('cafe', 'park') AND tenant IN (1, 2)", "kind"),
        ("(kind, at)", "kind IS NULL", "kind, at"),
        ("((tenant = 1), at)", "tenant = 1", "at"),
        ("(at, seen)", "seen >= '2024-06-01' AND seen < timestamp '2024-11-01'", "seen"),
        ("(at, kind)", "kind IN ('cafe', 'shop')", "kind"),
        ("(at DESC NULLS LAST)", "true", "at"),
        ("(at) INCLUDE (id, kind)", "kind LIKE 'c%'", "id, kind"),
        ("(at) WHERE kind = 'cafe'", "kind = 'cafe'", "at"),
    ],
)
def test_composite_indexes(bare, index, where, columns):
    bare.execute(f"CREATE INDEX ON t {index}")
    bare.execute("VACUUM ANALYZE t")
    source = f"FROM t WHERE {where} AND zkey_dwithin(at, {CENTER}, 2500)"
    assert assert_indexed(bare, f"SELECT * {source}")
    assert assert_indexed(bare, f"SELECT {columns} {source}", force=False)
    node = scan(bare, f"SELECT {columns} {source}")
    assert node["Index Only"]
    assert node["Heap Fetches"] == 0
    assert ("Filter" in node) == ("LIKE" in where)
    assert assert_indexed(bare, f"SELECT at {source} ORDER BY at DESC", ordered=True)
    nearest = f"SELECT id FROM t WHERE {where} ORDER BY at <-> {CENTER}, id LIMIT 30"
    assert assert_indexed(bare, nearest, ordered=True, force=False)


def test_an_index_is_used_only_where_it_holds_every_row(bare):
    bare.execute("CREATE INDEX ON t (at) WHERE kind = 'cafe'; CREATE INDEX ON t (tenant, at)")
    with settings(bare, FORCED):
        assert not scans(bare, f"SELECT id FROM t TABLESAMPLE SYSTEM (50) WHERE {NEAR}")
    # The second index holds every row, and is searched under each tenant.
    sql = f"SELECT id FROM t WHERE {NEAR} AND tenant > 1"
    assert assert_indexed(bare, sql)
    bare.execute("DROP INDEX t_tenant_at_idx")
    with settings(bare, FORCED):
        assert not scans(bare, sql)


def test_leading_column_from_a_join(bare):
    bare.execute("CREATE INDEX ON t (tenant, at)")
    join = "SELECT q.id, t.id FROM q JOIN t ON t.tenant = q.tenant AND zkey_dwithin(t.at, {}, 300)"
    assert assert_indexed(bare, join.format("q.at"), force=False)
    assert assert_indexed(bare, join.format(CENTER))


def test_writes_and_locks(indexed):
    statements = [
        f"UPDATE t SET at = zkey(zkey_lon(at) + 0.001, 52.52) WHERE {NEAR} RETURNING id, at",
        f"DELETE FROM t WHERE {NEAR} RETURNING id",
        "DELETE FROM t USING q WHERE zkey_dwithin(t.at, q.at, 300) RETURNING t.id",
        f"SELECT at FROM t WHERE {NEAR} FOR UPDATE SKIP LOCKED",
    ]
    for sql in statements:
        assert assert_indexed(indexed, sql, force=False), sql
    if indexed.info.server_version < 150000:
        return
    merge = """MERGE INTO t USING (SELECT * FROM q WHERE id IN (11, 32)) q
               ON zkey_dwithin(t.at, q.at, q.r)
               WHEN MATCHED THEN UPDATE SET kind = 'merged'
               WHEN NOT MATCHED THEN INSERT VALUES (-q.id, 0, 'merged')"""
    merged = "SELECT id FROM t WHERE kind = 'merged' ORDER BY id"
    with settings(indexed, UNINDEXED):
        indexed.execute(merge)
        expected = rows(indexed, merged)
    assert scans(indexed, merge)
    assert rows(indexed, merged) == expected
    assert len(expected) > 1


@pytest.mark.parametrize("order", ["at", "at DESC", f"at <-> {CENTER}"])
def test_cursors_scroll_and_hold(indexed, order):
    sql = f"SELECT at FROM t WHERE zkey_dwithin(at, {CENTER}, 1500) ORDER BY {order}"
    moves = ["PRIOR", "7", "BACKWARD 3", "ALL", "NEXT", "BACKWARD 40", "25", "BACKWARD ALL", "2"]
    moves += ["LAST", "ABSOLUTE 30", "RELATIVE -9", "FIRST"]

    def fetched():
        indexed.execute(f"DECLARE c SCROLL CURSOR FOR {sql}")
        return [rows(indexed, f"FETCH {move} FROM c") for move in moves]

    with settings(indexed, UNINDEXED):
        expected = fetched()
    with settings(indexed, FORCED):
        assert scans(indexed, f"DECLARE c SCROLL CURSOR FOR {sql}")
        assert fetched() == expected
    with indexed.transaction():
        indexed.execute(f"DECLARE held CURSOR WITH HOLD FOR {sql}")
        first = rows(indexed, "FETCH 5 FROM held")
    assert first + rows(indexed, "FETCH ALL FROM held") == assert_indexed(indexed, sql)


@pytest.mark.parametrize("lock", ["", "FOR UPDATE"])
def test_where_current_of_after_hot_updates(indexed, lock):
    indexed.execute("ALTER TABLE t SET (fillfactor = 40)")
    indexed.execute("VACUUM FULL t")
    indexed.execute(f"UPDATE t SET kind = 'hot' WHERE {NEAR}")
    indexed.execute("VACUUM t")
    declare = f"DECLARE c CURSOR FOR SELECT at FROM t WHERE {NEAR} {lock}"
    with indexed.transaction():
        assert scans(indexed, declare)
        indexed.execute(declare)
        while row := rows(indexed, "FETCH c"):
            assert rows(indexed, "DELETE FROM t WHERE CURRENT OF c RETURNING at") == row
    assert not rows(indexed, "SELECT FROM t WHERE kind = 'hot'")


def test_inside_parallel_workers(indexed):
    indexed.execute(
        """SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
           SET min_parallel_table_scan_size = 0; SET parallel_leader_participation = off;
           CREATE TABLE few AS SELECT * FROM t WHERE id < 400; ANALYZE few"""
    )
    sql = "SELECT count(*), sum(t.id) FROM few JOIN t ON zkey_dwithin(few.at, t.at, 40)"
    assert assert_indexed(indexed, sql, force=False)
    assert any(node.get("Workers Launched") for node in plan(indexed, sql))


@pytest.mark.parametrize("leader", ["on", "off"])
def test_workers_share_a_large_region(indexed, leader):
    indexed.execute(
        f"""SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET enable_material = off;
            SET min_parallel_index_scan_size = 0; SET parallel_leader_participation = {leader}"""
    )
    region = f"FROM t WHERE zkey_dwithin(at, {CENTER}, 9000)"
    found = assert_indexed(indexed, f"SELECT id {region}", force=False)
    node = scan(indexed, f"SELECT sum(1) {region}")
    assert node["Parallel Aware"]
    assert node["Matches"] == len(found)
    restarted = (
        f"SELECT * FROM (VALUES (1), (2), (3)) v LEFT JOIN (SELECT sum(id) {region}) s ON true"
    )
    assert len(set(assert_indexed(indexed, restarted))) == 3


def test_dead_entries_get_marked(indexed):
    sql = f"SELECT id FROM t WHERE {NEAR}"
    indexed.execute("DELETE FROM t WHERE id % 2 = 0")
    fetches = [scan(indexed, sql)["Heap Fetches"] for _ in range(3)]
    assert fetches[0] > fetches[2] == len(assert_indexed(indexed, sql))


def test_on_a_hot_standby(server, indexed):
    indexed.execute("DELETE FROM t WHERE id % 7 = 0")
    with (
        Server.standby_of(server) as standby,
        client.connect(standby, indexed.info.dbname) as replica,
    ):
        assert value(replica, "SELECT pg_is_in_recovery()")
        for sql in (
            f"SELECT at FROM t WHERE {NEAR} ORDER BY at",
            f"SELECT id FROM t ORDER BY at <-> {CENTER} LIMIT 9",
        ):
            assert assert_indexed(replica, sql, ordered=True, force=False) == rows(indexed, sql)


def test_row_security_keeps_the_index_and_hides_rows(indexed):
    role = f"{indexed.info.dbname}_reader"
    indexed.execute(
        f"""
        CREATE ROLE {role};
        CREATE TABLE legacy AS SELECT id, tenant, zkey_lon(at) AS lon, zkey_lat(at) AS lat FROM t;
        CREATE INDEX ON legacy (zkey(lon, lat));
        ANALYZE legacy;
        CREATE VIEW barrier WITH (security_barrier) AS SELECT * FROM t WHERE tenant = 2;
        ALTER TABLE t ENABLE ROW LEVEL SECURITY;
        ALTER TABLE legacy ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON t USING (tenant = current_setting('app.tenant')::int);
        CREATE POLICY own ON legacy USING (tenant = 2);
        GRANT SELECT ON t, q, legacy, barrier TO {role};
        CREATE FUNCTION spy(tenant int) RETURNS boolean COST 0.0001 LANGUAGE plpgsql
            AS $$ BEGIN ASSERT tenant = 2, 'saw a hidden row'; RETURN true; END $$;
        SET app.tenant = 2;
        SET ROLE {role};
        """
    )
    for sql in (
        f"SELECT tenant FROM t WHERE spy(tenant) AND {NEAR}",
        f"SELECT tenant FROM barrier WHERE spy(tenant) AND {NEAR}",
        f"SELECT tenant FROM legacy WHERE spy(tenant) AND {NEAR.replace('at', 'zkey(lon, lat)')}",
        f"SELECT tenant FROM t WHERE spy(tenant) ORDER BY at <-> {CENTER} LIMIT 5",
        "SELECT t.tenant FROM q JOIN t ON spy(t.tenant) AND zkey_dwithin(t.at, q.at, 300)",
    ):
        assert set(assert_indexed(indexed, sql, force=False)) == {(2,)}, sql


@pytest.mark.parametrize(
    "test",
    ["seen = '2024-06-01'", "kind IN ('cafe', NULL, 'x')", "kind IS NULL", "kind IS NOT NULL"],
)
def test_the_plan_counts_what_later_columns_reject(bare, test):
    bare.execute("CREATE INDEX ON t (at, seen, kind); SET enable_seqscan = off; SET jit = off")
    region = "SELECT id FROM t WHERE at <@ zcell 'u33d'"
    everything, passing = (
        len(assert_indexed(bare, sql)) for sql in (region, f"{region} AND {test}")
    )
    node = scan(bare, f"{region} AND {test}")
    assert 0 < node["Actual Rows"] == passing < everything == node["Candidates"]
    assert node["Removed by Index Cond"] == everything - passing
