//! The row that a scan returns when it computes the values itself.

use std::marker::PhantomData;

use pgrx::pg_sys;

use super::node::ScanNode;
use crate::pg::datum::Stored;
use crate::pg::{catalog, compat, memory};

pub struct ResultRow<'q> {
    slot: *mut pg_sys::TupleTableSlot,
    /// The executor empties this before it asks for each row.
    memory: pg_sys::MemoryContext,
    type_names: Vec<Option<&'static str>>,
    query: PhantomData<&'q ()>,
}

impl<'q> ResultRow<'q> {
    /// This comes after all else that needs the node's table.
    ///
    /// # Panics
    /// If the node has been set up to return the table's own rows.
    pub fn new(node: &ScanNode<'q>) -> Self {
        // SAFETY: the node has its slot and its context.
        unsafe {
            let slot = (*node.scan).ss_ScanTupleSlot;
            assert!(std::ptr::eq((*slot).tts_ops, &raw const pg_sys::TTSOpsVirtual));
            // Otherwise `WHERE CURRENT OF` would take this row for one of the table's.
            (*node.scan).ss_currentRelation = std::ptr::null_mut();
            let columns = (*slot).tts_tupleDescriptor;
            let type_name = |i| catalog::type_name(compat::attribute(columns, i).atttypid);
            let type_names = (0..(*columns).natts as usize).map(type_name).collect();
            let memory = (*(*node.plan_state()).ps_ExprContext).ecxt_per_tuple_memory;
            Self { slot, memory, type_names, query: PhantomData }
        }
    }

    /// Starts a new row, whose columns are all NULL.
    pub fn clear(&mut self) {
        // SAFETY: the slot lasts as long as the query.
        unsafe { pg_sys::ExecStoreAllNullTuple(self.slot) };
    }

    /// `None` leaves the column NULL.
    ///
    /// # Panics
    /// If the column is not a `T`.
    pub fn set<T: Stored>(&mut self, column: usize, value: Option<T>) {
        assert_eq!(self.type_names[column], Some(T::SQL_NAME));
        if let Some(value) = value {
            // SAFETY: the slot is virtual, and has this column with this type.
            unsafe {
                *(*self.slot).tts_values.add(column) =
                    memory::in_context(self.memory, || value.into_datum());
                *(*self.slot).tts_isnull.add(column) = false;
            }
        }
    }
}
