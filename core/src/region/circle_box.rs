//! Circles and boxes: a circle's bounding box, and whether a circle reaches a box.

use super::bbox::BBox;
use super::interface::Region;
use super::stored_circle::StoredCircle;
use crate::curve::axis::{LAT, LON};
use crate::region::geodesy::{self, Origin, Parallel};
use crate::region::geodesy::{EQUATORIAL_RADIUS, LEAST_CURVATURE_RADIUS, POLAR_RADIUS};
use crate::{Key, Rect, interrupt};

/// Metres by which a box may miss a circle and still count as reached. Distances are good to
/// 1.5e-8 m, so without it rounding could hide a key that is in both.
const TOUCHING: f64 = 1e-5;
/// More than the error of any distance or bound here, and well under [`TOUCHING`].
const ROUNDING: f64 = 1e-6;

impl StoredCircle {
    /// A box that contains every key of the circle, and overlaps every box that the circle
    /// [reaches](Self::intersects_box). It allows for a radius about 1% larger. `None` if the
    /// circle is empty.
    pub fn bbox(self) -> Option<BBox> {
        if self.is_empty() {
            return None;
        }
        let (reach, lat) = (self.meters() + 2.0 * TOUCHING, self.center().position().y);
        // No path gains latitude faster than on the tightest meridian.
        let lat_degrees = (reach / LEAST_CURVATURE_RADIUS).to_degrees();
        let lon_degrees = if lat.abs() + lat_degrees >= 90.0 {
            f64::INFINITY
        } else {
            // Squeezing the ellipsoid into the unit sphere keeps longitudes, and divides lengths by
            // at least the polar radius. There, a cap spans asin(sin(radius) / cos(latitude)).
            let cos_lat = Parallel::at(lat).radius / EQUATORIAL_RADIUS;
            ((reach / POLAR_RADIUS).sin() / cos_lat).min(1.0).asin().to_degrees()
        };
        // Two more steps allow for where in its step each key lies.
        let (lon_steps, lat_steps) =
            (lon_degrees / LON.step_degrees() + 2.0, lat_degrees / LAT.step_degrees() + 2.0);
        Some(BBox::around(self.center(), lon_steps, lat_steps))
    }

    /// True if some key is in both, and false if every key of the box is more than 0.01 mm outside
    /// the circle.
    pub fn intersects_box(self, bbox: BBox) -> bool {
        let Some(bounds) = self.bbox() else { return false };
        bbox.parts().any(|part| bounds.trim(part).is_some() && self.reaches(part))
    }

    /// Along any parallel, distance grows with the difference in longitude. So the nearest key of
    /// a rectangle is on its nearest meridian, and only that one is searched.
    fn reaches(self, rect: Rect) -> bool {
        let (x, y) = self.center().steps();
        let gap = |side: u32| {
            let degrees = (LON.position(side) - LON.position(x)).abs();
            degrees.min(360.0 - degrees)
        };
        let meridian = if (rect.west..=rect.east).contains(&x) {
            x
        } else if gap(rect.west) <= gap(rect.east) {
            rect.west
        } else {
            rect.east
        };
        let origin = Origin::new(self.center());
        if origin.within(Key::from_steps(meridian, y.clamp(rect.south, rect.north)), self.meters())
        {
            return true;
        }
        let side = Rect { west: meridian, east: meridian, ..rect };
        let search = MeridianSearch { circle: self, meridian };
        origin.least_distance(side) <= self.meters() + ROUNDING
            && search.finds_key(search.sample(rect.south), search.sample(rect.north))
    }
}

/// A branch-and-bound search for a key of a circle on one meridian. On an ellipsoid, the distance
/// along a meridian can have two local minima, so a search that only goes downhill would not do.
struct MeridianSearch {
    circle: StoredCircle,
    meridian: u32,
}

/// A latitude step on the meridian, and its distance from the circle's centre.
#[derive(Clone, Copy)]
struct Sample {
    step: u32,
    meters: f64,
}

impl MeridianSearch {
    fn sample(&self, step: u32) -> Sample {
        let key = Key::from_steps(self.meridian, step);
        Sample { step, meters: geodesy::distance(self.circle.center(), key) }
    }

    fn finds_key(&self, south: Sample, north: Sample) -> bool {
        interrupt::check();
        if south.meters.min(north.meters) <= self.circle.meters() + TOUCHING {
            return true;
        }
        if north.step - south.step <= 1 || self.is_clear_between(south, north) {
            return false;
        }
        let middle = self.sample(south.step.midpoint(north.step));
        self.finds_key(south, middle) || self.finds_key(middle, north)
    }

    /// A meridian is a geodesic, and the ellipsoid's curvature is positive. So by Toponogov's
    /// theorem, no point between two samples is nearer to the centre than it would be in a flat
    /// triangle with the same sides. Overstating the side along the meridian only lowers that bound.
    fn is_clear_between(&self, south: Sample, north: Sample) -> bool {
        let (from, to) = (LAT.position(south.step), LAT.position(north.step));
        let flattest = Parallel::at(from.abs().max(to.abs())).meridian_radius;
        let [a, b, side] =
            [south.meters, north.meters, flattest * (to - from).to_radians()].map(|m| m * m);
        // Stewart's theorem gives the squared distance to the point a fraction `t` along the side.
        let t = ((a - b + side) / (2.0 * side)).clamp(0.0, 1.0);
        let least = (1.0 - t) * a + t * b - t * (1.0 - t) * side;
        least - ROUNDING * (south.meters + north.meters) > (self.circle.meters() + ROUNDING).powi(2)
    }
}
