"""Data goes to and from PostGIS, GDAL and GeoPandas with its coordinates unchanged."""

import subprocess

import geopandas
import pytest
import shapely

from harness import system
from tests.support import IS_PACKAGED, assert_indexed, need, points, rows, value

SHAPES = [
    "POINT(7.123456789012345 46.5)",
    "LINESTRING(179.5 -16.1,-0.1 1e-9)",
    "POLYGON((0 0,0 9.1,9 9,9 0,0 0),(1 1,2 1,2 2.3,1 1))",
    "MULTIPOINT((1 2),(3 4))",
    "MULTILINESTRING((1 2,3 4),(5 6,7 8))",
    "MULTIPOLYGON(((0 0,0 1,1 1,0 0)),((5 5,5 6,6 6,5 5)))",
    "GEOMETRYCOLLECTION(POINT(1 2),GEOMETRYCOLLECTION(LINESTRING(1 2,3 4)))",
    "LINESTRING EMPTY",
    "POLYGON EMPTY",
    "GEOMETRYCOLLECTION EMPTY",
]
PLACES = ["POINT(7.25 46.5)", "POINT(-122.4194155 37.7749295)", "POINT(179.9999999 -89.5)"]
each_type = pytest.mark.parametrize("kind", ["geometry", "geography"])


def postgis_places(db, kind):
    """Create `places (id, spot)`, and return the keys that its rows should become."""
    need(db, "postgis")
    lons, lats = map(list, zip(*points(500), strict=True))
    source = "unnest(%s::float8[], %s::float8[]) WITH ORDINALITY p (lon, lat, id)"
    db.execute(f"CREATE TABLE places (id int, spot {kind}(Point, 4326))")
    db.execute(
        f"INSERT INTO places SELECT id, ST_Point(lon, lat, 4326) FROM {source}", [lons, lats]
    )
    return rows(db, f"SELECT id, zkey(lon, lat) FROM {source} ORDER BY id", [lons, lats])


def postgis_zones(db, kind):
    """Create `zones (id, area)`, and return the shapes that its rows should become."""
    source = "unnest(%s::text[]) WITH ORDINALITY s (wkt, id)"
    db.execute(f"CREATE TABLE zones (id int, area {kind})")
    db.execute(f"INSERT INTO zones SELECT id, ST_GeomFromText(wkt, 4326) FROM {source}", [SHAPES])
    return rows(db, f"SELECT id, zshape(wkt) FROM {source} ORDER BY id", [SHAPES])


def copy(db, source, target):
    with db.cursor().copy(f"COPY {source} TO STDOUT") as reading:
        data = b"".join(reading)
    with db.cursor().copy(f"COPY {target} FROM STDIN") as writing:
        writing.write(data)


@each_type
def test_a_column_changes_type_and_back(db, kind):
    keys, shapes = postgis_places(db, kind), postgis_zones(db, kind)
    original = rows(db, "SELECT id, area::text FROM zones ORDER BY id")
    # A geography's edges are great circles, which test_edges.py follows. This keeps its vertices.
    convert = "zshape(area)" if kind == "geometry" else "zshape_from_postgis(area::geometry)"
    db.execute(
        f"""ALTER TABLE places ALTER spot TYPE zkey USING zkey(spot);
            ALTER TABLE zones ALTER area TYPE zshape USING {convert}"""
    )
    assert rows(db, "TABLE places ORDER BY id") == keys
    assert rows(db, "TABLE zones ORDER BY id") == shapes
    db.execute(
        f"""ALTER TABLE places ALTER spot TYPE {kind} USING ST_GeomFromWKB(zkey_wkb(spot), 4326);
            ALTER TABLE zones ALTER area TYPE {kind} USING ST_GeomFromWKB(zshape_wkb(area), 4326)"""
    )
    assert rows(db, "SELECT id, zkey(spot) FROM places ORDER BY id") == keys
    assert rows(db, "SELECT id, area::text FROM zones ORDER BY id") == original


@each_type
def test_the_scan_uses_an_index_on_a_postgis_column(db, kind):
    postgis_places(db, kind)
    db.execute("CREATE INDEX ON places (zkey(spot)); ANALYZE places")
    sql = "SELECT id FROM places WHERE "
    found = assert_indexed(db, sql + "zkey_dwithin(zkey(spot), '(13.4,52.5)', 5e4)")
    assert found
    theirs = rows(db, sql + "ST_DWithin(spot::geography, 'POINT(13.4 52.5)', 5e4)")
    assert sorted(found) == sorted(theirs)


@each_type
def test_a_text_copy_loads_in_both_directions(db, kind):
    keys, shapes = postgis_places(db, kind), postgis_zones(db, kind)
    for table, ours, expected in (("places", "zkey", keys), ("zones", "zshape", shapes)):
        db.execute(f"CREATE TABLE ours (id int, g {ours}); CREATE TABLE back (id int, g {kind})")
        copy(db, table, "ours")
        assert rows(db, "TABLE ours ORDER BY id") == expected
        copy(db, f"(SELECT id, {ours}_wkt(g) FROM ours)", "back")
        assert rows(db, f"SELECT id, g::bytea::{ours} FROM back ORDER BY id") == expected
        db.execute("DROP TABLE ours, back")


def test_every_dialect_that_postgis_writes(db):
    need(db, "postgis")
    shapes = postgis_zones(db, "geometry")
    for force in ("2D", "3DZ", "3DM", "4D"):
        for writer in ("ST_AsBinary", "ST_AsEWKB"):
            for order in ("NDR", "XDR"):
                wkb = f"{writer}(ST_Force{force}(area), '{order}')"
                assert rows(db, f"SELECT id, zshape({wkb}) FROM zones ORDER BY id") == shapes, wkb
    for wkt, expected in (("POINT EMPTY", " EMPTY"), ("MULTIPOINT(EMPTY,1 2)", "((1 2))")):
        assert value(db, f"SELECT zshape_wkt(zshape('{wkt}'::geometry))") == f"MULTIPOINT{expected}"


@pytest.fixture
def ogr2ogr(db):
    if not value(db, IS_PACKAGED):
        pytest.skip("GDAL is tested with Debian's PostgreSQL only")
    system.ensure_packages("gdal-bin")
    return lambda *arguments: subprocess.run(["ogr2ogr", *arguments], check=True)


@pytest.mark.parametrize("suffix", ["shp", "gpkg"])
@pytest.mark.parametrize(("ours", "texts"), [("zkey", PLACES), ("zshape", SHAPES[2:6:3])])
def test_a_file_goes_in_and_out_without_postgis(server, db, ogr2ogr, tmp_path, suffix, ours, texts):
    source, result = tmp_path / f"source.{suffix}", tmp_path / "result.gpkg"
    database = f"PG:{server.dsn(db.info.dbname)}"
    geometries = geopandas.GeoSeries.from_wkt(texts, crs=4326)
    geopandas.GeoDataFrame({"name": texts}, geometry=geometries).to_file(
        source, promote_to_multi=False
    )
    expected = {text: shapely.from_wkt(text) for text in texts}

    ogr2ogr(database, source, "-nln", "loaded", "-lco", "GEOMETRY_NAME=wkb_geometry")
    db.execute(f"ALTER TABLE loaded ALTER wkb_geometry TYPE {ours} USING {ours}(wkb_geometry)")
    assert value(db, f"SELECT count(*) FROM loaded WHERE wkb_geometry = name::{ours}") == len(texts)

    query = f"SELECT name, {ours}_wkb(wkb_geometry) AS wkb_geometry FROM loaded"
    ogr2ogr(result, database, "-sql", query, "-nln", "result", "-a_srs", "EPSG:4326")
    names, wkbs = zip(*rows(db, query), strict=True)
    direct = geopandas.GeoDataFrame({"name": names}, geometry=geopandas.GeoSeries.from_wkb(wkbs))
    for frame in (geopandas.read_file(result), direct):
        assert dict(zip(frame["name"], frame.geometry, strict=True)) == expected
