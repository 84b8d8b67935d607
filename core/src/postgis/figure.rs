//! Points, lines and polygons on the endless plane of PostGIS's `geometry`.

use geo::{BoundingRect, MapCoordsInPlace};
use geo_types::{Coord, Geometry, GeometryCollection, Point, Rect};

use super::ewkb::Parts;
use crate::shape::{Prepared, Shape, validity};
use crate::{Relation, interrupt};

/// No coordinate of a figure is larger. A map's viewport can be several worlds wide.
pub(super) const LARGEST_DEGREES: f64 = 1e4;
/// A shape wraps round past ±180, so a figure is shrunk to fit the map. A power of two is exact.
const SHRINK: f64 = 1.0 / 128.0;
/// About a dozen steps.
const SPECK_DEGREES: f64 = 1e-6;

pub(super) struct Figure {
    shrunk: Prepared,
    pub bounds: Rect,
    /// False if a polygon is invalid, in which case its box stands in for it.
    ///
    /// PostGIS counts how often each ring winds round a point, and we count crossings. The two agree
    /// on a valid polygon. Both take the union of a multipolygon's members, so those may overlap.
    pub is_exact: bool,
}

pub(super) fn fits(bounds: Rect) -> bool {
    [bounds.min(), bounds.max()].iter().all(|c| c.x.abs().max(c.y.abs()) <= LARGEST_DEGREES)
}

pub(super) fn grown(rect: Rect, by: f64) -> Rect {
    let by = Coord { x: by, y: by };
    Rect::new(rect.min() - by, rect.max() + by)
}

pub(super) fn length(offset: Coord) -> f64 {
    (offset.x * offset.x + offset.y * offset.y).sqrt()
}

/// The offset from a point to the nearest point of a rectangle.
#[inline]
pub(super) fn gap(point: Coord, rect: Rect) -> Coord {
    let (before, after) = (rect.min() - point, point - rect.max());
    Coord { x: before.x.max(after.x).max(0.0), y: before.y.max(after.y).max(0.0) }
}

fn shrink(rect: Rect) -> Rect {
    Rect::new(rect.min() * SHRINK, rect.max() * SHRINK)
}

fn distance_to_edge(point: Coord, a: Coord, b: Coord) -> f64 {
    let (along, to) = (b - a, point - a);
    let squared = along.x * along.x + along.y * along.y;
    let share = if squared > 0.0 { (to.x * along.x + to.y * along.y) / squared } else { 0.0 };
    length(to - along * share.clamp(0.0, 1.0))
}

impl Figure {
    pub fn new(parts: Parts) -> Option<Self> {
        let bounds = parts.bounds().filter(|&bounds| fits(bounds))?;
        let points = parts.points.into_iter().map(|point| Geometry::from(Point(point)));
        let lines = parts.lines.into_iter().map(Geometry::from);
        let polygons = parts.polygons.into_iter().map(Geometry::from);
        let (mut members, mut is_exact) = (Vec::new(), true);
        for mut member in interrupt::checked(points.chain(lines).chain(polygons)) {
            member.map_coords_in_place(|vertex| vertex * SHRINK);
            if matches!(member, Geometry::Polygon(_))
                && validity::first_defect(&Shape::new(member.clone()).ok()?).is_some()
            {
                (member, is_exact) = (member.bounding_rect()?.to_polygon().into(), false);
            }
            members.push(member);
        }
        let shape = Shape::new(Geometry::GeometryCollection(GeometryCollection(members))).ok()?;
        Some(Self { shrunk: Prepared::new(&shape), bounds, is_exact })
    }

    /// `Border` if an edge or a point touches the rectangle.
    #[inline]
    pub fn relate(&self, rect: Rect) -> Relation {
        if rect.width() < SPECK_DEGREES {
            self.shrunk.relate_speck(shrink(rect))
        } else {
            self.shrunk.relate_degrees(shrink(rect))
        }
    }

    /// The distance to the nearest edge if that is within `reach`, and otherwise more than `reach`.
    /// It stops at the first edge that is nearer than `enough`.
    pub fn distance_to_edges(&self, point: Coord, reach: f64, enough: f64) -> f64 {
        let window = grown(Rect::new(point, point), reach.min(4.0 * LARGEST_DEGREES));
        let mut least = f64::INFINITY;
        self.shrunk.any_edge_near(shrink(window), |a, b| {
            least = least.min(distance_to_edge(point, a / SHRINK, b / SHRINK));
            least < enough
        });
        least
    }

    /// Zero within a polygon.
    pub fn distance(&self, point: Coord) -> f64 {
        if self.relate(Rect::new(point, point)) != Relation::Outside {
            return 0.0;
        }
        let size = self.bounds.width() + self.bounds.height();
        let mut reach = length(gap(point, self.bounds)).max(size / 1024.0).max(1e-7);
        loop {
            let least = self.distance_to_edges(point, reach, 0.0);
            if least <= reach {
                return least;
            }
            reach = least.min(4.0 * reach);
        }
    }
}
