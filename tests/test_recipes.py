"""The manual's recipes for moving data, run as they are written, keep the right places or fail."""

import re
import shlex
import subprocess

import geopandas
import pytest
import shapely

from harness import ROOT, HarnessError, system
from tests.support import IS_PACKAGED, error, need, rows, value

COOKBOOK = (ROOT / "docs/cookbook.md").read_text()
HEADER = "id,name,country,population,lon,lat"
PARKS = {
    "square": "POLYGON((13 52,13 53,14 53,14 52,13 52))",
    "islands": "MULTIPOLYGON(((0 0,0 1,1 1,0 0)),((5 5,5 6,6 6,5 5)))",
    "added": "POLYGON((7 46,7 47,8 47,7 46))",
}
SPOTS = {"first": "POINT(7.25 46.5)", "second": "POINT(-122.5 37.75)", "added": "POINT(13.5 52.5)"}


def fence(marker, page=COOKBOOK):
    """The one block of code on the page that contains `marker`."""
    blocks = re.findall(r"^```\w+\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    [block] = [block for block in blocks if marker in block]
    return block


@pytest.fixture
def psql(server, db, tmp_path):
    """Runs a script as at a prompt, where psql carries on after an error."""

    def run(script):
        setup = f"\\cd '{tmp_path}'\n\\set ON_ERROR_STOP off\n"
        server.psql("-f", "-", dbname=db.info.dbname, stdin=setup + script)

    return run


@pytest.mark.parametrize(
    ("text", "delimiter", "loads"),
    [
        (f"{HEADER}\n1,Berlin,DE,3,13.4,52.5\n", "','", True),
        (f"{HEADER}\n1,Berlin,DE,3,13.4,52.5", "','", True),
        (f"{HEADER}\n1,Berlin,DE,3,13.4,52.5\n\n", "','", True),
        (f"\ufeff{HEADER.upper()}\r\n1,Berlin,DE,3,13.4,52.5\r\n\r\n", "','", True),
        (f"{HEADER.replace(',', ';')}\n1;Berlin;DE;3;13,4;52,5\n\n", "';'", True),
        (f"{HEADER}\n1,Berlin,DE,3,13.4,52.5\n\n".replace(",", "\t"), "e'\\t'", True),
        (f"{HEADER.replace(',', ';')}\n1;Berlin;DE;3;13,4;52,5\n", "','", False),
        ("id,name,country,population,lat,lon\n1,Berlin,DE,3,52.5,13.4\n", "','", False),
        ("1,Berlin,DE,3,13.4,52.5\n2,Bern,CH,1,7.4,46.9\n", "','", False),
    ],
    ids=[
        *("plain", "no last newline", "blank last line", "from Windows", "semicolons", "tabs"),
        *("wrong delimiter", "swapped", "no header"),
    ],
)
def test_a_csv_file_loads_whole_or_not_at_all(db, psql, tmp_path, text, delimiter, loads):
    assert f"`{delimiter}`" in COOKBOOK or delimiter == "','"
    (tmp_path / "places.csv").write_bytes(text.encode())
    psql(fence("FROM PROGRAM").replace("DELIMITER ','", f"DELIMITER {delimiter}"))
    if loads:
        assert rows(db, "SELECT name, at FROM cities") == [("Berlin", "(13.4,52.5)")]
    else:
        assert value(db, "SELECT to_regclass('cities')") is None


def test_pairs_load_latitude_first_and_the_other_order_is_refused(server, db):
    script = fence("\\copy trees")
    swapped = script.replace("40.7291, -73.9965", "-73.9965, 40.7291")
    with pytest.raises(HarnessError, match='violates check constraint "in_new_york"'):
        server.psql("-f", "-", dbname=db.info.dbname, stdin=swapped)
    db.execute("DROP TABLE trees")
    server.psql("-f", "-", dbname=db.info.dbname, stdin=script)
    assert rows(db, "SELECT zkey_lon(at), zkey_lat(at) FROM trees") == [(-73.9965, 40.7291)]


@pytest.fixture
def shell(server, db, tmp_path):
    if not value(db, IS_PACKAGED):
        pytest.skip("GDAL is tested with Debian's PostgreSQL only")
    system.ensure_packages("gdal-bin")
    database = shlex.quote(f"PG:{server.dsn(db.info.dbname)}")
    return lambda script: subprocess.run(
        ["sh", "-ec", script.replace("PG:dbname=app", database)], cwd=tmp_path, check=True
    )


def assert_same_places(found, texts):
    assert sorted(name for name, _ in found) == sorted(texts)
    for name, geometry in found:
        expected = shapely.from_wkt(texts[name]).normalize()
        assert geometry.normalize().equals_exact(expected, 1e-7), name


@pytest.mark.parametrize(
    ("suffix", "kind", "append"), [("shp", "zshape", "-addfields"), ("gpkg", "zkey", "-append")]
)
def test_gdal_still_appends_and_exports_after_the_recipe(db, shell, tmp_path, suffix, kind, append):
    texts = PARKS if kind == "zshape" else SPOTS
    geometries = geopandas.GeoSeries.from_wkt(list(texts.values()), crs=4326).to_crs(3857)
    frame = geopandas.GeoDataFrame({"name": list(texts)}, geometry=geometries)
    frame[:2].to_file(tmp_path / f"parks.{suffix}", promote_to_multi=False)
    frame[2:].assign(keeper="Ann").to_file(tmp_path / f"more.{suffix}")
    derive, export = fence("ALTER TABLE parks"), fence("ogr2ogr result.gpkg")
    if kind == "zkey":
        derive = derive.replace("zshape_from_wkb", kind).replace("zshape", kind)
        derive, export = derive.replace("gist", "btree"), export.replace("zshape", kind)

    shell(fence("parks.shp").replace(".shp", f".{suffix}"))
    db.execute(derive)
    shell(fence("more.shp").replace(".shp", f".{suffix}").replace("-addfields", append) + export)

    stored = rows(db, f"SELECT name, {kind}_wkb(shape) FROM parks")
    assert_same_places([(name, shapely.from_wkb(wkb)) for name, wkb in stored], texts)
    if append == "-addfields":
        assert value(db, "SELECT keeper FROM parks WHERE name = 'added'") == "Ann"
    for file in ("all.gpkg", "result.gpkg"):
        written = geopandas.read_file(tmp_path / file)
        assert written.crs == "EPSG:4326"
        assert_same_places(list(zip(written["name"], written.geometry, strict=True)), texts)


def test_a_file_in_an_unknown_system_is_refused(db, shell, tmp_path):
    geopandas.GeoSeries.from_wkt(["POINT(30 40)"], crs=3857).to_file(tmp_path / "parks.shp")
    (tmp_path / "parks.prj").unlink()
    with pytest.raises(subprocess.CalledProcessError):
        shell(fence("parks.shp"))
    assert not value(db, "SELECT to_regclass('parks')") or not rows(db, "SELECT FROM parks")


@pytest.fixture
def to_geography(db):
    need(db, "postgis")
    recipe = fence("FUNCTION to_geography", (ROOT / "docs/migrating.md").read_text())
    db.execute("SET jit = off; " + recipe.partition("DROP INDEX")[0])


@pytest.mark.usefixtures("to_geography")
@pytest.mark.parametrize(
    "box",
    ["-120,25,-70,49", "160,-30,-160,-10", "-100,-10,100,10", "-180,40,180,50", "-180,-90,180,-60"],
    ids=["long edges", "antimeridian", "wider than half", "band", "pole"],
)
def test_the_way_back_to_geography_keeps_the_region(db, box):
    sql = """
        WITH converted AS MATERIALIZED (
            SELECT shape, to_geography(shape) AS area FROM zshape(%s::zbox) shape)
        SELECT bool_or(shape @> k),
               bool_and(shape @> k = ST_Intersects(area, zkey_wkt(k)::geography))
        FROM converted, generate_series(0, 9) x, generate_series(0, 24) y,
             zkey(x * 36 - 179.6, y * 7.1 - 87) k"""
    assert rows(db, sql, [box]) == [(True, True)]


@pytest.mark.usefixtures("to_geography")
def test_the_way_back_refuses_what_geography_would_turn_inside_out(db):
    refusal = error(db, "SELECT to_geography(zshape(zbox(-170, -70, 170, 70)))")
    assert "too large" in refusal.message_primary
