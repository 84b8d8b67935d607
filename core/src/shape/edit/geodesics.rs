//! Divides edges that follow geodesics into edges that are straight in longitude and latitude.

use std::cell::OnceCell;
use std::sync::LazyLock;

use geo_types::{Coord, LineString, Polygon};
use geographiclib_rs::{DirectGeodesic, Geodesic, InverseGeodesic};

use super::globe::{self, is_pole};
use crate::format::{MAX_VERTICES, too_many_vertices};
use crate::plane::parts::{Rewrite, rings};
use crate::plane::short_way::{ROUNDING, short_step, short_way_lines};
use crate::region::geodesy::{EQUATORIAL_RADIUS, WGS84};
use crate::shape::{Shape, snap};
use crate::{Error, ErrorKind, Result, interrupt};

/// In metres. A key is ten times as coarse.
const LEAST_TOLERANCE: f64 = 0.001;
/// An edge that spans more longitude may pass either side of a pole, so it is always divided.
const WIDEST_EDGE: f64 = 90.0;
/// A radius in metres that makes bounds from the unit sphere hold on the ellipsoid, with room to spare.
const SAFE_RADIUS: f64 = 1.1 * EQUATORIAL_RADIUS;

static SPHERE: LazyLock<Geodesic> = LazyLock::new(|| Geodesic::new(EQUATORIAL_RADIUS, 0.0));

/// Takes each edge to be a geodesic on WGS84, and returns a shape that follows it within `meters`.
/// A ring encloses the smaller side of the globe, which may hold a pole.
///
/// ```
/// use geoprefix_core::shape::edit::along_geodesics;
///
/// let line = "LINESTRING(179 0, -179 0)".parse()?;
/// assert_eq!(along_geodesics(&line, 1.0)?, "LINESTRING(179 0, 181 0)".parse()?);
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
pub fn along_geodesics(shape: &Shape, meters: f64) -> Result<Shape> {
    divide(shape, &WGS84, meters)
}

/// Like [`along_geodesics`], but for great circles, which are the edges of PostGIS's `geography`.
pub fn along_great_circles(shape: &Shape, meters: f64) -> Result<Shape> {
    divide(shape, &SPHERE, meters)
}

fn divide(shape: &Shape, surface: &Geodesic, meters: f64) -> Result<Shape> {
    if meters.is_nan() || meters < LEAST_TOLERANCE {
        let message = format!("tolerance {meters} is out of range");
        let hint = format!("Give a number of metres, from {LEAST_TOLERANCE} up.");
        return Err(Error::new(ErrorKind::InvalidArgument, message, hint));
    }
    Shape::new(Divider { surface, meters, vertices: 0 }.apply(shape.geometry())?)
}

struct Divider<'a> {
    surface: &'a Geodesic,
    meters: f64,
    /// How many it has made, in all parts.
    vertices: usize,
}

impl Rewrite for Divider<'_> {
    fn line(&mut self, line: &LineString) -> Result<Vec<LineString>> {
        self.path(line.0.iter()).map(short_way_lines)
    }

    fn polygon(&mut self, polygon: &Polygon) -> Result<Vec<Polygon>> {
        let divided = interrupt::checked(rings(polygon)).map(|ring| self.ring(&ring.0));
        globe::polygons(divided.collect::<Result<_>>()?)
    }
}

impl Divider<'_> {
    /// Starts away from the poles, where a vertex has a longitude that means something.
    fn ring(&mut self, ring: &[Coord]) -> Result<Vec<Coord>> {
        let start = interrupt::checked(ring).position(|&v| !is_pole(snap(v))).unwrap_or(0);
        self.path(ring[start..].iter().chain(&ring[1..=start]))
    }

    /// Places to be joined the short way, by straight edges.
    fn path<'v>(&mut self, vertices: impl Iterator<Item = &'v Coord>) -> Result<Vec<Coord>> {
        let mut path = Vec::new();
        for vertex in interrupt::checked(vertices).copied().map(snap) {
            match path.last() {
                Some(&last) => self.add_edge(&mut path, last, vertex)?,
                None => self.add(&mut path, vertex)?,
            }
        }
        Ok(path)
    }

    fn add(&mut self, path: &mut Vec<Coord>, vertex: Coord) -> Result<()> {
        self.vertices += 1;
        if self.vertices > MAX_VERTICES {
            let hint = "Allow a larger tolerance, or store the shape's parts in separate rows.";
            return Err(Error { hint: hint.into(), ..too_many_vertices() });
        }
        path.push(vertex);
        Ok(())
    }

    /// Adds what follows `a`. A geodesic meets a pole along a meridian, and the map draws the pole
    /// as a line, along which the path then runs to the meridian on which it leaves.
    fn add_edge(&mut self, path: &mut Vec<Coord>, a: Coord, b: Coord) -> Result<()> {
        let is_half_turn = short_step(a.x, b.x).abs() >= 180.0 - ROUNDING;
        if (a.y + b.y).abs() <= ROUNDING && (is_half_turn || is_pole(a)) {
            return Err(antipodal(a, b));
        }
        if is_pole(b) {
            return self.add(path, Coord { y: b.y, ..a });
        }
        if is_pole(a) {
            if a.x != b.x {
                self.add(path, Coord { x: b.x, ..a })?;
            }
        } else if is_half_turn {
            let y = 90_f64.copysign(a.y + b.y);
            self.add(path, Coord { y, ..a })?;
            self.add(path, Coord { y, ..b })?;
        } else {
            let arc = Arc { surface: self.surface, a, b, course: OnceCell::new() };
            return self.add_stretch(path, &arc, (0.0, a), (1.0, b));
        }
        self.add(path, b)
    }

    /// Halves a stretch until it is nearly straight. Each end is a fraction of `arc` and its place.
    fn add_stretch(
        &mut self,
        path: &mut Vec<Coord>,
        arc: &Arc,
        from: (f64, Coord),
        to: (f64, Coord),
    ) -> Result<()> {
        if greatest_gap(from.1, to.1) <= self.meters {
            return self.add(path, to.1);
        }
        interrupt::check();
        let fraction = (from.0 + to.0) / 2.0;
        let middle = (fraction, arc.at(fraction));
        self.add_stretch(path, arc, from, middle)?;
        self.add_stretch(path, arc, middle, to)
    }
}

/// The geodesic between two places.
struct Arc<'a> {
    surface: &'a Geodesic,
    a: Coord,
    b: Coord,
    /// Its metres and its azimuth at `a`. Most edges are too short to need them.
    course: OnceCell<(f64, f64)>,
}

impl Arc<'_> {
    fn at(&self, fraction: f64) -> Coord {
        let Self { surface, a, b, .. } = *self;
        let &(meters, azimuth) = self.course.get_or_init(|| {
            let (meters, azimuth, _, _): (f64, f64, f64, f64) = surface.inverse(a.y, a.x, b.y, b.x);
            (meters, azimuth)
        });
        let (y, x) = surface.direct(a.y, a.x, azimuth, fraction * meters);
        Coord { x, y }
    }
}

/// A limit on the metres between the geodesic from `a` to `b` and the straight edge.
///
/// A curve that takes unit time strays from its chord by at most an eighth of its sideways
/// acceleration. On the unit sphere, a straight edge's is `sin(lat) lon (east² + 2 north²) / speed`.
/// Geodesics converge, which the secant allows for.
pub fn greatest_gap(a: Coord, b: Coord) -> f64 {
    let degrees = short_step(a.x, b.x).abs();
    let (lon, north) = (degrees.to_radians(), (b.y - a.y).abs().to_radians());
    let lowest = if a.y * b.y < 0.0 { 0.0 } else { a.y.abs().min(b.y.abs()) };
    let east = lon * lowest.to_radians().cos();
    let speed = east.hypot(north);
    if degrees > WIDEST_EDGE || speed == 0.0 {
        return SAFE_RADIUS * speed;
    }
    let sine = a.y.abs().max(b.y.abs()).to_radians().sin();
    let acceleration = sine * lon * (east * east + 2.0 * north * north) / speed;
    SAFE_RADIUS * speed.min(acceleration / 8.0 / (0.51 * speed).cos().max(1e-9))
}

fn antipodal(a: Coord, b: Coord) -> Error {
    Error::new(
        ErrorKind::InvalidArgument,
        format!(
            "edge from ({},{}) to ({},{}) joins opposite ends of the globe",
            a.x, a.y, b.x, b.y
        ),
        "Every way between them is as short. Add a vertex to choose one.",
    )
}
