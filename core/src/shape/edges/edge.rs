//! Exact predicates on straight edges, built on Shewchuk's robust orientation test.
//!
//! Counting crossings is ambiguous when a path starts on an edge or runs through a vertex.
//! Simulation of simplicity removes those cases: the path is treated as if it were moved by an
//! infinitesimal (ε, ε²), east and very slightly north. Such a point is called perturbed.

use geo::Intersects;
use geo::kernels::{Kernel, Orientation, RobustKernel};
use geo_types::{Coord, Line, Rect};

/// A polygon's number within its shape. By the even-odd rule, a point is in a polygon if it is
/// within an odd number of its rings.
pub type PolygonId = u32;

/// A piece of a ring or a line, or a point if its ends are equal.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub a: Coord,
    pub b: Coord,
    /// The polygon that it bounds, or `None` for a line or a point.
    pub polygon: Option<PolygonId>,
}

/// 1 if `point` is left of the line from `a` to `b`, -1 if right, and 0 if on it.
#[inline]
pub fn side(a: Coord, b: Coord, point: Coord) -> i8 {
    match RobustKernel::orient2d(a, b, point) {
        Orientation::CounterClockwise => 1,
        Orientation::Clockwise => -1,
        Orientation::Collinear => 0,
    }
}

/// Like [`side`], with `point` moved by `sign` times (ε, ε²), so the answer is never 0.
#[inline]
fn perturbed_side(a: Coord, b: Coord, point: Coord, sign: i8) -> i8 {
    match side(a, b, point) {
        0 if a.y > b.y || (a.y == b.y && a.x < b.x) => sign,
        0 => -sign,
        side => side,
    }
}

impl Edge {
    #[inline]
    pub fn bounds(&self) -> Rect {
        Rect::new(self.a, self.b)
    }

    pub fn is_point(&self) -> bool {
        self.a == self.b
    }

    #[inline]
    pub fn contains(&self, point: Coord) -> bool {
        self.bounds().intersects(&point) && side(self.a, self.b, point) == 0
    }

    pub fn intersects(&self, other: &Self) -> bool {
        self.bounds().intersects(&other.bounds())
            && Line::new(self.a, self.b).intersects(&Line::new(other.a, other.b))
    }

    #[inline]
    pub fn intersects_rect(&self, rect: Rect) -> bool {
        if !self.bounds().intersects(&rect) {
            return false;
        }
        // With overlapping bounds, it misses only if the two corners farthest from its line on
        // either hand are on one side.
        let (min, max) = (rect.min(), rect.max());
        let rises = (self.a.x < self.b.x) == (self.a.y < self.b.y);
        let (c, d) =
            if rises { ((min.x, max.y).into(), (max.x, min.y).into()) } else { (min, max) };
        rect.intersects(&self.a) || side(self.a, self.b, c) * side(self.a, self.b, d) <= 0
    }

    /// Whether the path between two perturbed points crosses it. There is no borderline case.
    #[inline]
    pub fn separates(&self, from: Coord, to: Coord) -> bool {
        self.is_near(Rect::new(from, to)) && self.separates_nearby(from, to)
    }

    /// Whether its bounds intersect `rect`. It has no branches, which would be hard to predict.
    #[inline]
    fn is_near(&self, rect: Rect) -> bool {
        let overlaps = |a: f64, b: f64, low: f64, high: f64| {
            let (least, greatest) = (if a < b { a } else { b }, if a > b { a } else { b });
            (least <= high) & (low <= greatest)
        };
        let (min, max) = (rect.min(), rect.max());
        overlaps(self.a.x, self.b.x, min.x, max.x) & overlaps(self.a.y, self.b.y, min.y, max.y)
    }

    /// [`Self::separates`], for a path whose bounds it [is near](Self::is_near).
    #[inline]
    fn separates_nearby(&self, from: Coord, to: Coord) -> bool {
        perturbed_side(self.a, self.b, from, 1) != perturbed_side(self.a, self.b, to, 1)
            && perturbed_side(from, to, self.a, -1) != perturbed_side(from, to, self.b, -1)
    }
}

/// Whether `point` is on one of `edges` or in a polygon, in one pass. `at_start` lists the polygons
/// that contain the perturbed `start`, in ascending order. `edges` has every edge that touches the
/// path from there, with those of each polygon together.
#[inline]
pub fn path_ends_inside(
    at_start: &[PolygonId],
    start: Coord,
    point: Coord,
    edges: impl Iterator<Item = Edge>,
) -> bool {
    let path = Rect::new(start, point);
    let mut polygons = at_start.len() as isize;
    // The polygon that was crossed last, and what crossing it again would add to the count.
    let (mut last, mut change) = (None, 0);
    for edge in edges.filter(|edge| edge.is_near(path)) {
        if edge.contains(point) {
            return true;
        }
        if let Some(polygon) = edge.polygon
            && edge.separates_nearby(start, point)
        {
            if last.replace(polygon) != Some(polygon) {
                change = if at_start.binary_search(&polygon).is_ok() { -1 } else { 1 };
            }
            polygons += change;
            change = -change;
        }
    }
    polygons > 0
}
