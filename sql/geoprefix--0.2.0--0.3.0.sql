-- Updates geoprefix 0.2.0 to 0.3.0. No stored value changes its format.

CREATE FUNCTION zshape_geodesic(shape zshape, meters float8 DEFAULT 1) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 1000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_geodesic_wrapper';
COMMENT ON FUNCTION zshape_geodesic(zshape, float8) IS 'the shape with each edge following its geodesic, within a tolerance';

CREATE FUNCTION zshape_from_postgis(value anyelement) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 1000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_from_postgis_wrapper';
COMMENT ON FUNCTION zshape_from_postgis(anyelement) IS 'the same region as a PostGIS geometry or geography';

COMMENT ON FUNCTION zshape_length(zshape) IS 'metres along the lines of a shape, on WGS84';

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
