//! Tells GeoJSON, WKT and hexadecimal WKB apart, and hands the text to the right reader.

use geo_types::Geometry;

use super::geojson::Object;
use super::rules::{MAX_NUMBERS, MAX_VERTICES, too_many_vertices};
use super::{wkb, wkt};
use crate::{Result, format::text, interrupt};

/// A geometry within the limits, with valid coordinates and closed rings.
pub(crate) fn parse(input: &str, type_name: &str, hint: &str) -> Result<Geometry> {
    let body = text::trim(input);
    let parsed = if body.starts_with('{') {
        refuse_oversized(body)?;
        // A line that is taken out of a collection still has its comma.
        Object::read(body.strip_suffix(',').unwrap_or(body)).and_then(|object| object.geometry())
    } else if let Some(bytes) = wkb::decode_text(input, body) {
        bytes.and_then(|bytes| wkb::parse(&bytes))
    } else {
        wkt::parse(input, body)
    };
    parsed.map_err(|fault| fault.into_error(type_name, input, hint))
}

/// JSON is checked to its end before any vertex is counted. Counting commas is far quicker.
fn refuse_oversized(json: &str) -> Result<()> {
    let mut commas = 0;
    for chunk in json.as_bytes().chunks(text::STRIDE) {
        interrupt::check();
        commas += chunk.iter().filter(|&&byte| byte == b',').count();
        if commas > MAX_NUMBERS * MAX_VERTICES {
            return Err(too_many_vertices());
        }
    }
    Ok(())
}
