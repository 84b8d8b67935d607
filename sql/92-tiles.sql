-- Web-map tiles.

CREATE FUNCTION zbox_tile(z integer, x integer, y integer, margin double precision) RETURNS zbox
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_tile_with_margin_wrapper';
COMMENT ON FUNCTION zbox_tile(integer, integer, integer, double precision) IS
    'a web-map tile, widened on each side by a fraction of its width';

CREATE FUNCTION zkey_tile(k zkey, z integer, OUT x integer, OUT y integer)
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_tile_wrapper';
COMMENT ON FUNCTION zkey_tile(zkey, integer) IS
    'the web-map tile that contains a key; NULL beyond Mercator''s latitudes';

CREATE FUNCTION ztile_mvt_add_key(
    state internal, layer text, z integer, x integer, y integer, geometry zkey, properties jsonb
) RETURNS internal
    IMMUTABLE PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'ztile_mvt_add_key_wrapper';
COMMENT ON FUNCTION ztile_mvt_add_key(internal, text, integer, integer, integer, zkey, jsonb) IS
    'adds a key to the state of ztile_mvt';

CREATE FUNCTION ztile_mvt_add_shape(
    state internal, layer text, z integer, x integer, y integer, geometry zshape, properties jsonb
) RETURNS internal
    IMMUTABLE PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'ztile_mvt_add_shape_wrapper';
COMMENT ON FUNCTION ztile_mvt_add_shape(internal, text, integer, integer, integer, zshape, jsonb) IS
    'adds a shape to the state of ztile_mvt';

CREATE FUNCTION ztile_mvt_final(state internal) RETURNS bytea
    IMMUTABLE PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'ztile_mvt_final_wrapper';
COMMENT ON FUNCTION ztile_mvt_final(internal) IS 'the result of ztile_mvt';

CREATE AGGREGATE ztile_mvt(
    layer text, z integer, x integer, y integer, geometry zkey, properties jsonb
) (SFUNC = ztile_mvt_add_key, STYPE = internal, FINALFUNC = ztile_mvt_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE ztile_mvt(text, integer, integer, integer, zkey, jsonb) IS
    'one layer of a Mapbox Vector Tile, from keys';

CREATE AGGREGATE ztile_mvt(
    layer text, z integer, x integer, y integer, geometry zshape, properties jsonb
) (SFUNC = ztile_mvt_add_shape, STYPE = internal, FINALFUNC = ztile_mvt_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE ztile_mvt(text, integer, integer, integer, zshape, jsonb) IS
    'one layer of a Mapbox Vector Tile, from shapes';

CREATE FUNCTION ztile_mvt_add_key(
    state internal, layer text, z integer, x integer, y integer, geometry zkey, properties jsonb, id bigint
) RETURNS internal
    IMMUTABLE PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'ztile_mvt_add_key_with_id_wrapper';
COMMENT ON FUNCTION ztile_mvt_add_key(internal, text, integer, integer, integer, zkey, jsonb, bigint) IS
    'adds a key and its id to the state of ztile_mvt';

CREATE AGGREGATE ztile_mvt(
    layer text, z integer, x integer, y integer, geometry zkey, properties jsonb, id bigint
) (SFUNC = ztile_mvt_add_key, STYPE = internal, FINALFUNC = ztile_mvt_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE ztile_mvt(text, integer, integer, integer, zkey, jsonb, bigint) IS
    'one layer of a Mapbox Vector Tile, from keys with ids';

CREATE FUNCTION ztile_mvt_add_shape(
    state internal, layer text, z integer, x integer, y integer, geometry zshape, properties jsonb, id bigint
) RETURNS internal
    IMMUTABLE PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'ztile_mvt_add_shape_with_id_wrapper';
COMMENT ON FUNCTION ztile_mvt_add_shape(internal, text, integer, integer, integer, zshape, jsonb, bigint) IS
    'adds a shape and its id to the state of ztile_mvt';

CREATE AGGREGATE ztile_mvt(
    layer text, z integer, x integer, y integer, geometry zshape, properties jsonb, id bigint
) (SFUNC = ztile_mvt_add_shape, STYPE = internal, FINALFUNC = ztile_mvt_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE ztile_mvt(text, integer, integer, integer, zshape, jsonb, bigint) IS
    'one layer of a Mapbox Vector Tile, from shapes with ids';
