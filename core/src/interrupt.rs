//! Lets the host stop a long loop.

use std::sync::OnceLock;

static CHECK: OnceLock<fn()> = OnceLock::new();

/// Registers a function that long loops call often. It cancels them by unwinding.
pub fn set_check(check: fn()) {
    CHECK.get_or_init(|| check);
}

pub(crate) fn check() {
    if let Some(check) = CHECK.get() {
        check();
    }
}
