//! Predicates and distances of `geometry`, which takes degrees as plain numbers.

use geo_types::Coord;

use super::boxes::{self, Block};
use super::doubt::{Nothing, doubted};
use super::ewkb::{Operand, Parts, is_on_the_map, rings};
use super::figure::{Figure, fits, gap, grown, length};
use super::order::{Ordering, Slack};
use super::question::Reach;
use crate::curve::axis::{LAT, LON};
use crate::region::geodesy::DistanceBounds;
use crate::{Key, Rect, Region, Relation, Target, interrupt};

/// Degrees, about 0.1 mm. Coordinates are at most 1e4, so each operation rounds by at most 4e-12.
/// `lw_dist2d_pt_seg` and `determineSide` make under ten, and so do we. GEOS is exact.
const ROUNDING: f64 = 1e-9;
/// A search for the nearest rows expects distances of about metres.
const METERS_PER_DEGREE: f64 = 111_320.0;
const STEP: Coord = Coord { x: LON.step_degrees(), y: LAT.step_degrees() };

/// The closed rectangle of all points that have these keys.
#[inline]
fn outline(rect: Rect) -> geo_types::Rect {
    geo_types::Rect::new(
        (LON.edge(rect.west.into()), LAT.edge(rect.south.into())),
        (LON.edge(u64::from(rect.east) + 1), LAT.edge(u64::from(rect.north) + 1)),
    )
}

/// `ST_Intersects`, `ST_Within` and `ST_CoveredBy`. For a point they differ only on an edge.
pub(super) fn touching(other: Operand) -> Option<Box<dyn Region>> {
    // Each begins by comparing boxes, before anything that could go wrong.
    let by_box = doubted(boxes::overlapping(other.bounds()?));
    Some(match other {
        // GEOS takes collections, and may raise an error on one.
        Operand::Parts(parts) if !parts.is_collection && !has_skipped_edge(&parts) => {
            Figure::new(parts).map_or(Box::new(by_box), |figure| around(figure, Reach::UpTo(0.0)))
        }
        _ => Box::new(by_box),
    })
}

/// PostGIS 3.3's `point_in_ring` skips an edge under 1e-12 long, and so miscounts for any point level
/// with it, however far away. It does the same if an edge rises so little that a product underflows.
fn has_skipped_edge(parts: &Parts) -> bool {
    let edges = parts.polygons.iter().flat_map(rings).flat_map(|ring| ring.lines());
    interrupt::checked(edges).any(|edge| {
        let (run, rise) = (edge.dx().abs(), edge.dy().abs());
        rise > 0.0 && (run.max(rise) < 2e-12 || rise < 1e-100)
    })
}

/// The keys within a distance of the operand.
pub(super) fn near(other: Operand, reach: Reach) -> Option<Box<dyn Region>> {
    fits(other.bounds()?).then_some(())?;
    Some(match other {
        _ if reach.limit() < 0.0 => Box::new(Nothing),
        Operand::Empty => return None,
        Operand::Point(center) => Box::new(Near::new(center, reach)),
        Operand::Parts(parts) => around(Figure::new(parts)?, reach),
    })
}

fn around(figure: Figure, reach: Reach) -> Box<dyn Region> {
    let is_sure = figure.is_exact && reach.admits_zero();
    let region = Near::new(figure, reach);
    if is_sure { Box::new(region) } else { Box::new(doubted(region)) }
}

pub(super) fn ordering(other: Operand) -> Option<Ordering> {
    fits(other.bounds()?).then_some(())?;
    let target: Box<dyn Target> = match other {
        Operand::Empty => return None,
        Operand::Point(center) => Box::new(Planar(center)),
        Operand::Parts(parts) => Box::new(Planar(Figure::new(parts).filter(|f| f.is_exact)?)),
    };
    // A point and its key's position are in one step, and a distance changes no faster than they do.
    let (meters, scale) = ((length(STEP) + ROUNDING) * METERS_PER_DEGREE, 1.0 / METERS_PER_DEGREE);
    Some(Ordering {
        target,
        slack: Slack {
            meters,
            stretch: (scale, scale),
            horizon: f64::INFINITY,
            doubts_zero: false,
        },
    })
}

/// What distances in degrees are measured from.
trait Site {
    fn bounds(&self) -> geo_types::Rect;

    /// Whether all of `rect` is within `radius`, or none of it is, allowing for [`ROUNDING`].
    fn compare(&self, rect: geo_types::Rect, radius: f64) -> Relation;

    /// The least and the greatest distance in `rect`, or wider bounds, to within rounding.
    fn range(&self, rect: geo_types::Rect) -> (f64, f64);

    fn distance(&self, point: Coord) -> f64;

    fn as_point(&self) -> Option<Coord> {
        None
    }
}

/// The offset from a point to the farthest corner of a rectangle.
#[inline]
fn span(point: Coord, rect: geo_types::Rect) -> Coord {
    let (before, after) = (point - rect.min(), rect.max() - point);
    Coord { x: before.x.max(after.x), y: before.y.max(after.y) }
}

impl Site for Coord {
    fn bounds(&self) -> geo_types::Rect {
        geo_types::Rect::new(*self, *self)
    }

    #[inline]
    fn compare(&self, rect: geo_types::Rect, radius: f64) -> Relation {
        let squared = |offset: Coord| offset.x * offset.x + offset.y * offset.y;
        if squared(gap(*self, rect)) > (radius + ROUNDING).powi(2) {
            Relation::Outside
        } else if squared(span(*self, rect)) < (radius - ROUNDING).max(0.0).powi(2) {
            Relation::Inside
        } else {
            Relation::Border
        }
    }

    fn range(&self, rect: geo_types::Rect) -> (f64, f64) {
        (length(gap(*self, rect)), length(span(*self, rect)))
    }

    fn distance(&self, point: Coord) -> f64 {
        length(point - *self)
    }

    fn as_point(&self) -> Option<Coord> {
        Some(*self)
    }
}

impl Site for Figure {
    fn bounds(&self) -> geo_types::Rect {
        self.bounds
    }

    #[inline]
    fn compare(&self, rect: geo_types::Rect, radius: f64) -> Relation {
        let relation = self.relate(grown(rect, ROUNDING));
        if relation == Relation::Inside || radius == 0.0 {
            return relation;
        }
        // A circle that holds the circle round each step, so that a rectangle agrees with its keys.
        let spread = length(span(rect.center(), rect) - STEP / 2.0) + length(STEP) / 2.0 + ROUNDING;
        if relation == Relation::Border && spread >= radius {
            return relation;
        }
        // A rectangle larger than the radius can't be inside, so any edge within reach settles it.
        let enough = if spread < radius { radius - spread } else { radius + spread };
        let least = self.distance_to_edges(rect.center(), radius + spread, enough);
        if least < radius - spread {
            Relation::Inside
        } else if least > radius + spread {
            relation
        } else {
            Relation::Border
        }
    }

    fn range(&self, rect: geo_types::Rect) -> (f64, f64) {
        let (middle, spread) = (self.distance(rect.center()), length(span(rect.center(), rect)));
        (middle - spread, middle + spread)
    }

    fn distance(&self, point: Coord) -> f64 {
        Self::distance(self, point)
    }
}

/// The keys within a radius of a site. A key is certain when its whole step is.
struct Near<S> {
    site: S,
    radius: f64,
    bounds: Option<Block>,
}

impl<S: Site> Near<S> {
    fn new(site: S, reach: Reach) -> Self {
        let radius = reach.limit();
        let bounds = grown(site.bounds(), radius + ROUNDING);
        Self { site, radius, bounds: Block::touching(bounds.min(), bounds.max()) }
    }
}

impl<S: Site> Region for Near<S> {
    fn contains(&self, key: Key) -> bool {
        self.test(key) != Relation::Outside
    }

    #[inline]
    fn test(&self, key: Key) -> Relation {
        let (x, y) = key.steps();
        self.relate(Rect { west: x, south: y, east: x, north: y })
    }

    #[inline]
    fn relate(&self, rect: Rect) -> Relation {
        self.trim(rect).map_or(Relation::Outside, |_| self.site.compare(outline(rect), self.radius))
    }

    #[inline]
    fn trim(&self, rect: Rect) -> Option<Rect> {
        self.bounds.as_ref()?.trim(rect)
    }
}

/// A site as the target of a search for the nearest rows.
struct Planar<S>(S);

impl<S: Site> Target for Planar<S> {
    fn distance(&self, key: Key) -> f64 {
        self.0.distance(key.position()) * METERS_PER_DEGREE
    }

    fn bounds(&self, key: Key) -> DistanceBounds {
        let meters = self.distance(key);
        DistanceBounds { least: meters, greatest: meters }
    }

    fn least_distance(&self, rect: Rect) -> f64 {
        (self.0.range(rect.positions()).0 - ROUNDING).max(0.0) * METERS_PER_DEGREE
    }

    fn greatest_distance(&self, rect: Rect) -> f64 {
        (self.0.range(rect.positions()).1 + ROUNDING) * METERS_PER_DEGREE
    }

    fn center(&self) -> Option<Key> {
        self.0.as_point().filter(|&point| is_on_the_map(point))?.try_into().ok()
    }

    fn least_distance_out_of(&self, rect: Rect) -> f64 {
        let Some(center) = self.0.as_point() else { return 0.0 };
        let (before, after) = (center - outline(rect).min(), outline(rect).max() - center);
        let degrees = before.x.min(before.y).min(after.x).min(after.y);
        (degrees - ROUNDING).max(0.0) * METERS_PER_DEGREE
    }
}
