"""What a run found, in the form that is written as JSON."""

from __future__ import annotations

from dataclasses import dataclass, field
from statistics import median

import numpy as np

from bench.timing import Effort, Rounds
from bench.workloads import Targets


@dataclass(frozen=True)
class Latency:
    median_us: float
    mean_us: float
    p99_us: float
    queries: int

    @classmethod
    def of(cls, rounds: Rounds) -> Latency:
        times = np.concatenate(rounds)
        p50, p99 = np.percentile(times, [50, 99])
        return cls(float(p50), float(times.mean()), float(p99), len(times))


@dataclass(frozen=True)
class Ratio:
    """How many times better geoprefix is than a peer, over the rounds."""

    median: float
    min: float
    max: float

    @classmethod
    def of(cls, ratios: list[float]) -> Ratio:
        return cls(median(ratios), min(ratios), max(ratios))


@dataclass(frozen=True)
class Case:
    workload: str
    layer: str | None
    mode: str
    rounds: int
    median_rows: float
    mean_rows: float
    targets: Targets
    latencies: dict[str, Latency]
    ratios: dict[str, Ratio]
    plans: dict[str, str]


@dataclass(frozen=True)
class Judged:
    """A figure that may be marked as a loss or a miss."""

    value: float | Ratio
    verdict: str

    @classmethod
    def at_least(cls, ratio: Ratio, target: float | None = None) -> Judged:
        missed = target is not None and ratio.median < target
        is_loss = ratio.median < 1 and (missed or target is None)
        return cls(ratio, "loss" if is_loss else "miss" * missed)

    @classmethod
    def at_most(cls, value: float | Ratio, target: float) -> Judged:
        return cls(value, "miss" * ((value.median if isinstance(value, Ratio) else value) > target))


Figure = str | float | Ratio | Judged | None
Cell = Figure | tuple[Figure, ...]


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Cell]]
    note: str


@dataclass
class Results:
    """Filled in as the sections finish."""

    points: int
    machine: str
    server: dict[str, str]
    effort: Effort
    index_bytes_per_row: dict[str, float] = field(default_factory=dict)  # by system
    cases: list[Case] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)  # by section
