//! Measures of shapes, and shapes that are built from others.
//!
//! Every measure takes edges to be straight in longitude and latitude, as the predicates do.
//! [`along_geodesics`] turns a shape whose edges are meant as geodesics into such a shape.
//!
//! `geo` has algorithms for validity, simplifying and clipping, but they can't be cancelled, and
//! some are quadratic or recurse without a bound. So those here use only its exact predicates.

mod arcs;
mod centroid;
mod clip;
mod geodesic;
mod globe;
mod half_plane;
mod line;
mod nesting;
mod parts;
mod simplify;
mod validity;

pub use arcs::{along_geodesics, along_great_circles};
pub use centroid::centroid;
pub use clip::clip;
pub use geodesic::{area, azimuth, length, project};
pub use line::LineBuilder;
pub use parts::{points, type_name};
pub use simplify::simplify;
pub use validity::{Defect, first_defect};
