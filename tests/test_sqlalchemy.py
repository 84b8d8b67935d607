"""examples/orms/sqlalchemy, copied into a project: Alembic, searches, writes, paging and pandas."""

import shutil
from types import SimpleNamespace

import pandas as pd
import pytest
import shapely
import sqlalchemy as sa
from alembic import command, config
from sqlalchemy import func, orm

from tests import orms
from tests.clients import OPTIONS, run_python, url
from tests.orms import BOX, HERE, ROUTE, TRIANGLE, VALUES
from tests.support import rows

SAMPLE = orms.EXAMPLES / "sqlalchemy"
DRIVER = "postgresql+psycopg"


def alembic(project, *args):
    return run_python("-m", "alembic", *args, cwd=project)


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


@pytest.fixture(scope="module")
def project(server, tmp_path_factory):
    """What `alembic init` makes, with the sample and the edits that the manual asks for."""
    folder = tmp_path_factory.mktemp("alembic")
    command.init(config.Config(folder / "alembic.ini"), str(folder / "migrations"))
    shutil.copytree(SAMPLE, folder, dirs_exist_ok=True)
    address = url(server, "alembic", DRIVER)
    edit(folder / "alembic.ini", "driver://user:pass@localhost/dbname", address)
    metadata = "import models\ntarget_metadata = models.Base.metadata"
    edit(folder / "migrations/env.py", "target_metadata = None", metadata)
    imports = "import sqlalchemy as sa\n"
    edit(folder / "migrations/script.py.mako", imports, f"{imports}import geoprefix_sqlalchemy\n")
    return folder


@pytest.fixture(scope="module")
def atlas(server, project):
    with orms.database(server, "alembic") as conn:
        alembic(project, "upgrade", "head")
        alembic(project, "revision", "--autogenerate")
        alembic(project, "upgrade", "head")
        orms.load(conn)
        yield conn
        alembic(project, "downgrade", "base")


@pytest.fixture(scope="module")
def app(project):
    """The names in the copied file and in the sample's models."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(project)
        import geoprefix_sqlalchemy
        import models

        yield SimpleNamespace(**vars(geoprefix_sqlalchemy) | vars(models))


@pytest.fixture
def engine(server, db):
    """On an empty database."""
    return sa.create_engine(url(server, db.info.dbname, DRIVER), poolclass=sa.NullPool)


@pytest.fixture
def on_atlas(server, atlas):
    return sa.create_engine(url(server, "alembic", DRIVER), poolclass=sa.NullPool)


@pytest.fixture
def explained(server, atlas):
    """A session, and the plans of its queries."""
    engine = sa.create_engine(
        url(server, "alembic", DRIVER),
        poolclass=sa.NullPool,
        isolation_level="AUTOCOMMIT",
        connect_args={"options": OPTIONS},
    )
    notices = []
    with orm.Session(engine) as session:
        driver = session.connection().connection.driver_connection
        driver.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        yield session, notices


def test_a_second_autogenerate_finds_no_change(project, atlas):
    # A type that isn't recognised, or an index that can't be compared, is only a warning.
    check = ("-W", "error::UserWarning", "-W", "error::RuntimeWarning", "-m", "alembic", "check")
    assert "No new upgrade operations" in run_python(*check, cwd=project)


def test_searches(app, atlas, explained):
    session, notices = explained
    city, depot, country = app.City, app.Depot, app.Country
    here = func.zkey(13.405, 52.52)
    berlin = sa.select(city.at).where(city.name == "Berlin").scalar_subquery()
    searches = {
        "radius on an expression": (city, city.at.dwithin(here, 300_000)),
        "radius": (depot, depot.at.distance(here) <= 300_000),
        "radius from text": (depot, depot.at.dwithin(HERE, 300_000.0)),
        "box": (depot, depot.at.within(func.zbox(5, 45, 20, 55))),
        "cell": (depot, depot.at.within(sa.cast("u3", app.ZCell))),
        "circle": (depot, depot.at.within(func.zcircle(here, 300_000))),
        "polygon from text": (depot, depot.at.within(TRIANGLE)),
        "corridor": (depot, depot.at.dwithin(func.zshape(ROUTE), 50_000)),
        "circles at a key": (depot, depot.reach.contains(HERE)),
        "circles in a box": (depot, depot.reach.intersects(BOX)),
        "shapes at a key": (country, country.shape.contains(here)),
        "shapes on a line": (country, country.shape.intersects(ROUTE)),
        "shapes in a box": (country, country.shape.within(BOX)),
        "shapes near": (country, country.shape.dwithin(here, 300_000)),
        "join": (depot, depot.at.dwithin(berlin, 300_000)),
    }
    for name in orms.SEARCHES:
        model, condition = searches[name]
        notices.clear()
        ids = session.scalars(sa.select(model.id).where(condition)).all()
        orms.check_search(atlas, name, ids, notices[-1])


def read(app, session, name):
    """One of `orms.GIVEN`, as a column of its type returns it."""
    sql = orms.GIVEN[name]
    return session.scalar(sa.select(sa.literal_column(sql, app.TYPES[sql.split()[0]])))


def test_searches_take_the_columns_own_values_and_geojson(app, atlas, explained):
    session, notices = explained
    tables = {"depots": app.Depot, "countries": app.Country}
    for search in orms.BY_VALUE:
        table, column, lookup, meters, name, _ = search
        method = getattr(getattr(tables[table], column), lookup)
        for given in orms.forms(name, read(app, session, name)):
            condition = method(given, meters) if meters else method(given)
            ids = session.scalars(sa.select(tables[table].id).where(condition)).all()
            orms.check_by_value(atlas, search, ids, notices[-1])


def test_functions_take_the_columns_own_values_and_geojson(app, atlas, explained):
    session, depot = explained[0], app.Depot
    for name in ("key", "route"):
        for given in orms.forms(name, read(app, session, name)):
            page = app.nearest(sa.select(depot.id), depot.at, given, depot.id).limit(3)
            orms.check_nearest(atlas, name, session.scalars(page))
            assert session.scalar(func.zshape_type(func.zshape(given))) in ("Point", "LineString")
    for given in orms.forms("key", read(app, session, "key")):
        made = session.execute(sa.select(func.zcircle(given, 1500), func.zcell(given, 20))).one()
        assert made == (VALUES["zcircle"], VALUES["zcell"])


def test_keyset_paging(app, atlas, explained):
    session, notices = explained
    depot = app.Depot

    def fetch(after):
        query = app.nearest(sa.select(depot.id), depot.at, HERE, depot.id, after)
        return [(row.meters, row.id) for row in session.execute(query.limit(orms.PAGE_SIZE))]

    orms.check_pages(atlas, orms.turn_pages(fetch, notices))


def test_the_first_page_agrees_with_the_next_about_null_keys(app, explained):
    session, depot = explained[0], app.Depot
    key = sa.case((depot.id != 2, depot.at))

    def fetch(after):
        query = app.nearest(sa.select(depot.id).where(depot.id <= 3), key, HERE, depot.id, after)
        return [(row.meters, row.id) for row in session.execute(query)]

    orms.check_null_key(fetch(None), fetch(fetch(None)[0]))


def column_types(app):
    kinds = (app.ZKey, app.ZBox, app.ZCell, app.ZShape, app.ZCircle)
    return dict(zip(VALUES, kinds, strict=True))


def test_every_type_is_written_read_and_reflected(app, engine):
    types = column_types(app)
    columns = (sa.Column(name, kind) for name, kind in types.items())
    table = sa.Table("t", sa.MetaData(), sa.Column("id", sa.Integer, primary_key=True), *columns)
    with engine.begin() as conn:
        table.create(conn)
        conn.execute(table.insert(), VALUES)
        conn.execute(table.insert(), [VALUES, VALUES])
        # This is the statement that a session flushes several new objects with.
        batch = table.insert().returning(table.c.id, sort_by_parameter_order=True)
        _, blank = conn.scalars(batch, [VALUES, dict.fromkeys(VALUES)])
        conn.execute(table.update().where(table.c.id == blank).values(VALUES))
        found = conn.execute(sa.select(*table.c[tuple(VALUES)]).filter_by(**VALUES))
        assert found.mappings().all() == [VALUES] * 5

        key, shape = conn.execute(sa.select(table.c.zkey, table.c.zshape)).first()
        for convert in (lambda read: read, shapely.geometry.shape, shapely.geometry.mapping):
            insert = table.insert().values(zkey=convert(key), zshape=convert(shape))
            orms.check_values(*conn.execute(insert.returning(table.c.zkey, table.c.zshape)).one())
        reflected = sa.inspect(conn).get_columns("t")[1:]
        assert {column["name"]: type(column["type"]) for column in reflected} == types


@pytest.mark.parametrize("kind", VALUES)
def test_a_plain_string_is_refused(db, engine, kind):
    db.execute(f"CREATE TABLE t (v {kind})")
    refused = f"is of type {kind} but expression is of type character varying"
    table = sa.table("t", sa.column("v", sa.String))
    with engine.connect() as conn, pytest.raises(sa.exc.ProgrammingError, match=refused):
        conn.execute(table.insert().values(v=VALUES[kind]))
    with pytest.raises((sa.exc.ProgrammingError, pd.errors.DatabaseError), match=refused):
        pd.DataFrame({"v": [VALUES[kind]]}).to_sql("t", engine, if_exists="append", index=False)


def test_pandas_writes_every_type_when_given_dtype(app, db, engine):
    frame = pd.DataFrame([VALUES, dict.fromkeys(VALUES)])
    for method in (None, "multi"):
        options = {"if_exists": "append", "index": False, "method": method}
        frame.to_sql("t", engine, dtype=column_types(app), **options)
    frame.to_sql("untyped", engine, index=False)

    types = "SELECT atttypid::regtype::text FROM pg_attribute WHERE attrelid = %s::regclass"
    types += " AND attnum > 0 ORDER BY attnum"
    assert rows(db, types, ["t"]) == [(kind,) for kind in VALUES]
    assert rows(db, types, ["untyped"]) == [("text",)] * len(VALUES)
    assert rows(db, "TABLE t") == [tuple(VALUES.values()), (None,) * len(VALUES)] * 2
    for source in ("SELECT * FROM t", "t"):
        assert pd.read_sql(source, engine).dropna().to_dict("records") == [VALUES] * 2


@pytest.mark.parametrize("heading", ["SQLAlchemy and Alembic", "pandas"])
def test_the_manual(app, on_atlas, heading):
    # The transaction is never committed.
    with on_atlas.connect() as conn, orm.Session(conn) as session:
        conn.begin()
        orms.check_session(heading, session=session, conn=conn)
