//! PostgreSQL's own scans of a GiST index in the order of one of this extension's distances.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, NodeTag};

use super::Direction;
use super::relation::Relation;
use crate::pg::catalog;
use crate::pg::expr::Expr;
use crate::pg::node::items;

fn is_ours(order: &Expr) -> bool {
    order.as_call().is_some_and(|call| catalog::symbol(call.function).is_some())
}

impl<'q> Relation<'q> {
    /// Offers the nearest shapes first to a query with a tie-break, as in `ORDER BY shape <-> k, id`.
    /// PostgreSQL then sorts only the ties. By itself, before 17, it takes all of an order or none.
    pub fn offer_gist_order_for_ties(self) {
        let (root, order) = (self.query.0, self.query.first_sort_key());
        // SAFETY: all belong to this query, and an index has at least one column. The path is made as
        // the planner makes one that has an ordering and no conditions.
        unsafe {
            if items::<pg_sys::PathKey>((*root).query_pathkeys).count() < 2
                || !self.lateral_references().is_empty()
            {
                return;
            }
            for distance in self.ascending_float_keys(order).into_iter().filter(is_ours) {
                for index in items::<pg_sys::IndexOptInfo>(self.info().indexlist) {
                    let Some(distance) = self.as_ordering_of(&*index, distance) else { continue };
                    let path = pg_sys::create_index_path(
                        root,
                        index,
                        null_mut(),
                        Expr::to_list([distance]),
                        pg_sys::lappend_int(null_mut(), 0),
                        order.0,
                        Direction::Forward.to_pg(),
                        false,
                        null_mut(),
                        1.0,
                        false,
                    );
                    pg_sys::add_path(self.rel, path.cast());
                }
            }
        }
        self.mend_ordered_index_paths();
    }

    /// A distance with the index's first column on its left, if the index can order by it.
    fn as_ordering_of(self, index: &pg_sys::IndexOptInfo, distance: Expr<'q>) -> Option<Expr<'q>> {
        (index.amcanorderbyop && (index.indpred.is_null() || index.predOK)).then_some(())?;
        let operator = distance.view::<pg_sys::OpExpr>()?.opno;
        let [left, right] = distance.as_call()?.args.try_into().ok()?;
        // SAFETY: an index has at least one column, with an expression and a family.
        unsafe {
            let column = Expr::new((*items::<pg_sys::TargetEntry>(index.indextlist).next()?).expr);
            let readings = [(operator, left, right), (catalog::commutator(operator), right, left)];
            let (operator, indexed, from) =
                readings.into_iter().find(|&(operator, indexed, from)| {
                    indexed.same_as(column)
                        && self.is_fixed(from)
                        && pg_sys::get_op_opfamily_sortfamily(operator, *index.opfamily)
                            == catalog::btree_family(pg_sys::FLOAT8OID)
                })?;
            Some(Expr::operator_call(operator, indexed, from))
        }
    }

    /// Mends the index paths that order by one of this extension's distances.
    ///
    /// Our distances in an index are only bounds, so PostgreSQL queues the rows to reorder them. An
    /// index-only scan can't do that, so it becomes a plain one. A row comes out of that queue
    /// without its `ctid`, so the ordering is dropped if the query needs that, as a row lock does.
    pub(super) fn mend_ordered_index_paths(self) {
        // SAFETY: the list holds this relation's paths, and each one's tag says what it is. An index
        // path is still a valid one if it visits the table, or has no ordering.
        unsafe {
            for path in items::<pg_sys::IndexPath>(self.info().pathlist) {
                if (*path).path.type_ != NodeTag::T_IndexPath
                    || !Expr::list((*path).indexorderbys).iter().any(is_ours)
                {
                    continue;
                }
                if (*path).path.pathtype == NodeTag::T_IndexOnlyScan {
                    (*path).path.pathtype = NodeTag::T_IndexScan;
                    pg_sys::cost_index(path, self.query.0, 1.0, false);
                }
                let needed = self.needed_columns(&self.restrictions());
                if needed.contains(&pg_sys::SelfItemPointerAttributeNumber) {
                    ((*path).indexorderbys, (*path).indexorderbycols) = (null_mut(), null_mut());
                    (*path).path.pathkeys = null_mut();
                }
            }
        }
    }
}
