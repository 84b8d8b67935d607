"""The joins, each as a user of that system would write it.

SpatialBench keeps the top 100 rows of a result. These return them all, so that all are checked.
"""

from dataclasses import dataclass

NEAREST_TRIPS = 100_000


@dataclass(frozen=True)
class Join:
    title: str
    geoprefix: str
    postgis: str
    sedonadb: str
    sedonadb_target: float | None  # times faster with no index; None if the join needs one
    postgis_target: float  # times faster with indexes
    # Where the peers measure in degrees: PostGIS's answer in metres, as rows of (id, least, most).
    in_metres: str | None = None
    sample: int = 1  # `in_metres` answers for the ids that are multiples of this


NEAR = "SELECT b.id, count(*) FROM trips t JOIN buildings b ON {} GROUP BY b.id"
NEAR_IN_DEGREES = NEAR.format("ST_DWithin(b.shape, t.pickup, 0.0045)")
# Geography's edges are great circles, which leave a building's straight ones by centimetres.
NEAR_IN_METRES = """
    SELECT b.id, count(*) FILTER (WHERE meters <= 499.9), count(*) FILTER (WHERE meters <= 500.1)
    FROM buildings b, LATERAL (
        SELECT ST_Distance(b.shape::geography, t.pickup::geography) AS meters
        FROM unnest(ARRAY[-360, 0, 360]) turn, trips t
        WHERE t.pickup && ST_Expand(
            ST_Translate(b.shape, turn, 0), 0.005 / cosd(ST_YMax(b.shape)), 0.005)
        OFFSET 0) near
    GROUP BY b.id"""

OVERLAPS = "SELECT a.id, b.id AS other FROM buildings a JOIN buildings b ON a.id < b.id AND {}"
OVERLAPS_OF_PEERS = OVERLAPS.format("ST_Intersects(a.shape, b.shape)")

BY_ZONE = """SELECT z.id, count(t.id), avg(t.dropoff_time - t.pickup_time), avg(t.distance)
             FROM zones z LEFT JOIN trips t ON {} GROUP BY z.id"""
BY_ZONE_OF_PEERS = BY_ZONE.format("ST_Intersects(z.shape, t.pickup)")

CROSSING = "SELECT count(*) FROM trips t JOIN zones a ON {} JOIN zones b ON {} WHERE a.id <> b.id"
CROSSING_OF_PEERS = CROSSING.format(
    "ST_Intersects(a.shape, t.pickup)", "ST_Intersects(b.shape, t.dropoff)"
)

NEAREST = f"""
    SELECT t.id, avg(nearest.distance) FROM trips t, LATERAL (
        SELECT b.shape <-> t.pickup AS distance FROM buildings b
        ORDER BY b.shape <-> t.pickup LIMIT 5) nearest
    WHERE t.id <= {NEAREST_TRIPS} GROUP BY t.id"""
NEAREST_BY_KNN = f"""
    SELECT t.id, avg(ST_Distance(t.pickup, b.shape))
    FROM (SELECT id, pickup FROM trips WHERE id <= {NEAREST_TRIPS}) t
    JOIN buildings b ON ST_KNN(t.pickup, b.shape, 5, false) GROUP BY t.id"""
NEAREST_SAMPLE = 100
# Geography's index ranks on a sphere, and geography finds a shape's closest point on one.
NEAREST_IN_METRES = f"""
    SELECT t.id, avg(meters) * (1 - 1e-5) - 0.1, avg(meters) * (1 + 1e-5) + 0.1
    FROM trips t, LATERAL (
        SELECT ST_Distance(shape::geography, t.pickup::geography) AS meters
        FROM (SELECT shape FROM buildings
              ORDER BY shape::geography <-> t.pickup::geography LIMIT 20) on_sphere
        ORDER BY meters LIMIT 5) nearest
    WHERE t.id <= {NEAREST_TRIPS} AND t.id % {NEAREST_SAMPLE} = 0 GROUP BY t.id"""

JOINS = {
    "q8": Join(
        "Q8: pickups within 500 m of each building",
        NEAR.format("zshape_dwithin(b.shape, t.pickup, 500)"),
        NEAR_IN_DEGREES,
        NEAR_IN_DEGREES,
        sedonadb_target=2,
        postgis_target=30,
        in_metres=NEAR_IN_METRES,
    ),
    "q9": Join(
        "Q9: buildings that intersect",
        OVERLAPS.format("a.shape && b.shape"),
        OVERLAPS_OF_PEERS,
        OVERLAPS_OF_PEERS,
        sedonadb_target=0.7,
        postgis_target=5,
    ),
    "q10": Join(
        "Q10: every zone's trips",
        BY_ZONE.format("z.shape @> t.pickup"),
        BY_ZONE_OF_PEERS,
        BY_ZONE_OF_PEERS,
        sedonadb_target=5,
        postgis_target=10,
    ),
    "q11": Join(
        "Q11: trips that end in another zone",
        CROSSING.format("a.shape @> t.pickup", "b.shape @> t.dropoff"),
        CROSSING_OF_PEERS,
        CROSSING_OF_PEERS,
        sedonadb_target=8,
        postgis_target=100,
    ),
    "q12": Join(
        "Q12: the 5 nearest buildings",
        NEAREST,
        NEAREST,
        NEAREST_BY_KNN,
        sedonadb_target=None,
        postgis_target=1.5,
        in_metres=NEAREST_IN_METRES,
        sample=NEAREST_SAMPLE,
    ),
}
MAX_SLOWDOWN_AT_DEFAULT_MEMORY = 3
SECOND_CORE_TARGET = 1.6

# What PostgreSQL takes with no geometry at all.
SCAN = "SELECT count(pickup) FROM trips"
HASH_JOIN = BY_ZONE.format("z.id = t.id % {zones} + 1")
