-- A check-in application on store.sql. Retry a call that raises serialization_failure.
-- A place holds a 'guest/NAME' item for each person there, and a 'visits' item that counts them all.

-- Returns the place's number of visits. Both items are on one shard unless it is spread by context.
CREATE FUNCTION check_in(person text, place zkey, note text DEFAULT '') RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    counter record;
    visits bigint;
BEGIN
    SELECT * INTO counter FROM store_get(place, 'visits');
    visits := coalesce(convert_from(counter.value, 'UTF8')::bigint, 0) + 1;
    PERFORM store_put(place, 'visits', convert_to(visits::text, 'UTF8'), counter.version);
    PERFORM store_put(place, 'guest/' || person, convert_to(note, 'UTF8'),
                      (SELECT version FROM store_get(place, 'guest/' || person)));
    RETURN visits;
END
$$;

-- Returns whether the person was there.
CREATE FUNCTION check_out(person text, place zkey) RETURNS boolean LANGUAGE sql AS $$
    SELECT count(store_delete(place, 'guest/' || person, version)) > 0
    FROM store_get(place, 'guest/' || person)
$$;

-- Corrects a check-in's place. Returns false if there is none, or one at the destination already.
-- Like store_move, it refuses to go from one server to another.
CREATE FUNCTION move_check_in(person text, place zkey, destination zkey) RETURNS boolean LANGUAGE sql AS $$
    SELECT count(store_move(place, 'guest/' || person, destination, version)) > 0
    FROM store_get(place, 'guest/' || person)
    WHERE NOT EXISTS (SELECT FROM store_get(destination, 'guest/' || person))
$$;

-- The same between any two servers. Call it outside a transaction block, and again if it is interrupted.
CREATE PROCEDURE relocate_check_in(person text, place zkey, destination zkey, INOUT moved boolean DEFAULT NULL)
LANGUAGE plpgsql AS $$
DECLARE
    guest text := 'guest/' || person;
    expected bigint := (SELECT version FROM store_get(place, guest));
BEGIN
    moved := expected IS NOT NULL
             AND NOT EXISTS (SELECT FROM store_get(destination, guest) WHERE version <> expected);
    IF moved THEN
        CALL store_relocate(place, guest, destination, expected);
    END IF;
END
$$;

CREATE FUNCTION who_is_near(center zkey, radius float8) RETURNS TABLE (person text, note text, meters float8)
STABLE LANGUAGE sql AS $$
    SELECT substr(context, length('guest/') + 1), convert_from(value, 'UTF8'), meters
    FROM store_search(center, radius, 'guest/')
$$;

CREATE FUNCTION forget_check_ins(age interval DEFAULT '3 hours') RETURNS bigint LANGUAGE sql AS $$
    SELECT store_expire(now() - age, 'guest/')
$$;
