-- Hooks that the planner and ANALYZE call. Calling one loads the library, so nothing is preloaded.
CREATE FUNCTION geoprefix_support(internal) RETURNS internal
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'geoprefix_support_wrapper';
COMMENT ON FUNCTION geoprefix_support(internal) IS 'planner support for location predicates';

CREATE FUNCTION geoprefix_restrict(internal, oid, internal, integer) RETURNS float8
    STABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'geoprefix_restrict_wrapper';
COMMENT ON FUNCTION geoprefix_restrict(internal, oid, internal, integer) IS
    'restriction selectivity of location operators';

CREATE FUNCTION geoprefix_join(internal, oid, internal, smallint, internal) RETURNS float8
    STABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'geoprefix_join_wrapper';
COMMENT ON FUNCTION geoprefix_join(internal, oid, internal, smallint, internal) IS
    'join selectivity of location operators';

CREATE FUNCTION zkey_analyze(internal) RETURNS boolean
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_analyze_wrapper';
COMMENT ON FUNCTION zkey_analyze(internal) IS 'gathers density statistics for zkey';

-- A zkey is stored and sent as a bigint, and every bigint is a valid one.
CREATE TYPE zkey;

CREATE FUNCTION zkey_in(cstring) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_in_wrapper';
CREATE FUNCTION zkey_out(zkey) RETURNS cstring
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_out_wrapper';
CREATE FUNCTION zkey_recv(internal) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_recv_wrapper';
CREATE FUNCTION zkey_send(zkey) RETURNS bytea
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE internal AS 'int8send';

CREATE TYPE zkey (
    INPUT = zkey_in, OUTPUT = zkey_out, RECEIVE = zkey_recv, SEND = zkey_send,
    ANALYZE = zkey_analyze, LIKE = int8, CATEGORY = 'z'
);
COMMENT ON TYPE zkey IS 'a place on the globe as a point on a Z-order curve: (lon,lat)';

CREATE FUNCTION zkey(lon float8, lat float8) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_new_wrapper';
COMMENT ON FUNCTION zkey(float8, float8) IS 'the key of a longitude and a latitude in degrees';

CREATE FUNCTION zkey_lon(k zkey) RETURNS float8
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_lon_wrapper';
COMMENT ON FUNCTION zkey_lon(zkey) IS 'longitude in degrees';

CREATE FUNCTION zkey_lat(k zkey) RETURNS float8
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_lat_wrapper';
COMMENT ON FUNCTION zkey_lat(zkey) IS 'latitude in degrees';

CREATE FUNCTION zkey_from_point(p point) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_from_point_wrapper';
COMMENT ON FUNCTION zkey_from_point(point) IS 'the key of a point (lon,lat)';

CREATE FUNCTION zkey_to_point(k zkey) RETURNS point
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_to_point_wrapper';
COMMENT ON FUNCTION zkey_to_point(zkey) IS 'the position as a point (lon,lat)';

CREATE CAST (point AS zkey) WITH FUNCTION zkey_from_point(point);
COMMENT ON CAST (point AS zkey) IS 'x is longitude and y is latitude';
CREATE CAST (zkey AS point) WITH FUNCTION zkey_to_point(zkey);
COMMENT ON CAST (zkey AS point) IS 'x is longitude and y is latitude';
CREATE CAST (bigint AS zkey) WITHOUT FUNCTION;
COMMENT ON CAST (bigint AS zkey) IS 'the key with this stored form';
CREATE CAST (zkey AS bigint) WITHOUT FUNCTION;
COMMENT ON CAST (zkey AS bigint) IS 'the stored form, which sorts as the key does';

CREATE FUNCTION zkey_geohash(k zkey, chars integer DEFAULT 12) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_geohash_wrapper';
COMMENT ON FUNCTION zkey_geohash(zkey, integer) IS 'the geohash, of 1 to 12 characters';

CREATE FUNCTION zkey_from_geohash(geohash text) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_from_geohash_wrapper';
COMMENT ON FUNCTION zkey_from_geohash(text) IS 'the key at the centre of a geohash';

CREATE FUNCTION zkey_geojson(k zkey) RETURNS jsonb
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_geojson_wrapper';
COMMENT ON FUNCTION zkey_geojson(zkey) IS 'the position as a GeoJSON point';

CREATE FUNCTION zkey_distance(a zkey, b zkey) RETURNS float8
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE COST 100 SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_distance_wrapper';
COMMENT ON FUNCTION zkey_distance(zkey, zkey) IS 'geodesic metres on WGS84';

CREATE OPERATOR <-> (LEFTARG = zkey, RIGHTARG = zkey, FUNCTION = zkey_distance, COMMUTATOR = <->);
COMMENT ON OPERATOR <-> (zkey, zkey) IS 'geodesic metres on WGS84';

CREATE FUNCTION zkey_dwithin(a zkey, b zkey, meters float8) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE COST 8 SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_dwithin_wrapper';
COMMENT ON FUNCTION zkey_dwithin(zkey, zkey, float8) IS 'whether a <-> b <= meters; indexed';

CREATE FUNCTION zkey_ranges(center zkey, meters float8, max_ranges integer DEFAULT 8)
    RETURNS TABLE (lo zkey, hi zkey)
    IMMUTABLE STRICT PARALLEL SAFE COST 200 ROWS 8
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_ranges_circle_wrapper';
COMMENT ON FUNCTION zkey_ranges(zkey, float8, integer) IS
    'sorted, disjoint, inclusive ranges that hold every key of a circle';

CREATE TYPE zbox;

CREATE FUNCTION zbox_in(cstring) RETURNS zbox
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_in_wrapper';
CREATE FUNCTION zbox_out(zbox) RETURNS cstring
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_out_wrapper';
CREATE FUNCTION zbox_recv(internal) RETURNS zbox
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_recv_wrapper';
CREATE FUNCTION zbox_send(zbox) RETURNS bytea
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE internal AS 'uuid_send';

CREATE TYPE zbox (
    INPUT = zbox_in, OUTPUT = zbox_out, RECEIVE = zbox_recv, SEND = zbox_send,
    LIKE = uuid, CATEGORY = 'z'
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

CREATE TYPE zcell;

CREATE FUNCTION zcell_in(cstring) RETURNS zcell
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_in_wrapper';
CREATE FUNCTION zcell_out(zcell) RETURNS cstring
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_out_wrapper';
CREATE FUNCTION zcell_recv(internal) RETURNS zcell
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_recv_wrapper';
CREATE FUNCTION zcell_send(zcell) RETURNS bytea
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE internal AS 'int8send';

CREATE TYPE zcell (
    INPUT = zcell_in, OUTPUT = zcell_out, RECEIVE = zcell_recv, SEND = zcell_send,
    LIKE = int8, CATEGORY = 'z'
);
COMMENT ON TYPE zcell IS 'the keys that share a prefix, written as a geohash: u33d or u33d/18';

CREATE FUNCTION zcell(k zkey, bits integer) RETURNS zcell
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_new_wrapper';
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

CREATE FUNCTION zkey_planar(p point, extent box) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_planar_wrapper';
COMMENT ON FUNCTION zkey_planar(point, box) IS
    'the key of a point on a plane, whose extent fills the key space';

CREATE FUNCTION zkey_planar_dwithin(p point, center point, radius float8, extent box)
    RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE COST 8 SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_planar_dwithin_wrapper';
COMMENT ON FUNCTION zkey_planar_dwithin(point, point, float8, box) IS
    'whether p <-> center <= radius; indexed on zkey_planar(p, extent)';

CREATE TYPE zshape;

CREATE FUNCTION zshape_in(cstring) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_in_wrapper';
CREATE FUNCTION zshape_out(zshape) RETURNS cstring
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_out_wrapper';
CREATE FUNCTION zshape_recv(internal) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_recv_wrapper';
CREATE FUNCTION zshape_send(zshape) RETURNS bytea
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_send_wrapper';

-- Preferred, so that an untyped value beside <@ is a shape. Uncompressed, because doubles hardly
-- compress and the digest at the front is read on its own.
CREATE TYPE zshape (
    INPUT = zshape_in, OUTPUT = zshape_out, RECEIVE = zshape_recv, SEND = zshape_send,
    INTERNALLENGTH = VARIABLE, STORAGE = external, CATEGORY = 'z', PREFERRED = true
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

-- The planner calls these to prune partitions at run time.
CREATE FUNCTION geoprefix_bound(n integer, center zkey, meters float8) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'bound_of_circle_wrapper';
COMMENT ON FUNCTION geoprefix_bound(integer, zkey, float8) IS 'partition pruning support';

CREATE FUNCTION geoprefix_bound(n integer, box zbox) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'bound_of_box_wrapper';
COMMENT ON FUNCTION geoprefix_bound(integer, zbox) IS 'partition pruning support';

CREATE FUNCTION geoprefix_bound(n integer, cell zcell) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'bound_of_cell_wrapper';
COMMENT ON FUNCTION geoprefix_bound(integer, zcell) IS 'partition pruning support';

CREATE FUNCTION geoprefix_bound(n integer, shape zshape) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'bound_of_shape_wrapper';
COMMENT ON FUNCTION geoprefix_bound(integer, zshape) IS 'partition pruning support';

CREATE FUNCTION geoprefix_bound(n integer, center point, radius float8, extent box) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'bound_of_disc_wrapper';
COMMENT ON FUNCTION geoprefix_bound(integer, point, float8, box) IS 'partition pruning support';

-- Each row makes an operator and its commutator, and both are named by a function too.
DO $$
DECLARE
    op record;
BEGIN
    FOR op IN
        WITH pairs (a, symbol, b, function, commutator, commuted) AS (VALUES
            ('zkey', '<@', 'zbox', 'zkey_within', '@>', 'zbox_covers'),
            ('zkey', '<@', 'zcell', 'zkey_within', '@>', 'zcell_covers'),
            ('zcell', '<@', 'zcell', 'zcell_within', '@>', 'zcell_covers'),
            ('zkey', '<@', 'zshape', 'zkey_within', '@>', 'zshape_covers'),
            ('zshape', '<@', 'zshape', 'zshape_within', '@>', 'zshape_covers'),
            ('zshape', '<@', 'zbox', 'zshape_within', '@>', 'zbox_covers'),
            ('zbox', '<@', 'zshape', 'zbox_within', '@>', 'zshape_covers'),
            ('zshape', '&&', 'zshape', 'zshape_intersects', '&&', 'zshape_intersects'),
            ('zshape', '&&', 'zbox', 'zshape_intersects', '&&', 'zbox_intersects')
        )
        SELECT a, symbol, b, function, commutator FROM pairs
        UNION SELECT b, commutator, a, commuted, symbol FROM pairs
    LOOP
        EXECUTE pg_catalog.format($f$
            CREATE OPERATOR %2$s (
                LEFTARG = %1$s, RIGHTARG = %3$s, FUNCTION = %4$s, COMMUTATOR = %5$s,
                RESTRICT = geoprefix_restrict, JOIN = geoprefix_join
            );
            COMMENT ON OPERATOR %2$s (%1$s, %3$s) IS %6$L;
        $f$, op.a, op.symbol, op.b, op.function, op.commutator,
            CASE op.symbol WHEN '<@' THEN 'lies in' WHEN '@>' THEN 'holds' ELSE 'meets' END);
    END LOOP;
END
$$;

CREATE FUNCTION zshape_gin_extract_value(
    zshape, internal, internal
) RETURNS internal IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_gin_extract_value_wrapper';
COMMENT ON FUNCTION zshape_gin_extract_value(
    zshape, internal, internal
) IS 'GIN support';

CREATE FUNCTION zshape_gin_extract_query(
    zshape, internal, smallint, internal, internal, internal, internal
) RETURNS internal IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_gin_extract_query_wrapper';
COMMENT ON FUNCTION zshape_gin_extract_query(
    zshape, internal, smallint, internal, internal, internal, internal
) IS 'GIN support';

CREATE FUNCTION zshape_gin_compare_partial(
    bigint, bigint, smallint, internal
) RETURNS integer IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_gin_compare_partial_wrapper';
COMMENT ON FUNCTION zshape_gin_compare_partial(
    bigint, bigint, smallint, internal
) IS 'GIN support';

CREATE FUNCTION zshape_gin_triconsistent(
    internal, smallint, zshape, integer, internal, internal, internal
) RETURNS "char" IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_gin_triconsistent_wrapper';
COMMENT ON FUNCTION zshape_gin_triconsistent(
    internal, smallint, zshape, integer, internal, internal, internal
) IS 'GIN support';

CREATE OPERATOR CLASS zshape_cells_ops DEFAULT FOR TYPE zshape USING gin AS
    OPERATOR 1 @> (zshape, zkey),
    OPERATOR 2 && (zshape, zshape),
    OPERATOR 3 @> (zshape, zshape),
    OPERATOR 4 <@ (zshape, zshape),
    OPERATOR 5 && (zshape, zbox),
    OPERATOR 6 @> (zshape, zbox),
    OPERATOR 7 <@ (zshape, zbox),
    FUNCTION 1 pg_catalog.btint8cmp(bigint, bigint),
    FUNCTION 2 zshape_gin_extract_value(zshape, internal, internal),
    FUNCTION 3 zshape_gin_extract_query(
        zshape, internal, smallint, internal, internal, internal, internal),
    FUNCTION 5 zshape_gin_compare_partial(bigint, bigint, smallint, internal),
    FUNCTION 6 zshape_gin_triconsistent(
        internal, smallint, zshape, integer, internal, internal, internal),
    STORAGE bigint;
COMMENT ON OPERATOR CLASS zshape_cells_ops USING gin IS 'the cells that cover each shape';
COMMENT ON OPERATOR FAMILY zshape_cells_ops USING gin IS 'the cells that cover each shape';

CREATE FUNCTION geoprefix_as_operator(internal) RETURNS internal
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'geoprefix_as_operator_wrapper';
COMMENT ON FUNCTION geoprefix_as_operator(internal) IS 'planner support for comparisons by name';

-- Each type is stored so that it compares and hashes as a built-in type does, and borrows that
-- type's code. This gives every one the six comparisons and B-tree and hash operator classes.
DO $$
DECLARE
    t record;
    op record;
BEGIN
    FOR t IN SELECT * FROM (VALUES
        ('zkey', 'int8', 'btint8cmp', 'btint8sortsupport', 'hashint8', 'hashint8extended'),
        ('zcell', 'int8', 'btint8cmp', 'btint8sortsupport', 'hashint8', 'hashint8extended'),
        ('zbox', 'uuid_', 'uuid_cmp', 'uuid_sortsupport', 'uuid_hash', 'uuid_hash_extended'),
        ('zshape', 'bytea', 'byteacmp', 'bytea_sortsupport', 'hashvarlena', 'hashvarlenaextended')
    ) AS types (name, prefix, cmp, sortsupport, hash, hash_extended) LOOP
        FOR op IN SELECT * FROM (VALUES
            ('eq', '=', '=', '<>', 'eq', ', HASHES, MERGES', 'equal'),
            ('ne', '<>', '<>', '=', 'neq', '', 'not equal'),
            ('lt', '<', '>', '>=', 'scalarlt', '', 'sorts before'),
            ('le', '<=', '>=', '>', 'scalarle', '', 'sorts before or is equal'),
            ('gt', '>', '<', '<=', 'scalargt', '', 'sorts after'),
            ('ge', '>=', '<=', '<', 'scalarge', '', 'sorts after or is equal')
        ) AS operators (name, symbol, commutator, negator, estimator, options, meaning) LOOP
            EXECUTE pg_catalog.format($f$
                CREATE FUNCTION %1$s_%3$s(a %1$s, b %1$s) RETURNS boolean
                    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT geoprefix_as_operator
                    LANGUAGE internal AS '%2$s%3$s';
                COMMENT ON FUNCTION %1$s_%3$s(%1$s, %1$s) IS %9$L;
                CREATE OPERATOR %4$s (
                    LEFTARG = %1$s, RIGHTARG = %1$s, FUNCTION = %1$s_%3$s, COMMUTATOR = %5$s,
                    NEGATOR = %6$s, RESTRICT = %7$ssel, JOIN = %7$sjoinsel %8$s
                );
                COMMENT ON OPERATOR %4$s (%1$s, %1$s) IS %9$L;
            $f$, t.name, t.prefix, op.name, op.symbol, op.commutator, op.negator, op.estimator,
                op.options, op.meaning);
        END LOOP;

        EXECUTE pg_catalog.format($f$
            CREATE FUNCTION %1$s_cmp(%1$s, %1$s) RETURNS integer
                IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE internal AS %2$L;
            CREATE FUNCTION %1$s_hash(%1$s) RETURNS integer
                IMMUTABLE STRICT PARALLEL SAFE LANGUAGE internal AS %4$L;
            CREATE FUNCTION %1$s_hash_extended(%1$s, bigint) RETURNS bigint
                IMMUTABLE STRICT PARALLEL SAFE LANGUAGE internal AS %5$L;

            CREATE OPERATOR CLASS %1$s_ops DEFAULT FOR TYPE %1$s USING btree AS
                OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
                FUNCTION 1 %1$s_cmp(%1$s, %1$s),
                FUNCTION 2 pg_catalog.%3$s(internal),
                FUNCTION 4 pg_catalog.btequalimage(oid);
            CREATE OPERATOR CLASS %1$s_ops DEFAULT FOR TYPE %1$s USING hash AS
                OPERATOR 1 =,
                FUNCTION 1 %1$s_hash(%1$s),
                FUNCTION 2 %1$s_hash_extended(%1$s, bigint);

            COMMENT ON FUNCTION %1$s_in(cstring) IS 'text input';
            COMMENT ON FUNCTION %1$s_out(%1$s) IS 'text output';
            COMMENT ON FUNCTION %1$s_recv(internal) IS 'binary input';
            COMMENT ON FUNCTION %1$s_send(%1$s) IS 'binary output';
            COMMENT ON FUNCTION %1$s_cmp(%1$s, %1$s) IS 'B-tree comparison';
            COMMENT ON FUNCTION %1$s_hash(%1$s) IS 'hash';
            COMMENT ON FUNCTION %1$s_hash_extended(%1$s, bigint) IS 'hash with a seed';
            COMMENT ON OPERATOR CLASS %1$s_ops USING btree IS 'sort order of %1$s';
            COMMENT ON OPERATOR FAMILY %1$s_ops USING btree IS 'sort order of %1$s';
            COMMENT ON OPERATOR CLASS %1$s_ops USING hash IS 'hashing of %1$s';
            COMMENT ON OPERATOR FAMILY %1$s_ops USING hash IS 'hashing of %1$s';
        $f$, t.name, t.cmp, t.sortsupport, t.hash, t.hash_extended);
    END LOOP;
END
$$;

CREATE OPERATOR CLASS zkey_minmax_ops DEFAULT FOR TYPE zkey USING brin AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 pg_catalog.brin_minmax_opcinfo(internal),
    FUNCTION 2 pg_catalog.brin_minmax_add_value(internal, internal, internal, internal),
    FUNCTION 3 pg_catalog.brin_minmax_consistent(internal, internal, internal),
    FUNCTION 4 pg_catalog.brin_minmax_union(internal, internal, internal);
COMMENT ON OPERATOR CLASS zkey_minmax_ops USING brin IS 'least and greatest key of each block range';
COMMENT ON OPERATOR FAMILY zkey_minmax_ops USING brin IS 'least and greatest key of each block range';

CREATE FUNCTION zkey_smaller(a zkey, b zkey) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE internal AS 'int8smaller';
COMMENT ON FUNCTION zkey_smaller(zkey, zkey) IS 'the earlier key on the curve';
CREATE FUNCTION zkey_larger(a zkey, b zkey) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE internal AS 'int8larger';
COMMENT ON FUNCTION zkey_larger(zkey, zkey) IS 'the later key on the curve';

CREATE AGGREGATE min(zkey) (
    SFUNC = zkey_smaller, STYPE = zkey, COMBINEFUNC = zkey_smaller, SORTOP = <, PARALLEL = SAFE
);
COMMENT ON AGGREGATE min(zkey) IS 'the first key on the curve';
CREATE AGGREGATE max(zkey) (
    SFUNC = zkey_larger, STYPE = zkey, COMBINEFUNC = zkey_larger, SORTOP = >, PARALLEL = SAFE
);
COMMENT ON AGGREGATE max(zkey) IS 'the last key on the curve';
