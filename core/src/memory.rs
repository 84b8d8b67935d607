//! Allocations that may fail without ending the process.
//!
//! Rust aborts when an ordinary allocation fails. So every vector that grows with the input is
//! grown through this module, which calls the host's handler instead. The handler unwinds, as a
//! [cancelled](crate::interrupt) loop does.
//!
//! ```
//! use geoprefix_core::memory;
//!
//! let mut squares = memory::collect((1..=3).map(|n| n * n));
//! memory::push(&mut squares, 16);
//! assert_eq!(squares, [1, 4, 9, 16]);
//! ```

use std::cell::Cell;
use std::sync::OnceLock;

static HANDLER: OnceLock<fn(usize) -> !> = OnceLock::new();

thread_local! {
    static MAY_FAIL: Cell<bool> = const { Cell::new(false) };
}

/// Registers the function that is told the size, in bytes, of a request that failed.
pub fn set_handler(handler: fn(usize) -> !) {
    HANDLER.get_or_init(|| handler);
}

/// Tells the host's allocator whether the request that it is serving can be refused.
pub fn may_fail() -> bool {
    MAY_FAIL.get()
}

/// Makes room for `more` items, with the usual doubling.
#[inline]
pub fn reserve<T>(items: &mut Vec<T>, more: usize) {
    if items.capacity() - items.len() < more {
        grow(items, more);
    }
}

#[cold]
fn grow<T>(items: &mut Vec<T>, more: usize) {
    MAY_FAIL.set(true);
    let result = items.try_reserve(more);
    MAY_FAIL.set(false);
    if result.is_err() {
        let bytes = items.len().saturating_add(more).saturating_mul(size_of::<T>());
        match HANDLER.get() {
            Some(handler) => handler(bytes),
            None => panic!("out of memory for {bytes} bytes"),
        }
    }
}

pub fn with_capacity<T>(capacity: usize) -> Vec<T> {
    let mut items = Vec::new();
    reserve(&mut items, capacity);
    items
}

#[inline]
pub fn push<T>(items: &mut Vec<T>, item: T) {
    reserve(items, 1);
    items.push(item);
}

pub fn extend<T>(items: &mut Vec<T>, more: impl IntoIterator<Item = T>) {
    let more = more.into_iter();
    reserve(items, more.size_hint().0);
    more.for_each(|item| push(items, item));
}

pub fn collect<T>(source: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::new();
    extend(&mut items, source);
    items
}

/// Checks that `bytes` can be had, before a library call whose own allocations cannot fail.
pub fn require(bytes: usize) {
    std::hint::black_box(with_capacity::<u8>(bytes));
}
