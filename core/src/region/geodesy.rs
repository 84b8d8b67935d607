//! Geodesic distance on the WGS84 ellipsoid, and cheap lower and upper bounds on it.
//!
//! The distance is Karney's, from GeographicLib. The bounds come from the chord, the straight line
//! through the earth, and decide most comparisons without it.

use std::sync::LazyLock;

use geo_types::Coord;
use geographiclib_rs::{Geodesic, InverseGeodesic};

use crate::curve::axis::{LAT, LON};
use crate::{Key, Rect};

pub(crate) const EQUATORIAL_RADIUS: f64 = 6_378_137.0;
const FLATTENING: f64 = 1.0 / 298.257_223_563;
pub(crate) const POLAR_RADIUS: f64 = EQUATORIAL_RADIUS * (1.0 - FLATTENING);
const ECCENTRICITY_SQUARED: f64 = FLATTENING * (2.0 - FLATTENING);
/// The tightest curve on the ellipsoid is the meridian's at the equator.
pub(crate) const LEAST_CURVATURE_RADIUS: f64 = EQUATORIAL_RADIUS * (1.0 - ECCENTRICITY_SQUARED);
/// The flattest curve on it is at the poles.
const GREATEST_CURVATURE_RADIUS: f64 = EQUATORIAL_RADIUS * EQUATORIAL_RADIUS / POLAR_RADIUS;
/// No geodesic is longer than half a meridian, which is a little under this.
const LONGEST_GEODESIC: f64 = 20_003_932.0;

/// Metres added to every bound. Coordinates near 6e6 m round by 1e-9 m, and GeographicLib is good
/// to 1.5e-8 m, so this is sixty times the sum of both.
const ROUNDING: f64 = 1e-6;

pub(crate) static WGS84: LazyLock<Geodesic> = LazyLock::new(Geodesic::wgs84);

/// Metres along the geodesic.
pub fn distance(a: Key, b: Key) -> f64 {
    // A fixed order makes the result symmetric to the last bit.
    distance_between(a.min(b).position(), a.max(b).position())
}

/// Metres along the geodesic between two positions in degrees.
pub(crate) fn distance_between(a: Coord, b: Coord) -> f64 {
    WGS84.inverse(a.y, a.x, b.y, b.x)
}

/// Exactly `distance(a, b) <= meters`, without the geodesic unless the bounds can't decide.
pub fn within(a: Key, b: Key, meters: f64) -> bool {
    // No path gains latitude faster than on the tightest meridian; two steps allow for positions.
    let lat_steps = f64::from(a.steps().1.abs_diff(b.steps().1)) - 2.0;
    lat_steps * (LAT.step_degrees().to_radians() * LEAST_CURVATURE_RADIUS) <= meters
        && Origin::new(a).within(b, meters)
}

/// A circle of latitude.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Parallel {
    /// Distance from the axis: metres per radian of longitude.
    pub radius: f64,
    /// Distance from the equator's plane.
    height: f64,
    /// Metres per radian of latitude.
    pub meridian_radius: f64,
}

impl Parallel {
    pub fn at(lat: f64) -> Self {
        let (sin, cos) = lat.to_radians().sin_cos();
        Self::from_sin_cos(sin, cos)
    }

    #[inline]
    fn from_sin_cos(sin: f64, cos: f64) -> Self {
        let stretch = 1.0 / (1.0 - ECCENTRICITY_SQUARED * sin * sin).sqrt();
        Self {
            radius: EQUATORIAL_RADIUS * stretch * cos,
            height: LEAST_CURVATURE_RADIUS * stretch * sin,
            meridian_radius: LEAST_CURVATURE_RADIUS * stretch * stretch * stretch,
        }
    }
}

/// A straight line through the earth, as squared lengths across and along the axis.
#[derive(Clone, Copy)]
struct Chord {
    across: f64,
    along: f64,
}

impl Chord {
    /// Under this length the chord itself gives the tighter bound.
    const SHORT: f64 = 1.5e6;

    /// `lon_radius` stands for `to.radius` in the longitude term, to bound a band of parallels.
    #[inline]
    fn new(from: Parallel, to: Parallel, lon_radius: f64, lon_degrees: f64) -> Self {
        let half_sine = sine((0.5 * lon_degrees).to_radians());
        Self {
            across: (to.radius - from.radius).powi(2)
                + 4.0 * from.radius * lon_radius * half_sine * half_sine,
            along: (to.height - from.height).powi(2),
        }
    }

    fn length(self) -> f64 {
        (self.across + self.along).sqrt()
    }

    /// The angle between the ends once the ellipsoid is squeezed into the unit sphere. That map
    /// shrinks every length by a factor between the two radii. Near the antipode the arcsine turns
    /// a rounding of 1e-15 into 1e-7 radians, which is under a metre.
    fn unit_angle(self) -> f64 {
        let unit = self.across / EQUATORIAL_RADIUS.powi(2) + self.along / POLAR_RADIUS.powi(2);
        2.0 * (0.5 * unit.sqrt()).min(1.0).asin()
    }

    fn least_distance(self) -> f64 {
        let length = self.length();
        if length < Self::SHORT {
            (length - ROUNDING).max(0.0)
        } else {
            length.max(POLAR_RADIUS * self.unit_angle() - 2.0)
        }
    }

    fn greatest_distance(self) -> f64 {
        let length = self.length();
        if length < Self::SHORT {
            // A geodesic bends no more than the tightest meridian, so by Schur's theorem it is no
            // longer than that circle's arc, 2R asin(h). For h < 0.12, asin(h) < h (1 + h² / 5.9).
            let half = length / (2.0 * LEAST_CURVATURE_RADIUS);
            length * (1.0 + half * half / 5.9) + ROUNDING
        } else {
            EQUATORIAL_RADIUS * self.unit_angle() + 2.0
        }
    }
}

/// Metres between which a geodesic distance is sure to lie.
#[derive(Clone, Copy, Debug)]
pub struct DistanceBounds {
    pub least: f64,
    pub greatest: f64,
}

impl DistanceBounds {
    /// Bounds on the geodesic between any two places whose chord has this length.
    ///
    /// The ellipsoid contains the spindle that its flattest arc sweeps round the chord (Blaschke's
    /// rolling theorem), so no path over it is shorter than that arc. By Schur's theorem a geodesic
    /// is no longer than the tightest arc. The two differ by 0.02 mm at 10 km, and 21 m at 1000 km.
    pub(crate) fn of_chord(length: f64) -> Self {
        let arc = |radius: f64| 2.0 * radius * (0.5 * length / radius).asin();
        let is_short_arc = length < 1.99 * LEAST_CURVATURE_RADIUS;
        Self {
            least: arc(GREATEST_CURVATURE_RADIUS) - ROUNDING,
            greatest: if is_short_arc {
                arc(LEAST_CURVATURE_RADIUS) + ROUNDING
            } else {
                LONGEST_GEODESIC
            },
        }
    }
}

/// A geodesic, as seen from its start.
pub(crate) struct Way {
    pub meters: f64,
    /// Degrees clockwise from north.
    pub azimuth: f64,
}

/// A place to measure many distances from.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    key: Key,
    lon: f64,
    lat: f64,
    sin_lat: f64,
    cos_lat: f64,
    parallel: Parallel,
}

impl Origin {
    pub fn new(key: Key) -> Self {
        Self::with_key(key, key.position())
    }

    /// For a place on the map that lies between keys.
    pub(crate) fn at(position: Coord) -> Self {
        Self::with_key(Key::from_steps(LON.step(position.x), LAT.step(position.y)), position)
    }

    fn with_key(key: Key, position: Coord) -> Self {
        let (sin_lat, cos_lat) = position.y.to_radians().sin_cos();
        let parallel = Parallel::from_sin_cos(sin_lat, cos_lat);
        Self { key, lon: position.x, lat: position.y, sin_lat, cos_lat, parallel }
    }

    /// [`Parallel::at`], but for a latitude close by with no call of a trigonometric function. The
    /// angle-sum formulas add a few roundings of 1e-9 m, which `ROUNDING` allows for.
    #[inline]
    fn parallel_at(&self, lat: f64) -> Parallel {
        let angle = (lat - self.lat).to_radians();
        if angle.abs() > SMALL_ANGLE {
            return Parallel::at(lat);
        }
        let (sin, cos) = (sine(angle), cosine_of_small(angle));
        let cos_lat = (self.cos_lat * cos - self.sin_lat * sin).max(0.0);
        Parallel::from_sin_cos(self.sin_lat * cos + self.cos_lat * sin, cos_lat)
    }

    pub fn key(&self) -> Key {
        self.key
    }

    pub(crate) fn position(&self) -> Coord {
        Coord { x: self.lon, y: self.lat }
    }

    pub(crate) fn parallel(&self) -> Parallel {
        self.parallel
    }

    /// The length of the chord to a point of a parallel. For a bound on a band of parallels,
    /// `lon_radius` may be less than `to.radius`.
    pub(crate) fn chord(&self, to: Parallel, lon_radius: f64, lon_degrees: f64) -> f64 {
        Chord::new(self.parallel, to, lon_radius, lon_degrees).length()
    }

    /// For a key's position, this is [`distance`] to the last bit.
    pub(crate) fn distance_to_position(&self, position: Coord) -> f64 {
        if self.key <= Key::from_steps(LON.step(position.x), LAT.step(position.y)) {
            distance_between(self.position(), position)
        } else {
            distance_between(position, self.position())
        }
    }

    pub(crate) fn way_from(&self, position: Coord) -> Way {
        let (meters, azimuth, _, _) = WGS84.inverse(position.y, position.x, self.lat, self.lon);
        Way { meters, azimuth }
    }

    /// Bounds on the distance to `key`, from the chord.
    #[inline]
    pub fn bounds(&self, key: Key) -> DistanceBounds {
        let position = key.position();
        let parallel = self.parallel_at(position.y);
        let chord = Chord::new(self.parallel, parallel, parallel.radius, position.x - self.lon);
        DistanceBounds { least: chord.least_distance(), greatest: chord.greatest_distance() }
    }

    pub fn within(&self, key: Key, meters: f64) -> bool {
        let DistanceBounds { least, greatest } = self.bounds(key);
        greatest <= meters || (least <= meters && distance(self.key, key) <= meters)
    }

    /// No key of `rect` is nearer. Each term of the chord takes its least value in the rectangle.
    pub fn least_distance(&self, rect: Rect) -> f64 {
        let (south, north) = (LAT.position(rect.south), LAT.position(rect.north));
        let (south_edge, north_edge) = (self.parallel_at(south), self.parallel_at(north));
        let nearest = if self.lat < south {
            south_edge
        } else if self.lat > north {
            north_edge
        } else {
            self.parallel
        };
        let narrowest = south_edge.radius.min(north_edge.radius);
        Chord::new(self.parallel, nearest, narrowest, lon_gap(self.lon, rect)).least_distance()
    }

    /// No key outside `rect`, which contains the origin, is nearer. A path there crosses one of its
    /// parallels, or the plane of one of its meridians.
    pub fn least_distance_out_of(&self, rect: Rect) -> f64 {
        let (x, y) = self.key.steps();
        let south = if rect.south == 0 { u32::MAX } else { y - rect.south };
        let north = if rect.north == u32::MAX { u32::MAX } else { rect.north - y };
        let lat = f64::from(south.min(north)) * LAT.step_degrees();
        let lon = f64::from((x - rect.west).min(rect.east - x)) * LON.step_degrees();
        let to_plane = self.parallel.radius * sine(lon.min(90.0).to_radians());
        (to_plane.min(LEAST_CURVATURE_RADIUS * lat.to_radians()) - ROUNDING).max(0.0)
    }

    /// No key of `rect` is farther. Each term of the chord takes its greatest value.
    pub fn greatest_distance(&self, rect: Rect) -> f64 {
        let (south, north) = (LAT.position(rect.south), LAT.position(rect.north));
        let edges = [Parallel::at(south), Parallel::at(north)];
        let widest = if south <= 0.0 && 0.0 <= north {
            EQUATORIAL_RADIUS
        } else {
            edges[0].radius.max(edges[1].radius)
        };
        let lon_degrees = 180.0 - lon_gap(self.lon - 180f64.copysign(self.lon), rect);
        let to = |edge| Chord::new(self.parallel, edge, widest, lon_degrees).greatest_distance();
        to(edges[0]).max(to(edges[1]))
    }
}

/// Degrees from a meridian to the nearest meridian of `rect`, the short way round.
fn lon_gap(lon: f64, rect: Rect) -> f64 {
    let (west, east) = (LON.position(rect.west), LON.position(rect.east));
    if lon < west {
        (west - lon).min(lon + 360.0 - east)
    } else if lon > east {
        (lon - east).min(west + 360.0 - lon)
    } else {
        0.0
    }
}

/// Up to this many radians, about 600 km, five terms of a Taylor series are within 3e-17.
const SMALL_ANGLE: f64 = 0.1;

#[inline]
fn sine(angle: f64) -> f64 {
    if angle.abs() > SMALL_ANGLE {
        return angle.sin();
    }
    let x = angle * angle;
    angle
        * (1.0 + x * (-1.0 / 6.0 + x * (1.0 / 120.0 + x * (-1.0 / 5040.0 + x * (1.0 / 362_880.0)))))
}

#[inline]
fn cosine_of_small(angle: f64) -> f64 {
    let x = angle * angle;
    1.0 + x * (-0.5 + x * (1.0 / 24.0 + x * (-1.0 / 720.0 + x * (1.0 / 40_320.0))))
}
