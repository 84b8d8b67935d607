"""examples/map: its SQL and its web server on every PostgreSQL, and its page in Chromium."""

import http.client
import json
from contextlib import closing
from urllib.parse import parse_qsl, urlencode, urlsplit

import mapbox_vector_tile
import pytest

from demo import browser
from demo import map as demo_map
from harness import client
from tests.support import IS_PACKAGED, rows, value

MARKUP = "<b>O'Hare</b> & <img src=x>"
# These read lon and lat, which have no index.
RADIUS = "SELECT name FROM places WHERE zkey(lon, lat) <-> zkey(%(lon)s, %(lat)s) <= %(meters)s"
NEAREST = (
    "SELECT name FROM places ORDER BY zkey(lon, lat) <-> zkey(%(lon)s, %(lat)s) LIMIT %(count)s"
)
CORRIDOR = "SELECT name FROM places WHERE zkey(lon, lat) <-> zshape(%(route)s::text) <= %(meters)s"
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


def test_the_page_draws_tiles_and_shows_each_search(server, atlas):
    if not value(atlas, IS_PACKAGED):
        pytest.skip("the page is the same on every PostgreSQL, so only Debian's runs a browser")
    requests, errors = [], []
    with demo_map.serve(server.dsn("map"), demo_map.maplibre()) as url, browser.new_page() as page:
        page.context.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))

        def drawn(layer, name):
            script = (
                "([id, k]) => map.queryRenderedFeatures({layers: [id]}).map(f => f.properties[k])"
            )
            browser.wait_until_drawn(page)
            return page.evaluate(script, [layer, name])

        page.goto(url)
        assert "France" in drawn("countries", "name")
        assert max(drawn("clusters", "places")) > 10

        for kind in FULL_SCANS:
            page.get_by_text(kind.title(), exact=True).click()
            if kind == "corridor":
                browser.click(page, 2.35, 48.85)
            with page.expect_response("**/search/*") as response:
                browser.click(page, 10, 50)
            page.locator("#result").wait_for()
            query = dict(parse_qsl(urlsplit(response.value.url).query))
            expected = full_scan(atlas, kind, query)
            assert MARKUP in expected
            assert sorted(page.locator("li span:first-child").all_text_contents()) == expected
            assert set(drawn("matches", "name")) == set(expected)
            assert drawn("ranges", "odd")
            assert "FROM places" in page.inner_text("#sql")
            assert float(page.inner_text("#time")) > 0

    assert not errors
    assert any("/tiles/" in request for request in requests)
    assert [r for r in requests if not r.removeprefix("blob:").startswith(url)] == []
