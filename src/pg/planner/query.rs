//! The query being planned, and sets of its relations.

use std::marker::PhantomData;

use pgrx::pg_sys::{self, BoolExprType, Oid, PlannerInfo};

use super::relation::Relation;
use crate::pg::datum::{Stored, internal_argument};
use crate::pg::expr::Expr;
use crate::pg::node::members;
use crate::pg::{catalog, compat};

/// One level of the query being planned: PostgreSQL's `PlannerInfo`, usually called `root`.
#[derive(Clone, Copy)]
pub struct Query<'q>(pub(super) *mut PlannerInfo, PhantomData<&'q PlannerInfo>);
internal_argument!(Query as pointer);

/// What it costs to evaluate some expressions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub startup: f64,
    pub per_row: f64,
}

impl From<pg_sys::QualCost> for Cost {
    fn from(cost: pg_sys::QualCost) -> Self {
        Self { startup: cost.startup, per_row: cost.per_tuple }
    }
}

impl<'q> Query<'q> {
    /// # Safety
    /// `root` is being planned for all of `'q`.
    pub(super) unsafe fn new(root: *mut PlannerInfo) -> Self {
        Self(root, PhantomData)
    }

    /// The planner's best guess at an expression: a constant, if stable functions and the current
    /// parameters settle it. This may run the user's functions.
    pub fn estimate(self, expr: Expr<'q>) -> Expr<'q> {
        if expr.is_constant() {
            return expr;
        }
        // SAFETY: both belong to this query.
        unsafe { Expr::new(pg_sys::estimate_expression_value(self.0, expr.as_ptr())) }
    }

    /// The number of elements that the planner expects in an array.
    pub fn array_length(self, array: Expr<'q>) -> f64 {
        // SAFETY: both belong to this query.
        unsafe { compat::array_length(self.0, array.as_ptr()) }
    }

    pub fn is_parallel_safe(self, expr: Expr<'q>) -> bool {
        // SAFETY: both belong to this query.
        unsafe { pg_sys::is_parallel_safe(self.0, expr.as_ptr()) }
    }

    /// Has a cached plan made again if another user runs it.
    pub fn depend_on_role(self) {
        // SAFETY: every level of a query has the shared state.
        unsafe { (*(*self.0).glob).dependsOnRole = true }
    }

    /// The distinct pages that so many visits to a relation read, by the Mackert-Lohman formula.
    pub fn pages_fetched(self, visits: f64, pages: u32, index_pages: u32) -> f64 {
        // SAFETY: the query is valid.
        unsafe { pg_sys::index_pages_fetched(visits, pages, index_pages.into(), self.0) }
    }

    pub fn integer(self, value: i32) -> Expr<'q> {
        self.constant(pg_sys::INT4OID, value)
    }

    /// The expressions that the usable B-trees of one table are sorted by, if `expr` uses just one.
    pub fn index_expressions(self, expr: Expr<'q>) -> Vec<Expr<'q>> {
        let mut position = 0;
        // SAFETY: all belong to this query. A relation's entry is null until it has been built.
        let rel = unsafe {
            let is_one =
                pg_sys::bms_get_singleton_member(self.relations_in(expr).relids, &mut position)
                    && position < (*self.0).simple_rel_array_size;
            is_one.then(|| *(*self.0).simple_rel_array.add(position as usize))
        };
        let table = rel.filter(|rel| !rel.is_null()).map(|rel| Relation { query: self, rel });
        let btrees = table.into_iter().flat_map(Relation::btrees);
        // SAFETY: the list holds the index's expressions, in terms of this query's relation.
        btrees.flat_map(|index| unsafe { Expr::list(index.info().indexprs) }).collect()
    }

    /// # Panics
    /// If `type_oid` is not `T`'s type.
    pub fn constant<T: Stored>(self, type_oid: Oid, value: T) -> Expr<'q> {
        assert_eq!(catalog::type_name(type_oid), Some(T::SQL_NAME));
        let (mut length, mut by_value) = (0, false);
        // SAFETY: the type has just been checked.
        unsafe {
            pg_sys::get_typlenbyval(type_oid, &mut length, &mut by_value);
            let datum = value.into_datum();
            Expr::new(pg_sys::makeConst(
                type_oid,
                -1,
                Oid::INVALID,
                length.into(),
                datum,
                false,
                by_value,
            ))
        }
    }

    /// The AND of any number of clauses.
    pub fn and(self, clauses: Vec<Expr<'q>>) -> Expr<'q> {
        self.join(BoolExprType::AND_EXPR, clauses)
    }

    /// The OR of any number of clauses.
    pub fn or(self, clauses: Vec<Expr<'q>>) -> Expr<'q> {
        self.join(BoolExprType::OR_EXPR, clauses)
    }

    fn join(self, kind: BoolExprType::Type, clauses: Vec<Expr<'q>>) -> Expr<'q> {
        // SAFETY: these make fresh nodes over valid ones.
        unsafe {
            match clauses[..] {
                [] => Expr::new(pg_sys::makeBoolConst(kind == BoolExprType::AND_EXPR, false)),
                [only] => only,
                _ => Expr::new(pg_sys::makeBoolExpr(kind, Expr::to_list(clauses), -1)),
            }
        }
    }
}

/// Some of a query's relations: PostgreSQL's `Relids`.
#[derive(Clone, Copy)]
pub struct RelationSet<'q> {
    pub(super) query: Query<'q>,
    pub(super) relids: pg_sys::Relids,
}

impl RelationSet<'_> {
    pub fn union(self, other: Self) -> Self {
        // SAFETY: both sets are valid, and the result is a new one.
        Self { relids: unsafe { pg_sys::bms_union(self.relids, other.relids) }, ..self }
    }

    /// The estimated row count of its smallest relation, or 1 if it is empty.
    pub fn fewest_rows(self) -> f64 {
        // SAFETY: the set and the query are valid. An outer join has a null entry in the array.
        unsafe {
            let root = &*self.query.0;
            members(self.relids)
                .filter(|&member| member < root.simple_rel_array_size)
                .filter_map(|member| (*root.simple_rel_array.add(member as usize)).as_ref())
                .map(|rel| rel.rows.max(1.0))
                .reduce(f64::min)
                .unwrap_or(1.0)
        }
    }
}

impl PartialEq for RelationSet<'_> {
    fn eq(&self, other: &Self) -> bool {
        // SAFETY: both sets are valid.
        unsafe { pg_sys::bms_equal(self.relids, other.relids) }
    }
}
