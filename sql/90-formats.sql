-- WKB, WKT and encoded polylines, and the conversions that go with them.

CREATE FUNCTION zkey(wkb bytea) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_from_wkb_wrapper';
COMMENT ON FUNCTION zkey(bytea) IS 'reads a point in WKB or EWKB';

CREATE CAST (bytea AS zkey) WITH FUNCTION zkey(bytea);
COMMENT ON CAST (bytea AS zkey) IS 'reads a point in WKB or EWKB';

CREATE FUNCTION zkey(geometry jsonb) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_from_jsonb_wrapper';
COMMENT ON FUNCTION zkey(jsonb) IS 'reads a GeoJSON point';

CREATE CAST (jsonb AS zkey) WITH FUNCTION zkey(jsonb);
COMMENT ON CAST (jsonb AS zkey) IS 'reads a GeoJSON point';

CREATE FUNCTION zkey(shape zshape) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_from_shape_wrapper';
COMMENT ON FUNCTION zkey(zshape) IS 'the key of a single point';

CREATE CAST (zshape AS zkey) WITH FUNCTION zkey(zshape);
COMMENT ON CAST (zshape AS zkey) IS 'the key of a single point';

CREATE FUNCTION zkey(p point) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_from_point_wrapper';
COMMENT ON FUNCTION zkey(point) IS 'the key of a point (lon,lat)';

CREATE CAST (zkey AS jsonb) WITH FUNCTION zkey_geojson(zkey);
COMMENT ON CAST (zkey AS jsonb) IS 'the key as a GeoJSON point';

CREATE FUNCTION zkey_wkb(k zkey) RETURNS bytea
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_wkb_wrapper';
COMMENT ON FUNCTION zkey_wkb(zkey) IS 'the key as a WKB point';

CREATE CAST (zkey AS bytea) WITH FUNCTION zkey_wkb(zkey);
COMMENT ON CAST (zkey AS bytea) IS 'the key as a WKB point';

CREATE FUNCTION zkey_wkt(k zkey) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_wkt_wrapper';
COMMENT ON FUNCTION zkey_wkt(zkey) IS 'the key as a WKT point';

CREATE FUNCTION zshape_from_wkb(wkb bytea) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 200
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_from_wkb_wrapper';
COMMENT ON FUNCTION zshape_from_wkb(bytea) IS 'reads WKB or EWKB';

CREATE FUNCTION zshape_from_postgis(value anyelement) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 1000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_from_postgis_wrapper';
COMMENT ON FUNCTION zshape_from_postgis(anyelement) IS 'the same region as a PostGIS geometry or geography';

-- PostGIS's geometry casts implicitly to both text and bytea, so a function zshape(bytea) beside
-- zshape(text) would make zshape(geom) ambiguous. PostgreSQL lets a cast that goes through text be
-- written as a call, so this one gives zshape(wkb) without such a function.
CREATE CAST (bytea AS zshape) WITH INOUT;
COMMENT ON CAST (bytea AS zshape) IS 'reads WKB or EWKB';

CREATE FUNCTION zshape_wkb(shape zshape) RETURNS bytea
    IMMUTABLE STRICT PARALLEL SAFE COST 200
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_wkb_wrapper';
COMMENT ON FUNCTION zshape_wkb(zshape) IS 'the shape as little-endian WKB';

CREATE CAST (zshape AS bytea) WITH FUNCTION zshape_wkb(zshape);
COMMENT ON CAST (zshape AS bytea) IS 'the shape as little-endian WKB';

CREATE FUNCTION zshape_wkt(shape zshape) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE COST 200
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_wkt_wrapper';
COMMENT ON FUNCTION zshape_wkt(zshape) IS 'the shape as WKT';

CREATE FUNCTION zshape_from_polyline(polyline text, "precision" integer DEFAULT 5) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 200
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_from_polyline_wrapper';
COMMENT ON FUNCTION zshape_from_polyline(text, integer) IS 'reads an encoded polyline';

CREATE FUNCTION zshape_polyline(shape zshape, "precision" integer DEFAULT 5) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE COST 200
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_polyline_wrapper';
COMMENT ON FUNCTION zshape_polyline(zshape, integer) IS 'a line as an encoded polyline';

CREATE OPERATOR && (
    LEFTARG = zkey, RIGHTARG = zbox, FUNCTION = zkey_within, COMMUTATOR = &&,
    RESTRICT = geoprefix_restrict, JOIN = geoprefix_join
);
COMMENT ON OPERATOR && (zkey, zbox) IS 'meets';

CREATE OPERATOR && (
    LEFTARG = zbox, RIGHTARG = zkey, FUNCTION = zbox_covers, COMMUTATOR = &&,
    RESTRICT = geoprefix_restrict, JOIN = geoprefix_join
);
COMMENT ON OPERATOR && (zbox, zkey) IS 'meets';
