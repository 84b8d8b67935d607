//! What a walk needs of a cursor: the entries of a range of keys, in order.

use geoprefix_core::nearest::KeySource;
use geoprefix_core::sweep::Direction;
use geoprefix_core::{Key, KeyRange};

use crate::pg::executor::{BTreeScan, IndexEntry, Values};
use crate::pg::planner;

pub trait EntryCursor {
    /// Takes the values that the index's other columns are compared with, at the start of a search.
    fn set_values(&mut self, values: &Values);

    /// The way along the curve that the index's own order goes.
    fn index_order(&self) -> Direction;

    /// `wanted` says how many entries are likely to be taken, if that is known.
    fn open_range(&mut self, range: KeyRange, wanted: Option<usize>);

    /// Moves to the entries whose key is NULL.
    fn open_nulls(&mut self);

    /// The next entry of what is open, up or down the curve.
    fn next_entry(&mut self, direction: Direction) -> Option<IndexEntry>;

    /// Whether the next entry would have to be read from the index, as opposed to being at hand.
    fn must_read_more(&self) -> bool;
}

#[inline]
pub fn key_of(entry: &IndexEntry) -> Key {
    Key::from_bigint(entry.key)
}

/// The way along the curve that a B-tree's own order goes.
pub fn index_order(btree: &BTreeScan) -> Direction {
    if btree.is_descending() { Direction::Descending } else { Direction::Ascending }
}

/// The direction in which a B-tree is read to go this way along the curve.
pub fn scan_direction(btree: &BTreeScan, on_curve: Direction) -> planner::Direction {
    if on_curve == index_order(btree) {
        planner::Direction::Forward
    } else {
        planner::Direction::Backward
    }
}

/// Lets a nearest-first search read from a cursor.
pub struct Source<'a, C>(pub &'a mut C);

impl<C: EntryCursor> KeySource for Source<'_, C> {
    type Row = IndexEntry;

    fn open(&mut self, range: KeyRange, wanted: usize) {
        self.0.open_range(range, Some(wanted));
    }

    fn next(&mut self) -> Option<(Key, IndexEntry)> {
        self.0.next_entry(Direction::Ascending).map(|entry| (key_of(&entry), entry))
    }
}
