//! The SQL types and their functions.

pub mod datum;
mod planar;
mod ranges;
mod zbox;
mod zcell;
mod zkey;

pub use datum::{Sql, Stored};
pub use planar::{coord_at, extent_at};
