-- A location store. An item is named by its place and a context, so many can share a place.
-- The same file serves one server or many: see docs/sharding.md.
--
-- A write names the version that it read. If that is stale, it raises serialization_failure
-- (40001), as a shard does when two writes collide: read again in a new transaction and retry.
CREATE EXTENSION IF NOT EXISTS geoprefix;

CREATE TABLE items (
    at zkey,
    context text,
    value bytea NOT NULL,
    version bigint NOT NULL,
    written timestamptz NOT NULL,
    PRIMARY KEY (at, context)  -- also the index that searches use
);

-- Versions never repeat, so one read before a delete can't match the item that replaces it.
CREATE SEQUENCE item_versions;

CREATE FUNCTION store_refuse(place zkey, name text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE serialization_failure USING
        MESSAGE = format('stale version of item "%s" at %s', name, place),
        HINT = 'Read the item again in a new transaction.';
END
$$;

-- Each function below plans for its arguments' values, so it opens only the shards that it needs.

CREATE FUNCTION store_get(place zkey, name text) RETURNS TABLE (value bytea, version bigint)
STABLE LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    RETURN QUERY SELECT i.value, i.version FROM items i WHERE at = place AND context = name;
END
$$;

-- Inserts if `expected` is NULL, and otherwise replaces that version. Returns the new version.
CREATE FUNCTION store_put(place zkey, name text, content bytea, expected bigint DEFAULT NULL)
RETURNS bigint LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    -- As values, these let the whole UPDATE run on the shard.
    fresh bigint := nextval('item_versions');
    moment timestamptz := now();
BEGIN
    IF expected IS NULL THEN
        -- postgres_fdw has neither DO UPDATE nor a conflict target.
        INSERT INTO items VALUES (place, name, content, fresh, moment) ON CONFLICT DO NOTHING;
    ELSE
        UPDATE items SET value = content, version = fresh, written = moment
        WHERE at = place AND context = name AND version = expected;
    END IF;
    IF NOT FOUND THEN
        PERFORM store_refuse(place, name);
    END IF;
    RETURN fresh;
END
$$;

-- Returns the value that it removed.
CREATE FUNCTION store_delete(place zkey, name text, expected bigint)
RETURNS bytea LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    content bytea;
BEGIN
    DELETE FROM items WHERE at = place AND context = name AND version = expected
    RETURNING value INTO content;
    IF NOT FOUND THEN
        PERFORM store_refuse(place, name);
    END IF;
    RETURN content;
END
$$;

-- An UPDATE can't take a row out of a foreign partition. Refuses a destination that is taken.
-- Between two shards this is two commits: a failure between them loses or doubles the item.
CREATE FUNCTION store_move(place zkey, name text, destination zkey, expected bigint)
RETURNS bigint LANGUAGE sql AS $$
    SELECT store_put(destination, name, store_delete(place, name, expected))
$$;

-- The items within a radius whose context starts with `prefix`, nearest first.
CREATE FUNCTION store_search(center zkey, radius float8, prefix text DEFAULT '', max_items bigint DEFAULT NULL)
RETURNS TABLE (at zkey, context text, value bytea, version bigint, meters float8)
STABLE LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    RETURN QUERY
    SELECT i.at, i.context, i.value, i.version, i.at <-> center
    FROM items i
    WHERE zkey_dwithin(i.at, center, radius) AND starts_with(i.context, prefix)
    ORDER BY i.at <-> center, i.context LIMIT max_items;
END
$$;

-- Deletes and counts the items last written before `cutoff`. Go cell by cell on a large store.
CREATE FUNCTION store_expire(cutoff timestamptz, prefix text DEFAULT '', cell zcell DEFAULT '/0')
RETURNS bigint LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    expired bigint;
BEGIN
    DELETE FROM items WHERE at <@ cell AND written < cutoff AND starts_with(context, prefix);
    GET DIAGNOSTICS expired = ROW_COUNT;
    RETURN expired;
END
$$;
