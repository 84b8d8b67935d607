//! The least distance between two shapes.
//!
//! Two geodesics that don't cross come closest at an end of one of them. Our edges are not geodesics,
//! but short enough pieces of them nearly are. So each shape is searched for its place that is nearest to
//! the other, and an edge is halved until it is that short or can't come nearer than the best so far.

use geo_types::Coord;

use super::closest::{CHORD_TOLERANCE, ClosestPoint};
use crate::interrupt;
use crate::region::geodesy::{DistanceBounds, Origin, Parallel};
use crate::shape::edges::{Edge, EdgeBox, EdgeIndex, Visitor};
use crate::shape::edit::greatest_gap;
use crate::shape::integral::edge_length;
use crate::shape::prepared::Prepared;

/// Metres by which a place may be nearer than the best, and still be passed over.
const TOLERANCE: f64 = 5e-4;
/// Metres by which a piece may stray from its geodesic. The result errs by three times this.
const STRAIGHT: f64 = 2e-4;
/// More than the result's error.
const DOUBT: f64 = 2e-3;
/// An edge that spans more longitude may be far from the shortest way between its ends.
const WIDEST_EDGE: f64 = 90.0;

impl Prepared {
    /// The least geodesic distance in metres between the two, to a millimetre. `None` if either is empty.
    ///
    /// ```
    /// use geoprefix_core::shape::Prepared;
    ///
    /// let west = Prepared::new(&"LINESTRING(178 -1, 179.5 0)".parse()?);
    /// let east = Prepared::new(&"LINESTRING(-179.5 -5, -179.5 5)".parse()?);
    /// assert_eq!(west.separation(&east).unwrap().round(), 111_319.0);
    /// assert!(west.is_near(&east, 112e3) && !west.is_near(&east, 111e3));
    /// # Ok::<(), geoprefix_core::Error>(())
    /// ```
    pub fn separation(&self, other: &Self) -> Option<f64> {
        (self.edge_count() > 0 && other.edge_count() > 0)
            .then(|| self.approach(other, f64::INFINITY, 0.0))
    }

    /// Exactly `separation(other) <= meters`, but it stops as soon as that is sure.
    pub fn is_near(&self, other: &Self, meters: f64) -> bool {
        if meters.is_nan() || meters < 0.0 || self.edge_count() == 0 || other.edge_count() == 0 {
            return false;
        }
        let (near, far) = (meters - DOUBT, meters + DOUBT);
        let found = self.approach(other, far, near);
        found <= near || (found < far && self.approach(other, f64::INFINITY, 0.0) <= meters)
    }

    /// The separation, or `far` if that is less, or else any distance up to `near` that it comes upon.
    fn approach(&self, other: &Self, far: f64, near: f64) -> f64 {
        if self.intersects(other) {
            return 0.0;
        }
        // A fixed order makes the result symmetric.
        let rank = |shape: &Self| {
            let Edge { a, b, .. } = shape.index.edges[0];
            (shape.edge_count(), [a.x, a.y, b.x, b.y].map(f64::to_bits))
        };
        let (small, large) = if rank(self) <= rank(other) { (self, other) } else { (other, self) };
        // Edges along parallels are equally far apart all the way, so halving them would rule out
        // nothing. But no two places are nearer than their parallels are.
        let (a, b) = (self.index.bounds(), other.index.bounds());
        let (south, north) = (a.max().y.min(b.max().y), a.min().y.max(b.min().y));
        let near = if south < north {
            let [from, to] = [south, north].map(|y| Coord { x: 0.0, y });
            near.max(Origin::at(from).distance_to_position(to) + TOLERANCE)
        } else {
            near
        };
        let mut search = Approach { other: &large.index, best: far, near };
        small.index.walk(&mut search);
        if small.has_dimension(1) || small.has_dimension(2) {
            search.other = &small.index;
            large.index.walk(&mut search);
        }
        search.best
    }
}

/// A search of one shape's edges for the place that is nearest to the other's.
struct Approach<'a> {
    other: &'a EdgeIndex,
    best: f64,
    near: f64,
}

/// A place, and metres that its distance is not under.
type Sample = (Coord, f64);

impl Approach<'_> {
    fn by_chord(&self, origin: &Origin) -> DistanceBounds {
        DistanceBounds::of_chord(
            ClosestPoint::by_chord(origin, self.other).meters - CHORD_TOLERANCE,
        )
    }

    fn sample(&mut self, place: Coord) -> Sample {
        interrupt::check();
        let origin = Origin::at(place);
        let least = self.by_chord(&origin).least.max(0.0);
        if least >= self.best - TOLERANCE / 2.0 {
            return (place, least);
        }
        let meters = ClosestPoint::by_geodesic(&origin, self.other).meters;
        self.best = self.best.min(meters);
        (place, meters)
    }

    /// Along a geodesic of length `L`, the squared distance stays above the parabola that goes through
    /// its ends' and bends by `L²`, since the ellipsoid's curvature is positive (Toponogov).
    fn search_between(&mut self, from: Sample, to: Sample) {
        let (a, b) = (from.0, to.0);
        let gap = if (b.x - a.x).abs() > WIDEST_EDGE { f64::INFINITY } else { greatest_gap(a, b) };
        if gap <= STRAIGHT {
            return;
        }
        let (near, far) = (from.1.min(to.1), from.1.max(to.1));
        let bend = edge_length(a, b).powi(2);
        let descent = (bend - (far - near) * (far + near)).max(0.0);
        let dip = if descent > 0.0 { descent * descent / (4.0 * bend) } else { 0.0 };
        if (near * near - dip).max(0.0).sqrt() - gap < self.limit() {
            let middle = self.sample((a + b) / 2.0);
            let (nearer, farther) = if from.1 <= to.1 { (from, to) } else { (to, from) };
            self.search_between(nearer, middle);
            self.search_between(middle, farther);
        }
    }
}

impl Visitor for Approach<'_> {
    /// No place in the box is farther from its middle than the straight way to a corner can be.
    fn bound(&mut self, node: &EdgeBox) -> f64 {
        interrupt::check();
        let (min, max) = (node.bounds.min(), node.bounds.max());
        let east = Parallel::at(0_f64.clamp(min.y, max.y)).radius * (max.x - min.x);
        let north = Parallel::at(90.0).meridian_radius * (max.y - min.y);
        let (origin, spread) =
            (Origin::at(node.bounds.center()), east.hypot(north).to_radians() / 2.0);
        let DistanceBounds { least, greatest } = self.by_chord(&origin);
        // A chord says little about a distance of thousands of kilometres.
        if greatest - least > spread && (least..=greatest).contains(&(self.limit() + spread)) {
            return ClosestPoint::by_geodesic(&origin, self.other).meters - spread;
        }
        least - spread
    }

    fn limit(&self) -> f64 {
        if self.best <= self.near { f64::NEG_INFINITY } else { self.best - TOLERANCE }
    }

    fn visit(&mut self, _: usize, edges: &[Edge]) {
        let mut samples: Vec<[Sample; 2]> = Vec::with_capacity(edges.len());
        for edge in edges {
            let known = samples.last().map(|ends| ends[1]).filter(|last| last.0 == edge.a);
            let from = known.unwrap_or_else(|| self.sample(edge.a));
            samples.push([from, if edge.is_point() { from } else { self.sample(edge.b) }]);
        }
        samples.into_iter().for_each(|[from, to]| self.search_between(from, to));
    }
}
