//! Finishes a nearest-first search whose filter passes few rows, by filtering before ordering.
//!
//! Putting a row in order costs about ten times as much as just reading it, and is wasted if the
//! filter then drops the row. The planner can't always foresee that. So once a search has given
//! out a good part of its region, the sieve reads the whole region in the table's order, keeps the
//! rows that pass and are still to come, and sorts only those. If it meets more rows than expected, or
//! many that pass, it gives up, and the search goes on from where it was.

use geoprefix_core::interrupt;
use geoprefix_core::search::btree::{LeafSource, Reader, Reuse};
use geoprefix_core::search::{Entry, Rank, Search, Sweep};

use super::counts::Counts;
use super::plan::{ScanPath, ScanPlan};
use crate::pg::error::check_for_interrupts;
use crate::pg::executor::{self, BTree, Fetched, RowExpr, Rows};

/// Putting one row in order costs about as much as reading this many.
const READS_PER_ORDERED_ROW: usize = 12;
/// A shorter search is quick in any case.
const LEAST_TAKEN: usize = 256;
/// A search that has taken so many times the expected entries was misjudged.
const SURPRISE: usize = 4;
/// It gives up if more than one row in this many passes, beyond the first [`LEAST_TAKEN`].
const PASSING_SHARE: usize = 8;

pub struct Sieve<'q> {
    filter: RowExpr<'q>,
    /// What the sieve is expected to cost, as a number of rows put in order.
    cost: usize,
    /// The entries that a search gives out before the sieve is tried.
    patience: usize,
    /// It is tried once in each search.
    was_tried: bool,
}

/// The sieve's batch of entries may fill `work_mem`, since each batch visits the table's pages again.
fn batch_room() -> usize {
    executor::work_memory() / size_of::<Entry>()
}

impl<'q> Sieve<'q> {
    /// A search is given as much time as the sieve would take. But if it is already far longer than the
    /// planner expected, the filter has to do with the place, and the rows may be anywhere. Then it
    /// is given only as many visits as the table has pages.
    pub fn new(filter: RowExpr<'q>, plan: &ScanPlan) -> Self {
        let ScanPath { entries, entries_per_row, table_pages, .. } = plan.path;
        let (entries, pages) = (entries as usize, table_pages as usize);
        let page_visits = entries.min(entries.div_ceil(batch_room()) * pages);
        let cost = (entries / READS_PER_ORDERED_ROW).max(page_visits).max(LEAST_TAKEN);
        let expected = plan.limit.map_or(entries, |rows| rows as usize * entries_per_row as usize);
        let patience = expected.saturating_mul(SURPRISE).max(page_visits).clamp(LEAST_TAKEN, cost);
        Self { filter, cost, patience, was_tried: false }
    }

    pub fn restart(&mut self) {
        self.was_tried = false;
    }

    pub fn is_due(&self, taken: usize) -> bool {
        !self.was_tried && taken >= self.patience
    }

    /// All the rest of a search's entries whose rows pass, nearest first, or `None` if it gives up.
    /// `next` is the search's next entry, and no entry with its key has been given out.
    ///
    /// # Safety
    /// The executor is asking the filter's node for a row, and the scan is not index-only.
    #[cold]
    pub unsafe fn sift(
        &mut self,
        next: &Entry,
        search: &Search,
        btree: &mut BTree<'q>,
        rows: &mut Rows<'q>,
        counts: &mut Counts,
    ) -> Option<Vec<Entry>> {
        self.was_tried = true;
        if !self.filter.is_repeatable() {
            return None;
        }
        let (region, target) = search.nearest()?;
        let rank = |entry: &Entry| Rank::new(target.distance(entry.key), entry.key);
        let floor = rank(next);
        let (mut tested, mut passed, mut page_visits) = (0, 0, 0);
        // A reader of its own leaves the search's place as it is.
        let reader = &mut Reader::new(Reuse::Keep(1), btree.uses_dead_marks());
        let (mut sweep, mut batch, mut rest) = (Sweep::default(), Vec::new(), Vec::new());
        sweep.start(region, &mut LeafSource { reader, pages: btree });
        loop {
            batch.clear();
            let source = &mut LeafSource { reader, pages: btree };
            while batch.len() < batch_room() && sweep.next_run(source, region, &mut batch) {}
            btree.unpin();
            if batch.is_empty() {
                break;
            }
            interrupt::sort_by(&mut batch, |a, b| a.row().block.cmp(&b.row().block));
            page_visits += batch.chunk_by(|a, b| a.row().block == b.row().block).count();
            let cost = page_visits.max((tested + batch.len()) / READS_PER_ORDERED_ROW);
            if cost > 2 * self.cost {
                return None;
            }
            for entry in &batch {
                check_for_interrupts();
                (tested, counts.heap_fetches) = (tested + 1, counts.heap_fetches + 1);
                if rows.fetch(btree, entry.row()) != Fetched::Visible {
                    continue;
                }
                // SAFETY: the caller's promise, and the row has just been fetched.
                if !unsafe { rows.passes(self.filter) } {
                    counts.sifted_out += 1;
                    continue;
                }
                passed += 1;
                let is_full = size_of_val(&rest[..]) >= executor::work_memory() / 4;
                if is_full || passed > LEAST_TAKEN + tested / PASSING_SHARE {
                    return None;
                }
                let rank = rank(entry);
                if rank >= floor {
                    rest.push((rank, *entry));
                }
            }
        }
        interrupt::sort_by(&mut rest, |a, b| a.0.cmp(&b.0));
        Some(rest.into_iter().map(|(_, entry)| entry).collect())
    }
}
