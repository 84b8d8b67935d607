//! Arguments of another extension's types, which this library can't link to.

use std::ffi::CStr;

use pgrx::AnyElement;
use pgrx::pg_sys::{self, Oid};

use super::catalog;
use super::expr::Expr;
use super::varlena::Varlena;

/// Where a C function comes from. Only a superuser can declare one, so this can't be imitated.
pub struct Linkage {
    /// The library's file, without its directory.
    pub library: String,
    pub symbol: String,
}

impl Linkage {
    /// `None` unless the function is in a loadable library.
    pub fn of(function: Oid) -> Option<Self> {
        let (mut library, mut symbol) = (std::ptr::null_mut(), std::ptr::null_mut());
        // SAFETY: `fmgr_symbol` gives C strings in the current memory context, and a library only
        // together with a symbol.
        let [path, symbol] = unsafe {
            pg_sys::fmgr_symbol(function, &mut library, &mut symbol);
            (!library.is_null()).then(|| [library, symbol].map(|name| CStr::from_ptr(name)))?
        };
        let library = path.to_str().ok()?.rsplit('/').next()?.to_owned();
        Some(Self { library, symbol: symbol.to_str().ok()?.to_owned() })
    }

    /// That of a type's input function. A domain counts as the type that it is over.
    pub fn of_type(type_oid: Oid) -> Option<Self> {
        // SAFETY: a look-up by OID.
        Self::of(catalog::input_function(unsafe { pg_sys::getBaseType(type_oid) }))
    }
}

/// A type's name, as an error should show it.
pub fn shown_type(type_oid: Oid) -> String {
    // SAFETY: the result is a C string in the current memory context.
    unsafe { CStr::from_ptr(pg_sys::format_type_be(type_oid)) }.to_string_lossy().into_owned()
}

/// Lends `read` the bytes that a binary `COPY` would write for a value.
pub fn with_binary_form<T>(value: &AnyElement, read: impl FnOnce(&[u8]) -> T) -> T {
    let (mut send, mut is_varlena) = (Oid::INVALID, false);
    // SAFETY: the datum has the type that it comes with, whose send function returns a `bytea` in
    // the current memory context.
    let bytes = unsafe {
        pg_sys::getTypeBinaryOutputInfo(value.oid(), &mut send, &mut is_varlena);
        Varlena::new(pg_sys::OidSendFunctionCall(send, value.datum()).into())
    };
    bytes.with_bytes(read)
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
