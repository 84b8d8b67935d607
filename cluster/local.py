"""The location store on a throwaway coordinator and three shards, beside a single table."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from cluster.job import scalar
from cluster.move import Shard
from harness import DEV, ROOT, client
from harness.client import Connection
from harness.postgres import Installation
from harness.server import Server

SHARDS = ("shard1", "shard2", "shard3")
# The second setting starts replication workers without the usual five seconds' wait.
SETTINGS = {"wal_level": "logical", "wal_retrieve_retry_interval": "100ms", "fsync": "off"}
APPLICATION = ("store.sql", "checkins.sql")
TOOLS = ("shards/attach.sql", "shards/split_points.sql", "shards/hot_city.sql")
CONTENTS = "SELECT at, context, value FROM items ORDER BY at, context"


@contextmanager
def servers(installation: Installation) -> Iterator[dict[str, Server]]:
    with ExitStack() as stack:
        yield {
            name: stack.enter_context(Server(installation, SETTINGS, loopback=True))
            for name in ("coordinator", *SHARDS)
        }


class Cluster(ExitStack):
    """A new database on each server. `db` has the sharded store, and `single` a plain one."""

    def __init__(self, servers: dict[str, Server], dbname: str) -> None:
        super().__init__()
        self.servers, self.dbname = servers, dbname
        self.db = self._create("coordinator", dbname, *APPLICATION, *TOOLS)
        self.single = self._create("coordinator", f"{dbname}_single", *APPLICATION)
        self.db.execute("CALL partition_by_place('items')")
        for name in SHARDS:
            self._create(name, dbname, "store.sql").close()
            self.db.execute(
                "CALL add_shard(%s, '127.0.0.1', %s, %s, 'postgres')",
                (name, servers[name].port, dbname),
            )
        self._read_places()

    def dsn(self, server: str = "coordinator") -> str:
        return f"host=127.0.0.1 port={self.servers[server].port} user=postgres dbname={self.dbname}"

    def shard(self, name: str) -> Shard:
        return Shard(name, self.dsn(name))

    def connect(self, server: str = "coordinator", dbname: str | None = None) -> Connection:
        return self.enter_context(client.connect(self.servers[server], dbname or self.dbname))

    def partition(self, shards: tuple[str, ...] = SHARDS) -> None:
        """Gives each shard an equal share of the places, as items_1, items_2 and so on."""
        ranges = "SELECT n, key_range(lo, hi) FROM balanced_ranges('SELECT at, 1 FROM places', %s)"
        for n, bounds in self.db.execute(ranges, [len(shards)]).fetchall():
            self.db.execute(
                "CALL add_partition('items', %s, %s, %s)", (f"items_{n}", bounds, shards[n - 1])
            )

    def load_places(self) -> None:
        for conn in (self.db, self.single):
            conn.execute(
                """INSERT INTO items SELECT at, 'place/' || id, convert_to(name, 'UTF8'),
                                            nextval('item_versions'), now() FROM places"""
            )
        for name in SHARDS:
            self.connect(name).execute("ANALYZE")

    def ask(self, query: str) -> tuple[list[tuple[Any, ...]], list[str]]:
        """A query's rows, which must be the single table's, and the shards that it connected to."""
        self.db.execute("SELECT postgres_fdw_disconnect_all()")
        rows = self.db.execute(query).fetchall()
        if rows != self.single.execute(query).fetchall():
            raise AssertionError(f"the shards and the single table disagree on: {query}")
        contacted = "SELECT array_agg(server_name) FROM postgres_fdw_get_connections()"
        return rows, sorted(scalar(self.db, contacted) or [])

    def _create(self, server: str, dbname: str, *scripts: str) -> Connection:
        self.servers[server].psql(f"CREATE DATABASE {dbname}")
        conn = self.connect(server, dbname)
        for script in scripts:
            conn.execute((ROOT / "examples" / script).read_text())
        return conn

    def _read_places(self) -> None:
        with (DEV / "demo" / "places.csv").open(encoding="utf-8") as file:
            places = list(csv.DictReader(file))
        for conn in (self.db, self.single):
            conn.execute("CREATE TABLE places (id int, name text, population int, at zkey)")
            with conn.cursor().copy("COPY places FROM STDIN") as copy:
                for p in places:
                    copy.write_row(
                        (p["id"], p["name"], p["population"], f"({p['lon']},{p['lat']})")
                    )
            conn.execute("ANALYZE places")
