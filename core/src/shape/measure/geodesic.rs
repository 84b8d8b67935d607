//! Lengths, areas and directions on WGS84.

use geo_types::{LineString, Polygon};
use geographiclib_rs::{DirectGeodesic, InverseGeodesic};

use super::parts::{Member, for_each_member};
use crate::region::geodesy::WGS84;
use crate::shape::{Shape, edge_length, ring_area, snap};
use crate::{Error, ErrorKind, Key, Result, interrupt};

/// The metres along the shape's lines. Points and polygons count nothing.
///
/// ```
/// let line = "LINESTRING(179 0, 181 0)".parse()?;
/// assert_eq!(geoprefix_core::shape::measure::length(&line).round(), 222_639.0);
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
pub fn length(shape: &Shape) -> f64 {
    let mut meters = 0.0;
    for_each_member(shape.geometry(), &mut |member| {
        let Member::Lines(lines) = member else { return };
        for edge in interrupt::checked(interrupt::checked(lines).flat_map(LineString::lines)) {
            meters += edge_length(snap(edge.start), snap(edge.end));
        }
    });
    meters
}

/// The square metres of the shape's polygons, less their holes.
pub fn area(shape: &Shape) -> f64 {
    let mut total = 0.0;
    for_each_member(shape.geometry(), &mut |member| {
        let Member::Polygons(polygons) = member else { return };
        total += interrupt::checked(polygons).map(polygon_area).sum::<f64>();
    });
    total
}

fn polygon_area(polygon: &Polygon) -> f64 {
    let area = |ring: &LineString| {
        interrupt::check();
        ring_area(&ring.0)
    };
    (area(polygon.exterior()) - polygon.interiors().iter().map(area).sum::<f64>()).max(0.0)
}

/// The direction in which the geodesic leaves `from`, in degrees clockwise from north, from 0 up to
/// but not including 360. `None` if the two are the same place.
pub fn azimuth(from: Key, to: Key) -> Option<f64> {
    let (a, b) = (from.position(), to.position());
    let (meters, degrees, _arrival, _arc): (f64, f64, f64, f64) = WGS84.inverse(a.y, a.x, b.y, b.x);
    (meters > 0.0).then_some((degrees + 360.0) % 360.0)
}

/// Where a geodesic ends that leaves `from` at an azimuth. A negative distance goes backwards.
pub fn project(from: Key, meters: f64, azimuth: f64) -> Result<Key> {
    for (name, value) in [("distance", meters), ("azimuth", azimuth)] {
        if !value.is_finite() {
            let message = format!("{name} {value} is not a finite number");
            let hint = "Give metres, and then degrees clockwise from north.";
            return Err(Error::new(ErrorKind::InvalidArgument, message, hint));
        }
    }
    if meters == 0.0 {
        return Ok(from);
    }
    let start = from.position();
    let (lat, lon) = WGS84.direct(start.y, start.x, azimuth, meters);
    Key::new(lon, lat)
}
