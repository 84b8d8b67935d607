//! Reads GeoJSON and WKT as they are really exported, and writes GeoJSON.

mod crs;
mod fault;
mod geojson;
mod input;
mod limits;
mod object;
mod output;
mod rings;
mod tally;
mod well_known;

pub(crate) use fault::Parsed;
pub(crate) use input::parse;
pub(crate) use limits::too_deep;
pub use limits::{MAX_NESTING, MAX_VERTICES};
pub(crate) use object::{Object, as_text};
pub use output::to_geojson;
pub(crate) use rings::rings;
pub(crate) use tally::Tally;
