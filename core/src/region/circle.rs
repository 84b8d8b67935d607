//! Geodesic circles: the region of a search by radius.

use super::bbox::BBox;
use super::interface::{Region, Relation};
use super::polar::PolarDisc;
use crate::curve::axis::{LAT, LON};
use crate::region::geodesy::{LEAST_CURVATURE_RADIUS, Origin, Parallel};
use crate::{Key, Rect};

/// Counting steps ignores where in its step each of two keys lies: one step on each axis, which
/// is at most 9.4 mm and 4.7 mm.
const STEP_ERROR: f64 = 0.02;

/// An equirectangular approximation of the ellipsoid: metres per step on each axis.
#[derive(Clone, Copy, Debug)]
struct Scale {
    x: f64,
    y: f64,
}

impl Scale {
    fn new(lon: Parallel, lat: Parallel) -> Self {
        Self {
            x: lon.radius * LON.step_degrees().to_radians(),
            y: lat.meridian_radius * LAT.step_degrees().to_radians(),
        }
    }

    #[inline]
    fn squared(self, dx: u32, dy: u32) -> f64 {
        (self.x * f64::from(dx)).powi(2) + (self.y * f64::from(dy)).powi(2)
    }
}

/// The keys within a geodesic distance of a centre.
///
/// A key is tested in up to three stages, each slower and more precise than the last: two flat
/// approximations, the chord, and the geodesic. The first is safe because no path of `meters` from
/// the centre leaves a known band of latitude. Within the band, true lengths lie between those
/// under its `least` and its `greatest` scale.
///
/// ```
/// use geoprefix_core::{Key, Region, region::Circle};
///
/// let circle = Circle::new(Key::new(180.0, 0.0)?, 2000.0).unwrap();
/// assert!(circle.contains(Key::new(-179.99, 0.0)?)); // 1.1 km away, across the antimeridian
/// assert!(!circle.contains(Key::new(179.9, 0.0)?));
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Circle {
    origin: Origin,
    x: u32,
    y: u32,
    meters: f64,
    bounds: BBox,
    polar: Option<PolarDisc>,
    least: Scale,
    greatest: Scale,
    /// Squared radii: inside the first under `greatest`, or beyond the second under `least`.
    surely_in: f64,
    surely_out: f64,
}

impl Circle {
    /// `None` for a negative or NaN radius, which matches no key.
    pub fn new(center: Key, meters: f64) -> Option<Self> {
        if meters.is_nan() || meters < 0.0 {
            return None;
        }
        let reach = meters + STEP_ERROR;
        let lat = center.position().y.abs();
        let band = ((reach + STEP_ERROR) / LEAST_CURVATURE_RADIUS).to_degrees();
        let equatorward = Parallel::at((lat - band).max(0.0));
        let poleward = Parallel::at((lat + band).min(90.0));
        let least = Scale::new(poleward, equatorward);
        let (x, y) = center.steps();
        let polar = PolarDisc::new(center.position().y, band, reach);
        let lon_steps = (reach / least.x).min(polar.map_or(f64::INFINITY, PolarDisc::lon_steps));
        Some(Self {
            origin: Origin::new(center),
            x,
            y,
            meters,
            bounds: BBox::around(center, lon_steps + 1.0, reach / least.y + 1.0),
            polar,
            least,
            greatest: Scale::new(equatorward, poleward),
            surely_in: (meters - STEP_ERROR).max(0.0).powi(2),
            surely_out: reach.powi(2),
        })
    }

    #[inline]
    fn lon_steps_to(&self, x: u32) -> u32 {
        (x.wrapping_sub(self.x) as i32).unsigned_abs()
    }

    /// Whether the two scales are so close that a chord would add little.
    fn is_nearly_flat(&self) -> bool {
        self.least.x > 0.95 * self.greatest.x && self.meters < 500e3
    }
}

impl Region for Circle {
    #[inline]
    fn contains(&self, key: Key) -> bool {
        let (x, y) = key.steps();
        let (dx, dy) = (self.lon_steps_to(x), y.abs_diff(self.y));
        self.greatest.squared(dx, dy) < self.surely_in
            || (self.least.squared(dx, dy) <= self.surely_out
                && self.origin.within(key, self.meters))
    }

    fn relate(&self, rect: Rect) -> Relation {
        let (west, east) = (self.lon_steps_to(rect.west), self.lon_steps_to(rect.east));
        let spans = |x: u32| (rect.west..=rect.east).contains(&x);
        let near_x = if spans(self.x) { 0 } else { west.min(east) };
        let far_x = if spans(self.x ^ (1 << 31)) { 1 << 31 } else { west.max(east) };
        let near_y = self.y.abs_diff(self.y.clamp(rect.south, rect.north));
        let far_y = self.y.abs_diff(rect.south).max(self.y.abs_diff(rect.north));

        if self.least.squared(near_x, near_y) > self.surely_out {
            Relation::Outside
        } else if self.greatest.squared(far_x, far_y) < self.surely_in {
            Relation::Inside
        } else if self.is_nearly_flat() {
            Relation::Border
        } else if self.origin.least_distance(rect) > self.meters {
            Relation::Outside
        } else if self.origin.greatest_distance(rect) <= self.meters {
            Relation::Inside
        } else {
            Relation::Border
        }
    }

    fn trim(&self, rect: Rect) -> Option<Rect> {
        let Some(polar) = self.polar else { return self.bounds.trim(rect) };
        let trim_part = |part: Rect| {
            let part = part.intersection(rect)?;
            let gap = self.lon_steps_to(part.west).min(self.lon_steps_to(part.east));
            polar.trim(part, if (part.west..=part.east).contains(&self.x) { 0 } else { gap })
        };
        self.bounds.parts().filter_map(trim_part).reduce(Rect::hull)
    }
}
