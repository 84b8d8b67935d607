//! Lends a B-tree's pages to the core's [leaf reader](geoprefix_core::search::btree): the pins and the locks.

use std::ffi::CStr;
use std::marker::PhantomData;

use geoprefix_core::search::btree::{Block, ColumnLayout, Damage, Leaf, Pages, split_columns};
use geoprefix_core::{Error, ErrorKind};
use pgrx::pg_sys::{self, Buffer, Datum};

use super::btree::BTreeScan;
use super::entry::IndexEntry;
use super::later_columns::Columns;
use crate::pg::error::{intact, raise};
use crate::pg::{compat, ffi};

pub struct LeafPages<'q> {
    index: pg_sys::Relation,
    /// The last page read, or zero.
    pinned: Buffer,
    layouts: Vec<ColumnLayout>,
    by_value: Vec<bool>,
    /// Those of the entry last decoded.
    columns: Box<Columns>,
    query: PhantomData<&'q ()>,
}

impl<'q> LeafPages<'q> {
    /// `None` where the leaf reader doesn't know the layout, or its reasoning doesn't hold. This
    /// comes before `btree` is first used, and the result must be unpinned before that ends.
    pub fn new(btree: &mut BTreeScan<'q>) -> Option<Self> {
        let index = btree.index;
        // The first two keys are the range's own.
        let is_simple = |key: &pg_sys::ScanKeyData| {
            key.sk_attno > 1 && key.sk_flags as u32 & pg_sys::SK_SEARCHARRAY == 0
        };
        let suits = btree.key_column == 0
            && btree.key_options() == 0
            && btree.keys[2..].iter().all(is_simple)
            && !btree.later.has_list();
        // SAFETY: the query's snapshot is valid, and the index is an open B-tree.
        unsafe {
            // Links stay good only under an MVCC snapshot that VACUUM respects. SERIALIZABLE needs
            // locks on the leaves, and an index that is being rebuilt gets PostgreSQL's own error.
            let is_sound = (*(*btree.query).es_snapshot).snapshot_type
                == pg_sys::SnapshotType::SNAPSHOT_MVCC
                && !compat::snapshots_can_expire()
                && !super::is_serializable()
                && !pg_sys::ReindexIsProcessingIndex((*index).rd_id);
            let (mut is_version_4, mut may_deduplicate) = (false, false);
            if suits && is_sound {
                intact(|| ffi::_bt_metaversion(index, &mut is_version_4, &mut may_deduplicate));
            }
            is_version_4.then_some(())?;

            let attributes = (0..(*(*index).rd_att).natts as usize)
                .map(|i| compat::attribute((*index).rd_att, i));
            let layouts = attributes.clone().map(layout).collect::<Option<_>>()?;
            let by_value = attributes.map(|attribute| attribute.attbyval).collect();
            btree.take_over_later_tests();
            Some(Self {
                index,
                pinned: 0,
                layouts,
                by_value,
                columns: Box::new(Columns::empty()),
                query: PhantomData,
            })
        }
    }

    /// Lets go of the last page read, so that VACUUM needn't wait for it.
    #[inline]
    pub fn unpin(&mut self) {
        if self.pinned != 0 {
            let pinned = std::mem::take(&mut self.pinned);
            // SAFETY: the pin is ours, and the page is not locked.
            unsafe { intact(|| ffi::ReleaseBuffer(pinned)) }
        }
    }

    /// Finishes the entries from `first` on, which the reader has just found on `leaf`: drops those
    /// that fail a test on a later column, and for an index-only scan reads the visibility map.
    /// Returns how many were dropped, and whether all the rest are all-visible.
    ///
    /// # Panics
    /// If the scan is index-only and the leaf is no longer pinned.
    #[inline]
    pub fn finish(
        &mut self,
        btree: &mut BTreeScan<'q>,
        leaf: &Leaf,
        entries: &mut Vec<IndexEntry>,
        first: usize,
    ) -> Finished {
        assert!(btree.index == self.index);
        let rejected = if btree.later.is_empty() {
            0
        } else {
            self.test_later_columns(btree, leaf, entries, first)
        };
        let (table, mut all_visible) = (btree.table, false);
        if let Some(map) = &mut btree.visibility_map {
            let found = &mut entries[first..];
            // SAFETY: the buffer is pinned, and the table is open. The closure owns nothing.
            let is_pinned = unsafe {
                intact(|| {
                    all_visible = true;
                    for entry in found {
                        let is_all_visible = map.is_all_visible(table, entry.row().block);
                        entry.set_all_visible(is_all_visible);
                        all_visible &= is_all_visible;
                    }
                    self.pinned != 0 && ffi::BufferGetBlockNumber(self.pinned) == leaf.block()
                })
            };
            assert!(is_pinned, "the visibility map was read without the leaf's pin");
        }
        Finished { rejected, all_visible }
    }

    fn test_later_columns(
        &mut self,
        btree: &mut BTreeScan<'q>,
        leaf: &Leaf,
        entries: &mut Vec<IndexEntry>,
        first: usize,
    ) -> usize {
        assert!(btree.has_values());
        let (found, mut kept) = (&mut entries[first..], 0);
        // SAFETY: the columns are this index's, and the tests have their values. The closure owns
        // nothing and can't panic.
        let outcome = unsafe {
            intact(|| {
                for i in 0..found.len() {
                    self.decode(leaf, &found[i])?;
                    found[kept] = found[i];
                    kept += usize::from(btree.later.pass(&self.columns));
                }
                Ok(())
            })
        };
        outcome.unwrap_or_else(|damage| self.damaged(leaf.block(), damage));
        let rejected = found.len() - kept;
        entries.truncate(first + kept);
        rejected
    }

    /// All the columns of an entry on `leaf`. Values that are passed by reference point into that.
    #[inline]
    pub(super) fn columns(&mut self, leaf: &Leaf, entry: &IndexEntry) -> &Columns {
        self.decode(leaf, entry).unwrap_or_else(|damage| self.damaged(leaf.block(), damage));
        &self.columns
    }

    #[inline]
    fn decode(&mut self, leaf: &Leaf, entry: &IndexEntry) -> Result<(), Damage> {
        // The system's allocator aligns every block this large.
        if !leaf.bytes().as_ptr().cast::<u64>().is_aligned() {
            return Err(Damage("its copy is not aligned"));
        }
        split_columns(leaf.bytes(), entry.offset(), &self.layouts, |column, bytes| {
            self.columns.nulls[column] = bytes.is_none();
            self.columns.values[column] = match (bytes.unwrap_or_default(), self.by_value[column]) {
                (&[a], true) => (a as i8).into(),
                (&[a, b], true) => i16::from_ne_bytes([a, b]).into(),
                (&[a, b, c, d], true) => i32::from_ne_bytes([a, b, c, d]).into(),
                (bytes, true) => {
                    bytes.try_into().map_or(Datum::null(), |all| i64::from_ne_bytes(all).into())
                }
                (bytes, false) => bytes.as_ptr().into(),
            };
        })
    }

    /// # Safety
    /// `self.pinned` is locked for reading.
    #[inline]
    unsafe fn look_and_unlock<T>(&mut self, look: impl FnOnce(&[u8]) -> T) -> T {
        // SAFETY: the lock keeps every line pointer and tuple in place. Another process may set a
        // hint bit meanwhile, as it may under PostgreSQL's own scans; either value is right, and no
        // bound depends on one. If `look` panics, the handling of that error frees the lock.
        unsafe {
            let result =
                look(std::slice::from_raw_parts(page_of(self.pinned), pg_sys::BLCKSZ as usize));
            intact(|| ffi::LockBuffer(self.pinned, pg_sys::BUFFER_LOCK_UNLOCK as i32));
            result
        }
    }
}

/// What [`LeafPages::finish`] found.
pub struct Finished {
    pub rejected: usize,
    pub all_visible: bool,
}

impl Pages for LeafPages<'_> {
    #[inline]
    fn read<T>(&mut self, block: Block, look: impl FnOnce(&[u8]) -> T) -> T {
        assert_ne!(block, pg_sys::InvalidBlockNumber, "that would add a page to the index");
        let old = std::mem::take(&mut self.pinned);
        // SAFETY: the old pin is ours, and the index is open. A page past its end raises an error.
        unsafe {
            self.pinned = intact(|| {
                if old != 0 {
                    ffi::ReleaseBuffer(old);
                }
                let buffer = ffi::ReadBuffer(self.index, block);
                ffi::LockBuffer(buffer, pg_sys::BUFFER_LOCK_SHARE as i32);
                buffer
            });
            self.look_and_unlock(look)
        }
    }

    fn read_root<T>(&mut self, look: impl FnOnce(Block, &[u8]) -> T) -> Option<T> {
        self.unpin();
        // SAFETY: the index is an open B-tree, and a root that is found comes pinned and locked.
        unsafe {
            self.pinned = intact(|| compat::btree_root(self.index));
            (self.pinned != 0).then(|| {
                let block = ffi::BufferGetBlockNumber(self.pinned);
                self.look_and_unlock(|bytes| look(block, bytes))
            })
        }
    }

    #[cold]
    fn damaged(&self, block: Block, Damage(cause): Damage) -> ! {
        // SAFETY: the index is open, and its name is a C string.
        let name = unsafe { CStr::from_ptr((*(*self.index).rd_rel).relname.data.as_ptr()) };
        let name = crate::pg::text::from_server_encoding(name);
        let message = format!("block {block} of index \"{name}\" is damaged: {cause}");
        raise(Error::new(ErrorKind::DamagedIndex, message, "REINDEX it."))
    }
}

/// `None` for a C string, which is how a `name` is stored.
fn layout(attribute: &pg_sys::FormData_pg_attribute) -> Option<ColumnLayout> {
    let alignment = match attribute.attalign as u8 {
        b'c' => 1,
        b's' => 2,
        b'i' => 4,
        _ => align_of::<f64>(),
    };
    (attribute.attlen >= -1)
        .then(|| ColumnLayout { length: usize::try_from(attribute.attlen).ok(), alignment })
}

/// `BufferGetPage`: a negative number names one of the backend's own buffers, for temporary tables.
///
/// # Safety
/// `buffer` is pinned.
#[inline]
pub(super) unsafe fn page_of(buffer: Buffer) -> *const u8 {
    // SAFETY: a pinned buffer's number is within its array.
    unsafe {
        if buffer < 0 {
            (*pg_sys::LocalBufferBlockPointers.add((-buffer - 1) as usize)).cast()
        } else {
            pg_sys::BufferBlocks.add((buffer as usize - 1) * pg_sys::BLCKSZ as usize).cast()
        }
    }
}
