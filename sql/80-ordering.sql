CREATE FUNCTION geoprefix_as_operator(internal) RETURNS internal
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'geoprefix_as_operator_wrapper';
COMMENT ON FUNCTION geoprefix_as_operator(internal) IS 'planner support for comparisons by name';

-- Each type is stored so that it compares and hashes as a built-in type does, and borrows that
-- type's code. This gives every one the six comparisons and B-tree and hash operator classes.
DO $$
DECLARE
    t record;
    op record;
BEGIN
    FOR t IN SELECT * FROM (VALUES
        ('zkey', 'int8', 'btint8cmp', 'btint8sortsupport', 'hashint8', 'hashint8extended'),
        ('zcell', 'int8', 'btint8cmp', 'btint8sortsupport', 'hashint8', 'hashint8extended'),
        ('zbox', 'uuid_', 'uuid_cmp', 'uuid_sortsupport', 'uuid_hash', 'uuid_hash_extended'),
        ('zshape', 'bytea', 'byteacmp', 'bytea_sortsupport', 'hashvarlena', 'hashvarlenaextended')
    ) AS types (name, prefix, cmp, sortsupport, hash, hash_extended) LOOP
        FOR op IN SELECT * FROM (VALUES
            ('eq', '=', '=', '<>', 'eq', ', HASHES, MERGES', 'equal'),
            ('ne', '<>', '<>', '=', 'neq', '', 'not equal'),
            ('lt', '<', '>', '>=', 'scalarlt', '', 'sorts before'),
            ('le', '<=', '>=', '>', 'scalarle', '', 'sorts before or is equal'),
            ('gt', '>', '<', '<=', 'scalargt', '', 'sorts after'),
            ('ge', '>=', '<=', '<', 'scalarge', '', 'sorts after or is equal')
        ) AS operators (name, symbol, commutator, negator, estimator, options, meaning) LOOP
            EXECUTE pg_catalog.format($f$
                CREATE FUNCTION %1$s_%3$s(a %1$s, b %1$s) RETURNS boolean
                    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT geoprefix_as_operator
                    LANGUAGE internal AS '%2$s%3$s';
                COMMENT ON FUNCTION %1$s_%3$s(%1$s, %1$s) IS %9$L;
                CREATE OPERATOR %4$s (
                    LEFTARG = %1$s, RIGHTARG = %1$s, FUNCTION = %1$s_%3$s, COMMUTATOR = %5$s,
                    NEGATOR = %6$s, RESTRICT = %7$ssel, JOIN = %7$sjoinsel %8$s
                );
                COMMENT ON OPERATOR %4$s (%1$s, %1$s) IS %9$L;
            $f$, t.name, t.prefix, op.name, op.symbol, op.commutator, op.negator, op.estimator,
                op.options, op.meaning);
        END LOOP;

        EXECUTE pg_catalog.format($f$
            CREATE FUNCTION %1$s_cmp(%1$s, %1$s) RETURNS integer
                IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE internal AS %2$L;
            CREATE FUNCTION %1$s_hash(%1$s) RETURNS integer
                IMMUTABLE STRICT PARALLEL SAFE LANGUAGE internal AS %4$L;
            CREATE FUNCTION %1$s_hash_extended(%1$s, bigint) RETURNS bigint
                IMMUTABLE STRICT PARALLEL SAFE LANGUAGE internal AS %5$L;

            CREATE OPERATOR CLASS %1$s_ops DEFAULT FOR TYPE %1$s USING btree AS
                OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
                FUNCTION 1 %1$s_cmp(%1$s, %1$s),
                FUNCTION 2 pg_catalog.%3$s(internal),
                FUNCTION 4 pg_catalog.btequalimage(oid);
            CREATE OPERATOR CLASS %1$s_ops DEFAULT FOR TYPE %1$s USING hash AS
                OPERATOR 1 =,
                FUNCTION 1 %1$s_hash(%1$s),
                FUNCTION 2 %1$s_hash_extended(%1$s, bigint);

            COMMENT ON FUNCTION %1$s_in(cstring) IS 'text input';
            COMMENT ON FUNCTION %1$s_out(%1$s) IS 'text output';
            COMMENT ON FUNCTION %1$s_recv(internal) IS 'binary input';
            COMMENT ON FUNCTION %1$s_send(%1$s) IS 'binary output';
            COMMENT ON FUNCTION %1$s_cmp(%1$s, %1$s) IS 'B-tree comparison';
            COMMENT ON FUNCTION %1$s_hash(%1$s) IS 'hash';
            COMMENT ON FUNCTION %1$s_hash_extended(%1$s, bigint) IS 'hash with a seed';
            COMMENT ON OPERATOR CLASS %1$s_ops USING btree IS 'sort order of %1$s';
            COMMENT ON OPERATOR FAMILY %1$s_ops USING btree IS 'sort order of %1$s';
            COMMENT ON OPERATOR CLASS %1$s_ops USING hash IS 'hashing of %1$s';
            COMMENT ON OPERATOR FAMILY %1$s_ops USING hash IS 'hashing of %1$s';
        $f$, t.name, t.cmp, t.sortsupport, t.hash, t.hash_extended);
    END LOOP;
END
$$;

CREATE OPERATOR CLASS zkey_minmax_ops DEFAULT FOR TYPE zkey USING brin AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 pg_catalog.brin_minmax_opcinfo(internal),
    FUNCTION 2 pg_catalog.brin_minmax_add_value(internal, internal, internal, internal),
    FUNCTION 3 pg_catalog.brin_minmax_consistent(internal, internal, internal),
    FUNCTION 4 pg_catalog.brin_minmax_union(internal, internal, internal);
COMMENT ON OPERATOR CLASS zkey_minmax_ops USING brin IS 'least and greatest key of each block range';
COMMENT ON OPERATOR FAMILY zkey_minmax_ops USING brin IS 'least and greatest key of each block range';

CREATE FUNCTION zkey_smaller(a zkey, b zkey) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE internal AS 'int8smaller';
COMMENT ON FUNCTION zkey_smaller(zkey, zkey) IS 'the earlier key on the curve';
CREATE FUNCTION zkey_larger(a zkey, b zkey) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE internal AS 'int8larger';
COMMENT ON FUNCTION zkey_larger(zkey, zkey) IS 'the later key on the curve';

CREATE AGGREGATE min(zkey) (
    SFUNC = zkey_smaller, STYPE = zkey, COMBINEFUNC = zkey_smaller, SORTOP = <, PARALLEL = SAFE
);
COMMENT ON AGGREGATE min(zkey) IS 'the first key on the curve';
CREATE AGGREGATE max(zkey) (
    SFUNC = zkey_larger, STYPE = zkey, COMBINEFUNC = zkey_larger, SORTOP = >, PARALLEL = SAFE
);
COMMENT ON AGGREGATE max(zkey) IS 'the last key on the curve';
