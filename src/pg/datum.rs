//! Passes Rust values to and from SQL functions.
//!
//! A type says how it is stored by implementing [`Stored`]. A `#[pg_extern]` function then takes or
//! returns it as [`Sql<T>`]. Its declaration under `sql/` must give the same types.

use std::marker::PhantomData;

use geoprefix_core::{Error, ErrorKind};
use pgrx::callconv::{Arg, ArgAbi, BoxRet, FcInfo};
use pgrx::nullable::Nullable;
use pgrx::pg_sys::{self, Datum, Oid};
use pgrx::pgrx_sql_entity_graph::metadata::{self, SqlTranslatable};
use pgrx::{FromDatum, IntoDatum};

use super::error::raise;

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

/// Implements [`Stored`] for a built-in type, which pgrx knows how to copy.
macro_rules! built_in {
    ($rust:ty, $sql:literal) => {
        // SAFETY: pgrx copies the value to and from a datum of that SQL type.
        unsafe impl Stored for $rust {
            const SQL_NAME: &'static str = $sql;
            type Memory = Owned;

            #[inline]
            unsafe fn from_datum(datum: Datum) -> Self {
                // SAFETY: the caller's promise.
                unsafe { <Self as FromDatum>::from_datum(datum, false) }.expect("it is not NULL")
            }

            #[inline]
            fn into_datum(self) -> Datum {
                IntoDatum::into_datum(self).expect("it is not NULL")
            }
        }
    };
}

built_in!(bool, "bool");
built_in!(i32, "int4");
built_in!(i64, "int8");
built_in!(f64, "float8");
built_in!(pg_sys::Point, "point");
built_in!(pg_sys::BOX, "box");

/// Implements [`Stored`] for a type of ours whose datum is laid out as that of `$plain` is. The last
/// two arguments convert from `$plain` and to it.
macro_rules! stored_as {
    ($rust:ty, $sql:literal, $plain:ty, $read:expr, $write:expr) => {
        // SAFETY: the type's declaration under `sql/` has that layout, and the value is a copy.
        unsafe impl $crate::pg::datum::Stored for $rust {
            const SQL_NAME: &'static str = $sql;
            type Memory = $crate::pg::datum::Owned;

            #[inline]
            unsafe fn from_datum(datum: pgrx::pg_sys::Datum) -> Self {
                // SAFETY: the caller's promise.
                $read(unsafe { <$plain as $crate::pg::datum::Stored>::from_datum(datum) })
            }

            #[inline]
            fn into_datum(self) -> pgrx::pg_sys::Datum {
                <$plain as $crate::pg::datum::Stored>::into_datum($write(self))
            }
        }
    };
}
pub(crate) use stored_as;

/// Implements [`Stored`] for a wrapper of what an `internal` argument points to. The wrapper has a
/// reference, or with `as pointer` a raw pointer and a marker of its lifetime.
macro_rules! internal_argument {
    ($wrapper:ident $(<$generic:ident>)?) => {
        // SAFETY: PostgreSQL passes a valid pointer, to something that only this call uses.
        internal_argument!($wrapper $(<$generic>)?, |datum| Self(unsafe { &mut *datum.cast_mut_ptr() }));
    };
    ($wrapper:ident as pointer) => {
        internal_argument!($wrapper, |datum| Self(datum.cast_mut_ptr(), std::marker::PhantomData));
    };
    ($wrapper:ident $(<$generic:ident>)?, |$datum:ident| $read:expr) => {
        // SAFETY: it is never returned, and it refers to its datum for `'a`.
        unsafe impl<'a, $($generic)?> $crate::pg::datum::Stored for $wrapper<'a, $($generic)?> {
            const SQL_NAME: &'static str = "internal";
            type Memory = $crate::pg::datum::Borrowed<'a>;

            #[inline]
            unsafe fn from_datum($datum: pgrx::pg_sys::Datum) -> Self {
                $read
            }
        }
    };
}
pub(super) use internal_argument;

/// Tells pgrx the SQL type of an argument or a result.
macro_rules! sql_type {
    ($name:expr) => {
        const TYPE_IDENT: &'static str = $name;
        const TYPE_ORIGIN: metadata::TypeOrigin = metadata::TypeOrigin::External;
        const ARGUMENT_SQL: Result<metadata::SqlMappingRef, metadata::ArgumentError> =
            Ok(metadata::SqlMappingRef::literal($name));
        const RETURN_SQL: Result<metadata::ReturnsRef, metadata::ReturnsError> =
            Ok(metadata::ReturnsRef::One(metadata::SqlMappingRef::literal($name)));
    };
}
pub(super) use sql_type;

/// PostgreSQL's `a <-> b`, to the last bit and with its errors.
pub fn point_distance(a: pg_sys::Point, b: pg_sys::Point) -> f64 {
    let ends = [&a, &b].map(|end| Some(std::ptr::from_ref(end).into()));
    // SAFETY: the function takes two pointers to points, and returns a double.
    unsafe { pgrx::direct_function_call(pg_sys::point_distance, &ends) }.expect("it is not NULL")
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
    sql_type!(T::SQL_NAME);
}
