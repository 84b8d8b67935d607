"""A database that uses everything, with the extension in a schema off the search_path.

It is also built under each released script, so it may use only the SQL of 0.1.0.
"""

from typing import Any

from harness.client import Connection
from tests.integrity import assert_intact
from tests.releases import CURRENT
from tests.shapes import grid_points, load_shapes
from tests.support import FORCED, UNINDEXED, assert_indexed, load, plan, points, rows, settings

TABLES = ("t", "legacy", "derived", "ranged", "flat", "hashed", "zones", "every_type")
EXTENT = "box '(-180,-90),(180,90)'"
SCANNED = (
    "SELECT id FROM t WHERE zkey_dwithin(at, '(180,-16.5)', 9e4)",
    "SELECT id FROM t ORDER BY at <-> '(0,90)', id LIMIT 50",
    "SELECT id FROM legacy WHERE zkey(lon, lat) <@ zbox(170, -20, 190, 0)",
    f"SELECT id FROM legacy WHERE zkey_planar_dwithin(point(lon, lat), '(0,0)', 9, {EXTENT})",
    "SELECT id, cell FROM derived WHERE at <@ zcell 'u33'",
    "SELECT id FROM ranged WHERE zkey_dwithin(at, '(0,0)', 1e6)",
    "SELECT id FROM hashed WHERE at <@ zshape 'POLYGON((0 0,40 0,0 60,0 0))'",
    "SELECT z.id, t.id FROM (SELECT * FROM zones WHERE id < 20 OFFSET 0) z JOIN t ON at <@ shape",
    "SELECT id FROM berlin",
)
BY_OTHER_INDEXES = {
    "zones_gin": "SELECT id FROM zones WHERE shape @> zkey(0, 0)",
    "zones_expression": "SELECT id FROM zones WHERE zshape(json) && zbox(175, 85, 177, 87)",
    "zones_box": "SELECT id FROM zones WHERE box = (SELECT box FROM zones WHERE id = 1)",
    "derived_cell": "SELECT id FROM derived WHERE cell = 'u33d'",
}
# Each kind of region, about a key `{0}`. Around San Francisco, each lies in one partition.
PRUNED = (
    "SELECT id FROM ranged WHERE zkey_dwithin(at, {0}, 9e4)",
    "SELECT id FROM ranged WHERE at <-> {0} < 9e4",
    "SELECT id FROM ranged WHERE at <@ zcell({0}, 10)",
    "SELECT id FROM ranged WHERE at <@ zcell({0}, 10)::zbox",
    "SELECT id FROM ranged WHERE at <@ zcell({0}, 10)::zshape",
    f"SELECT id FROM flat WHERE zkey_planar_dwithin(point(lon, lat), {{0}}::point, 1, {EXTENT})",
)
SAN_FRANCISCO = "zkey(-122.42, 37.77)"


def create(conn: Connection, version: str = CURRENT.version) -> None:
    conn.execute(
        f"""DROP EXTENSION IF EXISTS geoprefix; CREATE SCHEMA geo;
            CREATE EXTENSION geoprefix SCHEMA geo VERSION '{version}';
            SET search_path = public, geo"""
    )
    load(conn, points(2000) + grid_points())
    load_shapes(conn, 120)
    conn.execute(
        f"""
        INSERT INTO t (id) VALUES (0);
        CREATE TABLE legacy AS SELECT id, lon, lat FROM t;
        CREATE INDEX ON legacy (zkey(lon, lat));
        CREATE INDEX ON legacy (zkey_planar(point(lon, lat), {EXTENT}));

        CREATE TABLE derived (
            LIKE legacy,
            at zkey GENERATED ALWAYS AS (zkey(lon, lat)) STORED,
            cell zcell GENERATED ALWAYS AS (zcell(zkey(lon, lat), 20)) STORED CHECK (at <@ cell)
        );
        INSERT INTO derived TABLE legacy;
        CREATE INDEX ON derived (at DESC) INCLUDE (cell);
        CREATE INDEX derived_cell ON derived USING hash (cell);

        CREATE TABLE ranged (LIKE t) PARTITION BY RANGE (at);
        CREATE TABLE ranged_0 PARTITION OF ranged FOR VALUES FROM (MINVALUE) TO ('(0,0)');
        CREATE TABLE ranged_1 PARTITION OF ranged FOR VALUES FROM ('(0,0)') TO ('(13.405,52.52)');
        CREATE TABLE ranged_2 PARTITION OF ranged DEFAULT;
        CREATE TABLE hashed (LIKE t) PARTITION BY HASH (at);
        CREATE TABLE hashed_0 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE hashed_1 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO ranged TABLE t;
        INSERT INTO hashed TABLE t;
        CREATE INDEX ON ranged (at);
        CREATE INDEX ON hashed (at);
        CREATE TABLE flat (LIKE legacy) PARTITION BY RANGE (zkey_planar(point(lon, lat), {EXTENT}));
        CREATE TABLE flat_0 PARTITION OF flat FOR VALUES FROM (MINVALUE) TO ('(0,0)');
        CREATE TABLE flat_1 PARTITION OF flat DEFAULT;
        INSERT INTO flat SELECT * FROM legacy WHERE id > 0;
        CREATE INDEX ON flat (zkey_planar(point(lon, lat), {EXTENT}));

        -- An empty shape, and one large enough to be stored out of line.
        INSERT INTO zones SELECT id, wkt, zshape(wkt) FROM (
            SELECT -1, 'POLYGON EMPTY' UNION ALL
            SELECT -2, 'POLYGON((' || string_agg(9 * cosd(i) || ' ' || 9 * sind(i), ',') || '))'
            FROM generate_series(0, 360) i
        ) more (id, wkt);
        ALTER TABLE zones ADD box zbox GENERATED ALWAYS AS (zshape_box(shape)) STORED;
        CREATE INDEX zones_box ON zones (box);
        CREATE INDEX zones_expression ON zones USING gin (zshape(json));
        CREATE TABLE every_type AS
        SELECT at, cell, box, shape FROM derived FULL JOIN zones USING (id);

        CREATE VIEW berlin AS SELECT * FROM t WHERE zkey_dwithin(at, '(13.405,52.52)', 5000);
        CREATE MATERIALIZED VIEW heat AS SELECT zcell(at, 5), count(*) FROM berlin GROUP BY 1;
        RESET search_path;
        ANALYZE;
        """
    )


def drop(conn: Connection) -> None:
    conn.execute("DROP SCHEMA public, geo CASCADE; CREATE SCHEMA public")


def change(conn: Connection) -> None:
    """Write to every index, with the extension off the search_path."""
    conn.execute(
        """
        UPDATE legacy SET lat = -lat WHERE id % 3 = 0;
        UPDATE flat SET lon = -lon WHERE id % 3 = 0;
        UPDATE derived SET lat = -lat WHERE id % 3 = 0;
        UPDATE t SET at = geo.zkey(-lon, lat) WHERE id % 3 = 0;
        UPDATE ranged SET at = geo.zkey(-lon, lat) WHERE id % 3 = 0;
        UPDATE hashed SET at = geo.zkey(-lon, lat) WHERE id % 3 = 0;
        INSERT INTO zones SELECT id + (SELECT max(id) + 3 FROM zones), json, shape FROM zones;
        DELETE FROM zones WHERE id % 5 = 4;
        REFRESH MATERIALIZED VIEW heat;
        """
    )


def contents(conn: Connection) -> dict[str, list[Any]]:
    """Every row in binary form, which text output can't blur, with its partition."""
    sql = "SELECT tableoid::regclass::text, record_send(ROW({})) FROM {} r ORDER BY 1, 2"
    # A record's binary form names its columns' types by OID, which a restore changes.
    sends = """SELECT string_agg(format('%%s(%%I)', typsend, attname), ', ' ORDER BY attnum)
               FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
               WHERE attrelid = %s::regclass AND attnum > 0"""
    return {
        table: rows(conn, sql.format(rows(conn, sends, [table])[0][0], table))
        for table in (*TABLES, "heat")
    }


def answers(conn: Connection) -> dict[str, list[Any]]:
    """The contents, and what each index finds, which is also held to a full scan."""
    found = contents(conn)
    with settings(conn, {"search_path": "public, geo"}):
        for sql in SCANNED:
            found[sql] = sorted(assert_indexed(conn, sql))
        for index, sql in BY_OTHER_INDEXES.items():
            with settings(conn, FORCED):
                assert index in str(rows(conn, f"EXPLAIN {sql}"))
                found[sql] = sorted(rows(conn, sql))
            with settings(conn, UNINDEXED):
                assert found[sql] == sorted(rows(conn, sql))
        for query in PRUNED:
            found[query] = pruned_rows(conn, query)
    assert all(found.values())
    return found


def pruned_rows(conn: Connection, query: str) -> list[Any]:
    """Check that one partition is read, chosen at plan time or at run time, and no row is lost."""
    constant = query.format(SAN_FRANCISCO)
    with settings(conn, {**UNINDEXED, "enable_partition_pruning": "off"}):
        expected = sorted(rows(conn, constant))
    conn.execute(f"PREPARE pruned(zkey) AS {query.format('$1')}")
    for sql, at_run_time in ((constant, False), (f"EXECUTE pruned({SAN_FRANCISCO})", True)):
        with settings(conn, {**FORCED, "plan_cache_mode": "force_generic_plan"}):
            nodes = plan(conn, sql)
            assert sum("Relation Name" in node for node in nodes) == 1, f"not pruned: {query}"
            assert any(node.get("Subplans Removed") for node in nodes) == at_run_time, query
            assert sorted(assert_indexed(conn, sql)) == expected
    conn.execute("DEALLOCATE pruned")
    return expected


def answers_around_a_change(conn: Connection) -> list[dict[str, list[Any]]]:
    """The answers before and after writing to every index, which must then pass amcheck."""
    before = answers(conn)
    change(conn)
    assert_intact(conn)
    return [before, answers(conn)]
