//! The cursor that stays on an entry until its row has been returned, as a stock index scan does.
//!
//! It is the slower one. It can turn round, return every column of an entry, and take
//! SERIALIZABLE's locks in time.

use super::counts::Shared;
use super::read_ahead::ReadAhead;
use super::walk::Walk;
use crate::pg::executor::{self, BTreeScan, IndexEntry, Rows};
use crate::pg::planner::Direction;

pub struct Stepwise<'q> {
    pub index: ReadAhead<'q, 1>,
    /// It is never a nearest-first one, which would leave the entry.
    pub walk: Option<Walk>,
    rows: Rows<'q>,
}

impl<'q> Stepwise<'q> {
    pub fn new(btree: BTreeScan<'q>, rows: Rows<'q>) -> Self {
        Self { index: ReadAhead::new(btree), walk: None, rows }
    }

    /// The next entry whose row is visible.
    pub fn next_visible(
        &mut self,
        direction: Direction,
        shared: Option<&Shared>,
    ) -> Option<IndexEntry> {
        loop {
            let entry = self.walk.as_mut()?.next(&mut self.index, direction, shared)?;
            self.index.counts.matches += 1;
            if entry.is_all_visible() {
                if executor::is_serializable() {
                    self.rows.lock_page(entry.row());
                }
                return Some(entry);
            }
            self.index.counts.heap_fetches += 1;
            if self.rows.fetch_current(&self.index.btree) {
                return Some(entry);
            }
        }
    }

    /// Puts the next row in the scan's slot.
    pub fn next_row(&mut self, direction: Direction, shared: Option<&Shared>) -> bool {
        let Some(entry) = self.next_visible(direction, shared) else { return false };
        if self.rows.is_index_only() {
            self.rows.store_key(&entry);
        }
        if self.rows.needs_other_columns() {
            // SAFETY: the rows were set up for this B-tree, which moves only when the executor asks
            // for a row or ends the search.
            unsafe { self.rows.store_other_columns(&self.index.btree) };
        }
        true
    }

    pub fn end(self) {
        self.rows.end();
        self.index.btree.end();
    }
}
