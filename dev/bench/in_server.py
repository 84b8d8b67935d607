"""Timing inside the server, where no round trip hides what a small query costs.

One statement runs a query as a subquery for each row of a table of centres. The table numbers
its rows from 0 in the column `n`, and the query reads the current row as `c`:

    Query("geoprefix", "SELECT id FROM t WHERE zkey_dwithin(at, c.key, 1000)", index="t_index")
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from time import perf_counter

from bench.check import CheckError
from bench.database import Connection
from bench.results import Cell, Judged, Ratio, Table
from bench.timing import Effort

CENTRES_PER_CHECK = 15  # times Effort.checks
TURN_FACTOR = 2  # times Effort.turn_seconds
WARM_UP_CENTRES = 100


@dataclass(frozen=True)
class Query:
    system: str
    sql: str  # gives the column `id`
    index: str  # must appear in the plan
    summary: str = "count(id)"  # what the timed statement computes from each centre's rows


@dataclass(frozen=True)
class Peer:
    query: Query
    target: float  # how many times faster geoprefix should be
    exact: bool = True  # must give the same rows as geoprefix
    oracle: str | None = None  # gives the rows to compare, if the timed query only comes close
    # A condition under which a row may differ. It reads the centre `c`, the row `d.id`, and
    # `d.ours`, which is true if geoprefix returned the row and false if the peer did.
    excuse: str = "false"
    once: bool = False  # takes so long over a whole work that its first turn stands for the others


@dataclass(frozen=True)
class Work:
    title: str
    centres: str  # a table, or a subquery in brackets
    ours: Query
    peers: Sequence[Peer]
    # The centres are few and unlike each other, so each turn takes them all and is timed whole.
    whole: bool = False


@dataclass(frozen=True)
class Outcome:
    """One work, beside one peer."""

    work: Work
    peer: Peer
    centres: int  # in each turn
    our_seconds: list[float]  # by round
    peer_seconds: list[float]
    agreement: str


def compare(conn: Connection, work: Work, effort: Effort) -> list[Outcome]:
    """Check the plans and the rows, and then time geoprefix beside each peer."""
    for query in (work.ours, *(peer.query for peer in work.peers)):
        plan = "\n".join(line for (line,) in conn.execute(f"EXPLAIN {_statement(work, query, 0)}"))
        if query.index not in plan:
            raise CheckError(f"{work.title}: {query.system} does not use {query.index}\n{plan}")
    checked = effort.checks * CENTRES_PER_CHECK
    agreements = [_check_rows(conn, work, peer, checked) for peer in work.peers]
    return [
        _take_turns(conn, work, peer, effort, agreement)
        for peer, agreement in zip(work.peers, agreements, strict=True)
    ]


def table(title: str, outcomes: Sequence[Outcome], note: str) -> Table:
    rows: list[list[Cell]] = []
    for outcome in outcomes:
        ours, theirs = outcome.our_seconds, outcome.peer_seconds
        ratio = Ratio.of([b / a for a, b in zip(ours, theirs, strict=True)])
        divisor = 1 if outcome.work.whole else outcome.centres
        rows.append(
            [
                outcome.work.title,
                outcome.peer.query.system,
                duration(median(ours) / divisor),
                duration(median(theirs) / divisor),
                Judged.at_least(ratio, outcome.peer.target),
                outcome.peer.target,
                outcome.centres,
                outcome.agreement,
            ]
        )
    header = ["work", "peer", "geoprefix", "the peer", "times faster", "target", "centres", "rows"]
    return Table(title, header, rows, note)


def duration(seconds: float) -> str:
    if seconds >= 0.9995:
        return f"{seconds:.3g} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 0.9995e-3 else f"{seconds * 1e6:.3g} µs"


def _statement(work: Work, query: Query, first: int, count: int = WARM_UP_CENTRES) -> str:
    return f"""SELECT count((SELECT {query.summary} FROM ({query.sql}) found))
               FROM {work.centres} c WHERE c.n >= {first} AND c.n < {first + count}"""


def _check_rows(conn: Connection, work: Work, peer: Peer, centres: int) -> str:
    """Raise an error if the rows differ with no excuse, and otherwise say how well they agree."""
    if not peer.exact:
        return "not compared"
    [(total, differing, wrong)] = conn.execute(
        f"""SELECT count(*), count(*) FILTER (WHERE d.surplus <> 0),
                   (array_agg(format('centre %s, row %s, from %s', c.n, d.id,
                                     CASE WHEN d.ours THEN 'geoprefix' ELSE 'the peer' END))
                    FILTER (WHERE CASE abs(d.surplus) WHEN 0 THEN false
                                  WHEN 1 THEN ({peer.excuse}) IS NOT TRUE ELSE true END))[:10]
            FROM {work.centres} c, LATERAL (
                SELECT id, sum(side) AS surplus, sum(side) > 0 AS ours
                FROM (SELECT id, 1 AS side FROM ({work.ours.sql}) ours UNION ALL
                      SELECT id, -1 FROM ({peer.oracle or peer.query.sql}) theirs) sides
                GROUP BY id) d
            WHERE c.n < {centres}"""
    )
    if wrong:
        raise CheckError(f"{work.title}: rows differ from {peer.query.system}'s: {wrong}")
    if not total:
        raise CheckError(f"{work.title}: no rows to compare; use more points")
    return f"{total - differing:,} agree" + f", {differing:,} borderline" * bool(differing)


def _take_turns(
    conn: Connection, work: Work, peer: Peer, effort: Effort, agreement: str
) -> Outcome:
    """In a round both systems get the same centres: as many as fill the slower one's turn."""

    def turn(query: Query, first: int, count: int) -> float:
        start = perf_counter()
        conn.execute(_statement(work, query, first, count))
        return perf_counter() - start

    [(available,)] = conn.execute(f"SELECT count(*) FROM {work.centres} c")
    count, rounds = available, min(effort.rounds, 3)
    if not work.whole:
        slowest = max(turn(query, 0, WARM_UP_CENTRES) for query in (work.ours, peer.query))
        fitting = int(WARM_UP_CENTRES * TURN_FACTOR * effort.turn_seconds / slowest)
        rounds = effort.rounds
        count = min(max(fitting, WARM_UP_CENTRES), available // rounds)

    ours: list[float] = []
    theirs: list[float] = []
    order = [(work.ours, ours), (peer.query, theirs)]
    for number in range(rounds):
        for query, seconds in order:
            if peer.once and seconds is theirs and theirs:
                seconds.append(theirs[0])
            else:
                seconds.append(turn(query, 0 if work.whole else number * count, count))
        order.reverse()
    return Outcome(work, peer, count, ours, theirs, agreement)
