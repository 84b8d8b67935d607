//! Gives a walk the entries of a range one by one, from PostgreSQL's own index scan.

use geoprefix_core::search::nearest::KeySource;
use geoprefix_core::search::sweep::Direction;
use geoprefix_core::{Key, KeyRange};

use super::counts::Counts;
use crate::pg::executor::{BTreeScan, IndexEntry};
use crate::pg::planner;

/// Reads up to `DEPTH` entries at a time. With a depth of 1, the B-tree stays on the last entry
/// that was given out.
pub struct ReadAhead<'q, const DEPTH: usize> {
    pub btree: BTreeScan<'q>,
    pub counts: Counts,
    /// Entries that have been read, and the positions of those that have not been given out.
    read: [IndexEntry; DEPTH],
    unseen: std::ops::Range<usize>,
    next_read: usize,
}

#[inline]
pub fn key_of(entry: &IndexEntry) -> Key {
    Key::from_bigint(entry.key)
}

impl<'q, const DEPTH: usize> ReadAhead<'q, DEPTH> {
    pub fn new(btree: BTreeScan<'q>) -> Self {
        Self {
            btree,
            counts: Counts::default(),
            read: [IndexEntry::default(); DEPTH],
            unseen: 0..0,
            next_read: DEPTH,
        }
    }

    /// The way along the curve that the index's own order goes.
    pub fn index_order(&self) -> Direction {
        if self.btree.is_descending() { Direction::Descending } else { Direction::Ascending }
    }

    pub fn open_range(&mut self, range: KeyRange) {
        self.counts.ranges += 1;
        (self.unseen, self.next_read) = (0..0, DEPTH);
        self.btree.open_range(range.lo.to_bigint(), range.hi.to_bigint());
    }

    /// Moves to the entries whose key is NULL.
    pub fn open_nulls(&mut self) {
        self.counts.ranges += 1;
        self.unseen = 0..0;
        self.btree.open_nulls();
    }

    /// The next entry of what is open, up or down the curve.
    #[inline]
    pub fn next_entry(&mut self, direction: Direction) -> Option<IndexEntry> {
        while self.must_read_more() {
            self.read_more(direction);
        }
        self.unseen.next().map(|i| self.read[i])
    }

    /// Whether the next entry would have to be read from the index, as opposed to being at hand.
    #[inline]
    pub fn must_read_more(&self) -> bool {
        self.unseen.is_empty() && self.btree.has_more()
    }

    fn read_more(&mut self, on_curve: Direction) {
        let wanted = std::mem::replace(&mut self.next_read, DEPTH);
        let direction = if on_curve == self.index_order() {
            planner::Direction::Forward
        } else {
            planner::Direction::Backward
        };
        let reading = self.btree.read(direction, &mut self.read[..wanted]);
        self.counts.candidates += (reading.kept + reading.rejected) as u64;
        self.counts.rejected += reading.rejected as u64;
        self.unseen = 0..reading.kept;
    }
}

impl<const DEPTH: usize> KeySource for ReadAhead<'_, DEPTH> {
    type Row = IndexEntry;

    fn open(&mut self, range: KeyRange, wanted: usize) {
        self.open_range(range);
        self.next_read = wanted.clamp(1, DEPTH);
    }

    fn next(&mut self) -> Option<(Key, IndexEntry)> {
        self.next_entry(Direction::Ascending).map(|entry| (key_of(&entry), entry))
    }
}
