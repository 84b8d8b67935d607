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
MADRID_TO_WARSAW = [(-3.7, 40.4), (-0.6, 44.8), (2.35, 48.85), (7.0, 51.2), (13.4, 52.5), (21, 52.2)]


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
        page.evaluate("void map.jumpTo({center: [8.5, 47.3], zoom: 4.05})")
        wait_until_drawn(page)
        page.get_by_text("Corridor", exact=True).click()
        for lon, lat in MADRID_TO_WARSAW:
            click(page, lon, lat)
        page.locator("#matches").get_by_text("Warsaw", exact=True).wait_for()
        wait_until_drawn(page)
        page.screenshot(path=path)
