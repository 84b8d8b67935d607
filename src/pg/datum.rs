//! Passes Rust values to and from SQL functions.
//!
//! A type says how it is stored by implementing [`Stored`]. A `#[pg_extern]` function then takes or
//! returns it as [`Sql<T>`]. Its declaration under `sql/` must give the same types.

use std::marker::PhantomData;

use geoprefix_core::{Error, ErrorKind};
use pgrx::callconv::{Arg, ArgAbi, BoxRet, FcInfo};
use pgrx::nullable::Nullable;
use pgrx::pg_sys::{self, Datum, Oid};
use pgrx::pgrx_sql_entity_graph::metadata::{
    ArgumentError, ReturnsError, ReturnsRef, SqlMappingRef, SqlTranslatable, TypeOrigin,
};
use pgrx::{FromDatum, IntoDatum};

use super::error::raise;
use super::memory;

/// A value with a stored form.
///
/// # Safety
/// `into_datum` gives a valid datum of the SQL type that is named, in the current memory context.
/// `Memory` is [`Borrowed`] for as long as the value refers to its datum or to PostgreSQL's memory.
pub unsafe trait Stored: Sized {
    const SQL_NAME: &'static str;
    type Memory;

    /// # Safety
    /// `datum` is a value of this SQL type, and not NULL. It outlasts any borrow that `Self` has.
    unsafe fn from_datum(datum: Datum) -> Self;

    /// A type that is only ever an argument leaves this out.
    fn into_datum(self) -> Datum {
        unreachable!("no function returns this form of {}", Self::SQL_NAME)
    }
}

/// The [`Stored::Memory`] of a value that is a copy of its datum.
pub struct Owned;
/// The [`Stored::Memory`] of a value that refers to its datum for `'a`.
pub struct Borrowed<'a>(PhantomData<&'a ()>);

/// A datum that lasts for `'a` can be read as a value with this [`Stored::Memory`].
pub trait Within<'a> {}
impl Within<'_> for Owned {}
impl<'a> Within<'a> for Borrowed<'a> {}

/// Makes a [`Stored`] value an argument or a result of a `#[pg_extern]` function.
pub struct Sql<T>(pub T);

impl<T> std::ops::Deref for Sql<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

// SAFETY: its datum is of the type `float8`, and it refers to nothing.
unsafe impl Stored for f64 {
    const SQL_NAME: &'static str = "float8";
    type Memory = Owned;

    unsafe fn from_datum(datum: Datum) -> Self {
        Self::from_bits(datum.value() as u64)
    }

    fn into_datum(self) -> Datum {
        self.to_bits().into()
    }
}

// SAFETY: its datum is of the type `bool`, and it refers to nothing.
unsafe impl Stored for bool {
    const SQL_NAME: &'static str = "bool";
    type Memory = Owned;

    unsafe fn from_datum(datum: Datum) -> Self {
        datum.value() != 0
    }

    fn into_datum(self) -> Datum {
        self.into()
    }
}

// SAFETY: its datum is of the type `int4`, and it refers to nothing.
unsafe impl Stored for i32 {
    const SQL_NAME: &'static str = "int4";
    type Memory = Owned;

    unsafe fn from_datum(datum: Datum) -> Self {
        datum.value() as Self
    }

    fn into_datum(self) -> Datum {
        self.into()
    }
}

// SAFETY: its datum is of the type `int8`, and it refers to nothing.
unsafe impl Stored for i64 {
    const SQL_NAME: &'static str = "int8";
    type Memory = Owned;

    unsafe fn from_datum(datum: Datum) -> Self {
        datum.value() as Self
    }

    fn into_datum(self) -> Datum {
        self.into()
    }
}

// SAFETY: its datum is of the type `point`, and it refers to nothing.
unsafe impl Stored for pg_sys::Point {
    const SQL_NAME: &'static str = "point";
    type Memory = Owned;

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: a `point` is passed as a pointer to this struct.
        unsafe { *datum.cast_mut_ptr() }
    }

    fn into_datum(self) -> Datum {
        memory::array(&[self]).into()
    }
}

/// PostgreSQL's `a <-> b`, to the last bit and with its errors.
pub fn point_distance(a: pg_sys::Point, b: pg_sys::Point) -> f64 {
    let ends = [&a, &b].map(|end| Some(std::ptr::from_ref(end).into()));
    // SAFETY: the function takes two pointers to points, and returns a double.
    unsafe { pgrx::direct_function_call(pg_sys::point_distance, &ends) }.expect("it is not NULL")
}

// SAFETY: its datum is of the type `box`, and it refers to nothing.
unsafe impl Stored for pg_sys::BOX {
    const SQL_NAME: &'static str = "box";
    type Memory = Owned;

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: a `box` is passed as a pointer to this struct.
        unsafe { *datum.cast_mut_ptr() }
    }

    fn into_datum(self) -> Datum {
        memory::array(&[self]).into()
    }
}

/// An argument whose type another argument tells, or the pointer in an `internal`.
// SAFETY: its datum is of the type `internal`, and it refers to nothing.
unsafe impl Stored for Datum {
    const SQL_NAME: &'static str = "internal";
    type Memory = Owned;

    unsafe fn from_datum(datum: Datum) -> Self {
        datum
    }

    fn into_datum(self) -> Datum {
        self
    }
}

/// What is left of the message that a type's receive function is given.
pub struct Received<'call> {
    pub bytes: &'call [u8],
}

// SAFETY: its datum is of the type `internal`, and it refers to its datum for `'a`.
unsafe impl<'a> Stored for Received<'a> {
    const SQL_NAME: &'static str = "internal";
    type Memory = Borrowed<'a>;

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: a receive function gets a `StringInfo`, whose `cursor` is within its `len` bytes.
        unsafe {
            let message = &mut *datum.cast_mut_ptr::<pg_sys::StringInfoData>();
            let start = std::mem::replace(&mut message.cursor, message.len) as usize;
            Self {
                bytes: &std::slice::from_raw_parts(message.data.cast(), message.len as usize)
                    [start..],
            }
        }
    }
}

impl Received<'_> {
    /// The bytes of a type whose binary form has a fixed length.
    pub fn exactly<const N: usize>(self, type_name: &str) -> [u8; N] {
        self.bytes.try_into().unwrap_or_else(|_| {
            let message =
                format!("{} bytes are not the binary form of a {type_name}", self.bytes.len());
            raise(Error::new(ErrorKind::DamagedBinary, message, format!("It has {N} bytes.")))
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
unsafe impl<'fcx, T: Stored<Memory: Within<'fcx>>> ArgAbi<'fcx> for Sql<T> {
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
