"""examples/map's page, in Chromium."""

from urllib.parse import parse_qsl, urlsplit

import pytest

from demo import browser
from demo import map as demo_map
from tests.support import IS_PACKAGED, rows, value
from tests.test_map import FULL_SCANS, MARKUP, atlas, full_scan  # noqa: F401

BERLIN, MADRID, STOCKHOLM = (13.405, 52.52), (-3.70256, 40.4165), (18.06871, 59.32938)


@pytest.fixture(scope="module")
def db(atlas):  # noqa: F811
    return atlas


@pytest.fixture(scope="module")
def url(server, db):
    if not value(db, IS_PACKAGED):
        pytest.skip("the page is the same on every PostgreSQL, so only Debian's runs a browser")
    with demo_map.serve(server.dsn("map"), demo_map.maplibre()) as url:
        yield url


@pytest.fixture(scope="module")
def tab(url):
    with browser.new_page() as page:
        yield page.context.browser


@pytest.fixture
def page(tab):
    """A blank page, which must end with no script error unless a test clears `page.errors`."""
    page = tab.new_page(viewport={"width": 900, "height": 620})
    page.set_default_timeout(browser.TIMEOUT_MS)
    page.errors = []
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
    yield page
    page.close()
    assert not page.errors


def look_at(page, center, zoom):
    page.evaluate("view => void map.jumpTo(view)", {"center": center, "zoom": zoom})
    browser.wait_until_drawn(page)


def drawn(page, layer, name):
    script = "([id, k]) => map.queryRenderedFeatures({layers: [id]}).map(f => f.properties[k])"
    browser.wait_until_drawn(page)
    return page.evaluate(script, [layer, name])


def listed(page):
    return page.locator("li span:first-child").all_text_contents()


def search(page, kind, *clicks):
    """Click each place, wait for the answer, and give the request's arguments."""
    page.get_by_text(kind.title(), exact=True).click()
    for click in clicks[:-1]:
        browser.click(page, *click)
    with page.expect_response("**/search/*") as response:
        browser.click(page, *clicks[-1])
    page.locator("#result[aria-busy=false]").wait_for()
    return dict(parse_qsl(urlsplit(response.value.url).query))


def test_each_search_is_drawn_and_its_sql_runs_in_psql(server, db, url, page):
    requests = []
    page.context.on("request", lambda request: requests.append(request.url))
    page.goto(url)
    assert "France" in drawn(page, "countries", "name")
    assert max(drawn(page, "clusters", "places")) > 10

    for kind in FULL_SCANS:
        clicks = [(2.35, 48.85)] * (kind == "corridor") + [(10, 50)]
        expected = full_scan(db, kind, search(page, kind, *clicks))
        assert MARKUP in expected
        assert sorted(listed(page)) == expected
        assert set(drawn(page, "matches", "name")) == set(expected)
        assert drawn(page, "ranges", "odd")
        assert float(page.inner_text("#time")) > 0
        printed = server.psql("-f", "-", dbname="map", stdin=page.inner_text("#sql"))
        assert [line.split("|")[1] for line in printed.splitlines()] == listed(page)

    assert any("/tiles/" in request for request in requests)
    assert [r for r in requests if not r.removeprefix("blob:").startswith(url)] == []


def test_a_corridor_crosses_the_antimeridian(db, url, page):
    page.goto(url)
    look_at(page, [180, -18], 6)
    search(page, "corridor", (178.42531, -18.13683), (181.18768, -18.23652))
    in_fiji = {name for (name,) in rows(db, "SELECT name FROM places WHERE country = 'FJ'")}
    assert {"Suva", "Tubou"} <= set(listed(page)) <= in_fiji
    assert len(listed(page)) == 6
    assert set(drawn(page, "matches", "name")) == set(listed(page))


def test_a_corridor_has_the_places_near_the_line_that_is_drawn(url, page):
    page.goto(url)
    look_at(page, [7, 51], 3)
    search(page, "corridor", MADRID, STOCKHOLM)
    assert "Bonn" in listed(page)
    assert "Mainz" not in listed(page)
    browser.wait_until_drawn(page)
    at_bonn = """() => {
        const { x, y } = map.project([7.09549, 50.73438]);
        return map.queryRenderedFeatures([[x - 2, y - 2], [x + 2, y + 2]], { layers: ["outline"] });
    }"""
    assert page.evaluate(f"({at_bonn})().length")


def test_the_map_goes_on_east_of_fiji(url, page):
    page.goto(url)
    look_at(page, [178, -18], 2)
    page.mouse.move(880, 300)
    page.mouse.down()
    page.mouse.move(400, 300, steps=4)
    page.mouse.up()
    assert "Chile" in drawn(page, "countries", "name")


@pytest.mark.parametrize("zoom", [4, 5, 6])
def test_a_place_at_the_edge_of_a_tile_has_a_dot(url, page, zoom):
    page.goto(url)
    look_at(page, [24.71248, 48.92312], zoom)
    under_it = """() => {
        const { x, y } = map.project(map.getCenter());
        const around = [[x - 1, y - 1], [x + 1, y + 1]];
        return map.queryRenderedFeatures(around, { layers: ["clusters"] }).length;
    }"""
    assert page.evaluate(under_it) == 1


@pytest.mark.parametrize("size", [(844, 390), (390, 844)])
def test_the_matches_show_in_a_small_window(url, page, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.goto(url)
    look_at(page, BERLIN, 4)
    search(page, "radius", BERLIN)
    assert page.locator("#matches").bounding_box()["height"] >= 100
    third = page.locator("li").nth(2).bounding_box()
    assert third["y"] + third["height"] <= size[1]


def test_a_slow_answer_is_announced_and_starts_at_the_top(url, page):
    page.goto(url)
    look_at(page, BERLIN, 4)
    search(page, "radius", BERLIN)
    matches, held = page.locator("#matches"), []
    assert matches.evaluate("list => (list.scrollTop = 500, list.scrollTop)") == 500
    page.route("**/search/*", lambda route: held.append(route))
    with page.expect_request("**/search/*"):
        browser.click(page, 13, 52)
    assert page.inner_text("#status") == "Searching…"
    assert page.get_attribute("#result", "aria-busy") == "true"
    held[0].continue_()
    page.locator("#result[aria-busy=false]").wait_for()
    assert matches.evaluate("list => list.scrollTop") == 0
    assert page.locator("#status").is_hidden()


def test_the_messages_use_the_page_s_units_and_count_properly(url, page):
    page.goto(url)
    look_at(page, BERLIN, 12)
    assert "Mitte" in drawn(page, "places", "name")

    page.fill("[name=radius]", "5001")
    page.keyboard.press("Tab")
    assert page.inner_text("#error") == "Enter a distance from 0 to 5000 km."
    page.fill("[name=radius]", "0.3")
    page.keyboard.press("Tab")
    search(page, "radius", BERLIN)
    assert page.inner_text("#count").split() == ["1", "match"]
    assert page.locator("#error").is_hidden()


def test_a_failed_tile_is_reported(url, page):
    page.route("**/tiles/**", lambda route: route.fulfill(status=500))
    page.goto(url)
    page.get_by_text("Part of the map did not load").wait_for()
    page.goto("about:blank")
    page.errors.clear()


def test_a_browser_without_webgl_is_told(url, page):
    page.add_init_script("HTMLCanvasElement.prototype.getContext = () => null")
    page.goto(url)
    assert "needs WebGL" in page.inner_text("#map-error")
    page.errors.clear()
