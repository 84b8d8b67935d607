-- Adds a range whose rows are dealt to several shards by a hash of one column. Needs attach.sql.
-- The column must be in the primary key, since each shard enforces that key alone.
-- A lookup that gives the column visits one shard, and a search in the range visits them all.
CREATE PROCEDURE add_spread_partition(parent text, name text, bounds text, by_column text, shards text[])
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE %I PARTITION OF %I %s PARTITION BY HASH (%I)', name, parent, bounds, by_column);
    FOR i IN 1 .. cardinality(shards) LOOP
        CALL add_partition(name, name || '_' || i,
                           format('FOR VALUES WITH (MODULUS %s, REMAINDER %s)', cardinality(shards), i - 1),
                           shards[i]);
    END LOOP;
END
$$;
