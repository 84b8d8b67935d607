//! Builds the `ScanKeyData` that a B-tree takes, and gives them their values.

use pgrx::pg_sys::{self, Datum, Oid, ScanKeyData};

use crate::pg::planner::{ColumnTest, ScanKey};
use crate::pg::value::Value;
use crate::pg::{catalog, memory};

/// A key for a planned test, with no value yet.
pub fn for_test(key: &ScanKey<usize>) -> ScanKeyData {
    match key.test {
        ColumnTest::IsNull | ColumnTest::EachValue => null_test(key.column, pg_sys::SK_SEARCHNULL),
        ColumnTest::IsNotNull => null_test(key.column, pg_sys::SK_SEARCHNOTNULL),
        ColumnTest::Compare(how, _) => {
            let flags = if how.is_list { pg_sys::SK_SEARCHARRAY } else { 0 };
            new(key.column, flags, how.strategy, how.operand_type, how.collation, how.function)
        }
    }
}

pub fn null_test(column: usize, wanted: u32) -> ScanKeyData {
    new(column, pg_sys::SK_ISNULL | wanted, 0, Oid::INVALID, Oid::INVALID, Oid::INVALID)
}

/// A key that compares a column with a value of its own type, with no value yet.
///
/// # Safety
/// `index` is an open B-tree that is sorted by this column.
pub unsafe fn comparison(index: pg_sys::Relation, column: usize, strategy: u32) -> ScanKeyData {
    // SAFETY: the caller's promise.
    let [family, of_type, collation] = unsafe {
        [(*index).rd_opfamily, (*index).rd_opcintype, (*index).rd_indcollation]
            .map(|oids| *oids.add(column))
    };
    let operator = catalog::family_operator(family, of_type, of_type, strategy);
    let function = catalog::operator_function(operator.expect("a B-tree has every comparison"));
    new(column, 0, strategy as u16, of_type, collation, function)
}

fn new(
    column: usize,
    flags: u32,
    strategy: u16,
    operand_type: Oid,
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
            operand_type,
            collation,
            function,
            Datum::null(),
        );
    }
    key
}

/// How to make a copy of one key's value that outlasts the outer row that it may point into.
pub struct ValueCopier {
    pub argument: usize,
    value_type: Oid,
    length: i16,
    by_value: bool,
}

impl ValueCopier {
    /// `None` if the test has no value.
    pub fn new(key: &ScanKey<usize>) -> Option<Self> {
        let ColumnTest::Compare(how, argument) = key.test else { return None };
        let mut copier = Self { argument, value_type: how.value_type, length: 0, by_value: false };
        // SAFETY: a look-up that writes to locals.
        unsafe {
            pg_sys::get_typlenbyval(how.value_type, &mut copier.length, &mut copier.by_value)
        };
        Some(copier)
    }

    /// A plain copy in the current memory context.
    pub fn copy(&self, value: Value) -> Datum {
        assert_eq!(value.of_type.oid, self.value_type, "a scan key's value has the wrong type");
        // SAFETY: the value has the type that the length describes.
        unsafe { copy_datum(value.datum, self.by_value, self.length) }
    }
}

/// A plain copy in the current memory context.
///
/// # Safety
/// `by_value` and `length` describe the datum's type.
pub unsafe fn copy_datum(datum: Datum, by_value: bool, length: i16) -> Datum {
    // SAFETY: the caller's promise.
    unsafe {
        match usize::try_from(length) {
            _ if by_value => datum,
            Ok(length) => {
                memory::array(std::slice::from_raw_parts(datum.cast_mut_ptr::<u8>(), length)).into()
            }
            Err(_) if length == -1 => pg_sys::pg_detoast_datum_copy(datum.cast_mut_ptr()).into(),
            Err(_) => pg_sys::pstrdup(datum.cast_mut_ptr()).into(),
        }
    }
}
