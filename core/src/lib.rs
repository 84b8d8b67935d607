//! The geometry and the searches of geoprefix, with no knowledge of PostgreSQL.
//!
//! A [`Key`] is a location in Morton order (Z-order). A [`Region`] is a set of keys, such as a circle,
//! and a [`search`] finds a region's keys in an index.
//!
//! | folder | job |
//! |---|---|
//! | [`curve`] | Turns degrees into keys, and names the rectangles and cells that keys form. |
//! | [`format`](mod@format) | Reads and writes GeoJSON, WKT, WKB and polylines. |
//! | `plane` | Clips, simplifies and overlays paths on a flat plane, for shapes and tiles. |
//! | [`region`] | Measures distances, defines the sets of keys, and covers them with ranges. |
//! | [`shape`] | Stores lines and polygons, tests and measures them, and makes new ones. |
//! | [`search`] | Finds a region's entries, or the nearest ones, in a B-tree or in GiST. |
//! | [`statistics`] | Estimates from a sample how many rows a search or a join will find. |
//! | [`postgis`] | Turns PostGIS's predicates into regions, with margins for its rounding. |
//! | [`tile`] | Draws vector tiles. |
//!
//! No two files import each other, directly or through others.

pub mod curve;
mod error;
pub mod format;
pub mod interrupt;
pub mod packed_tree;
mod plane;
pub mod postgis;
pub mod region;
pub mod search;
pub mod shape;
pub mod statistics;
pub mod tile;

pub use curve::cell::Cell;
pub use curve::key::{Key, KeyRange};
pub use curve::rect::Rect;
pub use error::{Error, ErrorKind, Result, in_range};
pub use region::target::Target;
pub use region::{Region, Relation};
