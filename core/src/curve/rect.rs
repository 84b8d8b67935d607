//! Rectangles of steps: the pieces that covers and searches cut the world into.

use geo_types::Coord;
use serde::{Deserialize, Serialize};

use crate::curve::axis::{LAT, LON};
use crate::{Key, KeyRange};

/// The keys whose steps lie within these inclusive bounds. It is never empty, and never crosses
/// the antimeridian.
///
/// ```
/// use geoprefix_core::Rect;
///
/// let rect = Rect { west: 3, south: 0, east: 4, north: 1 };
/// assert_eq!((rect.area(), rect.range().span()), (4.0, 23)); // The curve makes a detour,
/// let [west, east] = rect.halves().unwrap();
/// assert_eq!((west.range().span(), east.range().span()), (1, 1)); // which the halves leave out.
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rect {
    pub west: u32,
    pub south: u32,
    pub east: u32,
    pub north: u32,
}

impl Rect {
    pub const WORLD: Self = Self { west: 0, south: 0, east: u32::MAX, north: u32::MAX };

    /// The rectangle from a range's first key, in the south-west, to its last.
    pub fn from_corners(corners: KeyRange) -> Self {
        let ((west, south), (east, north)) = (corners.lo.steps(), corners.hi.steps());
        Self { west, south, east, north }
    }

    /// The steps that a box in degrees touches, as far as it lies on the map.
    pub fn of_degrees(degrees: geo_types::Rect) -> Self {
        let (min, max) = (degrees.min(), degrees.max());
        let (west, east) = (LON.step(min.x), LON.step(max.x));
        Self { west, south: LAT.step(min.y), east, north: LAT.step(max.y) }
    }

    /// The shortest range that contains the rectangle. A Morton code increases along both axes, so
    /// it runs from the south-west corner to the north-east one.
    pub fn range(self) -> KeyRange {
        KeyRange {
            lo: Key::from_steps(self.west, self.south),
            hi: Key::from_steps(self.east, self.north),
        }
    }

    /// The smallest box in degrees that contains every key's position.
    pub fn positions(self) -> geo_types::Rect {
        geo_types::Rect::new(
            (LON.position(self.west), LAT.position(self.south)),
            (LON.position(self.east), LAT.position(self.north)),
        )
    }

    /// The number of keys.
    pub fn area(self) -> f64 {
        (f64::from(self.east - self.west) + 1.0) * (f64::from(self.north - self.south) + 1.0)
    }

    pub fn intersection(self, other: Self) -> Option<Self> {
        let common = Self {
            west: self.west.max(other.west),
            south: self.south.max(other.south),
            east: self.east.min(other.east),
            north: self.north.min(other.north),
        };
        (common.west <= common.east && common.south <= common.north).then_some(common)
    }

    /// The smallest rectangle that contains both.
    pub fn hull(self, other: Self) -> Self {
        Self {
            west: self.west.min(other.west),
            south: self.south.min(other.south),
            east: self.east.max(other.east),
            north: self.north.max(other.north),
        }
    }

    /// Cuts along the coarsest cell edge that crosses the rectangle, so that all keys of the first
    /// half come before all of the second. This is Tropf and Herzog's split: the first half ends
    /// at their LITMAX and the second starts at BIGMIN. `None` for a single key.
    pub fn halves(self) -> Option<[Self; 2]> {
        let x_bit = (self.west ^ self.east).checked_ilog2();
        let y_bit = (self.south ^ self.north).checked_ilog2();
        Some(if x_bit >= y_bit {
            let cut = self.east >> x_bit? << x_bit?;
            [Self { east: cut - 1, ..self }, Self { west: cut, ..self }]
        } else {
            let cut = self.north >> y_bit? << y_bit?;
            [Self { north: cut - 1, ..self }, Self { south: cut, ..self }]
        })
    }
}

/// The smallest box that contains some points. None may be NaN, so that plain comparisons do, which
/// are quicker.
#[inline]
pub(crate) fn bounds(mut points: impl Iterator<Item = Coord>) -> Option<geo_types::Rect> {
    let lesser = |a: f64, b: f64| if a < b { a } else { b };
    let greater = |a: f64, b: f64| if a > b { a } else { b };
    let first = points.next()?;
    let (min, max) = points.fold((first, first), |(min, max), Coord { x, y }| {
        let min = Coord { x: lesser(min.x, x), y: lesser(min.y, y) };
        (min, Coord { x: greater(max.x, x), y: greater(max.y, y) })
    });
    Some(geo_types::Rect::new(min, max))
}

/// The smallest box that contains both.
#[inline]
pub(crate) fn hull(a: geo_types::Rect, b: geo_types::Rect) -> geo_types::Rect {
    bounds([a.min(), a.max(), b.min(), b.max()].into_iter()).expect("there are points")
}
