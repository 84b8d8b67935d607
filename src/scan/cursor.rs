//! Reads ranges of keys from a B-tree.

use std::ptr::null_mut;

use geoprefix_core::nearest::KeySource;
use geoprefix_core::{Key, KeyRange};
use pgrx::pg_sys::{self, Datum, ItemPointerData, Oid, ScanDirection, ScanKeyData};

use super::later_columns::LaterColumns;
use super::plan::{IndexKey, Method, Test};
use crate::compat;
use crate::error::check_for_interrupts;
use crate::types::Stored;

/// Flags in an index tuple's `t_info`.
const HAS_NULLS: u16 = 0x8000;
const MAX_COLUMNS: usize = pg_sys::INDEX_MAX_KEYS as usize;

/// Entries read under one of pgrx's guards, which costs as much as reading an entry.
const READ_AHEAD: usize = 64;

// Without pgrx's guards, for use under a single one.
unsafe extern "C-unwind" {
    fn index_getnext_tid(
        scan: pg_sys::IndexScanDesc,
        direction: ScanDirection::Type,
    ) -> pg_sys::ItemPointer;
    fn index_deform_tuple(
        tuple: pg_sys::IndexTuple,
        columns: pg_sys::TupleDesc,
        values: *mut Datum,
        nulls: *mut bool,
    );
    fn visibilitymap_get_status(
        table: pg_sys::Relation,
        block: pg_sys::BlockNumber,
        map: *mut pg_sys::Buffer,
    ) -> u8;
}

#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub key: Key,
    pub row: ItemPointerData,
    /// Read only for an index-only scan. It must be read while the cursor is on the entry, whose
    /// pinned leaf keeps VACUUM from finishing the row's page; the answer stays good afterwards.
    pub all_visible: bool,
}

pub struct IndexCursor {
    scan: pg_sys::IndexScanDesc,
    /// In column order, as the B-tree wants. Two of them bound the range.
    keys: Vec<ScanKeyData>,
    range_at: usize,
    /// The tests that are made here instead of in the B-tree, to count what they reject.
    later: LaterColumns,
    key_column: usize,
    descending: bool,
    /// Set for an index-only scan; zero until a page of the map is pinned.
    visibility_map: Option<pg_sys::Buffer>,
    /// When off, the B-tree stays on the entry last given out.
    pub reads_ahead: bool,
    read: [Entry; READ_AHEAD],
    unread: std::ops::Range<usize>,
    next_read: usize,
    /// A B-tree asked again after its end would start over.
    at_end: bool,
    pub ranges: u64,
    pub candidates: u64,
    pub rejected: u64,
}

impl IndexCursor {
    /// # Safety
    /// `index` is the open B-tree on `table` that `method` and `tests` were planned for. Both, the
    /// snapshot and the current memory context last until [`Self::end`].
    pub unsafe fn begin(
        table: pg_sys::Relation,
        index: pg_sys::Relation,
        snapshot: pg_sys::Snapshot,
        method: &Method,
        tests: &[IndexKey<usize>],
        counts_rejections: bool,
    ) -> Self {
        debug_assert!(tests.is_sorted_by_key(|test| test.column));
        let key_column = method.key_column;
        let range_at = tests.partition_point(|test| test.column < key_column);
        // SAFETY: the caller's promise; the key column's family has all the comparisons.
        unsafe {
            let family = *(*index).rd_opfamily.add(key_column);
            let key_type = *(*index).rd_opcintype.add(key_column);
            let bound = |strategy: u32| {
                let operator =
                    pg_sys::get_opfamily_member(family, key_type, key_type, strategy as i16);
                let function = pg_sys::get_opcode(operator);
                scan_key(key_column, 0, strategy as u16, key_type, Oid::INVALID, function)
            };
            let bounds = [pg_sys::BTGreaterEqualStrategyNumber, pg_sys::BTLessEqualStrategyNumber];
            let mut keys: Vec<_> = tests.iter().map(test_key).collect();
            let first_later =
                tests.partition_point(|t| t.column <= key_column || !counts_rejections);
            let later = LaterColumns::new(keys.split_off(first_later));
            keys.splice(range_at..range_at, bounds.map(bound));
            let scan = compat::begin_index_scan(table, index, snapshot, keys.len() as i32);
            (*scan).xs_want_itup = true;
            Self {
                scan,
                keys,
                range_at,
                later,
                key_column,
                descending: method.descending,
                visibility_map: method.index_only.as_ref().map(|_| 0),
                reads_ahead: false,
                read: [Entry::default(); READ_AHEAD],
                unread: 0..0,
                next_read: READ_AHEAD,
                at_end: true,
                ranges: 0,
                candidates: 0,
                rejected: 0,
            }
        }
    }

    /// # Safety
    /// `value` has the type of test number `test`, and lasts until it is replaced.
    pub unsafe fn set_value(&mut self, test: usize, value: Datum) {
        let position = if test < self.range_at { test } else { test + 2 };
        match self.keys.get_mut(position) {
            Some(key) => key.sk_argument = value,
            // SAFETY: the caller's promise.
            None => unsafe { self.later.set_value(position - self.keys.len(), value) },
        }
    }

    pub fn open_range(&mut self, range: KeyRange) {
        self.ranges += 1;
        self.reopen(range);
    }

    /// Like `open_range`, but EXPLAIN doesn't count it.
    pub fn reopen(&mut self, range: KeyRange) {
        self.keys[self.range_at].sk_argument = range.lo.into_datum();
        self.keys[self.range_at + 1].sk_argument = range.hi.into_datum();
        self.restart();
    }

    /// Moves to the entries whose key is NULL.
    pub fn open_nulls(&mut self) {
        let at = self.range_at..self.range_at + 2;
        let is_null = test_key(&IndexKey { column: self.key_column, test: Test::IsNull });
        let bounds: Vec<_> = self.keys.splice(at.clone(), [is_null; 2]).collect();
        self.ranges += 1;
        self.restart();
        self.keys[at].copy_from_slice(&bounds);
    }

    fn restart(&mut self) {
        (self.unread, self.at_end) = (0..0, false);
        // SAFETY: the scan was begun with this many keys, and the B-tree copies them.
        unsafe {
            pg_sys::index_rescan(
                self.scan,
                self.keys.as_mut_ptr(),
                self.keys.len() as i32,
                null_mut(),
                0,
            );
        }
    }

    /// The next entry of what is open, up or down the curve. A NULL key reads as any.
    #[inline]
    pub fn next_entry(&mut self, ascending: bool) -> Option<Entry> {
        while self.must_read_more() {
            self.read_more(ascending);
        }
        self.unread.next().map(|i| self.read[i])
    }

    #[inline]
    pub fn must_read_more(&self) -> bool {
        self.unread.is_empty() && !self.at_end
    }

    fn read_more(&mut self, ascending: bool) {
        check_for_interrupts();
        let direction = if ascending == self.descending {
            ScanDirection::BackwardScanDirection
        } else {
            ScanDirection::ForwardScanDirection
        };
        let wanted = std::mem::replace(&mut self.next_read, READ_AHEAD);
        let wanted = if self.reads_ahead { wanted.clamp(1, READ_AHEAD) } else { 1 };
        let (scan, key_column, mut count, mut seen) = (self.scan, self.key_column, 0, 0);
        // SAFETY: `restart` has given the scan its keys. The closure owns nothing and can't panic.
        // With no NULLs, the first column lies right after the entry's header, which is aligned.
        unsafe {
            pg_sys::ffi::pg_guard_ffi_boundary(|| {
                while seen < wanted {
                    let Some(&row) = index_getnext_tid(scan, direction).as_ref() else { break };
                    seen += 1;
                    if !self.later.is_empty() && !self.later.pass(&deform(scan)) {
                        continue;
                    }
                    let tuple = (*scan).xs_itup;
                    let key = if key_column == 0 && (*tuple).t_info & HAS_NULLS == 0 {
                        *tuple.add(1).cast::<Datum>()
                    } else {
                        deform(scan).0[key_column % MAX_COLUMNS]
                    };
                    let status = self.visibility_map.as_mut().map_or(0, |map| {
                        visibilitymap_get_status((*scan).heapRelation, block_of(row), map)
                    });
                    let all_visible = u32::from(status) & pg_sys::VISIBILITYMAP_ALL_VISIBLE != 0;
                    self.read[count % READ_AHEAD] =
                        Entry { key: Key::from_datum(key), row, all_visible };
                    count += 1;
                }
            });
        }
        (self.unread, self.at_end) = (0..count, seen < wanted);
        self.candidates += seen as u64;
        self.rejected += (seen - count) as u64;
    }

    /// The values and NULL flags of all columns. They point into the entry.
    ///
    /// # Safety
    /// The cursor doesn't read ahead, and has just given out an entry.
    pub unsafe fn columns(&self) -> Columns {
        // SAFETY: the caller's promise.
        unsafe { pg_sys::ffi::pg_guard_ffi_boundary(|| deform(self.scan)) }
    }

    pub fn as_ptr(&self) -> pg_sys::IndexScanDesc {
        self.scan
    }

    pub fn end(self) {
        // SAFETY: both are ours, and taking `self` prevents a second end.
        unsafe {
            if let Some(pinned) = self.visibility_map.filter(|&buffer| buffer != 0) {
                pg_sys::ReleaseBuffer(pinned);
            }
            pg_sys::index_endscan(self.scan);
        }
    }
}

impl KeySource for IndexCursor {
    type Row = Entry;

    fn open(&mut self, range: KeyRange, wanted: usize) {
        self.open_range(range);
        self.next_read = wanted;
    }

    fn next(&mut self) -> Option<(Key, Entry)> {
        self.next_entry(true).map(|entry| (entry.key, entry))
    }
}

pub type Columns = ([Datum; MAX_COLUMNS], [bool; MAX_COLUMNS]);

/// # Safety
/// `scan` is on an entry, and the caller has a guard.
unsafe fn deform(scan: pg_sys::IndexScanDesc) -> Columns {
    let (mut values, mut nulls) = ([Datum::null(); MAX_COLUMNS], [false; MAX_COLUMNS]);
    // SAFETY: the caller's promise, and no index has more columns than the arrays.
    unsafe {
        index_deform_tuple(
            (*scan).xs_itup,
            (*scan).xs_itupdesc,
            values.as_mut_ptr(),
            nulls.as_mut_ptr(),
        )
    };
    (values, nulls)
}

#[inline]
pub fn block_of(row: ItemPointerData) -> pg_sys::BlockNumber {
    u32::from(row.ip_blkid.bi_hi) << 16 | u32::from(row.ip_blkid.bi_lo)
}

fn test_key(key: &IndexKey<usize>) -> ScanKeyData {
    let null_test = |flag| {
        scan_key(key.column, pg_sys::SK_ISNULL | flag, 0, Oid::INVALID, Oid::INVALID, Oid::INVALID)
    };
    match key.test {
        Test::IsNull => null_test(pg_sys::SK_SEARCHNULL),
        Test::IsNotNull => null_test(pg_sys::SK_SEARCHNOTNULL),
        Test::Compare(how, _) => {
            let flags = if how.is_array { pg_sys::SK_SEARCHARRAY } else { 0 };
            let [value_type, collation, function] =
                [how.value_type, how.collation, how.function].map(Oid::from);
            scan_key(key.column, flags, how.strategy, value_type, collation, function)
        }
    }
}

fn scan_key(
    column: usize,
    flags: u32,
    strategy: u16,
    value_type: Oid,
    collation: Oid,
    function: Oid,
) -> ScanKeyData {
    let mut key = ScanKeyData::default();
    let (flags, column) = (flags as i32, column as i16 + 1);
    // SAFETY: this fills in a local, looking the function up in the catalog.
    unsafe {
        pg_sys::ScanKeyEntryInitialize(
            &mut key,
            flags,
            column,
            strategy,
            value_type,
            collation,
            function,
            Datum::null(),
        );
    }
    key
}
