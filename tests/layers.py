"""Real countries, rivers and places, in our types and in PostGIS's.

The demo's coarse layers always run. GEOPREFIX_DATA may name a folder with fuller ones:
places.csv.gz, with lon and lat last of six columns, and any number of *.geojson.gz.
"""

import gzip
import os
from pathlib import Path

from harness import DEV
from harness.client import Connection
from tests.support import need

FOLDERS = {"demo": DEV / "demo"}
if "GEOPREFIX_DATA" in os.environ:
    FOLDERS["full"] = Path(os.environ["GEOPREFIX_DATA"])


def read(path: Path) -> bytes:
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def load(db: Connection, name: str) -> None:
    """Creates `zones (id, shape, geom)` and `t (id, at, spot)`, in our types and PostGIS's."""
    need(db, "postgis")
    folder = FOLDERS[name]
    db.execute(
        """SET client_min_messages = warning; SET jit = off;
           CREATE TABLE zones (id serial PRIMARY KEY, shape zshape, geom geometry);
           CREATE TABLE t (id int, name text, country text, people int, lon float8, lat float8,
                           at zkey GENERATED ALWAYS AS (zkey(lon, lat)) STORED,
                           spot geometry GENERATED ALWAYS AS (ST_Point(lon, lat, 4326)) STORED)"""
    )
    if name == "full":
        db.execute("SET statement_timeout = 0")
    for path in sorted(folder.glob("*.geojson*")):
        text = read(path).decode()
        db.execute("INSERT INTO zones (shape) SELECT shape FROM zshape_features(%s::jsonb)", [text])
    with db.cursor().copy("COPY t FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(read(next(folder.glob("places.csv*"))))
    db.execute(
        """UPDATE zones SET geom = ST_GeomFromGeoJSON(shape::text);
           DELETE FROM zones WHERE NOT ST_IsValid(geom);
           CREATE INDEX ON zones USING gist (geom);
           CREATE INDEX t_at ON t (at); CREATE INDEX ON t USING gist (spot);
           ANALYZE"""
    )
