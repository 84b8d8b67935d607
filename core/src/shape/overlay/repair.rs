//! Makes a shape valid, or keeps it so.

use geo::CoordsIter;
use geo_types::{Geometry, MultiPolygon, Point, Polygon};

use super::area::{on_map, union};
use crate::plane::parts::{Parts, collection, flat_map, polygons, rings, single_or};
use crate::shape::validity::{check_polygons, first_defect};
use crate::shape::{Shape, snap};
use crate::{Result, interrupt};

/// A valid shape that covers the same places. One that is valid already is unchanged. A spike of no
/// width is dropped, unless the polygons have no area at all: they then become lines.
///
/// ```
/// use geoprefix_core::shape::{measure, overlay::make_valid};
///
/// let bow_tie = "POLYGON((0 0, 2 2, 2 0, 0 2, 0 0))".parse()?;
/// assert_eq!(measure::type_name(&make_valid(bow_tie)?), "MultiPolygon");
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
pub fn make_valid(shape: Shape) -> Result<Shape> {
    if first_defect(&shape).is_none() {
        return Ok(shape);
    }
    let Parts { mut points, mut lines, polygons } = Parts::of(shape.0);
    let valid = repaired(&polygons)?;
    if valid.is_empty() {
        lines.extend(flat_map(&polygons, |polygon| rings(polygon).cloned()));
    }
    let stays = lines.extract_if(.., |line| interrupt::checked(&line.0).all(|&v| v == line[0]));
    points.extend(stays.map(|line| Point(line[0])));
    Shape::new(Parts { points, lines, polygons: valid }.into_geometry())
}

/// They stay uncut across the antimeridian, unless a crossing lies so little past it that it would be
/// read as on it.
fn repaired(polygons: &[Polygon]) -> Result<Vec<Polygon>> {
    let valid = union(polygons)?;
    let is_read_whole =
        interrupt::checked(valid.iter().flat_map(Polygon::coords_iter)).all(|v| snap(v) == v);
    if is_read_whole { Ok(valid) } else { union(&on_map(valid)) }
}

/// Repairs each polygon or multipolygon of `after` that is invalid, unless the one of `before` that
/// it was made from is invalid too.
pub fn keep_valid(before: &Geometry, after: Geometry) -> Result<Geometry> {
    let (old, new) = (polygons(before), polygons(&after));
    if old != new && check_polygons(new).is_err() && check_polygons(old).is_ok() {
        let repaired = repaired(new)?;
        return Ok(match before {
            Geometry::Polygon(_) => single_or(repaired, MultiPolygon),
            _ => MultiPolygon(repaired).into(),
        });
    }
    match (before, after) {
        (Geometry::GeometryCollection(old), Geometry::GeometryCollection(new)) => {
            let members = interrupt::checked(old).zip(new).map(|(old, new)| keep_valid(old, new));
            members.collect::<Result<_>>().map(collection)
        }
        (_, after) => Ok(after),
    }
}
