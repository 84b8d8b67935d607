//! An open B-tree, with the query's tests on its columns.
//!
//! Both sources of entries work on this: the leaf reader through [`leaf_pages`](super::leaf_pages),
//! and the [stock cursor](super::stock_cursor). The columns before the key choose the groups that are
//! searched. Those after it are tested here, on each entry that is in the region.

use std::ffi::CStr;
use std::marker::PhantomData;

use geoprefix_core::search::btree::{Block, Damage};
use geoprefix_core::search::{Entry, RowId};
use geoprefix_core::{Error, ErrorKind};
use pgrx::pg_sys::{self, Oid};

use super::arguments::Values;
use super::column_test::ColumnTest;
use super::columns::Columns;
use super::groups::Groups;
use super::node::ScanNode;
use super::visibility::VisibilityMap;
use crate::pg::error::{intact, raise};
use crate::pg::planner::ScanKey;
use crate::pg::planner::stock::{is_btree, is_heap};
use crate::pg::{compat, ffi, memory, text};

pub struct BTree<'q> {
    pub(super) index: pg_sys::Relation,
    pub(super) table: pg_sys::Relation,
    pub(super) query: *mut pg_sys::EState,
    /// The column that is searched by range.
    pub(super) key_column: usize,
    pub(super) groups: Groups,
    /// Comparisons of the key itself, which the stock cursor makes.
    pub(super) key_tests: Vec<ColumnTest>,
    pub(super) entry_tests: Vec<ColumnTest>,
    /// Holds the tests' values, if there are any tests.
    value_memory: Option<pg_sys::MemoryContext>,
    /// False until the tests have values, and while one is NULL. Nothing may be read then.
    pub(super) has_values: bool,
    pub(super) columns: Columns,
    /// Set for an index-only scan.
    pub(super) visibility_map: Option<VisibilityMap>,
    /// The page that the leaf reader read last, or zero.
    pub(super) pinned: pg_sys::Buffer,
    /// The entries that have failed a test on another column.
    pub rejected: u64,
    lifetime: PhantomData<&'q ()>,
}

impl<'q> BTree<'q> {
    /// `tests` were planned for this index, and are in column order.
    ///
    /// # Panics
    /// Unless the node's table is a heap, and the index a B-tree on it whose `key_column` is 8 bytes
    /// by value.
    pub fn open(
        node: &ScanNode<'q>,
        index: Oid,
        key_column: usize,
        tests: &[ScanKey<usize>],
        is_index_only: bool,
    ) -> Self {
        let (query, table) = (node.query(), node.table());
        // SAFETY: the index takes the table's lock, as in any index scan, and is checked before it
        // is used. It stays open until `close`. The executor frees the context with the query.
        unsafe {
            let lock = (*pg_sys::exec_rt_fetch(node.plan().scan.scanrelid, query)).rellockmode;
            let index = pg_sys::index_open(index, lock);
            let about = &*(*index).rd_index;
            assert!(is_btree(index) && is_heap(table) && about.indrelid == (*table).rd_id);
            let key = compat::attribute((*index).rd_att, key_column);
            assert!(key.attbyval && key.attlen == 8 && key_column < about.indnkeyatts as usize);

            let mut entry_tests: Vec<_> =
                tests.iter().map(|test| ColumnTest::new(index, test)).collect();
            let groups = Groups::take(&mut entry_tests, key_column, table, index, query);
            Self {
                index,
                table,
                query,
                key_column,
                groups,
                key_tests: entry_tests.extract_if(.., |test| test.column() == key_column).collect(),
                entry_tests,
                value_memory: (!tests.is_empty())
                    .then(|| (*pg_sys::CreateExprContext(query)).ecxt_per_tuple_memory),
                has_values: false,
                columns: Columns::new(index),
                visibility_map: is_index_only.then(VisibilityMap::default),
                pinned: 0,
                rejected: 0,
                lifetime: PhantomData,
            }
        }
    }

    /// The `DESC` and `NULLS FIRST` flags of the key column.
    pub(super) fn key_options(&self) -> u32 {
        // SAFETY: the index has options for each of its key columns.
        unsafe { *(*self.index).rd_indoption.add(self.key_column) as u32 }
    }

    /// Whether entries may be marked dead, and such marks trusted. A transaction that began on a
    /// standby may do neither.
    pub fn uses_dead_marks(&self) -> bool {
        // SAFETY: this reads a flag of the current transaction.
        unsafe { !pg_sys::TransactionStartedDuringRecovery() }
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

    /// Copies the values that the other columns are compared with, which starts a new search. False
    /// if one is NULL, so that no entry can pass.
    pub fn set_values(&mut self, values: &Values) -> bool {
        self.has_values = false;
        let mut tests = self.groups.reset().chain(&mut self.key_tests).chain(&mut self.entry_tests);
        // SAFETY: a source reads nothing until it seeks again, which gives it the new values. They
        // last until the next call.
        self.has_values = self.value_memory.is_none_or(|context| unsafe {
            pg_sys::MemoryContextReset(context);
            memory::in_context(context, || tests.all(|test| test.set_value(values)))
        });
        self.has_values
    }

    /// Whether a search may go through more than one group.
    pub fn has_many_groups(&self) -> bool {
        self.groups.are_many
    }

    /// Drops the entries from `first` on that fail a test. Their columns are in `bytes`, which are
    /// from `block` if that is known.
    #[inline]
    pub(super) fn test_entries(
        &mut self,
        bytes: &[u8],
        block: Block,
        found: &mut Vec<Entry>,
        first: usize,
    ) {
        if self.entry_tests.is_empty() {
            return;
        }
        assert!(self.has_values);
        let (new, mut kept) = (&mut found[first..], 0);
        // SAFETY: the columns are this index's, and the tests have their values. The closure owns
        // nothing and can't panic.
        let outcome = unsafe {
            intact(|| {
                for i in 0..new.len() {
                    self.columns.decode(bytes, new[i].offset())?;
                    new[kept] = new[i];
                    let passes =
                        |test: &mut ColumnTest| test.passes(self.columns.get(test.column()));
                    kept += usize::from(self.entry_tests.iter_mut().all(passes));
                }
                Ok(())
            })
        };
        outcome.unwrap_or_else(|damage| self.report(block, damage));
        self.rejected += (new.len() - kept) as u64;
        found.truncate(first + kept);
    }

    /// Takes the predicate lock that a visit to an all-visible row would have taken under
    /// SERIALIZABLE. False if its page has changed meanwhile: a visit must then look for the conflict.
    pub fn lock_unvisited(&mut self, row: RowId) -> bool {
        let Some(map) = &mut self.visibility_map else { return false };
        // SAFETY: the table is open, and the snapshot is the query's.
        unsafe {
            intact(|| {
                ffi::PredicateLockPage(self.table, row.block, (*self.query).es_snapshot);
                map.is_all_visible(self.table, row.block)
            })
        }
    }

    #[cold]
    pub(super) fn report(&self, block: Block, Damage(cause): Damage) -> ! {
        // SAFETY: the index is open, and its name is a C string.
        let name = unsafe { CStr::from_ptr((*(*self.index).rd_rel).relname.data.as_ptr()) };
        let name = text::from_server_encoding(name);
        let page = if block == 0 { "a block".into() } else { format!("block {block}") };
        let message = format!("{page} of index \"{name}\" is damaged: {cause}");
        raise(Error::new(ErrorKind::DamagedIndex, message, "REINDEX it."))
    }

    pub fn close(mut self) {
        self.unpin();
        self.groups.end();
        self.visibility_map.into_iter().for_each(VisibilityMap::release);
        // SAFETY: taking `self` prevents a second close. The lock is kept to the transaction's end.
        unsafe { pg_sys::index_close(self.index, pg_sys::NoLock as i32) }
    }
}
