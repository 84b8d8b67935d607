//! Passes the core's values to and from PostgreSQL.

use std::ffi::{CStr, CString, c_char};

use geoprefix_core::region::BBox;
use geoprefix_core::{Cell, Error, ErrorKind, Key, memory};
use pgrx::callconv::{Arg, ArgAbi, BoxRet, FcInfo};
use pgrx::nullable::Nullable;
use pgrx::pg_sys::{self, Datum, Oid};
use pgrx::pgrx_sql_entity_graph::metadata::{
    ArgumentError, ReturnsError, ReturnsRef, SqlMappingRef, SqlTranslatable, TypeOrigin,
};
use pgrx::{FromDatum, Internal, IntoDatum, varlena};

use super::jsonb;
use crate::error::{OrRaise, check_for_interrupts, raise};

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

/// An input function's argument as UTF-8. In a UTF-8 database, nothing is copied.
pub fn from_server_encoding(text: &CStr) -> &str {
    to_utf8(text.to_bytes())
}

/// The result is `text` itself, or a copy that lasts for the current function call.
fn to_utf8(text: &[u8]) -> &str {
    let start = text.as_ptr().cast::<c_char>();
    // SAFETY: the conversion reads `text`, of under 1 GB, and returns it or a new C string.
    let utf8 = unsafe {
        let converted = pg_sys::pg_server_to_any(start, text.len() as i32, UTF8).cast_const();
        if converted == start { text } else { CStr::from_ptr(converted).to_bytes() }
    };
    // PostgreSQL takes stored text on trust, so it is checked here, a megabyte at a time.
    let mut rest = utf8;
    while !rest.is_empty() {
        check_for_interrupts();
        let chunk = &rest[..rest.len().min(1 << 20)];
        // A character that the chunk's end cuts in two begins the next chunk.
        let valid = str::from_utf8(chunk).map_or_else(|error| error.valid_up_to(), str::len);
        if valid == 0 {
            let message = format!("byte 0x{:02x} is not valid UTF-8", chunk[0]);
            raise(Error::new(ErrorKind::Syntax, message, "The text is damaged."));
        }
        rest = &rest[valid..];
    }
    // SAFETY: every byte has just been checked.
    unsafe { str::from_utf8_unchecked(utf8) }
}

/// A C string in the server's encoding and the current memory context.
pub(super) fn to_server_encoding(text: &str) -> *mut c_char {
    if text.len() >= (1 << 30) - 1 {
        let message = format!("text of {} bytes is longer than PostgreSQL allows", text.len());
        raise(Error::new(ErrorKind::LimitExceeded, message, "Store the parts in separate rows."));
    }
    // SAFETY: `pnstrdup` reads only `text`, and the conversion returns its copy or a new C string.
    unsafe {
        let copy = pg_sys::pnstrdup(text.as_ptr().cast(), text.len());
        pg_sys::pg_any_to_server(copy, text.len() as i32, UTF8)
    }
}

/// Our own short output, which has no NUL.
pub fn c_string(text: impl ToString) -> CString {
    CString::new(text.to_string()).expect("output has no NUL")
}

/// An output function's result that may be too long for [`c_string`], whose allocation cannot fail.
pub struct LongOutput(pub String);

impl Stored for LongOutput {
    const SQL_NAME: &'static str = "cstring";

    unsafe fn from_datum(_: Datum) -> Self {
        unreachable!("no function takes an output")
    }

    fn into_datum(self) -> Datum {
        to_server_encoding(&self.0).into()
    }
}

/// A `text` or `json` argument as UTF-8, read where it lies. It lasts for the function call.
pub struct Text<'call>(pub &'call str);

impl Stored for Text<'_> {
    const SQL_NAME: &'static str = "text";

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: the datum is text. It and any detoasted copy last for the function call.
        Self(to_utf8(unsafe {
            varlena::varlena_to_byte_slice(pg_sys::pg_detoast_datum_packed(datum.cast_mut_ptr()))
        }))
    }

    fn into_datum(self) -> Datum {
        // SAFETY: `cstring_to_text` copies a C string.
        unsafe { pg_sys::cstring_to_text(to_server_encoding(self.0)) }.into()
    }
}

/// Text that outlasts the function call.
impl Stored for String {
    const SQL_NAME: &'static str = "text";

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: the datum is text.
        let Text(text) = unsafe { Text::from_datum(datum) };
        let mut copy = Self::from_utf8(memory::with_capacity(text.len())).expect("it is empty");
        copy.push_str(text);
        copy
    }

    fn into_datum(self) -> Datum {
        Text(&self).into_datum()
    }
}

/// A `jsonb` argument as its text, so that numbers keep all their digits. It lasts for the call.
pub struct JsonbText<'call>(pub &'call str);

impl Stored for JsonbText<'_> {
    const SQL_NAME: &'static str = "jsonb";

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: the datum is a `jsonb`, and the memory context lasts for the function call.
        Self(from_server_encoding(unsafe { jsonb::to_text(datum) }))
    }

    fn into_datum(self) -> Datum {
        jsonb::from_text(self.0)
    }
}

/// A `jsonb` result, as well-formed JSON.
pub struct Jsonb(pub String);

impl Stored for Jsonb {
    const SQL_NAME: &'static str = "jsonb";

    unsafe fn from_datum(_: Datum) -> Self {
        unreachable!("a jsonb argument is a JsonbText")
    }

    fn into_datum(self) -> Datum {
        JsonbText(&self.0).into_datum()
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
