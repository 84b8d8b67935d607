//! The one place where a refusal becomes a PostgreSQL error, and where errors cross Rust frames.
//!
//! PostgreSQL raises an error with `longjmp`, which would skip Rust's destructors. pgrx therefore
//! catches it, unwinds, and raises a copy. That copy has only a few fields, only the SQLSTATEs that
//! pgrx knows, and only UTF-8 text. So the original is kept while the stack unwinds, and is raised
//! in place of the copy. That holds for every call into PostgreSQL: [`intact`] keeps the error of a
//! bare call, and [`keep_original`] that of a call through one of pgrx's bindings.

use std::cell::Cell;
use std::ffi::{CString, c_int, c_void};
use std::ptr::{null, null_mut};

use geoprefix_core::{Error, ErrorKind};
use pgrx::PgSqlErrorCode;
use pgrx::pg_sys::{self, ErrorContextCallback};

use super::ffi::{
    FlushErrorState, ProcessInterrupts, ReThrowError, errcode, errdetail_internal, errfinish,
    errhint, errmsg_internal, errstart,
};

thread_local! {
    /// The error that one of pgrx's bindings has just caught, until it starts to unwind.
    static CAUGHT: Cell<*mut pg_sys::ErrorData> = const { Cell::new(null_mut()) };
}

/// A binding copies the error that it catches, frees that copy, and panics. The linker sends its
/// call of `FreeErrorData` here instead (see `build.rs`), where we take a copy of our own.
#[unsafe(export_name = "__wrap_FreeErrorData")]
extern "C-unwind" fn keep_original(_: *mut pg_sys::ErrorData) {
    // SAFETY: the binding flushes the error only after this call.
    CAUGHT.set(unsafe { copy_for_handler() });
}

/// Copies the current error to memory that only its handler frees. The current memory context
/// would not do, since a destructor may delete it while the stack unwinds, as SPI's does.
///
/// # Safety
/// An error has been caught and not yet flushed.
#[cold]
unsafe fn copy_for_handler() -> *mut pg_sys::ErrorData {
    // SAFETY: the caller's promise. There is no transaction while the library is preloaded.
    unsafe {
        let transaction = pg_sys::CurTransactionContext;
        let context = if transaction.is_null() { pg_sys::TopMemoryContext } else { transaction };
        super::memory::in_context(context, || pg_sys::CopyErrorData())
    }
}

/// Also keeps pgrx from adding a Rust backtrace to ordinary errors. A real panic still gets one.
pub(super) fn register() {
    let describe_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let caught = CAUGHT.replace(null_mut());
        if !caught.is_null() {
            // SAFETY: this is the panic that follows the catching of that error.
            unsafe { raise_in_place_of_next(caught) }
        } else if panic.payload().is::<&str>() || panic.payload().is::<String>() {
            describe_panic(panic);
        }
    }));
}

/// Runs the body of a callback, and turns a panic in it into a PostgreSQL error. It is
/// `#[pg_guard]` for generic functions.
///
/// # Safety
/// PostgreSQL called the calling function, which owns nothing that needs dropping.
#[inline]
pub(super) unsafe fn guard<T>(body: impl FnOnce() -> T) -> T {
    // SAFETY: the caller's promise.
    unsafe { pg_sys::panic::pgrx_extern_c_guard(body) }
}

/// Runs C code. If that raises an error, this unwinds, and the error goes on unchanged.
///
/// # Safety
/// `call` owns nothing that needs dropping, doesn't panic, and uses none of pgrx's guarded
/// bindings. Some calling frame has a pgrx guard.
#[inline]
pub(super) unsafe fn intact<T>(call: impl FnOnce() -> T) -> T {
    // SAFETY: this is `PG_TRY` and `PG_CATCH`; the caller's promise makes the jump harmless.
    unsafe {
        let (handler, callbacks) = (pg_sys::PG_exception_stack, pg_sys::error_context_stack);
        let (memory, mut result) = (pg_sys::CurrentMemoryContext, None);
        cee_scape::call_with_sigsetjmp(false, |jump| {
            pg_sys::PG_exception_stack = std::ptr::from_ref(jump).cast_mut().cast();
            result = Some(call());
            0
        });
        (pg_sys::PG_exception_stack, pg_sys::error_context_stack) = (handler, callbacks);
        result.unwrap_or_else(|| {
            pg_sys::CurrentMemoryContext = memory;
            let original = copy_for_handler();
            FlushErrorState();
            raise_in_place_of_next(original);
            std::panic::resume_unwind(Box::new(()))
        })
    }
}

/// The nearest pgrx guard ends the unwinding and starts to raise an error of its own. PostgreSQL
/// then runs its context callbacks, and the one added here swaps the original error back in.
///
/// # Safety
/// `original` is a copy of the error that has just been caught, and the stack is about to unwind to
/// a pgrx guard.
#[cold]
unsafe fn raise_in_place_of_next(original: *mut pg_sys::ErrorData) {
    unsafe extern "C-unwind" fn rethrow(original: *mut c_void) {
        // SAFETY: the copy is in a memory context that only the error's handler will reset.
        unsafe {
            FlushErrorState();
            ReThrowError(original.cast())
        }
    }
    // SAFETY: the caller's promise. Every handler takes the callback off the stack again.
    unsafe {
        // One error unwinds at a time, and a panic hook can't risk an allocation that fails.
        static mut LINK: ErrorContextCallback =
            ErrorContextCallback { previous: null_mut(), callback: Some(rethrow), arg: null_mut() };
        if pg_sys::error_context_stack != &raw mut LINK {
            LINK.previous = pg_sys::error_context_stack;
        }
        LINK.arg = original.cast();
        pg_sys::error_context_stack = &raw mut LINK;
    }
}

/// Raises a refusal from the core, with the SQLSTATE of its kind.
pub fn raise(error: Error) -> ! {
    let code = match error.kind {
        ErrorKind::Syntax => PgSqlErrorCode::ERRCODE_INVALID_TEXT_REPRESENTATION,
        ErrorKind::OutOfRange => PgSqlErrorCode::ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
        ErrorKind::InvalidArgument => PgSqlErrorCode::ERRCODE_INVALID_PARAMETER_VALUE,
        ErrorKind::DamagedBinary => PgSqlErrorCode::ERRCODE_INVALID_BINARY_REPRESENTATION,
        ErrorKind::DamagedIndex => PgSqlErrorCode::ERRCODE_INDEX_CORRUPTED,
        ErrorKind::LimitExceeded => PgSqlErrorCode::ERRCODE_PROGRAM_LIMIT_EXCEEDED,
        ErrorKind::UntranslatableCharacter => PgSqlErrorCode::ERRCODE_UNTRANSLATABLE_CHARACTER,
    };
    let in_server_encoding = |text: String| {
        let utf8 = CString::new(text.replace('\0', " ")).expect("no NUL is left");
        let (length, encoding) = (utf8.count_bytes() as c_int, pg_sys::pg_enc::PG_UTF8 as c_int);
        // SAFETY: the conversion gives a C string, and the copy outlives `utf8`.
        unsafe { pg_sys::pstrdup(pg_sys::pg_any_to_server(utf8.as_ptr(), length, encoding)) }
    };
    let (message, hint) = (in_server_encoding(error.message), in_server_encoding(error.hint));
    let detail = error.detail.map(in_server_encoding);
    // SAFETY: this is `ereport`, with C strings for each `%s`.
    unsafe {
        intact(|| {
            errstart(pg_sys::PGERROR as c_int, null());
            errcode(code as c_int);
            errmsg_internal(c"%s".as_ptr(), message);
            if let Some(detail) = detail {
                errdetail_internal(c"%s".as_ptr(), detail);
            }
            errhint(c"%s".as_ptr(), hint);
            errfinish(c"geoprefix".as_ptr(), 0, null());
        });
    }
    unreachable!("reporting an error does not return")
}

#[derive(Clone, Copy)]
pub(super) enum Shortage {
    /// `geoprefix.max_memory`, of so many bytes, has been reached.
    Limit(usize),
    System,
}

/// Reports SQLSTATE 53200 at the level `ERROR` or `FATAL`, with no allocation of Rust's.
///
/// # Safety
/// At `ERROR` this jumps, so it must run under [`intact`].
pub(super) unsafe fn report_out_of_memory(level: u32, shortage: Shortage) {
    // SAFETY: this is `ereport`, with a `size_t` for `%zu`.
    unsafe {
        errstart(level as c_int, null());
        errcode(PgSqlErrorCode::ERRCODE_OUT_OF_MEMORY as c_int);
        errmsg_internal(c"out of memory".as_ptr());
        if let Shortage::Limit(bytes) = shortage {
            let detail = c"The statement needs more than geoprefix.max_memory, which is %zu MB.";
            errdetail_internal(detail.as_ptr(), bytes >> 20);
            errhint(
                c"Simplify the shape, store its parts in separate rows, or raise the limit."
                    .as_ptr(),
            );
        } else {
            errdetail_internal(c"The system has too little memory left for geoprefix.".as_ptr());
            errhint(c"Simplify the shape, or store its parts in separate rows.".as_ptr());
        }
        errfinish(c"geoprefix".as_ptr(), 0, null());
    }
}

pub trait OrRaise<T> {
    fn or_raise(self) -> T;
}

impl<T> OrRaise<T> for geoprefix_core::Result<T> {
    #[inline]
    fn or_raise(self) -> T {
        self.unwrap_or_else(|error| raise(error))
    }
}

/// Raises an error if the query has been cancelled, or if memory has run out.
#[inline]
pub fn check_for_interrupts() {
    // SAFETY: this is `CHECK_FOR_INTERRUPTS`; a signal handler may set the flag at any time.
    unsafe {
        if (&raw const pg_sys::InterruptPending).read_volatile() != 0 {
            intact(|| ProcessInterrupts());
        }
    }
    super::memory::check();
}
