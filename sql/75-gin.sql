CREATE FUNCTION zshape_gin_extract_value(
    zshape, internal, internal
) RETURNS internal IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_gin_extract_value_wrapper';
COMMENT ON FUNCTION zshape_gin_extract_value(
    zshape, internal, internal
) IS 'GIN support';

CREATE FUNCTION zshape_gin_extract_query(
    zshape, internal, smallint, internal, internal, internal, internal
) RETURNS internal IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_gin_extract_query_wrapper';
COMMENT ON FUNCTION zshape_gin_extract_query(
    zshape, internal, smallint, internal, internal, internal, internal
) IS 'GIN support';

CREATE FUNCTION zshape_gin_compare_partial(
    bigint, bigint, smallint, internal
) RETURNS integer IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_gin_compare_partial_wrapper';
COMMENT ON FUNCTION zshape_gin_compare_partial(
    bigint, bigint, smallint, internal
) IS 'GIN support';

CREATE FUNCTION zshape_gin_triconsistent(
    internal, smallint, zshape, integer, internal, internal, internal
) RETURNS "char" IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_gin_triconsistent_wrapper';
COMMENT ON FUNCTION zshape_gin_triconsistent(
    internal, smallint, zshape, integer, internal, internal, internal
) IS 'GIN support';

CREATE OPERATOR CLASS zshape_cells_ops DEFAULT FOR TYPE zshape USING gin AS
    OPERATOR 1 @> (zshape, zkey),
    OPERATOR 2 && (zshape, zshape),
    OPERATOR 3 @> (zshape, zshape),
    OPERATOR 4 <@ (zshape, zshape),
    OPERATOR 5 && (zshape, zbox),
    OPERATOR 6 @> (zshape, zbox),
    OPERATOR 7 <@ (zshape, zbox),
    FUNCTION 1 pg_catalog.btint8cmp(bigint, bigint),
    FUNCTION 2 zshape_gin_extract_value(zshape, internal, internal),
    FUNCTION 3 zshape_gin_extract_query(
        zshape, internal, smallint, internal, internal, internal, internal),
    FUNCTION 5 zshape_gin_compare_partial(bigint, bigint, smallint, internal),
    FUNCTION 6 zshape_gin_triconsistent(
        internal, smallint, zshape, integer, internal, internal, internal),
    STORAGE bigint;
COMMENT ON OPERATOR CLASS zshape_cells_ops USING gin IS 'the cells that cover each shape';
COMMENT ON OPERATOR FAMILY zshape_cells_ops USING gin IS 'the cells that cover each shape';
