"""The distance to a shape, and corridors and nearest-first searches on the B-tree.

`core/tests/distance.rs` holds the distance itself to brute force.
"""

import random

import pytest

from tests.clusters import cluster_fixture, loaded_fixture, servers_fixture  # noqa: F401
from tests.support import (
    assert_indexed,
    crowd,
    error,
    load,
    need,
    plan,
    points,
    rows,
    scan,
    settings,
    value,
)

ROAD = "'LINESTRING(13.3 52.45, 13.41 52.5, 13.42 52.56, 13.6 52.6)'::zshape"
EMPTY = "'LINESTRING EMPTY'::zshape"
AWKWARD = (
    "LINESTRING(179 -17, 181 -16)",
    "LINESTRING(-180 89.9, 180 89.99)",
    "LINESTRING(-170 -60, 170 70)",
    "MULTIPOINT(0 0, 180 0, 13.405 52.52, 0 -90)",
    "POLYGON((-180 -90, 180 -90, 180 -89, -180 -89))",
    "POLYGON((170 -30, 200 -30, 185 10), (179 -17, 181 -17, 180 -16))",
)
WITHIN = (
    "zshape_dwithin({s}, at, {m})",
    "at <-> {s} <= {m}",
    "{s} <-> at < {m}",
    "{m} >= zshape_distance({s}, at)",
)
BEYOND = ("at <-> {s} >= {m}", "{s} <-> at > {m}")


@pytest.fixture
def city(db):
    crowd(db, 8000)
    db.execute("CREATE INDEX t_at ON t (at)")
    return db


def test_distances_agree_with_postgis(db):
    need(db, "postgis")
    rng = random.Random(1)
    # Short edges make the geodesics of geography follow ours.
    sql = """SELECT zshape(%(wkt)s::text) <-> k,
                    ST_Distance(ST_Segmentize(%(wkt)s::text::geometry, 0.0002)::geography,
                                ST_Point(zkey_lon(k), zkey_lat(k))::geography)
             FROM zkey(%(lon)s, %(lat)s) k"""
    for _ in range(60):
        lon, lat = rng.uniform(-179, 179), rng.uniform(-80, 80)
        a, b, c, key = [
            (lon + rng.uniform(-0.1, 0.1), lat + rng.uniform(-0.1, 0.1)) for _ in range(4)
        ]
        ring = ",".join(f"{x} {y}" for x, y in (a, b, c, a))
        wkt = rng.choice(("LINESTRING({})", "POLYGON(({}))")).format(ring)
        [(ours, theirs)] = rows(db, sql, {"wkt": wkt, "lon": key[0], "lat": key[1]})
        # PostGIS picks the nearest point on a sphere, which turns its direction by up to the
        # squared eccentricity, 0.0067 radians. That lengthens the distance by 0.0067² / 2.
        assert -1e-3 < theirs - ours < 1e-3 + 2.3e-5 * ours, (wkt, key)


def test_values(db):
    zone = "'POLYGON((0 0, 4 0, 4 4, 0 4))'::zshape"
    for expression, expected in {
        f"{zone} <-> zkey(1, 2)": 0,
        f"zkey(2, -1) <-> {zone}": pytest.approx(110574.3886, abs=1e-3),
        f"zshape_boundary({zone}) <-> zkey(2, 1)": pytest.approx(110574.3886, abs=1e-3),
        f"zshape_closest({zone}, zkey(1, 2))::text": "(1,2)",
        f"zshape_closest({zone}, zkey(5, -1))::text": "(4,0)",
        f"zshape_locate(zshape_boundary({zone}), zkey(1, -1))": pytest.approx(111319.49, abs=0.01),
        "zkey(1, 2)::zshape <-> zkey(-170, 3) = zkey_distance(zkey(1, 2), zkey(-170, 3))": True,
        "zkey(1, 2) <-> '(1,2)'": 0,
        f"zshape_dwithin({zone}, zkey(1, 2), 'NaN')": False,
        f"zshape_dwithin({zone}, zkey(1, 2), -1)": False,
        f"zshape_dwithin({zone}, zkey(-178, -2), 'Infinity')": True,
        f"{EMPTY} <-> zkey(1, 2)": None,
        f"zshape_dwithin({EMPTY}, zkey(1, 2), 'Infinity')": None,
        f"zshape_closest({EMPTY}, zkey(1, 2))": None,
        f"zshape_locate({EMPTY}, zkey(1, 2))": None,
    }.items():
        assert value(db, f"SELECT {expression}") == expected, expression


def test_boundaries(db):
    outer, hole = "(0 0, 9 0, 0 9, 0 0)", "(1 1, 2 1, 1 2, 1 1)"
    for shape, boundary in {
        f"POLYGON({outer})": f"LINESTRING{outer}",
        f"POLYGON({outer}, {hole})": f"MULTILINESTRING({outer}, {hole})",
        f"MULTIPOLYGON(({outer}), ({hole}))": f"MULTILINESTRING({outer}, {hole})",
        f"GEOMETRYCOLLECTION(POINT(1 2), POLYGON({hole}))": (
            f"GEOMETRYCOLLECTION(POINT(1 2), LINESTRING{hole})"
        ),
        "POLYGON EMPTY": "LINESTRING EMPTY",
    }.items():
        assert value(db, "SELECT zshape_boundary(%s) = %s::zshape", [shape, boundary]), shape


def test_bad_input(db):
    for shape, found in (("POINT(1 2)", "point"), ("POLYGON((0 0, 1 0, 0 1))", "polygon")):
        fault = error(db, "SELECT zshape_locate(%s, zkey(0, 0))", [shape])
        assert (fault.sqlstate, fault.message_primary) == (
            "22023",
            f"cannot measure along a {found}",
        )
        assert fault.message_hint
    assert "max_ranges" in error(db, f"SELECT zshape_ranges({ROAD}, 5, 0)").message_primary


@pytest.mark.parametrize("wkt", AWKWARD)
def test_awkward_shapes(db, wkt):
    load(db, points(2000))
    shape = f"'{wkt}'::zshape"
    db.execute(f"CREATE TABLE d AS SELECT id, at, at <-> {shape} AS meters FROM t")
    # Each radius is exactly the distance of a row.
    radii = "SELECT percentile_disc('{0, 0.02, 0.2, 0.9}'::float8[]) WITHIN GROUP (ORDER BY meters)"
    for meters in value(db, f"{radii} FROM d"):
        expected = sorted(rows(db, "SELECT id FROM d WHERE meters <= %s", [meters]))
        sql = f"SELECT id FROM t WHERE zshape_dwithin({shape}, at, %s)"
        assert sorted(assert_indexed(db, sql, [meters])) == expected
        ranged = f"""SELECT id FROM zshape_ranges({shape}, %(m)s)
                     JOIN d ON at BETWEEN lo AND hi AND meters <= %(m)s"""
        assert sorted(rows(db, ranged, {"m": meters})) == expected
    for where in ("true", f"at <-> {shape} >= {meters!r}"):
        sql = f"SELECT id FROM t WHERE {where} ORDER BY at <-> {shape}, id LIMIT 50"
        assert assert_indexed(db, sql, ordered=True)


@pytest.mark.parametrize("form", WITHIN + BEYOND)
def test_every_form_with_constants_and_parameters(city, form):
    city.execute(
        f"""SET plan_cache_mode = force_generic_plan;
            PREPARE along(zshape, float8) AS SELECT id FROM t WHERE {form.format(s="$1", m="$2")}"""
    )
    assert assert_indexed(city, f"SELECT id FROM t WHERE {form.format(s=ROAD, m=700)}")
    for shape in (ROAD, EMPTY, "NULL"):
        for meters in ("700", "0", "-1", "'NaN'", "'Infinity'", "NULL"):
            assert_indexed(city, f"EXECUTE along({shape}, {meters})")


def test_joins_and_combinations(city):
    city.execute(
        """CREATE TABLE zones AS SELECT id, r, zcell(at, 26)::zshape AS shape FROM q WHERE id > 20;
           ANALYZE zones"""
    )
    near = f"zshape_dwithin({ROAD}, at, 900)"
    for sql in (
        "SELECT z.id, t.id FROM zones z LEFT JOIN t ON zshape_dwithin(shape, at, r)",
        "SELECT z.id, t.id FROM zones z JOIN t ON at <-> shape < r",
        """SELECT z.id, n.id FROM zones z,
           LATERAL (SELECT id FROM t ORDER BY at <-> shape, id LIMIT 3) n""",
        f"SELECT id FROM t WHERE {near} OR zkey_dwithin(at, zkey(13, 52.5), 5000)",
        f"SELECT id FROM t WHERE {near} AND at <-> {ROAD} > 300",
    ):
        assert assert_indexed(city, sql)


def test_a_tenant_prefix_and_row_security(city):
    role = city.info.dbname
    city.execute(
        f"""DROP INDEX t_at; CREATE INDEX ON t (tenant, at);
            CREATE ROLE {role}; GRANT SELECT ON t TO {role};
            ALTER TABLE t ENABLE ROW LEVEL SECURITY;
            CREATE POLICY own ON t USING (tenant = 2 AND kind = 'cafe');
            SET ROLE {role}"""
    )
    for tail in (f"WHERE zshape_dwithin({ROAD}, at, 900)", f"ORDER BY at <-> {ROAD} LIMIT 9"):
        assert set(assert_indexed(city, f"SELECT tenant, kind FROM t {tail}")) == {(2, "cafe")}


def test_nearest_first_reads_little_and_pages(city):
    first = f"SELECT at <-> {ROAD} AS d, id FROM t ORDER BY d, id LIMIT 60"
    expected = assert_indexed(city, first, ordered=True, force=False)
    assert scan(city, first)["Actual Rows"] < 200
    page = f"""SELECT {ROAD} <-> at AS d, id FROM t
               WHERE {ROAD} <-> at >= %(d)s AND ({ROAD} <-> at, id) > (%(d)s, %(id)s)
               ORDER BY d, id LIMIT 20"""
    for start in (20, 40):
        last = dict(zip(("d", "id"), expected[start - 1], strict=True))
        assert assert_indexed(city, page, last, ordered=True) == expected[start : start + 20]
    # Rows at no distance come last, and all rows are at none from an empty shape.
    city.execute("SET enable_sort = off")
    for shape in (ROAD, EMPTY):
        everything = f"SELECT at <-> {shape} AS d FROM t ORDER BY d LIMIT 9000"
        assert len(assert_indexed(city, everything, ordered=True)) == 8000


def test_a_route_of_100000_vertices(city):
    city.execute(
        """CREATE TABLE routes AS
           SELECT zshape('LINESTRING(' || string_agg(
                      format('%s %s', 12.4 + i / 5e4, 52.5 + sin(i / 3e3) / 4), ',' ORDER BY i
                  ) || ')') AS route
           FROM generate_series(1, 100000) i; ANALYZE routes"""
    )
    route = "(SELECT route FROM routes)"
    along = f"""SELECT id, zshape_locate({route}, at) AS m, zkey_lon(zshape_closest({route}, at))
                FROM t WHERE zshape_dwithin({route}, at, 2000) ORDER BY m, id"""
    found = assert_indexed(city, along, ordered=True)
    assert len(found) == value(
        city, f"SELECT count(*) FILTER (WHERE at <-> {route} <= 2000) FROM t"
    )
    # The route heads east all the way.
    longitudes = [lon for _, _, lon in found]
    assert len(longitudes) > 100
    assert longitudes == pytest.approx(sorted(longitudes), abs=2e-7)
    assert_indexed(city, f"SELECT id FROM t ORDER BY at <-> {route}, id LIMIT 20", ordered=True)


@pytest.mark.parametrize("form", WITHIN[:2])
def test_partitions_are_pruned(city, form):
    city.execute(
        f"""CREATE TABLE p (LIKE t) PARTITION BY RANGE (at);
            CREATE TABLE p_west PARTITION OF p FOR VALUES FROM (MINVALUE) TO ('(0,-90)');
            CREATE TABLE p_east PARTITION OF p FOR VALUES FROM ('(0,-90)') TO (MAXVALUE);
            INSERT INTO p SELECT * FROM t WHERE at IS NOT NULL;
            INSERT INTO p (id, at) SELECT -i, zkey(-i / 10.0, 52.5) FROM generate_series(1, 900) i;
            CREATE INDEX ON p (at); ANALYZE p;
            SET plan_cache_mode = force_generic_plan;
            PREPARE along(zshape, float8) AS SELECT id FROM p WHERE {form.format(s="$1", m="$2")}"""
    )
    for meters, partitions in (("900", {"p_east"}), ("1e6", {"p_east", "p_west"})):
        constant = f"SELECT id FROM p WHERE {form.format(s=ROAD, m=meters)}"
        with settings(city, {"enable_partition_pruning": "off"}):
            expected = sorted(rows(city, constant))
        for sql in (constant, f"EXECUTE along({ROAD}, {meters})"):
            assert sorted(assert_indexed(city, sql)) == expected
            assert {n.get("Relation Name") for n in plan(city, sql)} - {None} == partitions
    everything = 0 if "dwithin" in form else value(city, "SELECT count(*) FROM p")
    assert len(rows(city, f"EXECUTE along({ROAD}, 'NaN')")) == everything


def test_only_the_shard_along_the_route_is_contacted(loaded):
    found = "SELECT at, context FROM items WHERE {} ORDER BY at, context"
    for form in WITHIN[:2]:
        for conn in (loaded.db, loaded.single):
            conn.execute("DEALLOCATE ALL; SET plan_cache_mode = force_generic_plan")
            conn.execute(f"PREPARE along(zshape) AS {found.format(form.format(s='$1', m=20000))}")
        constant = found.format(form.format(s=ROAD, m=20000))
        for query in (constant, f"EXECUTE along({ROAD})"):
            answer, contacted = loaded.ask(query)
            assert answer
            assert contacted == ["shard2"]
        shipped = rows(loaded.db, f"EXPLAIN (VERBOSE) {constant}")
        assert any("Remote SQL" in line and "LineString" in line for (line,) in shipped)
    nearest = f"SELECT at <-> {ROAD} AS d FROM items ORDER BY d LIMIT 5"
    assert len(loaded.ask(nearest)[0]) == 5
