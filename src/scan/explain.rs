//! The scan's lines in `EXPLAIN`.

use std::ffi::CStr;

use pgrx::pg_sys;

use super::State;
use crate::nodes::{Expr, list_of};

/// # Safety
/// The arguments are those of `ExplainCustomScan`, and `state` is that node's.
pub unsafe fn explain(
    state: &State,
    node: *mut pg_sys::Plan,
    ancestors: *mut pg_sys::List,
    output: *mut pg_sys::ExplainState,
) {
    let State { plan, exprs, search, .. } = state;
    // SAFETY: the caller's promise; the expressions are the plan's own.
    unsafe {
        let context = pg_sys::set_deparse_context_plan((*output).deparse_cxt, node, ancestors);
        let show = |label: &CStr, exprs: &[Expr]| {
            if !exprs.is_empty() {
                let all =
                    pg_sys::make_ands_explicit(list_of(exprs.iter().map(|e| e.as_ptr::<()>())));
                let text =
                    pg_sys::deparse_expression(all.cast(), context, (*output).verbose, false);
                pg_sys::ExplainPropertyText(label.as_ptr(), text, output);
            }
        };
        let index = pg_sys::get_rel_name(plan.method.index.into());
        if !index.is_null() {
            pg_sys::ExplainPropertyText(c"Index Name".as_ptr(), index, output);
        }
        show(c"Region Cond", &exprs[plan.region_clauses..plan.key_clauses]);
        show(c"Index Cond", &exprs[plan.key_clauses..]);
        show(c"Nearest To", plan.center.map(|center| exprs[center]).as_slice());
        pg_sys::ExplainPropertyBool(
            c"Index Only".as_ptr(),
            plan.method.index_only.is_some(),
            output,
        );

        if let Some(search) = search.as_ref().filter(|_| (*output).analyze) {
            let labels = [c"Ranges Searched", c"Candidates", c"Matches", c"Heap Fetches"];
            let has_later = plan.keys.iter().any(|key| key.column > plan.method.key_column);
            let labels = labels.into_iter().chain(has_later.then_some(c"Removed by Index Cond"));
            for (label, count) in labels.zip(search.counts()) {
                pg_sys::ExplainPropertyUInteger(label.as_ptr(), std::ptr::null(), count, output);
            }
        }
    }
}
