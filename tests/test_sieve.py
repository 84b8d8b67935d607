"""A nearest-first search whose filter passes few rows ends by filtering before it orders."""

import psycopg
import pytest

from tests.support import assert_indexed, crowd, pages_read, rows, scan, value

CENTER = "zkey(13.45, 52.52)"
ZONE = "zshape(zbox(13.3, 52.4, 13.5, 52.6))"
SIFTED = "Removed Before Ordering"


@pytest.fixture
def city(db):
    crowd(db, 12_000)
    # Runs of equal keys, heap-only rows and dead rows lie on both sides of the switch.
    db.execute(
        """UPDATE t SET at = (SELECT at FROM t first WHERE first.id = t.id / 30 * 30 + 1)
           WHERE id BETWEEN 3000 AND 9000;
           CREATE INDEX ON t (at)"""
    )
    db.execute("VACUUM ANALYZE t")
    db.execute(
        """UPDATE t SET seen = seen + 1 WHERE id % 5 = 0; DELETE FROM t WHERE id % 11 = 0;
           SET enable_sort = off; SET jit = off"""
    )
    return db


def test_a_filter_that_nothing_passes_reads_the_table_about_once_more(city):
    sql = f"SELECT id FROM t WHERE id::text = 'x' ORDER BY at <-> {CENTER} LIMIT 1"
    assert assert_indexed(city, sql) == []
    assert scan(city, sql)[SIFTED] == value(city, "SELECT count(at) FROM t")
    assert pages_read(city, sql) < 12_000 / 4


@pytest.mark.parametrize("target", [CENTER, "zkey(-170, -40)", ZONE])
@pytest.mark.parametrize("region", ["true", f"zkey_dwithin(at, {CENTER}, 60000)"])
def test_each_row_comes_once_and_in_order(city, target, region):
    for rare in ("id % 20 = 0", "id % 30 < 3", "id % 997 = 3"):
        sql = f"SELECT {{}} FROM t WHERE {region} AND {rare} ORDER BY at <-> {target}"
        assert assert_indexed(city, sql.format(f"at <-> {target}"), ordered=True)
        assert_indexed(city, sql.format("id"))
        assert scan(city, sql.format("id"))[SIFTED]


@pytest.mark.parametrize(("work_mem", "rare"), [("4MB", "id % 2 = 0"), ("64kB", "id % 10 = 0")])
def test_it_gives_up_when_many_rows_pass_and_loses_none(city, work_mem, rare):
    city.execute(f"SET work_mem = '{work_mem}'")
    sql = f"SELECT {{}} FROM t WHERE {rare} ORDER BY at <-> {CENTER}"
    assert_indexed(city, sql.format(f"at <-> {CENTER}"), ordered=True)
    assert_indexed(city, sql.format("id"))
    node = scan(city, sql.format("id"))
    assert 0 < node[SIFTED] < node["Rows Removed by Filter"]


def test_every_search_of_a_join_has_its_own(city):
    sql = f"""SELECT q.id, n.d FROM q, LATERAL (
                  SELECT t.at <-> q.at AS d FROM t WHERE t.id % 500 = q.id ORDER BY 1 LIMIT 9) n
              WHERE q.id <= 4 AND q.at <> {CENTER}"""
    assert len(assert_indexed(city, sql)) == 4 * 9
    assert scan(city, sql)[SIFTED] > 3 * 10_000


def test_a_volatile_filter_meets_each_row_once(city):
    city.execute("CREATE SEQUENCE calls")
    sql = f"SELECT id FROM t WHERE nextval('calls') + id < 0 ORDER BY at <-> {CENTER} LIMIT 1"
    assert SIFTED not in scan(city, sql)
    assert value(city, "SELECT currval('calls')") == value(city, "SELECT count(*) FROM t")


def test_a_policy_still_comes_first_and_an_error_arrives_whole(city):
    role = f"{city.info.dbname}_reader"
    city.execute(
        f"""CREATE FUNCTION picky(tenant int, id int) RETURNS boolean STABLE COST 0.01
            LANGUAGE plpgsql AS $$ BEGIN
                IF tenant = 3 THEN RAISE 'saw a hidden row'; END IF;
                IF id = current_setting('test.bad')::int THEN
                    RAISE 'bad row' USING ERRCODE = 'P0042', HINT = 'Mend it.';
                END IF;
                RETURN id % 1001 = 1;
            END $$;
            ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY seen ON t USING (tenant <> 3);
            CREATE ROLE {role}; GRANT SELECT ON t TO {role}; SET ROLE {role}; SET test.bad = 0"""
    )
    sql = f"SELECT id FROM t WHERE picky(tenant, id) ORDER BY at <-> {CENTER}"
    assert assert_indexed(city, sql)
    assert scan(city, sql)[SIFTED]

    farthest = f"SELECT id FROM t WHERE at IS NOT NULL ORDER BY at <-> {CENTER} DESC LIMIT 1"
    city.execute(f"SET test.bad = {value(city, farthest)}")
    with pytest.raises(psycopg.Error, match="bad row") as error:
        rows(city, sql)
    assert (error.value.sqlstate, error.value.diag.message_hint) == ("P0042", "Mend it.")


def test_a_filter_that_only_distant_rows_pass_is_soon_given_up_on(db):
    """The planner expects one row in 300 to pass, wherever it looks."""
    db.execute(
        """SELECT setseed(0.5);
           CREATE TABLE t AS SELECT id, id % 300 = 0 AS is_far,
               zkey(random() * 9 + (id % 300 = 0)::int * 160, 50 + random() * 9) AS at
           FROM generate_series(1, 100000) id;
           CREATE INDEX ON t (at); ANALYZE t"""
    )
    sql = f"SELECT id FROM t WHERE is_far ORDER BY at <-> {CENTER} LIMIT 1"
    assert assert_indexed(db, sql, force=False)
    assert pages_read(db, sql) < 5 * value(db, "SELECT relpages FROM pg_class WHERE relname = 't'")


@pytest.mark.parametrize("pin", ["tenant = 1", "tenant IN (1, 2, 4)", "true"])
@pytest.mark.parametrize("rare", ["id % 3 = 0", "id % 97 = 1"])
def test_under_leading_columns_each_row_comes_once(city, pin, rare):
    city.execute("DROP INDEX t_at_idx; CREATE INDEX ON t (tenant, at)")
    sql = f"SELECT {{}} FROM t WHERE {pin} AND {rare} ORDER BY at <-> {CENTER}"
    assert_indexed(city, sql.format(f"at <-> {CENTER}"), ordered=True)
    assert_indexed(city, sql.format("id"))
    assert scan(city, sql.format("id"))[SIFTED]
