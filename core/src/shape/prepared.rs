//! A shape made ready for questions.

use geo::Intersects;

use super::tree::Tree;
use super::{Shape, covers, flatten};
use crate::axis::{LAT, LON};
use crate::region::BBox;
use crate::{Key, Rect, Region, Relation, interrupt};

/// The union of a shape's parts. No question about it fails, whether or not the shape is valid.
///
/// It stays usable after a question is cancelled or runs out of memory.
pub struct Prepared {
    /// Nothing for an empty shape.
    tree: Option<Tree>,
}

impl Prepared {
    pub fn new(shape: &Shape) -> Self {
        Self { tree: Tree::new(flatten::edges(shape.geometry())) }
    }

    pub fn edge_count(&self) -> usize {
        self.tree.as_ref().map_or(0, |tree| tree.edges.len())
    }

    /// The memory that it takes now. This grows with use, up to a multiple of `edge_count`.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.tree.as_ref().map_or(0, Tree::bytes)
    }

    /// Whether they share a point.
    pub fn intersects(&self, other: &Self) -> bool {
        let (Some(a), Some(b)) = (&self.tree, &other.tree) else { return false };
        let (small, large) = if a.edges.len() < b.edges.len() { (a, b) } else { (b, a) };
        // If no edges meet, each path is wholly inside the other shape or wholly outside.
        let has_path_in = |paths: &Tree, area: &Tree| {
            let starts = paths.edges.chunk_by(|edge, next| edge.b == next.a);
            interrupt::checked(starts).any(|path| area.holds(path[0].a))
        };
        a.bounds().intersects(&b.bounds())
            && (has_path_in(small, large)
                || small.edges.iter().any(|edge| {
                    interrupt::check();
                    large.meets_edge(edge)
                })
                || has_path_in(large, small))
    }

    /// The same as meeting the box's shape, without making it.
    pub fn intersects_box(&self, bbox: BBox) -> bool {
        bbox.parts().any(|part| self.relate(part) != Relation::Outside)
    }

    /// Whether `other` has points, and all of them are this shape's.
    pub fn covers(&self, other: &Self) -> bool {
        self.tree.as_ref().zip(other.tree.as_ref()).is_some_and(|(a, b)| covers::covers(a, b))
    }

    /// Where a closed rectangle of degrees lies.
    pub(super) fn relate_degrees(&self, rect: geo_types::Rect) -> Relation {
        match &self.tree {
            Some(tree) if tree.meets_rect(rect) => Relation::Border,
            Some(tree) if tree.holds(rect.min()) => Relation::Inside,
            _ => Relation::Outside,
        }
    }
}

impl Region for Prepared {
    fn contains(&self, key: Key) -> bool {
        self.tree.as_ref().is_some_and(|tree| tree.holds(key.position()))
    }

    fn relate(&self, rect: Rect) -> Relation {
        self.relate_degrees(rect.positions())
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
