-- Each row makes an operator and its commutator, and both are named by a function too.
DO $$
DECLARE
    op record;
BEGIN
    FOR op IN
        WITH pairs (a, symbol, b, function, commutator, commuted) AS (VALUES
            ('zkey', '<@', 'zbox', 'zkey_within', '@>', 'zbox_covers'),
            ('zkey', '<@', 'zcell', 'zkey_within', '@>', 'zcell_covers'),
            ('zcell', '<@', 'zcell', 'zcell_within', '@>', 'zcell_covers'),
            ('zkey', '<@', 'zshape', 'zkey_within', '@>', 'zshape_covers'),
            ('zshape', '<@', 'zshape', 'zshape_within', '@>', 'zshape_covers'),
            ('zshape', '<@', 'zbox', 'zshape_within', '@>', 'zbox_covers'),
            ('zbox', '<@', 'zshape', 'zbox_within', '@>', 'zshape_covers'),
            ('zshape', '&&', 'zshape', 'zshape_intersects', '&&', 'zshape_intersects'),
            ('zshape', '&&', 'zbox', 'zshape_intersects', '&&', 'zbox_intersects')
        )
        SELECT a, symbol, b, function, commutator FROM pairs
        UNION SELECT b, commutator, a, commuted, symbol FROM pairs
    LOOP
        EXECUTE pg_catalog.format($f$
            CREATE OPERATOR %2$s (
                LEFTARG = %1$s, RIGHTARG = %3$s, FUNCTION = %4$s, COMMUTATOR = %5$s,
                RESTRICT = geoprefix_restrict, JOIN = geoprefix_join
            );
            COMMENT ON OPERATOR %2$s (%1$s, %3$s) IS %6$L;
        $f$, op.a, op.symbol, op.b, op.function, op.commutator,
            CASE op.symbol WHEN '<@' THEN 'lies in' WHEN '@>' THEN 'holds' ELSE 'meets' END);
    END LOOP;
END
$$;
