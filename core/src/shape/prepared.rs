//! Prepared geometry: a shape with an index of its edges, for repeated spatial predicates.

use geo::Intersects;

use super::distance::Measures;
use super::edge::Edge;
use super::tree::Tree;
use super::value::Shape;
use super::{covers, direct, flatten, span};
use crate::curve::axis::{LAT, LON};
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
    /// `None` for an empty shape.
    tree: Option<Tree>,
    pub(super) measures: Measures,
}

impl Prepared {
    pub fn new(shape: &Shape) -> Self {
        Self::from_edges(flatten::edges(shape.geometry()))
    }

    /// The same as preparing [`Shape::from_stored`], but much quicker for a small shape.
    pub fn from_stored(bytes: &[u8]) -> Result<Self> {
        match direct::edges(bytes) {
            Some(edges) => Ok(Self::from_edges(edges)),
            None => Shape::from_stored(bytes).map(|shape| Self::new(&shape)),
        }
    }

    fn from_edges(edges: Vec<Edge>) -> Self {
        Self { tree: Tree::new(edges), measures: Measures::default() }
    }

    pub fn edge_count(&self) -> usize {
        self.tree.as_ref().map_or(0, |tree| tree.edges.len())
    }

    pub(super) fn edges(&self) -> &[Edge] {
        self.tree.as_ref().map_or(&[], |tree| &tree.edges)
    }

    pub(super) fn contains_position(&self, position: geo_types::Coord) -> bool {
        self.tree.as_ref().is_some_and(|tree| tree.contains(position))
    }

    /// The memory that it takes now. This grows with use, up to a multiple of `edge_count`.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.tree.as_ref().map_or(0, Tree::bytes) + self.measures.bytes()
    }

    /// Whether the shapes have a point in common. Touching counts.
    pub fn intersects(&self, other: &Self) -> bool {
        let (Some(a), Some(b)) = (&self.tree, &other.tree) else { return false };
        let (small, large) = if a.edges.len() < b.edges.len() { (a, b) } else { (b, a) };
        // If no edges intersect, each path is wholly inside the other shape or wholly outside.
        let has_path_in = |paths: &Tree, shape: &Tree| {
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
        let Some(tree) = &self.tree else { return false };
        let has = |bounds: geo_types::Rect| {
            let mut parts = bbox.parts().map(Rect::positions);
            parts.any(|part| part.intersects(&bounds.min()) && part.intersects(&bounds.max()))
        };
        // The two parts of a box across the antimeridian are convex and don't touch. So if each
        // edge is in one of them, so is each ring, with all that it encloses.
        has(tree.bounds())
            || (bbox.parts().count() > 1
                && interrupt::checked(&tree.edges).all(|edge| has(edge.bounds())))
    }

    /// Whether `other` is not empty and has no point outside this shape, as in `ST_Covers`.
    pub fn covers(&self, other: &Self) -> bool {
        self.tree.as_ref().zip(other.tree.as_ref()).is_some_and(|(a, b)| covers::covers(a, b))
    }

    /// The shape's [`cover::cells`].
    pub fn cover(&self, budget: Budget) -> Result<Vec<CoverCell>> {
        cover::cells_with_bound(self, budget, &|cell, bits, room| {
            self.tree.as_ref().is_some_and(|tree| span::surely_exceeds(tree, cell, bits, room))
        })
    }

    /// Where a closed rectangle of degrees lies.
    fn relate_degrees(&self, rect: geo_types::Rect) -> Relation {
        match &self.tree {
            Some(tree) if tree.intersects_rect(rect) => Relation::Border,
            Some(tree) if tree.contains(rect.min()) => Relation::Inside,
            _ => Relation::Outside,
        }
    }
}

impl Region for Prepared {
    fn contains(&self, key: Key) -> bool {
        self.contains_position(key.position())
    }

    fn relate(&self, rect: Rect) -> Relation {
        self.relate_degrees(rect.positions())
    }

    fn relate_cell(&self, cell: Cell) -> Relation {
        self.relate_degrees(cell.outline())
    }

    fn trim(&self, rect: Rect) -> Option<Rect> {
        let bounds = self.tree.as_ref()?.bounds();
        let (min, max) = (bounds.min(), bounds.max());
        rect.intersection(Rect {
            west: LON.step(min.x),
            south: LAT.step(min.y),
            east: LON.step(max.x),
            north: LAT.step(max.y),
        })
    }
}
