//! Chooses, once for a scan, how its entries become rows.

use pgrx::GucSetting;

use super::batched::Batched;
use super::counts::{Counts, Shared};
use super::leaves::Leaves;
use super::plan::{Order, ScanPlan};
use super::search::Search;
use super::sieve::Sieve;
use super::stepwise::Stepwise;
use super::walk::Walk;
use crate::pg::executor::{self, BTreeScan, IndexEntry, RowFilter, Rows, ScanNode, Values};
use crate::pg::planner::Direction;

pub static ENABLE_LEAF_READER: GucSetting<bool> = GucSetting::<bool>::new(true);

pub enum Cursor<'q> {
    Stepwise { cursor: Box<Stepwise<'q>>, may_turn_round: bool },
    Batched(Box<Batched<'q>>),
}

impl<'q> Cursor<'q> {
    pub fn begin(plan: &ScanPlan, node: &ScanNode<'q>) -> Self {
        let path = &plan.path;
        let mut btree = BTreeScan::begin(
            node,
            path.index,
            path.key_column,
            &plan.scan_keys,
            path.index_only.is_some(),
        );
        let rows = match &path.index_only {
            Some(columns) => Rows::from_index(node, &btree, columns),
            None => Rows::from_heap(node),
        };
        let may_turn_round = node.may_turn_round() && path.order != Order::Nearest;
        let leaves = (ENABLE_LEAF_READER.get() && !may_turn_round)
            .then(|| Leaves::new(&mut btree, &rows, path.order, !plan.scan_keys.is_empty()))
            .flatten();
        // Under SERIALIZABLE, a lock taken long after the map was read could miss a conflict.
        let needs_the_entry =
            rows.needs_other_columns() || (rows.is_index_only() && executor::is_serializable());
        if may_turn_round || (needs_the_entry && leaves.is_none()) {
            Self::Stepwise { cursor: Box::new(Stepwise::new(btree, rows)), may_turn_round }
        } else {
            let filter = RowFilter::of(node).filter(|_| path.order == Order::Nearest);
            let sieve = filter.map(|filter| Sieve::new(filter, path));
            Self::Batched(Box::new(Batched::new(btree, leaves, rows, path.order, sieve)))
        }
    }

    fn btree(&mut self) -> &mut BTreeScan<'q> {
        match self {
            Self::Stepwise { cursor, .. } => &mut cursor.index.btree,
            Self::Batched(cursor) => &mut cursor.index.btree,
        }
    }

    /// Takes all that it needs from the arguments' values.
    pub fn prepare(&mut self, plan: &ScanPlan, values: &Values, is_shared: bool) -> Search {
        self.btree().set_values(values);
        Search::new(plan, values, is_shared)
    }

    pub fn start(&mut self, search: Search, plan: &ScanPlan) {
        // The processes of a parallel scan make one search between them.
        let is_helping = search.shared_pieces.is_some() && executor::is_parallel_worker();
        self.btree().count_in_statistics(u64::from(!is_helping), 0);
        match self {
            Self::Stepwise { cursor, may_turn_round } => {
                cursor.walk = Some(Walk::new(search, plan, *may_turn_round, &mut cursor.index))
            }
            Self::Batched(cursor) => cursor.start(search, plan),
        }
    }

    /// Goes on, after a search, to the entries whose key is NULL.
    pub fn start_null_keys(&mut self) {
        self.finish_search();
        match self {
            Self::Stepwise { cursor, .. } => cursor.walk = Some(Walk::null_keys()),
            Self::Batched(cursor) => cursor.walk = Some(Walk::null_keys()),
        }
    }

    /// Puts the next row in the scan's slot.
    #[inline]
    pub fn next_row(&mut self, direction: Direction, shared: Option<&Shared>) -> bool {
        match self {
            Self::Stepwise { cursor, .. } => cursor.next_row(direction, shared),
            Self::Batched(cursor) => cursor.next_row(shared),
        }
    }

    /// Lends `read` the next few entries whose rows are visible, which may be none. False at the end.
    #[inline]
    pub fn with_next_visible(&mut self, read: impl FnOnce(&[IndexEntry])) -> bool {
        match self {
            Self::Stepwise { cursor, .. } => {
                cursor.next_visible(Direction::Forward, None).map(|entry| read(&[entry]))
            }
            Self::Batched(cursor) => cursor.next_visible().map(read),
        }
        .is_some()
    }

    pub fn finish_search(&mut self) {
        match self {
            Self::Stepwise { cursor, .. } => cursor.walk = None,
            Self::Batched(cursor) => cursor.finish_search(),
        }
    }

    pub fn reads_leaves(&self) -> bool {
        matches!(self, Self::Batched(cursor) if cursor.reads_leaves())
    }

    pub fn counts(&self) -> Counts {
        match self {
            Self::Stepwise { cursor, .. } => cursor.index.counts,
            Self::Batched(cursor) => cursor.counts(),
        }
    }

    pub fn end(self) {
        match self {
            Self::Stepwise { cursor, .. } => cursor.end(),
            Self::Batched(cursor) => cursor.end(),
        }
    }
}
