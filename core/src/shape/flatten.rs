//! Turns a geometry into edges that all lie on the globe.
//!
//! A part that runs past ±180 is repeated 360° away, and each copy is clipped at the antimeridian.

use geo::CoordsIter;
use geo_types::{Coord, Geometry, Polygon};

use super::edge::{Edge, PolygonId};
use crate::curve::axis::{self, SLACK};
use crate::format::rings;
use crate::region::BBox;
use crate::{Rect, interrupt};

/// Undoes rounding past the globe's limits. Tiny values become zero, since their products would
/// underflow in the exact tests.
#[inline]
pub(crate) fn snap(vertex: Coord) -> Coord {
    let snap = |degrees: f64, limit: f64| match degrees.abs() {
        size if size < 1e-100 => 0.0,
        size if size <= limit + SLACK => degrees.clamp(-limit, limit),
        _ => degrees,
    };
    Coord { x: snap(vertex.x, 180.0), y: snap(vertex.y, 90.0) }
}

pub(super) fn edges(geometry: &Geometry) -> Vec<Edge> {
    let mut list =
        EdgeList { edges: interrupt::vec_with_room(geometry.coords_count()), next_id: 0 };
    list.add(geometry);
    list.edges.shrink_to_fit();
    list.edges
}

/// The edges of the shape that has the same keys as a box.
pub(super) fn box_edges(bbox: BBox) -> Vec<Edge> {
    let mut edges = Vec::with_capacity(4);
    for (polygon, part) in (0..).zip(bbox.parts().map(Rect::positions)) {
        let (min, max) = (part.min(), part.max());
        let ring = [min, Coord { x: max.x, ..min }, max, Coord { x: min.x, ..max }, min];
        add_path(&mut edges, ring.into_iter(), Some(polygon));
    }
    edges
}

/// Adds the edges of a line or a ring. One that stays in one place gives one edge of no length.
#[inline]
pub(super) fn add_path(
    edges: &mut Vec<Edge>,
    mut vertices: impl Iterator<Item = Coord>,
    polygon: Option<PolygonId>,
) {
    let Some(mut a) = vertices.next() else { return };
    let start = edges.len();
    for b in interrupt::checked(vertices) {
        if a != b {
            edges.push(Edge { a, b, polygon });
        }
        a = b;
    }
    if edges.len() == start {
        edges.push(Edge { a, b: a, polygon });
    }
}

/// Whether a part's paths enclose an area. A point counts as a line of no length.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Line,
    Polygon,
}

struct EdgeList {
    edges: Vec<Edge>,
    next_id: PolygonId,
}

impl EdgeList {
    fn add(&mut self, geometry: &Geometry) {
        match geometry {
            Geometry::Point(point) => self.add_line(&[point.0]),
            Geometry::MultiPoint(all) => all.iter().for_each(|p| self.add_line(&[p.0])),
            Geometry::LineString(line) => self.add_line(&line.0),
            Geometry::MultiLineString(all) => all.iter().for_each(|l| self.add_line(&l.0)),
            Geometry::Polygon(polygon) => self.add_polygon(polygon),
            Geometry::MultiPolygon(all) => all.iter().for_each(|p| self.add_polygon(p)),
            Geometry::GeometryCollection(all) => all.iter().for_each(|part| self.add(part)),
            Geometry::Line(_) | Geometry::Rect(_) | Geometry::Triangle(_) => {
                unreachable!("a shape has only GeoJSON's types")
            }
        }
    }

    fn add_line(&mut self, vertices: &[Coord]) {
        self.add_part(std::iter::once(vertices), Part::Line);
    }

    fn add_polygon(&mut self, polygon: &Polygon) {
        self.add_part(rings(polygon).map(|ring| &ring.0[..]), Part::Polygon);
    }

    fn add_part<'a>(&mut self, paths: impl Iterator<Item = &'a [Coord]> + Clone, part: Part) {
        interrupt::check();
        let passes = |sign: f64| {
            interrupt::checked(paths.clone().flatten()).any(|v| v.x * sign > 180.0 + SLACK)
        };
        let (east, west) = (passes(1.0), passes(-1.0));
        for by in [Some(0.0), east.then_some(-360.0), west.then_some(360.0)].into_iter().flatten() {
            let polygon = (part == Part::Polygon).then_some(self.next_id);
            self.next_id += 1;
            let start = self.edges.len();
            for path in interrupt::checked(paths.clone()) {
                let turned =
                    |v: Coord| if by == 0.0 { v } else { Coord { x: axis::turn(v.x, by), ..v } };
                add_path(&mut self.edges, path.iter().map(|&vertex| turned(snap(vertex))), polygon);
            }
            if east || west {
                self.clip(start, 180.0);
                self.clip(start, -180.0);
            }
        }
    }

    /// Drops what lies beyond a meridian from the edges from `start` on, and closes a polygon
    /// along it. They are all of one part.
    fn clip(&mut self, start: usize, limit: f64) {
        let is_beyond = |vertex: Coord| vertex.x * limit.signum() > limit.abs();
        let (mut kept, mut crossings) = (start, Vec::new());
        for i in interrupt::checked(start..self.edges.len()) {
            let mut edge = self.edges[i];
            let (near, far) = if is_beyond(edge.a) { (edge.b, edge.a) } else { (edge.a, edge.b) };
            if is_beyond(near) {
                continue;
            }
            if is_beyond(far) {
                let y = near.y + (far.y - near.y) * ((limit - near.x) / (far.x - near.x));
                let crossing = snap(Coord { x: limit, y });
                edge = Edge { a: near, b: crossing, ..edge };
                crossings.extend(edge.polygon.map(|polygon| (crossing, polygon)));
            }
            self.edges[kept] = edge;
            kept += 1;
        }
        self.edges.truncate(kept);
        interrupt::sort_by(&mut crossings, |a, b| a.0.y.total_cmp(&b.0.y));
        let close = |pair: &[(Coord, PolygonId)]| Edge {
            a: pair[0].0,
            b: pair[1].0,
            polygon: Some(pair[0].1),
        };
        self.edges.extend(interrupt::checked(crossings.chunks_exact(2)).map(close));
    }
}
