//! Quantisation: converts degrees to steps and back, in exact arithmetic.
//!
//! A step is one of the 2^32 equal intervals of an axis, under a centimetre wide. Stored keys
//! depend on this mapping, so it must never change.

use crate::{Error, ErrorKind, Result};

/// How far past its limit a coordinate may lie and still count as rounding error.
pub(crate) const SLACK: f64 = 1e-7;

const MIDDLE: i64 = 1 << 31;

/// An axis cut into 2^32 steps of `45 / 2^shift` degrees.
#[derive(Clone, Copy)]
pub(crate) struct Axis {
    shift: u32,
}

pub(crate) const LON: Axis = Axis { shift: 29 };
pub(crate) const LAT: Axis = Axis { shift: 30 };

impl Axis {
    pub const fn step_degrees(self) -> f64 {
        45.0 / (1u64 << self.shift) as f64
    }

    /// The step that contains `degrees`; values past either end take the end step.
    pub fn step(self, degrees: f64) -> u32 {
        self.unbounded_step(degrees).clamp(0, u32::MAX.into()) as u32
    }

    /// The step that would contain `degrees` if the axis went on past its ends.
    pub fn unbounded_step(self, degrees: f64) -> i64 {
        // Scaling by a power of two is exact, and floor(floor(v) / 45) = floor(v / 45).
        let scaled = (degrees * (1u64 << self.shift) as f64).floor() as i64;
        scaled.div_euclid(45) + MIDDLE
    }

    /// The lower edge of a step, exactly. `step` may be 2^32, for the far end.
    pub fn edge(self, step: u64) -> f64 {
        (step as i64 - MIDDLE) as f64 * self.step_degrees()
    }

    /// The 7-decimal number inside a step if there is one, else its centre to 8 decimals.
    #[inline]
    pub fn position(self, step: u32) -> f64 {
        // A step is 45e7 / 2^shift = WIDTH / 2^(shift - 7) ten-millionths of a degree wide.
        const WIDTH: i64 = 3_515_625;
        let shift = self.shift - 7;
        let low = (i64::from(step) - MIDDLE) * WIDTH;
        let decimal = (low + (1 << shift) - 1) >> shift;
        let center = ((2 * low + WIDTH) * 5 + (1 << (shift - 1))) >> shift;
        let has_decimal = (decimal << shift < low + WIDTH) | (step == u32::MAX);
        let hundred_millionths = std::hint::select_unpredictable(has_decimal, decimal * 10, center);
        hundred_millionths as f64 / 1e8
    }
}

pub(crate) fn check_finite(name: &str, value: f64) -> Result<()> {
    if value.is_finite() {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::OutOfRange,
        format!("{name} {value} is not a finite number"),
        "Use NULL for a location that is unknown.",
    ))
}

pub(crate) const PROJECTED_HINT: &str =
    "These look like projected coordinates. Convert them to degrees on WGS84 (EPSG:4326) first.";

pub(crate) fn check_lon_lat(lon: f64, lat: f64) -> Result<()> {
    check_finite("longitude", lon)?;
    check_finite("latitude", lat)?;
    if lat.abs() <= 90.0 + SLACK {
        return Ok(());
    }
    let hint = if lon.abs() <= 90.0 && lat.abs() <= 360.0 {
        format!("Longitude comes first. If the two are swapped, write ({lat:?},{lon:?}).")
    } else if lon.abs() > 360.0 || lat.abs() > 360.0 {
        PROJECTED_HINT.into()
    } else {
        "A latitude lies between -90 and 90 degrees.".into()
    };
    Err(Error::new(ErrorKind::OutOfRange, format!("latitude {lat:?} is out of range"), hint))
}
