//! Douglas and Peucker's simplification, with a tolerance in metres.

use geo::Distance;
use geo::kernels::{Kernel, Orientation, RobustKernel};
use geo_types::{Coord, Line, LineString, Point, Polygon};

use super::parts::{Rewrite, flat_map};
use super::validity::keep_valid;
use crate::region::geodesy::{LEAST_CURVATURE_RADIUS, Parallel};
use crate::shape::Shape;
use crate::{Error, ErrorKind, Result, interrupt};

/// Past this depth a stretch is split within its middle half. A zigzag would otherwise lose one
/// vertex at each level, which takes quadratic time and overflows the stack.
const FREE_DEPTH: u32 = 64;

/// Drops vertices that are within `meters` of what remains. A hole that collapses is dropped, and
/// an outer ring keeps at least a triangle. A valid shape gives a valid one: where rings come to
/// cross, they are joined or divided there.
///
/// ```
/// use geoprefix_core::shape::measure::simplify;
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
    Shape::new(keep_valid(shape.geometry(), Simplify { meters }.apply(shape.geometry()))?)
}

struct Simplify {
    meters: f64,
}

impl Simplify {
    fn path(&self, path: &LineString) -> LineString {
        if path.0.len() < 3 {
            return path.clone();
        }
        let mut kept = vec![path[0]];
        self.keep_after_first(&self.scaled(path), 0, &mut kept);
        LineString(kept)
    }

    fn keep_after_first(&self, stretch: &[Vertex], depth: u32, kept: &mut Vec<Coord>) {
        let last = stretch.len() - 1;
        let chord = Line::new(stretch[0].at, stretch[last].at);
        let mut split = farthest(stretch, 1..last, chord).filter(|far| far.meters > self.meters);
        if split.is_some() && depth >= FREE_DEPTH {
            split = farthest(stretch, 1 + last / 4..last - last / 4, chord);
        }
        match split {
            Some(Farthest { index, .. }) => {
                interrupt::check();
                self.keep_after_first(&stretch[..=index], depth + 1, kept);
                self.keep_after_first(&stretch[index..], depth + 1, kept);
            }
            None => kept.push(chord.end),
        }
    }

    /// A large triangle among the vertices of a ring that has at least three.
    fn triangle(&self, ring: &LineString) -> Option<LineString> {
        let (vertices, start) = (self.scaled(ring), *ring.0.first()?);
        let inner = 1..vertices.len() - 1;
        let far = farthest(&vertices, inner.clone(), Line::new(start, start))?.index;
        let wide = farthest(&vertices, inner, Line::new(start, ring[far]))?.index;
        Some(LineString(vec![start, ring[far.min(wide)], ring[far.max(wide)], start]))
    }

    /// Each vertex takes the largest scales within the tolerance of it, so that a distance which
    /// passes is never an underestimate, even beside a pole.
    fn scaled(&self, path: &LineString) -> Vec<Vertex> {
        let reach = (self.meters / LEAST_CURVATURE_RADIUS).to_degrees();
        flat_map(&path.0, |&at| {
            let x = Parallel::at((at.y.abs() - reach).max(0.0)).radius.to_radians();
            let y = Parallel::at((at.y.abs() + reach).min(90.0)).meridian_radius.to_radians();
            [Vertex { at, meters_per_degree: Coord { x, y } }]
        })
    }
}

impl Rewrite for Simplify {
    fn point(&self, point: Point) -> Option<Point> {
        Some(point)
    }

    fn line(&self, line: &LineString) -> Vec<LineString> {
        vec![self.path(line)]
    }

    fn polygon(&self, polygon: &Polygon) -> Vec<Polygon> {
        let ring = |ring: &LineString| Some(self.path(ring)).filter(has_width);
        let outer = polygon.exterior();
        let outer = ring(outer)
            .or_else(|| self.triangle(outer).filter(has_width))
            .unwrap_or_else(|| outer.clone());
        vec![Polygon::new(outer, flat_map(polygon.interiors(), ring))]
    }
}

/// Whether a ring's vertices are not all on one line.
fn has_width(ring: &LineString) -> bool {
    let turns = |edge: Line| RobustKernel::orient2d(ring[0], edge.start, edge.end);
    interrupt::checked(ring.lines()).any(|edge| turns(edge) != Orientation::Collinear)
}

struct Vertex {
    at: Coord,
    meters_per_degree: Coord,
}

impl Vertex {
    fn meters_to(&self, chord: Line) -> f64 {
        let scale = self.meters_per_degree;
        let local = |end: Coord| ((end.x - self.at.x) * scale.x, (end.y - self.at.y) * scale.y);
        geo::Euclidean.distance(Coord::zero(), &Line::new(local(chord.start), local(chord.end)))
    }
}

struct Farthest {
    index: usize,
    meters: f64,
}

fn farthest(vertices: &[Vertex], among: std::ops::Range<usize>, chord: Line) -> Option<Farthest> {
    interrupt::checked(among)
        .map(|index| Farthest { index, meters: vertices[index].meters_to(chord) })
        .reduce(|best, next| if next.meters > best.meters { next } else { best })
}
