"""Each function that can run long stops on a cancel, and leaves the connection in good order.

No test measures time. A statement cancels itself as it evaluates a function's argument, and takes
an advisory lock straight after the call. The lock outlives the error, so it shows whether the
function returned or stopped. `core/tests/cancel.rs` follows the checks through the later phases.
"""

import pytest

from tests.discs import disc_geojson, disc_wkt
from tests.support import error, rows, value

VERTICES = 20_000
WKT, GEOJSON = disc_wkt(VERTICES), disc_geojson(VERTICES)
DISC = f"'{WKT}'::zshape"
# From its middle many edges are almost equally near, so a search stays long once it is cached.
RING = f"zshape_boundary({DISC})"
FEATURE = f'{{"type": "Feature", "properties": null, "geometry": {GEOJSON}}}'
TRIANGLE = "'POLYGON((1 1,2 1,2 2))'::zshape"
BOX = "zbox(1, 1, 2, 2)"

# A call with a gap for one argument, and that argument.
CALLS = {
    "WKT": ("zshape({})", f"'{WKT}'::text"),
    "GeoJSON": ("zshape({})", f"'{GEOJSON}'::text"),
    "json": ("zshape({})", f"'{GEOJSON}'::json"),
    "jsonb": ("zshape({})", f"'{GEOJSON}'::jsonb"),
    "input": ("{}::zshape", f"'{WKT}'::varchar"),
    "features": ("zshape_features({})", f"'{FEATURE}'::text"),
    "jsonb features": ("zshape_features({})", f"'{FEATURE}'::jsonb"),
    "text output": ("{}::text", DISC),
    "binary output": ("zshape_send({})", DISC),
    "GeoJSON output": ("zshape_geojson({})", DISC),
    "bounding box": ("zshape_box({})", DISC),
    "cells": ("zshape_cover({}, 500)", DISC),
    "shape's ranges": ("zkey_ranges({}, 100)", DISC),
    "circle's ranges": ("zkey_ranges({}, 1e5, 100)", "zkey(13.4, 52.5)"),
    "box's ranges": ("zkey_ranges({}, 100)", BOX),
    "key in shape": ("zkey(1, 2) <@ {}", DISC),
    "shape covers key": ("{} @> zkey(1, 2)", DISC),
    "distance": ("{} <-> zkey(0, 0)", RING),
    "within a distance": ("zshape_dwithin({}, zkey(0, 0), 1.1e6)", RING),
    "corridor's ranges": ("zshape_ranges({}, 1000, 100)", DISC),
    "closest point": ("zshape_closest({}, zkey(0, 0))", RING),
    "boundary": ("zshape_boundary({})", DISC),
    "place along a line": ("zshape_locate({}, zkey(0, 0))", RING),
    "length": ("zshape_length({})", RING),
    "area": ("zshape_area({})", DISC),
    "centroid": ("zshape_centroid({})", DISC),
    "simplify": ("zshape_simplify({}, 100)", DISC),
    "clip": (f"zshape_clip({{}}, {BOX})", DISC),
    "validity": ("zshape_is_valid({})", DISC),
    "cells of one length": ("zcell_cover({}, 20)", DISC),
    "intersection": (f"zshape_intersection({{}}, {TRIANGLE})", DISC),
    "line in a zone": (f"zshape_intersection({{}}, {TRIANGLE})", RING),
    "difference": (f"zshape_difference({TRIANGLE}, {{}})", DISC),
    "union": (f"zshape_union({{}}, {TRIANGLE})", DISC),
    "buffer": ("zshape_buffer({}, 1000)", DISC),
    "repair": ("zshape_make_valid({})", DISC),
    "hull": ("zshape_convex_hull({})", DISC),
    "substring": ("zshape_substring({}, 0, 1e9)", RING),
    "separation": (f"zshape_separation({{}}, {TRIANGLE})", RING),
    "shapes near": (f"zshape_within_distance({{}}, {TRIANGLE}, 8e5)", RING),
    "shapes overlap": (f"zshape_overlaps({{}}, {TRIANGLE})", DISC),
    "shapes touch": (f"zshape_touches({{}}, {TRIANGLE})", DISC),
    "shapes meet": (f"{{}} && {TRIANGLE}", DISC),
    "shape covers shape": (f"{{}} @> {TRIANGLE}", DISC),
    "shape in shape": (f"{TRIANGLE} <@ {{}}", DISC),
    "shape meets box": (f"{{}} && {BOX}", DISC),
    "box meets shape": (f"{BOX} && {{}}", DISC),
    "shape covers box": (f"{{}} @> {BOX}", DISC),
    "box in shape": (f"{BOX} <@ {{}}", DISC),
    # Only a box across the antimeridian has to look at the edges.
    "box covers shape": ("zbox(-9.9, -20, -9.95, 20) @> {}", DISC),
    "shape in box": ("{} <@ zbox(-9.9, -20, -9.95, 20)", DISC),
}


def stops_inside(db, call, argument):
    # A failed statement is logged, and these are large.
    db.execute("SET log_min_error_statement = panic")
    cancelling = f"(CASE WHEN pg_cancel_backend(pg_backend_pid()) THEN {argument} END)"
    sql = f"SELECT {call.format(cancelling)}, pg_try_advisory_lock(1), pg_sleep(60)"
    assert error(db, sql).sqlstate == "57014"
    return not value(db, "SELECT pg_advisory_unlock(1)")


def test_a_function_that_never_checks_is_told_apart(db):
    assert not stops_inside(db, "length({})", f"'{WKT}'::text")
    assert not stops_inside(db, "generate_series(1, {})", "3")


@pytest.mark.parametrize("name", CALLS)
def test_a_function_stops_and_then_answers_rightly(db, connect, name):
    call, argument = CALLS[name]
    sql = f"SELECT {call.format(argument)}"
    expected = rows(connect(), sql)
    # The first cancel comes as the shape is read, and the second once it is in the cache.
    for _ in range(2):
        assert stops_inside(db, call, argument)
        assert rows(db, sql) == expected


def test_a_cached_shape_answers_rightly_after_timeouts_as_it_grows(db):
    db.execute(f"CREATE TABLE zones AS SELECT {DISC} AS shape")
    endless = """SELECT count(*) FROM zones, (SELECT generate_series(1, 1e12::int8) AS i) numbers
                 WHERE shape @> zkey(10 * cos(i), 10 * sin(i))"""
    db.execute("SET jit = off")
    for milliseconds in range(20, 60, 5):
        timed = f"SET LOCAL statement_timeout = {milliseconds}; {endless}"
        assert error(db, timed).sqlstate == "57014"
    wrong = """SELECT count(*)
               FROM zones, generate_series(1, 2000) i, unnest(ARRAY[9.999, 10.001]) r
               WHERE (shape @> zkey(r * cos(i), r * sin(i))) <> (r < 10)"""
    assert value(db, wrong) == 0
