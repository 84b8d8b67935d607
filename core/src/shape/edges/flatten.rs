//! Turns a stored shape into edges that all lie on the map.
//!
//! A part that runs past ±180 is repeated 360° away, and each copy is clipped at the antimeridian.

use std::iter::once;

use geo_types::Coord;

use super::edge::{Edge, PolygonId};
use crate::curve::axis::SLACK;
use crate::curve::longitude::{self, TURN};
use crate::format::Tally;
use crate::plane::clip::HalfPlane;
use crate::region::BBox;
use crate::shape::stored::{self, Part, Path, snap};
use crate::{Rect, Result, interrupt};

/// Unused room for so few edges is not worth the time that it takes to give it back.
const FEW_EDGES: usize = 256;

#[inline]
pub fn edges(stored: &[u8]) -> Result<Vec<Edge>> {
    let mut edges =
        interrupt::vec_with_room(stored::after_header(stored)?.len() / size_of::<Coord>());
    let mut ids = 0..;
    stored::try_for_each(stored, |part| match part {
        Part::Point(point) if stored::is_on_map(point) => {
            add_path(&mut edges, once(snap(point)), None);
            Ok(())
        }
        Part::Point(point) => add_anywhere(&mut edges, once(point).map(once), || None),
        Part::Line(line) if line.is_on_map() => {
            add_path(&mut edges, line.vertices().map(snap), None);
            Ok(())
        }
        Part::Polygon(rings) if rings.clone().all(Path::is_on_map) => {
            let polygon = ids.next();
            interrupt::checked(rings)
                .for_each(|ring| add_path(&mut edges, ring.vertices().map(snap), polygon));
            Ok(())
        }
        Part::Line(line) => add_anywhere(&mut edges, once(line).map(Path::vertices), || None),
        Part::Polygon(rings) => add_anywhere(&mut edges, rings.map(Path::vertices), || ids.next()),
    })?;
    if edges.capacity() > FEW_EDGES {
        edges.shrink_to_fit();
    }
    Ok(edges)
}

/// The edges of the shape that has the same keys as a box.
pub fn box_edges(bbox: BBox) -> Vec<Edge> {
    let mut edges = Vec::with_capacity(4);
    for (polygon, part) in (0..).zip(bbox.parts().map(Rect::positions)) {
        let (min, max) = (part.min(), part.max());
        let ring = [min, Coord { x: max.x, ..min }, max, Coord { x: min.x, ..max }, min];
        add_path(&mut edges, ring.into_iter(), Some(polygon));
    }
    edges
}

/// Adds the edges of a line, or of a ring, which it closes. A path that stays in one place gives one
/// edge of no length.
#[inline]
fn add_path(
    edges: &mut Vec<Edge>,
    mut vertices: impl Iterator<Item = Coord>,
    polygon: Option<PolygonId>,
) {
    let Some(first) = vertices.next() else { return };
    let (start, mut a) = (edges.len(), first);
    for b in vertices {
        if a != b {
            edges.push(Edge { a, b, polygon });
        }
        a = b;
    }
    if edges.len() == start || (polygon.is_some() && a != first) {
        edges.push(Edge { a, b: first, polygon });
    }
}

/// Adds the paths of one part, which may run past ±180. `next_polygon` numbers each copy of it.
fn add_anywhere(
    edges: &mut Vec<Edge>,
    paths: impl Iterator<Item = impl Iterator<Item = Coord>> + Clone,
    mut next_polygon: impl FnMut() -> Option<PolygonId>,
) -> Result<()> {
    let (mut east, mut west, mut tally) = (false, false, Tally::default());
    for vertex in interrupt::checked(paths.clone().flatten()) {
        let lon = tally.vertex(vertex)?.x;
        (east, west) = (east || lon > 180.0 + SLACK, west || lon < -180.0 - SLACK);
    }
    for by in [Some(0.0), east.then_some(-TURN), west.then_some(TURN)].into_iter().flatten() {
        let (start, polygon) = (edges.len(), next_polygon());
        let turned =
            |v: Coord| if by == 0.0 { v } else { Coord { x: longitude::turn(v.x, by), ..v } };
        for path in interrupt::checked(paths.clone()) {
            add_path(edges, path.map(snap).map(turned), polygon);
        }
        if east || west {
            clip(edges, start, HalfPlane::West(180.0));
            clip(edges, start, HalfPlane::East(-180.0));
        }
    }
    Ok(())
}

/// Drops what lies beyond a meridian from the edges from `start` on, and closes a polygon
/// along it. They are all of one part.
fn clip(edges: &mut Vec<Edge>, start: usize, map: HalfPlane) {
    let (mut kept, mut crossings) = (start, Vec::new());
    for i in interrupt::checked(start..edges.len()) {
        let mut edge = edges[i];
        let (near, far) = if map.excludes(edge.a) { (edge.b, edge.a) } else { (edge.a, edge.b) };
        if map.excludes(near) {
            continue;
        }
        if map.excludes(far) {
            let crossing = snap(map.crossing(near, far));
            edge = Edge { a: near, b: crossing, ..edge };
            crossings.extend(edge.polygon.map(|polygon| (crossing, polygon)));
        }
        edges[kept] = edge;
        kept += 1;
    }
    edges.truncate(kept);
    interrupt::sort_by(&mut crossings, |a, b| a.0.y.total_cmp(&b.0.y));
    let close =
        |pair: &[(Coord, PolygonId)]| Edge { a: pair[0].0, b: pair[1].0, polygon: Some(pair[0].1) };
    edges.extend(interrupt::checked(crossings.chunks_exact(2)).map(close));
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::edges;
    use crate::shape::{HEADER_BYTES, Prepared, Shape};

    fn list(items: impl Strategy<Value = Vec<u8>>, most: usize) -> impl Strategy<Value = Vec<u8>> {
        let length = prop_oneof![1 => Just(0), 20 => 1..=most];
        (prop::collection::vec(items, most), length).prop_map(|(items, length)| {
            [&(length as u32).to_be_bytes()[..], &items[..length].concat()].concat()
        })
    }

    fn position() -> impl Strategy<Value = Vec<u8>> {
        let degrees = |limit: f64| {
            let odd = vec![-0.0, 1e-200, limit, -limit, limit + 5e-8, limit + 1.0, 600.0, f64::NAN];
            prop_oneof![20 => (0..3).prop_map(f64::from), 20 => -limit..limit, 1 => prop::sample::select(odd)]
        };
        (degrees(180.0), degrees(90.0))
            .prop_map(|(x, y)| [x.to_be_bytes(), y.to_be_bytes()].concat())
    }

    /// Most rings are closed, by repeating their first vertex.
    fn polygon() -> impl Strategy<Value = Vec<u8>> {
        let ring =
            (list(position(), 4), prop::bool::weighted(0.9)).prop_map(|(mut ring, close)| {
                if close && ring.len() > 4 {
                    ring[3] += 1;
                    ring.extend_from_within(4..20);
                }
                ring
            });
        list(ring, 2)
    }

    fn stored() -> impl Strategy<Value = Vec<u8>> {
        let geometry = prop_oneof![
            (Just(1), position()),
            (Just(2), list(position(), 8)),
            (Just(3), polygon()),
            (Just(4), list(position(), 3)),
            (Just(5), list(list(position(), 4), 3)),
            (Just(6), list(polygon(), 3)),
            (Just(7), list(position().prop_map(|point| [vec![1], point].concat()), 2)),
        ];
        geometry.prop_map(|(kind, body)| [vec![1; HEADER_BYTES], vec![kind], body].concat())
    }

    #[test]
    fn each_kind_of_shape_gives_its_edges() {
        for (text, count) in [
            ("POINT(180 90)", 1),
            ("LINESTRING(0 0,1 1,2 0)", 2),
            ("POLYGON((0 0,4 0,0 4,0 0),(1 1,2 1,1 2,1 1))", 6),
            ("MULTIPOINT(1 2,3 4)", 2),
            ("MULTILINESTRING((0 0,1 1))", 1),
            ("MULTIPOLYGON(((0 0,1 0,0 1,0 0)),((5 5,6 5,5 6,5 5)))", 6),
            ("LINESTRING(179 0,181 0)", 2),
        ] {
            let stored = text.parse::<Shape>().unwrap().to_stored();
            assert_eq!(edges(&stored).unwrap().len(), count, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn walking_and_decoding_agree_even_on_damaged_bytes(
            whole in stored(),
            place in any::<prop::sample::Index>(),
            byte in prop_oneof![0..9u8, any::<u8>()],
        ) {
            let changed = |place: usize| [&whole[..place], &[byte], &whole[place + 1..]].concat();
            let place = place.index(whole.len());
            let (cut, longer) = (whole[..place].to_vec(), [&whole[..], &[byte]].concat());
            for bytes in [changed(0), changed(HEADER_BYTES), changed(place), cut, longer, whole] {
                let general = Shape::from_stored(&bytes).map(|shape| edges(&shape.to_stored()).unwrap());
                // The debugging form tells -0 from 0.
                prop_assert_eq!(format!("{:?}", edges(&bytes)), format!("{general:?}"));
                let prepared = Prepared::from_stored(&bytes).map(|shape| shape.edge_count());
                prop_assert_eq!(prepared, general.map(|edges| edges.len()));
            }
        }
    }
}
