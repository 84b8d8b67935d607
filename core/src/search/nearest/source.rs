//! What a nearest-first search reads from.

use crate::{Key, KeyRange};

/// An ordered store. Reading a range twice must give the same rows, but for ones that the caller
/// ignores. The order within a range is free.
pub trait KeySource {
    type Row: Copy;
    /// A rectangle with more rows than this is split instead of being read. It is at most 64.
    const ROWS_PER_READ: usize = 63;

    /// `wanted` says how many rows are likely to be taken.
    fn open(&mut self, range: KeyRange, wanted: usize);

    fn next(&mut self) -> Option<(Key, Self::Row)>;

    /// Puts all the range's rows in `into`, unless there are too many. A store that can count rows
    /// without reading them does better than this.
    fn read_if_few(&mut self, range: KeyRange, into: &mut Vec<(Key, Self::Row)>) -> bool {
        self.open(range, Self::ROWS_PER_READ + 1);
        into.clear();
        into.extend(std::iter::from_fn(|| self.next()).take(Self::ROWS_PER_READ + 1));
        into.len() <= Self::ROWS_PER_READ
    }

    /// A key about `count` rows away from `key` along the curve, to tell the density there.
    fn key_after(&mut self, key: Key, count: usize) -> Option<Key> {
        self.open(KeyRange { lo: key, hi: Key::MAX }, count);
        std::iter::from_fn(|| self.next()).nth(count - 1).map(|(key, _)| key)
    }
}
