//! Gathers parts into one shape, takes a shape apart, and wraps one in its convex hull.

use geo::CoordsIter;
use geo::convex_hull::graham_hull;
use geo_types::{Coord, Geometry, LineString, Point, Polygon};

use crate::format::{MAX_VERTICES, too_many_vertices};
use crate::plane::overlay::MAX_PIECES;
use crate::plane::parts::{Parts, collection, for_each_part};
use crate::shape::measure::gathered;
use crate::shape::validity::check_polygons;
use crate::shape::{Shape, snap};
use crate::{Error, ErrorKind, Result, interrupt};

/// Each point, line and polygon that is not empty, in order.
pub fn parts(shape: Shape) -> Vec<Shape> {
    let mut parts = Vec::new();
    for_each_part(shape.0, &mut |part| parts.push(Shape(part)));
    parts
}

/// Gathers the parts of shapes, and changes none.
///
/// ```
/// use geoprefix_core::shape::edit::Collector;
///
/// let mut stops = Collector::default();
/// stops.add("POINT(1 2)".parse()?)?;
/// stops.add("MULTIPOINT(3 4, 5 6)".parse()?)?;
/// assert_eq!(stops.finish()?, "MULTIPOINT(1 2, 3 4, 5 6)".parse()?);
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
#[derive(Default)]
pub struct Collector {
    parts: Vec<Geometry>,
    vertices: usize,
}

impl Collector {
    pub fn add(&mut self, shape: Shape) -> Result<()> {
        self.vertices += shape.0.coords_count();
        if self.vertices > MAX_VERTICES {
            return Err(too_many_vertices());
        }
        for_each_part(shape.0, &mut |part| self.parts.push(part));
        Ok(())
    }

    /// A multi-part if the parts are of one kind and that is valid, and otherwise a collection.
    pub fn finish(&self) -> Result<Shape> {
        let mut parts = Parts::default();
        interrupt::checked(&self.parts).for_each(|part| parts.add(part.clone()));
        let Parts { points, lines, polygons } = parts;
        Shape::new(match self.parts.len() {
            0 => collection(Vec::new()),
            all if all == points.len() => geo_types::MultiPoint(points).into(),
            all if all == lines.len() => geo_types::MultiLineString(lines).into(),
            all if all == polygons.len() && check_polygons(&polygons).is_ok() => {
                geo_types::MultiPolygon(polygons).into()
            }
            _ => collection(interrupt::checked(&self.parts).cloned().collect()),
        })
    }
}

/// The library takes this many new vertices at a time, since it can't be cancelled.
const HULL_STEP: usize = 100_000;

/// The smallest convex shape in longitude and latitude that contains it: a polygon, a line or a point.
/// Parts on both sides of the antimeridian are first brought together, if that is narrower.
///
/// ```
/// use geoprefix_core::shape::edit::convex_hull;
///
/// let hull = convex_hull(&"MULTIPOINT(179 0, 180 0, -179 0)".parse()?)?;
/// assert_eq!(hull, "LINESTRING(179 0, 181 0)".parse()?);
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
pub fn convex_hull(shape: &Shape) -> Result<Shape> {
    let vertices: Vec<_> = interrupt::checked(gathered(shape)?.coords_iter()).map(snap).collect();
    let mut hull: Vec<Coord> = Vec::new();
    for more in vertices.chunks(HULL_STEP) {
        interrupt::check();
        if hull.len() > MAX_PIECES {
            let message = format!("convex hull has over {MAX_PIECES} vertices");
            return Err(Error::new(ErrorKind::LimitExceeded, message, "Simplify the shape first."));
        }
        hull = graham_hull(&mut [&hull, more].concat(), false).0;
    }
    let ring = LineString(hull);
    let order = |a: &Coord, b: &Coord| a.x.total_cmp(&b.x).then(a.y.total_cmp(&b.y));
    let ends = ring.0.iter().copied().min_by(order).zip(ring.0.iter().copied().max_by(order));
    let polygon = Polygon::new(ring, Vec::new());
    Shape::new(match ends {
        Some((first, last)) if first == last => Point(first).into(),
        Some((first, last)) if check_polygons([&polygon]).is_err() => {
            LineString(vec![first, last]).into()
        }
        _ => polygon.into(),
    })
}
