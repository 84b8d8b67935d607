//! The geodesic distance from a key or a shape to a shape, and the keys within a distance of one.
//!
//! Three tools answer, each slower and more precise than the last:
//!
//! 1. [`flat`] treats the ground round a key as a plane. It decides most comparisons with a radius.
//! 2. [`closest`] finds the shortest chord to the shape, which bounds the distance closely.
//! 3. The same search then measures geodesics. Within some hundreds of kilometres it seldom needs
//!    more than one.
//!
//! All three skip distant edges through the boxes of the edge index. Only the third defines the
//! distance. The others answer only when they are sure of what it would say.

mod closest;
mod corridor;
mod flat;
mod queries;
pub(super) mod route;
mod separation;

pub use corridor::Corridor;
pub(crate) use corridor::reach_in_degrees;
pub use route::Route;
