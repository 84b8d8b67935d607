//! Lets GiST serve `zshape_dwithin(shape, k, meters)`. An index condition has only two operands, so
//! the call becomes `shape &&& zcircle(k, meters)`, which is true for exactly the same rows.

use geoprefix_core::region::StoredCircle;
use pgrx::prelude::*;

use super::strategy::Strategy;
use crate::pg::catalog::{self, Declared};
use crate::pg::datum::Sql;
use crate::pg::expr::{Call, Expr};
use crate::pg::planner::support::IndexCondition;
use crate::types::ShapeArg;

/// It takes any radius. A circle with a negative or NaN one is empty.
const MAKE_CIRCLE: Declared = Declared { name: c"zcircle", symbol: "zcircle_new" };

/// NULL for an empty shape, as `zshape_dwithin` is.
#[pg_extern(sql = false)]
fn zshape_in_reach(shape: Sql<ShapeArg<'_>>, circle: Sql<StoredCircle>) -> Option<bool> {
    let shape = shape.prepared();
    (shape.edge_count() > 0).then(|| shape.is_within(circle.center(), circle.meters()))
}

/// `None` for any other call, or if the index is not a GiST index of the shape.
pub fn as_operator<'q>(request: &IndexCondition<'q>, call: &Call<'q>) -> Option<Expr<'q>> {
    let &[shape, center, meters] = &call.args[..] else { return None };
    let is_served = catalog::symbol(call.function) == Some("zshape_dwithin")
        && request.indexed_argument() == 0
        && request.is_fixed(center)
        && request.is_fixed(meters);
    if !is_served {
        return None;
    }
    let make_circle = MAKE_CIRCLE.find(call.function, &[center.base_type(), meters.base_type()])?;
    let circle = Expr::function_call(make_circle, &[center, meters]);
    let (left, right) = (shape.base_type(), circle.base_type());
    let strategy = Strategy::IntersectsCircle as u32;
    let operator = catalog::family_operator(request.family(), left, right, strategy)?;
    Some(Expr::operator_call(operator, shape, circle))
}
