//! Makes shapes from other shapes, and from keys.

mod clip;
mod geodesics;
mod globe;
mod line;
mod simplify;

pub use clip::clip;
pub use geodesics::{along_geodesics, along_great_circles};
pub use line::LineBuilder;
pub use simplify::simplify;
