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
