CREATE TYPE zcell;

CREATE FUNCTION zcell_in(cstring) RETURNS zcell
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_in_wrapper';
CREATE FUNCTION zcell_out(zcell) RETURNS cstring
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_out_wrapper';
CREATE FUNCTION zcell_recv(internal) RETURNS zcell
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_recv_wrapper';
CREATE FUNCTION zcell_send(zcell) RETURNS bytea
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE internal AS 'int8send';
CREATE FUNCTION zcell_analyze(internal) RETURNS boolean
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_analyze_wrapper';
COMMENT ON FUNCTION zcell_analyze(internal) IS 'gathers a sample of bounding boxes for zcell';

CREATE TYPE zcell (
    INPUT = zcell_in, OUTPUT = zcell_out, RECEIVE = zcell_recv, SEND = zcell_send,
    ANALYZE = zcell_analyze, LIKE = int8, CATEGORY = 'z'
);
COMMENT ON TYPE zcell IS 'the keys that share a prefix, written as a geohash: u33d or u33d/18';

-- A query that only groups by cell has no predicate, so this support function is what loads the
-- library in time for the planner to be offered aggregates from the index.
CREATE FUNCTION zcell(k zkey, bits integer) RETURNS zcell
    IMMUTABLE STRICT PARALLEL SAFE SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_new_wrapper';
COMMENT ON FUNCTION zcell(zkey, integer) IS 'the cell of 0 to 63 bits that holds a key';

CREATE FUNCTION zcell_bits(cell zcell) RETURNS integer
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_bits_wrapper';
COMMENT ON FUNCTION zcell_bits(zcell) IS 'the length of the prefix';

CREATE FUNCTION zcell_lo(cell zcell) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_lo_wrapper';
COMMENT ON FUNCTION zcell_lo(zcell) IS 'the first key';

CREATE FUNCTION zcell_hi(cell zcell) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_hi_wrapper';
COMMENT ON FUNCTION zcell_hi(zcell) IS 'the last key';

CREATE FUNCTION zcell_center(cell zcell) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_center_wrapper';
COMMENT ON FUNCTION zcell_center(zcell) IS 'the key at the centre';

CREATE FUNCTION zcell_box(cell zcell) RETURNS zbox
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_box_wrapper';
COMMENT ON FUNCTION zcell_box(zcell) IS 'the box with the same keys';

CREATE CAST (zcell AS zbox) WITH FUNCTION zcell_box(zcell);
COMMENT ON CAST (zcell AS zbox) IS 'the box with the same keys';

CREATE FUNCTION zcell_parent(cell zcell, bits integer) RETURNS zcell
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_parent_wrapper';
COMMENT ON FUNCTION zcell_parent(zcell, integer) IS 'the cell of so many bits that holds it';

CREATE FUNCTION zcell_children(cell zcell, bits integer) RETURNS SETOF zcell
    IMMUTABLE STRICT PARALLEL SAFE ROWS 32
    LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_children_wrapper';
COMMENT ON FUNCTION zcell_children(zcell, integer) IS 'the cells of so many bits that it holds';

CREATE FUNCTION zcell_neighbors(cell zcell) RETURNS SETOF zcell
    IMMUTABLE STRICT PARALLEL SAFE ROWS 8
    LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_neighbors_wrapper';
COMMENT ON FUNCTION zcell_neighbors(zcell) IS 'the cells of its size that touch it';

CREATE FUNCTION zcell_geojson(cell zcell) RETURNS jsonb
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_geojson_wrapper';
COMMENT ON FUNCTION zcell_geojson(zcell) IS 'its outline as a GeoJSON polygon';

CREATE FUNCTION zkey_range_cells(lo zkey, hi zkey) RETURNS SETOF zcell
    IMMUTABLE STRICT PARALLEL SAFE ROWS 32
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_range_cells_wrapper';
COMMENT ON FUNCTION zkey_range_cells(zkey, zkey) IS 'the fewest cells that hold a range of keys';

CREATE FUNCTION zkey_within(k zkey, cell zcell) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE COST 4 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_in_cell_wrapper';
COMMENT ON FUNCTION zkey_within(zkey, zcell) IS 'k <@ cell';

CREATE FUNCTION zcell_covers(cell zcell, k zkey) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE COST 4 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_holds_key_wrapper';
COMMENT ON FUNCTION zcell_covers(zcell, zkey) IS 'cell @> k';

CREATE FUNCTION zcell_within(a zcell, b zcell) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF
    LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_in_cell_wrapper';
COMMENT ON FUNCTION zcell_within(zcell, zcell) IS 'a <@ b';

CREATE FUNCTION zcell_covers(a zcell, b zcell) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE LEAKPROOF
    LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_holds_cell_wrapper';
COMMENT ON FUNCTION zcell_covers(zcell, zcell) IS 'a @> b';
