//! Checks the coordinate reference system that an input declares.

use crate::error::excerpt;
use crate::{Error, ErrorKind, Result, format::text};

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
