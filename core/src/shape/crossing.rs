//! Orders the places where other edges intersect an edge, exactly.
//!
//! This is a floating-point filter. Each place has bounds that allow for rounding, and rational
//! arithmetic is used only to order two places whose bounds overlap. A place owns no memory, so
//! millions of them are quick to sort and to drop.

use std::cmp::Ordering;

use geo_types::Coord;
use num_rational::BigRational;

use super::edges::Edge;
use crate::interrupt;

/// A relative error of eight roundings. A determinant takes just over three (Shewchuk's bound for
/// `orient2d`), and forming each bound takes at most three. Nothing underflows, because
/// [`snap`](super::stored::snap) has removed tiny coordinates.
const MARGIN: f64 = 4.0 * f64::EPSILON;

/// Where a line crosses an edge, called the walk, strictly between the walk's ends.
///
/// Places are ordered by the ratio of the distances from the line to the walk's start and to its
/// end, which grows from zero to infinity along the walk.
#[derive(Clone, Copy)]
pub(super) struct Crossing {
    line: [Coord; 2],
    least_ratio: f64,
    greatest_ratio: f64,
}

impl Crossing {
    /// The ends of `walk` must lie strictly on opposite sides of `edge`.
    pub fn of_edge(walk: &Edge, edge: &Edge) -> Self {
        Self::of_line(walk, [edge.a, edge.b])
    }

    /// `vertex` must lie on `walk`, and be neither of its ends.
    pub fn at_vertex(walk: &Edge, vertex: Coord) -> Self {
        // A parallel through the vertex crosses any walk that does not itself run east or west.
        let step = if walk.a.y == walk.b.y { (0.0, 1.0) } else { (1.0, 0.0) };
        Self::of_line(walk, [vertex, vertex + step.into()])
    }

    fn of_line(walk: &Edge, line: [Coord; 2]) -> Self {
        let [(least_before, greatest_before), (least_after, greatest_after)] = [walk.a, walk.b]
            .map(|end| {
                let (along, to_end) = (line[1] - line[0], end - line[0]);
                let (left, right) = (along.x * to_end.y, along.y * to_end.x);
                let (size, error) = ((left - right).abs(), MARGIN * (left.abs() + right.abs()));
                ((size - error).max(0.0), size + error)
            });
        Self {
            line,
            least_ratio: least_before / greatest_after * (1.0 - MARGIN),
            greatest_ratio: greatest_before / least_after * (1.0 + MARGIN),
        }
    }

    /// Which of two places on `walk` is nearer its start.
    pub fn compare(&self, other: &Self, walk: &Edge) -> Ordering {
        if self.greatest_ratio < other.least_ratio {
            Ordering::Less
        } else if self.least_ratio > other.greatest_ratio {
            Ordering::Greater
        } else if self.line == other.line || self.line == [other.line[1], other.line[0]] {
            Ordering::Equal
        } else {
            interrupt::check();
            self.exact_ratio(walk).cmp(&other.exact_ratio(walk))
        }
    }

    /// About what share of `walk` comes before it, and where that is. The bounds are loose only where
    /// the line runs within a rounding error of the walk.
    pub fn place(&self, walk: &Edge) -> (f64, Coord) {
        let share_at = |ratio: f64| 1.0 - 1.0 / (1.0 + ratio);
        let share = share_at(self.least_ratio).midpoint(share_at(self.greatest_ratio));
        let ([a, b], near) = (self.line, walk.a + (walk.b - walk.a) * share);
        let on_line = Coord {
            x: if a.x == b.x { a.x } else { near.x },
            y: if a.y == b.y { a.y } else { near.y },
        };
        (share, [a, b].into_iter().find(|&vertex| walk.contains(vertex)).unwrap_or(on_line))
    }

    fn exact_ratio(&self, walk: &Edge) -> BigRational {
        let exact = |number| BigRational::from_float(number).expect("vertices are finite");
        let [origin, toward] = self.line;
        let from_origin = |p: Coord| (exact(p.x) - exact(origin.x), exact(p.y) - exact(origin.y));
        let (along_x, along_y) = from_origin(toward);
        let [before, after] =
            [walk.a, walk.b].map(from_origin).map(|(x, y)| &along_x * y - &along_y * x);
        -before / after
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::edges::side;
    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        /// The lines run almost along the walk, where the determinants lose most of their digits.
        #[test]
        fn the_bounds_hold_the_exact_ratio(
            ends in prop::array::uniform4(-90.0..90.0f64),
            fraction in 0.0..1.0f64,
            tilt in -16.0..0.0f64,
        ) {
            let (a, b) = (Coord::from((ends[0], ends[1])), Coord::from((ends[2], ends[3])));
            let walk = Edge { a, b, polygon: None };
            let (through, along) = (a + (b - a) * fraction, b - a + (0.0, 10f64.powf(tilt)).into());
            let line = [through - along, through + along];
            prop_assume!(side(line[0], line[1], a) * side(line[0], line[1], b) < 0);

            let crossing = Crossing::of_line(&walk, line);
            let ratio = crossing.exact_ratio(&walk);
            prop_assert!(BigRational::from_float(crossing.least_ratio).unwrap() <= ratio);
            let greatest = crossing.greatest_ratio.min(f64::MAX);
            prop_assert!(ratio <= BigRational::from_float(greatest).unwrap());
        }
    }
}
