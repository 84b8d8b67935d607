"""Calls every function that the installed script declares."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import psycopg

from harness.client import Connection
from tests import declared
from tests.support import FORCED, rows, settings

POLYGON = '{"type": "Polygon", "coordinates": [[[13, 52], [14, 52], [13.4, 53], [13, 52]]]}'
FEATURE = f'{{"type": "Feature", "id": 7, "properties": {{"a": 1}}, "geometry": {POLYGON}}}'
# A function is called with every combination of these. A release that takes a new type adds it.
SAMPLES: dict[str, list[str]] = {
    # Only PostGIS has values for this one, and test_edges.py passes them.
    "anyelement": [],
    "bigint": ["7"],
    "boolean": ["true", "false"],
    "box": ["(0,0),(100,50)"],
    "bytea": [r"\x01010000000000000000001d400000000000404740"],
    "cstring": ["(13.4,52.5)", "(13,52,14,53)", "u33d", "POINT(1 2)", "<(1,2),3>"],
    "double precision": ["13.4", "52.5"],
    "integer": ["1", "6"],
    "json": [FEATURE],
    "jsonb": [FEATURE, '{"type": "Point", "coordinates": [13.4, 52.5]}'],
    "point": ["(13.4,52.5)", "(3,4)"],
    "text": ["u33d", FEATURE, "_ibE_seK_seK_seK"],
    "zbox": ["(13.39,52.49,13.41,52.51)", "(10,50,190,60)"],
    "zcell": ["u", "u33d"],
    "zcircle": ["<(13.4,52.5),1000>", "<(180,89),3e5>"],
    "zkey": ["(13.4,52.5)", "(-122.42,37.77)"],
    "zshape": [POLYGON, "POINT(13.4 52.5)", "LINESTRING(13 52, 14 53)"],
}

KEYS = """CREATE TEMP TABLE keys AS SELECT zkey(i, i / 2) AS at FROM generate_series(1, 99) i;
          ANALYZE keys;"""
SHAPES = """CREATE TEMP TABLE shapes AS
            SELECT i, zshape(zbox(i, i, i + 2, i + 2)) AS shape FROM generate_series(1, 50) i;
            CREATE INDEX ON shapes USING gin (shape);
            SELECT i FROM shapes WHERE shape && zbox(10, 10, 20, 20) ORDER BY i"""
# Enough rows to split pages, half of them from a sorted build and half inserted.
GIST = """CREATE TEMP TABLE areas AS SELECT i, {0} AS area FROM generate_series(1, 900) i;
          CREATE INDEX ON areas USING gist (area);
          INSERT INTO areas SELECT i, {0} FROM generate_series(901, 1800) i;
          SELECT i FROM areas WHERE area && zbox(10, 0, 20, 20) ORDER BY {1}"""
GIST_SHAPES = GIST.format("zshape(zkey(i / 10.0, i / 30.0))", "area <-> zkey(15, 0)")
GIST_CIRCLES = GIST.format("zcircle(zkey(i / 10.0, i / 30.0), 1000)", "i")
# Each partition is aggregated apart, so the states are serialized and combined.
SUMMARIES = """CREATE TEMP TABLE parts (i int, at zkey) PARTITION BY RANGE (i);
    CREATE TEMP TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (500);
    CREATE TEMP TABLE high PARTITION OF parts DEFAULT;
    INSERT INTO parts SELECT i, zkey(i / 10.0, i / 30.0) FROM generate_series(1, 999) i;
    SET LOCAL enable_partitionwise_aggregate = on; SET LOCAL enable_seqscan = on;
    SELECT zkey_centroid(at), zbox_extent(at), zbox_extent(at::zshape) FROM parts"""
REGIONS = """CREATE TEMP TABLE regions AS
    SELECT zbox(i, 0, i + 1, 1), zcell(k, 20), zcircle(k, 9), zshape(k)
    FROM generate_series(1, 9) i, zkey(i, i) k;
    ANALYZE regions;
    SELECT attname, n_distinct FROM pg_stats WHERE tablename = 'regions' ORDER BY 1"""
# For each function that takes `internal`, statements that make PostgreSQL call it.
CALLBACKS = {
    "geoprefix_as_operator": f"{KEYS} SELECT at FROM keys WHERE zkey_eq(at, zkey(4, 2))",
    "geoprefix_join": f"""{KEYS} SELECT count(*) FROM keys a, keys b
                                 WHERE a.at <@ zcell(b.at, 10)""",
    "geoprefix_restrict": f"{KEYS} SELECT at FROM keys WHERE at <@ zbox(0, 0, 9, 9)",
    "geoprefix_support": f"{KEYS} SELECT at FROM keys WHERE zkey_dwithin(at, '(4,2)', 3e5)",
    "zkey_analyze": f"{KEYS} SELECT histogram_bounds::text FROM pg_stats WHERE tablename = 'keys'",
    "zshape_gin_compare_partial": SHAPES,
    "zshape_gin_extract_query": SHAPES,
    "zshape_gin_extract_value": SHAPES,
    "zshape_gin_triconsistent": SHAPES,
    **{f"{name}_analyze": REGIONS for name in ("zbox", "zcell", "zcircle", "zshape")},
    **{
        f"geoprefix_gist_{step}": GIST_SHAPES
        for step in ("union", "penalty", "picksplit", "same", "sortsupport")
    },
    **{f"zshape_gist_{step}": GIST_SHAPES for step in ("compress", "consistent", "distance")},
    **{f"zcircle_gist_{step}": GIST_CIRCLES for step in ("compress", "consistent")},
    **{
        f"{aggregate}_{step}": SUMMARIES
        for aggregate in ("zkey_centroid", "zbox_extent")
        for step in ("combine", "serialize", "deserialize", "final")
    },
    "zkey_centroid_add": SUMMARIES,
    "zbox_extent_add_key": SUMMARIES,
    "zbox_extent_add_shape": SUMMARIES,
    "zshape_line_add": f"{KEYS} SELECT zshape_line(at ORDER BY at) FROM keys",
    "zshape_line_final": f"{KEYS} SELECT zshape_line(at ORDER BY at) FROM keys",
    **{
        f"zshape_union_{step}": f"{KEYS} SELECT zshape_union(zshape(zcell(at, 10))) FROM keys"
        for step in ("add", "final")
    },
    **{
        f"zshape_collect_{step}": f"""{KEYS} SELECT zshape_collect(at), zshape_collect(at::zshape)
                                             FROM keys"""
        for step in ("add_key", "add_shape", "final")
    },
    "ztile_mvt_add_key": f"{KEYS} SELECT ztile_mvt('a', 0, 0, 0, at, NULL) FROM keys",
    "ztile_mvt_add_shape": f"{KEYS} SELECT ztile_mvt('a', 0, 0, 0, at::zshape, NULL) FROM keys",
    "ztile_mvt_final": f"{KEYS} SELECT ztile_mvt('a', 0, 0, 0, at, '{{}}') FROM keys",
}


def literal(text: str, type_name: str) -> str:
    return f"$${text}$$::{type_name}"


def direct_calls(function: declared.Function) -> Iterator[str]:
    for arity in function.arities:
        samples = [[literal(text, t) for text in SAMPLES[t]] for t in function.types[:arity]]
        for arguments in itertools.product(*samples):
            yield f"SELECT {function.name}({', '.join(arguments)})::text"


def call_back(conn: Connection, function: declared.Function) -> list[Any]:
    """Make PostgreSQL call a function that SQL can't, and return the rows that come of it."""
    with settings(conn, FORCED):
        if function.name.endswith("_recv"):
            return copy_in_binary(conn, function.name.removesuffix("_recv"))
        *setup, query = CALLBACKS[function.name].split(";")
        if function.name.startswith("ztile_mvt_add") and function.types[-1] == "bigint":
            query = query.replace("NULL)", "NULL, 7)")  # the overload that takes a feature's id
        conn.execute(";".join(setup))
        return rows(conn, query)


def copy_in_binary(conn: Connection, type_name: str) -> list[Any]:
    sample = literal(SAMPLES[type_name][0], type_name)
    with conn.cursor().copy(f"COPY (SELECT {sample}) TO STDOUT (FORMAT binary)") as copy:
        data = b"".join(copy)
    conn.execute(f"CREATE TEMP TABLE received (value {type_name})")
    with conn.cursor().copy("COPY received FROM STDIN (FORMAT binary)") as copy:
        copy.write(data)
    return rows(conn, "TABLE received")


def results(conn: Connection, function: declared.Function) -> dict[str, list[Any]]:
    """The rows of each call that succeeds. Some samples are bad input for some functions."""
    if function.is_callback:
        return {function.signature: call_back(conn, function)}
    found = {}
    for sql in direct_calls(function):
        with suppress(psycopg.DataError, psycopg.errors.ProgramLimitExceeded):
            found[sql] = rows(conn, sql)
    return found
