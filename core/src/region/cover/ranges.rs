//! Joins a region's pieces into a fixed number of ranges, by closing the smallest gaps.

use super::pieces::pieces;
use crate::{KeyRange, Region, interrupt};

/// At most `max_ranges` sorted, disjoint ranges that contain every key of the region.
pub fn ranges(region: &dyn Region, max_ranges: usize) -> Vec<KeyRange> {
    let pieces = pieces(region, 4 * max_ranges);
    let gap_before = |i: usize| pieces[i].range.lo.0 - pieces[i - 1].range.hi.0 - 1;
    let mut starts: Vec<_> = (1..pieces.len()).filter(|&i| gap_before(i) > 0).collect();
    interrupt::sort_by(&mut starts, |&a, &b| gap_before(b).cmp(&gap_before(a)).then(a.cmp(&b)));
    starts.truncate(max_ranges.saturating_sub(1));
    starts.extend([0, pieces.len()]);
    interrupt::sort_by(&mut starts, Ord::cmp);
    starts.dedup();
    let join =
        |run: &[usize]| KeyRange { lo: pieces[run[0]].range.lo, hi: pieces[run[1] - 1].range.hi };
    starts.windows(2).map(join).collect()
}
