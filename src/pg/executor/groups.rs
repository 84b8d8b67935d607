//! Goes through the groups of entries that agree in the columns before the key.
//!
//! With an index on `(tenant, at)`, the region is searched once for each tenant. The tenants come from
//! `tenant = $1`, from a list, or else from the index itself, by a [skip](super::skip).

use std::cmp::Ordering;

use geoprefix_core::search::btree::{ColumnLayout, Group};
use pgrx::pg_sys::{self, FmgrInfo, Oid, ScanKeyData};

use super::column_test::ColumnTest;
use super::columns::{datum_of, layout};
use super::skip::Skip;
use crate::pg::error::{check_for_interrupts, intact};
use crate::pg::{catalog, compat, ffi};

pub struct Groups {
    /// One for each column before the key.
    columns: Vec<Column>,
    layouts: Vec<ColumnLayout>,
    /// The keys that find the current group.
    pub(super) keys: Vec<ScanKeyData>,
    /// The bytes of their values, end to end.
    name: Vec<u8>,
    /// Some column has a list or a skip.
    pub(super) are_many: bool,
}

struct Column {
    values: Values,
    /// The operator class's comparison of the column with a key's value. It is null if there is none.
    order: *mut FmgrInfo,
    collation: Oid,
    /// Its `DESC` and `NULLS FIRST` flags.
    options: u32,
    is_by_value: bool,
    /// The length of a key's value, as `pg_type` gives it. `None` if it is passed by value.
    value_length: Option<i16>,
    /// Where its part of the name starts.
    name_start: usize,
}

enum Values {
    Pinned { test: Box<ColumnTest>, next: usize },
    Skipped(Box<Skip>),
}

impl Groups {
    /// Takes the test that best pins each column out of `tests`, or all its tests if none does.
    ///
    /// # Safety
    /// `index` is an open B-tree on `table`, and both stay open in `query` until [`Self::end`].
    pub(super) unsafe fn take(
        tests: &mut Vec<ColumnTest>,
        key_column: usize,
        table: pg_sys::Relation,
        index: pg_sys::Relation,
        query: *mut pg_sys::EState,
    ) -> Self {
        let column = |column| {
            let pinning =
                (0..tests.len()).filter(|&i| tests[i].column() == column && tests[i].pins());
            let values = match pinning.min_by_key(|&i| tests[i].is_list()) {
                Some(best) => Values::Pinned { test: Box::new(tests.remove(best)), next: 0 },
                None => {
                    let own = tests.extract_if(.., |test| test.column() == column).collect();
                    // SAFETY: the caller's promise.
                    Values::Skipped(Box::new(unsafe {
                        Skip::new(table, index, query, column, own)
                    }))
                }
            };
            // SAFETY: the caller's promise.
            unsafe { Column::new(index, column, values) }
        };
        let columns: Vec<_> = (0..key_column).map(column).collect();
        let has_one_value = |column: &Column| matches!(&column.values, Values::Pinned { test, .. } if !test.is_list());
        // SAFETY: the index is open.
        let layouts =
            (0..key_column).map(|i| layout(unsafe { compat::attribute((*index).rd_att, i) }));
        Self {
            are_many: !columns.iter().all(has_one_value),
            columns,
            layouts: layouts.collect(),
            keys: Vec::new(),
            name: Vec::new(),
        }
    }

    /// Whether [`Group::compare`] can be called.
    pub(super) fn are_comparable(&self) -> bool {
        self.columns.iter().all(|column| !column.order.is_null())
    }

    /// Leaves the current group, and gives the tests that need new values.
    pub(super) fn reset(&mut self) -> impl Iterator<Item = &mut ColumnTest> {
        self.keys.clear();
        self.columns.iter_mut().flat_map(|column| match &mut column.values {
            Values::Pinned { test, .. } => std::slice::from_mut(&mut **test),
            Values::Skipped(skip) => {
                if !skip.tests.is_empty() {
                    skip.forget();
                }
                &mut skip.tests[..]
            }
        })
    }

    /// The tests must have their values. A key of an earlier group must not be used again.
    #[inline]
    pub(super) fn first(&mut self) -> bool {
        if !self.are_many && self.keys.len() == self.columns.len() {
            return true;
        }
        self.keys.clear();
        self.name.clear();
        self.columns[0].restart(&self.name);
        self.advance()
    }

    #[inline]
    pub(super) fn next(&mut self) -> bool {
        self.are_many && self.keys.pop().is_some() && self.advance()
    }

    /// Counts like an odometer. The first column that has no key takes its next value, and if it has
    /// none, the one before it does.
    fn advance(&mut self) -> bool {
        loop {
            check_for_interrupts();
            let column = &mut self.columns[self.keys.len()];
            let key = match &mut column.values {
                Values::Pinned { test, next } => test.nth_key(std::mem::replace(next, *next + 1)),
                // SAFETY: these are the keys of the earlier columns, and all have their values.
                Values::Skipped(skip) => unsafe { skip.next(&self.keys) },
            };
            let Some(key) = key else {
                match self.keys.pop() {
                    Some(_) => continue,
                    None => return false,
                }
            };
            column.write_name(&key, &mut self.name);
            self.keys.push(key);
            match self.columns.get_mut(self.keys.len()) {
                Some(later) => later.restart(&self.name),
                None => return true,
            }
        }
    }

    pub(super) fn end(self) {
        for column in self.columns {
            if let Values::Skipped(skip) = column.values {
                skip.end();
            }
        }
    }
}

impl Column {
    /// # Safety
    /// `index` is an open B-tree that is sorted by this column, and the query's memory is current.
    unsafe fn new(index: pg_sys::Relation, number: usize, values: Values) -> Self {
        // SAFETY: the caller's promise. The index's own functions last as long as it is open.
        unsafe {
            let [family, own_type, collation] =
                [(*index).rd_opfamily, (*index).rd_opcintype, (*index).rd_indcollation]
                    .map(|oids| *oids.add(number));
            let stored = compat::attribute((*index).rd_att, number);
            let (mut length, mut by_value) = (stored.attlen, stored.attbyval);
            let mut operand_type = own_type;
            if let Values::Pinned { test, .. } = &values
                && let Some(value_type) = test.value_type()
            {
                pg_sys::get_typlenbyval(value_type, &mut length, &mut by_value);
                operand_type = test.key.sk_subtype;
            }
            let order = if operand_type == own_type {
                pg_sys::index_getprocinfo(index, number as i16 + 1, catalog::ORDER_FUNCTION as u16)
            } else {
                match catalog::order_function(family, own_type, operand_type) {
                    Oid::INVALID => std::ptr::null_mut(),
                    function => {
                        let order = crate::pg::memory::array(&[FmgrInfo::default()]);
                        pg_sys::fmgr_info(function, order);
                        order
                    }
                }
            };
            Self {
                values,
                order,
                collation,
                options: *(*index).rd_indoption.add(number) as u32,
                is_by_value: stored.attbyval,
                value_length: (!by_value).then_some(length),
                name_start: 0,
            }
        }
    }

    /// Goes back to its first value. `name` is that of the earlier columns' values.
    fn restart(&mut self, name: &[u8]) {
        self.name_start = name.len();
        match &mut self.values {
            Values::Pinned { next, .. } => *next = 0,
            Values::Skipped(skip) => skip.restart(name),
        }
    }

    /// Puts a key's value in its part of the name. Each kind of value tells where it ends.
    fn write_name(&self, key: &ScanKeyData, name: &mut Vec<u8>) {
        name.truncate(self.name_start);
        name.push(is_for_null(key).into());
        match self.value_length {
            _ if is_for_null(key) => {}
            None => name.extend(key.sk_argument.value().to_ne_bytes()),
            // SAFETY: the key has a value of this length. The closure owns nothing.
            Some(length) => name.extend(unsafe {
                let size = intact(|| ffi::datumGetSize(key.sk_argument, false, length.into()));
                std::slice::from_raw_parts(key.sk_argument.cast_mut_ptr::<u8>(), size)
            }),
        }
    }
}

fn is_for_null(key: &ScanKeyData) -> bool {
    key.sk_flags as u32 & pg_sys::SK_ISNULL != 0
}

impl Group for Groups {
    #[inline]
    fn layouts(&self) -> &[ColumnLayout] {
        &self.layouts
    }

    #[inline]
    fn name(&self) -> &[u8] {
        &self.name
    }

    #[inline]
    fn compare(&self, column: usize, value: Option<&[u8]>) -> Ordering {
        let (Column { order, collation, options, is_by_value, .. }, key) =
            (&self.columns[column], &self.keys[column]);
        let (ascending, reversed_by) = match value {
            Some(value) if !is_for_null(key) => {
                assert!(!order.is_null());
                let stored = datum_of(value, *is_by_value);
                // SAFETY: the function compares this column with the key's value. The reader has
                // checked that the column is whole and aligned. The closure owns nothing.
                let sign = unsafe {
                    intact(|| ffi::FunctionCall2Coll(*order, *collation, stored, key.sk_argument))
                };
                ((sign.value() as i32).cmp(&0), pg_sys::INDOPTION_DESC)
            }
            _ => (value.is_none().cmp(&is_for_null(key)), pg_sys::INDOPTION_NULLS_FIRST),
        };
        if options & reversed_by == 0 { ascending } else { ascending.reverse() }
    }
}
