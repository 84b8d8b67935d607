//! What a search reads from: an index's entries, in the order of their keys.

use std::ops::Range;

use crate::{Key, KeyRange};

/// A row's place in its table: PostgreSQL's TID. They sort as the table stores the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowId {
    pub block: u32,
    pub line: u16,
}

/// One row's entry in an index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    pub key: Key,
    /// From the top: the row's block and line, the offset, and two flags in the offset's low bits.
    /// One word is quicker to write and read back than five fields.
    packed: u64,
}

impl Entry {
    const ALL_VISIBLE: u64 = 1;
    const IN_DOUBT: u64 = 2;

    #[inline]
    pub fn new(key: Key, row: RowId, offset: u16) -> Self {
        let packed = u64::from(row.block) << 32 | u64::from(row.line) << 16;
        Self { key, packed: packed | u64::from(offset & !3) }
    }

    #[inline]
    pub fn row(&self) -> RowId {
        RowId { block: (self.packed >> 32) as u32, line: (self.packed >> 16) as u16 }
    }

    /// Where its columns start in the bytes of its run.
    #[inline]
    pub fn offset(&self) -> u16 {
        self.packed as u16 & !3
    }

    /// Whether the region found its key [too close to tell](crate::Region::test).
    #[inline]
    pub fn is_in_doubt(&self) -> bool {
        self.packed & Self::IN_DOUBT != 0
    }

    #[inline]
    pub(super) fn with_doubt(self, is_in_doubt: bool) -> Self {
        Self { packed: self.packed | (u64::from(is_in_doubt) * Self::IN_DOUBT), ..self }
    }

    /// Records that every transaction can see the row.
    #[inline]
    pub fn set_all_visible(&mut self, is_all_visible: bool) {
        self.packed |= u64::from(is_all_visible) * Self::ALL_VISIBLE;
    }

    /// Whether the index alone proves that the row is a match, so the table needn't be visited.
    #[inline]
    pub fn is_settled(&self) -> bool {
        self.packed & (Self::ALL_VISIBLE | Self::IN_DOUBT) == Self::ALL_VISIBLE
    }
}

/// Some consecutive entries of an index, such as those of one leaf. A *position* has one key, and
/// any number of rows.
pub trait Run {
    fn positions(&self) -> Range<usize>;

    fn key(&self, position: usize) -> Key;

    /// No entry of a later run is below this, though some may equal it. `None` if there are none.
    fn high_key(&self) -> Option<Key>;

    /// The rows at a position, including any that [`Self::rows_at`] leaves out.
    fn row_count(&self, position: usize) -> usize;

    /// Gives `found` the entry of each row at a position, and returns how many there were.
    fn rows_at(&self, position: usize, found: &mut impl FnMut(Entry)) -> u64;

    /// The positions, from `start` on, of the keys that are in `range`.
    #[inline]
    fn find(&self, range: KeyRange, start: usize) -> Range<usize> {
        let end = self.positions().end;
        let first = first_where(start..end, |position| self.key(position) >= range.lo);
        first..first_where(first..end, |position| self.key(position) > range.hi)
    }

    /// Whether a later run may have entries of `range`.
    #[inline]
    fn is_left_by(&self, range: KeyRange) -> bool {
        self.high_key().is_some_and(|high| high <= range.hi)
    }
}

/// An index's entries, a run at a time. Reading a range twice gives the same rows, apart from ones
/// that the caller can't see.
///
/// An index such as `(tenant, key)` is in the order of its keys only within each *group* of entries
/// that agree in the earlier columns. A search is therefore made once in each group that the query
/// allows. An index that starts with the key is one group.
pub trait Source {
    type Run: Run;

    /// Goes back to the first group. False if there is none.
    fn first_group(&mut self) -> bool;

    fn next_group(&mut self) -> bool;

    /// Moves to the run where the group's entries in `range` begin. False if there is none.
    fn seek(&mut self, range: KeyRange) -> bool;

    /// Moves to the next run, which is wanted for its entries in `range`. False if there is none.
    fn step(&mut self, range: KeyRange) -> bool;

    /// The run that the last move arrived at.
    fn run(&self) -> &Self::Run;

    /// Completes the entries from `first` on, which have just been taken from the run. It may drop
    /// some, for tests on other columns. This comes before any of them is used, and before a move.
    fn finish(&mut self, found: &mut Vec<Entry>, first: usize);

    /// A nearest-first search splits a rectangle that has more rows than this instead of reading
    /// it. A source with cheap moves wants a small number.
    fn rows_per_read(&self) -> usize;
}

/// The first position that passes `test`, or the end. That is often one of the two ends, so those are
/// tried first. The binary search doesn't branch on the answers.
#[inline]
pub(super) fn first_where(among: Range<usize>, mut test: impl FnMut(usize) -> bool) -> usize {
    if among.is_empty() || test(among.start) {
        return among.start;
    } else if !test(among.end - 1) {
        return among.end;
    }
    let (mut first, mut length) = (among.start + 1, among.len().saturating_sub(2));
    while length > 0 {
        let half = length / 2;
        first = std::hint::select_unpredictable(test(first + half), first, first + length - half);
        length = half;
    }
    first
}
