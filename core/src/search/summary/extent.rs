//! The bounding box of many keys or shapes.

use super::HALF_TURN;
use crate::region::BBox;
use crate::{Key, Rect, Result, shape};

/// A box that contains a stored shape, or `None` if that is empty. It is the shape's [`Extent`],
/// unless its longitudes as they were written give a narrower one, as from -10 to 190.
pub fn shape_box(stored: &[u8]) -> Result<Option<BBox>> {
    let mut extent = Extent::default();
    extent.add_stored_shape(stored)?;
    let mut bounds: Option<geo_types::Rect> = None;
    shape::path_extents(stored, |path| {
        let all = bounds.unwrap_or(path);
        let min = (all.min().x.min(path.min().x), all.min().y.min(path.min().y));
        let max = (all.max().x.max(path.max().x), all.max().y.max(path.max().y));
        bounds = Some(geo_types::Rect::new(min, max));
    })?;
    let as_written = bounds.map(BBox::enclosing).transpose()?;
    Ok(extent.finish().into_iter().chain(as_written).min_by_key(|bbox| bbox.width()))
}

/// The least and the greatest of some steps. It is empty while `min > max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Span {
    min: u32,
    max: u32,
}

impl Default for Span {
    fn default() -> Self {
        Self { min: u32::MAX, max: 0 }
    }
}

impl Span {
    /// The steps from `west` eastwards to `east`, or every step if that crosses the frame's seam.
    fn eastwards(west: u32, east: u32) -> Self {
        if west <= east { Self { min: west, max: east } } else { Self { min: 0, max: u32::MAX } }
    }

    #[inline]
    fn add(&mut self, step: u32) {
        self.merge(Self { min: step, max: step });
    }

    #[inline]
    fn merge(&mut self, other: Self) {
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }

    fn width(self) -> Option<u32> {
        self.max.checked_sub(self.min)
    }
}

/// A box around everything that was added. It crosses the antimeridian if that makes it narrower.
///
/// ```
/// use geoprefix_core::{Key, search::summary::Extent};
///
/// let mut fiji = Extent::default();
/// fiji.add(Key::new(177.0, -18.0)?);
/// fiji.add(Key::new(-179.0, -16.0)?);
/// assert_eq!(fiji.finish().unwrap().to_string(), "(177,-18,-179,-16)");
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    lon: Span,
    shifted_lon: Span,
    lat: Span,
}

impl Extent {
    pub const BYTES: usize = 24;

    #[inline]
    pub fn add(&mut self, key: Key) {
        let (x, y) = key.steps();
        self.lon.add(x);
        self.shifted_lon.add(x ^ HALF_TURN);
        self.lat.add(y);
    }

    /// Adds each point, line and ring by itself, so that islands on both sides of the antimeridian
    /// don't make a box round the globe.
    pub fn add_stored_shape(&mut self, stored: &[u8]) -> Result<()> {
        let mut outcome = Ok(());
        shape::path_extents(stored, |path| match BBox::enclosing(path) {
            Ok(bbox) => self.add_box(bbox),
            Err(error) => outcome = Err(error),
        })?;
        outcome
    }

    fn add_box(&mut self, bbox: BBox) {
        for Rect { west, south, east, north } in bbox.parts() {
            // A part that has longitude 0 inside it crosses the shifted frame's seam.
            let shifted_lon = Span::eastwards(west ^ HALF_TURN, east ^ HALF_TURN);
            let (lon, lat) = (Span { min: west, max: east }, Span { min: south, max: north });
            self.merge(&Self { lon, shifted_lon, lat });
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.lon.merge(other.lon);
        self.shifted_lon.merge(other.shifted_lon);
        self.lat.merge(other.lat);
    }

    /// `None` if nothing was added.
    pub fn finish(&self) -> Option<BBox> {
        self.lat.width()?;
        let (west, east) = if self.is_narrower_shifted() {
            (self.shifted_lon.min ^ HALF_TURN, self.shifted_lon.max ^ HALF_TURN)
        } else {
            (self.lon.min, self.lon.max)
        };
        Some(BBox::from_corners(
            Key::from_steps(west, self.lat.min),
            Key::from_steps(east, self.lat.max),
        ))
    }

    pub(super) fn is_narrower_shifted(&self) -> bool {
        self.shifted_lon.width() < self.lon.width()
    }

    /// The form in which a parallel worker hands it over. It is never stored.
    pub fn to_bytes(&self) -> Vec<u8> {
        let ends = [self.lon, self.shifted_lon, self.lat].map(|span| [span.min, span.max]);
        ends.as_flattened().iter().flat_map(|end| end.to_le_bytes()).collect()
    }

    /// `None` if there are not [`Self::BYTES`] of them.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let ends = <&[u8; Self::BYTES]>::try_from(bytes).ok()?.as_chunks().0;
        let [lon, shifted_lon, lat] = [0, 2, 4].map(|at| Span {
            min: u32::from_le_bytes(ends[at]),
            max: u32::from_le_bytes(ends[at + 1]),
        });
        Some(Self { lon, shifted_lon, lat })
    }
}
