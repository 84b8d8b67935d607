//! A table in the query being planned, and the clauses that restrict or join it.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, RelOptInfo, RestrictInfo};

use super::query::{Cost, Query, RelationSet};
use crate::pg::error::guard;
use crate::pg::expr::Expr;
use crate::pg::node::{items, list_of, members};

/// A base relation or a partition: PostgreSQL's `RelOptInfo`.
#[derive(Clone, Copy)]
pub struct Relation<'q> {
    pub query: Query<'q>,
    pub(super) rel: *mut RelOptInfo,
}

/// A condition on rows, with what the planner knows of it: PostgreSQL's `RestrictInfo`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Clause<'q>(pub(super) *mut RestrictInfo, PhantomData<&'q RestrictInfo>);

impl<'q> Clause<'q> {
    /// # Safety
    /// `info` is valid, and lasts for `'q`.
    pub(super) unsafe fn new(info: *mut RestrictInfo) -> Self {
        Self(info, PhantomData)
    }

    /// # Safety
    /// `list` holds `RestrictInfo`s that last for `'q`.
    pub(super) unsafe fn list(list: *mut pg_sys::List) -> Vec<Self> {
        // SAFETY: the caller's promise.
        unsafe { items(list).map(|info| Self(info, PhantomData)).collect() }
    }

    /// The planner fills in cached fields as it goes, so the reference is for a moment only.
    pub(super) fn info(&self) -> &RestrictInfo {
        // SAFETY: it is valid while the query is planned.
        unsafe { &*self.0 }
    }

    pub fn expr(self) -> Expr<'q> {
        // SAFETY: a `RestrictInfo` holds a valid expression.
        unsafe { Expr::new(self.info().clause) }
    }

    /// Whether a row must pass it before the user's own expressions may see the row.
    pub fn is_policy(self, query: Query<'q>) -> bool {
        // SAFETY: the query is valid.
        self.info().security_level < unsafe { (*query.0).qual_security_level }
    }

    /// Whether it uses no row, so that the planner tests it once, above the scan.
    pub fn is_pseudoconstant(self) -> bool {
        self.info().pseudoconstant
    }
}

impl<'q> Relation<'q> {
    /// The planner changes a relation as it goes, so the reference is for a moment only.
    pub(super) fn info(&self) -> &RelOptInfo {
        // SAFETY: it is valid while the query is planned.
        unsafe { &*self.rel }
    }

    /// Its entry in the range table.
    pub(super) fn entry(&self) -> &pg_sys::RangeTblEntry {
        // SAFETY: a base relation or a child has an entry, which lasts while the query is planned.
        unsafe { &**(*self.query.0).simple_rte_array.add(self.info().relid as usize) }
    }

    /// Whether it stands for a set of partitions or other children.
    pub fn is_parent(self) -> bool {
        self.entry().inh
    }

    pub(super) fn is_proven_empty(self) -> bool {
        // SAFETY: the relation is valid.
        unsafe { pg_sys::is_dummy_rel(self.rel) }
    }

    pub(super) fn set(self, relids: pg_sys::Relids) -> RelationSet<'q> {
        RelationSet { query: self.query, relids }
    }

    /// The set that has it alone.
    pub fn itself(self) -> RelationSet<'q> {
        self.set(self.info().relids)
    }

    /// The rows that the table holds.
    pub fn tuples(self) -> f64 {
        self.info().tuples
    }

    /// The rows that are expected to pass its restrictions.
    pub fn rows(self) -> f64 {
        self.info().rows
    }

    pub fn pages(self) -> u32 {
        self.info().pages
    }

    /// The fraction of its pages that the visibility map marks all-visible.
    pub fn all_visible_fraction(self) -> f64 {
        self.info().allvisfrac
    }

    /// The cost of computing the columns that its scan must return.
    pub fn output_cost(self) -> Cost {
        // SAFETY: a relation has a target.
        unsafe { (*self.info().reltarget).cost.into() }
    }

    /// `random_page_cost` and `seq_page_cost`, in its tablespace.
    pub fn page_costs(self) -> PageCosts {
        let mut costs = PageCosts { random: 0.0, sequential: 0.0 };
        let tablespace = self.info().reltablespace;
        // SAFETY: a look-up that writes to a local.
        unsafe {
            pg_sys::get_tablespace_page_costs(tablespace, &mut costs.random, &mut costs.sequential)
        };
        costs
    }

    /// Whether a parallel worker may scan it.
    pub fn is_parallel_safe(self) -> bool {
        self.info().consider_parallel
    }

    /// How many parallel workers a scan of so many index pages deserves.
    pub fn parallel_workers(self, index_pages: f64) -> i32 {
        // SAFETY: the relation is valid, and the limit is a setting.
        unsafe {
            let most = pg_sys::max_parallel_workers_per_gather;
            pg_sys::compute_parallel_worker(self.rel, -1.0, index_pages, most)
        }
    }

    /// Whether `expr` has one value for a whole scan of this relation.
    pub fn is_fixed(self, expr: Expr<'q>) -> bool {
        // SAFETY: the expression and the relation belong to this query.
        expr.is_constant()
            || unsafe {
                let uses = pg_sys::pull_varnos(self.query.0, expr.as_ptr());
                !pg_sys::bms_overlap(uses, self.info().relids)
                    && !pg_sys::contain_volatile_functions(expr.as_ptr())
            }
    }

    /// Whether `expr` uses this relation and no other, and gives one value for each row.
    pub fn uses_only_itself(self, expr: Expr<'q>) -> bool {
        // SAFETY: the expression and the relation belong to this query.
        unsafe {
            pg_sys::bms_equal(pg_sys::pull_varnos(self.query.0, expr.as_ptr()), self.info().relids)
                && expr.is_repeatable()
        }
    }

    /// The clauses that use this relation alone.
    pub fn restrictions(self) -> Vec<Clause<'q>> {
        // SAFETY: this list holds `RestrictInfo`s.
        unsafe { Clause::list(self.info().baserestrictinfo) }
    }

    /// The join clauses that a scan of this relation could apply, given the other side's row.
    pub fn movable_joins(self) -> Vec<Clause<'q>> {
        // SAFETY: the relation is valid, and this list holds `RestrictInfo`s.
        unsafe {
            let mut joins = Clause::list(self.info().joininfo);
            joins.retain(|join| pg_sys::join_clause_is_movable_to(join.0, self.rel));
            joins
        }
    }

    /// The joins by `=` on one of its columns, which the planner keeps in equivalence classes.
    pub fn equijoins_on(self, column: Expr<'q>) -> Vec<Clause<'q>> {
        unsafe extern "C-unwind" fn is_column(
            _root: *mut pg_sys::PlannerInfo,
            _rel: *mut RelOptInfo,
            _class: *mut pg_sys::EquivalenceClass,
            member: *mut pg_sys::EquivalenceMember,
            column: *mut c_void,
        ) -> bool {
            // SAFETY: the planner passes a valid member, and the column given below.
            unsafe { guard(|| Expr::new((*member).em_expr).same_as(Expr::new(column))) }
        }
        if !self.info().has_eclass_joins {
            return Vec::new();
        }
        let (root, barred) = (self.query.0, self.info().lateral_referencers);
        // SAFETY: all belong to this query, and the result holds `RestrictInfo`s.
        unsafe {
            Clause::list(pg_sys::generate_implied_equalities_for_column(
                root,
                self.rel,
                Some(is_column),
                column.as_ptr(),
                barred,
            ))
        }
    }

    /// The relations that it refers to laterally, and so always needs a row of.
    pub fn lateral_references(self) -> RelationSet<'q> {
        self.set(self.info().lateral_relids)
    }

    /// The other relations that a join clause uses.
    pub fn others_in(self, join: Clause<'q>) -> RelationSet<'q> {
        // SAFETY: both sets are valid, and the result is a new one.
        self.set(unsafe { pg_sys::bms_difference(join.info().clause_relids, self.info().relids) })
    }

    /// Whether `clause` may see rows before row security has.
    pub fn may_test_early(self, clause: Clause<'q>) -> bool {
        // SAFETY: both belong to this query.
        unsafe { pg_sys::restriction_is_securely_promotable(clause.0, self.rel) }
    }

    /// The fraction of its rows that pass all the clauses.
    pub fn selectivity(self, clauses: impl IntoIterator<Item = Clause<'q>>) -> f64 {
        let clauses = list_of(clauses.into_iter().map(|clause| clause.0));
        let (relid, inner) = (self.info().relid as i32, pg_sys::JoinType::JOIN_INNER);
        // SAFETY: all belong to this query.
        unsafe { pg_sys::clauselist_selectivity(self.query.0, clauses, relid, inner, null_mut()) }
    }

    pub fn cost_of(self, clauses: &[Clause<'q>]) -> Cost {
        let (mut cost, clauses) =
            (pg_sys::QualCost::default(), list_of(clauses.iter().map(|c| c.0)));
        // SAFETY: all belong to this query.
        unsafe { pg_sys::cost_qual_eval(&mut cost, clauses, self.query.0) };
        cost.into()
    }

    /// The attribute numbers of the columns that its output and these filters read.
    pub fn needed_columns(self, filters: &[Clause<'q>]) -> Vec<i32> {
        let (mut needed, relid) = (null_mut(), self.info().relid);
        // SAFETY: the expressions belong to this query; `pull_varattnos` adds to a set.
        unsafe {
            pg_sys::pull_varattnos((*self.info().reltarget).exprs.cast(), relid, &mut needed);
            for filter in filters {
                pg_sys::pull_varattnos(filter.expr().as_ptr(), relid, &mut needed);
            }
            members(needed)
                .map(|member| member + pg_sys::FirstLowInvalidHeapAttributeNumber)
                .collect()
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct PageCosts {
    pub random: f64,
    pub sequential: f64,
}
