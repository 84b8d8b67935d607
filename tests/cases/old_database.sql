-- The database that geoprefix 0.1.0 dumped as old_dump.sql. See test_old_data.py.
CREATE SCHEMA geo;
CREATE EXTENSION geoprefix SCHEMA geo;
SET search_path = public, geo;

CREATE TABLE spots (
    id int, lon float8, lat float8, at zkey,
    cell zcell GENERATED ALWAYS AS (zcell(at, 18)) STORED CHECK (at <@ cell)
);
INSERT INTO spots
SELECT row_number() OVER (), lon, lat, zkey(lon, lat) FROM (
    SELECT 13.3 + i % 4 * 0.0700001, 52.4 + i / 4 * 0.061234567891 FROM generate_series(0, 15) i
    UNION ALL VALUES (0, 0), (-0.0000001, -0.0000001), (180, -16.5), (-180, -16.5), (179.9, -16.4),
                     (45, 90), (-135, -90), (-122.42, 37.77), (151.2092955, -33.8688197), (NULL, NULL)
) coordinates (lon, lat);
CREATE INDEX spots_at ON spots (at);
CREATE INDEX spots_cell ON spots USING hash (cell);
CREATE INDEX spots_planar ON spots (zkey_planar(point(lon, lat), '(-180,-90),(180,90)'));

CREATE TABLE zones (id int, wkt text, shape zshape, box zbox);
INSERT INTO zones
SELECT row_number() OVER (), wkt, zshape(wkt), zshape_box(zshape(wkt)) FROM unnest(ARRAY[
    'POINT(13.123456789012345 52.1)',
    'LINESTRING(179 -17,181 -16)',
    'POLYGON((13 52,14 52,14 53,13 53,13 52),(13.35 52.45,13.45 52.45,13.4 52.55,13.35 52.45))',
    'POLYGON((0 0,2 2,2 0,0 2))',
    'POLYGON((13 52,14 52))',
    'LINESTRING(1 2)',
    'POLYGON EMPTY',
    'MULTIPOINT(1e-300 -0,540 90)',
    'MULTILINESTRING((0 0,1 1),(2 2,3 3))',
    'MULTIPOLYGON(((170 -20,180 -20,180 0,170 -20)),((-180 -20,-170 -20,-180 0,-180 -20)))',
    'GEOMETRYCOLLECTION(LINESTRING EMPTY,GEOMETRYCOLLECTION(POINT(1 1)))'
]) wkt;
CREATE INDEX zones_shape ON zones USING gin (shape);
CREATE INDEX zones_box ON zones (box);

-- A dump loads each partition directly, so a restore fails if an order or a hash has changed.
CREATE TABLE ranged (id int, at zkey) PARTITION BY RANGE (at);
CREATE TABLE ranged_0 PARTITION OF ranged FOR VALUES FROM (MINVALUE) TO ('(13.405,52.52)');
CREATE TABLE ranged_1 PARTITION OF ranged DEFAULT;
INSERT INTO ranged SELECT id, at FROM spots;
CREATE INDEX ON ranged (at);
CREATE TABLE hashed (id int, at zkey, cell zcell, box zbox, shape zshape)
PARTITION BY HASH (at, cell, box, shape);
CREATE TABLE hashed_0 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE hashed_1 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO hashed SELECT id, at, cell, box, shape FROM spots LEFT JOIN zones USING (id);

CREATE VIEW radius AS SELECT id FROM spots WHERE zkey_dwithin(at, '(180,-16.5)', 2e4);
CREATE VIEW nearest AS SELECT id FROM spots ORDER BY at <-> '(13.405,52.52)' LIMIT 5;
CREATE VIEW viewport AS SELECT id FROM ranged WHERE at <@ zbox '(13.35,52.45,13.6,52.6)';
CREATE VIEW polygon AS SELECT id FROM spots WHERE at <@ zshape 'POLYGON((13 52,14 52,13 53))';
CREATE VIEW planar AS SELECT id FROM spots
WHERE zkey_planar_dwithin(point(lon, lat), '(13.4,52.5)', 0.1, '(-180,-90),(180,90)');
CREATE VIEW same_cell AS SELECT id FROM spots WHERE cell = 'u33d/18';
CREATE VIEW crossing AS SELECT id FROM zones WHERE shape && zbox '(175,-18,-175,-10)';

-- What 0.1.0 answered, and the bytes that it wrote.
CREATE TABLE answers AS SELECT view, ids FROM (VALUES
    ('radius', ARRAY(TABLE radius)), ('nearest', ARRAY(TABLE nearest)),
    ('viewport', ARRAY(TABLE viewport)), ('polygon', ARRAY(TABLE polygon)),
    ('planar', ARRAY(TABLE planar)), ('same_cell', ARRAY(TABLE same_cell)),
    ('crossing', ARRAY(TABLE crossing))
) found (view, ids);
COPY (TABLE hashed ORDER BY id) TO :'scratch_file' (FORMAT binary);
CREATE TABLE binary_copy AS SELECT pg_read_binary_file(:'scratch_file') AS bytes;
