"""The parts of a run, in order."""

from collections.abc import Callable

from bench.context import Bench
from bench.results import Table
from bench.sections import (
    buffers,
    clients,
    cluster,
    delivery,
    estimates,
    growth,
    joins,
    memory,
    partitions,
    points,
    postgis,
    postgis_delivery,
    queries,
    shapes,
    tenants,
    writes,
)

SECTIONS: dict[str, Callable[[Bench], list[Table]]] = {
    "queries": queries.run,
    "points": points.run,
    "shapes": shapes.run,
    "postgis": postgis.run,
    "joins": joins.run,
    "tenants": tenants.run,
    "clients": clients.run,
    "writes": writes.run,
    "estimates": estimates.run,
    "delivery": delivery.run,
    "postgis-delivery": postgis_delivery.run,
    "partitions": partitions.run,
    "memory": memory.run,
    "buffers": buffers.run,
    "growth": growth.run,
    "cluster": cluster.run,  # last, since it reorders the tables that the others share
}
