//! PostgreSQL's own scan of an index, which is started again for each range.

use std::ptr::null_mut;

use geoprefix_core::search::RowId;
use pgrx::pg_sys::{self, IndexScanDesc, ScanKeyData};

use crate::pg::planner::Direction;
use crate::pg::{compat, ffi, memory};

/// A B-tree leaks a little at each descent if its comparison keeps a cache, as that of composite
/// types does. So a scan has memory of its own, and is begun afresh when that passes this size.
const MAX_BYTES: usize = 256 << 10;

pub struct IndexScan {
    table: pg_sys::Relation,
    index: pg_sys::Relation,
    query: *mut pg_sys::EState,
    /// Both are null until it is first started, which beside the leaf reader is seldom.
    scan: IndexScanDesc,
    memory: pg_sys::MemoryContext,
}

impl IndexScan {
    /// # Safety
    /// `index` is an open B-tree on `table`, and both stay open in `query` until [`Self::end`].
    pub unsafe fn new(
        table: pg_sys::Relation,
        index: pg_sys::Relation,
        query: *mut pg_sys::EState,
    ) -> Self {
        Self { table, index, query, scan: null_mut(), memory: null_mut() }
    }

    /// Null before the first start. It may be another after each start.
    #[inline]
    pub fn descriptor(&self) -> IndexScanDesc {
        self.scan
    }

    /// Starts with these keys, which it copies. This reads nothing yet, and lets go of the page that
    /// the scan was on.
    ///
    /// # Safety
    /// The keys suit the index, are always as many, and have values that last until the next start.
    pub unsafe fn start(&mut self, keys: &mut [ScanKeyData]) {
        let count = keys.len() as i32;
        // SAFETY: the caller's promise. The executor frees the context with the query, and only the
        // scan has anything in it.
        unsafe {
            if self.memory.is_null() {
                self.memory = (*pg_sys::CreateExprContext(self.query)).ecxt_per_tuple_memory;
            } else if (*self.memory).mem_allocated > MAX_BYTES {
                pg_sys::index_endscan(std::mem::take(&mut self.scan));
                pg_sys::MemoryContextReset(self.memory);
            }
            keys.iter_mut().for_each(|key| key.sk_func.fn_mcxt = self.memory);
            memory::in_context(self.memory, || {
                if self.scan.is_null() {
                    let snapshot = (*self.query).es_snapshot;
                    self.scan = compat::begin_index_scan(self.table, self.index, snapshot, count);
                    (*self.scan).xs_want_itup = true;
                }
                pg_sys::index_rescan(self.scan, keys.as_mut_ptr(), count, null_mut(), 0);
            });
        }
    }

    pub fn is_of(&self, index: pg_sys::Relation) -> bool {
        self.index == index
    }

    /// Runs `read` in the scan's own memory, and keeps the B-tree from counting each of its descents
    /// as a scan of the index.
    #[inline]
    pub fn reading<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        assert!(!self.scan.is_null(), "the scan has not been started");
        // SAFETY: the index is open, and a scan that has been started has its memory.
        unsafe {
            let scans = compat::index_counters(self.index).map_or(0, |counters| *counters.scans);
            let result = memory::in_context(self.memory, || read(self));
            compat::index_counters(self.index)
                .into_iter()
                .for_each(|counters| *counters.scans = scans);
            result
        }
    }

    /// The next entry's row, and its whole tuple.
    ///
    /// # Safety
    /// The call is within [`Self::reading`] and under `intact`. The keys' values are still there, and
    /// the tuple is used only until the scan moves.
    #[inline]
    pub unsafe fn next<'a>(&mut self, direction: Direction) -> Option<(RowId, &'a [u8])> {
        /// The part of a tuple's `t_info` that is its size.
        const SIZE: u16 = 0x1fff;
        // SAFETY: the caller's promise, and the scan was asked for its tuples.
        unsafe {
            let row = ffi::index_getnext_tid(self.scan, direction.to_pg()).as_ref()?;
            let (block, line) = pgrx::itemptr::item_pointer_get_both(*row);
            let tuple = (*self.scan).xs_itup;
            let bytes = std::slice::from_raw_parts(tuple.cast(), ((*tuple).t_info & SIZE).into());
            Some((RowId { block, line }, bytes))
        }
    }

    pub fn end(self) {
        if !self.scan.is_null() {
            // SAFETY: the scan is ours, and taking `self` prevents a second end.
            unsafe { pg_sys::index_endscan(self.scan) }
        }
    }
}
