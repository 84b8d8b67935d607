//! Lets the host stop a long loop or sort, when the user cancels it or memory runs out.
//!
//! A loop whose steps can be slow calls [`check`] at each one. A loop over many quick steps goes
//! through [`checked`], and a sort through [`sort_by`].
//!
//! ```
//! use geoprefix_core::interrupt;
//!
//! let mut squares: Vec<i32> = interrupt::checked(-2..=1).map(|n| n * n).collect();
//! interrupt::sort_by(&mut squares, Ord::cmp);
//! assert_eq!(squares, [0, 1, 1, 4]);
//! ```

use std::cmp::Ordering;
use std::sync::OnceLock;

/// Quick steps between two checks. A loop with fewer never calls the host.
pub const STEPS_PER_CHECK: usize = 256;

/// The host is not asked about a smaller vector.
const LARGE_BYTES: usize = 1 << 20;

static CHECK: OnceLock<fn()> = OnceLock::new();
static CHECK_ROOM: OnceLock<fn(usize)> = OnceLock::new();

/// Registers a function that unwinds if so many more bytes can't be had.
pub fn set_room_check(check: fn(usize)) {
    CHECK_ROOM.get_or_init(|| check);
}

/// Registers a function that long loops call often. It cancels them by unwinding.
pub fn set_check(check: fn()) {
    CHECK.get_or_init(|| check);
}

/// Unwinds if the host wants the work to stop.
pub fn check() {
    if let Some(check) = CHECK.get() {
        check();
    }
}

/// Counts the quick steps of one loop or recursion, and checks after every [`STEPS_PER_CHECK`] of
/// them.
#[derive(Default)]
pub(crate) struct Steps(usize);

impl Steps {
    #[inline]
    pub fn count(&mut self) {
        self.0 += 1;
        if self.0.is_multiple_of(STEPS_PER_CHECK) {
            check();
        }
    }
}

/// The same items, with a check now and then. Put any filter after it, so that every item counts.
#[inline]
pub fn checked<I: IntoIterator>(items: I) -> impl Iterator<Item = I::Item> {
    let mut steps = Steps::default();
    items.into_iter().inspect(move |_| steps.count())
}

/// A sort that can be cancelled. It is unstable, because a stable sort allocates.
pub fn sort_by<T>(items: &mut [T], mut compare: impl FnMut(&T, &T) -> Ordering) {
    let mut steps = Steps::default();
    items.sort_unstable_by(|a, b| {
        steps.count();
        compare(a, b)
    });
}

/// An empty vector with room for `capacity` items, for a size that the input states. The host
/// refuses a size that it can't afford before any of it is allocated, by unwinding.
///
/// A vector that just grows needs nothing special: the host counts all memory, and stops the work at
/// a [`check`].
pub fn vec_with_room<T>(capacity: usize) -> Vec<T> {
    let bytes = capacity.saturating_mul(size_of::<T>());
    if let Some(check_room) = CHECK_ROOM.get().filter(|_| bytes >= LARGE_BYTES) {
        check_room(bytes);
    }
    Vec::with_capacity(capacity)
}
