"""examples/citus.sql gives a plain table's rows, and asks only the shards that a region touches.

Each test runs on hash partitions, which PostgreSQL prunes by the same conditions. With
`make test-citus`, each runs on a coordinator and two workers.
"""

import random
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from threading import Event

import psycopg
import pytest

from harness import ROOT, client
from harness.client import Connection
from harness.server import Server
from tests.support import FORCED, error, load, points, rows, settings, value, wait_until

EXAMPLE = ROOT / "examples" / "citus.sql"
STATEMENTS = re.findall(r"^PREPARE .*?;$", EXAMPLE.read_text(), re.MULTILINE | re.DOTALL)
DATABASE = "fleet"
SHARD_COUNT = 16
SHARD_SCAN = re.compile(r" on (vehicles_\d+) ")
CITUS_SETTINGS = {
    "shared_preload_libraries": "citus",
    "wal_level": "logical",
    "wal_retrieve_retry_interval": "100ms",
    "citus.local_hostname": "127.0.0.1",
    "citus.enable_statistics_collection": "off",
    "citus.explain_all_tasks": "on",
    "enable_seqscan": "off",
    "jit": "off",
}
# The example's two calls to Citus, for a server without it. The primary key is left out, so that
# no version's planner can prefer its index on these small partitions.
HASH_PARTITIONS = """
    CREATE FUNCTION create_distributed_table(name text, by_column text, shard_count integer)
    RETURNS void LANGUAGE plpgsql AS $$
    BEGIN
        EXECUTE format('ALTER TABLE %I RENAME TO pattern', name);
        EXECUTE format('CREATE TABLE %I (LIKE pattern INCLUDING CONSTRAINTS)
                        PARTITION BY HASH (%I)', name, by_column);
        DROP TABLE pattern;
        FOR n IN 0 .. shard_count - 1 LOOP
            EXECUTE format('CREATE TABLE %I PARTITION OF %I
                            FOR VALUES WITH (MODULUS %s, REMAINDER %s)',
                           name || '_' || n, name, shard_count, n);
        END LOOP;
    END
    $$;
    CREATE FUNCTION create_reference_table(name regclass) RETURNS void LANGUAGE sql AS '';
"""

BERLIN, PARIS, TOKYO = "zkey(13.405, 52.52)", "zkey(2.355, 48.881)", "zkey(139.69, 35.69)"
# Inside one cell, on a corner of four, over the antimeridian, and round a pole.
CIRCLES = (
    (BERLIN, 1000),
    ("zkey(0, 0)", 20000),
    ("zkey(180, -16.5)", 80000),
    ("zkey(0, 90)", 5000),
)
BOXES = ("zbox(13.3, 52.4, 13.5, 52.6)", "zbox(-1, -1, 0, 0)", "zbox(179, -17, -179, -16)")
SHAPES = (
    "zshape('POLYGON((-0.5 51.2, 0.5 51.2, 0 52, -0.5 51.2))')",
    "zshape('POLYGON((179 -17, 181 -17, 180 -16, 179 -17))')",
)
# A call of one of the example's searches, and its region.
SEARCHES = {
    **{f"in_radius({center}, {r})": f"zcircle({center}, {r})" for center, r in CIRCLES},
    **{f"in_box({box})": box for box in BOXES},
    **{f"in_shape({shape})": shape for shape in SHAPES},
}
CONTENTS = "SELECT id, name, at FROM {} ORDER BY id"


@dataclass
class Fleet:
    """The example's database. Its table `plain` has the rows of `vehicles`, and no index."""

    coordinator: Server
    workers: list[Server]

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        with client.connect(self.coordinator, DATABASE) as conn:
            for statement in STATEMENTS:
                conn.execute(statement)
            yield conn

    def load(self) -> None:
        self.coordinator.psql("-f", EXAMPLE, dbname=DATABASE)
        with self.connect() as conn:
            load(conn, points(4000), "awkward", index=None)
            conn.execute(
                """INSERT INTO vehicles
                   SELECT -id, 'awkward', at, zcell(at, cell_bits()) FROM awkward"""
            )
            conn.execute("CREATE TABLE plain AS SELECT id, name, at FROM vehicles")
            conn.execute("ANALYZE vehicles")


@pytest.fixture(scope="module")
def partitions(server: Server) -> Iterator[Fleet]:
    server.psql(f"CREATE DATABASE {DATABASE}")
    server.psql(HASH_PARTITIONS, dbname=DATABASE)
    fleet = Fleet(server, [])
    fleet.load()
    yield fleet
    server.psql(f"DROP DATABASE {DATABASE} WITH (FORCE)")


@pytest.fixture(scope="module")
def citus(server: Server) -> Iterator[Fleet]:
    control = server.installation.extension_dir / "citus.control"
    assert control.exists(), "Citus is not installed for this PostgreSQL"
    with ExitStack() as stack:
        coordinator, *workers = nodes = [
            stack.enter_context(
                Server(server.installation, server.settings | CITUS_SETTINGS, loopback=True)
            )
            for _ in range(3)
        ]
        for node in nodes:
            node.psql(f"CREATE DATABASE {DATABASE}")
            node.psql("CREATE EXTENSION citus", dbname=DATABASE)
        with client.connect(coordinator, DATABASE) as conn:
            conn.execute("SELECT citus_set_coordinator_host('127.0.0.1', %s)", [coordinator.port])
            for worker in workers:
                conn.execute("SELECT citus_add_node('127.0.0.1', %s)", [worker.port])
        fleet = Fleet(coordinator, workers)
        fleet.load()
        yield fleet


@pytest.fixture(params=["partitions", pytest.param("citus", marks=pytest.mark.citus)])
def fleet(request: pytest.FixtureRequest) -> Fleet:
    chosen: Fleet = request.getfixturevalue(request.param)
    return chosen


@pytest.fixture
def conn(fleet: Fleet) -> Iterator[Connection]:
    with fleet.connect() as connection:
        yield connection


def shard_scans(conn: Connection, sql: str) -> dict[str, str]:
    """The line of a query's plan that scans each shard or partition.

    The plan is read as text because Citus 13 prints invalid JSON for EXPLAIN ANALYZE EXECUTE.
    """
    with settings(conn, FORCED):
        lines = rows(conn, f"EXPLAIN ANALYZE {sql}")
    return {found[1]: line for (line,) in lines if (found := SHARD_SCAN.search(line))}


def indexed_shards(conn: Connection, sql: str) -> set[str]:
    """The shards that a query asks, all of which must have searched the index on `at`."""
    scans = shard_scans(conn, sql)
    for line in scans.values():
        assert re.search(r"GeoprefixScan.*\(actual", line), line
    return set(scans)


def shards_of(conn: Connection, region: str) -> set[str]:
    """The shards of a region's cells, found by looking up one cell at a time."""
    return {
        shard
        for (cell,) in rows(conn, f"SELECT unnest(zcell_cover({region}, cell_bits()))")
        for shard in shard_scans(conn, f"SELECT id FROM vehicles WHERE cell = '{cell}'")
    }


def in_plain(conn: Connection, region: str) -> list[tuple[int, str]]:
    return rows(conn, f"SELECT id, name FROM plain WHERE at <@ {region} ORDER BY id")


@pytest.mark.parametrize("call", SEARCHES)
def test_a_search_asks_only_the_shards_of_its_cells(conn, call):
    assert rows(conn, f"EXECUTE {call}") == in_plain(conn, SEARCHES[call]) != []
    assert indexed_shards(conn, f"EXECUTE {call}") == shards_of(conn, SEARCHES[call])


def test_it_is_the_cover_that_prunes(conn):
    assert len(indexed_shards(conn, f"EXECUTE in_radius({BERLIN}, 1000)")) == 1
    uncovered = f"SELECT id FROM vehicles WHERE zkey_dwithin(at, {BERLIN}, 1000)"
    assert len(shard_scans(conn, uncovered)) == SHARD_COUNT


def test_a_prepared_search_still_prunes_after_many_runs(conn):
    """From the sixth run, PostgreSQL considers a generic plan, which would ask every shard."""
    for center in (BERLIN, TOKYO) * 5:
        call = f"EXECUTE in_radius({center}, 1000)"
        assert rows(conn, call) == in_plain(conn, f"zcircle({center}, 1000)")
        assert len(shard_scans(conn, call)) == 1


def test_a_generic_plan_asks_every_partition_and_loses_no_row(partitions):
    call = f"EXECUTE in_radius({BERLIN}, 1000)"
    with partitions.connect() as conn:
        conn.execute("SET plan_cache_mode = force_generic_plan")
        assert rows(conn, call) == in_plain(conn, f"zcircle({BERLIN}, 1000)")
        assert len(shard_scans(conn, call)) == SHARD_COUNT


def test_circles_of_every_size_lose_no_row(conn):
    rng = random.Random(1)
    for lon, lat in points(40):
        circle = f"zkey({lon}, {lat}), {10 ** rng.uniform(0, 6.3)}"
        found = rows(conn, f"EXECUTE in_radius({circle})")
        assert found == in_plain(conn, f"zcircle({circle})") != [], circle


@pytest.mark.parametrize(
    "call", [f"in_radius({BERLIN}, -1)", "in_radius(NULL, 1000)", "in_shape('POLYGON EMPTY')"]
)
def test_an_empty_or_null_region_has_no_rows(conn, call):
    assert rows(conn, f"EXECUTE {call}") == []


@pytest.mark.parametrize(("center", "radius"), CIRCLES)
def test_nearest_first(conn, center, radius):
    everything = rows(conn, f"SELECT id, name, at <-> {center} FROM plain ORDER BY 3")
    assert everything[9][2] <= radius
    anywhere = f"EXECUTE nearest({center}, 10)"
    nearby = f"EXECUTE nearest_within({center}, 10, {radius})"
    for call in (anywhere, nearby):
        found = rows(conn, call)
        # Rows at equal distances may come in any order.
        assert [meters for _, _, meters in found] == [meters for _, _, meters in everything[:10]]
        assert len(set(found) & set(everything)) == 10
    assert len(indexed_shards(conn, anywhere)) == SHARD_COUNT
    assert indexed_shards(conn, nearby) == shards_of(conn, f"zcircle({center}, {radius})")


def test_zones(conn):
    zones = rows(conn, "SELECT name, shape FROM zones ORDER BY name")
    counts = [(name, len(in_plain(conn, f"zshape('{shape}')"))) for name, shape in zones]
    assert rows(conn, "EXECUTE count_by_zone") == counts
    assert len(shard_scans(conn, "EXECUTE count_by_zone")) == SHARD_COUNT
    assert rows(conn, f"EXECUTE zones_at({BERLIN})") == [("central Berlin",)]
    assert rows(conn, "EXECUTE zones_at(zkey(-179.95, -16.8))") == [("Taveuni",)]
    assert rows(conn, f"EXECUTE zones_at({TOKYO})") == []


@pytest.mark.parametrize(
    "aggregate",
    [
        "zkey_centroid(at), zbox_extent(at), min(at), max(at) FROM {}",
        "zcell(at, 8), count(*), zkey_centroid(at) FROM {} GROUP BY 1 ORDER BY 1",
        "ztile_mvt('v', 4, 8, 5, at, NULL ORDER BY id) FROM {} WHERE at <@ zbox_tile(4, 8, 5)",
    ],
)
def test_aggregates_combine_across_shards(conn, aggregate):
    sql = f"SELECT {aggregate}"
    expected = rows(conn, sql.format("plain"))
    assert all(expected[0])
    assert rows(conn, sql.format("vehicles")) == expected


@pytest.mark.parametrize("destination", ["zkey(2.36, 48.88)", TOKYO])
def test_a_moved_vehicle_is_found_only_at_its_destination(conn, destination):
    with conn.transaction(force_rollback=True):
        conn.execute(f"SELECT move_vehicle(1, {PARIS}, {destination})")
        conn.execute(f"UPDATE plain SET at = {destination} WHERE id = 1")
        assert rows(conn, f"EXECUTE in_radius({PARIS}, 1)") == []
        assert rows(conn, f"EXECUTE in_radius({destination}, 1)") == [(1, "Night bus")]
        assert rows(conn, CONTENTS.format("vehicles")) == rows(conn, CONTENTS.format("plain"))
    assert rows(conn, f"EXECUTE in_radius({PARIS}, 1)") == [(1, "Night bus")]


@pytest.mark.parametrize(
    ("write", "sqlstate"),
    [
        (f"SELECT move_vehicle(1, zkey(2.36, 48.88), {PARIS})", "40001"),
        (f"SELECT move_vehicle(1, zkey(2.36, 48.88), {TOKYO})", "40001"),
        (f"SELECT move_vehicle(1, {BERLIN}, {TOKYO})", "40001"),
        (f"UPDATE vehicles SET at = {TOKYO} WHERE id = 1", "23514"),
        (f"INSERT INTO vehicles VALUES (2, '', {TOKYO}, zcell({TOKYO}, 12))", "23514"),
    ],
)
def test_a_stale_move_or_a_wrong_cell_is_refused(conn, write, sqlstate):
    assert error(conn, write).sqlstate == sqlstate
    assert rows(conn, CONTENTS.format("vehicles")) == rows(conn, CONTENTS.format("plain"))


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        (f"UPDATE vehicles SET at = {TOKYO}, cell = zcell({TOKYO}, 14)", "partition value"),
        ("SELECT FROM vehicles a JOIN vehicles b ON zkey_dwithin(a.at, b.at, 9)", "complex joins"),
    ],
)
@pytest.mark.citus
def test_citus_refuses_what_the_manual_says(citus, sql, message):
    with citus.connect() as conn, pytest.raises(psycopg.DatabaseError, match=message):
        conn.execute(sql)


def drive(fleet: Fleet, first_id: int, writes: list[int], stop: Event) -> None:
    """Adds and moves vehicles until told to stop. `plain` gets each write once it is acknowledged.

    They stay in southern Asia, away from every region in SEARCHES.
    """
    rng = random.Random(first_id)
    positions: dict[int, str] = {}
    with fleet.connect() as conn:
        while not stop.is_set():
            at = f"({rng.uniform(60, 100):.5f},{rng.uniform(10, 40):.5f})"
            if positions and rng.random() < 0.5:
                number = rng.choice(list(positions))
                conn.execute("SELECT move_vehicle(%s, %s, %s)", (number, positions[number], at))
                conn.execute("UPDATE plain SET at = %s WHERE id = %s", (at, number))
            else:
                number = first_id + len(positions)
                conn.execute(
                    "INSERT INTO vehicles VALUES (%s, 'new', %s, zcell(%s::zkey, cell_bits()))",
                    (number, at, at),
                )
                conn.execute("INSERT INTO plain VALUES (%s, 'new', %s)", (number, at))
            positions[number] = at
            writes.append(number)
            assert (number, "new") in rows(conn, f"EXECUTE in_radius('{at}', 1)")


def search(fleet: Fleet, searches: list[str], stop: Event) -> None:
    with fleet.connect() as conn:
        expected = {call: in_plain(conn, region) for call, region in SEARCHES.items()}
        while not stop.is_set():
            for call in SEARCHES:
                assert rows(conn, f"EXECUTE {call}") == expected[call]
                searches.append(call)


@pytest.mark.citus
def test_citus_rebalances_under_load(citus):
    port = citus.workers[1].port
    held = f"""SELECT count(*) FROM pg_dist_shard JOIN pg_dist_shard_placement USING (shardid)
               WHERE logicalrelid = 'vehicles'::regclass AND nodeport = {port}"""
    writes, searches, stop = [], [], Event()
    with citus.connect() as conn, ThreadPoolExecutor() as pool:
        conn.execute("SET statement_timeout = '10min'")
        clients = [pool.submit(drive, citus, n * 10**6, writes, stop) for n in (1, 2)]
        clients.append(pool.submit(search, citus, searches, stop))
        try:
            wait_until(lambda: writes and searches)
            before = len(writes), len(searches)
            conn.execute("SELECT citus_drain_node('127.0.0.1', %s)", [port])
            assert value(conn, held) == 0
            conn.execute(
                "SELECT citus_set_node_property('127.0.0.1', %s, 'shouldhaveshards', true)", [port]
            )
            conn.execute("SELECT rebalance_table_shards(rebalance_strategy => 'by_shard_count')")
            assert value(conn, held) == SHARD_COUNT / 2
            assert len(writes) > before[0]
            assert len(searches) > before[1]
        finally:
            stop.set()
            for running in clients:
                running.result()
        assert rows(conn, CONTENTS.format("vehicles")) == rows(conn, CONTENTS.format("plain"))
        for call, region in SEARCHES.items():
            assert indexed_shards(conn, f"EXECUTE {call}") == shards_of(conn, region)
