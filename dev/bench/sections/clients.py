"""Throughput with one client and with two, each a process of its own."""

import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import cycle, product
from multiprocessing import get_context
from statistics import median
from threading import Barrier

from bench import database
from bench.context import Bench, able
from bench.results import Cell, Judged, Ratio, Table
from bench.statement import Statement, template
from bench.systems import GEOGRAPHY, GEOMETRY, GEOPREFIX, POINT
from bench.timing import MAX_QUERIES
from bench.workloads import Arguments

ROUNDS, WARM_UP = 3, 8

_barriers: list[Barrier] = []  # in a client, the one that it shares with the other
_connect = cache(database.connect)


def run(bench: Bench) -> list[Table]:
    systems = bench.among(GEOPREFIX, GEOGRAPHY, GEOMETRY, POINT)
    with bench.connect() as conn:
        bench.load(conn, *systems)
    seconds, context = 1.5 * bench.effort.turn_seconds, get_context("spawn")
    rows: list[list[Cell]] = []
    with ProcessPoolExecutor(2, context, _share, (context.Barrier(2, timeout=60),)) as pool:
        for workload in bench.named("1km", "nearest"):
            rates: dict[tuple[str, int], list[float]] = {}
            for number, system, clients in product(range(ROUNDS), able(systems, workload), (1, 2)):
                job = (bench.dsn, len(bench.points), template(system, workload), seconds, clients)
                draws = [
                    bench.queries(workload, f"client {c} {number}", MAX_QUERIES)
                    for c in range(clients)
                ]
                turns = [pool.submit(_turn, *job, queries) for queries in draws]
                rates.setdefault((system.name, clients), []).append(sum(t.result() for t in turns))
            for system in systems:
                one, two = rates[system.name, 1], rates[system.name, 2]
                ratio = Ratio.of(
                    [a / b for a, b in zip(rates[GEOPREFIX.name, 2], two, strict=True)]
                )
                judged = None if system is GEOPREFIX else Judged.at_least(ratio)
                rows.append([workload.name, system.name, median(one), median(two), judged])
    header = ["work", "system", "one client", "two clients", "geoprefix is faster with two by"]
    note = f"Prepared; {ROUNDS} rounds of {seconds:.2g} s. The clients share the server's cores."
    return [Table("Queries per second", header, rows, note)]


def _share(barrier: Barrier) -> None:
    _barriers.append(barrier)


def _turn(
    dsn: str, points: int, text: str, seconds: float, clients: int, queries: list[Arguments]
) -> float:
    statement = Statement(_connect(dsn, points), text, "prepared")
    for arguments in queries[-WARM_UP:]:
        statement.run(arguments)
    if clients > 1:
        _barriers[0].wait()
    done, endless, start = 0, cycle(queries), time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        statement.run(next(endless))
        done += 1
    return done / elapsed
