//! Turns an index entry into the visible row, from the heap or from the index alone.

use std::ptr::null_mut;

use pgrx::itemptr::item_pointer_get_block_number_no_check;
use pgrx::pg_sys::{self, ItemPointerData, TupleTableSlot};

use super::cursor::IndexCursor;
use super::walk::Found;

unsafe extern "C-unwind" {
    /// From `storage/predicate.h`, which pgrx has no bindings for.
    fn PredicateLockPage(
        table: pg_sys::Relation,
        block: pg_sys::BlockNumber,
        snapshot: pg_sys::Snapshot,
    );
}

pub struct Rows {
    table: pg_sys::Relation,
    snapshot: pg_sys::Snapshot,
    /// Where rows are returned. It is virtual in an index-only scan.
    output: *mut TupleTableSlot,
    /// Where the heap's rows arrive: `output`, unless the scan is index-only.
    heap_slot: *mut TupleTableSlot,
    index_only: Option<Vec<(usize, usize)>>,
    /// For queued entries. The cursor's own fetch would mark its current entry dead in their place.
    queued_fetch: *mut pg_sys::IndexFetchTableData,
    visibility_map: pg_sys::Buffer,
    pub heap_fetches: u64,
}

impl Rows {
    /// # Safety
    /// `scan` is being run. Its slot is virtual if there are `index_only` columns, which the index
    /// holds, and the table's own kind otherwise.
    pub unsafe fn begin(scan: &pg_sys::ScanState, index_only: Option<Vec<(usize, usize)>>) -> Self {
        let (table, output) = (scan.ss_currentRelation, scan.ss_ScanTupleSlot);
        // SAFETY: the caller's promise. The executor frees the slots in its tuple table.
        unsafe {
            let heap_slot = match index_only {
                Some(_) => pg_sys::table_slot_create(table, &mut (*scan.ps.state).es_tupleTable),
                None => output,
            };
            if index_only.is_some() {
                pg_sys::ExecStoreAllNullTuple(output);
            }
            Self {
                table,
                snapshot: (*scan.ps.state).es_snapshot,
                output,
                heap_slot,
                index_only,
                queued_fetch: null_mut(),
                visibility_map: 0,
                heap_fetches: 0,
            }
        }
    }

    /// Fills the output slot, if the row is visible.
    ///
    /// # Safety
    /// `found` is what a walk over `cursor` has just returned.
    #[inline]
    pub unsafe fn load(&mut self, cursor: &IndexCursor, found: Found) -> bool {
        // SAFETY: the caller's promise.
        unsafe {
            match found {
                Found::Queued(row) => self.fetch_queued(row),
                Found::Current if self.index_only.is_none() => self.fetch_current(cursor),
                Found::Current => {
                    let visible = self.is_all_visible(cursor.row()) || self.fetch_current(cursor);
                    if visible {
                        self.copy_from_index(cursor);
                    }
                    visible
                }
            }
        }
    }

    /// # Safety
    /// The cursor is on an entry.
    #[inline]
    unsafe fn fetch_current(&mut self, cursor: &IndexCursor) -> bool {
        self.heap_fetches += 1;
        // SAFETY: the slot is the table's kind. An MVCC snapshot sees one row of a HOT chain.
        unsafe { pg_sys::index_fetch_heap(cursor.as_ptr(), self.heap_slot) }
    }

    /// If VACUUM has given the place to a new row since, this snapshot can't see that row.
    fn fetch_queued(&mut self, mut row: ItemPointerData) -> bool {
        self.heap_fetches += 1;
        let mut again = false;
        // SAFETY: the slot is the table's kind, and our lock keeps the table from being truncated.
        unsafe {
            if self.queued_fetch.is_null() {
                self.queued_fetch = pg_sys::table_index_fetch_begin(self.table);
            }
            let (fetch, slot) = (self.queued_fetch, self.heap_slot);
            pg_sys::table_index_fetch_tuple(
                fetch,
                &mut row,
                self.snapshot,
                slot,
                &mut again,
                null_mut(),
            )
        }
    }

    /// Only right for the current entry, whose pinned leaf keeps VACUUM from finishing the page.
    #[inline]
    fn is_all_visible(&mut self, row: ItemPointerData) -> bool {
        // SAFETY: the table is open, and the buffer is ours or invalid.
        unsafe {
            let block = item_pointer_get_block_number_no_check(row);
            let status =
                pg_sys::visibilitymap_get_status(self.table, block, &mut self.visibility_map);
            let all_visible = u32::from(status) & pg_sys::VISIBILITYMAP_ALL_VISIBLE != 0;
            if all_visible && pg_sys::XactIsoLevel == pg_sys::XACT_SERIALIZABLE as i32 {
                // A visit to the heap would have taken this lock.
                let (table, snapshot) = (self.table, self.snapshot);
                pg_sys::ffi::pg_guard_ffi_boundary(|| PredicateLockPage(table, block, snapshot));
            }
            all_visible
        }
    }

    /// # Safety
    /// The cursor is on an entry.
    #[inline]
    unsafe fn copy_from_index(&mut self, cursor: &IndexCursor) {
        // SAFETY: the slot is virtual, with a place for each of the table's columns. Those not
        // copied here stay NULL, and the plan reads none of them.
        unsafe {
            if (*self.output).tts_flags & pg_sys::TTS_FLAG_SHOULDFREE as u16 != 0 {
                pg_sys::ExecClearTuple(self.output);
            }
            let slot = &mut *self.output;
            if let Some(columns) = self.index_only.as_ref().filter(|columns| !columns.is_empty()) {
                let (values, nulls) = cursor.columns();
                for &(from, to) in columns {
                    *slot.tts_values.add(to) = values[from];
                    *slot.tts_isnull.add(to) = nulls[from];
                }
            }
            slot.tts_flags &= !(pg_sys::TTS_FLAG_EMPTY as u16);
            slot.tts_nvalid = (*slot.tts_tupleDescriptor).natts as i16;
            slot.tts_tid = cursor.row();
            slot.tts_tableOid = (*self.table).rd_id;
        }
    }

    pub fn end(self) {
        // SAFETY: each was acquired above if it is set, and taking `self` prevents a second end.
        unsafe {
            if !self.queued_fetch.is_null() {
                pg_sys::table_index_fetch_end(self.queued_fetch);
            }
            if self.visibility_map != 0 {
                pg_sys::ReleaseBuffer(self.visibility_map);
            }
        }
    }
}
