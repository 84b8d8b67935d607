//! Lengths and areas on WGS84, as integrals along edges that are straight in longitude and latitude.
//!
//! Gauss-Legendre quadrature settles both to about twelve digits.

use geo_types::Coord;

use super::stored::snap;
use crate::interrupt;
use crate::region::geodesy::Parallel;

/// Fractions of an interval, each with its weight.
type Rule = [(f64, f64)];

const TWO_POINTS: &Rule = &[(0.211_324_865_405_187_1, 0.5), (0.788_675_134_594_812_9, 0.5)];
const FIVE_POINTS: &Rule = &[
    (0.046_910_077_030_668, 0.118_463_442_528_094_54),
    (0.230_765_344_947_158_45, 0.239_314_335_249_683_24),
    (0.5, 0.284_444_444_444_444_44),
    (0.769_234_655_052_841_5, 0.239_314_335_249_683_24),
    (0.953_089_922_969_332, 0.118_463_442_528_094_54),
];
/// The most degrees of longitude or latitude that each rule is used for.
const TWO_POINT_DEGREES: f64 = 0.05;
const FIVE_POINT_DEGREES: f64 = 10.0;

/// The metres along the edge from `a` to `b`.
pub(crate) fn edge_length(a: Coord, b: Coord) -> f64 {
    let (lon, lat) = ((b.x - a.x).to_radians(), (b.y - a.y).to_radians());
    mean_along(a, b, |_, parallel| {
        ((parallel.radius * lon).powi(2) + (parallel.meridian_radius * lat).powi(2)).sqrt()
    })
}

/// The square metres within a closed ring, whichever way it winds.
///
/// By Green's theorem, each edge adds or takes away the strip between it and a meridian. A meridian
/// through the ring keeps those strips small, so that a small ring loses no digits.
pub(crate) fn ring_area(ring: &[Coord]) -> f64 {
    let Some(meridian) = ring.first().map(|vertex| vertex.x) else { return 0.0 };
    let strip = |pair: &[Coord]| {
        let (a, b) = (snap(pair[0]), snap(pair[1]));
        let width = |fraction: f64| (a.x - meridian + fraction * (b.x - a.x)).to_radians();
        (b.y - a.y).to_radians()
            * mean_along(a, b, |fraction, parallel| {
                width(fraction) * parallel.radius * parallel.meridian_radius
            })
    };
    interrupt::checked(ring.windows(2)).map(strip).sum::<f64>().abs()
}

/// The mean over an edge of `value`, which takes a fraction of the edge and the parallel there.
#[inline]
fn mean_along(a: Coord, b: Coord, value: impl Fn(f64, Parallel) -> f64) -> f64 {
    let integrate = |rule: &Rule, start: f64, share: f64| {
        let weighted = rule.iter().map(|&(node, weight)| {
            let fraction = start + node * share;
            weight * value(fraction, Parallel::at(a.y + fraction * (b.y - a.y)))
        });
        share * weighted.sum::<f64>()
    };
    let degrees = (b.x - a.x).abs().max((b.y - a.y).abs());
    if degrees <= TWO_POINT_DEGREES {
        return integrate(TWO_POINTS, 0.0, 1.0);
    }
    let pieces = (degrees / FIVE_POINT_DEGREES).ceil();
    (0..pieces as u32).map(|i| integrate(FIVE_POINTS, f64::from(i) / pieces, 1.0 / pieces)).sum()
}
