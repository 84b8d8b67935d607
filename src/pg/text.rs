//! Text as arguments and results. Rust sees UTF-8, whatever the server's encoding.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char};

use geoprefix_core::{Error, ErrorKind};
use pgrx::pg_sys::{self, Datum};
use pgrx::varlena;

use super::datum::{Borrowed, Owned, Stored};
use super::error::{check_for_interrupts, raise};

const UTF8: i32 = pg_sys::pg_enc::PG_UTF8 as i32;

/// An input function's argument as UTF-8. In a UTF-8 database, nothing is copied.
pub fn from_server_encoding(text: &CStr) -> Cow<'_, str> {
    // SAFETY: a converted copy is copied again at once.
    let utf8 = unsafe { to_utf8(text.to_bytes()) };
    if utf8.as_ptr() == text.as_ptr().cast() { utf8.into() } else { utf8.to_owned().into() }
}

/// # Safety
/// The result is `text` itself or a copy in the current memory context, and must not outlive that.
pub(super) unsafe fn to_utf8(text: &[u8]) -> &str {
    if text.len() < 1 << 20 && text.is_ascii() {
        // SAFETY: ASCII is UTF-8, and means the same in every server encoding.
        return unsafe { str::from_utf8_unchecked(text) };
    }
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

/// Refuses text that PostgreSQL could not hold.
pub(super) fn check_length(bytes: usize) {
    if bytes >= (1 << 30) - 1 {
        let message = format!("text of {bytes} bytes is longer than PostgreSQL allows");
        raise(Error::new(ErrorKind::LimitExceeded, message, "Store the parts in separate rows."));
    }
}

/// A C string in the server's encoding and the current memory context.
pub(super) fn to_server_encoding(text: &str) -> *mut c_char {
    check_length(text.len());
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

/// An output function's result that may be too long for PostgreSQL, or hold text of any language.
pub struct LongOutput(pub String);

// SAFETY: its datum is of the type `cstring`, and it refers to nothing.
unsafe impl Stored for LongOutput {
    const SQL_NAME: &'static str = "cstring";
    type Memory = Owned;

    unsafe fn from_datum(_: Datum) -> Self {
        unreachable!("no function takes an output")
    }

    fn into_datum(self) -> Datum {
        to_server_encoding(&self.0).into()
    }
}

/// A `text` or `json` argument as UTF-8, read where it lies. It lasts for the function call.
pub struct Text<'call>(pub &'call str);

impl std::ops::Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        self.0
    }
}

// SAFETY: its datum is of the type `text`, and it refers to its datum for `'a`.
unsafe impl<'a> Stored for Text<'a> {
    const SQL_NAME: &'static str = "text";
    type Memory = Borrowed<'a>;

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: the datum is text. It and any detoasted copy last for the function call.
        Self(unsafe {
            let plain = pg_sys::pg_detoast_datum_packed(datum.cast_mut_ptr());
            to_utf8(varlena::varlena_to_byte_slice(plain))
        })
    }

    fn into_datum(self) -> Datum {
        // SAFETY: `cstring_to_text` copies a C string.
        unsafe { pg_sys::cstring_to_text(to_server_encoding(self.0)) }.into()
    }
}

/// Text that outlasts the function call.
// SAFETY: its datum is of the type `text`, and it refers to nothing.
unsafe impl Stored for String {
    const SQL_NAME: &'static str = "text";
    type Memory = Owned;

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: the datum is text.
        unsafe { Text::from_datum(datum) }.0.to_owned()
    }

    fn into_datum(self) -> Datum {
        Text(&self).into_datum()
    }
}
