//! Reads GeoJSON and WKT as they are really exported, and writes GeoJSON.

mod geojson;
mod object;
mod output;
mod tally;
mod well_known;

use geo_types::{Geometry, LineString, Polygon};

pub(crate) use object::{Object, as_text};
pub use output::to_geojson;
pub(crate) use tally::Tally;

use crate::error::{excerpt, shorten};
use crate::{Error, ErrorKind, Result, interrupt, json, text};

pub const MAX_VERTICES: usize = 4_000_000;
/// Collections within collections.
pub const MAX_NESTING: usize = 32;

/// In one position: a longitude, a latitude, an altitude and a measure.
const MAX_NUMBERS: usize = 4;

pub(crate) type Parsed<T> = std::result::Result<T, Fault>;

/// Why a text is no geometry.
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
    fn unexpected(expected: &str, here: &str) -> Self {
        Self::Syntax(format!("expected {expected} but found {}", shorten(here, 60)))
    }

    /// `type_name`, `input` and `hint` go into a syntax error.
    pub fn into_error(self, type_name: &str, input: &str, hint: &str) -> Error {
        match self {
            Self::Syntax(cause) => Error::syntax(type_name, input, hint).because(cause),
            Self::Refused(error) => error,
        }
    }

    fn located(self, place: &str) -> Self {
        match self {
            Self::Syntax(cause) => Self::Syntax(format!("in {place}, {cause}")),
            Self::Refused(error) => Self::Refused(error.located(place)),
        }
    }
}

/// A geometry within the limits, with valid coordinates and closed rings.
pub(crate) fn parse(input: &str, type_name: &str, hint: &str) -> Result<Geometry> {
    let body = text::trim(input);
    let parsed = if body.starts_with('{') {
        refuse_hopeless(body)?;
        Object::read(body).and_then(|object| object.geometry())
    } else {
        well_known::parse(input, body)
    };
    parsed.map_err(|fault| fault.into_error(type_name, input, hint))
}

/// JSON is checked to its end before any vertex is counted. Counting commas is far quicker.
fn refuse_hopeless(json: &str) -> Result<()> {
    let mut commas = 0;
    for chunk in json.as_bytes().chunks(text::STRIDE) {
        interrupt::check();
        commas += chunk.iter().filter(|&&byte| byte == b',').count();
        if commas > MAX_NUMBERS * MAX_VERTICES {
            return Err(too_many_vertices());
        }
    }
    Ok(())
}

/// The exterior ring and then the holes, leaving out any that is empty.
pub(crate) fn rings(polygon: &Polygon) -> impl Iterator<Item = &LineString> {
    std::iter::once(polygon.exterior()).chain(polygon.interiors()).filter(|ring| !ring.0.is_empty())
}

pub(crate) fn too_many_vertices() -> Error {
    Error::new(
        ErrorKind::LimitExceeded,
        format!("geometry has more than {MAX_VERTICES} vertices"),
        "Simplify it, or store its parts in separate rows.",
    )
}

pub(crate) fn too_deep() -> Error {
    Error::new(
        ErrorKind::LimitExceeded,
        format!("geometry is nested more than {MAX_NESTING} levels deep"),
        "Put all the parts in one collection.",
    )
}

/// Accepts the names of WGS84 longitude and latitude, such as `EPSG:4326` or `…/OGC/1.3/CRS84`.
fn check_crs(name: &str) -> Result<()> {
    // Only the end matters, and a name may be very long.
    let tail = text::trim(name);
    let start = tail.char_indices().rev().nth(32).map_or(0, |(start, _)| start);
    let code = tail[start..].rsplit([':', '/', '#', '=']).next().unwrap_or_default();
    let known = ["4326", "4979", "CRS84", "CRS84h", "84", "WGS84", "WGS 84"];
    if known.iter().any(|known| known.eq_ignore_ascii_case(code)) {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::InvalidArgument,
        format!("coordinate reference system \"{}\" is not supported", excerpt(name)),
        "Convert the data to longitude and latitude on WGS84 (EPSG:4326) first.",
    ))
}
