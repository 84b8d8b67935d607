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
