"""Systems take turns in rounds, so that a machine's slow spells fall on all of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from statistics import fmean, median

from bench.statement import Statement
from bench.workloads import Arguments, Pace

Rounds = list[list[float]]  # microseconds, by round and then by query

MAX_QUERIES = 2_000  # in a turn
LONG_TURN_SECONDS = 10  # a system that takes longer sits out the remaining rounds


@dataclass(frozen=True)
class Effort:
    checks: int
    rounds: int
    turn_seconds: float
    min_queries: int  # in a turn, however slow the system; also the warm-up's length

    def at(self, pace: Pace) -> "Effort":
        if pace is Pace.BULK:
            return Effort(checks=1, rounds=min(self.rounds, 3), turn_seconds=0, min_queries=1)
        if pace is Pace.SLOW:
            return replace(self, checks=1, rounds=min(self.rounds, 3), min_queries=2)
        return self


FULL = Effort(checks=20, rounds=5, turn_seconds=0.2, min_queries=16)
QUICK = Effort(checks=6, rounds=3, turn_seconds=0.05, min_queries=8)


def measure(
    statements: Mapping[str, Statement],
    draw: Callable[[str, int], list[Arguments]],
    effort: Effort,
) -> dict[str, Rounds]:
    """Each round draws new queries, and each system runs as many of the first as fit its turn."""
    warm_up = draw("warm-up", effort.min_queries)
    counts = dict.fromkeys(statements, effort.min_queries)
    # With no turn to fill, the check of the rows is warm-up enough.
    if effort.turn_seconds:
        for name, statement in statements.items():
            # The first run is left out: it may load a library.
            mean = fmean(turn(statement, warm_up[: counts[name] + 1])[1:])
            counts[name] = min(
                max(int(effort.turn_seconds * 1e6 / mean), counts[name]), MAX_QUERIES
            )

    names = list(statements)
    times: dict[str, Rounds] = {name: [] for name in names}
    for number in range(effort.rounds):
        queries = draw(f"round {number}", max(counts.values()))
        for name in names:
            if not number or sum(times[name][0]) < LONG_TURN_SECONDS * 1e6:
                times[name].append(turn(statements[name], queries[: counts[name]]))
        names.append(names.pop(0))
    return times


def speedups(ours: Rounds, theirs: Rounds) -> list[float]:
    """Each round's ratio of medians, over the queries that both systems ran."""
    return [median(b[: len(a)]) / median(a[: len(b)]) for a, b in zip(ours, theirs, strict=False)]


def turn(statement: Statement, queries: list[Arguments]) -> list[float]:
    return [statement.run(arguments)[0] / 1e3 for arguments in queries]
