"""examples/orms/django, copied into a project: its migrations, lookups, writes and paging."""

import runpy
import shutil
from types import SimpleNamespace

import django
import pytest
import shapely
from django.conf import settings
from django.db import DataError, connection, models, transaction
from django.db.models import Subquery
from django.db.models.expressions import RawSQL
from django.db.models.functions import NullIf
from django.forms import modelform_factory

from tests import orms
from tests.clients import OPTIONS, run_python
from tests.orms import BOX, HERE, ROUTE, TRIANGLE, VALUES

SAMPLE = orms.EXAMPLES / "django"


def manage(project, *args):
    return run_python("-m", "django", *args, "--settings=settings", cwd=project)


@pytest.fixture(scope="module")
def project(server, tmp_path_factory):
    folder = shutil.copytree(SAMPLE, tmp_path_factory.mktemp("django") / "project")
    database = {
        "ENGINE": "django.db.backends.postgresql",
        "HOST": str(server.socket_dir),
        "PORT": server.port,
        "USER": "postgres",
        "NAME": "django",
    }
    (folder / "settings.py").write_text(
        f"DATABASES = {{'default': {database}}}\n"
        "INSTALLED_APPS = ['django.contrib.postgres', 'atlas']\n"
        "DEFAULT_AUTO_FIELD = 'django.db.models.BigAutoField'\n"
    )
    return folder


@pytest.fixture(scope="module")
def atlas(server, project):
    with orms.database(server, "django") as conn:
        manage(project, "makemigrations", "atlas")
        manage(project, "migrate")
        orms.load(conn)
        yield conn
        manage(project, "migrate", "atlas", "zero")


@pytest.fixture(scope="module")
def app(project, atlas):
    """The names in the copied file and in the sample's models, with Django set up here."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(project)
        if not settings.configured:
            names = runpy.run_path(project / "settings.py")
            settings.configure(**{name: names[name] for name in names if name.isupper()})
            django.setup()
        import atlas.models as sample
        import geoprefix_django

        yield SimpleNamespace(**vars(geoprefix_django) | vars(sample))


@pytest.fixture(params=[False, True], ids=["client-side", "server-side"])
def notices(request, app):
    """The plans of a new connection's queries, in each of Django's ways to bind parameters."""
    connection.settings_dict["OPTIONS"] = {"options": OPTIONS, "server_side_binding": request.param}
    connection.connect()
    found = []
    connection.connection.add_notice_handler(lambda notice: found.append(notice.message_primary))
    yield found
    connection.close()


def test_a_second_makemigrations_finds_no_change(project, atlas):
    assert "No changes detected" in manage(project, "makemigrations", "--check")


def test_searches(app, atlas, notices):
    here, route = app.ZKey(13.405, 52.52), app.ZShape(models.Value(ROUTE))
    depots, countries = app.Depot.objects, app.Country.objects
    cities = app.City.objects.alias(at=app.ZKey("lon", "lat"))
    berlin = models.Subquery(cities.filter(name="Berlin").values(key=app.ZKey("lon", "lat")))
    searches = {
        "radius on an expression": cities.filter(at__dwithin=(here, 300_000)),
        "radius": depots.filter(at__dwithin=(here, 300_000)),
        "radius from text": depots.filter(at__dwithin=(HERE, 300_000.0)),
        "box": depots.filter(at__within=app.ZBox(5, 45, 20, 55)),
        "cell": depots.filter(at__within=app.ZCell(here, 10)),
        "circle": depots.filter(at__within=app.ZCircle(here, 300_000)),
        "polygon from text": depots.filter(at__within=TRIANGLE),
        "corridor": depots.filter(at__dwithin=(route, 50_000)),
        "circles at a key": depots.filter(reach__contains=HERE),
        "circles in a box": depots.filter(reach__intersects=BOX),
        "shapes at a key": countries.filter(shape__contains=here),
        "shapes on a line": countries.filter(shape__intersects=ROUTE),
        "shapes in a box": countries.filter(shape__within=BOX),
        "shapes near": countries.filter(shape__dwithin=(here, 300_000)),
        "join": depots.filter(at__dwithin=(berlin, 300_000)),
    }
    for name in orms.SEARCHES:
        notices.clear()
        ids = list(searches[name].values_list("pk", flat=True))
        orms.check_search(atlas, name, ids, notices[-1])


def read(app, name):
    """One of `orms.GIVEN`, as a field of its type returns it."""
    sql = orms.GIVEN[name]
    [field] = [kind() for kind in app.GeoField.__subclasses__() if sql.startswith(kind.sql_type)]
    return app.Depot.objects.values_list(RawSQL(sql, [], field), flat=True)[0]


def test_searches_take_the_fields_own_values_and_geojson(app, atlas, notices):
    tables = {"depots": app.Depot.objects, "countries": app.Country.objects}
    for search in orms.BY_VALUE:
        table, column, lookup, meters, name, _ = search
        for given in orms.forms(name, read(app, name)):
            condition = {f"{column}__{lookup}": (given, meters) if meters else given}
            ids = list(tables[table].filter(**condition).values_list("pk", flat=True))
            orms.check_by_value(atlas, search, ids, notices[-1])


def test_functions_take_the_fields_own_values_and_geojson(app, atlas, notices):
    for name in ("key", "route"):
        for given in orms.forms(name, read(app, name)):
            page = app.nearest(app.Depot.objects, "at", given).values_list("pk", flat=True)[:3]
            orms.check_nearest(atlas, name, page)
    for given in orms.forms("key", read(app, "key")):
        made = app.Depot.objects.values_list(app.ZCircle(given, 1500), app.ZCell(given, 20))[0]
        assert made == (VALUES["zcircle"], VALUES["zcell"])


def test_a_radius_can_refer_to_the_outer_query(app, atlas, notices):
    center = app.ZKey(models.OuterRef("lon"), models.OuterRef("lat"))
    others = app.Depot.objects.filter(at__dwithin=(center, 30_000), name__startswith="P")
    found = app.City.objects.filter(models.Exists(others), name__startswith="Be").order_by("pk")
    assert list(found.values_list("pk")) == orms.full_scan(
        atlas,
        "SELECT id FROM cities c WHERE name ^@ 'Be' AND EXISTS (SELECT FROM depots"
        " WHERE name ^@ 'P' AND at <-> zkey(c.lon, c.lat) <= 30000) ORDER BY id",
    )
    assert found.exists()


def test_keyset_paging(app, atlas, notices):
    def fetch(after):
        page = app.nearest(app.Depot.objects, "at", app.ZKey(13.405, 52.52), after)
        return list(page.values_list("meters", "pk")[: orms.PAGE_SIZE])

    orms.check_pages(atlas, orms.turn_pages(fetch, notices))


def test_the_first_page_agrees_with_the_next_about_null_keys(app, atlas):
    depots = app.Depot.objects.filter(pk__lte=3).alias(
        spot=NullIf("at", Subquery(app.Depot.objects.filter(pk=2).values("at")))
    )

    def fetch(after):
        page = app.nearest(depots, "spot", app.ZKey(13.405, 52.52), after)
        return list(page.values_list("meters", "pk"))

    orms.check_null_key(fetch(None), fetch(fetch(None)[0]))


def test_the_nearest_shapes(app, atlas, notices):
    countries = app.Country.objects.order_by(app.Distance("shape", app.ZKey(13.405, 52.52)))
    sql = f"SELECT id FROM countries ORDER BY shape <-> zkey '{HERE}' LIMIT 3"
    assert list(countries.values_list("pk")[:3]) == orms.full_scan(atlas, sql)
    assert "Index Scan using countries_shape" in notices[-1]


@pytest.fixture(scope="module")
def every_type(app):
    kinds = (app.ZKeyField, app.ZBoxField, app.ZCellField, app.ZShapeField, app.ZCircleField)
    fields = {kind.sql_type: kind(null=True) for kind in kinds}
    model = type("Every", (models.Model,), {"__module__": "atlas.models", **fields})
    yield model
    del django.apps.apps.all_models["atlas"]["every"]


def test_every_type_is_written_and_read_as_text(every_type, notices):
    objects = every_type.objects
    with transaction.atomic():
        with connection.schema_editor() as editor:
            editor.create_model(every_type)
        objects.create(**VALUES)
        *_, first, second = objects.bulk_create([every_type(**VALUES), every_type(), every_type()])
        assert objects.filter(zshape=None).count() == 2
        objects.filter(pk=first.pk).update(**VALUES)
        objects.bulk_update([every_type(pk=second.pk, **VALUES)], list(VALUES))
        assert list(objects.filter(**VALUES).values(*VALUES)) == [VALUES] * 4

        stored = objects.first()
        orms.check_values(stored.zkey, stored.zshape)
        for convert in (lambda read: read, shapely.geometry.shape, shapely.geometry.mapping):
            given = {"zkey": convert(stored.zkey), "zshape": convert(stored.zshape)}
            made = objects.filter(pk=objects.create(**given).pk, **given)
            orms.check_values(*made.values_list(*given).get())
            assert objects.filter(zcell__contains=given["zkey"]).count() == 4
        assert objects.filter(zcell__contains=stored.zcell).count() == 4
        transaction.set_rollback(True)


def test_a_blank_input_in_a_form_is_null(app, notices):
    form = modelform_factory(app.Depot, fields="__all__")({"name": "x", "at": HERE, "reach": ""})
    with transaction.atomic():
        assert app.Depot.objects.get(pk=form.save().pk).reach is None
        transaction.set_rollback(True)


def test_bad_text_is_a_data_error(app, notices):
    with pytest.raises(DataError, match="zkey"):
        app.Depot.objects.create(name="x", at="52.52, 13.405")
    with pytest.raises(DataError, match="zshape"):
        app.Depot.objects.filter(at__within="it's 100%s wrong").count()


def test_the_manual(app, atlas):
    connection.settings_dict["OPTIONS"] = {}
    with transaction.atomic():
        orms.check_session("Django")
        transaction.set_rollback(True)
    connection.close()
