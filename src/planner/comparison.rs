//! Lets a comparison that is called by name use indexes, joins and pruning as its operator does.

use pgrx::Internal;
use pgrx::prelude::*;

use crate::catalog;
use crate::nodes::{Expr, pointer};

/// Answers with a null pointer, not SQL's NULL, to a request that it doesn't handle.
#[pg_extern(sql = false)]
fn geoprefix_as_operator(request: Internal) -> Internal {
    let request: *mut pg_sys::SupportRequestSimplify = pointer(request);
    // SAFETY: the planner passes a request node, whose tag says which.
    let simpler = unsafe {
        let is_simplify = (*request).type_ == pg_sys::NodeTag::T_SupportRequestSimplify;
        is_simplify.then(|| as_operator(Expr::new((*request).fcall))).flatten()
    };
    Some(pg_sys::Datum::from(simpler.map_or(std::ptr::null_mut(), Expr::as_ptr::<()>))).into()
}

fn as_operator(call: Expr) -> Option<Expr> {
    let call = call.call()?;
    let [left, right] = call.args.try_into().ok()?;
    let compared = left.base_type();
    let family = catalog::btree_family(compared);
    // SAFETY: catalog look-ups. An operator with this function takes the same arguments.
    unsafe {
        let operator = (1..=pg_sys::BTMaxStrategyNumber as i16)
            .map(|strategy| pg_sys::get_opfamily_member(family, compared, compared, strategy))
            .find(|&operator| pg_sys::get_opcode(operator) == call.function)?;
        Some(Expr::comparing(operator, left, right))
    }
}
