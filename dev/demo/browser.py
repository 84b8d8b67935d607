"""Drives the map's page in headless Chromium, for its tests and for docs/map.png."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from harness import system

# WebGL is drawn in software. Playwright itself turns off Chromium's background networking.
FLAGS = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-quic"]
TIMEOUT_MS = 120_000
ROUTE = [(-0.6, 44.8), (2.3, 48.9), (8.7, 50.1), (11.6, 48.1), (16.4, 48.2), (21.0, 52.2)]


@contextmanager
def new_page() -> Iterator[Page]:
    if not shutil.which("chromium"):
        system.ensure_packages("chromium", "fonts-liberation")
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or "chromium"
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        page = browser.new_page(viewport={"width": 1200, "height": 680})
        page.set_default_timeout(TIMEOUT_MS)
        yield page
        browser.close()


def wait_until_drawn(page: Page) -> None:
    page.wait_for_function("map.loaded()")
    page.evaluate("new Promise(done => { map.once('idle', () => done()); map.triggerRepaint() })")


def click(page: Page, lon: float, lat: float) -> None:
    pixel = page.evaluate("position => map.project(position)", [lon, lat])
    page.locator("#map canvas").click(position=pixel)


def screenshot(url: str, path: Path) -> None:
    with new_page() as page:
        page.goto(url)
        page.evaluate("void map.jumpTo({center: [10, 48.3], zoom: 4.3})")
        wait_until_drawn(page)
        page.get_by_text("Corridor", exact=True).click()
        for lon, lat in ROUTE:
            click(page, lon, lat)
        page.locator("#matches").get_by_text("Warsaw", exact=True).wait_for()
        wait_until_drawn(page)
        page.screenshot(path=path)
