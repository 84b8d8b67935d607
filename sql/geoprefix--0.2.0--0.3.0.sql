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
