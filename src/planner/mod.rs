//! Finds location predicates in a query, estimates them, and offers the custom scan.

mod access;
mod clause;
mod comparison;
mod cost;
mod index_key;
mod paths;
mod plan;
mod prune;
mod selectivity;
mod statistics;
mod table;

use std::sync::OnceLock;

use pgrx::prelude::*;
use pgrx::{GucContext, GucFlags, GucRegistry, GucSetting};

use table::Table;

static ENABLE_SCAN: GucSetting<bool> = GucSetting::<bool>::new(true);
static EARLIER_PATH_HOOK: OnceLock<pg_sys::set_rel_pathlist_hook_type> = OnceLock::new();
static EARLIER_TABLE_HOOK: OnceLock<pg_sys::get_relation_info_hook_type> = OnceLock::new();

pub fn register() {
    GucRegistry::define_bool_guc(
        c"geoprefix.enable_scan",
        c"Lets the planner search B-trees and prune partitions by location.",
        c"Turn it off to compare with a full scan. It never changes a query's rows.",
        &ENABLE_SCAN,
        GucContext::Userset,
        GucFlags::EXPLAIN,
    );
    // SAFETY: a backend has one thread, and loads this library once.
    unsafe {
        EARLIER_PATH_HOOK.get_or_init(|| pg_sys::set_rel_pathlist_hook);
        pg_sys::set_rel_pathlist_hook = Some(add_paths);
        EARLIER_TABLE_HOOK.get_or_init(|| pg_sys::get_relation_info_hook);
        pg_sys::get_relation_info_hook = Some(add_table);
    }
}

/// Not guarded, so that errors in other extensions' hooks pass through untouched. It owns nothing
/// that a jump would leak.
unsafe extern "C-unwind" fn add_paths(
    root: *mut pg_sys::PlannerInfo,
    rel: *mut pg_sys::RelOptInfo,
    position: pg_sys::Index,
    entry: *mut pg_sys::RangeTblEntry,
) {
    // SAFETY: these are the hook's own arguments.
    unsafe {
        if let Some(&Some(earlier)) = EARLIER_PATH_HOOK.get() {
            earlier(root, rel, position, entry);
        }
        add_own_paths(root, rel, entry);
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn add_own_paths(
    root: *mut pg_sys::PlannerInfo,
    rel: *mut pg_sys::RelOptInfo,
    entry: *mut pg_sys::RangeTblEntry,
) {
    // SAFETY: the planner passes a relation of the query that `root` plans, and its entry.
    unsafe {
        let entry = &*entry;
        if !ENABLE_SCAN.get() || entry.rtekind != pg_sys::RTEKind::RTE_RELATION {
            return;
        }
        if entry.inh && (*rel).reloptkind == pg_sys::RelOptKind::RELOPT_BASEREL {
            prune::at_run_time(Table::new(root, rel));
        }
        // A foreign table has no indexes, and a parent's are not scanned.
        let is_plain = !entry.inh && entry.tablesample.is_null() && !(*rel).indexlist.is_null();
        if is_plain && pg_sys::enable_indexscan && !pg_sys::is_dummy_rel(rel) {
            paths::offer(Table::new(root, rel));
        }
    }
}

/// Not guarded, like `add_paths`.
unsafe extern "C-unwind" fn add_table(
    root: *mut pg_sys::PlannerInfo,
    oid: pg_sys::Oid,
    is_parent: bool,
    rel: *mut pg_sys::RelOptInfo,
) {
    // SAFETY: these are the hook's own arguments.
    unsafe {
        if let Some(&Some(earlier)) = EARLIER_TABLE_HOOK.get() {
            earlier(root, oid, is_parent, rel);
        }
        if (*rel).reloptkind == pg_sys::RelOptKind::RELOPT_OTHER_MEMBER_REL {
            add_child(root, rel, oid);
        }
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn add_child(
    root: *mut pg_sys::PlannerInfo,
    rel: *mut pg_sys::RelOptInfo,
    oid: pg_sys::Oid,
) {
    // SAFETY: `rel` is a child that the planner is building for the table `oid`.
    unsafe {
        if ENABLE_SCAN.get() && pg_sys::enable_partition_pruning {
            prune::at_plan_time(root, rel, oid);
        }
    }
}
