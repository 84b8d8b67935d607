//! Combines polygons and makes them valid, on a grid of integers, with `i_overlay`.
//!
//! A call into that library can't be cancelled, so its work is counted first. It compares pairs of
//! edges, cuts them where they meet, and rounds each cut to the grid. Rounding bends the edges, so
//! it repeats all this on the pieces until none cross.

use std::panic::{AssertUnwindSafe, catch_unwind};

use geo::line_intersection::{LineIntersection, line_intersection};
use geo_types::{Coord, Line};
use i_overlay::core::fill_rule::FillRule;
use i_overlay::core::integer::OverlayInt;
use i_overlay::core::overlay::{IntOverlayOptions, Overlay, ShapeType};
use i_overlay::core::overlay_rule::OverlayRule;
use i_overlay::core::solver::Solver;
use i_overlay::i_float::int::point::IntPoint;

use crate::interrupt;

/// The most pieces that one call may cut its edges into.
pub(crate) const MAX_PIECES: usize = 250_000;
/// The most comparisons of two edges' bounds in one round of a call.
const MAX_COMPARISONS: usize = 100_000_000;
/// Testing whether two edges cross takes as long as this many comparisons.
const COMPARISONS_PER_TEST: usize = 32;
/// So few edges are within the limits however they lie.
const FEW_EDGES: usize = 40;
/// Above this, the library would choose a search for pairs whose work is not the one counted here.
const MANY_EDGES: usize = 30_000;
/// An edge that passes within so many grid units of a rounded crossing may be cut there too.
const REACH: f64 = 1.5;
/// Such a cut makes new crossings in its turn. This allowance for them is measured, not proved.
const PIECES_PER_CLOSE_PASS: usize = 5;

/// A ring whose first point is not repeated.
pub(crate) type Ring<I> = Vec<IntPoint<I>>;
/// A polygon. In a result, its exterior ring comes first and has a positive area.
pub(crate) type Rings<I> = Vec<Ring<I>>;

/// What becomes of a vertex at which a ring goes straight on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Collinear {
    Keep,
    Drop,
}

/// How much work a call may take.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Allowance {
    /// Whatever can be done between two checks for cancellation.
    Full,
    /// Only work in proportion to the edges, for a caller that can divide its task instead.
    Linear,
}

/// One call into the library.
#[derive(Clone, Copy)]
pub(crate) struct Operation {
    pub rule: OverlayRule,
    pub fill: FillRule,
    pub collinear: Collinear,
    pub allowance: Allowance,
}

impl Operation {
    /// Turns the subject into valid polygons.
    pub const fn filling(fill: FillRule, collinear: Collinear) -> Self {
        Self { rule: OverlayRule::Subject, fill, collinear, allowance: Allowance::Full }
    }

    /// `None` if the rings are too large or too tangled for the allowance, or for the library.
    pub fn run<I: OverlayInt>(
        self,
        subject: &[&Ring<I>],
        clip: &[&Ring<I>],
    ) -> Option<Vec<Rings<I>>> {
        is_within_limits(&[subject, clip].concat(), self.allowance).then_some(())?;
        self.run_unbounded(subject, clip)
    }

    /// The caller sees to it that the work is bounded.
    pub fn run_unbounded<I: OverlayInt>(
        self,
        subject: &[&Ring<I>],
        clip: &[&Ring<I>],
    ) -> Option<Vec<Rings<I>>> {
        interrupt::check();
        let options = match self.collinear {
            Collinear::Keep => {
                IntOverlayOptions { ogc: true, ..IntOverlayOptions::keep_all_points() }
            }
            Collinear::Drop => IntOverlayOptions::ogc(),
        };
        let edges = count_edges(subject) + count_edges(clip);
        let solver = if edges > MANY_EDGES { Solver::TREE } else { Solver::AUTO };
        let mut overlay = Overlay::new_custom(edges, options, solver);
        subject.iter().for_each(|ring| overlay.add_contour(ring, ShapeType::Subject));
        clip.iter().for_each(|ring| overlay.add_contour(ring, ShapeType::Clip));
        // No check for cancellation runs in there, so only the library's own panics are caught.
        catch_unwind(AssertUnwindSafe(|| overlay.overlay(self.rule, self.fill))).ok()
    }
}

/// Every ring of some polygons.
pub(crate) fn rings_of<I: OverlayInt>(polygons: &[Rings<I>]) -> Vec<&Ring<I>> {
    polygons.iter().flatten().collect()
}

/// The union of polygons, each of which is filled by the even-odd rule, as valid polygons. `None`
/// if they are too large or too tangled for one call.
pub(crate) fn valid_union<I: OverlayInt>(
    polygons: &[Rings<I>],
    collinear: Collinear,
) -> Option<Vec<Rings<I>>> {
    let bounded = |rings: &Rings<I>, fill| {
        Operation::filling(fill, collinear).run(&Vec::from_iter(rings), &[])
    };
    if let [only] = polygons {
        return bounded(only, FillRule::EvenOdd);
    }
    let (mut all, mut edges) = (Vec::new(), 0);
    for rings in polygons {
        for part in bounded(rings, FillRule::EvenOdd)? {
            edges += part.iter().map(Vec::len).sum::<usize>();
            all.extend(part);
        }
        if edges > MAX_PIECES {
            return None;
        }
    }
    bounded(&all, FillRule::NonZero)
}

pub(crate) fn count_edges<I: OverlayInt>(rings: &[&Ring<I>]) -> usize {
    rings.iter().map(|ring| ring.len()).sum()
}

fn is_within_limits<I: OverlayInt>(rings: &[&Ring<I>], allowance: Allowance) -> bool {
    let pieces = count_edges(rings);
    if pieces <= FEW_EDGES || pieces > MAX_PIECES {
        return pieces <= FEW_EDGES;
    }
    let ends = rings.iter().flat_map(|ring| ring.iter().zip(ring.iter().cycle().skip(1)));
    let coord = |point: &IntPoint<I>| Coord { x: point.x.to_f64(), y: point.y.to_f64() };
    let eastwards = |(a, b)| {
        let (a, b) = (coord(a), coord(b));
        if a.x <= b.x { Line::new(a, b) } else { Line::new(b, a) }
    };
    let mut edges: Vec<Line> = interrupt::checked(ends).map(eastwards).collect();
    interrupt::sort_by(&mut edges, |a, b| a.start.x.total_cmp(&b.start.x));
    let (most_pieces, most_comparisons) = match allowance {
        Allowance::Full => (MAX_PIECES, MAX_COMPARISONS),
        Allowance::Linear => {
            ((2 * pieces + 200).min(MAX_PIECES), (1000 * pieces).min(MAX_COMPARISONS))
        }
    };
    let mut work = Work { pieces, comparisons: 0, most_pieces, most_comparisons };
    work.first_round(&edges).and_then(|crossings| work.later_rounds(&edges, crossings)).is_some()
}

/// What a call would do. Each method takes edges in order of their western ends, and gives `None`
/// as soon as a limit is passed.
struct Work {
    pieces: usize,
    comparisons: usize,
    most_pieces: usize,
    most_comparisons: usize,
}

impl Work {
    fn check(&self) -> Option<()> {
        (self.pieces <= self.most_pieces && self.comparisons <= self.most_comparisons).then_some(())
    }

    /// Counts the pairs that are compared and the cuts that they make. Returns the crossings.
    fn first_round(&mut self, edges: &[Line]) -> Option<Vec<Coord>> {
        let heights = |edge: &Line| (edge.start.y.min(edge.end.y), edge.start.y.max(edge.end.y));
        let heights: Vec<_> = edges.iter().map(heights).collect();
        let mut crossings = Vec::new();
        for (index, &edge) in interrupt::checked(edges).enumerate() {
            let (later, (low, high)) = (&edges[index + 1..], heights[index]);
            let beside = &later[..later.partition_point(|other| other.start.x <= edge.end.x)];
            self.comparisons += beside.len();
            for (&other, &(bottom, top)) in beside.iter().zip(&heights[index + 1..]) {
                if (top < low) | (bottom > high) {
                    continue;
                }
                self.comparisons += COMPARISONS_PER_TEST;
                let is_end = |end| end == other.start || end == other.end;
                if is_end(edge.start) || is_end(edge.end) {
                    continue;
                }
                match line_intersection(edge, other) {
                    Some(LineIntersection::SinglePoint { intersection, is_proper: true }) => {
                        crossings.push(intersection);
                        self.pieces += 2;
                    }
                    Some(_) => self.pieces += 1,
                    None => {}
                }
            }
            self.check()?;
        }
        Some(crossings)
    }

    /// Counts a cut wherever an edge passes close to a crossing, as all do in a narrow bundle. The
    /// new pieces are compared with every edge that lies north or south of them.
    fn later_rounds(&mut self, edges: &[Line], mut crossings: Vec<Coord>) -> Option<()> {
        interrupt::sort_by(&mut crossings, |a, b| a.x.total_cmp(&b.x));
        // Each crossing is found again below, on the two edges that make it and have been cut.
        let (pieces, counted, mut close) = (self.pieces, 2 * crossings.len(), 0);
        for edge in interrupt::checked(edges) {
            let later = &crossings[crossings.partition_point(|at| at.x < edge.start.x - REACH)..];
            let beside = &later[..later.partition_point(|at| at.x <= edge.end.x + REACH)];
            let (along, middle) = (edge.delta(), (edge.start.y + edge.end.y) / 2.0);
            let margin = REACH * along.x.abs().max(along.y.abs());
            let is_close = |&&at: &&Coord| {
                let offset = at - edge.start;
                (along.x * offset.y - along.y * offset.x).abs() <= margin
                    && (at.y - middle).abs() <= along.y.abs() / 2.0 + REACH
            };
            self.comparisons += 2 * beside.len();
            close += beside.iter().filter(is_close).count();
            self.pieces = pieces + PIECES_PER_CLOSE_PASS * close.saturating_sub(counted);
            self.check()?;
        }
        Some(())
    }
}
