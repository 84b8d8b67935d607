//! The axes along which a [quadtree](super::index) of edges is split.
//!
//! No cut along a meridian or a parallel separates long diagonal edges, so a shape made of those
//! gets axes that are turned to match. Turned coordinates are rounded, so they only choose which
//! edges to look at, with a margin. Every answer comes from exact tests in degrees.

use geo::Intersects;
use geo_types::{Coord, Rect};

use super::edge::Edge;

/// In degrees. Turning a position on the globe, or turning it back, errs by less than 1e-12.
const MARGIN: f64 = 1e-11;
/// Fewer edges than this are quick to search in any direction.
const MANY_EDGES: usize = 256;
const SAMPLE: usize = 64;

#[derive(Clone, Copy)]
pub enum Frame {
    /// Longitude and latitude, with no rounding.
    Upright,
    /// The first axis runs along this unit vector.
    Turned(Coord),
}

fn turn(point: Coord, axis: Coord) -> Coord {
    Coord { x: axis.x * point.x + axis.y * point.y, y: axis.x * point.y - axis.y * point.x }
}

fn mirror(axis: Coord) -> Coord {
    Coord { y: -axis.y, ..axis }
}

fn widen(rect: Rect) -> Rect {
    let margin = Coord { x: MARGIN, y: MARGIN };
    Rect::new(rect.min() - margin, rect.max() + margin)
}

/// Bounds of `rect` once it is turned.
fn turn_rect(rect: Rect, axis: Coord) -> Rect {
    let (center, half) = (turn(rect.center(), axis), (rect.max() - rect.min()) / 2.0);
    let (cos, sin) = (axis.x.abs(), axis.y.abs());
    let reach = Coord { x: cos * half.x + sin * half.y, y: sin * half.x + cos * half.y };
    widen(Rect::new(center - reach, center + reach))
}

impl Frame {
    /// A turned frame, if a sample of the edges shows that many lie side by side on a slant.
    pub fn along(edges: &[Edge], bounds: Rect) -> Option<Self> {
        if edges.len() < MANY_EDGES {
            return None;
        }
        // Multiples of the golden ratio don't fall into step with a pattern that repeats.
        let sample: [Coord; SAMPLE] = std::array::from_fn(|i| {
            let edge =
                &edges[((i as f64 * 0.618_033_988_749_895).fract() * edges.len() as f64) as usize];
            edge.b - edge.a
        });
        // The sampled edges' total length across an axis, which is how often cuts along it hit them.
        let across = |axis: Coord| sample.iter().map(|&v| turn(v, axis).y.abs()).sum::<f64>();
        let upright = across((1.0, 0.0).into()).min(across((0.0, 1.0).into()));
        let total = upright * edges.len() as f64 / SAMPLE as f64;
        if total < 16.0 * bounds.width().min(bounds.height()) {
            return None;
        }
        let lengths = sample.iter().map(|&v| (v, v.x.hypot(v.y)));
        let axes = lengths.filter(|&(_, length)| length > MARGIN).map(|(v, length)| v / length);
        let (axis, least) =
            axes.map(|axis| (axis, across(axis))).min_by(|a, b| a.1.total_cmp(&b.1))?;
        (8.0 * least < upright).then_some(Self::Turned(axis))
    }

    /// A position in degrees, in this frame.
    #[inline]
    pub fn point(self, position: Coord) -> Coord {
        match self {
            Self::Upright => position,
            Self::Turned(axis) => turn(position, axis),
        }
    }

    #[inline]
    pub fn edge(self, edge: &Edge) -> Edge {
        Edge { a: self.point(edge.a), b: self.point(edge.b), ..*edge }
    }

    /// The position in degrees of a node's first corner.
    #[inline]
    pub fn corner(self, bounds: Rect) -> Coord {
        let Self::Turned(axis) = self else { return bounds.min() };
        // A grid keeps out numbers so small that the exact tests would underflow.
        const GRID: f64 = (1u64 << 44) as f64;
        let position = turn(bounds.min(), mirror(axis)) * GRID;
        Coord { x: position.x.round(), y: position.y.round() } / GRID
    }

    /// A node's bounds, with the margin within which it lists edges.
    #[inline]
    pub fn reach(self, bounds: Rect) -> Rect {
        match self {
            Self::Upright => bounds,
            Self::Turned(_) => widen(bounds),
        }
    }

    /// Whether a node with these bounds may intersect a finite rectangle of degrees.
    #[inline]
    pub fn may_intersect(self, bounds: Rect, degrees: Rect) -> bool {
        match self {
            Self::Upright => bounds.intersects(&degrees),
            Self::Turned(axis) => {
                turn_rect(degrees, axis).intersects(&bounds)
                    && turn_rect(bounds, mirror(axis)).intersects(&degrees)
            }
        }
    }
}
