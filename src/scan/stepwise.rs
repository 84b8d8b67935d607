//! The cursor that stays on an entry until its row has been returned, as a stock index scan does.
//!
//! It is the slower one. It can turn round, return every column of an entry, and take
//! SERIALIZABLE's locks in time.

use geoprefix_core::KeyRange;
use geoprefix_core::sweep::Direction;

use super::counts::{Counts, Shared};
use super::cursor::{self, EntryCursor};
use super::walk::Walk;
use crate::pg::executor::{self, BTreeScan, IndexEntry, Rows, Values};
use crate::pg::planner;

pub struct Stepwise<'q> {
    btree: BTreeScan<'q>,
    rows: Rows<'q>,
    pub counts: Counts,
}

impl<'q> Stepwise<'q> {
    pub fn new(btree: BTreeScan<'q>, rows: Rows<'q>) -> Self {
        Self { btree, rows, counts: Counts::default() }
    }

    /// Puts the next row in the scan's slot. `walk` must not be a nearest-first one.
    pub fn next_row(
        &mut self,
        walk: &mut Walk,
        direction: planner::Direction,
        shared: Option<&Shared>,
    ) -> bool {
        while let Some(entry) = walk.next(self, direction, shared) {
            self.counts.matches += 1;
            if !entry.all_visible {
                self.counts.heap_fetches += 1;
                if !self.rows.fetch_current(&self.btree) {
                    continue;
                }
            } else if executor::is_serializable() {
                self.rows.lock_page(entry.row);
            }
            if self.rows.is_index_only() {
                self.rows.store_key(&entry);
            }
            if self.rows.needs_other_columns() {
                // SAFETY: the rows were set up for this B-tree, which moves only in this function.
                unsafe { self.rows.store_other_columns(&self.btree) };
            }
            return true;
        }
        false
    }

    pub fn end(self) {
        self.rows.end();
        self.btree.end();
    }
}

impl EntryCursor for Stepwise<'_> {
    fn set_values(&mut self, values: &Values) {
        self.btree.set_values(values);
    }

    fn index_order(&self) -> Direction {
        cursor::index_order(&self.btree)
    }

    fn open_range(&mut self, range: KeyRange, _wanted: Option<usize>) {
        self.counts.ranges += 1;
        self.btree.open_range(range.lo.to_bigint(), range.hi.to_bigint());
    }

    fn open_nulls(&mut self) {
        self.counts.ranges += 1;
        self.btree.open_nulls();
    }

    fn next_entry(&mut self, direction: Direction) -> Option<IndexEntry> {
        let mut entry = [IndexEntry::default()];
        while self.btree.has_more() {
            let reading =
                self.btree.read(cursor::scan_direction(&self.btree, direction), &mut entry);
            self.counts.add_reading(&reading);
            if reading.kept > 0 {
                return Some(entry[0]);
            }
        }
        None
    }

    fn must_read_more(&self) -> bool {
        self.btree.has_more()
    }
}
