//! Reads and writes encoded polylines, the text in which routing services return a route.
//!
//! Each number is the change in latitude or longitude since the last vertex, five bits to a
//! character. The `polyline` crate does the arithmetic.

use std::ops::RangeInclusive;

use geo_types::{Coord, Geometry, LineString};
use polyline::errors::PolylineError;

use super::limits::{MAX_VERTICES, too_many_vertices};
use crate::error::excerpt;
use crate::{Error, ErrorKind, Result, in_range, interrupt, memory, text};

const PRECISIONS: RangeInclusive<u32> = 0..=9;
/// A change of 360 degrees at the highest precision takes this many characters.
const MAX_NUMBER_CHARS: usize = 8;
/// A vector that grows by doubling needs up to this many times its final size while it moves.
const GROWTH: usize = 3;

pub(crate) fn from_polyline(input: &str, precision: i32) -> Result<LineString> {
    let precision = in_range("precision", precision, PRECISIONS)?;
    let body = text::trim(input);
    memory::require(GROWTH * size_of::<Coord>() * count_vertices(body)?);
    polyline::decode_polyline(body, precision).map_err(|error| {
        let hint = format!(
            "Check that the precision is {precision}: Google and OSRM use 5, and Valhalla uses 6."
        );
        out_of_range(&error, hint)
    })
}

/// Takes a line, or a multi-line of one part, as a GeoPackage often holds.
pub fn to_polyline(geometry: &Geometry, precision: i32) -> Result<String> {
    let precision = in_range("precision", precision, PRECISIONS)?;
    let line = match geometry {
        Geometry::LineString(line) => line,
        Geometry::MultiLineString(lines) if lines.0.len() == 1 => &lines.0[0],
        _ => {
            let hint = "A polyline holds one line. Use zshape_wkt or GeoJSON for other shapes.";
            return Err(Error::new(ErrorKind::InvalidArgument, "shape is not a single line", hint));
        }
    };
    memory::require(GROWTH * 2 * MAX_NUMBER_CHARS * line.0.len());
    polyline::encode_coordinates(interrupt::checked(line).copied(), precision)
        .map_err(|error| out_of_range(&error, "A polyline's longitudes run from -180 to 180."))
}

/// Whether text that is no geometry was probably meant as a polyline.
pub(crate) fn resembles_polyline(body: &str) -> bool {
    // A word in capitals is a well-formed polyline too, but one that stays within metres of (0,0).
    count_vertices(body).is_ok_and(|count| count > 0 && body.len() > 2 * count + 2)
}

/// Also checks the syntax, since the crate accepts stray characters and an unfinished number.
fn count_vertices(body: &str) -> Result<usize> {
    let malformed = |cause: String| {
        let message = format!("invalid encoded polyline: \"{}\"", excerpt(body));
        let hint = "Give the whole polyline, without the quotes and doubled backslashes of JSON.";
        Error::new(ErrorKind::Syntax, message, hint).because(cause)
    };
    let mut numbers = 0;
    let mut unfinished_chars = 0;
    for (place, character) in interrupt::checked((1_usize..).zip(body.chars())) {
        match character {
            '?'..='^' => {
                numbers += 1;
                unfinished_chars = 0;
            }
            '_'..='~' => unfinished_chars += 1,
            _ => return Err(malformed(format!("unexpected {character:?} at character {place}"))),
        }
        if unfinished_chars >= MAX_NUMBER_CHARS {
            return Err(malformed(format!("the number at character {place} is too long")));
        }
        if numbers > 2 * MAX_VERTICES {
            return Err(too_many_vertices());
        }
    }
    if unfinished_chars > 0 || numbers % 2 == 1 {
        return Err(malformed("it ends in the middle of a vertex".into()));
    }
    Ok(numbers / 2)
}

fn out_of_range(error: &PolylineError, hint: impl Into<String>) -> Error {
    let message = match error {
        PolylineError::LatitudeCoordError { coord, .. } => {
            format!("latitude {coord:?} is out of range for a polyline")
        }
        PolylineError::LongitudeCoordError { coord, .. } => {
            format!("longitude {coord:?} is out of range for a polyline")
        }
        other => format!("invalid polyline: {other}"),
    };
    Error::new(ErrorKind::OutOfRange, message, hint)
}
