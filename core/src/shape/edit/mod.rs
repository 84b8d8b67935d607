//! Makes shapes from other shapes, and from keys.

mod band;
mod buffer;
mod clip;
mod collect;
mod geodesics;
mod globe;
mod line;
mod simplify;

pub use buffer::buffer;
pub use clip::clip;
pub use collect::{Collector, convex_hull, parts};
pub(super) use geodesics::greatest_gap;
pub use geodesics::{along_geodesics, along_great_circles};
pub use line::LineBuilder;
pub use simplify::simplify;
