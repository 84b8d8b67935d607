"""A query visits only the partitions that its region touches."""

import itertools
import statistics

import pytest

from tests.support import FORCED, assert_indexed, load, plan, points, rows, settings, value

REGIONS = (
    "zkey_dwithin(at, {c}, 20000)",
    "at <-> {c} < 20000",
    "at <@ zbox(zkey_lon({c}), zkey_lat({c}), zkey_lon({c}) + 0.2, zkey_lat({c}) + 0.2)",
    "at <@ zcell({c}, 20)",
    "at <@ zcell({c}, 21)::zshape",
    "(zkey_dwithin(at, {c}, 900) AND id > 0) OR at <@ zcell({c}, 30)",
)


def partition(db, parent, count=16):
    """Split evenly by the data, leaving the last part to a default partition."""
    fractions = [i / count for i in range(1, count)]
    cuts = rows(
        db,
        "SELECT DISTINCT unnest(percentile_disc(%s) WITHIN GROUP (ORDER BY at)) FROM t ORDER BY 1",
        [fractions],
    )
    lows = ["MINVALUE", *(f"'{cut}'" for (cut,) in cuts)]
    for i, (low, high) in enumerate(itertools.pairwise(lows)):
        db.execute(
            f"CREATE TABLE {parent}_{i} PARTITION OF {parent} FOR VALUES FROM ({low}) TO ({high})"
        )
    db.execute(f"CREATE TABLE {parent}_rest PARTITION OF {parent} DEFAULT")


@pytest.fixture
def parts(db):
    load(db, points(16_000))
    db.execute("CREATE TABLE p (LIKE t) PARTITION BY RANGE (at)")
    partition(db, "p")
    db.execute("INSERT INTO p TABLE t; CREATE INDEX ON p (at); ANALYZE p")
    return db


def visits(db, sql):
    """Loops by partition, for those in the plan."""
    with settings(db, FORCED):
        nodes = plan(db, sql)
    return [n["Actual Loops"] for n in nodes if n.get("Relation Name", "").startswith("p_")]


def centers(db):
    """Ten that are mostly on a seam or at a pole, and more in ordinary places."""
    ordinary = "id < 120 AND abs(lat) BETWEEN 5 AND 80 AND abs(lon) BETWEEN 5 AND 175"
    return [f"zkey '{at}'" for (at,) in rows(db, f"SELECT at FROM t WHERE id <= 10 OR {ordinary}")]


@pytest.mark.parametrize("region", REGIONS)
def test_constants_prune_at_plan_time_and_parameters_at_run_time(parts, region):
    parts.execute(
        f"""SET plan_cache_mode = force_generic_plan;
            PREPARE near(zkey) AS SELECT id FROM p WHERE {region.format(c="$1")}"""
    )
    planned, started = [], []
    for center in centers(parts):
        where = region.format(c=center)
        expected = sorted(rows(parts, f"SELECT id FROM t WHERE {where}"))
        for sql, counts in (
            (f"SELECT id FROM p WHERE {where}", planned),
            (f"EXECUTE near({center})", started),
        ):
            assert sorted(assert_indexed(parts, sql)) == expected
            counts.append(len(visits(parts, sql)))
        assert "Removed" not in str(rows(parts, f"EXPLAIN SELECT id FROM p WHERE {where}"))
    assert statistics.median(planned) == statistics.median(started) == 1
    assert not visits(parts, "EXECUTE near(NULL)")


@pytest.mark.parametrize("region", REGIONS)
def test_joins_prune_for_each_outer_row(parts, region):
    parts.execute("CREATE TABLE q AS SELECT id AS n, at AS c FROM t WHERE id <= 40; ANALYZE q")
    where = region.format(c="c")
    for sql in (
        "SELECT n, id FROM q LEFT JOIN {} ON " + where,
        "SELECT n, (SELECT sum(id) FROM {} WHERE " + where + ") FROM q",
    ):
        found = assert_indexed(parts, sql.format("p"))
        assert sorted(found) == sorted(rows(parts, sql.format("t")))
        assert 40 <= sum(visits(parts, sql.format("p"))) < 100


def test_a_user_who_may_not_call_the_bounds_gets_the_same_rows(parts):
    role = f"{parts.info.dbname}_reader"
    sql = "SELECT id FROM p WHERE zkey_dwithin(at, {}, 20000)"
    center = "zkey(151.21, -33.87)"
    parts.execute(
        f"""CREATE ROLE {role}; GRANT SELECT ON p TO {role};
            REVOKE EXECUTE ON FUNCTION geoprefix_bound(int, zkey, float8) FROM PUBLIC;
            SET plan_cache_mode = force_generic_plan;
            PREPARE near(zkey) AS {sql.format("$1")}"""
    )
    expected = sorted(assert_indexed(parts, sql.format(center)))
    assert len(visits(parts, f"EXECUTE near({center})")) == 1
    assert sorted(rows(parts, f"EXECUTE near({center})")) == expected != []
    parts.execute(f"SET ROLE {role}")
    assert sorted(rows(parts, f"EXECUTE near({center})")) == expected
    assert len(visits(parts, f"EXECUTE near({center})")) == 16


def test_where_the_seams_cross(parts):
    """The four sides of (0, 0) are far apart on the curve; what lies between is skipped."""
    parts.execute("DELETE FROM t WHERE at <-> zkey(0, 0) < 1e6 AND id % 50 > 0; DROP TABLE p")
    parts.execute("CREATE TABLE p (LIKE t) PARTITION BY RANGE (at)")
    partition(parts, "p")
    parts.execute("INSERT INTO p TABLE t; CREATE INDEX ON p (at)")
    for center in ("zkey(0, 0)", "(SELECT zkey(0, 0))"):
        sql = f"SELECT id FROM p WHERE zkey_dwithin(at, {center}, 20000)"
        assert assert_indexed(parts, sql)
        assert sum(visits(parts, sql)) <= 4


def test_a_region_that_restricts_nothing_prunes_nothing(parts):
    near = "zkey_dwithin(at, zkey(13.4, 52.5), 9000)"
    for clause in (
        f"WHERE NOT {near}",
        f"WHERE {near} OR id < 99",
        f"WHERE {near} IS NOT TRUE",
        f"LEFT JOIN (SELECT 1) one ON {near}",
        "WHERE at <-> (SELECT zkey(0, 0)) <= 'NaN'",
    ):
        count = "SELECT count(*) FROM {} " + clause
        assert value(parts, count.format("p")) == value(parts, count.format("t")), clause
    assert not visits(parts, "SELECT FROM p WHERE zkey_dwithin(at, zkey(0, 0), -1)")


def test_writes_and_nearest_first_prune_too(parts):
    near = "zkey_dwithin(at, zkey(151.21, -33.87), 1e-3)"
    for sql in (
        f"UPDATE p SET at = zkey(0, 50) WHERE {near} RETURNING id",
        f"DELETE FROM p WHERE {near} RETURNING id",
        f"SELECT id FROM p WHERE {near} ORDER BY at <-> zkey(0, 0), id LIMIT 3",
    ):
        assert assert_indexed(parts, sql)
        assert len(visits(parts, sql)) == 1


def test_location_below_another_level(parts):
    parts.execute("DROP TABLE p; CREATE TABLE p (LIKE t) PARTITION BY HASH (id)")
    for half in (0, 1):
        parts.execute(
            f"""CREATE TABLE p_{half}h PARTITION OF p
                FOR VALUES WITH (MODULUS 2, REMAINDER {half}) PARTITION BY RANGE (at)"""
        )
        partition(parts, f"p_{half}h", 4)
    parts.execute("INSERT INTO p TABLE t; CREATE INDEX ON p (at)")
    for center in ("zkey(151.21, -33.87)", "(SELECT zkey(151.21, -33.87))"):
        sql = f"SELECT id FROM p WHERE zkey_dwithin(at, {center}, 500)"
        assert assert_indexed(parts, sql)
        assert sum(visits(parts, sql)) == 2
        assert locked_partitions(parts, sql) == (8 if "SELECT zkey" in sql else 2)
        assert ">=" not in str(rows(parts, f"EXPLAIN {sql}"))


@pytest.mark.parametrize("write", ["DELETE FROM p", "UPDATE p SET id = 0"])
def test_the_partitions_of_a_pruned_partition_are_no_write_targets(db, write):
    db.execute(
        """CREATE TABLE p (id int, at zkey) PARTITION BY RANGE (at);
           CREATE TABLE p_west PARTITION OF p FOR VALUES FROM (MINVALUE) TO ('(0,-90)');
           CREATE TABLE p_east PARTITION OF p DEFAULT PARTITION BY LIST (id);
           CREATE TABLE p_east_1 PARTITION OF p_east FOR VALUES IN (1);
           CREATE TABLE p_east_rest PARTITION OF p_east DEFAULT PARTITION BY RANGE (id);
           CREATE TABLE p_east_deep PARTITION OF p_east_rest DEFAULT;
           INSERT INTO p VALUES (1, '(-50,10)'), (1, '(13,52)'), (2, '(13,52)');
           CREATE INDEX ON p (at)"""
    )
    for place, skipped, ids in (("(-50,10)", "p_east", [1]), ("(13,52)", "p_west", [1, 2])):
        sql = f"{write} WHERE zkey_dwithin(at, '{place}', 1000) RETURNING id"
        assert skipped not in str(rows(db, f"EXPLAIN {sql}"))
        assert len(assert_indexed(db, sql)) == len(ids)


@pytest.mark.parametrize("center", ["zkey(151.21, 33.87)", "(SELECT zkey(151.21, 33.87))"])
def test_is_not_null_beside_a_region_keeps_the_default_partition(parts, center):
    where = f"at IS NOT NULL AND zkey_dwithin(at, {center}, 6e6)"
    found = assert_indexed(parts, f"SELECT id FROM p WHERE {where}")
    assert sorted(found) == sorted(rows(parts, f"SELECT id FROM t WHERE {where}"))
    assert rows(parts, f"SELECT FROM p_rest WHERE {where}")


NEAR_SYDNEY = "zkey_dwithin(p.at, zkey(151.21, -33.87), 1e-3)"


def locked_partitions(db, sql):
    with db.transaction(force_rollback=True):
        db.execute(sql)
        return value(
            db,
            """SELECT count(*) FROM pg_locks JOIN pg_class c ON c.oid = relation
               WHERE pid = pg_backend_pid() AND relispartition AND relkind = 'r'""",
        )


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT id FROM {{}} p WHERE {NEAR_SYDNEY}",
        f"SELECT id FROM {{}} p WHERE p.at IS NOT NULL AND ({NEAR_SYDNEY} OR false)",
        "SELECT id FROM {} p WHERE at <@ ANY (ARRAY[zcell(zkey(151.21, -33.87), 60)])",
        f"DELETE FROM {{}} p WHERE {NEAR_SYDNEY} RETURNING id",
        f"SELECT p.id FROM t JOIN {{}} p ON t.id = p.id AND {NEAR_SYDNEY}",
        f"SELECT p.id FROM (VALUES (1), (2)) v LEFT JOIN {{}} p ON {NEAR_SYDNEY}",
        f"SELECT id FROM t WHERE EXISTS (SELECT FROM {{}} p WHERE p.id = t.id AND {NEAR_SYDNEY})",
        f"SELECT id FROM (TABLE {{}} UNION ALL TABLE t) p WHERE {NEAR_SYDNEY}",
    ],
)
def test_only_the_partitions_that_are_visited_are_locked(parts, sql):
    with settings(parts, {}):
        expected = sorted(rows(parts, sql.format("t")))
    assert sorted(assert_indexed(parts, sql.format("p"))) == expected != []
    assert locked_partitions(parts, sql.format("p")) == 1
    assert ">=" not in str(rows(parts, f"EXPLAIN {sql.format('p')}"))


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT count(*) FROM {{}} p LEFT JOIN (VALUES (1), (2)) v ON {NEAR_SYDNEY}",
        f"SELECT count(*) FROM {{}} p FULL JOIN t ON t.id = p.id AND {NEAR_SYDNEY}",
        f"""SELECT count(*) FROM {{}} p
            WHERE NOT EXISTS (SELECT FROM t WHERE t.id = p.id AND {NEAR_SYDNEY})""",
        f"SELECT count(*) FROM t LEFT JOIN {{}} p ON t.id = p.id WHERE {NEAR_SYDNEY} IS NULL",
        "SELECT count(*) FROM t JOIN {} p USING (id) WHERE zkey_dwithin(t.at, '(0,0)', 9e6)",
    ],
)
def test_a_clause_that_keeps_other_rows_prunes_nothing(parts, sql):
    assert value(parts, sql.format("p")) == value(parts, sql.format("t"))
    assert locked_partitions(parts, sql.format("p")) == 16
