-- Vehicles on a Citus cluster, sharded so that a search asks only the shards that it touches.
-- Install geoprefix on every node. Then, on the coordinator, in a database that has Citus and its
-- workers, run: psql -f examples/citus.sql. docs/sharding.md explains the design and its limits.
CREATE EXTENSION IF NOT EXISTS geoprefix;  -- Citus creates it on the workers too

-- 1. Distribute the table by a coarse cell.
--
-- Citus places a row by the hash of one column. Hashing the key would scatter neighbours, so the
-- column holds the cell that the key is in. A cell of 14 bits is 313 km by 156 km at the equator.
--
-- Rows and searches must agree on the length, or searches miss rows, so it is written only here.
-- To change it, load a new table. Step 6 shows how to choose it.
CREATE FUNCTION cell_bits() RETURNS integer IMMUTABLE PARALLEL SAFE LANGUAGE sql AS 'SELECT 14';

CREATE TABLE vehicles (
    id bigint,
    name text NOT NULL,
    at zkey NOT NULL,
    -- Citus can't distribute by a generated column, so writers fill this in and the CHECK guards it.
    cell zcell CHECK (cell = zcell(at, cell_bits())),
    -- A unique key must include the distribution column. Take ids from one source, such as a sequence.
    PRIMARY KEY (id, cell)
);
SELECT create_distributed_table('vehicles', 'cell', shard_count => 16);
CREATE INDEX ON vehicles (at);

-- Sample data: 2,000 vehicles in a spiral of 60 km about each of six cities.
INSERT INTO vehicles (id, name, at, cell)
SELECT 10000 * city.number + n, city.name || ' ' || n, at, zcell(at, cell_bits())
FROM (VALUES (1, 'Berlin', zkey(13.405, 52.52)), (2, 'London', zkey(-0.128, 51.507)),
             (3, 'Tokyo', zkey(139.69, 35.69)), (4, 'Nairobi', zkey(36.82, -1.29)),
             (5, 'Lima', zkey(-77.04, -12.05)), (6, 'Labasa', zkey(179.38, -16.43))
     ) city (number, name, center),
     generate_series(1, 2000) n,
     zkey_project(center, 30 * n, 137.5 * n) at;
ANALYZE vehicles;

-- 2. Search a region.
--
-- Each search has two conditions. The one on `at` chooses the rows, using each shard's index. The
-- one on `cell` chooses the shards: without it the rows are the same, but every shard is asked.
-- The region must be a constant or a parameter, since shards are chosen while planning.
PREPARE in_radius(zkey, float8) AS
SELECT id, name FROM vehicles
WHERE zkey_dwithin(at, $1, $2) AND cell = ANY (zcell_cover(zcircle($1, $2), cell_bits()))
ORDER BY id;

PREPARE in_box(zbox) AS
SELECT id, name FROM vehicles
WHERE at <@ $1 AND cell = ANY (zcell_cover($1, cell_bits()))
ORDER BY id;

PREPARE in_shape(zshape) AS
SELECT id, name FROM vehicles
WHERE at <@ $1 AND cell = ANY (zcell_cover($1, cell_bits()))
ORDER BY id;

EXECUTE in_radius(zkey(13.405, 52.52), 100);
EXECUTE in_box(zbox(139.689, 35.689, 139.691, 35.691));
EXECUTE in_shape('POLYGON((36.819 -1.291, 36.821 -1.291, 36.82 -1.289, 36.819 -1.291))');
EXPLAIN (COSTS OFF) EXECUTE in_radius(zkey(13.405, 52.52), 100);  -- Task Count: 1

-- 3. Find the nearest.
--
-- The nearest rows could be anywhere, so every shard sends its own nearest and the coordinator
-- keeps the best.
PREPARE nearest(zkey, integer) AS
SELECT id, name, at <-> $1 AS meters FROM vehicles
ORDER BY at <-> $1 LIMIT $2;

-- A greatest distance narrows that to the shards nearby. If this returns as many rows as were asked
-- for, they are the nearest of all. If not, try a greater distance, or the query above.
PREPARE nearest_within(zkey, integer, float8) AS
SELECT id, name, at <-> $1 AS meters FROM vehicles
WHERE zkey_dwithin(at, $1, $3) AND cell = ANY (zcell_cover(zcircle($1, $3), cell_bits()))
ORDER BY at <-> $1 LIMIT $2;

EXECUTE nearest(zkey(-77.04, -12.05), 3);
EXECUTE nearest_within(zkey(-77.04, -12.05), 3, 5000);

-- 4. Keep zones in a reference table.
--
-- A zone can span many cells, so every worker gets a copy of them all and joins it to its own shards.
CREATE TABLE zones (name text PRIMARY KEY, shape zshape NOT NULL);
SELECT create_reference_table('zones');
CREATE INDEX ON zones USING gist (shape);
INSERT INTO zones VALUES
    ('central Berlin', 'POLYGON((13.3 52.48, 13.5 52.48, 13.48 52.55, 13.32 52.55, 13.3 52.48))'),
    ('Greenwich', 'POLYGON((-0.05 51.45, 0.08 51.45, 0.08 51.51, -0.05 51.51, -0.05 51.45))'),
    ('Taveuni', 'POLYGON((179.8 -17.05, 180.2 -16.85, 180.1 -16.6, 179.7 -16.7, 179.8 -17.05))');
ANALYZE zones;

PREPARE zones_at(zkey) AS
SELECT name FROM zones WHERE shape @> $1 ORDER BY name;

-- A join asks every shard. For one zone's vehicles, read its shape and pass that to in_shape.
PREPARE count_by_zone AS
SELECT z.name, count(*) FROM zones z JOIN vehicles v ON v.at <@ z.shape
GROUP BY z.name ORDER BY z.name;

EXECUTE zones_at(zkey(13.405, 52.52));
EXECUTE count_by_zone;

-- 5. Move a vehicle.
--
-- Citus can't update the distribution column, so a vehicle that leaves its cell is deleted and
-- inserted. The two commit together or not at all, even on different workers.
--
-- The caller says where the vehicle was, which names its shard. If another move got there first,
-- this raises serialization_failure (40001): read the position again and retry.
CREATE FUNCTION move_vehicle(vehicle_id bigint, origin zkey, destination zkey) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    old_cell zcell := zcell(origin, cell_bits());
    new_cell zcell := zcell(destination, cell_bits());
    moved vehicles;
BEGIN
    IF new_cell = old_cell THEN
        UPDATE vehicles SET at = destination WHERE id = vehicle_id AND cell = old_cell AND at = origin;
    ELSE
        DELETE FROM vehicles WHERE id = vehicle_id AND cell = old_cell AND at = origin
        RETURNING * INTO moved;
        IF FOUND THEN
            INSERT INTO vehicles (id, name, at, cell) VALUES (moved.id, moved.name, destination, new_cell);
        END IF;
    END IF;
    IF NOT FOUND THEN
        RAISE serialization_failure USING
            MESSAGE = format('vehicle %s is not at %s', vehicle_id, origin),
            HINT = 'Read its position again in a new transaction.';
    END IF;
END
$$;

INSERT INTO vehicles VALUES (1, 'Night bus', zkey(13.369, 52.525), zcell(zkey(13.369, 52.525), cell_bits()));
SELECT move_vehicle(1, zkey(13.369, 52.525), zkey(13.28, 52.507));  -- within Berlin's cell
SELECT move_vehicle(1, zkey(13.28, 52.507), zkey(2.355, 48.881));   -- to Paris
SELECT name, at, cell FROM vehicles WHERE id = 1;                   -- with no cell, this asks every shard

-- 6. Choose the cell length.
--
-- A cell is never split between shards, so the fullest one should hold well under a shard's share
-- of the rows: 6% with 16 shards. But a search asks up to one shard for each cell that it touches.
-- Take the fewest bits that balance. Run this on a sample of your own rows, with your usual radius.
-- The vehicles here are crowded into six cities, so they would need 22 bits to balance well.
CREATE TEMP TABLE sample AS SELECT at FROM vehicles;

SELECT bits,
       (SELECT round(100 * max(count) / sum(count), 1)
        FROM (SELECT count(*) FROM sample GROUP BY zcell(at, bits)) cells) AS percent_in_fullest_cell,
       (SELECT round(avg(cardinality(zcell_cover(zcircle(at, 5000), bits))), 1)
        FROM sample) AS cells_per_search
FROM generate_series(10, 26, 4) bits;

DROP TABLE sample;
