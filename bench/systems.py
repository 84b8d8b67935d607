"""The systems compared, each written as its own expert would."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class System:
    name: str
    description: str
    columns: str  # the table's location, from lon and lat
    index: str
    queries: Mapping[str, str]  # fields: {select}, {table} and a workload's arguments
    exact: bool  # gives the geodesic answer on WGS84
    hand_tuned: bool = False
    extensions: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()  # Debian's names; {version} is PostgreSQL's

    @property
    def table(self) -> str:
        # The bare name could hide a type, such as geography.
        return f"{self.name}_points"


POSTGIS = ("postgresql-{version}-postgis-3",)
FROM = "SELECT {select} FROM {table} WHERE "

GEOPREFIX = System(
    "geoprefix",
    "zkey, B-tree",
    columns="zkey(lon, lat) AS at",
    index="btree (at)",
    queries={"radius": FROM + "zkey_dwithin(at, zkey({lon}, {lat}), {meters})"},
    exact=True,
    extensions=("geoprefix",),
)

GEOGRAPHY = System(
    "geography",
    "PostGIS geography, GiST",
    columns="ST_Point(lon, lat)::geography(Point, 4326) AS at",
    index="gist (at)",
    queries={"radius": FROM + "ST_DWithin(at, ST_Point({lon}, {lat})::geography, {meters})"},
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
        " AND ST_DWithin(at::geography, ST_Point({lon}, {lat})::geography, {meters})"
    },
    exact=True,
    hand_tuned=True,
    extensions=("postgis",),
    packages=POSTGIS,
)

POINT = System(
    "point",
    "core point, SP-GiST box, flat formula",
    columns="point(lon, lat) AS at",
    index="spgist (at)",
    queries={
        "radius": FROM + "at <@ box(point({west}, {south}), point({east}, {north}))"
        " AND point((at[0] - {lon}) * {cos_lat}, at[1]) <-> point(0, {lat}) <= {degrees}"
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
        " AND point((lon - {lon}) * {cos_lat}, lat) <-> point(0, {lat}) <= {degrees}"
    },
    exact=False,
    hand_tuned=True,
)

SYSTEMS = (GEOPREFIX, GEOGRAPHY, GEOMETRY, POINT, LATLON)
