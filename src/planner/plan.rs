//! Turns the chosen path into a plan node.

use pgrx::pg_sys::{self, List, NodeTag};
use pgrx::prelude::pg_guard;

use super::access::Access;
use super::table::{Clause, Table};
use crate::nodes::{self, Expr, items, list_of};
use crate::scan::plan::{ClausePlace, Method, Order, ScanPlan};
use crate::scan::{self, Methods};

/// A path holds no expressions, so there is nothing to translate when it moves to a partition.
pub static PATH_METHODS: Methods<pg_sys::CustomPathMethods> = Methods(pg_sys::CustomPathMethods {
    CustomName: scan::NAME.as_ptr(),
    PlanCustomPath: Some(plan_path),
    ReparameterizeCustomPathByChild: None,
});

#[pg_guard]
unsafe extern "C-unwind" fn plan_path(
    root: *mut pg_sys::PlannerInfo,
    rel: *mut pg_sys::RelOptInfo,
    path: *mut pg_sys::CustomPath,
    targets: *mut List,
    clauses: *mut List,
    _children: *mut List,
) -> *mut pg_sys::Plan {
    // SAFETY: the planner passes a path that `paths` made for `rel`, and its `RestrictInfo`s.
    unsafe {
        let method: Method = nodes::unpack((*path).custom_private);
        let table = Table::new(root, rel);
        let index = table.key_indexes().into_iter().find(|index| {
            index.info().indexoid.to_u32() == method.index && index.key_column == method.key_column
        });
        let clauses = Clause::list(clauses);
        let access = index.and_then(|index| Access::new(table, index, &clauses));
        let access = access.expect("the clauses matched when the path was made");
        let center = (method.order == Order::Nearest).then(|| {
            let order = items::<pg_sys::PathKey>((*path).path.pathkeys).next();
            order.and_then(|order| access.center_of(&*order)).expect("the path is by distance")
        });
        let (plan, exprs) = describe(&access, &clauses, method, center);

        let node = nodes::make::<pg_sys::CustomScan>(NodeTag::T_CustomScan);
        (*node).methods = &scan::SCAN_METHODS.0;
        (*node).flags = (*path).flags;
        (*node).custom_private = nodes::pack(&plan);
        (*node).custom_exprs = list_of(exprs.into_iter().map(Expr::as_ptr::<pg_sys::Node>));
        (*node).scan.scanrelid = (*rel).relid;
        (*node).scan.plan.targetlist = targets;
        (*node).scan.plan.qual = list_of(access.filters.iter().map(|filter| filter.info().clause));
        node.cast()
    }
}

/// Expressions go in a list of their own, where the planner can rewrite them.
fn describe(
    access: &Access,
    clauses: &[Clause],
    method: Method,
    center: Option<Expr>,
) -> (ScanPlan, Vec<Expr>) {
    let mut exprs = Vec::new();
    let mut place = |&expr: &Expr| {
        exprs.push(expr);
        exprs.len() - 1
    };
    let condition = access.condition.as_ref().map(|condition| condition.map(&mut place));
    let keys = access.keys.iter().map(|(_, key)| key.map(&mut place)).collect();
    let center = center.as_ref().map(&mut place);
    let region_clauses = exprs.len();
    exprs.extend(access.region_clauses.iter().map(|clause| clause.expr()));
    let key_clauses = exprs.len();
    exprs.extend(access.keys.iter().map(|(clause, _)| clause.expr()));
    let place = |clause: &Clause| {
        let indexed = access.region_clauses.iter().chain(access.keys.iter().map(|(c, _)| c));
        let filter = access.filters.iter().position(|c| c == clause).map(ClausePlace::Filter);
        let position = indexed.into_iter().position(|c| c == clause);
        filter.or(position.map(|i| ClausePlace::Indexed(region_clauses + i)))
    };
    let security_order = clauses.iter().filter_map(place).collect();
    (
        ScanPlan { method, condition, keys, center, region_clauses, key_clauses, security_order },
        exprs,
    )
}
