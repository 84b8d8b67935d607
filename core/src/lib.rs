//! The geometry of geoprefix, with no knowledge of PostgreSQL.
//!
//! A [`Key`] is a place on a Z-order curve. A [`Region`] is a set of keys, which [`cover`] turns
//! into ranges of the curve and [`sweep`] matches against keys read in order.

mod axis;
mod cell;
pub mod cover;
pub mod density;
mod error;
pub mod geodesy;
pub mod geohash;
pub mod geometry;
pub mod interrupt;
pub mod json;
mod key;
mod key_text;
pub mod memory;
pub mod nearest;
mod rect;
pub mod region;
pub mod shape;
pub mod sweep;
mod text;

pub use cell::Cell;
pub use error::{Error, ErrorKind, Result, in_range};
pub use key::{Key, KeyRange};
pub use rect::Rect;
pub use region::{Region, Relation};
