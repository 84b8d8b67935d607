-- Four ways to find the points within a radius on a 64 x 64 km plane, and how much each reads.
-- Run it with psql -f examples/grain.sql, or with \i ../examples/grain.sql in make psql.
BEGIN;
CREATE SCHEMA grain;
CREATE EXTENSION IF NOT EXISTS geoprefix SCHEMA grain;
SELECT set_config('search_path', 'grain, ' || extnamespace::regnamespace, true), setseed(0.25)
FROM pg_extension WHERE extname = 'geoprefix' \gset grain_
SET LOCAL jit = off;
\set extent '''(0,0),(64,64)''::box'

-- Three points in four lie about one of 16 towns. Queries start where the points are.
CREATE TABLE towns AS
SELECT town, point(8 + 48 * random(), 8 + 48 * random()) AS center, 1 + 6 * random() AS reach
FROM generate_series(0, 15) town;

CREATE TABLE points AS
SELECT id, CASE WHEN id % 4 = 0 THEN point(64 * random(), 64 * random())
                ELSE center + point(reach * (random() - random()), reach * (random() - random()))
           END AS p
FROM generate_series(1, 120000) id JOIN towns ON town = id / 4 % 16
ORDER BY id;

CREATE TABLE queries AS SELECT p AS center FROM points WHERE id <= 100;

-- A bucket's grain is fixed when its index is built, so it must suit the largest radius: 1 km.
CREATE FUNCTION bucket(p point) RETURNS integer IMMUTABLE LANGUAGE sql
    AS 'SELECT floor(p[0])::integer * 100 + floor(p[1])::integer';
CREATE INDEX by_bucket ON points (bucket(p));
CREATE INDEX by_key ON points (zkey_planar(p, :extent));
ANALYZE points, queries;

-- Neighbours wrap around in x, as longitude does, and this plane doesn't.
CREATE FUNCTION block(home zcell) RETURNS SETOF zcell IMMUTABLE LANGUAGE sql AS $$
    SELECT home
    UNION ALL
    SELECT cell FROM zcell_neighbors(home) cell
    WHERE abs(zkey_lon(zcell_center(cell)) - zkey_lon(zcell_center(home))) < 180
$$;

-- The scan drops its misses inside the index, so only EXPLAIN can count them.
CREATE FUNCTION cover(radius float8, extent box, OUT candidates bigint, OUT matches bigint)
LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
    search text := format(
        'SELECT count(*) FROM queries JOIN points ON zkey_planar_dwithin(p, center, %L, %L)',
        radius, extent);
BEGIN
    EXECUTE search INTO matches;
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || search INTO plan;
    candidates := jsonb_path_query_first(plan, 'strict $.**.Candidates');
END
$$;

-- Candidates and matches are means per query.
SELECT radius AS radius_km, method,
       round(index_bytes / (SELECT count(*)::numeric FROM points), 1) AS index_bytes_per_row,
       round(candidates / (SELECT count(*)::numeric FROM queries), 2) AS candidates,
       round(matches / (SELECT count(*)::numeric FROM queries), 2) AS matches
FROM unnest('{1, 0.25}'::float8[]) radius,
     -- The finest cell that is a radius wide; any finer and the block would miss matches.
     LATERAL (SELECT 2 * floor(log(2, 64 / radius::numeric))::integer) grain (bits),
     LATERAL (
         SELECT 1, 'flat scan', 0, count(*), count(*) FILTER (WHERE p <-> center <= radius)
         FROM queries, points
         UNION ALL
         SELECT 2, 'bucket, 3 x 3 cells of 1 km', pg_relation_size('by_bucket'),
                count(*), count(*) FILTER (WHERE p <-> center <= radius)
         FROM queries, generate_series(-1, 1) dx, generate_series(-1, 1) dy, points
         WHERE bucket(p) = bucket(center) + dx * 100 + dy
         UNION ALL
         SELECT 3, format('key, 3 x 3 cells of %s bits', bits), pg_relation_size('by_key'),
                count(*), count(*) FILTER (WHERE p <-> center <= radius)
         FROM queries, block(zcell(zkey_planar(center, :extent), bits)) cell, points
         WHERE zkey_planar(p, :extent) <@ cell
         UNION ALL
         SELECT 4, 'key, zkey_planar_dwithin', pg_relation_size('by_key'), candidates, matches
         FROM cover(radius, :extent)
     ) methods (place, method, index_bytes, candidates, matches)
ORDER BY radius DESC, place;

SET LOCAL client_min_messages = warning;
DROP SCHEMA grain CASCADE;
COMMIT;
