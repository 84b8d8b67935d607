"""The location store behaves alike on one server and on three shards."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest

from cluster.local import CONTENTS, Cluster
from cluster.traffic import retrying, traffic
from harness.client import Connection
from tests.clusters import cluster_fixture, loaded_fixture, servers_fixture  # noqa: F401
from tests.support import error, rows, value

BERLIN, POTSDAM, TOKYO = "(13.405,52.52)", "(13.06,52.4)", "(139.69,35.69)"
PUT = "SELECT store_put(%s, %s, %s, %s)"
DELETE = "SELECT store_delete(%s, %s, %s)"
MOVE = "SELECT store_move(%s, %s, %s, %s)"
RELOCATE = "CALL store_relocate(%s, %s, %s, %s)"


@pytest.fixture(params=["one server", "shards"])
def store(request: pytest.FixtureRequest, cluster: Cluster) -> Connection:
    cluster.partition()
    return cluster.db if request.param == "shards" else cluster.single


def put(
    store: Connection, place: str, context: str, content: bytes, expected: int | None = None
) -> Any:
    return value(store, PUT, (place, context, content, expected))


def get(store: Connection, place: str, context: str) -> list[tuple[Any, ...]]:
    return rows(store, "SELECT * FROM store_get(%s, %s)", (place, context))


def refused(store: Connection, sql: str, *params: object) -> bool:
    return error(store, sql, params).sqlstate == "40001"


def test_a_write_needs_the_current_version(store: Connection) -> None:
    first = put(store, BERLIN, "a", b"\0\xff")
    other = put(store, BERLIN, "b", b"")
    assert get(store, BERLIN, "a") == [(b"\0\xff", first)]
    second = put(store, BERLIN, "a", b"2", first)
    for stale in (None, first):
        assert refused(store, PUT, BERLIN, "a", b"3", stale)
        assert refused(store, DELETE, BERLIN, "a", stale)
        assert refused(store, MOVE, BERLIN, "a", TOKYO, stale)
    assert value(store, DELETE, (BERLIN, "a", second)) == b"2"
    assert get(store, BERLIN, "a") == []
    assert refused(store, PUT, BERLIN, "a", b"3", second)
    put(store, BERLIN, "a", b"anew")
    assert refused(store, PUT, BERLIN, "a", b"3", first)
    assert get(store, BERLIN, "b") == [(b"", other)]


@pytest.mark.parametrize("destination", [POTSDAM, TOKYO])
def test_move(cluster: Cluster, store: Connection, destination: str) -> None:
    version = put(store, BERLIN, "a", b"1")
    blocker = put(store, destination, "a", b"2")
    assert refused(store, MOVE, BERLIN, "a", destination, version)
    assert get(store, BERLIN, "a") == [(b"1", version)]
    store.execute(DELETE, (destination, "a", blocker))
    if store is cluster.db and destination == TOKYO:
        assert error(store, MOVE, (BERLIN, "a", destination, version)).sqlstate == "0A000"
        assert get(store, BERLIN, "a") == [(b"1", version)]
        store.execute(RELOCATE, (BERLIN, "a", destination, version))
        moved = version
    else:
        moved = value(store, MOVE, (BERLIN, "a", destination, version))
    assert get(store, destination, "a") == [(b"1", moved)]
    assert value(store, "SELECT count(*) FROM items") == 1


def test_concurrent_puts_lose_no_update(cluster: Cluster, store: Connection) -> None:
    def visit(number: int) -> list[list[tuple[Any, ...]]]:
        conn = cluster.connect(dbname=store.info.dbname)
        return [retrying(conn, "SELECT check_in(%s, %s)", str(number), TOKYO) for _ in range(25)]

    with ThreadPoolExecutor(4) as pool:
        counts = [count for calls in pool.map(visit, range(4)) for [(count,)] in calls]
    assert sorted(counts) == list(range(1, 101))
    assert get(store, TOKYO, "visits")[0][0] == b"100"


def test_check_ins_are_found_and_expire(store: Connection) -> None:
    for person, place in (("ann", POTSDAM), ("bob", BERLIN), ("cy", TOKYO)):
        store.execute("SELECT check_in(%s, %s, 'hello')", (person, place))
    near = "SELECT array_agg(person) FROM who_is_near(%s, %s)"
    assert value(store, near, (BERLIN, 1000)) == ["bob"]
    assert value(store, near, (BERLIN, 1e7)) == ["bob", "ann", "cy"]
    store.execute("UPDATE items SET written = written - interval '1 day'")
    assert value(store, "SELECT check_in('bob', %s)", [BERLIN]) == 2
    assert value(store, "SELECT store_expire(now(), 'guest/', zcell(%s, 10))", [TOKYO]) == 1
    assert value(store, "SELECT forget_check_ins()") == 1
    assert value(store, near, (BERLIN, 1e7)) == ["bob"]
    assert value(store, "SELECT count(*) FROM items WHERE context = 'visits'") == 3


def test_searches_match_a_single_table(loaded: Cluster) -> None:
    with traffic(loaded) as tally:
        tally.await_writes(150)
    loaded.ask(CONTENTS)
    for arguments in ("0", "5e4", "2e7, '', 20", "2e7, 'guest/'"):
        loaded.ask(f"SELECT at, context, value, meters FROM store_search('{BERLIN}', {arguments})")
