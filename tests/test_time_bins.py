"""A range on a timestamp reaches an index on its bin, and the planner chooses among indexes."""

import re

import pytest

from tests.support import (
    FORCED,
    assert_indexed,
    need,
    pages_read,
    plan,
    price_out_filters,
    scan,
    settings,
    value,
)

NEAR = "zkey_dwithin(at, zkey(13.4, 52.5), 5000)"
HOUR = "date_bin('1 hour', seen, '2000-01-01Z')"
# St. John's put its clocks back from 00:01 to 23:01, so that a date came round again.
ZONE, TURN = "America/St_Johns", "2006-10-29 02:31Z"
BINS = [
    ("timestamptz", HOUR),
    ("timestamptz", "date_bin('7 min', seen, '2030-01-01 00:00:01Z')"),
    ("timestamptz", "date_trunc('hour', seen, 'UTC')"),
    ("timestamptz", f"date_trunc('day', seen, '{ZONE}')"),
    ("timestamptz", "date_trunc('Hours', seen, 'Australia/Lord_Howe')"),
    ("timestamptz", f"(seen AT TIME ZONE '{ZONE}')::date"),
    ("timestamptz", f"date_trunc('minute', seen AT TIME ZONE '{ZONE}')"),
    ("timestamp", "date_bin('1 hour', seen, '2000-01-01')"),
    ("timestamp", "date_trunc('week', seen)"),
    ("timestamp", "seen::date"),
]
LIMITS = [
    *(f"timestamptz '{TURN}' + '{shift}'" for shift in ("-1 s", "0", "29 min", "-31 min", "9 day")),
    "timestamp '2006-10-28 23:30'",
    "timestamp '2006-10-29 00:00'",
    "timestamptz '2006-04-02 03:45Z'",  # just after the clocks went forward
    "date '2006-10-29'",
    "date '5874897-12-31'",
    "date '-infinity'",
    "timestamptz 'infinity'",
    "timestamp '4714-11-24 BC'",
    "timestamptz '294276-12-31 23:59Z'",
    "timestamptz '0500-01-01 BC'",
    "timestamp '20000-01-01'",
    "(SELECT NULL::timestamptz)",
]


def skip_if_not_indexable(conn, bin):
    if re.search(r"date_trunc\(.*seen, '", bin) and conn.info.server_version < 160000:
        pytest.skip("date_trunc with a zone is immutable only from PostgreSQL 16")


def create(conn, kind, index, key="zkey(13.4 + n % 10 / 100.0, 52.5)"):
    """Rows every few minutes round two changes of the clocks, a few each day, and the odd ones."""
    skip_if_not_indexable(conn, index)
    price_out_filters(conn)
    conn.execute(
        f"""SET TimeZone = '{ZONE}'; SET enable_bitmapscan = off;
            CREATE TABLE pings AS
            SELECT n, seen::{kind}, {key} AS at FROM unnest(
                ARRAY(SELECT timestamptz '{TURN}' + i * interval '1 min' + j * interval '1 us'
                      FROM generate_series(-91, 91, 3) i, generate_series(-1, 0) j)
                || ARRAY(SELECT timestamptz '{TURN}' + i * interval '5 hours'
                         FROM generate_series(-200, 200) i)
                || '{{infinity, -infinity, NULL, 1000-01-01 BC, 0001-01-01, 30000-01-01}}'
            ) WITH ORDINALITY AS times (seen, n);
            INSERT INTO pings SELECT -i, (timestamp '2006-04-02' + i * interval '5 min')::{kind}, at
            FROM generate_series(0, 24) i, pings WHERE n = 1;
            CREATE INDEX ON pings {index}; ANALYZE pings"""
    )


@pytest.mark.parametrize(("kind", "bin"), BINS)
def test_every_bound_keeps_its_rows(db, kind, bin):
    create(db, kind, f"(({bin}), at)")
    for limit in LIMITS:
        comparisons = [f"seen {operator} {limit}" for operator in ("<", "<=", "=", ">=")]
        for condition in (*comparisons, f"{limit} < seen"):
            assert_indexed(db, f"SELECT n FROM pings WHERE {NEAR} AND {condition}")
    period = f"seen >= timestamptz '{TURN}' AND seen < timestamptz '{TURN}' + '2 hours'"
    sql = f"SELECT n FROM pings WHERE {NEAR} AND {period}"
    assert assert_indexed(db, sql)
    with settings(db, FORCED):
        node = scan(db, sql)
    assert (node["Leading Range"], node["Leaf Reader"]) == (True, True)
    assert node["Candidates"] < value(db, "SELECT count(*) FROM pings") / 3


@pytest.mark.parametrize(
    "bin",
    [
        "date_bin('1 month', seen, '2000-01-01Z')",
        "date_bin('0', seen, '2000-01-01Z')",
        "date_bin('1 hour', seen, '4000-01-01Z BC')",
        "date_trunc('fortnight', seen AT TIME ZONE 'UTC')",
        "date_trunc('day', seen, 'Nowhere/Special')",
        "date_trunc('quarters', seen AT TIME ZONE 'UTC')",
        "timezone('Nowhere/Special', seen)",
        "timezone('AAA100BBB-100', seen)",
        "date_bin('1 hour', '2000-01-01Z', seen)",
    ],
)
def test_a_bin_that_could_fail_or_is_out_of_order_gets_no_bound(db, bin):
    skip_if_not_indexable(db, bin)
    price_out_filters(db)
    db.execute(f"CREATE TABLE pings (seen timestamptz, at zkey); CREATE INDEX ON pings ({bin}, at)")
    sql = f"SELECT at FROM pings WHERE {NEAR} AND seen > '2025-01-01'"
    assert assert_indexed(db, sql) == []
    with settings(db, FORCED):
        assert "Leading Range" not in scan(db, sql)


@pytest.mark.parametrize("index", ["(seen, at)", "(at, seen)"])
@pytest.mark.parametrize("kind", ["timestamp", "timestamptz"])
def test_times_that_are_equal_only_in_the_sessions_zone(db, kind, index):
    """In New York that night, 02:00 is read as 03:00."""
    price_out_filters(db)
    db.execute(
        f"""SET TimeZone = 'America/New_York'; SET enable_bitmapscan = off;
            CREATE TABLE pings AS SELECT n, zkey(13.4 + n % 97 / 1000.0, 52.5) AS at,
                (timestamp '2024-03-10' + n % 12 * interval '30 min')::{kind} AS seen
            FROM generate_series(1, 3000) n;
            CREATE INDEX ON pings {index}; ANALYZE pings"""
    )
    other = "timestamp" if kind == "timestamptz" else "timestamptz"
    for condition in (
        *(f"seen {sign} {other} '2024-03-10 03:00'" for sign in ("=", "<", "<=", ">=", ">")),
        f"seen = ANY ('{{2024-03-10 02:30, 2024-03-10 03:00, 2024-03-10 03:30}}'::{other}[])",
    ):
        assert assert_indexed(db, f"SELECT n FROM pings WHERE {NEAR} AND {condition}")


def test_a_period_of_one_bin_takes_one_descent(db):
    create(db, "timestamptz", f"({HOUR}, at, seen)")
    period = "seen >= '2006-10-29 02:00Z' AND seen < '2006-10-29 03:00Z'"
    sql = f"SELECT at FROM pings WHERE {NEAR} AND {period}"
    assert assert_indexed(db, sql)
    with settings(db, FORCED):
        node = scan(db, sql)
    assert (node["Ranges Searched"], node["Removed by Index Cond"]) == (1, 0)


def test_postgis_queries_reach_the_bins_too(db):
    need(db, "postgis")
    point = "ST_Point(13.4 + n % 10 / 100.0, 52.5)::geography"
    create(db, "timestamptz", f"({HOUR}, zkey_postgis(at))", point)
    db.execute("UPDATE pings SET at = 'LINESTRING(13.4 52.5, 14 53)' WHERE n % 7 = 0")
    period, me = f"seen BETWEEN '{TURN}' AND '2006-10-29 04:00Z'", "'POINT(13.4 52.5)'::geography"
    for sql in (
        f"SELECT n FROM pings WHERE ST_DWithin(at, {me}, 3000) AND {period}",
        f"SELECT at <-> {me} FROM pings WHERE {period} ORDER BY 1 LIMIT 20",
    ):
        with settings(db, FORCED | {"enable_sort": "off"}):
            assert assert_indexed(db, sql, ordered="ORDER" in sql)
            assert scan(db, sql)["Leading Range"]


TRIP = """SELECT count(DISTINCT p.trip) FROM h t JOIN h p ON zkey_dwithin(p.at, t.at, 200)
          AND p.seen BETWEEN t.seen - interval '{0}' AND t.seen + interval '{0}'
          WHERE t.trip = 60"""
THAT_HOUR = """SELECT count(*) FROM h WHERE zkey_dwithin(at, zkey(13.4, 52.5), 500)
               AND seen >= '2025-01-02 08:00' AND seen < '2025-01-02 09:00'"""


def history(conn, days, *indexes):
    """Twenty vehicles leave one depot each morning."""
    conn.execute(
        f"""DROP TABLE IF EXISTS h; SELECT setseed(0.5);
            CREATE TABLE h AS SELECT d * 50 + v AS trip,
                timestamp '2025-01-01 08:00' + d * interval '1 day' + (2 * v + k) * interval '30 s'
                    AS seen,
                zkey_project(zkey(13.4, 52.5), greatest(k - 20, 0) * 100 + random() * 10,
                             (d * 50 + v) * 137.5) AS at
            FROM generate_series(0, {days - 1}) d, generate_series(0, 19) v,
                 generate_series(0, 59) k"""
    )
    for index in ("trip", *indexes):
        name = "_".join(word for word in ("trip", "bin", "at", "seen") if word in index)
        conn.execute(f"CREATE INDEX {name.replace('bin_at_seen', 'bin')} ON h ({index})")
    conn.execute("VACUUM ANALYZE h")


def indexes_in(conn, sql):
    return {node["Index Name"] for node in plan(conn, sql) if "Index Name" in node} - {"trip"}


def test_the_length_of_a_window_decides_between_place_and_time(db):
    history(db, 80, "at, seen", "seen")
    assert indexes_in(db, TRIP.format("1 min")) == {"seen"}
    assert "seen" not in indexes_in(db, TRIP.format("30 days"))
    assert indexes_in(db, THAT_HOUR) == {"seen"}
    a_month = THAT_HOUR.replace("13.4, 52.5", "13.44, 52.5").replace("01-02 09", "02-02 09")
    assert indexes_in(db, a_month) == {"at_seen"}


def test_a_search_costs_what_its_period_holds(db):
    pages = []
    for days in (8, 80):
        history(db, days, "at, seen", "date_bin('1 hour', seen, '2000-01-01'), at, seen")
        for sql in (THAT_HOUR, TRIP.format("1 min")):
            assert assert_indexed(db, sql, force=False) > [(1,)]
            assert indexes_in(db, sql) == {"bin"}
            pages.append(pages_read(db, sql))
    assert max(pages[2] / pages[0], pages[3] / pages[1]) <= 1.5
