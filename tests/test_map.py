"""examples/map: its SQL and its web server. `test_map_page.py` has its page."""

import http.client
import json
import math
from contextlib import closing
from urllib.parse import urlencode, urlsplit

import mapbox_vector_tile
import pytest

from demo import map as demo_map
from harness import client
from tests.support import rows, value

MARKUP = "<b>O'Hare</b> & <img src=x>"
# These read lon and lat, which have no index.
RADIUS = "SELECT name FROM places WHERE zkey(lon, lat) <-> zkey(%(lon)s, %(lat)s) <= %(meters)s"
NEAREST = (
    "SELECT name FROM places ORDER BY zkey(lon, lat) <-> zkey(%(lon)s, %(lat)s) LIMIT %(count)s"
)
CORRIDOR = "SELECT name FROM places WHERE zkey(lon, lat) <-> map_route(%(route)s) <= %(meters)s"
FULL_SCANS = {"radius": RADIUS, "nearest": NEAREST, "corridor": CORRIDOR}


@pytest.fixture(scope="module")
def atlas(server):
    server.psql("CREATE DATABASE map TEMPLATE template0")
    demo_map.load(server, "map")
    with client.connect(server, "map") as db:
        db.execute("INSERT INTO places (id, name, lon, lat) VALUES (0, %s, 10, 50)", [MARKUP])
        yield db
    server.psql("DROP DATABASE map WITH (FORCE)")


@pytest.fixture(scope="module")
def api(server, atlas, tmp_path_factory):
    """The web server's URL, without MapLibre."""
    with demo_map.serve(server.dsn("map"), tmp_path_factory.mktemp("empty")) as url:
        yield url


def get(url, path, headers=None):
    with closing(http.client.HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request("GET", path, headers=headers or {})
        response = connection.getresponse()
        return response.status, response.read()


def full_scan(db, kind, query):
    return sorted(name for (name,) in rows(db, FULL_SCANS[kind], query))


@pytest.mark.parametrize("z", [0, 1, 3, 5])
def test_tiles_hold_each_cluster_once_and_whole(atlas, z):
    tiled = """SELECT center::text, places FROM generate_series(0, %(last)s) AS x,
               generate_series(0, %(last)s) AS y, map_clusters(%(z)s, x, y)"""
    whole = "SELECT zkey_centroid(at)::text, count(*) FROM places GROUP BY zcell(at, %s)"
    expected = sorted(rows(atlas, whole, [2 * (z + 3)]))
    assert len(expected) > 20
    assert sorted(rows(atlas, tiled, {"z": z, "last": 2**z - 1})) == expected


def test_a_tile_has_its_three_layers(atlas, api):
    status, body = get(api, "/tiles/4/8/5")
    layers = mapbox_vector_tile.decode(body)

    def properties(layer, name):
        return [feature["properties"][name] for feature in layers[layer]["features"]]

    assert status == 200
    assert {"Germany", "Italy"} <= set(properties("countries", "name"))
    assert "Norway" not in properties("countries", "name")
    assert "Danube" in properties("rivers", "name")
    counts = value(atlas, "SELECT array_agg(places ORDER BY places) FROM map_clusters(4, 8, 5)")
    assert sorted(properties("clusters", "places")) == counts


@pytest.mark.parametrize(
    ("kind", "query"),
    [
        ("radius", {"lon": 10, "lat": 50, "meters": 200_000}),
        ("radius", {"lon": 180, "lat": -17, "meters": 400_000}),
        ("radius", {"lon": 0, "lat": 90, "meters": 2_000_000}),
        ("nearest", {"lon": -179.9, "lat": 65, "count": 7}),
        ("corridor", {"route": "LINESTRING(2.35 48.85, 7 51.2)", "meters": 50_000}),
    ],
)
def test_a_search_gives_the_rows_of_a_full_scan(atlas, api, kind, query):
    status, body = get(api, f"/search/{kind}?{urlencode(query)}")
    assert status == 200, body
    result = json.loads(body)
    assert sorted(m["name"] for m in result["matches"]) == full_scan(atlas, kind, query) != []
    assert result["scan"]["entries"] >= len(result["matches"])

    shaded = "SELECT zshape(%s::text) @> zkey(lon, lat) FROM places WHERE id = ANY (%s)"
    areas = [feature["geometry"] for feature in result["ranges"]]
    cover = json.dumps({"type": "GeometryCollection", "geometries": areas})
    assert set(rows(atlas, shaded, [cover, [m["id"] for m in result["matches"]]])) == {(True,)}


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("/search/radius?lon=10&lat=91&meters=1", 400, "lat must be a number from -90 to 90"),
        ("/search/radius?lon=10&lat=50&meters=NaN", 400, "meters must be a number"),
        ("/search/radius?lon=10'&lat=50&meters=1", 400, "lon must be a number"),
        ("/search/nearest?lon=10&lat=50", 400, "count must be a number"),
        ("/search/corridor?meters=1", 400, "route must be a line"),
        ("/search/corridor?meters=1&route=O'Hare", 400, "O'Hare"),
        ("/search/corridor?meters=1&route=%00", 400, "NUL"),
        ("/tiles/2/4/0", 400, "no tile 2/4/0"),
        ("/tiles/21/0/0", 400, "no tile 21/0/0"),
        ("/server.py", 404, "no such page"),
    ],
)
def test_a_bad_request_says_why(api, path, status, message):
    actual, body = get(api, path)
    assert actual == status
    assert message in body.decode()


@pytest.mark.parametrize(
    ("host", "status"), [("localhost:1", 200), ("example.com", 403), ("localhost.example", 403)]
)
def test_only_a_loopback_host_is_served(api, host, status):
    assert get(api, "/", {"Host": host})[0] == status


@pytest.mark.parametrize(
    ("start", "end"),
    [((-3.7, 40.42), (18.07, 59.33)), ((178.44, -18.14), (-178.8, -18.2)), ((170, 80), (-60, -70))],
)
def test_a_route_follows_the_straight_line_on_the_map(atlas, start, end):
    (x, y), (to_x, to_y) = (
        (lon, math.asinh(math.tan(math.radians(lat)))) for lon, lat in (start, end)
    )
    dx = (to_x - x + 180) % 360 - 180
    clicks = "LINESTRING({} {}, {} {})".format(*start, *end)
    for share in (0, 0.123, 0.5, 0.777, 1):
        drawn = x + share * dx, math.degrees(math.atan(math.sinh(y + share * (to_y - y))))
        assert value(atlas, "SELECT map_route(%s) <-> zkey(%s, %s)", [clicks, *drawn]) < 25


def test_a_search_works_after_the_connections_drop(atlas, api):
    path = "/search/nearest?lon=10&lat=50&count=3"
    before = json.loads(get(api, path)[1])["matches"]
    assert rows(
        atlas,
        """SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
           WHERE datname = current_database() AND pid <> pg_backend_pid()""",
    )
    status, body = get(api, path)
    assert (status, json.loads(body)["matches"]) == (200, before)
