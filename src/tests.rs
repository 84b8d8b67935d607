//! Checks of the SQL that `cargo pgrx` installs. What needs real connections is under `tests/`.

#[pgrx::pg_schema]
#[allow(clippy::module_inception)] // pgrx calls its tests in a schema of this name.
mod tests {
    use pgrx::prelude::*;

    fn get<T: FromDatum + IntoDatum>(query: &str) -> T {
        Spi::get_one(query).expect("the query runs").expect("the result is not null")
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
        assert!((meters - 111_319.490_793).abs() < 1e-6);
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

    #[pg_test]
    fn the_scan_returns_a_full_scans_rows() {
        Spi::run(
            "CREATE TABLE grid AS SELECT zkey(179 + x / 50.0, y / 50.0 - 1) AS at
             FROM generate_series(0, 100) x, generate_series(0, 100) y;
             CREATE INDEX ON grid (at); ANALYZE grid",
        )
        .expect("the table is made");
        let query = "SELECT array_agg(at::bigint ORDER BY at) FROM grid
                     WHERE zkey_dwithin(at, zkey(180, 0), 9000)";
        let plan = || Spi::explain(query).expect("it plans").0.to_string();
        assert!(plan().contains("GeoprefixScan"));
        let indexed: Vec<i64> = get(query);
        Spi::run("SET LOCAL geoprefix.enable_scan = off").expect("the setting exists");
        assert!(!plan().contains("GeoprefixScan"));
        assert_eq!(indexed, get::<Vec<i64>>(query));
    }
}
