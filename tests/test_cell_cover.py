"""`zcell_cover` loses no key, and prunes hash partitions."""

import pytest

from tests.support import error, load, plan, points, rows, value

REGIONS = [
    "zcircle('(13.405,52.52)', 50000)",
    "zcircle('(180,-16.5)', 300000)",
    "zcircle('(0,90)', 100000)",
    "zbox(179, -20, -179, 20)",
    "zbox(-1, -1, 0, 0)",
    "'POLYGON((170 -30, 190 -30, 181 0))'::zshape",
    "'LINESTRING(0 -90, 0 90)'::zshape",
]


def test_every_key_of_the_region_is_in_a_cell(db):
    load(db, points(5000), index=None)
    for region in REGIONS:
        for bits in (0, 1, 9, 16):
            cover = f"zcell_cover({region}, {bits})"
            sql = f"SELECT bool_and(zcell(at, {bits}) = ANY ({cover})) FROM t WHERE at <@ {region}"
            assert value(db, sql), cover
            assert value(db, f"SELECT {cover} = ARRAY(SELECT DISTINCT unnest({cover}) ORDER BY 1)")


def test_the_cover_of_a_box_has_no_other_cells(db):
    sql = """SELECT zcell_cover(box, 12) = ARRAY(
                 SELECT c FROM zcell_children(zcell('(0,0)', 0), 12) c
                 WHERE zshape(c) && box ORDER BY c)
             FROM zbox(170, -20, -170, 20) box"""
    assert value(db, sql)


@pytest.mark.parametrize("region", ["zcircle('(0,0)', -1)", "'POLYGON EMPTY'::zshape"])
def test_an_empty_region_has_no_cells(db, region):
    assert value(db, f"SELECT zcell_cover({region}, 10) = '{{}}'")


@pytest.mark.parametrize("region", REGIONS)
def test_too_many_cells_are_refused(db, region):
    assert error(db, f"SELECT zcell_cover({region}, 63)").sqlstate == "54000"
    assert error(db, f"SELECT zcell_cover({region}, 64)").sqlstate == "22023"


def test_hash_partitions_are_pruned(db):
    load(db, points(3000), index=None)
    db.execute("CREATE TABLE sharded (id int, at zkey, cell zcell) PARTITION BY HASH (cell)")
    for n in range(16):
        db.execute(
            f"CREATE TABLE s{n} PARTITION OF sharded FOR VALUES WITH (MODULUS 16, REMAINDER {n})"
        )
    db.execute("INSERT INTO sharded SELECT id, at, zcell(at, 14) FROM t")
    circle = "zcircle('(13.405,52.52)', 1000)"
    sql = f"""SELECT id FROM sharded
              WHERE at <@ {circle} AND cell = ANY (zcell_cover({circle}, 14)) ORDER BY id"""
    assert sum("Relation Name" in node for node in plan(db, sql)) == 1
    assert rows(db, sql) == rows(db, f"SELECT id FROM t WHERE at <@ {circle} ORDER BY id") != []
