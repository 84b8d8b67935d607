"""The questions that every system is asked, and the ratios that geoprefix aims for."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

Arguments = dict[str, float]

BATCHES, BATCH_ROWS = 20, 1_000  # of points to join with the whole table

METERS_PER_DEGREE = 111_195.08  # on the mean sphere
LEAST_METERS_PER_DEGREE = 110_574.0  # of latitude on WGS84, at the equator


@dataclass(frozen=True)
class Targets:
    """How many times better geoprefix should be than each group of peers."""

    geography: float | None = None
    hand_tuned: float | None = None


@dataclass(frozen=True)
class Workload:
    name: str
    query: str  # a key of System.queries; a system without it sits the workload out
    arguments: Callable[[float, float], Arguments]  # the template's fields for a centre
    targets: Targets
    select: str = "count(id)"  # visits the heap, unlike count(*)
    identity: str = "id"  # selected instead, to compare the systems' rows
    oracle: str | None = None  # the peers' query to compare with, if the timed one is inexact
    slow: bool = False  # takes long enough that a few runs will do


def circle(meters: float, lon: float, lat: float) -> Arguments:
    """A circle, with the box and scale that hand-tuned peers get from the client, untimed."""
    rise = meters / LEAST_METERS_PER_DEGREE
    run = rise / math.cos(math.radians(min(abs(lat) + rise, 90)))
    # One box can't wrap, so at a pole or the antimeridian it takes the whole band.
    west, east = (lon - run, lon + run) if abs(lon) + run <= 180 else (-180, 180)
    return {
        "lon": lon,
        "lat": lat,
        "meters": meters,
        "west": west,
        "south": max(lat - rise, -90),
        "east": east,
        "north": min(lat + rise, 90),
        "cos_lat": math.cos(math.radians(lat)),
        "degrees": meters / METERS_PER_DEGREE,
    }


def viewport(lon: float, lat: float) -> Arguments:
    """A map of a city and its surroundings, which holds about 1,000 points of a million."""
    sides = {"west": lon - 0.75, "south": lat - 0.45, "east": lon + 0.75, "north": lat + 0.45}
    return {side: round(min(max(degrees, -180), 180), 7) for side, degrees in sides.items()}


def batch(lon: float, _lat: float) -> Arguments:
    """A batch of points, picked by a centre's last digits."""
    return {"batch": round(lon * 1e7) % BATCHES}


WORKLOADS = (
    Workload("1km", "radius", partial(circle, 1_000), Targets(8, 2)),
    Workload("10km", "radius", partial(circle, 10_000), Targets(3, 1.4)),
    Workload("100km", "radius", partial(circle, 100_000), Targets(3, 1.8)),
    Workload("100km-count", "radius", partial(circle, 100_000), Targets(12, 4), "count(*)"),
    Workload(
        "nearest", "nearest", partial(circle, 0), Targets(12, 1), "id", oracle="exact nearest"
    ),
    Workload("join", "join", batch, Targets(10, 2), "count(t.id)", "p.id, t.id", slow=True),
    Workload("viewport", "viewport", viewport, Targets(None, 1.2), oracle="exact viewport"),
)

BUILD_TARGETS = Targets(geography=8)
SIZE_TARGETS = Targets(geography=3.5)
MAX_BYTES_PER_ROW = 23
