//! The `covers` predicate: whether one shape contains all of another, exactly, for any mix of
//! points, lines and polygons.
//!
//! If part of the inner shape is uncovered, that part is a vertex, a stretch of an edge, or a face
//! that borders an edge of either shape. So it is enough to follow each edge in turn, called the
//! walk, knowing for each shape whether it lies on the walk, just left of it and just right of it.
//! That changes only where other edges intersect the walk, so this is a sweep over sorted events.

use geo::Intersects;
use geo_types::Coord;

use super::crossing::Crossing;
use super::edges::{Edge, EdgeIndex, PolygonId, side};
use crate::interrupt;

pub(super) fn covers(outer: &EdgeIndex, inner: &EdgeIndex) -> bool {
    let bounds = inner.bounds();
    let contains_vertices = |edge: &Edge| outer.contains(edge.a) && outer.contains(edge.b);
    let has_polygon = interrupt::checked(&inner.edges).any(|edge| edge.polygon.is_some());
    let is_uncovered_along = |edge| is_uncovered(outer, inner, edge);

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

/// How one shape lies around the current point of the walk.
struct Presence {
    /// Every polygon that the walk intersects, in order of number.
    polygons: Vec<Sides>,
    /// How many of them lie just left of the walk here, and how many just right.
    left: i32,
    right: i32,
    /// Its edges that run along the walk here.
    along: i32,
}

/// The sides of the walk on which a polygon lies.
struct Sides {
    polygon: PolygonId,
    left: bool,
    right: bool,
}

/// A change to one shape, some way along the walk.
struct Event {
    at: Crossing,
    shape: Role,
    change: Change,
}

/// Which of the two shapes an event belongs to.
#[derive(Clone, Copy)]
enum Role {
    Outer,
    Inner,
}

#[derive(Clone, Copy)]
enum Change {
    /// A polygon's boundary crosses the left side of the walk, its right side, or both.
    Cross { polygon: PolygonId, left: bool, right: bool },
    /// An edge starts (1) or stops (-1) running along the walk.
    Along(i32),
}

impl Presence {
    /// Starts inside the polygons `around`, ready to cross those that `edges` bound.
    fn new<'a>(around: &[PolygonId], edges: impl Iterator<Item = &'a Edge>) -> Self {
        let polygon_ids = edges.filter_map(|edge| edge.polygon).chain(around.iter().copied());
        let sides = |polygon| Sides { polygon, left: false, right: false };
        let mut polygons: Vec<_> = interrupt::checked(polygon_ids).map(sides).collect();
        interrupt::sort_by(&mut polygons, |a, b| a.polygon.cmp(&b.polygon));
        polygons.dedup_by_key(|sides| sides.polygon);
        let mut presence = Self { polygons, left: 0, right: 0, along: 0 };
        for &polygon in interrupt::checked(around) {
            presence.apply(Change::Cross { polygon, left: true, right: true });
        }
        presence
    }

    fn apply(&mut self, change: Change) {
        match change {
            Change::Along(edges) => self.along += edges,
            Change::Cross { polygon, left, right } => {
                let place = self.polygons.partition_point(|sides| sides.polygon < polygon);
                let sides = &mut self.polygons[place];
                let toggle = |is_inside: &mut bool| {
                    *is_inside = !*is_inside;
                    if *is_inside { 1 } else { -1 }
                };
                if left {
                    self.left += toggle(&mut sides.left);
                }
                if right {
                    self.right += toggle(&mut sides.right);
                }
            }
        }
    }

    fn includes(&self, other: &Self) -> bool {
        let (left, right) = (self.left > 0, self.right > 0);
        (left || other.left == 0)
            && (right || other.right == 0)
            && (left || right || self.along > 0 || other.along == 0)
    }
}

/// Whether `inner` has a point on or just beside `walk` that `outer` lacks.
fn is_uncovered(outer: &EdgeIndex, inner: &EdgeIndex, walk: &Edge) -> bool {
    if walk.is_point() {
        return false;
    }
    let mut events = Vec::new();
    let [mut outer, mut inner] =
        [(Role::Outer, outer), (Role::Inner, inner)].map(|(shape, index)| {
            presence_at_start(index, walk, &mut |at, change| {
                events.push(Event { at, shape, change })
            })
        });
    let order = |a: &Event, b: &Event| a.at.compare(&b.at, walk);
    interrupt::sort_by(&mut events, order);
    !outer.includes(&inner)
        || interrupt::checked(events.chunk_by(|a, b| order(a, b).is_eq())).any(|together| {
            for event in interrupt::checked(together) {
                match event.shape {
                    Role::Outer => outer.apply(event.change),
                    Role::Inner => inner.apply(event.change),
                }
            }
            !outer.includes(&inner)
        })
}

/// What a shape has just after the walk's start. Later changes go to `record`, with their places.
fn presence_at_start(
    index: &EdgeIndex,
    walk: &Edge,
    record: &mut impl FnMut(Crossing, Change),
) -> Presence {
    let (start, end) = (walk.a, walk.b);
    let around = index.polygons_at(start);
    let intersecting = index.edges_intersecting(walk);
    let edges = || interrupt::checked(&intersecting).map(|&i| &index.edges[i as usize]);
    let mut presence = Presence::new(&around, edges());
    // For points on the walk's line, this grows along it.
    let progress = |point: Coord| match end - start {
        Coord { x: 0.0, y } => point.y * y.signum(),
        Coord { x, .. } => point.x * x.signum(),
    };

    for edge in edges().filter(|edge| !edge.is_point()) {
        let starts_on_edge = edge.contains(start);
        if let Some(polygon) = edge.polygon.filter(|_| starts_on_edge) {
            // Simulation of simplicity: `around` describes a point just east of the start, but the
            // walk leaves in its own direction. Turning anticlockwise from one to the other crosses
            // each half of this edge that lies between them.
            for ray in [edge.a, edge.b].into_iter().filter(|&ray| ray != start) {
                let order = compare_bearings(start, ray, end);
                presence.apply(Change::Cross {
                    polygon,
                    left: order.is_le(),
                    right: order.is_lt(),
                });
            }
        }
        let (a, b) = (side(start, end, edge.a), side(start, end, edge.b));
        if a == 0 && b == 0 {
            let is_forward = progress(edge.a) < progress(edge.b);
            let (first, last) = if is_forward { (edge.a, edge.b) } else { (edge.b, edge.a) };
            for (vertex, change) in [(first, Change::Along(1)), (last, Change::Along(-1))] {
                if progress(vertex) <= progress(start) {
                    presence.apply(change);
                } else if progress(vertex) < progress(end) {
                    record(Crossing::at_vertex(walk, vertex), change);
                }
            }
        } else if let Some(polygon) =
            edge.polygon.filter(|_| !starts_on_edge && !edge.contains(end))
        {
            let (left, right) = ((a > 0) != (b > 0), (a < 0) != (b < 0));
            record(Crossing::of_edge(walk, edge), Change::Cross { polygon, left, right });
        }
    }
    presence
}

/// Orders directions anticlockwise, from just above east.
fn compare_bearings(origin: Coord, a: Coord, b: Coord) -> std::cmp::Ordering {
    let in_second_half = |p: Coord| p.y < origin.y || (p.y == origin.y && p.x > origin.x);
    in_second_half(a).cmp(&in_second_half(b)).then(0.cmp(&side(origin, a, b)))
}
