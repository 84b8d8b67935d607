"""Generated queries give the same rows with the custom scan and join on and off.

GEOPREFIX_QUERIES sets how many are run, and GEOPREFIX_SEED which. `pytest -s` shows the progress.
"""

import os
import re
import time
from collections import Counter

import psycopg

from tests import postgis_queries
from tests.join_queries import JoinGenerator, PostgisJoinGenerator
from tests.queries import Generator, create
from tests.support import UNINDEXED, need

COUNT = int(os.environ.get("GEOPREFIX_QUERIES", "3000"))
SEED = int(os.environ.get("GEOPREFIX_SEED", "0"))
PROGRESS_EVERY = 20_000
# Tables this small are read whole, and by one process, unless the planner is pushed.
FIXED = """SET jit = off; SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
           SET min_parallel_index_scan_size = 0; SET min_parallel_table_scan_size = 0"""
# Each setting's usual value, another, and how often the other is used.
VARIED = {
    "geoprefix.enable_leaf_reader": ("on", "off", 0.15),
    "enable_seqscan": ("off", "on", 0.08),
    "enable_sort": ("on", "off", 0.4),
    "enable_bitmapscan": ("off", "on", 0.2),
    "enable_indexonlyscan": ("on", "off", 0.1),
    "enable_material": ("on", "off", 0.3),
    "max_parallel_workers_per_gather": ("0", "2", 0.02),
    "parallel_leader_participation": ("on", "off", 0.5),
    "plan_cache_mode": ("force_generic_plan", "force_custom_plan", 0.2),
}
FOR_JOINS = {
    "enable_nestloop": ("off", "on", 0.05),
    "enable_seqscan": ("on", "off", 0.2),
    "work_mem": ("'4MB'", "'64kB'", 0.5),
    "hash_mem_multiplier": ("1", "2", 0.1),
}
AS_TEXT, TEXT_OID = psycopg.adapt.Transformer(), psycopg.postgres.types["text"].oid


def fetch(conn, statements):
    """The last statement's rows as the server prints them, in one round trip."""
    result = conn.pgconn.exec_(statements.encode())
    assert result.status == psycopg.pq.ExecStatus.TUPLES_OK, (
        f"{result.get_error_message()}\n{statements}"
    )
    AS_TEXT.set_pgresult(result, set_loaders=False)
    AS_TEXT.set_loader_types([TEXT_OID] * result.nfields, psycopg.pq.Format.TEXT)
    return AS_TEXT.load_rows(0, result.ntuples, tuple)


def features(conn, run):
    """What a statement's plan has in it."""
    plan = str(fetch(conn, f"EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF) {run}"))
    scanned = "GeoprefixScan" in plan
    return {
        "scanned": scanned,
        "leaf_reader": "Leaf Reader: true" in plan,
        "stock_cursor": "Leaf Reader: false" in plan,
        "aggregated": "Aggregates From Index: true" in plan,
        "prepared": scanned and run.startswith("EXECUTE"),
        "parallel": scanned and "Gather" in plan,
        "rechecked": bool(re.search(r"Rows Rechecked: [1-9]", plan)),
        "joined": "GeoprefixJoin" in plan,
        "spilled": bool(re.search(r"Batches: ([2-9]|1\d)[^:]*Peak", plan)),
        "by_gist": " areas_" in plan,
    }


def compare(db, oracle, generator, count, varied=VARIED):
    """Run that many queries, and give the share of a sample of them that has each feature."""
    # EXPLAIN ANALYZE runs a query again, so only a sample shows which plans are covered.
    sample, seen = min(count, max(1000, count // 100)), Counter()
    db.execute(FIXED)
    oracle.execute("SET jit = off; " + "; ".join(f"SET {k} = {v}" for k, v in UNINDEXED.items()))
    oracle.execute("SET max_parallel_workers_per_gather = 0")
    started = time.monotonic()
    for number in range(count):
        if number % 40 == 39:
            for statement in generator.churn():
                db.execute(statement)
        sql, ordered = generator.query()
        steps = ["DEALLOCATE ALL"]
        for name, (usual, other, chance) in varied.items():
            steps.append(f"SET {name} = {other if generator.chance(chance) else usual}")
        prepare, run = generator.parameterize(sql) if generator.chance(0.3) else ("", sql)
        name = f"-- query {number} of seed {SEED}\n"
        script = name + "; ".join([*steps, prepare, run])
        found, expected = fetch(db, script), fetch(oracle, name + sql)
        assert found == expected or (not ordered and Counter(found) == Counter(expected)), script
        if number * sample % count < sample:
            seen.update(features(db, run), with_rows=bool(found))
        elif not seen["parallel"] and "SET max_parallel_workers_per_gather = 2" in steps:
            # Starting workers is slow, so parallel plans are too rare for the sample to be sure of.
            seen.update(parallel=features(db, run)["parallel"])
        if (done := number + 1) % PROGRESS_EVERY == 0 or done == count:
            print(f"{done} queries, {done / (time.monotonic() - started):.0f} a second", flush=True)
    print(f"In a sample of {sample}: {dict(seen)}")
    return {feature: times / sample for feature, times in seen.items()}


def test_generated_queries(db, connect):
    seen = compare(db, connect(), Generator(SEED, create(db, SEED)), COUNT)
    assert seen["scanned"] > 0.7
    assert seen["with_rows"] > 0.5
    if COUNT >= 1000:
        assert seen["parallel"]
        for feature in ("leaf_reader", "stock_cursor", "aggregated", "prepared", "by_gist"):
            assert seen[feature] > 1 / 25, feature


def test_generated_postgis_queries(db, connect):
    """A third as many, since PostGIS's full scans are slow."""
    need(db, "postgis")
    generator = postgis_queries.PostgisGenerator(SEED, postgis_queries.create(db, SEED))
    seen = compare(db, connect(), generator, max(1, COUNT // 3))
    assert seen["scanned"] > 0.7
    assert seen["with_rows"] > 0.5
    if COUNT >= 3000:
        for feature in ("leaf_reader", "stock_cursor", "prepared", "rechecked"):
            assert seen[feature] > 1 / 25, feature


def test_generated_joins(db, connect):
    generator = JoinGenerator(SEED, create(db, SEED))
    seen = compare(db, connect(), generator, max(1, COUNT // 3), VARIED | FOR_JOINS)
    assert seen["joined"] > 0.7
    assert seen["with_rows"] > 0.5
    assert COUNT < 3000 or seen["spilled"] > 1 / 100


def test_generated_postgis_joins(db, connect):
    need(db, "postgis")
    generator = PostgisJoinGenerator(SEED, postgis_queries.create(db, SEED))
    seen = compare(db, connect(), generator, max(1, COUNT // 8), VARIED | FOR_JOINS)
    assert seen["joined"] > 0.4
    assert seen["rechecked"] > 0.2
