//! Makes polygons valid on the grid, as the MVT specification demands.
//!
//! Clipping and rounding make even a valid polygon touch itself, so all go through an overlay in
//! integers. That library call can't be cancelled and its allocations can't fail, so its work is
//! bounded first: a drawing that is too tangled is replaced by a mosaic of small squares.

use i_overlay::core::fill_rule::FillRule;
use i_overlay::core::overlay::{IntOverlayOptions, Overlay, ShapeType};
use i_overlay::core::overlay_rule::OverlayRule;

use super::{EXTENT, GridPath, GridPoint, MARGIN};
use crate::{interrupt, memory};

/// The most pieces that an overlay is allowed to cut edges into.
const MAX_PIECES: usize = 500_000;
/// A generous estimate of the memory that an overlay takes for each piece.
const BYTES_PER_PIECE: usize = 256;
/// The side of a mosaic's square, in grid units: a pixel of a tile that is shown 256 wide.
const SQUARE: i32 = 16;
const SQUARES_PER_SIDE: usize = ((EXTENT + 2 * MARGIN) / SQUARE) as usize;

/// The rings of the union of polygons, each of which is filled by the even-odd rule. An exterior
/// ring has a positive area by the surveyor's formula, and its holes follow it.
pub fn valid_rings(polygons: &[Vec<GridPath>]) -> Vec<GridPath> {
    if polygons.is_empty() {
        return Vec::new();
    }
    let Some(pieces) = count_pieces(polygons) else {
        let strips = mosaic(polygons);
        memory::require(4 * strips.len() * BYTES_PER_PIECE);
        return fill(&strips, FillRule::NonZero);
    };
    memory::require(pieces * BYTES_PER_PIECE);
    let rings = memory::collect(polygons.iter().flat_map(|rings| fill(rings, FillRule::EvenOdd)));
    if polygons.len() == 1 { rings } else { fill(&rings, FillRule::NonZero) }
}

fn fill(rings: &[GridPath], rule: FillRule) -> Vec<GridPath> {
    interrupt::check();
    let edges = rings.iter().map(Vec::len).sum();
    let mut overlay = Overlay::new_custom(edges, IntOverlayOptions::ogc(), Default::default());
    rings.iter().for_each(|ring| overlay.add_contour(ring, ShapeType::Subject));
    memory::collect(overlay.overlay(OverlayRule::Subject, rule).into_iter().flatten())
}

/// An edge, with its western end first.
#[derive(Clone, Copy)]
struct Edge {
    west: GridPoint,
    east: GridPoint,
}

impl Edge {
    /// Whether the other edge's ends are not both on one side of this one's line.
    fn divides(self, other: Self) -> bool {
        // Coordinates differ by under 2^13, so the products fit.
        let (a, b) = (self.west, self.east);
        let side = |p: GridPoint| ((b.x - a.x) * (p.y - a.y) - (b.y - a.y) * (p.x - a.x)).signum();
        side(other.west) * side(other.east) <= 0
    }
}

fn edges(rings: &[GridPath]) -> impl Iterator<Item = Edge> {
    let ends = rings.iter().flat_map(|ring| ring.iter().zip(ring.iter().cycle().skip(1)));
    interrupt::checked(ends).map(|(&a, &b)| {
        if a.x <= b.x { Edge { west: a, east: b } } else { Edge { west: b, east: a } }
    })
}

/// About how many pieces the edges cut each other into. `None` if that is over [`MAX_PIECES`].
fn count_pieces(polygons: &[Vec<GridPath>]) -> Option<usize> {
    let all = || interrupt::checked(polygons).flat_map(|rings| edges(rings));
    let count = all().count();
    // An edge is cut at most once by each other edge, and at most once in each unit of its length.
    let length = |e: Edge| (e.east.x - e.west.x + (e.east.y - e.west.y).abs()) as usize;
    let bound = all().map(length).sum::<usize>().min(count.saturating_mul(count));
    if bound <= MAX_PIECES {
        return Some(bound);
    }
    if count > MAX_PIECES {
        return None;
    }
    let mut sorted = memory::collect(all());
    interrupt::sort_by(&mut sorted, |a, b| a.west.x.cmp(&b.west.x));
    let mut pieces = 0;
    for (index, &edge) in sorted.iter().enumerate() {
        interrupt::check();
        let beside = sorted[index + 1..].iter().take_while(|other| other.west.x <= edge.east.x);
        // Each edge also meets the next one in its ring, and that counts the edge itself.
        pieces += beside.filter(|&&other| edge.divides(other) && other.divides(edge)).count();
        if pieces > MAX_PIECES {
            return None;
        }
    }
    Some(2 * pieces)
}

/// Rectangles that cover the squares whose centres are inside any polygon: scanline filling.
fn mosaic(polygons: &[Vec<GridPath>]) -> Vec<GridPath> {
    let corner = |index: usize| index as i32 * SQUARE - MARGIN;
    // The first square whose centre is at or past a coordinate.
    let square_from = |value: i32| {
        (((value + MARGIN + SQUARE / 2 - 1) / SQUARE).max(0) as usize).min(SQUARES_PER_SIDE)
    };
    // The last column stays empty, so that every run of squares ends.
    let blank = || memory::collect((0..SQUARES_PER_SIDE).map(|_| [false; SQUARES_PER_SIDE + 1]));
    let (mut filled, mut flips) = (blank(), blank());
    for rings in polygons {
        let (mut top, mut bottom) = (SQUARES_PER_SIDE, 0);
        for Edge { west: a, east: b } in edges(rings) {
            let rows = square_from(a.y.min(b.y))..square_from(a.y.max(b.y));
            (top, bottom) = (top.min(rows.start), bottom.max(rows.end));
            for row in rows {
                let x = a.x + (b.x - a.x) * (corner(row) + SQUARE / 2 - a.y) / (b.y - a.y);
                flips[row][square_from(x)] ^= true;
            }
        }
        interrupt::check();
        for row in top..bottom {
            let mut inside = false;
            for (square, flip) in filled[row].iter_mut().zip(&mut flips[row]) {
                inside ^= std::mem::take(flip);
                *square |= inside;
            }
        }
    }
    let mut strips = Vec::new();
    for (row, squares) in filled.iter().enumerate() {
        let (north, south, mut column) = (corner(row), corner(row + 1), 0);
        for run in squares.chunk_by(|a, b| a == b) {
            let (west, east) = (corner(column), corner(column + run.len()));
            column += run.len();
            if run[0] {
                let corners = [(west, north), (east, north), (east, south), (west, south)];
                memory::push(&mut strips, corners.map(|(x, y)| GridPoint::new(x, y)).to_vec());
            }
        }
    }
    strips
}
