//! The keys of a GIN index of shapes, and the probes (ranges of keys) that search it.
//!
//! A key is a covering cell in its stored form. That encoding and the levels used are an on-disk
//! format; which cells are chosen is not. A hit only says that a shape may match.

use std::ops::RangeInclusive;

use super::prepared::Prepared;
use crate::region::BBox;
use crate::region::cover::Budget;
use crate::{Cell, Key, KeyRange, region::cover};

/// Every search probes each level, so they are few: 0, 4, … 44 bits, down to about 10 m by 5 m.
const BIT_STEP: u32 = 4;
const MAX_BITS: u32 = 44;
/// Enough that a box across the world's coarsest cell edges is still covered closely.
const MIN_PROBED_CELLS: usize = 4;

fn cells(shape: &Prepared, max_cells: usize, bit_step: u32) -> impl Iterator<Item = Cell> {
    let cover = shape.cover(Budget { max_cells, min_bits: 0, max_bits: MAX_BITS, bit_step });
    cover.expect("with no least size, a cover can be one cell").into_iter().map(|found| found.cell)
}

/// The keys to store for a shape. One with more edges costs more to test, so it gets a closer
/// cover.
pub fn keys(shape: &Prepared) -> Vec<i64> {
    cells(shape, (shape.edge_count() / 4).clamp(24, 1024), BIT_STEP).map(Cell::to_bigint).collect()
}

fn ancestors(cell: Cell) -> impl Iterator<Item = RangeInclusive<i64>> {
    let levels = (0..cell.bits().min(MAX_BITS + 1)).step_by(BIT_STEP as usize);
    levels.map(move |bits| Cell::at(cell.range().lo, bits).to_bigint()).map(|key| key..=key)
}

/// Ranges of keys that find every shape that contains `key`.
pub fn point_probes(key: Key) -> Vec<RangeInclusive<i64>> {
    ancestors(Cell::at(key, Cell::MAX_BITS)).collect()
}

/// Ranges of keys that find every shape that intersects `shape`.
pub fn shape_probes(shape: &Prepared) -> Vec<RangeInclusive<i64>> {
    let max_cells = (shape.edge_count() / 4).clamp(MIN_PROBED_CELLS, 64);
    probes(cells(shape, max_cells, 1).map(Cell::range))
}

/// Ranges of keys that find every shape that intersects `bbox`.
pub fn box_probes(bbox: BBox) -> Vec<RangeInclusive<i64>> {
    probes(cover::pieces(&bbox, MIN_PROBED_CELLS).into_iter().map(|piece| piece.range))
}

/// A cell that overlaps a range is an ancestor or a descendant of the cell round that range.
fn probes(ranges: impl Iterator<Item = KeyRange>) -> Vec<RangeInclusive<i64>> {
    let mut probes = Vec::new();
    for range in ranges {
        let cell = Cell::around(range);
        probes.extend(ancestors(cell));
        probes.push(cell.to_bigint()..=Cell::at(range.hi, Cell::MAX_BITS).to_bigint());
    }
    probes.sort_unstable_by_key(|probe| *probe.start());
    probes.dedup_by(|next, kept| {
        let joins = *next.start() <= kept.end().saturating_add(1);
        if joins {
            *kept = *kept.start()..=*kept.end().max(next.end());
        }
        joins
    });
    probes
}
