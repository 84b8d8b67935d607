//! Runs a search on one of the two sources of entries, and turns its entries into rows.
//!
//! Entries are gathered in batches. That lets the table's pages be prefetched, and visited in order.

mod postgis;

use geoprefix_core::Region;
use geoprefix_core::postgis::WithUnplaced;
use geoprefix_core::region::Mirror;
use geoprefix_core::search::btree::{LeafSource, Reader, Reuse};
use geoprefix_core::search::{Entry, Goal, RowId, Search};
use pgrx::GucSetting;

use super::counts::{Counts, Shared};
use super::plan::{Order, ScanPlan};
use super::reorder::Reorder;
use super::sieve::Sieve;
use crate::pg::error::check_for_interrupts;
use crate::pg::executor::{
    self, BTree, Fetched, History, PREFETCH_GROUP, RowExpr, Rows, ScanNode, StockCursor, Values,
};
use crate::pg::expr::Expr;
use crate::pg::planner::Direction;
use crate::predicate::{NearestFirst, everywhere, nowhere};

pub static ENABLE_LEAF_READER: GucSetting<bool> = GucSetting::<bool>::new(true);

/// Batches double from the first size to the largest, so that a LIMIT wastes little.
const FIRST_BATCH: usize = 32;
const LARGEST_BATCH: usize = 16_384;
/// A smaller batch seldom has two rows on one page.
const SORTED_BATCH: usize = 512;
/// Nearest-first goes to and fro among the leaves round its centre, so it keeps several.
const NEAREST_LEAVES: usize = 16;
/// A search of several groups keeps leaves for about so many of them.
const KEPT_GROUPS: usize = 4;
/// This bounds the memory for dead entries. The next scan marks the rest.
const MAX_DEAD: usize = 32_768;

pub struct Cursor<'q> {
    btree: BTree<'q>,
    /// `None` if the leaf reader can't serve this scan.
    leaves: Option<Reader>,
    stock: StockCursor,
    search: Search,
    /// An ordering by distance with no region ends with the rows whose key is NULL.
    ends_with_null_keys: bool,
    order: Order,
    rows: Rows<'q>,
    /// The SQL predicates, for the entries that are too close to tell.
    recheck: Option<RowExpr<'q>>,
    /// Set if PostGIS's distances give the order.
    reorder: Option<Reorder<'q>>,
    /// The nearest-first search itself, while the rows that have no place are read.
    next_search: Option<(Box<dyn Region>, Goal)>,
    has_unplaced: Option<bool>,
    /// Entries that match, of which the first `served` have been dealt with.
    batch: Vec<Entry>,
    served: usize,
    next_batch: usize,
    /// The rows that a `LIMIT` is still expected to ask for.
    expected_rows: usize,
    /// The entries that this search has been asked for.
    taken: usize,
    /// Entries whose rows no transaction can see.
    dead: Vec<Entry>,
    /// Set if a nearest-first search has a filter.
    sieve: Option<Sieve<'q>>,
    /// Set if the cursor can scroll.
    history: Option<History<'q>>,
    is_serializable: bool,
    counts: Counts,
}

impl<'q> Cursor<'q> {
    /// This comes before anything else is compiled for the node.
    pub fn begin(plan: &ScanPlan, node: &ScanNode<'q>) -> Self {
        let (path, order) = (&plan.path, plan.path.order);
        let can_scroll = node.can_scroll() && plan.aggregation.is_none();
        let index_only = path.index_only.as_ref().filter(|_| !can_scroll);
        let btree =
            BTree::open(node, path.index, path.key_column, &plan.scan_keys, index_only.is_some());
        let rows = match index_only {
            Some(columns) => Rows::from_index(node, &btree, columns),
            None => Rows::from_heap(node, plan.unneeded_sort_column),
        };
        let groups = if btree.has_many_groups() { KEPT_GROUPS } else { 1 };
        let reuse = match order {
            _ if rows.is_index_only() => Reuse::Never,
            Order::Nearest => Reuse::Keep(NEAREST_LEAVES * groups),
            _ => Reuse::Keep(groups),
        };
        let direction = match order {
            Order::Forward => Some(Direction::Forward),
            Order::Backward => Some(Direction::Backward),
            Order::Any | Order::Nearest => None,
        };
        let reads_leaves =
            ENABLE_LEAF_READER.get() && order != Order::Backward && btree.suits_leaf_reader();
        let filter = RowExpr::own_filter(node).filter(|_| order == Order::Nearest);
        Self {
            leaves: reads_leaves.then(|| Reader::new(reuse, btree.uses_dead_marks())),
            stock: StockCursor::new(&btree, direction, rows.needs_other_columns()),
            btree,
            search: Search::default(),
            ends_with_null_keys: false,
            order,
            rows,
            recheck: None,
            reorder: None,
            next_search: None,
            has_unplaced: None,
            batch: Vec::with_capacity(FIRST_BATCH),
            served: 0,
            next_batch: FIRST_BATCH,
            expected_rows: 0,
            taken: 0,
            dead: Vec::new(),
            sieve: filter.map(|filter| Sieve::new(filter, plan)),
            history: can_scroll.then(|| History::new(node)),
            is_serializable: executor::is_serializable(),
            counts: Counts::default(),
        }
    }

    /// Takes what a row in doubt must pass, and the distance that orders near ties.
    pub fn compile(
        &mut self,
        node: &ScanNode<'q>,
        recheck: Option<&[Expr<'q>]>,
        distance: Option<&[Expr<'q>]>,
    ) {
        self.recheck = recheck.map(|clauses| RowExpr::on_table_rows(node, clauses));
        self.reorder =
            distance.map(|distance| Reorder::new(RowExpr::on_table_rows(node, distance)));
        // The sieve orders by the keys' own distances, and shows rows to the filter with no recheck.
        self.sieve.take_if(|_| distance.is_some() || recheck.is_some());
    }

    /// Takes all that it needs from the arguments' values.
    pub fn start(&mut self, plan: &ScanPlan, values: &Values, is_shared: bool) {
        let value = |&position: &usize| values.get(position);
        let mut region =
            plan.condition.as_ref().map_or_else(everywhere, |condition| condition.region(&value));
        // With a NULL argument every distance is NULL, so any order will do.
        let nearest = plan.nearest_to.as_ref().and_then(|to| {
            to.form.nearest_first(&to.args.iter().map(value).collect::<Option<Vec<_>>>()?)
        });
        let slack = nearest.as_ref().and_then(|nearest| nearest.slack);
        let goal = match nearest {
            Some(NearestFirst { target, .. }) => {
                Goal::Nearest { target, memory: executor::work_memory() }
            }
            None if is_shared => Goal::Shared,
            None => Goal::All,
        };
        // The processes of a parallel scan make one search between them.
        self.btree
            .count_in_statistics(u64::from(!(is_shared && executor::is_parallel_worker())), 0);
        (self.expected_rows, self.taken) = (plan.limit.unwrap_or(0) as usize, 0);
        self.sieve.iter_mut().for_each(Sieve::restart);
        if !self.btree.set_values(values) {
            return;
        }
        // The processes of a parallel scan must divide the same region, whatever each would find.
        let has_unplaced = plan.reads_unplaced() && (is_shared || self.may_have_unplaced(plan));
        self.ends_with_null_keys = plan.condition.is_none() && plan.nearest_to.is_some();
        self.reorder.iter_mut().for_each(|reorder| reorder.slack = slack);
        if has_unplaced && slack.is_some() {
            // These rows could be at any distance, so they are measured before any other is returned.
            self.next_search = Some((region, goal));
            return self.search.start(Box::new(WithUnplaced(nowhere())), Goal::All);
        } else if has_unplaced {
            region = Box::new(WithUnplaced(region));
        }
        self.search
            .start(if self.stock.is_mirrored { Box::new(Mirror(region)) } else { region }, goal);
    }

    /// Goes on, after a search, to the entries whose key is NULL.
    pub fn start_null_keys(&mut self) {
        (self.ends_with_null_keys, self.stock.reads_nulls) = (false, true);
        self.search.start(everywhere(), Goal::All);
    }

    /// Puts the next row in the scan's slot.
    #[inline]
    pub fn next_row(&mut self, direction: Direction, shared: Option<&Shared>) -> bool {
        let Some(history) = &mut self.history else { return self.advance(shared).is_some() };
        if let Some(row) = history.step(direction) {
            return self.rows.fetch(&self.btree, row) == Fetched::Visible;
        }
        direction == Direction::Forward && {
            let row = self.advance(shared);
            self.history.iter_mut().for_each(|history| history.push(row));
            row.is_some()
        }
    }

    /// Puts the search's next row in the scan's slot.
    #[inline]
    fn advance(&mut self, shared: Option<&Shared>) -> Option<RowId> {
        while self.served < self.batch.len() || self.gather(shared) {
            let entry = self.batch[self.served];
            self.served += 1;
            if !self.is_match(self.served - 1) {
                continue;
            }
            if self.rows.is_index_only() {
                let (bytes, block) = match &self.leaves {
                    Some(reader) => (reader.leaf().bytes(), reader.leaf().block()),
                    None => (self.stock.bytes(), 0),
                };
                // SAFETY: `gather` takes one run at a time if the rows need more than the key, and
                // runs only when the executor asks for a row.
                unsafe { self.rows.store_entry(&mut self.btree, &entry, bytes, block) };
            }
            return Some(entry.row());
        }
        None
    }

    /// The entries of the next batch whose rows are matches, which may be none. `None` at the end.
    pub fn next_matches(&mut self) -> Option<&[Entry]> {
        self.gather(None).then_some(())?;
        let is_open = |entry: &Entry| !entry.is_settled() || self.is_serializable;
        let first_open = self.batch.iter().position(is_open).unwrap_or(self.batch.len());
        let mut kept = first_open;
        for position in first_open..self.batch.len() {
            if self.is_match(position) {
                self.batch[kept] = self.batch[position];
                kept += 1;
            }
        }
        self.served = self.batch.len();
        Some(&self.batch[..kept])
    }

    /// Whether an entry of the batch leads to a row that is visible and passes the predicates.
    #[inline]
    fn is_match(&mut self, position: usize) -> bool {
        let entry = self.batch[position];
        (entry.is_settled() && (!self.is_serializable || self.btree.lock_unvisited(entry.row())))
            || self.fetch(position)
    }

    fn fetch(&mut self, position: usize) -> bool {
        if position.is_multiple_of(PREFETCH_GROUP) && position + 1 < self.batch.len() {
            self.rows.prefetch(&self.batch[position..]);
        }
        self.counts.heap_fetches += 1;
        let entry = self.batch[position];
        match (self.rows.fetch(&self.btree, entry.row()), self.recheck) {
            (Fetched::Visible, Some(recheck)) if entry.is_in_doubt() => {
                self.counts.rechecks += 1;
                // SAFETY: this runs only when the executor asks for a row.
                if unsafe { self.rows.passes(recheck) } {
                    return true;
                }
            }
            (Fetched::Visible, _) => return true,
            (Fetched::Dead, _) if self.dead.len() < MAX_DEAD => self.dead.push(entry),
            _ => {}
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
            // An entry's other columns last only as long as its run.
            _ if self.rows.needs_other_columns() => 1,
            _ => self.next_batch,
        };
        self.expected_rows = self.expected_rows.saturating_sub(wanted);
        self.taken += wanted;
        if self.reorder.is_some() && !self.stock.reads_nulls {
            self.fill_in_postgis_order(wanted);
        } else {
            self.fill(wanted, shared);
        }
        if self.batch.is_empty() && self.ends_with_null_keys {
            self.start_null_keys();
            self.fill(wanted, shared);
        }
        // A scrolling cursor may be run again from its start, and must then give the same order.
        // Batches would not end at the same rows, since they count invisible entries too.
        if self.order == Order::Any
            && self.history.is_none()
            && self.batch.len() >= SORTED_BATCH
            && !self.batch.iter().all(Entry::is_settled)
        {
            self.batch.sort_unstable_by_key(|entry| entry.row().block);
        }
        (self.served, self.next_batch) = (0, (2 * self.next_batch).min(LARGEST_BATCH));
        self.counts.matches += self.batch.len() as u64;
        !self.batch.is_empty()
    }

    /// Replaces the batch. The leaf reader keeps no page pinned afterwards, so an idle scan never
    /// delays VACUUM.
    fn fill(&mut self, wanted: usize, shared: Option<&Shared>) {
        let Self { search, btree, batch, rows, counts, .. } = self;
        let (last_key, claim) =
            (batch.last().map(|entry| entry.key), || shared.map(Shared::claim_piece));
        batch.clear();
        let Some(reader) = self.leaves.as_mut().filter(|_| !self.stock.reads_nulls) else {
            return search.fill(&mut self.stock.on(btree), batch, wanted, claim);
        };
        let before = search.candidates();
        search.fill(&mut LeafSource { reader, pages: btree }, batch, wanted, claim);
        btree.unpin();
        btree.count_in_statistics(0, search.candidates() - before);
        if let Some(sieve) = self.sieve.as_mut().filter(|sieve| sieve.is_due(self.taken))
            // The sieve goes through the groups too, and would lose the search's place among them.
            && !(btree.has_many_groups() && search.is_within_a_range())
            && let Some(next) = batch.first().filter(|next| Some(next.key) != last_key)
            // SAFETY: this runs only when the executor asks for a row.
            && let Some(rest) = unsafe { sieve.sift(next, search, btree, rows, counts) }
        {
            *batch = rest;
            search.stop();
        }
    }

    /// Drops what is left of a search, and marks the dead entries that it met.
    ///
    /// The B-tree marks only the entry that a scan is on, and ours has moved on by the time it visits
    /// the table. So it goes back to them now. PostgreSQL's own code then looks at each row again and
    /// does the marking, so a note that has gone stale can't kill a live entry.
    pub fn finish_search(&mut self) {
        self.search.stop();
        self.batch.clear();
        (self.served, self.next_batch) = (0, FIRST_BATCH);
        (self.ends_with_null_keys, self.stock.reads_nulls) = (false, false);
        self.history.iter_mut().for_each(History::clear);
        self.reorder.iter_mut().for_each(Reorder::clear);
        self.next_search = None;
        let mut dead = std::mem::take(&mut self.dead);
        if !dead.is_empty() && self.btree.uses_dead_marks() && executor::is_in_transaction() {
            dead.sort_unstable_by_key(|entry| (entry.key, entry.row()));
            for same_key in dead.chunk_by(|a, b| a.key == b.key) {
                self.stock.on(&mut self.btree).mark_dead(same_key, &mut self.rows);
            }
        }
    }

    pub fn reads_leaves(&self) -> bool {
        self.leaves.is_some()
    }

    pub fn counts(&self) -> Counts {
        Counts {
            ranges: self.stock.descents + self.leaves.as_ref().map_or(0, |reader| reader.descents),
            candidates: self.search.candidates(),
            rejected: self.btree.rejected,
            ..self.counts
        }
    }

    pub fn end(mut self) {
        self.finish_search();
        self.history.into_iter().for_each(History::end);
        self.rows.end();
        self.stock.end();
        self.btree.close();
    }
}
