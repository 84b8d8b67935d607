//! Lets the host cancel a long loop or sort.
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

static CHECK: OnceLock<fn()> = OnceLock::new();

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
