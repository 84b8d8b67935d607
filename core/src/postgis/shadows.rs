//! Where PostGIS can be wrong about a point in a `geography` polygon, however far it is from an edge.
//!
//! PostGIS counts the edges that cross an arc from the point to a place outside the polygon's box.
//! `edge_intersects` can miss a crossing that is within a tenth of a millimetre of a vertex, or on an
//! edge that runs along the arc. So with a lamp at the outside place, the points at risk are those in
//! the thin shadows of such vertices and edges. Their keys are too close to tell.
//!
//! The shadows go on round the earth, but we follow them only through the box that PostGIS's own
//! index searches. Beyond that, PostGIS finds such points in a full scan and not with its index.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use geo_types::{Coord, Polygon};

use super::ewkb::Parts;
use super::space_box::{PLACE_ERROR, SpaceBox, Vector, arcs, outside_places};
use super::space_box::{chord, cross, direction, dot, minus, unit};
use crate::region::Circle;
use crate::region::geodesy::DistanceBounds;
use crate::{Key, Rect, Region, Relation, Target, interrupt};

/// Radians from a point to its key's position: 10.8 mm.
const KEY_ERROR: f64 = 1.7e-9;
/// Metres. No radius of curvature of WGS84 is longer.
const LONGEST_RADIUS: f64 = 6.4e6;
/// Radians, about 170 m. From 2.83e-5, `point_in_cone` asks whether a crossing is on an edge by
/// comparing cosines. For a shorter edge it compares directions, which is exact enough.
const COSINE_EDGE: f64 = 2.7e-5;
/// Those cosines are good to 1e-15, which misplaces an edge's end by this divided by its length.
const COSINE_ERROR: f64 = 2e-15;
/// Radians. PostGIS 3.3 ignores an edge at under 3.2e-7 to the arc, and 3.6 one at under 4.5e-8.
const PARALLEL: f64 = 4e-7;
/// Radians. It covers our doubt about the lamp, and the 5e-14 within which a vertex is on the arc.
const TOUCHING: f64 = 3.0 * PLACE_ERROR;
/// With more lamps than this, PostGIS tests a point about as quickly as we would.
const MOST_LAMPS: usize = 256;

/// An outside place, and the bearings from it that lie in a shadow.
struct Lamp {
    /// The directions of bearings 0 and π/2.
    axes: [Vector; 2],
    /// In order and apart. Those past ±π/2 are repeated a turn away, so that no search wraps round.
    shadows: Vec<(f64, f64)>,
}

impl Lamp {
    fn new(place: Vector, polygons: &[Polygon]) -> Self {
        let across =
            unit(cross(place, if place[2].abs() < 0.5 { [0., 0., 1.] } else { [1., 0., 0.] }));
        let mut lamp = Self { axes: [across, cross(place, across)], shadows: Vec::new() };
        let mut shadows = Vec::new();
        let mut add = |(bearing, spread): (f64, f64)| {
            let turns = [-TAU, 0.0, TAU].into_iter().map(|turn| bearing + turn);
            let in_reach = turns.filter(|bearing| bearing.abs() - spread <= PI + FRAC_PI_2);
            shadows.extend(in_reach.map(|bearing| (bearing - spread, bearing + spread)));
        };
        for (a, b) in arcs(polygons) {
            let length = chord(a, b);
            if length > COSINE_EDGE {
                add(lamp.view(a, COSINE_ERROR / length + TOUCHING));
                add(lamp.view(b, COSINE_ERROR / length + TOUCHING));
            }
            if dot(cross(a, minus(b, a)), place).abs() <= PARALLEL * length + TOUCHING {
                let ((from, first), (to, second)) =
                    (lamp.view(a, TOUCHING), lamp.view(b, TOUCHING));
                let turn = (to - from).abs();
                add((from, turn.min(TAU - turn) + first + second));
            }
        }
        shadows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        for (from, to) in interrupt::checked(shadows) {
            match lamp.shadows.last_mut() {
                Some(last) if from <= last.1 => last.1 = last.1.max(to),
                _ => lamp.shadows.push((from, to)),
            }
        }
        lamp
    }

    /// The bearing of a disc's centre, and how far to either side its points can be.
    #[inline]
    fn view(&self, center: Vector, radius: f64) -> (f64, f64) {
        let [x, y] = self.axes.map(|axis| dot(axis, center));
        let sine = radius / (x * x + y * y).sqrt();
        (y.atan2(x), if sine < 1.0 { sine.asin() } else { PI })
    }

    #[inline]
    fn shades(&self, center: Vector, radius: f64) -> bool {
        let (bearing, spread) = self.view(center, radius);
        let next = self.shadows.partition_point(|shadow| shadow.1 < bearing - spread);
        self.shadows.get(next).is_some_and(|shadow| shadow.0 <= bearing + spread)
    }
}

/// The keys in shadow.
pub(super) struct Shadows {
    /// The box that PostGIS's index searches, and a circle round it.
    searched: SpaceBox,
    circle: Circle,
    /// `None` puts all of the box in shadow.
    lamps: Option<Vec<Lamp>>,
}

impl Shadows {
    /// For a search within `meters` of the operand's polygons, which lie round `center`.
    pub fn new(parts: &Parts, center: Coord, meters: f64) -> Option<Self> {
        let polygons = &parts.polygons[..];
        let boxes = polygons.iter().map(|polygon| SpaceBox::of_edges(polygon).of_polygon());
        let boxes: Vec<_> = interrupt::checked(boxes).collect();
        let whole = boxes.iter().copied().reduce(|a, b| [a[0].hull(b[0]), a[1].hull(b[1])])?;
        let whole = whole.map(SpaceBox::stored);
        // The whole value is tested from its stored box, and a member from a box worked out afresh.
        let members = boxes.into_iter().zip(polygons.chunks(1)).filter(|_| parts.has_members);
        let lamps = lamps(std::iter::once((whole, polygons)).chain(members));
        // `geography_expand` adds 1% to the distance. A metre more covers rounding to floats.
        let searched = whole[1].grown(((1.02 * meters + 1.0) / LONGEST_RADIUS).min(2.0));
        let chords = (0..8).map(|i| chord(direction(center), searched.corner(i)));
        let radians = 2.0 * (0.5 * chords.fold(0.0, f64::max)).min(1.0).asin();
        let circle = Circle::new(center.try_into().ok()?, radians * LONGEST_RADIUS + 1.0)?;
        Some(Self { searched, circle, lamps })
    }

    /// Puts all of the box in shadow.
    pub fn everywhere(self) -> Self {
        Self { lamps: None, ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.lamps.as_ref().is_some_and(Vec::is_empty)
    }

    fn contains(&self, key: Key) -> bool {
        self.shades(key.position(), KEY_ERROR) && self.circle.contains(key)
    }

    #[inline]
    fn shades(&self, center: Coord, radius: f64) -> bool {
        let center = direction(center);
        let any_shades = |lamps: &Vec<Lamp>| lamps.iter().any(|lamp| lamp.shades(center, radius));
        self.searched.grown(radius).contains(center) && self.lamps.as_ref().is_none_or(any_shades)
    }

    /// False only if no key of the rectangle is in shadow.
    fn may_shade(&self, rect: Rect) -> bool {
        self.circle.trim(rect).is_some_and(|rect| {
            let degrees = rect.positions();
            let widest = 0f64.clamp(degrees.min().y, degrees.max().y).to_radians().cos();
            let radius = 0.5 * (degrees.width() * widest).hypot(degrees.height()).to_radians();
            self.shades(degrees.center(), radius + KEY_ERROR + TOUCHING)
        })
    }
}

/// The lamps that cast any shadow. `None` if there are too many, or one can't be placed.
fn lamps<'a>(tests: impl Iterator<Item = ([SpaceBox; 2], &'a [Polygon])>) -> Option<Vec<Lamp>> {
    let mut lamps = Vec::new();
    for (boxes, polygons) in tests {
        interrupt::check();
        let all = outside_places(boxes)?.into_iter().map(|place| Lamp::new(place, polygons));
        lamps.extend(all.filter(|lamp| !lamp.shadows.is_empty()));
        (lamps.len() <= MOST_LAMPS).then_some(())?;
    }
    Some(lamps)
}

/// A region in which the keys in shadow are `Border`, or a target from which they are at no distance.
pub(super) struct Shadowed<T: ?Sized>(pub Shadows, pub Box<T>);

impl Region for Shadowed<dyn Region> {
    fn contains(&self, key: Key) -> bool {
        self.test(key) != Relation::Outside
    }

    fn test(&self, key: Key) -> Relation {
        if self.0.contains(key) { Relation::Border } else { self.1.test(key) }
    }

    fn relate(&self, rect: Rect) -> Relation {
        if self.0.may_shade(rect) { Relation::Border } else { self.1.relate(rect) }
    }

    fn trim(&self, rect: Rect) -> Option<Rect> {
        let shaded = self.0.circle.trim(rect).filter(|_| self.0.may_shade(rect));
        shaded.into_iter().chain(self.1.trim(rect)).reduce(Rect::hull)
    }
}

impl Target for Shadowed<dyn Target> {
    fn distance(&self, key: Key) -> f64 {
        if self.0.contains(key) { 0.0 } else { self.1.distance(key) }
    }

    fn bounds(&self, key: Key) -> DistanceBounds {
        let zero = DistanceBounds { least: 0.0, greatest: 0.0 };
        if self.0.contains(key) { zero } else { self.1.bounds(key) }
    }

    fn least_distance(&self, rect: Rect) -> f64 {
        if self.0.may_shade(rect) { 0.0 } else { self.1.least_distance(rect) }
    }

    fn greatest_distance(&self, rect: Rect) -> f64 {
        self.1.greatest_distance(rect)
    }
}
