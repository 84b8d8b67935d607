//! Chooses how to split a node of the [quadtree](super::index) of edges.
//!
//! Quarters suit short edges. Long edges side by side would each be copied into two quarters at
//! every level, so their node is cut only between them, into halves.

use geo_types::{Coord, Rect};

use super::edge::Edge;

#[derive(Clone, Copy)]
pub enum Cut {
    Quarters,
    WestAndEast,
    SouthAndNorth,
}

impl Cut {
    /// `edges` are the `count` edges that intersect `bounds`.
    pub fn choose(bounds: Rect, edges: impl Iterator<Item = Edge>, count: usize) -> Self {
        let (min, max) = (bounds.min(), bounds.max());
        let clamp = |p: Coord| Coord { x: p.x.clamp(min.x, max.x), y: p.y.clamp(min.y, max.y) };
        let travel = edges.fold(Coord::zero(), |sum: Coord, edge| {
            let along = clamp(edge.b) - clamp(edge.a);
            sum + Coord { x: along.x.abs(), y: along.y.abs() }
        });
        // How many edges a line at a random x, or at a random y, would cut.
        let at_x = travel.x / bounds.width().max(f64::MIN_POSITIVE);
        let at_y = travel.y / bounds.height().max(f64::MIN_POSITIVE);
        let many = (count as f64 / 8.0).max(3.0);
        if at_x > many.max(2.0 * at_y) {
            Self::SouthAndNorth
        } else if at_y > many.max(2.0 * at_x) {
            Self::WestAndEast
        } else {
            Self::Quarters
        }
    }

    /// The parts of `bounds`, from west to east and then from south to north.
    pub fn parts(self, bounds: Rect) -> impl Iterator<Item = Rect> {
        let (min, middle, max) = (bounds.min(), bounds.center(), bounds.max());
        let spans = |is_cut: bool, low: f64, middle: f64, high: f64| {
            let first = (low, if is_cut { middle } else { high });
            std::iter::once(first).chain(is_cut.then_some((middle, high)))
        };
        let (cuts_x, cuts_y) =
            (!matches!(self, Self::SouthAndNorth), !matches!(self, Self::WestAndEast));
        spans(cuts_y, min.y, middle.y, max.y).flat_map(move |(south, north)| {
            spans(cuts_x, min.x, middle.x, max.x)
                .map(move |(west, east)| Rect::new((west, south), (east, north)))
        })
    }

    /// Which of the parts has `point`. `middle` is the centre of the bounds that were cut.
    #[inline]
    pub fn part_with(self, point: Coord, middle: Coord) -> usize {
        let (east, north) = (usize::from(point.x >= middle.x), usize::from(point.y >= middle.y));
        // A table, since a branch here would be hard to predict.
        const PARTS: [[u8; 4]; 3] = [[0, 1, 2, 3], [0, 1, 0, 1], [0, 0, 1, 1]];
        PARTS[self as usize][east + 2 * north].into()
    }
}
