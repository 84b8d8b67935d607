"""A delivery application's tables, alike for geoprefix and PostGIS, each set in its own schema."""

from dataclasses import dataclass

import numpy as np

from bench import database, lines, points
from bench.database import Connection
from bench.places import Floats

CITIES = 60
WEST, SOUTH, EAST, NORTH = 6, 48, 14, 54  # most of Germany


@dataclass(frozen=True)
class Dialect:
    """How a system writes the tables. PostGIS gets geography for metres, geometry for areas."""

    name: str
    position: str  # from lon and lat, for searches by distance
    map_position: str  # for searches by area
    line: str  # from wkt
    area: str
    method: str  # of an index on positions
    reach: str  # the indexed form of a row's own circle
    desk: str  # from x and y
    desk_key: str
    more_indexes: str = ""  # statements


OURS = Dialect(
    "geoprefix",
    position="zkey(lon, lat)",
    map_position="zkey(lon, lat)",
    line="zshape(wkt)",
    area="zshape(wkt)",
    method="btree",
    reach="zcircle(at, reach)",
    desk="point(x, y)",
    desk_key="zkey_planar(p, '(0,0),(200,200)')",
)
PEER = Dialect(
    "postgis",
    position="ST_Point(lon, lat)::geography",
    map_position="ST_Point(lon, lat, 4326)",
    line="wkt::geography",
    area="ST_GeomFromText(wkt, 4326)",
    method="gist",
    reach="_ST_Expand(at, reach)",
    desk="ST_Point(x, y)",
    desk_key="p",
)

SCRIPT = """
CREATE TABLE shops AS SELECT id, md5(id::text) AS name, id % 50 AS kind, id % 7 > 0 AS open,
    {d.position} AS at FROM source;
CREATE INDEX ON shops USING {d.method} (at);

CREATE TABLE branches AS SELECT id, md5(id::text) AS name, id % 20 AS tenant, {d.position} AS at
    FROM source WHERE id < {rows} / 4;
CREATE INDEX ON branches USING {d.method} (tenant, at);

CREATE TABLE legacy AS SELECT id, lon, lat FROM source WHERE id < {rows} / 4;
CREATE INDEX ON legacy USING {d.method} (({d.position}));

CREATE TABLE customers AS SELECT id, {d.position} AS at FROM source WHERE id % 10 = 1;
CREATE INDEX ON customers USING {d.method} (at);

CREATE TABLE stores AS SELECT id, {d.position} AS at FROM source WHERE id % 200 = 2;
CREATE INDEX ON stores USING {d.method} (at);

CREATE TABLE drivers AS SELECT id, id % 200 = 3 AS free, {d.position} AS at
    FROM source WHERE id % 10 = 3;
CREATE INDEX ON drivers USING {d.method} (at);

CREATE TABLE orders AS SELECT id, id * 30 / {rows} AS day, {d.map_position} AS at FROM source;
CREATE INDEX ON orders USING {d.method} (at);
CREATE INDEX ON orders (day);

CREATE TABLE history AS SELECT id, {d.position} AS at,
    timestamptz '2025-01-01 00:00Z' + id * interval '10 seconds' AS seen FROM source;
CREATE INDEX ON history USING {d.method} (at, seen);
CREATE INDEX ON history (seen);

CREATE TABLE zones AS SELECT id, {d.area} AS shape FROM outlines WHERE id % 200 = 5;
CREATE INDEX ON zones USING gist (shape);

CREATE TABLE roads AS SELECT id, {d.line} AS shape FROM streets;
CREATE INDEX ON roads USING gist (shape);

CREATE TABLE restaurants AS SELECT id, {d.position} AS at,
    CASE WHEN wkt IS NULL THEN 500 + id % 2500 END::float8 AS reach, {d.area} AS area
    FROM source LEFT JOIN outlines USING (id) WHERE id % 10 = 5;
CREATE INDEX ON restaurants USING gist ({d.reach});
CREATE INDEX ON restaurants USING gist (area);

CREATE TABLE desks AS SELECT id, {d.desk} AS p
    FROM source, LATERAL (SELECT (lon - 5) * 20 AS x, (lat - 46) * 20 AS y) plan;
CREATE INDEX ON desks USING {d.method} ({d.desk_key});
{d.more_indexes}
"""
KEYED = ("shops", "customers", "stores", "drivers", "orders", "zones")
TABLES = (*KEYED, "branches", "legacy", "history", "roads", "restaurants", "desks")

# Stars with 32 corners, about 3.5 km across.
OUTLINES = """CREATE TABLE outlines AS SELECT id, (
    SELECT 'POLYGON((' || string_agg(format('%s %s',
        round((lon + 0.016 * r * cosd(n % 32 * 11.25))::numeric, 7),
        round((lat + 0.010 * r * sind(n % 32 * 11.25))::numeric, 7)), ',' ORDER BY n) || '))'
    FROM generate_series(0, 32) n, LATERAL (SELECT 1.2 + n % 2 * 0.4 AS r) radius) AS wkt
    FROM source WHERE id % 100 = 5"""
# Everyone drives about 100 m east.
MOVE = "UPDATE drivers d SET at = {d.position} FROM ({moved}) s WHERE s.id = d.id"
MOVED = "SELECT id, round((lon + {} * 0.0015)::numeric, 7)::float8 AS lon, lat FROM source"
MOVES = 3


def generate(places: Floats, rows: int) -> Floats:
    """Points around the largest cities of one country."""
    lon, lat = places[:, 0], places[:, 1]
    local = places[(lon > WEST) & (lon < EAST) & (lat > SOUTH) & (lat < NORTH)]
    return points.generate(local[np.argsort(-local[:, 2], kind="stable")[:CITIES]], rows)


def schema(dialect: Dialect, rows: int) -> str:
    return f"delivery_{dialect.name}_{rows}"


def load(conn: Connection, dialect: Dialect, data: Floats) -> None:
    """Make the tables afresh, and leave `conn` searching their schema."""
    name = schema(dialect, len(data))
    conn.execute(f"DROP SCHEMA IF EXISTS {name} CASCADE; CREATE SCHEMA {name}")
    database.configure(conn, search_path=f"{name}, public")
    database.copy_points(conn, "source", data)
    conn.execute(OUTLINES)
    conn.execute(
        """CREATE TABLE streets AS SELECT id, wkt
           FROM unnest(string_to_array(%s, ';')) WITH ORDINALITY AS streets (wkt, id)""",
        [";".join(lines.roads(data[: len(data) // 10]))],
    )
    conn.execute(SCRIPT.format(d=dialect, rows=len(data)))
    for table in KEYED:
        conn.execute(f"ALTER TABLE {table} ADD PRIMARY KEY (id)")
    conn.execute(f"VACUUM (FREEZE, ANALYZE) {', '.join(TABLES)}")
    # The drivers' index is left full of dead entries, as it is between two vacuums.
    conn.execute("ALTER TABLE drivers SET (autovacuum_enabled = off)")
    for step in range(1, MOVES + 1):
        conn.execute(MOVE.format(d=dialect, moved=MOVED.format(step)))
