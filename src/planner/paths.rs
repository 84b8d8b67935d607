//! Offers the planner every useful way to run the custom scan on a table.

use std::ffi::c_void;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, List, NodeTag, Relids, ScanDirection};
use pgrx::prelude::pg_guard;

use super::access::Access;
use super::cost::Estimate;
use super::table::{Clause, KeyIndex, Table};
use super::{clause, index_key, plan};
use crate::compat;
use crate::nodes::{self, Expr, list_of};
use crate::scan::plan::{Method, Order};

/// Joins to more sets of tables than this are tried only in part.
const MAX_OUTER_SETS: usize = 16;

pub fn offer(table: Table) {
    // Only a TID scan can run `WHERE CURRENT OF`, and from PostgreSQL 18 its cost doesn't say so.
    if table.restrictions().iter().any(|c| c.expr().view::<pg_sys::CurrentOfExpr>().is_some()) {
        return;
    }
    for index in table.key_indexes() {
        for outer in outer_sets(table, index) {
            // SAFETY: `outer` is a set of this query's other relations.
            unsafe {
                let params = pg_sys::get_baserel_parampathinfo(table.root(), table.rel(), outer);
                let mut clauses = table.restrictions();
                clauses.extend(params.as_ref().map_or(Vec::new(), |p| Clause::list(p.ppi_clauses)));
                if let Some(access) = Access::new(table, index, &clauses) {
                    offer_orders(&access, params);
                }
            }
        }
    }
}

/// The sets of other tables whose current row would narrow the search, starting with the least.
fn outer_sets(table: Table, index: KeyIndex) -> Vec<Relids> {
    let columns = index.columns();
    let key = columns[index.key_column].expr;
    let mut joins = table.movable_joins();
    joins.retain(|join| {
        clause::region_of(table, key, join.expr()).is_some()
            || index_key::key_of(table, &columns, join.expr()).is_some()
    });
    // SAFETY: the callback's argument outlives the call, and the set functions make new sets.
    unsafe {
        let rel = &*table.rel();
        for column in columns[..index.key_column].iter().filter(|_| rel.has_eclass_joins) {
            joins.extend(Clause::list(pg_sys::generate_implied_equalities_for_column(
                table.root(),
                table.rel(),
                Some(is_column),
                column.expr.as_ptr(),
                rel.lateral_referencers,
            )));
        }
        let mut sets = vec![rel.lateral_relids];
        for join in joins {
            let others = pg_sys::bms_difference(join.info().clause_relids, rel.relids);
            for i in 0..sets.len() {
                let set = pg_sys::bms_union(sets[i], others);
                if sets.len() < MAX_OUTER_SETS && !sets.iter().any(|&s| pg_sys::bms_equal(s, set)) {
                    sets.push(set);
                }
            }
        }
        sets
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn is_column(
    _root: *mut pg_sys::PlannerInfo,
    _rel: *mut pg_sys::RelOptInfo,
    _class: *mut pg_sys::EquivalenceClass,
    member: *mut pg_sys::EquivalenceMember,
    column: *mut c_void,
) -> bool {
    // SAFETY: `outer_sets` passes a column's expression, and the planner a valid member.
    unsafe { Expr::new((*member).em_expr).same_as(Expr::new(column)) }
}

/// # Safety
/// `params` is null, or says which join clauses `access` was given.
unsafe fn offer_orders(access: &Access, params: *mut pg_sys::ParamPathInfo) {
    let distance = access.wanted_distance().filter(|_| params.is_null());
    if access.condition.is_none() && distance.is_none() {
        return;
    }
    let (root, rel) = (access.table.root(), access.table.rel());
    // SAFETY: all of these belong to the query being planned. `add_path` takes the path over.
    unsafe {
        let estimate = Estimate::new(access, params.as_ref());
        let add = |order, pathkeys: *mut List, parallel_safe: bool| {
            let path = new_path(access, &estimate, order, params, 0);
            (*path).pathkeys = pathkeys;
            (*path).parallel_safe = parallel_safe && (*rel).consider_parallel;
            pg_sys::add_path(rel, path);
        };
        if let Some((pathkey, center)) = distance {
            add(
                Order::Nearest,
                list_of([pathkey]),
                pg_sys::is_parallel_safe(root, center.as_ptr()),
            );
        }
        if access.condition.is_none() {
            return;
        }
        let sorted_by = |direction| {
            if !access.reads_in_order() || !pg_sys::has_useful_pathkeys(root, rel) {
                return null_mut();
            }
            let pathkeys = pg_sys::build_index_pathkeys(root, access.index.as_ptr(), direction);
            pg_sys::truncate_useless_pathkeys(root, rel, pathkeys)
        };
        add(Order::Any, null_mut(), true);
        let forward = sorted_by(ScanDirection::ForwardScanDirection);
        if !forward.is_null() {
            add(Order::Forward, forward, true);
        }
        let backward = sorted_by(ScanDirection::BackwardScanDirection);
        if !backward.is_null() {
            add(Order::Backward, backward, true);
        }
        let may_share = (*rel).consider_parallel && params.is_null() && access.reads_in_order();
        if may_share && let workers @ 1.. = estimate.workers() {
            pg_sys::add_partial_path(rel, new_path(access, &estimate, Order::Any, params, workers));
        }
    }
}

/// # Safety
/// As for [`offer_orders`].
unsafe fn new_path(
    access: &Access,
    estimate: &Estimate,
    order: Order,
    params: *mut pg_sys::ParamPathInfo,
    workers: i32,
) -> *mut pg_sys::Path {
    let is_nearest = order == Order::Nearest;
    let method = Method {
        index: access.index.info().indexoid.to_u32(),
        key_column: access.index.key_column,
        descending: access.index.is_descending(),
        order,
        // Nearest-first queues entries, whose visibility could change before their turn.
        index_only: if is_nearest { None } else { access.columns_from_index() },
        entries: estimate.entries as u32,
    };
    let (rows, startup_cost, total_cost) = estimate.cost(&method, workers);
    // SAFETY: the node is a `CustomPath`, which starts with a `Path`.
    unsafe {
        let custom = &mut *nodes::make::<pg_sys::CustomPath>(NodeTag::T_CustomPath);
        custom.methods = &plan::PATH_METHODS.0;
        custom.custom_private = nodes::pack(&method);
        custom.flags = compat::SUPPORT_PROJECTION
            | if is_nearest || workers > 0 { 0 } else { pg_sys::CUSTOMPATH_SUPPORT_BACKWARD_SCAN };
        let path = &mut custom.path;
        path.pathtype = NodeTag::T_CustomScan;
        path.parent = access.table.rel();
        path.pathtarget = (*path.parent).reltarget;
        path.param_info = params;
        (path.rows, path.startup_cost, path.total_cost) = (rows, startup_cost, total_cost);
        path.parallel_workers = workers;
        (path.parallel_aware, path.parallel_safe) = (workers > 0, workers > 0);
        std::ptr::from_mut(custom).cast()
    }
}
