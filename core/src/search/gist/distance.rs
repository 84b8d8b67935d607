//! A lower bound on the distance from a key to whatever an envelope holds, with no trigonometry.

use super::envelope::Envelope;
use crate::Key;
use crate::curve::axis::{LAT, LON};
use crate::region::geodesy::{EQUATORIAL_RADIUS, LEAST_CURVATURE_RADIUS, POLAR_RADIUS, Parallel};

/// Metres taken off the bound. A computed distance is at most a micrometre under the true one.
const ROUNDING: f64 = 1e-4;

const LON_RADIANS: f64 = LON.step_degrees().to_radians();
const LAT_RADIANS: f64 = LAT.step_degrees().to_radians();

/// 11.25° in longitude steps. For a smaller angle θ, `2 sin(θ / 2)` is at least `NEAR_SINE` times θ.
const NEAR: u32 = 1 << 27;
const NEAR_SINE: f64 = 0.998;

/// Measures from one key to many envelopes. Nearby, the bound is within 2% of the distance
/// to the envelope.
#[derive(Clone, Copy, Debug)]
pub struct DistanceBound {
    x: u32,
    y: u32,
    /// The radius of the key's parallel.
    radius: f64,
    /// At most `4 r sin²(Δλ / 2)` for each squared step of a small `Δλ`.
    near_spread: f64,
}

impl DistanceBound {
    pub fn new(from: Key) -> Self {
        let (x, y) = from.steps();
        let radius = Parallel::at(from.position().y).radius;
        Self { x, y, radius, near_spread: radius * (NEAR_SINE * LON_RADIANS).powi(2) }
    }

    /// No shape under this key is nearer. It is infinite for an empty envelope. It never panics.
    ///
    /// The chord between parallels of radii `r` and `r'` has the square `m² + 4 r r' sin²(Δλ / 2)`,
    /// where `m` is the chord along a meridian, which curves no more tightly than a circle of the
    /// least radius. Each factor is given a value that it can't be under.
    /// Counting whole steps overstates a gap by less than the margin of a shape's envelope.
    #[inline]
    pub fn to(&self, key: Envelope) -> f64 {
        if key.is_empty() {
            return f64::INFINITY;
        }
        let lon_gap = key.longitudes.gap(self.x);
        let lat_gap = key.south.saturating_sub(self.y).max(self.y.saturating_sub(key.north));
        let meters = if lon_gap.max(lat_gap / 2) < NEAR {
            let meridian = f64::from(lat_gap) * (LEAST_CURVATURE_RADIUS * NEAR_SINE * LAT_RADIANS);
            let spread = f64::from(lon_gap).powi(2) * self.near_spread;
            self.squared_chord(meridian, spread).sqrt()
        } else {
            self.far(key, lon_gap, lat_gap)
        };
        greater(meters - ROUNDING, 0.0)
    }

    /// The least square of the chord, if `m` is at least `meridian` and `4 r sin²(Δλ / 2)` is at
    /// least `spread`. It uses only that `r'` is at least `r - m`, so it suits a box of any height.
    #[inline]
    fn squared_chord(&self, meridian: f64, spread: f64) -> f64 {
        // This `m` makes the sum least.
        let best = if 0.5 * spread < self.radius { 0.5 * spread } else { self.radius };
        let m = greater(meridian, best);
        m * m + spread * greater(self.radius - m, 0.0)
    }

    #[inline]
    fn far(&self, key: Envelope, lon_gap: u32, lat_gap: u32) -> f64 {
        let half_sine = |steps, radians: f64| least_sine(f64::from(steps) * (0.5 * radians));
        let meridian = 2.0 * LEAST_CURVATURE_RADIUS * half_sine(lat_gap, LAT_RADIANS);
        let spread = 4.0 * self.radius * half_sine(lon_gap, LON_RADIANS).powi(2);
        // In a low box, `r'` is better bounded by the parallel that is nearest to a pole.
        let from_pole = f64::from(key.south.min(u32::MAX - key.north)) * LAT_RADIANS;
        let low = meridian * meridian + spread * (EQUATORIAL_RADIUS * least_sine(from_pole));
        let squared = greater(low, self.squared_chord(meridian, spread));

        // Squeezing the ellipsoid into the unit sphere shows that a geodesic is at least
        // `2 b asin(h)` long, for `h = chord / 2a`. The arcsine's series has only positive terms.
        let h2 = squared * (0.25 / (EQUATORIAL_RADIUS * EQUATORIAL_RADIUS));
        let arc = POLAR_RADIUS / EQUATORIAL_RADIUS * (1.0 + h2 * (1.0 / 6.0 + h2 * (3.0 / 40.0)));
        squared.sqrt() * greater(arc, 1.0)
    }
}

/// Quicker than [`f64::max`], which has to allow for NaN.
#[inline]
fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// At most the sine of an angle from 0 to π/2, and within 0.02% of it. The series alternates, and
/// this stops after a negative term.
#[inline]
fn least_sine(angle: f64) -> f64 {
    let square = angle * angle;
    let (first, rest) = (1.0 - square * (1.0 / 6.0), 1.0 / 120.0 - square * (1.0 / 5040.0));
    angle * (first + square * square * rest)
}
