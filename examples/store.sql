-- A location store. An item is named by its place and a context, so many can share a place.
-- The same file serves one server or many: see cluster/README.md.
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

-- The foreign server that holds an item. NULL if the item is on this server, or is missing.
CREATE FUNCTION store_server(place zkey, name text) RETURNS oid
STABLE LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    holder oid;
BEGIN
    SELECT tableoid INTO holder FROM items WHERE at = place AND context = name;
    RETURN (SELECT ftserver FROM pg_foreign_table WHERE ftrelid = holder);
END
$$;

-- Moves an item within one server, and returns its new version. Refuses a destination that is taken.
-- Two servers commit one after the other, and a crash in between could keep only the delete.
CREATE FUNCTION store_move(place zkey, name text, destination zkey, expected bigint)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    origin oid := store_server(place, name);
    -- An UPDATE can't take a row out of a foreign partition.
    moved bigint := store_put(destination, name, store_delete(place, name, expected));
BEGIN
    IF store_server(destination, name) IS DISTINCT FROM origin THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot move item "%s" from %s to %s in one transaction', name, place, destination),
            DETAIL = 'The two places are on different servers, so a crash could lose the item.',
            HINT = 'Use CALL store_relocate(place, name, destination, expected), outside a transaction block.';
    END IF;
    RETURN moved;
END
$$;

-- Waits for the transactions that are using a shard now, and holds none of them up. Each reads a
-- shard from a snapshot taken when it first went there, so it may not see what was just committed.
CREATE FUNCTION store_outwait_readers() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    deadline timestamptz := clock_timestamp() + interval '10 seconds';
    readers text[];
BEGIN
    -- This lock marks a transaction that only finishes a move, which other moves needn't wait for.
    PERFORM pg_advisory_xact_lock_shared('items'::regclass::integer, 0);
    readers := ARRAY(
        SELECT virtualtransaction FROM pg_locks JOIN pg_foreign_table ON ftrelid = relation
        WHERE granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        EXCEPT
        SELECT virtualtransaction FROM pg_locks WHERE locktype = 'advisory' AND classid = 'items'::regclass);
    WHILE EXISTS (SELECT FROM pg_locks WHERE virtualxid = ANY (readers) AND granted) LOOP
        IF clock_timestamp() > deadline THEN
            RAISE lock_not_available USING
                MESSAGE = 'a transaction that may not see the moved item is still open',
                HINT = 'The item is in both places. End long transactions, and repeat the call.';
        END IF;
        PERFORM pg_sleep(0.005);
    END LOOP;
END
$$;

-- Moves an item between any two servers: it copies, commits, and only then deletes. If it is
-- interrupted the item may be in both places, so call it again with the same arguments.
-- The item keeps its version, which is how a second call tells the copy from another item.
CREATE PROCEDURE store_relocate(place zkey, name text, destination zkey, expected bigint)
LANGUAGE plpgsql AS $$
DECLARE
    is_resumed boolean;
    content bytea;
BEGIN
    -- A procedure that commits can't have a SET clause.
    SET LOCAL plan_cache_mode = force_custom_plan;
    is_resumed := EXISTS (SELECT FROM store_get(destination, name) WHERE version = expected);
    IF NOT is_resumed THEN
        SELECT value INTO content FROM store_get(place, name) WHERE version = expected;
        IF NOT FOUND THEN
            PERFORM store_refuse(place, name);
        END IF;
        INSERT INTO items VALUES (destination, name, content, expected, now()) ON CONFLICT DO NOTHING;
        IF NOT FOUND THEN
            PERFORM store_refuse(destination, name);
        END IF;
    ELSIF place = destination THEN
        RETURN;
    END IF;
    COMMIT;

    -- A search that is too old to see the copy must still find the original.
    PERFORM store_outwait_readers();
    SET LOCAL plan_cache_mode = force_custom_plan;
    -- Lock the copy, or a move the other way could delete it while this one deletes the original.
    UPDATE items SET version = expected WHERE at = destination AND context = name AND version = expected
    RETURNING value INTO content;
    IF NOT FOUND THEN
        PERFORM store_refuse(destination, name);
    END IF;
    DELETE FROM items WHERE at = place AND context = name AND version = expected AND value = content;
    IF NOT FOUND AND (NOT is_resumed OR EXISTS (SELECT FROM store_get(place, name))) THEN
        -- The copy may be the only one by now, so it is not ours to take back.
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('item "%s" at %s was changed after it was copied to %s', name, place, destination),
            HINT = 'Nothing was deleted. Read both places, and delete the item that you do not want.';
    END IF;
    COMMIT;
END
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
