"""What a run found, in the form that is written as JSON."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import median

import numpy as np

from bench.database import Index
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
class Results:
    points: int
    machine: str
    server: dict[str, str]
    effort: Effort
    round_trips: dict[str, Latency]
    indexes: dict[str, Index]
    layers: dict[str, str]  # how many shapes, and from where
    cases: list[Case]
