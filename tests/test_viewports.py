"""Boxes, cells and flat coordinates."""

import json
import random

import pytest

from tests.support import (
    FORCED,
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

VIEW = "zbox(13.44, 52.51, 13.47, 52.53)"
EXTENT = "box '(0,0),(100,50)'"


@pytest.fixture
def city(db):
    crowd(db)
    db.execute("CREATE INDEX ON t (at)")
    db.execute("VACUUM t")
    return db


@pytest.mark.parametrize(
    ("box", "inside", "outside"),
    [
        ("17.123456789, 48.987654321, 18, 49", [(17.123456789, 48.987654321)], [(17.1234, 49)]),
        ("373, 52, 374, 53", [(13.4, 52.5)], [(14.1, 52.5)]),
        ("-190, -20, -170, -10", [(175, -15), (-175, -15), (180, -10)], [(0, -15)]),
        ("170, -20, -170, -10", [(175, -15), (-175, -15)], [(0, -15)]),
        ("-500, -100, 500, 100", [(180, 90), (-180, -90), (0, 0)], []),
        ("-60, 40, 60, 55", [(0, 40.5)], [(0, 39.9999999)]),
        ("530, 0, 540, 1", [(180, 0)], [(-180, 0)]),
        ("10.00000001, 0, 10, 1", [(-90, 0), (10, 1)], []),
    ],
)
def test_raw_map_bounds(db, box, inside, outside):
    load(db, inside + outside)
    found = assert_indexed(db, f"SELECT id FROM t WHERE at <@ zbox({box})")
    assert sorted(found) == [(i + 1,) for i in range(len(inside))]


def test_boxes_and_cells_are_plain_comparisons(db):
    load(db, points(5000))
    rng = random.Random(3)
    stored = rows(db, "SELECT id, zkey_lon(at), zkey_lat(at), at::bigint FROM t")
    for _ in range(40):
        (_, west, a, key), (_, east, b, _) = rng.sample(stored, 2)
        south, north = sorted((a, b))
        found = assert_indexed(
            db, "SELECT id FROM t WHERE zbox(%s, %s, %s, %s) @> at", (west, south, east, north)
        )
        assert {i for (i,) in found} == {
            i
            for i, x, y, _ in stored
            if south <= y <= north and (west <= x <= east if west <= east else not east < x < west)
        }
        bits = rng.randint(1, 63)
        for cell in ("zcell(%s::bigint::zkey, %s)", "zcell(%s::bigint::zkey, %s)::zbox"):
            found = assert_indexed(db, f"SELECT id FROM t WHERE at <@ {cell}", (key, bits))
            assert {i for (i,) in found} == {
                i for i, _, _, k in stored if not (k ^ key) >> 64 - bits
            }


def test_every_form_that_serves_a_circle(city):
    city.execute(
        """CREATE INDEX ON t (tenant, at); SET plan_cache_mode = force_generic_plan;
            PREPARE view AS SELECT id FROM t WHERE at <@ $1::zbox"""
    )
    cell = "zcell(zkey(13.45, 52.52), 26)"
    for sql in (
        "EXECUTE view('(13.44,52.51,13.47,52.53)')",
        f"SELECT id FROM t WHERE zkey_within(at, {VIEW}) AND tenant IN (1, 2)",
        f"SELECT id FROM t WHERE zcell_covers({cell}, at) OR zbox_covers({VIEW}, at)",
        f"SELECT id FROM t WHERE at <@ ANY (ARRAY(SELECT zcell_neighbors({cell})) || NULL::zcell)",
        f"SELECT id FROM t WHERE at <@ ANY (ARRAY[{VIEW}, zbox_tile(14, 8802, 5373)])",
        "SELECT q.id, t.id FROM q JOIN t ON t.at <@ zcell(q.at, 26)",
        f"SELECT id FROM t WHERE at <@ {VIEW} ORDER BY at <-> zkey(0, 0) LIMIT 5",
    ):
        assert assert_indexed(city, sql, force=False), sql
    top = plan(city, "SELECT * FROM t WHERE at <@ zbox(13.3, 52.4, 13.5, 52.6)")[0]
    assert 0.5 < top["Plan Rows"] / top["Actual Rows"] < 2


def test_row_security(city):
    role = f"{city.info.dbname}_reader"
    city.execute(
        f"""CREATE ROLE {role};
            CREATE VIEW barrier WITH (security_barrier) AS SELECT * FROM t WHERE tenant = 2;
            GRANT SELECT ON barrier TO {role}; SET ROLE {role}"""
    )
    for region in (VIEW, "zcell 'u33dc'"):
        sql = f"SELECT tenant FROM barrier WHERE at <@ {region}"
        assert set(assert_indexed(city, sql, force=False)) == {(2,)}


def test_seams_and_thin_boxes_read_little_more_than_they_return(db):
    db.execute(
        """SELECT setseed(0);
           CREATE TABLE t AS SELECT zkey(8 * random() - 4, 8 * random() - 4) AS at
           FROM generate_series(1, 400000); CREATE INDEX ON t (at)"""
    )
    db.execute("VACUUM ANALYZE t")
    for box, waste in (
        ("1.1, 1.1, 1.7, 1.7", 1.6),
        ("-0.3, -0.3, 0.3, 0.3", 1.6),
        ("-4, 0.61, 4, 0.71", 3.5),
        ("-0.05, -4, 0.05, 4", 3.5),
    ):
        sql = f"SELECT at FROM t WHERE at <@ zbox({box})"
        found = assert_indexed(db, sql, force=False)
        assert scan(db, sql)["Candidates"] < waste * len(found), box


@pytest.mark.parametrize(("after", "direction"), [(">", "ASC"), ("<", "DESC")])
def test_paging_by_key_needs_no_sort(city, after, direction):
    region = "at <@ zbox(13, 52, 14, 53)"
    last = value(city, f"SELECT at FROM t WHERE {region} ORDER BY at LIMIT 1 OFFSET 9000")
    sql = (
        f"SELECT at FROM t WHERE {region} AND at {after} '{last}' ORDER BY at {direction} LIMIT 50"
    )
    assert len(assert_indexed(city, sql, ordered=True)) == 50
    assert [node["Node Type"] for node in plan(city, sql)] == ["Limit", "Custom Scan"]
    assert scan(city, sql)["Candidates"] < 200


def test_heat_map_from_the_index_alone(city):
    sql = f"""SELECT zcell(at, 30), count(*), avg(zkey_lon(at))::numeric(9, 6)
              FROM t WHERE at <@ {VIEW} GROUP BY 1"""
    assert len(assert_indexed(city, sql, force=False)) > 5
    assert scan(city, sql)["Heap Fetches"] == 0


def test_comparisons_by_name_are_indexed(city):
    at = value(city, "SELECT at FROM t WHERE id = 1")
    for name, operator in {"eq": "=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
        sql = f"SELECT count(*) FROM t WHERE zkey_{name}(at, '{at}')"
        plain = f"SELECT count(*) FROM t WHERE at::bigint {operator} zkey '{at}'::bigint"
        with settings(city, FORCED):
            assert any("Index Cond" in node for node in plan(city, sql))
            assert value(city, sql) == value(city, plain)


def test_cell_functions(db):
    for expression, expected in {
        "zcell(zkey(13.405, 52.52), 20)": "u33d",
        "zcell(zkey(13.405, 52.52), 18)": "u33d/18",
        "zcell(zkey(13.405, 52.52), 0)": "/0",
        "zcell(zkey(180, 90), 63)": "zzzzzzzzzzzzw/63",
        "zcell ' U33D/20 '": "u33d",
        "zcell_bits('u33d/18')": "18",
        "zcell_parent('u33d', 10)": "u3",
        "ARRAY(SELECT zcell_children('u', 6))": "{u0/6,uh/6}",
        "ARRAY(SELECT zcell_neighbors('0'))": "{1,2,3,p,r}",
        "ARRAY(SELECT zcell_neighbors('/0'))": "{}",
        "zcell_box('s')": "(0,0,44.99999996,44.99999998)",
        "zcell_center('s')": "(22.5,22.5)",
        "zcell_lo('s') < zcell_hi('s')": "true",
        "zcell 'u33d' <@ 'u3' AND zcell 'u3' @> zcell 'u3' AND NOT zcell 'u' <@ 'u3'": "true",
        "ARRAY(SELECT unnest('{v,u0,u,/0}'::zcell[]) ORDER BY 1)": "{/0,u,u0,v}",
        "zbox '[1, 2, 3, 4]' = '1,2,3,4' AND zbox(1, 2, 3, 4) <> '(1,2,3,5)'": "true",
        "ARRAY[zbox_southwest('(1,2,3,4)'), zbox_northeast('(1,2,3,4)')]": '{"(1,2)","(3,4)"}',
        "zbox_geojson('(170,0,-170,1)') ->> 'type'": "MultiPolygon",
    }.items():
        assert value(db, f"SELECT ({expression})::text") == expected, expression


def test_bad_input(db):
    for expression, sqlstate in {
        "zbox(0, 5, 1, 4)": "22023",
        "zbox('NaN', 0, 1, 1)": "22003",
        "zbox '(1,2,3)'": "22P02",
        "zbox_tile(3, 8, 0)": "22023",
        "zbox_tile(30, 0, 0)": "22023",
        "zcell(zkey(0, 0), 64)": "22023",
        "zcell 'u33e/18'": "22P02",
        "zcell 'u33a'": "22P02",
        "zcell ''": "22P02",
        "zcell_parent('u', 6)": "22023",
        "zcell_children('u', 40)": "54000",
        "zkey_planar('(1,1)', '(0,0),(0,5)')": "22023",
        "zkey_planar('(1,1)', '(0,0),(Infinity,5)')": "22023",
        "zkey_planar_dwithin('(1,1)', '(1,1)', 1, '(0,0),(NaN,5)')": "22023",
        f"zkey_planar('(NaN,1)', {EXTENT})": "22003",
    }.items():
        raised = error(db, f"SELECT {expression}")
        assert raised.sqlstate == sqlstate, expression
        assert raised.message_hint, expression


@pytest.mark.parametrize(
    ("name", "text", "damaged"),
    [
        ("zbox", "(170,-1,-170,1)", b"\x7f" * 8 + b"\x80" * 8),
        ("zcell", "u33d/18", b"\x7f" + b"\xff" * 7),
    ],
)
def test_binary_forms(db, name, text, damaged):
    def receive(data):
        oid = value(db, "SELECT %s::regtype::oid", [name])
        return db.pgconn.exec_params(b"SELECT $1::text", [data], [oid], [1])

    sent = value(db, f"SELECT {name}_send(%s)", [text])
    assert receive(sent).get_value(0, 0).decode() == text
    for data in (damaged, sent[:-1], sent + b"\0"):
        assert receive(data).error_field(ord("C")) == b"22P03"


def test_geohashes_agree_with_postgis(db):
    need(db, "postgis")
    load(db, points(3000))
    [(compared, same_hash, same_outline)] = rows(
        db,
        """SELECT count(*),
                  bool_and(hash = zkey_geohash(at, chars) AND hash = zcell(at, 5 * chars)::text),
                  bool_and(ST_Equals(ST_GeomFromGeoHash(hash), ST_SetSRID(
                      ST_GeomFromGeoJSON(zcell_geojson(hash::zcell)), 0)))
           FROM t, generate_series(1, 12) chars,
                ST_GeoHash(ST_Point(lon, lat, 4326), chars) hash""",
    )
    assert (compared, same_hash, same_outline) == (36_000, True, True)


def test_ranges_of_a_box_hold_its_keys_and_export_as_cells(city):
    by_hand = f"""SELECT id FROM zkey_ranges({VIEW}, 3), zkey_range_cells(lo, hi) cell, t
                  WHERE at <@ cell AND at <@ {VIEW} ORDER BY id"""
    assert rows(city, by_hand) == assert_indexed(
        city, f"SELECT id FROM t WHERE at <@ {VIEW} ORDER BY 1"
    )
    assert json.loads(value(city, "SELECT zcell_geojson('s')::text"))["type"] == "Polygon"


def test_flat_coordinates_are_exact(db):
    db.execute(
        f"""
        SELECT setseed(0);
        CREATE TABLE t AS SELECT point(140 * random() - 20, 70 * random() - 10) AS p
        FROM generate_series(1, 20000);
        INSERT INTO t VALUES ('(1e12,-1e12)'), ('(Infinity,3)'), ('(100,50)'), ('(0,0)'), (NULL);
        CREATE INDEX ON t (zkey_planar(p, {EXTENT}));
        ANALYZE t;
        """
    )
    circles = [("(0,0)", 0), ("(1e12,-1e12)", 1), ("(-15,60)", 9), ("(50,25)", -1), ("(9,9)", 4)]
    circles += [("(3,3)", "Infinity"), ("(3,3)", "NaN"), ("(NaN,3)", 5)]
    circles += rows(db, "SELECT '(40,20)', p <-> '(40,20)' FROM t ORDER BY 2 LIMIT 12")
    for center, radius in circles:
        sql = (
            f"SELECT p::text FROM t WHERE zkey_planar_dwithin(p, '{center}', '{radius}', {EXTENT})"
        )
        plain = rows(db, f"SELECT p::text FROM t WHERE p <-> point '{center}' <= '{radius}'")
        assert sorted(assert_indexed(db, sql)) == sorted(plain)
    join = f"""SELECT count(*) FROM (SELECT * FROM t LIMIT 9) a
               JOIN t b ON zkey_planar_dwithin(a.p, b.p, 2, {EXTENT})"""
    assert assert_indexed(db, join, force=False)
    with settings(db, FORCED):
        top = plan(db, f"SELECT * FROM t WHERE zkey_planar_dwithin(p, '(9,9)', 4, {EXTENT})")[0]
    assert 0.5 < top["Plan Rows"] / top["Actual Rows"] < 2
