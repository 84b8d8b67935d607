//! Bounding boxes, between two meridians and two parallels: the region of a viewport or a tile.

use std::fmt;
use std::str::FromStr;

use geo_types::{Geometry, MultiPolygon};

use super::interface::{Region, Relation};
use crate::curve::axis::{self, Axis, LAT, LON};
use crate::curve::longitude;
use crate::plane::parts::single_or;
use crate::{Error, ErrorKind, Key, Rect, Result, format::text};

/// A box with inclusive bounds, in steps. It crosses the antimeridian when `west > east`.
///
/// ```
/// use geoprefix_core::{Key, Region, region::BBox};
///
/// let fiji = BBox::new(176.0, -20.0, -178.0, -15.0)?;
/// assert!(fiji.contains(Key::new(180.0, -17.0)?));
/// assert!(!fiji.contains(Key::new(0.0, -17.0)?));
/// assert_eq!(fiji.to_string(), "(176,-20,-178,-15)");
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BBox {
    west: u32,
    south: u32,
    east: u32,
    north: u32,
}

impl BBox {
    /// Takes bounds as a web map reports them, which may run past the globe's.
    pub fn new(west: f64, south: f64, east: f64, north: f64) -> Result<Self> {
        Self::rounded([west, south, east, north], Axis::step, Axis::step)
    }

    /// The smallest box whose corners' positions enclose `bounds`. A position is only one point of
    /// its step, so a side may lie one step further out than [`Self::new`] would put it.
    pub(crate) fn enclosing(bounds: geo_types::Rect) -> Result<Self> {
        let down = |axis: Axis, degrees| {
            let step = axis.step(degrees);
            step.saturating_sub((axis.position(step) > degrees).into())
        };
        let up = |axis: Axis, degrees| {
            let step = axis.step(degrees);
            step.saturating_add((axis.position(step) < degrees).into())
        };
        // A shape is moved onto the map by one turn at most, so its 540 is 180 and not -180.
        let (min, max) = (bounds.min(), bounds.max());
        let lon = |x| if min.x > 180.0 { longitude::turn(x, -longitude::TURN) } else { x };
        Self::rounded([lon(min.x), min.y, lon(max.x), max.y], down, up)
    }

    /// `low` gives the step of the west and south sides, and `high` that of the other two.
    fn rounded(
        [west, south, east, north]: [f64; 4],
        low: impl Fn(Axis, f64) -> u32,
        high: impl Fn(Axis, f64) -> u32,
    ) -> Result<Self> {
        for (name, value) in [("west", west), ("south", south), ("east", east), ("north", north)] {
            axis::check_finite(name, value)?;
        }
        if south > north {
            return Err(Error::new(
                ErrorKind::InvalidArgument,
                format!("south {south:?} is above north {north:?}"),
                "The order is west, south, east, north.",
            ));
        }
        // A side that wraps onto the antimeridian is 180 or -180, whichever is on the box's side.
        let from = longitude::wrap(west);
        let to = match longitude::wrap(east) {
            _ if east == west => from,
            -180.0 if east != -180.0 => 180.0,
            wrapped => wrapped,
        };
        let (first, last) = (low(LON, from), high(LON, to));
        let goes_round = east - west >= 360.0 || (from > to && first.saturating_sub(last) <= 1);
        let (west, east) = if goes_round { (0, u32::MAX) } else { (first, last) };
        Ok(Self { west, south: low(LAT, south), east, north: high(LAT, north) })
    }

    /// The caller sees to it that a box which goes all the way round starts at the antimeridian.
    pub(crate) fn from_corners(southwest: Key, northeast: Key) -> Self {
        let ((west, south), (east, north)) = (southwest.steps(), northeast.steps());
        Self { west, south, east, north }
    }

    pub fn southwest(self) -> Key {
        Key::from_steps(self.west, self.south)
    }

    pub fn northeast(self) -> Key {
        Key::from_steps(self.east, self.north)
    }

    /// The steps from its west side to its east side.
    pub(crate) fn width(self) -> u32 {
        self.east.wrapping_sub(self.west)
    }

    /// The stored and the binary form: the two corners, as `zkey`s are sent.
    pub fn to_bytes(self) -> [u8; 16] {
        let bits = |corner: Key| u128::from(corner.to_bigint() as u64);
        (bits(self.southwest()) << 64 | bits(self.northeast())).to_be_bytes()
    }

    pub fn from_bytes(bytes: [u8; 16]) -> Result<Self> {
        let both = u128::from_be_bytes(bytes);
        let [(west, south), (east, north)] =
            [both >> 64, both].map(|bits| Key::from_bigint(bits as i64).steps());
        let bbox = Self { west, south, east, north };
        // A box that goes all the way round has one form, so that equal boxes have equal bytes.
        if south > north || west.checked_sub(1) == Some(east) {
            let message = format!("{bbox} is not the binary form of a zbox");
            return Err(Error::new(ErrorKind::DamagedBinary, message, "Send the box as text."));
        }
        Ok(bbox)
    }

    /// A geometry that contains exactly the same keys.
    pub fn to_geometry(self) -> Geometry {
        single_or(self.parts().map(|part| part.positions().to_polygon()).collect(), MultiPolygon)
    }

    /// Extends so many steps each way from `center`. It wraps in longitude and stops at the poles.
    pub(crate) fn around(center: Key, lon_steps: f64, lat_steps: f64) -> Self {
        let (x, y) = center.steps();
        let (dx, dy) = (lon_steps as u32, lat_steps as u32);
        let (west, east) = if dx < i32::MAX as u32 {
            (x.wrapping_sub(dx), x.wrapping_add(dx))
        } else {
            (0, u32::MAX)
        };
        Self { west, south: y.saturating_sub(dy), east, north: y.saturating_add(dy) }
    }

    /// One rectangle, or two if the box crosses the antimeridian.
    pub(crate) fn parts(self) -> impl Iterator<Item = Rect> {
        let Self { west, south, east, north } = self;
        let crosses = west > east;
        let first = Rect { west, south, east: if crosses { u32::MAX } else { east }, north };
        std::iter::once(first).chain(crosses.then_some(Rect { west: 0, south, east, north }))
    }
}

impl From<Rect> for BBox {
    fn from(Rect { west, south, east, north }: Rect) -> Self {
        Self { west, south, east, north }
    }
}

impl fmt::Display for BBox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (low, high) = (self.southwest().position(), self.northeast().position());
        write!(f, "({},{},{},{})", low.x, low.y, high.x, high.y)
    }
}

impl FromStr for BBox {
    type Err = Error;

    /// Also takes a GeoJSON `bbox`, whose altitudes are dropped, and the bare list that web maps
    /// put in URLs.
    fn from_str(input: &str) -> Result<Self> {
        let text = text::trim(input);
        let in_brackets = || text.strip_prefix('[')?.strip_suffix(']');
        let list = text::in_parentheses(text).or_else(in_brackets).unwrap_or(text);
        let without_altitudes = || {
            let [west, south, _, east, north, _] = text::numbers(in_brackets()?)?;
            Some([west, south, east, north])
        };
        let [west, south, east, north] = text::numbers(list)
            .or_else(without_altitudes)
            .ok_or_else(|| Error::syntax("zbox", input, "Write (west,south,east,north)."))?;
        Self::new(west, south, east, north)
    }
}

impl Region for BBox {
    fn contains(&self, key: Key) -> bool {
        let (x, y) = key.steps();
        x.wrapping_sub(self.west) <= self.width() && (self.south..=self.north).contains(&y)
    }

    fn relate(&self, rect: Rect) -> Relation {
        let relate = |part: Rect| match part.intersection(rect) {
            None => Relation::Outside,
            Some(common) if common == rect => Relation::Inside,
            Some(_) => Relation::Border,
        };
        self.parts().map(relate).fold(Relation::Outside, Relation::max)
    }

    fn trim(&self, rect: Rect) -> Option<Rect> {
        self.parts().filter_map(|part| part.intersection(rect)).reduce(Rect::hull)
    }
}
