//! Summaries of many keys: their [`Centroid`] and their [`Extent`].
//!
//! Both use integer arithmetic on steps, so the result has the same bits in any order of keys, and
//! however the keys are shared out among parallel workers.
//!
//! Longitudes wrap, so they are kept in two frames: as they are, with the seam at the antimeridian,
//! and shifted by half a turn, with the seam at longitude 0. The result comes from the frame in
//! which the keys span less, or from the first if they span the same.

use serde::{Deserialize, Serialize};

use crate::curve::rect::hull;
use crate::region::BBox;
use crate::{Key, Rect, Result, shape};

/// Half of the longitude axis, in steps. Flipping this bit changes a step's frame.
const HALF_TURN: u32 = 1 << 31;

/// A box that contains a stored shape, or `None` if that is empty. It is the shape's [`Extent`],
/// unless its longitudes as they were written give a narrower one, as from -10 to 190.
pub fn shape_box(stored: &[u8]) -> Result<Option<BBox>> {
    let mut extent = Extent::default();
    extent.add_stored_shape(stored)?;
    let mut bounds: Option<geo_types::Rect> = None;
    shape::stored::path_bounds(stored, |path| {
        bounds = Some(bounds.map_or(path, |all| hull(all, path)));
    })?;
    let as_written = bounds.map(BBox::enclosing).transpose()?;
    Ok(extent.finish().into_iter().chain(as_written).min_by_key(|bbox| bbox.width()))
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    /// In the first frame and in the shifted one. `None` until something is added.
    bounds: Option<[Rect; 2]>,
}

impl Extent {
    #[inline]
    pub fn add(&mut self, key: Key) {
        let (x, y) = key.steps();
        self.add_rect(Rect { west: x, south: y, east: x, north: y });
    }

    /// Adds each point, line and ring by itself, so that islands on both sides of the antimeridian
    /// don't make a box round the globe.
    pub fn add_stored_shape(&mut self, stored: &[u8]) -> Result<()> {
        let mut outcome = Ok(());
        shape::stored::path_bounds(stored, |path| match BBox::enclosing(path) {
            Ok(bbox) => bbox.parts().for_each(|part| self.add_rect(part)),
            Err(error) => outcome = Err(error),
        })?;
        outcome
    }

    #[inline]
    fn add_rect(&mut self, rect: Rect) {
        let (west, east) = (rect.west ^ HALF_TURN, rect.east ^ HALF_TURN);
        // One that has longitude 0 inside it crosses the shifted frame's seam.
        let (west, east) = if west <= east { (west, east) } else { (0, u32::MAX) };
        self.merge(&Self { bounds: Some([rect, Rect { west, east, ..rect }]) });
    }

    #[inline]
    pub fn merge(&mut self, other: &Self) {
        let both = self.bounds.zip(other.bounds).map(|(a, b)| [a[0].hull(b[0]), a[1].hull(b[1])]);
        self.bounds = both.or(self.bounds).or(other.bounds);
    }

    /// `None` if nothing was added.
    pub fn finish(&self) -> Option<BBox> {
        let (frame, shift) = if self.is_narrower_shifted() { (1, HALF_TURN) } else { (0, 0) };
        let Rect { west, south, east, north } = self.bounds?[frame];
        let corners = [(west, south), (east, north)].map(|(x, y)| Key::from_steps(x ^ shift, y));
        Some(BBox::from_corners(corners[0], corners[1]))
    }

    fn is_narrower_shifted(&self) -> bool {
        self.bounds
            .is_some_and(|[plain, shifted]| shifted.east - shifted.west < plain.east - plain.west)
    }
}

/// The mean longitude and the mean latitude, each rounded to the nearest step.
///
/// ```
/// use geoprefix_core::{Key, search::summary::Centroid};
///
/// let mut fiji = Centroid::default();
/// fiji.add(Key::new(177.0, -18.0)?);
/// fiji.add(Key::new(-179.0, -16.0)?);
/// let center = fiji.finish().unwrap().position();
/// approx::assert_abs_diff_eq!(center.x, 179.0, epsilon = 1e-7);
/// approx::assert_abs_diff_eq!(center.y, -17.0, epsilon = 1e-7);
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Centroid {
    /// Sums of steps, which would overflow 64 bits after 2^32 keys.
    lon_sum: u128,
    lat_sum: u128,
    count: u64,
    /// The keys east of longitude 0. The sum in the shifted frame follows from it.
    eastern_count: u64,
    /// It chooses the frame.
    extent: Extent,
}

impl Centroid {
    #[inline]
    pub fn add(&mut self, key: Key) {
        let (x, y) = key.steps();
        self.lon_sum += u128::from(x);
        self.lat_sum += u128::from(y);
        self.count += 1;
        self.eastern_count += u64::from(x / HALF_TURN);
        self.extent.add(key);
    }

    pub fn merge(&mut self, other: &Self) {
        self.lon_sum += other.lon_sum;
        self.lat_sum += other.lat_sum;
        self.count += other.count;
        self.eastern_count += other.eastern_count;
        self.extent.merge(&other.extent);
    }

    /// `None` if no key was added.
    pub fn finish(&self) -> Option<Key> {
        let count = u128::from(self.count);
        // The cast drops a whole turn, which brings a mean past the antimeridian back.
        let mean = |sum: u128| (sum + count / 2).checked_div(count).map(|step| step as u32);
        // In the shifted frame, each western key lies a whole turn further east.
        let turns =
            if self.extent.is_narrower_shifted() { self.count - self.eastern_count } else { 0 };
        let lon_sum = self.lon_sum + (u128::from(turns) << u32::BITS);
        Some(Key::from_steps(mean(lon_sum)?, mean(self.lat_sum)?))
    }
}
