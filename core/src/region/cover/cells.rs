//! Covers a region with cells of mixed sizes.

use crate::{Cell, Error, ErrorKind, Rect, Region, Relation, Result, in_range, interrupt};

const MAX_CELLS: u32 = 1_000_000;

/// The limits of a cell cover. Cells have `min_bits` plus a multiple of `bit_step`, up to
/// `max_bits`.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub(crate) max_cells: usize,
    pub(crate) min_bits: u32,
    pub(crate) max_bits: u32,
    pub(crate) bit_step: u32,
}

impl Budget {
    pub fn new(max_cells: i32, min_bits: i32, max_bits: i32, bit_step: i32) -> Result<Self> {
        let min_bits = in_range("min_bits", min_bits, 0..=Cell::MAX_BITS)?;
        Ok(Self {
            max_cells: in_range("max_cells", max_cells, 1..=MAX_CELLS)? as usize,
            min_bits,
            max_bits: in_range("max_bits", max_bits, min_bits..=Cell::MAX_BITS)?,
            bit_step: in_range("bit_step", bit_step, 1..=Cell::MAX_BITS)?,
        })
    }
}

/// One cell of a cover.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CoverCell {
    pub cell: Cell,
    /// The whole cell is in the region. For a shape, that includes the cell's edges.
    pub interior: bool,
}

/// Sorted, disjoint cells that contain the region. `min_bits` wins over `max_cells`.
///
/// [`Region::relate_cell`] decides which cells count. For a shape, a cell that it only touches
/// does, so shapes that intersect have cells that overlap.
pub fn cells(region: &dyn Region, budget: Budget) -> Result<Vec<CoverCell>> {
    cells_with_bound(region, budget, &|_, _, _| false)
}

/// The same cells as [`cells`] gives. `surely_exceeds(cell, bits, room)` may say that the region
/// meets more than `room` cells of `bits` within `cell`, which saves listing that many to find out.
pub(crate) fn cells_with_bound(
    region: &dyn Region,
    budget: Budget,
    surely_exceeds: &dyn Fn(Cell, u32, usize) -> bool,
) -> Result<Vec<CoverCell>> {
    let Some(around) = enclosing_cell(region) else { return Ok(Vec::new()) };
    let skipped = around.bits().clamp(budget.min_bits, budget.max_bits) - budget.min_bits;
    let first_bits = budget.min_bits + skipped / budget.bit_step * budget.bit_step;
    let start = Cell::at(around.range().lo, around.bits().min(first_bits));
    let mut first = Vec::new();
    if !gather(region, start, first_bits, MAX_CELLS as usize, &mut first) {
        return Err(Error::new(
            ErrorKind::LimitExceeded,
            format!("the shape meets over {MAX_CELLS} cells of {first_bits} bits"),
            "Lower min_bits.",
        ));
    }

    // Breadth-first: each border cell is replaced by its children, if they fit the budget.
    let (mut level, mut done, mut children) = (first, Vec::new(), Vec::new());
    while !level.is_empty() {
        let mut next_level = Vec::new();
        for (i, &next) in interrupt::checked(&level).enumerate() {
            let bits = next.cell.bits() + budget.bit_step;
            let others = done.len() + (level.len() - i - 1) + next_level.len();
            let room = budget.max_cells.saturating_sub(others);
            children.clear();
            if !next.interior
                && bits <= budget.max_bits
                && !surely_exceeds(next.cell, bits, room)
                && gather(region, next.cell, bits, room, &mut children)
            {
                next_level.extend(children.iter().copied());
            } else {
                done.push(next);
            }
        }
        level = next_level;
    }
    interrupt::sort_by(&mut done, Ord::cmp);
    Ok(done)
}

/// Every cell of `bits`, at most [`Cell::MAX_BITS`], that may contain a key of the region, sorted.
pub fn cells_of_length(region: &dyn Region, bits: u32) -> Result<Vec<Cell>> {
    const LIMIT: usize = 100_000;
    let mut found = Vec::new();
    if !gather(region, Cell::WORLD, bits, LIMIT, &mut found) {
        let message = format!("the region meets over {LIMIT} cells of {bits} bits");
        return Err(Error::new(ErrorKind::LimitExceeded, message, "Use fewer bits."));
    }
    Ok(found.into_iter().map(|each| each.cell).collect())
}

/// The smallest cell whose neighbours the region can't touch. A step includes its south and west
/// edges, so those are the sides on which a region may touch the step beyond its bounds.
fn enclosing_cell(region: &dyn Region) -> Option<Cell> {
    let bounds = region.trim(Rect::WORLD)?;
    let (west, south) = (bounds.west.saturating_sub(1), bounds.south.saturating_sub(1));
    Some(Cell::around(Rect { west, south, ..bounds }.range()))
}

/// Adds the cells of `bits` within `cell` that may intersect the region. Gives up and returns false
/// if `found` would then have more than `limit`.
fn gather(
    region: &dyn Region,
    cell: Cell,
    bits: u32,
    limit: usize,
    found: &mut Vec<CoverCell>,
) -> bool {
    interrupt::check();
    match region.relate_cell(cell) {
        Relation::Outside => true,
        Relation::Border if cell.bits() < bits => {
            cell.descendants(cell.bits() + 1).all(|half| gather(region, half, bits, limit, found))
        }
        relation => {
            let interior = relation == Relation::Inside;
            let fits = 1u64 << (bits - cell.bits()) <= (limit - found.len()) as u64;
            if fits {
                let cells = interrupt::checked(cell.descendants(bits));
                found.extend(cells.map(|cell| CoverCell { cell, interior }));
            }
            fits
        }
    }
}
