"""Polygons with any number of vertices, round a circle of 10 degrees at (0, 0)."""

import json
import math


def _ring(vertices: int) -> list[tuple[float, float]]:
    angles = (math.tau * (i % vertices) / vertices for i in range(vertices + 1))
    return [(round(10 * math.cos(a), 7), round(10 * math.sin(a), 7)) for a in angles]


def disc_wkt(vertices: int) -> str:
    return "POLYGON(({}))".format(",".join(f"{lon} {lat}" for lon, lat in _ring(vertices)))


def disc_geojson(vertices: int) -> str:
    return json.dumps({"type": "Polygon", "coordinates": [_ring(vertices)]})
