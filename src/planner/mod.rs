//! Teaches PostgreSQL's planner to search by location.
//!
//! The planner makes *paths*, the ways to read a table, and picks the cheapest. It calls our hooks as
//! it goes. For `SELECT … FROM shops WHERE zkey_dwithin(at, $1, 500) AND open` they do this:
//!
//! 1. **Estimate.** The planner asks what fraction of the rows a predicate passes ([`support`]), which
//!    also loads this library. [`selectivity`] answers from the sample that `ANALYZE` kept
//!    ([`statistics`], [`extents`]), or in a join from both sides' samples ([`sampled`]).
//!    [`comparisons`] does the same for predicates that the planner doesn't ask about.
//! 2. **Prune.** If the table is partitioned by key, [`prune`] restates the region as [`ranges`], so
//!    that PostgreSQL skips the partitions that it misses.
//! 3. **Match.** For each B-tree with a key, [`access`] divides the clauses: `zkey_dwithin` is the
//!    region ([`clause`]), some are tests on the index's other columns, and `open` is a filter.
//! 4. **Price.** [`work`] counts the entries, pages and rows, and [`cost`] turns them into a cost.
//! 5. **Offer.** [`paths`] offers the scan in each useful order, and for each join that could supply
//!    a centre. [`aggregate`] offers one that counts in the index. [`bitmap`] serves a region that is
//!    one arm of an `OR`.
//! 6. **Plan.** If a path of ours wins, [`plan`] makes the [scan](crate::scan)'s plan of it.
//!
//! Where two relations are joined by a predicate, [`join`] also offers a node that needs no index.

mod access;
mod aggregate;
mod bitmap;
mod clause;
mod comparisons;
mod cost;
mod extents;
mod join;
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
use crate::pg::planner::{Grouping, Join, NewTable, Relation, Settings};

static ENABLE_SCAN: GucSetting<bool> = GucSetting::<bool>::new(true);
static ENABLE_JOIN: GucSetting<bool> = GucSetting::<bool>::new(true);

pub fn register() {
    GucRegistry::define_bool_guc(
        c"geoprefix.enable_scan",
        c"Lets the planner search B-trees and prune partitions by location.",
        c"Turn it off to compare with a full scan. It never changes a query's rows.",
        &ENABLE_SCAN,
        GucContext::Userset,
        GucFlags::EXPLAIN,
    );
    GucRegistry::define_bool_guc(
        c"geoprefix.enable_join",
        c"Lets the planner join by location with no index.",
        c"Turn it off to compare with a nested loop. It never changes a query's rows.",
        &ENABLE_JOIN,
        GucContext::Userset,
        GucFlags::EXPLAIN,
    );
    hooks::install::<Planner>();
}

struct Planner;

impl Hooks for Planner {
    fn relation_has_usual_paths(relation: Relation<'_>) {
        comparisons::estimate(relation);
        relation.price_gist_probes(cost::gist_probe_surcharge(&Settings::current()));
    }

    fn relation_has_all_paths(relation: Relation<'_>) {
        comparisons::estimate_parameterized(relation);
    }

    fn table_has_paths(table: Relation<'_>) {
        if ENABLE_SCAN.get() && Settings::current().enable_index_scan {
            comparisons::estimate_window(table);
            paths::offer(table);
            bitmap::offer(table);
            table.offer_gist_order_for_ties();
        }
    }

    fn join_has_paths(join: Join<'_>) {
        if ENABLE_JOIN.get() {
            join::offer(join);
        }
    }

    fn grouping_has_paths(grouping: Grouping<'_>) {
        let settings = Settings::current();
        if ENABLE_SCAN.get() && settings.enable_index_scan && settings.enable_index_only_scan {
            aggregate::offer(grouping);
        }
    }

    fn result_has_paths(result: Relation<'_>) {
        prune::keep_rescans(result);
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
