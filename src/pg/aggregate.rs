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
//!
//! PostgreSQL spills a hash aggregation to disk when its memory context grows too large, and can't
//! see Rust's memory. So whatever a call leaves allocated is matched by a block in that context,
//! which is never written to.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::null_mut;

use pgrx::callconv::{Arg, ArgAbi, BoxRet, FcInfo};
use pgrx::nullable::Nullable;
use pgrx::pg_sys;
use pgrx::pgrx_sql_entity_graph::metadata::{self, SqlTranslatable};

use super::datum::sql_type;
use super::error::check_for_interrupts;
use super::memory;

/// One group's state. It has no value, and is NULL to SQL, until a function inserts one.
pub struct State<'call, T: 'static> {
    group: *mut Group<T>,
    call: pg_sys::FunctionCallInfo,
    held_before_call: usize,
    lifetime: PhantomData<&'call mut T>,
}

struct Group<T> {
    value: T,
    context: pg_sys::MemoryContext,
    /// The bytes of Rust's memory that the value holds, and those that match them in the context.
    held: usize,
    charged: usize,
}

impl<T> State<'_, T> {
    /// A final function must leave the value as it is, since a window may add more rows to it.
    #[inline]
    pub fn get(&self) -> Option<&T> {
        // SAFETY: the pointer is null, or `insert` made it in a context that outlasts the call.
        unsafe { self.group.as_ref() }.map(|group| &group.value)
    }

    #[inline]
    pub fn get_or_insert_with(&mut self, make: impl FnOnce() -> T) -> &mut T {
        if self.group.is_null() {
            self.insert(make());
        }
        // SAFETY: as in `get`, and no other argument of the call has the same state.
        unsafe { &mut (*self.group).value }
    }

    #[cold]
    fn insert(&mut self, value: T) {
        unsafe extern "C-unwind" fn drop_group<T>(group: *mut c_void) {
            // SAFETY: a context runs each callback once, before it frees its memory.
            unsafe { group.cast::<Group<T>>().drop_in_place() }
        }
        // SAFETY: `call` is the running call. The block has room to align the value, and the
        // callback is allocated before the value is written, so that an error can't leak it.
        unsafe {
            let mut context = null_mut();
            let is_aggregate = pg_sys::AggCheckCallContext(self.call, &mut context) != 0;
            assert!(is_aggregate, "an aggregate's function was called outside an aggregate");
            let (size, alignment) = (size_of::<Group<T>>(), align_of::<Group<T>>());
            let block = pg_sys::MemoryContextAlloc(context, size + alignment);
            let place = block.map_addr(|at| at.next_multiple_of(alignment)).cast::<Group<T>>();
            if std::mem::needs_drop::<T>() {
                let bytes = size_of::<pg_sys::MemoryContextCallback>();
                let link: *mut pg_sys::MemoryContextCallback =
                    pg_sys::MemoryContextAlloc(context, bytes).cast();
                link.write(pg_sys::MemoryContextCallback {
                    func: Some(drop_group::<T>),
                    arg: place.cast(),
                    next: null_mut(),
                });
                pg_sys::MemoryContextRegisterResetCallback(context, link);
            }
            place.write(Group { value, context, held: 0, charged: 0 });
            self.group = place;
        }
    }
}

impl<T> Group<T> {
    /// Charges the context for what a call has left allocated.
    fn charge(&mut self, held_before_call: usize) {
        self.held = (self.held + memory::held()).saturating_sub(held_before_call);
        if self.held > self.charged {
            // Small blocks would each have their header written, which would double the memory used.
            let bytes = (self.held - self.charged).max(self.charged / 4);
            // SAFETY: the context is the one that the group is in.
            unsafe { pg_sys::MemoryContextAllocHuge(self.context, bytes) };
            self.charged += bytes;
        }
        check_for_interrupts();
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
            let group = datum.map_or(null_mut(), pg_sys::Datum::cast_mut_ptr);
            Self { group, call, held_before_call: memory::held(), lifetime: PhantomData }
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
        // SAFETY: as in `get_or_insert_with`.
        let Some(group) = (unsafe { self.group.as_mut() }) else { return fcinfo.return_null() };
        if std::mem::needs_drop::<T>() {
            group.charge(self.held_before_call);
        }
        // SAFETY: the function's declaration under `sql/` returns `internal`.
        unsafe { fcinfo.return_raw_datum(self.group.into()) }
    }
}

// SAFETY: the datum is a pointer, as an `internal` is.
unsafe impl<T> SqlTranslatable for State<'_, T> {
    sql_type!("internal");
}
