//! Reads ranges of keys from a B-tree.

use std::ptr::null_mut;

use geoprefix_core::nearest::KeySource;
use geoprefix_core::{Key, KeyRange};
use pgrx::pg_sys::{self, Datum, ItemPointerData, Oid, ScanDirection, ScanKeyData};

use super::plan::{IndexKey, Method, Test};
use crate::compat;
use crate::error::check_for_interrupts;
use crate::types::Stored;

/// Flags in an index tuple's `t_info`.
const HAS_NULLS: u16 = 0x8000;
const MAX_COLUMNS: usize = pg_sys::INDEX_MAX_KEYS as usize;

pub struct IndexCursor {
    scan: pg_sys::IndexScanDesc,
    /// In column order, as the B-tree wants. Two of them bound the range.
    keys: Vec<ScanKeyData>,
    range_at: usize,
    key_column: usize,
    descending: bool,
    pub ranges: u64,
    pub candidates: u64,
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
            keys.splice(range_at..range_at, bounds.map(bound));
            let scan = compat::begin_index_scan(table, index, snapshot, keys.len() as i32);
            (*scan).xs_want_itup = true;
            let descending = method.descending;
            Self { scan, keys, range_at, key_column, descending, ranges: 0, candidates: 0 }
        }
    }

    /// # Safety
    /// `value` has the type of test number `test`, and lasts until it is replaced.
    pub unsafe fn set_value(&mut self, test: usize, value: Datum) {
        self.keys[if test < self.range_at { test } else { test + 2 }].sk_argument = value;
    }

    pub fn open_range(&mut self, range: KeyRange) {
        self.keys[self.range_at].sk_argument = range.lo.into_datum();
        self.keys[self.range_at + 1].sk_argument = range.hi.into_datum();
        self.restart();
    }

    /// Moves to the entries whose key is NULL.
    pub fn open_nulls(&mut self) {
        let at = self.range_at..self.range_at + 2;
        let is_null = test_key(&IndexKey { column: self.key_column, test: Test::IsNull });
        let bounds: Vec<_> = self.keys.splice(at.clone(), [is_null; 2]).collect();
        self.restart();
        self.keys[at].copy_from_slice(&bounds);
    }

    fn restart(&mut self) {
        self.ranges += 1;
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

    /// Moves to the next entry, up or down the curve. Something must be open and not yet used up.
    #[inline]
    pub fn advance(&mut self, ascending: bool) -> bool {
        check_for_interrupts();
        let direction = if ascending == self.descending {
            ScanDirection::BackwardScanDirection
        } else {
            ScanDirection::ForwardScanDirection
        };
        // SAFETY: the scan has been given keys by `restart`.
        let found = !unsafe { pg_sys::index_getnext_tid(self.scan, direction) }.is_null();
        self.candidates += u64::from(found);
        found
    }

    /// Moves to the next entry of a range, and gives its key.
    #[inline]
    pub fn next_key(&mut self, ascending: bool) -> Option<Key> {
        // SAFETY: there is a current entry, and within a range its key is not NULL. With no NULLs,
        // the first column lies right after the header, whose size is a multiple of the alignment.
        self.advance(ascending).then(|| unsafe {
            let tuple = (*self.scan).xs_itup;
            Key::from_datum(if self.key_column == 0 && (*tuple).t_info & HAS_NULLS == 0 {
                *tuple.add(1).cast::<Datum>()
            } else {
                self.columns().0[self.key_column]
            })
        })
    }

    /// The values and NULL flags of all columns. They point into the entry.
    ///
    /// # Safety
    /// The last move found an entry.
    pub unsafe fn columns(&self) -> ([Datum; MAX_COLUMNS], [bool; MAX_COLUMNS]) {
        let (mut values, mut nulls) = ([Datum::null(); MAX_COLUMNS], [false; MAX_COLUMNS]);
        // SAFETY: the caller's promise, and no index has more columns than the arrays.
        unsafe {
            let scan = &*self.scan;
            pg_sys::index_deform_tuple(
                scan.xs_itup,
                scan.xs_itupdesc,
                values.as_mut_ptr(),
                nulls.as_mut_ptr(),
            );
        }
        (values, nulls)
    }

    /// Where the last entry found points.
    #[inline]
    pub fn row(&self) -> ItemPointerData {
        // SAFETY: the scan is valid, and this is plain data.
        unsafe { (*self.scan).xs_heaptid }
    }

    pub fn as_ptr(&self) -> pg_sys::IndexScanDesc {
        self.scan
    }

    pub fn end(self) {
        // SAFETY: the scan is valid, and taking `self` prevents a second end.
        unsafe { pg_sys::index_endscan(self.scan) }
    }
}

impl KeySource for IndexCursor {
    type Row = ItemPointerData;

    fn open(&mut self, range: KeyRange) {
        self.open_range(range);
    }

    fn next(&mut self) -> Option<(Key, Self::Row)> {
        Some((self.next_key(true)?, self.row()))
    }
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
