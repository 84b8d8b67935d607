//! The planner's view of one table and its B-trees.

use pgrx::pg_sys::{self, IndexOptInfo, Oid, PlannerInfo, RelOptInfo, RestrictInfo};

use crate::catalog;
use crate::nodes::{Expr, items, list_of};

/// A relation of the query being planned.
#[derive(Clone, Copy)]
pub struct Table {
    root: *mut PlannerInfo,
    rel: *mut RelOptInfo,
}

/// A condition on a table's rows, with what the planner knows of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Clause(*mut RestrictInfo);

/// A B-tree, and the position of a `zkey` among its key columns.
#[derive(Clone, Copy)]
pub struct KeyIndex {
    index: *mut IndexOptInfo,
    pub key_column: usize,
}

pub struct Column {
    pub expr: Expr,
    pub family: Oid,
    pub collation: Oid,
}

impl Table {
    /// # Safety
    /// `rel` is a relation of the query that `root` is planning.
    pub unsafe fn new(root: *mut PlannerInfo, rel: *mut RelOptInfo) -> Self {
        Self { root, rel }
    }

    pub fn root(self) -> *mut PlannerInfo {
        self.root
    }

    pub fn rel(self) -> *mut RelOptInfo {
        self.rel
    }

    /// Whether `expr` has one value for a whole scan of this table.
    pub fn is_fixed(self, expr: Expr) -> bool {
        // SAFETY: the expression and the relation belong to this query.
        expr.constant().is_some()
            || unsafe {
                let uses = pg_sys::pull_varnos(self.root, expr.as_ptr());
                !pg_sys::bms_overlap(uses, (*self.rel).relids)
                    && !pg_sys::contain_volatile_functions(expr.as_ptr())
            }
    }

    pub fn restrictions(self) -> Vec<Clause> {
        // SAFETY: the relation is valid, and this list holds `RestrictInfo`s.
        unsafe { Clause::list((*self.rel).baserestrictinfo) }
    }

    /// The join clauses that a scan of this table could apply, given the other side's row.
    pub fn movable_joins(self) -> Vec<Clause> {
        // SAFETY: the relation is valid, and this list holds `RestrictInfo`s.
        unsafe {
            let mut joins = Clause::list((*self.rel).joininfo);
            joins.retain(|join| pg_sys::join_clause_is_movable_to(join.0, self.rel));
            joins
        }
    }

    /// Whether `clause` may see rows before row security has.
    pub fn may_test_early(self, clause: Clause) -> bool {
        // SAFETY: both belong to this query.
        unsafe { pg_sys::restriction_is_securely_promotable(clause.0, self.rel) }
    }

    /// Whether a partial index holds only rows that pass `clause`. This is proved afresh, since the
    /// planner may copy the clauses between making a path and making its plan.
    pub fn is_implied(self, clause: Clause, index: KeyIndex) -> bool {
        let (info, expr) = (index.info(), clause.info().clause);
        // SAFETY: all belong to this query. `indrestrictinfo` keeps every clause where a changed
        // row might have to be tested again.
        unsafe {
            Clause::list(info.indrestrictinfo).len() < self.restrictions().len()
                && !pg_sys::contain_mutable_functions(expr.cast())
                && pg_sys::predicate_implied_by(list_of([expr]), info.indpred, false)
        }
    }

    pub fn key_indexes(self) -> Vec<KeyIndex> {
        let mut found = Vec::new();
        // SAFETY: the index list holds `IndexOptInfo`s, whose arrays have `nkeycolumns` entries.
        unsafe {
            for index in items::<IndexOptInfo>((*self.rel).indexlist) {
                let info = &*index;
                if info.relam != pg_sys::BTREE_AM_OID || !(info.indpred.is_null() || info.predOK) {
                    continue;
                }
                for key_column in 0..info.nkeycolumns as usize {
                    let column_type = *info.opcintype.add(key_column);
                    // Another operator class could sort keys in any order.
                    if catalog::is_zkey(column_type)
                        && catalog::btree_family(column_type) == *info.opfamily.add(key_column)
                    {
                        found.push(KeyIndex { index, key_column });
                    }
                }
            }
        }
        found
    }
}

impl Clause {
    /// # Safety
    /// `list` holds `RestrictInfo`s of the query being planned.
    pub unsafe fn list(list: *mut pg_sys::List) -> Vec<Self> {
        // SAFETY: the caller's promise.
        unsafe { items(list).map(Self).collect() }
    }

    pub fn as_ptr(self) -> *mut RestrictInfo {
        self.0
    }

    pub fn info(&self) -> &RestrictInfo {
        // SAFETY: it is valid while the query is planned.
        unsafe { &*self.0 }
    }

    pub fn expr(self) -> Expr {
        // SAFETY: a `RestrictInfo` holds a valid expression.
        unsafe { Expr::new(self.info().clause) }
    }
}

impl KeyIndex {
    pub fn as_ptr(self) -> *mut IndexOptInfo {
        self.index
    }

    pub fn info(&self) -> &IndexOptInfo {
        // SAFETY: it is valid while the query is planned.
        unsafe { &*self.index }
    }

    /// The key columns, without those of `INCLUDE`.
    pub fn columns(self) -> Vec<Column> {
        let info = self.info();
        // SAFETY: `indextlist` has an entry for each column, key columns first.
        unsafe {
            let entries = items::<pg_sys::TargetEntry>(info.indextlist);
            let column = |(i, entry): (usize, *mut pg_sys::TargetEntry)| Column {
                expr: Expr::new((*entry).expr),
                family: *info.opfamily.add(i),
                collation: *info.indexcollations.add(i),
            };
            entries.take(info.nkeycolumns as usize).enumerate().map(column).collect()
        }
    }

    pub fn key(self) -> Expr {
        self.columns()[self.key_column].expr
    }

    pub fn is_descending(self) -> bool {
        // SAFETY: a B-tree has a sort direction for each key column.
        unsafe { *self.info().reverse_sort.add(self.key_column) }
    }

    /// The index column that gives back a table column's value.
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
}
