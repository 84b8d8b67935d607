//! A lower bound on the number of small cells that a shape intersects, found without listing them.
//!
//! A connected path that spans `c` columns and `r` rows of a grid touches at least `c + r - 1` of
//! its cells. A straight edge touches that many, and one more for each corner that it runs through.

use geo_types::{Coord, Rect};

use super::edges::{Edge, EdgeIndex, side};
use crate::curve::axis::{LAT, LON};
use crate::curve::rect::bounds;
use crate::plane::clip::{HalfPlane, Window};
use crate::{Cell, interrupt};

/// If a path can span only so few cells, listing them is as quick as working out the bound.
const FEW_CELLS: usize = 64;
/// In degrees: far above the rounding error of a clipped edge, and far below a step.
const MARGIN: f64 = 1e-10;

/// True only if the edges touch more than `room` cells of `bits` within `cell`.
pub(super) fn surely_exceeds(index: &EdgeIndex, cell: Cell, bits: u32, room: usize) -> bool {
    let (whole, first) = (cell.rect(), Cell::at(cell.range().lo, bits).rect());
    let steps = |from: u32, to: u32| f64::from(to - from) + 1.0;
    let (width, height) = (steps(first.west, first.east), steps(first.south, first.north));
    let most = steps(whole.west, whole.east) / width + steps(whole.south, whole.north) / height;
    // Running through corners can at most double the cells that one path touches.
    if 2.0 * most <= room.max(FEW_CELLS) as f64 {
        return false;
    }
    let (outline, margin) = (cell.outline(), Coord { x: MARGIN, y: MARGIN });
    let window = Rect::new(outline.min() + margin, outline.max() - margin);
    let lines_between = |low: f64, high: f64, spacing: f64| {
        (((high - MARGIN) / spacing).floor() - ((low + MARGIN) / spacing).floor()).max(0.0)
    };
    let spacing = Coord { x: width * LON.step_degrees(), y: height * LAT.step_degrees() };
    let numbers = index.edges_intersecting_rect(outline);
    let are_joined = |&i: &u32, &j: &u32| {
        let joint = index.edges[i as usize].b;
        joint == index.edges[j as usize].a && geo::Intersects::intersects(&outline, &joint)
    };
    let clip = |Edge { a, b, .. }| {
        // An edge along the cell's own side is kept, so there is no margin across it.
        let across = Coord { x: f64::from(a.x == b.x), y: f64::from(a.y == b.y) };
        let (min, max) = (window.min() - across, window.max() + across);
        Window { min, max }.clip_edge(a, b, HalfPlane::crossing)
    };
    interrupt::checked(numbers.chunk_by(are_joined)).any(|path| {
        let ends =
            interrupt::checked(path).filter_map(|&i| clip(index.edges[i as usize])).flatten();
        bounds(ends).is_some_and(|part| {
            let (min, max) = (part.min() - outline.min(), part.max() - outline.min());
            let least = 1.0
                + lines_between(min.x, max.x, spacing.x)
                + lines_between(min.y, max.y, spacing.y);
            let corners = || match *path {
                [only] => corners_on(&index.edges[only as usize], part, window, spacing),
                _ => 0.0,
            };
            least > room as f64 || least + corners() > room as f64
        })
    })
}

/// How many corners of the grid lie on the part of `edge` that has the bounds `part` in `window`.
/// Corners on a line are evenly spaced, so the first two give them all.
fn corners_on(edge: &Edge, part: Rect, window: Rect, spacing: Coord) -> f64 {
    // Walk along the axis on which the edge crosses more lines, and call that axis x.
    let is_steep = part.height() / spacing.y > part.width() / spacing.x;
    let swap = |p: Coord| if is_steep { Coord { x: p.y, y: p.x } } else { p };
    let (start, along, spacing) = (swap(edge.a), swap(edge.b - edge.a), swap(spacing));
    let first = ((swap(part.min()).x + MARGIN) / spacing.x).ceil() as i64;
    let last = ((swap(part.max()).x - MARGIN) / spacing.x).floor() as i64;
    let mut columns = interrupt::checked(first..=last).filter(|&column| {
        let x = column as f64 * spacing.x;
        let row = ((start.y + (x - start.x) / along.x * along.y) / spacing.y).round();
        let corner = swap(Coord { x, y: row * spacing.y });
        geo::Intersects::intersects(&window, &corner) && side(edge.a, edge.b, corner) == 0
    });
    match (columns.next(), columns.next()) {
        (Some(one), Some(next)) => ((last - one) / (next - one) + 1) as f64,
        (one, _) => f64::from(one.is_some()),
    }
}
