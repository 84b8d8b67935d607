//! Makes polygons valid on the grid, as the MVT specification demands.
//!
//! Clipping and rounding make even a valid polygon touch itself, so all go through an overlay in
//! integers. A drawing that is too tangled for that is replaced by a mosaic of small squares.

use i_overlay::core::fill_rule::FillRule;

use super::{EXTENT, GridPath, GridPoint, MARGIN};
use crate::interrupt;
use crate::plane::overlay::{self, Collinear, Operation};

/// The side of a mosaic's square, in grid units: a pixel of a tile that is shown 256 wide.
const SQUARE: i32 = 16;
const SQUARES_PER_SIDE: usize = ((EXTENT + 2 * MARGIN) / SQUARE) as usize;

/// The rings of the union of polygons, each of which is filled by the even-odd rule. An exterior
/// ring has a positive area by the surveyor's formula, and its holes follow it.
pub fn valid_rings(polygons: &[Vec<GridPath>]) -> Vec<GridPath> {
    if polygons.is_empty() {
        return Vec::new();
    }
    // A mosaic has a bounded number of strips, and they never cross.
    let filling = Operation::filling(FillRule::NonZero, Collinear::Drop);
    let coarse = || filling.run_unbounded(&Vec::from_iter(&mosaic(polygons)), &[]);
    let valid = overlay::valid_union(polygons, Collinear::Drop).or_else(coarse);
    valid.expect("rectangles can be joined").into_iter().flatten().collect()
}

/// An edge, with its western end first.
#[derive(Clone, Copy)]
struct Edge {
    west: GridPoint,
    east: GridPoint,
}

fn edges(rings: &[GridPath]) -> impl Iterator<Item = Edge> {
    let ends = rings.iter().flat_map(|ring| ring.iter().zip(ring.iter().cycle().skip(1)));
    interrupt::checked(ends).map(|(&a, &b)| {
        if a.x <= b.x { Edge { west: a, east: b } } else { Edge { west: b, east: a } }
    })
}

/// Rectangles that cover the squares whose centres are inside any polygon: scanline filling.
fn mosaic(polygons: &[Vec<GridPath>]) -> Vec<GridPath> {
    let corner = |index: usize| index as i32 * SQUARE - MARGIN;
    // The first square whose centre is at or past a coordinate.
    let square_from = |value: i32| {
        (((value + MARGIN + SQUARE / 2 - 1) / SQUARE).max(0) as usize).min(SQUARES_PER_SIDE)
    };
    // The last column stays empty, so that every run of squares ends.
    let blank = || vec![[false; SQUARES_PER_SIDE + 1]; SQUARES_PER_SIDE];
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
                strips.push(corners.map(|(x, y)| GridPoint::new(x, y)).to_vec());
            }
        }
    }
    strips
}
