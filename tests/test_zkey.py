"""The zkey type: encoding, input and output, order, distance and errors."""

import json
import math
import operator
import struct

import psycopg
import pytest
from geographiclib.geodesic import Geodesic

from harness.client import Connection
from harness.server import Server
from tests.support import (
    FORCED,
    Connect,
    assert_indexed,
    cases,
    error,
    load,
    plan,
    points,
    rows,
    settings,
    value,
)

COMPARISONS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
EDGE_BIGINTS = [-(2**63), -(2**63) + 1, -(2**32), -1, 0, 1, 2**32, 2**63 - 2, 2**63 - 1]


def test_key_vectors(db: Connection) -> None:
    sql = "SELECT k::bigint, zkey_geohash(k), zkey_lon(k), zkey_lat(k) FROM zkey(%s, %s) k"
    for case in cases("keys"):
        back = float(case["lon_back"]), float(case["lat_back"])
        expected = (int(case["bigint"]), case["geohash"], *back)
        assert rows(db, sql, (float(case["lon"]), float(case["lat"]))) == [expected]


def test_is_eight_bytes_by_value(db: Connection) -> None:
    assert rows(db, "SELECT typlen, typbyval FROM pg_type WHERE typname = 'zkey'") == [(8, True)]


def test_seven_decimals_come_back_exactly(db: Connection) -> None:
    load(db, [(round(lon, 7), round(lat, 7)) for lon, lat in points(5000)])
    assert not rows(db, "SELECT * FROM t WHERE (zkey_lon(at), zkey_lat(at)) <> (lon, lat)")
    assert value(db, "SELECT zkey(151.2092955, -33.8688197)") == "(151.2092955,-33.8688197)"


@pytest.mark.parametrize(
    "invariant",
    [
        "at = zkey(lon, lat)",
        "abs(zkey_lon(at) - lon) < 1e-7 AND abs(zkey_lat(at) - lat) < 1e-7",
        "at = at::text::zkey",
        "at = at::bigint::zkey",
        "at = at::point::zkey",
        "at = point(lon, lat)::zkey",
        "at = zkey_geojson(at)::text::zkey",
        "zkey_geohash(at, id % 12 + 1) = left(zkey_geohash(at), id % 12 + 1)",
        "zkey_geohash(zkey_from_geohash(zkey_geohash(at))) = zkey_geohash(at)",
    ],
)
def test_round_trips(db: Connection, invariant: str) -> None:
    load(db, points(5000), index=None)
    assert not rows(db, f"SELECT * FROM t WHERE ({invariant}) IS NOT TRUE")


def test_accepted_text(db: Connection) -> None:
    for text in (
        "(13.405,52.52)",
        " ( 13.405 , 5.252e1 ) ",
        "POINT(13.405 52.52)",
        "point  ( 13.405\t52.52 )\n",
        "SRID=4326;POINT(13.405 52.52)",
        "srid=4326; Point (13.405 52.52)",
        '{"type":"Point","coordinates":[13.405,52.52]}',
        '{ "coordinates": [13.405, 52.52, 34], "type": "POINT" }',
    ):
        assert value(db, "SELECT %s::text::zkey", (text,)) == "(13.405,52.52)", text


def test_refused_text(db: Connection) -> None:
    projected = '"crs":{"type":"name","properties":{"name":"EPSG:3857"}}'
    for text, sqlstate in (
        ("", "22P02"),
        ("(1)", "22P02"),
        ("(1,2", "22P02"),
        ("(1,2) x", "22P02"),
        ("(é,2)", "22P02"),
        ("POINT(1)", "22P02"),
        ("LINESTRING(1 2,3 4)", "22P02"),
        ('{"type":"Point"}', "22P02"),
        ('{"type":"Point","coordinates":[1]}', "22P02"),
        ("(0,91)", "22003"),
        ("(NaN,0)", "22003"),
        ("(1e999,0)", "22003"),
        ("SRID=3857;POINT(1 2)", "22023"),
        (f'{{"type":"Point","coordinates":[1,2],{projected}}}', "22023"),
    ):
        assert error(db, "SELECT %s::text::zkey", (text,)).sqlstate == sqlstate, text


@pytest.mark.parametrize(
    ("expression", "sqlstate", "hint"),
    [
        ("'52.52, 13.405'::zkey", "22P02", "("),
        ("zkey(47.6, -122.3)", "22003", "swap"),
        ("point(47.6, -122.3)::zkey", "22003", "swap"),
        ("zkey(1492232, 6894701)", "22003", "projected"),
    ],
)
def test_hints(db: Connection, expression: str, sqlstate: str, hint: str) -> None:
    raised = error(db, f"SELECT {expression}")
    assert raised.sqlstate == sqlstate
    assert hint in (raised.message_hint or "").lower()


def test_bad_arguments(db: Connection) -> None:
    for bad in (math.nan, math.inf, -math.inf):
        assert error(db, "SELECT zkey(%s, 0)", (bad,)).sqlstate == "22003"
    for bad in (math.nan, math.inf, -math.inf, 90.0000002, -90.0000002):
        assert error(db, "SELECT zkey(0, %s)", (bad,)).sqlstate == "22003"
    for chars in (-1, 0, 13):
        assert error(db, "SELECT zkey_geohash(zkey(0, 0), %s)", (chars,)).sqlstate == "22023"
    for geohash in ("u33a", "u 3", "é"):
        assert error(db, "SELECT zkey_from_geohash(%s)", (geohash,)).sqlstate == "22P02"


def test_longitudes_wrap_and_poles_forgive_rounding(db: Connection) -> None:
    for point, text in (
        ((373.5, 1), "(13.5,1)"),
        ((-190, 1), "(170,1)"),
        ((181, 1), "(-179,1)"),
        ((1, 90.00000005), "(1,90)"),
        ((1, -90.00000005), "(1,-90)"),
    ):
        assert value(db, "SELECT zkey(%s, %s)", point) == text
    assert abs(value(db, "SELECT zkey_lon(zkey(1e300, 0))")) <= 180


def test_geojson(db: Connection) -> None:
    text = value(db, "SELECT zkey_geojson(zkey(lat => 52.52, lon => 13.405))::text")
    assert json.loads(text) == {"type": "Point", "coordinates": [13.405, 52.52]}


def copy_field(db: Connection, field: bytes) -> None:
    header = b"PGCOPY\n\xff\r\n\0" + bytes(8)
    with db.cursor().copy("COPY wire FROM STDIN (FORMAT binary)") as copy:
        copy.write(header + struct.pack(">hi", 1, len(field)) + field + struct.pack(">h", -1))


def test_binary_form_is_the_bigint(db: Connection) -> None:
    db.execute("CREATE TABLE wire (at zkey)")
    fields = [struct.pack(">q", number) for number in EDGE_BIGINTS]
    for field in fields:
        copy_field(db, field)
    sent = db.execute("SELECT at::bigint, at FROM wire ORDER BY 2", binary=True).fetchall()
    assert sent == list(zip(EDGE_BIGINTS, fields, strict=True))


@pytest.mark.parametrize("length", [0, 7, 9])
def test_damaged_binary_is_refused(db: Connection, length: int) -> None:
    db.execute("CREATE TABLE wire (at zkey)")
    with pytest.raises(psycopg.errors.InvalidBinaryRepresentation):
        copy_field(db, bytes(length))


def load_ordered(db: Connection) -> list[int]:
    """Fill `t` with keys on both sides of the top bit, and return them as sorted bigints."""
    load(db, points(2000), index=None)
    db.execute("INSERT INTO t (at) SELECT unnest(%s::bigint[])::zkey", (EDGE_BIGINTS,))
    return sorted(number for (number,) in rows(db, "SELECT at::bigint FROM t"))


def test_sort_index_and_aggregates_agree(db: Connection) -> None:
    numbers = load_ordered(db)
    sql = "SELECT at::bigint AS number, zkey_geohash(at) FROM t ORDER BY at"
    ordered = rows(db, sql)
    assert [number for number, _ in ordered] == numbers
    assert [geohash for _, geohash in ordered] == sorted(geohash for _, geohash in ordered)
    extremes = "SELECT min(at)::bigint, max(at)::bigint FROM t"
    assert rows(db, extremes) == [(numbers[0], numbers[-1])]

    db.execute("CREATE INDEX t_index ON t (at); CREATE EXTENSION amcheck")
    db.execute("SELECT bt_index_parent_check('t_index', true)")
    with settings(db, FORCED):
        assert plan(db, sql)[0]["Index Name"] == "t_index"
        assert rows(db, sql) == ordered
        assert rows(db, extremes) == [(numbers[0], numbers[-1])]


@pytest.mark.parametrize("method", [None, "btree", "hash", "brin"])
def test_operators_agree_with_bigint(db: Connection, method: str | None) -> None:
    numbers = load_ordered(db)
    if method:
        options = "WITH (pages_per_range = 1)" if method == "brin" else ""
        db.execute("CREATE TABLE sorted AS SELECT at FROM t ORDER BY at")
        db.execute("DROP TABLE t; ALTER TABLE sorted RENAME TO t")
        db.execute(f"CREATE INDEX t_index ON t USING {method} (at) {options}")
        db.execute("SET enable_seqscan = off; SET jit = off")
    for symbol, compare in COMPARISONS.items():
        sql = f"SELECT count(*) FROM t WHERE at {symbol} %s::bigint::zkey"
        for pivot in (*EDGE_BIGINTS, *numbers[::200]):
            assert value(db, sql, (pivot,)) == sum(compare(n, pivot) for n in numbers)
        if method and symbol != "<>" and (method != "hash" or symbol == "="):
            assert any(node.get("Index Name") == "t_index" for node in plan(db, sql, (0,)))


def test_operator_classes_are_complete(db: Connection) -> None:
    classes = """
        SELECT amname, amvalidate(c.oid) FROM pg_opclass c JOIN pg_am a ON a.oid = opcmethod
        WHERE opcintype = 'zkey'::regtype AND opcdefault ORDER BY 1"""
    assert rows(db, classes) == [("brin", True), ("btree", True), ("hash", True)]
    support = """
        SELECT amprocnum FROM pg_amproc JOIN pg_opfamily f ON f.oid = amprocfamily
        JOIN pg_am a ON a.oid = opfmethod
        WHERE amname = 'btree' AND amproclefttype = 'zkey'::regtype"""
    sort_support = (2,)
    assert sort_support in rows(db, support)


def test_btree_deduplicates(db: Connection) -> None:
    load(db, [(13.405, 52.52)] * 20000)
    assert value(db, "SELECT pg_relation_size('t_index')") < 20000 * 10


@pytest.mark.parametrize(
    ("join", "other"), [("Hash Join", "mergejoin"), ("Merge Join", "hashjoin")]
)
def test_equality_joins(db: Connection, join: str, other: str) -> None:
    load_ordered(db)
    db.execute(f"SET enable_nestloop = off; SET enable_{other} = off")
    sql = "SELECT count(*) FROM t a JOIN t b ON a.at{0} = b.at{0}"
    assert join in [node["Node Type"] for node in plan(db, sql.format(""))]
    assert value(db, sql.format("")) == value(db, sql.format("::bigint"))


def test_distance_vectors(db: Connection) -> None:
    sql = "SELECT zkey_distance(a, b), a <-> b, b <-> a FROM zkey(%s, %s) a, zkey(%s, %s) b"
    for case in cases("distances"):
        [found] = rows(db, sql, [float(case[name]) for name in ("lon1", "lat1", "lon2", "lat2")])
        assert found == pytest.approx([float(case["meters"])] * 3, abs=1e-6), case["case"]


def test_distance_agrees_with_geographiclib(db: Connection) -> None:
    load(db, points(60))
    sql = """
        SELECT a.at <-> b.at, zkey_lat(a.at), zkey_lon(a.at), zkey_lat(b.at), zkey_lon(b.at)
        FROM t a, t b"""
    for meters, *ends in rows(db, sql):
        assert meters == pytest.approx(Geodesic.WGS84.Inverse(*ends)["s12"], abs=1e-6), ends


def test_nearest_is_by_meters_not_degrees(db: Connection) -> None:
    load(db, [(25, 65.01), (25.02, 65)])
    assert rows(db, "SELECT id FROM t ORDER BY at <-> zkey(25, 65)") == [(2,), (1,)]


def test_catalog_promises(db: Connection) -> None:
    functions = """
        SELECT proname FROM pg_proc
        WHERE proname LIKE 'zkey%' AND NOT 'internal'::regtype = ANY (proargtypes)"""
    assert rows(db, functions)
    assert not rows(db, f"{functions} AND NOT (provolatile = 'i' AND proparallel = 's')")
    assert not rows(db, f"{functions} AND prokind = 'f' AND NOT proisstrict")
    assert not rows(db, f"{functions} AND proname = 'zkey_dwithin' AND NOT proleakproof")
    comparisons = """
        SELECT count(*) FROM pg_operator JOIN pg_proc p ON p.oid = oprcode
        WHERE oprleft = 'zkey'::regtype AND oprname = ANY (%s) AND proleakproof"""
    assert value(db, comparisons, (list(COMPARISONS),)) == len(COMPARISONS)
    casts = "SELECT * FROM pg_cast WHERE 'zkey'::regtype IN (castsource, casttarget)"
    assert not rows(db, f"{casts} AND castcontext = 'i'")
    assert not rows(db, "SELECT * FROM pg_stat_user_tables")


def test_dump_restores_with_the_extension_off_the_search_path(
    server: Server, connect: Connect
) -> None:
    db = connect()
    db.execute("""
        DROP EXTENSION geoprefix;
        CREATE SCHEMA geo;
        CREATE EXTENSION geoprefix SCHEMA geo;
        CREATE TABLE t (
            lon float8, lat float8, at geo.zkey GENERATED ALWAYS AS (geo.zkey(lon, lat)) STORED);
        CREATE INDEX ON t (at);
        CREATE INDEX ON t (geo.zkey(lon, lat));
        INSERT INTO t SELECT i / 10.0, i / 20.0 FROM generate_series(1, 1000) i""")
    dump = server.run("pg_dump", db.info.dbname)
    db.execute("DROP TABLE t; DROP SCHEMA geo CASCADE")
    server.psql(dbname=db.info.dbname, stdin=dump)

    db = connect()
    db.execute("REINDEX TABLE t")
    for key in ("at", "geo.zkey(lon, lat)"):
        sql = f"SELECT lon FROM t WHERE geo.zkey_dwithin({key}, geo.zkey(1, 0.5), 10)"
        assert assert_indexed(db, sql) == [(1.0,)]
