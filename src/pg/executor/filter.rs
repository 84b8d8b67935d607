//! Runs a scan's filter on the row in its slot, ahead of the executor.

use std::marker::PhantomData;

use pgrx::pg_sys::{self, ScanState};

use super::node::ScanNode;
use crate::pg::error::intact;
use crate::pg::memory;

/// The filter of a node whose state lasts for `'q`.
#[derive(Clone, Copy)]
pub struct RowFilter<'q> {
    scan: *mut ScanState,
    query: PhantomData<&'q ScanState>,
}

impl<'q> RowFilter<'q> {
    /// `None` if the plan has no filter.
    pub fn of(node: &ScanNode<'q>) -> Option<Self> {
        let has_filter = !node.plan().scan.plan.qual.is_null();
        has_filter.then_some(Self { scan: node.scan, query: PhantomData })
    }

    /// Whether testing a row twice must give the same answer. A subquery could hide a volatile call.
    pub fn is_repeatable(self) -> bool {
        // SAFETY: the node and its plan are valid.
        unsafe {
            let clauses = (*(*self.scan).ps.plan).qual.cast();
            !pg_sys::contain_volatile_functions(clauses) && !pg_sys::contain_subplans(clauses)
        }
    }

    /// Tests the row in the scan's slot as `ExecScan` would, with the policies first.
    ///
    /// # Safety
    /// The executor is asking the node for a row, so its last one is no longer in use, and the
    /// slot has just been filled.
    pub unsafe fn passes(self) -> bool {
        // SAFETY: the filter was compiled for this node, its slot and its context. The closure under
        // `intact` owns nothing.
        unsafe {
            let (filter, context) = ((*self.scan).ps.qual, (*self.scan).ps.ps_ExprContext);
            let Some(run) = filter.as_ref().and_then(|filter| filter.evalfunc) else { return true };
            (*context).ecxt_scantuple = (*self.scan).ss_ScanTupleSlot;
            let scratch = (*context).ecxt_per_tuple_memory;
            pg_sys::MemoryContextReset(scratch);
            // A compiled filter gives false in place of NULL.
            let mut is_null = false;
            memory::in_context(scratch, || intact(|| run(filter, context, &mut is_null))).value()
                != 0
        }
    }
}
