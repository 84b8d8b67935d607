//! Corridors: the region of a search along a route or round a zone.

use std::rc::Rc;

use geo::Intersects;
use geo_types::Coord;

use super::flat::{Flat, MARGIN};
use super::queries::Enclosure;
use crate::curve::longitude::turns_into;
use crate::curve::rect::hull;
use crate::region::geodesy::{DistanceBounds, EQUATORIAL_RADIUS, LEAST_CURVATURE_RADIUS};
use crate::shape::edges::{Edge, EdgeBox, Visitor};
use crate::shape::prepared::Prepared;
use crate::{Key, Rect, Region, Relation};

/// The keys within a geodesic distance of a shape.
///
/// ```
/// use geoprefix_core::shape::{Corridor, Prepared};
/// use geoprefix_core::{Key, Region};
///
/// let road = Prepared::new(&"LINESTRING(179 0, 180 0)".parse()?);
/// let corridor = Corridor::new(road.into(), 2000.0).unwrap();
/// assert!(corridor.contains(Key::new(-179.99, 0.0)?)); // 1.1 km away, across the antimeridian
/// assert!(!corridor.contains(Key::new(179.5, 0.1)?));
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
pub struct Corridor {
    shape: Rc<Prepared>,
    meters: f64,
}

impl Corridor {
    /// `None` for an empty shape, or a negative or NaN radius, which match no key.
    pub fn new(shape: Rc<Prepared>, meters: f64) -> Option<Self> {
        (meters >= 0.0 && shape.edge_count() > 0).then_some(Self { shape, meters })
    }

    /// For where the plane is too distorted to decide: near a pole, or over a long way.
    fn relate_on_the_globe(&self, rect: Rect, circle: &Enclosure) -> Relation {
        if circle.meters > self.meters {
            return self.trim(rect).map_or(Relation::Outside, |_| Relation::Border);
        }
        let relation = |bounds: DistanceBounds| {
            if bounds.least > self.meters {
                Relation::Outside
            } else if bounds.greatest <= self.meters {
                Relation::Inside
            } else {
                Relation::Border
            }
        };
        let decide = |bounds| relation(bounds) != Relation::Border;
        relation(self.shape.distance_bounds_over(circle, decide))
    }
}

impl Region for Corridor {
    #[inline]
    fn contains(&self, key: Key) -> bool {
        self.shape.is_within(key, self.meters)
    }

    fn relate(&self, rect: Rect) -> Relation {
        let circle = Enclosure::of(rect);
        let flat = Flat::new(&circle.center);
        let by_edges = flat.relate(&self.shape.index, self.meters, circle.meters);
        if by_edges != Relation::Inside && self.shape.encloses(circle.center.key()) {
            // With no edge near it, the rectangle is on the same side of them all as its centre.
            let is_inside = by_edges == Relation::Outside
                || circle.meters + MARGIN <= self.meters
                || self.shape.relate(rect) == Relation::Inside;
            if is_inside { Relation::Inside } else { Relation::Border }
        } else if by_edges == Relation::Border
            && flat.error(self.meters + circle.meters) > 0.25 * circle.meters
        {
            self.relate_on_the_globe(rect, &circle)
        } else {
            by_edges
        }
    }

    fn trim(&self, rect: Rect) -> Option<Rect> {
        trim(&self.shape, self.meters, rect)
    }
}

type Degrees = geo_types::Rect;

/// A node under this share of the window's size counts as a whole, without a look at its edges.
const SMALL_NODE: f64 = 0.25;

/// The part of `rect` that may be within `meters` of the shape.
///
/// The rectangle is grown by that reach into a window. Any point of the shape that is near enough
/// lies in the window, so the box of what lies there, grown likewise, contains every match.
fn trim(shape: &Prepared, meters: f64, rect: Rect) -> Option<Rect> {
    let degrees = rect.positions();
    let reach = reach_in_degrees(degrees, meters + MARGIN);
    let (min, max) = (degrees.min() - reach, degrees.max() + reach);
    let trim_turned = |turn: f64| {
        let turn = Coord { x: turn, y: 0.0 };
        let found = bounds_in(shape, Degrees::new(min + turn, max + turn))?;
        let reached = Degrees::new(found.min() - reach - turn, found.max() + reach - turn);
        rect.intersection(Rect::of_degrees(reached))
    };
    turns_into([min.x, max.x], [-180.0, 180.0]).filter_map(trim_turned).reduce(Rect::hull)
}

/// The most degrees that a path of `meters` from the box can gain on each axis. No meridian is
/// tighter than at the equator, and no parallel is shorter than on a sphere of the equator's radius.
pub(crate) fn reach_in_degrees(from: Degrees, meters: f64) -> Coord {
    let lat = (meters / LEAST_CURVATURE_RADIUS).to_degrees().min(180.0);
    let poleward = (from.max().y.max(-from.min().y) + lat).min(90.0);
    let lon = (meters / (EQUATORIAL_RADIUS * poleward.to_radians().cos())).to_degrees();
    Coord { x: lon.min(180.0), y: lat }
}

/// A box that contains all of the shape that is in the window. The outermost points of that part are
/// on the shape's edges or at the window's corners.
fn bounds_in(shape: &Prepared, window: Degrees) -> Option<Degrees> {
    let mut part = PartInWindow { window, found: None };
    if shape.index.has_polygons() {
        let (min, max) = (window.min(), window.max());
        for corner in [min, max, Coord { x: min.x, y: max.y }, Coord { x: max.x, y: min.y }] {
            if shape.index.contains(corner) {
                part.add(Degrees::new(corner, corner));
            }
        }
    }
    shape.index.walk(&mut part);
    part.found
}

struct PartInWindow {
    window: Degrees,
    found: Option<Degrees>,
}

impl PartInWindow {
    /// The part of an intersecting box that is in the window.
    fn clip(&self, bounds: Degrees) -> Degrees {
        let (min, max) = (self.window.min(), self.window.max());
        let clamp = |c: Coord| Coord { x: c.x.clamp(min.x, max.x), y: c.y.clamp(min.y, max.y) };
        Degrees::new(clamp(bounds.min()), clamp(bounds.max()))
    }

    fn add(&mut self, bounds: Degrees) {
        let bounds = self.clip(bounds);
        self.found = Some(self.found.map_or(bounds, |found| hull(found, bounds)));
    }
}

impl Visitor for PartInWindow {
    /// 0 for a node to enter, and infinity for one that can add nothing more.
    fn bound(&mut self, node: &EdgeBox) -> f64 {
        let bounds = node.bounds;
        if !bounds.intersects(&self.window)
            || self.found.is_some_and(|found| hull(found, self.clip(bounds)) == found)
        {
            return f64::INFINITY;
        }
        if bounds.width() < SMALL_NODE * self.window.width()
            && bounds.height() < SMALL_NODE * self.window.height()
        {
            self.add(bounds);
            return f64::INFINITY;
        }
        0.0
    }

    fn limit(&self) -> f64 {
        0.0
    }

    fn visit(&mut self, _: usize, edges: &[Edge]) {
        for edge in edges {
            if edge.intersects_rect(self.window) {
                self.add(edge.bounds());
            }
        }
    }
}
