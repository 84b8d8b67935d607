"""The shapes to search, as GeoJSON that every system reads alike."""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench import atlas
from bench.database import Connection
from bench.places import Floats
from bench.points import SEED
from bench.workloads import COUNTRIES

# About the number and detail of Natural Earth's 1:50m urban areas.
STAND_INS, CORNERS = 2_000, 16


@dataclass(frozen=True)
class Layer:
    geometries: list[str]
    source: str


def load(conn: Connection, name: str, data: Path | None, cache: Path, places: Floats) -> Layer:
    if data and (path := data / f"{name}.geojson.gz").exists():
        features = json.loads(gzip.decompress(path.read_bytes()))["features"]
        return Layer([json.dumps(f["geometry"]) for f in features if f["geometry"]], path.name)
    if name == COUNTRIES:
        return Layer(atlas.countries(conn, cache), f"{atlas.PACKAGE} {atlas.VERSION}")
    return Layer(_stand_ins(places), "**generated** around the largest places")


def _stand_ins(places: Floats) -> list[str]:
    """Ragged stars, which can't cross themselves. A larger place gets a wider one."""
    rng = np.random.default_rng(SEED)
    angles = np.linspace(0, 2 * np.pi, CORNERS, endpoint=False)
    geometries = []
    for lon, lat, population in places[np.argsort(-places[:, 2], kind="stable")[:STAND_INS]]:
        radii = np.sqrt(population) / 7_000 * rng.uniform(0.4, 1.2, CORNERS)  # degrees
        east, north = radii * np.cos(angles) / np.cos(np.radians(lat)), radii * np.sin(angles)
        ring = np.column_stack([lon + east, lat + north]).clip((-180, -90), (180, 90)).tolist()
        geometries.append(json.dumps({"type": "Polygon", "coordinates": [[*ring, ring[0]]]}))
    return geometries
