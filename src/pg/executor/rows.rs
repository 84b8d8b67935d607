//! Turns an index entry into the row that a scan returns, from the heap or from the index alone.

use std::marker::PhantomData;
use std::ptr::null_mut;

use geoprefix_core::search::btree::Block;
use geoprefix_core::search::{Entry, RowId};
use pgrx::pg_sys::{self, TupleTableSlot};

use super::btree::BTree;
use super::node::ScanNode;
use super::prefetch;
use super::row_expr::RowExpr;
use crate::pg::compat;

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
    /// Null until the first fetch.
    fetch: *mut pg_sys::IndexFetchTableData,
    query: PhantomData<&'q ()>,
}

impl<'q> Rows<'q> {
    /// Returns whole rows from the heap. This compiles the node's filters and output again, so it
    /// comes before anything else is compiled for the node. `unneeded` is a column of the output that
    /// exists only to be sorted by.
    pub fn from_heap(node: &ScanNode<'q>, unneeded: Option<u32>) -> Self {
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
            match unneeded.filter(|_| !(*scan).ps.ps_ProjInfo.is_null()) {
                Some(reference) => node.omit_sort_column(reference),
                None => pg_sys::ExecAssignScanProjectionInfo(scan),
            }
            node.set_filters(&node.filters());
            Self::new(node, (*scan).ss_ScanTupleSlot)
        }
    }

    /// Returns rows that have only these columns of the index. The others are NULL.
    ///
    /// # Panics
    /// Unless each is stored just as its table column is.
    pub fn from_index(node: &ScanNode<'q>, btree: &BTree<'q>, columns: &[usize]) -> Self {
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
            fetch: null_mut(),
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

    /// Fetches the row of the entry that a scan is on. If the row is dead, the B-tree marks the entry
    /// as it moves on.
    ///
    /// # Safety
    /// `scan` is on an entry of one of this table's indexes.
    pub(super) unsafe fn fetch_current(&mut self, scan: pg_sys::IndexScanDesc) {
        // SAFETY: the caller's promise, and the slot is the table's kind.
        unsafe { pg_sys::index_fetch_heap(scan, self.heap_slot) };
    }

    /// Fetches an entry's row. An MVCC snapshot sees at most one row of a HOT chain. If VACUUM has
    /// given the place to a new row since the entry was read, this snapshot can't see that row.
    #[inline]
    pub fn fetch(&mut self, btree: &BTree<'q>, row: RowId) -> Fetched {
        let (mut row, mut again, mut is_dead) = (item_pointer(row), false, false);
        // SAFETY: the slot is the table's kind, and our lock keeps the table from being truncated.
        unsafe {
            if self.fetch.is_null() {
                self.fetch = pg_sys::table_index_fetch_begin(self.table);
            }
            let (fetch, snapshot, slot) = (self.fetch, (*self.state).es_snapshot, self.heap_slot);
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
    pub fn prefetch(&self, entries: &[Entry]) {
        // SAFETY: the table is open, and `BTree::open` has checked that it is a heap.
        unsafe { prefetch::warm(self.table, entries) }
    }

    /// Tests the row that has just been fetched.
    ///
    /// # Safety
    /// The executor is asking the node for a row, and the last fetch found one. A filter that was
    /// compiled for the node's output is given only if the scan is not index-only.
    pub unsafe fn passes(&self, filter: RowExpr<'q>) -> bool {
        // SAFETY: the caller's promise.
        unsafe { filter.evaluate(self.heap_slot) }.is_some_and(|passes| passes.value() != 0)
    }

    /// Computes a `float8` of the row that has just been fetched. `None` is NULL.
    ///
    /// # Safety
    /// As for [`Self::passes`].
    pub unsafe fn measure(&self, distance: RowExpr<'q>) -> Option<f64> {
        // SAFETY: the caller's promise.
        unsafe { distance.evaluate(self.heap_slot) }.map(|bits| f64::from_bits(bits.value() as u64))
    }

    /// Makes an index-only scan's output the row of `entry`, whose columns are in `bytes`.
    ///
    /// # Safety
    /// `btree` is the one given to [`Self::from_index`]. If the rows need other columns than the key,
    /// `bytes` are those of the entry's run, and stay unchanged until the executor asks for another row.
    #[inline]
    pub unsafe fn store_entry(
        &mut self,
        btree: &mut BTree<'q>,
        entry: &Entry,
        bytes: &[u8],
        block: Block,
    ) {
        assert!(self.is_index_only());
        if self.needs_other_columns() {
            btree
                .columns
                .decode(bytes, entry.offset())
                .unwrap_or_else(|damage| btree.report(block, damage));
        }
        // SAFETY: the slot is virtual, with a place for each of the table's columns. `from_index`
        // checked the positions and the types.
        unsafe {
            // A parent node may have made the slot copy its values.
            if (*self.output).tts_flags & pg_sys::TTS_FLAG_SHOULDFREE as u16 != 0 {
                pg_sys::ExecClearTuple(self.output);
            }
            let slot = &mut *self.output;
            let set = |column, value: Option<pg_sys::Datum>| {
                *slot.tts_values.add(column) = value.unwrap_or(pg_sys::Datum::null());
                *slot.tts_isnull.add(column) = value.is_none();
            };
            self.key_in_table
                .into_iter()
                .for_each(|column| set(column, Some(entry.key.to_bigint().into())));
            self.copies
                .iter()
                .for_each(|copy| set(copy.in_table, btree.columns.get(copy.in_index)));
            slot.tts_flags &= !(pg_sys::TTS_FLAG_EMPTY as u16);
            slot.tts_nvalid = (*slot.tts_tupleDescriptor).natts as i16;
            // This is the start of a HOT chain, which `WHERE CURRENT OF` follows if it is used.
            (slot.tts_tid, slot.tts_tableOid) = (item_pointer(entry.row()), (*self.table).rd_id);
        }
    }

    pub fn end(self) {
        if !self.fetch.is_null() {
            // SAFETY: it was begun above, and taking `self` prevents a second end.
            unsafe { pg_sys::table_index_fetch_end(self.fetch) };
        }
    }
}

#[inline]
fn item_pointer(RowId { block, line }: RowId) -> pg_sys::ItemPointerData {
    let ip_blkid = pg_sys::BlockIdData { bi_hi: (block >> 16) as u16, bi_lo: block as u16 };
    pg_sys::ItemPointerData { ip_blkid, ip_posid: line }
}
