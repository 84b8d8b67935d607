\echo
-- Within 4 km of the centre of Berlin. Longitude comes first, and lengths are metres.
SELECT name, at, round(at <-> zkey(13.405, 52.52)) AS meters
FROM places WHERE zkey_dwithin(at, zkey(13.405, 52.52), 4000)
ORDER BY meters;

-- The biggest cities within 500 km of Tokyo.
SELECT name, population, round((at <-> zkey(139.69, 35.69)) / 1000) AS km
FROM places WHERE zkey_dwithin(at, zkey(139.69, 35.69), 500000)
ORDER BY population DESC LIMIT 5;

-- A circle in Fiji that crosses the antimeridian.
SELECT name, at, round((at <-> zkey(180, -17.5)) / 1000) AS km
FROM places WHERE zkey_dwithin(at, zkey(180, -17.5), 160000)
ORDER BY km;

-- The scan searches a few key ranges and tests each candidate in the index.
EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF)
SELECT name FROM places WHERE zkey_dwithin(at, zkey(13.405, 52.52), 4000);
