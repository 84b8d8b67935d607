//! The part of a shape that lies in a box.

use geo_types::{Coord, LineString, Point, Polygon};

use crate::plane::clip::{HalfPlane, Window};
use crate::plane::parts::{Rewrite, flat_map, rings};
use crate::region::BBox;
use crate::shape::overlay::keep_valid;
use crate::shape::validity::assemble;
use crate::shape::{Shape, snap};
use crate::{Key, Region, Result, curve::longitude, interrupt};

/// Each part keeps its dimension, so a polygon or a line that only touches the box gives nothing.
/// Longitudes stay as they were written, even past ±180. A valid shape gives a valid one.
///
/// ```
/// use geoprefix_core::shape::edit::clip;
///
/// let line = "LINESTRING(170 0, 190 0)".parse()?;
/// assert_eq!(clip(&line, "(175,-1,-175,1)".parse()?)?, "LINESTRING(175 0, 185 0)".parse()?);
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
pub fn clip(shape: &Shape, bbox: BBox) -> Result<Shape> {
    Shape::new(keep_valid(shape.geometry(), Clip::new(bbox).apply(shape.geometry())?)?)
}

struct Clip {
    bbox: BBox,
    /// The box at each whole turn at which a shape's longitudes can meet it.
    windows: Vec<Window>,
}

impl Clip {
    fn new(bbox: BBox) -> Self {
        let (min, max) = (bbox.southwest().position(), bbox.northeast().position());
        let window =
            |west, east| Window { min: Coord { x: west, ..min }, max: Coord { x: east, ..max } };
        let windows = if max.x - min.x == 360.0 {
            vec![window(f64::NEG_INFINITY, f64::INFINITY)]
        } else {
            let crossing = if min.x > max.x { 360.0 } else { 0.0 };
            let turned =
                |by| window(longitude::turn(min.x, by), longitude::turn(max.x, by + crossing));
            [-720.0, -360.0, 0.0, 360.0].map(turned).into()
        };
        Self { bbox, windows }
    }
}

/// A snapped copy of a path, unless it has no longitude in common with the window.
fn copy_near(window: &Window, path: &LineString) -> Option<LineString> {
    let vertices = || interrupt::checked(&path.0).map(|&vertex| snap(vertex));
    let is_near =
        vertices().any(|v| v.x >= window.min.x) && vertices().any(|v| v.x <= window.max.x);
    is_near.then(|| vertices().collect())
}

fn contains(window: &Window, path: &LineString) -> bool {
    interrupt::checked(&path.0).all(|&vertex| window.outcode(vertex) == 0)
}

impl Rewrite for Clip {
    fn point(&self, point: Point) -> Option<Point> {
        Key::try_from(point.0).is_ok_and(|key| self.bbox.contains(key)).then_some(point)
    }

    fn line(&mut self, line: &LineString) -> Result<Vec<LineString>> {
        let mut pieces = Vec::new();
        for window in &self.windows {
            let Some(line) = copy_near(window, line) else { continue };
            if contains(window, &line) {
                pieces.push(line);
                continue;
            }
            window.clip_line(interrupt::checked(line), HalfPlane::undirected_crossing, |stretch| {
                let mut piece = stretch.to_vec();
                piece.dedup();
                pieces.extend((piece.len() > 1).then_some(LineString(piece)));
            });
        }
        Ok(pieces)
    }

    fn polygon(&mut self, polygon: &Polygon) -> Result<Vec<Polygon>> {
        if self.windows.iter().any(|window| rings(polygon).all(|ring| contains(window, ring))) {
            return Ok(vec![polygon.clone()]);
        }
        Ok(flat_map(&self.windows, |window| {
            let near = interrupt::checked(rings(polygon)).filter_map(|r| copy_near(window, r));
            assemble(window.sides().iter().fold(near.collect(), |kept, side| side.cut_rings(kept)))
        }))
    }
}
