//! Relates the distance of a key to the distance that PostGIS gives for the point behind it.

use crate::Target;
use crate::region::geodesy::DistanceBounds;

/// What a nearest-first search needs to give rows in PostGIS's order.
pub struct Ordering {
    pub target: Box<dyn Target>,
    pub slack: Slack,
}

/// How far PostGIS's distance can be from ours.
#[derive(Clone, Copy, Debug)]
pub struct Slack {
    /// Metres by which our distance may be too long or too short.
    pub(super) meters: f64,
    /// The least and the greatest number of PostGIS's units to one of our metres.
    pub(super) stretch: (f64, f64),
    /// Of a distance of more metres than this, we know only that it is at least this.
    pub(super) horizon: f64,
    /// Whether a distance of zero may stand for any distance, as it does in a polygon's shadows.
    pub(super) doubts_zero: bool,
}

impl Slack {
    /// From bounds on the target's distance to a key, to bounds on the number that PostGIS returns
    /// for any point with that key. The new `least` never falls as the old one rises.
    #[inline]
    pub fn widen(&self, bounds: DistanceBounds) -> DistanceBounds {
        let is_unbounded = self.doubts_zero && bounds.least <= 0.0;
        let greatest = if is_unbounded { f64::INFINITY } else { bounds.greatest };
        DistanceBounds {
            least: (bounds.least.min(self.horizon) - self.meters).max(0.0) * self.stretch.0,
            greatest: (greatest + self.meters) * self.stretch.1,
        }
    }

    /// Up to this distance of ours, PostGIS's is less than `limit`.
    pub(super) fn surely_under(&self, limit: f64) -> f64 {
        limit / self.stretch.1 - self.meters
    }

    /// Past this distance of ours, PostGIS's is more than `limit`.
    pub(super) fn surely_over(&self, limit: f64) -> f64 {
        let meters = limit / self.stretch.0 + self.meters;
        if meters > self.horizon { f64::INFINITY } else { meters }
    }
}
