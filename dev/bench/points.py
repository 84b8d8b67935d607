"""Seeded points that cluster as people do, and query centres beside them."""

import zlib

import numpy as np

from bench.places import Floats

SEED = 4326
EARTH_RADIUS = 6_371_008.8
CENTRE_OFFSET = 50.0  # mean metres from a data point


def generate(places: Floats, count: int) -> Floats:
    """Rows of (lon, lat) in random order. A larger place gets more points and spreads wider."""
    rng = np.random.default_rng(SEED)
    weight = places[:, 2] + 500
    chosen = rng.choice(len(places), size=count, p=weight / weight.sum())
    return _scatter(rng, places[chosen, :2], 3 * np.sqrt(weight[chosen]))


def centres(points: Floats, count: int, stream: str) -> Floats:
    """Centres fixed by the name `stream`, whatever else the run includes."""
    rng = np.random.default_rng([SEED, zlib.crc32(stream.encode())])
    return _scatter(rng, rng.choice(points, size=count), np.full(count, CENTRE_OFFSET))


def moved(points: Floats, mean_meters: float) -> Floats:
    return _scatter(np.random.default_rng(SEED), points, np.full(len(points), mean_meters))


def _scatter(rng: np.random.Generator, origins: Floats, mean_meters: Floats) -> Floats:
    """Move each origin an exponential distance along a great circle of uniform bearing."""
    lon, lat = np.radians(origins).T
    bearing = rng.uniform(0, 2 * np.pi, len(origins))
    arc = rng.exponential(mean_meters) / EARTH_RADIUS
    sin_lat = np.sin(lat) * np.cos(arc) + np.cos(lat) * np.sin(arc) * np.cos(bearing)
    east = np.arctan2(
        np.sin(bearing) * np.sin(arc) * np.cos(lat), np.cos(arc) - np.sin(lat) * sin_lat
    )
    moved = [(np.degrees(lon + east) + 180) % 360 - 180, np.degrees(np.arcsin(sin_lat.clip(-1, 1)))]
    # Seven decimals survive in a zkey, so every system holds the same positions.
    return np.column_stack(moved).round(7)
