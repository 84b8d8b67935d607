//! Reads the visibility map, which says on which of a table's pages every row is visible to all.

use pgrx::pg_sys::{self, BlockNumber, Buffer};

use crate::pg::ffi;

/// A page of the map has two bits for each page of the table, after its header.
const HEADER_BYTES: usize = 24;
const TABLE_PAGES_PER_PAGE: u32 = (pg_sys::BLCKSZ - HEADER_BYTES as u32) * 4;
/// Entries in key order point all over the table, so several pages of the map stay pinned. These
/// cover 2 GB of it.
const PINNED_PAGES: usize = 8;

#[derive(Clone, Copy)]
struct Pinned {
    page: BlockNumber,
    /// Zero if no page is pinned.
    buffer: Buffer,
    bits: *const u8,
}

pub struct VisibilityMap([Pinned; PINNED_PAGES]);

impl Default for VisibilityMap {
    fn default() -> Self {
        Self(
            [Pinned { page: pg_sys::InvalidBlockNumber, buffer: 0, bits: std::ptr::null() };
                PINNED_PAGES],
        )
    }
}

impl VisibilityMap {
    /// This takes no lock, just as `visibilitymap_get_status` doesn't. A transaction clears the bit
    /// before it adds an entry to a leaf, and taking the leaf's lock is a memory barrier.
    ///
    /// # Safety
    /// `table` is open and always the same, and the call is under `intact`.
    #[inline]
    pub unsafe fn is_all_visible(&mut self, table: pg_sys::Relation, block: BlockNumber) -> bool {
        let (page, place) = (block / TABLE_PAGES_PER_PAGE, block % TABLE_PAGES_PER_PAGE);
        let pinned = &mut self.0[page as usize % PINNED_PAGES];
        // SAFETY: the caller's promise. A pinned page stays where it is, and has a byte for `place`.
        let status = unsafe {
            if pinned.page == page {
                pinned.bits.add(place as usize / 4).read_volatile() >> (place % 4 * 2)
            } else {
                pinned.replace(table, block)
            }
        };
        u32::from(status) & pg_sys::VISIBILITYMAP_ALL_VISIBLE != 0
    }

    pub fn release(self) {
        for pinned in self.0.iter().filter(|pinned| pinned.buffer != 0) {
            // SAFETY: the pin is ours, and taking `self` prevents a second release.
            unsafe { pg_sys::ReleaseBuffer(pinned.buffer) }
        }
    }
}

impl Pinned {
    /// Pins the page that has the block's bits, if the map is that long, and returns them.
    ///
    /// # Safety
    /// As for [`VisibilityMap::is_all_visible`].
    #[cold]
    unsafe fn replace(&mut self, table: pg_sys::Relation, block: BlockNumber) -> u8 {
        self.page = pg_sys::InvalidBlockNumber;
        // SAFETY: the caller's promise. The function lets go of the page that was pinned before.
        unsafe {
            let status = ffi::visibilitymap_get_status(table, block, &mut self.buffer);
            if self.buffer != 0 {
                self.page = block / TABLE_PAGES_PER_PAGE;
                self.bits = super::leaf_pages::page_of(self.buffer).add(HEADER_BYTES);
            }
            status
        }
    }
}
