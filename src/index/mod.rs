//! Operator classes for columns of shapes and circles, which PostgreSQL's own index scans use.

mod gin;
mod gist;
mod gist_search;

use geoprefix_core::{Error, ErrorKind};
use pgrx::pg_sys;

use crate::pg::catalog::{self, Declared};
use crate::pg::error::raise;
use crate::pg::expr::Expr;
use crate::pg::planner::support::{Answer, IndexCondition};
use crate::predicate::{Kind, Predicate, Syntax};

/// It takes any radius. A circle with a negative or NaN one is empty.
const MAKE_CIRCLE: Declared = Declared { name: c"zcircle", symbol: "zcircle_new" };
const MAKE_BOX: Declared = Declared { name: c"geoprefix_reach", symbol: "box_within_distance" };

/// Restates a call of a predicate as an operator, which an index can then serve.
///
/// An index condition has only two operands, so `zshape_dwithin(shape, k, meters)` becomes
/// `shape &&& zcircle(k, meters)`, which is true for exactly the same rows. Between two shapes, the
/// index finds those that intersect the other or a box round it, and the call is tested on each.
pub fn as_index_condition(request: IndexCondition<'_>) -> Option<Answer> {
    if ![pg_sys::GIN_AM_OID, pg_sys::GIST_AM_OID].contains(&request.access_method()) {
        return None;
    }
    let (mut call, side) = (request.call()?, request.indexed_argument());
    let written = Predicate::of(&call).filter(|_| side < 2)?;
    let indexed = call.args.remove(side);
    if !call.args.iter().all(|&other| request.is_fixed(other)) {
        return None;
    }
    let (kind, other) = match (written.syntax, written.operands[1 - side], &call.args[..]) {
        (Syntax::Plain, kind, &[other]) => (kind, other),
        (Syntax::Radius, from, &[center, meters]) => {
            let (kind, make) = if from == Kind::Key {
                (Kind::Circle, MAKE_CIRCLE)
            } else {
                (Kind::BBox, MAKE_BOX)
            };
            let make = make.find(call.function, &[center.base_type(), meters.base_type()])?;
            (kind, Expr::function_call(make, &call.args))
        }
        _ => return None,
    };
    let contact = if side == 0 { written.contact } else { written.contact.commuted() };
    let served = Predicate::indexed(written.operands[side])
        .find(|p| p.syntax == Syntax::Plain && p.contact == contact && p.operands[1] == kind)?;
    let [left, right] = [indexed, other].map(Expr::base_type);
    let operator = catalog::family_operator(request.family(), left, right, served.strategy.into())?;
    let is_exact =
        written.is_plain_contact() && (written.syntax == Syntax::Plain || kind == Kind::Circle);
    Some(request.answer(Expr::operator_call(operator, indexed, other), is_exact))
}

/// The predicate that an operator class for this kind of value has under a strategy number.
fn predicate_of(indexed: Kind, syntax: Syntax, strategy: i16) -> &'static Predicate {
    let is_it = |found: &&Predicate| found.strategy == strategy as u16 && found.syntax == syntax;
    Predicate::indexed(indexed).find(is_it).unwrap_or_else(|| refuse(strategy))
}

/// Someone has added an operator to the family.
#[cold]
fn refuse(strategy: i16) -> ! {
    let hint = "Remove the operator that has this number from the operator family.";
    let message = format!("strategy number {strategy} is unknown");
    raise(Error::new(ErrorKind::InvalidArgument, message, hint))
}
