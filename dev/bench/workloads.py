"""The questions that every system is asked, and the ratios that geoprefix aims for."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

Arguments = dict[str, float]

BATCHES, BATCH_ROWS = 20, 1_000  # of points to join with the whole table
COUNTRIES, URBAN_AREAS = "countries", "urban_areas"  # the layers of shapes

MODES = ("prepared", "unprepared")
SCAN = "Custom Scan (GeoprefixScan)"

METERS_PER_DEGREE = 111_195.08  # on the mean sphere
LEAST_METERS_PER_DEGREE = 110_574.0  # of latitude on WGS84, at the equator


@dataclass(frozen=True)
class Targets:
    """How many times better geoprefix should be than each group of peers."""

    geography: float | None = None
    hand_tuned: float | None = None
    geometry: float | None = None
    subdivided: float | None = None


class Pace(Enum):
    FAST = auto()
    SLOW = auto()  # a few queries make a turn
    BULK = auto()  # takes seconds, so one query makes a turn, and the rounds are few


@dataclass(frozen=True)
class Workload:
    name: str
    query: str  # a key of System.queries; a system without it sits the workload out
    arguments: Callable[[float, float], Arguments]  # the template's fields for a centre
    targets: Targets
    select: str = "count(id)"  # visits the heap, unlike count(*)
    identity: str = "id"  # selected instead, to compare the systems' rows
    oracle: str | None = None  # the peers' query to compare with, if the timed one is inexact
    pace: Pace = Pace.FAST
    layer: str | None = None  # the shapes that it searches
    plan: str = SCAN  # shows that geoprefix used its index

    @property
    def modes(self) -> tuple[str, ...]:
        # Beside seconds of work, planning is nothing.
        return ("unprepared",) if self.pace is Pace.BULK else MODES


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


def box(width: float, height: float, lon: float, lat: float) -> Arguments:
    """A box of so many degrees, cut off at the edges of the map."""
    return {
        "west": round(max(lon - width / 2, -180), 7),
        "south": round(max(lat - height / 2, -90), 7),
        "east": round(min(lon + width / 2, 180), 7),
        "north": round(min(lat + height / 2, 90), 7),
    }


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
    Workload("join", "join", batch, Targets(10, 2), "count(t.id)", "p.id, t.id", pace=Pace.SLOW),
    # A city and its surroundings: about 1,000 points of a million.
    Workload(
        "viewport", "viewport", partial(box, 1.5, 0.9), Targets(None, 1.2), oracle="exact viewport"
    ),
    Workload(
        "tag",
        "tag",
        lambda _lon, _lat: {},
        Targets(geometry=15, subdivided=2),
        identity="id, country",
        pace=Pace.BULK,
        layer=COUNTRIES,
    ),
    Workload(
        "country",
        "holding",
        partial(circle, 0),
        Targets(geometry=50, subdivided=1),
        "id",
        layer=COUNTRIES,
        plan="geoprefix_countries_index",
    ),
    Workload(
        "urban",
        "meeting",
        partial(box, 1, 1),
        Targets(geometry=1),
        layer=URBAN_AREAS,
        plan="geoprefix_urban_areas_index",
    ),
)
BY_NAME = {workload.name: workload for workload in WORKLOADS}

BUILD_TARGETS = Targets(geography=8)
SIZE_TARGETS = Targets(geography=3.5)
MAX_BYTES_PER_ROW = 23
GROWTH = 10  # times as many points
MAX_GROWTH_SLOWDOWN = 1.5  # for a query that returns the same rows
MAX_GROWTH_COST = 15  # in time and memory, for one whose input grows
