//! The state of an aggregate, as a Rust value behind SQL's `internal`.
//!
//! A transition function is declared without `STRICT`, takes a [`State`] and returns it:
//!
//! ```ignore
//! fn total_add(mut total: State<'_, i64>, n: Option<i32>) -> State<'_, i64> {
//!     *total.get_or_insert_with(|| 0) += i64::from(n.unwrap_or(0));
//!     total
//! }
//! ```
//!
//! The value is dropped when PostgreSQL has finished with the group, or after an error. All the
//! functions of one aggregate must name the same `T`.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::null_mut;

use pgrx::callconv::{Arg, ArgAbi, BoxRet, FcInfo};
use pgrx::nullable::Nullable;
use pgrx::pg_sys;
use pgrx::pgrx_sql_entity_graph::metadata::{
    ArgumentError, ReturnsError, ReturnsRef, SqlMappingRef, SqlTranslatable, TypeOrigin,
};

/// One group's state. It has no value, and is NULL to SQL, until a function inserts one.
pub struct State<'call, T: 'static> {
    value: *mut T,
    call: pg_sys::FunctionCallInfo,
    lifetime: PhantomData<&'call mut T>,
}

impl<T> State<'_, T> {
    /// A final function must leave the value as it is, since a window may add more rows to it.
    #[inline]
    pub fn get(&self) -> Option<&T> {
        // SAFETY: the pointer is null, or `insert` made it in a context that outlasts the call.
        unsafe { self.value.as_ref() }
    }

    #[inline]
    pub fn get_or_insert_with(&mut self, make: impl FnOnce() -> T) -> &mut T {
        if self.value.is_null() {
            self.insert(make());
        }
        // SAFETY: as in `get`, and no other argument of the call has the same state.
        unsafe { &mut *self.value }
    }

    #[cold]
    fn insert(&mut self, value: T) {
        unsafe extern "C-unwind" fn drop_value<T>(value: *mut c_void) {
            // SAFETY: a context runs each callback once, before it frees its memory.
            unsafe { value.cast::<T>().drop_in_place() }
        }
        // SAFETY: `call` is the running call. The block has room to align the value, and the
        // callback is allocated before the value is written, so that an error can't leak it.
        unsafe {
            let mut context = null_mut();
            let is_aggregate = pg_sys::AggCheckCallContext(self.call, &mut context) != 0;
            assert!(is_aggregate, "an aggregate's function was called outside an aggregate");
            let block = pg_sys::MemoryContextAlloc(context, size_of::<T>() + align_of::<T>());
            let place = block.map_addr(|at| at.next_multiple_of(align_of::<T>())).cast::<T>();
            if std::mem::needs_drop::<T>() {
                let bytes = size_of::<pg_sys::MemoryContextCallback>();
                let link: *mut pg_sys::MemoryContextCallback =
                    pg_sys::MemoryContextAlloc(context, bytes).cast();
                link.write(pg_sys::MemoryContextCallback {
                    func: Some(drop_value::<T>),
                    arg: place.cast(),
                    next: null_mut(),
                });
                pg_sys::MemoryContextRegisterResetCallback(context, link);
            }
            place.write(value);
            self.value = place;
        }
    }
}

// SAFETY: SQL can't make an `internal`, so the argument is NULL or another function's `State`. The
// second argument of a deserialisation function is a null pointer, which is a state with no value.
unsafe impl<'fcx, T> ArgAbi<'fcx> for State<'fcx, T> {
    #[inline]
    unsafe fn unbox_arg_unchecked(arg: Arg<'_, 'fcx>) -> Self {
        let index = arg.index();
        // SAFETY: any argument can give its call, which has an argument at that index.
        unsafe {
            let call = pg_sys::FunctionCallInfo::unbox_arg_unchecked(arg);
            let datum = pgrx::fcinfo::pg_getarg_datum(call, index);
            let value = datum.map_or(null_mut(), pg_sys::Datum::cast_mut_ptr);
            Self { value, call, lifetime: PhantomData }
        }
    }

    unsafe fn unbox_nullable_arg(arg: Arg<'_, 'fcx>) -> Nullable<Self> {
        // SAFETY: the caller's promise.
        Nullable::Valid(unsafe { Self::unbox_arg_unchecked(arg) })
    }
}

// SAFETY: the value is in the aggregate's context, where PostgreSQL expects it.
unsafe impl<T> BoxRet for State<'_, T> {
    #[inline]
    unsafe fn box_into<'fcx>(self, fcinfo: &mut FcInfo<'fcx>) -> pgrx::datum::Datum<'fcx> {
        if self.value.is_null() {
            return fcinfo.return_null();
        }
        // SAFETY: the function's declaration under `sql/` returns `internal`.
        unsafe { fcinfo.return_raw_datum(self.value.into()) }
    }
}

// SAFETY: the datum is a pointer, as an `internal` is.
unsafe impl<T> SqlTranslatable for State<'_, T> {
    const TYPE_IDENT: &'static str = "internal";
    const TYPE_ORIGIN: TypeOrigin = TypeOrigin::External;
    const ARGUMENT_SQL: Result<SqlMappingRef, ArgumentError> =
        Ok(SqlMappingRef::literal("internal"));
    const RETURN_SQL: Result<ReturnsRef, ReturnsError> =
        Ok(ReturnsRef::One(SqlMappingRef::literal("internal")));
}
