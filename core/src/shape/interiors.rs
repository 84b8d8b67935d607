//! Whether the interiors of two shapes meet, which tells shapes that overlap from those that only touch.
//!
//! As the OGC defines it, a polygon's interior leaves out its rings, a line's leaves out the places where
//! an odd number of lines end, and a point is its own interior. Where a shape goes on across the
//! antimeridian, the cut there is no boundary. Whatever such a shape has on the antimeridian itself
//! is among its edges twice, at 180 and at -180, where one copy may enclose nothing.

use geo_types::{Coord, Rect};

use super::edges::{Edge, EdgeIndex};
use super::walk::{Presence, any_stretch, setting_out};
use crate::interrupt;

/// Degrees of latitude by which the two sides of a cut at the antimeridian may differ.
const CUT_ROUNDING: f64 = 1e-12;

/// Whether their interiors have in common an area (2), or at least a line (1), or anything (0).
pub(super) fn meet(a: &EdgeIndex, b: &EdgeIndex, dimension: usize) -> bool {
    meet_along_edges_of(a, b, dimension) || meet_along_edges_of(b, a, dimension)
}

/// What two interiors have in common lies on or beside an edge of one shape. A path stays on one side
/// of the other shape's edges until it meets one, so only its first edge and those need a look.
fn meet_along_edges_of(own: &EdgeIndex, other: &EdgeIndex, dimension: usize) -> bool {
    let mut last_end = None;
    own.edges_intersecting_rect(other.bounds()).into_iter().any(|number| {
        interrupt::check();
        let edge = &own.edges[number as usize];
        if edge.is_point() {
            return dimension == 0 && is_interior(own, edge.a) && is_interior(other, edge.a);
        }
        let starts_path = last_end.replace(edge.b) != Some(edge.a);
        let is_touched = other.intersects_edge(edge);
        let is_touched_line = is_touched && edge.polygon.is_none();
        let is_on_seam = is_along_seam(edge);
        let is_shared = |[a, b]: &[Presence; 2]| {
            a.shares_area_with(b)
                || (dimension <= 1 && !is_on_seam && a.is_interior() && b.is_interior())
        };
        ((is_touched || (starts_path && other.contains(edge.a)))
            && any_stretch([own, other], edge, is_shared))
            || (is_touched_line && dimension == 0 && crosses_a_line(own, other, edge))
            || (is_touched_line && dimension <= 1 && is_on_seam && share_seam(own, other, edge))
    })
}

/// Whether some stretch of an edge along the antimeridian is in both interiors. That can change only
/// at a vertex, on either side of the map.
fn share_seam(own: &EdgeIndex, other: &EdgeIndex, edge: &Edge) -> bool {
    let (south, north) = (edge.a.y.min(edge.b.y), edge.a.y.max(edge.b.y));
    let mut stops = Vec::new();
    for (index, x) in [(own, 180.0), (own, -180.0), (other, 180.0), (other, -180.0)] {
        let met = edges_in(index, Rect::new((x, south), (x, north)));
        let on_seam = met.flat_map(|edge| [edge.a, edge.b]).filter(|vertex| vertex.x == x);
        stops.extend(on_seam.map(|vertex| vertex.y.clamp(south, north)));
    }
    interrupt::sort_by(&mut stops, f64::total_cmp);
    let mut stretches = interrupt::checked(stops.windows(2));
    stretches.any(|ends| {
        let middle = Coord { y: ends[0].midpoint(ends[1]), ..edge.a };
        ends[1] - ends[0] > CUT_ROUNDING && is_interior(own, middle) && is_interior(other, middle)
    })
}

/// Whether an edge of a line meets a line of the other shape, anywhere but at the end of either.
fn crosses_a_line(own: &EdgeIndex, other: &EdgeIndex, edge: &Edge) -> bool {
    let lines_met = |index: &EdgeIndex| -> Vec<Edge> {
        let met = index.edges_intersecting(edge).into_iter().map(|i| index.edges[i as usize]);
        met.filter(|line| line.polygon.is_none() && !line.is_point()).collect()
    };
    let mut ends = Vec::new();
    for index in [own, other] {
        let vertices = interrupt::checked(lines_met(index)).flat_map(|line| [line.a, line.b]);
        ends.extend(
            vertices.filter(|&vertex| edge.contains(vertex) && is_end_of_lines(index, vertex)),
        );
    }
    interrupt::checked(lines_met(other))
        .any(|line| !interrupt::checked(&ends).any(|&end| line.contains(end)))
}

fn edges_in(index: &EdgeIndex, rect: Rect) -> impl Iterator<Item = &Edge> {
    interrupt::checked(index.edges_intersecting_rect(rect)).map(|i| &index.edges[i as usize])
}

fn edges_at(index: &EdgeIndex, point: Coord) -> impl Iterator<Item = &Edge> {
    edges_in(index, Rect::new(point, point))
}

/// The same place on the map's other side, if it is on the antimeridian.
fn across_seam(point: Coord) -> Option<Coord> {
    (point.x.abs() == 180.0).then_some(Coord { x: -point.x, ..point })
}

fn is_along_seam(edge: &Edge) -> bool {
    edge.a.x == edge.b.x && across_seam(edge.a).is_some()
}

fn is_end_of_lines(index: &EdgeIndex, point: Coord) -> bool {
    // How many edges end within `slack` of a place: those along the antimeridian, and the others.
    let ends_at = |place: Coord, slack: f64| {
        let is_here = |end: Coord| end.x == place.x && (end.y - place.y).abs() <= slack;
        let around = Rect::new((place.x, place.y - slack), (place.x, place.y + slack));
        let mut counts = [0, 0];
        for line in edges_in(index, around).filter(|edge| edge.polygon.is_none()) {
            let ends_here = is_here(line.a) != is_here(line.b);
            counts[usize::from(!is_along_seam(line))] += usize::from(ends_here);
        }
        counts
    };
    let ends = match across_seam(point) {
        None => ends_at(point, 0.0)[1],
        Some(across) => {
            let [here, there] = [point, across].map(|place| ends_at(place, CUT_ROUNDING));
            here[0].max(there[0]) + here[1] + there[1]
        }
    };
    ends % 2 == 1
}

fn is_interior(index: &EdgeIndex, point: Coord) -> bool {
    // Whether the area is on both sides of each of its edges that leaves the point.
    let is_surrounded = |point: Coord, goes_across: bool| {
        let rings = edges_at(index, point).filter(|edge| edge.polygon.is_some());
        let mut rays =
            rings.flat_map(|edge| [edge.a, edge.b]).map(|b| Edge { a: point, b, polygon: None });
        rays.all(|ray| {
            ray.is_point() || {
                let beside = setting_out(index, &ray);
                beside.surrounds() || (goes_across && is_along_seam(&ray) && beside.has_area())
            }
        })
    };
    let is_on_ring = |point| edges_at(index, point).any(|edge| edge.polygon.is_some());
    if is_on_ring(point) {
        let across = across_seam(point).filter(|&across| is_on_ring(across));
        is_surrounded(point, across.is_some())
            && across.is_none_or(|across| is_surrounded(across, true))
    } else {
        !index.polygons_at(point).is_empty()
            || (index.contains(point) && !is_end_of_lines(index, point))
    }
}
