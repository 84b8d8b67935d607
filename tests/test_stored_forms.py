"""The bytes that existing tables, indexes and binary dumps depend on.

A failure here means that a release can't read what an earlier one wrote. Add cases; change none.
"""

import struct
import sys

import pytest

from tests.support import FORCED, cases, need, rows, settings, value

pytestmark = pytest.mark.skipif(sys.byteorder != "little", reason="pages are in native byte order")
GIN_LEVELS = set(range(0, 45, 4))


def test_types(db):
    need(db, "pageinspect")
    for case in cases("stored"):
        name, wire = case["type"], bytes.fromhex(case["wire"])
        # The boolean shows the type's alignment.
        db.execute(f"DROP TABLE IF EXISTS t; CREATE TABLE t (pad boolean DEFAULT true, v {name})")
        db.execute("INSERT INTO t (v) VALUES (%s)", [case["text"]])
        with db.cursor().copy("COPY t (v) FROM STDIN (FORMAT binary)") as copy:
            copy.set_types(["bytea"])
            copy.write_row([wire])
        on_disk = rows(db, "SELECT t_data FROM heap_page_items(get_raw_page('t', 0))")
        assert on_disk == [(bytes.fromhex(case["disk"]),)] * 2, case
        sql = f"SELECT {name}_send(v), {name}_hash(v), {name}_hash_extended(v, 1) FROM t"
        assert rows(db, sql) == [(wire, int(case["hash"]), int(case["seeded_hash"]))] * 2, case


def test_planar_keys(db):
    for case in cases("planar"):
        sql = "SELECT zkey_planar(%(point)s::point, %(extent)s::box)::bigint"
        assert value(db, sql, case) == int(case["key"]), case


def gin_keys(db, index):
    """The keys of a GIN index so small that its root is its only leaf."""
    page = value(db, "SELECT get_raw_page(%s, 1)", [index])
    [lower] = struct.unpack_from("<H", page, 12)
    offsets = [pointer & 0x7FFF for (pointer,) in struct.iter_unpack("<I", page[24:lower])]
    return {struct.unpack_from("<q", page, offset + 8)[0] for offset in offsets}


def level(key):
    """The bits of the cell that a key names: keys number a binary tree's nodes in preorder."""
    rest, bits = key + 2**63, 0
    while rest:
        bits += 1
        rest = (rest - 1) % (2 ** (64 - bits) - 1)
    return bits


def test_gin_keys(db):
    """Which cells cover a shape may change, but not their levels or how a key names one."""
    need(db, "pageinspect")
    db.execute("CREATE TABLE t (shape zshape); CREATE INDEX t_gin ON t USING gin (shape)")
    levels = set()
    for case in cases("gin"):
        ancestors = set(map(int, case["keys"].split()))
        assert set(map(level, ancestors)) == GIN_LEVELS
        for bits in range(0, 53, 2):
            db.execute("TRUNCATE t")
            db.execute("INSERT INTO t VALUES (zcell(%s::zkey, %s)::zshape)", [case["at"], bits])
            db.execute("SELECT gin_clean_pending_list('t_gin')")
            keys = gin_keys(db, "t_gin")
            assert keys & ancestors, (case, bits)
            levels |= set(map(level, keys))
            with settings(db, FORCED):
                assert rows(db, "SELECT FROM t WHERE shape @> %s::zkey", [case["at"]])
    # Even the whole world is covered by smaller cells.
    assert levels | {0} == GIN_LEVELS


def test_gist_keys(db):
    """A key is the west, south, east and north steps, with two to spare on each side of a shape."""
    need(db, "pageinspect")
    for case in cases("gist"):
        db.execute(f"DROP TABLE IF EXISTS t; CREATE TABLE t (v {case['type']})")
        db.execute("CREATE INDEX t_gist ON t USING gist (v)")
        db.execute("INSERT INTO t VALUES (%s)", [case["text"]])
        page = value(db, "SELECT get_raw_page('t_gist', 0)")
        [pointer] = struct.unpack_from("<I", page, 24)
        offset, length = pointer & 0x7FFF, pointer >> 17
        assert page[offset + 8 : offset + length].hex(" ", 4) == case["key"], case
