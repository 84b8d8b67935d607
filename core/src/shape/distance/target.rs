//! A shape as the target of a nearest-first search.

use std::rc::Rc;

use crate::region::geodesy::{DistanceBounds, Origin};
use crate::shape::prepared::Prepared;
use crate::{Key, Rect, Region, Relation, Target};

/// A circle that holds a rectangle of keys.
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

impl Prepared {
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
        let spread = circle.meters + super::MARGIN;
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

/// A shape that is not empty.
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
        if self.0.indexed_edges().hierarchy.has_polygons && self.0.relate(rect) == Relation::Inside
        {
            return 0.0;
        }
        self.0.distance_bounds_over(&Enclosure::of(rect), |_| false).greatest
    }
}
