-- Tiles and searches for a web map, over these tables:
--
--   places (id integer, name text, population integer, at zkey), with a B-tree on at
--   countries (name text, shape zshape), with a GiST index on shape
--   rivers (name text, shape zshape), with the same

-- The places of one tile, clustered by cell. A tile is eight cells wide at every zoom.
--
-- Cells don't line up with tiles, so this reads past the tile's edges to count whole cells, and
-- keeps the clusters whose centre is in the tile. No cluster is split or repeated at a seam.
CREATE FUNCTION map_clusters(z integer, x integer, y integer)
RETURNS TABLE (center zkey, places bigint) LANGUAGE plpgsql STABLE AS $$
DECLARE
    bits integer := 2 * (z + 3);
    cell_width float8 := 360 / 2 ^ (z + 3);  -- degrees; a cell is half as high
    southwest zkey := zbox_southwest(zbox_tile(z, x, y));
    northeast zkey := zbox_northeast(zbox_tile(z, x, y));
    around zbox := zbox(
        greatest(zkey_lon(southwest) - cell_width, -180), greatest(zkey_lat(southwest) - cell_width, -90),
        least(zkey_lon(northeast) + cell_width, 180), least(zkey_lat(northeast) + cell_width, 90));
BEGIN
    RETURN QUERY
    SELECT cell.*
    FROM (SELECT zkey_centroid(at) AS center, count(*)
          FROM places WHERE at <@ around GROUP BY zcell(at, bits)) AS cell,
         zkey_tile(cell.center, z) AS home
    WHERE (home.x, home.y) = (map_clusters.x, map_clusters.y);
END $$;

-- A vector tile of three layers. Shapes are read with a margin, so that lines join up at seams.
-- A cluster of one place has that place's name.
CREATE FUNCTION map_tile(z integer, x integer, y integer) RETURNS bytea LANGUAGE sql STABLE AS $$
SELECT (SELECT ztile_mvt('countries', z, x, y, shape, jsonb_build_object('name', name))
        FROM countries WHERE shape && zbox_tile(z, x, y, 0.0625))
    || (SELECT ztile_mvt('rivers', z, x, y, shape, jsonb_build_object('name', name))
        FROM rivers WHERE shape && zbox_tile(z, x, y, 0.0625))
    || (SELECT ztile_mvt('clusters', z, x, y, center, jsonb_build_object(
                   'places', c.places, 'name', (SELECT name FROM places WHERE at = center AND c.places = 1)))
        FROM map_clusters(z, x, y) AS c)
$$;

-- The line that a web map draws through some clicks: each leg is straight in Web Mercator, and goes
-- the short way round. A shape's edges are straight in degrees instead, so each leg is divided
-- until the two are within about 20 m.
CREATE FUNCTION map_route(clicks zshape) RETURNS zshape LANGUAGE sql IMMUTABLE STRICT AS $$
WITH projected AS (
    SELECT n, zkey_lon(k) AS x, asinh(tand(least(greatest(zkey_lat(k), -89), 89))) AS y
    FROM zshape_points(clicks) WITH ORDINALITY AS clicks (k, n)
), legs AS (
    SELECT n, x, y, lead(x, 1, x) OVER along - x AS dx, lead(y, 1, y) OVER along - y AS dy
    FROM projected WINDOW along AS (ORDER BY n)
)
SELECT zshape_line(zkey(x + (dx - 360 * round(dx / 360)) * step / steps,
                        atand(sinh(y + dy * step / steps))) ORDER BY n, step)
FROM legs, greatest(ceil(abs(dy) / 0.005), 1) AS steps, generate_series(0, steps::integer - 1) AS step
$$;

-- The three searches. PostgreSQL inlines them, so they are planned as if written in the query.
CREATE TYPE map_match AS (id integer, name text, population integer, at zkey, distance float8);

CREATE FUNCTION map_radius(center zkey, meters float8)
RETURNS SETOF map_match LANGUAGE sql STABLE AS $$
SELECT id, name, population, at,
       at <-> center AS distance
FROM places
WHERE zkey_dwithin(at, center, meters)
ORDER BY distance
$$;

CREATE FUNCTION map_nearest(center zkey, how_many integer)
RETURNS SETOF map_match LANGUAGE sql STABLE AS $$
SELECT id, name, population, at,
       at <-> center AS distance
FROM places
ORDER BY distance
LIMIT how_many
$$;

CREATE FUNCTION map_corridor(route zshape, meters float8)
RETURNS SETOF map_match LANGUAGE sql STABLE AS $$
SELECT id, name, population, at,
       at <-> route AS distance
FROM places
WHERE zshape_dwithin(route, at, meters)
ORDER BY zshape_locate(route, at), id
$$;

-- The area that a range of keys covers, as a GeoJSON feature.
CREATE FUNCTION map_range(lo zkey, hi zkey) RETURNS jsonb LANGUAGE sql IMMUTABLE AS $$
SELECT jsonb_build_object(
    'type', 'Feature',
    'properties', jsonb_build_object('lo', lo::text, 'hi', hi::text),
    'geometry', jsonb_build_object(
        'type', 'MultiPolygon', 'coordinates', jsonb_agg(zcell_geojson(cell) -> 'coordinates')))
FROM zkey_range_cells(lo, hi) AS cell
$$;
