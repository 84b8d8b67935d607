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

-- The distance from a key to a shape. These have names of their own, since an overload of
-- zkey_distance or zkey_dwithin would capture untyped arguments.
CREATE FUNCTION zshape_distance(shape zshape, k zkey) RETURNS float8
    IMMUTABLE STRICT PARALLEL SAFE COST 400 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_distance_wrapper';
COMMENT ON FUNCTION zshape_distance(zshape, zkey) IS
    'geodesic metres on WGS84 to the nearest point of the shape; NULL if it is empty';

CREATE FUNCTION zkey_shape_distance(k zkey, shape zshape) RETURNS float8
    IMMUTABLE STRICT PARALLEL SAFE COST 400 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_shape_distance_wrapper';
COMMENT ON FUNCTION zkey_shape_distance(zkey, zshape) IS 'k <-> shape';

CREATE OPERATOR <-> (LEFTARG = zshape, RIGHTARG = zkey, FUNCTION = zshape_distance, COMMUTATOR = <->);
COMMENT ON OPERATOR <-> (zshape, zkey) IS 'geodesic metres on WGS84 to the nearest point of the shape';

CREATE OPERATOR <-> (LEFTARG = zkey, RIGHTARG = zshape, FUNCTION = zkey_shape_distance, COMMUTATOR = <->);
COMMENT ON OPERATOR <-> (zkey, zshape) IS 'geodesic metres on WGS84 to the nearest point of the shape';

CREATE FUNCTION zshape_dwithin(shape zshape, k zkey, meters float8) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE COST 200 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_dwithin_wrapper';
COMMENT ON FUNCTION zshape_dwithin(zshape, zkey, float8) IS 'whether shape <-> k <= meters; indexed';

CREATE FUNCTION zshape_ranges(shape zshape, meters float8, max_ranges integer DEFAULT 8)
    RETURNS TABLE (lo zkey, hi zkey)
    IMMUTABLE STRICT PARALLEL SAFE COST 2000 ROWS 8
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_ranges_wrapper';
COMMENT ON FUNCTION zshape_ranges(zshape, float8, integer) IS
    'sorted, disjoint, inclusive ranges that hold every key within a distance of a shape';

CREATE FUNCTION geoprefix_corridor_bound(n integer, shape zshape, meters float8) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'bound_of_corridor_wrapper';
COMMENT ON FUNCTION geoprefix_corridor_bound(integer, zshape, float8) IS 'partition pruning support';

CREATE FUNCTION zshape_closest(shape zshape, k zkey) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE COST 800
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_closest_wrapper';
COMMENT ON FUNCTION zshape_closest(zshape, zkey) IS 'the point of the shape that is nearest to k';

CREATE FUNCTION zshape_locate(line zshape, k zkey) RETURNS float8
    IMMUTABLE STRICT PARALLEL SAFE COST 1200
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_locate_wrapper';
COMMENT ON FUNCTION zshape_locate(zshape, zkey) IS 'metres along a line to its point that is nearest to k';

CREATE FUNCTION zshape_boundary(shape zshape) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 200
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_boundary_wrapper';
COMMENT ON FUNCTION zshape_boundary(zshape) IS 'the shape with each polygon replaced by its rings';

CREATE TYPE zcircle;

CREATE FUNCTION zcircle_in(cstring) RETURNS zcircle
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_in_wrapper';
COMMENT ON FUNCTION zcircle_in(cstring) IS 'text input';

CREATE FUNCTION zcircle_out(zcircle) RETURNS cstring
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_out_wrapper';
COMMENT ON FUNCTION zcircle_out(zcircle) IS 'text output';

CREATE FUNCTION zcircle_recv(internal) RETURNS zcircle
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_recv_wrapper';
COMMENT ON FUNCTION zcircle_recv(internal) IS 'binary input';

CREATE FUNCTION zcircle_send(zcircle) RETURNS bytea
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_send_wrapper';
COMMENT ON FUNCTION zcircle_send(zcircle) IS 'binary output';
CREATE FUNCTION zcircle_analyze(internal) RETURNS boolean
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_analyze_wrapper';
COMMENT ON FUNCTION zcircle_analyze(internal) IS 'gathers a sample of bounding boxes for zcircle';

CREATE TYPE zcircle (
    INPUT = zcircle_in, OUTPUT = zcircle_out, RECEIVE = zcircle_recv, SEND = zcircle_send,
    ANALYZE = zcircle_analyze, LIKE = uuid, CATEGORY = 'z'
);
COMMENT ON TYPE zcircle IS 'a centre and a radius: <(lon,lat),meters>';

CREATE FUNCTION zcircle(center zkey, meters float8) RETURNS zcircle
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_new_wrapper';
COMMENT ON FUNCTION zcircle(zkey, float8) IS 'the circle with this centre and radius';

CREATE FUNCTION zcircle_center(circle zcircle) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_center_wrapper';
COMMENT ON FUNCTION zcircle_center(zcircle) IS 'the centre';

CREATE FUNCTION zcircle_radius(circle zcircle) RETURNS float8
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_radius_wrapper';
COMMENT ON FUNCTION zcircle_radius(zcircle) IS 'the radius in metres';

CREATE FUNCTION zcircle_box(circle zcircle) RETURNS zbox
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_box_wrapper';
COMMENT ON FUNCTION zcircle_box(zcircle) IS 'a box that contains the circle; NULL if it is empty';

CREATE FUNCTION zcircle_polygon(circle zcircle, segments integer DEFAULT 64) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 1000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_polygon_wrapper';
COMMENT ON FUNCTION zcircle_polygon(zcircle, integer) IS 'a polygon whose vertices are on the rim';

CREATE FUNCTION zkey_within(k zkey, circle zcircle) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE COST 8 SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_in_circle_wrapper';
COMMENT ON FUNCTION zkey_within(zkey, zcircle) IS 'k <@ circle';

CREATE FUNCTION zcircle_covers(circle zcircle, k zkey) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE COST 8 SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_holds_key_wrapper';
COMMENT ON FUNCTION zcircle_covers(zcircle, zkey) IS 'circle @> k';

CREATE FUNCTION zcircle_intersects(a zcircle, b zbox) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE COST 10 SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_meets_box_wrapper';
COMMENT ON FUNCTION zcircle_intersects(zcircle, zbox) IS 'circle && box';

CREATE FUNCTION zbox_intersects(a zbox, b zcircle) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE COST 10 SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_meets_circle_wrapper';
COMMENT ON FUNCTION zbox_intersects(zbox, zcircle) IS 'box && circle';

CREATE FUNCTION zkey_ranges(circle zcircle, max_ranges integer DEFAULT 8)
    RETURNS TABLE (lo zkey, hi zkey)
    IMMUTABLE STRICT PARALLEL SAFE COST 200 ROWS 8
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_ranges_zcircle_wrapper';
COMMENT ON FUNCTION zkey_ranges(zcircle, integer) IS
    'sorted, disjoint, inclusive ranges that hold every key of a circle';

CREATE FUNCTION geoprefix_bound(n integer, circle zcircle) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'bound_of_zcircle_wrapper';
COMMENT ON FUNCTION geoprefix_bound(integer, zcircle) IS 'partition pruning support';

CREATE OPERATOR <@ (
    LEFTARG = zkey, RIGHTARG = zcircle, FUNCTION = zkey_within, COMMUTATOR = @>,
    RESTRICT = geoprefix_restrict, JOIN = geoprefix_join
);
COMMENT ON OPERATOR <@ (zkey, zcircle) IS 'lies in';

CREATE OPERATOR @> (
    LEFTARG = zcircle, RIGHTARG = zkey, FUNCTION = zcircle_covers, COMMUTATOR = <@,
    RESTRICT = geoprefix_restrict, JOIN = geoprefix_join
);
COMMENT ON OPERATOR @> (zcircle, zkey) IS 'holds';

CREATE OPERATOR && (
    LEFTARG = zcircle, RIGHTARG = zbox, FUNCTION = zcircle_intersects, COMMUTATOR = &&,
    RESTRICT = geoprefix_restrict, JOIN = geoprefix_join
);
COMMENT ON OPERATOR && (zcircle, zbox) IS 'meets';

CREATE OPERATOR && (
    LEFTARG = zbox, RIGHTARG = zcircle, FUNCTION = zbox_intersects, COMMUTATOR = &&,
    RESTRICT = geoprefix_restrict, JOIN = geoprefix_join
);
COMMENT ON OPERATOR && (zbox, zcircle) IS 'meets';

-- Equal circles have equal bytes, which sort by centre and then by radius. So they compare and hash
-- with the code of uuid, which has 16 bytes too.
DO $$
DECLARE
    op record;
BEGIN
    FOR op IN SELECT * FROM (VALUES
        ('eq', '=', '=', '<>', 'eq', ', HASHES, MERGES', 'equal'),
        ('ne', '<>', '<>', '=', 'neq', '', 'not equal'),
        ('lt', '<', '>', '>=', 'scalarlt', '', 'sorts before'),
        ('le', '<=', '>=', '>', 'scalarle', '', 'sorts before or is equal'),
        ('gt', '>', '<', '<=', 'scalargt', '', 'sorts after'),
        ('ge', '>=', '<=', '<', 'scalarge', '', 'sorts after or is equal')
    ) AS operators (name, symbol, commutator, negator, estimator, options, meaning) LOOP
        EXECUTE pg_catalog.format($f$
            CREATE FUNCTION zcircle_%1$s(a zcircle, b zcircle) RETURNS boolean
                IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT geoprefix_as_operator
                LANGUAGE internal AS 'uuid_%1$s';
            COMMENT ON FUNCTION zcircle_%1$s(zcircle, zcircle) IS %7$L;
            CREATE OPERATOR %2$s (
                LEFTARG = zcircle, RIGHTARG = zcircle, FUNCTION = zcircle_%1$s, COMMUTATOR = %3$s,
                NEGATOR = %4$s, RESTRICT = %5$ssel, JOIN = %5$sjoinsel %6$s
            );
            COMMENT ON OPERATOR %2$s (zcircle, zcircle) IS %7$L;
        $f$, op.name, op.symbol, op.commutator, op.negator, op.estimator, op.options, op.meaning);
    END LOOP;
END
$$;

CREATE FUNCTION zcircle_cmp(zcircle, zcircle) RETURNS integer
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE internal AS 'uuid_cmp';
COMMENT ON FUNCTION zcircle_cmp(zcircle, zcircle) IS 'B-tree comparison';

CREATE FUNCTION zcircle_hash(zcircle) RETURNS integer
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE internal AS 'uuid_hash';
COMMENT ON FUNCTION zcircle_hash(zcircle) IS 'hash';

CREATE FUNCTION zcircle_hash_extended(zcircle, bigint) RETURNS bigint
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE internal AS 'uuid_hash_extended';
COMMENT ON FUNCTION zcircle_hash_extended(zcircle, bigint) IS 'hash with a seed';

CREATE OPERATOR CLASS zcircle_ops DEFAULT FOR TYPE zcircle USING btree AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 zcircle_cmp(zcircle, zcircle),
    FUNCTION 2 pg_catalog.uuid_sortsupport(internal),
    FUNCTION 4 pg_catalog.btequalimage(oid);
COMMENT ON OPERATOR CLASS zcircle_ops USING btree IS 'sort order of zcircle';
COMMENT ON OPERATOR FAMILY zcircle_ops USING btree IS 'sort order of zcircle';

CREATE OPERATOR CLASS zcircle_ops DEFAULT FOR TYPE zcircle USING hash AS
    OPERATOR 1 =,
    FUNCTION 1 zcircle_hash(zcircle),
    FUNCTION 2 zcircle_hash_extended(zcircle, bigint);
COMMENT ON OPERATOR CLASS zcircle_ops USING hash IS 'hashing of zcircle';
COMMENT ON OPERATOR FAMILY zcircle_ops USING hash IS 'hashing of zcircle';

-- GiST for shapes and circles. The key is a bounding box of 16 bytes, which is stored as a uuid.

CREATE FUNCTION zshape_in_reach(shape zshape, circle zcircle) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE COST 200 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_in_reach_wrapper';
COMMENT ON FUNCTION zshape_in_reach(zshape, zcircle) IS
    'zshape_dwithin, with the centre and the radius of a circle';

-- It is not &&, where an untyped box beside a circle would then be read as a shape.
CREATE OPERATOR &&& (
    LEFTARG = zshape, RIGHTARG = zcircle, FUNCTION = zshape_in_reach,
    RESTRICT = geoprefix_restrict, JOIN = geoprefix_join
);
COMMENT ON OPERATOR &&& (zshape, zcircle) IS 'zshape_dwithin as a condition of a GiST index';

CREATE FUNCTION geoprefix_gist_union(internal, internal) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'geoprefix_gist_union_wrapper';
COMMENT ON FUNCTION geoprefix_gist_union(internal, internal) IS
    'GiST support';

CREATE FUNCTION geoprefix_gist_penalty(internal, internal, internal) RETURNS internal
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'geoprefix_gist_penalty_wrapper';
COMMENT ON FUNCTION geoprefix_gist_penalty(internal, internal, internal) IS
    'GiST support';

CREATE FUNCTION geoprefix_gist_picksplit(internal, internal) RETURNS internal
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'geoprefix_gist_picksplit_wrapper';
COMMENT ON FUNCTION geoprefix_gist_picksplit(internal, internal) IS
    'GiST support';

CREATE FUNCTION geoprefix_gist_same(uuid, uuid, internal) RETURNS internal
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'geoprefix_gist_same_wrapper';
COMMENT ON FUNCTION geoprefix_gist_same(uuid, uuid, internal) IS
    'GiST support';

CREATE FUNCTION geoprefix_gist_sortsupport(internal) RETURNS void
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'geoprefix_gist_sortsupport_wrapper';
COMMENT ON FUNCTION geoprefix_gist_sortsupport(internal) IS
    'GiST support';

CREATE FUNCTION zshape_gist_compress(internal) RETURNS internal
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_gist_compress_wrapper';
COMMENT ON FUNCTION zshape_gist_compress(internal) IS
    'GiST support';

CREATE FUNCTION zshape_gist_consistent(internal, zshape, smallint, oid, internal) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_gist_consistent_wrapper';
COMMENT ON FUNCTION zshape_gist_consistent(internal, zshape, smallint, oid, internal) IS
    'GiST support';

CREATE FUNCTION zshape_gist_distance(internal, zshape, smallint, oid, internal) RETURNS float8
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_gist_distance_wrapper';
COMMENT ON FUNCTION zshape_gist_distance(internal, zshape, smallint, oid, internal) IS
    'GiST support';

CREATE FUNCTION zcircle_gist_compress(internal) RETURNS internal
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_gist_compress_wrapper';
COMMENT ON FUNCTION zcircle_gist_compress(internal) IS
    'GiST support';

CREATE FUNCTION zcircle_gist_consistent(internal, zcircle, smallint, oid, internal) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_gist_consistent_wrapper';
COMMENT ON FUNCTION zcircle_gist_consistent(internal, zcircle, smallint, oid, internal) IS
    'GiST support';

CREATE OPERATOR CLASS zshape_box_ops DEFAULT FOR TYPE zshape USING gist AS
    OPERATOR 1 @> (zshape, zkey),
    OPERATOR 2 && (zshape, zshape),
    OPERATOR 3 @> (zshape, zshape),
    OPERATOR 4 <@ (zshape, zshape),
    OPERATOR 5 && (zshape, zbox),
    OPERATOR 6 @> (zshape, zbox),
    OPERATOR 7 <@ (zshape, zbox),
    OPERATOR 8 &&& (zshape, zcircle),
    OPERATOR 15 <-> (zshape, zkey) FOR ORDER BY pg_catalog.float_ops,
    FUNCTION 1 zshape_gist_consistent(internal, zshape, smallint, oid, internal),
    FUNCTION 2 geoprefix_gist_union(internal, internal),
    FUNCTION 3 zshape_gist_compress(internal),
    FUNCTION 5 geoprefix_gist_penalty(internal, internal, internal),
    FUNCTION 6 geoprefix_gist_picksplit(internal, internal),
    FUNCTION 7 geoprefix_gist_same(uuid, uuid, internal),
    FUNCTION 8 zshape_gist_distance(internal, zshape, smallint, oid, internal),
    FUNCTION 11 geoprefix_gist_sortsupport(internal),
    STORAGE uuid;
COMMENT ON OPERATOR CLASS zshape_box_ops USING gist IS 'the bounding box of each shape';
COMMENT ON OPERATOR FAMILY zshape_box_ops USING gist IS 'the bounding box of each shape';

CREATE OPERATOR CLASS zcircle_box_ops DEFAULT FOR TYPE zcircle USING gist AS
    OPERATOR 1 @> (zcircle, zkey),
    OPERATOR 5 && (zcircle, zbox),
    FUNCTION 1 zcircle_gist_consistent(internal, zcircle, smallint, oid, internal),
    FUNCTION 2 geoprefix_gist_union(internal, internal),
    FUNCTION 3 zcircle_gist_compress(internal),
    FUNCTION 5 geoprefix_gist_penalty(internal, internal, internal),
    FUNCTION 6 geoprefix_gist_picksplit(internal, internal),
    FUNCTION 7 geoprefix_gist_same(uuid, uuid, internal),
    FUNCTION 11 geoprefix_gist_sortsupport(internal),
    STORAGE uuid;
COMMENT ON OPERATOR CLASS zcircle_box_ops USING gist IS 'the bounding box of each circle';
COMMENT ON OPERATOR FAMILY zcircle_box_ops USING gist IS 'the bounding box of each circle';

-- WKB, WKT and encoded polylines, and the conversions that go with them.

CREATE FUNCTION zkey(wkb bytea) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_from_wkb_wrapper';
COMMENT ON FUNCTION zkey(bytea) IS 'reads a point in WKB or EWKB';

CREATE CAST (bytea AS zkey) WITH FUNCTION zkey(bytea);
COMMENT ON CAST (bytea AS zkey) IS 'reads a point in WKB or EWKB';

CREATE FUNCTION zkey(geometry jsonb) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_from_jsonb_wrapper';
COMMENT ON FUNCTION zkey(jsonb) IS 'reads a GeoJSON point';

CREATE CAST (jsonb AS zkey) WITH FUNCTION zkey(jsonb);
COMMENT ON CAST (jsonb AS zkey) IS 'reads a GeoJSON point';

CREATE FUNCTION zkey(shape zshape) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_from_shape_wrapper';
COMMENT ON FUNCTION zkey(zshape) IS 'the key of a single point';

CREATE CAST (zshape AS zkey) WITH FUNCTION zkey(zshape);
COMMENT ON CAST (zshape AS zkey) IS 'the key of a single point';

CREATE FUNCTION zkey(p point) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_from_point_wrapper';
COMMENT ON FUNCTION zkey(point) IS 'the key of a point (lon,lat)';

CREATE CAST (zkey AS jsonb) WITH FUNCTION zkey_geojson(zkey);
COMMENT ON CAST (zkey AS jsonb) IS 'the key as a GeoJSON point';

CREATE FUNCTION zkey_wkb(k zkey) RETURNS bytea
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_wkb_wrapper';
COMMENT ON FUNCTION zkey_wkb(zkey) IS 'the key as a WKB point';

CREATE CAST (zkey AS bytea) WITH FUNCTION zkey_wkb(zkey);
COMMENT ON CAST (zkey AS bytea) IS 'the key as a WKB point';

CREATE FUNCTION zkey_wkt(k zkey) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_wkt_wrapper';
COMMENT ON FUNCTION zkey_wkt(zkey) IS 'the key as a WKT point';

CREATE FUNCTION zshape_from_wkb(wkb bytea) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 200
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_from_wkb_wrapper';
COMMENT ON FUNCTION zshape_from_wkb(bytea) IS 'reads WKB or EWKB';

CREATE FUNCTION zshape_from_postgis(value anyelement) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 1000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_from_postgis_wrapper';
COMMENT ON FUNCTION zshape_from_postgis(anyelement) IS 'the same region as a PostGIS geometry or geography';

-- PostGIS's geometry casts implicitly to both text and bytea, so a function zshape(bytea) beside
-- zshape(text) would make zshape(geom) ambiguous. PostgreSQL lets a cast that goes through text be
-- written as a call, so this one gives zshape(wkb) without such a function.
CREATE CAST (bytea AS zshape) WITH INOUT;
COMMENT ON CAST (bytea AS zshape) IS 'reads WKB or EWKB';

CREATE FUNCTION zshape_wkb(shape zshape) RETURNS bytea
    IMMUTABLE STRICT PARALLEL SAFE COST 200
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_wkb_wrapper';
COMMENT ON FUNCTION zshape_wkb(zshape) IS 'the shape as little-endian WKB';

CREATE CAST (zshape AS bytea) WITH FUNCTION zshape_wkb(zshape);
COMMENT ON CAST (zshape AS bytea) IS 'the shape as little-endian WKB';

CREATE FUNCTION zshape_wkt(shape zshape) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE COST 200
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_wkt_wrapper';
COMMENT ON FUNCTION zshape_wkt(zshape) IS 'the shape as WKT';

CREATE FUNCTION zshape_from_polyline(polyline text, "precision" integer DEFAULT 5) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 200
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_from_polyline_wrapper';
COMMENT ON FUNCTION zshape_from_polyline(text, integer) IS 'reads an encoded polyline';

CREATE FUNCTION zshape_polyline(shape zshape, "precision" integer DEFAULT 5) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE COST 200
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_polyline_wrapper';
COMMENT ON FUNCTION zshape_polyline(zshape, integer) IS 'a line as an encoded polyline';

CREATE OPERATOR && (
    LEFTARG = zkey, RIGHTARG = zbox, FUNCTION = zkey_within, COMMUTATOR = &&,
    RESTRICT = geoprefix_restrict, JOIN = geoprefix_join
);
COMMENT ON OPERATOR && (zkey, zbox) IS 'meets';

CREATE OPERATOR && (
    LEFTARG = zbox, RIGHTARG = zkey, FUNCTION = zbox_covers, COMMUTATOR = &&,
    RESTRICT = geoprefix_restrict, JOIN = geoprefix_join
);
COMMENT ON OPERATOR && (zbox, zkey) IS 'meets';

-- Aggregates, measures and builders. The support function of a transition function loads the
-- library while the query is planned.
CREATE FUNCTION zkey_centroid_add(state internal, k zkey) RETURNS internal
    IMMUTABLE PARALLEL SAFE SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_centroid_add_wrapper';
COMMENT ON FUNCTION zkey_centroid_add(internal, zkey) IS 'aggregate support';

CREATE FUNCTION zkey_centroid_combine(state internal, other internal) RETURNS internal
    IMMUTABLE PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_centroid_combine_wrapper';
COMMENT ON FUNCTION zkey_centroid_combine(internal, internal) IS 'aggregate support';

CREATE FUNCTION zkey_centroid_serialize(state internal) RETURNS bytea
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_centroid_serialize_wrapper';
COMMENT ON FUNCTION zkey_centroid_serialize(internal) IS 'aggregate support';

CREATE FUNCTION zkey_centroid_deserialize(bytes bytea, state internal) RETURNS internal
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_centroid_deserialize_wrapper';
COMMENT ON FUNCTION zkey_centroid_deserialize(bytea, internal) IS 'aggregate support';

CREATE FUNCTION zkey_centroid_final(state internal) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_centroid_final_wrapper';
COMMENT ON FUNCTION zkey_centroid_final(internal) IS 'aggregate support';

CREATE AGGREGATE zkey_centroid(k zkey) (
    SFUNC = zkey_centroid_add, STYPE = internal, SSPACE = 128, FINALFUNC = zkey_centroid_final,
    COMBINEFUNC = zkey_centroid_combine, SERIALFUNC = zkey_centroid_serialize,
    DESERIALFUNC = zkey_centroid_deserialize, PARALLEL = SAFE
);
COMMENT ON AGGREGATE zkey_centroid(zkey) IS 'the mean longitude and latitude of the keys';

CREATE FUNCTION zbox_extent_add_key(state internal, k zkey) RETURNS internal
    IMMUTABLE PARALLEL SAFE SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_extent_add_key_wrapper';
COMMENT ON FUNCTION zbox_extent_add_key(internal, zkey) IS 'aggregate support';

CREATE FUNCTION zbox_extent_add_shape(state internal, shape zshape) RETURNS internal
    IMMUTABLE PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_extent_add_shape_wrapper';
COMMENT ON FUNCTION zbox_extent_add_shape(internal, zshape) IS 'aggregate support';

CREATE FUNCTION zbox_extent_combine(state internal, other internal) RETURNS internal
    IMMUTABLE PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_extent_combine_wrapper';
COMMENT ON FUNCTION zbox_extent_combine(internal, internal) IS 'aggregate support';

CREATE FUNCTION zbox_extent_serialize(state internal) RETURNS bytea
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_extent_serialize_wrapper';
COMMENT ON FUNCTION zbox_extent_serialize(internal) IS 'aggregate support';

CREATE FUNCTION zbox_extent_deserialize(bytes bytea, state internal) RETURNS internal
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_extent_deserialize_wrapper';
COMMENT ON FUNCTION zbox_extent_deserialize(bytea, internal) IS 'aggregate support';

CREATE FUNCTION zbox_extent_final(state internal) RETURNS zbox
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_extent_final_wrapper';
COMMENT ON FUNCTION zbox_extent_final(internal) IS 'aggregate support';

CREATE AGGREGATE zbox_extent(k zkey) (
    SFUNC = zbox_extent_add_key, STYPE = internal, SSPACE = 32, FINALFUNC = zbox_extent_final,
    COMBINEFUNC = zbox_extent_combine, SERIALFUNC = zbox_extent_serialize,
    DESERIALFUNC = zbox_extent_deserialize, PARALLEL = SAFE
);
COMMENT ON AGGREGATE zbox_extent(zkey) IS 'a box around the keys, which may cross the antimeridian';

CREATE AGGREGATE zbox_extent(shape zshape) (
    SFUNC = zbox_extent_add_shape, STYPE = internal, SSPACE = 32, FINALFUNC = zbox_extent_final,
    COMBINEFUNC = zbox_extent_combine, SERIALFUNC = zbox_extent_serialize,
    DESERIALFUNC = zbox_extent_deserialize, PARALLEL = SAFE
);
COMMENT ON AGGREGATE zbox_extent(zshape) IS 'a box around the shapes, which may cross the antimeridian';

CREATE FUNCTION zshape_line_add(state internal, k zkey) RETURNS internal
    IMMUTABLE PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_line_add_wrapper';
COMMENT ON FUNCTION zshape_line_add(internal, zkey) IS 'aggregate support';

CREATE FUNCTION zshape_line_final(state internal) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_line_final_wrapper';
COMMENT ON FUNCTION zshape_line_final(internal) IS 'aggregate support';

CREATE AGGREGATE zshape_line(k zkey) (
    SFUNC = zshape_line_add, STYPE = internal, FINALFUNC = zshape_line_final, PARALLEL = RESTRICTED
);
COMMENT ON AGGREGATE zshape_line(zkey) IS 'a line through the keys, in the order of its ORDER BY';

CREATE FUNCTION zkey_azimuth(a zkey, b zkey) RETURNS float8
    IMMUTABLE STRICT PARALLEL SAFE COST 100
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_azimuth_wrapper';
COMMENT ON FUNCTION zkey_azimuth(zkey, zkey) IS 'degrees clockwise from north, from a towards b';

CREATE FUNCTION zkey_project(k zkey, meters float8, azimuth float8) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE COST 100
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_project_wrapper';
COMMENT ON FUNCTION zkey_project(zkey, float8, float8) IS 'the place at a distance and an azimuth from k';

CREATE FUNCTION zshape_length(shape zshape) RETURNS float8
    IMMUTABLE STRICT PARALLEL SAFE COST 1000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_length_wrapper';
COMMENT ON FUNCTION zshape_length(zshape) IS 'metres along the lines of a shape, on WGS84';

CREATE FUNCTION zshape_area(shape zshape) RETURNS float8
    IMMUTABLE STRICT PARALLEL SAFE COST 1000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_area_wrapper';
COMMENT ON FUNCTION zshape_area(zshape) IS 'square metres of the polygons of a shape, on WGS84';

CREATE FUNCTION zshape_centroid(shape zshape) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE COST 400
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_centroid_wrapper';
COMMENT ON FUNCTION zshape_centroid(zshape) IS 'the centre of mass in longitude and latitude';

CREATE FUNCTION zshape_points(shape zshape) RETURNS SETOF zkey
    IMMUTABLE STRICT PARALLEL SAFE COST 200 ROWS 100
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_points_wrapper';
COMMENT ON FUNCTION zshape_points(zshape) IS 'the vertices, in order';

CREATE FUNCTION zshape_type(shape zshape) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE COST 100
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_type_wrapper';
COMMENT ON FUNCTION zshape_type(zshape) IS 'the GeoJSON type, such as Polygon';

CREATE FUNCTION zshape_simplify(shape zshape, meters float8) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 1000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_simplify_wrapper';
COMMENT ON FUNCTION zshape_simplify(zshape, float8) IS 'the shape with fewer vertices, within a tolerance';

CREATE FUNCTION zshape_geodesic(shape zshape, meters float8 DEFAULT 1) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 1000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_geodesic_wrapper';
COMMENT ON FUNCTION zshape_geodesic(zshape, float8) IS 'the shape with each edge following its geodesic, within a tolerance';

CREATE FUNCTION zshape_clip(shape zshape, box zbox) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 1000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_clip_wrapper';
COMMENT ON FUNCTION zshape_clip(zshape, zbox) IS 'the part of the shape that lies in the box';

CREATE FUNCTION zshape_is_valid(shape zshape) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE COST 1000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_is_valid_wrapper';
COMMENT ON FUNCTION zshape_is_valid(zshape) IS 'whether the shape is valid by the rules of the OGC';

CREATE FUNCTION zshape_invalid_reason(shape zshape) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE COST 1000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_invalid_reason_wrapper';
COMMENT ON FUNCTION zshape_invalid_reason(zshape) IS 'why and where the shape is invalid; NULL if it is valid';

CREATE FUNCTION zcell_cover(region zcircle, bits integer) RETURNS zcell[]
    IMMUTABLE STRICT PARALLEL SAFE COST 1000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_cover_circle_wrapper';
COMMENT ON FUNCTION zcell_cover(zcircle, integer) IS 'the cells of this length that may hold a key of the circle';

CREATE FUNCTION zcell_cover(region zbox, bits integer) RETURNS zcell[]
    IMMUTABLE STRICT PARALLEL SAFE COST 1000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_cover_box_wrapper';
COMMENT ON FUNCTION zcell_cover(zbox, integer) IS 'the cells of this length that may hold a key of the box';

CREATE FUNCTION zcell_cover(region zshape, bits integer) RETURNS zcell[]
    IMMUTABLE STRICT PARALLEL SAFE COST 1000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_cover_shape_wrapper';
COMMENT ON FUNCTION zcell_cover(zshape, integer) IS 'the cells of this length that may hold a key of the shape';

-- Web-map tiles.

CREATE FUNCTION zbox_tile(z integer, x integer, y integer, margin double precision) RETURNS zbox
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_tile_with_margin_wrapper';
COMMENT ON FUNCTION zbox_tile(integer, integer, integer, double precision) IS
    'a web-map tile, widened on each side by a fraction of its width';

CREATE FUNCTION zkey_tile(k zkey, z integer, OUT x integer, OUT y integer)
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_tile_wrapper';
COMMENT ON FUNCTION zkey_tile(zkey, integer) IS
    'the web-map tile that contains a key; NULL beyond Mercator''s latitudes';

CREATE FUNCTION ztile_mvt_add_key(
    state internal, layer text, z integer, x integer, y integer, geometry zkey, properties jsonb
) RETURNS internal
    IMMUTABLE PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'ztile_mvt_add_key_wrapper';
COMMENT ON FUNCTION ztile_mvt_add_key(internal, text, integer, integer, integer, zkey, jsonb) IS
    'adds a key to the state of ztile_mvt';

CREATE FUNCTION ztile_mvt_add_shape(
    state internal, layer text, z integer, x integer, y integer, geometry zshape, properties jsonb
) RETURNS internal
    IMMUTABLE PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'ztile_mvt_add_shape_wrapper';
COMMENT ON FUNCTION ztile_mvt_add_shape(internal, text, integer, integer, integer, zshape, jsonb) IS
    'adds a shape to the state of ztile_mvt';

CREATE FUNCTION ztile_mvt_final(state internal) RETURNS bytea
    IMMUTABLE PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'ztile_mvt_final_wrapper';
COMMENT ON FUNCTION ztile_mvt_final(internal) IS 'the result of ztile_mvt';

CREATE AGGREGATE ztile_mvt(
    layer text, z integer, x integer, y integer, geometry zkey, properties jsonb
) (SFUNC = ztile_mvt_add_key, STYPE = internal, FINALFUNC = ztile_mvt_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE ztile_mvt(text, integer, integer, integer, zkey, jsonb) IS
    'one layer of a Mapbox Vector Tile, from keys';

CREATE AGGREGATE ztile_mvt(
    layer text, z integer, x integer, y integer, geometry zshape, properties jsonb
) (SFUNC = ztile_mvt_add_shape, STYPE = internal, FINALFUNC = ztile_mvt_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE ztile_mvt(text, integer, integer, integer, zshape, jsonb) IS
    'one layer of a Mapbox Vector Tile, from shapes';

CREATE FUNCTION ztile_mvt_add_key(
    state internal, layer text, z integer, x integer, y integer, geometry zkey, properties jsonb, id bigint
) RETURNS internal
    IMMUTABLE PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'ztile_mvt_add_key_with_id_wrapper';
COMMENT ON FUNCTION ztile_mvt_add_key(internal, text, integer, integer, integer, zkey, jsonb, bigint) IS
    'adds a key and its id to the state of ztile_mvt';

CREATE AGGREGATE ztile_mvt(
    layer text, z integer, x integer, y integer, geometry zkey, properties jsonb, id bigint
) (SFUNC = ztile_mvt_add_key, STYPE = internal, FINALFUNC = ztile_mvt_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE ztile_mvt(text, integer, integer, integer, zkey, jsonb, bigint) IS
    'one layer of a Mapbox Vector Tile, from keys with ids';

CREATE FUNCTION ztile_mvt_add_shape(
    state internal, layer text, z integer, x integer, y integer, geometry zshape, properties jsonb, id bigint
) RETURNS internal
    IMMUTABLE PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'ztile_mvt_add_shape_with_id_wrapper';
COMMENT ON FUNCTION ztile_mvt_add_shape(internal, text, integer, integer, integer, zshape, jsonb, bigint) IS
    'adds a shape and its id to the state of ztile_mvt';

CREATE AGGREGATE ztile_mvt(
    layer text, z integer, x integer, y integer, geometry zshape, properties jsonb, id bigint
) (SFUNC = ztile_mvt_add_shape, STYPE = internal, FINALFUNC = ztile_mvt_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE ztile_mvt(text, integer, integer, integer, zshape, jsonb, bigint) IS
    'one layer of a Mapbox Vector Tile, from shapes with ids';

-- Serves PostGIS's own queries. Nothing here needs PostGIS: both of its types cast to bytea.

-- The support function loads the library while any query on the indexed table is planned.
CREATE FUNCTION zkey_postgis(value bytea, srid integer DEFAULT 4326) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_postgis_wrapper';
COMMENT ON FUNCTION zkey_postgis(bytea, integer) IS
    'the key under which an index keeps a PostGIS geometry or geography';

CREATE FUNCTION geoprefix_postgis_bound(
    n integer, question integer, on_globe boolean, srid integer, other bytea, distance float8
) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'bound_of_postgis_wrapper';
COMMENT ON FUNCTION geoprefix_postgis_bound(integer, integer, boolean, integer, bytea, float8) IS
    'planner support for a PostGIS predicate in an OR';

-- It runs with the caller's rights, so privileges and row security decide what it samples.
CREATE FUNCTION geoprefix_advice()
    RETURNS TABLE (table_name regclass, column_name name, share_of_points real, statement text)
    STABLE LANGUAGE plpgsql ROWS 10
    SET search_path = pg_catalog, pg_temp SET row_security = on SET jit = off
AS $$
DECLARE
    sampled_pages constant float8 := 100;
    key_function constant text :=
        (SELECT format('%s.zkey_postgis', extnamespace::regnamespace)
         FROM pg_extension WHERE extname = 'geoprefix');
    candidate record;
    srid integer;
BEGIN
    FOR candidate IN
        -- PostGIS's two types, and the domains over them.
        WITH RECURSIVE spatial (type, base, home, is_geography) AS (
            SELECT t.oid, t.oid::regtype, t.typnamespace::regnamespace, prosrc = 'geography_in'
            FROM pg_type t JOIN pg_proc p ON p.oid = typinput
            WHERE prosrc IN ('LWGEOM_in', 'geography_in') AND probin ~ '(^|/)postgis-3([.][^/]*)?$'
            UNION ALL
            SELECT t.oid, base, home, is_geography FROM spatial JOIN pg_type t ON typbasetype = type
        ), readable AS (
            SELECT c.oid::regclass AS relation, relkind, attname, base, home, is_geography
            FROM spatial JOIN pg_attribute ON atttypid = type JOIN pg_class c ON c.oid = attrelid
            WHERE relkind IN ('r', 'p', 'm') AND relispopulated AND relpersistence <> 't'
              AND has_schema_privilege(relnamespace, 'USAGE')
              AND has_column_privilege(c.oid, attnum, 'SELECT')
        )
        -- A partition is sampled together with the others, through its parent.
        SELECT * FROM readable r
        WHERE NOT EXISTS (
            SELECT FROM pg_partition_ancestors(r.relation) above JOIN readable p ON p.relation = relid
            WHERE relid <> r.relation AND p.attname = r.attname)
        ORDER BY relation::text, attname
    LOOP
        column_name := candidate.attname;
        BEGIN
            -- The commonest SRID among the points that would get keys. No point takes 100 bytes,
            -- so a larger value is counted without being read.
            EXECUTE format(
                $sample$
                SELECT srid, count(*) / sum(count(*)) OVER () FROM (
                    SELECT CASE WHEN pg_column_size(value) > 100 THEN NULL
                                WHEN %1$s(value::bytea, %2$s.st_srid(value))::text <> '(180,90)'
                                THEN %2$s.st_srid(value) END
                    FROM (SELECT t.%3$I::%4$s FROM %5$s %6$s t TABLESAMPLE SYSTEM ($1) REPEATABLE (0)
                          WHERE t.%3$I IS NOT NULL LIMIT 30000) sampled (value)
                ) placed (srid) GROUP BY srid ORDER BY 2 DESC LIMIT 1
                $sample$,
                key_function, candidate.home, column_name, candidate.base,
                CASE WHEN candidate.relkind <> 'p' THEN 'ONLY' END, candidate.relation)
            INTO srid, share_of_points
            USING (SELECT 100 * sampled_pages / greatest(
                       sampled_pages, sum(pg_relation_size(relid)) / current_setting('block_size')::int)
                   FROM (SELECT relid FROM pg_partition_tree(candidate.relation)
                         UNION SELECT candidate.relation) parts);
        EXCEPTION WHEN OTHERS THEN
            -- A policy may raise an error, and that should not hide the other tables.
            RAISE WARNING 'could not sample column % of %: %',
                quote_ident(column_name), candidate.relation, SQLERRM;
            CONTINUE;
        END;
        CONTINUE WHEN srid IS NULL OR share_of_points <= 0.5
            OR (candidate.is_geography AND srid <> 4326);

        -- A partitioned table can't be indexed concurrently. Its partitions come first, and its own
        -- statement then adopts their indexes, provided that those have the key and nothing else.
        FOR table_name, statement IN
            WITH parts AS (
                SELECT relid FROM pg_partition_tree(candidate.relation) WHERE isleaf
                UNION SELECT candidate.relation
            ), indexed AS (
                SELECT relid FROM parts JOIN pg_index ON indrelid = relid,
                    generate_series(1, indnkeyatts) n, pg_get_indexdef(indexrelid, n, false) key
                WHERE indisvalid AND starts_with(key, key_function || '(')
                  -- As in zkey_postgis((location)::bytea, 4269).
                  AND starts_with(regexp_replace(substr(key, length(key_function) + 1),
                                                 '^[(](value => )?[(]*', ''),
                                  quote_ident(column_name) || ')::')
                  AND coalesce(substring(key FROM ' ([0-9]+)[)]$'), '4326') = srid::text
                  AND (relid = candidate.relation OR (indnatts = 1 AND indpred IS NULL))
            )
            SELECT relid, format('CREATE INDEX %sON %s (%s(%I%s));',
                                 CASE WHEN relkind <> 'p' THEN 'CONCURRENTLY ' END, relid,
                                 key_function, column_name, ', ' || nullif(srid, 4326))
            FROM parts JOIN pg_class c ON c.oid = relid
            WHERE relkind <> 'f' AND has_schema_privilege(relnamespace, 'USAGE')
              AND NOT EXISTS (SELECT FROM indexed i WHERE i.relid IN (c.oid, candidate.relation))
            ORDER BY relkind = 'p', relid::text
        LOOP
            RETURN NEXT;
        END LOOP;
    END LOOP;
END $$;
COMMENT ON FUNCTION geoprefix_advice() IS
    'the PostGIS columns of points that have no index on zkey_postgis, and the statements to add one';

-- How two shapes lie, and shapes that are made from others. An overload of an existing name would
-- capture untyped arguments, so these have names of their own.
CREATE FUNCTION zshape_overlaps(a zshape, b zshape) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE COST 400 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_overlaps_wrapper';
COMMENT ON FUNCTION zshape_overlaps(zshape, zshape) IS
    'whether the shapes share part of their interiors, and neither contains the other; indexed';

CREATE FUNCTION zshape_touches(a zshape, b zshape) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE COST 400 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_touches_wrapper';
COMMENT ON FUNCTION zshape_touches(zshape, zshape) IS 'whether the shapes meet only at their boundaries; indexed';

CREATE FUNCTION zshape_separation(a zshape, b zshape) RETURNS float8
    IMMUTABLE STRICT PARALLEL SAFE COST 2000 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_separation_wrapper';
COMMENT ON FUNCTION zshape_separation(zshape, zshape) IS
    'the least geodesic metres on WGS84 between the shapes; NULL if one is empty';

CREATE FUNCTION zshape_within_distance(a zshape, b zshape, meters float8) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE COST 1000 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_within_distance_wrapper';
COMMENT ON FUNCTION zshape_within_distance(zshape, zshape, float8) IS
    'whether zshape_separation(a, b) <= meters; indexed';

CREATE FUNCTION geoprefix_reach(shape zshape, meters float8) RETURNS zbox
    IMMUTABLE STRICT PARALLEL SAFE COST 100
    LANGUAGE c AS 'MODULE_PATHNAME', 'box_within_distance_wrapper';
COMMENT ON FUNCTION geoprefix_reach(zshape, float8) IS 'index support for zshape_within_distance';

CREATE FUNCTION zshape_intersection(a zshape, b zshape) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 4000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_intersection_wrapper';
COMMENT ON FUNCTION zshape_intersection(zshape, zshape) IS 'the part of a that is inside the polygons b';

CREATE FUNCTION zshape_difference(a zshape, b zshape) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 4000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_difference_wrapper';
COMMENT ON FUNCTION zshape_difference(zshape, zshape) IS 'the part of a that is outside the polygons b';

CREATE FUNCTION zshape_union(a zshape, b zshape) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 4000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_union_wrapper';
COMMENT ON FUNCTION zshape_union(zshape, zshape) IS 'the polygons of both shapes, merged';

CREATE FUNCTION zshape_union_add(state internal, shape zshape) RETURNS internal
    IMMUTABLE PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_union_add_wrapper';
COMMENT ON FUNCTION zshape_union_add(internal, zshape) IS 'aggregate support';

CREATE FUNCTION zshape_union_final(state internal) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 4000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_union_final_wrapper';
COMMENT ON FUNCTION zshape_union_final(internal) IS 'aggregate support';

CREATE AGGREGATE zshape_union(shape zshape) (
    SFUNC = zshape_union_add, STYPE = internal, FINALFUNC = zshape_union_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE zshape_union(zshape) IS 'the polygons of all the shapes, merged';

CREATE FUNCTION zshape_buffer(shape zshape, meters float8) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 10000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_buffer_wrapper';
COMMENT ON FUNCTION zshape_buffer(zshape, float8) IS
    'what is within a distance of the shape; a negative one shrinks polygons';

CREATE FUNCTION zshape_make_valid(shape zshape) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 2000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_make_valid_wrapper';
COMMENT ON FUNCTION zshape_make_valid(zshape) IS 'a valid shape that covers the same places';

CREATE FUNCTION zshape_convex_hull(shape zshape) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 1000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_convex_hull_wrapper';
COMMENT ON FUNCTION zshape_convex_hull(zshape) IS 'the smallest convex shape that contains the shape';

CREATE FUNCTION zshape_parts(shape zshape) RETURNS SETOF zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 200 ROWS 10
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_parts_wrapper';
COMMENT ON FUNCTION zshape_parts(zshape) IS 'each point, line and polygon, in order';

CREATE FUNCTION zshape_collect_add_key(state internal, k zkey) RETURNS internal
    IMMUTABLE PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_collect_add_key_wrapper';
COMMENT ON FUNCTION zshape_collect_add_key(internal, zkey) IS 'aggregate support';

CREATE FUNCTION zshape_collect_add_shape(state internal, shape zshape) RETURNS internal
    IMMUTABLE PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_collect_add_shape_wrapper';
COMMENT ON FUNCTION zshape_collect_add_shape(internal, zshape) IS 'aggregate support';

CREATE FUNCTION zshape_collect_final(state internal) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_collect_final_wrapper';
COMMENT ON FUNCTION zshape_collect_final(internal) IS 'aggregate support';

CREATE AGGREGATE zshape_collect(k zkey) (
    SFUNC = zshape_collect_add_key, STYPE = internal, FINALFUNC = zshape_collect_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE zshape_collect(zkey) IS 'the keys as one shape';

CREATE AGGREGATE zshape_collect(shape zshape) (
    SFUNC = zshape_collect_add_shape, STYPE = internal, FINALFUNC = zshape_collect_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE zshape_collect(zshape) IS 'the parts of all the shapes as one, unmerged';

CREATE FUNCTION zshape_line(a zkey, b zkey) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 100
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_line_between_wrapper';
COMMENT ON FUNCTION zshape_line(zkey, zkey) IS 'the line from a to b, the short way round';

CREATE FUNCTION zshape_interpolate(line zshape, meters float8) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE COST 400
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_interpolate_wrapper';
COMMENT ON FUNCTION zshape_interpolate(zshape, float8) IS 'the place so many metres along a line';

CREATE FUNCTION zshape_substring(line zshape, from_meters float8, to_meters float8) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 1000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_substring_wrapper';
COMMENT ON FUNCTION zshape_substring(zshape, float8, float8) IS
    'the stretch of a line between two distances from its start';
