//! Finds each value that an index has in a column before the key, within any range that the query gives.
//!
//! This is what makes a *skip scan*. On `(tenant, at)` it lists the tenants, and on `(hour, at)` the
//! hours of a period. Each value takes one descent of a second scan, which starts past the last.

use pgrx::pg_sys::{self, Datum, ScanKeyData};

use super::column_test::{ColumnTest, comparison_key, null_key};
use super::columns::Columns;
use super::index_scan::IndexScan;
use crate::pg::error::intact;
use crate::pg::planner::Direction;
use crate::pg::value::copy_datum;
use crate::pg::{compat, memory};

/// A nearest-first search goes through the values again for each rectangle, so the first are kept.
const MOST_KEPT: usize = 1024;

pub struct Skip {
    column: usize,
    /// The query's tests on the column, which every value that is found passes.
    pub tests: Vec<ColumnTest>,
    seeker: IndexScan,
    columns: Columns,
    /// The direction in which the values rise.
    upwards: Direction,
    equal: ScanKeyData,
    greater: ScanKeyData,
    by_value: bool,
    length: i16,
    /// The name of the earlier columns' values under which `kept` were found.
    prefix: Vec<u8>,
    kept: Vec<Datum>,
    has_kept_all: bool,
    /// How many values have been given since the restart, and the last of them.
    given: usize,
    last: Option<Datum>,
    owes_null: bool,
    /// Holds the copies of the values.
    memory: pg_sys::MemoryContext,
}

impl Skip {
    /// # Safety
    /// `index` is an open B-tree on `table` that is sorted by `column`, which the tests are on. Both
    /// stay open in `query` until [`Self::end`].
    pub unsafe fn new(
        table: pg_sys::Relation,
        index: pg_sys::Relation,
        query: *mut pg_sys::EState,
        column: usize,
        tests: Vec<ColumnTest>,
    ) -> Self {
        // SAFETY: the caller's promise. The executor frees the context with the query.
        unsafe {
            let options = *(*index).rd_indoption.add(column) as u32;
            let is_descending = options & pg_sys::INDOPTION_DESC != 0;
            let stored = compat::attribute((*index).rd_att, column);
            Self {
                column,
                tests,
                seeker: IndexScan::new(table, index, query),
                columns: Columns::new(index),
                upwards: if is_descending { Direction::Backward } else { Direction::Forward },
                equal: comparison_key(index, column, pg_sys::BTEqualStrategyNumber),
                greater: comparison_key(index, column, pg_sys::BTGreaterStrategyNumber),
                by_value: stored.attbyval,
                length: stored.attlen,
                prefix: Vec::new(),
                kept: Vec::new(),
                has_kept_all: false,
                given: 0,
                last: None,
                owes_null: false,
                memory: (*pg_sys::CreateExprContext(query)).ecxt_per_tuple_memory,
            }
        }
    }

    /// The type whose values its keys compare the column with.
    pub fn operand_type(&self) -> pg_sys::Oid {
        self.equal.sk_subtype
    }

    /// Drops the values that it has found. No key that it gave may be used again.
    pub fn forget(&mut self) {
        self.kept.clear();
        (self.has_kept_all, self.given, self.last) = (false, 0, None);
        // SAFETY: the context holds only the copies, and every scan is started again before it reads.
        unsafe { memory::reset(self.memory) };
    }

    /// Goes back to the first value under the earlier columns' values, which `prefix` names.
    pub fn restart(&mut self, prefix: &[u8]) {
        if self.prefix != prefix {
            prefix.clone_into(&mut self.prefix);
            self.forget();
        }
        self.set_last(None);
        (self.given, self.owes_null) = (0, self.tests.is_empty());
    }

    /// The key for the next value. NULL comes first, unless a test rules it out.
    ///
    /// # Safety
    /// `earlier` has a key for each earlier column, and they and the tests have their values.
    pub unsafe fn next(&mut self, earlier: &[ScanKeyData]) -> Option<ScanKeyData> {
        if std::mem::take(&mut self.owes_null) {
            return Some(null_key(self.column, pg_sys::SK_SEARCHNULL));
        }
        let is_at_end_of_kept = self.given == self.kept.len();
        let value = match self.kept.get(self.given) {
            Some(&value) => value,
            None if self.has_kept_all => return None,
            None => {
                // SAFETY: the caller's promise.
                let found = unsafe { self.find(earlier) };
                self.has_kept_all = found.is_none() && is_at_end_of_kept;
                self.kept.extend(found.filter(|_| self.given < MOST_KEPT));
                found?
            }
        };
        self.set_last(Some(value));
        self.given += 1;
        Some(ScanKeyData { sk_argument: value, ..self.equal })
    }

    fn set_last(&mut self, value: Option<Datum>) {
        let old = std::mem::replace(&mut self.last, value);
        if let Some(old) = old.filter(|_| self.given > MOST_KEPT && !self.by_value) {
            // SAFETY: this copy was not kept, and every scan is started again before it reads.
            unsafe { pg_sys::pfree(old.cast_mut_ptr()) };
        }
    }

    /// An end of the range that is itself a value of the column.
    fn end_of_range(&self, strategy: u32) -> Option<Datum> {
        let is_it = |key: &&ScanKeyData| {
            self.by_value
                && u32::from(key.sk_strategy) == strategy
                && key.sk_subtype == self.operand_type()
        };
        self.tests.iter().map(|test| &test.key).find(is_it).map(|key| key.sk_argument)
    }

    /// The least value above the last. The range's own ends need no descent, since a search under a
    /// value that the index lacks just finds nothing. So a period within one bin takes none.
    ///
    /// # Safety
    /// As for [`Self::next`].
    unsafe fn find(&mut self, earlier: &[ScanKeyData]) -> Option<Datum> {
        let from = match (self.last, self.end_of_range(pg_sys::BTGreaterEqualStrategyNumber)) {
            (Some(_), _) if self.last == self.end_of_range(pg_sys::BTLessEqualStrategyNumber) => {
                return None;
            }
            (Some(sk_argument), _) => ScanKeyData { sk_argument, ..self.greater },
            // SAFETY: the value has the column's type, and the closure owns nothing.
            (None, Some(least)) if unsafe { intact(|| self.passes(least)) } => return Some(least),
            (None, _) => null_key(self.column, pg_sys::SK_SEARCHNOTNULL),
        };
        let mut keys = [earlier, &[from]].concat();
        keys.extend(self.tests.iter().map(|test| test.key));
        // SAFETY: the keys are in column order and have values. The entry is copied before the seeker
        // moves, which it does to let go of the page.
        unsafe {
            self.seeker.start(&mut keys);
            let (_, entry) = self.seeker.reading(|scan| intact(|| scan.next(self.upwards)))?;
            self.columns.decode(entry, 0).expect("the B-tree has read this entry");
            let found = self.columns.get(self.column).expect("the key rules out a NULL");
            let copy =
                memory::in_context(self.memory, || copy_datum(found, self.by_value, self.length));
            self.seeker.start(&mut keys);
            Some(copy)
        }
    }

    /// # Safety
    /// As for [`ColumnTest::passes`].
    unsafe fn passes(&mut self, value: Datum) -> bool {
        // SAFETY: the caller's promise.
        self.tests.iter_mut().all(|test| unsafe { test.passes(Some(value)) })
    }

    pub fn end(self) {
        self.seeker.end();
    }
}
