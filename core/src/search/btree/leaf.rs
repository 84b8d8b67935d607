//! A private copy of a leaf page.
//!
//! Copying a page takes no longer than the cache misses of one binary search in it, and lets the
//! lock go at once. The copy stays true for the reader's snapshot however the page changes: an entry
//! that is added later belongs to a row that the snapshot can't see.

use std::cell::Cell;
use std::ops::Range;

use super::page::{Block, Damage, LinePointer, NEW_PAGE, Page, Tid, Tuple};
use crate::{Key, KeyRange};

/// One row's entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub key: Key,
    /// The row's page in the table, and its line there.
    pub block: Block,
    pub line: u16,
    /// Where the entry starts in its leaf, for [`split_columns`](super::split_columns).
    pub offset: u16,
}

/// The keys that a page is known to be the right place to start looking for.
#[derive(Clone, Copy, Default)]
pub(super) struct Reach {
    /// Every entry above this key lies on the page or to its right. `None` is minus infinity.
    pub above: Option<Key>,
    /// `None` is infinity. Entries that equal it may go on to the right.
    pub high_key: Option<Key>,
}

impl Reach {
    /// Widens it by the page's own first key, which no entry to the left exceeds.
    pub fn down_to(self, first_key: Option<Key>) -> Self {
        Self { above: first_key.map_or(self.above, |key| self.above.min(Some(key))), ..self }
    }

    pub fn includes(self, key: Key) -> bool {
        self.above < Some(key) && self.high_key.is_none_or(|high| key <= high)
    }
}

#[derive(Default)]
pub struct Leaf {
    pub(super) block: Block,
    bytes: Vec<u8>,
    /// The positions of the line pointers of the entries whose keys are not NULL.
    pub(super) entries: Range<usize>,
    pub(super) reach: Reach,
    /// The right link at the time of the copy. If the page splits later, the entries that move to
    /// the new page are still in the copy, and this link skips that page.
    pub(super) right: Option<Block>,
    pub(super) skips_dead: bool,
    /// Entries are checked as they are read. What was found is reported before any is used.
    pub(super) damage: Cell<Option<Damage>>,
}

impl Leaf {
    /// This runs under the page's lock.
    pub(super) fn copy(&mut self, block: Block, page: &Page, reach: Reach) -> Result<(), Damage> {
        self.bytes.clear();
        self.bytes.extend_from_slice(page.bytes);
        (self.block, self.right, self.reach) = (block, page.right, reach);
        let all = page.first_entry()..page.count;
        let has_key = |position| match self.tuple(position).and_then(Tuple::key) {
            Ok(key) => key.is_some(),
            Err(damage) => {
                self.damage.set(Some(damage));
                false
            }
        };
        let has_nulls = !all.is_empty() && !has_key(all.end - 1);
        let end = if has_nulls { partition_point(all.clone(), has_key) } else { all.end };
        self.entries = all.start..end;
        self.reach = reach.down_to(self.entries.clone().next().map(|first| self.key(first)));
        self.damage.get().map_or(Ok(()), Err)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn block(&self) -> Block {
        self.block
    }

    #[inline]
    fn tuple(&self, position: usize) -> Result<Tuple<'_>, Damage> {
        Tuple::at(&self.bytes, LinePointer::at(&self.bytes, position)?.offset())
    }

    #[inline]
    pub(super) fn key(&self, position: usize) -> Key {
        self.tuple(position).and_then(non_null_key).unwrap_or_else(|damage| {
            self.damage.set(Some(damage));
            Key::MAX
        })
    }

    /// The positions, from `start` on, of the entries whose keys are in `range`.
    #[inline]
    pub(super) fn find(&self, range: KeyRange, start: usize) -> Range<usize> {
        let last = self.entries.end;
        let first = self.first_where(start..last, |key| key >= range.lo);
        first..self.first_where(first..last, |key| key > range.hi)
    }

    /// The answer is often one of the two ends, so those are tried first.
    #[inline]
    fn first_where(&self, among: Range<usize>, test: impl Fn(Key) -> bool) -> usize {
        if among.is_empty() || test(self.key(among.start)) {
            among.start
        } else if !test(self.key(among.end - 1)) {
            among.end
        } else {
            partition_point(among.start + 1..among.end - 1, |position| !test(self.key(position)))
        }
    }

    /// Whether entries of `range` may lie to the right of this page.
    #[inline]
    pub(super) fn is_left_by(&self, range: KeyRange) -> bool {
        self.reach.high_key.is_some_and(|high| high <= range.hi)
    }

    /// The number of rows at a position, whether or not they are marked dead.
    #[inline]
    pub(super) fn row_count(&self, position: usize) -> usize {
        self.tuple(position).and_then(Tuple::posting_list).ok().flatten().map_or(1, <[_]>::len)
    }

    /// Gives `found` the entry of each row at a position: one, several from a posting list, or none
    /// if they are marked dead. Returns how many.
    #[inline(always)]
    pub(super) fn rows_at(&self, position: usize, found: &mut impl FnMut(Entry)) -> u64 {
        self.try_rows_at(position, found).unwrap_or_else(|damage| {
            self.damage.set(Some(damage));
            0
        })
    }

    #[inline(always)]
    fn try_rows_at(&self, position: usize, found: &mut impl FnMut(Entry)) -> Result<u64, Damage> {
        let pointer = LinePointer::at(&self.bytes, position)?;
        if pointer.is_dead() && self.skips_dead {
            return Ok(0);
        }
        let tuple = Tuple::at(&self.bytes, pointer.offset())?;
        let (key, offset) = (non_null_key(tuple)?, pointer.offset() as u16);
        let entry = |Tid { block, line }| match block != NEW_PAGE && line != 0 {
            true => Ok(Entry { key, block, line, offset }),
            false => Err(Damage("an entry leads to no row")),
        };
        let Some(rows) = tuple.posting_list()? else {
            found(entry(tuple.tid())?);
            return Ok(1);
        };
        for row in rows {
            found(entry(Tid::new(row))?);
        }
        Ok(rows.len() as u64)
    }
}

#[inline]
fn non_null_key(tuple: Tuple) -> Result<Key, Damage> {
    tuple.key()?.ok_or(Damage("a NULL is out of order"))
}

/// The first position that fails `test`, by a binary search that doesn't branch on the answers.
#[inline]
fn partition_point(among: Range<usize>, test: impl Fn(usize) -> bool) -> usize {
    let (mut first, mut length) = (among.start, among.len());
    while length > 0 {
        let half = length / 2;
        first = std::hint::select_unpredictable(test(first + half), first + length - half, first);
        length = half;
    }
    first
}
