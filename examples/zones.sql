-- Zones in layers: loading a file, looking up by GiST and by a plain B-tree, and geofence events.
-- Run with: psql -f examples/zones.sql. It leaves nothing behind.
\set ON_ERROR_STOP on
BEGIN;
CREATE EXTENSION IF NOT EXISTS geoprefix;

-- One table holds every layer, and one statement loads a FeatureCollection.
CREATE TEMP TABLE zones AS
SELECT properties ->> 'layer' AS layer, id, shape
FROM zshape_features('{"type": "FeatureCollection", "features": [
  {"type": "Feature", "id": "west", "properties": {"layer": "delivery"}, "geometry":
   {"type": "Polygon", "coordinates": [[[13.30,52.48], [13.40,52.48], [13.38,52.55], [13.30,52.55]]]}},
  {"type": "Feature", "id": "east", "properties": {"layer": "delivery"}, "geometry":
   {"type": "Polygon", "coordinates": [[[13.40,52.48], [13.50,52.48], [13.50,52.55], [13.38,52.55]]]}},
  {"type": "Feature", "id": "park", "properties": {"layer": "slow"}, "geometry":
   {"type": "Polygon", "coordinates": [[[13.33,52.51], [13.37,52.51], [13.37,52.52], [13.33,52.52]]]}}
]}');
CREATE INDEX ON zones USING gist (shape);

SELECT 'by GiST' AS way, layer, id FROM zones WHERE shape @> zkey(13.35, 52.515) ORDER BY layer;

-- The same from (layer, cell, id) rows, which any ordered store can keep. A place has one cell at
-- each of the six levels, and a hit on an interior cell needs no look at the shape.
CREATE TEMP TABLE zone_cells AS
SELECT layer, cell, id, interior
FROM zones, zshape_cover(shape, max_cells => 200, min_bits => 16, max_bits => 36, bit_step => 4);
ALTER TABLE zone_cells ADD PRIMARY KEY (layer, cell, id);

CREATE FUNCTION pg_temp.zones_at(wanted text, place zkey) RETURNS SETOF text STABLE LANGUAGE sql AS $$
    SELECT id FROM zone_cells c
    WHERE layer = wanted
      AND cell = ANY (ARRAY(SELECT zcell(place, bits) FROM generate_series(16, 36, 4) bits))
      AND (interior OR EXISTS (SELECT FROM zones z WHERE (z.layer, z.id) = (c.layer, c.id) AND shape @> place))
$$;

SELECT 'by B-tree' AS way, 'delivery' AS layer, id FROM pg_temp.zones_at('delivery', zkey(13.35, 52.515)) id;

SELECT 'disagreements on a grid' AS way, count(*)
FROM generate_series(0, 60) x, generate_series(0, 60) y, zkey(13.28 + x * 0.004, 52.47 + y * 0.0015) place
WHERE ARRAY(SELECT id FROM pg_temp.zones_at('delivery', place) id ORDER BY id)
   <> ARRAY(SELECT id FROM zones WHERE layer = 'delivery' AND shape @> place ORDER BY id);

-- Geofences: a move enters the zones that hold only its end, and exits those that hold only its start.
CREATE TEMP TABLE couriers (name text PRIMARY KEY, at zkey);
CREATE TEMP TABLE events (number serial, courier text, event text, zone text);

CREATE FUNCTION pg_temp.record_crossings() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO events (courier, event, zone)
    SELECT NEW.name, CASE WHEN shape @> NEW.at THEN 'enter' ELSE 'exit' END AS event, id
    FROM zones
    WHERE (shape @> OLD.at OR shape @> NEW.at)
      AND coalesce(shape @> OLD.at, false) <> coalesce(shape @> NEW.at, false)
    ORDER BY event DESC, id;
    RETURN NULL;
END
$$;
CREATE TRIGGER crossings AFTER INSERT OR UPDATE OF at ON couriers
    FOR EACH ROW EXECUTE FUNCTION pg_temp.record_crossings();

INSERT INTO couriers VALUES ('bike 1', zkey(13.31, 52.515));
UPDATE couriers SET at = zkey(13.35, 52.515);
UPDATE couriers SET at = zkey(13.36, 52.515);
UPDATE couriers SET at = zkey(13.45, 52.515);

SELECT courier, event, zone FROM events ORDER BY number;
ROLLBACK;
