//! Longitudes wrap round: 190° is the same meridian as -170°. All that arithmetic is here.
//!
//! A shape keeps its longitudes as they were written, so that a line from 179° to 181° is short.
//! Code that compares it with a place on the map moves one of them by whole turns of 360°. In steps,
//! a turn is 2^32, so [`Longitudes`] has only to let its integers wrap.

/// Once round the globe, in degrees.
pub(crate) const TURN: f64 = 360.0;

/// Moves a longitude by a multiple of 360°. One written with 7 decimals keeps its digits.
pub(crate) fn turn(lon: f64, by: f64) -> f64 {
    let to_decimal = |degrees: f64| (degrees * 1e7).round() / 1e7;
    if to_decimal(lon) == lon { to_decimal(lon + by) } else { lon + by }
}

/// Brings a finite longitude into [-180, 180].
pub(crate) fn wrap(lon: f64) -> f64 {
    if lon.abs() <= 180.0 {
        return lon;
    }
    let lon = if lon.abs() > 1e6 { lon % TURN } else { lon };
    turn(lon, -TURN * ((lon + 180.0) / TURN).floor()).clamp(-180.0, 180.0)
}

/// The multiple of 360° that is nearest to `degrees`.
#[inline]
pub(crate) fn whole_turns(degrees: f64) -> f64 {
    TURN * (degrees / TURN).round()
}

/// A difference of longitudes, taken the short way round: 350° east is 10° west.
#[inline]
pub(crate) fn short_way(degrees: f64) -> f64 {
    if degrees.abs() <= 180.0 { degrees } else { degrees - whole_turns(degrees) }
}

/// The multiples of 360°, in ascending order, that move the span `[west, east]` to where it touches
/// or overlaps `window`. For `[170, 190]` and the map's `[-180, 180]`, they are -360 and 0.
#[inline]
pub(crate) fn turns_into([west, east]: [f64; 2], window: [f64; 2]) -> impl Iterator<Item = f64> {
    let first = ((window[0] - east) / TURN).ceil() as i32;
    let last = ((window[1] - west) / TURN).floor() as i32;
    (first..=last).map(|turns| TURN * f64::from(turns))
}

/// The steps from `west` eastwards to `east`, inclusive. It crosses the antimeridian if
/// `west > east`. The only one that has every step is [`Self::ALL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Longitudes {
    pub west: u32,
    pub east: u32,
}

impl Longitudes {
    pub const ALL: Self = Self { west: 0, east: u32::MAX };

    /// From `west` to `width` steps east of it.
    #[inline]
    pub fn new(west: u32, width: u64) -> Self {
        if width >= u64::from(u32::MAX) {
            return Self::ALL;
        }
        Self { west, east: west.wrapping_add(width as u32) }
    }

    /// One less than the number of steps.
    #[inline]
    pub fn width(self) -> u32 {
        self.east.wrapping_sub(self.west)
    }

    pub fn middle(self) -> u32 {
        self.west.wrapping_add(self.width() / 2)
    }

    #[inline]
    pub fn contains(self, step: u32) -> bool {
        step.wrapping_sub(self.west) <= self.width()
    }

    #[inline]
    pub fn intersects(self, other: Self) -> bool {
        self.contains(other.west) | other.contains(self.west)
    }

    #[inline]
    pub fn covers(self, other: Self) -> bool {
        self == Self::ALL || self.width_to_cover(other) <= u64::from(self.width())
    }

    /// The shortest interval that covers both. It starts where one of them does.
    #[inline]
    pub fn union(self, other: Self) -> Self {
        let from_self = self.width_to_cover(other).max(self.width().into());
        let from_other = other.width_to_cover(self).max(other.width().into());
        if from_self <= from_other {
            Self::new(self.west, from_self)
        } else {
            Self::new(other.west, from_other)
        }
    }

    /// The steps from `step` to the nearer end, the short way round; zero if it is inside.
    #[inline]
    pub fn gap(self, step: u32) -> u32 {
        let outside = self.west.wrapping_sub(step).min(step.wrapping_sub(self.east));
        if self.contains(step) { 0 } else { outside }
    }

    /// The steps eastwards from this one's west end, to the start of `other` and on to its end.
    #[inline]
    fn width_to_cover(self, other: Self) -> u64 {
        u64::from(other.west.wrapping_sub(self.west)) + u64::from(other.width())
    }
}
