//! A shape's centre of mass, in longitude and latitude.

use geo::{BoundingRect, Centroid};
use geo_types::{Coord, LineString, Point, Polygon};

use super::parts::{Rewrite, flat_map};
use crate::search::summary::Extent;
use crate::shape::Shape;
use crate::{Key, Result};

/// The centre of its polygons, or else of its lines, or else of its points. `None` if it is empty.
///
/// Parts on both sides of the antimeridian are first brought together, if that makes it narrower.
pub fn centroid(shape: &Shape) -> Result<Option<Key>> {
    let mut extent = Extent::default();
    extent.add_stored_shape(&shape.to_stored())?;
    let Some(bbox) = extent.finish() else { return Ok(None) };
    let (west, east) = (bbox.southwest().position().x, bbox.northeast().position().x);
    let middle = (west + east) / 2.0 + if west > east { 180.0 } else { 0.0 };
    let gathered = Gather { middle }.apply(shape.geometry());
    let Some(bounds) = gathered.bounding_rect() else { return Ok(None) };
    // The signed areas of an invalid polygon can cancel out, and put the quotient anywhere.
    let (min, max) = (bounds.min(), bounds.max());
    let center = match gathered.centroid() {
        Some(Point(Coord { x, y })) if x.is_finite() && y.is_finite() => {
            Coord { x: x.clamp(min.x, max.x), y: y.clamp(min.y, max.y) }
        }
        _ => bounds.center(),
    };
    center.try_into().map(Some)
}

/// Moves each part by whole turns, to within half a turn of a meridian.
struct Gather {
    middle: f64,
}

impl Gather {
    fn offset(&self, lon: f64) -> Coord {
        Coord { x: 360.0 * ((self.middle - lon) / 360.0).round_ties_even(), y: 0.0 }
    }

    /// A function that moves any path as far as `guide` has to go.
    fn moved(&self, guide: &LineString) -> impl Fn(&LineString) -> LineString {
        let offset = self.offset(guide.bounding_rect().map_or(0.0, |bounds| bounds.center().x));
        move |path| LineString(flat_map(&path.0, |&vertex| [vertex + offset]))
    }
}

impl Rewrite for Gather {
    fn point(&self, point: Point) -> Option<Point> {
        Some(Point(point.0 + self.offset(point.x())))
    }

    fn line(&self, line: &LineString) -> Vec<LineString> {
        vec![self.moved(line)(line)]
    }

    fn polygon(&self, polygon: &Polygon) -> Vec<Polygon> {
        let moved = self.moved(polygon.exterior());
        let holes = flat_map(polygon.interiors(), |hole| [moved(hole)]);
        vec![Polygon::new(moved(polygon.exterior()), holes)]
    }
}
