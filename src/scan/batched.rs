//! The cursor that reads ahead: it gathers a batch of matching entries, and then fetches their rows.
//!
//! That lets it prefetch the heap and visit it in page order. It only goes onward, and keeps nothing
//! of an entry but its key.

use geoprefix_core::KeyRange;
use geoprefix_core::sweep::Direction;

use super::counts::{Counts, Shared};
use super::cursor::{self, EntryCursor};
use super::dead::DeadEntries;
use super::plan::Order;
use super::walk::Walk;
use crate::pg::error::check_for_interrupts;
use crate::pg::executor::{BTreeScan, Fetched, IndexEntry, PREFETCH_GROUP, Rows, Values};
use crate::pg::planner;

/// Entries are read from the B-tree this many at a time.
const READ_AHEAD: usize = 64;
/// Batches double from the first size to the largest, so that a LIMIT wastes little.
const FIRST_BATCH: usize = 32;
const LARGEST_BATCH: usize = 16_384;
/// A smaller batch seldom has two rows on one page.
const SORTED_BATCH: usize = 512;

pub struct Batched<'q> {
    btree: BTreeScan<'q>,
    rows: Rows<'q>,
    order: Order,
    /// Entries that have been read, and the positions of those that the walk has not seen.
    read: Box<[IndexEntry; READ_AHEAD]>,
    unseen: std::ops::Range<usize>,
    next_read: usize,
    /// Entries that match, of which the first `served` have been dealt with.
    batch: Vec<IndexEntry>,
    served: usize,
    next_batch: usize,
    dead: DeadEntries,
    pub counts: Counts,
}

impl<'q> Batched<'q> {
    pub fn new(btree: BTreeScan<'q>, rows: Rows<'q>, order: Order) -> Self {
        Self {
            btree,
            rows,
            order,
            read: Box::new([IndexEntry::default(); READ_AHEAD]),
            unseen: 0..0,
            next_read: READ_AHEAD,
            batch: Vec::new(),
            served: 0,
            next_batch: FIRST_BATCH,
            dead: DeadEntries::default(),
            counts: Counts::default(),
        }
    }

    /// Puts the next row in the scan's slot.
    #[inline]
    pub fn next_row(&mut self, walk: &mut Walk, shared: Option<&Shared>) -> bool {
        while self.served < self.batch.len() || self.gather(walk, shared) {
            let entry = self.batch[self.served];
            self.served += 1;
            if entry.all_visible || self.fetch(&entry) {
                if self.rows.is_index_only() {
                    self.rows.store_key(&entry);
                }
                return true;
            }
        }
        false
    }

    /// Fetches the row of the entry last served, and says whether it is visible.
    fn fetch(&mut self, entry: &IndexEntry) -> bool {
        let position = self.served - 1;
        if position.is_multiple_of(PREFETCH_GROUP) && self.served < self.batch.len() {
            self.rows.prefetch(&self.batch[position..]);
        }
        self.counts.heap_fetches += 1;
        match self.rows.fetch_queued(&self.btree, entry.row) {
            Fetched::Visible => return true,
            Fetched::Invisible => {}
            Fetched::Dead => self.dead.note(entry),
        }
        check_for_interrupts();
        false
    }

    /// Fills the next batch. False if there are no more matches.
    #[inline(never)]
    fn gather(&mut self, walk: &mut Walk, shared: Option<&Shared>) -> bool {
        // Finding the next nearest costs too much to do before it is asked for.
        let size = if self.order == Order::Nearest { 1 } else { self.next_batch };
        self.batch.clear();
        while self.batch.len() < size
            && let Some(entry) = walk.next(self, planner::Direction::Forward, shared)
        {
            self.batch.push(entry);
        }
        if self.order == Order::Any
            && self.batch.len() >= SORTED_BATCH
            && self.batch.iter().any(|entry| !entry.all_visible)
        {
            self.batch.sort_unstable_by_key(|entry| entry.row.block());
        }
        (self.served, self.next_batch) = (0, (2 * self.next_batch).min(LARGEST_BATCH));
        self.counts.matches += self.batch.len() as u64;
        !self.batch.is_empty()
    }

    /// Drops what is left of a search, and marks the dead entries that it met.
    pub fn finish_search(&mut self) {
        self.batch.clear();
        (self.served, self.next_batch) = (0, FIRST_BATCH);
        self.dead.mark(&mut self.btree, &mut self.rows);
    }

    pub fn end(mut self) {
        self.finish_search();
        self.rows.end();
        self.btree.end();
    }

    fn read_more(&mut self, direction: Direction) {
        let wanted = std::mem::replace(&mut self.next_read, READ_AHEAD);
        let direction = cursor::scan_direction(&self.btree, direction);
        let reading = self.btree.read(direction, &mut self.read[..wanted]);
        self.counts.add_reading(&reading);
        self.unseen = 0..reading.kept;
    }
}

impl EntryCursor for Batched<'_> {
    fn set_values(&mut self, values: &Values) {
        self.btree.set_values(values);
    }

    fn index_order(&self) -> Direction {
        cursor::index_order(&self.btree)
    }

    fn open_range(&mut self, range: KeyRange, wanted: Option<usize>) {
        self.counts.ranges += 1;
        self.unseen = 0..0;
        self.next_read = wanted.map_or(READ_AHEAD, |wanted| wanted.clamp(1, READ_AHEAD));
        self.btree.open_range(range.lo.to_bigint(), range.hi.to_bigint());
    }

    fn open_nulls(&mut self) {
        self.counts.ranges += 1;
        self.unseen = 0..0;
        self.btree.open_nulls();
    }

    #[inline]
    fn next_entry(&mut self, direction: Direction) -> Option<IndexEntry> {
        while self.must_read_more() {
            self.read_more(direction);
        }
        self.unseen.next().map(|i| self.read[i])
    }

    #[inline]
    fn must_read_more(&self) -> bool {
        self.unseen.is_empty() && self.btree.has_more()
    }
}
