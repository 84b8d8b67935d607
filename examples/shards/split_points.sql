-- Cuts the curve into ranges of equal weight, for key_range(lo, hi). `sample` is a query that gives
-- a key and a weight: 1 to balance rows, or a count of requests to balance load.
-- A place is never cut, so one that outweighs a whole range gives fewer ranges.
CREATE FUNCTION balanced_ranges(sample text, parts integer) RETURNS TABLE (n bigint, lo zkey, hi zkey)
LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY EXECUTE format($f$
        WITH places AS (
            SELECT at, sum(weight)::numeric AS weight FROM (%s) sample (at, weight)
            WHERE at IS NOT NULL AND weight > 0 GROUP BY at
        ), shares AS (
            SELECT at, div($1 * (sum(weight) OVER (ORDER BY at) - weight), sum(weight) OVER ()) AS part
            FROM places
        ), starts AS (
            SELECT NULL::zkey AS lo UNION ALL SELECT min(at) FROM shares WHERE part > 0 GROUP BY part
        )
        SELECT row_number() OVER curve, lo, lead(lo) OVER curve
        FROM starts WINDOW curve AS (ORDER BY lo NULLS FIRST)
    $f$, sample) USING parts;
END
$$;
