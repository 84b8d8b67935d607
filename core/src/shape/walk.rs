//! Follows one edge, called the walk, knowing for each of two shapes whether it lies on the walk, just
//! left of it and just right of it. That changes only where other edges intersect the walk, so this is a
//! sweep over sorted events. It is exact.

use geo_types::Coord;

use super::crossing::Crossing;
use super::edges::{Edge, EdgeIndex, PolygonId, side};
use crate::interrupt;

/// How one shape lies around the current point of the walk.
pub(super) struct Presence {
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
    shape: usize,
    change: Change,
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

    /// Whether its area lies on both sides of the walk.
    pub fn surrounds(&self) -> bool {
        self.left > 0 && self.right > 0
    }

    /// Whether its area lies on either side of the walk.
    pub fn has_area(&self) -> bool {
        self.left > 0 || self.right > 0
    }

    /// Whether the walk is in its interior, as the OGC defines that: within its area, or on a line.
    pub fn is_interior(&self) -> bool {
        self.surrounds() || (self.along > 0 && !self.has_area())
    }

    fn has_walk(&self) -> bool {
        self.has_area() || self.along > 0
    }

    pub fn shares_area_with(&self, other: &Self) -> bool {
        (self.left > 0 && other.left > 0) || (self.right > 0 && other.right > 0)
    }

    /// Whether it has every point of the other on the walk and just beside it.
    pub fn includes(&self, other: &Self) -> bool {
        let (left, right) = (self.left > 0, self.right > 0);
        (left || other.left == 0)
            && (right || other.right == 0)
            && (left || right || self.along > 0 || other.along == 0)
    }
}

/// Whether `test` passes for how two shapes lie around some stretch of `walk`.
pub(super) fn any_stretch(
    shapes: [&EdgeIndex; 2],
    walk: &Edge,
    test: impl Fn(&[Presence; 2]) -> bool,
) -> bool {
    if walk.is_point() {
        return false;
    }
    let mut events = Vec::new();
    let mut now = [0, 1].map(|shape| {
        presence_at_start(shapes[shape], walk, &mut |at, change| {
            events.push(Event { at, shape, change })
        })
    });
    let order = |a: &Event, b: &Event| a.at.compare(&b.at, walk);
    interrupt::sort_by(&mut events, order);
    test(&now)
        || interrupt::checked(events.chunk_by(|a, b| order(a, b).is_eq())).any(|together| {
            interrupt::checked(together).for_each(|event| now[event.shape].apply(event.change));
            test(&now)
        })
}

/// Where `walk`, which is no point, enters and leaves a shape, by turns: the share of the walk that
/// comes before, and the place. A stretch along the boundary is in the shape.
pub(super) fn entries_and_exits(index: &EdgeIndex, walk: &Edge) -> Vec<(f64, Coord)> {
    let mut events = Vec::new();
    let mut now = presence_at_start(index, walk, &mut |at, change| events.push((at, change)));
    let order = |a: &(Crossing, Change), b: &(Crossing, Change)| a.0.compare(&b.0, walk);
    interrupt::sort_by(&mut events, order);
    let mut places = Vec::from_iter(now.has_walk().then_some((0.0, walk.a)));
    for together in interrupt::checked(events.chunk_by(|a, b| order(a, b).is_eq())) {
        let was_in = now.has_walk();
        interrupt::checked(together).for_each(|event| now.apply(event.1));
        places.extend((now.has_walk() != was_in).then(|| together[0].0.place(walk)));
    }
    places.extend(now.has_walk().then_some((1.0, walk.b)));
    places
}

/// How a shape lies just after the start of `walk`, which is no point.
pub(super) fn setting_out(index: &EdgeIndex, walk: &Edge) -> Presence {
    presence_at_start(index, walk, &mut |_, _| {})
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
