"""Serves the map's page, tiles and searches on loopback, from a database that has map.sql."""

import argparse
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import psycopg
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool

Database = psycopg.Connection[dict[str, Any]]

HERE = Path(__file__).parent
LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)
TILE_PATH = re.compile(r"/tiles/(\d{1,9})/(\d{1,9})/(\d{1,9})")
CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
MAX_ZOOM, MAX_METERS, MAX_COUNT = 20, 5_000_000, 1000

CENTER = "zkey(%(lon)s, %(lat)s)"
ROUTE = "map_route(%(route)s)"
CIRCLE = f"zcircle({CENTER}, %(meters)s)"


@dataclass(frozen=True)
class Search:
    """Fixed fragments of SQL. A request's values only ever fill their parameters."""

    limits: dict[str, tuple[float, float]]  # each numeric parameter's least and greatest value
    arguments: dict[str, str]  # of the function map_<kind>, by name
    outline: str
    ranges: str


POSITION = {"lon": (-180.0, 180.0), "lat": (-90.0, 90.0)}
SEARCHES = {
    "radius": Search(
        limits={**POSITION, "meters": (0, MAX_METERS)},
        arguments={"center": CENTER, "meters": "%(meters)s"},
        outline=f"zcircle_polygon({CIRCLE})",
        ranges=f"zkey_ranges({CIRCLE}, 32)",
    ),
    "nearest": Search(
        limits={**POSITION, "count": (1, MAX_COUNT)},
        arguments={"center": CENTER, "how_many": "%(count)s::integer"},
        outline=f"zcircle_polygon({CIRCLE})",
        ranges=f"zkey_ranges({CIRCLE}, 32)",
    ),
    "corridor": Search(
        limits={"meters": (0, MAX_METERS)},
        arguments={"route": ROUTE, "meters": "%(meters)s"},
        outline=ROUTE,
        ranges=f"zshape_ranges({ROUTE}, %(meters)s, 32)",
    ),
}


class BadRequestError(Exception):
    """Its message is sent to the client."""


def number(query: dict[str, str], name: str, least: float, greatest: float) -> float:
    text = query.get(name, "")
    with suppress(ValueError):
        if least <= float(text) <= greatest:
            return int(float(text)) if float(text).is_integer() else float(text)
    raise BadRequestError(f"{name} must be a number from {least:.0f} to {greatest:.0f}: {text!r}")


def plan_nodes(node: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield node
    for child in node.get("Plans", []):
        yield from plan_nodes(child)


def written_out(db: Database, kind: str, values: dict[str, Any]) -> str:
    """The search function's query with this request's values in it, to paste into psql."""
    arguments = SEARCHES[kind].arguments
    [row] = db.execute("SELECT prosrc FROM pg_proc WHERE oid = %s::regproc", [f"map_{kind}"])
    body = row["prosrc"].strip().replace("%", "%%")
    query = re.sub(r"\w+", lambda word: arguments.get(word[0], word[0]), body)
    return psycopg.ClientCursor(db).mogrify(query, values) + ";"


def search(db: Database, kind: str, query: dict[str, str]) -> dict[str, Any]:
    sql = SEARCHES[kind]
    values: dict[str, Any] = {name: number(query, name, *sql.limits[name]) for name in sql.limits}
    if kind == "corridor":
        if not query.get("route"):
            raise BadRequestError("route must be a line, such as LINESTRING(2 49, 13 52)")
        values["route"] = query["route"]

    def rows(statement: str) -> list[dict[str, Any]]:
        return db.execute(statement, values).fetchall()

    call = f"map_{kind}({', '.join(sql.arguments.values())})"
    select = f"SELECT id, name, population, zkey_geojson(at) AS point, distance FROM {call}"
    matches = rows(select)

    # An application could stop here. The rest shows how the search was done.
    [explained] = rows(f"EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) {select}")[0]["QUERY PLAN"]
    scan = next((node for node in plan_nodes(explained["Plan"]) if "Candidates" in node), None)
    if kind == "nearest":
        values["meters"] = matches[-1]["distance"] if matches else 0.0
    return {
        "matches": matches,
        "outline": rows(f"SELECT zshape_geojson({sql.outline}) AS shape")[0]["shape"],
        "ranges": [row["r"] for row in rows(f"SELECT map_range(lo, hi) AS r FROM {sql.ranges}")],
        "sql": written_out(db, kind, values),
        "milliseconds": explained["Planning Time"] + explained["Execution Time"],
        "scan": scan and {"ranges": scan["Ranges Searched"], "entries": scan["Candidates"]},
    }


def tile(db: Database, z: int, x: int, y: int) -> bytes:
    if z > MAX_ZOOM or max(x, y) >= 2**z:
        raise BadRequestError(f"no tile {z}/{x}/{y}: z is at most {MAX_ZOOM}, x and y under 2^z")
    [row] = db.execute("SELECT map_tile(%s, %s, %s) AS tile", [z, x, y], binary=True)
    return bytes(row["tile"])


class Handler(BaseHTTPRequestHandler):
    pool: ConnectionPool[Database]
    files: dict[str, Path]

    def do_GET(self) -> None:
        # Listening on loopback is not enough: another site's name can be pointed at 127.0.0.1.
        if not LOOPBACK_HOST.fullmatch(self.headers.get("Host", "")):
            self.refuse(HTTPStatus.FORBIDDEN, "the Host must be 127.0.0.1 or localhost")
            return
        try:
            self.route()
        except (BadRequestError, psycopg.DataError) as error:
            self.refuse(HTTPStatus.BAD_REQUEST, str(error).partition("\nCONTEXT:")[0])
        except psycopg.Error as error:
            self.refuse(HTTPStatus.INTERNAL_SERVER_ERROR, str(error))

    def route(self) -> None:
        url = urlsplit(self.path)
        folder, _, name = url.path.rpartition("/")
        if file := self.files.get(url.path):
            self.reply(f"{CONTENT_TYPES[file.suffix]}; charset=utf-8", file.read_bytes())
        elif address := TILE_PATH.fullmatch(url.path):
            z, x, y = map(int, address.groups())
            with self.pool.connection() as db:
                body = tile(db, z, x, y)
            self.reply("application/vnd.mapbox-vector-tile", body)
        elif folder == "/search" and name in SEARCHES:
            with self.pool.connection() as db:
                result = search(db, name, dict(parse_qsl(url.query)))
            self.reply("application/json", json.dumps(result).encode())
        else:
            self.refuse(HTTPStatus.NOT_FOUND, "no such page")

    def refuse(self, status: HTTPStatus, message: str) -> None:
        self.reply("text/plain; charset=utf-8", message.encode(), status)

    def reply(self, content_type: str, body: bytes, status: HTTPStatus = HTTPStatus.OK) -> None:
        with suppress(ConnectionError):  # The map abandons tiles that leave the view.
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("X-Content-Type-Options", "nosniff")
            self.end_headers()
            self.wfile.write(body)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """A line for every tile would be noise."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dsn", help="the database's connection string")
    parser.add_argument("maplibre", type=Path, help="the dist folder of the maplibre-gl package")
    parser.add_argument("--port", type=int, default=0, help="by default, any free port")
    args = parser.parse_args()

    Handler.files = {
        "/": HERE / "index.html",
        **{f"/{name}": HERE / name for name in ("map.js", "map.css")},
        **{f"/{name}": args.maplibre / name for name in ("maplibre-gl.js", "maplibre-gl.css")},
    }
    settings = {
        "autocommit": True,
        "row_factory": dict_row,
        "prepare_threshold": None,  # Each search is planned for its own values, as EXPLAIN is.
        "options": "-c default_transaction_read_only=on -c statement_timeout=30s",
    }
    psycopg.connect(args.dsn).close()  # A wrong address is an error now, and not at each request.
    # The pool tests a connection before it lends it, and replaces one that has dropped.
    Handler.pool = ConnectionPool(
        args.dsn, kwargs=settings, min_size=2, check=ConnectionPool.check_connection, open=False
    )
    with (
        Handler.pool,
        ThreadingHTTPServer(("127.0.0.1", args.port), Handler) as server,
        suppress(KeyboardInterrupt),
    ):
        print(f"http://127.0.0.1:{server.server_port}/", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
