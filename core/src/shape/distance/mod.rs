//! The geodesic distance from a key to a shape, and the keys within a distance of one.
//!
//! Three tools answer, each slower and more precise than the last:
//!
//! 1. [`flat`] treats the ground round a key as a plane. It decides most comparisons with a radius.
//! 2. [`search`] finds the shortest chord to the shape, which bounds the distance closely.
//! 3. The same search then measures geodesics. Within 15 km it needs only one.
//!
//! All three skip distant edges through the boxes of [`hierarchy`]. Only the third defines the
//! distance. The others answer only when they are sure of what it would say.

mod corridor;
mod flat;
mod hierarchy;
mod route;
mod search;
mod target;
mod window;

use std::cell::OnceCell;

pub use corridor::Corridor;
use flat::Flat;
use hierarchy::{Edges, Hierarchy};
pub use route::Route;
use search::{Nearest, Search};

use super::prepared::Prepared;
use super::value::Shape;
use crate::region::geodesy::{DistanceBounds, Origin};
use crate::{Key, Region, Relation, Result};

/// Metres by which a bound on the true distance is widened to hold for the computed one. That is
/// at most [`search::TOLERANCE`] too long, and too short only by rounding.
const MARGIN: f64 = 1e-3;

/// What a prepared shape builds the first time that it is measured. Each part depends on the shape
/// alone, so no answer depends on what was asked before.
#[derive(Default)]
pub(super) struct Measures {
    hierarchy: OnceCell<Hierarchy>,
    route: OnceCell<Box<Route>>,
}

impl Measures {
    pub fn bytes(&self) -> usize {
        self.hierarchy.get().map_or(0, Hierarchy::bytes) + self.route.get().map_or(0, |r| r.bytes())
    }
}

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
        let distance = || self.nearest(&Origin::new(key)).map_or(0.0, |nearest| nearest.meters);
        (self.edge_count() > 0).then(distance)
    }

    /// Exactly `distance_to(key) <= meters`, without the distance unless bounds can't decide.
    pub fn is_within(&self, key: Key, meters: f64) -> bool {
        if meters.is_nan() || meters < 0.0 || self.edge_count() == 0 {
            return false;
        }
        let origin = Origin::new(key);
        match Flat::new(&origin).relate(self.indexed_edges(), meters, 0.0) {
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
            self.nearest(&origin)
                .map_or(key, |nearest| nearest.polished(&origin, &self.edges()[nearest.edge]).key())
        })
    }

    /// The shape as a route. `shape` gives the shape that this was prepared from, and is called
    /// only until a route has been made.
    pub fn route(&self, shape: impl FnOnce() -> Shape) -> Result<&Route> {
        let cached = &self.measures.route;
        if let Some(route) = cached.get() {
            return Ok(route);
        }
        let route = Route::new(&shape())?;
        Ok(cached.get_or_init(|| Box::new(route)))
    }

    fn indexed_edges(&self) -> Edges<'_> {
        let all = self.edges();
        Edges { all, hierarchy: self.measures.hierarchy.get_or_init(|| Hierarchy::new(all)) }
    }

    /// Whether the shape has polygons and contains the key, which may then be far from any edge.
    fn encloses(&self, key: Key) -> bool {
        self.indexed_edges().hierarchy.has_polygons && self.contains(key)
    }

    /// The nearest point of a shape that is not empty, or `None` if it contains the key.
    fn nearest(&self, origin: &Origin) -> Option<Nearest> {
        if self.encloses(origin.key()) {
            return None;
        }
        let nearest = Search::by_geodesic(origin, self.indexed_edges());
        let is_on_a_line = nearest.meters < MARGIN && self.contains(origin.key());
        (!is_on_a_line).then_some(nearest)
    }

    /// Bounds on the distance to a shape that is not empty, with no geodesic.
    fn distance_bounds(&self, origin: &Origin) -> DistanceBounds {
        if self.encloses(origin.key()) {
            return DistanceBounds { least: 0.0, greatest: 0.0 };
        }
        let chord = Search::by_chord(origin, self.indexed_edges()).meters;
        let DistanceBounds { least, greatest } = DistanceBounds::of_chord(chord);
        DistanceBounds { least: (least - MARGIN).max(0.0), greatest: greatest + MARGIN }
    }
}
