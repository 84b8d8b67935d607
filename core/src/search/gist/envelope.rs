//! The key itself: how it is made from a shape or a circle, and how it is stored.

use crate::curve::axis::{LAT, LON};
use crate::curve::longitude::Longitudes;
use crate::region::{BBox, StoredCircle};
use crate::{Key, Rect, Result, shape};

/// The steps added to each side of a shape's box. A key stands for one position within its step,
/// so one step puts the positions of the box's corners outside the shape. The second allows for
/// rounding when a longitude is turned by 360°, or an edge is cut at the antimeridian.
///
/// [`Envelope::sides`] relies on this value, so it is part of the stored form.
const MARGIN: u32 = 2;

/// A bounding box in steps, with inclusive bounds. It may cross the antimeridian, or be empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Envelope {
    pub(super) longitudes: Longitudes,
    pub(super) south: u32,
    pub(super) north: u32,
}

impl Envelope {
    /// The key of an empty shape or circle.
    pub const EMPTY: Self =
        Self { longitudes: Longitudes { west: 0, east: 0 }, south: u32::MAX, north: 0 };

    /// Takes the bytes of [`shape::Shape::to_stored`], and allocates nothing.
    pub fn of_stored_shape(stored: &[u8]) -> Result<Self> {
        let mut envelope = Self::EMPTY;
        shape::stored::path_bounds(stored, |path| envelope = envelope.union(Self::of_path(path)))?;
        Ok(envelope)
    }

    fn of_path(degrees: geo_types::Rect) -> Self {
        let (min, max) = (degrees.min(), degrees.max());
        let west = LON.unbounded_step(min.x) - i64::from(MARGIN);
        let east = LON.unbounded_step(max.x) + i64::from(MARGIN);
        Self {
            // Dropping the high bits turns the longitude by a multiple of 360°.
            longitudes: Longitudes::new(west as u32, east.abs_diff(west)),
            south: LAT.step(min.y).saturating_sub(MARGIN),
            north: LAT.step(max.y).saturating_add(MARGIN),
        }
    }

    pub fn of_circle(circle: StoredCircle) -> Self {
        circle.bbox().map_or(Self::EMPTY, Self::from)
    }

    /// One that contains every place within a distance of this one. A negative or NaN distance gives none.
    pub fn widened(self, meters: f64) -> Self {
        if self.is_empty() || meters.is_nan() || meters < 0.0 {
            return Self::EMPTY;
        }
        let Self { longitudes, south, north } = self;
        // The distance is right only to a millimetre, and at a pole even none spans every longitude.
        let meters = meters + 0.01;
        let reach =
            shape::reach_in_degrees(Rect { south, north, ..Rect::WORLD }.positions(), meters);
        let [x, y] = [(LON, reach.x), (LAT, reach.y)]
            .map(|(axis, degrees)| ((degrees / axis.step_degrees()) as u32).saturating_add(MARGIN));
        let width = u64::from(longitudes.width()) + 2 * u64::from(x);
        Self {
            longitudes: Longitudes::new(longitudes.west.wrapping_sub(x), width),
            south: south.saturating_sub(y),
            north: north.saturating_add(y),
        }
    }

    /// The box of the same steps. `None` if it is empty.
    pub fn to_box(self) -> Option<BBox> {
        let Self { longitudes: Longitudes { west, east }, south, north } = self;
        (!self.is_empty())
            .then(|| BBox::from_corners(Key::from_steps(west, south), Key::from_steps(east, north)))
    }

    /// The stored form: the west, south, east and north steps, each big-endian.
    pub fn to_bytes(self) -> [u8; 16] {
        let Self { longitudes: Longitudes { west, east }, south, north } = self;
        let steps = [west, south, east, north];
        steps.iter().fold(0, |bits, &step| bits << 32 | u128::from(step)).to_be_bytes()
    }

    #[inline]
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        let step = |i: usize| u32::from_be_bytes(bytes.as_chunks().0[i]);
        let longitudes = Longitudes { west: step(0), east: step(2) };
        Self { longitudes, south: step(1), north: step(3) }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.south > self.north
    }

    /// Its middle, and its width and height in steps. `None` if it is empty.
    pub(crate) fn center_and_size(self) -> Option<(Key, [u32; 2])> {
        let height = self.north.checked_sub(self.south)?;
        let center = Key::from_steps(self.longitudes.middle(), self.south + height / 2);
        Some((center, [self.longitudes.width(), height]))
    }

    /// The smallest envelope that covers both.
    #[inline]
    pub fn union(self, other: Self) -> Self {
        if self.is_empty() || other.is_empty() {
            return if self.is_empty() { other } else { self };
        }
        Self {
            longitudes: self.longitudes.union(other.longitudes),
            south: self.south.min(other.south),
            north: self.north.max(other.north),
        }
    }

    #[inline]
    pub fn intersects(self, other: Self) -> bool {
        // With `&`, a scan of a page has one branch for each key, which nearly always goes one way.
        (self.south.max(other.south) <= self.north.min(other.north))
            & self.longitudes.intersects(other.longitudes)
    }

    /// Whether every step of `other` is in this envelope.
    #[inline]
    pub fn covers(self, other: Self) -> bool {
        other.is_empty()
            || (self.south <= other.south
                && other.north <= self.north
                && self.longitudes.covers(other.longitudes))
    }

    /// Four thin strips along the sides. A shape has a vertex in each strip of its own envelope,
    /// which often settles a search without reading the shape. The envelope must not be empty.
    #[inline]
    pub(super) fn sides(self) -> [Self; 4] {
        const THICKNESS: u32 = 2 * MARGIN;
        let from_meridian = |west| match self.longitudes {
            // It goes all the way round, so it has no western or eastern side.
            Longitudes::ALL => self,
            _ => Self { longitudes: Longitudes::new(west, THICKNESS.into()), ..self },
        };
        [
            Self { north: self.south.saturating_add(THICKNESS), ..self },
            Self { south: self.north.saturating_sub(THICKNESS), ..self },
            from_meridian(self.longitudes.west),
            from_meridian(self.longitudes.east.wrapping_sub(THICKNESS)),
        ]
    }

    /// Whether `test` passes for the one rectangle that this is, or for both if it crosses the
    /// antimeridian. The envelope must not be empty.
    #[inline]
    pub(super) fn all_parts(self, test: impl Fn(Rect) -> bool) -> bool {
        let Self { longitudes: Longitudes { west, east }, south, north } = self;
        let rect = Rect { west, south, east, north };
        if west <= east {
            test(rect)
        } else {
            test(Rect { east: u32::MAX, ..rect }) && test(Rect { west: 0, ..rect })
        }
    }
}

impl From<Key> for Envelope {
    #[inline]
    fn from(key: Key) -> Self {
        let (x, y) = key.steps();
        Self { longitudes: Longitudes { west: x, east: x }, south: y, north: y }
    }
}

impl From<BBox> for Envelope {
    fn from(bbox: BBox) -> Self {
        let ((west, south), (east, north)) = (bbox.southwest().steps(), bbox.northeast().steps());
        Self { longitudes: Longitudes::new(west, east.wrapping_sub(west).into()), south, north }
    }
}
