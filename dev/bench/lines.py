"""Seeded roads, and real or generated rivers."""

import gzip
import json
from pathlib import Path

import numpy as np

from bench.layers import Layer
from bench.places import Floats
from bench.points import SEED
from bench.workloads import METERS_PER_DEGREE

RIVERS = 11
RIVER_VERTICES, RIVER_STEP = 300, 9_000  # metres; about those of a long river at 1:50m
ROAD_STEP = 100  # metres


def roads(starts: Floats) -> list[str]:
    """Lines of 3 to 8 vertices as WKT, one from each start."""
    rng = np.random.default_rng(SEED)
    walks = _walks(rng, starts, 8, ROAD_STEP).tolist()
    return [
        f"LINESTRING({','.join(f'{lon:.7f} {lat:.7f}' for lon, lat in walk[:vertices])})"
        for walk, vertices in zip(walks, rng.integers(3, 9, len(starts)).tolist(), strict=True)
    ]


def rivers(data: Path | None, points: Floats) -> Layer:
    """The file's most detailed rivers, or else winding lines that start at the first points."""
    if data and (path := data / "rivers.geojson.gz").exists():
        features = json.loads(gzip.decompress(path.read_bytes()))["features"]
        geometries = [json.dumps(f["geometry"]) for f in features if f["geometry"]]
        return Layer(sorted(geometries, key=len)[-RIVERS:], f"the most detailed of {path.name}")
    walks = _walks(np.random.default_rng(SEED), points[:RIVERS], RIVER_VERTICES, RIVER_STEP)
    lines = [json.dumps({"type": "LineString", "coordinates": walk}) for walk in walks.tolist()]
    return Layer(lines, "**generated**")


def _walks(rng: np.random.Generator, starts: Floats, vertices: int, meters: float) -> Floats:
    """Random walks that turn a little at each step, indexed by walk, vertex and coordinate."""
    steps = (len(starts), vertices - 1)
    bearing = rng.uniform(0, 2 * np.pi, (len(starts), 1)) + rng.normal(0, 0.4, steps).cumsum(axis=1)
    degrees = rng.uniform(0.7, 1.3, steps) * meters / METERS_PER_DEGREE
    east = degrees * np.sin(bearing) / np.cos(np.radians(starts[:, 1:]))
    moves = np.stack([east, degrees * np.cos(bearing)], axis=2)
    walks: Floats = np.concatenate([starts[:, np.newaxis], moves], axis=1).cumsum(axis=1)
    return walks.clip((-180, -90), (180, 90)).round(7)
