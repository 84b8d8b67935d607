"""The packages, and the extension in any schema, under any owner and beside its peers."""

import json
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from harness import ROOT, HarnessError, build, client, files, package, postgres, system
from harness.server import Server
from tests.support import (
    FORCED,
    UNINDEXED,
    assert_indexed,
    error,
    need,
    plan,
    rows,
    settings,
    value,
)

EXTENT = "'(0,0),(20,60)'"
MEMBERS = """
    SELECT classid, objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
    WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e' AND extname = 'geoprefix'
"""
CATALOGS = "type proc operator opclass opfamily amop amproc cast aggregate depend description"
PEERS = ("postgis", "cube", "earthdistance", "q3c")
# Untyped literals, which a new overload could make ambiguous or take over.
PEER_QUERIES = (
    "ST_Distance('POINT(0 0)', 'POINT(3 4)')",
    "ST_DWithin('POINT(0 0)'::geography, 'POINT(0 1)', 120000)",
    "ST_Point(0, 0) <-> 'POINT(3 4)'",
    "'POINT(1 1)' && ST_MakeEnvelope(0, 0, 2, 2)",
    "ST_Point(1, 1) = 'POINT(1 1)'",
    "cube(1, 2) @> '(1.5)'",
    "'(1.5)' <@ cube(1, 2)",
    "cube(1, 2) && '(2),(3)'",
    "cube(1) <-> '(4)'",
    "earth_box(ll_to_earth(52, 13), 1000) @> ll_to_earth('52', '13')",
    "point(13, 52) <@> '(14,52)'",
    "q3c_ang2ipix('13.4', '52.5')",
    "q3c_radial_query(13.4, 52.5, 13.4, 52.6, 1)",
    "point(0, 0) <-> '(3,4)'",
    "ARRAY[1] <@ '{1,2}'",
    "jsonb '[1, 2]' @> '[1]'",
    "'a' < 'b'",
    "min('a') || max('b')",
)


def printed(*command):
    return subprocess.check_output(command, text=True)


def ours(root):
    """The extension's files under a directory."""
    return sorted(p for p in root.rglob("geoprefix*") if p.is_file() or p.is_symlink())


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    made = package.pack(postgres.find(), tmp_path_factory.mktemp("dist"))
    return {path.suffix: path for path in made}


@pytest.fixture
def deb(packages):
    if not system.has_apt():
        pytest.skip("this system has no dpkg")
    return packages[".deb"]


@pytest.mark.parametrize("kind", ["deb", "tarball"])
def test_a_package_runs_the_readme_and_uninstalls(request, packages, kind):
    copy = postgres.stage(purpose=f"{kind}-{os.getpid()}")
    root = copy.pg_config.parents[len(copy.origin.parents) - 1]
    request.addfinalizer(lambda: shutil.rmtree(root))
    assert not ours(root)
    if kind == "deb":
        printed("dpkg-deb", "--extract", request.getfixturevalue("deb"), root)
    else:
        printed("tar", "-C", root, "-xf", packages[".gz"])

    library = copy.directory("pkglibdir") / "geoprefix.so"
    assert not any(path.is_symlink() for path in ours(root))
    elf = printed("readelf", "--sections", "--dynamic", "--wide", library)
    assert not re.search(r"\.symtab|\.debug_info|RPATH|RUNPATH", elf)

    readme = re.findall(r"^```sql\n(.*?)^```", (ROOT / "README.md").read_text(), re.M | re.S)[0]
    with Server(copy, {"fsync": "off"}) as server, client.connect(server) as conn:
        assert "Bakery|" in server.psql("-f", "-", stdin=readme)
        assert_indexed(conn, "SELECT id FROM shops WHERE zkey_dwithin(at, '(13.4,52.5)', 5000)")
        maps = value(conn, "SELECT pg_read_file('/proc/self/maps', 0, 1000000)")
        assert set(re.findall(r"\S*geoprefix\.so", maps)) == {str(library)}

        conn.execute("DROP EXTENSION geoprefix CASCADE")
        (copy.extension_dir / "geoprefix--0.0.1.sql").touch()
        others = set(root.rglob("*")) - set(ours(root))
        for _ in range(2):
            printed("make", "-C", ROOT, "uninstall", f"PG_CONFIG={copy.pg_config}", "DESTDIR=")
        assert set(root.rglob("*")) == others
        assert not rows(conn, "SELECT FROM pg_available_extensions WHERE name = 'geoprefix'")


def test_uninstall_undoes_install_under_a_destdir(server, tmp_path):
    build.install_extension(server.installation, tmp_path)
    installed = ours(tmp_path)
    assert sorted(package.uninstall(server.installation, tmp_path)) == installed != []
    assert not any(path.is_file() for path in tmp_path.rglob("*"))


def test_the_tarball_leaves_directories_alone(packages):
    with tarfile.open(packages[".gz"]) as archive:
        assert {(m.isfile(), m.uid, m.gid, m.mode) for m in archive} == {(True, 0, 0, 0o644)}


def test_the_packaged_library_holds_no_path_of_this_machine(packages):
    with tarfile.open(packages[".gz"]) as archive:
        [library] = [archive.extractfile(m).read() for m in archive if m.name.endswith(".so")]
    assert b"core/src/" in library
    headers = postgres.find().directory("includedir-server")
    private = [*build.private_paths(), files.scratch_dir(), headers]
    assert [path for path in private if bytes(path) + b"/" in library] == []
    # The usual names of these folders, wherever they are.
    assert not re.findall(rb"/\.cargo/|/\.rustup/|/target/release/", library)


def test_the_deb_names_its_dependencies_and_checksums(deb, tmp_path):
    source = postgres.find()
    depends = printed("dpkg-deb", "--field", deb, "Depends").strip().split(", ")
    assert any(re.fullmatch(r"libc6 \(>= [\d.]+\)", name) for name in depends)
    is_debian = source.bindir.is_relative_to(postgres.DEBIAN_ROOT)
    assert (f"postgresql-{source.version}" in depends) == is_debian

    listing = printed("dpkg-deb", "--contents", deb).splitlines()
    assert {" ".join(line.split()[:2]) for line in listing} == {
        "drwxr-xr-x root/root",
        "-rw-r--r-- root/root",
    }
    printed("dpkg-deb", "--raw-extract", deb, tmp_path / "tree")
    checked = printed("env", "-C", tmp_path / "tree", "md5sum", "--check", "DEBIAN/md5sums")
    assert len(checked.splitlines()) == sum(line.startswith("-") for line in listing)


def test_uninstall_leaves_dpkgs_files_to_dpkg(deb, tmp_path):
    for directory in ("info", "updates"):
        (tmp_path / "var/lib/dpkg" / directory).mkdir(parents=True)
    (tmp_path / "var/lib/dpkg/status").touch()
    private = (f"--root={tmp_path}", f"--log={tmp_path}/log", "--force-depends,not-root,bad-path")
    name = printed("dpkg-deb", "--field", deb, "Package").strip()
    printed("dpkg", *private, "--install", deb)
    with pytest.raises(HarnessError, match=f"apt-get remove {name}$"):
        package.uninstall(postgres.find(), tmp_path)
    printed("dpkg", *private, "--remove", name)
    assert not ours(tmp_path)


def test_versions_agree(db):
    meta = json.loads((ROOT / "META.json").read_text())
    provided = meta["provides"]["geoprefix"]
    [cargo] = re.findall(r'^version = "(.+)"', (ROOT / "Cargo.toml").read_text(), re.M)
    control = value(db, "SELECT extversion FROM pg_extension WHERE extname = 'geoprefix'")
    assert cargo == control == meta["version"] == provided["version"]
    assert {"name", "abstract", "maintainer", "license", "meta-spec"} <= meta.keys()
    assert all(Path(ROOT, provided[key]).is_file() for key in ("file", "docfile"))
    supported = f">= {postgres.VERSIONS.start}.0.0, < {postgres.VERSIONS.stop}.0.0"
    assert meta["prereqs"]["runtime"]["requires"]["PostgreSQL"] == supported


def test_every_object_has_a_comment(db):
    # Some versions list a type's array as a member too.
    sql = f"""
        SELECT pg_describe_object(classid, objid, 0), description IS NOT NULL
        FROM ({MEMBERS}) m LEFT JOIN pg_description ON (classoid, objoid) = (classid, objid)
        WHERE (classid, objid) NOT IN (SELECT tableoid, typarray FROM pg_type)
    """
    commented = dict(rows(db, sql))
    assert commented["type zkey"]
    assert [name for name in commented if not commented[name]] == []


def test_every_operator_has_a_named_function(db):
    sql = f"""
        SELECT oprleft::regtype, oprname, oprright::regtype, proname
        FROM ({MEMBERS}) m JOIN pg_operator o ON (o.tableoid, o.oid) = (classid, objid)
        LEFT JOIN pg_proc p ON p.oid = oprcode
    """
    operators = rows(db, sql)
    assert operators
    sample = {"zkey": "(1,2)", "zbox": "(0,0,5,5)", "zcell": "s0", "zshape": "POINT(1 2)"}
    sample["zcircle"] = "<(1,2),3>"
    for left, symbol, right, function in operators:
        assert function.startswith(f"{left}_")
        a, b = f"{left} '{sample[left]}'", f"{right} '{sample[right]}'"
        assert value(db, f"SELECT ({a} {symbol} {b}) = {function}({a}, {b})")


def create_tables(conn, schema):
    conn.execute(
        f"""
        CREATE TABLE t AS
        SELECT id, p, at, {schema}.zcell(at, 26)::{schema}.zshape AS shape
        FROM generate_series(1, 2000) id, point(13 + id % 50 / 50.0, 52 + id / 2000.0) p,
             {schema}.zkey(p[0], p[1]) at;
        CREATE INDEX ON t (at);
        CREATE INDEX ON t ({schema}.zkey_planar(p, {EXTENT}));
        CREATE INDEX ON t USING gin (shape);
        CREATE TABLE parts (LIKE t) PARTITION BY RANGE (at);
        CREATE TABLE parts_west PARTITION OF parts FOR VALUES FROM (MINVALUE) TO ('(0,0)');
        CREATE TABLE parts_east PARTITION OF parts FOR VALUES FROM ('(0,0)') TO (MAXVALUE);
        INSERT INTO parts TABLE t;
        CREATE INDEX ON parts (at);
        ANALYZE t, parts;
        """
    )


def assert_all_indexed(conn, schema):
    """Every kind of index use, with nothing left to the search path."""
    center = f"{schema}.zkey(13.4, 52.5)"
    distance = f"at OPERATOR({schema}.<->) {center}"
    for where in (
        f"{schema}.zkey_dwithin(at, {center}, 5000)",
        f"{distance} < 5000",
        f"at OPERATOR({schema}.<@) {schema}.zbox(13.3, 52.4, 13.5, 52.6)",
        f"{schema}.zkey_within(at, {schema}.zcell({center}, 22))",
        f"at OPERATOR({schema}.<@) 'POLYGON((13 52,13.2 52,13 52.2,13 52))'",
        f"{schema}.zkey_planar_dwithin(p, '(13.4,52.5)', 0.05, {EXTENT})",
    ):
        assert assert_indexed(conn, f"SELECT id FROM t WHERE {where}")
    assert assert_indexed(conn, f"SELECT id FROM t ORDER BY {distance}, id LIMIT 5", ordered=True)

    for where in (
        f"shape OPERATOR({schema}.@>) {center}",
        f"{schema}.zkey_within({center}, shape)",
    ):
        sql = f"SELECT id FROM t WHERE {where} ORDER BY id"
        with settings(conn, UNINDEXED):
            expected = rows(conn, sql)
        with settings(conn, FORCED):
            assert rows(conn, sql) == expected != []
            assert "t_shape_idx" in [node.get("Index Name") for node in plan(conn, sql)]

    # A constant prunes at plan time, and a subquery at run time.
    for near in (center, f"(SELECT {center})"):
        sql = f"SELECT id FROM parts WHERE {schema}.zkey_dwithin(at, {near}, 5000)"
        assert assert_indexed(conn, sql)
        with settings(conn, FORCED):
            visited = {
                node.get("Relation Name") for node in plan(conn, sql) if node["Actual Loops"]
            }
        assert visited - {None} == {"parts_east"}


@pytest.fixture
def bare(db):
    db.execute("DROP EXTENSION geoprefix")
    return db


@pytest.fixture
def owner(bare, connect):
    """A connection of a role that may create things in the database, and no more."""
    role = f"owner_{bare.info.dbname}"
    bare.execute(f"CREATE ROLE {role}; GRANT CREATE ON DATABASE {bare.info.dbname} TO {role}")
    conn = connect()
    conn.execute(f"SET SESSION AUTHORIZATION {role}; CREATE SCHEMA app; SET search_path = app")
    yield conn
    conn.close()
    bare.execute(f"DROP OWNED BY {role} CASCADE; DROP ROLE {role}")


def test_any_schema_off_the_search_path_and_after_a_move(bare, connect):
    bare.execute('CREATE SCHEMA "Geo Prefix"; CREATE EXTENSION geoprefix SCHEMA "Geo Prefix"')
    create_tables(bare, '"Geo Prefix"')
    bystander = connect()
    for conn in (bare, bystander):
        assert_all_indexed(conn, '"Geo Prefix"')
    bare.execute("CREATE SCHEMA moved; ALTER EXTENSION geoprefix SET SCHEMA moved")
    bare.execute('DROP SCHEMA "Geo Prefix"')
    for conn in (bare, bystander, connect()):
        assert_all_indexed(conn, "moved")


def test_drops_cleanly_and_comes_back(bare):
    counts = ", ".join(f"(SELECT count(*) FROM pg_{name})" for name in CATALOGS.split())
    before = rows(bare, f"SELECT {counts}")
    for _ in range(2):
        bare.execute("CREATE EXTENSION geoprefix")
        create_tables(bare, "public")
        assert_all_indexed(bare, "public")
        assert error(bare, "DROP EXTENSION geoprefix").sqlstate == "2BP01"
        bare.execute("DROP TABLE t, parts; DROP EXTENSION geoprefix")
        # The library's planner hooks are still loaded here.
        assert rows(bare, f"SELECT {counts}") == before


def test_a_role_with_create_installs_uses_and_drops_it(owner):
    assert value(owner, "SHOW is_superuser") == "off"
    owner.execute("CREATE EXTENSION geoprefix")
    create_tables(owner, "app")
    assert_all_indexed(owner, "app")
    owner.execute("DROP TABLE t, parts; DROP EXTENSION geoprefix; DROP SCHEMA app")


def test_the_script_ignores_objects_already_in_the_schema(owner):
    """The script runs as a superuser, so it must not call or keep what another role wrote."""
    fails = "LANGUAGE plpgsql AS $$BEGIN RAISE 'the script called this'; END$$"
    for count in range(4, 10):
        owner.execute(f"CREATE FUNCTION format(text{', text' * count}) RETURNS text {fails}")
    for name in ("geoprefix_support", "geoprefix_restrict", "eqsel", "zkey_in", "zkey_within"):
        owner.execute(f"CREATE FUNCTION {name}(text) RETURNS text {fails}")
    owner.execute(
        f"""
        CREATE FUNCTION same(text, text) RETURNS boolean {fails};
        CREATE OPERATOR = (LEFTARG = text, RIGHTARG = text, FUNCTION = same);
        CREATE FUNCTION btint8cmp(bigint, bigint) RETURNS integer {fails};
        CREATE DOMAIN app.float8 AS text; CREATE DOMAIN app.text AS int;
        CREATE DOMAIN app.point AS int; CREATE DOMAIN app.uuid AS int;
        CREATE DOMAIN app.record AS int; CREATE TABLE pairs ();
        CREATE EXTENSION geoprefix;
        """
    )
    planted = """
        SELECT (pg_identify_object(d.classid, d.objid, 0)).identity FROM pg_depend d JOIN (
            SELECT tableoid, oid, proowner FROM pg_proc
            UNION SELECT tableoid, oid, oprowner FROM pg_operator
            UNION SELECT tableoid, oid, typowner FROM pg_type
        ) o (class, id, owner) ON (class, id) = (refclassid, refobjid)
        WHERE owner = current_user::regrole AND deptype = 'n'
    """
    # Only the role's own operator depends on anything of the role's.
    assert rows(owner, planted) == [("app.=(pg_catalog.text,pg_catalog.text)",)]


@pytest.mark.parametrize(
    "existing",
    [
        "FUNCTION zkey(float8, float8) RETURNS int LANGUAGE sql AS 'SELECT 1'",
        "FUNCTION geoprefix_bound(int, point, float8, box) RETURNS int LANGUAGE sql AS 'SELECT 1'",
        "DOMAIN zshape AS text",
    ],
)
def test_the_script_does_not_adopt_an_object_with_one_of_its_names(owner, existing):
    owner.execute(f"CREATE {existing}")
    assert "already exists" in error(owner, "CREATE EXTENSION geoprefix").message_primary


@pytest.mark.parametrize("first", [True, False], ids=["first", "last"])
def test_beside_its_peers(bare, first):
    if first:
        bare.execute("CREATE EXTENSION geoprefix")
    for peer in PEERS:
        need(bare, peer)
    sql = f"SELECT {', '.join(PEER_QUERIES)}"
    answers = rows(bare, sql)
    bare.execute("CREATE EXTENSION IF NOT EXISTS geoprefix")
    create_tables(bare, "public")
    assert_all_indexed(bare, "public")
    assert rows(bare, sql) == answers
    bare.execute("DROP TABLE t, parts; DROP EXTENSION geoprefix")
    assert rows(bare, sql) == answers


def test_conversions_to_and_from_postgis(db):
    need(db, "postgis")
    place = "ST_Point(13.4050001, -52.52, 4326)"
    for check in (
        f"{place}::point::zkey = zkey(13.4050001, -52.52)",
        f"{place}::geography::geometry::point::zkey = zkey(ST_X({place}), ST_Y({place}))",
        f"ST_SetSRID(zkey(13.4050001, -52.52)::point::geometry, 4326) = {place}",
        "ST_Equals(ST_GeomFromGeoJSON(zbox_geojson('(1,2,3,4)')), ST_MakeEnvelope(1,2,3,4,4326))",
        "ST_Equals(ST_GeomFromGeoJSON(zcell_geojson('u')), ST_MakeEnvelope(0,45,45,90,4326))",
    ):
        assert value(db, f"SELECT {check}"), check
    for wkt in (
        "POINT(13.123456789012345 52.1)",
        "LINESTRING(0.1 0.2,30.000000000000004 4)",
        "POLYGON((0 0,9 0,9 9,0 9,0 0),(1 1,1 2,2.123456789012345 2,1 1))",
        "MULTIPOINT(1 2,3 4)",
        "MULTILINESTRING((0 0,1 1),(2 2,3 3))",
        "MULTIPOLYGON(((0 0,1 0,1 1,0 0)),((5 5,6 5,6 6,5 5)))",
    ):
        sql = """
            SELECT shape = zshape(ST_AsText(g, 17)), ST_Equals(ST_GeomFromGeoJSON(shape::jsonb), g)
            FROM ST_GeomFromText(%s, 4326) g, zshape(ST_AsGeoJSON(g, 17)) shape
        """
        assert rows(db, sql, [wkt]) == [(True, True)], wkt
