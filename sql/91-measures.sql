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
