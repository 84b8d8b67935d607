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
