"""The rows that were timed must be the right ones."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from itertools import zip_longest
from math import isclose

from bench.check import CheckError
from bench.joins.sides import Row


def same_rows(title: str, results: Mapping[str, Sequence[Row]]) -> None:
    """All have the same rows in any order, but for the rounding of averages."""
    ordered = [(name, sorted(rows, key=lambda row: row[:2])) for name, rows in results.items()]
    for name, rows in ordered[1:]:
        first, expected = ordered[0]
        for a, b in zip_longest(expected, rows, fillvalue=()):
            if a != b and not (len(a) == len(b) and all(map(_close, a, b))):
                raise CheckError(f"{title}: rows differ: {a} from {first}, {b} from {name}")


def within_bounds(title: str, rows: Sequence[Row], bounds: Sequence[Row], sample: int) -> int:
    """Check the rows of (id, value) whose id is a multiple of `sample`, and return how many.

    A bound is (id, least, most). A missing row counts as 0, and so does a missing bound.
    """
    values = {key: value for key, value in rows if key % sample == 0}
    ranges = {key: (least, most) for key, least, most in bounds}
    if len({key for key, _ in rows}) < len(rows):
        raise CheckError(f"{title}: rows differ: geoprefix repeats an id")
    for key in values.keys() | ranges.keys():
        value, (least, most) = values.get(key, 0), ranges.get(key, (0, 0))
        if not least <= value <= most:
            raise CheckError(
                f"{title}: rows differ for id {key}:"
                f" {value} from geoprefix, {least} to {most} from geography"
            )
    return len(values)


def _close(a: object, b: object) -> bool:
    if isinstance(a, timedelta) and isinstance(b, timedelta):
        return abs(a - b) <= timedelta(microseconds=2)
    if isinstance(a, float) and isinstance(b, float):
        return isclose(a, b, rel_tol=1e-9, abs_tol=1e-12)
    return a == b
