"""Trips and buildings from Apache SpatialBench's generator, and zones that stand in for its own."""

import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from bench.context import CACHE
from bench.joins import packages
from bench.places import Floats
from bench.points import SEED
from harness.system import say

ALL_TRIPS = 6_000_000  # at SpatialBench's scale factor 1
CELLS, CELL_VERTICES = 50_000, 60
TRIPS_PER_CELL = 20  # at least, so a run with under a million trips gets fewer cells

Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Data:
    trips: Columns
    shapes: dict[str, list[bytes]]  # WKB, by table; ids count from 1


def load(count: int, regions: Sequence[str]) -> Data:
    """The first `count` trips. The zones are Voronoi cells, and then `regions`, from GeoJSON."""
    trips = _cached(f"trips-{count}", lambda: _trips(count))
    buildings = _cached("buildings", _buildings)
    cells = _cached(f"cells-{count}", lambda: _cells(trips))
    zones = _unpack(cells) + shapely.to_wkb(shapely.from_geojson(regions)).tolist()
    return Data(trips, {"buildings": _unpack(buildings), "zones": zones})


def _cached(name: str, make: Callable[[], Columns]) -> Columns:
    path = CACHE / f"spatialbench-{name}.npz"
    if not path.exists():
        say(f"Generating {path.stem}")
        columns: dict[str, Any] = make()
        np.savez(partial := path.with_suffix(".partial.npz"), **columns)
        partial.rename(path)
    with np.load(path) as file:
        return dict(file)


def _generate(table: str, *options: str) -> Any:
    """One of SpatialBench's tables, as an Arrow table."""
    with tempfile.TemporaryDirectory() as directory:
        command = [str(packages.program("spatialbench-cli")), "--scale-factor=1", *options]
        subprocess.run([*command, f"--tables={table}", f"--output-dir={directory}"], check=True)
        [path] = Path(directory).rglob("*.parquet")
        return packages.module("pyarrow.parquet").read_table(path)


def _trips(count: int) -> Columns:
    table = _generate("trip", f"--parts={ALL_TRIPS // count}", "--part=1").slice(0, count)
    trips = {
        "id": table["t_tripkey"].to_numpy().astype(np.int32),
        "distance": table["t_distance"].cast("float64").to_numpy(),
    }
    for end in ("pickup", "dropoff"):
        trips[f"{end}_time"] = table[f"t_{end}time"].to_numpy().astype("datetime64[us]")
        points = shapely.from_wkb(table[f"t_{end}loc"].to_numpy())
        # Seven decimals survive in a zkey, so every system holds the same positions.
        trips[f"{end}_lon"], trips[f"{end}_lat"] = shapely.get_coordinates(points).round(7).T
    return trips


def _buildings() -> Columns:
    return _pack(_generate("building")["b_boundary"].to_pylist())


def _cells(trips: Columns) -> Columns:
    """Cells round some of the pickups, so that they are small where trips are many."""
    pickups: Floats = np.column_stack([trips["pickup_lon"], trips["pickup_lat"]])
    count = min(len(pickups) // TRIPS_PER_CELL, CELLS)
    sites = np.random.default_rng(SEED).choice(pickups, count, replace=False)
    world = shapely.box(-180, -90, 180, 90)
    diagram = shapely.voronoi_polygons(shapely.multipoints(sites), extend_to=world)
    cells = shapely.clip_by_rect(shapely.get_parts(diagram), *world.bounds)
    # Each of about six sides is cut into a whole number of edges, which adds three.
    cells = shapely.segmentize(cells, shapely.length(cells) / (CELL_VERTICES - 3))
    return _pack(shapely.to_wkb(cells).tolist())


def _pack(values: Sequence[bytes]) -> Columns:
    ends = np.cumsum([len(value) for value in values])
    return {"bytes": np.frombuffer(b"".join(values), np.uint8), "ends": ends}


def _unpack(packed: Columns) -> list[bytes]:
    return [part.tobytes() for part in np.split(packed["bytes"], packed["ends"][:-1])]
