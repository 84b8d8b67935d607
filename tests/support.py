"""Awkward points, and the oracle that an indexed query is held to."""

import csv
import random
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg
import pytest

from harness import assertions, conda
from harness.client import Connection

Point = tuple[float, float]
Params = Sequence[Any] | Mapping[str, Any] | None
Node = dict[str, Any]
Connect = Callable[[], Connection]

CLUSTERS = ((13.405, 52.52), (-122.42, 37.77), (151.21, -33.87), (179.999, -16.5), (0.0, 0.0))
# Whether the server is Debian's or Ubuntu's own build, or the harness's build of their source with
# assertions. Such a server skips no comparison. version() would also name the compiler's origin.
IS_PACKAGED = f"""
    SELECT current_setting('server_version') ~ 'Debian|Ubuntu'
           OR strpos(setting, '--prefix={assertions.root()}/') > 0
    FROM pg_config WHERE name = 'CONFIGURE'
"""
# The penalty on a disabled plan would otherwise set off JIT compilation.
FORCED = {"enable_seqscan": "off", "geoprefix.enable_join": "off", "jit": "off"}
UNINDEXED = {
    "geoprefix.enable_scan": "off",
    "geoprefix.enable_join": "off",
    "enable_indexscan": "off",
    "enable_indexonlyscan": "off",
    "enable_bitmapscan": "off",
    "enable_seqscan": "on",
}


def cases(name: str) -> list[dict[str, str]]:
    with (Path(__file__).parent / "cases" / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def points(count: int, seed: int = 0) -> list[Point]:
    """Points crowded at the poles, the antimeridian, both axes, cell edges and a few cities."""
    rng = random.Random(seed)

    def near(value: float) -> float:
        return value if rng.random() < 0.15 else value + rng.gauss(0, 10 ** rng.uniform(-8, 0.5))

    def cell_edge(span: float) -> float:
        cells = 1 << rng.randint(1, 24)
        return span * (rng.randint(0, cells) / cells - 0.5) + rng.choice((-1e-7, 0, 1e-7))

    def point() -> Point:
        lon, lat = rng.uniform(-180, 180), rng.uniform(-90, 90)
        city_lon, city_lat = rng.choice(CLUSTERS)
        lon, lat = rng.choice(
            (
                (lon, lat),
                (lon, near(rng.choice((-90.0, 90.0)))),
                (near(rng.choice((-180.0, 180.0))), lat),
                (near(0.0), lat),
                (lon, near(0.0)),
                (cell_edge(360), cell_edge(180)),
                (near(city_lon), near(city_lat)),
            )
        )
        return lon if abs(lon) <= 180 else (lon + 180) % 360 - 180, max(-90.0, min(90.0, lat))

    return [point() for _ in range(count)]


def load(
    conn: Connection, data: Iterable[Point], table: str = "t", index: str | None = "(at)"
) -> None:
    """Create `table (id, lon, lat, at)` with ids from 1, and index, vacuum and analyze it."""
    conn.execute(f"CREATE TABLE {table} (id int, lon float8, lat float8, at zkey)")
    with conn.cursor().copy(f"COPY {table} FROM STDIN") as copy:
        for number, (lon, lat) in enumerate(data, 1):
            copy.write_row((number, lon, lat, f"({lon!r},{lat!r})"))
    if index:
        conn.execute(f"CREATE INDEX {table}_index ON {table} {index}")
    conn.execute(f"VACUUM ANALYZE {table}")


def rows(conn: Connection, sql: str, params: Params = None) -> list[tuple[Any, ...]]:
    return conn.execute(sql, params).fetchall()


def value(conn: Connection, sql: str, params: Params = None) -> Any:
    [(result,)] = rows(conn, sql, params)
    return result


def error(conn: Connection, sql: str, params: Params = None) -> psycopg.errors.Diagnostic:
    """The error that a statement must raise."""
    with pytest.raises(psycopg.DatabaseError) as raised:
        conn.execute(sql, params)
    return raised.value.diag


@contextmanager
def settings(conn: Connection, values: Mapping[str, str]) -> Iterator[None]:
    """Change settings for a block, in a transaction that is then rolled back."""
    with conn.transaction(force_rollback=True):
        for name, setting in values.items():
            conn.execute("SELECT set_config(%s, %s, true)", (name, setting))
        # A cached plan would ignore the settings.
        conn.execute("DISCARD PLANS")
        yield


def plan(conn: Connection, sql: str, params: Params = None) -> list[Node]:
    """Every node of a statement's plan, after running it."""

    def walk(node: Node) -> Iterator[Node]:
        yield node
        for child in node.get("Plans", ()):
            yield from walk(child)

    return list(walk(value(conn, f"EXPLAIN (ANALYZE, FORMAT JSON) {sql}", params)[0]["Plan"]))


def pages_read(conn: Connection, sql: str) -> int:
    """The pages that running a query visits, whether or not they are cached."""
    top = value(conn, f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {sql}")[0]["Plan"]
    return int(top["Shared Hit Blocks"] + top["Shared Read Blocks"])


def scans(conn: Connection, sql: str, params: Params = None) -> list[Node]:
    return [n for n in plan(conn, sql, params) if n.get("Custom Plan Provider") == "GeoprefixScan"]


def assert_indexed(
    conn: Connection, sql: str, params: Params = None, ordered: bool = False, *, force: bool = True
) -> list[tuple[Any, ...]]:
    """Check that our scan runs and gives a full scan's rows, and return them.

    With `force` off, the planner must also prefer it to a sequential scan. Every run is
    rolled back, so the statement may write.
    """
    with settings(conn, UNINDEXED):
        expected = rows(conn, sql, params)
    chosen = FORCED if force else {}
    with settings(conn, chosen):
        ran = any(scan["Actual Loops"] for scan in scans(conn, sql, params))
        assert ran, f"not indexed: {sql} {params}"
    with settings(conn, chosen):
        actual = rows(conn, sql, params)
    if ordered:
        assert actual == expected, f"{sql} {params}"
    else:
        assert Counter(map(repr, actual)) == Counter(map(repr, expected)), f"{sql} {params}"
    return actual


def crowd(conn: Connection, count: int = 30_000) -> None:
    """Create `t (id, tenant, kind, seen, at)`, clustered about Berlin, and `q`, a few circles."""
    conn.execute(
        f"""
        SELECT setseed(0.5);
        CREATE TABLE t (id int PRIMARY KEY, tenant int, kind text, seen date, at zkey);
        INSERT INTO t
        SELECT i, i % 5, (ARRAY['cafe', 'shop', 'park', NULL])[1 + i % 4],
               date '2024-01-01' + i % 365,
               CASE WHEN i % 1000 > 0
               THEN zkey(13.4 + 8 * (random() - 0.5) ^ 3, 52.5 + 8 * (random() - 0.5) ^ 3) END
        FROM generate_series(1, {count}) i;
        CREATE TABLE q AS
        SELECT id, tenant, zkey(13 + id / 25.0, 52.3 + id / 70.0) AS at, 100.0::float8 * id AS r
        FROM t WHERE id <= 30
        UNION ALL VALUES (31, 1, NULL::zkey, 500), (32, 1, zkey(0, 0), 500),
                         (33, 1, zkey(13.4, 52.5), NULL), (34, NULL, zkey(13.4, 52.5), 20);
        """
    )
    conn.execute("VACUUM ANALYZE t, q")


def is_fetched_with_postgis(conn: Connection) -> bool:
    version = conn.info.server_version // 10_000
    options = value(conn, "SELECT setting FROM pg_config WHERE name = 'CONFIGURE'")
    is_fetched = f"--prefix={conda.server_prefix(version)}" in options
    return is_fetched and version in conda.POSTGIS


def need(conn: Connection, extension: str) -> None:
    """Create a peer's extension. A server that the harness installs it for must have it."""
    if not rows(conn, "SELECT FROM pg_available_extensions WHERE name = %s", [extension]):
        assert not value(conn, IS_PACKAGED), f"{extension} is missing"
        assert not (extension == "postgis" and is_fetched_with_postgis(conn)), "postgis is missing"
        pytest.skip(f"{extension} is not installed for this PostgreSQL")
    conn.execute(f"CREATE EXTENSION {extension}")


def scan(conn: Connection, sql: str, params: Params = None) -> Node:
    """The one scan of ours in a plan."""
    [only] = scans(conn, sql, params)
    return only


def backend_memory(conn: Connection) -> int:
    """The backend's peak resident size in kB, which counts Rust's allocations too."""
    status = value(conn, "SELECT pg_read_file('/proc/self/status', 0, 4096)")
    return int(status.split("VmHWM:")[1].split()[0])


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def price_out_filters(conn: Connection) -> None:
    """Keep PostgreSQL's own scan of an index from winning, where it could serve other columns."""
    tests = (
        "zkey_dwithin(zkey, zkey, float8)",
        "zkey_within(zkey, zbox)",
        "zkey_within(zkey, zcell)",
    )
    conn.execute("; ".join(["SET jit = off", *(f"ALTER FUNCTION {f} COST 1e6" for f in tests)]))
