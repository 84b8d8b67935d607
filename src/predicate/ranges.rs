//! What the `zkey_ranges` functions share. They give users the pre-filter, to join on by hand.

use geoprefix_core::{Key, in_range, region::cover};
use pgrx::prelude::*;

use super::Predicate;
use crate::pg::datum::Sql;
use crate::pg::error::OrRaise;

/// Rows of `(lo, hi)` that hold every key for which the predicate is true.
pub(super) fn ranges(
    predicate: impl Predicate,
    max_ranges: i32,
) -> TableIterator<'static, (Sql<Key>, Sql<Key>)> {
    let max_ranges = in_range("max_ranges", max_ranges, 1..=10_000).or_raise();
    let ranges = cover::ranges(&*predicate.region(), max_ranges as usize);
    TableIterator::new(ranges.into_iter().map(|range| (Sql(range.lo), Sql(range.hi))))
}
