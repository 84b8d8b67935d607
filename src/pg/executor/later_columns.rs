//! Tests on the index columns that follow the key, such as `seen` in an index on `(at, seen)`.
//!
//! The B-tree makes these tests fastest, but doesn't say how many entries failed them. So under
//! `EXPLAIN ANALYZE` they are made here instead, as they always are for the leaf reader.

use pgrx::pg_sys::{self, Datum, ScanKeyData};

use crate::pg::ffi::{FunctionCall2Coll, index_deform_tuple};
use crate::pg::value::elements;

const MAX_COLUMNS: usize = pg_sys::INDEX_MAX_KEYS as usize;

/// All the columns of one index entry. Values that are passed by reference point into the entry.
#[derive(Clone, Copy)]
pub struct Columns {
    pub values: [Datum; MAX_COLUMNS],
    pub nulls: [bool; MAX_COLUMNS],
}

impl Columns {
    pub fn empty() -> Self {
        Self { values: [Datum::null(); MAX_COLUMNS], nulls: [true; MAX_COLUMNS] }
    }

    /// # Safety
    /// `scan` is on an entry, and the call is under `intact`.
    pub unsafe fn of(scan: pg_sys::IndexScanDesc) -> Self {
        let Self { mut values, mut nulls } = Self::empty();
        // SAFETY: the caller's promise, and no index has more columns than the arrays.
        unsafe {
            index_deform_tuple(
                (*scan).xs_itup,
                (*scan).xs_itupdesc,
                values.as_mut_ptr(),
                nulls.as_mut_ptr(),
            )
        };
        Self { values, nulls }
    }
}

/// Each test with the values that may pass it: one, or the elements of a list.
pub struct LaterColumns(Vec<(ScanKeyData, Vec<Datum>)>);

impl LaterColumns {
    pub fn new(keys: Vec<ScanKeyData>) -> Self {
        Self(keys.into_iter().map(|key| (key, Vec::new())).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_list(&self) -> bool {
        self.0.iter().any(|(key, _)| key.sk_flags as u32 & pg_sys::SK_SEARCHARRAY != 0)
    }

    /// # Safety
    /// `value` has the type of test number `test`, and lasts until it is replaced.
    pub unsafe fn set_value(&mut self, test: usize, value: Datum) {
        let (key, values) = &mut self.0[test];
        let is_list = key.sk_flags as u32 & pg_sys::SK_SEARCHARRAY != 0;
        // SAFETY: the caller's promise.
        *values = if is_list { unsafe { elements(value) } } else { vec![value] };
    }

    /// # Safety
    /// The columns are those of an entry of the index, and the call is under `intact`.
    pub unsafe fn pass(&mut self, Columns { values: columns, nulls }: &Columns) -> bool {
        self.0.iter_mut().all(|(key, values)| {
            let (column, flags) = (key.sk_attno as usize - 1, key.sk_flags as u32);
            if nulls[column] || flags & pg_sys::SK_ISNULL != 0 {
                return nulls[column] == (flags & pg_sys::SK_SEARCHNULL != 0);
            }
            values.iter().any(|&value| {
                let (function, collation) = (&raw mut key.sk_func, key.sk_collation);
                // SAFETY: the function compares this column with such a value.
                unsafe {
                    FunctionCall2Coll(function, collation, columns[column], value).value() != 0
                }
            })
        })
    }
}
