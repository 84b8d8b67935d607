//! The rows that a scrolling cursor has passed, so that it can go back over them.
//!
//! A search only goes onward. Just each row's place is kept here, in a tuplestore, which spills to a
//! file past `work_mem`. The row is fetched again when it is asked for again.

use std::marker::PhantomData;

use geoprefix_core::search::RowId;
use pgrx::pg_sys::{self, Datum};

use super::node::ScanNode;
use crate::pg::planner::Direction;

pub struct History<'q> {
    store: *mut pg_sys::Tuplestorestate,
    slot: *mut pg_sys::TupleTableSlot,
    /// The search has no more rows.
    is_complete: bool,
    query: PhantomData<&'q ()>,
}

impl<'q> History<'q> {
    pub fn new(node: &ScanNode<'q>) -> Self {
        // SAFETY: the node is being set up, in the query's memory. The executor frees the slot.
        unsafe {
            let columns = pg_sys::CreateTemplateTupleDesc(1);
            pg_sys::TupleDescInitEntry(columns, 1, c"place".as_ptr(), pg_sys::INT8OID, -1, 0);
            let kind = &raw const pg_sys::TTSOpsMinimalTuple;
            Self {
                store: pg_sys::tuplestore_begin_heap(true, false, pg_sys::work_mem),
                slot: pg_sys::ExecInitExtraTupleSlot(node.query(), columns, kind),
                is_complete: false,
                query: PhantomData,
            }
        }
    }

    /// Moves to the next or the last row, if that has been passed before.
    pub fn step(&mut self, direction: Direction) -> Option<RowId> {
        let is_forward = direction == Direction::Forward;
        // SAFETY: the store and the slot are ours, and each tuple has one `bigint`.
        unsafe {
            // After a new row the store is at its end, which is one step past the cursor.
            if !is_forward && !self.is_complete && pg_sys::tuplestore_ateof(self.store) {
                pg_sys::tuplestore_advance(self.store, false).then_some(())?;
            }
            pg_sys::tuplestore_gettupleslot(self.store, is_forward, true, self.slot)
                .then_some(())?;
            let place = pg_sys::slot_getattr(self.slot, 1, &mut false).value() as u64;
            Some(RowId { block: (place >> 16) as u32, line: place as u16 })
        }
    }

    /// Adds the search's next row, or notes that it has none.
    pub fn push(&mut self, row: Option<RowId>) {
        self.is_complete = row.is_none();
        if let Some(RowId { block, line }) = row {
            let mut place = Datum::from(u64::from(block) << 16 | u64::from(line));
            // SAFETY: the store is ours, and the slot describes one `bigint`.
            unsafe {
                let columns = (*self.slot).tts_tupleDescriptor;
                pg_sys::tuplestore_putvalues(self.store, columns, &raw mut place, &mut false);
            }
        }
    }

    pub fn clear(&mut self) {
        self.is_complete = false;
        // SAFETY: the store is ours.
        unsafe { pg_sys::tuplestore_clear(self.store) }
    }

    pub fn end(self) {
        // SAFETY: the store is ours, and taking `self` prevents a second end.
        unsafe { pg_sys::tuplestore_end(self.store) }
    }
}
