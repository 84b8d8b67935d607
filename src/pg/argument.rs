//! Arguments of another extension's types, which this library can't link to.

use std::ffi::CStr;

use pgrx::AnyElement;
use pgrx::pg_sys::{self, Oid};

use super::expr::Expr;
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
