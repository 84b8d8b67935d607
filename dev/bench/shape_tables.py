"""The tables that the works of `shape_works` read, each loaded when it is first needed."""

import hashlib
from functools import cached_property

import numpy as np

from bench import database, layers, lines, points
from bench.context import CACHE, Bench
from bench.database import Connection
from bench.systems import GEOGRAPHY, GEOMETRY, GEOPREFIX, SUBDIVIDED, System
from bench.workloads import COUNTRIES

CENTRES = 25_000
POINTS_PER_SHAPE = 5  # a million points get 200,000 roads and as many reaches

ROAD_COLUMNS = {
    "geoprefix_roads": "zshape(wkt)",
    "geometry_roads": "ST_GeomFromText(wkt, 4326)",
    "geography_roads": "ST_GeomFromText(wkt, 4326)::geography",
}


class ShapeTables:
    def __init__(self, bench: Bench, conn: Connection) -> None:
        self._bench, self._conn = bench, conn
        self._ready: set[str] = set()
        self.count = len(bench.points) // POINTS_PER_SHAPE
        self.sources: list[str] = []  # sentences on where the layers came from

    def need(self, table: str) -> None:
        if table in self._ready:
            return
        match table:
            case "centres":
                self._centres()
            case "river_centres":
                self._rivers()
            case "country_centres":
                self._country_centres()
            case "tile_centres":
                self._tile_centres()
            case "lonlat_countries":
                self._mapped_countries(table, 4326)
            case "mercator_countries":
                self._mapped_countries(table, 3857)
            case "geoprefix_points" | "geography_points" | "geometry_points":
                [system] = [s for s in (GEOPREFIX, GEOGRAPHY, GEOMETRY) if s.table == table]
                self._bench.load(self._conn, system)
            case "geoprefix_countries":
                self._countries(GEOPREFIX)
            case "geometry_countries":
                self._countries(GEOMETRY)
            case "subdivided_countries":
                self._countries(SUBDIVIDED)
            case "geoprefix_reaches":
                self._reaches(table, "zkey(lon, lat)", "zcircle(at, meters)")
            case "geography_reaches":
                self._reaches(table, "ST_Point(lon, lat)::geography", "_ST_Expand(at, meters)")
            case _:
                self._roads(table)
        self._ready.add(table)

    def _centres(self) -> None:
        drawn = points.centres(self._bench.points, CENTRES, "shapes")
        database.copy_points(self._conn, "drawn", drawn)
        self._make_centres(
            "centres",
            """SELECT id AS n, zkey(lon, lat) AS key, geom, geom::geography AS geog,
                      zbox(west, south, east, north) AS box,
                      ST_MakeEnvelope(west, south, east, north, 4326) AS envelope
               FROM drawn, ST_Point(lon, lat, 4326) geom, LATERAL (
                   SELECT greatest(lon::numeric - 0.025, -180)::float8 AS west,
                          greatest(lat::numeric - 0.015, -90)::float8 AS south,
                          least(lon::numeric + 0.025, 180)::float8 AS east,
                          least(lat::numeric + 0.015, 90)::float8 AS north) bounds""",
        )

    def _rivers(self) -> None:
        layer = lines.rivers(self._bench.data, self._bench.points)
        self.sources.append(
            f"Rivers: {layer.source}, cut by `ST_Subdivide(shape, 8)` for the peer."
        )
        self._make_centres(
            "river_centres",
            """SELECT n - 1 AS n, zshape(geojson) AS shape, geom,
                      ARRAY(SELECT ST_Subdivide(geom, 8)::geography) AS pieces
               FROM unnest(%s::text[]) WITH ORDINALITY AS rivers (geojson, n),
                    ST_GeomFromGeoJSON(geojson) geom""",
            layer.geometries,
        )

    def _country_centres(self) -> None:
        self.need("geoprefix_countries")
        self.need("subdivided_countries")
        self._conn.execute("CREATE INDEX IF NOT EXISTS pieces_by_id ON subdivided_countries (id)")
        # Shuffled, since only the first are checked.
        self._make_centres(
            "country_centres",
            "SELECT row_number() OVER (ORDER BY hashint4(id)) - 1 AS n, * FROM geoprefix_countries",
        )

    def _tile_centres(self) -> None:
        """Tiles that contain some of the points, with the margin that both systems draw."""
        self.need("centres")
        self._make_centres(
            "tile_centres",
            """SELECT n, z, x, y, box, ST_GeomFromGeoJSON(zbox_geojson(box)) AS outline,
                      mercator, ST_Transform(mercator, 4326) AS lonlat
               FROM (SELECT n, key, 3 + n::int %% 9 AS z FROM centres WHERE n < 90) chosen,
                    zkey_tile(key, z), zbox_tile(z, x, y, 0.0625) box,
                    ST_TileEnvelope(z, x, y, margin => 0.0625) mercator""",
        )

    def _mapped_countries(self, table: str, srid: int) -> None:
        """Whole countries for PostGIS, less the pole, which Mercator's projection can't reach."""
        query = f"""SELECT id, ST_Transform(ST_Intersection(
                        ST_GeomFromGeoJSON(shape::text), %s::geometry), {srid}) AS shape
                    FROM geoprefix_countries"""
        self.need("geoprefix_countries")
        on_map = "SRID=4326;POLYGON((-180 -86, 180 -86, 180 86, -180 86, -180 -86))"
        digest = hashlib.sha256("".join(self._country_layer.geometries).encode()).hexdigest()
        # The digest makes other countries load afresh.
        self._ensure(table, "gist (shape)", f"{query} -- {digest}", on_map)

    def _make_centres(self, table: str, query: str, *parameters: object) -> None:
        self._conn.execute(f"DROP TABLE IF EXISTS {table}")
        self._conn.execute(f"CREATE UNLOGGED TABLE {table} AS {query}", parameters)
        self._conn.execute(f"CREATE INDEX {table}_index ON {table} (n)")
        self._conn.execute(f"VACUUM (FREEZE) {table}")
        self._conn.execute(f"ANALYZE {table} (n)")
        database.warm(self._conn, table)

    @cached_property
    def _country_layer(self) -> layers.Layer:
        layer = layers.load(self._conn, COUNTRIES, self._bench.data, CACHE, self._bench.places)
        self.sources.append(f"Countries: {layer.source}.")
        return layer

    def _countries(self, system: System) -> None:
        database.ensure_shapes(self._conn, system, COUNTRIES, self._country_layer.geometries)
        database.warm(self._conn, system.shape_table(COUNTRIES))

    @cached_property
    def _road_texts(self) -> list[str]:
        return lines.roads(self._bench.points[: self.count])

    def _roads(self, table: str) -> None:
        query = f"""SELECT id::int, {ROAD_COLUMNS[table]} AS shape
                    FROM unnest(string_to_array(%s, ';')) WITH ORDINALITY AS roads (wkt, id)"""
        self._ensure(table, "gist (shape)", query, ";".join(self._road_texts))

    def _reaches(self, table: str, position: str, indexed: str) -> None:
        meters = np.random.default_rng(points.SEED).integers(500, 5_001, self.count)
        meters[::500] = 40_000
        query = f"""SELECT id, {position} AS at, meters
                    FROM unnest(%s::float8[]) WITH ORDINALITY AS radii (meters, n)
                    JOIN source ON id = n - 1 ORDER BY id"""
        self._ensure(table, f"gist ({indexed})", query, f"{{{','.join(map(str, meters))}}}")

    def _ensure(self, table: str, method: str, query: str, parameter: str) -> None:
        def load() -> None:
            self._conn.execute(f"DROP TABLE IF EXISTS {table}")
            self._conn.execute(f"CREATE TABLE {table} AS {query}", [parameter])
            self._conn.execute(f"VACUUM (FREEZE) {table}")

        source = hashlib.sha256(self._bench.points.data).digest() + (query + parameter).encode()
        database.ensure(self._conn, table, method, source, load)
        # After the index is built, so that its expression gets statistics too.
        self._conn.execute(f"ANALYZE {table}")
        database.warm(self._conn, table)
