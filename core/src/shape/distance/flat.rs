//! Bounds from an equirectangular plane, with the scales that hold at one key.
//!
//! An edge is straight on that plane, so its flat distance takes a few multiplications. Let `r` be
//! the key's distance from the earth's axis. A path of `m` metres from the key changes the distance
//! from the axis by at most `m`, and the meridian's radius by at most `m / 98`. So all along such a
//! path, both true scales are within a factor of `1 ± m / r` of the plane's.

use geo_types::Coord;

use crate::Relation;
use crate::curve::longitude::{TURN, short_way};
use crate::region::geodesy::Origin;
use crate::shape::edges::{Edge, EdgeBox, EdgeIndex, Visitor};

/// Metres by which a bound on the true distance is widened to hold for the computed one. That is
/// at most a tenth of a millimetre too long, and too short only by rounding.
pub(super) const MARGIN: f64 = 1e-3;

#[derive(Clone, Copy)]
pub(super) struct Flat {
    center: Coord,
    /// Metres per degree on each axis.
    scale: Coord,
    /// `1 / r`.
    distortion: f64,
}

impl Flat {
    #[inline]
    pub fn new(origin: &Origin) -> Self {
        let parallel = origin.parallel();
        Self {
            center: origin.position(),
            scale: Coord {
                x: parallel.radius.to_radians(),
                y: parallel.meridian_radius.to_radians(),
            },
            distortion: 1.0 / parallel.radius,
        }
    }

    /// About how many metres a flat distance of this size can be out by.
    pub fn error(&self, meters: f64) -> f64 {
        meters * meters * self.distortion
    }

    /// A squared flat distance above this means a distance above `meters`: were there a path that
    /// short, its image on the plane would be shorter than this. The plane is trusted only while
    /// `m / r` is under a half, which keeps such a path within one radian of longitude.
    #[inline]
    pub fn surely_beyond(&self, meters: f64) -> f64 {
        let meters = meters + MARGIN;
        let shrink = 1.0 - meters * self.distortion;
        if shrink > 0.5 { (meters / shrink).powi(2) } else { f64::INFINITY }
    }

    /// A squared flat distance up to this means a distance under `meters`: the path that is
    /// straight on the plane arrives before it has gone that far. Negative if there is none.
    #[inline]
    fn surely_within(&self, meters: f64) -> f64 {
        // No two places are this far apart, and infinity would give NaN.
        let meters = meters.min(1e9) - MARGIN;
        if meters > 0.0 { (meters / (1.0 + meters * self.distortion)).powi(2) } else { -1.0 }
    }

    /// The squared flat distance to an edge, the short way round.
    #[inline]
    pub fn squared(&self, edge: &Edge) -> f64 {
        let span = edge.b - edge.a;
        let along = Coord { x: span.x * self.scale.x, y: span.y * self.scale.y };
        let y = (edge.a.y - self.center.y) * self.scale.y;
        let starting_at = |lon: f64| {
            let x = lon * self.scale.x;
            let (toward, length) =
                (-(x * along.x + y * along.y), along.x.powi(2) + along.y.powi(2));
            let fraction = if toward > 0.0 { (toward / length).min(1.0) } else { 0.0 };
            (x + fraction * along.x).powi(2) + (y + fraction * along.y).powi(2)
        };
        let lon = short_way(edge.a.x - self.center.x);
        if span.x.abs() <= 90.0 {
            // Its copies a turn away are over a radian from the key, where the plane is not trusted.
            starting_at(lon)
        } else {
            // An edge goes round the earth at most three times.
            let turns = (-3..=3).map(|turn| starting_at(lon + TURN * f64::from(turn)));
            turns.fold(f64::INFINITY, f64::min)
        }
    }

    /// Where the places within `spread` metres of the key lie, with respect to the places within
    /// `meters` of an edge. By the triangle inequality, their distances are within `spread` of its.
    #[inline]
    pub fn relate(self, edges: &EdgeIndex, meters: f64, spread: f64) -> Relation {
        let mut comparison = Comparison {
            flat: self,
            within: self.surely_within(meters - spread),
            limit: self.surely_beyond(meters + spread),
            relation: Relation::Outside,
        };
        edges.walk(&mut comparison);
        comparison.relation
    }
}

struct Comparison {
    flat: Flat,
    within: f64,
    /// An edge at this squared distance or less changes the relation.
    limit: f64,
    relation: Relation,
}

impl Visitor for Comparison {
    #[inline]
    fn bound(&mut self, node: &EdgeBox) -> f64 {
        let Flat { center, scale, .. } = self.flat;
        let lat_gap = (node.bounds.min().y - center.y).max(center.y - node.bounds.max().y).max(0.0);
        (node.lon_gap(center.x) * scale.x).powi(2) + (lat_gap * scale.y).powi(2)
    }

    fn limit(&self) -> f64 {
        self.limit
    }

    #[inline]
    fn visit(&mut self, _: usize, edges: &[Edge]) {
        for edge in edges {
            let squared = self.flat.squared(edge);
            if squared <= self.within {
                (self.relation, self.limit) = (Relation::Inside, -1.0);
                return;
            } else if squared <= self.limit {
                (self.relation, self.limit) = (Relation::Border, self.within);
            }
        }
    }
}
