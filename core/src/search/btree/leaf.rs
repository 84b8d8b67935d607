//! A private copy of a leaf page.
//!
//! Copying a page takes no longer than the cache misses of one binary search in it, and lets the
//! lock go at once. The copy stays true for the reader's snapshot however the page changes: an entry
//! that is added later belongs to a row that the snapshot can't see.

use std::cell::Cell;
use std::ops::Range;

use super::columns::ColumnLayout;
use super::group::{Group, Place, key_offset};
use super::page::{Block, Damage, LinePointer, NEW_PAGE, Page, Tid, Tuple};
use crate::Key;
use crate::search::source::{Entry, RowId, Run, first_where};

/// The keys of one group that a page is known to be the right place to start looking for.
#[derive(Clone, Copy, Default)]
pub(super) struct Reach {
    /// Every entry above this lies on the page or to its right.
    pub above: Place,
    /// Entries that equal it may go on to the right.
    pub high_key: Place,
}

impl Reach {
    /// Widens it by the page's own first tuple, which no entry to the left exceeds.
    pub fn down_to(self, first: Place) -> Self {
        Self { above: self.above.min(first), ..self }
    }

    #[inline]
    pub fn includes(self, key: Key) -> bool {
        self.above < Place::At(key) && Place::At(key) <= self.high_key
    }
}

#[derive(Default)]
pub struct Leaf {
    pub(super) block: Block,
    bytes: Vec<u8>,
    /// The name of the group that it was copied for, and how the columns before the key are stored.
    pub(super) group: Vec<u8>,
    leading: Vec<ColumnLayout>,
    /// The positions of the line pointers of that group's entries whose keys are not NULL.
    entries: Range<usize>,
    /// How far each entry's key lies after its first column, if that is the same for all.
    key_offset: Option<usize>,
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
    pub(super) fn copy(
        &mut self,
        block: Block,
        page: &Page,
        reach: Reach,
        group: &impl Group,
    ) -> Result<(), Damage> {
        page.bytes.clone_into(&mut self.bytes);
        group.name().clone_into(&mut self.group);
        group.layouts().clone_into(&mut self.leading);
        let place = |position| {
            page.place(position, group).unwrap_or_else(|damage| {
                self.damage.set(Some(damage));
                Place::After
            })
        };
        let all = page.first_entry()..page.count;
        let first = all.clone().next().map_or(Place::After, place);
        let start = match first {
            Place::Before => first_where(all.clone(), |position| place(position) > Place::Before),
            _ => all.start,
        };
        self.entries =
            start..first_where(start..all.end, |position| place(position) == Place::After);
        (self.block, self.right, self.reach) = (block, page.right, reach.down_to(first));

        // Equal values of a varying length, such as 1 and 1.0, needn't be equally long.
        self.key_offset = None;
        let is_fixed = |layout: &ColumnLayout| matches!(layout, ColumnLayout::Fixed { .. });
        if self.leading.iter().all(is_fixed) && !self.entries.is_empty() {
            self.key_offset = Some(self.find_key(LinePointer::at(&self.bytes, start)?.offset())?);
        }
        self.damage.get().map_or(Ok(()), Err)
    }

    #[inline(never)]
    fn find_key(&self, offset: usize) -> Result<usize, Damage> {
        key_offset(Tuple::at(&self.bytes, offset)?, offset, &self.leading)
    }

    /// The entry that starts at an offset in the page, and its key.
    #[inline(always)]
    fn entry_at(&self, offset: usize) -> Result<(Tuple<'_>, Key), Damage> {
        let tuple = Tuple::at(&self.bytes, offset)?;
        let key_offset = self.key_offset.map_or_else(|| self.find_key(offset), Ok)?;
        let key = tuple.key(self.leading.len(), key_offset)?;
        Ok((tuple, key.ok_or(Damage("a NULL is out of order"))?))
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
        let ((tuple, key), offset) = (self.entry_at(pointer.offset())?, pointer.offset() as u16);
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
        let entry =
            LinePointer::at(&self.bytes, position).and_then(|at| self.entry_at(at.offset()));
        entry.map(|(_, key)| key).unwrap_or_else(|damage| {
            self.damage.set(Some(damage));
            Key::MAX
        })
    }

    #[inline]
    fn high_key(&self) -> Option<Key> {
        if let Place::At(key) = self.reach.high_key { Some(key) } else { None }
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
