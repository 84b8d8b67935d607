//! The two inputs of a custom join, and the pair of their rows that its expressions see.
//!
//! The node's slot has the first input's columns and then the second's. Each input has a *current*
//! row, and showing it copies its values to that slot.

use std::marker::PhantomData;

use pgrx::pg_sys::{self, PlanState, TupleTableSlot};

use super::node::ScanNode;
use super::row_expr::RowExpr;
use super::spool::{KeptRow, KeptRows, RowPlace, RowRef};
use crate::pg::error::intact;
use crate::pg::node::{items, list_of};

pub struct Input<'q> {
    child: *mut PlanState,
    /// The child's own slot, or `kept`. It is null while the current row is all NULLs.
    current: *mut TupleTableSlot,
    kept: *mut TupleTableSlot,
    pair: *mut TupleTableSlot,
    first_column: usize,
    columns: usize,
    node: *mut PlanState,
    query: PhantomData<&'q ()>,
}

impl<'q> ScanNode<'q> {
    /// Sets up the plans under a join. This is done once.
    pub fn begin_inputs(&self) -> [Input<'q>; 2] {
        let flags = self.flags & !(pg_sys::EXEC_FLAG_BACKWARD | pg_sys::EXEC_FLAG_MARK);
        let mut first_column = 0;
        // SAFETY: the list holds the node's plans. The executor frees the slots, and visits the
        // children through `custom_ps`.
        unsafe {
            let pair = (*self.scan).ss_ScanTupleSlot;
            let begin = |plan| {
                let child = pg_sys::ExecInitNode(plan, self.query(), flags as i32);
                let row_type = pg_sys::ExecGetResultType(child);
                let (columns, kind) = ((*row_type).natts as usize, &pg_sys::TTSOpsMinimalTuple);
                first_column += columns;
                Input {
                    child,
                    current: std::ptr::null_mut(),
                    kept: pg_sys::ExecInitExtraTupleSlot(self.query(), row_type, kind),
                    pair,
                    first_column: first_column - columns,
                    columns,
                    node: self.plan_state(),
                    query: PhantomData,
                }
            };
            let inputs: Vec<_> = items(self.plan().custom_plans).map(begin).collect();
            assert_eq!(first_column, (*(*pair).tts_tupleDescriptor).natts as usize);
            assert!(std::ptr::eq((*pair).tts_ops, &raw const pg_sys::TTSOpsVirtual));
            (*self.scan.cast::<pg_sys::CustomScanState>()).custom_ps =
                list_of(inputs.iter().map(|input| input.child));
            inputs.try_into().ok().expect("a join has two inputs")
        }
    }
}

impl<'q> Input<'q> {
    /// Makes the child's next row the current one. False at the end, when that is all NULLs.
    #[inline]
    pub fn advance(&mut self) -> bool {
        let child = self.child;
        // SAFETY: this is `ExecProcNode`. The closure under `intact` owns nothing.
        unsafe {
            if !(*child).chgParam.is_null() {
                pg_sys::ExecReScan(child);
            }
            let run = (*child).ExecProcNode.expect("a node can be run");
            let slot = intact(|| run(child));
            let has_row = !slot.is_null() && (*slot).tts_flags & pg_sys::TTS_FLAG_EMPTY as u16 == 0;
            self.current = if has_row { slot } else { std::ptr::null_mut() };
            has_row
        }
    }

    /// Makes a kept row the current one, or with `None` a row of NULLs.
    ///
    /// # Safety
    /// The row was copied from this input. It stays unchanged for as long as it is current, and as
    /// long as the executor may use a pair that shows it.
    #[inline]
    pub unsafe fn set_current(&mut self, row: Option<RowRef<'_>>) {
        self.current = row.map_or(std::ptr::null_mut(), |row| {
            let tuple = row.0.as_ptr().cast_mut().cast();
            // SAFETY: the caller's promise. The slot only reads the tuple, and does not free it.
            unsafe { pg_sys::ExecStoreMinimalTuple(tuple, self.kept, false) }
        });
    }

    /// Replaces `row` with a copy of the current one.
    pub fn copy_to(&self, row: &mut KeptRow) {
        row.0.clear();
        self.append_words(&mut row.0);
    }

    /// Adds a copy of the current row to others.
    #[inline]
    pub fn append_to(&self, rows: &mut KeptRows) -> RowPlace {
        let place = RowPlace(rows.0.len());
        self.append_words(&mut rows.0);
        place
    }

    /// # Panics
    /// If there is no current row.
    #[inline]
    fn append_words(&self, words: &mut Vec<u64>) {
        assert!(!self.current.is_null());
        let (start, mut is_copy) = (words.len(), false);
        // SAFETY: the slot holds a row. The tuple has `t_len` bytes, for which room is made.
        unsafe {
            let tuple = pg_sys::ExecFetchSlotMinimalTuple(self.current, &mut is_copy);
            let bytes = (*tuple).t_len as usize;
            words.resize(start + bytes.div_ceil(size_of::<u64>()), 0);
            words[start..].as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(tuple.cast(), bytes);
            if is_copy {
                pg_sys::pfree(tuple.cast());
            }
        }
    }

    /// Copies the current row to its half of the pair. The other half is not to be read until it has
    /// been shown again too, since a parent node may have made the slot own its values.
    #[inline]
    pub fn show(&self) {
        // SAFETY: the pair is a virtual slot with these columns, and the current slot holds a row.
        unsafe {
            if (*self.pair).tts_flags & pg_sys::TTS_FLAG_SHOULDFREE as u16 != 0 {
                pg_sys::ExecClearTuple(self.pair);
            }
            let pair = &mut *self.pair;
            let values = pair.tts_values.add(self.first_column);
            let nulls = pair.tts_isnull.add(self.first_column);
            if self.current.is_null() {
                nulls.write_bytes(1, self.columns);
            } else {
                if ((*self.current).tts_nvalid as usize) < self.columns {
                    pg_sys::slot_getsomeattrs_int(self.current, self.columns as i32);
                }
                for column in 0..self.columns {
                    *values.add(column) = *(*self.current).tts_values.add(column);
                    *nulls.add(column) = *(*self.current).tts_isnull.add(column);
                }
            }
            pair.tts_flags &= !(pg_sys::TTS_FLAG_EMPTY as u16);
            pair.tts_nvalid = (*pair.tts_tupleDescriptor).natts as i16;
        }
    }

    /// Tests the pair.
    ///
    /// # Safety
    /// The executor is asking the node for a row, and each input that `filter` reads has just been shown.
    #[inline]
    pub unsafe fn pair_passes(&self, filter: RowExpr<'q>) -> bool {
        // SAFETY: the caller's promise.
        unsafe { filter.evaluate(self.pair) }.is_some_and(|passes| passes.value() != 0)
    }

    /// Tells the child which parameters have changed, as the node restarts. Returns whether it uses
    /// any of them, so that its rows may differ.
    pub fn notice_parameters(&mut self) -> bool {
        self.current = std::ptr::null_mut();
        // SAFETY: both nodes are valid.
        unsafe {
            if !(*self.node).chgParam.is_null() {
                pg_sys::UpdateChangedParamSet(self.child, (*self.node).chgParam);
            }
            !(*self.child).chgParam.is_null()
        }
    }

    /// Has the child start again. If its parameters have changed, that waits for its first row.
    pub fn restart(&mut self) {
        // SAFETY: the child is valid.
        unsafe {
            if (*self.child).chgParam.is_null() {
                pg_sys::ExecReScan(self.child);
            }
        }
    }

    /// This is done once, and the input is not used afterwards.
    pub fn end(&mut self) {
        // SAFETY: the child has begun.
        unsafe { pg_sys::ExecEndNode(self.child) }
    }
}
