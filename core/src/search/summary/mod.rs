//! Summaries of many keys: their [`Centroid`] and their [`Extent`].
//!
//! Both use integer arithmetic on steps, so the result has the same bits in any order of keys, and
//! however the keys are shared out among parallel workers.
//!
//! Longitudes wrap, so they are kept in two frames: as they are, with the seam at the antimeridian,
//! and shifted by half a turn, with the seam at longitude 0. The result comes from the frame in
//! which the keys span less, or from the first if they span the same.

mod centroid;
mod extent;

pub use centroid::Centroid;
pub use extent::{Extent, shape_box};

/// Half of the longitude axis, in steps. Flipping this bit changes a step's frame.
const HALF_TURN: u32 = 1 << 31;
