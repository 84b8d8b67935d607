//! Recognises formats that aren't read, so that a refusal can say what converts them.

use crate::error::excerpt;
use crate::{Error, ErrorKind, format::text};

/// Every format shows its marks within so many characters.
const HEAD_CHARS: usize = 4096;

const ESRI_MARKS: [&str; 6] =
    ["\"esri", "\"spatialReference\"", "\"attributes\"", "\"rings\"", "\"paths\"", "\"points\""];

/// The error for an input that has failed to parse, if it is in one of those formats.
pub(super) fn refusal(type_name: &str, input: &str) -> Option<Error> {
    let head: String = text::trim(input).chars().take(HEAD_CHARS).collect();
    let has = |marks: &[&str]| marks.iter().any(|mark| head.contains(mark));
    let is_xml = head.starts_with('<');
    // A GeoJSON feature's properties may have any name.
    let is_other_json = head.starts_with(['{', '[']) && !has(&["\"Feature", "\"properties\""]);
    let is_esri_point = has(&["\"x\""]) && has(&["\"y\""]);
    let (format, source) = if is_xml && has(&["<gpx", "<trk", "<wpt"]) {
        ("GPX", "in.gpx tracks (or waypoints, or routes)")
    } else if is_xml && has(&["<kml", "<Placemark", "<coordinates>"]) {
        ("KML", "in.kml")
    } else if head.starts_with('{') && has(&["\"Topology\"", "\"arcs\""]) && !has(&["\"Feature"]) {
        ("TopoJSON", "in.topojson")
    } else if is_other_json && !has(&["\"coordinates\""]) && (has(&ESRI_MARKS) || is_esri_point) {
        ("Esri JSON", "in.json")
    } else {
        return None;
    };
    let message = format!("type {type_name} does not read {format}: \"{}\"", excerpt(input));
    let hint = format!(
        "Convert the file to GeoJSON with GDAL: ogr2ogr -t_srs EPSG:4326 out.geojson {source}."
    );
    Some(Error::new(ErrorKind::Syntax, message, hint))
}
