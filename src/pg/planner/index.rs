//! A table's indexes, as the planner sees them.

use pgrx::pg_sys::{self, IndexOptInfo, Oid};

use super::relation::{Clause, Relation};
use crate::pg::catalog;
use crate::pg::error::intact;
use crate::pg::expr::Expr;
use crate::pg::node::items;

/// PostgreSQL's `IndexOptInfo`.
#[derive(Clone, Copy)]
pub struct Index<'q> {
    pub table: Relation<'q>,
    pub(super) index: *mut IndexOptInfo,
}

/// A column that a B-tree is sorted by, as opposed to one of `INCLUDE`.
#[derive(Clone, Copy)]
pub struct IndexColumn<'q> {
    pub expr: Expr<'q>,
    /// The type that its operator class compares.
    pub input_type: Oid,
    pub family: Oid,
    pub(super) collation: Oid,
}

impl<'q> IndexColumn<'q> {
    /// The column that an ordinary index on a date or a timestamp would have.
    pub(super) fn of_time(expr: Expr<'q>) -> Self {
        let family = catalog::btree_family(pg_sys::TIMESTAMPOID);
        Self { expr, input_type: expr.base_type(), family, collation: Oid::INVALID }
    }
}

impl<'q> Relation<'q> {
    /// Its B-trees, without the partial ones that may lack rows that this query needs.
    pub fn btrees(self) -> Vec<Index<'q>> {
        // SAFETY: this list holds `IndexOptInfo`s.
        let all = unsafe { items(self.info().indexlist) }.map(|index| Index { table: self, index });
        let is_usable = |index: &Index| {
            let info = index.info();
            info.relam == pg_sys::BTREE_AM_OID && (info.indpred.is_null() || info.predOK)
        };
        all.filter(is_usable).collect()
    }
}

impl<'q> Index<'q> {
    pub(super) fn info(&self) -> &IndexOptInfo {
        // SAFETY: it is valid while the query is planned.
        unsafe { &*self.index }
    }

    pub fn oid(self) -> Oid {
        self.info().indexoid
    }

    pub fn tuples(self) -> f64 {
        self.info().tuples
    }

    pub fn pages(self) -> u32 {
        self.info().pages
    }

    /// The estimated number of different values in one of its columns.
    pub fn distinct_values(self, column: IndexColumn<'q>) -> f64 {
        let root = self.table.query.0;
        let (mut about, mut is_guess) = (pg_sys::VariableStatData::default(), false);
        // SAFETY: all belong to this query, and the statistics are released after their last use.
        unsafe {
            pg_sys::examine_variable(root, column.expr.as_ptr(), 0, &mut about);
            let values = pg_sys::get_variable_numdistinct(&mut about, &mut is_guess);
            if let Some(release) = about.freefunc.filter(|_| !about.statsTuple.is_null()) {
                intact(|| release(about.statsTuple));
            }
            values
        }
    }

    /// The pages that a descent from the root visits.
    pub fn levels(self) -> f64 {
        f64::from(self.info().tree_height.max(0) + 1)
    }

    pub fn columns(self) -> Vec<IndexColumn<'q>> {
        let info = self.info();
        // SAFETY: `indextlist` has an entry for each column, those of the sort key first, and the
        // arrays have `nkeycolumns` entries.
        unsafe {
            let column = |(i, entry): (usize, *mut pg_sys::TargetEntry)| IndexColumn {
                expr: Expr::new((*entry).expr),
                input_type: *info.opcintype.add(i),
                family: *info.opfamily.add(i),
                collation: *info.indexcollations.add(i),
            };
            items(info.indextlist).take(info.nkeycolumns as usize).enumerate().map(column).collect()
        }
    }

    /// The index column that gives back the table column with this attribute number.
    pub fn column_holding(self, attribute: i32) -> Option<usize> {
        let info = self.info();
        // SAFETY: `opcintype` has `nkeycolumns` entries and the other arrays `ncolumns`.
        (0..info.ncolumns as usize).find(|&i| unsafe {
            // A `name` is stored shortened, and reading it back would overrun the entry.
            let is_name =
                i < info.nkeycolumns as usize && *info.opcintype.add(i) == pg_sys::NAMEOID;
            attribute > 0
                && *info.indexkeys.add(i) == attribute
                && *info.canreturn.add(i)
                && !is_name
        })
    }

    /// Whether it is partial, and holds only rows that pass `clause`. This is proved afresh, since
    /// the planner may copy the clauses between making a path and making its plan.
    pub fn implies(self, clause: Clause<'q>) -> bool {
        let (info, expr) = (self.info(), clause.expr());
        // SAFETY: all belong to this query. `indrestrictinfo` keeps every clause where a changed
        // row might have to be tested again.
        unsafe {
            !info.indpred.is_null()
                && Clause::list(info.indrestrictinfo).len() < self.table.restrictions().len()
                && !pg_sys::contain_mutable_functions(expr.as_ptr())
                && pg_sys::predicate_implied_by(Expr::to_list([expr]), info.indpred, false)
        }
    }
}
