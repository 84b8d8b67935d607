CREATE TYPE zcircle;

CREATE FUNCTION zcircle_in(cstring) RETURNS zcircle
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_in_wrapper';
COMMENT ON FUNCTION zcircle_in(cstring) IS 'text input';

CREATE FUNCTION zcircle_out(zcircle) RETURNS cstring
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_out_wrapper';
COMMENT ON FUNCTION zcircle_out(zcircle) IS 'text output';

CREATE FUNCTION zcircle_recv(internal) RETURNS zcircle
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_recv_wrapper';
COMMENT ON FUNCTION zcircle_recv(internal) IS 'binary input';

CREATE FUNCTION zcircle_send(zcircle) RETURNS bytea
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_send_wrapper';
COMMENT ON FUNCTION zcircle_send(zcircle) IS 'binary output';
CREATE FUNCTION zcircle_analyze(internal) RETURNS boolean
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_analyze_wrapper';
COMMENT ON FUNCTION zcircle_analyze(internal) IS 'gathers a sample of bounding boxes for zcircle';

CREATE TYPE zcircle (
    INPUT = zcircle_in, OUTPUT = zcircle_out, RECEIVE = zcircle_recv, SEND = zcircle_send,
    ANALYZE = zcircle_analyze, LIKE = uuid, CATEGORY = 'z'
);
COMMENT ON TYPE zcircle IS 'a centre and a radius: <(lon,lat),meters>';

CREATE FUNCTION zcircle(center zkey, meters float8) RETURNS zcircle
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_new_wrapper';
COMMENT ON FUNCTION zcircle(zkey, float8) IS 'the circle with this centre and radius';

CREATE FUNCTION zcircle_center(circle zcircle) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_center_wrapper';
COMMENT ON FUNCTION zcircle_center(zcircle) IS 'the centre';

CREATE FUNCTION zcircle_radius(circle zcircle) RETURNS float8
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_radius_wrapper';
COMMENT ON FUNCTION zcircle_radius(zcircle) IS 'the radius in metres';

CREATE FUNCTION zcircle_box(circle zcircle) RETURNS zbox
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_box_wrapper';
COMMENT ON FUNCTION zcircle_box(zcircle) IS 'a box that contains the circle; NULL if it is empty';

CREATE FUNCTION zcircle_polygon(circle zcircle, segments integer DEFAULT 64) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 1000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_polygon_wrapper';
COMMENT ON FUNCTION zcircle_polygon(zcircle, integer) IS 'a polygon whose vertices are on the rim';

CREATE FUNCTION zkey_within(k zkey, circle zcircle) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE COST 8 SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_in_circle_wrapper';
COMMENT ON FUNCTION zkey_within(zkey, zcircle) IS 'k <@ circle';

CREATE FUNCTION zcircle_covers(circle zcircle, k zkey) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE COST 8 SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_holds_key_wrapper';
COMMENT ON FUNCTION zcircle_covers(zcircle, zkey) IS 'circle @> k';

CREATE FUNCTION zcircle_intersects(a zcircle, b zbox) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE COST 10 SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zcircle_meets_box_wrapper';
COMMENT ON FUNCTION zcircle_intersects(zcircle, zbox) IS 'circle && box';

CREATE FUNCTION zbox_intersects(a zbox, b zcircle) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE COST 10 SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zbox_meets_circle_wrapper';
COMMENT ON FUNCTION zbox_intersects(zbox, zcircle) IS 'box && circle';

CREATE FUNCTION zkey_ranges(circle zcircle, max_ranges integer DEFAULT 8)
    RETURNS TABLE (lo zkey, hi zkey)
    IMMUTABLE STRICT PARALLEL SAFE COST 200 ROWS 8
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_ranges_zcircle_wrapper';
COMMENT ON FUNCTION zkey_ranges(zcircle, integer) IS
    'sorted, disjoint, inclusive ranges that hold every key of a circle';

CREATE FUNCTION geoprefix_bound(n integer, circle zcircle) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'bound_of_zcircle_wrapper';
COMMENT ON FUNCTION geoprefix_bound(integer, zcircle) IS 'partition pruning support';

CREATE OPERATOR <@ (
    LEFTARG = zkey, RIGHTARG = zcircle, FUNCTION = zkey_within, COMMUTATOR = @>,
    RESTRICT = geoprefix_restrict, JOIN = geoprefix_join
);
COMMENT ON OPERATOR <@ (zkey, zcircle) IS 'lies in';

CREATE OPERATOR @> (
    LEFTARG = zcircle, RIGHTARG = zkey, FUNCTION = zcircle_covers, COMMUTATOR = <@,
    RESTRICT = geoprefix_restrict, JOIN = geoprefix_join
);
COMMENT ON OPERATOR @> (zcircle, zkey) IS 'holds';

CREATE OPERATOR && (
    LEFTARG = zcircle, RIGHTARG = zbox, FUNCTION = zcircle_intersects, COMMUTATOR = &&,
    RESTRICT = geoprefix_restrict, JOIN = geoprefix_join
);
COMMENT ON OPERATOR && (zcircle, zbox) IS 'meets';

CREATE OPERATOR && (
    LEFTARG = zbox, RIGHTARG = zcircle, FUNCTION = zbox_intersects, COMMUTATOR = &&,
    RESTRICT = geoprefix_restrict, JOIN = geoprefix_join
);
COMMENT ON OPERATOR && (zbox, zcircle) IS 'meets';

-- Equal circles have equal bytes, which sort by centre and then by radius. So they compare and hash
-- with the code of uuid, which has 16 bytes too.
DO $$
DECLARE
    op record;
BEGIN
    FOR op IN SELECT * FROM (VALUES
        ('eq', '=', '=', '<>', 'eq', ', HASHES, MERGES', 'equal'),
        ('ne', '<>', '<>', '=', 'neq', '', 'not equal'),
        ('lt', '<', '>', '>=', 'scalarlt', '', 'sorts before'),
        ('le', '<=', '>=', '>', 'scalarle', '', 'sorts before or is equal'),
        ('gt', '>', '<', '<=', 'scalargt', '', 'sorts after'),
        ('ge', '>=', '<=', '<', 'scalarge', '', 'sorts after or is equal')
    ) AS operators (name, symbol, commutator, negator, estimator, options, meaning) LOOP
        EXECUTE pg_catalog.format($f$
            CREATE FUNCTION zcircle_%1$s(a zcircle, b zcircle) RETURNS boolean
                IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT geoprefix_as_operator
                LANGUAGE internal AS 'uuid_%1$s';
            COMMENT ON FUNCTION zcircle_%1$s(zcircle, zcircle) IS %7$L;
            CREATE OPERATOR %2$s (
                LEFTARG = zcircle, RIGHTARG = zcircle, FUNCTION = zcircle_%1$s, COMMUTATOR = %3$s,
                NEGATOR = %4$s, RESTRICT = %5$ssel, JOIN = %5$sjoinsel %6$s
            );
            COMMENT ON OPERATOR %2$s (zcircle, zcircle) IS %7$L;
        $f$, op.name, op.symbol, op.commutator, op.negator, op.estimator, op.options, op.meaning);
    END LOOP;
END
$$;

CREATE FUNCTION zcircle_cmp(zcircle, zcircle) RETURNS integer
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE internal AS 'uuid_cmp';
COMMENT ON FUNCTION zcircle_cmp(zcircle, zcircle) IS 'B-tree comparison';

CREATE FUNCTION zcircle_hash(zcircle) RETURNS integer
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE internal AS 'uuid_hash';
COMMENT ON FUNCTION zcircle_hash(zcircle) IS 'hash';

CREATE FUNCTION zcircle_hash_extended(zcircle, bigint) RETURNS bigint
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE internal AS 'uuid_hash_extended';
COMMENT ON FUNCTION zcircle_hash_extended(zcircle, bigint) IS 'hash with a seed';

CREATE OPERATOR CLASS zcircle_ops DEFAULT FOR TYPE zcircle USING btree AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 zcircle_cmp(zcircle, zcircle),
    FUNCTION 2 pg_catalog.uuid_sortsupport(internal),
    FUNCTION 4 pg_catalog.btequalimage(oid);
COMMENT ON OPERATOR CLASS zcircle_ops USING btree IS 'sort order of zcircle';
COMMENT ON OPERATOR FAMILY zcircle_ops USING btree IS 'sort order of zcircle';

CREATE OPERATOR CLASS zcircle_ops DEFAULT FOR TYPE zcircle USING hash AS
    OPERATOR 1 =,
    FUNCTION 1 zcircle_hash(zcircle),
    FUNCTION 2 zcircle_hash_extended(zcircle, bigint);
COMMENT ON OPERATOR CLASS zcircle_ops USING hash IS 'hashing of zcircle';
COMMENT ON OPERATOR FAMILY zcircle_ops USING hash IS 'hashing of zcircle';
