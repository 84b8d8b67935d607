//! Lets a function give a large result again, without making it or copying it.

use std::collections::HashMap;
use std::hash::Hash;
use std::marker::PhantomData;

use pgrx::callconv::{BoxRet, FcInfo};
use pgrx::pg_sys::{self, Datum};
use pgrx::pgrx_sql_entity_graph::metadata::{self, SqlTranslatable};

use super::datum::{Stored, sql_type};
use super::gist::kept_for_scan;
use super::memory;
use super::value::copy_datum;

/// For each place where a query calls the function. A smaller result is quick to make again.
const MOST_BYTES: usize = 32 << 20;
const LEAST_BYTES: usize = 1000;
/// An entry in the table.
const NOTE_BYTES: usize = 128;

/// A result is kept when its argument comes a second time, and is never dropped before the query ends.
struct Results<Key> {
    known: HashMap<Key, Option<Datum>>,
    bytes: usize,
}

/// A function's result of a variable length, which may lie in memory that lasts as long as its caller's
/// expression, as a constant does.
pub struct Remembered<T>(Datum, PhantomData<T>);

impl<T: Stored> Remembered<T> {
    /// Equal keys must stand for equal results.
    ///
    /// # Safety
    /// `T` has a variable length. `call` is the running call, and its function has no other use for
    /// `fn_extra`.
    pub unsafe fn new<Key: Hash + Eq>(
        call: pg_sys::FunctionCallInfo,
        key: Key,
        make: impl FnOnce() -> T,
    ) -> Self {
        // SAFETY: the caller's promise. A copy lasts as long as the table that points to it.
        unsafe {
            let results = kept_for_scan(call, || Results { known: HashMap::new(), bytes: 0 });
            let seen = results.known.get(&key).copied();
            if let Some(Some(kept)) = seen {
                return Self(kept, PhantomData);
            }
            let made = make().into_datum();
            let bytes = pgrx::varlena::varsize_any(made.cast_mut_ptr());
            if bytes >= LEAST_BYTES && results.bytes + bytes <= MOST_BYTES {
                let copy = || {
                    memory::in_context((*(*call).flinfo).fn_mcxt, || copy_datum(made, false, -1))
                };
                results.known.insert(key, seen.map(|_| copy()));
                results.bytes += if seen.is_some() { bytes } else { NOTE_BYTES };
            }
            Self(made, PhantomData)
        }
    }
}

// SAFETY: the datum is a `T`, in the caller's memory or in memory that outlasts it.
unsafe impl<T: Stored> BoxRet for Remembered<T> {
    unsafe fn box_into<'fcx>(self, fcinfo: &mut FcInfo<'fcx>) -> pgrx::datum::Datum<'fcx> {
        // SAFETY: the function's declaration under `sql/` returns that type.
        unsafe { fcinfo.return_raw_datum(self.0) }
    }
}

// SAFETY: the datum is a `T`.
unsafe impl<T: Stored> SqlTranslatable for Remembered<T> {
    sql_type!(T::SQL_NAME);
}
