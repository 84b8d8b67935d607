"""examples/orms/knex, copied into a project: its migration, searches, writes and paging."""

import json
import shutil

import pytest

from harness import ROOT
from tests import orms
from tests.clients import OPTIONS, node_connection, node_modules, run_node


@pytest.fixture(scope="module")
def project(server, tmp_path_factory):
    folder = shutil.copytree(orms.EXAMPLES / "knex", tmp_path_factory.mktemp("knex") / "project")
    (folder / "node_modules").symlink_to(node_modules())
    config = {"client": "pg", "connection": node_connection(server, "knex") | {"options": OPTIONS}}
    (folder / "knexfile.js").write_text(f"module.exports = {json.dumps(config)};")
    return folder


@pytest.fixture(scope="module")
def atlas(server, project):
    with orms.database(server, "knex") as conn:
        run_node("node_modules/.bin/knex", "migrate:latest", cwd=project)
        orms.load(conn)
        yield conn
        run_node("node_modules/.bin/knex", "migrate:rollback", cwd=project)


@pytest.fixture(scope="module")
def results(project, atlas):
    names = (
        "HERE",
        "BOX",
        "TRIANGLE",
        "ROUTE",
        "PAGES",
        "PAGE_SIZE",
        "VALUES",
        "GIVEN",
        "BY_VALUE",
    )
    geojson = {name: orms.forms(name, "")[-1] for name in orms.GEOMETRIES}
    given = json.dumps({name: getattr(orms, name) for name in names} | {"GEOJSON": geojson})
    return json.loads(run_node(ROOT / "tests/node/knex.js", cwd=project, stdin=given))


def test_searches(atlas, results):
    for name in orms.SEARCHES:
        orms.check_search(atlas, name, *results["searches"][name])


def test_searches_take_the_columns_own_values_and_geojson(atlas, results):
    assert len(results["byValue"]) > len(orms.BY_VALUE)
    for search, ids, plan in results["byValue"]:
        orms.check_by_value(atlas, search, ids, plan)
    assert len(results["nearest"]) == 6
    for name, ids in results["nearest"]:
        orms.check_nearest(atlas, name, ids)


def test_keyset_paging(atlas, results):
    orms.check_pages(atlas, results["pages"])


def test_the_first_page_agrees_with_the_next_about_null_keys(results):
    orms.check_null_key(*results["nullKey"])


def test_every_type_is_written_and_read_as_text(results):
    assert results["values"] == [orms.VALUES] * 2
    assert results["position"] == {"lon": 13.405, "lat": 52.52}


def test_the_manual(project, atlas):
    [code], [shown] = orms.blocks("Knex", "javascript"), orms.blocks("Knex", "text")
    script = f"""
        const knex = require("knex")(require("./knexfile.js"));
        (async () => {{ {code} }})().finally(() => knex.destroy());
    """
    assert run_node("-", cwd=project, stdin=script) == shown
