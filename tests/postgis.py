"""PostGIS's conditions that an index on `zkey_postgis` serves, and the oracle they are held to."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import psycopg
import pytest

from harness.client import Connection
from tests.support import FORCED, UNINDEXED, Connect, rows


@dataclass(frozen=True)
class Forms:
    """What can be asked of one of PostGIS's types. The two `{}` are operands, in either order."""

    relations: tuple[str, ...]
    distances: tuple[str, ...]
    dwithins: dict[str, str]
    """Each takes a radius `{r}`, and comes with the distance that it limits."""


FORMS = {
    "geography": Forms(
        ("ST_Intersects({}, {})", "ST_Covers({}, {})", "ST_CoveredBy({}, {})"),
        ("ST_Distance({}, {})", "ST_Distance({}, {}, false)", "({} <-> {})"),
        {
            "ST_DWithin({}, {}, {r})": "ST_Distance({}, {})",
            "ST_DWithin({}, {}, {r}, false)": "ST_Distance({}, {}, false)",
        },
    ),
    "geometry": Forms(
        (
            *(f"({{}} {operator} {{}})" for operator in ("&&", "@", "~")),
            *(
                f"ST_{name}({{}}, {{}})"
                for name in ("Intersects", "Within", "Contains", "Covers", "CoveredBy")
            ),
        ),
        (
            "ST_Distance({}, {})",
            "({} <-> {})",
            "ST_DistanceSphere({}, {})",
            "ST_DistanceSpheroid({}, {}, 'SPHEROID[\"WGS 84\",6378137,298.257223563]')",
        ),
        {"ST_DWithin({}, {}, {r})": "ST_Distance({}, {})"},
    ),
}
# Each way to name a column of `load`'s table, with the type that it then has.
SUBJECTS = {
    "geom": "geometry",
    "geog": "geography",
    "geom::geography": "geography",
    "geog::geometry": "geometry",
}
COMPARISONS = ("{d} < {r}", "{d} <= {r}", "{r} > {d}", "{r} >= {d}")


@pytest.fixture(name="template")
def template_fixture(postgis_template: str) -> str:
    """A module that imports this has PostGIS in each test's database."""
    return postgis_template


def literal(wkt: str, type_name: str) -> str:
    return f"'{'' if wkt.startswith('SRID') else 'SRID=4326;'}{wkt}'::{type_name}"


def load(conn: Connection, wkts: Iterable[str]) -> None:
    """Create `t (id, geom, geog)`, with each value as both types, and an index on each."""
    conn.execute(
        """DROP TABLE IF EXISTS t; CREATE TABLE t (id serial, geom geometry, geog geography);
           CREATE INDEX ON t (zkey_postgis(geom)); CREATE INDEX ON t (zkey_postgis(geog))"""
    )
    insert = """INSERT INTO t (geom, geog) SELECT g, g::geography
                FROM unnest(%s::text[]) wkt, ST_SetSRID(wkt::geometry, 4326) g"""
    conn.execute(insert, [list(wkts)])
    conn.execute("INSERT INTO t DEFAULT VALUES")
    conn.execute("VACUUM t")


def both_orders(form: str, subject: str, other: str, radius: str = "") -> list[str]:
    return [form.format(a, b, r=radius) for a, b in ((subject, other), (other, subject))]


def conditions(subject: str, type_name: str, other: str, radii: Iterable[str]) -> Iterator[str]:
    """Every condition on a subject, with the operands in either order."""
    forms, comparisons = FORMS[type_name], itertools.cycle(COMPARISONS)
    for form in forms.relations:
        yield from both_orders(form, subject, other)
    for radius in (f"'{radius}'::float8" for radius in radii):
        for form in forms.dwithins:
            yield from both_orders(form, subject, other, radius)
        for form in forms.distances:
            for distance in both_orders(form, subject, other):
                yield next(comparisons).format(d=distance, r=radius)


Outcome = list[str] | str


def outcome(conn: Connection, sql: str) -> Outcome:
    """A query's rows, or the SQLSTATE of its error, whose text may depend on which row is first."""
    try:
        return [repr(row) for row in rows(conn, sql)]
    except (psycopg.InternalError, psycopg.DataError, psycopg.NotSupportedError) as error:
        return f"{error.sqlstate}"


class Judge:
    """Runs queries through the index and as full scans, and notes each difference."""

    def __init__(self, connect: Connect, unreliable: str | None = None) -> None:
        """Queries that match the pattern `unreliable` are run, but not compared."""
        self.unreliable = unreliable
        self.indexed, self.full = connect(), connect()
        for conn, chosen in ((self.indexed, FORCED), (self.full, UNINDEXED | {"jit": "off"})):
            conn.execute("; ".join(f"SET {name} = {setting}" for name, setting in chosen.items()))
            conn.execute("SET client_min_messages = error")
        self.faults: list[str] = []
        self.with_rows = 0
        self.has_polygon_rows = False

    def compare(self, sql: str, served_by: str) -> tuple[Outcome, Outcome]:
        found, expected = outcome(self.indexed, sql), outcome(self.full, sql)
        plan = outcome(self.indexed, f"EXPLAIN {sql}")
        # An operand that PostGIS refuses to read is refused before there is a plan.
        if served_by not in str(plan) and plan != expected:
            self.faults.append(f"not indexed: {sql}")
        self.with_rows += bool(expected) and isinstance(expected, list)
        is_reliable = not (self.unreliable and re.search(self.unreliable, sql))
        # This takes a polygon's flat box for a box in space, whose heights it reads uninitialised.
        is_random = "ST_DistanceSpheroid" in sql and (self.has_polygon_rows or "POLYGON" in sql)
        return found, expected if is_reliable and not is_random else found

    def search(self, condition: str) -> None:
        sql = f"SELECT id FROM t WHERE {condition}"
        found, expected = self.compare(sql, "Region Cond")
        if isinstance(found, str) or isinstance(expected, str):
            if found != expected:
                self.faults.append(f"{sql}: {found!s:.40}, not {expected!s:.40}")
        elif sorted(found) != sorted(expected):
            extra, lost = sorted({*found} - {*expected}), sorted({*expected} - {*found})
            self.faults.append(
                f"{sql}: extra {extra[:3]} ({len(extra)}), lost {lost[:3]} ({len(lost)})"
            )

    def order(self, distance: str, limit: int, where: str = "true") -> None:
        """Rows that tie may come in any order, so the distances are what is compared."""
        sql = f"SELECT {distance} FROM t WHERE {where} ORDER BY 1 LIMIT {limit}"
        self.indexed.execute("SET enable_sort = off")
        found, expected = self.compare(sql, "Nearest To")
        if found != expected:
            pairs = enumerate(itertools.zip_longest(found, expected))
            at = next(i for i, (a, b) in pairs if a != b)
            self.faults.append(f"{sql}: at {at}, {found[at : at + 3]}, not {expected[at : at + 3]}")

    def verdict(self) -> None:
        assert not self.faults, f"{len(self.faults)} differ:\n" + "\n".join(self.faults[:40])
        assert self.with_rows
