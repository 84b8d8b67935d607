//! A polygon that approximates a circle, with edges that are straight in longitude and latitude.
//!
//! A circle is symmetric about its centre's meridian. So only its eastern half is traced, from
//! north to south, as if the centre were at longitude 0. If the circle contains a pole, that half
//! meets longitude 180 and follows it to the pole. The result is always one ring, whose longitudes
//! lie within 180° of the centre's and so may run past the antimeridian.

use geo_types::{Coord, LineString, Polygon};
use geographiclib_rs::{DirectGeodesic, Geodesic};

use super::stored_circle::StoredCircle;
use crate::{Result, in_range, interrupt};

const MAX_SEGMENTS: u32 = 100_000;
/// How often one segment may be halved. Longitude jumps where the rim runs through a pole.
const MAX_HALVINGS: u32 = 20;
/// From pole to pole, rounded down to a millimetre. No two places are farther apart.
const GREATEST_METERS: f64 = 20_003_931.458;

impl StoredCircle {
    /// An anticlockwise ring with `segments` sides, rounded up to an even number, and more where the
    /// rim bends round a pole. An empty circle gives an empty polygon.
    pub fn to_polygon(self, segments: i32) -> Result<Polygon> {
        let sides_per_half = in_range("segments", segments, 4..=MAX_SEGMENTS)?.div_ceil(2);
        if self.is_empty() {
            return Ok(Polygon::empty());
        }
        if self.meters() >= GREATEST_METERS {
            return Ok(geo_types::Rect::new((-180.0, -90.0), (180.0, 90.0)).to_polygon());
        }
        let center = self.center().position();
        let rim = Rim {
            earth: Geodesic::wgs84(),
            lat: center.y,
            meters: self.meters(),
            turn: 180.0 / f64::from(sides_per_half),
        };
        let half = rim.eastern_half(sides_per_half);
        // Round a pole, the ring's two ends must meet exactly. Longitudes with 6 decimals do, and
        // none is so little past ±180 that a shape would take it for a rounding error.
        let [west, east] = [-180.0, 180.0]
            .map(|half_turn: f64| ((center.x * 1e6).round() + half_turn * 1e6) / 1e6);
        let place = |vertex: &Coord, sign: f64| {
            let seam = if sign < 0.0 { west } else { east };
            let x = if vertex.x == 180.0 { seam } else { center.x + sign * vertex.x };
            Coord { x: x.clamp(west, east), ..*vertex }
        };
        let down = half.iter().map(|vertex| place(vertex, -1.0));
        let up = half.iter().rev().map(|vertex| place(vertex, 1.0));
        let mut ring: Vec<_> = down.chain(up).collect();
        ring.dedup();
        // A ring has at least four vertices, even if the circle is a single point.
        ring.resize(ring.len().max(4), ring[0]);
        Ok(Polygon::new(LineString(ring), Vec::new()))
    }
}

/// The rim of a circle whose centre is at longitude 0.
struct Rim {
    earth: Geodesic,
    lat: f64,
    meters: f64,
    /// Degrees of azimuth from one vertex to the next.
    turn: f64,
}

/// Where the geodesic that leaves the centre at an azimuth meets the rim. Within 34 km of the
/// antipode some never do, since a shorter path leads to where they end.
#[derive(Clone, Copy)]
struct Spoke {
    azimuth: f64,
    end: Option<Coord>,
}

impl Rim {
    fn eastern_half(&self, sides: u32) -> Vec<Coord> {
        // Due north or south, the rim is on the far meridian only if the circle contains the pole.
        let corner = |spoke: Spoke, y: f64| {
            spoke.end.filter(|end| end.x > 90.0).map(|_| Coord { x: 180.0, y })
        };
        let mut last = self.spoke(0.0);
        let mut vertices: Vec<_> = corner(last, 90.0).into_iter().chain(last.end).collect();
        for side in 1..=sides {
            interrupt::check();
            let next = self.spoke(180.0 * f64::from(side) / f64::from(sides));
            self.trace(last, next, MAX_HALVINGS, &mut vertices);
            last = next;
        }
        vertices.extend(corner(last, -90.0));
        // The two halves are joined along a pole's line, so neither may run along it as well.
        if let Some(south) = vertices.iter().position(|vertex| vertex.y == -90.0) {
            vertices.truncate(south + 1);
        }
        vertices.drain(..vertices.iter().rposition(|vertex| vertex.y == 90.0).unwrap_or(0));
        vertices
    }

    /// Adds the vertices after `from`, as far as `to`. An edge that spans much longitude would
    /// stray from the rim, so it is halved.
    fn trace(&self, from: Spoke, to: Spoke, halvings: u32, vertices: &mut Vec<Coord>) {
        let is_coarse = match (from.end, to.end) {
            (Some(a), Some(b)) => (a.x - b.x).abs() > 1.5 * self.turn,
            (None, None) => false,
            // The rim has a corner between them.
            _ => true,
        };
        if is_coarse && halvings > 0 {
            let middle = self.spoke(from.azimuth.midpoint(to.azimuth));
            self.trace(from, middle, halvings - 1, vertices);
            self.trace(middle, to, halvings - 1, vertices);
        } else {
            vertices.extend(to.end);
        }
    }

    fn spoke(&self, azimuth: f64) -> Spoke {
        if self.meters == 0.0 {
            return Spoke { azimuth, end: Some(Coord { x: 0.0, y: self.lat }) };
        }
        let (lat, lon, _, _, _, _, _, arc): (f64, f64, f64, f64, f64, f64, f64, f64) =
            self.earth.direct(self.lat, 0.0, azimuth, self.meters);
        // A geodesic is the shortest path for half a turn of its auxiliary sphere (Karney, 2013).
        Spoke { azimuth, end: (arc <= 180.0).then_some(Coord { x: lon.abs(), y: lat }) }
    }
}
