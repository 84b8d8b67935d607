//! What a prepared shape answers about distance, to a key or to a rectangle of keys. Each answer
//! depends on the shape alone, and not on what was asked before.

use std::rc::Rc;

use super::closest::{ClosestPoint, Nearest};
use super::flat::{Flat, MARGIN};
use crate::region::geodesy::{DistanceBounds, Origin};
use crate::shape::prepared::Prepared;
use crate::{Key, Rect, Region, Relation, Target};

impl Prepared {
    /// The least geodesic distance in metres to any point of the shape, or `None` if it is empty.
    /// It is at most 0.1 mm too long, and at most 0.1 µm too short.
    ///
    /// ```
    /// use geoprefix_core::{Key, shape::Prepared};
    ///
    /// let equator = Prepared::new(&"LINESTRING(0 0, 10 0)".parse()?);
    /// let key = Key::new(5.0, 1.0)?;
    /// assert_eq!(equator.distance_to(key).unwrap().round(), 110_574.0);
    /// assert_eq!(equator.closest(key), Some(Key::new(5.0, 0.0)?));
    /// assert!(equator.is_within(key, 111e3) && !equator.is_within(key, 110e3));
    /// # Ok::<(), geoprefix_core::Error>(())
    /// ```
    pub fn distance_to(&self, key: Key) -> Option<f64> {
        let (last_key, last_meters) = self.last_distance.get();
        if last_key == key && !last_meters.is_nan() {
            crate::interrupt::check();
            return Some(last_meters);
        }
        (self.edge_count() > 0).then(|| {
            let meters = self.nearest(&Origin::new(key)).map_or(0.0, |nearest| nearest.meters);
            self.last_distance.set((key, meters));
            meters
        })
    }

    /// Exactly `distance_to(key) <= meters`, without the distance unless bounds can't decide.
    pub fn is_within(&self, key: Key, meters: f64) -> bool {
        if meters.is_nan() || meters < 0.0 || self.edge_count() == 0 {
            return false;
        }
        let origin = Origin::new(key);
        match Flat::new(&origin).relate(&self.index, meters, 0.0) {
            Relation::Inside => true,
            Relation::Outside => self.encloses(key),
            Relation::Border => {
                let DistanceBounds { least, greatest } = self.distance_bounds(&origin);
                greatest <= meters
                    || (least <= meters && self.distance_to(key).is_some_and(|d| d <= meters))
            }
        }
    }

    /// The key of the shape's nearest point, which is `key` itself if the shape contains it.
    pub fn closest(&self, key: Key) -> Option<Key> {
        let origin = Origin::new(key);
        (self.edge_count() > 0).then(|| {
            self.nearest(&origin).map_or(key, |nearest| {
                nearest.polished(&origin, &self.index.edges[nearest.edge]).key()
            })
        })
    }

    /// Whether the shape has polygons and contains the key, which may then be far from any edge.
    pub(super) fn encloses(&self, key: Key) -> bool {
        self.index.has_polygons() && self.contains(key)
    }

    /// The nearest point of a shape that is not empty, or `None` if it contains the key.
    fn nearest(&self, origin: &Origin) -> Option<Nearest> {
        if self.encloses(origin.key()) {
            return None;
        }
        let nearest = ClosestPoint::by_geodesic(origin, &self.index);
        let is_on_a_line = nearest.meters < MARGIN && self.contains(origin.key());
        (!is_on_a_line).then_some(nearest)
    }

    /// Bounds on the distance to a shape that is not empty, with no geodesic.
    fn distance_bounds(&self, origin: &Origin) -> DistanceBounds {
        if self.encloses(origin.key()) {
            return DistanceBounds { least: 0.0, greatest: 0.0 };
        }
        let chord = ClosestPoint::by_chord(origin, &self.index).meters;
        let DistanceBounds { least, greatest } = DistanceBounds::of_chord(chord);
        DistanceBounds { least: (least - MARGIN).max(0.0), greatest: greatest + MARGIN }
    }

    /// `None` for an empty shape, which is at no distance from anything.
    pub fn into_target(self: Rc<Self>) -> Option<impl Target> {
        (self.edge_count() > 0).then_some(ShapeTarget(self))
    }

    /// Bounds for every key in the circle, by the triangle inequality. The shape is not empty.
    ///
    /// A chord says little about a distance of thousands of kilometres. So geodesics are measured
    /// if the chord is less sure than the circle is wide, unless its bounds already `suffice`.
    pub(super) fn distance_bounds_over(
        &self,
        circle: &Enclosure,
        suffice: impl Fn(DistanceBounds) -> bool,
    ) -> DistanceBounds {
        let spread = circle.meters + MARGIN;
        let widen = |least: f64, greatest: f64| DistanceBounds {
            least: (least - spread).max(0.0),
            greatest: greatest + spread,
        };
        let DistanceBounds { least, greatest } = self.distance_bounds(&circle.center);
        let by_chord = widen(least, greatest);
        if greatest - least <= circle.meters || suffice(by_chord) {
            return by_chord;
        }
        let meters = self.nearest(&circle.center).map_or(0.0, |nearest| nearest.meters);
        widen(meters, meters)
    }
}

/// A circle that contains a rectangle of keys.
pub(super) struct Enclosure {
    pub center: Origin,
    pub meters: f64,
}

impl Enclosure {
    pub fn of(rect: Rect) -> Self {
        let middle =
            Key::from_steps(rect.west.midpoint(rect.east), rect.south.midpoint(rect.north));
        let center = Origin::new(middle);
        Self { center, meters: center.greatest_distance(rect) }
    }
}

/// A shape that is not empty, as the target of a nearest-first search.
struct ShapeTarget(Rc<Prepared>);

impl Target for ShapeTarget {
    fn distance(&self, key: Key) -> f64 {
        self.0.distance_to(key).expect("the shape is not empty")
    }

    fn bounds(&self, key: Key) -> DistanceBounds {
        self.0.distance_bounds(&Origin::new(key))
    }

    fn least_distance(&self, rect: Rect) -> f64 {
        self.0.distance_bounds_over(&Enclosure::of(rect), |_| false).least
    }

    fn greatest_distance(&self, rect: Rect) -> f64 {
        if self.0.index.has_polygons() && self.0.relate(rect) == Relation::Inside {
            return 0.0;
        }
        self.0.distance_bounds_over(&Enclosure::of(rect), |_| false).greatest
    }
}
