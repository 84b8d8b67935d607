"""Draws docs/cover.svg from queries on the demo's places.

PYTHONPATH=dev python3 -m scripts.picture
"""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from harness import DEV, ROOT, HarnessError, build, postgres, system
from harness.server import Server

LON, LAT, METERS = 13.405, 52.52, 15_000
CENTER = f"zkey({LON}, {LAT})"
MAP, WIDTH, MARGIN = 520, 800, 30
INK = "#1f2328"
TINTS = ("#4e79a7", "#f28e2b", "#59a14f", "#b07aa1", "#edc948", "#17becf", "#e15759", "#9c755f")
DOTS = {
    "match": f'r="3.5" fill="{INK}"',
    "miss": 'r="3.5" fill="#fff" stroke="#cf222e" stroke-width="1.8"',
    "other": 'r="2.5" fill="#8c959f"',
}

RANGES = f"""
    SELECT json_agg(rings ORDER BY lo) FROM zkey_ranges({CENTER}, {METERS}), LATERAL (
        SELECT json_agg(zcell_geojson(cell) #> '{{coordinates,0}}') AS rings
        FROM zkey_range_cells(lo, hi) cell
    ) cells"""
PLACES = f"""
    SELECT json_agg(json_build_array(lon, lat, CASE
        WHEN zkey_dwithin(at, {CENTER}, {METERS}) THEN 'match'
        WHEN EXISTS (SELECT FROM zkey_ranges({CENTER}, {METERS}) WHERE at BETWEEN lo AND hi)
        THEN 'miss' ELSE 'other' END) ORDER BY id)
    FROM places WHERE zkey_dwithin(at, {CENTER}, {METERS} * 10)"""
# Metres to a degree east and north at the centre: a flat map is true enough at this size.
DEGREES = f"""
    SELECT json_build_array(100 * ({CENTER} <-> zkey({LON} + 0.01, {LAT})),
                            100 * ({CENTER} <-> zkey({LON}, {LAT} + 0.01)))"""

Ring = Sequence[Sequence[float]]


def query(*statements: str) -> list[Any]:
    """The JSON value of each statement, on a throwaway server with the demo's places."""
    installation = postgres.stage()
    build.install_extension(installation)
    with Server(installation) as server:
        places = str(DEV / "demo" / "places.csv").replace("'", "''")
        load = (DEV / "demo" / "load.sql").read_text(encoding="utf-8")
        server.psql(stdin=load.replace("'places.csv'", f"'{places}'"))
        return [json.loads(server.psql(statement)) for statement in statements]


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{content}</text>'


def dot(x: float, y: float, kind: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" {DOTS[kind]}/>'


def shape(rings: Iterable[Ring], number: int) -> str:
    path = "".join("M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in ring) + "Z" for ring in rings)
    tint = TINTS[number % len(TINTS)]
    return f'<path d="{path}" fill="{tint}" fill-opacity=".35" stroke="{tint}" stroke-width=".6"/>'


def legend(ranges: int, counts: Counter[str]) -> Iterator[str]:
    left, bold = MAP + 22, 'font-weight="bold"'
    yield text(left, 44, f"Within {METERS / 1000:g} km of Berlin", f'font-size="18" {bold}')
    yield text(left, 92, f"{ranges} key ranges cover the circle", bold)
    for number in range(ranges):
        x = left + 26 * number
        yield shape([[(x, 104), (x + 20, 104), (x + 20, 124), (x, 124)]], number)
    yield text(left, 146, "One tint each, in key order")
    yield text(left, 196, f"{counts['match'] + counts['miss']} candidates lie in them", bold)
    for y, kind, label in (
        (222, "match", "match"),
        (246, "miss", "fail the exact test"),
        (296, "other", "other places in view"),
    ):
        yield dot(left + 5, y - 5, kind)
        yield text(left + 18, y, f"{counts[kind]} {label}")
    yield text(left, MAP - 36, "Places: GeoNames (geonames.org),", 'font-size="12"')
    yield text(left, MAP - 20, "CC BY 4.0", 'font-size="12"')


def draw(
    ranges: Sequence[Sequence[Ring]],
    places: Iterable[tuple[float, float, str]],
    degrees: Sequence[float],
) -> Iterator[str]:
    def offset(lon: float, lat: float) -> tuple[float, float]:
        return (lon - LON) * degrees[0], (LAT - lat) * degrees[1]

    corners = [offset(*corner) for rings in ranges for ring in rings for corner in ring]
    scale = (MAP / 2 - MARGIN) / max(abs(meters) for corner in corners for meters in corner)

    def pixel(lon: float, lat: float) -> tuple[float, float]:
        east, south = offset(lon, lat)
        return MAP / 2 + east * scale, MAP / 2 + south * scale

    dots = [(*pixel(lon, lat), kind) for lon, lat, kind in places]
    dots = [(x, y, kind) for x, y, kind in dots if 6 < x < MAP - 6 and 6 < y < MAP - 6]
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{MAP}" '
        f'viewBox="0 0 {WIDTH} {MAP}" font-family="sans-serif" font-size="14" fill="{INK}">'
    )
    yield "<title>A circle around Berlin, its key ranges, and the places in them</title>"
    # An opaque card reads the same on light and dark pages.
    yield f'<rect width="{WIDTH}" height="{MAP}" rx="8" fill="#f6f8fa"/>'
    yield f'<path d="M{MAP},0V{MAP}" stroke="#d0d7de"/>'
    for number, rings in enumerate(ranges):
        yield shape(([pixel(*corner) for corner in ring[:-1]] for ring in rings), number)
    yield (
        f'<circle cx="{MAP / 2}" cy="{MAP / 2}" r="{METERS * scale:.1f}" '
        f'fill="none" stroke="{INK}" stroke-width="1.5"/>'
    )
    yield from (dot(*place) for place in dots)
    yield from legend(len(ranges), Counter(kind for _, _, kind in dots))
    yield "</svg>\n"


def main() -> None:
    picture = "\n".join(draw(*query(RANGES, PLACES, DEGREES)))
    (ROOT / "docs" / "cover.svg").write_text(picture, encoding="utf-8")
    system.say("Wrote docs/cover.svg")


if __name__ == "__main__":
    try:
        main()
    except HarnessError as error:
        sys.exit(f"error: {error}")
