//! The SQL types and their functions.

mod bounds;
pub mod datum;
mod jsonb;
mod planar;
mod ranges;
mod zbox;
mod zcell;
mod zkey;

pub use bounds::RUN_TIME_RANGES;
pub use datum::{Sql, Stored};
pub use planar::{coord_at, extent_at};
