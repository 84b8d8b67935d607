//! Finds the nearest point of a set of edges, by branch and bound.
//!
//! The distance along one edge can have several minima, so a local method is not enough. But its
//! square has a known limit on its second derivative. Between two samples it therefore stays above
//! a parabola through them (Breiman and Cutler's method). If the parabola dips below the best
//! distance so far, its lowest point is sampled and both sides are searched. For an edge near the
//! key the parabola is almost the truth, and one sample finds the minimum.

use geo_types::Coord;

use super::flat::Flat;
use crate::interrupt::Steps;
use crate::region::geodesy::{DistanceBounds, EQUATORIAL_RADIUS, Origin, Parallel};
use crate::shape::edges::{Edge, EdgeBox, EdgeIndex, Visitor};
use crate::{Key, interrupt};

/// The geodesic that is found is at most this many metres longer than the shortest.
pub(super) const TOLERANCE: f64 = 1e-4;
/// The same for a chord. The difference leaves room to turn a chord into a geodesic.
pub(super) const CHORD_TOLERANCE: f64 = 1e-5;
/// A split leaves at least this share of an interval on each side, which bounds the recursion.
const LEAST_SHARE: f64 = 1.0 / 64.0;

/// Seen from the end of a chord of `c` metres, the geodesic leaves the chord's own direction by at
/// most `e'² c² / 12 R²` radians. This is that factor of `c²`, doubled for the terms of higher order
/// and for going round an arc in place of straight across.
const SKEW: f64 = 1.2e-3 / (EQUATORIAL_RADIUS * EQUATORIAL_RADIUS);
/// The longest chord for which that is trusted.
const LONGEST_ANCHOR: f64 = 1.5e6;
/// An edge is split at most this often in trying to rule it out by chords.
const CHORD_SPLITS: u32 = 4;

#[derive(Clone, Copy, PartialEq)]
enum Metric {
    Chord,
    Geodesic,
}

/// A point of an edge, and its distance from the key.
#[derive(Clone, Copy)]
pub(super) struct Nearest {
    pub edge: usize,
    /// From 0 at the edge's start to 1 at its end.
    fraction: f64,
    pub position: Coord,
    pub meters: f64,
}

#[derive(Clone, Copy)]
struct Sample {
    point: Nearest,
    parallel: Parallel,
}

/// The part of an edge between two samples.
struct Interval<'a> {
    ends: [&'a Sample; 2],
    /// No point of it is nearer.
    least: f64,
    /// The fraction of the edge at which the parabola is lowest, but never at an end.
    split: f64,
}

/// A point whose chord and geodesic are both known, by which chords near it bound their geodesics.
#[derive(Clone, Copy)]
struct Anchor {
    by_chord: Nearest,
    geodesic: f64,
}

impl Anchor {
    /// No geodesic to the interval is shorter. Away from the key, the geodesic grows at least as fast
    /// as the chord. Round the key, it changes by no more than the skew times the way that is gone.
    fn least_geodesic(&self, chords: &Interval) -> f64 {
        let way = |end: &Sample| {
            let Coord { x, y } = end.point.position - self.by_chord.position;
            (x.abs() + y.abs()).to_radians() * EQUATORIAL_RADIUS
        };
        let way = way(chords.ends[0]).max(way(chords.ends[1]));
        let gain = chords.least - self.by_chord.meters;
        self.geodesic + gain.min(2.0 * gain) - SKEW * self.by_chord.meters.powi(2) * way
    }
}

/// A search for the nearest point, with the best point so far.
pub(super) struct ClosestPoint<'a> {
    origin: &'a Origin,
    flat: Flat,
    metric: Metric,
    best: Nearest,
    anchor: Option<Anchor>,
    steps: Steps,
}

impl<'a> ClosestPoint<'a> {
    /// A point whose chord is the shortest, leaving out edges that are surely farther over the
    /// ground than it is. There must be an edge.
    pub fn by_chord(origin: &'a Origin, edges: &EdgeIndex) -> Nearest {
        let mut search = Self::new(origin, Metric::Chord, Nearest::NONE);
        edges.walk(&mut search);
        search.best
    }

    /// A point whose geodesic is the shortest. There must be an edge.
    pub fn by_geodesic(origin: &'a Origin, edges: &EdgeIndex) -> Nearest {
        let by_chord = Self::by_chord(origin, edges);
        let best = Nearest { meters: origin.distance_to_position(by_chord.position), ..by_chord };
        let least = DistanceBounds::of_chord(by_chord.meters - CHORD_TOLERANCE).least;
        if best.meters - least <= TOLERANCE {
            return best;
        }
        let mut search = Self::new(origin, Metric::Geodesic, best);
        search.anchor =
            (best.meters <= LONGEST_ANCHOR).then_some(Anchor { by_chord, geodesic: best.meters });
        edges.walk(&mut search);
        search.best
    }

    /// Like [`Self::by_geodesic`], for one edge.
    pub fn along(origin: &'a Origin, number: usize, edge: &Edge) -> Nearest {
        let mut search = Self::new(origin, Metric::Geodesic, Nearest::NONE);
        search.search_edge(number, edge);
        search.best
    }

    fn new(origin: &'a Origin, metric: Metric, best: Nearest) -> Self {
        Self {
            origin,
            flat: Flat::new(origin),
            metric,
            best,
            anchor: None,
            steps: Steps::default(),
        }
    }

    fn sample(&self, metric: Metric, number: usize, edge: &Edge, fraction: f64) -> Sample {
        let position = position(edge, fraction);
        let parallel = Parallel::at(position.y);
        let meters = match metric {
            Metric::Chord => {
                let lon_degrees = position.x - self.origin.position().x;
                self.origin.chord(parallel, parallel.radius, lon_degrees)
            }
            Metric::Geodesic => self.origin.distance_to_position(position),
        };
        Sample { point: Nearest { edge: number, fraction, position, meters }, parallel }
    }

    fn try_point(&mut self, number: usize, edge: &Edge, fraction: f64) -> Sample {
        self.steps.count();
        let sample = self.sample(self.metric, number, edge, fraction);
        if sample.point.meters < self.best.meters {
            self.best = sample.point;
        }
        sample
    }

    fn search_edge(&mut self, number: usize, edge: &Edge) {
        if self.metric == Metric::Geodesic {
            let [a, b] = [0.0, 1.0].map(|end| self.sample(Metric::Chord, number, edge, end));
            if self.chords_rule_out(edge, &self.interval(&a, &b), CHORD_SPLITS) {
                return;
            }
            interrupt::check();
        }
        let a = self.try_point(number, edge, 0.0);
        if !edge.is_point() {
            let b = self.try_point(number, edge, 1.0);
            self.refine(edge, &self.interval(&a, &b));
        }
    }

    /// Whether chords alone show that no geodesic to the interval is under the limit.
    fn chords_rule_out(&self, edge: &Edge, chords: &Interval, splits: u32) -> bool {
        let limit = self.limit();
        let halves_do = || {
            let [a, b] = chords.ends;
            let middle = self.sample(Metric::Chord, a.point.edge, edge, chords.split);
            let halves = [self.interval(a, &middle), self.interval(&middle, b)];
            halves.iter().all(|half| self.chords_rule_out(edge, half, splits - 1))
        };
        self.anchor.is_some_and(|anchor| anchor.least_geodesic(chords) >= limit)
            || DistanceBounds::of_chord(chords.least).least > limit
            || (self.anchor.is_some() && splits > 0 && halves_do())
    }

    fn refine(&mut self, edge: &Edge, interval: &Interval) {
        if interval.least >= self.limit() {
            return;
        }
        let [a, b] = interval.ends;
        let middle = self.try_point(a.point.edge, edge, interval.split);
        let (before, after) = (self.interval(a, &middle), self.interval(&middle, b));
        for half in if before.least <= after.least { [before, after] } else { [after, before] } {
            self.refine(edge, &half);
        }
    }

    fn interval<'s>(&self, a: &'s Sample, b: &'s Sample) -> Interval<'s> {
        let (near, far) = if a.point.meters <= b.point.meters { (a, b) } else { (b, a) };
        let (start, end) = (near.point, far.point);
        // With u running from 0 at the nearer end to 1 at the other, the parabola is
        // start² - descent u + bend u².
        let bend = self.bend(near, far);
        let descent = bend - (end.meters - start.meters) * (end.meters + start.meters);
        if descent <= 0.0 {
            let split = start.fraction + LEAST_SHARE * (end.fraction - start.fraction);
            return Interval { ends: [a, b], least: start.meters, split };
        }
        let lowest = 0.5 * descent / bend;
        Interval {
            ends: [a, b],
            least: (start.meters.powi(2) - 0.5 * descent * lowest).max(0.0).sqrt(),
            split: start.fraction + lowest.max(LEAST_SHARE) * (end.fraction - start.fraction),
        }
    }

    /// A limit on half the second derivative of the squared distance, for a point that goes from
    /// one sample to the other in unit time.
    ///
    /// For a chord that is at most `speed² + distance × acceleration`. The same holds for a
    /// geodesic, even past the antipode, since the ellipsoid's curvature is positive (Toponogov).
    ///
    /// Only the difference in longitude matters, so the key may be thought of as making the motion
    /// in longitude instead. That gives a second limit, which is far lower for a key near a pole.
    /// Without it, an edge that circles the pole would be sampled all the way round.
    fn bend(&self, a: &Sample, b: &Sample) -> f64 {
        let (from, to) = (a.point.position, b.point.position);
        let (lon, lat) = ((to.x - from.x).abs().to_radians(), (to.y - from.y).abs().to_radians());
        let crosses_equator = from.y * to.y < 0.0;
        let widest = if crosses_equator {
            EQUATORIAL_RADIUS
        } else {
            a.parallel.radius.max(b.parallel.radius)
        };
        let north = a.parallel.meridian_radius.max(b.parallel.meridian_radius) * lat;
        let (east, key_east) = (widest * lon, self.origin.parallel().radius * lon);
        let farthest = 0.5 * (a.point.meters + b.point.meters + east + north);
        // The meridian's radius changes by 1% a radian at most, which adds to the acceleration.
        let turning = 1.02 * north * lat;
        let point_moves =
            east.powi(2) + north.powi(2) + farthest * ((east + 2.0 * north) * lon + turning);
        let both_move = (key_east + north).powi(2) + farthest * (key_east * lon + turning);
        point_moves.min(both_move)
    }
}

impl Visitor for ClosestPoint<'_> {
    fn bound(&mut self, node: &EdgeBox) -> f64 {
        let chord = node.least_chord(self.origin);
        if self.metric == Metric::Chord {
            return chord;
        }
        let DistanceBounds { least, greatest } = DistanceBounds::of_chord(chord);
        if (least..=greatest).contains(&self.limit()) {
            least.max(node.least_geodesic(self.origin))
        } else {
            least
        }
    }

    fn limit(&self) -> f64 {
        self.best.meters - if self.metric == Metric::Chord { CHORD_TOLERANCE } else { TOLERANCE }
    }

    /// The edge that looks nearest on the plane goes first, and usually rules out the rest.
    fn visit(&mut self, start: usize, edges: &[Edge]) {
        let flat = self.flat;
        let squares = edges.iter().map(|edge| flat.squared(edge)).enumerate();
        let first = squares.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(i, _)| i);
        self.search_edge(start + first, &edges[first]);
        let beyond = flat.surely_beyond(match self.metric {
            Metric::Chord => DistanceBounds::of_chord(self.best.meters).greatest,
            Metric::Geodesic => self.best.meters,
        });
        for (i, edge) in edges.iter().enumerate() {
            if i != first && flat.squared(edge) <= beyond {
                self.search_edge(start + i, edge);
            }
        }
    }
}

/// The ends are exact, and rounding takes no point past a pole.
fn position(edge: &Edge, fraction: f64) -> Coord {
    let inner = edge.a + (edge.b - edge.a) * fraction;
    if fraction == 1.0 { edge.b } else { Coord { y: inner.y.clamp(-90.0, 90.0), ..inner } }
}

impl Nearest {
    const NONE: Self =
        Self { edge: 0, fraction: 0.0, position: Coord { x: 0.0, y: 0.0 }, meters: f64::INFINITY };

    pub fn key(&self) -> Key {
        Key::try_from(self.position).expect("an edge lies on the globe")
    }

    /// Slides along the edge to where the geodesic joins it squarely.
    ///
    /// The distance is flat at its minimum: from 1 km away, half a metre along the edge adds only
    /// 0.1 mm. So the place is found from the azimuth, as the root of the distance's slope, by the
    /// secant method. The first step is the one that would be right on a plane.
    pub fn polished(self, origin: &Origin, edge: &Edge) -> Self {
        const STEPS: usize = 8;
        /// GeographicLib's rounding, in metres.
        const NOISE: f64 = 3e-8;
        let span = edge.b - edge.a;
        let (mut best, mut fraction) = (self, self.fraction);
        let mut previous: Option<(f64, f64)> = None;
        for _ in 0..STEPS {
            let position = position(edge, fraction);
            let (parallel, way) = (Parallel::at(position.y), origin.way_from(position));
            if way.meters > best.meters + NOISE {
                break;
            }
            best = Self { fraction, position, meters: way.meters, ..self };
            let east = parallel.radius * span.x.to_radians();
            let north = parallel.meridian_radius * span.y.to_radians();
            let (sin, cos) = way.azimuth.to_radians().sin_cos();
            let pull = way.meters * (east * sin + north * cos);
            let stiffness = previous.map_or(east * east + north * north, |(last, last_pull)| {
                (last_pull - pull) / (fraction - last)
            });
            let next = (fraction + pull / stiffness).clamp(0.0, 1.0);
            if next.is_nan() || (next - fraction).abs() * east.hypot(north) < TOLERANCE {
                break;
            }
            (previous, fraction) = (Some((fraction, pull)), next);
        }
        best
    }
}
