//! Lends a B-tree's pages to the core's [leaf reader](geoprefix_core::search::btree): the pins and the locks.

use geoprefix_core::search::Entry;
use geoprefix_core::search::btree::{Block, Damage, Leaf, Pages};
use pgrx::pg_sys::{self, Buffer};

use super::btree::BTree;
use super::groups::Groups;
use crate::pg::error::intact;
use crate::pg::{compat, ffi};

impl BTree<'_> {
    /// False where the leaf reader doesn't know the layout, or its reasoning doesn't hold.
    pub fn suits_leaf_reader(&self) -> bool {
        let is_known =
            self.key_options() == 0 && self.key_tests.is_empty() && self.groups.are_comparable();
        // SAFETY: the query's snapshot is valid, and the index is an open B-tree.
        unsafe {
            // Links stay good only under an MVCC snapshot that VACUUM respects. SERIALIZABLE needs
            // locks on the leaves, and an index that is being rebuilt gets PostgreSQL's own error.
            let is_sound = (*(*self.query).es_snapshot).snapshot_type
                == pg_sys::SnapshotType::SNAPSHOT_MVCC
                && !compat::snapshots_can_expire()
                && !super::is_serializable()
                && !pg_sys::ReindexIsProcessingIndex((*self.index).rd_id);
            let (mut is_version_4, mut may_deduplicate) = (false, false);
            if is_known && is_sound {
                intact(|| {
                    ffi::_bt_metaversion(self.index, &mut is_version_4, &mut may_deduplicate)
                });
            }
            is_version_4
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

    /// # Safety
    /// `self.pinned` is locked for reading.
    #[inline]
    unsafe fn look_and_unlock<T>(&mut self, look: impl FnOnce(&[u8], &Groups) -> T) -> T {
        // SAFETY: the lock keeps every line pointer and tuple in place. Another process may set a
        // hint bit meanwhile, as it may under PostgreSQL's own scans; either value is right, and no
        // bound depends on one. If `look` fails, the handling of that error frees the lock.
        unsafe {
            let page = std::slice::from_raw_parts(page_of(self.pinned), pg_sys::BLCKSZ as usize);
            let result = look(page, &self.groups);
            intact(|| ffi::LockBuffer(self.pinned, pg_sys::BUFFER_LOCK_UNLOCK as i32));
            result
        }
    }
}

impl Pages for BTree<'_> {
    type Group = Groups;

    #[inline]
    fn group(&self) -> &Groups {
        &self.groups
    }

    #[inline]
    fn first_group(&mut self) -> bool {
        self.has_values && self.groups.first()
    }

    #[inline]
    fn next_group(&mut self) -> bool {
        self.has_values && self.groups.next()
    }

    #[inline]
    fn read<T>(&mut self, block: Block, look: impl FnOnce(&[u8], &Groups) -> T) -> T {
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

    fn read_root<T>(&mut self, look: impl FnOnce(Block, &[u8], &Groups) -> T) -> Option<T> {
        self.unpin();
        // SAFETY: the index is an open B-tree, and a root that is found comes pinned and locked.
        unsafe {
            self.pinned = intact(|| compat::btree_root(self.index));
            (self.pinned != 0).then(|| {
                let block = ffi::BufferGetBlockNumber(self.pinned);
                self.look_and_unlock(|bytes, group| look(block, bytes, group))
            })
        }
    }

    /// An index-only scan reads the visibility map here. The leaf's pin keeps VACUUM from finishing
    /// the rows' pages meanwhile, and the answers stay good afterwards.
    #[inline]
    fn finish(&mut self, leaf: &Leaf, found: &mut Vec<Entry>, first: usize) {
        self.test_entries(leaf.bytes(), leaf.block(), found, first);
        if let Some(map) = &mut self.visibility_map {
            let found = &mut found[first..];
            // SAFETY: the buffer is pinned, and the table is open. The closure owns nothing.
            let is_pinned = unsafe {
                intact(|| {
                    for entry in found {
                        entry.set_all_visible(map.is_all_visible(self.table, entry.row().block));
                    }
                    self.pinned != 0 && ffi::BufferGetBlockNumber(self.pinned) == leaf.block()
                })
            };
            assert!(is_pinned, "the visibility map was read without the leaf's pin");
        }
    }

    fn damaged(&self, block: Block, damage: Damage) -> ! {
        self.report(block, damage)
    }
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
