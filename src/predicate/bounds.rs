//! What the `geoprefix_bound` functions share.
//!
//! PostgreSQL prunes partitions at run time only by comparisons of the key with an expression. So
//! the planner shows it `key BETWEEN geoprefix_bound(0, …) AND geoprefix_bound(1, …) OR …`, where
//! each call gives one end of one of the region's ranges.

use std::any::Any;
use std::cell::Cell;

use geoprefix_core::{Key, KeyRange, region::cover};

use super::Predicate;
use crate::pg::datum::Sql;
use crate::pg::memory;

/// Enough to keep apart the four sides of a crossing of the curve's seams.
pub const RUN_TIME_RANGES: usize = 8;

struct Cover {
    predicate: Box<dyn Any>,
    ranges: Vec<KeyRange>,
}

thread_local! {
    /// Pruning asks for every end of one region in turn. A large shape must not outlast its statement.
    static LAST: Cell<Option<Cover>> = const { Cell::new(None) };
}

/// Even positions are starts and odd ones ends. Past the last it is NULL, which matches nothing.
pub(super) fn bound<P: Predicate + Clone + PartialEq>(
    position: i32,
    predicate: P,
) -> Option<Sql<Key>> {
    let position = usize::try_from(position).ok()?;
    let last = LAST.take();
    if last.is_none() {
        memory::after_statement(|| LAST.set(None));
    }
    let cover = last
        .filter(|last| last.predicate.downcast_ref() == Some(&predicate))
        .unwrap_or_else(|| {
            let ranges = cover::ranges(&*predicate.clone().region(), RUN_TIME_RANGES);
            Cover { predicate: Box::new(predicate), ranges }
        });
    let range = cover.ranges.get(position / 2).copied();
    LAST.set(Some(cover));
    range.map(|range| Sql(if position % 2 == 0 { range.lo } else { range.hi }))
}
