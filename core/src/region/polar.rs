//! Bounds for a circle near a pole, where a box of longitudes and latitudes fits it badly.
//!
//! Seen from above the pole, a key has polar coordinates: its longitude, and its distance from the
//! Earth's axis. This projection lengthens no path, so a circle's keys lie in a flat disc of the
//! same radius.

use crate::Rect;
use crate::curve::axis::{LAT, LON};
use crate::region::geodesy::Parallel;

/// These bounds are used beyond this latitude.
const POLAR_LATITUDE: f64 = 89.0;
/// There, the distance from the axis is the cosine of the latitude times a length between these:
/// the radius of curvature in the prime vertical, at 89° and at 90°, rounded outwards.
const LEAST_NORMAL: f64 = 6_399_586.0;
const GREATEST_NORMAL: f64 = 6_399_594.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct PolarDisc {
    /// The centre's distance from the axis, in metres.
    offset: f64,
    radius: f64,
    is_north: bool,
}

impl PolarDisc {
    /// For a circle that stays within `band` degrees of `lat`. `None` unless all that is near a
    /// pole. `radius` includes a margin for rounding.
    pub fn new(lat: f64, band: f64, radius: f64) -> Option<Self> {
        (lat.abs() - band > POLAR_LATITUDE).then(|| Self {
            offset: Parallel::at(lat.abs()).radius,
            radius,
            is_north: lat > 0.0,
        })
    }

    /// How far the disc extends east and west of its centre: to its tangents through the pole.
    pub fn lon_steps(self) -> f64 {
        if self.radius >= self.offset {
            return f64::INFINITY;
        }
        (self.radius / self.offset).asin().to_degrees() / LON.step_degrees() + 1.0
    }

    /// Drops the latitudes that the disc doesn't reach in `rect`, which is `lon_steps` from the
    /// centre's meridian. The disc's chord along the nearest meridian spans those along the others.
    pub fn trim(self, rect: Rect, lon_steps: u32) -> Option<Rect> {
        let gap = f64::from(lon_steps.saturating_sub(1)) * LON.step_degrees();
        let (sin, cos) = gap.to_radians().sin_cos();
        let half_chord_squared = self.radius.powi(2) - (self.offset * sin).powi(2);
        if half_chord_squared < 0.0 {
            return None;
        }
        let (middle, half_chord) = (self.offset * cos, half_chord_squared.sqrt());
        let step_at = |from_axis: f64, normal: f64| {
            let lat = 90.0 - (from_axis.max(0.0) / normal).asin().to_degrees();
            LAT.step(if self.is_north { lat } else { -lat })
        };
        let inner = step_at(middle - half_chord, GREATEST_NORMAL);
        let outer = step_at(middle + half_chord, LEAST_NORMAL);
        let (south, north) = (inner.min(outer), inner.max(outer));
        let (south, north) = (south.saturating_sub(1), north.saturating_add(1));
        rect.intersection(Rect { south, north, ..rect })
    }
}
