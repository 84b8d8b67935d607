//! Reads and writes encoded polylines, the text in which routing services return a route.
//!
//! Each number is the change in latitude or longitude since the last vertex, five bits to a
//! character. The `polyline` crate does the arithmetic. Its longitudes stay within ±180, and each
//! edge goes the short way round.

use std::ops::RangeInclusive;

use geo_types::{Coord, Geometry, MultiLineString};
use polyline::errors::PolylineError;

use super::rules::{MAX_VERTICES, too_many_vertices};
use crate::error::excerpt;
use crate::plane::parts::{self, single_or};
use crate::plane::short_way::{short_step, short_way_lines};
use crate::{Error, ErrorKind, Result, curve::longitude, format::text, in_range, interrupt};

const PRECISIONS: RangeInclusive<u32> = 0..=9;
/// A change of 360 degrees at the highest precision takes this many characters.
const MAX_NUMBER_CHARS: usize = 8;
/// The degrees of longitude in each piece of an edge that goes the long way round.
const PIECE_DEGREES: f64 = 120.0;

pub(crate) fn from_polyline(input: &str, precision: i32) -> Result<Geometry> {
    let precision = in_range("precision", precision, PRECISIONS)?;
    let body = text::trim(input);
    count_vertices(body)?;
    let places = polyline::decode_polyline(body, precision).map_err(|error| {
        let hint = format!(
            "Check that the precision is {precision}: Google and OSRM use 5, and Valhalla uses 6."
        );
        out_of_range(&error, hint)
    })?;
    let lines = short_way_lines(places);
    if lines.iter().map(|line| line.0.len()).sum::<usize>() > MAX_VERTICES {
        return Err(too_many_vertices());
    }
    Ok(single_or(lines, MultiLineString))
}

/// Takes a line, or a multi-line whose parts each start where the last one ended.
pub fn to_polyline(geometry: &Geometry, precision: i32) -> Result<String> {
    let precision = in_range("precision", precision, PRECISIONS)?;
    let lines = parts::lines(geometry);
    if lines.is_empty() {
        return Err(not_a_single_line());
    }
    let scale = 10_f64.powi(precision.cast_signed());
    let written = |vertex: Coord| Coord {
        x: (longitude::wrap(vertex.x) * scale).round() / scale,
        y: (vertex.y.clamp(-90.0, 90.0) * scale).round() / scale,
    };
    let mut places = Vec::<Coord>::new();
    for line in interrupt::checked(lines) {
        let Some(start) = line.0.first().copied().map(written) else { continue };
        match places.last() {
            None => places.push(start),
            Some(end) if end.y == start.y && short_step(end.x, start.x) == 0.0 => {}
            Some(_) => return Err(not_a_single_line()),
        }
        for edge in interrupt::checked(line.lines()) {
            let (last, end) = (places[places.len() - 1], written(edge.end));
            // An edge that would be read the other way round the globe gets vertices between.
            if (short_step(last.x, end.x) - edge.dx()).abs() > 180.0 {
                let pieces = (edge.dx().abs() / PIECE_DEGREES).ceil();
                let after = |piece| edge.start + edge.delta() * (f64::from(piece) / pieces);
                places.extend((1..pieces as u32).map(after).map(written));
            }
            places.push(end);
        }
    }
    polyline::encode_coordinates(interrupt::checked(places), precision)
        .map_err(|error| out_of_range(&error, "Use zshape_wkt or GeoJSON for this shape."))
}

fn not_a_single_line() -> Error {
    let hint = "A polyline holds one line. Use zshape_wkt or GeoJSON for other shapes.";
    Error::new(ErrorKind::InvalidArgument, "shape is not a single line", hint)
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
