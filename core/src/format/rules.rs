//! The rules that every reader applies: limits on size, the range of coordinates, closed rings, and
//! the coordinate reference system.

use geo_types::{Coord, LineString, Polygon};

use super::text;
use crate::error::excerpt;
use crate::plane::short_way::MAX_LONGITUDE;
use crate::{Error, ErrorKind, Result, curve::axis, interrupt};

pub const MAX_VERTICES: usize = 4_000_000;
/// How deep collections may be nested.
pub const MAX_NESTING: usize = 32;

/// The numbers in one position: a longitude, a latitude, an altitude and a measure.
pub(super) const MAX_NUMBERS: usize = 4;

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

/// Counts vertices as they are read, so that a geometry is refused as soon as it has too many.
/// An empty part counts as one, since it takes memory too.
#[derive(Default)]
pub(crate) struct Tally(usize);

impl Tally {
    #[inline]
    fn count(&mut self) -> Result<()> {
        self.0 += 1;
        if self.0 > MAX_VERTICES { Err(too_many_vertices()) } else { Ok(()) }
    }

    /// Refuses a vertex that is out of range.
    #[inline]
    pub fn vertex(&mut self, vertex: Coord) -> Result<Coord> {
        self.count()?;
        axis::check_lon_lat(vertex.x, vertex.y)?;
        if vertex.x.abs() > MAX_LONGITUDE {
            let message = format!("longitude {:?} is out of range", vertex.x);
            return Err(Error::new(ErrorKind::OutOfRange, message, axis::PROJECTED_HINT));
        }
        Ok(vertex)
    }

    /// Takes each finished list of vertices, rings or parts.
    pub fn list<T>(&mut self, items: Vec<T>) -> Result<Vec<T>> {
        if items.is_empty() {
            self.count()?;
        }
        Ok(items)
    }

    /// Drops empty rings, and closes open ones.
    pub fn polygon(&mut self, mut rings: Vec<LineString>) -> Result<Polygon> {
        rings.retain(|ring| !ring.0.is_empty());
        for ring in &mut rings {
            interrupt::check();
            if !ring.is_closed() {
                self.count()?;
                let first = ring.0[0];
                ring.0.push(first);
            }
        }
        let exterior = if rings.is_empty() { LineString::empty() } else { rings.remove(0) };
        // Most polygons have no holes, and need not keep the list's memory.
        Ok(Polygon::new(exterior, if rings.is_empty() { Vec::new() } else { rings }))
    }
}

const WGS84: [&str; 7] = ["4326", "4979", "CRS84", "CRS84h", "84", "WGS84", "WGS 84"];
/// Datums within a metre or two of WGS84, whose coordinates PostGIS's transform leaves unchanged:
/// NAD83 (under two names), ETRS89, GDA94, GDA2020, SIRGAS 2000, JGD2011 and RGF93.
const NEAR_WGS84: [&str; 8] = ["4269", "CRS83", "4258", "4283", "7844", "4674", "6668", "4171"];

/// Accepts the names of longitude and latitude on WGS84 or a datum close to it, such as
/// `EPSG:4326` or `…/OGC/1.3/CRS84`.
pub(super) fn check_crs(name: &str) -> Result<()> {
    // Only the end matters, and a name may be very long.
    let tail = text::trim(name);
    let start = tail.char_indices().rev().nth(32).map_or(0, |(start, _)| start);
    let code = tail[start..].rsplit([':', '/', '#', '=']).next().unwrap_or_default();
    if WGS84.iter().chain(&NEAR_WGS84).any(|known| known.eq_ignore_ascii_case(code)) {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::InvalidArgument,
        format!("coordinate reference system \"{}\" is not supported", excerpt(name)),
        "Convert the data to longitude and latitude on WGS84 (EPSG:4326) first.",
    ))
}
