"""PostGIS's own clients use the index with default settings, and get the rows that they had.

Each application is written as its library's manual teaches, and knows nothing of geoprefix. The
migrations are those of docs/postgis.md. The plans come from the server's log, through auto_explain.
"""

import json
import re
import shutil
import subprocess

import pytest

from harness import ROOT, system
from tests.clients import SCAN, run_python, url
from tests.support import need, rows

PAGE = (ROOT / "docs/postgis.md").read_text(encoding="utf-8")
KINDS = ("geography", "geometry")
AREA = "POLYGON((13.3 52.45, 13.5 52.45, 13.4 52.55, 13.3 52.45))"
FILL = """
    SELECT setseed(0.5);
    INSERT INTO {table} (name, location)
    SELECT md5(i::text), ST_Point(11.4 + 4 * random(), 51.5 + 2 * random(), 4326)
    FROM generate_series(1, 10000) i"""
# Ends each application. Its marks divide the log among the searches.
REPORT = """
found = {}
for name, search in searches.items():
    execute(f"SELECT 'search: {name}'")
    ids = fetch(search)
    found[name] = ids if name.startswith("nearest") else sorted(ids)
execute("SELECT")  # A plan is logged only when the next statement closes its portal.
print(json.dumps(found))
"""

DJANGO_MODELS = """
from django.contrib.gis.db import models

class Shop(models.Model):
    name = models.CharField(max_length=50)
    location = models.PointField(geography={is_geography})
"""
DJANGO_SEARCHES = f"""
import json, os, django
os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
django.setup()
from django.contrib.gis.db.models.functions import Distance, GeometryDistance
from django.contrib.gis.geos import GEOSGeometry, Point
from django.contrib.gis.measure import D
from django.db import connection
from shops.models import Shop

here, area = Point(13.4, 52.5, srid=4326), GEOSGeometry("{AREA}", srid=4326)
is_geography = Shop._meta.get_field("location").geography
shops, measured = Shop.objects, Shop.objects.annotate(distance=Distance("location", here))
searches = dict(
    dwithin=shops.filter(location__dwithin=(here, D(km=5) if is_geography else 0.05)),
    distance_lte=shops.filter(location__distance_lte=(here, D(km=5))),
    spheroid=shops.filter(location__distance_lte=(here, D(km=5), "spheroid")),
    annotated=measured.filter(distance__lt=D(km=5)),
    nearest=measured.order_by("distance")[:10],
    nearest_in_reach=measured.filter(location__distance_lte=(here, D(km=5))).order_by("distance"),
    nearest_by_operator=shops.order_by(GeometryDistance("location", here))[:10],
    within=shops.filter(location__within=area),
    intersects=shops.filter(location__intersects=area),
    coveredby=shops.filter(location__coveredby=area),
    contained=shops.filter(location__contained=area),
)
execute, fetch = connection.cursor().execute, lambda search: [shop.id for shop in search]
{REPORT}"""

ALCHEMY_MODELS = """
import sqlalchemy as sa
from geoalchemy2 import Geography, Geometry
from sqlalchemy.orm import DeclarativeBase, mapped_column

class Base(DeclarativeBase):
    pass

class Shop(Base):
    __tablename__ = "shops"
    id = mapped_column(sa.Integer, primary_key=True)
    name = mapped_column(sa.String)
    location = mapped_column({type}("POINT", srid=4326))

is_geography = isinstance(Shop.location.type, Geography)
engine = sa.create_engine("{url}", plugins=["geoalchemy2"])
"""
ALCHEMY_SEARCHES = f"""
import json
from geoalchemy2 import WKTElement
from geoalchemy2.shape import from_shape
from shapely import Point
from sqlalchemy import func, orm
from models import *

here, area = WKTElement("POINT(13.4 52.5)", srid=4326), WKTElement("{AREA}", srid=4326)
shops, reach = sa.select(Shop), 5000 if is_geography else 0.05
searches = dict(
    dwithin=shops.where(func.ST_DWithin(Shop.location, here, reach)),
    shapely=shops.where(Shop.location.ST_DWithin(from_shape(Point(13.4, 52.5), srid=4326), reach)),
    distance=shops.where(Shop.location.ST_Distance(here) < reach),
    nearest=shops.order_by(func.ST_Distance(Shop.location, here)).limit(10),
    nearest_by_operator=shops.order_by(Shop.location.distance_centroid(here)).limit(10),
    intersects=shops.where(Shop.location.ST_Intersects("SRID=4326;{AREA}")),
    covers=shops.where(func.ST_Covers(area, Shop.location)),
)
if not is_geography:
    searches.update(
        box=shops.where(Shop.location.intersects(area)),
        contains=shops.where(func.ST_Contains(area, Shop.location)),
        cast=shops.where(func.ST_DWithin(sa.cast(Shop.location, Geography(srid=4326)), here, 5000)),
    )
session = orm.Session(engine)
execute = lambda sql: session.execute(sa.text(sql))
fetch = lambda search: [shop.id for shop in session.scalars(search)]
{REPORT}"""
ALEMBIC_ENV = """
from alembic import context
from models import Base, engine

with engine.connect() as connection:
    context.configure(
        connection,
        target_metadata=Base.metadata,
        include_name=lambda name, kind, parents: name != "spatial_ref_sys",
    )
    with context.begin_transaction():
        context.run_migrations()
"""


def printed_under(heading):
    [section] = re.findall(rf"(?ms)^### {heading}\n(.*?)^##", PAGE)
    return re.findall(r"(?ms)^```python\n(.*?)^```", section)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture
def gis(db):
    """A database with PostGIS alone, whose new connections log their plans."""
    need(db, "postgis")
    db.execute(
        f"""DROP EXTENSION geoprefix;
            ALTER DATABASE {db.info.dbname} SET session_preload_libraries = auto_explain;
            ALTER DATABASE {db.info.dbname} SET auto_explain.log_min_duration = 0"""
    )
    return db


@pytest.fixture
def gdal():
    """GeoDjango needs its libraries, which bring GEOS with them."""
    system.ensure_packages("gdal-bin")
    if not system.has_apt() and not shutil.which("ogr2ogr"):
        pytest.skip("GDAL is not installed")


def logged(server, action):
    """An action's result, and what the server logged meanwhile."""
    start = server.log_path.stat().st_size
    return action(), server.log_path.read_bytes()[start:].decode()


def fill(conn, table):
    conn.execute(FILL.format(table=table))
    conn.execute(f"VACUUM ANALYZE {table}")


def check_migration(server, conn, folder, migrate, revert):
    def search():
        return json.loads(run_python("searches.py", cwd=folder))

    before = search()
    assert all(before.values())
    migrate()
    after, log = logged(server, search)
    assert after == before
    _, *parts = re.split(r"SELECT 'search: (\w+)'", log)
    plans = dict(zip(parts[::2], parts[1::2], strict=True))
    assert plans.keys() == before.keys()
    unserved = [f"{name}: {plan}" for name, plan in plans.items() if not re.search(SCAN, plan)]
    assert not unserved, "\n".join(unserved)
    revert()
    assert not rows(conn, "SELECT FROM pg_indexes WHERE indexdef ~ 'zkey_postgis'")


@pytest.mark.usefixtures("gdal")
@pytest.mark.parametrize("kind", KINDS)
def test_geodjango(server, gis, tmp_path, kind):
    def manage(*args):
        run_python("-m", "django", *args, "--settings=settings", cwd=tmp_path)

    def migrate():
        [migration] = printed_under("Django")
        write(tmp_path, {"shops/migrations/0002_zkey.py": migration})
        manage("migrate")

    database = {
        "ENGINE": "django.contrib.gis.db.backends.postgis",
        "HOST": str(server.socket_dir),
        "PORT": server.port,
        "USER": "postgres",
        "NAME": gis.info.dbname,
    }
    files = {
        "settings.py": f"DATABASES = {{'default': {database}}}\nINSTALLED_APPS = ['shops']\n",
        "shops/__init__.py": "",
        "shops/models.py": DJANGO_MODELS.format(is_geography=kind == "geography"),
        "searches.py": DJANGO_SEARCHES,
    }
    write(tmp_path, files)
    manage("makemigrations", "shops")
    manage("migrate")
    fill(gis, "shops_shop")
    check_migration(server, gis, tmp_path, migrate, lambda: manage("migrate", "shops", "0001"))


@pytest.mark.parametrize("kind", KINDS)
def test_geoalchemy(server, gis, tmp_path, kind):
    def alembic(*args):
        run_python("-m", "alembic", *args, cwd=tmp_path)

    def migrate():
        alembic("upgrade", "head")
        write(tmp_path, {"models.py": models + declaration})
        alembic("check")  # that --autogenerate has nothing to change

    address = url(server, gis.info.dbname, "postgresql+psycopg")
    models = ALCHEMY_MODELS.format(type=kind.title(), url=address)
    migration, declaration = printed_under("Alembic")
    header = (
        "import sqlalchemy as sa\nfrom alembic import op\nrevision, down_revision = 'a', None\n"
    )
    files = {
        "models.py": models,
        "searches.py": ALCHEMY_SEARCHES,
        "alembic.ini": "[alembic]\nscript_location = migrations\n",
        "migrations/env.py": ALEMBIC_ENV,
        "migrations/versions/zkey.py": header + migration,
    }
    write(tmp_path, files)
    run_python("-c", "from models import *; Base.metadata.create_all(engine)", cwd=tmp_path)
    fill(gis, "shops")
    check_migration(server, gis, tmp_path, migrate, lambda: alembic("downgrade", "base"))


@pytest.mark.usefixtures("gdal")
@pytest.mark.parametrize("kind", KINDS)
def test_ogr2ogr(server, gis, kind):
    def export():
        source = f"PG:{server.dsn(gis.info.dbname)}"
        command = ["ogr2ogr", "-f", "CSV", "/vsistdout/", source, "shops", "-lco", "GEOMETRY=AS_XY"]
        command += ["-spat", "13.3", "52.45", "13.5", "52.55"]
        return sorted(subprocess.check_output(command, text=True).splitlines())

    gis.execute(
        f"""CREATE TABLE shops (id serial PRIMARY KEY, name text, location {kind}(Point, 4326));
            CREATE INDEX ON shops USING gist (location)"""
    )
    fill(gis, "shops")
    before = export()
    assert 10 < len(before) < 100
    gis.execute(
        "CREATE EXTENSION geoprefix; CREATE INDEX ON shops (zkey_postgis(location)); ANALYZE shops"
    )
    after, log = logged(server, export)
    assert after == before
    if kind == "geometry":  # On geography, && is left to GiST.
        assert re.search(SCAN, log), log[-1500:]
