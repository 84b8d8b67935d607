//! Passes the core's values to and from PostgreSQL.

use std::ffi::{CStr, CString};

use geoprefix_core::region::BBox;
use geoprefix_core::{Cell, Error, ErrorKind, Key};
use pgrx::callconv::{Arg, ArgAbi, BoxRet, FcInfo};
use pgrx::nullable::Nullable;
use pgrx::pg_sys::{self, Datum, Oid};
use pgrx::pgrx_sql_entity_graph::metadata::{
    ArgumentError, ReturnsError, ReturnsRef, SqlMappingRef, SqlTranslatable, TypeOrigin,
};
use pgrx::{FromDatum, Internal, IntoDatum};

use crate::error::{OrRaise, raise};

/// A value with a stored form.
pub trait Stored: Sized {
    const SQL_NAME: &'static str;

    /// # Safety
    /// `datum` is a value of this SQL type, and not NULL.
    unsafe fn from_datum(datum: Datum) -> Self;

    fn into_datum(self) -> Datum;
}

/// Makes a [`Stored`] value an argument or a result of a `#[pg_extern]` function.
pub struct Sql<T>(pub T);

/// A value whose type another argument tells.
impl Stored for Datum {
    const SQL_NAME: &'static str = "internal";

    unsafe fn from_datum(datum: Datum) -> Self {
        datum
    }

    fn into_datum(self) -> Datum {
        self
    }
}

impl Stored for Key {
    const SQL_NAME: &'static str = "zkey";

    #[inline]
    unsafe fn from_datum(datum: Datum) -> Self {
        Self::from_bigint(datum.value() as i64)
    }

    #[inline]
    fn into_datum(self) -> Datum {
        self.to_bigint().into()
    }
}

impl Stored for Cell {
    const SQL_NAME: &'static str = "zcell";

    unsafe fn from_datum(datum: Datum) -> Self {
        Self::from_bigint(datum.value() as i64).or_raise()
    }

    fn into_datum(self) -> Datum {
        self.to_bigint().into()
    }
}

impl Stored for BBox {
    const SQL_NAME: &'static str = "zbox";

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: a `zbox` points to 16 bytes.
        Self::from_bytes(unsafe { *datum.cast_mut_ptr() }).or_raise()
    }

    fn into_datum(self) -> Datum {
        // SAFETY: the allocation has room for the 16 bytes.
        unsafe {
            let bytes = pg_sys::palloc(16).cast::<[u8; 16]>();
            bytes.write(self.to_bytes());
            bytes.into()
        }
    }
}

/// Takes what is left of the message that a receive function is given.
pub fn received(message: &mut Internal) -> &[u8] {
    // SAFETY: PostgreSQL passes a `StringInfo`, whose `cursor` is within its `len` bytes.
    unsafe {
        let message = message.get_mut::<pg_sys::StringInfoData>().expect("the function is strict");
        let start = std::mem::replace(&mut message.cursor, message.len) as usize;
        &std::slice::from_raw_parts(message.data.cast(), message.len as usize)[start..]
    }
}

pub fn received_exactly<const N: usize>(mut message: Internal, type_name: &str) -> [u8; N] {
    let bytes = received(&mut message);
    bytes.try_into().unwrap_or_else(|_| {
        let message = format!("{} bytes are not the binary form of a {type_name}", bytes.len());
        raise(Error::new(ErrorKind::DamagedBinary, message, format!("It has {N} bytes.")))
    })
}

const UTF8: i32 = pg_sys::pg_enc::PG_UTF8 as i32;

pub fn from_server_encoding(text: &CStr) -> String {
    // SAFETY: the result is `text` itself or a new C string.
    let utf8 = unsafe {
        CStr::from_ptr(pg_sys::pg_server_to_any(text.as_ptr(), text.count_bytes() as i32, UTF8))
    };
    utf8.to_string_lossy().into_owned()
}

/// Our own output, which has no NUL.
pub fn c_string(text: impl ToString) -> CString {
    CString::new(text.to_string()).expect("output has no NUL")
}

/// Text in any server encoding.
impl Stored for String {
    const SQL_NAME: &'static str = "text";

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: the datum is text, which `text_to_cstring` detoasts.
        from_server_encoding(unsafe {
            CStr::from_ptr(pg_sys::text_to_cstring(datum.cast_mut_ptr()))
        })
    }

    fn into_datum(self) -> Datum {
        // SAFETY: `cstring_to_text` copies a C string.
        convert_with(self, |text| unsafe { pg_sys::cstring_to_text(text.as_ptr()) }.into())
    }
}

fn convert_with(text: String, input: impl FnOnce(&CStr) -> Datum) -> Datum {
    let utf8 = c_string(text);
    // SAFETY: the result is `utf8` itself, which outlives the call to `input`, or a new C string.
    input(unsafe {
        CStr::from_ptr(pg_sys::pg_any_to_server(utf8.as_ptr(), utf8.count_bytes() as i32, UTF8))
    })
}

/// A `jsonb` as its text, so that numbers keep all their digits.
pub struct Jsonb(pub String);

impl Stored for Jsonb {
    const SQL_NAME: &'static str = "jsonb";

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: the datum is a `jsonb`, and `jsonb_out` returns a C string.
        let text =
            unsafe { pgrx::direct_function_call::<&CStr>(pg_sys::jsonb_out, &[Some(datum)]) };
        Self(from_server_encoding(text.expect("jsonb_out is never NULL")))
    }

    fn into_datum(self) -> Datum {
        convert_with(self.0, |text| {
            let argument = [Some(text.as_ptr().into())];
            // SAFETY: `jsonb_in` takes a C string.
            unsafe { pgrx::direct_function_call_as_datum(pg_sys::jsonb_in, &argument) }
                .expect("jsonb_in is never NULL")
        })
    }
}

impl<T: Stored> FromDatum for Sql<T> {
    #[inline]
    unsafe fn from_polymorphic_datum(datum: Datum, is_null: bool, _: Oid) -> Option<Self> {
        // SAFETY: the function's declaration under `sql/` gives the argument this type.
        (!is_null).then(|| Self(unsafe { T::from_datum(datum) }))
    }
}

impl<T: Stored> IntoDatum for Sql<T> {
    fn into_datum(self) -> Option<Datum> {
        Some(self.0.into_datum())
    }

    /// Only arrays and SPI ask for this, and neither is given one of these.
    fn type_oid() -> Oid {
        Oid::INVALID
    }
}

// SAFETY: both methods read the argument through `FromDatum`, which checks for NULL.
unsafe impl<'fcx, T: Stored> ArgAbi<'fcx> for Sql<T> {
    #[inline]
    unsafe fn unbox_arg_unchecked(arg: Arg<'_, 'fcx>) -> Self {
        // SAFETY: pgrx passes the argument that has this type.
        unsafe { arg.unbox_arg_using_from_datum() }.expect("the function is strict")
    }

    unsafe fn unbox_nullable_arg(arg: Arg<'_, 'fcx>) -> Nullable<Self> {
        // SAFETY: pgrx passes the argument that has this type.
        unsafe { arg.unbox_arg_using_from_datum() }.into()
    }
}

// SAFETY: the datum is by value, or allocated in the caller's memory context.
unsafe impl<T: Stored> BoxRet for Sql<T> {
    #[inline]
    unsafe fn box_into<'fcx>(self, fcinfo: &mut FcInfo<'fcx>) -> pgrx::datum::Datum<'fcx> {
        // SAFETY: the function's declaration under `sql/` returns this type.
        unsafe { fcinfo.return_raw_datum(self.0.into_datum()) }
    }
}

// SAFETY: `SQL_NAME` is the type that the datum has.
unsafe impl<T: Stored> SqlTranslatable for Sql<T> {
    const TYPE_IDENT: &'static str = T::SQL_NAME;
    const TYPE_ORIGIN: TypeOrigin = TypeOrigin::External;
    const ARGUMENT_SQL: Result<SqlMappingRef, ArgumentError> =
        Ok(SqlMappingRef::literal(T::SQL_NAME));
    const RETURN_SQL: Result<ReturnsRef, ReturnsError> =
        Ok(ReturnsRef::One(SqlMappingRef::literal(T::SQL_NAME)));
}
