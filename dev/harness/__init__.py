"""Builds geoprefix and runs it on throwaway servers, for the demo, tests and benchmarks."""

import os
from pathlib import Path

DEV = Path(__file__).resolve().parent.parent
ROOT = DEV.parent
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")


class HarnessError(Exception):
    """A failure whose message tells the user what to do."""
