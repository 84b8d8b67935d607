"""The leaf reader searches under columns of any ordinary type, however a query pins them."""

import pytest

from tests.support import (
    FORCED,
    assert_indexed,
    crowd,
    error,
    pages_read,
    price_out_filters,
    scan,
    scans,
    settings,
    value,
)

CENTER = "zkey(13.4, 52.5)"
NEAR = f"zkey_dwithin(at, {CENTER}, 9000)"
SEARCHES = (
    f"SELECT id FROM b WHERE {NEAR} AND {{}}",
    f"SELECT count(*), zkey_centroid(at) FROM b WHERE {NEAR} AND {{}}",
    f"SELECT at <-> {CENTER} FROM b WHERE {{}} ORDER BY 1 LIMIT 30",
    f"SELECT at <-> {CENTER} FROM b WHERE {{}} AND seen > '2024-11-01' ORDER BY 1 LIMIT 9",
)
# Each makes a value of the number `n`. The second, if there is one, is how a query writes it.
TYPES = {
    "int2": ("(n - 2)::int2", "(n - 2)::int8"),
    "int8": ("n * 1000000000::int8", "(n * 1000000000::int8)"),
    "uuid": ("md5(n::text)::uuid",),
    "text": ("repeat('tenant ', n * n * 9) || n",),
    "compressed": ("repeat('tenant ', 400) || n",),
    "varchar": ("(n || 'x')::varchar(9)",),
    "name": ("('tenant ' || n)::name", "'tenant ' || n"),
    "numeric": ("round(n, id % 3 * 9)", "n::numeric"),
    "date": ("date '2024-01-01' + n", "(date '2024-01-01' + n)::timestamp"),
    "enum": ("(enum_range(NULL::size))[n + 1]",),
    "array": ("ARRAY[n, 1]",),
}


@pytest.fixture(autouse=True)
def _prefer_our_scan(db):
    price_out_filters(db)


def assert_both_readers(conn, sql):
    for leaves in (True, False):
        with settings(conn, FORCED | {"geoprefix.enable_leaf_reader": str(leaves)}):
            assert {node["Leaf Reader"] for node in scans(conn, sql)} == {leaves}, sql
            found = assert_indexed(conn, sql, ordered="ORDER BY" in sql)
    return found


@pytest.mark.parametrize("kind", TYPES)
def test_every_type_and_every_way_to_pin_it(db, kind):
    crowd(db, 1500)
    stored, written = TYPES[kind][0], TYPES[kind][-1]
    order = ("", "DESC", "NULLS FIRST", "DESC NULLS LAST")[list(TYPES).index(kind) % 4]
    db.execute(
        f"""CREATE TYPE size AS ENUM ('tiny', 'small', 'large', 'huge');
            CREATE TABLE b AS SELECT id, at, nullif(seen, '2024-12-01') AS seen,
                   CASE WHEN n < 4 THEN {stored} END AS owner
            FROM t, LATERAL (SELECT tenant AS n) s;
            CREATE INDEX ON b (owner {order}, at, seen) WITH (fillfactor = 10);
            SET enable_sort = off; SET enable_bitmapscan = off"""
    )
    db.execute("VACUUM ANALYZE b")
    one, two, three = (f"(SELECT {written} FROM (SELECT {n} AS n) s)" for n in (1, 2, 3))
    for pin in (
        f"owner = {one}",
        f"owner = ANY (ARRAY[{three}, {one}, {one}])" if kind != "array" else f"owner = {three}",
        "owner IS NULL",
        "owner IS NOT NULL",
        f"owner BETWEEN {one} AND {two}",
        f"owner > {one}",
        f"owner < {two} AND owner <= {three}",
        "true",
    ):
        for sql in SEARCHES:
            assert assert_both_readers(db, sql.format(pin))


def test_any_column_before_the_key_may_be_skipped(db):
    crowd(db, 3000)
    db.execute("CREATE TABLE b AS TABLE t; CREATE INDEX ON b (tenant, kind, at, seen)")
    db.execute("VACUUM ANALYZE b")
    db.execute("SET enable_sort = off; SET enable_bitmapscan = off")
    for pin in ("tenant = 2", "kind = 'park'", "tenant IN (1, 4) AND kind > 'cafe'", "true"):
        for sql in SEARCHES:
            assert assert_both_readers(db, sql.format(pin))
    near = "zkey_dwithin(b.at, q.at, 9000)"
    assert assert_both_readers(db, f"SELECT b.id FROM q JOIN b ON b.tenant = q.tenant AND {near}")


def test_more_values_than_a_skip_keeps(db):
    crowd(db, 3000)
    db.execute("CREATE TABLE b AS SELECT *, (id / 2)::text AS owner FROM t")
    db.execute("CREATE INDEX ON b (owner, at); ANALYZE b; SET enable_sort = off")
    for sql in (SEARCHES[0], SEARCHES[2]):
        assert assert_both_readers(db, sql.format("true"))


def test_a_range_reads_only_its_own_values(db):
    crowd(db, 20_000)
    db.execute("CREATE INDEX ON t (seen, at); ANALYZE t")
    week = "seen BETWEEN '2024-03-01' AND '2024-03-07'"
    sql = f"SELECT id FROM t WHERE {NEAR} AND {week}"
    assert assert_indexed(db, sql)
    with settings(db, FORCED | {"enable_bitmapscan": "off"}):
        node = scan(db, sql)
        assert node["Leading Range"]
        assert node["Candidates"] <= value(db, f"SELECT count(*) FROM t WHERE {week}")
        assert pages_read(db, sql) < 7 * 6 + node["Heap Fetches"] + 10


def test_an_error_in_a_comparison_arrives_whole_and_frees_the_page(db):
    crowd(db, 500)
    db.execute(
        """CREATE FUNCTION picky(a int, b int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
               IF b = -1 THEN RAISE 'no such tenant' USING ERRCODE = 'P0042'; END IF;
               RETURN btint4cmp(a, b);
           END $$;
           CREATE OPERATOR CLASS picky FOR TYPE int USING btree AS
               OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
               FUNCTION 1 picky(int, int);
           CREATE TABLE b AS TABLE t; CREATE INDEX ON b (tenant picky, at); ANALYZE b"""
    )
    with settings(db, FORCED | {"enable_bitmapscan": "off"}):
        assert error(db, SEARCHES[0].format("tenant = -1")).sqlstate == "P0042"
    db.execute("INSERT INTO b TABLE t")
    assert assert_both_readers(db, SEARCHES[0].format("tenant = 1"))
