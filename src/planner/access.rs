//! Divides a scan's clauses among the region, the B-tree and a final filter.

use pgrx::pg_sys;

use super::table::{Clause, KeyIndex, Table};
use super::{clause, index_key};
use crate::condition::Condition;
use crate::nodes::{Expr, items, members};
use crate::scan::plan::IndexKey;
use crate::{catalog, compat};

pub struct Access {
    pub table: Table,
    pub index: KeyIndex,
    pub condition: Option<Condition<Expr>>,
    pub region_clauses: Vec<Clause>,
    pub keys: Vec<(Clause, IndexKey<Expr>)>,
    /// In their given order, which puts row security first.
    pub filters: Vec<Clause>,
}

impl Access {
    /// Nothing unless every column before the key is pinned to one value or a list of them.
    pub fn new(table: Table, index: KeyIndex, clauses: &[Clause]) -> Option<Self> {
        let columns = index.columns();
        let key = columns[index.key_column].expr;
        let (mut regions, mut region_clauses) = (Vec::new(), Vec::new());
        let (mut keys, mut filters) = (Vec::new(), Vec::new());

        for &clause in clauses.iter().filter(|clause| !clause.info().pseudoconstant) {
            // A region is safe ahead of row security even if its clause is not leakproof: the
            // scan computes only its arguments, which use nothing from this table.
            if let Some(matched) = clause::region_of(table, key, clause.expr()) {
                regions.push(matched.condition);
                region_clauses.push(clause);
                if matched.exact {
                    continue;
                }
            } else if table.may_test_early(clause)
                && let Some(index_key) = index_key::key_of(table, &columns, clause.expr())
            {
                keys.push((clause, index_key));
                continue;
            }
            if !table.is_implied(clause, index) {
                filters.push(clause);
            }
        }

        keys.sort_by_key(|(_, key)| key.column);
        let is_pinned = |column| keys.iter().any(|(_, k)| k.column == column && k.test.pins());
        let condition = Condition::all(regions);
        (0..index.key_column).all(is_pinned).then_some(Self {
            table,
            index,
            condition,
            region_clauses,
            keys,
            filters,
        })
    }

    /// With a list of values, the B-tree goes over each range once for every value.
    pub fn reads_in_order(&self) -> bool {
        self.keys.iter().all(|(_, key)| key.test.array().is_none())
    }

    /// Pairs of index column and table column, if the index has all that the query needs.
    /// Row locks and writes need `ctid`, so they never qualify.
    pub fn columns_from_index(&self) -> Option<Vec<(usize, usize)>> {
        let mut needed = std::ptr::null_mut();
        // SAFETY: the expressions belong to this query; `pull_varattnos` adds to a set.
        unsafe {
            if !pg_sys::enable_indexonlyscan {
                return None;
            }
            let rel = &*self.table.rel();
            pg_sys::pull_varattnos((*rel.reltarget).exprs.cast(), rel.relid, &mut needed);
            for filter in &self.filters {
                pg_sys::pull_varattnos(filter.expr().as_ptr(), rel.relid, &mut needed);
            }
            members(needed)
                .map(|member| member + pg_sys::FirstLowInvalidHeapAttributeNumber)
                .map(|number| Some((self.index.column_holding(number)?, number as usize - 1)))
                .collect()
        }
    }

    /// The centre, if `order` is ascending distance from the key to a fixed place.
    ///
    /// # Safety
    /// `order` is a pathkey of this query.
    pub unsafe fn center_of(&self, order: &pg_sys::PathKey) -> Option<Expr> {
        let key = self.index.key();
        // SAFETY: the caller's promise, and the relation is valid.
        unsafe {
            let by_value = catalog::btree_family(pg_sys::FLOAT8OID);
            if !compat::is_ascending(order) || order.pk_nulls_first || order.pk_opfamily != by_value
            {
                return None;
            }
            let rel = &*self.table.rel();
            let class = compat::class_members(order.pk_eclass, rel).into_iter();
            class.filter(|&member| pg_sys::bms_equal((*member).em_relids, rel.relids)).find_map(
                |member| {
                    let [a, b] = clause::distance_ends(Expr::new((*member).em_expr))?;
                    let center = if a.same_as(key) { b } else { b.same_as(key).then_some(a)? };
                    (self.table.is_fixed(center) && center.is_scalar()).then_some(center)
                },
            )
        }
    }

    /// The first thing that the query wants rows sorted by, if it is a distance from the key.
    pub fn wanted_distance(&self) -> Option<(*mut pg_sys::PathKey, Expr)> {
        // SAFETY: the list holds this query's pathkeys.
        unsafe {
            let first = items((*self.table.root()).query_pathkeys).next()?;
            Some((first, self.center_of(&*first)?))
        }
    }
}
