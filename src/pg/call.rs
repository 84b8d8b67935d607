//! Arguments and results whose types only the catalog knows: those of another extension, which this
//! library can't link to, arrays of our own types, and rows.

use std::ffi::CStr;
use std::ptr::null_mut;

use pgrx::AnyElement;
use pgrx::callconv::{BoxRet, FcInfo};
use pgrx::pg_sys::{self, Datum, Oid};
use pgrx::pgrx_sql_entity_graph::metadata::{self, SqlTranslatable};

use super::datum::{Stored, sql_type};
use super::expr::Expr;
use super::memory;
use super::value::{Type, Value};

/// A type's name, as an error should show it.
pub fn shown_type(type_oid: Oid) -> String {
    // SAFETY: the result is a C string in the current memory context.
    unsafe { CStr::from_ptr(pg_sys::format_type_be(type_oid)) }.to_string_lossy().into_owned()
}

/// An argument of any type as a value that knows its type.
pub fn value(any: &AnyElement) -> Value<'_> {
    // SAFETY: the datum has the type that it comes with, and lasts as long as the argument.
    unsafe { Value::new(any.datum(), Type::new(pg_sys::getBaseType(any.oid()))) }
}

/// If the first argument of a call is the result of a cast or another function: that function, and
/// the type that it is given. The planner leaves no trace of one whose input was a constant.
///
/// # Safety
/// `call` is the call that is running.
pub unsafe fn conversion(call: pg_sys::FunctionCallInfo) -> Option<(Oid, Oid)> {
    // SAFETY: a call's expression, if it has one, is valid and outlasts it.
    let outer = unsafe {
        let expression = (*call).flinfo.as_ref()?.fn_expr;
        (!expression.is_null()).then(|| Expr::new(expression))?
    };
    let inner = outer.as_call()?.args.first()?.as_call()?;
    Some((inner.function, inner.args.first()?.base_type()))
}

/// The result of a function that is declared to return an array of `T`'s SQL type.
pub struct ArrayOf<T>(pub Vec<T>);

// SAFETY: the array is allocated in the caller's memory context.
unsafe impl<T: Stored> BoxRet for ArrayOf<T> {
    unsafe fn box_into<'fcx>(self, fcinfo: &mut FcInfo<'fcx>) -> pgrx::datum::Datum<'fcx> {
        let mut items: Vec<Datum> = self.0.into_iter().map(T::into_datum).collect();
        let count = items.len().try_into().expect("an array has under 2^31 elements");
        // SAFETY: the function's declaration under `sql/` returns an array of the items' type.
        unsafe {
            let function = (*(*fcinfo.as_mut_ptr()).flinfo).fn_oid;
            let element = pg_sys::get_element_type(pg_sys::get_func_rettype(function));
            let (mut length, mut by_value, mut align) = (0, false, 0);
            pg_sys::get_typlenbyvalalign(element, &mut length, &mut by_value, &mut align);
            let (items, length) = (items.as_mut_ptr(), length.into());
            let array = pg_sys::construct_array(items, count, element, length, by_value, align);
            fcinfo.return_raw_datum(array.into())
        }
    }
}

// SAFETY: the datum is an array.
unsafe impl<T: Stored> SqlTranslatable for ArrayOf<T> {
    sql_type!("anyarray");
}

/// Makes the result of a function with `OUT` parameters. Its type is looked up once for each call site.
///
/// # Safety
/// `call` is the running call of a function that returns no set and has no other use for
/// `fn_extra`. Its `OUT` parameters have the types of `columns`.
pub unsafe fn result_row<const N: usize>(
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
