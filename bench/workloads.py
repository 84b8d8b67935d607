"""The questions that every system is asked, and the ratios that geoprefix aims for."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

Arguments = dict[str, float]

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


WORKLOADS = (
    Workload("1km", "radius", partial(circle, 1_000), Targets(8, 2)),
    Workload("10km", "radius", partial(circle, 10_000), Targets(3, 1.4)),
    Workload("100km", "radius", partial(circle, 100_000), Targets(3, 1.8)),
    Workload("100km-count", "radius", partial(circle, 100_000), Targets(12, 4), "count(*)"),
)

BUILD_TARGETS = Targets(geography=8)
SIZE_TARGETS = Targets(geography=3.5)
MAX_BYTES_PER_ROW = 23
