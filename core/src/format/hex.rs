//! Reads WKB that is written as text, as PostGIS and `bytea` print it.

use super::fault::{Fault, Parsed};
use crate::interrupt;

/// The digits of a byte order and a type code.
const HEADER_DIGITS: usize = 10;
/// The letters `GP` and a version, with which a GeoPackage's blob starts.
const GEOPACKAGE_DIGITS: &[u8] = b"475000";

/// The bytes that the text spells, or `None` if it doesn't start as WKB does. `body` is `input`
/// without the space around it.
pub(super) fn decode(input: &str, body: &str) -> Option<Parsed<Vec<u8>>> {
    if let Some(digits) = ["\\x", "\\X", "0x", "0X"].iter().find_map(|p| body.strip_prefix(p)) {
        return Some(from_hex(digits));
    }
    if input.starts_with("\\00") || input.starts_with("GP\\000") {
        return Some(from_escapes(input.as_bytes()));
    }
    let header = body.as_bytes().get(..HEADER_DIGITS)?;
    let is_wkb = (matches!(header, [b'0', b'0' | b'1', ..])
        || header.starts_with(GEOPACKAGE_DIGITS))
        && header.iter().all(u8::is_ascii_hexdigit);
    is_wkb.then(|| from_hex(body))
}

fn from_hex(digits: &str) -> Parsed<Vec<u8>> {
    let mut bytes = Vec::new();
    for pair in interrupt::checked(digits.as_bytes().chunks(2)) {
        let byte = byte_of(pair, 16).filter(|_| pair.len() == 2);
        let here = &digits[2 * bytes.len()..];
        let byte = byte.ok_or_else(|| Fault::unexpected("two hexadecimal digits", here))?;
        bytes.push(byte);
    }
    Ok(bytes)
}

/// What `bytea` prints under `bytea_output = escape`. Its cast to `zshape` goes through text.
fn from_escapes(mut rest: &[u8]) -> Parsed<Vec<u8>> {
    let mut bytes = Vec::new();
    while !rest.is_empty() {
        interrupt::check();
        let (byte, length) = match rest {
            [b'\\', b'\\', ..] => (Some(b'\\'), 2),
            [b'\\', ..] => (rest.get(1..4).and_then(|digits| byte_of(digits, 8)), 4),
            _ => (Some(rest[0]), 1),
        };
        let byte = byte.ok_or_else(|| Fault::Syntax("an octal escape is malformed".into()))?;
        bytes.push(byte);
        rest = &rest[length..];
    }
    Ok(bytes)
}

fn byte_of(digits: &[u8], radix: u32) -> Option<u8> {
    let append = |value, &digit| Some(value * radix + char::from(digit).to_digit(radix)?);
    digits.iter().try_fold(0, append)?.try_into().ok()
}
