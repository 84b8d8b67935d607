//! Shapes: points, lines and polygons whose edges are straight in longitude and latitude.
//!
//! A [`Shape`] is the value that is parsed, printed and stored. [`Prepared`] indexes its edges, to
//! test whether shapes intersect or contain one another. [`index`] makes the keys of a GIN index.

mod boundary;
mod codec;
mod covers;
mod crossing;
mod cut;
mod direct;
mod distance;
mod edge;
mod extents;
mod features;
mod flatten;
mod frame;
pub mod gin;
mod integral;
pub mod measure;
pub(crate) mod parts;
mod prepared;
mod span;
mod tree;
mod value;

pub use crate::region::cover::Budget;
pub use codec::{Digest, HEADER_BYTES, digest_of};
pub use distance::{Corridor, Route};
pub(crate) use extents::path_extents;
pub use extents::stored_bounds;
pub use features::{Feature, features};
pub(crate) use flatten::snap;
pub(crate) use integral::{edge_length, ring_area};
pub use prepared::Prepared;
pub use value::Shape;
