//! Steps through the groups of a B-tree: the values that a query allows in the columns before the key.
//!
//! With an index on `(tenant, at)`, the region is searched once for each tenant. The tenants come from
//! `tenant = $1`, from a list, or, if the query names none, from the index itself. That last is a
//! *skip scan*.

use pgrx::pg_sys::{self, Datum, ScanKeyData};

use super::column_test::{ColumnTest, comparison_key, null_key};
use super::columns::Columns;
use super::index_scan::IndexScan;
use crate::pg::error::{check_for_interrupts, intact};
use crate::pg::planner::Direction;
use crate::pg::value::copy_datum;
use crate::pg::{compat, memory};

pub struct Groups {
    /// One for each column before the key.
    columns: Vec<Values>,
    /// The keys that find the current group.
    pub(super) keys: Vec<ScanKeyData>,
}

enum Values {
    Pinned { test: Box<ColumnTest>, next: usize },
    Skipped(Box<Skip>),
}

impl Groups {
    /// Takes the test that best pins each column out of `tests`.
    ///
    /// # Safety
    /// `index` is an open B-tree on `table`, and both stay open in `query` until [`Self::end`].
    ///
    /// # Panics
    /// If a column between the first and the key has no such test.
    pub(super) unsafe fn take(
        tests: &mut Vec<ColumnTest>,
        key_column: usize,
        table: pg_sys::Relation,
        index: pg_sys::Relation,
        query: *mut pg_sys::EState,
    ) -> Self {
        let values = |column| {
            let pinning =
                (0..tests.len()).filter(|&i| tests[i].column() == column && tests[i].pins());
            match pinning.min_by_key(|&i| tests[i].is_list()) {
                Some(best) => Values::Pinned { test: Box::new(tests.remove(best)), next: 0 },
                None if column == 0 => {
                    // SAFETY: the caller's promise.
                    Values::Skipped(Box::new(unsafe { Skip::new(table, index, query) }))
                }
                None => panic!("only the first column can be skipped"),
            }
        };
        Self { columns: (0..key_column).map(values).collect(), keys: Vec::new() }
    }

    pub(super) fn tests(&mut self) -> impl Iterator<Item = &mut ColumnTest> {
        self.columns.iter_mut().filter_map(|values| match values {
            Values::Pinned { test, .. } => Some(&mut **test),
            Values::Skipped(_) => None,
        })
    }

    /// The tests must have their values. A key of an earlier group must not be used again.
    pub(super) fn first(&mut self) -> bool {
        self.keys.clear();
        self.start_later_columns()
    }

    /// Counts like an odometer: the last column that has another value takes it.
    pub(super) fn next(&mut self) -> bool {
        while self.keys.pop().is_some() {
            check_for_interrupts();
            let key = match &mut self.columns[self.keys.len()] {
                Values::Pinned { test, next } => test.nth_key(std::mem::replace(next, *next + 1)),
                Values::Skipped(skip) => skip.next(),
            };
            if let Some(key) = key {
                self.keys.push(key);
                return self.start_later_columns();
            }
        }
        false
    }

    /// Gives each column that has no key its first value. False if a list is empty.
    fn start_later_columns(&mut self) -> bool {
        self.columns[self.keys.len()..].iter_mut().all(|values| {
            let first = match values {
                Values::Pinned { test, next } => {
                    *next = 1;
                    test.nth_key(0)
                }
                Values::Skipped(skip) => Some(skip.first()),
            };
            first.map(|key| self.keys.push(key)).is_some()
        })
    }

    pub(super) fn end(self) {
        for values in self.columns {
            if let Values::Skipped(skip) = values {
                skip.seeker.end();
            }
        }
    }
}

/// Finds each value of the first column in turn.
struct Skip {
    /// A second scan of the index, which is always ready to find the next value.
    seeker: IndexScan,
    columns: Columns,
    /// The direction in which the values rise.
    upwards: Direction,
    equal: ScanKeyData,
    greater: ScanKeyData,
    /// A copy of the last value found, which both scans' keys may point to.
    value: Option<Datum>,
    memory: pg_sys::MemoryContext,
}

impl Skip {
    /// # Safety
    /// As for [`Groups::take`].
    unsafe fn new(
        table: pg_sys::Relation,
        index: pg_sys::Relation,
        query: *mut pg_sys::EState,
    ) -> Self {
        // SAFETY: the caller's promise, and an index has at least one column.
        unsafe {
            let is_descending = *(*index).rd_indoption as u32 & pg_sys::INDOPTION_DESC != 0;
            Self {
                seeker: IndexScan::new(table, index, query),
                columns: Columns::new(index),
                upwards: if is_descending { Direction::Backward } else { Direction::Forward },
                equal: comparison_key(index, 0, pg_sys::BTEqualStrategyNumber),
                greater: comparison_key(index, 0, pg_sys::BTGreaterStrategyNumber),
                value: None,
                memory: (*query).es_query_cxt,
            }
        }
    }

    /// Starts again, and gives the key for the first value, which is NULL.
    fn first(&mut self) -> ScanKeyData {
        // SAFETY: the key is on the first column, and has no value.
        unsafe { self.seeker.start(&mut [null_key(0, pg_sys::SK_SEARCHNOTNULL)]) };
        null_key(0, pg_sys::SK_SEARCHNULL)
    }

    fn next(&mut self) -> Option<ScanKeyData> {
        // SAFETY: `first` has started the seeker. The old copy is freed only after the seeker has let
        // go of it, and the other scan is started again before it reads.
        unsafe {
            let (_, entry) = self.seeker.reading(|scan| intact(|| scan.next(self.upwards)))?;
            self.columns.decode(entry, 0).expect("the B-tree has read this entry");
            let found = self.columns.get(0).expect("the key rules out a NULL");
            let column = compat::attribute((*self.seeker.descriptor()).xs_itupdesc, 0);
            let (by_value, length) = (column.attbyval, column.attlen);
            let sk_argument =
                memory::in_context(self.memory, || copy_datum(found, by_value, length));
            self.seeker.start(&mut [ScanKeyData { sk_argument, ..self.greater }]);
            if let Some(old) = self.value.replace(sk_argument).filter(|_| !by_value) {
                pg_sys::pfree(old.cast_mut_ptr());
            }
            Some(ScanKeyData { sk_argument, ..self.equal })
        }
    }
}
