//! Finds location predicates in a query, estimates them, prunes partitions and offers the scan.

mod access;
mod aggregate;
mod bitmap;
mod clause;
mod comparisons;
mod cost;
mod extents;
mod paths;
mod plan;
mod prune;
mod ranges;
mod sampled;
mod selectivity;
mod statistics;
mod support;
mod work;

use pgrx::{GucContext, GucFlags, GucRegistry, GucSetting};

use crate::pg::planner::hooks::{self, Hooks};
use crate::pg::planner::{Grouping, NewTable, Relation, Settings};

static ENABLE_SCAN: GucSetting<bool> = GucSetting::<bool>::new(true);

pub fn register() {
    GucRegistry::define_bool_guc(
        c"geoprefix.enable_scan",
        c"Lets the planner search B-trees and prune partitions by location.",
        c"Turn it off to compare with a full scan. It never changes a query's rows.",
        &ENABLE_SCAN,
        GucContext::Userset,
        GucFlags::EXPLAIN,
    );
    hooks::install::<Planner>();
}

struct Planner;

impl Hooks for Planner {
    fn relation_has_usual_paths(relation: Relation<'_>) {
        comparisons::estimate(relation);
    }

    fn relation_has_all_paths(relation: Relation<'_>) {
        comparisons::estimate_parameterized(relation);
    }

    fn table_has_paths(table: Relation<'_>) {
        if ENABLE_SCAN.get() && Settings::current().enable_index_scan {
            paths::offer(table);
            bitmap::offer(table);
        }
    }

    fn grouping_has_paths(grouping: Grouping<'_>) {
        let settings = Settings::current();
        if ENABLE_SCAN.get() && settings.enable_index_scan && settings.enable_index_only_scan {
            aggregate::offer(grouping);
        }
    }

    fn parent_has_paths(parent: Relation<'_>) {
        prune::at_run_time(parent, ENABLE_SCAN.get());
    }

    fn table_added(table: NewTable<'_>) {
        if Settings::current().enable_partition_pruning {
            prune::at_plan_time(&table, ENABLE_SCAN.get());
        }
    }
}
