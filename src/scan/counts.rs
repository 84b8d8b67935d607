//! What `EXPLAIN ANALYZE` reports of a scan, and what the processes of a parallel scan share.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Totals over all restarts.
#[derive(Clone, Copy, Default)]
pub struct Counts<Number = u64> {
    pub ranges: Number,
    /// Index entries read.
    pub candidates: Number,
    /// Candidates that failed a test on a later column of the index.
    pub rejected: Number,
    /// Candidates in the region.
    pub matches: Number,
    pub heap_fetches: Number,
    /// Rows that were too close to tell, and went to the SQL predicate.
    pub rechecks: Number,
    /// Rows that failed the filter in a [sieve](super::sieve).
    pub sifted_out: Number,
}

impl<Number> Counts<Number> {
    fn combine(&self, other: Counts, each: impl Fn(&Number, u64) -> u64) -> Counts {
        Counts {
            ranges: each(&self.ranges, other.ranges),
            candidates: each(&self.candidates, other.candidates),
            rejected: each(&self.rejected, other.rejected),
            matches: each(&self.matches, other.matches),
            heap_fetches: each(&self.heap_fetches, other.heap_fetches),
            rechecks: each(&self.rechecks, other.rechecks),
            sifted_out: each(&self.sifted_out, other.sifted_out),
        }
    }
}

impl std::ops::Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, |a, b| a + b)
    }
}

#[derive(Default)]
pub struct Shared {
    next_piece: AtomicU64,
    /// Workers leave their counts here, and the leader collects them.
    counts: Counts<AtomicU64>,
}

impl Shared {
    /// The number of a piece of the region that no other process has taken.
    pub fn claim_piece(&self) -> usize {
        self.next_piece.fetch_add(1, Relaxed) as usize
    }

    pub fn restart(&self) {
        self.next_piece.store(0, Relaxed);
    }

    pub fn add_counts(&self, counts: Counts) {
        self.counts.combine(counts, |total, count| total.fetch_add(count, Relaxed));
    }

    pub fn take_counts(&self) -> Counts {
        self.counts.combine(Counts::default(), |total, zero| total.swap(zero, Relaxed))
    }
}
