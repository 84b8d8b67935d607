//! The `GROUP BY` and the aggregates of a query over one table, which a custom scan may compute.

use pgrx::pg_sys::{self, List, Oid, RelOptInfo};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::path::{NewPath, PlannedScan};
use super::query::Query;
use super::relation::Relation;
use super::stock::has_foreign_path;
use crate::pg::error::guard;
use crate::pg::executor::CustomScan;
use crate::pg::expr::Expr;
use crate::pg::node::{self, items};

/// Column numbers in `pg_aggregate`, which pgrx has no bindings for.
const AGGTRANSFN: i16 = 4;
const AGGFINALFN: i16 = 5;

#[derive(Clone, Copy)]
pub struct Grouping<'q> {
    pub table: Relation<'q>,
    /// The relation of the groups.
    output: *mut RelOptInfo,
}

/// A call of an aggregate with no `DISTINCT`, `ORDER BY` or `FILTER`.
pub struct AggregateCall<'q> {
    pub expr: Expr<'q>,
    pub function: Oid,
    pub args: Vec<Expr<'q>>,
}

/// A kind of path that scans a table and returns its groups.
pub trait AggregatePath: Serialize + DeserializeOwned {
    type Scan: CustomScan;

    /// Called for the path that won. It also returns the columns of the rows that the scan makes:
    /// the grouping expressions and the aggregates. `HAVING` becomes its filter afterwards.
    fn plan<'q>(self, grouping: Grouping<'q>) -> (PlannedScan<'q, Self::Scan>, Vec<Expr<'q>>);
}

impl<'q> Grouping<'q> {
    /// `None` unless the rows come from one [stock](super::stock) table, and there are no grouping
    /// sets.
    ///
    /// # Safety
    /// `output` is the grouping of `input`'s rows.
    pub(super) unsafe fn new(input: Relation<'q>, output: *mut RelOptInfo) -> Option<Self> {
        let (rel, grouping) = (input.info(), Self { table: input, output });
        let is_plain = rel.reloptkind == pg_sys::RelOptKind::RELOPT_BASEREL
            && rel.lateral_relids.is_null()
            && grouping.statement().groupingSets.is_null()
            && input.is_stock_table()
            // SAFETY: the caller's promise.
            && !unsafe { has_foreign_path((*output).pathlist) };
        is_plain.then_some(grouping)
    }

    fn statement(&self) -> &pg_sys::Query {
        // SAFETY: the query is valid.
        unsafe { &*(*self.table.query.0).parse }
    }

    pub fn group_by(self) -> Vec<Expr<'q>> {
        // SAFETY: the clause refers to this target list.
        unsafe {
            let targets = (*self.table.query.0).processed_tlist;
            Expr::list(pg_sys::get_sortgrouplist_exprs(self.statement().groupClause, targets))
        }
    }

    /// The planner has made it a list of clauses.
    fn having(self) -> *mut List {
        self.statement().havingQual.cast()
    }

    /// Each distinct aggregate in the output or in `HAVING`. `None` if one is not a plain call, or
    /// something else is needed that only a real aggregation has.
    pub fn aggregates(self) -> Option<Vec<AggregateCall<'q>>> {
        let (mut found, group_by) = (Vec::<AggregateCall>::new(), self.group_by());
        // SAFETY: the output has a target, and both lists hold this query's expressions.
        let roots =
            unsafe { [(*(*self.output).reltarget).exprs, self.having()].map(|l| Expr::list(l)) };
        let mut pending = roots.concat();
        pending.reverse();
        while let Some(leaf) = pending.pop() {
            let mut known = group_by.iter().copied().chain(found.iter().map(|call| call.expr));
            if known.any(|expr| expr.is_identical(leaf)) {
                continue;
            }
            // The scan gives no column outside a grouping expression. PostgreSQL may want one, as
            // when the expression has a subquery, of which each copy is a parameter of its own.
            if !leaf.is_from_row() {
                pending.extend(leaf.children().into_iter().rev());
                continue;
            }
            let is_plain = |call: &&pg_sys::Aggref| {
                call.aggorder.is_null()
                    && call.aggdistinct.is_null()
                    && call.aggfilter.is_null()
                    && call.aggdirectargs.is_null()
            };
            let call = leaf.view::<pg_sys::Aggref>().filter(is_plain)?;
            // SAFETY: an aggregate's arguments are `TargetEntry`s.
            let args = unsafe {
                items::<pg_sys::TargetEntry>(call.args).map(|arg| Expr::new((*arg).expr)).collect()
            };
            found.push(AggregateCall { expr: leaf, function: call.aggfnoid, args });
        }
        Some(found)
    }

    /// The number of groups that the planner expects to be returned.
    pub fn rows(self) -> f64 {
        // SAFETY: the list holds the output's paths.
        unsafe {
            items::<pg_sys::Path>((*self.output).pathlist).next().map_or(1.0, |path| (*path).rows)
        }
    }

    pub fn add_path<P: AggregatePath>(self, kind: &P, new: NewPath<'q>) {
        let methods = const {
            &pg_sys::CustomPathMethods {
                CustomName: P::Scan::NAME.as_ptr(),
                PlanCustomPath: Some(plan::<P>),
                ReparameterizeCustomPathByChild: None,
            }
        };
        // SAFETY: the output is valid, and these methods unpack the same pair.
        unsafe { new.add_to(self.output, methods, node::pack(&(self.table.info().relid, kind))) }
    }
}

impl AggregateCall<'_> {
    /// The function that takes in each row.
    pub fn transition_function(&self) -> Oid {
        self.support_function(AGGTRANSFN)
    }

    /// The function that gives the result.
    pub fn final_function(&self) -> Oid {
        self.support_function(AGGFINALFN)
    }

    fn support_function(&self, column: i16) -> Oid {
        let (cache, none) = (pg_sys::SysCacheIdentifier::AGGFNOID as i32, pg_sys::Datum::null());
        // SAFETY: the cache's one key is the aggregate, and both columns hold an OID.
        unsafe { pg_sys::GetSysCacheOid(cache, column, self.function.into(), none, none, none) }
    }
}

/// The columns, aggregates and placeholders in a list of the query's expressions.
///
/// # Safety
/// The list is NIL or holds expressions that last for `'q`.
unsafe fn leaves<'q>(exprs: *mut List) -> Vec<Expr<'q>> {
    let flags = pg_sys::PVC_INCLUDE_AGGREGATES
        | pg_sys::PVC_RECURSE_WINDOWFUNCS
        | pg_sys::PVC_INCLUDE_PLACEHOLDERS;
    // SAFETY: the caller's promise.
    unsafe { Expr::list(pg_sys::pull_var_clause(exprs.cast(), flags as i32)) }
}

unsafe extern "C-unwind" fn plan<P: AggregatePath>(
    root: *mut pg_sys::PlannerInfo,
    output: *mut RelOptInfo,
    path: *mut pg_sys::CustomPath,
    targets: *mut List,
    _clauses: *mut List,
    _children: *mut List,
) -> *mut pg_sys::Plan {
    // SAFETY: the planner passes a path that `add_path` made for `output`.
    unsafe {
        guard(|| {
            let (relid, kind): (pg_sys::Index, P) = node::unpack((*path).custom_private);
            let table = Relation {
                query: Query::new(root),
                rel: *(*root).simple_rel_array.add(relid as usize),
            };
            let grouping = Grouping { table, output };
            let (mut planned, mut columns) = kind.plan(grouping);
            planned.filters = Expr::list(grouping.having());
            // The scan's expressions can refer only to these columns. The table's own are listed so
            // that EXPLAIN can show the clauses, and are never given values.
            columns.extend(leaves(Expr::to_list(planned.expressions.iter().copied())));
            let node = planned.into_node(relid, path, targets);
            (*node).custom_scan_tlist = Expr::to_target_list(columns);
            node.cast()
        })
    }
}
