"""A time means nothing until the rows are right and the plan is the intended one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from bench.database import Connection
from bench.statement import for_workload
from bench.systems import GEOPREFIX, System
from bench.workloads import Arguments, Pace, Workload


class CheckError(Exception):
    pass


def verify(
    conn: Connection, systems: Sequence[System], workload: Workload, queries: Sequence[Arguments]
) -> None:
    """Check the ids, and the timed query too, since it may take another path to its answer."""
    exact = replace(workload, query=workload.oracle or workload.query)
    peers = [s for s in systems if s.exact and s is not GEOPREFIX and exact.query in s.queries]
    rows: Counter[str] = Counter()
    for mode, select in product(
        workload.modes, dict.fromkeys((workload.identity, workload.select))
    ):
        case = f"{workload.name}, {mode}, SELECT {select}"
        ours = for_workload(conn, GEOPREFIX, workload, mode, select)
        if workload.pace is Pace.BULK and select != workload.identity:
            # The peers take long, and have just agreed on the rows that this counts.
            if ours.rows(queries[-1]) != [str(rows.total())]:
                raise CheckError(f"{case}: the count is not that of the rows")
            continue
        theirs = {peer.name: for_workload(conn, peer, exact, mode, select) for peer in peers}
        for arguments in queries:
            # Every time, since a prepared statement may change plans after five runs.
            if workload.plan not in (plan := ours.plan(arguments)):
                raise CheckError(f"{case}: no {workload.plan} for {arguments}\n{plan}")
            rows = Counter(ours.rows(arguments))
            for name, statement in theirs.items():
                if (other := Counter(statement.rows(arguments))) != rows:
                    raise CheckError(
                        f"{case}: rows differ for {arguments}\n"
                        f"only from geoprefix: {list(rows - other)[:10]}\n"
                        f"only from {name}: {list(other - rows)[:10]}"
                    )
