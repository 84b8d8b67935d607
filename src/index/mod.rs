//! Operator classes for columns of shapes and circles, which PostgreSQL's own index scans use.

mod gin;
mod gist;
mod gist_search;
mod near;
mod strategy;

use pgrx::pg_sys;

use crate::pg::catalog;
use crate::pg::expr::{Call, Expr};
use crate::pg::planner::support::{Answer, IndexCondition};

/// Restates a call of a function as an operator, which an index can then serve.
pub fn as_index_condition(request: IndexCondition<'_>) -> Option<Answer> {
    if ![pg_sys::GIN_AM_OID, pg_sys::GIST_AM_OID].contains(&request.access_method()) {
        return None;
    }
    let call = request.call()?;
    let condition =
        near::as_operator(&request, &call).or_else(|| as_its_operator(&request, call))?;
    Some(request.answer_exactly(condition))
}

/// For a function that implements one of the index's operators, or its commutator.
fn as_its_operator<'q>(request: &IndexCondition<'q>, call: Call<'q>) -> Option<Expr<'q>> {
    let [mut indexed, mut other] = call.args.try_into().ok()?;
    let is_commuted = request.indexed_argument() == 1;
    if is_commuted {
        std::mem::swap(&mut indexed, &mut other);
    }
    if !request.is_fixed(other) {
        return None;
    }
    let [left, right] = [indexed, other].map(Expr::base_type);
    let operator = strategy::CONDITIONS
        .filter_map(|number| catalog::family_operator(request.family(), left, right, number))
        .find(|&operator| {
            let as_written = if is_commuted { catalog::commutator(operator) } else { operator };
            catalog::operator_function(as_written) == call.function
        })?;
    Some(Expr::operator_call(operator, indexed, other))
}
