//! Reads GeoJSON, WKT, WKB and encoded polylines as they are really exported, and writes them.

mod fault;
mod geojson;
mod input;
pub mod json;
mod polyline;
mod rules;
pub(crate) mod text;
mod wkb;
mod wkt;
mod write;

pub(crate) use fault::Parsed;
pub(crate) use geojson::{Object, as_text, for_each_object};
pub(crate) use input::parse;
pub use polyline::to_polyline;
pub(crate) use polyline::{from_polyline, resembles_polyline};
pub use rules::{MAX_NESTING, MAX_VERTICES};
pub(crate) use rules::{Tally, too_deep, too_many_vertices};
pub(crate) use wkb::from_wkb;
pub use write::{export_geojson, to_geojson, to_wkb, to_wkt};
