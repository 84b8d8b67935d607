"""Aggregates that are computed from the index give the answers of a full scan."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.support import (
    FORCED,
    UNINDEXED,
    assert_indexed,
    crowd,
    error,
    load,
    points,
    rows,
    scans,
    settings,
    value,
    wait_until,
)

ALL = "count(*), count(at), zkey_centroid(at), zbox_extent(at)"
NEAR = "zkey_dwithin(at, zkey(13.4, 52.5), 9000)"
# The planner can't see that this matches nothing, so it expects enough rows to aggregate.
NOWHERE = "at <@ zbox(13, 52, 14, 53) AND at <@ (SELECT zbox(0, 0, 1, 1))"
BY_CELL = f"SELECT zcell(at, 24), {ALL} FROM t WHERE {{}} GROUP BY 1"


@pytest.fixture(params=["on", "off"], ids=["leaves", "stock"])
def reader(request, db):
    db.execute(f"SET geoprefix.enable_leaf_reader = {request.param}")


@pytest.fixture
def city(db):
    """3,000 rows, three of which have no key."""
    crowd(db, 3000)
    db.execute("CREATE INDEX t_at ON t (at) WITH (fillfactor = 20)")
    return db


def aggregating_scans(conn, sql):
    with settings(conn, FORCED):
        found = scans(conn, sql)
    return [s for s in found if s.get("Aggregates From Index") and s["Actual Loops"]]


def assert_aggregated(conn, sql):
    assert aggregating_scans(conn, sql), f"not from the index: {sql}"
    return assert_indexed(conn, sql)


def assert_every_form(conn, where="true", key="at"):
    columns = ALL.replace("(at", f"({key}")
    for region in ("true", NEAR.replace("(at", f"({key}")):
        source = f"FROM t WHERE {where} AND {region}"
        assert assert_aggregated(conn, f"SELECT {columns} {source}")[0][0] > 0
        cells = f"SELECT zcell({key}, 26), {columns} {source} GROUP BY 1"
        assert len(assert_aggregated(conn, cells)) > 1


@pytest.mark.usefixtures("reader")
def test_each_form(city):
    assert_every_form(city)
    for aggregate in ALL.split(", "):
        assert_aggregated(city, f"SELECT {aggregate} FROM t WHERE {NEAR}")
        assert_aggregated(city, f"SELECT {aggregate} FROM t GROUP BY zcell(at, 21)")
    for sql in (
        "SELECT zcell(at, 24) FROM t GROUP BY 1",
        "SELECT zcell_center(zcell(at, 24)), count(*) + count(at) FROM t GROUP BY zcell(at, 24)",
        "SELECT rank() OVER (ORDER BY count(*)) FROM t GROUP BY zcell(at, 24)",
        "SELECT generate_series(1, 2), count(*) FROM t GROUP BY zcell(at, 24)",
        "SELECT zcell(at, 24) FROM t GROUP BY 1 HAVING count(*) > 5",
        f"SELECT count(*) FROM t WHERE {NEAR} HAVING zbox_extent(at) @> zkey(13.4, 52.5)",
        f"{BY_CELL.format(NEAR)} ORDER BY 2 DESC, 1 LIMIT 3",
    ):
        assert assert_aggregated(city, sql)


@pytest.mark.usefixtures("reader")
def test_cells_of_every_size_round_the_globe(db):
    load(db, points(2000))
    for bits in (0, 1, 2, 7, 32, 62, 63):
        assert_aggregated(db, f"SELECT zcell(at, {bits}), {ALL} FROM t GROUP BY 1")
    assert_aggregated(db, f"SELECT {ALL} FROM t WHERE at <@ zbox(170, -90, -170, 90)")


@pytest.mark.usefixtures("reader")
def test_null_keys_and_no_rows(city):
    assert assert_aggregated(city, f"SELECT {ALL} FROM t")[0][:2] == (3000, 2997)
    assert (None, 3, 0, None, None) in assert_aggregated(city, BY_CELL.format("true"))
    for where in (NOWHERE, "at <@ (SELECT NULL::zbox)"):
        assert assert_aggregated(city, f"SELECT {ALL} FROM t WHERE {where}") == [(0, 0, None, None)]
        assert assert_aggregated(city, BY_CELL.format(where)) == []
    city.execute("DELETE FROM t WHERE at IS NOT NULL")
    assert assert_aggregated(city, BY_CELL.format("true")) == [(None, 3, 0, None, None)]
    city.execute("DELETE FROM t")
    assert assert_aggregated(city, BY_CELL.format("true")) == []
    city.execute("TRUNCATE t")
    assert assert_aggregated(city, f"SELECT {ALL} FROM t") == [(0, 0, None, None)]


@pytest.mark.parametrize(
    "where",
    ["at IS NULL", "at IS NOT NULL", "at > zkey(13.4, 52.5)", "at = (SELECT min(at) FROM t)"],
)
def test_comparisons_of_the_key(city, where):
    """Whichever plan is chosen, it must not add or lose the rows that have no key."""
    for sql in (f"SELECT {ALL} FROM t WHERE {where}", BY_CELL.format(where)):
        with settings(city, UNINDEXED):
            expected = Counter(rows(city, sql))
        with settings(city, FORCED):
            assert Counter(rows(city, sql)) == expected


def test_null_and_invalid_bits(city):
    city.execute("SET plan_cache_mode = force_generic_plan")
    for name, where in (("anywhere", "true"), ("nowhere", NOWHERE)):
        sql = f"SELECT zcell(at, $1), {ALL} FROM t WHERE {where} GROUP BY 1"
        city.execute(f"PREPARE {name} AS {sql}")
    [group] = assert_aggregated(city, "EXECUTE anywhere(NULL)")
    assert group[:3] == (None, 3000, 2997)
    assert assert_aggregated(city, "EXECUTE nowhere(NULL)") == []
    for bits in (-1, 64):
        assert assert_aggregated(city, f"EXECUTE nowhere({bits})") == []
        for chosen in (FORCED, UNINDEXED):
            with settings(city, chosen):
                refusal = error(city, f"EXECUTE anywhere({bits})")
                assert refusal.sqlstate == "22023"
                assert refusal.message_primary == f"bits {bits} is out of range"


@pytest.mark.usefixtures("reader")
def test_parameters_and_restarts(city):
    city.execute("SET plan_cache_mode = force_generic_plan")
    city.execute(
        f"""PREPARE heat(int, zbox, int) AS
            SELECT zcell(at, $1), {ALL} FROM t WHERE at <@ $2 GROUP BY 1 HAVING count(*) > $3"""
    )
    for arguments in ("20, '(13,52,14,53)', 0", "30, '(13.4,52,14,53)', 2", "9, NULL, 0"):
        assert_aggregated(city, f"EXECUTE heat({arguments})")
    near = "FROM t WHERE zkey_dwithin(at, q.at, 5 * q.r)"
    for sql in (
        f"SELECT id, (SELECT count(*) {near}) FROM q",
        f"SELECT id, s.* FROM q, LATERAL (SELECT {ALL} {near} GROUP BY zcell(at, q.id)) s",
        # These stop with groups still to come.
        f"SELECT id, EXISTS (SELECT {near} GROUP BY zcell(at, 28) HAVING count(*) > 1) FROM q",
        "SELECT id, EXISTS (SELECT FROM t GROUP BY zcell(at, 24) HAVING count(*) = q.id) FROM q",
    ):
        assert_aggregated(city, sql)


@pytest.mark.parametrize(
    ("index", "where", "key"),
    [
        ("(zkey(lon, lat))", "true", "zkey(lon, lat)"),
        ("(at) WHERE kind = 'cafe'", "kind = 'cafe'", "at"),
        ("(at DESC)", "true", "at"),
        ("(at DESC NULLS LAST)", "true", "at"),
        ("(at NULLS FIRST)", "true", "at"),
        ("(at) INCLUDE (kind)", "true", "at"),
        ("(tenant, at)", "tenant = 0", "at"),
        ("(kind DESC, at DESC)", "kind IS NULL", "at"),
        ("(at, seen)", "seen > '2024-06-01'", "at"),
        ("(at, kind, seen)", "kind = 'cafe' AND seen < '2024-11-01'", "at"),
    ],
)
def test_kinds_of_index(db, index, where, key):
    crowd(db, 3000)
    db.execute(
        f"""ALTER TABLE t DROP CONSTRAINT t_pkey, ADD lon float8, ADD lat float8;
            UPDATE t SET lon = zkey_lon(at), lat = zkey_lat(at);
            CREATE INDEX ON t {index}"""
    )
    db.execute("VACUUM ANALYZE t")
    assert_every_form(db, where, key)


def test_a_list_of_tenants_is_counted_but_not_grouped(city):
    """Each tenant has its own run of a cell's keys."""
    city.execute("DROP INDEX t_at; CREATE INDEX ON t (tenant, at)")
    assert_aggregated(city, f"SELECT {ALL} FROM t WHERE tenant IN (0, 2, 2, NULL)")
    grouped = BY_CELL.format(f"tenant IN (0, 2) AND {NEAR}")
    assert not aggregating_scans(city, grouped)
    assert_indexed(city, grouped)


@pytest.mark.usefixtures("reader")
def test_rows_that_are_not_all_visible(city, connect):
    count, other = f"SELECT count(*) FROM t WHERE {NEAR}", connect()
    assert aggregating_scans(city, count)[0]["Heap Fetches"] == 0
    city.execute("DELETE FROM t WHERE id % 7 = 0 OR id = 1000")
    city.execute("UPDATE t SET seen = seen + 1 WHERE id % 5 = 0")
    other.execute("BEGIN; INSERT INTO t SELECT -id, tenant, kind, seen, at FROM t")
    other.execute("DELETE FROM t WHERE id % 3 = 0")
    assert aggregating_scans(city, count)[0]["Heap Fetches"] > 0
    for conn in (city, other):
        assert_every_form(conn)


@pytest.mark.parametrize("sql", [f"SELECT count(*) FROM t WHERE {NEAR}", BY_CELL.format("true")])
@pytest.mark.parametrize(
    "write",
    ["DELETE FROM t WHERE id = {}", "INSERT INTO t (id, at) VALUES (-{}, zkey(13.4, 52.5))"],
    ids=["delete", "insert"],
)
def test_serializable_conflicts_are_detected(city, connect, sql, write):
    """Each transaction aggregates what the other then changes."""
    ids = rows(city, f"SELECT id FROM t WHERE {NEAR} LIMIT 2")
    with settings(city, UNINDEXED):
        expected = Counter(rows(city, sql))
    pair = (city, connect())
    for conn in pair:
        conn.execute("BEGIN ISOLATION LEVEL SERIALIZABLE; SET enable_seqscan = off")
        [scan] = scans(conn, sql)
        assert (scan["Aggregates From Index"], scan["Heap Fetches"]) == (True, 0)
        assert Counter(rows(conn, sql)) == expected

    def write_and_commit():
        for conn, (number,) in zip(pair, ids, strict=True):
            conn.execute(write.format(number))
        for conn in pair:
            conn.execute("COMMIT")

    with pytest.raises(psycopg.errors.SerializationFailure):
        write_and_commit()


@pytest.mark.parametrize("kind", ["NO SCROLL CURSOR", "SCROLL CURSOR", "SCROLL CURSOR WITH HOLD"])
def test_a_cursor_keeps_its_snapshot(city, kind):
    sql = BY_CELL.format("true")
    expected = assert_aggregated(city, sql)
    with city.transaction():
        city.execute("SET LOCAL enable_seqscan = off")
        declare = f"DECLARE heat {kind} FOR {sql}"
        assert "Aggregates From Index" in str(rows(city, f"EXPLAIN {declare}"))
        city.execute(declare)
        found = rows(city, "FETCH 3 heat")
        city.execute("DELETE FROM t WHERE id % 2 = 0")
        found += rows(city, "FETCH ALL heat")
        assert Counter(found) == Counter(expected)
        if kind.startswith("SCROLL"):
            assert rows(city, "FETCH BACKWARD ALL heat") == found[::-1]
    if "HOLD" in kind:
        assert rows(city, "FETCH ALL heat") == found


@pytest.mark.parametrize("grouping", ["", "GROUP BY zcell(at, 0)"])
def test_a_subquery_is_run_again_for_a_row_that_changed(city, connect, grouping):
    """EvalPlanQual: the update waits for a row, and must then count round its new place."""
    count = f"(SELECT count(*) FROM t WHERE zkey_dwithin(at, q.at, 9000) {grouping})"
    update = f"UPDATE q SET r = {count} WHERE id = 1 RETURNING r"
    [(before,)] = assert_aggregated(city, update)
    mover, pid = connect(), city.info.backend_pid
    city.execute("SET enable_seqscan = off; SET jit = off")
    with ThreadPoolExecutor(1) as pool, mover.transaction():
        mover.execute("UPDATE q SET at = zkey(13.4, 52.5) WHERE id = 1")
        updated = pool.submit(value, city, update)
        wait_until(lambda: value(mover, "SELECT pg_blocking_pids(%s)", [pid]))
    with settings(mover, UNINDEXED):
        assert before != updated.result() == value(mover, f"SELECT count(*) FROM t WHERE {NEAR}")


@pytest.fixture
def role(city):
    name = f"{city.info.dbname}_reader"
    city.execute(f"CREATE ROLE {name}; GRANT SELECT ON t TO {name}")
    return name


@pytest.mark.parametrize(
    "revoked",
    [
        "EXECUTE ON FUNCTION count() FROM PUBLIC",
        "EXECUTE ON FUNCTION zkey_centroid(zkey) FROM PUBLIC",
        "EXECUTE ON FUNCTION zbox_extent(zkey) FROM PUBLIC",
        "EXECUTE ON FUNCTION zcell(zkey, int) FROM PUBLIC",
        "EXECUTE ON FUNCTION zkey_dwithin(zkey, zkey, float8) FROM PUBLIC",
        "SELECT ON t FROM {role}",
    ],
)
def test_privileges_are_checked(city, role, revoked):
    sql = BY_CELL.format(NEAR)
    city.execute(f"SET ROLE {role}")
    assert_aggregated(city, sql)
    city.execute(f"RESET ROLE; REVOKE {revoked.format(role=role)}; SET ROLE {role}")
    refusals = set()
    for chosen in (FORCED, UNINDEXED):
        with settings(city, chosen):
            refusal = error(city, sql)
            refusals.add((refusal.sqlstate, refusal.message_primary))
    assert [state for state, _ in refusals] == ["42501"]


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT count(*) FROM t WHERE {NEAR}",
        "SELECT count(*) FROM t GROUP BY zcell(at, 20)",
        "SELECT zkey_centroid(at) FROM t",
        "SELECT zbox_extent(at) FROM t",
    ],
)
def test_the_first_statement_of_a_session(city, connect, sql):
    """The statement itself has to load the library, in time for the planner's hook."""
    fresh = connect()
    fresh.execute("SET enable_seqscan = off")
    assert [scan.get("Aggregates From Index") for scan in scans(fresh, sql)] == [True]


def test_what_needs_the_rows_is_left_to_postgresql(city):
    for sql in (
        f"SELECT count(*) FROM t WHERE {NEAR} AND kind = 'cafe'",
        f"SELECT count(*) FROM t WHERE {NEAR} AND now() < '2000-01-01' IS FALSE",
        f"SELECT count(kind) FROM t WHERE {NEAR}",
        f"SELECT count(DISTINCT at) FROM t WHERE {NEAR}",
        f"SELECT count(*) FILTER (WHERE at > zkey(13.4, 52.5)) FROM t WHERE {NEAR}",
        f"SELECT count(*), sum(id) FROM t WHERE {NEAR}",
        f"SELECT zbox_extent(zshape(at)) FROM t WHERE {NEAR}",
        f"SELECT count(*) FROM t WHERE {NEAR} GROUP BY ROLLUP (zcell(at, 24))",
        f"SELECT count(*) FROM t WHERE {NEAR} GROUP BY GROUPING SETS ((), ())",
        f"SELECT count(*) FROM t WHERE {NEAR} GROUP BY zcell(at, 24), tenant",
        f"SELECT count(*) FROM t WHERE {NEAR} GROUP BY zcell(at, 20 + tenant)",
    ):
        assert not aggregating_scans(city, sql), sql
        assert_indexed(city, sql)


def test_a_policy_is_obeyed(city, role):
    sql = f"SELECT count(*) FROM t WHERE {NEAR}"
    allowed = rows(city, f"{sql} AND tenant = 2")
    city.execute(
        f"""ALTER TABLE t ENABLE ROW LEVEL SECURITY;
            CREATE POLICY own ON t USING (tenant = 2); SET ROLE {role}"""
    )
    assert not aggregating_scans(city, sql)
    assert assert_indexed(city, sql) == allowed
    # An index can test this policy itself.
    city.execute(f"RESET ROLE; DROP INDEX t_at; CREATE INDEX ON t (tenant, at); SET ROLE {role}")
    assert assert_aggregated(city, sql) == allowed
