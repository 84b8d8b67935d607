//! Keeps a failed allocation from restarting the server.
//!
//! Rust aborts when an allocation fails, and PostgreSQL takes an abort for a crash. So a failure
//! here takes the first of three ways out that is open, each with SQLSTATE 53200:
//!
//! 1. A request made through [`geoprefix_core::memory`] is refused, and raises an error.
//! 2. Any other is served from a reserve, and the next check for interrupts raises the error.
//! 3. If the reserve is too small or is spent, this one connection ends.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

use pgrx::pg_sys;

use super::error::{intact, report_out_of_memory};

/// Address space that is never touched, so it takes no physical memory.
const RESERVE: Layout = Layout::new::<[u8; 4 << 20]>();

static RESERVED: AtomicPtr<u8> = AtomicPtr::new(null_mut());
/// The size of the request that spent the reserve, until its error is raised; otherwise zero.
static UNREPORTED: AtomicUsize = AtomicUsize::new(0);

struct Allocator;

// A test binary has no server to report to.
#[cfg_attr(not(test), global_allocator)]
#[cfg_attr(test, allow(dead_code))]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: every block comes from the system's allocator and goes back to it, and nothing unwinds.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        serve(layout.size(), || unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        serve(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the caller's promise. A failed attempt leaves the block as it was.
        serve(bytes, || unsafe { System.realloc(block, layout, bytes) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline]
fn serve(bytes: usize, attempt: impl Fn() -> *mut u8) -> *mut u8 {
    let block = attempt();
    if block.is_null() { serve_from_reserve(bytes, &attempt) } else { block }
}

#[cold]
fn serve_from_reserve(bytes: usize, attempt: &dyn Fn() -> *mut u8) -> *mut u8 {
    if geoprefix_core::memory::may_fail() {
        return null_mut();
    }
    release_reserve();
    UNREPORTED.store(bytes, Relaxed);
    let block = attempt();
    if block.is_null() {
        // SAFETY: at this level PostgreSQL doesn't jump: it ends the transaction and exits.
        unsafe { report_out_of_memory(pg_sys::FATAL, bytes) }
    }
    block
}

pub(super) fn register() {
    geoprefix_core::memory::set_handler(out_of_memory);
    renew_reserve();
}

/// Sets the reserve aside, unless it is there already or there is no room for it yet.
fn renew_reserve() {
    if RESERVED.load(Relaxed).is_null() {
        // SAFETY: the layout's size is not zero.
        RESERVED.store(unsafe { System.alloc(RESERVE) }, Relaxed);
    }
}

fn release_reserve() {
    let reserved = RESERVED.swap(null_mut(), Relaxed);
    if !reserved.is_null() {
        // SAFETY: `renew_reserve` allocated it with this layout, and the swap made it ours alone.
        unsafe { System.dealloc(reserved, RESERVE) }
    }
}

/// Raises the error that a request served from the reserve still owes.
#[inline]
pub(super) fn check_reserve() {
    match UNREPORTED.load(Relaxed) {
        0 => {}
        bytes => out_of_memory(bytes),
    }
}

#[cold]
fn out_of_memory(bytes: usize) -> ! {
    // Raising the error takes a little memory too.
    release_reserve();
    UNREPORTED.store(0, Relaxed);
    after_statement(renew_reserve);
    // SAFETY: the closure owns nothing, and calls only PostgreSQL's error reporting.
    unsafe { intact(|| report_out_of_memory(pg_sys::PGERROR, bytes)) };
    unreachable!("reporting an error does not return")
}

/// Calls `action` once the client's current statement has ended, whether or not it succeeded.
/// `action` must not raise an error or panic.
pub fn after_statement(action: fn()) {
    #[repr(C)]
    struct Callback {
        link: pg_sys::MemoryContextCallback,
        action: fn(),
    }
    unsafe extern "C-unwind" fn run(callback: *mut std::ffi::c_void) {
        // SAFETY: a context runs its callbacks before it frees its memory.
        (unsafe { (*callback.cast::<Callback>()).action })();
    }
    // SAFETY: the callback lives in the context that it watches. A process with no client has no
    // message context, but our code runs only in a transaction.
    unsafe {
        let message = pg_sys::MessageContext;
        let context = if message.is_null() { pg_sys::TopTransactionContext } else { message };
        let callback =
            pg_sys::MemoryContextAlloc(context, size_of::<Callback>()).cast::<Callback>();
        let link = pg_sys::MemoryContextCallback {
            func: Some(run),
            arg: callback.cast(),
            next: null_mut(),
        };
        callback.write(Callback { link, action });
        pg_sys::MemoryContextRegisterResetCallback(context, callback.cast());
    }
}

/// Gives freed memory back to the operating system, which glibc is slow to do by itself.
pub fn return_freed_memory() {
    #[cfg(target_env = "gnu")]
    super::ffi::malloc_trim(0);
}

/// Copies items to a new array in the current memory context, for PostgreSQL to keep.
pub fn array<T: Copy>(items: &[T]) -> *mut T {
    const { assert!(align_of::<T>() <= pg_sys::MAXIMUM_ALIGNOF as usize) };
    // SAFETY: the new block is large enough, and `palloc` aligns it as was just asserted.
    unsafe {
        let start = pg_sys::palloc(size_of_val(items)).cast::<T>();
        start.copy_from_nonoverlapping(items.as_ptr(), items.len());
        start
    }
}

/// Runs `work` with another current memory context. After an error, its handler sets one.
///
/// # Safety
/// `context` is valid, and lasts as long as whatever `work` allocates is used.
#[inline]
pub(super) unsafe fn in_context<T>(context: pg_sys::MemoryContext, work: impl FnOnce() -> T) -> T {
    // SAFETY: the caller's promise; a backend has one thread.
    unsafe {
        let outer = pg_sys::CurrentMemoryContext;
        pg_sys::CurrentMemoryContext = context;
        let result = work();
        pg_sys::CurrentMemoryContext = outer;
        result
    }
}
