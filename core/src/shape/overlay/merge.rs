//! Combines any number of polygons on the grid, in calls that each keep to the overlay's limits.
//!
//! Every polygon here is valid, with its exterior ring anticlockwise and its holes clockwise.

use geo::Intersects;
use geo_types::{Coord, Rect};
use i_overlay::core::fill_rule::FillRule;
use i_overlay::core::overlay_rule::OverlayRule;
use i_overlay::i_float::int::point::IntPoint;

use super::grid::FINEST_BITS;
use crate::curve::rect::bounds;
use crate::interrupt::{self, Steps};
use crate::plane::overlay::{Allowance, Collinear, Operation, Rings, count_edges, rings_of};
use crate::shape::edges::{Edge, EdgeIndex};

type Polygons = Vec<Rings<i64>>;

pub(super) const UNITING: Operation = Operation::filling(FillRule::NonZero, Collinear::Keep);
/// Up to so many edges are tried in one call.
const AT_ONCE: usize = 50_000;
/// With fewer edges, finding which polygons meet would cost more than it saves.
const FEW_EDGES: usize = 2000;
/// So many edges are looked up in the other side by one box.
const RUN_EDGES: usize = 8;
/// More than a position's error, once it is made an `f64`.
const MARGIN: f64 = 1e-12;

/// The union of polygons that may overlap. Neighbours are merged first, so that the edges between them
/// vanish before they can cross any others. `None` if some call would be past the limits.
pub(super) fn merge(mut all: Polygons) -> Option<Polygons> {
    if all.len() < 2 {
        return Some(all);
    }
    let rings = rings_of(&all);
    let quickly = Operation { allowance: Allowance::Linear, ..UNITING };
    if count_edges(&rings) <= AT_ONCE
        && let Some(merged) = quickly.run(&rings, &[])
    {
        return Some(merged);
    }
    let place = |polygon: &Rings<i64>| position(&polygon[0][0]);
    let spread = bounds(interrupt::checked(&all).map(place))?;
    let along = |polygon: &_| {
        if spread.width() > spread.height() { place(polygon).x } else { place(polygon).y }
    };
    let (half, mut steps) = (all.len() / 2, Steps::default());
    all.select_nth_unstable_by(half, |a, b| {
        steps.count();
        along(a).total_cmp(&along(b))
    });
    let second = all.split_off(half);
    combine(merge(all)?, merge(second)?, OverlayRule::Union)
}

/// Each side's own polygons are disjoint. One that doesn't meet the other side is kept or dropped whole.
pub(super) fn combine(a: Polygons, b: Polygons, rule: OverlayRule) -> Option<Polygons> {
    let is_kept = [rule != OverlayRule::Intersect, rule == OverlayRule::Union];
    let is_small = count_edges(&rings_of(&a)) + count_edges(&rings_of(&b)) <= FEW_EDGES;
    let meets = (!is_small).then(|| which_meet([&a, &b]));
    let (mut result, mut met) = (Vec::new(), [Vec::new(), Vec::new()]);
    for (side, polygons) in [a, b].into_iter().enumerate() {
        for (number, polygon) in polygons.into_iter().enumerate() {
            if meets.as_ref().is_none_or(|meets| meets[side][number]) {
                met[side].push(polygon);
            } else if is_kept[side] {
                result.push(polygon);
            }
        }
    }
    result.extend(Operation { rule, ..UNITING }.run(&rings_of(&met[0]), &rings_of(&met[1]))?);
    Some(result)
}

/// For each polygon of each side, whether it may have a point in common with the other side. Two do
/// only if their edges meet, or a ring of one lies in the other.
fn which_meet(sides: [&Polygons; 2]) -> [Vec<bool>; 2] {
    let indexes = sides.map(index);
    let mut meets = sides.map(|side| vec![false; side.len()]);
    let smaller = usize::from(indexes[1].edges.len() < indexes[0].edges.len());
    for (own, other) in [(0, 1), (1, 0)] {
        let (mut rest, index) = (&indexes[own].edges[..], &indexes[other]);
        for (number, polygon) in sides[own].iter().enumerate() {
            let mut mark =
                |found: u32| (meets[own][number], meets[other][found as usize]) = (true, true);
            for ring in polygon {
                interrupt::check();
                let edges = rest.split_off(..ring.len()).expect("each vertex starts an edge");
                index.polygons_at(edges[0].a).into_iter().for_each(&mut mark);
                for run in interrupt::checked(edges.chunks(RUN_EDGES)).filter(|_| own == smaller) {
                    let near = widened_bounds(run);
                    index.any_near_rect(near, &mut |i| {
                        let edge = index.edges[i];
                        edge.polygon.filter(|_| edge.bounds().intersects(&near)).map(&mut mark);
                        false
                    });
                }
            }
        }
    }
    meets
}

fn widened_bounds(edges: &[Edge]) -> Rect {
    let tight = bounds(edges.iter().flat_map(|edge| [edge.a, edge.b])).expect("a run has an edge");
    let margin = Coord { x: MARGIN, y: MARGIN };
    Rect::new(tight.min() - margin, tight.max() + margin)
}

fn index(polygons: &Polygons) -> EdgeIndex {
    let mut edges = interrupt::vec_with_room(count_edges(&rings_of(polygons)));
    for (rings, number) in polygons.iter().zip(0..) {
        for ring in rings {
            let ends = interrupt::checked(ring.iter().zip(ring.iter().cycle().skip(1)));
            edges.extend(ends.map(|(a, b)| Edge {
                a: position(a),
                b: position(b),
                polygon: Some(number),
            }));
        }
    }
    EdgeIndex::new(edges)
}

/// In degrees on the finest grid. On a coarser one, all is smaller by the same factor.
fn position(point: &IntPoint<i64>) -> Coord {
    Coord { x: point.x as f64, y: point.y as f64 } / (1_u64 << FINEST_BITS) as f64
}
