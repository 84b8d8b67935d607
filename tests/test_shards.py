"""Queries over foreign partitions give a single table's answers, from the shards that can match."""

import re
from collections.abc import Iterator
from contextlib import ExitStack

import pytest

from cluster.local import CONTENTS, SHARDS, Cluster
from harness.server import Server
from tests.clusters import cluster_fixture, down, loaded_fixture, servers_fixture  # noqa: F401
from tests.support import error, points, rows, value

BERLIN, TOKYO = "zkey(13.405, 52.52)", "zkey(139.69, 35.69)"
REGIONS = (
    "zkey_dwithin(at, {c}, 20000)",
    "at <@ zbox(zkey_lon({c}) - 0.2, zkey_lat({c}) - 0.2, zkey_lon({c}), zkey_lat({c}))",
    "at <@ zcell({c}, 20)",
    "at <@ zcell({c}, 19)::zshape",
)


@pytest.fixture(scope="module")
def shared(servers: dict[str, Server]) -> Iterator[Cluster]:
    """For tests that only read. Shard3 has enough rows to prefer its index, and all log plans."""
    with Cluster(servers, "shared") as cluster:
        cluster.partition()
        cluster.load_places()
        for conn, table in ((cluster.connect("shard3"), "items_3"), (cluster.single, "items")):
            conn.execute(
                f"""INSERT INTO {table} SELECT zkey(100 + x / 4.0, 20 + y / 4.0), '', '', 1, now()
                    FROM generate_series(1, 200) x, generate_series(1, 100) y; ANALYZE {table}"""
            )
        for name in SHARDS:
            cluster.connect(name).execute(
                """ALTER DATABASE shared SET session_preload_libraries = auto_explain;
                   ALTER DATABASE shared SET auto_explain.log_min_duration = 0;
                   ALTER DATABASE shared SET auto_explain.log_analyze = on"""
            )
        yield cluster


def found(where: str) -> str:
    return f"SELECT at, context FROM items WHERE {where} ORDER BY at, context"


def remote_plans(cluster: Cluster, query: str) -> dict[str, str]:
    """What the shards logged, by auto_explain, as they ran their parts of a query."""
    logs = {name: cluster.servers[name].log_path for name in SHARDS}
    sizes = {name: log.stat().st_size for name, log in logs.items()}
    cluster.ask(query)
    return {name: log.read_bytes()[sizes[name] :].decode() for name, log in logs.items()}


@pytest.mark.parametrize("region", REGIONS)
def test_only_the_shards_that_can_match_are_contacted(shared: Cluster, region: str) -> None:
    for conn in (shared.db, shared.single):
        conn.execute("DEALLOCATE ALL; SET plan_cache_mode = force_generic_plan")
        conn.execute(f"PREPARE near(zkey) AS {found(region.format(c='$1'))}")
    for center, shard in ((BERLIN, "shard2"), (TOKYO, "shard3")):
        for query in (found(region.format(c=center)), f"EXECUTE near({center})"):
            answer, contacted = shared.ask(query)
            assert answer
            assert contacted == [shard]


def test_answers_at_seams_and_split_points(shared: Cluster) -> None:
    cuts = "SELECT lo FROM balanced_ranges('SELECT at, 1 FROM places', 3) WHERE n > 1"
    centers = [f"zkey '{at}'" for (at,) in rows(shared.db, cuts)]
    for center in centers + [f"zkey({lon}, {lat})" for lon, lat in points(15)]:
        for meters in (0, 5e5, 5e6):
            shared.ask(found(f"zkey_dwithin(at, {center}, {meters})"))
        shared.ask(f"SELECT context FROM items ORDER BY at <-> {center}, context LIMIT 150")


@pytest.mark.parametrize("region", REGIONS)
def test_the_predicate_runs_on_the_shards_index(shared: Cluster, region: str) -> None:
    plans = remote_plans(shared, found(region.format(c=TOKYO)))
    assert "GeoprefixScan" in plans["shard3"]
    assert not plans["shard1"]
    assert not plans["shard2"]


@pytest.mark.parametrize("analyzed", [False, True])
def test_nearest_first_reads_one_batch_from_each_shard(shared: Cluster, analyzed: bool) -> None:
    if analyzed:
        shared.db.execute("ANALYZE items")
    for ties in ("", ", context"):
        query = f"SELECT at, value FROM items ORDER BY at <-> {TOKYO}{ties} LIMIT 10"
        for log in remote_plans(shared, query).values():
            [read] = re.findall(r"GeoprefixScan.*actual .* rows=(\d+)", log)
            assert 100 <= int(read) < 200, log


@pytest.mark.parametrize("lateral", [True, False])
def test_joins_send_each_row_to_its_own_shard(shared: Cluster, lateral: bool) -> None:
    for conn in (shared.db, shared.single):
        conn.execute(
            f"CREATE TABLE IF NOT EXISTS q AS VALUES ({TOKYO}), (zkey(135.5, 34.7)); ANALYZE q"
        )
    near = "zkey_dwithin(at, column1, 30000)"
    join = f"q, LATERAL (SELECT * FROM items WHERE {near} OFFSET 0) i"
    with ExitStack() as stack:
        if not lateral:
            join = f"q JOIN items ON {near}"
            for name in SHARDS:
                alter = f"ALTER SERVER {name} OPTIONS"
                shared.db.execute(f"{alter} (use_remote_estimate 'true')")
                stack.callback(shared.db.execute, f"{alter} (DROP use_remote_estimate)")
        plans = remote_plans(shared, f"SELECT column1, context FROM {join} ORDER BY 1, 2")
    assert ["actual time" in plans[name] for name in SHARDS] == [False, False, True]
    assert len(re.findall(r"GeoprefixScan.*actual time", plans["shard3"])) == 2


def test_a_shard_that_is_down_fails_only_the_queries_that_need_it(loaded: Cluster) -> None:
    loaded.ask(CONTENTS)
    with down(loaded.servers["shard3"]):
        for query in (
            found(f"zkey_dwithin(at, {TOKYO}, 20000)"),
            found(f"zkey_dwithin(at, {BERLIN}, 9e6)"),
            f"SELECT at FROM items ORDER BY at <-> {BERLIN} LIMIT 1",
            f"SELECT check_in('ann', {TOKYO})",
            f"SELECT store_move(at, context, {TOKYO}, version) FROM store_search({BERLIN}, 3000)",
            "SELECT store_expire('infinity')",
        ):
            assert error(loaded.db, query).message_primary == 'could not connect to server "shard3"'
        # Enough calls for PL/pgSQL to consider generic plans.
        for _ in range(7):
            for query in (
                f"SELECT check_in('ann', {BERLIN})",
                f"SELECT move_check_in('ann', {BERLIN}, zkey(13.4, 52.5))",
                f"SELECT * FROM who_is_near({BERLIN}, 20000)",
                "SELECT check_out('ann', zkey(13.4, 52.5))",
                f"SELECT store_expire('-infinity', '', zcell({BERLIN}, 20))",
            ):
                assert loaded.ask(query)[1] == ["shard2"]
    loaded.ask(CONTENTS)


def test_a_row_cannot_be_left_on_the_wrong_shard(shared: Cluster) -> None:
    update = f"UPDATE items SET at = {TOKYO} WHERE zkey_dwithin(at, {BERLIN}, 3000)"
    assert '"bounds"' in (error(shared.db, update).message_primary or "")


@pytest.mark.parametrize("weight", ["1", "population"])
def test_split_points_balance_clustered_data(shared: Cluster, weight: str) -> None:
    shares = rows(
        shared.db,
        f"""SELECT sum({weight}) FROM balanced_ranges('SELECT at, {weight} FROM places', 16)
            JOIN places ON coalesce(at >= lo, true) AND coalesce(at < hi, true) GROUP BY n""",
    )
    total, heaviest = rows(shared.db, f"SELECT sum({weight}), 2 * max({weight}) FROM places")[0]
    assert len(shares) == 16
    assert sum(share for (share,) in shares) == total
    assert all(abs(share - total / 16) <= heaviest for (share,) in shares)
    nothing = "SELECT * FROM balanced_ranges('SELECT at, 0 FROM places', 4)"
    assert rows(shared.db, nothing) == [(1, None, None)]


def test_a_hot_city_is_spread_over_every_shard(cluster: Cluster) -> None:
    cluster.db.execute(
        """
        CALL add_partition('items', 'items_1', key_range(NULL, zcell_lo('u33')), 'shard1');
        CALL add_spread_partition('items', 'berlin', key_range(zcell_lo('u33'), zcell_lo('u34')),
                                  'context', '{shard1, shard2, shard3}');
        CALL add_partition('items', 'items_2', key_range(zcell_lo('u34'), NULL), 'shard2');
        """
    )
    cluster.load_places()
    counts = [value(cluster.db, f"SELECT count(*) FROM berlin_{n}") for n in (1, 2, 3)]
    assert min(counts) > sum(counts) / 4
    assert cluster.ask(found(f"zkey_dwithin(at, {BERLIN}, 9000)"))[1] == list(SHARDS)
    assert cluster.ask(found(f"zkey_dwithin(at, {TOKYO}, 9000)"))[1] == ["shard2"]
    for n in range(6):
        cluster.ask(f"SELECT check_in('{n}', {BERLIN})")
        assert len(cluster.ask(f"SELECT value FROM store_get({BERLIN}, 'guest/{n}')")[1]) == 1
    rename = "UPDATE items SET context = context || 'x' WHERE at <@ zcell 'u33'"
    assert error(cluster.db, rename).sqlstate == "23514"
    cluster.ask(CONTENTS)


def test_a_table_with_rows_is_not_replaced(shared: Cluster) -> None:
    assert error(shared.db, "CALL partition_by_place('places')").sqlstate == "55000"
    assert value(shared.db, "SELECT count(*) FROM places")
