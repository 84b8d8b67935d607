//! Keys: locations as 64-bit numbers in Morton order, also called Z-order.
//!
//! Each axis is cut into 2^32 steps, and a key interleaves the bits of its two step numbers. So
//! keys with a common prefix are close together, and an ordinary B-tree can search them.

use geo_types::{Coord, Geometry};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::curve::axis::{self, LAT, LON};
use crate::curve::longitude;

/// A Morton code: longitude and latitude steps, interleaved with longitude first. Every value is
/// a valid key, and a coordinate with up to 7 decimals comes back unchanged.
///
/// ```
/// use geoprefix_core::Key;
///
/// let berlin = Key::new(13.404954, 52.520008)?;
/// assert_eq!(berlin.to_string(), "(13.404954,52.520008)");
/// assert_eq!(Key::from_steps(0b11, 0b00), Key(0b1010));
/// assert!(Key::new(0.0, 91.0).is_err());
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Key(pub u64);

impl Key {
    pub const MIN: Self = Self(0);
    pub const MAX: Self = Self(u64::MAX);

    /// Takes degrees. A longitude past ±180 wraps, and a latitude past ±90 is an error.
    pub fn new(lon: f64, lat: f64) -> Result<Self> {
        axis::check_lon_lat(lon, lat)?;
        Ok(Self::from_steps(LON.step(longitude::wrap(lon)), LAT.step(lat)))
    }

    #[inline]
    pub fn from_steps(x: u32, y: u32) -> Self {
        Self(spread(x) << 1 | spread(y))
    }

    /// The longitude step and the latitude step, as `(x, y)`.
    #[inline]
    pub fn steps(self) -> (u32, u32) {
        (gather(self.0 >> 1), gather(self.0))
    }

    /// The one position that output, distances and predicates all use.
    pub fn position(self) -> Coord {
        let (x, y) = self.steps();
        Coord { x: LON.position(x), y: LAT.position(y) }
    }

    /// The stored form: with the top bit flipped, signed order is curve order.
    #[inline]
    pub fn to_bigint(self) -> i64 {
        self.0 as i64 ^ i64::MIN
    }

    #[inline]
    pub fn from_bigint(stored: i64) -> Self {
        Self((stored ^ i64::MIN) as u64)
    }
}

impl TryFrom<Coord> for Key {
    type Error = crate::Error;

    fn try_from(coord: Coord) -> Result<Self> {
        Self::new(coord.x, coord.y)
    }
}

impl From<Key> for Geometry {
    fn from(key: Key) -> Self {
        Self::Point(key.position().into())
    }
}

/// Consecutive keys, with both ends included.
///
/// ```
/// use geoprefix_core::{Key, KeyRange};
///
/// let range = KeyRange { lo: Key(4), hi: Key(7) };
/// assert!(range.contains(Key(7)) && !range.contains(Key(8)));
/// assert_eq!(range.span(), 3);
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyRange {
    pub lo: Key,
    pub hi: Key,
}

impl KeyRange {
    pub const ALL: Self = Self { lo: Key::MIN, hi: Key::MAX };

    pub fn contains(self, key: Key) -> bool {
        self.lo <= key && key <= self.hi
    }

    /// One less than the number of keys, so that the whole curve fits.
    pub fn span(self) -> u64 {
        self.hi.0 - self.lo.0
    }
}

/// `LANES[n]` has runs of 2^n ones and 2^n zeros.
const LANES: [u64; 6] = [
    0x5555_5555_5555_5555,
    0x3333_3333_3333_3333,
    0x0f0f_0f0f_0f0f_0f0f,
    0x00ff_00ff_00ff_00ff,
    0x0000_ffff_0000_ffff,
    0x0000_0000_ffff_ffff,
];

/// Moves bit n to bit 2n.
#[inline]
fn spread(step: u32) -> u64 {
    (0..5).rev().fold(step.into(), |bits: u64, n| (bits | bits << (1 << n)) & LANES[n])
}

/// Moves bit 2n to bit n, and drops the odd bits.
#[inline]
fn gather(key: u64) -> u32 {
    (0..5).fold(key & LANES[0], |bits, n| (bits | bits >> (1 << n)) & LANES[n + 1]) as u32
}
