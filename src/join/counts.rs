//! What `EXPLAIN ANALYZE` reports of a join.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Over all restarts and all processes. Parallel workers add theirs to a shared one.
#[derive(Clone, Copy, Default)]
pub struct Counts<Number = u64> {
    /// The most in any one run.
    pub batches: Number,
    /// The most that any one table held.
    pub bytes: Number,
    pub look_ups: Number,
    /// Keys that were tested against a region, or shapes against a shape.
    pub exact_tests: Number,
    /// Pairs that went to the SQL predicate.
    pub rechecks: Number,
    /// Pairs that another of the join's conditions dropped.
    pub filtered_out: Number,
}

impl Counts<AtomicU64> {
    pub fn add(&self, counts: Counts) {
        self.batches.fetch_max(counts.batches, Relaxed);
        self.bytes.fetch_max(counts.bytes, Relaxed);
        self.look_ups.fetch_add(counts.look_ups, Relaxed);
        self.exact_tests.fetch_add(counts.exact_tests, Relaxed);
        self.rechecks.fetch_add(counts.rechecks, Relaxed);
        self.filtered_out.fetch_add(counts.filtered_out, Relaxed);
    }

    /// Leaves it at zero.
    pub fn take(&self) -> Counts {
        Counts {
            batches: self.batches.swap(0, Relaxed),
            bytes: self.bytes.swap(0, Relaxed),
            look_ups: self.look_ups.swap(0, Relaxed),
            exact_tests: self.exact_tests.swap(0, Relaxed),
            rechecks: self.rechecks.swap(0, Relaxed),
            filtered_out: self.filtered_out.swap(0, Relaxed),
        }
    }
}
