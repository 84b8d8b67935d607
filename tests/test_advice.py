"""geoprefix_advice() names the PostGIS columns that would gain, and its statements work."""

import psycopg
import pytest

from tests.support import assert_indexed, need, rows, value

POINT = "ST_Point(13 + i % 20 / 20.0, 52 + i / 400.0, 4326)"
LINE = "'SRID=4326;LINESTRING(13 52, 14 53)'::geometry"
ADVICE = "SELECT table_name::text, column_name FROM geoprefix_advice()"


@pytest.fixture
def gis(db):
    need(db, "postgis")
    return db


@pytest.fixture
def reader(gis, connect):
    """A connection of a role that has been granted nothing."""
    role = f"reader_{gis.info.dbname}"
    gis.execute(f"CREATE ROLE {role}")
    conn = connect()
    conn.execute(f"SET SESSION AUTHORIZATION {role}")
    yield conn
    conn.close()
    gis.execute(f"DROP ROLE {role}")


def create(conn, table, columns, count=400, kind="TABLE"):
    conn.execute(
        f"CREATE {kind} {table} AS SELECT i AS id, {columns} FROM generate_series(1, {count}) i"
    )


def statements(conn):
    return [text for (text,) in rows(conn, "SELECT statement FROM geoprefix_advice()")]


def follow(conn):
    """Run the advice, which must leave none."""
    advised = statements(conn)
    assert advised
    for statement in advised:
        conn.execute(statement)
    assert statements(conn) == []


def assert_served(conn, table, column, srid=4326):
    near = f"ST_DWithin({column}::geometry, ST_Point(13.5, 52.5, {srid}), 0.1)"
    assert assert_indexed(conn, f"SELECT id FROM {table} WHERE {near}")


def test_without_postgis_there_is_none_even_for_a_type_of_that_name(db):
    db.execute("CREATE DOMAIN geometry AS bytea")
    create(db, "t", "zkey_wkb(zkey(13, 52))::geometry AS at")
    assert statements(db) == []


def test_only_columns_of_mostly_points_in_degrees_are_listed(gis):
    gis.execute("CREATE DOMAIN spot AS geometry; CREATE DOMAIN site AS spot")
    columns = {
        "geog": f"{POINT}::geography(Point, 4326)",
        "geom": POINT,
        "high": f"ST_Force4D({POINT})",
        "mostly": f"CASE WHEN i % 10 = 0 THEN {LINE} ELSE {POINT} END",
        "nad83": f"ST_SetSRID({POINT}, 4269)",
        "nested": f"{POINT}::site",
        "sparse": f"CASE WHEN i % 10 = 0 THEN {POINT} END",
        "unset": f"ST_SetSRID({POINT}, 0)",
    }
    others = {
        "areas": f"ST_Buffer({POINT}, 1)",
        "arrays": f"ARRAY[{POINT}]",
        "empties": "'SRID=4326;POINT EMPTY'::geometry",
        "few": f"CASE WHEN i % 10 > 2 THEN {LINE} ELSE {POINT} END",
        "nad83_geog": f"ST_SetSRID({POINT}, 4269)::geography",
        "nothing": "NULL::geometry",
        "projected": f"ST_Transform({POINT}, 3857)",
    }
    create(gis, "t", ", ".join(f"{sql} AS {name}" for name, sql in (columns | others).items()))
    for kind, name in (("VIEW", "seen"), ("TEMP TABLE", "passing")):
        create(gis, name, f"{POINT} AS at", kind=kind)
    create(gis, "vacant", f"{POINT} AS at", count=0)

    shares = dict(rows(gis, "SELECT column_name, share_of_points FROM geoprefix_advice()"))
    assert shares == pytest.approx(dict.fromkeys(columns, 1) | {"mostly": 0.9})
    assert {
        "CREATE INDEX CONCURRENTLY ON public.t (public.zkey_postgis(geog));",
        "CREATE INDEX CONCURRENTLY ON public.t (public.zkey_postgis(nad83, 4269));",
    } <= set(statements(gis))
    follow(gis)
    for column in columns:
        assert_served(gis, "t", column, {"nad83": 4269, "unset": 0}.get(column, 4326))


@pytest.mark.parametrize(
    ("index", "is_enough"),
    [
        ("(zkey_postgis(at, 4326))", True),
        ("(zkey_postgis(value => at, srid => 4326))", True),
        ("(id, zkey_postgis(at)) WHERE id > 0", True),
        ("(zkey_postgis(at::geography))", True),
        ("(zkey_postgis(at, 0))", False),
        ("(zkey_postgis(at2)) INCLUDE (at)", False),
        ("(zkey(at))", False),
        ("USING gist (at)", False),
    ],
)
def test_an_existing_index_counts_if_it_has_the_columns_keys(gis, index, is_enough):
    create(gis, "t", f"{POINT} AS at, {LINE} AS at2")
    gis.execute(f"CREATE INDEX ON t {index}")
    assert rows(gis, ADVICE) == ([] if is_enough else [("t", "at")])


def test_a_failed_build_does_not_count(gis):
    create(gis, "t", "ST_Point(13.5, 52.5, 4326) AS at")
    with pytest.raises(psycopg.errors.UniqueViolation):
        gis.execute("CREATE UNIQUE INDEX CONCURRENTLY ON t (zkey_postgis(at))")
    follow(gis)


def test_a_partitioned_table_adopts_the_indexes_of_its_partitions(gis):
    gis.execute(
        f"""
        CREATE TABLE t (id int, at geometry) PARTITION BY RANGE (id);
        CREATE TABLE done PARTITION OF t FOR VALUES FROM (0) TO (100);
        CREATE TABLE middle PARTITION OF t FOR VALUES FROM (100) TO (500) PARTITION BY LIST (id);
        CREATE TABLE under PARTITION OF middle DEFAULT;
        CREATE TABLE vacant (at geometry, id int);
        ALTER TABLE t ATTACH PARTITION vacant DEFAULT;
        INSERT INTO t SELECT i, {POINT} FROM generate_series(1, 400) i;
        CREATE INDEX ON done (zkey_postgis(at));
        """
    )
    assert rows(gis, ADVICE) == [("under", "at"), ("vacant", "at"), ("t", "at")]
    follow(gis)
    indexes = "SELECT count(*) FROM pg_indexes WHERE indexdef ~ 'zkey_postgis'"
    assert value(gis, indexes) == 5, "each table has one"
    assert_served(gis, "t", "at")


def test_materialized_views_and_inheritance(gis):
    create(gis, "kept", f"{POINT} AS at", kind="MATERIALIZED VIEW")
    gis.execute(
        """CREATE MATERIALIZED VIEW unfilled AS TABLE kept WITH NO DATA;
           CREATE TABLE parent (LIKE kept); CREATE TABLE child () INHERITS (parent);
           INSERT INTO child TABLE kept"""
    )
    assert rows(gis, ADVICE) == [("child", "at"), ("kept", "at")]
    follow(gis)
    assert_served(gis, "kept", "at")


def test_odd_names_and_any_search_path(gis):
    table, column = '"My Schema"."a"";b %s $1"', '"it\'s (%I), 7)"'
    gis.execute('CREATE SCHEMA "My Schema"')
    create(gis, table, f'{POINT} AS {column}, {POINT} AS value, {POINT} AS "select", 1 AS srid')
    gis.execute(
        """
        CREATE SCHEMA "Geo %s"; ALTER EXTENSION geoprefix SET SCHEMA "Geo %s";
        CREATE SCHEMA trap;
        CREATE FUNCTION trap.pg_column_size(geometry) RETURNS int LANGUAGE sql AS 'SELECT 999';
        CREATE FUNCTION trap.zkey_postgis(geometry) RETURNS int LANGUAGE sql AS 'SELECT 1';
        CREATE TEMP TABLE pg_index ();
        SET search_path = trap, pg_catalog, "Geo %s";
        """
    )
    assert len(statements(gis)) == 3
    follow(gis)
    gis.execute("RESET search_path")
    assert_served(gis, table, column)


def test_postgis_in_a_schema_of_its_own(gis):
    gis.execute(
        """DROP EXTENSION postgis; CREATE SCHEMA "G I S"; CREATE EXTENSION postgis SCHEMA "G I S";
           CREATE TABLE t AS SELECT "G I S".ST_Point(13, 52, 4326) AS at"""
    )
    follow(gis)


def test_a_caller_sees_only_what_it_may_read(gis, reader):
    gis.execute("CREATE SCHEMA closed")
    for table in ("open", "secret", "partly", "closed.t", "hidden", "filtered", "failing"):
        create(gis, table, f"{POINT} AS at")
    gis.execute(
        f"""
        ALTER TABLE partly ADD home geometry; UPDATE partly SET home = at;
        GRANT SELECT ON open, closed.t, hidden, filtered, failing TO PUBLIC;
        GRANT SELECT (at) ON partly TO PUBLIC;
        ALTER TABLE hidden ENABLE ROW LEVEL SECURITY;
        ALTER TABLE filtered ENABLE ROW LEVEL SECURITY;
        ALTER TABLE failing ENABLE ROW LEVEL SECURITY;
        UPDATE filtered SET at = {LINE} WHERE id > 10;
        CREATE POLICY own ON filtered USING (id <= 10);
        CREATE POLICY own ON failing USING (id = current_setting('app.tenant')::int);
        """
    )
    warnings = []
    reader.add_notice_handler(lambda notice: warnings.append(notice.message_primary))
    reader.execute("SET row_security = off")
    assert rows(reader, ADVICE) == [("filtered", "at"), ("open", "at"), ("partly", "at")]
    [warning] = warnings
    assert warning.startswith("could not sample column at of public.failing")
    assert len(rows(gis, ADVICE)) == 7


def test_the_sample_is_bounded_and_spans_the_table(gis):
    """The lines come first, so a look at the first pages alone would find nothing else."""
    gis.execute(
        f"""CREATE TABLE t (at geometry, padding text) WITH (fillfactor = 10);
            INSERT INTO t SELECT CASE WHEN i <= 200 THEN {LINE} ELSE {POINT} END, repeat('x', 500)
            FROM generate_series(1, 1000) i"""
    )
    read = "SELECT pg_stat_get_xact_tuples_returned('t'::regclass)"
    with gis.transaction():
        before = value(gis, read)
        assert rows(gis, ADVICE) == [("t", "at")]
        assert 0 < value(gis, read) - before < 200
