"""Fixtures: four servers for each module that imports them, and fresh databases for each test."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pytest

from cluster import local
from cluster.local import Cluster
from harness import HarnessError
from harness.server import Server
from tests.conftest import CRASH

_numbers = itertools.count()


@pytest.fixture(scope="module", name="servers")
def servers_fixture(server: Server) -> Iterator[dict[str, Server]]:
    with local.servers(server.installation) as running:
        yield running
        for each in running.values():
            assert not CRASH.findall(each.log_path.read_text(errors="replace")), "a server crashed"


@pytest.fixture(name="cluster")
def cluster_fixture(servers: dict[str, Server]) -> Iterator[Cluster]:
    """A store with no partitions yet."""
    with Cluster(servers, f"store_{next(_numbers)}") as cluster:
        yield cluster
    # Files that have not reached the disk yet are far quicker to delete. A database that a test
    # left with a subscription can't be dropped, and goes with its server.
    databases = [(each, cluster.dbname) for each in servers.values()]
    for each, name in [*databases, (servers["coordinator"], f"{cluster.dbname}_single")]:
        with suppress(HarnessError):
            each.psql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(name="loaded")
def loaded_fixture(cluster: Cluster) -> Cluster:
    """The demo's places: California on shard1, Berlin on shard2 and Tokyo on shard3."""
    cluster.partition()
    cluster.load_places()
    return cluster


@contextmanager
def down(server: Server) -> Iterator[None]:
    server.stop("immediate")
    try:
        yield
    finally:
        server.start()
