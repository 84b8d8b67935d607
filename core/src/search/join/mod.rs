//! Spatial joins: the look-up tables that take the place of a hash join's hash table.
//!
//! One side of a join is *built* into a table, and each row of the other side *probes* it. Keys probe
//! a [`RegionTable`], and shapes a [`BoxTable`]. If the build side is too large for memory,
//! [`Batches`] divides both sides by ranges of the curve.

mod batches;
mod boxes;
mod candidates;
mod occupancy;
mod regions;

pub use batches::{Batches, Router, Sample};
pub use boxes::BoxTable;
pub use candidates::Candidates;
pub use regions::RegionTable;
