//! Shrinks a rectangle to the part that a corridor can reach, by way of boxes in degrees.

use geo::Intersects;
use geo_types::Coord;

use super::MARGIN;
use super::hierarchy::{Node, Visitor, hull};
use crate::Rect;
use crate::curve::axis::{LAT, LON};
use crate::curve::longitude::turns_into;
use crate::region::geodesy::{EQUATORIAL_RADIUS, LEAST_CURVATURE_RADIUS};
use crate::shape::edge::Edge;
use crate::shape::prepared::Prepared;

type Degrees = geo_types::Rect;

/// A node under this share of the window's size counts as a whole, without a look at its edges.
const SMALL_NODE: f64 = 0.25;

/// The part of `rect` that may be within `meters` of the shape.
///
/// The rectangle is grown by that reach into a window. Any point of the shape that is near enough
/// lies in the window, so the box of what lies there, grown likewise, holds every match.
pub(super) fn trim(shape: &Prepared, meters: f64, rect: Rect) -> Option<Rect> {
    let degrees = rect.positions();
    let reach = reach(degrees, meters + MARGIN);
    let (min, max) = (degrees.min() - reach, degrees.max() + reach);
    let trim_turned = |turn: f64| {
        let turn = Coord { x: turn, y: 0.0 };
        let found = bounds_in(shape, Degrees::new(min + turn, max + turn))?;
        let (min, max) = (found.min() - reach - turn, found.max() + reach - turn);
        rect.intersection(Rect {
            west: LON.step(min.x),
            south: LAT.step(min.y),
            east: LON.step(max.x),
            north: LAT.step(max.y),
        })
    };
    turns_into([min.x, max.x], [-180.0, 180.0]).filter_map(trim_turned).reduce(Rect::hull)
}

/// The most degrees that a path of `meters` from the box can gain on each axis. No meridian is
/// tighter than at the equator, and no parallel is shorter than on a sphere of the equator's radius.
fn reach(from: Degrees, meters: f64) -> Coord {
    let lat = (meters / LEAST_CURVATURE_RADIUS).to_degrees().min(180.0);
    let poleward = (from.max().y.max(-from.min().y) + lat).min(90.0);
    let lon = (meters / (EQUATORIAL_RADIUS * poleward.to_radians().cos())).to_degrees();
    Coord { x: lon.min(180.0), y: lat }
}

/// A box that holds all of the shape that is in the window. The outermost points of that part are
/// on the shape's edges or at the window's corners.
fn bounds_in(shape: &Prepared, window: Degrees) -> Option<Degrees> {
    let edges = shape.indexed_edges();
    let mut extent = Extent { window, found: None };
    if edges.hierarchy.has_polygons {
        let (min, max) = (window.min(), window.max());
        for corner in [min, max, Coord { x: min.x, y: max.y }, Coord { x: max.x, y: min.y }] {
            if shape.contains_position(corner) {
                extent.add(Degrees::new(corner, corner));
            }
        }
    }
    edges.walk(&mut extent);
    extent.found
}

struct Extent {
    window: Degrees,
    found: Option<Degrees>,
}

impl Extent {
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

impl Visitor for Extent {
    /// 0 for a node to enter, and infinity for one that can add nothing more.
    fn bound(&mut self, node: &Node) -> f64 {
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
