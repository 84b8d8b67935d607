-- Updates geoprefix 0.1.0 to 0.2.0. No stored value or index changes.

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

CREATE TYPE zcircle (
    INPUT = zcircle_in, OUTPUT = zcircle_out, RECEIVE = zcircle_recv, SEND = zcircle_send,
    LIKE = uuid, CATEGORY = 'z'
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
COMMENT ON FUNCTION zshape_length(zshape) IS 'geodesic metres along the lines of a shape';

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

-- A query that only groups by cell has no predicate, so this is what loads the library in time for
-- the planner to be offered aggregates from the index.
ALTER FUNCTION zcell(zkey, integer) SUPPORT geoprefix_support;

-- Statistics for columns of regions: the usual ones, and a sample of bounding boxes.

CREATE FUNCTION zshape_analyze(internal) RETURNS boolean
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_analyze_wrapper';
COMMENT ON FUNCTION zshape_analyze(internal) IS 'gathers a sample of bounding boxes for zshape';
ALTER TYPE zshape SET (ANALYZE = zshape_analyze);

CREATE FUNCTION zcircle_analyze(internal) RETURNS boolean
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_analyze_wrapper';
COMMENT ON FUNCTION zcircle_analyze(internal) IS 'gathers a sample of bounding boxes for zcircle';
ALTER TYPE zcircle SET (ANALYZE = zcircle_analyze);

CREATE FUNCTION zbox_analyze(internal) RETURNS boolean
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_analyze_wrapper';
COMMENT ON FUNCTION zbox_analyze(internal) IS 'gathers a sample of bounding boxes for zbox';
ALTER TYPE zbox SET (ANALYZE = zbox_analyze);

CREATE FUNCTION zcell_analyze(internal) RETURNS boolean
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'zcell_analyze_wrapper';
COMMENT ON FUNCTION zcell_analyze(internal) IS 'gathers a sample of bounding boxes for zcell';
ALTER TYPE zcell SET (ANALYZE = zcell_analyze);
