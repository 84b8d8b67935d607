//! Corridors: the region of a search along a route or round a zone.

use std::rc::Rc;

use super::flat::Flat;
use super::target::Enclosure;
use super::window;
use crate::region::geodesy::DistanceBounds;
use crate::shape::prepared::Prepared;
use crate::{Key, Rect, Region, Relation};

/// The keys within a geodesic distance of a shape.
///
/// ```
/// use geoprefix_core::shape::{Corridor, Prepared};
/// use geoprefix_core::{Key, Region};
///
/// let road = Prepared::new(&"LINESTRING(179 0, 180 0)".parse()?);
/// let corridor = Corridor::new(road.into(), 2000.0).unwrap();
/// assert!(corridor.contains(Key::new(-179.99, 0.0)?)); // 1.1 km away, across the antimeridian
/// assert!(!corridor.contains(Key::new(179.5, 0.1)?));
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
pub struct Corridor {
    shape: Rc<Prepared>,
    meters: f64,
}

impl Corridor {
    /// `None` for an empty shape, or a negative or NaN radius, which match no key.
    pub fn new(shape: Rc<Prepared>, meters: f64) -> Option<Self> {
        (meters >= 0.0 && shape.edge_count() > 0).then_some(Self { shape, meters })
    }

    /// For where the plane is too distorted to decide: near a pole, or over a long way.
    fn relate_on_the_globe(&self, rect: Rect, circle: &Enclosure) -> Relation {
        if circle.meters > self.meters {
            return self.trim(rect).map_or(Relation::Outside, |_| Relation::Border);
        }
        let relation = |bounds: DistanceBounds| {
            if bounds.least > self.meters {
                Relation::Outside
            } else if bounds.greatest <= self.meters {
                Relation::Inside
            } else {
                Relation::Border
            }
        };
        let decide = |bounds| relation(bounds) != Relation::Border;
        relation(self.shape.distance_bounds_over(circle, decide))
    }
}

impl Region for Corridor {
    #[inline]
    fn contains(&self, key: Key) -> bool {
        self.shape.is_within(key, self.meters)
    }

    fn relate(&self, rect: Rect) -> Relation {
        let circle = Enclosure::of(rect);
        let flat = Flat::new(&circle.center);
        let by_edges = flat.relate(self.shape.indexed_edges(), self.meters, circle.meters);
        if by_edges != Relation::Inside && self.shape.encloses(circle.center.key()) {
            // With no edge near it, the rectangle is on the same side of them all as its centre.
            let is_inside = by_edges == Relation::Outside
                || circle.meters + super::MARGIN <= self.meters
                || self.shape.relate(rect) == Relation::Inside;
            if is_inside { Relation::Inside } else { Relation::Border }
        } else if by_edges == Relation::Border
            && flat.error(self.meters + circle.meters) > 0.25 * circle.meters
        {
            self.relate_on_the_globe(rect, &circle)
        } else {
            by_edges
        }
    }

    fn trim(&self, rect: Rect) -> Option<Rect> {
        window::trim(&self.shape, self.meters, rect)
    }
}
