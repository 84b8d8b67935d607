//! A query's test on one column of a B-tree, such as `tenant = $1` or `kind IN (…)`.

use geoprefix_core::interrupt;
use pgrx::pg_sys::{self, Datum, FmgrInfo, Oid, ScanKeyData};

use super::arguments::Values;
use crate::pg::planner::{Check, ScanKey};
use crate::pg::time_bin::BinBound;
use crate::pg::value::{copy_datum, elements};
use crate::pg::{catalog, ffi};

pub struct ColumnTest {
    /// The test as a B-tree takes it. For a list, its argument is the whole array.
    pub(super) key: ScanKeyData,
    /// The position and the type of the scan's argument that gives the value, if there is one.
    argument: Option<(usize, Oid)>,
    list: Option<List>,
    /// Set if the column is a bin of the time that the argument bounds.
    bin: Option<BinBound<usize>>,
}

/// The array of `column = ANY (array)`.
struct List {
    /// In order, with no NULL and no value twice.
    values: Vec<Datum>,
    /// The operator class's comparison of two values, and that of the column with a value.
    among_values: FmgrInfo,
    with_column: FmgrInfo,
}

impl ColumnTest {
    /// # Safety
    /// `index` is the open B-tree that the key was planned for.
    pub(super) unsafe fn new(index: pg_sys::Relation, planned: &ScanKey<usize>) -> Self {
        let column = planned.column();
        let of_null =
            |wanted| Self { key: null_key(column, wanted), argument: None, list: None, bin: None };
        let (how, position, bin) = match &planned.check {
            Check::IsNull => return of_null(pg_sys::SK_SEARCHNULL),
            Check::IsNotNull => return of_null(pg_sys::SK_SEARCHNOTNULL),
            Check::Compare(how, position, bin) => (how, *position, bin.clone()),
        };
        // SAFETY: the caller's promise. The planner has checked that a list has both functions.
        let list = how.is_list.then(|| unsafe {
            let [family, stored] =
                [(*index).rd_opfamily, (*index).rd_opcintype].map(|a| *a.add(column));
            let [among_values, with_column] = [how.operand_type, stored].map(|left| {
                let mut function = FmgrInfo::default();
                pg_sys::fmgr_info(
                    catalog::order_function(family, left, how.operand_type),
                    &mut function,
                );
                function
            });
            List { values: Vec::new(), among_values, with_column }
        });
        let flags = if how.is_list { pg_sys::SK_SEARCHARRAY } else { 0 };
        let key =
            new_key(column, flags, how.strategy, how.operand_type, how.collation, how.function);
        Self { key, argument: Some((position, how.value_type)), list, bin }
    }

    pub(super) fn column(&self) -> usize {
        self.key.sk_attno as usize - 1
    }

    /// Whether it leaves one value of the column, or a list of them.
    pub(super) fn pins(&self) -> bool {
        u32::from(self.key.sk_strategy) == pg_sys::BTEqualStrategyNumber
            || self.key.sk_flags as u32 & pg_sys::SK_SEARCHNULL != 0
    }

    pub(super) fn is_list(&self) -> bool {
        self.list.is_some()
    }

    /// The type of the values that its keys have.
    pub(super) fn value_type(&self) -> Option<Oid> {
        let (_, given) = self.argument?;
        // SAFETY: a look-up by OID.
        Some(if self.is_list() { unsafe { pg_sys::get_element_type(given) } } else { given })
    }

    /// For a test that [pins](Self::pins) its column, the key that finds one of its values.
    pub(super) fn nth_key(&self, number: usize) -> Option<ScanKeyData> {
        let Some(list) = &self.list else { return (number == 0).then_some(self.key) };
        Some(ScanKeyData { sk_flags: 0, sk_argument: *list.values.get(number)?, ..self.key })
    }

    /// Copies its value to the current memory context, since the original may point into an outer
    /// row. False if the value is NULL.
    ///
    /// # Safety
    /// The context lasts until the next call, or until the test is no longer used.
    pub(super) unsafe fn set_value(&mut self, values: &Values) -> bool {
        let Some((position, value_type)) = self.argument else { return true };
        let Some(value) = values.get(position) else { return false };
        assert_eq!(value.of_type.oid, value_type, "a scan key's value has the wrong type");
        if let Some(bin) = &self.bin {
            let constant = |&position: &usize| values.get(position).expect("the planner saw it");
            self.key.sk_argument = bin.bin_of(value, constant);
            return true;
        }
        let (mut length, mut by_value, collation) = (0, false, self.key.sk_collation);
        // SAFETY: the value has the type that is looked up. A list's is an array of what the
        // function compares.
        unsafe {
            pg_sys::get_typlenbyval(value_type, &mut length, &mut by_value);
            self.key.sk_argument = copy_datum(value.datum, by_value, length);
            if let Some(List { values, among_values, .. }) = &mut self.list {
                let mut order = |a: &Datum, b: &Datum| {
                    (pg_sys::FunctionCall2Coll(among_values, collation, *a, *b).value() as i32)
                        .cmp(&0)
                };
                *values = elements(self.key.sk_argument);
                interrupt::sort_by(values, &mut order);
                values.dedup_by(|a, b| order(a, b).is_eq());
            }
        }
        true
    }

    /// # Safety
    /// `stored` is a value of its column or NULL, the test has its value, and the call is under `intact`.
    #[inline]
    pub(super) unsafe fn passes(&mut self, stored: Option<Datum>) -> bool {
        let flags = self.key.sk_flags as u32;
        let Some(stored) = stored.filter(|_| flags & pg_sys::SK_ISNULL == 0) else {
            return stored.is_none() == (flags & pg_sys::SK_SEARCHNULL != 0);
        };
        let collation = self.key.sk_collation;
        // SAFETY: each function compares this column with such a value.
        let call = |function, value| unsafe {
            ffi::FunctionCall2Coll(function, collation, stored, value).value()
        };
        match &mut self.list {
            Some(List { values, with_column, .. }) => {
                values.binary_search_by(|&value| 0.cmp(&(call(with_column, value) as i32))).is_ok()
            }
            None => call(&mut self.key.sk_func, self.key.sk_argument) != 0,
        }
    }
}

/// `wanted` is `SK_SEARCHNULL` or `SK_SEARCHNOTNULL`.
pub fn null_key(column: usize, wanted: u32) -> ScanKeyData {
    new_key(column, pg_sys::SK_ISNULL | wanted, 0, Oid::INVALID, Oid::INVALID, Oid::INVALID)
}

/// A key that compares a column with a value of its own type, with no value yet.
///
/// # Safety
/// `index` is an open B-tree that is sorted by this column.
pub unsafe fn comparison_key(index: pg_sys::Relation, column: usize, strategy: u32) -> ScanKeyData {
    // SAFETY: the caller's promise.
    let [family, of_type, collation] = unsafe {
        [(*index).rd_opfamily, (*index).rd_opcintype, (*index).rd_indcollation]
            .map(|oids| *oids.add(column))
    };
    let operator = catalog::family_operator(family, of_type, of_type, strategy);
    let function = catalog::operator_function(operator.expect("a B-tree has every comparison"));
    new_key(column, 0, strategy as u16, of_type, collation, function)
}

fn new_key(
    column: usize,
    flags: u32,
    strategy: u16,
    right: Oid,
    collation: Oid,
    function: Oid,
) -> ScanKeyData {
    let (mut key, none) = (ScanKeyData::default(), Datum::null());
    let (flags, column) = (flags as i32, column as i16 + 1);
    // SAFETY: this fills in a local, looking the function up in the catalog.
    unsafe {
        pg_sys::ScanKeyEntryInitialize(
            &mut key, flags, column, strategy, right, collation, function, none,
        )
    };
    key
}
