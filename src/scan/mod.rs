//! The custom scan, `GeoprefixScan`: it finds a region's rows through an ordinary B-tree.
//!
//! A [`walk`] decides which ranges to read and which entries match. A [`cursor`] reads the entries
//! and fetches their rows. This file joins the two, and is what the executor calls.

mod batched;
mod counts;
mod cursor;
mod dead;
pub mod plan;
mod stepwise;
mod walk;

use std::ffi::CStr;

use batched::Batched;
use counts::{Counts, Shared};
use plan::{ClausePlace, Order, ScanPlan};
use stepwise::Stepwise;
use walk::Walk;

use crate::pg::executor::{
    self, Arguments, BTreeScan, CustomScan, Explain, Rows, RunningScan, ScanNode,
};
use crate::pg::expr::Expr;
use crate::pg::planner::Direction;

pub fn register() {
    executor::register::<ScanPlan>();
}

/// How entries become rows. It is chosen once, when the scan begins.
enum Cursor<'q> {
    Stepwise(Stepwise<'q>),
    Batched(Batched<'q>),
}

pub struct Scan<'q> {
    plan: ScanPlan,
    expressions: Vec<Expr<'q>>,
    arguments: Arguments<'q>,
    may_turn_round: bool,
    /// `None` in a plan that is only explained, and after the end.
    cursor: Option<Cursor<'q>>,
    /// `None` until the first row is asked for, when parameters have their values.
    walk: Option<Walk>,
    workers_counts: Counts,
}

impl CustomScan for ScanPlan {
    const NAME: &'static CStr = c"GeoprefixScan";
    type Shared = Shared;
    type Running<'q> = Scan<'q>;

    fn begin<'q>(mut self, node: &ScanNode<'q>) -> Scan<'q> {
        // A table whose changed rows are tested again is never scanned index-only, since that takes
        // `ctid`. Any other, such as a subquery's, is just searched again.
        let may_get_changed_row = node.is_rechecking() && self.path.index_only.is_none();
        // `WHERE CURRENT OF` needs the row's own place, and an entry knows only its HOT chain's.
        if executor::is_in_cursor() {
            self.path.index_only = None;
        }
        let cursor = (!node.is_explain_only()).then(|| Cursor::begin(&self, node));
        let expressions = node.expressions();
        let (arguments, indexed_clauses) = expressions.split_at(self.first_region_clause);
        if may_get_changed_row {
            // A changed row didn't come through the index. It must pass every clause, in the order
            // that keeps it from the user's functions if a policy hides it.
            let filters = node.filters();
            let clause = |place: &ClausePlace| match *place {
                ClausePlace::Filter(i) => filters[i],
                ClausePlace::Indexed(i) => expressions[i],
            };
            node.set_filters(&self.security_order.iter().map(clause).collect::<Vec<_>>());
        } else {
            node.check_privileges(indexed_clauses);
        }
        Scan {
            arguments: Arguments::compile(node, arguments),
            plan: self,
            expressions,
            may_turn_round: node.may_turn_round(),
            cursor,
            walk: None,
            workers_counts: Counts::default(),
        }
    }
}

impl<'q> Cursor<'q> {
    fn begin(plan: &ScanPlan, node: &ScanNode<'q>) -> Self {
        let path = &plan.path;
        let btree = BTreeScan::begin(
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
        // Under SERIALIZABLE, a lock taken long after the map was read could miss a conflict.
        let needs_the_entry =
            rows.needs_other_columns() || (rows.is_index_only() && executor::is_serializable());
        if path.order != Order::Nearest && (needs_the_entry || node.may_turn_round()) {
            Self::Stepwise(Stepwise::new(btree, rows))
        } else {
            Self::Batched(Batched::new(btree, rows, path.order))
        }
    }
}

impl Scan<'_> {
    fn counts(&self) -> Option<Counts> {
        let own = match self.cursor.as_ref()? {
            Cursor::Stepwise(cursor) => cursor.counts,
            Cursor::Batched(cursor) => cursor.counts,
        };
        Some(own + self.workers_counts)
    }
}

impl RunningScan<Shared> for Scan<'_> {
    #[inline]
    fn next(&mut self, direction: Direction, shared: Option<&Shared>) -> bool {
        let Self { plan, arguments, may_turn_round, walk, .. } = self;
        let start =
            walk::Start { plan, may_turn_round: *may_turn_round, is_shared: shared.is_some() };
        match &mut self.cursor {
            Some(Cursor::Batched(cursor)) => {
                let walk = walk.get_or_insert_with(|| start.walk(arguments, cursor));
                cursor.next_row(walk, shared)
            }
            Some(Cursor::Stepwise(cursor)) => {
                let walk = walk.get_or_insert_with(|| start.walk(arguments, cursor));
                cursor.next_row(walk, direction, shared)
            }
            None => false,
        }
    }

    fn restart(&mut self) {
        self.walk = None;
        if let Some(Cursor::Batched(cursor)) = &mut self.cursor {
            cursor.finish_search();
        }
    }

    fn reset_shared(shared: &Shared) {
        shared.restart();
    }

    fn detach(&mut self, shared: &Shared) {
        self.restart();
        self.walk = Some(Walk::empty());
        if executor::is_parallel_worker() {
            shared.add_counts(self.counts().unwrap_or_default());
        } else {
            self.workers_counts = self.workers_counts + shared.take_counts();
        }
    }

    fn explain(&self, output: &Explain<'_>) {
        let (plan, expressions) = (&self.plan, &self.expressions);
        output.relation_name(c"Index Name", plan.path.index);
        output.expressions(
            c"Region Cond",
            &expressions[plan.first_region_clause..plan.first_key_clause],
        );
        output.expressions(c"Index Cond", &expressions[plan.first_key_clause..]);
        output.expressions(
            c"Nearest To",
            plan.nearest_to.map(|to| expressions[to.argument]).as_slice(),
        );
        output.flag(c"Index Only", plan.path.index_only.is_some());
        if let Some(counts) = self.counts().filter(|_| output.is_analyze()) {
            output.count(c"Ranges Searched", counts.ranges);
            output.count(c"Candidates", counts.candidates);
            if plan.scan_keys.iter().any(|key| key.column() > plan.path.key_column) {
                output.count(c"Removed by Index Cond", counts.rejected);
            }
            output.count(c"Matches", counts.matches);
            output.count(c"Heap Fetches", counts.heap_fetches);
        }
    }

    fn end(&mut self) {
        match self.cursor.take() {
            Some(Cursor::Stepwise(cursor)) => cursor.end(),
            Some(Cursor::Batched(cursor)) => cursor.end(),
            None => {}
        }
    }
}
