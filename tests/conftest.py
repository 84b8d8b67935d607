"""One server with the release build, and a fresh database for each test."""

import itertools
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack

import pytest

from harness import build, client, postgres, valgrind, versions
from harness.client import Connection
from harness.server import Server
from tests.layers import FOLDERS
from tests.layers import load as load_layers
from tests.support import Connect, need

# Autovacuum would change plans and heap fetch counts in the middle of a test.
SETTINGS = {"fsync": "off", "autovacuum": "off", "statement_timeout": "2min"}
CRASH = re.compile(r"(?m)^.*(?:terminated by signal|PANIC:|TRAP:|terminating any other active).*")
_database_numbers = itertools.count()


@pytest.fixture(scope="session")
def server() -> Iterator[Server]:
    # Before staging, which links only the extensions that are there already.
    versions.ensure_peers(postgres.find())
    installation = postgres.stage()
    build.install_extension(installation)
    start = valgrind.server if os.environ.get("GEOPREFIX_VALGRIND") == "1" else Server
    with start(installation, SETTINGS) as server:
        server.psql("CREATE EXTENSION geoprefix", dbname="template1")
        yield server
        crashes = CRASH.findall(server.log_path.read_text(errors="replace"))
    assert not crashes, "the server crashed"


@pytest.fixture
def template() -> str:
    """What each test's database is a copy of. A module may override it."""
    return "template1"


@pytest.fixture
def connect(server: Server, template: str) -> Iterator[Connect]:
    """Opens connections to this test's database, and closes them afterwards."""
    name = f"test_{next(_database_numbers)}"
    server.psql(f"CREATE DATABASE {name} TEMPLATE {template}")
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


@pytest.fixture(scope="session")
def postgis_template(server: Server) -> str:
    """A database with PostGIS, which is far quicker to copy than to make."""
    server.psql("CREATE DATABASE with_postgis")
    with client.connect(server, "with_postgis") as conn:
        need(conn, "postgis")
    return "with_postgis"


@pytest.fixture(params=FOLDERS)
def layers(db: Connection, request: pytest.FixtureRequest) -> None:
    load_layers(db, request.param)
