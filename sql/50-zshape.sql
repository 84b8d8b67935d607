CREATE TYPE zshape;

CREATE FUNCTION zshape_in(cstring) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_in_wrapper';
CREATE FUNCTION zshape_out(zshape) RETURNS cstring
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_out_wrapper';
CREATE FUNCTION zshape_recv(internal) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_recv_wrapper';
CREATE FUNCTION zshape_send(zshape) RETURNS bytea
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_send_wrapper';
CREATE FUNCTION zshape_analyze(internal) RETURNS boolean
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_analyze_wrapper';
COMMENT ON FUNCTION zshape_analyze(internal) IS 'gathers a sample of bounding boxes for zshape';

-- Preferred, so that an untyped value beside <@ is a shape. Uncompressed, because doubles hardly
-- compress and the digest at the front is read on its own.
CREATE TYPE zshape (
    INPUT = zshape_in, OUTPUT = zshape_out, RECEIVE = zshape_recv, SEND = zshape_send,
    ANALYZE = zshape_analyze, INTERNALLENGTH = VARIABLE, STORAGE = external,
    CATEGORY = 'z', PREFERRED = true
);
COMMENT ON TYPE zshape IS 'any GeoJSON geometry, with edges straight in longitude and latitude';

CREATE FUNCTION zshape(geometry text) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 500
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_from_text_wrapper';
COMMENT ON FUNCTION zshape(text) IS 'reads GeoJSON or WKT';

CREATE FUNCTION zshape(geometry json) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 500
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_from_text_wrapper';
COMMENT ON FUNCTION zshape(json) IS 'reads GeoJSON';
CREATE CAST (json AS zshape) WITH FUNCTION zshape(json);
COMMENT ON CAST (json AS zshape) IS 'reads GeoJSON';

CREATE FUNCTION zshape(geometry jsonb) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 500
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_from_jsonb_wrapper';
COMMENT ON FUNCTION zshape(jsonb) IS 'reads GeoJSON';
CREATE CAST (jsonb AS zshape) WITH FUNCTION zshape(jsonb);
COMMENT ON CAST (jsonb AS zshape) IS 'reads GeoJSON';

CREATE FUNCTION zshape(k zkey) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_from_key_wrapper';
COMMENT ON FUNCTION zshape(zkey) IS 'the point at a key';
CREATE CAST (zkey AS zshape) WITH FUNCTION zshape(zkey);
COMMENT ON CAST (zkey AS zshape) IS 'the point at a key';

CREATE FUNCTION zshape(box zbox) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_from_box_wrapper';
COMMENT ON FUNCTION zshape(zbox) IS 'the shape with the same keys';
CREATE CAST (zbox AS zshape) WITH FUNCTION zshape(zbox);
COMMENT ON CAST (zbox AS zshape) IS 'the shape with the same keys';

CREATE FUNCTION zshape(cell zcell) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_from_cell_wrapper';
COMMENT ON FUNCTION zshape(zcell) IS 'the shape with the same keys';
CREATE CAST (zcell AS zshape) WITH FUNCTION zshape(zcell);
COMMENT ON CAST (zcell AS zshape) IS 'the shape with the same keys';

CREATE FUNCTION zshape_geojson(shape zshape) RETURNS jsonb
    IMMUTABLE STRICT PARALLEL SAFE COST 500
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_geojson_wrapper';
COMMENT ON FUNCTION zshape_geojson(zshape) IS 'the shape as GeoJSON';
CREATE CAST (zshape AS jsonb) WITH FUNCTION zshape_geojson(zshape);
COMMENT ON CAST (zshape AS jsonb) IS 'the shape as GeoJSON';

CREATE FUNCTION zshape_box(shape zshape) RETURNS zbox
    IMMUTABLE STRICT PARALLEL SAFE COST 200 LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_box_wrapper';
COMMENT ON FUNCTION zshape_box(zshape) IS 'the bounding box, or NULL for an empty shape';

CREATE FUNCTION zshape_features(geojson jsonb)
    RETURNS TABLE (id text, properties jsonb, shape zshape)
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_features_jsonb_wrapper';
COMMENT ON FUNCTION zshape_features(jsonb) IS 'a row for each feature of a GeoJSON file';

CREATE FUNCTION zshape_features(geojson json)
    RETURNS TABLE (id text, properties jsonb, shape zshape)
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_features_text_wrapper';
COMMENT ON FUNCTION zshape_features(json) IS 'a row for each feature of a GeoJSON file';

CREATE FUNCTION zshape_features(geojson text)
    RETURNS TABLE (id text, properties jsonb, shape zshape)
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_features_text_wrapper';
COMMENT ON FUNCTION zshape_features(text) IS 'a row for each feature of a GeoJSON file';

CREATE FUNCTION zshape_cover(
    shape zshape, max_cells integer DEFAULT 32, min_bits integer DEFAULT 0,
    max_bits integer DEFAULT 52, bit_step integer DEFAULT 1
) RETURNS TABLE (cell zcell, interior boolean)
    IMMUTABLE STRICT PARALLEL SAFE COST 2000 ROWS 32
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_cover_wrapper';
COMMENT ON FUNCTION zshape_cover(zshape, integer, integer, integer, integer) IS
    'sorted, disjoint cells that hold the shape';

CREATE FUNCTION zkey_ranges(shape zshape, max_ranges integer DEFAULT 8)
    RETURNS TABLE (lo zkey, hi zkey)
    IMMUTABLE STRICT PARALLEL SAFE COST 2000 ROWS 8
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_ranges_shape_wrapper';
COMMENT ON FUNCTION zkey_ranges(zshape, integer) IS
    'sorted, disjoint, inclusive ranges that hold every key of a shape';

CREATE FUNCTION zkey_within(k zkey, shape zshape) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE COST 200 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_in_shape_wrapper';
COMMENT ON FUNCTION zkey_within(zkey, zshape) IS 'k <@ shape';

CREATE FUNCTION zshape_covers(shape zshape, k zkey) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE COST 200 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_holds_key_wrapper';
COMMENT ON FUNCTION zshape_covers(zshape, zkey) IS 'shape @> k';

CREATE FUNCTION zshape_intersects(a zshape, b zshape) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE COST 200 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_meets_shape_wrapper';
COMMENT ON FUNCTION zshape_intersects(zshape, zshape) IS 'a && b';

CREATE FUNCTION zshape_covers(a zshape, b zshape) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE COST 200 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_holds_shape_wrapper';
COMMENT ON FUNCTION zshape_covers(zshape, zshape) IS 'a @> b';

CREATE FUNCTION zshape_within(a zshape, b zshape) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE COST 200 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_in_shape_wrapper';
COMMENT ON FUNCTION zshape_within(zshape, zshape) IS 'a <@ b';

CREATE FUNCTION zshape_intersects(a zshape, b zbox) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE COST 200 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_meets_box_wrapper';
COMMENT ON FUNCTION zshape_intersects(zshape, zbox) IS 'a && b';

CREATE FUNCTION zshape_covers(a zshape, b zbox) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE COST 200 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_holds_box_wrapper';
COMMENT ON FUNCTION zshape_covers(zshape, zbox) IS 'a @> b';

CREATE FUNCTION zshape_within(a zshape, b zbox) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE COST 200 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_in_box_wrapper';
COMMENT ON FUNCTION zshape_within(zshape, zbox) IS 'a <@ b';

CREATE FUNCTION zbox_intersects(a zbox, b zshape) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE COST 200 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_meets_shape_wrapper';
COMMENT ON FUNCTION zbox_intersects(zbox, zshape) IS 'a && b';

CREATE FUNCTION zbox_covers(a zbox, b zshape) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE COST 200 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_holds_shape_wrapper';
COMMENT ON FUNCTION zbox_covers(zbox, zshape) IS 'a @> b';

CREATE FUNCTION zbox_within(a zbox, b zshape) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE COST 200 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_in_shape_wrapper';
COMMENT ON FUNCTION zbox_within(zbox, zshape) IS 'a <@ b';
