//! One row as the result of a function with `OUT` parameters.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, Datum};

use super::memory;

/// Makes the function's result. The row type is looked up once for each call site.
///
/// # Safety
/// `call` is the running call of a function that returns no set and has no other use for
/// `fn_extra`. Its `OUT` parameters have the types of `columns`.
pub unsafe fn from_columns<const N: usize>(
    call: pg_sys::FunctionCallInfo,
    mut columns: [Datum; N],
) -> Datum {
    // SAFETY: the caller's promise. The descriptor is made in the context that `fn_extra` lasts for.
    unsafe {
        let site = (*call).flinfo;
        if (*site).fn_extra.is_null() {
            (*site).fn_extra = memory::in_context((*site).fn_mcxt, || {
                let mut descriptor = null_mut();
                pg_sys::get_call_result_type(call, null_mut(), &mut descriptor);
                assert!(!descriptor.is_null(), "the function does not return a row");
                pg_sys::BlessTupleDesc(descriptor).cast()
            });
        }
        let mut nulls = [false; N];
        let descriptor = (*site).fn_extra.cast();
        let tuple = pg_sys::heap_form_tuple(descriptor, columns.as_mut_ptr(), nulls.as_mut_ptr());
        pg_sys::HeapTupleHeaderGetDatum((*tuple).t_data)
    }
}
