//! The spheroids that PostGIS measures on, and how their distances compare.

use crate::region::geodesy::{EQUATORIAL_RADIUS, POLAR_RADIUS};

/// An ellipsoid of revolution, by its equatorial and its polar radius in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spheroid {
    pub a: f64,
    pub b: f64,
}

const MEAN_RADIUS: f64 = (2.0 * EQUATORIAL_RADIUS + POLAR_RADIUS) / 3.0;

impl Spheroid {
    pub const WGS84: Self = Self { a: EQUATORIAL_RADIUS, b: POLAR_RADIUS };
    /// What PostGIS puts in the place of WGS84 when it is asked for a sphere.
    pub const SPHERE: Self = Self { a: MEAN_RADIUS, b: MEAN_RADIUS };

    /// Whether it is round enough, and near enough to the earth's size, for our margins.
    ///
    /// `ptarray_distance_spheroid` accepts a point that is within 95% of the tolerance on the mean
    /// sphere. Flattening of up to 1% makes no distance more than 1.4% longer than that.
    pub(super) fn is_earthlike(self) -> bool {
        (1e6..=1e7).contains(&self.a) && (0.99 * self.a..=self.a).contains(&self.b)
    }

    /// The least and the greatest ratio of a distance on this to the same distance on `other`.
    ///
    /// Each bit of a path is stretched by a factor between the ratios of the two radii of curvature.
    /// Those are monotone in latitude, so their extremes are at the equator and the poles. What holds
    /// for every path holds for the shortest.
    pub(super) fn stretch_from(self, other: Self) -> (f64, f64) {
        let radii = |Self { a, b }| [b * b / a, a, a * a / b];
        let [x, y, z] = [0, 1, 2].map(|i| radii(self)[i] / radii(other)[i]);
        (x.min(y).min(z), x.max(y).max(z))
    }
}
