//! What `cargo pgrx test` runs: each kind of search, index and aggregate, against a full scan.
//!
//! The tests that need several connections or servers are under `tests/`.

#[pgrx::pg_schema]
#[allow(clippy::module_inception)] // pgrx calls its tests in a schema of this name.
mod tests {
    use pgrx::prelude::*;

    /// Places scattered over a patch on the antimeridian, each with a triangle and a circle.
    const SPOTS: &str = "
        CREATE TEMP TABLE spots AS
        SELECT id, id % 3 AS kind, zkey(x, y) AS at, point(x, y) AS flat,
               zcircle(zkey(x, y), id % 50 * 100) AS circle,
               zshape(format('POLYGON((%s %s, %s %2$s, %1$s %4$s))',
                             x, y, x + 0.05, y + 0.05)) AS shape
        FROM generate_series(1, 3000) id,
             LATERAL (SELECT 180 + sin(id * 1.7), cos(id * 2.9)) position (x, y);
        CREATE TEMP TABLE visitors AS SELECT id, at, circle, shape FROM spots WHERE id % 500 = 7;
        INSERT INTO spots (id, kind) VALUES (0, 1)";

    /// What the queries below write as `:name`.
    const CONSTANTS: [(&str, &str); 7] = [
        (":here", "zkey(180, 0.1)"),
        (":box", "zbox(179.7, -0.3, -179.8, 0.2)"),
        (":cell", "zcell(zkey(179.9, 0.1), 20)"),
        (":circle", "zcircle(zkey(-179.9, -0.2), 25000)"),
        (":zone", "zshape('POLYGON((179.5 -0.5, 180.6 -0.3, 179.9 0.6, 179.5 -0.5))')"),
        (":route", "zshape('LINESTRING(179.2 -0.7, 180.1 0.2, 180.8 0.1)')"),
        (":floor", "box '(179,-1),(181,1)'"),
    ];

    /// The searches of shapes that both GiST and GIN serve.
    const SHAPE_SEARCHES: &[&str] = &[
        "SELECT id FROM spots WHERE shape && :box",
        "SELECT id FROM spots WHERE shape && :route",
        "SELECT id FROM spots WHERE shape <@ :box",
        "SELECT id FROM spots WHERE shape <@ :zone",
        "SELECT id FROM spots WHERE shape @> (SELECT shape FROM visitors WHERE id = 7)",
        "SELECT v.id, s.id FROM visitors v JOIN spots s ON s.shape @> zshape_centroid(v.shape)",
    ];

    fn get<T: FromDatum + IntoDatum>(query: &str) -> T {
        Spi::get_one(query).expect("the query runs").expect("the result is not null")
    }

    fn run(statements: &str) {
        Spi::run(&with_constants(statements)).expect("the statements run");
    }

    fn with_constants(sql: &str) -> String {
        CONSTANTS.iter().fold(sql.to_owned(), |sql, (name, value)| sql.replace(name, value))
    }

    /// A query's plan as JSON, and its rows as text. They are sorted unless the query orders them.
    fn plan_and_rows(query: &str, use_indexes: bool) -> (String, Vec<String>) {
        run(&format!(
            "SET LOCAL geoprefix.enable_scan = {use_indexes};
             SET LOCAL enable_indexscan = {use_indexes}; SET LOCAL enable_bitmapscan = {use_indexes};
             SET LOCAL enable_seqscan = {}; SET LOCAL jit = off",
            !use_indexes
        ));
        let query = format!("SELECT ARRAY(SELECT q::text FROM ({}) q)", with_constants(query));
        let mut rows: Vec<String> = get(&query);
        if !query.contains("ORDER BY") {
            rows.sort();
        }
        (Spi::explain(&query).expect("the query plans").0.to_string(), rows)
    }

    /// Asserts that each query gives a full scan's rows through `index`, with `sign` in its plan.
    fn compare(index: &str, sign: &str, queries: &[&str]) {
        run(SPOTS);
        run(&format!("CREATE INDEX tested ON spots USING {index}; ANALYZE spots, visitors"));
        for query in queries {
            let (plan, expected) = plan_and_rows(query, false);
            assert!(!plan.contains("tested"), "{query} is no full scan: {plan}");
            assert!(!expected.is_empty(), "{query} finds nothing");
            let (plan, found) = plan_and_rows(query, true);
            assert!(plan.contains("tested") && plan.contains(sign), "{query} has the plan {plan}");
            assert_eq!(found, expected, "{query}");
        }
    }

    #[pg_test]
    fn every_predicate_on_a_key() {
        let queries = [
            "SELECT id FROM spots WHERE zkey_dwithin(at, :here, 20000)",
            "SELECT id FROM spots WHERE at <-> :here <= 20000",
            "SELECT id FROM spots WHERE at <-> :here >= 140000",
            "SELECT id FROM spots WHERE at <@ :box",
            "SELECT id FROM spots WHERE at <@ :cell",
            "SELECT id FROM spots WHERE at <@ :circle",
            "SELECT id FROM spots WHERE at <@ :zone",
            "SELECT id FROM spots WHERE zshape_dwithin(:route, at, 5000)",
            "SELECT id FROM spots WHERE at <-> :route <= 5000",
            "SELECT id FROM spots WHERE at <-> :route >= 100000",
        ];
        compare("btree (at)", "Region Cond", &queries);
    }

    #[pg_test]
    fn a_radius_on_a_plane() {
        let query = "SELECT id FROM spots WHERE zkey_planar_dwithin(flat, '(180,0)', 0.2, :floor)";
        compare("btree (zkey_planar(flat, :floor))", "Region Cond", &[query]);
    }

    #[pg_test]
    fn several_regions() {
        let queries = [
            "SELECT id FROM spots WHERE at <@ :box AND at <@ :circle",
            "SELECT id FROM spots WHERE at <@ :box OR zkey_dwithin(at, :here, 30000)",
            "SELECT id FROM spots WHERE at <@ ANY (ARRAY[:circle, zcircle(:here, 30000)])",
            "SELECT id FROM spots WHERE at <@ ANY (ARRAY(SELECT circle FROM visitors))",
        ];
        compare("btree (at)", "Region Cond", &queries);
    }

    #[pg_test]
    fn nearest_first() {
        let queries = [
            "SELECT id FROM spots ORDER BY at <-> :here LIMIT 20",
            "SELECT id FROM spots ORDER BY at <-> :route LIMIT 20",
            "SELECT id FROM spots WHERE at <@ :circle AND kind = 1 ORDER BY at <-> :here LIMIT 5",
            "SELECT v.id, s.id FROM visitors v,
                 LATERAL (SELECT id FROM spots ORDER BY at <-> v.at LIMIT 3) s ORDER BY 1, 2",
        ];
        compare("btree (at)", "Nearest To", &queries);
    }

    #[pg_test]
    fn joins() {
        let queries = [
            "SELECT v.id, s.id FROM visitors v JOIN spots s ON zkey_dwithin(s.at, v.at, 9000)",
            "SELECT v.id, s.id FROM visitors v LEFT JOIN spots s ON s.at <@ v.shape",
            "SELECT id FROM visitors v WHERE EXISTS (SELECT FROM spots WHERE at <@ v.circle)",
        ];
        compare("btree (at)", "Region Cond", &queries);
    }

    #[pg_test]
    fn a_leading_column() {
        let queries = [
            "SELECT id FROM spots WHERE kind = 1 AND at <@ :box",
            "SELECT id FROM spots WHERE kind IN (0, 2) AND at <@ :zone",
            "SELECT id FROM spots WHERE kind = 1 ORDER BY at <-> :here LIMIT 20",
        ];
        compare("btree (kind, at)", "Index Cond", &queries);
    }

    #[pg_test]
    fn a_skipped_column() {
        let query = "SELECT id FROM spots WHERE at <@ :circle";
        compare("btree (kind, at)", "Skips First Column", &[query]);
    }

    #[pg_test]
    fn a_later_column() {
        let query = "SELECT id FROM spots WHERE at <@ :box AND id > 1500";
        compare("btree (at, id)", "Index Cond", &[query]);
    }

    #[pg_test]
    fn aggregates_from_the_index() {
        let queries = [
            "SELECT count(*), count(at) FROM spots WHERE at <@ :zone",
            "SELECT zkey_centroid(at), zbox_extent(at) FROM spots WHERE at <@ :box",
            "SELECT zcell(at, 22), count(*), zkey_centroid(at) FROM spots WHERE at <@ :zone GROUP BY 1",
        ];
        // On a table that was never vacuumed, the planner would rather group the scan's rows.
        run("SET LOCAL enable_hashagg = off; SET LOCAL enable_sort = off");
        compare("btree (at)", "Aggregates From Index", &queries);
    }

    #[pg_test]
    fn aggregates_over_a_search() {
        let queries = [
            "SELECT min(at), max(at), zbox_extent(shape) FROM spots WHERE at <@ :box",
            "SELECT zshape_line(at ORDER BY id) FROM spots WHERE at <@ :box",
            "SELECT ztile_mvt('spots', 0, 0, 0, at, NULL ORDER BY id) FROM spots WHERE at <@ :box",
        ];
        compare("btree (at)", "Region Cond", &queries);
    }

    #[pg_test]
    fn shapes_in_gist() {
        let near = "SELECT id FROM spots WHERE zshape_dwithin(shape, :here, 20000)";
        compare("gist (shape)", "Index Cond", &[SHAPE_SEARCHES, &[near]].concat());
    }

    #[pg_test]
    fn the_nearest_shapes_in_gist() {
        let query = "SELECT shape <-> :here FROM spots ORDER BY 1 LIMIT 20";
        compare("gist (shape)", "Order By", &[query]);
    }

    #[pg_test]
    fn circles_in_gist() {
        let queries = [
            "SELECT id FROM spots WHERE circle && :box",
            "SELECT v.id, s.id FROM visitors v JOIN spots s ON s.circle @> v.at",
        ];
        compare("gist (circle)", "Index Cond", &queries);
    }

    #[pg_test]
    fn shapes_in_gin() {
        compare("gin (shape)", "Index Cond", SHAPE_SEARCHES);
    }

    #[pg_test]
    fn a_key_reads_back_with_its_digits() {
        assert_eq!(
            get::<String>("SELECT zkey(151.2092955, -33.8688197)::text"),
            "(151.2092955,-33.8688197)"
        );
    }

    #[pg_test]
    fn a_degree_of_the_equator() {
        let meters: f64 = get("SELECT zkey(0, 0) <-> zkey(1, 0)");
        approx::assert_abs_diff_eq!(meters, 111_319.490_793, epsilon = 1e-6);
    }

    #[pg_test(error = "latitude -122.3 is out of range")]
    fn swapped_arguments_are_refused() {
        get::<String>("SELECT zkey(47.6, -122.3)::text");
    }

    #[pg_test]
    fn operator_classes_are_valid() {
        let query = "SELECT bool_and(amvalidate(oid)) FROM pg_opclass WHERE opcname LIKE 'z%'";
        assert!(get::<bool>(query));
    }
}
