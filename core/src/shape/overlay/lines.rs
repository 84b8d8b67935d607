//! Cuts lines where they cross a zone's boundary.
//!
//! Each edge looks up the few that it meets in the zone's index. So a trip costs about the logarithm of
//! the zone's vertices, and keeps its direction and its own vertices.

use geo_types::{Coord, LineString};

use crate::curve::longitude;
use crate::interrupt;
use crate::shape::edges::{Edge, EdgeIndex};
use crate::shape::snap;
use crate::shape::walk::entries_and_exits;

/// The share of an edge that rounding may leave between its stretches on the antimeridian's two sides.
const ROUNDING: f64 = 1e-13;

/// Whether the zone contains a position, whose longitude may run past ±180.
pub(super) fn contains(zone: &EdgeIndex, position: Coord) -> bool {
    let position = snap(position);
    zone.contains(Coord { x: longitude::wrap(position.x), ..position })
}

/// The stretches of a line that are in the zone, or those that are not. The boundary is in it.
pub(super) fn stretches(line: &LineString, zone: &EdgeIndex, inside: bool) -> Vec<LineString> {
    let (mut found, mut was_kept): (Vec<LineString>, _) = (Vec::new(), false);
    let mut go = |from: Coord, to: Coord, is_in: bool| {
        if from != to {
            match found.last_mut() {
                _ if is_in != inside => {}
                Some(stretch) if was_kept => stretch.0.push(to),
                _ => found.push(LineString(vec![from, to])),
            }
            was_kept = is_in == inside;
        }
    };
    // Whether the last edge was in the zone, if it was clear of the boundary.
    let mut settled = None;
    for edge in interrupt::checked(line.lines()) {
        let edge = Edge { a: snap(edge.start), b: snap(edge.end), polygon: None };
        if edge.is_point() {
            continue;
        }
        if !copies(edge).any(|(copy, _)| zone.intersects_edge(&copy)) {
            go(edge.a, edge.b, *settled.get_or_insert_with(|| contains(zone, edge.a)));
            continue;
        }
        let mut from = edge.a;
        for [entry, exit] in interrupt::checked(visits(edge, zone)) {
            go(from, entry.1, false);
            go(entry.1, exit.1, true);
            from = exit.1;
        }
        go(from, edge.b, false);
        settled = None;
    }
    found
}

fn turned(vertex: Coord, by: f64) -> Coord {
    if by == 0.0 { vertex } else { Coord { x: longitude::turn(vertex.x, by), ..vertex } }
}

/// The edge, turned in each way that brings some of it onto the map, and by how much.
fn copies(Edge { a, b, polygon }: Edge) -> impl Iterator<Item = (Edge, f64)> {
    let turns = longitude::turns_into([a.x.min(b.x), a.x.max(b.x)], [-180.0, 180.0]);
    let copy = move |by| (Edge { a: turned(a, by), b: turned(b, by), polygon }, by);
    turns.map(copy)
}

/// Each entry into the zone with its exit, in order: the share of the edge before it, and its place.
fn visits(edge: Edge, zone: &EdgeIndex) -> Vec<[(f64, Coord); 2]> {
    let mut visits = Vec::new();
    for (copy, by) in copies(edge).filter(|(copy, _)| !copy.is_point()) {
        let turned_back = |(share, place): (f64, Coord)| match place {
            _ if place == copy.a => (0.0, edge.a),
            _ if place == copy.b => (1.0, edge.b),
            _ => (share, turned(place, -by)),
        };
        let places = entries_and_exits(zone, &copy);
        visits.extend(places.as_chunks::<2>().0.iter().map(|visit| visit.map(turned_back)));
    }
    visits.retain(|[entry, exit]| entry.0 < exit.0);
    interrupt::sort_by(&mut visits, |a, b| a[0].0.total_cmp(&b[0].0));
    visits.dedup_by(|[entry, exit], [_, last_exit]| {
        let goes_on = entry.0 <= last_exit.0 + ROUNDING;
        if goes_on && exit.0 > last_exit.0 {
            *last_exit = *exit;
        }
        goes_on
    });
    visits
}
