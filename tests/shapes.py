"""Seeded shapes of all seven types, on coarse grids so that they often touch."""

import json
import random
from typing import Any

from harness.client import Connection

# Origin and spacing of 7 by 7 grids: on cell edges, at two corners of the globe, and tiny.
GRIDS = ((-33.75, -33.75, 11.25), (174, 84, 1), (-180, -90, 0.5), (13.25, 52.5, 1 / 128))
KINDS = ("Point", "LineString", "Polygon")


def geometry(rng: random.Random, grid: tuple[float, float, float], depth: int = 0) -> Any:
    """A GeoJSON geometry, which is often invalid."""
    x, y, spacing = grid

    def path(length: int) -> list[list[float]]:
        return [
            [x + rng.randint(0, 6) * spacing, y + rng.randint(0, 6) * spacing]
            for _ in range(length)
        ]

    def part(kind: str) -> Any:
        if kind == "Polygon":
            rings = [path(rng.randint(3, 5)), path(3)][: rng.choice((1, 1, 2))]
            return [[*ring, ring[0]] for ring in rings]
        return path(1)[0] if kind == "Point" else path(rng.randint(2, 3))

    kind, chance = rng.choice((*KINDS, "Polygon")), rng.random()
    if chance < 0.1 and depth == 0:
        parts = [geometry(rng, grid, 1) for _ in range(2)]
        return {"type": "GeometryCollection", "geometries": parts}
    if chance < 0.4:
        return {"type": f"Multi{kind}", "coordinates": [part(kind), part(kind)]}
    return {"type": kind, "coordinates": part(kind)}


def load_shapes(conn: Connection, count: int, seed: int = 0) -> None:
    """Create `zones (id, json, shape)` with a GIN index."""
    rng = random.Random(seed)
    conn.execute("CREATE TABLE zones (id int PRIMARY KEY, json text, shape zshape)")
    with conn.cursor().copy("COPY zones FROM STDIN") as copy:
        for number in range(count):
            text = json.dumps(geometry(rng, GRIDS[number % len(GRIDS)]))
            copy.write_row((number, text, text))
    conn.execute("CREATE INDEX zones_gin ON zones USING gin (shape); ANALYZE zones")


def grid_points() -> list[tuple[float, float]]:
    """Every vertex of the grids, and the points between."""
    steps = [(i / 2, j / 2) for i in range(13) for j in range(13)]
    return [(x + i * spacing, y + j * spacing) for x, y, spacing in GRIDS for i, j in steps]
