//! Lets a nearest-first search read ranges of keys from the leaves.

use super::leaf::Entry;
use super::reader::{Pages, Reader};
use crate::search::nearest::KeySource;
use crate::{Key, KeyRange};

/// A range that is being read entry by entry. It lasts from one row of a search to the next.
#[derive(Default)]
pub struct OpenRange {
    /// `None` once its last leaf has been reached.
    goes_on: Option<KeyRange>,
    /// The positions on the reader's leaf that have not been looked at.
    positions: std::ops::Range<usize>,
    /// What is left of one position's rows, the next one last.
    rows: Vec<Entry>,
}

pub struct LeafSource<'a, P> {
    pub reader: &'a mut Reader,
    pub pages: &'a mut P,
    pub open: &'a mut OpenRange,
}

impl<P: Pages> LeafSource<'_, P> {
    /// Finds the range's entries on the leaf that the reader has arrived at, if it has.
    #[inline]
    fn enter(&mut self, arrived: bool, range: KeyRange) {
        (self.open.positions, self.open.goes_on) = (0..0, None);
        if arrived {
            let leaf = self.reader.leaf();
            self.open.positions = leaf.find(range, leaf.entries.start);
            self.open.goes_on = leaf.is_left_by(range).then_some(range);
            self.reader.check(self.pages);
        }
    }

    /// False if the range has no more leaves.
    #[inline]
    fn next_leaf(&mut self) -> bool {
        let Some(range) = self.open.goes_on else { return false };
        let arrived = self.reader.step_right(self.pages);
        self.enter(arrived, range);
        arrived
    }
}

impl<P: Pages> KeySource for LeafSource<'_, P> {
    type Row = Entry;
    /// Counting a range takes only a binary search, so rectangles can be cut fine.
    const ROWS_PER_READ: usize = 12;

    #[inline]
    fn open(&mut self, range: KeyRange, _wanted: usize) {
        self.open.rows.clear();
        let arrived = self.reader.seek(self.pages, range.lo);
        self.enter(arrived, range);
    }

    fn next(&mut self) -> Option<(Key, Entry)> {
        while self.open.rows.is_empty() {
            if let Some(position) = self.open.positions.next() {
                self.reader.leaf().rows_at(position, &mut |entry| self.open.rows.push(entry));
                self.reader.check(self.pages);
                self.open.rows.reverse();
            } else if !self.next_leaf() {
                return None;
            }
        }
        self.reader.candidates += 1;
        self.open.rows.pop().map(|entry| (entry.key, entry))
    }

    #[inline]
    fn read_if_few(&mut self, range: KeyRange, into: &mut Vec<(Key, Entry)>) -> bool {
        self.open(range, 0);
        into.clear();
        loop {
            let positions = std::mem::take(&mut self.open.positions);
            // Entries marked dead count here, so a leaf full of them is not read just to be skipped.
            let room = Self::ROWS_PER_READ - into.len();
            let rows = || positions.clone().map(|position| self.reader.leaf().row_count(position));
            if positions.len() > room || rows().sum::<usize>() > room {
                return false;
            }
            if !positions.is_empty() {
                let (leaf, before) = (self.reader.leaf(), into.len());
                for position in positions {
                    leaf.rows_at(position, &mut |entry| into.push((entry.key, entry)));
                }
                self.reader.check(self.pages);
                self.reader.candidates += (into.len() - before) as u64;
            }
            if !self.next_leaf() {
                return true;
            }
        }
    }

    #[inline]
    fn key_after(&mut self, key: Key, count: usize) -> Option<Key> {
        self.open(KeyRange { lo: key, hi: Key::MAX }, 0);
        let ahead = self.open.positions.clone();
        let leaf =
            (!ahead.is_empty() || self.open.goes_on.is_some()).then(|| self.reader.leaf())?;
        // Near the leaf's end, the keys before tell the density as well, and need no other page.
        let before =
            ahead.start.checked_sub(count).filter(|position| leaf.entries.contains(position));
        ahead
            .into_iter()
            .nth(count - 1)
            .or(before)
            .map(|position| leaf.key(position))
            .or(leaf.reach.high_key)
    }
}
