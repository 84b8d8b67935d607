//! Values of variable length, which may be compressed or stored out of line ("toasted").

use std::marker::PhantomData;

use pgrx::pg_sys::{self, Datum};
use pgrx::{IntoDatum, varlena};

const TOAST_POINTER_BYTES: usize = 2 + size_of::<pg_sys::varatt_external>();

/// No server uses up this many OIDs in a minute.
const DISTANT_OIDS: u32 = 1 << 30;
const MINUTE: pg_sys::TimestampTz = 60_000_000;

/// Where a value is stored out of line, and when. Another value could take its place, but only once
/// the server's counter of OIDs has come round to the same one.
#[derive(PartialEq, Eq, Hash)]
pub struct ToastPlace {
    pointer: [u8; TOAST_POINTER_BYTES],
    /// The minute in which the transaction began, or its very start if the counter is close.
    time: (pg_sys::TimestampTz, bool),
}

impl ToastPlace {
    fn new(pointer: [u8; TOAST_POINTER_BYTES]) -> Self {
        let at = 2 + std::mem::offset_of!(pg_sys::varatt_external, va_valueid);
        let oid = u32::from_ne_bytes(*pointer[at..].first_chunk().expect("a pointer has an OID"));
        let is_distant = oid.wrapping_sub(super::compat::next_oid()) > DISTANT_OIDS;
        // SAFETY: this reads the state of the current transaction.
        let start = unsafe { pg_sys::GetCurrentTransactionStartTimestamp() };
        Self { pointer, time: (if is_distant { start / MINUTE } else { start }, is_distant) }
    }
}

#[derive(Clone, Copy)]
pub struct Varlena<'a>(*mut pg_sys::varlena, PhantomData<&'a [u8]>);

impl Varlena<'_> {
    /// # Safety
    /// `datum` is a value of variable length that outlasts the result.
    pub unsafe fn new(datum: Datum) -> Self {
        Self(datum.cast_mut_ptr(), PhantomData)
    }

    /// Lends all its bytes to `read`. They are copied only if the value is toasted.
    #[inline]
    pub fn with_bytes<T>(self, read: impl FnOnce(&[u8]) -> T) -> T {
        // SAFETY: a value that is not toasted can be read where it lies, and detoasting gives one.
        unsafe {
            if self.is_toasted() {
                read_and_free(pg_sys::pg_detoast_datum_packed(self.0), read)
            } else {
                read(varlena::varlena_to_byte_slice(self.0))
            }
        }
    }

    /// Lends at least its first `length` bytes, or all of a shorter value, without fetching the rest.
    #[inline]
    pub fn with_prefix<T>(self, length: usize, read: impl FnOnce(&[u8]) -> T) -> T {
        if !self.is_toasted() {
            return self.with_bytes(read);
        }
        // SAFETY: a slice of a varlena is a new, plain one.
        unsafe { read_and_free(pg_sys::pg_detoast_datum_slice(self.0, 0, length as i32), read) }
    }

    /// `None` unless the value is in a TOAST table.
    #[inline]
    pub fn toast_place(self) -> Option<ToastPlace> {
        // SAFETY: a varlena's first bytes say how it is stored, and so how many follow.
        unsafe {
            let is_on_disk = varlena::varatt_is_1b_e(self.0)
                && u32::from(varlena::vartag_external(self.0))
                    == pg_sys::vartag_external::VARTAG_ONDISK;
            is_on_disk.then(|| ToastPlace::new(*self.0.cast()))
        }
    }

    /// Whether it is compressed or stored out of line.
    #[inline]
    pub fn is_toasted(self) -> bool {
        // SAFETY: these read only the first byte.
        unsafe {
            varlena::varatt_is_1b_e(self.0)
                || !(varlena::varatt_is_1b(self.0) || varlena::varatt_is_4b_u(self.0))
        }
    }
}

/// # Safety
/// `copy` is a plain varlena that was allocated for this call alone.
pub(super) unsafe fn read_and_free<T>(
    copy: *mut pg_sys::varlena,
    read: impl FnOnce(&[u8]) -> T,
) -> T {
    // SAFETY: the caller's promise, and the result can't borrow from the bytes.
    unsafe {
        let result = read(varlena::varlena_to_byte_slice(copy));
        pg_sys::pfree(copy.cast());
        result
    }
}

/// A new value with these bytes, in the current memory context.
pub fn from_bytes(bytes: &[u8]) -> Datum {
    bytes.into_datum().expect("bytes are not NULL")
}
