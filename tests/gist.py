"""Tables with GiST indexes, and the oracle that a search of one is held to."""

import json
import random
from collections.abc import Iterable
from typing import Any

from harness.client import Connection
from tests.shapes import GRIDS, geometry
from tests.support import FORCED, UNINDEXED, Params, plan, points, rows, settings

AWKWARD = (
    None,
    "POLYGON EMPTY",
    "GEOMETRYCOLLECTION(LINESTRING EMPTY,POINT(1 1))",
    "POINT(180 0)",
    "POINT(-180 0)",
    "POINT(180.00000005 90.00000005)",
    "POINT(540 -90)",
    "LINESTRING(179 -17,181 -16)",
    "LINESTRING(-181 -17,-179 -16)",
    "LINESTRING(179 10,-179 11)",
    "LINESTRING(-500 -60,500 60)",
    "MULTIPOINT(179.5 -16.5,-179.5 -16.5)",
    "MULTIPOINT(0 5,120 5,-120 5)",
    "POLYGON((170 -20,190 -20,190 5,170 5))",
    "POLYGON((-180 80,180 80,180 90,-180 90))",
    "POLYGON((-180 -90,180 -90,180 90,-180 90))",
    "POLYGON((0 0,1 0,0 1),(20 20,21 20,20 21))",
)
RADII = ("0", "0.01", "500", "5000", "4e4", "2e6")
ODD_RADII = (None, "NaN", "-1", "-0", "Infinity", "-Infinity", "1e300")
# With four entries on a leaf, 1,200 rows make a tree of three levels.
PADDING = "repeat('x', 1900)"


def zone_texts(count: int, seed: int = 0) -> list[str | None]:
    """The awkward shapes, then shapes that touch on grids, then short lines in awkward places."""
    rng = random.Random(seed)
    on_grids = [json.dumps(geometry(rng, GRIDS[i % len(GRIDS)])) for i in range(count // 3)]
    lines = [
        f"LINESTRING({lon!r} {lat!r},{lon + rng.gauss(0, 0.01)!r} {lat * 0.9999!r})"
        for lon, lat in points(count - len(on_grids), seed)
    ]
    return [*AWKWARD, *on_grids, *lines]


def fill(
    conn: Connection, table: str, columns: str, key: str, data: Iterable[Any], build: str
) -> None:
    """`build` is `sorted`, `inserted` or `buffered`: the three ways in which GiST makes a tree."""
    options = "WITH (buffering = on)" if build == "buffered" else ""
    index = f"CREATE INDEX {table}_gist ON {table} USING gist ({key}) INCLUDE (pad) {options}"
    conn.execute(f"CREATE TABLE {table} (id int, {columns}, pad text DEFAULT {PADDING})")
    conn.execute(f"ALTER TABLE {table} ALTER pad SET STORAGE plain")
    if build == "inserted":
        conn.execute(index)
    names = ", ".join(column.split()[0] for column in columns.split(","))
    with conn.cursor().copy(f"COPY {table} (id, {names}) FROM STDIN") as copy:
        for number, row in enumerate(data):
            copy.write_row((number, *row))
    if build != "inserted":
        conn.execute(index)
    conn.execute(f"ANALYZE {table}")


def load_zones(conn: Connection, count: int, build: str = "sorted") -> None:
    """Create `zones (id, shape)` with the index `zones_gist`."""
    texts = zone_texts(count) + [None, "POINT EMPTY"] * 40
    fill(conn, "zones", "shape zshape", "shape", ([text] for text in texts), build)


def load_reaches(conn: Connection, count: int, build: str = "sorted") -> None:
    """Create `reaches (id, at, meters)` with `reaches_gist`, an index of their circles."""
    rng = random.Random(0)
    data = [
        (f"({lon!r},{lat!r})", rng.choice(RADII if rng.random() < 0.9 else ODD_RADII))
        for lon, lat in points(count)
    ]
    fill(conn, "reaches", "at zkey, meters float8", "zcircle(at, meters)", data, build)


def assert_gist(conn: Connection, sql: str, params: Params = None) -> list[tuple[Any, ...]]:
    """Check that a GiST index is searched and gives a full scan's rows, and return them.

    Rows are compared in order if the query has one. If not, a bitmap scan is checked as well.
    """
    is_ordered = "ORDER BY" in sql

    def answer() -> list[tuple[Any, ...]]:
        found = rows(conn, sql, params)
        return found if is_ordered else sorted(found)

    with settings(conn, UNINDEXED):
        expected = answer()
    for other in ["enable_bitmapscan"] + ([] if is_ordered else ["enable_indexscan"]):
        with settings(conn, {**FORCED, other: "off"}):
            assert any(
                node.get("Index Name", "").endswith("_gist")
                and ("Order By" if is_ordered else "Index Cond") in node
                and node["Actual Loops"]
                for node in plan(conn, sql, params)
            ), f"not indexed: {sql}"
            assert answer() == expected, f"{sql} {params}"
    return expected
