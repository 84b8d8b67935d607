//! Reads GeoJSON and WKT as they are really exported.

mod json;
mod well_known;

use geo_types::{Coord, Geometry, GeometryCollection, LineString, Polygon};

pub use json::to_geojson;
pub(crate) use json::{Object, as_text};

use crate::error::excerpt;
use crate::{Error, ErrorKind, Result, axis, text};

pub const MAX_VERTICES: usize = 4_000_000;
/// Collections within collections.
pub const MAX_NESTING: usize = 32;

/// A vertex may be one turn past the antimeridian.
const MAX_LONGITUDE: f64 = 540.0;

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

impl Fault {
    fn syntax(cause: impl ToString) -> Self {
        Self::Syntax(cause.to_string())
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

/// A geometry with valid coordinates.
pub(crate) fn parse(input: &str, type_name: &str, hint: &str) -> Result<Geometry> {
    let text = text::trim(input);
    // A hopeless text is refused unread. A position has at most four numbers.
    if text.bytes().filter(|&byte| byte == b',').count() > 4 * MAX_VERTICES {
        return Err(too_many_vertices());
    }
    let parsed = if text.starts_with('{') { json::parse(text) } else { well_known::parse(text) };
    parsed.map_err(|fault| fault.into_error(type_name, input, hint))
}

pub(crate) fn check_vertex(vertex: Coord) -> Result<Coord> {
    axis::check_lon_lat(vertex.x, vertex.y)?;
    if vertex.x.abs() > MAX_LONGITUDE {
        let message = format!("longitude {:?} is out of range", vertex.x);
        return Err(Error::new(ErrorKind::OutOfRange, message, axis::PROJECTED_HINT));
    }
    Ok(vertex)
}

/// Closes any ring that is open.
pub(crate) fn polygon_of(rings: Vec<LineString>) -> Polygon {
    let mut rings = rings.into_iter();
    Polygon::new(rings.next().unwrap_or_else(LineString::empty), rings.collect())
}

pub(crate) fn empty() -> Geometry {
    Geometry::GeometryCollection(GeometryCollection(Vec::new()))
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
    let code = name.trim().rsplit([':', '/', '#', '=']).next().unwrap_or_default();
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
