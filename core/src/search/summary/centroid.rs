//! The mean position of many keys.

use super::HALF_TURN;
use super::extent::Extent;
use crate::Key;

/// The mean longitude and the mean latitude, each rounded to the nearest step.
///
/// ```
/// use geoprefix_core::{Key, search::summary::Centroid};
///
/// let mut fiji = Centroid::default();
/// fiji.add(Key::new(177.0, -18.0)?);
/// fiji.add(Key::new(-179.0, -16.0)?);
/// let center = fiji.finish().unwrap().position();
/// assert!((center.x - 179.0).abs() < 1e-7 && (center.y + 17.0).abs() < 1e-7);
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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

    /// The form in which a parallel worker hands it over. It is never stored.
    pub fn to_bytes(&self) -> Vec<u8> {
        let totals = [self.lon_sum, self.lat_sum, self.count.into(), self.eastern_count.into()];
        totals.into_iter().flat_map(u128::to_le_bytes).chain(self.extent.to_bytes()).collect()
    }

    /// `None` if there are too many bytes or too few.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (totals, extent) = bytes.split_last_chunk::<{ Extent::BYTES }>()?;
        let (&[lon_sum, lat_sum, count, eastern_count], []) = totals.as_chunks() else {
            return None;
        };
        Some(Self {
            lon_sum: u128::from_le_bytes(lon_sum),
            lat_sum: u128::from_le_bytes(lat_sum),
            count: u128::from_le_bytes(count).try_into().ok()?,
            eastern_count: u128::from_le_bytes(eastern_count).try_into().ok()?,
            extent: Extent::from_bytes(extent)?,
        })
    }
}
