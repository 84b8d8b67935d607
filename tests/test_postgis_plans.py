"""PostGIS's queries get all that the scan offers, and the planner chooses it where it is best."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import client
from tests.postgis import literal
from tests.support import (
    FORCED,
    UNINDEXED,
    assert_indexed,
    plan,
    rows,
    scan,
    scans,
    settings,
    value,
    wait_until,
)

HERE, THERE = (literal(wkt, "geography") for wkt in ("POINT(13.45 52.52)", "POINT(13.1 52.3)"))
SPOT = f"{HERE}::geometry"
VIEW = "ST_MakeEnvelope(13.42, 52.51, 13.55, 52.6, 4326)"
NEAR, FAR = f"ST_DWithin(geog, {HERE}, 3000)", f"ST_DWithin(geog, {THERE}, 9000)"
SEARCHES = [
    NEAR,
    f"ST_Distance(geog, {HERE}) < 3000",
    f"ST_Intersects(geog, {VIEW}::geography)",
    f"ST_DWithin(geom::geography, {HERE}, 3000)",
    f"ST_DistanceSphere(geom, {SPOT}) <= 3000",
    f"geom && {VIEW}",
    f"ST_Contains({VIEW}, geom)",
    f"ST_DWithin(geom, {SPOT}, 0.03)",
]
ROWS_IN_VIEW = f"SELECT id FROM t WHERE geom && {VIEW}"
PARALLEL = {
    "parallel_setup_cost": "0",
    "parallel_tuple_cost": "0",
    "min_parallel_index_scan_size": "0",
    "min_parallel_table_scan_size": "0",
}


@pytest.fixture(scope="module")
def template(server, postgis_template):
    """`t` is crowded about Berlin, with a few NULLs and lines. `q` has a few places to join."""
    server.psql(f"CREATE DATABASE postgis_city TEMPLATE {postgis_template}")
    with client.connect(server, "postgis_city") as conn:
        conn.execute(
            """
            SELECT setseed(0.5);
            CREATE TABLE t AS
            SELECT id, id % 5 AS tenant, (ARRAY['cafe', 'shop', NULL])[1 + id % 3] AS kind,
                   geom, geom::geography AS geog
            FROM (SELECT id, CASE id % 2000 WHEN 0 THEN NULL
                                 WHEN 1 THEN ST_MakeLine(p, ST_Translate(p, 0.1, 0.1))
                                 ELSE p END AS geom
                  FROM (SELECT id, ST_Point(13.4 + 8 * (random() - 0.5) ^ 3,
                                            52.5 + 8 * (random() - 0.5) ^ 3, 4326) AS p
                        FROM generate_series(1, 8000) id) s) s;
            ALTER TABLE t ADD PRIMARY KEY (id);
            CREATE INDEX t_geom ON t (zkey_postgis(geom));
            CREATE INDEX t_geog ON t (zkey_postgis(geog));
            CREATE TABLE q AS SELECT id, tenant, geom, geog, 300.0::float8 * id AS r
                              FROM t WHERE id < 5 OR id = 2000;
            """
        )
        conn.execute("VACUUM ANALYZE t, q")
    yield "postgis_city"
    server.psql("DROP DATABASE postgis_city WITH (FORCE)")


def test_default_settings_choose_the_scan_over_gist_at_a_small_cost(db):
    db.execute("CREATE INDEX ON t USING gist (geom); CREATE INDEX ON t USING gist (geog)")
    orders = [f"geog <-> {HERE}", f"ST_Distance(geog, {HERE})", f"geom <-> {SPOT}"]
    queries = [f"SELECT id FROM t ORDER BY {order} LIMIT 10" for order in orders]
    for columns in ("id", "count(*)"):
        queries += [f"SELECT {columns} FROM t WHERE {where}" for where in SEARCHES]
    jit = float(value(db, "SHOW jit_above_cost"))
    assert not [sql for sql in queries if plan(db, sql)[0]["Total Cost"] >= jit]
    # On so small a table, visiting a box's rows is nearly all the work, and either index will do.
    assert not [sql for sql in queries if sql != ROWS_IN_VIEW and not scans(db, sql)]


def test_many_crowded_zones_are_joined_and_one_is_searched_for(db):
    """PostGIS expects many pairs of the join, but few rows of each search in a nested loop."""
    db.execute(
        """
        CREATE TABLE orders AS
        SELECT id, id / 2000 AS day,
               ST_Point(id % 3 * 20 + id % 293 / 2930.0, id % 3 * 20 + id % 211 / 2110.0, 4326) at
        FROM generate_series(0, 59999) id;
        CREATE TABLE zones AS SELECT id, ST_Expand(at, 0.02) shape FROM orders WHERE id % 200 = 0;
        CREATE INDEX ON orders (zkey_postgis(at));
        CREATE INDEX ON orders (day);
        ALTER TABLE zones ADD PRIMARY KEY (id);
        ANALYZE orders, zones"""
    )
    template = """SELECT z.id, count(o.id) FROM zones z
                  LEFT JOIN orders o ON ST_Intersects(z.shape, o.at) AND {} GROUP BY 1 ORDER BY 1"""
    for rest, node in (("day = 1", "GeoprefixJoin"), ("day > 0 WHERE z.id = 0", "GeoprefixScan")):
        sql = template.format(rest)
        ours = [step for step in plan(db, sql) if "Custom Plan Provider" in step]
        assert {step["Custom Plan Provider"] for step in ours} == {node}
        assert all(step["Actual Loops"] for step in ours)
        with settings(db, UNINDEXED):
            expected = rows(db, sql)
        assert rows(db, sql) == expected


def test_gist_is_chosen_for_a_column_of_lines(db):
    db.execute(
        """UPDATE t SET geom = ST_Envelope(ST_Expand(geom, 1e-4)) WHERE id % 10 = 1;
           UPDATE t SET geom = ST_MakeLine(geom, ST_Translate(geom, 1e-4, 0)) WHERE id % 10 > 1;
           CREATE INDEX t_gist ON t USING gist (geom); ANALYZE t"""
    )
    for rest in (
        f"WHERE geom && {VIEW}",
        f"WHERE ST_Intersects(geom, {VIEW})",
        f"WHERE ST_DWithin(geom, {SPOT}, 0.01)",
        f"ORDER BY geom <-> {SPOT} LIMIT 5",
    ):
        indexes = {node.get("Index Name") for node in plan(db, f"SELECT id FROM t {rest}")}
        assert indexes - {None} == {"t_gist"}, rest


def test_counts_need_almost_no_heap_and_are_well_estimated(db):
    for where in SEARCHES:
        node = scan(db, f"SELECT count(*) FROM t WHERE {where}")
        count = value(db, f"SELECT count(*) FROM t WHERE {where}")
        assert count > 100
        # Four rows are lines.
        assert 4 <= node["Rows Rechecked"] <= node["Heap Fetches"] < 4 + count / 25, where
        estimate = plan(db, f"SELECT id FROM t WHERE {where}")[0]["Plan Rows"]
        assert count / 2 < estimate < count * 2, where


def test_explain_names_the_condition(db):
    assert "st_dwithin(" in scan(db, f"SELECT id FROM t WHERE {NEAR}")["Region Cond"]
    assert scan(db, f"SELECT id FROM t ORDER BY geog <-> {HERE} LIMIT 3")["Nearest To"]


def test_the_first_query_of_a_connection_uses_the_scan(db, connect):
    assert not value(db, "SHOW shared_preload_libraries")
    for rest in (f"WHERE {NEAR}", f"WHERE geom && {VIEW}", f"ORDER BY geog <-> {HERE} LIMIT 3"):
        assert scans(connect(), f"SELECT id FROM t {rest}"), rest


def test_generic_plans(db):
    db.execute(
        """SET plan_cache_mode = force_generic_plan;
           PREPARE near(geography, float8, bool) AS
               SELECT id FROM t WHERE ST_DWithin(geog, $1, $2, $3) ORDER BY id;
           PREPARE nearest(geography, float8, bool) AS
               SELECT id FROM t WHERE ST_Distance(geog, $1, $3) < $2
               ORDER BY ST_Distance(geog, $1, $3), id LIMIT 9"""
    )
    others = [HERE, "NULL", "'POINT EMPTY'", f"{VIEW}::geography", THERE]
    calls = [
        f"EXECUTE {name}({other}, {rest})"
        for name in ("near", "nearest")
        for other, rest in [
            *((other, "3000, true") for other in others),
            *((HERE, rest) for rest in ("3000, false", "NULL, true", "3000, NULL")),
        ]
    ]
    assert all(scans(db, call) for call in calls)
    found = [rows(db, call) for call in calls]
    with settings(db, UNINDEXED):
        assert found == [rows(db, call) for call in calls]
    assert sum(map(bool, found)) == 8


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT q.id, t.id FROM q JOIN t ON ST_DWithin(t.geog, q.geog, q.r)",
        "SELECT q.id, t.id FROM q LEFT JOIN t ON ST_Contains(ST_Buffer(q.geom, 0.01), t.geom)",
        "SELECT id FROM q WHERE NOT EXISTS (SELECT FROM t WHERE t.geom && q.geom AND t.id > 2)",
        """SELECT q.id, s.id FROM q, LATERAL (
               SELECT id FROM t ORDER BY t.geog <-> q.geog, id LIMIT 3) s""",
        f"SELECT id FROM t WHERE {NEAR} OR {FAR}",
        f"SELECT count(*) FROM t WHERE {NEAR} AND kind = 'cafe' OR {FAR}",
        f"SELECT id FROM t WHERE geom && {VIEW} OR ST_DWithin(geom::geography, {THERE}, 9000)",
        f"SELECT id FROM t WHERE {NEAR} AND NOT ST_DWithin(geog, {HERE}, 2000)",
        f"SELECT id FROM t WHERE {NEAR} AND ST_Distance(geog, {HERE}) > 2000",
        f"DELETE FROM t WHERE {NEAR} RETURNING id",
    ],
)
def test_joins_and_combinations(db, sql):
    assert assert_indexed(db, sql)


@pytest.mark.parametrize("where", [NEAR, f"geom && {VIEW}", f"ST_Distance(geog, {HERE}) < 3000"])
def test_or_with_another_index(db, where):
    sql = f"SELECT id FROM t WHERE {where} OR id = 5"
    with settings(db, UNINDEXED):
        expected = rows(db, sql)
    assert {"t_geog", "t_geom"} & {node.get("Index Name") for node in plan(db, sql)}
    assert sorted(rows(db, sql)) == sorted(expected)
    assert (5,) in expected


@pytest.mark.parametrize("distance", [f"geog <-> {HERE}", f"ST_Distance({SPOT}, geom)"])
def test_nearest_first_with_filters_ties_and_nulls(db, distance):
    db.execute("INSERT INTO t SELECT -id, tenant, kind, geom, geog FROM t WHERE id % 4 = 0")
    db.execute("INSERT INTO t VALUES (9000, 0, NULL, 'SRID=4326;POINT EMPTY', 'POINT EMPTY')")
    db.execute("SET enable_sort = off")
    for where, limit in (("kind = 'cafe'", 40), ("id % 500 = 0", 99), ("kind IS NULL", 1)):
        sql = f"SELECT id, {distance} FROM t WHERE {where} ORDER BY 2, 1 LIMIT {limit}"
        found = assert_indexed(db, sql, ordered=True)
        assert (found[-1][1] is None) == (limit == 99)


@pytest.mark.parametrize(
    ("index", "where", "is_covering"),
    [
        ("(tenant, zkey_postgis(geog))", "tenant = 2", False),
        ("(tenant, zkey_postgis(geog))", "tenant IN (1, 3)", False),
        ("(zkey_postgis(geog)) WHERE kind = 'cafe'", "kind = 'cafe'", False),
        ("(zkey_postgis(geog)) INCLUDE (id, kind)", "kind = 'shop'", True),
    ],
)
def test_kinds_of_index(db, index, where, is_covering):
    db.execute(f"DROP INDEX t_geog; CREATE INDEX ON t {index}; ANALYZE t")
    sql = f"SELECT id FROM t WHERE {where} AND {NEAR}"
    assert assert_indexed(db, sql)
    assert assert_indexed(db, f"{sql} ORDER BY geog <-> {HERE} LIMIT 9", ordered=True)
    if is_covering:
        assert scan(db, sql)["Heap Fetches"] < 10


def test_parallel_scans(db):
    for name, setting in PARALLEL.items():
        db.execute(f"SET {name} = {setting}")
    db.execute("SET parallel_leader_participation = off")
    sql = f"SELECT id FROM t WHERE ST_DWithin(geog, {HERE}, 40000) AND md5(kind) > '1'"
    with settings(db, FORCED):
        assert scan(db, sql)["Parallel Aware"]
    assert assert_indexed(db, sql)


@pytest.mark.parametrize("by", ["tenant", "zkey_postgis(geog)"])
def test_partitions(db, by):
    """The lines' key is in the last partition, which no search may prune."""
    cut = "2" if by == "tenant" else "'(14.2,53.3)'"
    db.execute(
        f"""CREATE TABLE parts (LIKE t) PARTITION BY RANGE ({by});
            CREATE TABLE low PARTITION OF parts FOR VALUES FROM (MINVALUE) TO ({cut});
            CREATE TABLE high PARTITION OF parts DEFAULT;
            INSERT INTO parts TABLE t;
            INSERT INTO parts (id, tenant, geog) VALUES (-1, 3, ST_Buffer({HERE}, 9));
            CREATE INDEX ON parts (zkey_postgis(geog)); ANALYZE parts"""
    )
    assert (-1,) in assert_indexed(db, f"SELECT id FROM parts WHERE {NEAR}")
    nearest = f"SELECT id FROM parts ORDER BY ST_Distance(geog, {HERE}) LIMIT 9"
    assert assert_indexed(db, nearest, ordered=True)[0] == (-1,)


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT id FROM t WHERE {NEAR} FOR UPDATE",
        f"UPDATE t SET kind = 'near' WHERE {NEAR} RETURNING id",
        f"SELECT id FROM t WHERE {NEAR} ORDER BY geog <-> {HERE} LIMIT 999 FOR UPDATE",
    ],
    ids=["lock", "update", "nearest"],
)
def test_rows_that_change_while_the_query_waits(db, connect, sql):
    before = [id_ for (id_,) in rows(db, f"SELECT id FROM t WHERE {NEAR} ORDER BY id")]
    stay = [HERE, f"ST_Buffer({HERE}, 9)", f"ST_Project({HERE}, 2999.999, 1)"]
    leave = [THERE, f"ST_Buffer({THERE}, 9)", f"ST_Project({HERE}, 3000.001, 1)", "NULL"]
    db.execute("SET enable_seqscan = off; SET jit = off")
    assert "GeoprefixScan" in str(rows(db, f"EXPLAIN {sql}"))
    writer, observer = connect(), connect()
    with ThreadPoolExecutor() as pool:
        with writer.transaction():
            for id_, place in zip(before, [*leave, *stay], strict=False):
                writer.execute(f"UPDATE t SET geog = {place} WHERE id = {id_}")
            found, blockers = pool.submit(rows, db, sql), "SELECT pg_blocking_pids(%s)"
            pid = db.info.backend_pid
            wait_until(lambda: value(observer, blockers, [pid]))
        assert sorted(id_ for (id_,) in found.result()) == before[len(leave) :]


@pytest.mark.parametrize("order", ["", f"ORDER BY ST_Distance(geog, {HERE})"])
def test_scrolling_cursors(db, order):
    sql = f"SELECT id FROM t WHERE {NEAR} {order}"
    expected = assert_indexed(db, sql, ordered=bool(order))
    with settings(db, FORCED | {"enable_sort": "off"}):
        declare = f"DECLARE c SCROLL CURSOR FOR {sql}"
        assert "GeoprefixScan" in str(rows(db, f"EXPLAIN {declare}"))
        db.execute(declare)
        assert sorted(forward := rows(db, "FETCH ALL c")) == sorted(expected)
        assert rows(db, "FETCH BACKWARD ALL c") == forward[::-1]
        assert rows(db, "FETCH ABSOLUTE 7 c") == [forward[6]]


@pytest.mark.parametrize("how", ["policy", "view"])
def test_hidden_rows_raise_no_error_and_leak_nothing(db, how):
    role = db.info.dbname
    db.execute(
        f"""UPDATE t SET kind = 'secret' WHERE tenant <> 1;
            INSERT INTO t VALUES (-1, 2, 'secret', ST_SetSRID({SPOT}, 3857),
                                  'SRID=4269;POINT(13.45 52.52)');
            CREATE FUNCTION peek(kind text) RETURNS boolean STABLE COST 0.0001 LANGUAGE plpgsql
                AS $$ BEGIN RAISE NOTICE '%', kind; RETURN true; END $$;
            CREATE VIEW v WITH (security_barrier) AS SELECT * FROM t WHERE tenant = 1;
            ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON t USING (tenant = 1);
            CREATE ROLE {role}; GRANT SELECT ON t, v TO {role}; SET ROLE {role}"""
    )
    notices = set()
    db.add_notice_handler(lambda notice: notices.add(notice.message_primary))
    for rest in (
        *(f"AND {where}" for where in SEARCHES),
        f"AND ({NEAR} OR id = 5)",
        f"ORDER BY geog <-> {HERE} LIMIT 9",
        f"ORDER BY ST_Distance(geom, {SPOT}) LIMIT 9",
    ):
        sql = f"SELECT id FROM {'v' if how == 'view' else 't'} WHERE peek(kind) {rest}"
        with settings(db, UNINDEXED):
            expected = rows(db, sql)
        with settings(db, FORCED):
            assert sorted(rows(db, sql)) == sorted(expected) != []
            # PostgreSQL itself keeps a function that isn't leakproof out of a barrier view.
            assert how == "view" or "OR id" in rest or scans(db, sql), sql
    assert notices == {"cafe", "shop", "<NULL>"}
