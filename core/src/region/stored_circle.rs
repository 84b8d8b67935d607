//! A circle as a value: a centre and a radius, with its text, binary and stored forms.

use std::fmt;
use std::str::FromStr;

use super::circle::Circle;
use crate::{Error, Key, Result, format::text, region::geodesy};

const SIGN: u64 = 1 << 63;
/// The one NaN that a circle may have. The bits of `f64::NAN` are not guaranteed.
const NAN_BITS: u64 = 0x7ff8_0000_0000_0000;

/// A centre and any radius. A negative or NaN radius makes a circle that contains nothing.
///
/// It is cheap to make and to copy. To test many keys, use its [`region`](Self::region).
///
/// ```
/// use geoprefix_core::{Key, region::StoredCircle};
///
/// let circle = StoredCircle::new(Key::new(13.4, 52.5)?, 1500.0);
/// assert!(circle.contains(Key::new(13.41, 52.51)?));
/// assert_eq!(circle.to_string(), "<(13.4,52.5),1500>");
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StoredCircle {
    center: Key,
    /// Never -0, and no NaN but [`NAN_BITS`], so that equal circles have equal bytes.
    radius_bits: u64,
}

impl StoredCircle {
    pub fn new(center: Key, meters: f64) -> Self {
        // Adding zero turns -0 into 0, and changes no other number.
        let radius_bits = if meters.is_nan() { NAN_BITS } else { (meters + 0.0).to_bits() };
        Self { center, radius_bits }
    }

    pub fn center(self) -> Key {
        self.center
    }

    pub fn meters(self) -> f64 {
        f64::from_bits(self.radius_bits)
    }

    /// Whether it contains no key, not even its centre.
    pub fn is_empty(self) -> bool {
        self.meters().is_nan() || self.meters() < 0.0
    }

    pub fn contains(self, key: Key) -> bool {
        geodesy::within(self.center, key, self.meters())
    }

    /// `None` if it is empty.
    pub fn region(self) -> Option<Circle> {
        Circle::new(self.center, self.meters())
    }

    /// The binary form: the centre as a `zkey` is sent, then the radius as a `float8` is.
    pub fn to_wire(self) -> [u8; 16] {
        join(self.center.to_bigint() as u64, self.radius_bits)
    }

    /// Any 16 bytes are a circle.
    pub fn from_wire(bytes: [u8; 16]) -> Self {
        let [center, radius] = split(bytes);
        Self::new(Key::from_bigint(center as i64), f64::from_bits(radius))
    }

    /// The stored form, whose bytes sort by centre along the curve and then by radius, NaN last.
    /// For that, a negative radius has all its bits flipped, and any other only its sign.
    pub fn to_stored(self) -> [u8; 16] {
        let bits = self.radius_bits;
        join(self.center.0, if bits & SIGN == 0 { bits | SIGN } else { !bits })
    }

    pub fn from_stored(bytes: [u8; 16]) -> Self {
        let [center, radius] = split(bytes);
        let bits = if radius & SIGN == 0 { !radius } else { radius & !SIGN };
        Self::new(Key(center), f64::from_bits(bits))
    }
}

fn join(first: u64, second: u64) -> [u8; 16] {
    (u128::from(first) << 64 | u128::from(second)).to_be_bytes()
}

fn split(bytes: [u8; 16]) -> [u64; 2] {
    let both = u128::from_be_bytes(bytes);
    [(both >> 64) as u64, both as u64]
}

impl fmt::Display for StoredCircle {
    /// The notation of PostgreSQL's own `circle`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let center = self.center;
        match self.meters() {
            f64::INFINITY => write!(f, "<{center},Infinity>"),
            f64::NEG_INFINITY => write!(f, "<{center},-Infinity>"),
            meters if meters == 0.0 || (1e-4..1e15).contains(&meters.abs()) => {
                write!(f, "<{center},{meters}>")
            }
            meters => write!(f, "<{center},{meters:e}>"),
        }
    }
}

impl FromStr for StoredCircle {
    type Err = Error;

    /// Also takes `((lon,lat),meters)` and `(lon,lat),meters`, as PostgreSQL's `circle` does.
    fn from_str(input: &str) -> Result<Self> {
        let refuse = |cause: &str| {
            let hint = "Write <(lon,lat),meters>, or call zcircle(center, meters).";
            Error::syntax("zcircle", input, hint).because(cause)
        };
        let whole = text::trim(input);
        let in_angles = whole.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
        let inner = text::trim(in_angles.or_else(|| text::in_parentheses(whole)).unwrap_or(whole));
        if text::numbers::<2>(text::in_parentheses(inner).unwrap_or(inner)).is_some() {
            return Err(refuse("it has a centre but no radius"));
        }
        let (center, radius) = inner.rsplit_once(',').unwrap_or((inner, ""));
        let [lon, lat] = text::in_parentheses(text::trim(center))
            .and_then(text::numbers)
            .ok_or_else(|| refuse("it does not consist of (lon,lat), a comma and a radius"))?;
        let meters = text::number(text::trim(radius))
            .ok_or_else(|| refuse("the radius is not a plain number of metres"))?;
        Ok(Self::new(Key::new(lon, lat)?, meters))
    }
}
