-- Serves PostGIS's own queries. Nothing here needs PostGIS: both of its types cast to bytea.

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
