//! Geometry on a flat plane, which shapes and tiles share: clipping, simplifying and overlay.
//!
//! `geo` has such algorithms too, but they can't be cancelled, and some are quadratic or recurse
//! without a bound. So those here use only its exact predicates.

pub(crate) mod clip;
pub(crate) mod overlay;
pub(crate) mod parts;
pub(crate) mod short_way;
pub(crate) mod simplify;
