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
