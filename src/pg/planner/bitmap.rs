//! Lets PostgreSQL build its own `BitmapOr` paths from an OR that the query doesn't have.

use std::collections::HashMap;

use pgrx::pg_sys::{self, List, NodeTag, RestrictInfo};

use super::relation::{Clause, Relation};
use crate::pg::compat;
use crate::pg::expr::Expr;
use crate::pg::node::{items, list_of};

/// An OR that is true for every row that `source` is true for.
pub struct ImpliedOr<'q> {
    pub source: Clause<'q>,
    pub clause: Expr<'q>,
    pub estimates: Vec<RangeEstimate<'q>>,
}

/// The selectivity of one `key >= lo AND key <= hi` within such a clause.
pub struct RangeEstimate<'q> {
    pub range: Expr<'q>,
    pub selectivity: f64,
}

/// The selectivity of the range that each comparison is an end of.
type Estimates = HashMap<*mut pg_sys::Expr, f64>;

fn by_end(implied: &[ImpliedOr]) -> Estimates {
    let mut estimates = Estimates::new();
    for RangeEstimate { range, selectivity } in implied.iter().flat_map(|or| &or.estimates) {
        estimates
            .extend(range.as_and().into_iter().flatten().map(|end| (end.as_ptr(), *selectivity)));
    }
    estimates
}

impl<'q> Relation<'q> {
    /// Has the planner look for index paths again, with these clauses beside the table's own. A path
    /// may search by one, but keeps its source as a filter, since nothing proves that redundant.
    ///
    /// # Panics
    /// If a clause is not an OR.
    pub fn add_bitmap_paths(self, implied: &[ImpliedOr<'q>]) {
        // SAFETY: all belong to this query. The lists are copied, since the indexes share one, and
        // are put back; after an error the query is not planned further.
        unsafe {
            let (restrictions, joins) = (self.info().baserestrictinfo, self.info().joininfo);
            let (mut more_restrictions, mut more_joins) = (Vec::new(), Vec::new());
            let estimates = by_end(implied);
            for ImpliedOr { source, clause, .. } in implied {
                assert!(clause.as_or().is_some());
                let (level, required) =
                    (source.info().security_level, source.info().required_relids);
                let info = compat::implied_clause(self.query.0, clause.as_ptr(), level, required);
                set_estimates((*info).orclause.cast(), &estimates);
                if items(restrictions).any(|known| known == source.0) {
                    more_restrictions.push(info);
                } else {
                    // This settles the join clauses of a path for these tables, without ours.
                    self.parameters(self.others_in(*source).union(self.lateral_references()));
                    more_joins.push(info);
                }
            }
            let with = |list: *mut List, more| {
                pg_sys::list_concat_copy(list, list_of::<RestrictInfo>(more))
            };
            (*self.rel).baserestrictinfo = with(restrictions, more_restrictions);
            (*self.rel).joininfo = with(joins, more_joins);
            pg_sys::create_index_paths(self.query.0, self.rel);
            ((*self.rel).baserestrictinfo, (*self.rel).joininfo) = (restrictions, joins);

            for path in items::<pg_sys::Path>(self.info().pathlist) {
                if (*path).type_ == NodeTag::T_BitmapHeapPath && !(*path).param_info.is_null() {
                    self.price_again(path, &estimates);
                }
            }
        }
    }

    /// Corrects the costs of a bitmap path for a join, and says whether it has any of these ranges.
    /// The planner takes a range between another table's values to hold a ninth of the index.
    ///
    /// # Safety
    /// `path` is a bitmap heap path of this table, or part of one.
    unsafe fn price_again(self, path: *mut pg_sys::Path, estimates: &Estimates) -> bool {
        let root = self.query.0;
        // SAFETY: the caller's promise, and each node's tag says what it is.
        unsafe {
            let parts =
                |list| items(list).fold(false, |any, p| self.price_again(p, estimates) | any);
            match (*path).type_ {
                NodeTag::T_BitmapHeapPath => {
                    let bitmap = (*path.cast::<pg_sys::BitmapHeapPath>()).bitmapqual;
                    let changed = self.price_again(bitmap, estimates);
                    if changed {
                        pg_sys::cost_bitmap_heap_scan(
                            path,
                            root,
                            self.rel,
                            (*path).param_info,
                            bitmap,
                            1.0,
                        );
                    }
                    changed
                }
                NodeTag::T_BitmapOrPath => {
                    let changed = parts((*path.cast::<pg_sys::BitmapOrPath>()).bitmapquals);
                    pg_sys::cost_bitmap_or_node(path.cast(), root);
                    changed
                }
                NodeTag::T_BitmapAndPath => {
                    let changed = parts((*path.cast::<pg_sys::BitmapAndPath>()).bitmapquals);
                    pg_sys::cost_bitmap_and_node(path.cast(), root);
                    changed
                }
                NodeTag::T_IndexPath => {
                    let search = &mut *path.cast::<pg_sys::IndexPath>();
                    let estimate = items::<pg_sys::IndexClause>(search.indexclauses)
                        .find_map(|c| estimates.get(&(*(*c).rinfo).clause).copied());
                    // Two paths may share this part, and the second finds it corrected.
                    if let Some(selectivity) = estimate.filter(|&e| e < search.indexselectivity) {
                        let descent = search.path.startup_cost;
                        let share = selectivity / search.indexselectivity;
                        search.indextotalcost = descent + (search.indextotalcost - descent) * share;
                        search.indexselectivity = selectivity;
                    }
                    estimate.is_some()
                }
                _ => false,
            }
        }
    }
}

/// Fills in the cached selectivities of the ranges' comparisons. The planner takes a range's to be
/// the sum of its two ends' less one.
///
/// # Safety
/// `node` is a `RestrictInfo`'s `orclause`, or part of one: ANDs and ORs of `RestrictInfo`s.
unsafe fn set_estimates(node: *mut pg_sys::Node, estimates: &Estimates) {
    // SAFETY: the caller's promise, and each node's tag says what it is.
    unsafe {
        if (*node).type_ == NodeTag::T_BoolExpr {
            return items((*node.cast::<pg_sys::BoolExpr>()).args)
                .for_each(|arm| set_estimates(arm, estimates));
        }
        let info = &mut *node.cast::<RestrictInfo>();
        if let Some(selectivity) = estimates.get(&info.clause) {
            info.norm_selec = (1.0 + selectivity) / 2.0;
        } else if !info.orclause.is_null() {
            set_estimates(info.orclause.cast(), estimates);
        }
    }
}
