//! Installs the planner's hooks, after those of any other extension.
//!
//! The hooks themselves have no guard, so an error in another extension's passes through untouched.
//! They own nothing that its jump would leak.

use std::sync::OnceLock;

use pgrx::pg_sys::{self, PlannerInfo, RelOptInfo, RelOptKind};

use super::grouping::Grouping;
use super::partition::NewTable;
use super::query::Query;
use super::relation::Relation;
use crate::pg::error::guard;

pub trait Hooks {
    /// A relation of any kind has got its usual paths. This comes before the other calls about it.
    fn relation_has_usual_paths(relation: Relation<'_>);

    /// The table of [`Self::table_has_paths`] has got our paths too.
    fn relation_has_all_paths(relation: Relation<'_>);

    /// A table that has indexes and is scanned in the ordinary way has got its usual paths.
    fn table_has_paths(table: Relation<'_>);

    /// The topmost table of a partitioned or inherited set has got its paths, as have its children.
    fn parent_has_paths(parent: Relation<'_>);

    /// A table or a partition is being added to the query.
    fn table_added(table: NewTable<'_>);

    /// The grouping or aggregation of one ordinary table's rows has got its usual paths.
    fn grouping_has_paths(grouping: Grouping<'_>);
}

static EARLIER_PATH_HOOK: OnceLock<pg_sys::set_rel_pathlist_hook_type> = OnceLock::new();
static EARLIER_TABLE_HOOK: OnceLock<pg_sys::get_relation_info_hook_type> = OnceLock::new();
static EARLIER_UPPER_HOOK: OnceLock<pg_sys::create_upper_paths_hook_type> = OnceLock::new();

/// # Panics
/// If it is called twice.
pub fn install<H: Hooks>() {
    // SAFETY: a backend has one thread.
    unsafe {
        EARLIER_PATH_HOOK.set(pg_sys::set_rel_pathlist_hook).expect("the hooks are installed once");
        pg_sys::set_rel_pathlist_hook = Some(has_paths::<H>);
        EARLIER_TABLE_HOOK.get_or_init(|| pg_sys::get_relation_info_hook);
        pg_sys::get_relation_info_hook = Some(has_info::<H>);
        EARLIER_UPPER_HOOK.get_or_init(|| pg_sys::create_upper_paths_hook);
        pg_sys::create_upper_paths_hook = Some(has_upper_paths::<H>);
    }
}

unsafe extern "C-unwind" fn has_paths<H: Hooks>(
    root: *mut PlannerInfo,
    rel: *mut RelOptInfo,
    position: pg_sys::Index,
    entry: *mut pg_sys::RangeTblEntry,
) {
    // SAFETY: the planner passes a relation of the query that `root` plans, and its entry.
    unsafe {
        if let Some(&Some(earlier)) = EARLIER_PATH_HOOK.get() {
            earlier(root, rel, position, entry);
        }
        let (entry, table) = (&*entry, Relation { query: Query::new(root), rel });
        guard(|| {
            if !pg_sys::is_dummy_rel(rel) {
                H::relation_has_usual_paths(table);
            }
        });
        if entry.rtekind != pg_sys::RTEKind::RTE_RELATION {
            return;
        }
        guard(|| {
            if entry.inh {
                if (*rel).reloptkind == RelOptKind::RELOPT_BASEREL {
                    H::parent_has_paths(table);
                }
            } else if !(*rel).indexlist.is_null()
                && entry.tablesample.is_null()
                && !pg_sys::is_dummy_rel(rel)
            {
                H::table_has_paths(table);
                H::relation_has_all_paths(table);
            }
        });
    }
}

unsafe extern "C-unwind" fn has_info<H: Hooks>(
    root: *mut PlannerInfo,
    oid: pg_sys::Oid,
    is_parent: bool,
    rel: *mut RelOptInfo,
) {
    // SAFETY: `rel` is a relation that the planner is building for the table `oid`.
    unsafe {
        if let Some(&Some(earlier)) = EARLIER_TABLE_HOOK.get() {
            earlier(root, oid, is_parent, rel);
        }
        guard(|| NewTable::new(Relation { query: Query::new(root), rel }).map(H::table_added));
    }
}

unsafe extern "C-unwind" fn has_upper_paths<H: Hooks>(
    root: *mut PlannerInfo,
    stage: pg_sys::UpperRelationKind::Type,
    input: *mut RelOptInfo,
    output: *mut RelOptInfo,
    extra: *mut std::ffi::c_void,
) {
    // SAFETY: the planner passes the relations before and after one stage of the query.
    unsafe {
        if let Some(&Some(earlier)) = EARLIER_UPPER_HOOK.get() {
            earlier(root, stage, input, output, extra);
        }
        if stage == pg_sys::UpperRelationKind::UPPERREL_GROUP_AGG {
            guard(|| {
                Grouping::new(Relation { query: Query::new(root), rel: input }, output)
                    .map(H::grouping_has_paths)
            });
        }
    }
}
