//! The planner's questions to a function's `SUPPORT` function and to an operator's estimators.

use std::marker::PhantomData;

use pgrx::pg_sys::{self, Datum, JoinType, NodeTag, Oid, SpecialJoinInfo};

use super::query::{Query, RelationSet};
use crate::pg::datum::{Borrowed, Owned, Stored, internal_argument};
use crate::pg::expr::{Call, Expr};

/// The argument of a `SUPPORT` function.
pub enum Request<'q> {
    Simplify(Simplify<'q>),
    Selectivity(Selectivity<'q>),
    IndexCondition(IndexCondition<'q>),
    Other,
}

/// The result of a `SUPPORT` function. It is never SQL's NULL.
pub struct Answer(Datum);

impl Answer {
    /// The request is not handled.
    pub fn none() -> Self {
        Self(Datum::null())
    }
}

// SAFETY: its datum is of the type `internal`, and it refers to nothing.
unsafe impl Stored for Answer {
    const SQL_NAME: &'static str = "internal";
    type Memory = Owned;

    unsafe fn from_datum(datum: Datum) -> Self {
        Self(datum)
    }

    fn into_datum(self) -> Datum {
        self.0
    }
}

// SAFETY: its datum is of the type `internal`, and it refers to its datum for `'a`.
unsafe impl<'a> Stored for Request<'a> {
    const SQL_NAME: &'static str = "internal";
    type Memory = Borrowed<'a>;

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: the planner passes a request node, whose tag says which.
        unsafe {
            match (*datum.cast_mut_ptr::<pg_sys::Node>()).type_ {
                NodeTag::T_SupportRequestSimplify => {
                    Self::Simplify(Simplify(&*datum.cast_mut_ptr()))
                }
                NodeTag::T_SupportRequestSelectivity => {
                    Self::Selectivity(Selectivity(&mut *datum.cast_mut_ptr()))
                }
                NodeTag::T_SupportRequestIndexCondition => {
                    Self::IndexCondition(IndexCondition(&mut *datum.cast_mut_ptr()))
                }
                _ => Self::Other,
            }
        }
    }
}

/// May this call be replaced by something simpler?
pub struct Simplify<'q>(&'q pg_sys::SupportRequestSimplify);

impl<'q> Simplify<'q> {
    pub fn call(&self) -> Call<'q> {
        // SAFETY: the request holds a valid call.
        unsafe { Call { function: (*self.0.fcall).funcid, args: Expr::list((*self.0.fcall).args) } }
    }

    /// # Panics
    /// If `simpler` has another type than the call.
    pub fn answer(self, simpler: Expr<'q>) -> Answer {
        // SAFETY: the request holds a valid call.
        assert_eq!(simpler.base_type(), unsafe { (*self.0.fcall).funcresulttype });
        Answer(simpler.as_ptr::<()>().into())
    }
}

/// What fraction of the rows, or of the pairs of rows in a join, pass a call?
pub struct SelectivityQuestion<'q> {
    pub query: Query<'q>,
    pub call: Call<'q>,
    /// If it is not zero, the columns of every other relation count as constants.
    pub only_relation: i32,
    /// The inner side of a semi-join or an anti-join. The answer is then the fraction of the outer
    /// rows that have any match.
    pub semi_join_inner: Option<RelationSet<'q>>,
}

/// The operands that an operator's estimator is given.
pub struct Operands<'q>(Vec<Expr<'q>>);

internal_argument!(Operands, |datum| {
    // SAFETY: an estimator gets a list of expressions.
    Self(unsafe { Expr::list(datum.cast_mut_ptr()) })
});

/// The join that a join estimator is asked about.
pub struct Join<'q>(*const SpecialJoinInfo, PhantomData<&'q SpecialJoinInfo>);

internal_argument!(Join as pointer);

impl<'q> Join<'q> {
    fn semi_join_inner(self, query: Query<'q>) -> Option<RelationSet<'q>> {
        // SAFETY: the pointer is null, or valid while the query is planned.
        let join = unsafe { self.0.as_ref() }?;
        matches!(join.jointype, JoinType::JOIN_SEMI | JoinType::JOIN_ANTI)
            .then_some(RelationSet { query, relids: join.min_righthand })
    }
}

impl<'q> SelectivityQuestion<'q> {
    pub fn of_restriction(
        query: Query<'q>,
        operator: Oid,
        operands: Operands<'q>,
        only_relation: i32,
    ) -> Self {
        let call =
            Call { function: crate::pg::catalog::operator_function(operator), args: operands.0 };
        Self { query, call, only_relation, semi_join_inner: None }
    }

    pub fn of_join(
        query: Query<'q>,
        operator: Oid,
        operands: Operands<'q>,
        join: Join<'q>,
    ) -> Self {
        Self {
            semi_join_inner: join.semi_join_inner(query),
            ..Self::of_restriction(query, operator, operands, 0)
        }
    }
}

pub struct Selectivity<'q>(&'q mut pg_sys::SupportRequestSelectivity);

impl<'q> Selectivity<'q> {
    pub fn answer(self, estimate: impl FnOnce(&SelectivityQuestion<'q>) -> f64) -> Answer {
        let request = self.0;
        // SAFETY: the request holds the query being planned, and the call's arguments.
        let (query, args) = unsafe { (Query::new(request.root), Expr::list(request.args)) };
        let join = request.is_join.then_some(Join(request.sjinfo, PhantomData));
        request.selectivity = estimate(&SelectivityQuestion {
            query,
            call: Call { function: request.funcid, args },
            only_relation: request.varRelid,
            semi_join_inner: join.and_then(|join| join.semi_join_inner(query)),
        });
        Answer(std::ptr::from_mut(request).into())
    }
}

/// Can this call be restated as an operator that an index serves?
pub struct IndexCondition<'q>(&'q mut pg_sys::SupportRequestIndexCondition);

impl<'q> IndexCondition<'q> {
    pub fn call(&self) -> Option<Call<'q>> {
        // SAFETY: the request holds a valid expression.
        unsafe { Expr::new(self.0.node) }.as_call()
    }

    /// Which of the call's arguments is the index's column.
    pub fn indexed_argument(&self) -> usize {
        self.0.indexarg as usize
    }

    pub fn access_method(&self) -> Oid {
        // SAFETY: the request holds a valid index.
        unsafe { (*self.0.index).relam }
    }

    pub fn family(&self) -> Oid {
        self.0.opfamily
    }

    /// Whether `expr` has one value for a whole scan of the index.
    pub fn is_fixed(&self, expr: Expr<'q>) -> bool {
        // SAFETY: all belong to the query being planned.
        unsafe { pg_sys::is_pseudo_constant_for_index(self.0.root, expr.as_ptr(), self.0.index) }
    }

    /// `condition` is true wherever the call is. Unless it is exact, the call is still tested.
    pub fn answer(self, condition: Expr<'q>, is_exact: bool) -> Answer {
        self.0.lossy = !is_exact;
        Answer(Expr::to_list([condition]).into())
    }
}
