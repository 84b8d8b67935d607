//! Prepared geometry: a shape with an index of its edges, for repeated spatial predicates.

use std::cell::OnceCell;

use geo::Intersects;

use super::distance::route::Route;
use super::edges::{Edge, EdgeIndex, flatten};
use super::value::Shape;
use super::{cell_count, covers, interiors, stored};
use crate::region::BBox;
use crate::region::cover::{self, Budget, CoverCell};
use crate::{Cell, Key, Rect, Region, Relation, Result, interrupt};

/// The union of a shape's parts, ready for predicates. They all work on invalid polygons too.
///
/// It stays usable after a predicate is cancelled or runs out of memory.
///
/// ```
/// use geoprefix_core::{Key, Region, shape::Prepared};
///
/// let triangle = Prepared::new(&"POLYGON((0 0, 4 0, 0 4, 0 0))".parse()?);
/// let line = Prepared::new(&"LINESTRING(1 1, 5 5)".parse()?);
/// assert!(triangle.contains(Key::new(2.0, 2.0)?)); // The boundary is included.
/// assert!(triangle.intersects(&line) && !triangle.covers(&line));
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
pub struct Prepared {
    pub(super) index: EdgeIndex,
    route: OnceCell<Box<Route>>,
    /// Whether it has points, lines and polygons.
    dimensions: OnceCell<[bool; 3]>,
    /// The last answer of `distance_to`, or NaN before the first. A nearest-first scan asks twice
    /// for each row: once to put it in order, and once to return it.
    pub(super) last_distance: std::cell::Cell<(Key, f64)>,
}

impl Prepared {
    pub fn new(shape: &Shape) -> Self {
        Self::from_stored(&stored::without_digest(shape.geometry())).expect("a shape is valid")
    }

    /// The same as preparing [`Shape::from_stored`], without building its geometry.
    pub fn from_stored(bytes: &[u8]) -> Result<Self> {
        flatten::edges(bytes).map(Self::from_edges)
    }

    fn from_edges(edges: Vec<Edge>) -> Self {
        Self {
            index: EdgeIndex::new(edges),
            route: OnceCell::new(),
            dimensions: OnceCell::new(),
            last_distance: (Key::MIN, f64::NAN).into(),
        }
    }

    pub fn edge_count(&self) -> usize {
        self.index.edges.len()
    }

    /// The memory that it takes now. This grows with use, up to a multiple of `edge_count`.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.index.bytes() + self.route.get().map_or(0, |route| route.bytes())
    }

    /// The shape as a route. `shape` gives the shape that this was prepared from, and is called
    /// only until a route has been made.
    pub fn route(&self, shape: impl FnOnce() -> Shape) -> Result<&Route> {
        if let Some(route) = self.route.get() {
            return Ok(route);
        }
        let route = Route::new(&shape())?;
        Ok(self.route.get_or_init(|| Box::new(route)))
    }

    /// Whether the shapes have a point in common. Touching counts.
    pub fn intersects(&self, other: &Self) -> bool {
        let (a, b) = (&self.index, &other.index);
        let (small, large) = if a.edges.len() < b.edges.len() { (a, b) } else { (b, a) };
        // If no edges intersect, each path is wholly inside the other shape or wholly outside.
        let has_path_in = |paths: &EdgeIndex, shape: &EdgeIndex| {
            let starts = paths.edges.chunk_by(|edge, next| edge.b == next.a);
            interrupt::checked(starts).any(|path| shape.contains(path[0].a))
        };
        a.bounds().intersects(&b.bounds())
            && (has_path_in(small, large)
                || small.edges.iter().any(|edge| {
                    interrupt::check();
                    large.intersects_edge(edge)
                })
                || has_path_in(large, small))
    }

    /// The same as intersecting the box's shape, without making it.
    pub fn intersects_box(&self, bbox: BBox) -> bool {
        bbox.parts().any(|part| self.relate(part) != Relation::Outside)
    }

    /// The same as covering the box's shape, which is made only if an edge touches the box.
    pub fn covers_box(&self, bbox: BBox) -> bool {
        match bbox.parts().map(|part| self.relate(part)).min() {
            Some(Relation::Border) => self.covers(&Self::from_edges(flatten::box_edges(bbox))),
            least => least == Some(Relation::Inside),
        }
    }

    /// The same as being covered by the box's shape, without making it.
    pub fn is_within_box(&self, bbox: BBox) -> bool {
        let has = |bounds: geo_types::Rect| {
            let mut parts = bbox.parts().map(Rect::positions);
            parts.any(|part| part.intersects(&bounds.min()) && part.intersects(&bounds.max()))
        };
        // The two parts of a box across the antimeridian are convex and don't touch. So if each
        // edge is in one of them, so is each ring, with all that it encloses.
        let has_each_edge = || interrupt::checked(&self.index.edges).all(|edge| has(edge.bounds()));
        self.edge_count() > 0
            && (has(self.index.bounds()) || (bbox.parts().count() > 1 && has_each_edge()))
    }

    /// Whether `other` is not empty and has no point outside this shape, as in `ST_Covers`.
    pub fn covers(&self, other: &Self) -> bool {
        other.edge_count() > 0 && covers::covers(&self.index, &other.index)
    }

    /// Whether they intersect, but their interiors don't, as in `ST_Touches`.
    pub fn touches(&self, other: &Self) -> bool {
        self.intersects(other) && !interiors::meet(&self.index, &other.index, 0)
    }

    /// Whether they have the same dimension, share a part of that dimension, and each has a point
    /// that the other lacks, as in `ST_Overlaps`.
    pub fn overlaps(&self, other: &Self) -> bool {
        let highest = |shape: &Self| (0..3).rfind(|&dimension| shape.has_dimension(dimension));
        let shared = highest(self).filter(|_| highest(self) == highest(other));
        shared.is_some_and(|dimension| interiors::meet(&self.index, &other.index, dimension))
            && !self.covers(other)
            && !other.covers(self)
    }

    /// Whether it has a point (0), a line (1) or a polygon (2). A line of no length is a point.
    pub(super) fn has_dimension(&self, dimension: usize) -> bool {
        let find = || {
            interrupt::checked(&self.index.edges).fold([false; 3], |mut has, edge| {
                has[if edge.polygon.is_some() { 2 } else { usize::from(!edge.is_point()) }] = true;
                has
            })
        };
        self.dimensions.get_or_init(find)[dimension]
    }

    /// The shape's [`cover::cells`].
    pub fn cover(&self, budget: Budget) -> Result<Vec<CoverCell>> {
        cover::cells_with_bound(self, budget, &|cell, bits, room| {
            cell_count::surely_exceeds(&self.index, cell, bits, room)
        })
    }

    /// Whether `test` passes for the ends of an edge. It is tried on every edge that touches `rect`,
    /// and on some others.
    pub(crate) fn any_edge_near(
        &self,
        rect: geo_types::Rect,
        mut test: impl FnMut(geo_types::Coord, geo_types::Coord) -> bool,
    ) -> bool {
        let edges = &self.index.edges;
        self.index.any_near_rect(rect, &mut |i| test(edges[i].a, edges[i].b))
    }

    /// The same as [`Self::relate_degrees`], but quicker for a speck such as one step.
    pub(crate) fn relate_speck(&self, rect: geo_types::Rect) -> Relation {
        match self.index.contains_if_clear(rect) {
            Some(true) => Relation::Inside,
            Some(false) => Relation::Outside,
            None => self.relate_degrees(rect),
        }
    }

    /// Where a closed rectangle of degrees lies.
    pub(crate) fn relate_degrees(&self, rect: geo_types::Rect) -> Relation {
        match &self.index {
            index if index.intersects_rect(rect) => Relation::Border,
            index if index.contains(rect.min()) => Relation::Inside,
            _ => Relation::Outside,
        }
    }
}

impl Region for Prepared {
    fn contains(&self, key: Key) -> bool {
        self.index.contains(key.position())
    }

    fn relate(&self, rect: Rect) -> Relation {
        self.relate_degrees(rect.positions())
    }

    fn relate_cell(&self, cell: Cell) -> Relation {
        self.relate_degrees(cell.outline())
    }

    fn trim(&self, rect: Rect) -> Option<Rect> {
        rect.intersection(Rect::of_degrees(self.index.bounds())).filter(|_| self.edge_count() > 0)
    }
}
