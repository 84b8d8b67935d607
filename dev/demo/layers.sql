-- Countries and rivers from Natural Earth (naturalearthdata.com), in the public domain.
\set countries `cat countries.geojson`
\set rivers `cat rivers.geojson`
CREATE TABLE countries AS SELECT properties ->> 'name' AS name, shape FROM zshape_features(:'countries'::text);
CREATE TABLE rivers AS SELECT properties ->> 'name' AS name, shape FROM zshape_features(:'rivers'::text);
CREATE INDEX ON countries USING gist (shape);
CREATE INDEX ON rivers USING gist (shape);
VACUUM ANALYZE countries, rivers;
