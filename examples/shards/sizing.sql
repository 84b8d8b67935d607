-- Measures bytes per row and B-tree shape on a million rows, inserted in random order.
-- Run after store.sql, as a superuser. It leaves nothing behind.
BEGIN;
CREATE EXTENSION IF NOT EXISTS pageinspect;
SELECT setseed(0) \gset

CREATE TEMP TABLE points (id bigint, at zkey);
CREATE INDEX points_index ON points (at);
INSERT INTO points SELECT i, zkey(360 * random() - 180, 180 * random() - 90) FROM generate_series(1, 1000000) i;

-- A context of 16 bytes and a value of 64.
CREATE TEMP TABLE store (LIKE items INCLUDING ALL);
INSERT INTO store SELECT at, left(md5(id::text), 16), repeat('x', 64)::bytea, id, now() FROM points;

SELECT name, pg_table_size(name) / 1000000 AS heap_bytes, round(pg_relation_size(index) / 1e6, 1) AS index_bytes,
       (SELECT level + 1 FROM bt_metap(index)) AS levels,
       round(avg(live_items - 1) FILTER (WHERE type = 'l')) AS per_leaf,
       round(avg(live_items - 1) FILTER (WHERE type = 'i')) AS per_inner_page
FROM (VALUES ('points', 'points_index'), ('store', 'store_pkey')) t (name, index),
     generate_series(1, pg_relation_size(index) / current_setting('block_size')::int - 1) page,
     bt_page_stats(index, page)
GROUP BY name, index ORDER BY name;
ROLLBACK;
