//! Unions, intersections, differences and repairs, whose polygons are always valid.
//!
//! A polygon means what `@>` says: it is filled by the even-odd rule, and a shape is the union of its
//! parts. `i_overlay` does the work, on a fine [`grid`] of integers. A call into it can't be cancelled
//! and so has a limit, within which [`merge`] keeps by giving it only the polygons that meet. Lines
//! are cut by a zone's own index of edges instead, in [`lines`].

mod area;
mod grid;
mod lines;
mod merge;
mod operations;
mod repair;

pub(super) use area::{difference as area_difference, on_map, union as area_union, wound_area};
pub use operations::{Union, Zone, difference, intersection};
pub(super) use repair::keep_valid;
pub use repair::make_valid;
