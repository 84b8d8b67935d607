-- Serves PostGIS's own queries. Nothing here needs PostGIS: both of its types cast to bytea.

-- The support function loads the library while any query on the indexed table is planned.
CREATE FUNCTION zkey_postgis(value bytea, srid integer DEFAULT 4326) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_postgis_wrapper';
COMMENT ON FUNCTION zkey_postgis(bytea, integer) IS
    'the key under which an index keeps a PostGIS geometry or geography';

CREATE FUNCTION geoprefix_postgis_bound(
    n integer, question integer, on_globe boolean, srid integer, other bytea, distance float8
) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'bound_of_postgis_wrapper';
COMMENT ON FUNCTION geoprefix_postgis_bound(integer, integer, boolean, integer, bytea, float8) IS
    'planner support for a PostGIS predicate in an OR';

-- It runs with the caller's rights, so privileges and row security decide what it samples.
CREATE FUNCTION geoprefix_advice()
    RETURNS TABLE (table_name regclass, column_name name, share_of_points real, statement text)
    STABLE LANGUAGE plpgsql ROWS 10
    SET search_path = pg_catalog, pg_temp SET row_security = on SET jit = off
AS $$
DECLARE
    sampled_pages constant float8 := 100;
    key_function constant text :=
        (SELECT format('%s.zkey_postgis', extnamespace::regnamespace)
         FROM pg_extension WHERE extname = 'geoprefix');
    candidate record;
    srid integer;
BEGIN
    FOR candidate IN
        -- PostGIS's two types, and the domains over them.
        WITH RECURSIVE spatial (type, base, home, is_geography) AS (
            SELECT t.oid, t.oid::regtype, t.typnamespace::regnamespace, prosrc = 'geography_in'
            FROM pg_type t JOIN pg_proc p ON p.oid = typinput
            WHERE prosrc IN ('LWGEOM_in', 'geography_in') AND probin ~ '(^|/)postgis-3([.][^/]*)?$'
            UNION ALL
            SELECT t.oid, base, home, is_geography FROM spatial JOIN pg_type t ON typbasetype = type
        ), readable AS (
            SELECT c.oid::regclass AS relation, relkind, attname, base, home, is_geography
            FROM spatial JOIN pg_attribute ON atttypid = type JOIN pg_class c ON c.oid = attrelid
            WHERE relkind IN ('r', 'p', 'm') AND relispopulated AND relpersistence <> 't'
              AND has_schema_privilege(relnamespace, 'USAGE')
              AND has_column_privilege(c.oid, attnum, 'SELECT')
        )
        -- A partition is sampled together with the others, through its parent.
        SELECT * FROM readable r
        WHERE NOT EXISTS (
            SELECT FROM pg_partition_ancestors(r.relation) above JOIN readable p ON p.relation = relid
            WHERE relid <> r.relation AND p.attname = r.attname)
        ORDER BY relation::text, attname
    LOOP
        column_name := candidate.attname;
        BEGIN
            -- The commonest SRID among the points that would get keys. No point takes 100 bytes,
            -- so a larger value is counted without being read.
            EXECUTE format(
                $sample$
                SELECT srid, count(*) / sum(count(*)) OVER () FROM (
                    SELECT CASE WHEN pg_column_size(value) > 100 THEN NULL
                                WHEN %1$s(value::bytea, %2$s.st_srid(value))::text <> '(180,90)'
                                THEN %2$s.st_srid(value) END
                    FROM (SELECT t.%3$I::%4$s FROM %5$s %6$s t TABLESAMPLE SYSTEM ($1) REPEATABLE (0)
                          WHERE t.%3$I IS NOT NULL LIMIT 30000) sampled (value)
                ) placed (srid) GROUP BY srid ORDER BY 2 DESC LIMIT 1
                $sample$,
                key_function, candidate.home, column_name, candidate.base,
                CASE WHEN candidate.relkind <> 'p' THEN 'ONLY' END, candidate.relation)
            INTO srid, share_of_points
            USING (SELECT 100 * sampled_pages / greatest(
                       sampled_pages, sum(pg_relation_size(relid)) / current_setting('block_size')::int)
                   FROM (SELECT relid FROM pg_partition_tree(candidate.relation)
                         UNION SELECT candidate.relation) parts);
        EXCEPTION WHEN OTHERS THEN
            -- A policy may raise an error, and that should not hide the other tables.
            RAISE WARNING 'could not sample column % of %: %',
                quote_ident(column_name), candidate.relation, SQLERRM;
            CONTINUE;
        END;
        CONTINUE WHEN srid IS NULL OR share_of_points <= 0.5
            OR (candidate.is_geography AND srid <> 4326);

        -- A partitioned table can't be indexed concurrently. Its partitions come first, and its own
        -- statement then adopts their indexes, provided that those have the key and nothing else.
        FOR table_name, statement IN
            WITH parts AS (
                SELECT relid FROM pg_partition_tree(candidate.relation) WHERE isleaf
                UNION SELECT candidate.relation
            ), indexed AS (
                SELECT relid FROM parts JOIN pg_index ON indrelid = relid,
                    generate_series(1, indnkeyatts) n, pg_get_indexdef(indexrelid, n, false) key
                WHERE indisvalid AND starts_with(key, key_function || '(')
                  -- As in zkey_postgis((location)::bytea, 4269).
                  AND starts_with(regexp_replace(substr(key, length(key_function) + 1),
                                                 '^[(](value => )?[(]*', ''),
                                  quote_ident(column_name) || ')::')
                  AND coalesce(substring(key FROM ' ([0-9]+)[)]$'), '4326') = srid::text
                  AND (relid = candidate.relation OR (indnatts = 1 AND indpred IS NULL))
            )
            SELECT relid, format('CREATE INDEX %sON %s (%s(%I%s));',
                                 CASE WHEN relkind <> 'p' THEN 'CONCURRENTLY ' END, relid,
                                 key_function, column_name, ', ' || nullif(srid, 4326))
            FROM parts JOIN pg_class c ON c.oid = relid
            WHERE relkind <> 'f' AND has_schema_privilege(relnamespace, 'USAGE')
              AND NOT EXISTS (SELECT FROM indexed i WHERE i.relid IN (c.oid, candidate.relation))
            ORDER BY relkind = 'p', relid::text
        LOOP
            RETURN NEXT;
        END LOOP;
    END LOOP;
END $$;
COMMENT ON FUNCTION geoprefix_advice() IS
    'the PostGIS columns of points that have no index on zkey_postgis, and the statements to add one';
