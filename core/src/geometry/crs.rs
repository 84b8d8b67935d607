//! Checks the coordinate reference system that an input declares.

use crate::error::excerpt;
use crate::{Error, ErrorKind, Result, text};

/// Accepts the names of WGS84 longitude and latitude, such as `EPSG:4326` or `…/OGC/1.3/CRS84`.
pub(super) fn check_crs(name: &str) -> Result<()> {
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
