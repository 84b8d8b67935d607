"""The data, the searches and the manual's page that each sample in examples/orms/ is held to."""

import doctest
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import shapely

from harness import DEV, ROOT, client
from harness.client import Connection
from harness.server import Server
from tests.clients import SCAN
from tests.support import UNINDEXED, rows, settings

EXAMPLES = ROOT / "examples/orms"
PAGE = ROOT / "docs/drivers.md"

# A value of each type, as it is printed.
VALUES = {
    "zkey": "(13.405,52.52)",
    "zbox": "(13,52,14,53)",
    "zcell": "u33d",
    "zshape": '{"type":"LineString","coordinates":[[13.5,52.5],[14.5,53.5]]}',
    "zcircle": "<(13.405,52.52),1500>",
}
HERE = "(13.405,52.52)"
TRIANGLE = "POLYGON((5 45, 25 45, 13 56, 5 45))"
ROUTE = "LINESTRING(2.35 48.85, 13.4 52.5, 21 52.2)"
BOX = "(5,45,20,55)"


def _gist(index: str) -> str:
    return rf"Index Scan (on|using) {index} .*\n *Index Cond"


# What each ORM must be able to ask: a table, a condition, and what must be in the plan.
SEARCHES = {
    "radius on an expression": ("cities", f"zkey(lon, lat) <-> '{HERE}' <= 300000", SCAN),
    "radius": ("depots", f"at <-> '{HERE}' <= 300000", SCAN),
    "radius from text": ("depots", f"at <-> '{HERE}' <= 300000", SCAN),
    "box": ("depots", f"at <@ zbox '{BOX}'", SCAN),
    "cell": ("depots", "at <@ zcell 'u3'", SCAN),
    "circle": ("depots", f"at <-> '{HERE}' <= 300000", SCAN),
    "polygon from text": ("depots", f"at <@ zshape '{TRIANGLE}'", SCAN),
    "corridor": ("depots", f"at <-> zshape '{ROUTE}' <= 50000", SCAN),
    "circles at a key": ("depots", f"reach @> zkey '{HERE}'", _gist("depots_reach")),
    "circles in a box": ("depots", f"reach && zbox '{BOX}'", _gist("depots_reach")),
    "shapes at a key": ("countries", f"shape @> zkey '{HERE}'", _gist("countries_shape")),
    "shapes on a line": ("countries", f"shape && zshape '{ROUTE}'", _gist("countries_shape")),
    "shapes in a box": ("countries", f"shape <@ zbox '{BOX}'", _gist("countries_shape")),
    "shapes near": ("countries", f"shape <-> zkey '{HERE}' <= 300000", _gist("countries_shape")),
    "join": (
        "depots",
        "EXISTS (SELECT FROM cities c WHERE c.name = 'Berlin'"
        " AND at <-> zkey(c.lon, c.lat) <= 300000)",
        SCAN,
    ),
}
PAGE_SIZE, PAGES = 7, 6

# Searches by values that were read from columns, or that are GeoJSON. Each is a table, a column,
# the lookup with its radius if it has one, the value's name in `GIVEN`, and the same in SQL.
GIVEN = {
    "key": f"zkey '{HERE}'",
    "box": f"zbox '{BOX}'",
    "cell": "zcell 'u3'",
    "circle": f"zcircle '<{HERE},300000>'",
    "zone": f"zshape '{TRIANGLE}'",
    "route": f"zshape '{ROUTE}'",
}
BY_VALUE = [
    ("depots", "at", "dwithin", 50_000, "key", "at <-> {} <= 50000"),
    ("depots", "at", "dwithin", 2_000, "zone", "at <-> {} <= 2000"),
    ("depots", "at", "dwithin", 50_000, "route", "at <-> {} <= 50000"),
    *(("depots", "at", "within", None, v, "at <@ {}") for v in ("box", "cell", "circle", "zone")),
    ("depots", "reach", "contains", None, "key", "reach @> {}"),
    ("depots", "reach", "intersects", None, "box", "reach && {}"),
    ("countries", "shape", "contains", None, "key", "shape @> {}"),
    ("countries", "shape", "within", None, "zone", "shape <@ {}"),
    *(
        ("countries", "shape", "intersects", None, v, "shape && {}::zshape")
        for v in ("key", "box", "cell", "route")
    ),
    ("countries", "shape", "dwithin", 300_000, "key", "shape <-> {} <= 300000"),
    ("countries", "shape", "dwithin", 90_000, "route", "zshape_separation(shape, {}) <= 90000"),
]
GEOMETRIES = {"key": "POINT(13.405 52.52)", "zone": TRIANGLE, "route": ROUTE}


def forms(name: str, read: str) -> list[Any]:
    """A value as it was read, as plain text and, if it has them, as Shapely's and as GeoJSON."""
    if name not in GEOMETRIES:
        return [read]
    geometry = shapely.from_wkt(GEOMETRIES[name])
    return [read, str(read), geometry, geometry.__geo_interface__]


def check_by_value(conn: Connection, search: Any, ids: Iterable[int], plan: str) -> None:
    table, *_, name, condition = search
    sql = f"SELECT id FROM {table} WHERE {condition.format(GIVEN[name])} ORDER BY id"
    assert [(id,) for id in sorted(ids)] == full_scan(conn, sql) != [], search
    assert re.search(rf"{SCAN}|Index Cond", plan), plan


def check_nearest(conn: Connection, name: str, ids: Iterable[int]) -> None:
    sql = f"SELECT id FROM depots ORDER BY at <-> {GIVEN[name]}, id LIMIT 3"
    assert [(id,) for id in ids] == full_scan(conn, sql)


def check_values(key: Any, shape: Any) -> None:
    """What columns give for `VALUES` is text, and more."""
    assert (key, shape) == (VALUES["zkey"], VALUES["zshape"])
    assert json.loads(json.dumps([key, shape])) == [key, shape]
    assert (key.lon, key.lat) == (13.405, 52.52)
    assert shapely.geometry.shape(key).wkt == "POINT (13.405 52.52)"
    assert shapely.geometry.shape(shape).wkt == "LINESTRING (13.5 52.5, 14.5 53.5)"


@contextmanager
def database(server: Server, name: str) -> Iterator[Connection]:
    """A database without the extension, which a sample's migrations must create and then drop."""
    server.psql(f"CREATE DATABASE {name} TEMPLATE template0")
    with client.connect(server, name) as conn:
        yield conn
        assert not rows(conn, "SELECT FROM pg_extension WHERE extname = 'geoprefix'")
    server.psql(f"DROP DATABASE {name} WITH (FORCE)")


def load(conn: Connection) -> None:
    """Fill a sample's tables from the demo's data. Each city has two depots, so distances tie."""
    conn.execute(
        "CREATE TEMP TABLE raw (id int, name text, _ text, people int, lon float8, lat float8)"
    )
    with conn.cursor().copy("COPY raw FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write((DEV / "demo/places.csv").read_bytes())
    conn.execute(
        "INSERT INTO countries (name, shape)"
        " SELECT properties ->> 'name', shape FROM zshape_features(%s::text)",
        [(DEV / "demo/countries.geojson").read_text(encoding="utf-8")],
    )
    conn.execute(
        """
        INSERT INTO cities (name, lon, lat) SELECT name, lon, lat FROM raw ORDER BY id;
        INSERT INTO depots (name, at, reach)
        SELECT name || suffix, zkey(lon, lat), zcircle(zkey(lon, lat), people / divisor)
        FROM raw, (VALUES (' A', 5), (' B', 50)) AS kinds (suffix, divisor) ORDER BY suffix, id;
        ANALYZE cities, depots, countries;
        """
    )


def full_scan(conn: Connection, sql: str) -> list[tuple[Any, ...]]:
    with settings(conn, UNINDEXED):
        return rows(conn, sql)


def check_search(conn: Connection, name: str, ids: Iterable[int], plan: str) -> None:
    table, condition, node = SEARCHES[name]
    expected = full_scan(conn, f"SELECT id FROM {table} WHERE {condition} ORDER BY id")
    assert [(id,) for id in sorted(ids)] == expected != []
    assert re.search(node, plan), plan


def check_pages(conn: Connection, pages: Sequence[tuple[Sequence[Any], str]]) -> None:
    """Each page is its depots' (meters, id), nearest to HERE first, and its plan."""
    sql = f"SELECT at <-> '{HERE}', id FROM depots ORDER BY 1, 2 LIMIT {PAGE_SIZE * PAGES}"
    expected = full_scan(conn, sql)
    assert expected[PAGE_SIZE - 1][0] == expected[PAGE_SIZE][0], "a page must end inside a tie"
    assert [tuple(row) for page, _ in pages for row in page] == expected
    for _, plan in pages:
        assert re.search(rf"(?s){SCAN}.*Nearest To", plan), plan
    for _, plan in pages[1:]:
        assert "Region Cond: (ROW(" in plan, "the scan must skip the earlier pages"


def check_null_key(first: Sequence[Any], rest: Sequence[Any]) -> None:
    """Depots 1 to 3 as (meters, id), from the start and after one row, when 2 has a NULL key."""
    assert sorted(id for _, id in first) == [1, 3]
    assert rest == first[1:]


def turn_pages(fetch: Callable[[Any], list[Any]], notices: list[str]) -> list[Any]:
    """Call `fetch` with each page's last row, for `check_pages`."""
    pages, after = [], None
    for _ in range(PAGES):
        notices.clear()
        page = fetch(after)
        pages.append((page, notices[-1]))
        after = page[-1]
    return pages


def blocks(heading: str, language: str) -> list[str]:
    """The code blocks in one section of the manual's page."""
    page = PAGE.read_text(encoding="utf-8")
    [section] = re.findall(rf"(?ms)^## {re.escape(heading)}\n(.*?)(?=^## |\Z)", page)
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", section)


def check_session(heading: str, **names: Any) -> None:
    """Run the Python session in a section of the page, and compare what it prints."""
    text = "\n".join(blocks(heading, "pycon"))
    session = doctest.DocTestParser().get_doctest(text, names, heading, PAGE.name, 0)
    report: list[str] = []
    result = doctest.DocTestRunner(verbose=False).run(session, out=report.append)
    assert result.attempted
    assert not result.failed, "".join(report)
