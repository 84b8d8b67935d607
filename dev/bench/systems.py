"""The systems compared, each written as its own expert would."""

from collections.abc import Mapping
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Shapes:
    column: str  # from geojson
    index: str


@dataclass(frozen=True)
class System:
    name: str
    description: str
    columns: str  # the table's location, from lon and lat
    index: str
    queries: Mapping[str, str]  # fields: {select}, {table}, {shapes} and a workload's arguments
    exact: bool  # gives the geodesic answer on WGS84
    hand_tuned: bool = False
    extensions: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()  # Debian's names; {version} is PostgreSQL's
    shapes: Shapes | None = None
    borrows: str | None = None  # the system whose points it uses, having none of its own

    @property
    def table(self) -> str:
        # The bare name could hide a type, such as geography.
        return f"{self.borrows or self.name}_points"

    def shape_table(self, layer: str) -> str:
        return f"{self.name}_{layer}"


POSTGIS = ("postgresql-{version}-postgis-3",)
FROM = "SELECT {select} FROM {table} WHERE "
NEAREST = "SELECT {{select}} FROM {{table}} ORDER BY at <-> {} LIMIT 10"
JOIN = "SELECT {select} FROM {table}_probes p JOIN {table} t ON p.batch = {batch}::int AND "
SHAPES = "SELECT {select} FROM {shapes} WHERE "
PAIRS = "t.id, s.id AS country FROM {shapes} s"
# OFFSET keeps the shapes outermost, so that PostGIS prepares each one only once.
POSTGIS_PAIRS = (
    PAIRS + ", LATERAL (SELECT id FROM {table} WHERE ST_Intersects(s.shape, at) OFFSET 0) t"
)
MEETS = "ST_Intersects(shape, ST_MakeEnvelope({west}, {south}, {east}, {north}, 4326))"
# A point or a box may meet several pieces of one shape.
ONCE = "SELECT {{select}} FROM (SELECT DISTINCT {}) found"
# A box that holds a 1 km circle, in degrees.
RISE, RUN = "0.00905", "0.00905 / cosd(least(abs({0}) + 0.01, 89.999))"

GEOPREFIX = System(
    "geoprefix",
    "zkey, B-tree",
    columns="zkey(lon, lat) AS at",
    index="btree (at)",
    queries={
        "radius": FROM + "zkey_dwithin(at, zkey({lon}, {lat}), {meters})",
        "nearest": NEAREST.format("zkey({lon}, {lat})"),
        "viewport": FROM + "at <@ zbox({west}, {south}, {east}, {north})",
        "join": JOIN + "zkey_dwithin(t.at, p.at, 1000)",
        "tag": "SELECT {select} FROM (SELECT " + PAIRS + " JOIN {table} t ON at <@ shape) found",
        "holding": SHAPES + "shape @> zkey({lon}, {lat})",
        "meeting": SHAPES + "shape && zbox({west}, {south}, {east}, {north})",
    },
    exact=True,
    extensions=("geoprefix",),
    shapes=Shapes("zshape(geojson)", "gist (shape)"),
)

GEOGRAPHY = System(
    "geography",
    "PostGIS geography, GiST",
    columns="ST_Point(lon, lat)::geography(Point, 4326) AS at",
    index="gist (at)",
    queries={
        "radius": FROM + "ST_DWithin(at, ST_Point({lon}, {lat})::geography, {meters})",
        "nearest": NEAREST.format("ST_Point({lon}, {lat})::geography"),
        # Its <-> measures on a sphere, so the exact answer takes a second sort.
        "exact nearest": "SELECT {select} FROM (SELECT * FROM {table}"
        " ORDER BY at <-> ST_Point({lon}, {lat})::geography LIMIT 50) near"
        " ORDER BY ST_Distance(at, ST_Point({lon}, {lat})::geography) LIMIT 10",
        "join": JOIN + "ST_DWithin(t.at, p.at, 1000)",
    },
    exact=True,
    extensions=("postgis",),
    packages=POSTGIS,
)

GEOMETRY = System(
    "geometry",
    "PostGIS geometry, GiST box, then geography test",
    columns="ST_SetSRID(ST_Point(lon, lat), 4326)::geometry(Point, 4326) AS at",
    index="gist (at)",
    queries={
        "radius": FROM + "at && ST_MakeEnvelope({west}, {south}, {east}, {north}, 4326)"
        " AND ST_DWithin(at::geography, ST_Point({lon}, {lat})::geography, {meters})",
        # && alone compares boxes rounded to floats.
        "viewport": FROM + "at && ST_MakeEnvelope({west}, {south}, {east}, {north}, 4326)",
        "exact viewport": FROM
        + "ST_Intersects(at, ST_MakeEnvelope({west}, {south}, {east}, {north}, 4326))",
        "nearest": NEAREST.format("ST_Point({lon}, {lat}, 4326)"),
        "join": JOIN + f"t.at && ST_Expand(p.at, {RUN.format('ST_Y(p.at)')}, {RISE})"
        " AND ST_DWithin(t.at::geography, p.at::geography, 1000)",
        "tag": "SELECT {select} FROM (SELECT " + POSTGIS_PAIRS + ") found",
        "holding": SHAPES + "ST_Intersects(shape, ST_Point({lon}, {lat}, 4326))",
        "meeting": SHAPES + MEETS,
    },
    exact=True,
    hand_tuned=True,
    extensions=("postgis",),
    packages=POSTGIS,
    shapes=Shapes("ST_GeomFromGeoJSON(geojson)", "gist (shape)"),
)

SUBDIVIDED = replace(
    GEOMETRY,
    name="subdivided",
    description="PostGIS geometry cut by ST_Subdivide, GiST",
    queries={
        "tag": ONCE.format(POSTGIS_PAIRS),
        # The subquery hides the point, or the prepared statement is planned again for every run.
        "holding": ONCE.format(
            "id FROM {shapes} WHERE ST_Intersects(shape, (SELECT ST_Point({lon}, {lat}, 4326)))"
        ),
        "meeting": ONCE.format("id FROM {shapes} WHERE " + MEETS),
    },
    hand_tuned=False,
    shapes=Shapes("ST_Subdivide(ST_GeomFromGeoJSON(geojson), 64)", "gist (shape)"),
    borrows=GEOMETRY.name,
)

POINT = System(
    "point",
    "core point, SP-GiST box, flat formula",
    columns="point(lon, lat) AS at",
    index="spgist (at)",
    queries={
        "radius": FROM + "at <@ box(point({west}, {south}), point({east}, {north}))"
        " AND point((at[0] - {lon}) * {cos_lat}, at[1]) <-> point(0, {lat}) <= {degrees}",
        "viewport": FROM + "at <@ box(point({west}, {south}), point({east}, {north}))",
        "nearest": NEAREST.format("point({lon}, {lat})"),
        "join": JOIN + f"t.at <@ box(p.at - point({RUN.format('p.at[1]')}, {RISE}),"
        f" p.at + point({RUN.format('p.at[1]')}, {RISE}))"
        " AND point((t.at[0] - p.at[0]) * cosd(p.at[1]), t.at[1])"
        " <-> point(0, p.at[1]) <= 0.008993",
    },
    exact=False,
    hand_tuned=True,
)

LATLON = System(
    "latlon",
    "B-tree on (lat, lon), flat formula",
    columns="lat, lon",
    index="btree (lat, lon)",
    queries={
        "radius": FROM + "lat BETWEEN {south} AND {north} AND lon BETWEEN {west} AND {east}"
        " AND point((lon - {lon}) * {cos_lat}, lat) <-> point(0, {lat}) <= {degrees}",
        "viewport": FROM + "lat BETWEEN {south} AND {north} AND lon BETWEEN {west} AND {east}",
        "join": JOIN + f"t.lat BETWEEN p.lat - {RISE} AND p.lat + {RISE}"
        f" AND t.lon BETWEEN p.lon - {RUN.format('p.lat')} AND p.lon + {RUN.format('p.lat')}"
        " AND point((t.lon - p.lon) * cosd(p.lat), t.lat) <-> point(0, p.lat) <= 0.008993",
    },
    exact=False,
    hand_tuned=True,
)

SYSTEMS = (GEOPREFIX, GEOGRAPHY, GEOMETRY, SUBDIVIDED, POINT, LATLON)
