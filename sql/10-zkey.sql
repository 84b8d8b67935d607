-- Hooks that the planner and ANALYZE call. Calling one loads the library, so nothing is preloaded.
CREATE FUNCTION geoprefix_support(internal) RETURNS internal
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'geoprefix_support_wrapper';
COMMENT ON FUNCTION geoprefix_support(internal) IS 'planner support for location predicates';

CREATE FUNCTION geoprefix_restrict(internal, oid, internal, integer) RETURNS float8
    STABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'geoprefix_restrict_wrapper';
COMMENT ON FUNCTION geoprefix_restrict(internal, oid, internal, integer) IS
    'restriction selectivity of location operators';

CREATE FUNCTION geoprefix_join(internal, oid, internal, smallint, internal) RETURNS float8
    STABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'geoprefix_join_wrapper';
COMMENT ON FUNCTION geoprefix_join(internal, oid, internal, smallint, internal) IS
    'join selectivity of location operators';

CREATE FUNCTION zkey_analyze(internal) RETURNS boolean
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_analyze_wrapper';
COMMENT ON FUNCTION zkey_analyze(internal) IS 'gathers density statistics for zkey';

-- A zkey is stored and sent as a bigint, and every bigint is a valid one.
CREATE TYPE zkey;

CREATE FUNCTION zkey_in(cstring) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_in_wrapper';
CREATE FUNCTION zkey_out(zkey) RETURNS cstring
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_out_wrapper';
CREATE FUNCTION zkey_recv(internal) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_recv_wrapper';
CREATE FUNCTION zkey_send(zkey) RETURNS bytea
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE internal AS 'int8send';

CREATE TYPE zkey (
    INPUT = zkey_in, OUTPUT = zkey_out, RECEIVE = zkey_recv, SEND = zkey_send,
    ANALYZE = zkey_analyze, LIKE = int8, CATEGORY = 'z'
);
COMMENT ON TYPE zkey IS 'a place on the globe as a point on a Z-order curve: (lon,lat)';

CREATE FUNCTION zkey(lon float8, lat float8) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_new_wrapper';
COMMENT ON FUNCTION zkey(float8, float8) IS 'the key of a longitude and a latitude in degrees';

CREATE FUNCTION zkey_lon(k zkey) RETURNS float8
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_lon_wrapper';
COMMENT ON FUNCTION zkey_lon(zkey) IS 'longitude in degrees';

CREATE FUNCTION zkey_lat(k zkey) RETURNS float8
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_lat_wrapper';
COMMENT ON FUNCTION zkey_lat(zkey) IS 'latitude in degrees';

CREATE FUNCTION zkey_from_point(p point) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_from_point_wrapper';
COMMENT ON FUNCTION zkey_from_point(point) IS 'the key of a point (lon,lat)';

CREATE FUNCTION zkey_to_point(k zkey) RETURNS point
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_to_point_wrapper';
COMMENT ON FUNCTION zkey_to_point(zkey) IS 'the position as a point (lon,lat)';

CREATE CAST (point AS zkey) WITH FUNCTION zkey_from_point(point);
COMMENT ON CAST (point AS zkey) IS 'x is longitude and y is latitude';
CREATE CAST (zkey AS point) WITH FUNCTION zkey_to_point(zkey);
COMMENT ON CAST (zkey AS point) IS 'x is longitude and y is latitude';
CREATE CAST (bigint AS zkey) WITHOUT FUNCTION;
COMMENT ON CAST (bigint AS zkey) IS 'the key with this stored form';
CREATE CAST (zkey AS bigint) WITHOUT FUNCTION;
COMMENT ON CAST (zkey AS bigint) IS 'the stored form, which sorts as the key does';

CREATE FUNCTION zkey_geohash(k zkey, chars integer DEFAULT 12) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_geohash_wrapper';
COMMENT ON FUNCTION zkey_geohash(zkey, integer) IS 'the geohash, of 1 to 12 characters';

CREATE FUNCTION zkey_from_geohash(geohash text) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_from_geohash_wrapper';
COMMENT ON FUNCTION zkey_from_geohash(text) IS 'the key at the centre of a geohash';

CREATE FUNCTION zkey_geojson(k zkey) RETURNS jsonb
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_geojson_wrapper';
COMMENT ON FUNCTION zkey_geojson(zkey) IS 'the position as a GeoJSON point';

CREATE FUNCTION zkey_distance(a zkey, b zkey) RETURNS float8
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE COST 100 SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_distance_wrapper';
COMMENT ON FUNCTION zkey_distance(zkey, zkey) IS 'geodesic metres on WGS84';

CREATE OPERATOR <-> (LEFTARG = zkey, RIGHTARG = zkey, FUNCTION = zkey_distance, COMMUTATOR = <->);
COMMENT ON OPERATOR <-> (zkey, zkey) IS 'geodesic metres on WGS84';

CREATE FUNCTION zkey_dwithin(a zkey, b zkey, meters float8) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE COST 8 SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_dwithin_wrapper';
COMMENT ON FUNCTION zkey_dwithin(zkey, zkey, float8) IS 'whether a <-> b <= meters; indexed';

CREATE FUNCTION zkey_ranges(center zkey, meters float8, max_ranges integer DEFAULT 8)
    RETURNS TABLE (lo zkey, hi zkey)
    IMMUTABLE STRICT PARALLEL SAFE COST 200 ROWS 8
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_ranges_circle_wrapper';
COMMENT ON FUNCTION zkey_ranges(zkey, float8, integer) IS
    'sorted, disjoint, inclusive ranges that hold every key of a circle';
