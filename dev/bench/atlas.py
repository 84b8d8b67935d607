"""Countries: Natural Earth 1:10m (public domain), by way of the npm package world-atlas."""

import json
import shutil
import subprocess
import tarfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench.database import Connection
from bench.places import Floats
from harness.system import ensure_packages, say

PACKAGE, VERSION = "world-atlas", "2.0.2"

# Repairs each polygon, and moves whatever lies past the antimeridian back onto the map.
REPAIR = """
    SELECT ST_AsGeoJSON(ST_Union(piece ORDER BY part, shift), 17)
    FROM unnest(%s::int[], %s::text[]) WITH ORDINALITY AS source (country, geojson, part),
        ST_MakeValid(ST_GeomFromGeoJSON(geojson)) valid,
        generate_series(-360, 360, 360) shift,
        ST_CollectionExtract(ST_Intersection(
            ST_Translate(ST_CollectionExtract(valid, 3), shift, 0),
            ST_MakeEnvelope(-180, -90, 180, 90, 4326)), 3) piece
    WHERE NOT ST_IsEmpty(piece) GROUP BY country ORDER BY country"""


def countries(conn: Connection, cache: Path) -> list[str]:
    """Valid GeoJSON geometries on the plane, from TopoJSON drawn on the sphere."""
    topology = json.loads(_download(cache))
    scale, origin = (topology["transform"][key] for key in ("scale", "translate"))
    arcs = [np.cumsum(arc, axis=0) * scale + origin for arc in topology["arcs"]]
    numbers, polygons = [], []
    for number, country in enumerate(topology["objects"]["countries"]["geometries"]):
        for polygon in [country["arcs"]] if country["type"] == "Polygon" else country["arcs"]:
            shell, *holes = (_ring(arcs, indexes).round(5).tolist() for indexes in polygon)
            # Quantizing has collapsed a few islets and enclaves.
            if len(shell) >= 4:
                rings = [shell, *(hole for hole in holes if len(hole) >= 4)]
                numbers.append(number)
                polygons.append(json.dumps({"type": "Polygon", "coordinates": rings}))
    conn.execute("CREATE EXTENSION IF NOT EXISTS postgis SCHEMA public")
    return [geojson for (geojson,) in conn.execute(REPAIR, [numbers, polygons])]


def _ring(arcs: Sequence[Floats], indexes: Sequence[int]) -> Floats:
    """A closed ring whose longitudes run on past 180 instead of jumping."""
    ring = np.vstack([(arcs[i] if i >= 0 else arcs[~i][::-1])[:-1] for i in indexes])
    # From the southernmost vertex, a line to the pole crosses no edge.
    ring = np.roll(ring, -ring[:, 1].argmin(), axis=0)
    ring = np.vstack([ring, ring[0]])
    ring[:, 0] = np.unwrap(ring[:, 0], period=360)
    start, end = ring[0, 0], ring[-1, 0]
    if abs(end - start) > 180:  # Antarctica goes round the pole
        return np.vstack([ring, (end, -90), (start, -90), ring[0]])
    return ring


def _download(cache: Path) -> bytes:
    tarball = cache / f"{PACKAGE}-{VERSION}.tgz"
    if not tarball.exists():
        if not shutil.which("npm"):
            ensure_packages("npm")
        say(f"Downloading {PACKAGE} {VERSION}")
        cache.mkdir(parents=True, exist_ok=True)
        npm = ["npm", "pack", "--loglevel=error", f"{PACKAGE}@{VERSION}"]
        subprocess.run(npm, cwd=cache, check=True, stdout=subprocess.DEVNULL)
    with tarfile.open(tarball) as archive:
        file = archive.extractfile("package/countries-10m.json")
        if file is None:
            raise OSError(f"{tarball} holds no countries")
        return file.read()
