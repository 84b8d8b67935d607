//! Shapes: points, lines and polygons whose edges are straight in longitude and latitude.
//!
//! A [`Shape`] is the value that is parsed, printed and stored. [`Prepared`] indexes its edges, to
//! test whether shapes intersect or contain one another. [`gin`] makes the keys of a GIN index.

mod cell_count;
mod covers;
mod crossing;
mod distance;
mod edges;
pub mod edit;
mod features;
pub mod gin;
mod integral;
mod interiors;
pub mod measure;
pub mod overlay;
mod prepared;
mod small_polygon;
pub(crate) mod stored;
pub mod validity;
mod value;
mod walk;

pub use crate::region::cover::Budget;
pub(crate) use distance::reach_in_degrees;
pub use distance::{Corridor, Route};
pub use features::{Feature, features};
pub(crate) use integral::{edge_length, ring_area};
pub use prepared::Prepared;
pub use small_polygon::SmallPolygon;
pub(crate) use stored::snap;
pub use stored::{Digest, HEADER_BYTES, digest_of, stored_bounds};
pub use value::Shape;
