//! The cursor that reads ahead: it gathers a batch of matching entries, and then fetches their rows.
//!
//! That lets it prefetch the heap and visit it in page order. It only goes onward. Its entries come
//! from the leaf reader where that can serve, and otherwise from PostgreSQL's own scan.

use super::counts::{Counts, Shared};
use super::dead::DeadEntries;
use super::leaves::Leaves;
use super::plan::{Order, ScanPlan};
use super::read_ahead::ReadAhead;
use super::search::Search;
use super::sieve::Sieve;
use super::walk::Walk;
use crate::pg::error::check_for_interrupts;
use crate::pg::executor::{BTreeScan, Fetched, IndexEntry, PREFETCH_GROUP, Rows};
use crate::pg::planner::Direction;

/// Batches double from the first size to the largest, so that a LIMIT wastes little.
const FIRST_BATCH: usize = 32;
const LARGEST_BATCH: usize = 16_384;
/// A smaller batch seldom has two rows on one page.
const SORTED_BATCH: usize = 512;

pub struct Batched<'q> {
    pub index: ReadAhead<'q, 64>,
    leaves: Option<Leaves<'q>>,
    /// What is left for PostgreSQL's scan: all the search, or after the leaf reader the NULL keys.
    pub walk: Option<Walk>,
    rows: Rows<'q>,
    order: Order,
    /// Entries that match, of which the first `served` have been dealt with.
    batch: Vec<IndexEntry>,
    served: usize,
    next_batch: usize,
    /// The rows that a `LIMIT` is still expected to ask for.
    expected_rows: usize,
    /// The entries that this search has been asked for.
    taken: usize,
    dead: DeadEntries,
    /// Set if a nearest-first search has a filter.
    sieve: Option<Sieve<'q>>,
}

impl<'q> Batched<'q> {
    /// # Panics
    /// If the rows need more of an entry than its key, which only the leaf reader keeps.
    pub fn new(
        btree: BTreeScan<'q>,
        leaves: Option<Leaves<'q>>,
        rows: Rows<'q>,
        order: Order,
        sieve: Option<Sieve<'q>>,
    ) -> Self {
        assert!(leaves.is_some() || !rows.needs_other_columns());
        Self {
            index: ReadAhead::new(btree),
            leaves,
            walk: None,
            rows,
            order,
            batch: Vec::with_capacity(FIRST_BATCH),
            served: 0,
            next_batch: FIRST_BATCH,
            expected_rows: 0,
            taken: 0,
            dead: DeadEntries::default(),
            sieve,
        }
    }

    pub fn reads_leaves(&self) -> bool {
        self.leaves.is_some()
    }

    pub fn start(&mut self, search: Search, plan: &ScanPlan) {
        (self.expected_rows, self.taken) = (plan.limit.unwrap_or(0) as usize, 0);
        self.sieve.iter_mut().for_each(Sieve::restart);
        match &mut self.leaves {
            Some(_) if !self.index.btree.has_values() => {}
            Some(leaves) => {
                self.walk = search.owes_null_keys.then(Walk::null_keys);
                leaves.start(search);
            }
            None => self.walk = Some(Walk::new(search, plan, false, &mut self.index)),
        }
    }

    /// Puts the next row in the scan's slot.
    #[inline]
    pub fn next_row(&mut self, shared: Option<&Shared>) -> bool {
        while self.served < self.batch.len() || self.gather(shared) {
            let entry = self.batch[self.served];
            self.served += 1;
            if !entry.is_all_visible() && !self.fetch(self.served - 1) {
                continue;
            }
            if self.rows.is_index_only() {
                self.rows.store_key(&entry);
                if let Some(leaves) =
                    self.leaves.as_mut().filter(|_| self.rows.needs_other_columns())
                {
                    // SAFETY: `gather` takes one leaf at a time for such rows, and runs only when
                    // the executor asks for a row.
                    unsafe { leaves.store_other_columns(&mut self.rows, &entry) };
                }
            }
            return true;
        }
        false
    }

    /// The entries of the next batch whose rows are visible, which may be none. `None` at the end.
    pub fn next_visible(&mut self) -> Option<&[IndexEntry]> {
        self.gather(None).then_some(())?;
        let mut kept =
            self.batch.iter().position(|entry| !entry.is_all_visible()).unwrap_or(self.batch.len());
        let first_in_doubt = kept;
        for position in first_in_doubt..self.batch.len() {
            if self.batch[position].is_all_visible() || self.fetch(position) {
                self.batch[kept] = self.batch[position];
                kept += 1;
            }
        }
        self.served = self.batch.len();
        Some(&self.batch[..kept])
    }

    /// Fetches the row of an entry of the batch, and says whether it is visible.
    fn fetch(&mut self, position: usize) -> bool {
        if position.is_multiple_of(PREFETCH_GROUP) && position + 1 < self.batch.len() {
            self.rows.prefetch(&self.batch[position..]);
        }
        self.index.counts.heap_fetches += 1;
        let entry = &self.batch[position];
        match self.rows.fetch_queued(&self.index.btree, entry.row()) {
            Fetched::Visible => return true,
            Fetched::Invisible => {}
            Fetched::Dead => self.dead.note(entry),
        }
        check_for_interrupts();
        false
    }

    /// Fills the next batch. False if there are no more matches.
    #[inline(never)]
    fn gather(&mut self, shared: Option<&Shared>) -> bool {
        let wanted = match self.order {
            // Finding the next nearest costs too much to do long before it is asked for. A filter
            // may ask for many more than the LIMIT, so batches grow slowly with those taken.
            Order::Nearest => self.expected_rows.max(self.taken / 8).clamp(1, PREFETCH_GROUP),
            // An entry's other columns last only as long as the copy of its leaf.
            _ if self.rows.needs_other_columns() => 1,
            _ => self.next_batch,
        };
        self.expected_rows = self.expected_rows.saturating_sub(wanted);
        self.taken += wanted;
        let last_key = self.batch.last().map(|entry| entry.key);
        self.batch.clear();
        if let Some(leaves) = &mut self.leaves {
            let ReadAhead { btree, counts, .. } = &mut self.index;
            leaves.fill(btree, &mut self.batch, wanted, shared);
            if let Some(sieve) = self.sieve.as_mut().filter(|sieve| sieve.is_due(self.taken))
                && let Some(next) = self.batch.first().filter(|next| Some(next.key) != last_key)
                // SAFETY: this runs only when the executor asks for a row, and a nearest-first
                // search fetches its rows into the node's slot.
                && let Some(rest) = unsafe { sieve.sift(next, leaves, btree, &mut self.rows, counts) }
            {
                self.batch = rest;
                leaves.finish_search(btree);
            }
        }
        if let Some(walk) = self.walk.as_mut().filter(|_| self.batch.is_empty()) {
            let matches =
                std::iter::from_fn(|| walk.next(&mut self.index, Direction::Forward, shared));
            self.batch.extend(matches.take(wanted));
        }
        if self.order == Order::Any
            && self.batch.len() >= SORTED_BATCH
            && self.batch.iter().any(|entry| !entry.is_all_visible())
        {
            self.batch.sort_unstable_by_key(|entry| entry.row().block);
        }
        (self.served, self.next_batch) = (0, (2 * self.next_batch).min(LARGEST_BATCH));
        self.index.counts.matches += self.batch.len() as u64;
        !self.batch.is_empty()
    }

    /// Drops what is left of a search, and marks the dead entries that it met.
    pub fn finish_search(&mut self) {
        self.batch.clear();
        (self.walk, self.served, self.next_batch) = (None, 0, FIRST_BATCH);
        if let Some(leaves) = &mut self.leaves {
            leaves.finish_search(&self.index.btree);
        }
        self.dead.mark(&mut self.index.btree, &mut self.rows);
    }

    pub fn counts(&self) -> Counts {
        self.index.counts + self.leaves.as_ref().map(Leaves::counts).unwrap_or_default()
    }

    pub fn end(mut self) {
        self.finish_search();
        self.rows.end();
        self.index.btree.end();
    }
}
