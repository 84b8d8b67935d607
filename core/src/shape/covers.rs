//! The `covers` predicate: whether one shape contains all of another, exactly, for any mix of
//! points, lines and polygons.
//!
//! If part of the inner shape is uncovered, that part is a vertex, a stretch of an edge, or a face
//! that borders an edge of either shape. So it is enough to [walk](super::walk) along each edge in turn.

use geo::Intersects;

use super::edges::{Edge, EdgeIndex};
use super::walk::any_stretch;
use crate::interrupt;

pub(super) fn covers(outer: &EdgeIndex, inner: &EdgeIndex) -> bool {
    let bounds = inner.bounds();
    let contains_vertices = |edge: &Edge| outer.contains(edge.a) && outer.contains(edge.b);
    let has_polygon = interrupt::checked(&inner.edges).any(|edge| edge.polygon.is_some());
    let is_uncovered_along = |edge| any_stretch([outer, inner], edge, |[a, b]| !a.includes(b));

    [bounds.min(), bounds.max()].iter().all(|corner| outer.bounds().intersects(corner))
        && each(inner).all(contains_vertices)
        && !each(inner).filter(|edge| outer.intersects_edge(edge)).any(is_uncovered_along)
        && !(has_polygon
            && each(outer)
                .filter(|edge| edge.polygon.is_some() && edge.bounds().intersects(&bounds))
                .filter(|edge| inner.contains(edge.a) || inner.intersects_edge(edge))
                .any(is_uncovered_along))
}

fn each(index: &EdgeIndex) -> impl Iterator<Item = &Edge> {
    index.edges.iter().inspect(|_| interrupt::check())
}
