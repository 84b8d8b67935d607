"""Tenants and time: what a column before the key costs, and what a long history does."""

from bench import database, in_server, points
from bench.context import Bench
from bench.database import Connection
from bench.in_server import Peer, Query, Work
from bench.results import Table
from bench.systems import GEOGRAPHY
from bench.workloads import GROWTH
from harness.system import say

TENANTS, CENTRES = 5, 20_000
OWNERS = {"integer": "{}", "uuid": "md5({}::text)::uuid"}
MAX_WITH_TENANTS, MAX_WITH_HISTORY = 1.4, 1.5

VEHICLES, PINGS_PER_TRIP = 50, 200
# Each morning the vehicles leave one depot a minute apart, and report every 30 seconds.
PINGS = f"""
    SELECT (d * {VEHICLES} + v) * {PINGS_PER_TRIP} + k AS id, d * {VEHICLES} + v AS trip,
        timestamptz '2025-01-01 08:00Z' + d * interval '1 day' + (2 * v + k) * interval '30 s'
            AS seen,
        zkey_project(zkey(13.4, 52.5), greatest(k - 20, 0) * 100 + (d + v + k) % 10,
                     (d * {VEHICLES} + v) * 137.5) AS at
    FROM generate_series(0, {{days}} - 1) d, generate_series(0, {VEHICLES - 1}) v,
         generate_series(0, {PINGS_PER_TRIP - 1}) k"""
BY_BIN = "btree (date_bin('1 hour', seen, '2000-01-01Z'), at, seen)"
THAT_HOUR = """SELECT id FROM {table} WHERE {within}(at, c.{centre}, 200)
               AND seen BETWEEN c.seen - interval '30 min' AND c.seen + interval '30 min'"""
NEAR_TRIP = """SELECT DISTINCT p.trip AS id FROM {table} t JOIN {table} p
               ON {within}(p.at, t.at, 200)
               AND p.seen BETWEEN t.seen - interval '1 min' AND t.seen + interval '1 min'
               WHERE t.trip = c.trip"""
# The two systems' positions differ by millimetres, and many pings lie just 200 m apart.
NEAR_THE_RIM = "(SELECT abs((at <-> c.key) - 200) < 0.02 FROM {table} WHERE id = d.id)"


def run(bench: Bench) -> list[Table]:
    with bench.connect() as conn:
        database.ensure_extensions(conn, [GEOGRAPHY])
        conn.execute("CREATE EXTENSION IF NOT EXISTS btree_gist SCHEMA public")
        works = [*_tenants(bench, conn), *_history(bench, conn)]
        database.use_defaults(conn)
        database.configure(conn, jit="off")
        outcomes = []
        for work in works:
            say(f"Checking and timing: {work.title}")
            outcomes += in_server.compare(conn, work, bench.effort)
    note = (
        f"The points belong to {TENANTS} tenants. The pings are {len(bench.points) * GROWTH:,},"
        f" from {VEHICLES} vehicles that leave one depot each day. PostGIS has a GiST index on time"
        " and place, through btree_gist. The settings are PostgreSQL's defaults, without JIT."
        " Beside geoprefix's own smaller tables, a ratio under 1 is expected."
    )
    return [in_server.table("Tenants and time", outcomes, note)]


def _make(conn: Connection, table: str, rows: str, method: str, *other_columns: str) -> None:
    def load() -> None:
        conn.execute(f"DROP TABLE IF EXISTS {table}; CREATE UNLOGGED TABLE {table} AS {rows}")
        for column in other_columns:
            conn.execute(f"CREATE INDEX ON {table} ({column})")

    database.ensure(conn, table, method, rows.encode(), load)
    conn.execute(f"VACUUM (FREEZE, ANALYZE) {table}")


def _tenants(bench: Bench, conn: Connection) -> list[Work]:
    database.copy_points(conn, "drawn", points.centres(bench.points, CENTRES, "tenants"))
    conn.execute(
        """DROP TABLE IF EXISTS tenant_centres;
           CREATE TABLE tenant_centres AS SELECT id AS n, zkey(lon, lat) AS key FROM drawn;
           CREATE INDEX ON tenant_centres (n); ANALYZE tenant_centres"""
    )
    rows = "SELECT id, {} AS tenant, zkey(lon, lat) AS at FROM source"
    _make(conn, "one_tenant", f"{rows.format(2)} WHERE id % {TENANTS} = 2", "btree (at)")
    works = []
    for kind, owner in OWNERS.items():
        table = f"tenants_{kind}"
        _make(conn, table, rows.format(owner.format(f"(id % {TENANTS})")), "btree (tenant, at)")
        for title, clauses, summary in (
            ("count(*) within 100 km", "AND zkey_dwithin(at, c.key, 100000)", "count(*)"),
            ("the nearest ten", "ORDER BY at <-> c.key LIMIT 10", "count(id)"),
        ):
            ours, alone = (
                Query(name, f"SELECT id FROM {t} WHERE {pin} {clauses}", f"{t}_index", summary)
                for name, t, pin in (
                    ("geoprefix", table, f"tenant = {owner.format(2)}"),
                    ("that tenant's table", "one_tenant", "true"),
                )
            )
            peer = Peer(alone, round(1 / MAX_WITH_TENANTS, 2))
            works.append(Work(f"{title}, {kind} tenant", "tenant_centres", ours, [peer]))
    return works


def _history(bench: Bench, conn: Connection) -> list[Work]:
    days = len(bench.points) // (VEHICLES * PINGS_PER_TRIP)
    _make(conn, "recent_pings", PINGS.format(days=days), BY_BIN, "trip")
    _make(conn, "pings", PINGS.format(days=days * GROWTH), BY_BIN, "trip", "id")
    geography = "ST_Point(zkey_lon(at), zkey_lat(at))::geography"
    as_geography = f"SELECT id, trip, seen, {geography} AS at FROM pings"
    _make(conn, "geography_pings", as_geography, "gist (seen, at)", "trip")
    conn.execute(
        f"""DROP TABLE IF EXISTS ping_centres;
            CREATE TABLE ping_centres AS
            SELECT row_number() OVER (ORDER BY md5(id::text)) - 1 AS n, trip, seen, at AS key,
                   {geography} AS geog
            FROM recent_pings WHERE id % 47 = 0;
            CREATE INDEX ON ping_centres (n); ANALYZE ping_centres"""
    )
    works = []
    for title, sql, excuse in (
        ("within 200 m, in an hour", THAT_HOUR, NEAR_THE_RIM.format(table="pings")),
        ("who was near a trip", NEAR_TRIP, "false"),
    ):
        ours, recent, postgis = (
            Query(name, sql.format(table=table, within=within, centre=centre), f"{table}_index")
            for name, table, within, centre in (
                ("geoprefix", "pings", "zkey_dwithin", "key"),
                ("a tenth of the history", "recent_pings", "zkey_dwithin", "key"),
                ("geography", "geography_pings", "ST_DWithin", "geog"),
            )
        )
        peers = [Peer(recent, round(1 / MAX_WITH_HISTORY, 2)), Peer(postgis, 1, excuse=excuse)]
        works.append(Work(title, "ping_centres", ours, peers))
    return works
