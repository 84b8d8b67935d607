-- For the coordinator: puts a table's partitions on other servers.
-- Each shard needs geoprefix and an empty table of the same name, as the pattern for its partitions.
CREATE EXTENSION IF NOT EXISTS postgres_fdw;
CREATE EXTENSION IF NOT EXISTS dblink;

CREATE PROCEDURE add_shard(shard text, host text, port integer, dbname text, username text, password text DEFAULT '')
LANGUAGE plpgsql AS $$
BEGIN
    -- `extensions` sends predicates and ORDER BY to the shard. LIMIT stays here, so the shard is
    -- told to plan for the first rows; at 0 it would prefer sequential scans, which start at once.
    -- JIT would go by the cost of reading every row.
    -- No server sees a deadlock between shards, so a timeout ends it.
    EXECUTE format($f$
        CREATE SERVER %I FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
            host %L, port %L, dbname %L, connect_timeout '5', extensions 'geoprefix',
            options '-c cursor_tuple_fraction=0.01 -c jit=off -c lock_timeout=10s')
    $f$, shard, host, port, dbname);
    EXECUTE format('CREATE USER MAPPING FOR CURRENT_USER SERVER %I OPTIONS (user %L, password %L)',
                   shard, username, password);
END
$$;

-- Swaps an empty table for a partitioned one. Its keys and indexes live on the shards.
CREATE PROCEDURE partition_by_place(name text) LANGUAGE plpgsql AS $$
DECLARE
    has_rows boolean;
BEGIN
    EXECUTE format('ALTER TABLE %I RENAME TO unpartitioned', name);
    EXECUTE 'SELECT EXISTS (SELECT FROM unpartitioned)' INTO has_rows;
    IF has_rows THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('table "%s" is not empty', name);
    END IF;
    EXECUTE format('CREATE TABLE %I (LIKE unpartitioned INCLUDING DEFAULTS) PARTITION BY RANGE (at)', name);
    DROP TABLE unpartitioned;
END
$$;

-- From `lo` up to but not including `hi`. NULL is an open end.
CREATE FUNCTION key_range(lo zkey, hi zkey) RETURNS text IMMUTABLE LANGUAGE sql AS $$
    SELECT format('FOR VALUES FROM (%s) TO (%s)',
                  coalesce(quote_literal(lo), 'MINVALUE'), coalesce(quote_literal(hi), 'MAXVALUE'))
$$;

-- The SQL that creates a partition's table on its shard. Without the CHECK, an UPDATE of the key
-- would leave the row where no query looks for it.
CREATE FUNCTION shard_ddl(part regclass) RETURNS text STABLE LANGUAGE plpgsql AS $$
DECLARE
    pattern regclass := pg_partition_root(part);
    parent regclass := (SELECT inhparent FROM pg_inherits WHERE inhrelid = part);
    bounds text := pg_get_partition_constraintdef(part);
    ddl text := '';
BEGIN
    IF pg_get_partkeydef(parent) LIKE 'HASH%' THEN
        -- A hash bound names its parent, so the shard gets an empty one.
        ddl := format('CREATE TABLE IF NOT EXISTS %s (LIKE %s) PARTITION BY %s; ',
                      parent, pattern, pg_get_partkeydef(parent));
        bounds := replace(bounds, format('%L::oid', parent::oid), format('%L::regclass', parent));
    END IF;
    RETURN ddl || format('CREATE TABLE %s (LIKE %s INCLUDING ALL, CONSTRAINT bounds CHECK (%s))',
                         part, pattern, bounds);
END
$$;

CREATE PROCEDURE add_partition(parent text, name text, bounds text, shard text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE FOREIGN TABLE %I PARTITION OF %I %s SERVER %I', name, parent, bounds, shard);
    PERFORM dblink_exec(shard, shard_ddl(quote_ident(name)::regclass));
END
$$;

CREATE VIEW placement AS
SELECT c.oid::regclass AS partition, i.inhparent::regclass AS parent, s.srvname::text AS shard,
       pg_get_expr(c.relpartbound, c.oid) AS bounds
FROM pg_class c
JOIN pg_inherits i ON i.inhrelid = c.oid
JOIN pg_foreign_table f ON f.ftrelid = c.oid
JOIN pg_foreign_server s ON s.oid = f.ftserver;
