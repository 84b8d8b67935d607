//! Returns an array of one of our own types, whose OID only the catalog knows.

use pgrx::callconv::{BoxRet, FcInfo};
use pgrx::pg_sys::{self, Datum};
use pgrx::pgrx_sql_entity_graph::metadata::{self, SqlTranslatable};

use super::datum::{Stored, sql_type};

/// The result of a function that is declared to return an array of `T`'s SQL type.
pub struct ArrayOf<T>(pub Vec<T>);

// SAFETY: the array is allocated in the caller's memory context.
unsafe impl<T: Stored> BoxRet for ArrayOf<T> {
    unsafe fn box_into<'fcx>(self, fcinfo: &mut FcInfo<'fcx>) -> pgrx::datum::Datum<'fcx> {
        let mut items: Vec<Datum> = self.0.into_iter().map(T::into_datum).collect();
        let count = items.len().try_into().expect("an array has under 2^31 elements");
        // SAFETY: the function's declaration under `sql/` returns an array of the items' type.
        unsafe {
            let function = (*(*fcinfo.as_mut_ptr()).flinfo).fn_oid;
            let element = pg_sys::get_element_type(pg_sys::get_func_rettype(function));
            let (mut length, mut by_value, mut align) = (0, false, 0);
            pg_sys::get_typlenbyvalalign(element, &mut length, &mut by_value, &mut align);
            let (items, length) = (items.as_mut_ptr(), length.into());
            let array = pg_sys::construct_array(items, count, element, length, by_value, align);
            fcinfo.return_raw_datum(array.into())
        }
    }
}

// SAFETY: the datum is an array.
unsafe impl<T: Stored> SqlTranslatable for ArrayOf<T> {
    sql_type!("anyarray");
}
