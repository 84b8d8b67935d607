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
