"""A damaged index page gives an error, and never a crash or an endless loop."""

import struct
from dataclasses import dataclass

import pytest

from harness import client
from harness.server import Server
from tests.support import error, scan, value

PAGE = 8192
# Offsets in a page, and the block that asks PostgreSQL for a new one.
LOWER, SPECIAL, POINTERS = 12, 16, 24
RIGHT, LEVEL, FLAGS = PAGE - 12, PAGE - 8, PAGE - 4
P_NEW = 0xFFFFFFFF
# A new index has its first two leaves in blocks 1 and 2, and here its root in block 3.
FIRST, LEAF, ROOT = 1, 2, 3
LEAF_FLAG, DELETED_FLAG, META_FLAG = 1, 4, 8


@dataclass
class Edit:
    """Values to write at an offset of a page, or of its first entry, in `struct`'s notation."""

    offset: int
    layout: str
    values: tuple[int, ...]
    cause: str
    block: int = LEAF
    in_tuple: bool = False
    index: str = "(at) INCLUDE (note)"


def in_tuple(*edit, **where):
    return Edit(*edit, **where, in_tuple=True)


EDITS = {
    "lower_too_low": Edit(LOWER, "H", (8,), "header"),
    "no_high_key": Edit(LOWER, "H", (POINTERS,), "high key is missing"),
    "no_trailer": Edit(SPECIAL, "H", (PAGE,), "header"),
    "zeroed": Edit(0, f"{PAGE}x", (), "header"),
    "metapage_flag": Edit(FLAGS, "H", (META_FLAG,), "not a page of the tree"),
    "high_key_outside": Edit(POINTERS, "I", (0xFFFF,), "outside the page"),
    "entry_outside": Edit(POINTERS + 12, "I", (0xFFFF,), "outside the page"),
    "entry_at_the_edge": Edit(POINTERS + 12, "I", (0x8000 | PAGE - 8,), "outside the page"),
    "row_in_a_new_page": in_tuple(0, "I", (P_NEW,), "leads to no row"),
    "row_on_line_zero": in_tuple(4, "H", (0,), "leads to no row"),
    "entry_too_long": in_tuple(6, "H", (0x5FFF,), "outside the page"),
    "posting_list_too_long": in_tuple(4, "H", (0x2FFF,), "outside the page", index="(at)"),
    "posting_list_outside": in_tuple(0, "HH", (1, 0), "outside the page", index="(at)"),
    "pivot_among_entries": in_tuple(4, "H", (1,), "pivot among", index="(at)"),
    "short_text_too_long": in_tuple(16, "B", (0xFF,), "past the end of its entry"),
    "long_text_too_long": in_tuple(16, "I", (0xFFFFFFFC,), "past the end of its entry"),
    "text_shorter_than_its_header": in_tuple(16, "I", (4,), "past the end of its entry"),
    "text_out_of_line": in_tuple(16, "BB", (1, 18), "out of line"),
    "link_to_itself": Edit(RIGHT, "I", (LEAF,), "loop"),
    "link_to_the_left": Edit(RIGHT, "I", (FIRST,), "loop"),
    "deleted_and_linked_to_itself": Edit(RIGHT, "IIH", (LEAF, 0, LEAF_FLAG | DELETED_FLAG), "loop"),
    "deleted_and_last": Edit(RIGHT, "IIH", (0, 0, LEAF_FLAG | DELETED_FLAG), "last page"),
    "link_to_the_root": Edit(RIGHT, "I", (ROOT,), "wrong level"),
    "link_to_a_new_page": Edit(RIGHT, "I", (P_NEW,), "not a page of the tree"),
    "link_past_the_end": Edit(RIGHT, "I", (5000,), "could not read block"),
    "leaf_on_a_higher_level": Edit(LEVEL, "I", (7,), "level"),
    "downlink_to_itself": in_tuple(0, "HH", (0, ROOT), "wrong level", block=ROOT),
    "downlink_to_the_metapage": in_tuple(0, "I", (0,), "leads nowhere", block=ROOT),
    "downlink_to_a_new_page": in_tuple(0, "I", (P_NEW,), "leads nowhere", block=ROOT),
    "empty_root": Edit(LOWER, "H", (POINTERS,), "is empty", block=ROOT),
}


def query(table):
    """Reads every leaf, and every column of the index."""
    columns = "at" if EDITS[table].index == "(at)" else "at, note"
    return f"SELECT {columns} FROM {table} WHERE at <@ zbox(12, 51, 15, 53)"


def overwrite(path, edit):
    data = bytearray(path.read_bytes())
    start = edit.block * PAGE
    if edit.in_tuple:
        # A leaf starts with its high key. The root has none.
        position = 0 if edit.block == ROOT else 1
        start += struct.unpack_from("I", data, start + POINTERS + 4 * position)[0] & 0x7FFF
    struct.pack_into(f"={edit.layout}", data, start + edit.offset, *edit.values)
    path.write_bytes(data)


@pytest.fixture(scope="module")
def damaged(server):
    """A server of its own, with a table and a damaged index for each edit."""
    planner = {"enable_seqscan": "off", "enable_bitmapscan": "off", "jit": "off"}
    with Server(server.installation, server.settings | planner) as own:
        paths = {}
        with client.connect(own, "postgres") as db:
            db.execute("CREATE EXTENSION geoprefix")
            has_checksums = value(db, "SHOW data_checksums") == "on"
            for table, edit in EDITS.items():
                db.execute(
                    f"""CREATE TABLE {table} AS SELECT zkey(13 + n / 3 / 1e4, 52) AS at,
                            'note' || n AS note FROM generate_series(1, 400) n;
                        CREATE INDEX {table}_at ON {table} {edit.index} WITH (fillfactor = 10)"""
                )
                db.execute(f"VACUUM ANALYZE {table}")
                node = scan(db, query(table))
                assert (node["Leaf Reader"], node["Index Only"]) == (True, True)
                assert node["Actual Rows"] == 400
                paths[table] = own.data_dir / value(
                    db, f"SELECT pg_relation_filepath('{table}_at')"
                )
        own.stop()
        if has_checksums:
            own.run("pg_checksums", "--disable", "--no-sync")
        for table, edit in EDITS.items():
            overwrite(paths[table], edit)
        own.start()
        yield own


@pytest.mark.parametrize("table", EDITS)
def test_damage_is_reported_and_reindex_mends_it(damaged, table):
    with client.connect(damaged, "postgres") as db:
        size = f"SELECT pg_relation_size('{table}_at')"
        before = value(db, size)
        report = error(db, query(table))
        assert EDITS[table].cause in report.message_primary
        if table == "link_past_the_end":
            # PostgreSQL refuses the read, as it does for its own scans.
            assert report.sqlstate == "XX001"
        else:
            assert report.sqlstate == "XX002"
            assert f'index "{table}_at"' in report.message_primary
        assert value(db, size) == before
        db.execute(f"REINDEX TABLE {table}")
        assert scan(db, query(table))["Actual Rows"] == 400
