//! Reads GeoJSON, WKT, WKB and encoded polylines as they are really exported, and writes them.

mod crs;
mod encoded;
mod fault;
mod foreign;
mod geojson;
mod hex;
mod input;
pub mod json;
mod limits;
mod object;
mod output;
mod rings;
mod sequence;
mod short_way;
mod tally;
pub(crate) mod text;
mod well_known;
mod wkb;
mod wkb_output;
mod wkt_output;

pub use encoded::to_polyline;
pub(crate) use encoded::{from_polyline, resembles_polyline};
pub(crate) use fault::Parsed;
pub(crate) use input::parse;
pub use limits::{MAX_NESTING, MAX_VERTICES};
pub(crate) use limits::{too_deep, too_many_vertices};
pub(crate) use object::{Object, as_text};
pub use output::{export_geojson, to_geojson};
pub(crate) use rings::rings;
pub(crate) use sequence::for_each_object;
pub(crate) use short_way::{ROUNDING, Unwrapper, short_step, short_way_line, short_way_lines};
pub(crate) use tally::{MAX_LONGITUDE, Tally};
pub(crate) use wkb::from_wkb;
pub use wkb_output::to_wkb;
pub use wkt_output::to_wkt;
