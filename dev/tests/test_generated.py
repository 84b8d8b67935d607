"""Generated queries give the same rows with the custom scan on and off.

GEOPREFIX_QUERIES sets how many are run, and GEOPREFIX_SEED which.
"""

import os
from collections import Counter

import psycopg

from tests.queries import Generator, create
from tests.support import UNINDEXED, rows

COUNT = int(os.environ.get("GEOPREFIX_QUERIES", "3000"))
SEED = int(os.environ.get("GEOPREFIX_SEED", "0"))
# Tables this small are read whole, and by one process, unless the planner is pushed.
FIXED = """SET jit = off; SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
           SET min_parallel_index_scan_size = 0; SET min_parallel_table_scan_size = 0"""
# Each setting's usual value, another, and how often the other is used.
VARIED = {
    "enable_seqscan": ("off", "on", 0.08),
    "enable_sort": ("on", "off", 0.4),
    "enable_bitmapscan": ("off", "on", 0.2),
    "enable_indexonlyscan": ("on", "off", 0.1),
    "enable_material": ("on", "off", 0.3),
    "max_parallel_workers_per_gather": ("0", "2", 0.02),
    "parallel_leader_participation": ("on", "off", 0.5),
    "plan_cache_mode": ("force_generic_plan", "force_custom_plan", 0.2),
}


def test_generated_queries(db, connect):
    generator, oracle, seen = Generator(SEED, create(db, SEED)), connect(), Counter()
    db.execute(FIXED)
    oracle.execute("SET jit = off; " + "; ".join(f"SET {k} = {v}" for k, v in UNINDEXED.items()))
    for number in range(COUNT):
        if number % 40 == 39:
            for statement in generator.churn():
                db.execute(statement)
        sql, ordered = generator.query()
        steps = ["DEALLOCATE ALL"]
        for name, (usual, other, chance) in VARIED.items():
            steps.append(f"SET {name} = {other if generator.chance(chance) else usual}")
        prepare, run = generator.parameterize(sql) if generator.chance(0.3) else ("", sql)
        setup = "; ".join([*steps, prepare])
        label = f"query {number} of seed {SEED}:\n{setup};\n{run}"
        try:
            db.execute(setup)
            plan = str(rows(db, f"EXPLAIN (COSTS OFF) {run}"))
            found, expected = (list(map(repr, rows(*how))) for how in ((db, run), (oracle, sql)))
        except psycopg.Error as error:
            raise AssertionError(label) from error
        assert found == expected if ordered else Counter(found) == Counter(expected), label
        scanned = "GeoprefixScan" in plan
        seen.update(scanned=scanned, with_rows=bool(found), prepared=scanned and bool(prepare))
        seen.update(parallel=scanned and "Gather" in plan, by_gist=" areas_" in plan)
    print(f"{COUNT} queries: {dict(seen)}")
    assert seen["scanned"] > 0.7 * COUNT
    assert seen["with_rows"] > 0.5 * COUNT
    assert COUNT < 1000 or (seen["parallel"] and seen["prepared"] and seen["by_gist"] > COUNT / 20)
