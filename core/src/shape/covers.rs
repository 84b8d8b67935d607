//! Whether one shape holds all of another, exactly, for any mix of points, lines and polygons.
//!
//! If some of the inner shape sticks out, that part is a vertex, a stretch of an edge, or a face
//! that borders an edge of either shape. So it is enough to walk along every edge, knowing for each
//! shape whether it lies on the edge, just left of it and just right of it.

use std::collections::BTreeSet;

use geo::Intersects;
use geo_types::Coord;
use num_rational::BigRational;

use super::edge::{Area, Edge, side};
use super::tree::Tree;
use crate::interrupt;

pub(super) fn covers(outer: &Tree, inner: &Tree) -> bool {
    let bounds = inner.bounds();
    let holds_vertices = |edge: &Edge| outer.holds(edge.a) && outer.holds(edge.b);
    let has_area = inner.edges.iter().any(|edge| edge.area.is_some());
    let sticks_out_along = |edge| sticks_out(outer, inner, edge);

    [bounds.min(), bounds.max()].iter().all(|corner| outer.bounds().intersects(corner))
        && each(inner).all(holds_vertices)
        && !each(inner).filter(|edge| outer.meets_edge(edge)).any(sticks_out_along)
        && !(has_area
            && each(outer)
                .filter(|edge| edge.area.is_some() && edge.bounds().intersects(&bounds))
                .filter(|edge| inner.holds(edge.a) || inner.meets_edge(edge))
                .any(sticks_out_along))
}

fn each(tree: &Tree) -> impl Iterator<Item = &Edge> {
    tree.edges.iter().inspect(|_| interrupt::check())
}

/// What one shape has at a place on the walk.
struct Presence {
    left: BTreeSet<Area>,
    right: BTreeSet<Area>,
    /// Its edges that run along the walk here.
    along: i32,
}

#[derive(Clone, Copy)]
enum Change {
    Cross { area: Area, left: bool, right: bool },
    Along(i32),
}

impl Presence {
    fn apply(&mut self, change: Change) {
        match change {
            Change::Along(edges) => self.along += edges,
            Change::Cross { area, left, right } => {
                for (areas, crosses) in [(&mut self.left, left), (&mut self.right, right)] {
                    if crosses && !areas.remove(&area) {
                        areas.insert(area);
                    }
                }
            }
        }
    }

    fn includes(&self, other: &Self) -> bool {
        let (left, right) = (!self.left.is_empty(), !self.right.is_empty());
        (left || other.left.is_empty())
            && (right || other.right.is_empty())
            && (left || right || self.along > 0 || other.along == 0)
    }
}

fn sticks_out(outer: &Tree, inner: &Tree, walk: &Edge) -> bool {
    if walk.is_point() {
        return false;
    }
    let mut changes = Vec::new();
    let mut shapes = [(0, outer), (1, inner)].map(|(shape, tree)| {
        survey(tree, walk, &mut |at, change| changes.push((at, shape, change)))
    });
    changes.sort_by(|a, b| a.0.cmp(&b.0));
    !shapes[0].includes(&shapes[1])
        || changes.chunk_by(|a, b| a.0 == b.0).any(|together| {
            together.iter().for_each(|&(_, shape, change)| shapes[shape].apply(change));
            !shapes[0].includes(&shapes[1])
        })
}

/// What a shape has just after the walk's start. Later changes go to `note`, with the fraction of
/// the way at which they come.
fn survey(tree: &Tree, walk: &Edge, note: &mut impl FnMut(BigRational, Change)) -> Presence {
    let (start, end) = (walk.a, walk.b);
    let nudged: BTreeSet<Area> = tree.areas_at(start).into_iter().collect();
    let mut presence = Presence { left: nudged.clone(), right: nudged, along: 0 };
    // For points on the walk's line, this grows along it.
    let progress = |point: Coord| match end - start {
        Coord { x: 0.0, y } => point.y * y.signum(),
        Coord { x, .. } => point.x * x.signum(),
    };

    for edge in tree.edges_meeting(walk).filter(|edge| !edge.is_point()) {
        interrupt::check();
        let starts_on_edge = edge.holds(start);
        if let Some(area) = edge.area.filter(|_| starts_on_edge) {
            // Turn from the nudge's direction to the walk's, crossing each ray on the way.
            for ray in [edge.a, edge.b].into_iter().filter(|&ray| ray != start) {
                let order = compare_bearings(start, ray, end);
                presence.apply(Change::Cross { area, left: order.is_le(), right: order.is_lt() });
            }
        }
        let (a, b) = (side(start, end, edge.a), side(start, end, edge.b));
        if a == 0 && b == 0 {
            let (a, b) = (progress(edge.a), progress(edge.b));
            let (from, to) = (progress(start), progress(end));
            for (at, change) in [(a.min(b), Change::Along(1)), (a.max(b), Change::Along(-1))] {
                if at <= from {
                    presence.apply(change);
                } else if at < to {
                    note((exact(at) - exact(from)) / (exact(to) - exact(from)), change);
                }
            }
        } else if let Some(area) = edge.area.filter(|_| !starts_on_edge && !edge.holds(end)) {
            let (left, right) = ((a > 0) != (b > 0), (a < 0) != (b < 0));
            let (before, after) = (offset(edge, start), offset(edge, end));
            note(before.clone() / (before - after), Change::Cross { area, left, right });
        }
    }
    presence
}

/// Orders directions anticlockwise, from just above east.
fn compare_bearings(origin: Coord, a: Coord, b: Coord) -> std::cmp::Ordering {
    let in_second_half = |p: Coord| p.y < origin.y || (p.y == origin.y && p.x > origin.x);
    in_second_half(a).cmp(&in_second_half(b)).then(0.cmp(&side(origin, a, b)))
}

fn exact(number: f64) -> BigRational {
    BigRational::from_float(number).expect("vertices are finite")
}

/// Proportional to the signed distance of `point` from the edge's line.
fn offset(edge: &Edge, point: Coord) -> BigRational {
    let from_a = |p: Coord| (exact(p.x) - exact(edge.a.x), exact(p.y) - exact(edge.a.y));
    let ((edge_x, edge_y), (x, y)) = (from_a(edge.b), from_a(point));
    edge_x * y - edge_y * x
}
