//! The union, the intersection and the difference of shapes on the globe.
//!
//! A polygon that runs past ±180 is first cut at the antimeridian, so a result's polygons lie on the
//! map. Lines and points keep their longitudes.

use std::rc::Rc;

use geo::CoordsIter;
use geo_types::{Geometry, LineString, MultiLineString, MultiPoint, Polygon};

use super::{area, lines};
use crate::format::{MAX_VERTICES, too_many_vertices};
use crate::plane::parts::{Parts, flat_map};
use crate::shape::{Prepared, Shape};
use crate::{Error, ErrorKind, Result, interrupt};

/// The polygons that a shape is cut by. Polygons need one form of them, and lines and points the other.
pub trait Zone {
    fn shape(&self) -> Shape;
    fn prepared(&self) -> Rc<Prepared>;
}

impl Zone for Shape {
    fn shape(&self) -> Shape {
        self.clone()
    }

    fn prepared(&self) -> Rc<Prepared> {
        Prepared::new(self).into()
    }
}

/// The part of a shape that is in a zone. Each part keeps its dimension, so a polygon or a line that
/// only touches the zone gives nothing.
///
/// ```
/// use geoprefix_core::shape::{Shape, overlay};
///
/// let zone: Shape = "POLYGON((0 0, 2 0, 2 2, 0 2, 0 0))".parse()?;
/// let trip = overlay::intersection("LINESTRING(-1 1, 1 1, 1 3)".parse()?, &zone)?;
/// assert_eq!(trip, "LINESTRING(0 1, 1 1, 1 2)".parse()?);
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
pub fn intersection(shape: Shape, zone: &impl Zone) -> Result<Shape> {
    cut(shape, zone, true)
}

/// The part of a shape that is not in a zone.
pub fn difference(shape: Shape, zone: &impl Zone) -> Result<Shape> {
    cut(shape, zone, false)
}

fn cut(shape: Shape, zone: &impl Zone, inside: bool) -> Result<Shape> {
    let refusal = || not_polygons("the second shape", "Put the polygons second");
    let Parts { mut points, mut lines, polygons } = Parts::of(shape.0);
    // A line that stays in one place, such as a parked vehicle's trip, is a point.
    let stays = |line: &mut LineString| interrupt::checked(&line.0).all(|&v| v == line[0]);
    points.extend(lines.extract_if(.., stays).map(|line| geo_types::Point(line[0])));
    let mut kept = Parts::default();
    if polygons.is_empty() || !points.is_empty() || !lines.is_empty() {
        let zone = zone.prepared();
        if zone.has_dimension(0) || zone.has_dimension(1) {
            return Err(refusal());
        }
        let is_kept = |point: &&geo_types::Point| lines::contains(&zone.index, point.0) == inside;
        kept.points = interrupt::checked(&points).filter(is_kept).copied().collect();
        kept.lines = flat_map(&lines, |line| lines::stretches(line, &zone.index, inside));
    }
    if !polygons.is_empty() {
        let zone = polygons_of(zone.shape()).ok_or_else(refusal)?;
        let operation = if inside { area::intersection } else { area::difference };
        kept.polygons = operation(&area::on_map(polygons), &zone)?;
    } else if kept.points.is_empty() && kept.lines.is_empty() && points.len() + lines.len() > 0 {
        let nothing: Geometry = if lines.is_empty() {
            MultiPoint(Vec::new()).into()
        } else {
            MultiLineString(Vec::new()).into()
        };
        return Shape::new(nothing);
    }
    Shape::new(kept.into_geometry())
}

/// Its polygons on the map. `None` if it has anything else.
fn polygons_of(shape: Shape) -> Option<Vec<Polygon>> {
    let Parts { points, lines, polygons } = Parts::of(shape.0);
    (points.is_empty() && lines.is_empty()).then(|| area::on_map(polygons))
}

fn not_polygons(which: &str, remedy: &str) -> Error {
    let hint = format!("{remedy}, or give the lines and points a width with zshape_buffer.");
    Error::new(ErrorKind::InvalidArgument, format!("{which} has a line or a point"), hint)
}

/// The union of any number of shapes that have only polygons.
///
/// ```
/// use geoprefix_core::shape::{measure, overlay::Union};
///
/// let mut union = Union::default();
/// union.add("POLYGON((0 0, 1 0, 1 1, 0 0))".parse()?)?;
/// union.add("POLYGON((0 0, 1 1, 0 1, 0 0))".parse()?)?;
/// assert_eq!(measure::type_name(&union.finish()?), "Polygon");
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
#[derive(Default)]
pub struct Union {
    polygons: Vec<Polygon>,
    /// Those that have been added since the polygons were last merged.
    new_vertices: usize,
}

impl Union {
    /// It merges what it has now and then, which bounds its memory.
    pub fn add(&mut self, shape: Shape) -> Result<()> {
        self.new_vertices += shape.0.coords_count();
        let refusal = || not_polygons("a shape in the union", "Gather them with zshape_collect");
        self.polygons.extend(polygons_of(shape).ok_or_else(refusal)?);
        if self.new_vertices > MAX_VERTICES {
            *self = Self { polygons: area::union(&self.polygons)?, new_vertices: 0 };
            if self.polygons.iter().map(Polygon::coords_count).sum::<usize>() > MAX_VERTICES {
                return Err(too_many_vertices());
            }
        }
        Ok(())
    }

    pub fn finish(&self) -> Result<Shape> {
        Shape::new(
            Parts { polygons: area::union(&self.polygons)?, ..Parts::default() }.into_geometry(),
        )
    }
}
