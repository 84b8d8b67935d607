"""Searches of points, timed inside the server beside PostGIS and core's SP-GiST."""

from dataclasses import replace
from statistics import median

from bench import database, in_server
from bench.context import Bench
from bench.database import Connection
from bench.in_server import Outcome, Peer, Query, Work
from bench.points import centres
from bench.results import Table
from bench.systems import GEOGRAPHY, GEOMETRY, GEOPREFIX, POINT, RISE, RUN, System
from harness.system import say

CENTRES, DEPOTS = 20_000, 2_000
COVERING = replace(GEOPREFIX, name="covering", index="btree (at) INCLUDE (id)")
# The column of `point_centres` that has each system's type.
CENTRE = {GEOPREFIX.name: "c.key", GEOGRAPHY.name: "c.geog", POINT.name: "c.p"}
BOX = "60, 0, 140, 50"


def _query(system: System, sql: str, summary: str = "count(id)", table: str = "") -> Query:
    table = table or system.table
    return Query(system.name, sql.replace("{table}", table), f"{table}_index", summary)


def _radius(label: str, ours: System, summary: str, targets: tuple[float, ...]) -> dict[str, Work]:
    works = {}
    for km, target in zip((1, 10, 100), targets, strict=True):
        within = "SELECT id FROM {table} WHERE "
        peer = _query(GEOGRAPHY, within + f"ST_DWithin(at, c.geog, {km * 1000})", summary)
        works[f"{km}km-{label}"] = Work(
            f"{km} km, {summary}" + ", INCLUDE (id)" * (ours is COVERING),
            "point_centres",
            _query(ours, within + f"zkey_dwithin(at, c.key, {km * 1000})", summary),
            [Peer(peer, target)],
        )
    return works


def _nearest(system: System, count: int, table: str = "") -> Query:
    sql = f"SELECT id FROM {{table}} ORDER BY at <-> {CENTRE[system.name]} LIMIT {count}"
    return _query(system, sql, table=table)


def _pairs(system: System, condition: str) -> Query:
    return _query(system, f"SELECT t.id FROM point_centres p JOIN {{table}} t ON {condition}")


IN_BOX = f"FROM {{table}} WHERE at <@ zbox({BOX})"
IN_ENVELOPE = f"FROM {{table}} WHERE at && ST_MakeEnvelope({BOX}, 4326)"
# The box that holds a 20 m circle, and the flat distance in metres.
REACH = f"point({RUN.format('p.p[1]')} / 50, {RISE} / 50)"
FLAT = "111195 * sqrt((t.at[1] - p.p[1]) ^ 2 + ((t.at[0] - p.p[0]) * cosd(p.p[1])) ^ 2)"

# Every peer but geography's radius search measures on a sphere or a plane, or rounds its boxes, so
# its rows are not compared. The tests hold these searches to exact answers.
WORKS: dict[str, Work] = {
    **_radius("rows", GEOPREFIX, "count(id)", (30, 5.5, 4)),
    **_radius("include", COVERING, "count(id)", (50, 25, 20)),
    **_radius("count", GEOPREFIX, "count(*)", (70, 50, 60)),
    **{
        f"nearest-{count}": Work(
            f"nearest {count}",
            "point_centres",
            _nearest(GEOPREFIX, count),
            [Peer(_nearest(POINT, count), 1.2, exact=False)],
        )
        for count in (1, 10, 100)
    },
    "depots": Work(
        f"the nearest of {DEPOTS:,} depots",
        "point_centres",
        _nearest(GEOPREFIX, 1, "geoprefix_depots"),
        [
            Peer(_nearest(GEOGRAPHY, 1, "geography_depots"), 6, exact=False),
            Peer(_nearest(POINT, 1, "point_depots"), 1.2, exact=False),
        ],
    ),
    "pairs": Work(
        f"pairs within 20 m, {CENTRES:,} points against all",
        "one_centre",
        _pairs(GEOPREFIX, "zkey_dwithin(t.at, p.key, 20)"),
        [
            Peer(
                _pairs(POINT, f"t.at <@ box(p.p - {REACH}, p.p + {REACH}) AND {FLAT} <= 20"),
                2,
                exact=False,
            )
        ],
        whole=True,
    ),
    "box-count": Work(
        f"count(*) in the box ({BOX})",
        "one_centre",
        _query(GEOPREFIX, f"SELECT id {IN_BOX}", "count(*)"),
        [Peer(_query(GEOMETRY, f"SELECT id {IN_ENVELOPE}", "count(*)"), 40, exact=False)],
        whole=True,
    ),
    "box-cells": Work(
        "count and centroid for each 16-bit cell of it",
        "one_centre",
        _query(
            GEOPREFIX,
            f"SELECT count(*) AS id, zkey_centroid(at) AS middle {IN_BOX} GROUP BY zcell(at, 16)",
            "sum(id) + count(middle)",
        ),
        [
            Peer(
                _query(
                    GEOMETRY,
                    f"""SELECT count(*) AS id, point(avg(ST_X(at)), avg(ST_Y(at))) AS middle
                        {IN_ENVELOPE}
                        GROUP BY floor(ST_X(at) / 1.40625), floor(ST_Y(at) / 0.703125)""",
                    "sum(id) + count(middle)",
                ),
                30,
                exact=False,
            )
        ],
        whole=True,
    ),
}


def run(bench: Bench) -> list[Table]:
    with bench.connect() as conn:
        database.ensure_extensions(conn, [GEOGRAPHY])
        bench.load(conn, GEOPREFIX, COVERING, GEOGRAPHY, GEOMETRY, POINT)
        _load_centres(bench, conn)
        # Every system must use its index, even for a box that holds much of the table.
        database.configure(conn, enable_seqscan="off")
        outcomes: dict[str, list[Outcome]] = {}
        for name in (name for name in WORKS if name in bench.rows):
            say(f"Checking and timing {name}")
            outcomes[name] = in_server.compare(conn, WORKS[name], bench.effort)
        [(in_box,)] = conn.execute(f"SELECT count(*) {IN_BOX.format(table=GEOPREFIX.table)}")

    note = "One statement runs a query for every centre, and times are medians for one centre."
    for outcome in outcomes.get("box-count", ()):
        nanoseconds = 1e9 * median(outcome.our_seconds) / in_box
        note += f" The box holds {in_box:,} points, so a count takes {nanoseconds:.1f} ns for each."
    every = [outcome for found in outcomes.values() for outcome in found]
    return [in_server.table("Points, inside the server", every, note)]


def _load_centres(bench: Bench, conn: Connection) -> None:
    database.copy_points(conn, "drawn", centres(bench.points, CENTRES, "in the server"))
    conn.execute(
        """DROP TABLE IF EXISTS point_centres, one_centre;
           CREATE TABLE point_centres AS
           SELECT id AS n, zkey(lon, lat) AS key, ST_Point(lon, lat)::geography AS geog,
                  point(lon, lat) AS p FROM drawn;
           CREATE INDEX ON point_centres (n);
           CREATE TABLE one_centre AS SELECT 0 AS n;
           ANALYZE point_centres, one_centre"""
    )
    for system in (GEOPREFIX, GEOGRAPHY, POINT):
        table = f"{system.name}_depots"
        conn.execute(
            f"""DROP TABLE IF EXISTS {table};
                CREATE TABLE {table} AS SELECT id, at FROM {system.table} WHERE id < {DEPOTS};
                CREATE INDEX {table}_index ON {table} USING {system.index}; ANALYZE {table}"""
        )
