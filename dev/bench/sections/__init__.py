"""The parts of a run, in order."""

from collections.abc import Callable

from bench.context import Bench
from bench.results import Table
from bench.sections import (
    clients,
    delivery,
    growth,
    joins,
    points,
    postgis,
    postgis_delivery,
    queries,
    shapes,
    tenants,
    writes,
    zones,
)

SECTIONS: dict[str, Callable[[Bench], list[Table]]] = {
    "queries": queries.run,
    "points": points.run,
    "shapes": shapes.run,
    "postgis": postgis.run,
    "joins": joins.run,
    "tenants": tenants.run,
    "zones": zones.run,
    "clients": clients.run,
    "writes": writes.run,
    "delivery": delivery.run,
    "postgis-delivery": postgis_delivery.run,
    "growth": growth.run,
}
