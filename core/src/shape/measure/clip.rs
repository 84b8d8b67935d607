//! The part of a shape that lies in a box.

use geo_types::{Coord, LineString, Point, Polygon};

use super::half_plane::HalfPlane;
use super::nesting::{self, Ring};
use super::parts::{Rewrite, flat_map};
use super::validity::keep_valid;
use crate::format::rings;
use crate::region::BBox;
use crate::shape::{Shape, snap};
use crate::{Key, Region, Result, curve::axis, interrupt};

/// Each part keeps its dimension, so a polygon or a line that only touches the box gives nothing.
/// Longitudes stay as they were written, even past ±180. A valid shape gives a valid one.
///
/// ```
/// use geoprefix_core::shape::measure::clip;
///
/// let line = "LINESTRING(170 0, 190 0)".parse()?;
/// assert_eq!(clip(&line, "(175,-1,-175,1)".parse()?)?, "LINESTRING(175 0, 185 0)".parse()?);
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
pub fn clip(shape: &Shape, bbox: BBox) -> Result<Shape> {
    Shape::new(keep_valid(shape.geometry(), Clip::new(bbox).apply(shape.geometry()))?)
}

struct Clip {
    bbox: BBox,
    /// The box at each whole turn at which a shape's longitudes can meet it.
    windows: Vec<Window>,
}

#[derive(Clone, Copy)]
struct Window {
    min: Coord,
    max: Coord,
}

type Cut = fn(HalfPlane, Vec<LineString>) -> Vec<LineString>;

impl Clip {
    fn new(bbox: BBox) -> Self {
        let (min, max) = (bbox.southwest().position(), bbox.northeast().position());
        let window =
            |west, east| Window { min: Coord { x: west, ..min }, max: Coord { x: east, ..max } };
        let windows = if max.x - min.x == 360.0 {
            vec![window(f64::NEG_INFINITY, f64::INFINITY)]
        } else {
            let crossing = if min.x > max.x { 360.0 } else { 0.0 };
            let turned = |by| window(axis::turn(min.x, by), axis::turn(max.x, by + crossing));
            [-720.0, -360.0, 0.0, 360.0].map(turned).into()
        };
        Self { bbox, windows }
    }
}

impl Window {
    fn cut<'a>(self, paths: impl Iterator<Item = &'a LineString>, cut: Cut) -> Vec<LineString> {
        let paths = interrupt::checked(paths).filter(|path| self.spans_some_of(path));
        let paths: Vec<_> =
            paths.map(|path| LineString(flat_map(&path.0, |&v| [snap(v)]))).collect();
        let sides = [
            HalfPlane::East(self.min.x),
            HalfPlane::West(self.max.x),
            HalfPlane::North(self.min.y),
            HalfPlane::South(self.max.y),
        ];
        sides.into_iter().fold(paths, |paths, side| cut(side, paths))
    }

    /// Whether it has a longitude in common with a path, which is otherwise not worth copying.
    fn spans_some_of(self, path: &LineString) -> bool {
        let longitudes = || interrupt::checked(&path.0).map(|&vertex| snap(vertex).x);
        longitudes().any(|lon| lon >= self.min.x) && longitudes().any(|lon| lon <= self.max.x)
    }

    fn contains(self, path: &LineString) -> bool {
        interrupt::checked(&path.0).all(|&Coord { x, y }| {
            (self.min.x..=self.max.x).contains(&x) && (self.min.y..=self.max.y).contains(&y)
        })
    }
}

impl Rewrite for Clip {
    fn point(&self, point: Point) -> Option<Point> {
        Key::try_from(point.0).is_ok_and(|key| self.bbox.contains(key)).then_some(point)
    }

    fn line(&self, line: &LineString) -> Vec<LineString> {
        flat_map(&self.windows, |window| window.cut([line].into_iter(), HalfPlane::cut_lines))
    }

    fn polygon(&self, polygon: &Polygon) -> Vec<Polygon> {
        if self.windows.iter().any(|window| rings(polygon).all(|ring| window.contains(ring))) {
            let copy = |ring: &LineString| LineString(flat_map(&ring.0, |&vertex| [vertex]));
            let holes = flat_map(polygon.interiors(), |hole| [copy(hole)]);
            return vec![Polygon::new(copy(polygon.exterior()), holes)];
        }
        flat_map(&self.windows, |window| assemble(window.cut(rings(polygon), HalfPlane::cut_rings)))
    }
}

/// Sorts rings into outer rings and their holes. Rings that cross have no such order, and stay in
/// one polygon, where the even-odd rule still gives them the right meaning.
pub(super) fn assemble(mut rings: Vec<LineString>) -> Vec<Polygon> {
    if rings.len() < 2 {
        return rings.into_iter().map(|ring| Polygon::new(ring, Vec::new())).collect();
    }
    let separate = rings.iter().enumerate().map(|(polygon, path)| Ring { path, polygon });
    let Ok(places) = nesting::nest(&separate.collect::<Vec<_>>()) else {
        return vec![Polygon::new(rings.remove(0), rings)];
    };
    let mut holes: Vec<_> = rings.iter().map(|_| Vec::new()).collect();
    let mut outer_rings = Vec::new();
    for (number, (ring, place)) in interrupt::checked(rings.into_iter().zip(places)).enumerate() {
        match place.parent {
            Some(parent) if place.depth % 2 == 1 => holes[parent].push(ring),
            _ => outer_rings.push((number, ring)),
        }
    }
    let polygon = |(number, ring)| Polygon::new(ring, std::mem::take(&mut holes[number]));
    interrupt::checked(outer_rings).map(polygon).collect()
}
