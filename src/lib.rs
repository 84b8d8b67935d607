//! The PostgreSQL side of geoprefix: types, planner hooks, the custom scan and the custom join.
//!
//! The modules are layers, and each imports only those before it: [`pg`], [`types`], [`predicate`],
//! [`index`], [`scan`], [`join`], [`planner`].
//!
//! Every SQL object is declared by hand under `sql/`, so each `#[pg_extern]` has `sql = false`.

mod index;
mod join;
mod pg;
mod planner;
mod predicate;
mod scan;
#[cfg(any(test, feature = "pg_test"))]
mod tests;
mod types;

use pgrx::prelude::*;

pgrx::pg_module_magic!(name, version);

// The install script, in order. `make install` reads this list too, in `dev/harness/build.py`.
extension_sql_file!("../sql/10-zkey.sql", name = "zkey", bootstrap);
extension_sql_file!("../sql/20-zbox.sql", name = "zbox", requires = ["zkey"]);
extension_sql_file!("../sql/30-zcell.sql", name = "zcell", requires = ["zbox"]);
extension_sql_file!("../sql/40-planar.sql", name = "planar", requires = ["zcell"]);
extension_sql_file!("../sql/50-zshape.sql", name = "zshape", requires = ["planar"]);
extension_sql_file!("../sql/60-pruning.sql", name = "pruning", requires = ["zshape"]);
extension_sql_file!("../sql/70-operators.sql", name = "operators", requires = ["pruning"]);
extension_sql_file!("../sql/75-gin.sql", name = "gin", requires = ["operators"]);
extension_sql_file!("../sql/80-ordering.sql", name = "ordering", requires = ["gin"]);
extension_sql_file!("../sql/85-distance.sql", name = "distance", requires = ["ordering"]);
extension_sql_file!("../sql/86-zcircle.sql", name = "zcircle", requires = ["distance"]);
extension_sql_file!("../sql/87-gist.sql", name = "gist", requires = ["zcircle"]);
extension_sql_file!("../sql/90-formats.sql", name = "formats", requires = ["gist"]);
extension_sql_file!("../sql/91-measures.sql", name = "measures", requires = ["formats"]);
extension_sql_file!("../sql/92-tiles.sql", name = "tiles", requires = ["measures"]);
extension_sql_file!("../sql/93-postgis.sql", name = "postgis", requires = ["tiles"]);
extension_sql_file!("../sql/94-zones.sql", name = "zones", requires = ["postgis"]);

#[pg_guard]
pub extern "C-unwind" fn _PG_init() {
    pg::register();
    geoprefix_core::interrupt::set_check(pg::error::check_for_interrupts);
    scan::register();
    join::register();
    planner::register();
}

/// `cargo pgrx test` looks for this module.
#[cfg(test)]
pub mod pg_test {
    pub fn setup(_options: Vec<&str>) {}

    pub fn postgresql_conf_options() -> Vec<&'static str> {
        Vec::new()
    }
}
