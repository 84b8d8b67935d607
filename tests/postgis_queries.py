"""Seeded queries in PostGIS's forms, in the statements that `tests.queries` makes."""

import json

import shapely

from harness.client import Connection
from tests import queries
from tests.postgis import COMPARISONS, FORMS, literal
from tests.queries import KINDS, TENANTS, Generator, Table
from tests.shapes import geometry
from tests.support import Point

GEOM, GEOG = "zkey_postgis({t}.geom)", "zkey_postgis({t}.geog)"
TABLES = (
    Table("of_geometry", "(zkey_postgis(geom))", GEOM),
    Table("of_geography", "(zkey_postgis(geog))", GEOG),
    Table("gis_descending", "(zkey_postgis(geom) DESC)", GEOM),
    Table("gis_covering", "(zkey_postgis(geog)) INCLUDE (id, kind)", GEOG),
    Table("gis_composite", "(tenant, zkey_postgis(geom))", GEOM, TENANTS),
    Table("gis_wide", "(kind DESC, zkey_postgis(geog), id)", GEOG, KINDS),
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


class PostgisGenerator(Generator):
    drawn = TABLES
    moved = ("geom", "geog")

    def subject(self, table: Table) -> tuple[str, str]:
        """The indexed column, perhaps cast, and its type."""
        column, own, other = (
            ("t.geom", "geometry", "geography")
            if table.key == GEOM
            else ("t.geog", "geography", "geometry")
        )
        return (f"{column}::{other}", other) if self.chance(0.25) else (column, own)

    def wkt(self, points: float) -> str:
        lon, lat = self.place()
        if self.chance(0.03):
            return self.pick("POINT EMPTY", f"POINT({lon + 360} {lat})", f"POINT({lon} {lat} 9)")
        if self.chance(points):
            return f"POINT({lon!r} {lat!r})"
        size = 10 ** self.rng.uniform(-5, 1.8)
        west = max(-180, min(180 - size, lon - self.rng.choice((0, size / 2))))
        south = max(-90, min(90 - size, lat - self.rng.choice((0, size / 2))))
        if self.chance(0.4):
            return str(shapely.box(west, south, west + size, south + size))
        grid = (west, south, size / 7)
        return str(shapely.from_geojson(json.dumps(geometry(self.rng, grid))))

    def operand(self, type_name: str, outer: str | None, points: float) -> str:
        column = type_name[:4]
        if outer:
            return f"{outer}.{column}"
        if self.chance(0.05):
            return self.pick(
                f"NULL::{type_name}", f"(SELECT {column} FROM q WHERE id = {self.q_id()})"
            )
        return literal(self.wkt(points), type_name)

    def either_way(self, form: str, subject: str, other: str, radius: str = "") -> str:
        if "Spheroid" in form and "COLLECTION" in other:
            # PostGIS refuses a collection here.
            other = f"ST_Points({other})"
        return form.format(*self.rng.sample((subject, other), 2), r=radius)

    def region(self, table: Table, outer: str | None) -> str:
        (subject, type_name), outer = self.subject(table), outer if self.chance(0.9) else None
        forms = FORMS[type_name]
        if self.chance(0.35):
            other = self.operand(type_name, outer, 0.2)
            return self.either_way(self.pick(*forms.relations), subject, other)
        form = self.pick(*forms.dwithins) if self.chance(0.5) else self.pick(*forms.distances)
        in_degrees = type_name == "geometry" and "Spher" not in form
        radius = f"{outer}.r" if outer and self.chance(0.5) else self.radius(1, 7)
        if in_degrees:
            # On the plane, a negative radius is an error.
            radius = f"abs({radius} / 1e5)"
        call = self.either_way(form, subject, self.operand(type_name, outer, 0.75), radius)
        return call if "{r}" in form else self.pick(*COMPARISONS).format(d=call, r=radius)

    def distance(self, table: Table, outer: str | None) -> str:
        subject, type_name = self.subject(table)
        other = self.operand(type_name, outer, 0.9)
        return self.either_way(self.pick(*FORMS[type_name].distances), subject, other)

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
