"""The questions about lines, circles and countries that are timed inside the server.

A centre holds its position in every system's type, so that no system is timed converting it.
"""

from bench.in_server import Peer, Query, Work

# PostGIS finds an edge's closest point on a sphere and only then measures on WGS84, which
# lengthens a distance by up to this factor.
STRETCH = 1.000023
# Metres. Its edges are great circles, which stray less than this from ours if they are short.
MARGIN = 0.01

NEAREST = "SELECT id FROM {}_roads ORDER BY shape <-> c.{} LIMIT {}"
# Its <-> measures on a sphere, so the exact answer takes a second sort.
EXACT_NEAREST = """FROM (SELECT * FROM geography_roads ORDER BY shape <-> c.geog LIMIT 20) near
                   ORDER BY ST_Distance(shape, c.geog) LIMIT 1"""
TO_ROAD = "(SELECT ST_Distance(shape, c.geog) FROM geography_roads WHERE id = d.id)"


def _borderline(meters: str, limit: int) -> str:
    """A condition: PostGIS's distance is too near the limit to tell which side a row is on."""
    return f"{meters} BETWEEN {limit - MARGIN} AND {limit * STRETCH + MARGIN}"


def _query(system: str, table: str, condition: str) -> Query:
    name = f"{system}_{table}"
    return Query(system, f"SELECT id FROM {name} WHERE {condition}", f"{name}_index")


CORRIDOR = Work(
    "points within 2 km of 11 rivers",
    "river_centres",
    _query("geoprefix", "points", "zshape_dwithin(c.shape, at, 2000)"),
    [
        Peer(
            Query(
                "geography, subdivided",
                """SELECT DISTINCT id FROM unnest(c.pieces) piece, LATERAL (
                   SELECT id FROM geography_points WHERE ST_DWithin(at, piece, 2000) OFFSET 0) p""",
                "geography_points_index",
            ),
            target=20,
            # Over a river's long edges, a great circle strays metres from a straight line in
            # longitude and latitude. PostGIS must side with us once the edges are cut short.
            excuse=f"""(SELECT {_borderline("meters", 2000)} OR (meters <= 2000) = d.ours
                        FROM source s, ST_Point(s.lon, s.lat, 4326) spot, ST_Distance(
                            spot::geography,
                            ST_Segmentize(ST_Intersection(c.geom, ST_Expand(spot, 0.2)), 0.001)
                        ) meters WHERE s.id = d.id)""",
        )
    ],
    whole=True,
)

NEAREST_ROAD = Work(
    "the nearest road",
    "centres",
    Query("geoprefix", NEAREST.format("geoprefix", "key", 1), "geoprefix_roads_index"),
    [
        Peer(
            Query("geography", NEAREST.format("geography", "geog", 1), "geography_roads_index"),
            target=5,
            oracle=f"SELECT id {EXACT_NEAREST}",
            excuse=f"""{TO_ROAD} < (SELECT ST_Distance(shape, c.geog) {EXACT_NEAREST})
                                   * {STRETCH} + {MARGIN}""",
        ),
        Peer(
            Query(
                "geometry, planar", NEAREST.format("geometry", "geom", 1), "geometry_roads_index"
            ),
            target=1,
            exact=False,
        ),
    ],
)

ROADS_NEAR = Work(
    "roads within 500 m",
    "centres",
    _query("geoprefix", "roads", "zshape_dwithin(shape, c.key, 500)"),
    [
        Peer(
            _query("geography", "roads", "ST_DWithin(shape, c.geog, 500)"),
            target=3,
            excuse=_borderline(TO_ROAD, 500),
        )
    ],
)

REACHES = Work(
    "the reaches that contain a point",
    "centres",
    _query("geoprefix", "reaches", "zcircle(at, meters) @> c.key"),
    [
        Peer(
            _query(
                "geography",
                "reaches",
                "_ST_Expand(at, meters) && c.geog AND ST_DWithin(at, c.geog, meters)",
            ),
            target=5,
        )
    ],
)

ROADS_IN_BOX = Work(
    "roads that intersect a 0.05° by 0.03° box",
    "centres",
    _query("geoprefix", "roads", "shape && c.box"),
    [Peer(_query("geometry", "roads", "ST_Intersects(shape, c.envelope)"), target=1.2)],
)

TAG = Work(
    "tag every point with its country",
    "country_centres",
    _query("geoprefix", "points", "at <@ c.shape"),
    [
        Peer(
            Query(
                "subdivided",
                """SELECT DISTINCT p.id FROM subdivided_countries piece, LATERAL (
                   SELECT id FROM geometry_points WHERE ST_Intersects(piece.shape, at) OFFSET 0) p
                   WHERE piece.id = c.id""",
                "geometry_points_index",
            ),
            target=6.6,
        )
    ],
    whole=True,
)

COUNTRY = Work(
    "one point's country",
    "centres",
    _query("geoprefix", "countries", "shape @> c.key"),
    [
        Peer(
            Query(
                "subdivided",
                "SELECT DISTINCT id FROM subdivided_countries WHERE ST_Intersects(shape, c.geom)",
                "subdivided_countries_index",
            ),
            target=1.5,
        )
    ],
)


def _postgis_tile(system: str, table: str, shape: str, envelope: str) -> Peer:
    sql = f"""SELECT id, ST_AsMVTGeom({shape}, ST_TileEnvelope(c.z, c.x, c.y)) AS geom
              FROM {table} WHERE shape && {envelope}"""
    # The timed query goes by bounding boxes, and leaves the rest to the clipping.
    oracle = "SELECT id FROM lonlat_countries WHERE ST_Intersects(shape, c.outline)"
    return Peer(Query(system, sql, f"{table}_index", "ST_AsMVT(found)"), target=3, oracle=oracle)


TILE = Work(
    "vector tiles of countries, 10 at each zoom from 3 to 11",
    "tile_centres",
    Query(
        "geoprefix",
        "SELECT id, shape FROM geoprefix_countries WHERE shape && c.box",
        "geoprefix_countries_index",
        "ztile_mvt('default', c.z, c.x, c.y, shape, jsonb_build_object('id', id))",
    ),
    [
        _postgis_tile("ST_AsMVT", "lonlat_countries", "ST_Transform(shape, 3857)", "c.lonlat"),
        _postgis_tile("ST_AsMVT, stored projected", "mercator_countries", "shape", "c.mercator"),
    ],
    whole=True,
)

WORKS = {
    "corridor": CORRIDOR,
    "nearest-road": NEAREST_ROAD,
    "roads-near": ROADS_NEAR,
    "reaches": REACHES,
    "roads-in-box": ROADS_IN_BOX,
    "tag": TAG,
    "country": COUNTRY,
    "tile": TILE,
}
ROAD_INDEX = "road-index"  # the time to build it, and its size
ROWS = (*WORKS, ROAD_INDEX)

BUILD_TARGET = 1  # times faster than geometry
MAX_SIZE_FACTOR = 1.3  # times geometry's size
