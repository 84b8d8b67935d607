//! Whether one shape holds all of another, exactly, for any mix of points, lines and polygons.
//!
//! If some of the inner shape sticks out, that part is a vertex, a stretch of an edge, or a face
//! that borders an edge of either shape. So it is enough to walk along every edge, knowing for each
//! shape whether it lies on the edge, just left of it and just right of it.

use geo::Intersects;
use geo_types::Coord;

use super::crossing::Crossing;
use super::edge::{Area, Edge, side};
use super::tree::Tree;
use crate::{interrupt, memory};

pub(super) fn covers(outer: &Tree, inner: &Tree) -> bool {
    let bounds = inner.bounds();
    let holds_vertices = |edge: &Edge| outer.holds(edge.a) && outer.holds(edge.b);
    let has_area = interrupt::checked(&inner.edges).any(|edge| edge.area.is_some());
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
    /// Every polygon that the walk meets, in order of number.
    polygons: Vec<Sides>,
    /// How many of them lie just left of the walk here, and how many just right.
    left: i32,
    right: i32,
    /// Its edges that run along the walk here.
    along: i32,
}

/// The sides of the walk on which a polygon lies.
struct Sides {
    area: Area,
    left: bool,
    right: bool,
}

/// A change to one shape, some way along the walk.
struct Event {
    at: Crossing,
    /// 0 for the outer shape and 1 for the inner.
    shape: u8,
    change: Change,
}

#[derive(Clone, Copy)]
enum Change {
    Cross { area: Area, left: bool, right: bool },
    Along(i32),
}

impl Presence {
    /// Starts inside the polygons `around`, ready to cross those that `edges` bound.
    fn new<'a>(around: &[Area], edges: impl Iterator<Item = &'a Edge>) -> Self {
        let areas = edges.filter_map(|edge| edge.area).chain(around.iter().copied());
        let sides = |area| Sides { area, left: false, right: false };
        let mut polygons = memory::collect(interrupt::checked(areas).map(sides));
        interrupt::sort_by(&mut polygons, |a, b| a.area.cmp(&b.area));
        polygons.dedup_by_key(|sides| sides.area);
        let mut presence = Self { polygons, left: 0, right: 0, along: 0 };
        for &area in interrupt::checked(around) {
            presence.apply(Change::Cross { area, left: true, right: true });
        }
        presence
    }

    fn apply(&mut self, change: Change) {
        match change {
            Change::Along(edges) => self.along += edges,
            Change::Cross { area, left, right } => {
                let place = self.polygons.partition_point(|sides| sides.area < area);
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

fn sticks_out(outer: &Tree, inner: &Tree, walk: &Edge) -> bool {
    if walk.is_point() {
        return false;
    }
    let mut events = Vec::new();
    let mut shapes = [(0, outer), (1, inner)].map(|(shape, tree)| {
        survey(tree, walk, &mut |at, change| memory::push(&mut events, Event { at, shape, change }))
    });
    let order = |a: &Event, b: &Event| a.at.compare(&b.at, walk);
    interrupt::sort_by(&mut events, order);
    !shapes[0].includes(&shapes[1])
        || interrupt::checked(events.chunk_by(|a, b| order(a, b).is_eq())).any(|together| {
            for event in interrupt::checked(together) {
                shapes[usize::from(event.shape)].apply(event.change);
            }
            !shapes[0].includes(&shapes[1])
        })
}

/// What a shape has just after the walk's start. Later changes go to `note`, with their places.
fn survey(tree: &Tree, walk: &Edge, note: &mut impl FnMut(Crossing, Change)) -> Presence {
    let (start, end) = (walk.a, walk.b);
    let around = tree.areas_at(start);
    let met = tree.edges_meeting(walk);
    let edges = || interrupt::checked(&met).map(|&i| &tree.edges[i as usize]);
    let mut presence = Presence::new(&around, edges());
    // For points on the walk's line, this grows along it.
    let progress = |point: Coord| match end - start {
        Coord { x: 0.0, y } => point.y * y.signum(),
        Coord { x, .. } => point.x * x.signum(),
    };

    for edge in edges().filter(|edge| !edge.is_point()) {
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
            let is_forward = progress(edge.a) < progress(edge.b);
            let (first, last) = if is_forward { (edge.a, edge.b) } else { (edge.b, edge.a) };
            for (vertex, change) in [(first, Change::Along(1)), (last, Change::Along(-1))] {
                if progress(vertex) <= progress(start) {
                    presence.apply(change);
                } else if progress(vertex) < progress(end) {
                    note(Crossing::at_vertex(walk, vertex), change);
                }
            }
        } else if let Some(area) = edge.area.filter(|_| !starts_on_edge && !edge.holds(end)) {
            let (left, right) = ((a > 0) != (b > 0), (a < 0) != (b < 0));
            note(Crossing::of_edge(walk, edge), Change::Cross { area, left, right });
        }
    }
    presence
}

/// Orders directions anticlockwise, from just above east.
fn compare_bearings(origin: Coord, a: Coord, b: Coord) -> std::cmp::Ordering {
    let in_second_half = |p: Coord| p.y < origin.y || (p.y == origin.y && p.x > origin.x);
    in_second_half(a).cmp(&in_second_half(b)).then(0.cmp(&side(origin, a, b)))
}
