//! The functions that the planner calls by itself: estimators and `SUPPORT` functions.
//!
//! Calling one loads the library before any path is built, which is why nothing is preloaded.

use pgrx::prelude::*;

use super::selectivity::of_call;
use crate::index;
use crate::pg::catalog;
use crate::pg::datum::Sql;
use crate::pg::expr::Expr;
use crate::pg::planner::Query;
use crate::pg::planner::support::{Answer, Join, Operands, Request, SelectivityQuestion, Simplify};

#[pg_extern(sql = false)]
fn geoprefix_restrict(
    query: Sql<Query<'_>>,
    operator: pg_sys::Oid,
    operands: Sql<Operands<'_>>,
    only_relation: i32,
) -> f64 {
    of_call(&SelectivityQuestion::of_restriction(query.0, operator, operands.0, only_relation))
}

#[pg_extern(sql = false)]
fn geoprefix_join(
    query: Sql<Query<'_>>,
    operator: pg_sys::Oid,
    operands: Sql<Operands<'_>>,
    _kind: i16,
    join: Sql<Join<'_>>,
) -> f64 {
    of_call(&SelectivityQuestion::of_join(query.0, operator, operands.0, join.0))
}

#[pg_extern(sql = false)]
fn geoprefix_support(request: Sql<Request<'_>>) -> Sql<Answer> {
    let answer = match request.0 {
        Request::Selectivity(request) => Some(request.answer(of_call)),
        Request::IndexCondition(request) => index::as_index_condition(request),
        _ => None,
    };
    Sql(answer.unwrap_or_else(Answer::none))
}

/// Lets a comparison that is called by name use indexes, joins and pruning as its operator does.
#[pg_extern(sql = false)]
fn geoprefix_as_operator(request: Sql<Request<'_>>) -> Sql<Answer> {
    let answer = match request.0 {
        Request::Simplify(request) => as_operator(request),
        _ => None,
    };
    Sql(answer.unwrap_or_else(Answer::none))
}

fn as_operator(request: Simplify<'_>) -> Option<Answer> {
    let call = request.call();
    let [left, right] = call.args.try_into().ok()?;
    let compared = left.base_type();
    let family = catalog::btree_family(compared);
    let operator = (1..=pg_sys::BTMaxStrategyNumber)
        .filter_map(|strategy| catalog::family_operator(family, compared, compared, strategy))
        .find(|&operator| catalog::operator_function(operator) == call.function)?;
    Some(request.answer(Expr::operator_call(operator, left, right)))
}
