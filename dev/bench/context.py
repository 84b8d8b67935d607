"""What every section works with."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench import database
from bench.database import Connection
from bench.places import Floats
from bench.points import centres
from bench.results import Results
from bench.systems import System
from bench.timing import Effort
from bench.workloads import BY_NAME, Arguments, Workload
from harness import TARGET

OUTPUT = TARGET / "bench"
CACHE = OUTPUT / "cache"


@dataclass(frozen=True)
class JoinOptions:
    trips: int
    sides: Sequence[str]
    timeout: float  # seconds, for a query in PostgreSQL


@dataclass(frozen=True)
class Bench:
    dsn: str
    data: Path | None
    places: Floats
    points: Floats
    systems: Sequence[System]
    workloads: Sequence[Workload]
    rows: Sequence[str]  # the chosen ones, of those timed inside the server
    effort: Effort
    joins: JoinOptions
    results: Results

    def connect(self) -> Connection:
        return database.connect(self.dsn, len(self.points))

    def among(self, *systems: System) -> list[System]:
        """Those that were chosen for this run."""
        return [system for system in systems if system in self.systems]

    def named(self, *workloads: str) -> list[Workload]:
        """Those that were chosen for this run."""
        return [BY_NAME[name] for name in workloads if BY_NAME[name] in self.workloads]

    def load(self, conn: Connection, *systems: System) -> None:
        """Make the systems' tables of points on first use, and warm them."""
        sizes = self.results.index_bytes_per_row
        for system in systems:
            if (name := system.borrows or system.name) not in sizes:
                sizes[name] = database.ensure_points(conn, system, self.points)
        for system in systems:
            database.warm(conn, system.table)
        conn.execute("CHECKPOINT")

    def queries(self, workload: Workload, stream: str, count: int) -> list[Arguments]:
        drawn = centres(self.points, count, f"{workload.name} {stream}")
        return [workload.arguments(lon, lat) for lon, lat in drawn.tolist()]


def able(systems: Sequence[System], workload: Workload) -> list[System]:
    return [system for system in systems if workload.query in system.queries]
