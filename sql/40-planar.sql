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
