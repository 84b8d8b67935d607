-- Places from GeoNames (geonames.org), CC BY 4.0.
CREATE EXTENSION geoprefix;
CREATE TABLE places (
    id integer PRIMARY KEY, name text, country text, population integer, lon float8, lat float8,
    at zkey GENERATED ALWAYS AS (zkey(lon, lat)) STORED
);
\copy places (id, name, country, population, lon, lat) FROM 'places.csv' (FORMAT csv, HEADER)
CREATE INDEX ON places (at);  -- an ordinary B-tree
VACUUM ANALYZE places;
