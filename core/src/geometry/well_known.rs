//! WKT and EWKT.

use std::str::FromStr;

use geo::CoordsIter;
use geo_types::Geometry;
use wkt::Wkt;

use super::{
    Fault, MAX_NESTING, MAX_VERTICES, check_crs, check_vertex, too_deep, too_many_vertices,
};
use crate::interrupt;

pub(super) fn parse(text: &str) -> Result<Geometry, Fault> {
    let text = text.to_ascii_uppercase();
    let body = match text.split_once(';') {
        Some((srid, body)) if srid.starts_with("SRID") => {
            let srid: String = srid.split_whitespace().collect();
            // PostGIS writes 0 for "not set".
            if srid != "SRID=0" {
                check_crs(&srid)?;
            }
            body
        }
        _ => &text,
    };
    check_outline(body)?;
    let parsed = Wkt::<f64>::from_str(&flatten(body)?).map_err(Fault::syntax)?;
    let geometry = Geometry::try_from(parsed).map_err(Fault::syntax)?;
    geometry.coords_iter().try_for_each(|vertex| check_vertex(vertex).map(drop))?;
    Ok(geometry)
}

/// The parser recurses without limit, and ignores what follows the geometry.
fn check_outline(body: &str) -> Result<(), Fault> {
    let (mut depth, mut commas) = (0usize, 0);
    for (i, byte) in body.bytes().enumerate() {
        match byte {
            b'(' if depth == MAX_NESTING + 3 => return Err(too_deep().into()),
            b'(' => depth += 1,
            b',' if commas == MAX_VERTICES => return Err(too_many_vertices().into()),
            b',' => commas += 1,
            b')' if depth <= 1 && i + 1 < body.len() => {
                return Err(Fault::syntax("text follows the geometry"));
            }
            b')' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    let bare = body.split_once("EMPTY").filter(|(before, _)| !before.contains('('));
    match bare {
        Some((_, after)) if !after.is_empty() => Err(Fault::syntax("text follows the geometry")),
        _ => Ok(()),
    }
}

/// Drops altitudes and measures. EWKT writes them with no `Z` tag, which the parser refuses.
fn flatten(body: &str) -> Result<String, Fault> {
    const MARKS: [char; 3] = ['(', ')', ','];
    let mut flat = String::with_capacity(body.len());
    for chunk in body.split_inclusive(MARKS) {
        interrupt::check();
        let content = chunk.trim_end_matches(MARKS);
        let mut numbers = 0;
        for word in content.split_whitespace() {
            let is_number = word.parse::<f64>().is_ok();
            numbers += usize::from(is_number);
            if numbers > 4 {
                return Err(Fault::syntax("a position has more than four numbers"));
            } else if !is_number {
                // No type's name ends in these letters.
                flat.push_str(word.trim_end_matches(['Z', 'M']));
            } else if numbers <= 2 {
                flat.push_str(word);
            }
            flat.push(' ');
        }
        flat.push_str(&chunk[content.len()..]);
    }
    Ok(flat)
}
