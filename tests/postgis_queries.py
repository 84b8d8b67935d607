"""Seeded queries in PostGIS's forms, in the statements that `tests.queries` makes."""

import json
import math
import re
from itertools import combinations

import shapely

from harness.client import Connection
from tests import queries
from tests.postgis import COMPARISONS, FORMS, literal
from tests.queries import HOUR, KINDS, PERIODS, TENANTS, Generator, Table
from tests.shapes import geometry
from tests.support import Point

Subject = tuple[str, str]
"""The indexed column, perhaps cast, and its type."""

GEOM, GEOG = "zkey_postgis({t}.geom)", "zkey_postgis({t}.geog)"
TABLES = (
    Table("of_geometry", "(zkey_postgis(geom))", GEOM),
    Table("of_geography", "(zkey_postgis(geog))", GEOG),
    Table("gis_descending", "(zkey_postgis(geom) DESC)", GEOM),
    Table("gis_covering", "(zkey_postgis(geog)) INCLUDE (id, kind)", GEOG),
    Table("gis_composite", "(tenant, zkey_postgis(geom))", GEOM, TENANTS),
    Table("gis_wide", "(kind DESC, zkey_postgis(geog), id)", GEOG, KINDS),
    Table("gis_hourly", f"({HOUR}, zkey_postgis(geog))", GEOG, PERIODS),
    Table("gis_partial", "(zkey_postgis(geog)) WHERE kind = 'cafe'", GEOG, ("{t}.kind = 'cafe'",)),
    Table("gis_hashed", "(zkey_postgis(geom))", GEOM, partitioning="HASH (tenant)"),
)


def create(conn: Connection, seed: int) -> list[Point]:
    """Create `TABLES` beside the others. Some of their values have no key of their own."""
    places = queries.create(conn, seed)
    conn.execute(
        """
        SET client_min_messages = error;
        ALTER TABLE source ADD geom geometry, ADD geog geography;
        UPDATE source SET geom = ST_SetSRID(CASE id % 97
            WHEN 5 THEN ST_MakeLine(ST_Point(lon, lat), ST_Point(lon * 0.99, lat * 0.98 + 0.1))
            WHEN 6 THEN 'POINT EMPTY'
            WHEN 7 THEN ST_MakePoint(lon, lat, 100)
            WHEN 8 THEN ST_Point(lon + 360, lat)
            ELSE ST_Point(lon, lat) END, 4326);
        UPDATE source SET geog = geom;
        ALTER TABLE q ADD geom geometry, ADD geog geography;
        UPDATE q SET (geom, geog) = (SELECT geom, geog FROM source WHERE id = q.id);
        """
    )
    for table in TABLES:
        queries.copy_source(conn, table, queries.HASHED if table.partitioning else [])
    return places


def is_on_globe(form: str, type_name: str) -> bool:
    return type_name == "geography" or "Spher" in form


def has_polar_twins(shape: shapely.Geometry) -> bool:
    """Whether two vertices beside a pole are under a millimetre apart.

    From its second row on, PostGIS's full scan may then put any place at distance 0.
    """
    polar = {(lon, lat) for lon, lat in shapely.get_coordinates(shape) if abs(lat) > 89.99}
    return any(
        math.hypot((a[0] - b[0]) * math.cos(math.radians(a[1])), a[1] - b[1]) < 1e-8
        for a, b in combinations(polar, 2)
    )


class PostgisGenerator(Generator):
    drawn = TABLES
    moved = ("geom", "geog")

    def subject(self, table: Table) -> Subject:
        column, own, other = (
            ("t.geom", "geometry", "geography")
            if table.key == GEOM
            else ("t.geog", "geography", "geometry")
        )
        return (f"{column}::{other}", other) if self.chance(0.25) else (column, own)

    def wkt(self, form: str, on_globe: bool, points: float) -> str:
        """A value that PostGIS takes in this form. `test_postgis_rows.py` has those it doesn't.

        With one that it refuses, the order of a query's conditions would decide whether it fails.
        """
        lon, lat = self.place()
        if self.chance(0.03):
            return self.pick("POINT EMPTY", f"POINT({lon + 360} {lat})", f"POINT({lon} {lat} 9)")
        if self.chance(points):
            return f"POINT({lon!r} {lat!r})"
        size = 10 ** self.rng.uniform(-5, 1.8)
        west = max(-180, min(180 - size, lon - self.rng.choice((0, size / 2))))
        south = max(-90, min(90 - size, lat - self.rng.choice((0, size / 2))))
        if on_globe:
            # PostGIS can put the exact antipode of a polygon's boundary inside the polygon.
            west, south = (v - (v or 1) * self.rng.uniform(1e-8, 1e-7) for v in (west, south))
        if "Spheroid" in form:
            # Its distance to a polygon depends on memory that PostGIS never initialised.
            return f"LINESTRING({west!r} {south!r}, {west + size!r} {south + size / 3!r})"
        box = shapely.box(west, south, west + size, south + size)
        if self.chance(0.4) and not (on_globe and has_polar_twins(box)):
            return str(box)
        takes_collections = re.search(r"DWithin|Distance\(|<->", form)
        while True:
            shape = shapely.from_geojson(json.dumps(geometry(self.rng, (west, south, size / 7))))
            if on_globe and has_polar_twins(shape):
                continue
            if shape.is_valid and (takes_collections or shape.geom_type != "GeometryCollection"):
                return str(shape)

    def call(self, form: str, subject: Subject, outer: str | None, radius: str = "") -> str:
        """A form, on the subject and another operand in either order."""
        column, type_name = subject
        of_q = type_name[:4]
        if outer:
            other = f"{outer}.{of_q}"
        elif self.chance(0.05):
            other = self.pick(
                f"NULL::{type_name}", f"(SELECT {of_q} FROM q WHERE id = {self.q_id()})"
            )
        else:
            points = 0.2 if form in FORMS[type_name].relations else 0.75
            other = literal(self.wkt(form, is_on_globe(form, type_name), points), type_name)
        return form.format(*self.rng.sample((column, other), 2), r=radius)

    def region(self, table: Table, outer: str | None) -> str:
        subject, outer = self.subject(table), outer if self.chance(0.9) else None
        forms = FORMS[subject[1]]
        if self.chance(0.35):
            return self.call(self.pick(*forms.relations), subject, outer)
        form = self.pick(*forms.dwithins) if self.chance(0.5) else self.pick(*forms.distances)
        radius = f"{outer}.r" if outer and self.chance(0.5) else self.radius(1, 7)
        if not is_on_globe(form, subject[1]):
            # On the plane, a negative radius is an error.
            radius = f"abs({radius} / 1e5)"
        elif "{r}" in form:
            # Given a far larger one and a line, PostGIS measures between uninitialized points.
            radius = radius.replace("Infinity", "1e30")
        call = self.call(form, subject, outer, radius)
        return call if "{r}" in form else self.pick(*COMPARISONS).format(d=call, r=radius)

    def distance(self, table: Table, outer: str | None) -> str:
        subject = self.subject(table)
        return self.call(self.pick(*FORMS[subject[1]].distances), subject, outer)

    def shown(self, distance: str) -> tuple[str, str]:
        """The last digit of a distance to a line depends on what PostGIS has cached."""
        return f"{distance}::float4", distance

    def plain_query(self) -> tuple[str, bool]:
        table, form = self.rng.choice(self.drawn), self.rng.random()
        if form < 0.3:
            return self.ordered(table), True
        if form < 0.65:
            kinds = (
                self.join,
                self.join,
                self.aggregated,
                self.aggregated_for_each,
                self.run_again,
            )
            return self.rng.choice(kinds)(table), False
        columns = self.pick("t.id", "t.*", "count(*)", "t.id, t.kind")
        return f"SELECT {columns} FROM {table.name} t WHERE {self.where(table)}", False
