//! Simplifies a shape, with a tolerance in metres.

use geo::Distance;
use geo::kernels::{Kernel, Orientation, RobustKernel};
use geo_types::{Coord, Line, LineString, Polygon};

use crate::plane::parts::{Rewrite, flat_map};
use crate::plane::simplify::{self, Vertex, farthest};
use crate::region::geodesy::{LEAST_CURVATURE_RADIUS, Parallel};
use crate::shape::{Shape, overlay::keep_valid};
use crate::{Error, ErrorKind, Result, interrupt};

/// Drops vertices that are within `meters` of what remains. A hole that collapses is dropped, and
/// an outer ring keeps at least a triangle. A valid shape gives a valid one: where rings come to
/// cross, they are joined or divided there.
///
/// ```
/// use geoprefix_core::shape::edit::simplify;
///
/// let line = "LINESTRING(0 0, 1 0.001, 2 0)".parse()?; // It strays by 111 m.
/// assert_eq!(simplify(&line, 100.0)?, line);
/// assert_eq!(simplify(&line, 120.0)?, "LINESTRING(0 0, 2 0)".parse()?);
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
pub fn simplify(shape: &Shape, meters: f64) -> Result<Shape> {
    if meters.is_nan() || meters < 0.0 {
        let message = format!("tolerance {meters} is out of range");
        return Err(Error::new(ErrorKind::InvalidArgument, message, "Give 0 or more metres."));
    }
    Shape::new(keep_valid(shape.geometry(), Simplify { meters }.apply(shape.geometry())?)?)
}

pub(super) struct Simplify {
    pub meters: f64,
}

impl Simplify {
    pub fn path(&self, path: &LineString) -> LineString {
        if path.0.len() < 3 {
            return path.clone();
        }
        let mut kept = vec![path[0]];
        simplify::simplify(&self.scaled(path), self.meters, &mut |vertex| kept.push(vertex.at));
        LineString(kept)
    }

    /// A large triangle among the vertices of a ring that has at least three.
    fn triangle(&self, ring: &LineString) -> Option<LineString> {
        let (start, vertices) = (*ring.0.first()?, self.scaled(ring));
        let inner = 1..vertices.len() - 1;
        let far = farthest(&vertices, inner.clone(), 0, -1.0)?;
        let wide = farthest(&vertices, inner, far, -1.0)?;
        Some(LineString(vec![start, ring[far.min(wide)], ring[far.max(wide)], start]))
    }

    /// Each vertex takes the largest scales within the tolerance of it, so that a distance which
    /// passes is never an underestimate, even beside a pole.
    fn scaled(&self, path: &LineString) -> Vec<Scaled> {
        let reach = (self.meters / LEAST_CURVATURE_RADIUS).to_degrees();
        flat_map(&path.0, |&at| {
            let x = Parallel::at((at.y.abs() - reach).max(0.0)).radius.to_radians();
            let y = Parallel::at((at.y.abs() + reach).min(90.0)).meridian_radius.to_radians();
            [Scaled { at, meters_per_degree: Coord { x, y } }]
        })
    }
}

impl Rewrite for Simplify {
    fn line(&mut self, line: &LineString) -> Result<Vec<LineString>> {
        Ok(vec![self.path(line)])
    }

    fn polygon(&mut self, polygon: &Polygon) -> Result<Vec<Polygon>> {
        let ring = |ring: &LineString| Some(self.path(ring)).filter(has_width);
        let outer = polygon.exterior();
        let outer = ring(outer)
            .or_else(|| self.triangle(outer).filter(has_width))
            .unwrap_or_else(|| outer.clone());
        Ok(vec![Polygon::new(outer, flat_map(polygon.interiors(), ring))])
    }
}

/// Whether a ring's vertices are not all on one line.
fn has_width(ring: &LineString) -> bool {
    let turns = |edge: Line| RobustKernel::orient2d(ring[0], edge.start, edge.end);
    interrupt::checked(ring.lines()).any(|edge| turns(edge) != Orientation::Collinear)
}

/// A vertex that measures in metres.
struct Scaled {
    at: Coord,
    meters_per_degree: Coord,
}

impl Vertex for Scaled {
    const FREE_DEPTH: u32 = 64;

    fn distance_from(start: &Self, end: &Self) -> impl Fn(&Self) -> f64 {
        move |&Self { at, meters_per_degree: scale }| {
            let local = |end: Coord| ((end.x - at.x) * scale.x, (end.y - at.y) * scale.y);
            geo::Euclidean.distance(Coord::zero(), &Line::new(local(start.at), local(end.at)))
        }
    }
}
