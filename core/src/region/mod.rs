//! Regions: sets of keys, such as circles and boxes.
//!
//! The coverer, the scans and the row estimates know only the [`Region`] trait, so a new kind of
//! region is one file here.

mod bbox;
mod circle;
mod circle_box;
mod circle_polygon;
mod combine;
pub mod cover;
pub mod geodesy;
mod interface;
mod planar;
mod polar;
mod stored_circle;
pub(crate) mod target;
mod union;

pub use bbox::BBox;
pub use circle::Circle;
pub use combine::{Complement, Intersection, Mirror, Unknown};
pub use interface::{Region, Relation};
pub use planar::{Disc, Extent};
pub use stored_circle::StoredCircle;
pub use union::Union;
