//! A shape as a list of straight edges, and the [`EdgeIndex`] that every question goes through.
//!
//! The index builds two structures, each only when it is needed. A quadtree says what contains a
//! point and what crosses an edge, by looking at one small node. A hierarchy of tight boxes, which
//! lists each edge once, finds the nearest edge. A large shape that is tested against many points
//! also gets a grid, which spares most of them the quadtree.

mod cut;
mod edge;
pub mod flatten;
mod frame;
mod grid;
mod hierarchy;
mod index;

pub use edge::{Edge, PolygonId, path_ends_inside, side};
pub use hierarchy::{EdgeBox, Visitor};
pub use index::EdgeIndex;
