"""One server with the release build, and a fresh database for each test."""

import itertools
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack

import pytest

from harness import build, client, postgres, valgrind
from harness.client import Connection
from harness.server import Server
from tests.support import Connect

# Autovacuum would change plans and heap fetch counts in the middle of a test.
SETTINGS = {"fsync": "off", "autovacuum": "off", "statement_timeout": "2min"}
CRASH = re.compile(r"(?m)^.*(?:terminated by signal|PANIC:|TRAP:|terminating any other active).*")
_database_numbers = itertools.count()


@pytest.fixture(scope="session")
def server() -> Iterator[Server]:
    source = postgres.find()
    # Before staging, which links only the extensions that are there already.
    if source.bindir.is_relative_to(postgres.DEBIAN_ROOT):
        postgres.ensure_peers(source.version)
    installation = postgres.stage()
    build.install_extension(installation)
    start = valgrind.server if os.environ.get("GEOPREFIX_VALGRIND") == "1" else Server
    with start(installation, SETTINGS) as server:
        server.psql("CREATE EXTENSION geoprefix", dbname="template1")
        yield server
        crashes = CRASH.findall(server.log_path.read_text(errors="replace"))
    assert not crashes, "the server crashed"


@pytest.fixture
def connect(server: Server) -> Iterator[Connect]:
    """Opens connections to this test's database, and closes them afterwards."""
    name = f"test_{next(_database_numbers)}"
    server.psql(f"CREATE DATABASE {name}")
    with ExitStack() as stack:

        def open_connection() -> Connection:
            connection = client.connect(server, name)
            stack.callback(connection.close)
            return connection

        yield open_connection
    server.psql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def db(connect: Connect) -> Connection:
    return connect()
