//! Operator classes for columns of shapes, which PostgreSQL's own index scans use.

mod gin;
mod strategy;

use pgrx::pg_sys;

use crate::pg::catalog;
use crate::pg::expr::Expr;
use crate::pg::planner::support::{Answer, IndexCondition};

/// Restates a call of an operator's function as the operator, which an index can then serve.
pub fn as_index_condition(request: IndexCondition<'_>) -> Option<Answer> {
    let call = request.call()?;
    let [mut indexed, mut other] = call.args.try_into().ok()?;
    let is_commuted = request.indexed_argument() == 1;
    if is_commuted {
        std::mem::swap(&mut indexed, &mut other);
    }
    if request.access_method() != pg_sys::GIN_AM_OID || !request.is_fixed(other) {
        return None;
    }
    let [left, right] = [indexed, other].map(Expr::base_type);
    let operator = strategy::NUMBERS
        .filter_map(|number| catalog::family_operator(request.family(), left, right, number))
        .find(|&operator| {
            let as_written = if is_commuted { catalog::commutator(operator) } else { operator };
            catalog::operator_function(as_written) == call.function
        })?;
    Some(request.answer_exactly(Expr::operator_call(operator, indexed, other)))
}
