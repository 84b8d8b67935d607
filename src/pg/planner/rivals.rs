//! Prices the paths through GiST in the same terms as ours, so that they compare fairly.

use pgrx::pg_sys::{self, IndexPath, NodeTag};

use super::path::JoinParameters;
use super::query::Cost;
use super::relation::{Clause, Relation};
use crate::pg::catalog;
use crate::pg::node::items;

/// What a path of ours serves, and what we know of it.
pub struct Rivalry<'a, 'q> {
    pub clauses: &'a [Clause<'q>],
    pub is_ordered: bool,
    pub parameters: Option<JoinParameters<'q>>,
    /// The fraction of the rows that pass the clauses.
    pub selectivity: f64,
    /// What PostgreSQL leaves out of the price of any other kind of index.
    pub surcharge: Cost,
}

/// The search of one index that a path makes, whether directly or through a bitmap.
///
/// # Safety
/// `path` is valid.
pub(super) unsafe fn index_search(mut path: *mut pg_sys::Path) -> Option<*mut IndexPath> {
    // SAFETY: the caller's promise, and each node's tag says what it is.
    unsafe {
        if (*path).type_ == NodeTag::T_BitmapHeapPath {
            path = (*path.cast::<pg_sys::BitmapHeapPath>()).bitmapqual;
        }
        ((*path).type_ == NodeTag::T_IndexPath).then_some(path.cast())
    }
}

impl<'q> Relation<'q> {
    /// Adds to the cost of each path that searches one of this extension's GiST indexes in a join.
    pub fn price_gist_probes(self, surcharge: f64) {
        // SAFETY: the paths are this relation's, and an index has at least one column.
        unsafe {
            for path in self.all_paths().filter(|&path| !(*path).param_info.is_null()) {
                let index = index_search(path).map(|search| &*(*search).indexinfo);
                if index.is_some_and(|index| {
                    index.relam == pg_sys::GIST_AM_OID && catalog::is_our_type(*index.opcintype)
                }) {
                    (*path).startup_cost += surcharge;
                    (*path).total_cost += surcharge;
                }
            }
        }
    }

    /// Corrects the paths that serve the same through an index that is no B-tree. Costs only rise.
    pub fn price_rivals(self, ours: &Rivalry<'_, 'q>) {
        let parameters = ours.parameters.map_or(std::ptr::null_mut(), |parameters| parameters.info);
        // SAFETY: the paths are this relation's, and each node's tag says what it is.
        unsafe {
            for path in self.all_paths().filter(|&path| (*path).param_info == parameters) {
                let Some(search) = index_search(path) else { continue };
                let index = &*(*search).indexinfo;
                let serves_clause = items::<pg_sys::IndexClause>((*search).indexclauses)
                    .any(|served| ours.clauses.contains(&Clause::new((*served).rinfo)));
                let serves_order = ours.is_ordered && !(*search).indexorderbys.is_null();
                if index.relam == pg_sys::BTREE_AM_OID || !(serves_clause || serves_order) {
                    continue;
                }
                // With other columns or a predicate, its selectivity is of more than our clauses.
                let is_comparable =
                    serves_clause && index.nkeycolumns == 1 && index.indpred.is_null();
                let believed = (*search).indexselectivity.max(1.0 / self.tuples().max(1.0));
                let selectivity =
                    if is_comparable { ours.selectivity.max(believed) } else { believed };
                // Only the work for each row is scaled. Pages are shared among rows, and so grow less.
                let rows = selectivity * self.tuples();
                let each = self.cost_of(ours.clauses).per_row + pg_sys::cpu_tuple_cost;
                let pages = |rows: f64| self.query.pages_fetched(rows, self.pages(), index.pages);
                let believed_rows = believed * self.tuples();
                let more_pages =
                    if parameters.is_null() { pages(rows) - pages(believed_rows) } else { 0.0 };
                (*path).startup_cost += ours.surcharge.startup;
                (*path).total_cost += ours.surcharge.startup
                    + rows * ours.surcharge.per_row
                    + (rows - believed_rows) * each
                    + more_pages * self.page_costs().random;
            }
        }
    }
}
