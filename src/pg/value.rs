//! A datum that knows its type, so that reading it is safe.

use std::marker::PhantomData;

use pgrx::pg_sys::{self, Datum, Oid};

use super::catalog;
use super::datum::{Stored, Within};

/// A type that is no domain. Its name is looked up once, for all its values.
#[derive(Clone, Copy)]
pub(super) struct Type {
    pub oid: Oid,
    name: Option<&'static str>,
}

impl Type {
    pub fn new(oid: Oid) -> Self {
        Self { oid, name: catalog::type_name(oid) }
    }
}

/// A value that is not NULL.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub(super) datum: Datum,
    pub(super) of_type: Type,
    memory: PhantomData<&'a ()>,
}

impl<'a> Value<'a> {
    /// # Safety
    /// `datum` has this type, and lasts for `'a`.
    pub(super) unsafe fn new(datum: Datum, of_type: Type) -> Self {
        Self { datum, of_type, memory: PhantomData }
    }

    /// The name that [`catalog::type_name`] gives its type.
    pub fn type_name(self) -> Option<&'static str> {
        self.of_type.name
    }

    pub fn datum(self) -> Datum {
        self.datum
    }

    /// # Panics
    /// If the value is not a `T`.
    #[inline]
    pub fn get<T: Stored<Memory: Within<'a>>>(self) -> T {
        assert_eq!(self.of_type.name, Some(T::SQL_NAME), "an argument has the wrong type");
        // SAFETY: the type has just been checked, and the datum outlasts what the result borrows.
        unsafe { T::from_datum(self.datum) }
    }

    /// Lends `read` the bytes that a binary `COPY` would write for it.
    pub fn with_binary_form<T>(self, read: impl FnOnce(&[u8]) -> T) -> T {
        let (mut send, mut is_varlena) = (Oid::INVALID, false);
        // SAFETY: the datum has its type, whose send function returns a new `bytea`.
        unsafe {
            pg_sys::getTypeBinaryOutputInfo(self.of_type.oid, &mut send, &mut is_varlena);
            super::varlena::read_and_free(pg_sys::OidSendFunctionCall(send, self.datum), read)
        }
    }

    /// The elements of an array, without those that are NULL. They are in the current memory
    /// context, so they are lent to `read` and no longer.
    ///
    /// # Panics
    /// If the value is not an array.
    pub fn with_elements<T>(self, read: impl FnOnce(&[Value<'_>]) -> T) -> T {
        // SAFETY: the value is checked to be an array, which names its own element type.
        let elements: Vec<_> = unsafe {
            let element = pg_sys::get_element_type(self.of_type.oid);
            assert_ne!(element, Oid::INVALID, "an argument is not an array");
            let of_type = Type::new(pg_sys::getBaseType(element));
            elements(self.datum).into_iter().map(|item| Self::new(item, of_type)).collect()
        };
        read(&elements)
    }
}

/// The elements that are not NULL, in the current memory context.
///
/// # Safety
/// `array` is an array, possibly toasted.
pub(super) unsafe fn elements(array: Datum) -> Vec<Datum> {
    // SAFETY: the array names its own element type, and `deconstruct_array` fills `count` entries.
    unsafe {
        let array = pg_sys::pg_detoast_datum(array.cast_mut_ptr()).cast::<pg_sys::ArrayType>();
        let element = (*array).elemtype;
        let (mut length, mut by_value, mut align) = (0, false, 0);
        pg_sys::get_typlenbyvalalign(element, &mut length, &mut by_value, &mut align);
        let (mut values, mut nulls, mut count) = (std::ptr::null_mut(), std::ptr::null_mut(), 0);
        let length = length.into();
        pg_sys::deconstruct_array(
            array,
            element,
            length,
            by_value,
            align,
            &mut values,
            &mut nulls,
            &mut count,
        );
        (0..count as usize).filter(|&i| !*nulls.add(i)).map(|i| *values.add(i)).collect()
    }
}

/// A plain copy in the current memory context.
///
/// # Safety
/// `by_value` and `length` describe the datum's type.
pub(super) unsafe fn copy_datum(datum: Datum, by_value: bool, length: i16) -> Datum {
    // SAFETY: the caller's promise. The closure owns nothing.
    unsafe {
        match length {
            -1 => pg_sys::pg_detoast_datum_copy(datum.cast_mut_ptr()).into(),
            _ => super::error::intact(|| super::ffi::datumCopy(datum, by_value, length.into())),
        }
    }
}
