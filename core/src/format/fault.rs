//! A reader's error, before it is known which SQL type was being read.

use super::{json, text};
use crate::error::{excerpt, shorten};
use crate::{Error, ErrorKind};

pub(crate) type Parsed<T> = std::result::Result<T, Fault>;

/// Why a text is not a valid geometry.
pub(crate) enum Fault {
    Syntax(String),
    Refused(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl From<json::Malformed> for Fault {
    fn from(cause: json::Malformed) -> Self {
        Self::Syntax(cause.to_string())
    }
}

impl Fault {
    /// `here` is the input from the faulty place on.
    pub(super) fn unexpected(expected: &str, here: &str) -> Self {
        Self::Syntax(format!("expected {expected} but found {}", shorten(here, 60)))
    }

    /// `type_name`, `input` and `hint` go into a syntax error.
    pub fn into_error(self, type_name: &str, input: &str, hint: &str) -> Error {
        match self {
            Self::Syntax(cause) => other_format(type_name, input)
                .unwrap_or_else(|| Error::syntax(type_name, input, hint).because(cause)),
            Self::Refused(error) => error,
        }
    }

    pub(super) fn located(self, place: &str) -> Self {
        match self {
            Self::Syntax(cause) => Self::Syntax(format!("in {place}, {cause}")),
            Self::Refused(error) => Self::Refused(error.located(place)),
        }
    }
}

/// Every format shows its marks within so many characters.
const HEAD_CHARS: usize = 4096;

const ESRI_MARKS: [&str; 6] =
    ["\"esri", "\"spatialReference\"", "\"attributes\"", "\"rings\"", "\"paths\"", "\"points\""];

/// The error for an input that has failed to parse, if it is in a format that isn't read. It says
/// what converts that format.
fn other_format(type_name: &str, input: &str) -> Option<Error> {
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
