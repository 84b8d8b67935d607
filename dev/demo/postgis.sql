\echo
-- The other way in: an application that already uses PostGIS, with its usual GiST index.
CREATE EXTENSION postgis;
CREATE TABLE cities AS SELECT id, name, ST_Point(lon, lat)::geography AS location FROM places;
CREATE INDEX ON cities USING gist (location);
VACUUM ANALYZE cities;
SET jit = off;  -- Compiling this query would only make PostGIS look slower.

-- Which cities are farthest from their nearest neighbour?
PREPARE loneliest AS
SELECT a.name, b.name AS nearest, round(ST_Distance(a.location, b.location) / 1000) AS km
FROM cities a, LATERAL (SELECT * FROM cities WHERE id <> a.id ORDER BY location <-> a.location LIMIT 1) b
ORDER BY km DESC LIMIT 3;
\timing on
EXECUTE loneliest;
\timing off

-- One index is the whole migration. The same query gives the same rows.
CREATE INDEX ON cities (zkey_postgis(location));
ANALYZE cities;
\timing on
EXECUTE loneliest;
\timing off
