//! Turns an index entry into the visible row, from the heap or from the index alone.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, TupleTableSlot};

use super::cursor::{Entry, IndexCursor, block_of};
use super::dead::DeadEntries;
use crate::compat;
use crate::types::Stored;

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
    dead: DeadEntries,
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
                dead: DeadEntries::default(),
                heap_fetches: 0,
            }
        }
    }

    /// Fills the output slot, if the row is visible.
    ///
    /// # Safety
    /// `entry` comes from `cursor`, and is its last unless it reads ahead. It reads ahead in an
    /// index-only scan only if no column but the key is needed, and not under SERIALIZABLE.
    #[inline]
    pub unsafe fn load(&mut self, cursor: &IndexCursor, entry: &Entry) -> bool {
        // SAFETY: the caller's promise. The heap's slot is the table's kind, and an MVCC snapshot
        // sees one row of a HOT chain.
        unsafe {
            let visible = if entry.all_visible {
                if is_serializable() {
                    // A visit to the heap would have taken this lock.
                    let (table, block, snapshot) = (self.table, block_of(entry.row), self.snapshot);
                    pg_sys::ffi::pg_guard_ffi_boundary(|| {
                        PredicateLockPage(table, block, snapshot)
                    });
                }
                true
            } else if cursor.reads_ahead {
                let found = self.fetch_queued(entry);
                if found {
                    compat::count_heap_fetch((*cursor.as_ptr()).indexRelation);
                }
                found
            } else {
                self.heap_fetches += 1;
                pg_sys::index_fetch_heap(cursor.as_ptr(), self.heap_slot)
            };
            if visible && let Some(columns) = &self.index_only {
                if self.output_owns_memory() {
                    pg_sys::ExecClearTuple(self.output);
                }
                self.store_key(entry);
                if !entry.all_visible {
                    // The entry points to the start of a HOT chain, which may not be the row.
                    (*self.output).tts_tid = (*self.heap_slot).tts_tid;
                }
                if !cursor.reads_ahead && !columns.is_empty() {
                    let (values, nulls) = cursor.columns();
                    for &(from, to) in columns {
                        *(*self.output).tts_values.add(to) = values[from];
                        *(*self.output).tts_isnull.add(to) = nulls[from];
                    }
                }
            }
            visible
        }
    }

    /// A parent node may have made the slot copy its values.
    #[inline]
    pub fn output_owns_memory(&self) -> bool {
        // SAFETY: the slot lasts as long as the query.
        unsafe { (*self.output).tts_flags & pg_sys::TTS_FLAG_SHOULDFREE as u16 != 0 }
    }

    /// Makes the output a row that has only its key. It neither raises nor panics.
    ///
    /// # Safety
    /// The scan is index-only and the output owns no memory. If a column other than the key is
    /// needed, the caller sets every needed column afterwards.
    #[inline]
    pub unsafe fn store_key(&self, entry: &Entry) {
        // SAFETY: the slot is virtual, with a place for each of the table's columns. Those never
        // set stay NULL, and the plan reads none of them.
        unsafe {
            let slot = &mut *self.output;
            if let Some(&[(_, to)]) = self.index_only.as_deref() {
                *slot.tts_values.add(to) = entry.key.into_datum();
                *slot.tts_isnull.add(to) = false;
            }
            slot.tts_flags &= !(pg_sys::TTS_FLAG_EMPTY as u16);
            slot.tts_nvalid = (*slot.tts_tupleDescriptor).natts as i16;
            slot.tts_tid = entry.row;
            slot.tts_tableOid = (*self.table).rd_id;
        }
    }

    /// If VACUUM has given the place to a new row since, this snapshot can't see that row.
    fn fetch_queued(&mut self, entry: &Entry) -> bool {
        self.heap_fetches += 1;
        let (mut row, mut again, mut is_dead) = (entry.row, false, false);
        // SAFETY: the slot is the table's kind, and our lock keeps the table from being truncated.
        let found = unsafe {
            if self.queued_fetch.is_null() {
                self.queued_fetch = pg_sys::table_index_fetch_begin(self.table);
            }
            let (fetch, snapshot, slot) = (self.queued_fetch, self.snapshot, self.heap_slot);
            pg_sys::table_index_fetch_tuple(
                fetch,
                &mut row,
                snapshot,
                slot,
                &mut again,
                &mut is_dead,
            )
        };
        if is_dead {
            self.dead.note(entry);
        }
        found
    }

    pub fn mark_dead_entries(&mut self, cursor: &mut IndexCursor) {
        // SAFETY: the slot is the table's kind, and the entries came from this cursor.
        unsafe { self.dead.mark(cursor, self.heap_slot) }
    }

    pub fn end(self) {
        // SAFETY: it was begun above if it is set, and taking `self` prevents a second end.
        unsafe {
            if !self.queued_fetch.is_null() {
                pg_sys::table_index_fetch_end(self.queued_fetch);
            }
        }
    }
}

pub fn is_serializable() -> bool {
    // SAFETY: a setting, fixed once the transaction has a snapshot.
    unsafe { pg_sys::XactIsoLevel == pg_sys::XACT_SERIALIZABLE as i32 }
}
