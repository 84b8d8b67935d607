//! Reads ranges of one column of a B-tree, through PostgreSQL's own index scan.

use std::marker::PhantomData;

use pgrx::pg_sys::{self, Datum, Oid, ScanKeyData};

use super::arguments::Values;
use super::entry::{IndexEntry, RowId};
use super::index_scan::IndexScan;
use super::later_columns::{Columns, LaterColumns};
use super::node::ScanNode;
use super::scan_keys::{self, ValueCopier};
use super::skip::Skip;
use super::visibility::VisibilityMap;
use crate::pg::error::{check_for_interrupts, intact};
use crate::pg::planner::stock::{is_btree, is_heap};
use crate::pg::planner::{Direction, ScanKey};
use crate::pg::{compat, ffi, memory};

/// A flag in an index tuple's `t_info`.
const HAS_NULLS: u16 = 0x8000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    /// The other columns' tests have no values, or one is NULL. Every range is empty.
    NoValues,
    /// No range is open, or it has been read to its end. A B-tree asked again would start over.
    Closed,
    BetweenEntries,
    /// On the last entry that was returned.
    OnEntry,
}

/// What one call of [`BTreeScan::read`] did.
#[derive(Default)]
pub struct Reading {
    /// The entries that it returned.
    pub kept: usize,
    /// Those that a test on a later column rejected. They are counted only under `EXPLAIN ANALYZE`.
    pub rejected: usize,
}

pub struct BTreeScan<'q> {
    pub(super) index: pg_sys::Relation,
    pub(super) table: pg_sys::Relation,
    pub(super) query: *mut pg_sys::EState,
    scan: IndexScan,
    /// The column that is searched by range.
    pub(super) key_column: usize,
    /// In column order, as the B-tree wants. The two at `range_at` bound the range.
    pub(super) keys: Vec<ScanKeyData>,
    range_at: usize,
    /// Looked up when a range is first opened, which beside the leaf reader is seldom.
    bounds: Option<[ScanKeyData; 2]>,
    /// Set if the first key takes each value of its column in turn.
    skip: Option<Skip>,
    pub(super) later: LaterColumns,
    /// One for each planned test, and the memory that holds their values, if any has one.
    copiers: Vec<Option<ValueCopier>>,
    value_memory: Option<pg_sys::MemoryContext>,
    /// Set for an index-only scan.
    pub(super) visibility_map: Option<VisibilityMap>,
    position: Position,
    lifetime: PhantomData<&'q ()>,
}

impl<'q> BTreeScan<'q> {
    /// `tests` were planned for this index, and are in column order.
    ///
    /// # Panics
    /// Unless the node's table is a heap, and the index a B-tree on it whose `key_column` is 8 bytes by value.
    pub fn begin(
        node: &ScanNode<'q>,
        index: Oid,
        key_column: usize,
        tests: &[ScanKey<usize>],
        index_only: bool,
    ) -> Self {
        assert!(tests.is_sorted_by_key(|test| test.column));
        let range_at = tests.partition_point(|test| test.column < key_column);
        let mut keys: Vec<_> = tests.iter().map(scan_keys::for_test).collect();
        keys.splice(range_at..range_at, [ScanKeyData::default(); 2]);
        let copiers: Vec<_> = tests.iter().map(ValueCopier::new).collect();
        let (query, table) = (node.query(), node.table());
        // SAFETY: the index takes the table's lock, as in any index scan, and is checked before it
        // is used. The executor frees the context with the query.
        let (index, value_memory) = unsafe {
            let lock = (*pg_sys::exec_rt_fetch(node.plan().scan.scanrelid, query)).rellockmode;
            let index = pg_sys::index_open(index, lock);
            let about = &*(*index).rd_index;
            assert!(
                is_btree(index)
                    && is_heap(table)
                    && about.indrelid == (*table).rd_id
                    && key_column < about.indnkeyatts as usize
            );
            let key = compat::attribute((*index).rd_att, key_column);
            assert!(key.attbyval && key.attlen == 8);
            let has_values = copiers.iter().any(Option::is_some);
            (index, has_values.then(|| (*pg_sys::CreateExprContext(query)).ecxt_per_tuple_memory))
        };
        let skips = tests.first().is_some_and(ScanKey::skips);
        // SAFETY: the index has just been checked, and is closed only after the skip has ended.
        let skip = skips.then(|| unsafe { Skip::begin(table, index, query) });
        let mut btree = Self {
            index,
            table,
            query,
            // SAFETY: as for the skip.
            scan: unsafe { IndexScan::new(table, index, query) },
            key_column,
            keys,
            range_at,
            bounds: None,
            skip,
            later: LaterColumns::new(Vec::new()),
            copiers,
            value_memory,
            visibility_map: index_only.then(VisibilityMap::default),
            position: Position::NoValues,
            lifetime: PhantomData,
        };
        if node.is_instrumented() {
            btree.take_over_later_tests();
        }
        btree
    }

    /// Moves the tests on the columns after the key out of the B-tree, before it is first used.
    pub(super) fn take_over_later_tests(&mut self) {
        assert!(self.scan.descriptor().is_null() && self.position == Position::NoValues);
        let is_later = |key: &ScanKeyData| key.sk_attno as usize > self.key_column + 1;
        if let Some(first) = self.keys.iter().position(is_later) {
            self.later = LaterColumns::new(self.keys.split_off(first));
        }
    }

    /// False while a failed transaction closes a cursor. No catalog may be read then.
    pub fn may_search() -> bool {
        // SAFETY: this reads the state of the current transaction.
        unsafe { pg_sys::IsTransactionState() }
    }

    /// The `DESC` and `NULLS FIRST` flags of the key column.
    pub(super) fn key_options(&self) -> u32 {
        // SAFETY: the index has options for each of its key columns.
        unsafe { *(*self.index).rd_indoption.add(self.key_column) as u32 }
    }

    pub fn is_descending(&self) -> bool {
        self.key_options() & pg_sys::INDOPTION_DESC != 0
    }

    /// Whether entries may be marked dead, and such marks trusted. A transaction that began on a
    /// standby may do neither.
    pub fn uses_dead_marks(&self) -> bool {
        // SAFETY: this reads a flag of the current transaction.
        unsafe { !pg_sys::TransactionStartedDuringRecovery() }
    }

    /// Whether every test on another column has a value that is not NULL.
    pub fn has_values(&self) -> bool {
        self.position != Position::NoValues
    }

    /// Adds to the index's `idx_scan`, and to its `idx_tup_read` the entries that the leaf reader
    /// read. However many ranges a search has, it counts as one.
    pub fn count_in_statistics(&self, searches: u64, entries: u64) {
        // SAFETY: the index is open.
        if let Some(counters) = unsafe { compat::index_counters(self.index) } {
            *counters.scans += searches as i64;
            *counters.entries_read += entries as i64;
        }
    }

    /// Copies the values that the other columns are compared with. Until then, or if one is NULL,
    /// every range is empty.
    pub fn set_values(&mut self, values: &Values) {
        self.position = Position::NoValues;
        if let Some(context) = self.value_memory {
            // SAFETY: with no range open, the B-tree doesn't look at the old values again.
            unsafe { pg_sys::MemoryContextReset(context) };
            for (test, copier) in self.copiers.iter().enumerate() {
                let Some(copier) = copier else { continue };
                let Some(value) = values.get(copier.argument) else { return };
                let place = if test < self.range_at { test } else { test + 2 };
                // SAFETY: the copy has the test's type, and lasts until the next call.
                unsafe {
                    memory::in_context(context, || match self.keys.get_mut(place) {
                        Some(key) => key.sk_argument = copier.copy(value),
                        None => self.later.set_value(place - self.keys.len(), copier.copy(value)),
                    });
                }
            }
        }
        self.position = Position::Closed;
    }

    /// Moves to the entries whose key is from `lo` to `hi`.
    pub fn open_range(&mut self, lo: i64, hi: i64) {
        assert!(Self::may_search(), "the catalogs can't be read in a failed transaction");
        let (index, column) = (self.index, self.key_column);
        let [from, to] = *self.bounds.get_or_insert_with(|| {
            [pg_sys::BTGreaterEqualStrategyNumber, pg_sys::BTLessEqualStrategyNumber]
                // SAFETY: `begin` checked the index and the column.
                .map(|strategy| unsafe { scan_keys::comparison(index, column, strategy) })
        });
        self.open([
            ScanKeyData { sk_argument: lo.into(), ..from },
            ScanKeyData { sk_argument: hi.into(), ..to },
        ]);
    }

    /// Moves to the entries whose key is NULL.
    pub fn open_nulls(&mut self) {
        self.open([scan_keys::null_test(self.key_column, pg_sys::SK_SEARCHNULL); 2]);
    }

    fn open(&mut self, tests: [ScanKeyData; 2]) {
        self.keys[self.range_at..][..2].copy_from_slice(&tests);
        if let Some(skip) = &mut self.skip {
            self.keys[0] = skip.first();
        }
        self.rescan();
    }

    /// Opens the same range again under the first column's next value, if the scan skips.
    fn open_next_value(&mut self) -> bool {
        let Some(test) = self.skip.as_mut().and_then(Skip::next) else { return false };
        check_for_interrupts();
        self.keys[0] = test;
        self.rescan();
        true
    }

    /// Lets go of the leaf that the scan is on, which is also when its dead entries get marked.
    pub fn close_range(&mut self) {
        if self.has_more() {
            self.rescan();
            self.position = Position::Closed;
        }
    }

    fn rescan(&mut self) {
        if self.position != Position::NoValues {
            // SAFETY: the keys were planned for this index, and all have values.
            unsafe { self.scan.start(&mut self.keys) };
            self.position = Position::BetweenEntries;
        }
    }

    /// Whether the open range may have entries that have not been read.
    #[inline]
    pub fn has_more(&self) -> bool {
        matches!(self.position, Position::BetweenEntries | Position::OnEntry)
    }

    /// Reads up to as many entries as fit in `into`.
    pub fn read(&mut self, direction: Direction, into: &mut [IndexEntry]) -> Reading {
        check_for_interrupts();
        let mut reading = Reading::default();
        if !self.has_more() {
            return reading;
        }
        // SAFETY: the index is open.
        let counters = |index| unsafe { compat::index_counters(index) };
        let scans = counters(self.index).map_or(0, |counters| *counters.scans);
        loop {
            let memory = self.scan.memory();
            // SAFETY: a range is open, so the scan has its memory.
            unsafe {
                memory::in_context(memory, || {
                    self.read_under_one_value(direction, into, &mut reading)
                });
            }
            if self.has_more() || !self.open_next_value() {
                break;
            }
        }
        // The B-tree has counted each descent as a scan.
        if let Some(counters) = counters(self.index) {
            *counters.scans = scans;
        }
        reading
    }

    /// Adds entries to `reading`. One guard serves them all, since it costs as much as reading one.
    fn read_under_one_value(
        &mut self,
        direction: Direction,
        into: &mut [IndexEntry],
        reading: &mut Reading,
    ) {
        let scan = self.scan.descriptor();
        // SAFETY: a range is open. The closure owns nothing and can't panic. With no NULLs, the
        // first column lies right after the entry's header, which is aligned.
        unsafe {
            intact(|| {
                while self.has_more() && reading.kept + reading.rejected < into.len() {
                    let Some(&row) = ffi::index_getnext_tid(scan, direction.to_pg()).as_ref()
                    else {
                        self.position = Position::Closed;
                        break;
                    };
                    if !self.later.is_empty() && !self.later.pass(&Columns::of(scan)) {
                        self.position = Position::BetweenEntries;
                        reading.rejected += 1;
                        continue;
                    }
                    let (tuple, row) = ((*scan).xs_itup, RowId::from(row));
                    let key = if self.key_column == 0 && (*tuple).t_info & HAS_NULLS == 0 {
                        *tuple.add(1).cast::<Datum>()
                    } else {
                        Columns::of(scan).values[self.key_column]
                    };
                    let mut entry = IndexEntry::new(key.value() as i64, row, 0);
                    if let Some(map) = &mut self.visibility_map {
                        entry.set_all_visible(map.is_all_visible(self.table, row.block));
                    }
                    into[reading.kept] = entry;
                    reading.kept += 1;
                    self.position = Position::OnEntry;
                }
            });
        }
    }

    /// # Panics
    /// Unless the scan is still on the last entry that it returned.
    pub(super) fn on_entry(&self) -> pg_sys::IndexScanDesc {
        assert!(self.position == Position::OnEntry, "the scan has left the entry");
        self.scan.descriptor()
    }

    pub fn end(self) {
        // SAFETY: all are ours, and taking `self` prevents a second end. The index's lock is kept
        // to the end of the transaction.
        unsafe {
            if let Some(map) = self.visibility_map {
                map.release();
            }
            if let Some(skip) = self.skip {
                skip.end();
            }
            self.scan.end();
            pg_sys::index_close(self.index, pg_sys::NoLock as i32);
        }
    }
}
