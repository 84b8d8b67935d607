//! Turns a geometry into edges that all lie on the globe.
//!
//! A part that runs past ±180 is repeated a turn away, and each copy is cut to the globe.

use geo_types::{Coord, Geometry, LineString, Polygon};

use super::edge::{Area, Edge};
use crate::axis::{self, SLACK};
use crate::interrupt;

pub(super) fn rings(polygon: &Polygon) -> impl Iterator<Item = &LineString> {
    std::iter::once(polygon.exterior()).chain(polygon.interiors()).filter(|ring| !ring.0.is_empty())
}

/// Undoes rounding past the globe's limits. Tiny values become zero, since their products would
/// underflow in the exact tests.
pub(super) fn settle(vertex: Coord) -> Coord {
    let settle = |degrees: f64, limit: f64| match degrees.abs() {
        size if size < 1e-100 => 0.0,
        size if size <= limit + SLACK => degrees.clamp(-limit, limit),
        _ => degrees,
    };
    Coord { x: settle(vertex.x, 180.0), y: settle(vertex.y, 90.0) }
}

pub(super) fn edges(geometry: &Geometry) -> Vec<Edge> {
    let mut flat = Flat::default();
    flat.add(geometry);
    flat.edges.shrink_to_fit();
    flat.edges
}

#[derive(Default)]
struct Flat {
    edges: Vec<Edge>,
    areas: Area,
}

impl Flat {
    fn add(&mut self, geometry: &Geometry) {
        match geometry {
            Geometry::Point(point) => self.add_part(&[&[point.0]], false),
            Geometry::MultiPoint(all) => all.iter().for_each(|p| self.add_part(&[&[p.0]], false)),
            Geometry::LineString(line) => self.add_part(&[&line.0], false),
            Geometry::MultiLineString(all) => {
                all.iter().for_each(|l| self.add_part(&[&l.0], false))
            }
            Geometry::Polygon(polygon) => self.add_polygon(polygon),
            Geometry::MultiPolygon(all) => all.iter().for_each(|p| self.add_polygon(p)),
            Geometry::GeometryCollection(all) => all.iter().for_each(|part| self.add(part)),
            Geometry::Line(_) | Geometry::Rect(_) | Geometry::Triangle(_) => {
                unreachable!("a shape has only GeoJSON's types")
            }
        }
    }

    fn add_polygon(&mut self, polygon: &Polygon) {
        self.add_part(&rings(polygon).map(|ring| &ring.0[..]).collect::<Vec<_>>(), true);
    }

    fn add_part(&mut self, paths: &[&[Coord]], is_area: bool) {
        interrupt::check();
        let passes =
            |sign: f64| paths.iter().copied().flatten().any(|v| v.x * sign > 180.0 + SLACK);
        let (east, west) = (passes(1.0), passes(-1.0));
        for by in [Some(0.0), east.then_some(-360.0), west.then_some(360.0)].into_iter().flatten() {
            let area = is_area.then_some(self.areas);
            self.areas += 1;
            let start = self.edges.len();
            for path in paths {
                let turned =
                    |v: Coord| if by == 0.0 { v } else { Coord { x: axis::turn(v.x, by), ..v } };
                self.add_path(path.iter().map(|&vertex| turned(settle(vertex))), area);
            }
            if east || west {
                let copy = self.edges.split_off(start);
                self.edges.extend(cut(cut(copy, 180.0), -180.0));
            }
        }
    }

    fn add_path(&mut self, mut vertices: impl Iterator<Item = Coord>, area: Option<Area>) {
        let Some(mut a) = vertices.next() else { return };
        let start = self.edges.len();
        for b in vertices {
            if a != b {
                self.edges.push(Edge { a, b, area });
            }
            a = b;
        }
        if self.edges.len() == start {
            self.edges.push(Edge { a, b: a, area });
        }
    }
}

/// Drops what lies beyond a meridian, and closes a polygon along it.
fn cut(edges: Vec<Edge>, limit: f64) -> Vec<Edge> {
    let is_beyond = |vertex: Coord| vertex.x * limit.signum() > limit.abs();
    let (mut kept, mut crossings) = (Vec::new(), Vec::new());
    for edge in edges {
        let (near, far) = if is_beyond(edge.a) { (edge.b, edge.a) } else { (edge.a, edge.b) };
        if !is_beyond(far) {
            kept.push(edge);
        } else if !is_beyond(near) {
            let y = near.y + (far.y - near.y) * ((limit - near.x) / (far.x - near.x));
            let crossing = settle(Coord { x: limit, y });
            kept.push(Edge { a: near, b: crossing, ..edge });
            crossings.extend(edge.area.map(|area| (crossing, area)));
        }
    }
    crossings.sort_by(|a, b| a.0.y.total_cmp(&b.0.y));
    let close = |pair: &[(Coord, Area)]| Edge { a: pair[0].0, b: pair[1].0, area: Some(pair[0].1) };
    kept.extend(crossings.chunks_exact(2).map(close));
    kept
}
