//! A private copy of a leaf page.
//!
//! Copying a page takes no longer than the cache misses of one binary search in it, and lets the
//! lock go at once. The copy stays true for the reader's snapshot however the page changes: an entry
//! that is added later belongs to a row that the snapshot can't see.

use std::cell::Cell;
use std::ops::Range;

use super::page::{Block, Damage, LinePointer, NEW_PAGE, Page, Tid, Tuple};
use crate::Key;
use crate::search::source::{Entry, RowId, Run, first_where};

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
        let is_null = |position| !has_key(position);
        let has_nulls = !all.is_empty() && is_null(all.end - 1);
        let end = if has_nulls { first_where(all.clone(), is_null) } else { all.end };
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

    #[inline(always)]
    fn try_rows_at(&self, position: usize, found: &mut impl FnMut(Entry)) -> Result<u64, Damage> {
        let pointer = LinePointer::at(&self.bytes, position)?;
        if pointer.is_dead() && self.skips_dead {
            return Ok(0);
        }
        let tuple = Tuple::at(&self.bytes, pointer.offset())?;
        let (key, offset) = (non_null_key(tuple)?, pointer.offset() as u16);
        let entry = |Tid { block, line }| match block != NEW_PAGE && line != 0 {
            true => Ok(Entry::new(key, RowId { block, line }, offset)),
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

impl Run for Leaf {
    #[inline]
    fn positions(&self) -> Range<usize> {
        self.entries.clone()
    }

    #[inline]
    fn key(&self, position: usize) -> Key {
        self.tuple(position).and_then(non_null_key).unwrap_or_else(|damage| {
            self.damage.set(Some(damage));
            Key::MAX
        })
    }

    #[inline]
    fn high_key(&self) -> Option<Key> {
        self.reach.high_key
    }

    #[inline]
    fn row_count(&self, position: usize) -> usize {
        self.tuple(position).and_then(Tuple::posting_list).ok().flatten().map_or(1, <[_]>::len)
    }

    /// A position has one row, several in a posting list, or none if they are marked dead.
    #[inline(always)]
    fn rows_at(&self, position: usize, found: &mut impl FnMut(Entry)) -> u64 {
        self.try_rows_at(position, found).unwrap_or_else(|damage| {
            self.damage.set(Some(damage));
            0
        })
    }
}

#[inline]
fn non_null_key(tuple: Tuple) -> Result<Key, Damage> {
    tuple.key()?.ok_or(Damage("a NULL is out of order"))
}
