//! The geometry of geoprefix, with no knowledge of PostgreSQL.
//!
//! A [`Key`] is a location in Morton order (Z-order). A [`Region`] is a set of keys, which
//! [`cover`] turns into ranges or cells, and [`sweep`] matches against keys read in order.
//!
//! The modules form layers. Each imports only from its own line and those above it, with no cycles:
//!
//! 1. [`interrupt`], [`json`] and [`Error`]: cancellation and errors.
//! 2. [`Key`], [`Rect`], [`Cell`], [`geohash`] and [`geometry`]: values and their text forms.
//! 3. [`geodesy`] and [`region`]: distances, and sets of keys.
//! 4. [`cover`]: approximations of a region.
//! 5. [`sweep`], [`nearest`], [`density`] and [`shape`]: searches, estimates and polygons.
//! 6. [`gist`], [`summary`] and [`tile`]: an R-tree of shapes and circles, aggregates, and map tiles.
//! 7. [`measure`]: lengths, areas, validity, and shapes made from others.

mod axis;
pub mod btree;
mod cell;
pub mod cover;
pub mod density;
mod error;
pub mod extents;
pub mod geodesy;
pub mod geohash;
pub mod geometry;
pub mod gist;
pub mod interrupt;
pub mod json;
mod key;
mod key_text;
pub mod measure;
pub mod nearest;
mod rect;
pub mod region;
pub mod shape;
pub mod summary;
pub mod sweep;
mod target;
mod text;
pub mod tile;

pub use cell::Cell;
pub use error::{Error, ErrorKind, Result, in_range};
pub use key::{Key, KeyRange};
pub use rect::Rect;
pub use region::{Region, Relation};
pub use target::Target;
