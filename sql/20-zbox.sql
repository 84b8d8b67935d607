CREATE TYPE zbox;

CREATE FUNCTION zbox_in(cstring) RETURNS zbox
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_in_wrapper';
CREATE FUNCTION zbox_out(zbox) RETURNS cstring
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_out_wrapper';
CREATE FUNCTION zbox_recv(internal) RETURNS zbox
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_recv_wrapper';
CREATE FUNCTION zbox_send(zbox) RETURNS bytea
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE internal AS 'uuid_send';
CREATE FUNCTION zbox_analyze(internal) RETURNS boolean
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_analyze_wrapper';
COMMENT ON FUNCTION zbox_analyze(internal) IS 'gathers a sample of bounding boxes for zbox';

CREATE TYPE zbox (
    INPUT = zbox_in, OUTPUT = zbox_out, RECEIVE = zbox_recv, SEND = zbox_send,
    ANALYZE = zbox_analyze, LIKE = uuid, CATEGORY = 'z'
);
COMMENT ON TYPE zbox IS 'a map viewport: (west,south,east,north)';

CREATE FUNCTION zbox(west float8, south float8, east float8, north float8) RETURNS zbox
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_new_wrapper';
COMMENT ON FUNCTION zbox(float8, float8, float8, float8) IS 'the box with these raw map bounds';

CREATE FUNCTION zbox_tile(z integer, x integer, y integer) RETURNS zbox
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_tile_wrapper';
COMMENT ON FUNCTION zbox_tile(integer, integer, integer) IS 'a web-map tile; no key is in two';

CREATE FUNCTION zbox_southwest(box zbox) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_southwest_wrapper';
COMMENT ON FUNCTION zbox_southwest(zbox) IS 'the south-west corner';

CREATE FUNCTION zbox_northeast(box zbox) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_northeast_wrapper';
COMMENT ON FUNCTION zbox_northeast(zbox) IS 'the north-east corner';

CREATE FUNCTION zbox_geojson(box zbox) RETURNS jsonb
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_geojson_wrapper';
COMMENT ON FUNCTION zbox_geojson(zbox) IS 'the box as GeoJSON, cut at the antimeridian';

CREATE FUNCTION zkey_within(k zkey, box zbox) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE COST 2 SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_in_box_wrapper';
COMMENT ON FUNCTION zkey_within(zkey, zbox) IS 'k <@ box';

CREATE FUNCTION zbox_covers(box zbox, k zkey) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE COST 2 SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_holds_key_wrapper';
COMMENT ON FUNCTION zbox_covers(zbox, zkey) IS 'box @> k';

CREATE FUNCTION zkey_ranges(box zbox, max_ranges integer DEFAULT 8)
    RETURNS TABLE (lo zkey, hi zkey)
    IMMUTABLE STRICT PARALLEL SAFE COST 200 ROWS 8
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_ranges_box_wrapper';
COMMENT ON FUNCTION zkey_ranges(zbox, integer) IS
    'sorted, disjoint, inclusive ranges that hold every key of a box';
