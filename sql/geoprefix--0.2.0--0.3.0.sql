-- Updates geoprefix 0.2.0 to 0.3.0. No stored value changes its format.

CREATE FUNCTION zshape_geodesic(shape zshape, meters float8 DEFAULT 1) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 1000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_geodesic_wrapper';
COMMENT ON FUNCTION zshape_geodesic(zshape, float8) IS 'the shape with each edge following its geodesic, within a tolerance';

CREATE FUNCTION zshape_from_postgis(value anyelement) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 1000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_from_postgis_wrapper';
COMMENT ON FUNCTION zshape_from_postgis(anyelement) IS 'the same region as a PostGIS geometry or geography';

COMMENT ON FUNCTION zshape_length(zshape) IS 'metres along the lines of a shape, on WGS84';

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

CREATE FUNCTION ztile_mvt_add_key(
    state internal, layer text, z integer, x integer, y integer, geometry zkey, properties jsonb, id bigint
) RETURNS internal
    IMMUTABLE PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'ztile_mvt_add_key_with_id_wrapper';
COMMENT ON FUNCTION ztile_mvt_add_key(internal, text, integer, integer, integer, zkey, jsonb, bigint) IS
    'adds a key and its id to the state of ztile_mvt';

CREATE AGGREGATE ztile_mvt(
    layer text, z integer, x integer, y integer, geometry zkey, properties jsonb, id bigint
) (SFUNC = ztile_mvt_add_key, STYPE = internal, FINALFUNC = ztile_mvt_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE ztile_mvt(text, integer, integer, integer, zkey, jsonb, bigint) IS
    'one layer of a Mapbox Vector Tile, from keys with ids';

CREATE FUNCTION ztile_mvt_add_shape(
    state internal, layer text, z integer, x integer, y integer, geometry zshape, properties jsonb, id bigint
) RETURNS internal
    IMMUTABLE PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'ztile_mvt_add_shape_with_id_wrapper';
COMMENT ON FUNCTION ztile_mvt_add_shape(internal, text, integer, integer, integer, zshape, jsonb, bigint) IS
    'adds a shape and its id to the state of ztile_mvt';

CREATE AGGREGATE ztile_mvt(
    layer text, z integer, x integer, y integer, geometry zshape, properties jsonb, id bigint
) (SFUNC = ztile_mvt_add_shape, STYPE = internal, FINALFUNC = ztile_mvt_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE ztile_mvt(text, integer, integer, integer, zshape, jsonb, bigint) IS
    'one layer of a Mapbox Vector Tile, from shapes with ids';

CREATE FUNCTION zshape_overlaps(a zshape, b zshape) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE COST 400 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_overlaps_wrapper';
COMMENT ON FUNCTION zshape_overlaps(zshape, zshape) IS
    'whether the shapes share part of their interiors, and neither contains the other; indexed';

CREATE FUNCTION zshape_touches(a zshape, b zshape) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE COST 400 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_touches_wrapper';
COMMENT ON FUNCTION zshape_touches(zshape, zshape) IS 'whether the shapes meet only at their boundaries; indexed';

CREATE FUNCTION zshape_separation(a zshape, b zshape) RETURNS float8
    IMMUTABLE STRICT PARALLEL SAFE COST 2000 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_separation_wrapper';
COMMENT ON FUNCTION zshape_separation(zshape, zshape) IS
    'the least geodesic metres on WGS84 between the shapes; NULL if one is empty';

CREATE FUNCTION zshape_within_distance(a zshape, b zshape, meters float8) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE COST 1000 LEAKPROOF SUPPORT geoprefix_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_within_distance_wrapper';
COMMENT ON FUNCTION zshape_within_distance(zshape, zshape, float8) IS
    'whether zshape_separation(a, b) <= meters; indexed';

CREATE FUNCTION geoprefix_reach(shape zshape, meters float8) RETURNS zbox
    IMMUTABLE STRICT PARALLEL SAFE COST 100
    LANGUAGE c AS 'MODULE_PATHNAME', 'box_within_distance_wrapper';
COMMENT ON FUNCTION geoprefix_reach(zshape, float8) IS 'index support for zshape_within_distance';

CREATE FUNCTION zshape_intersection(a zshape, b zshape) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 4000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_intersection_wrapper';
COMMENT ON FUNCTION zshape_intersection(zshape, zshape) IS 'the part of a that is inside the polygons b';

CREATE FUNCTION zshape_difference(a zshape, b zshape) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 4000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_difference_wrapper';
COMMENT ON FUNCTION zshape_difference(zshape, zshape) IS 'the part of a that is outside the polygons b';

CREATE FUNCTION zshape_union(a zshape, b zshape) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 4000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_union_wrapper';
COMMENT ON FUNCTION zshape_union(zshape, zshape) IS 'the polygons of both shapes, merged';

CREATE FUNCTION zshape_union_add(state internal, shape zshape) RETURNS internal
    IMMUTABLE PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_union_add_wrapper';
COMMENT ON FUNCTION zshape_union_add(internal, zshape) IS 'aggregate support';

CREATE FUNCTION zshape_union_final(state internal) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 4000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_union_final_wrapper';
COMMENT ON FUNCTION zshape_union_final(internal) IS 'aggregate support';

CREATE AGGREGATE zshape_union(shape zshape) (
    SFUNC = zshape_union_add, STYPE = internal, FINALFUNC = zshape_union_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE zshape_union(zshape) IS 'the polygons of all the shapes, merged';

CREATE FUNCTION zshape_buffer(shape zshape, meters float8) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 10000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_buffer_wrapper';
COMMENT ON FUNCTION zshape_buffer(zshape, float8) IS
    'what is within a distance of the shape; a negative one shrinks polygons';

CREATE FUNCTION zshape_make_valid(shape zshape) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 2000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_make_valid_wrapper';
COMMENT ON FUNCTION zshape_make_valid(zshape) IS 'a valid shape that covers the same places';

CREATE FUNCTION zshape_convex_hull(shape zshape) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 1000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_convex_hull_wrapper';
COMMENT ON FUNCTION zshape_convex_hull(zshape) IS 'the smallest convex shape that contains the shape';

CREATE FUNCTION zshape_parts(shape zshape) RETURNS SETOF zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 200 ROWS 10
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_parts_wrapper';
COMMENT ON FUNCTION zshape_parts(zshape) IS 'each point, line and polygon, in order';

CREATE FUNCTION zshape_collect_add_key(state internal, k zkey) RETURNS internal
    IMMUTABLE PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_collect_add_key_wrapper';
COMMENT ON FUNCTION zshape_collect_add_key(internal, zkey) IS 'aggregate support';

CREATE FUNCTION zshape_collect_add_shape(state internal, shape zshape) RETURNS internal
    IMMUTABLE PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_collect_add_shape_wrapper';
COMMENT ON FUNCTION zshape_collect_add_shape(internal, zshape) IS 'aggregate support';

CREATE FUNCTION zshape_collect_final(state internal) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_collect_final_wrapper';
COMMENT ON FUNCTION zshape_collect_final(internal) IS 'aggregate support';

CREATE AGGREGATE zshape_collect(k zkey) (
    SFUNC = zshape_collect_add_key, STYPE = internal, FINALFUNC = zshape_collect_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE zshape_collect(zkey) IS 'the keys as one shape';

CREATE AGGREGATE zshape_collect(shape zshape) (
    SFUNC = zshape_collect_add_shape, STYPE = internal, FINALFUNC = zshape_collect_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE zshape_collect(zshape) IS 'the parts of all the shapes as one, unmerged';

CREATE FUNCTION zshape_line(a zkey, b zkey) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 100
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_line_between_wrapper';
COMMENT ON FUNCTION zshape_line(zkey, zkey) IS 'the line from a to b, the short way round';

CREATE FUNCTION zshape_interpolate(line zshape, meters float8) RETURNS zkey
    IMMUTABLE STRICT PARALLEL SAFE COST 400
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_interpolate_wrapper';
COMMENT ON FUNCTION zshape_interpolate(zshape, float8) IS 'the place so many metres along a line';

CREATE FUNCTION zshape_substring(line zshape, from_meters float8, to_meters float8) RETURNS zshape
    IMMUTABLE STRICT PARALLEL SAFE COST 1000
    LANGUAGE c AS 'MODULE_PATHNAME', 'zshape_substring_wrapper';
COMMENT ON FUNCTION zshape_substring(zshape, float8, float8) IS
    'the stretch of a line between two distances from its start';
