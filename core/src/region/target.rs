//! What a nearest-first search measures from: a point or a shape.

use crate::region::geodesy::{DistanceBounds, Origin, distance};
use crate::{Key, Rect};

/// Something that every key has a distance from, in metres.
///
/// The bounds must hold for exactly what [`Self::distance`] returns, rounding included, since
/// rows come out in the order of that number.
///
/// ```
/// use geoprefix_core::{Key, Target, region::geodesy::Origin};
///
/// let (berlin, paris) = (Origin::new(Key::new(13.4, 52.5)?), Key::new(2.35, 48.85)?);
/// let bounds = Target::bounds(&berlin, paris);
/// assert!((bounds.least..=bounds.greatest).contains(&berlin.distance(paris)));
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
pub trait Target {
    /// The exact distance, as SQL's `<->` gives it.
    fn distance(&self, key: Key) -> f64;

    /// Bounds on the distance that are cheaper than it, and close enough to order most keys.
    fn bounds(&self, key: Key) -> DistanceBounds;

    /// No key of `rect` is nearer.
    fn least_distance(&self, rect: Rect) -> f64;

    /// No key of `rect` is farther.
    fn greatest_distance(&self, rect: Rect) -> f64;

    /// The target, if it is one point on the ellipsoid. A search can then inline its bounds.
    fn as_point(&self) -> Option<&Origin> {
        None
    }

    /// The key of a target that is one point. A search can then start beside it.
    fn center(&self) -> Option<Key> {
        self.as_point().map(Origin::key)
    }

    /// No key outside `rect`, which contains [`Self::center`], is nearer.
    fn least_distance_out_of(&self, rect: Rect) -> f64 {
        self.as_point().map_or(0.0, |origin| Origin::least_distance_out_of(origin, rect))
    }
}

impl Target for Origin {
    fn distance(&self, key: Key) -> f64 {
        distance(self.key(), key)
    }

    fn bounds(&self, key: Key) -> DistanceBounds {
        Self::bounds(self, key)
    }

    fn least_distance(&self, rect: Rect) -> f64 {
        Self::least_distance(self, rect)
    }

    fn greatest_distance(&self, rect: Rect) -> f64 {
        Self::greatest_distance(self, rect)
    }

    fn as_point(&self) -> Option<&Origin> {
        Some(self)
    }
}
