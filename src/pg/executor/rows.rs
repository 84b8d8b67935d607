//! Turns an index entry into the row that a scan returns, from the heap or from the index alone.

use std::marker::PhantomData;
use std::ptr::null_mut;

use geoprefix_core::search::btree::Leaf;
use pgrx::pg_sys::{self, TupleTableSlot};

use super::btree::BTreeScan;
use super::entry::{IndexEntry, RowId};
use super::later_columns::Columns;
use super::leaf_pages::LeafPages;
use super::node::ScanNode;
use super::prefetch;
use crate::pg::error::intact;
use crate::pg::{compat, ffi};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fetched {
    Visible,
    Invisible,
    /// No transaction can see the row, so its entry may be marked dead.
    Dead,
}

/// Where an index-only scan puts one of the index's columns. Both positions count from 0.
struct ColumnCopy {
    in_index: usize,
    in_table: usize,
}

pub struct Rows<'q> {
    table: pg_sys::Relation,
    /// Another extension may replace its snapshot after the scan has begun.
    state: *mut pg_sys::EState,
    /// Where rows are returned. It is virtual in an index-only scan.
    output: *mut TupleTableSlot,
    /// Where the heap's rows arrive: `output`, unless the scan is index-only.
    heap_slot: *mut TupleTableSlot,
    copies: Vec<ColumnCopy>,
    /// The table column that is the scan's key, if an index-only scan needs it.
    key_in_table: Option<usize>,
    /// The B-tree's own fetch would mark its current entry dead in place of a queued one.
    queued_fetch: *mut pg_sys::IndexFetchTableData,
    query: PhantomData<&'q ()>,
}

impl<'q> Rows<'q> {
    /// Returns whole rows from the heap. This compiles the node's filters and output again, so it
    /// comes before anything else is compiled for the node.
    pub fn from_heap(node: &ScanNode<'q>) -> Self {
        let (scan, table) = (node.scan, node.table());
        // SAFETY: these are the steps of `ExecInitCustomScan`, with the table's own kind of slot in
        // place of a virtual one.
        unsafe {
            (*scan).ps.subPlan = null_mut();
            pg_sys::ExecInitScanTupleSlot(
                node.query(),
                scan,
                (*table).rd_att,
                pg_sys::table_slot_callbacks(table),
            );
            pg_sys::ExecAssignScanProjectionInfo(scan);
            node.set_filters(&node.filters());
            Self::new(node, (*scan).ss_ScanTupleSlot)
        }
    }

    /// Returns rows that have only these columns of the index. The others are NULL.
    ///
    /// # Panics
    /// Unless each is stored just as its table column is.
    pub fn from_index(node: &ScanNode<'q>, btree: &BTreeScan<'q>, columns: &[usize]) -> Self {
        let (table, index) = (node.table(), btree.index);
        // SAFETY: the executor frees the slots in its tuple table. `indkey` has an entry for each of
        // the index's columns, and `attribute` checks a position.
        unsafe {
            let mut rows = Self::new(
                node,
                pg_sys::table_slot_create(table, &mut (*node.query()).es_tupleTable),
            );
            assert!(std::ptr::eq((*rows.output).tts_ops, &raw const pg_sys::TTSOpsVirtual));
            pg_sys::ExecStoreAllNullTuple(rows.output);
            for &in_index in columns {
                let stored_type = compat::attribute((*index).rd_att, in_index).atttypid;
                let number = *(*(*index).rd_index).indkey.values.as_ptr().add(in_index);
                let in_table = (number as usize).wrapping_sub(1);
                assert_eq!(compat::attribute((*table).rd_att, in_table).atttypid, stored_type);
                if in_index == btree.key_column {
                    rows.key_in_table = Some(in_table);
                } else {
                    rows.copies.push(ColumnCopy { in_index, in_table });
                }
            }
            rows
        }
    }

    /// # Safety
    /// `heap_slot` is of the table's own kind, and lasts for `'q`.
    unsafe fn new(node: &ScanNode<'q>, heap_slot: *mut TupleTableSlot) -> Self {
        // SAFETY: the node is valid.
        let output = unsafe { (*node.scan).ss_ScanTupleSlot };
        Self {
            table: node.table(),
            state: node.query(),
            output,
            heap_slot,
            copies: Vec::new(),
            key_in_table: None,
            queued_fetch: null_mut(),
            query: PhantomData,
        }
    }

    #[inline]
    pub fn is_index_only(&self) -> bool {
        self.output != self.heap_slot
    }

    /// Whether an index-only scan needs more of an entry than its key.
    pub fn needs_other_columns(&self) -> bool {
        !self.copies.is_empty()
    }

    /// Fetches the row of the entry that the B-tree is on. If the row is dead, the B-tree marks the
    /// entry as it moves on. An MVCC snapshot sees at most one row of a HOT chain.
    pub fn fetch_current(&mut self, btree: &BTreeScan<'q>) -> bool {
        // SAFETY: the scan is on an entry, and the slot is the table's kind.
        unsafe { pg_sys::index_fetch_heap(btree.on_entry(), self.heap_slot) }
    }

    /// Fetches the row of an entry that the B-tree has left. If VACUUM has given its place to a new
    /// row since, this snapshot can't see that row.
    #[inline]
    pub fn fetch_queued(&mut self, btree: &BTreeScan<'q>, row: RowId) -> Fetched {
        let (mut row, mut again, mut is_dead) = (row.into(), false, false);
        // SAFETY: the slot is the table's kind, and our lock keeps the table from being truncated.
        unsafe {
            if self.queued_fetch.is_null() {
                self.queued_fetch = pg_sys::table_index_fetch_begin(self.table);
            }
            let (fetch, snapshot, slot) =
                (self.queued_fetch, (*self.state).es_snapshot, self.heap_slot);
            if pg_sys::table_index_fetch_tuple(
                fetch,
                &mut row,
                snapshot,
                slot,
                &mut again,
                &mut is_dead,
            ) {
                if let Some(counters) = compat::index_counters(btree.index) {
                    *counters.rows_fetched += 1;
                }
                return Fetched::Visible;
            }
        }
        if is_dead { Fetched::Dead } else { Fetched::Invisible }
    }

    /// Starts to load the rows of the first few entries.
    pub fn prefetch(&self, entries: &[IndexEntry]) {
        // SAFETY: the table is open, and `BTreeScan::begin` has checked that it is a heap.
        unsafe { prefetch::warm(self.table, entries) }
    }

    /// Takes the predicate lock that a visit to the row would have taken under SERIALIZABLE.
    pub fn lock_page(&self, row: RowId) {
        // SAFETY: the table is open, and the snapshot is the query's.
        unsafe {
            intact(|| ffi::PredicateLockPage(self.table, row.block, (*self.state).es_snapshot))
        }
    }

    /// Makes an index-only scan's output the row of `entry`, which is all-visible or has just been
    /// fetched. Only the key is set.
    #[inline]
    pub fn store_key(&mut self, entry: &IndexEntry) {
        assert!(self.is_index_only());
        // SAFETY: the slot is virtual, with a place for each of the table's columns. Every column
        // that is not NULL is set here, or made NULL until `store_other_columns` sets it.
        unsafe {
            // A parent node may have made the slot copy its values.
            if (*self.output).tts_flags & pg_sys::TTS_FLAG_SHOULDFREE as u16 != 0 {
                pg_sys::ExecClearTuple(self.output);
            }
            let slot = &mut *self.output;
            if let Some(column) = self.key_in_table {
                *slot.tts_values.add(column) = entry.key.into();
                *slot.tts_isnull.add(column) = false;
            }
            self.copies.iter().for_each(|copy| *slot.tts_isnull.add(copy.in_table) = true);
            slot.tts_flags &= !(pg_sys::TTS_FLAG_EMPTY as u16);
            slot.tts_nvalid = (*slot.tts_tupleDescriptor).natts as i16;
            // The entry points to the start of a HOT chain, which may not be the row.
            slot.tts_tid =
                if entry.is_all_visible() { entry.row().into() } else { (*self.heap_slot).tts_tid };
            slot.tts_tableOid = (*self.table).rd_id;
        }
    }

    /// Adds the other columns of the entry that the B-tree is on.
    ///
    /// # Safety
    /// `btree` is the one given to [`Self::from_index`]. The values point into it, so it must not
    /// move until the executor asks for another row.
    pub unsafe fn store_other_columns(&mut self, btree: &BTreeScan<'q>) {
        let scan = btree.on_entry();
        // SAFETY: the caller's promise, and the scan is on an entry.
        unsafe { self.store_columns(&intact(|| Columns::of(scan))) }
    }

    /// Adds the other columns of an entry that the leaf reader found.
    ///
    /// # Safety
    /// `leaves` reads the index given to [`Self::from_index`], and `entry` is on `leaf`. The values
    /// point into that, so it must not change until the executor asks for another row.
    #[inline]
    pub unsafe fn store_leaf_columns(
        &mut self,
        leaves: &mut LeafPages<'q>,
        leaf: &Leaf,
        entry: &IndexEntry,
    ) {
        // SAFETY: the caller's promise.
        unsafe { self.store_columns(leaves.columns(leaf, entry)) }
    }

    /// # Safety
    /// The columns are those of the index given to [`Self::from_index`].
    #[inline]
    unsafe fn store_columns(&mut self, columns: &Columns) {
        for copy in &self.copies {
            // SAFETY: `from_index` checked the positions and the types.
            unsafe {
                *(*self.output).tts_values.add(copy.in_table) = columns.values[copy.in_index];
                *(*self.output).tts_isnull.add(copy.in_table) = columns.nulls[copy.in_index];
            }
        }
    }

    pub fn end(self) {
        if !self.queued_fetch.is_null() {
            // SAFETY: it was begun above, and taking `self` prevents a second end.
            unsafe { pg_sys::table_index_fetch_end(self.queued_fetch) };
        }
    }
}
