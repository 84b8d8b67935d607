//! Installs the planner's hooks, beside those of any other extension.
//!
//! The hooks themselves have no guard, so an error in another extension's passes through untouched.
//! They own nothing that its jump would leak.
//!
//! A table's paths are offered only after every other extension has had its turn, whichever was
//! loaded first, so that [`stock`](super::stock) can see what those did. PostgreSQL keeps just the
//! hook that was installed last, and each hook calls the one before it. So when another extension
//! installs its hook over ours, we install a further *layer* over that, and only the top layer acts.

use std::cell::Cell;
use std::sync::OnceLock;

use pgrx::pg_sys::{self, PlannerInfo, RelOptInfo, RelOptKind, set_rel_pathlist_hook_type};

use super::grouping::Grouping;
use super::join::Join;
use super::partition::NewTable;
use super::query::Query;
use super::relation::Relation;
use crate::pg::error::guard;

pub trait Hooks {
    /// A relation of any kind has got its usual paths. This comes before the other calls about it.
    fn relation_has_usual_paths(relation: Relation<'_>);

    /// The table of [`Self::table_has_paths`] has got our paths too.
    fn relation_has_all_paths(relation: Relation<'_>);

    /// A table that has indexes, and is [stored and scanned](super::stock) as PostgreSQL's own
    /// tables are, has got its usual paths.
    fn table_has_paths(table: Relation<'_>);

    /// The topmost table of a partitioned or inherited set has got its paths, as have its children.
    fn parent_has_paths(parent: Relation<'_>);

    /// A table or a partition is being added to the query.
    fn table_added(table: NewTable<'_>);

    /// Two relations have got their usual paths for one way to join them.
    fn join_has_paths(join: Join<'_>);

    /// The grouping or aggregation of one such table's rows has got its usual paths.
    fn grouping_has_paths(grouping: Grouping<'_>);

    /// The result of a query or a subquery has got its paths.
    fn result_has_paths(result: Relation<'_>);
}

/// If more extensions than this are loaded after ours, one at a time, no path of ours is offered.
const LAYERS: usize = 6;

thread_local! {
    /// For each layer that has been installed, the hook that it calls first.
    static UNDER_LAYER: Cell<[Option<set_rel_pathlist_hook_type>; LAYERS]> = const { Cell::new([None; LAYERS]) };
}
static EARLIER_TABLE_HOOK: OnceLock<pg_sys::get_relation_info_hook_type> = OnceLock::new();
static EARLIER_JOIN_HOOK: OnceLock<pg_sys::set_join_pathlist_hook_type> = OnceLock::new();
static EARLIER_UPPER_HOOK: OnceLock<pg_sys::create_upper_paths_hook_type> = OnceLock::new();

/// # Panics
/// If it is called twice.
pub fn install<H: Hooks>() {
    // SAFETY: a backend has one thread.
    unsafe {
        EARLIER_TABLE_HOOK.set(pg_sys::get_relation_info_hook).expect("this is done once");
        pg_sys::get_relation_info_hook = Some(has_info::<H>);
        EARLIER_JOIN_HOOK.get_or_init(|| pg_sys::set_join_pathlist_hook);
        pg_sys::set_join_pathlist_hook = Some(has_join_paths::<H>);
        EARLIER_UPPER_HOOK.get_or_init(|| pg_sys::create_upper_paths_hook);
        pg_sys::create_upper_paths_hook = Some(has_upper_paths::<H>);
    }
    stay_on_top::<H>();
}

fn layers<H: Hooks>() -> [set_rel_pathlist_hook_type; LAYERS] {
    [
        Some(has_paths::<H, 0>),
        Some(has_paths::<H, 1>),
        Some(has_paths::<H, 2>),
        Some(has_paths::<H, 3>),
        Some(has_paths::<H, 4>),
        Some(has_paths::<H, 5>),
    ]
}

fn address(hook: set_rel_pathlist_hook_type) -> usize {
    hook.map_or(0, |function| function as usize)
}

/// The layer that PostgreSQL calls, or `None` if it calls another extension's hook.
fn top_layer<H: Hooks>() -> Option<usize> {
    // SAFETY: a backend has one thread.
    let installed = address(unsafe { pg_sys::set_rel_pathlist_hook });
    layers::<H>().into_iter().position(|layer| address(layer) == installed)
}

/// Installs a further layer, if another extension has installed its hook over the last.
fn stay_on_top<H: Hooks>() {
    if top_layer::<H>().is_some() {
        return;
    }
    let mut under = UNDER_LAYER.get();
    let Some(free) = under.iter().position(Option::is_none) else { return };
    // SAFETY: a backend has one thread.
    unsafe {
        under[free] = Some(pg_sys::set_rel_pathlist_hook);
        pg_sys::set_rel_pathlist_hook = layers::<H>()[free];
    }
    UNDER_LAYER.set(under);
}

unsafe extern "C-unwind" fn has_paths<H: Hooks, const LAYER: usize>(
    root: *mut PlannerInfo,
    rel: *mut RelOptInfo,
    position: pg_sys::Index,
    entry: *mut pg_sys::RangeTblEntry,
) {
    // SAFETY: the planner passes a relation of the query that `root` plans, and its entry.
    unsafe {
        let relation = Relation { query: Query::new(root), rel };
        // Another hook may wrap these paths in its own, so the first layer mends them beforehand.
        if LAYER == 0 || top_layer::<H>() == Some(LAYER) {
            guard(|| relation.mend_ordered_index_paths());
        }
        if let Some(Some(earlier)) = UNDER_LAYER.get()[LAYER] {
            earlier(root, rel, position, entry);
        }
        if top_layer::<H>() == Some(LAYER) {
            guard(|| offer_paths::<H>(relation));
        }
    }
}

fn offer_paths<H: Hooks>(relation: Relation<'_>) {
    let is_empty = relation.is_proven_empty();
    if !is_empty {
        H::relation_has_usual_paths(relation);
    }
    let entry = relation.entry();
    if entry.rtekind == pg_sys::RTEKind::RTE_RELATION && entry.inh {
        if relation.info().reloptkind == RelOptKind::RELOPT_BASEREL {
            H::parent_has_paths(relation);
        }
    } else if !is_empty && relation.is_stock_table() {
        H::table_has_paths(relation);
        H::relation_has_all_paths(relation);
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
        stay_on_top::<H>();
        guard(|| NewTable::new(Relation { query: Query::new(root), rel }).map(H::table_added));
    }
}

unsafe extern "C-unwind" fn has_join_paths<H: Hooks>(
    root: *mut PlannerInfo,
    output: *mut RelOptInfo,
    outer: *mut RelOptInfo,
    inner: *mut RelOptInfo,
    kind: pg_sys::JoinType::Type,
    extra: *mut pg_sys::JoinPathExtraData,
) {
    // SAFETY: these are the hook's own arguments.
    unsafe {
        if let Some(&Some(earlier)) = EARLIER_JOIN_HOOK.get() {
            earlier(root, output, outer, inner, kind, extra);
        }
        guard(|| {
            Join::new(Query::new(root), output, [outer, inner], kind, (*extra).restrictlist)
                .map(H::join_has_paths)
        });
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
        } else if stage == pg_sys::UpperRelationKind::UPPERREL_FINAL {
            guard(|| H::result_has_paths(Relation { query: Query::new(root), rel: output }));
        }
    }
}
