//! `jsonb` to and from text.
//!
//! PostgreSQL's `jsonb_in` and `jsonb_out` never check for interrupts, and take seconds over a large
//! shape. These functions go a token at a time, and give the same results.

use std::ffi::CStr;
use std::io::{self, Write};
use std::ptr;

use geoprefix_core::format::json::{self, Reader, Token};
use pgrx::direct_function_call_as_datum;
use pgrx::pg_sys::JsonbIteratorToken::{
    WJB_BEGIN_ARRAY, WJB_BEGIN_OBJECT, WJB_DONE, WJB_ELEM, WJB_END_ARRAY, WJB_END_OBJECT, WJB_KEY,
    WJB_VALUE,
};
use pgrx::pg_sys::jbvType::{jbvBool, jbvNull, jbvNumeric, jbvString};
use pgrx::pg_sys::{self, Datum, JsonbValue};

use super::datum::{Owned, Stored};
use super::error::check_for_interrupts;
use super::text::{check_length, to_server_encoding, to_utf8};

/// A `jsonb` as well-formed JSON text, so that numbers keep all their digits.
pub struct Jsonb(pub String);

// SAFETY: its datum is of the type `jsonb`, and it refers to nothing.
unsafe impl Stored for Jsonb {
    const SQL_NAME: &'static str = "jsonb";
    type Memory = Owned;

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: the datum is a `jsonb`, and only UTF-8 is printed.
        Self(unsafe { String::from_utf8_unchecked(to_text(datum).expect("a vector has room")) })
    }

    fn into_datum(self) -> Datum {
        from_text(&self.0)
    }
}

/// `jsonb_in` reads this much in a few milliseconds.
const SHORT_BYTES: usize = 1 << 16;

fn jsonb_in(json: &str) -> Datum {
    let argument = [Some(to_server_encoding(json).into())];
    // SAFETY: `jsonb_in` takes a C string.
    unsafe { direct_function_call_as_datum(pg_sys::jsonb_in, &argument) }.expect("it is not NULL")
}

/// Builds a `jsonb` from JSON that the core has written or checked.
fn from_text(json: &str) -> Datum {
    if json.len() <= SHORT_BYTES || !json.starts_with(['{', '[']) {
        return jsonb_in(json);
    }
    let mut reader = Reader::new(json);
    let mut state = ptr::null_mut();
    let mut scalar_role = WJB_ELEM;
    loop {
        let token = reader.token().expect("the JSON is well formed");
        let (role, mut value) = match token {
            Token::BeginObject => (WJB_BEGIN_OBJECT, None),
            Token::EndObject => (WJB_END_OBJECT, None),
            Token::BeginArray => (WJB_BEGIN_ARRAY, None),
            Token::EndArray => (WJB_END_ARRAY, None),
            Token::Name(_) => (WJB_KEY, Some(scalar(token))),
            _ => (scalar_role, Some(scalar(token))),
        };
        scalar_role = if role == WJB_KEY { WJB_VALUE } else { WJB_ELEM };
        let value = value.as_mut().map_or(ptr::null_mut(), ptr::from_mut);
        // SAFETY: the reader gives tokens in an order that JSON allows. A scalar is copied, and
        // what it points to is in the current memory context. The last push returns the whole.
        unsafe {
            let whole = pg_sys::pushJsonbValue(&mut state, role, value);
            if reader.depth() == 0 {
                return pg_sys::JsonbValueToJsonb(whole).into();
            }
        }
    }
}

fn scalar(token: Token) -> JsonbValue {
    let mut value = JsonbValue { type_: jbvNull, ..Default::default() };
    match token {
        Token::Name(quoted) | Token::String(quoted) => {
            let Some(content) = json::unquote(quoted) else {
                jsonb_in(quoted);
                unreachable!("jsonb refuses a NUL and half of a surrogate pair");
            };
            let text = to_server_encoding(&content);
            value.type_ = jbvString;
            value.val.string.val = text;
            // SAFETY: `text` is a C string, of under 1 GB.
            value.val.string.len = unsafe { CStr::from_ptr(text) }.count_bytes() as i32;
        }
        Token::Number(digits) => {
            // SAFETY: `pnstrdup` reads only the digits. `numeric_in` takes a C string, a type and
            // a type modifier, and its result does not point into the string.
            let number = unsafe {
                let text = pg_sys::pnstrdup(digits.as_ptr().cast(), digits.len());
                let arguments = [text.into(), Datum::from(0), Datum::from(-1)].map(Some);
                let number = direct_function_call_as_datum(pg_sys::numeric_in, &arguments);
                pg_sys::pfree(text.cast());
                number
            };
            value.type_ = jbvNumeric;
            value.val.numeric = number.expect("it is not NULL").cast_mut_ptr();
        }
        Token::Bool(boolean) => {
            value.type_ = jbvBool;
            value.val.boolean = boolean;
        }
        _ => {}
    }
    value
}

/// Printed text. Writing it can be cancelled, so `serde_json` can be too.
struct Output(Vec<u8>);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        // Most writes are of a few bytes, so this checks once in each 4 kB.
        let length = self.0.len() + bytes.len();
        if length / 4096 != self.0.len() / 4096 {
            check_for_interrupts();
            check_length(length);
        }
        self.0.extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The text that `jsonb_out` would give, in UTF-8.
///
/// # Safety
/// `datum` is a `jsonb`.
unsafe fn to_text(datum: Datum) -> io::Result<Vec<u8>> {
    let mut text = Output(Vec::with_capacity(1024));
    let mut value = JsonbValue::default();
    let mut separator = "";
    // SAFETY: the caller's promise. Each token says which field of `value` has been set.
    unsafe {
        let jsonb = pg_sys::pg_detoast_datum(datum.cast_mut_ptr()).cast::<pg_sys::Jsonb>();
        // A lone scalar is stored as an array of one, which is printed without brackets.
        let is_scalar = (*jsonb).root.header & pg_sys::JB_FSCALAR != 0;
        let mut iterator = pg_sys::JsonbIteratorInit(&raw mut (*jsonb).root);
        loop {
            let token = pg_sys::JsonbIteratorNext(&mut iterator, &mut value, false);
            if !matches!(token, WJB_END_ARRAY | WJB_END_OBJECT | WJB_DONE) {
                text.write_all(separator.as_bytes())?;
            }
            match token {
                WJB_DONE => return Ok(text.0),
                WJB_BEGIN_ARRAY | WJB_END_ARRAY if is_scalar => {}
                WJB_BEGIN_ARRAY => text.write_all(b"[")?,
                WJB_END_ARRAY => text.write_all(b"]")?,
                WJB_BEGIN_OBJECT => text.write_all(b"{")?,
                WJB_END_OBJECT => text.write_all(b"}")?,
                _ => write_scalar(&mut text, &value)?,
            }
            separator = match token {
                WJB_BEGIN_ARRAY | WJB_BEGIN_OBJECT => "",
                WJB_KEY => ": ",
                _ => ", ",
            };
        }
    }
}

/// # Safety
/// `value` is a scalar from a `jsonb` iterator.
unsafe fn write_scalar(text: &mut Output, value: &JsonbValue) -> io::Result<()> {
    // SAFETY: `type_` says which field is set. `numeric_out` returns a new C string.
    unsafe {
        match value.type_ {
            pg_sys::jbvType::jbvString => {
                let string = value.val.string;
                let content = std::slice::from_raw_parts(string.val.cast(), string.len as usize);
                Ok(serde_json::to_writer(text, to_utf8(content))?)
            }
            pg_sys::jbvType::jbvNumeric => {
                let argument = [Some(value.val.numeric.into())];
                let digits = direct_function_call_as_datum(pg_sys::numeric_out, &argument);
                let digits = digits.expect("it is not NULL");
                text.write_all(CStr::from_ptr(digits.cast_mut_ptr()).to_bytes())?;
                pg_sys::pfree(digits.cast_mut_ptr());
                Ok(())
            }
            pg_sys::jbvType::jbvBool => write!(text, "{}", value.val.boolean),
            _ => text.write_all(b"null"),
        }
    }
}
