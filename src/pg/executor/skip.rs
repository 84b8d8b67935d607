//! Steps through the values of a B-tree's first column, for a query that doesn't give one.
//!
//! With an index on `(tenant, at)`, each range of `at` is then searched once for each tenant.

use pgrx::pg_sys::{self, Datum, ScanKeyData};

use super::index_scan::IndexScan;
use super::later_columns::Columns;
use super::scan_keys;
use crate::pg::error::intact;
use crate::pg::planner::Direction;
use crate::pg::{compat, memory};

pub struct Skip {
    /// A second scan of the index, which is always ready to find the next value.
    seeker: IndexScan,
    /// The direction in which the values rise.
    upwards: Direction,
    equal: ScanKeyData,
    greater: ScanKeyData,
    /// A copy of the last value found, which both scans' keys may point to.
    value: Option<Datum>,
    query: *mut pg_sys::EState,
}

impl Skip {
    /// # Safety
    /// `index` is an open B-tree on `table`, and both stay open in `query` until [`Self::end`].
    pub unsafe fn begin(
        table: pg_sys::Relation,
        index: pg_sys::Relation,
        query: *mut pg_sys::EState,
    ) -> Self {
        // SAFETY: the caller's promise, and an index has at least one column.
        unsafe {
            let is_descending = *(*index).rd_indoption as u32 & pg_sys::INDOPTION_DESC != 0;
            Self {
                seeker: IndexScan::new(table, index, query),
                upwards: if is_descending { Direction::Backward } else { Direction::Forward },
                equal: scan_keys::comparison(index, 0, pg_sys::BTEqualStrategyNumber),
                greater: scan_keys::comparison(index, 0, pg_sys::BTGreaterStrategyNumber),
                value: None,
                query,
            }
        }
    }

    /// Starts again, and gives the test for the first value, which is NULL.
    pub fn first(&mut self) -> ScanKeyData {
        self.seek(scan_keys::null_test(0, pg_sys::SK_SEARCHNOTNULL));
        scan_keys::null_test(0, pg_sys::SK_SEARCHNULL)
    }

    /// The test for the next value. If there is one, the test before it must not be used again.
    pub fn next(&mut self) -> Option<ScanKeyData> {
        let seeker = self.seeker.descriptor();
        assert!(!seeker.is_null(), "the first value comes first");
        // SAFETY: the seeker has a key, and is on an entry when that is read. The key rules out a
        // NULL. The old copy is freed only after the seeker has let go of it.
        unsafe {
            let step = || pg_sys::index_getnext_tid(seeker, self.upwards.to_pg());
            if memory::in_context(self.seeker.memory(), step).is_null() {
                return None;
            }
            let column = compat::attribute((*seeker).xs_itupdesc, 0);
            let (by_value, length) = (column.attbyval, column.attlen);
            let found = intact(|| Columns::of(seeker).values[0]);
            let sk_argument = memory::in_context((*self.query).es_query_cxt, || {
                scan_keys::copy_datum(found, by_value, length)
            });
            self.seek(ScanKeyData { sk_argument, ..self.greater });
            if let Some(old) = self.value.replace(sk_argument).filter(|_| !by_value) {
                pg_sys::pfree(old.cast_mut_ptr());
            }
            Some(ScanKeyData { sk_argument, ..self.equal })
        }
    }

    fn seek(&mut self, key: ScanKeyData) {
        // SAFETY: the key is on the first column, and its value is kept until the next seek.
        unsafe { self.seeker.start(&mut [key]) }
    }

    pub fn end(self) {
        self.seeker.end();
    }
}
