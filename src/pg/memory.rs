//! Counts the memory that this library holds, and keeps it within `geoprefix.max_memory`.
//!
//! Linux refuses no allocation by default. It kills the process instead, and PostgreSQL then
//! restarts. So the allocator below counts every block, those of other crates included. An
//! allocator may not unwind, so it grants the request that passes the limit, and the next check for
//! interrupts fails the statement with SQLSTATE 53200. Every long loop has such checks.
//!
//! The system may refuse memory too, as under `ulimit -v`. Rust would abort, which PostgreSQL takes
//! for a crash. So each large request makes sure that there is room to go on growing, and a small
//! one that fails is served from a reserve. Either way the next check raises the same error.
//!
//! If code runs on far past the limit with no check, or the reserve doesn't help, this one
//! connection ends.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::Relaxed};

use pgrx::{GucContext, GucFlags, GucRegistry, GucSetting, pg_sys};

use super::error::{Shortage, intact, report_out_of_memory};

/// In kilobytes.
static MAX_MEMORY: GucSetting<i32> = GucSetting::<i32>::new(1 << 20);
/// The least limit, in kilobytes. The caches of shapes and statistics together stay below it.
const LEAST_LIMIT: i32 = 128 << 10;
/// A vector may double as it passes the limit. The connection ends this far beyond that.
const GRACE: usize = 512 << 20;
/// What the system's allocator adds to a block.
const BLOCK_OVERHEAD: usize = 16;
/// A request of this size looks ahead, which takes far less time than filling the block.
const LARGE: usize = 1 << 20;
/// Address space that is never touched, so it takes no physical memory.
const RESERVE: Layout = Layout::new::<[u8; 4 << 20]>();

/// A backend has one thread, so this is loaded and stored, which is quicker than adding atomically.
static HELD: AtomicUsize = AtomicUsize::new(0);
/// Set when memory was short, until a check has looked again.
static WAS_SHORT: AtomicBool = AtomicBool::new(false);
static RESERVED: AtomicPtr<u8> = AtomicPtr::new(null_mut());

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
        uncount(layout.size());
        // SAFETY: the caller's promise. A failed attempt leaves the block as it was.
        serve(bytes, || unsafe { System.realloc(block, layout, bytes) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        uncount(layout.size());
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

/// The bytes that this library holds in this process.
#[inline]
pub fn held() -> usize {
    HELD.load(Relaxed)
}

#[inline]
fn uncount(bytes: usize) {
    HELD.store(held().saturating_sub(bytes + BLOCK_OVERHEAD), Relaxed);
}

fn limit() -> usize {
    MAX_MEMORY.get() as usize * 1024
}

/// The bytes that it may still take.
pub(super) fn left() -> usize {
    limit().saturating_sub(held())
}

#[inline]
fn serve(bytes: usize, attempt: impl Fn() -> *mut u8) -> *mut u8 {
    let total = held().saturating_add(bytes + BLOCK_OVERHEAD);
    HELD.store(total, Relaxed);
    if bytes >= LARGE || total > LEAST_LIMIT as usize * 1024 {
        return serve_with_care(bytes, &attempt);
    }
    let block = attempt();
    if block.is_null() { serve_with_care(bytes, &attempt) } else { block }
}

#[cold]
fn serve_with_care(bytes: usize, attempt: &dyn Fn() -> *mut u8) -> *mut u8 {
    if held() > 2 * limit() + GRACE {
        end_connection(Shortage::Limit(limit()));
    }
    let mut block = attempt();
    let was_refused = block.is_null();
    if was_refused {
        release_reserve();
        block = attempt();
    }
    if block.is_null() {
        end_connection(Shortage::System);
    }
    if was_refused || held() > limit() || (bytes >= LARGE && !has_room_to_grow()) {
        WAS_SHORT.store(true, Relaxed);
    }
    block
}

fn end_connection(shortage: Shortage) {
    // Destructors run as the process exits, and must not come back here.
    HELD.store(0, Relaxed);
    // SAFETY: at this level PostgreSQL doesn't jump: it ends the transaction and exits.
    unsafe { report_out_of_memory(pg_sys::FATAL, shortage) }
}

/// Whether the system would grant a block of this size. It is never touched.
fn is_available(bytes: usize) -> bool {
    let Ok(layout) = Layout::array::<u8>(bytes.max(1)) else { return false };
    // SAFETY: the size is not zero, and a block that is granted goes back with the same layout.
    unsafe {
        let block = std::hint::black_box(System.alloc(layout));
        !block.is_null() && {
            System.dealloc(block, layout);
            true
        }
    }
}

/// The next request is seldom more than twice all that is held.
fn has_room_to_grow() -> bool {
    is_available(2 * held())
}

pub(super) fn register() {
    GucRegistry::define_int_guc(
        c"geoprefix.max_memory",
        c"Limits the memory that geoprefix holds in each process.",
        c"A statement that needs more fails with SQLSTATE 53200.",
        &MAX_MEMORY,
        LEAST_LIMIT,
        i32::MAX,
        GucContext::Suset,
        GucFlags::UNIT_KB,
    );
    geoprefix_core::interrupt::set_room_check(require);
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

/// Raises an error if memory has been short and still is.
#[inline]
pub(super) fn check() {
    if WAS_SHORT.load(Relaxed) {
        WAS_SHORT.store(false, Relaxed);
        renew_reserve();
        require(0);
    }
}

/// Raises an error unless `bytes` more can be had, with room to go on growing.
#[cold]
fn require(bytes: usize) {
    let total = held().saturating_add(bytes);
    let shortage = if total > limit() {
        Shortage::Limit(limit())
    } else if RESERVED.load(Relaxed).is_null() || !is_available(bytes + 2 * total) {
        Shortage::System
    } else {
        return;
    };
    // Raising the error takes a little memory too.
    release_reserve();
    after_statement(|| {
        return_freed_memory();
        renew_reserve();
    });
    // SAFETY: the closure owns nothing, and calls only PostgreSQL's error reporting.
    unsafe { intact(|| report_out_of_memory(pg_sys::PGERROR, shortage)) };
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

/// Frees all that a context holds. It usually holds nothing, and PostgreSQL is then not called.
///
/// # Safety
/// `context` is valid, and nothing in it is still used.
#[inline]
pub(super) unsafe fn reset(context: pg_sys::MemoryContext) {
    // SAFETY: the caller's promise.
    unsafe {
        if !(*context).isReset || !(*context).firstchild.is_null() {
            pg_sys::MemoryContextReset(context);
        }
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
