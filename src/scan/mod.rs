//! The custom scan, `GeoprefixScan`: it finds a region's rows through an ordinary B-tree.
//!
//! PostgreSQL's index scan reads one range of keys, but a circle is many. So this node takes the
//! place of an index scan. For `SELECT name FROM shops WHERE zkey_dwithin(at, $1, 500)` it does this:
//!
//! 1. The planner leaves a [`plan`], which names the index, the predicate and its arguments. It holds
//!    no ranges, so parameters and nested loops need nothing special.
//! 2. When the first row is asked for, the arguments are evaluated and become a region: the circle.
//! 3. The [`cursor`] runs a [search](geoprefix_core::search) of that region, on the leaf reader if
//!    it can and otherwise on PostgreSQL's own scan. Each entry's key is tested in the index.
//! 4. The cursor fetches the matches' rows from the table, unless the index has all that is needed.
//!    A row whose key was too close to tell is tested by the SQL predicate.
//! 5. The executor applies the query's other conditions. A nested loop then starts again at step 2.
//!
//! Two variations save work. If the query only counts or summarises keys, [`aggregate`] adds them up
//! and no row is made. If a nearest-first search has a filter that few rows pass, [`sieve`] filters
//! first and orders afterwards. A third serves PostGIS: keys only bound its distances, so
//! [`reorder`] has it measure the near ties. This file is what the executor calls.

mod aggregate;
mod counts;
mod cursor;
pub mod plan;
mod reorder;
mod sieve;

use std::ffi::CStr;

use aggregate::Aggregator;
use counts::{Counts, Shared};
use cursor::{Cursor, ENABLE_LEAF_READER};
use pgrx::{GucContext, GucFlags, GucRegistry};
use plan::{ClausePlace, ScanPlan};

use crate::pg::executor::{self, Arguments, CustomScan, Explain, RunningScan, ScanNode};
use crate::pg::expr::Expr;
use crate::pg::planner::Direction;

pub fn register() {
    GucRegistry::define_bool_guc(
        c"geoprefix.enable_leaf_reader",
        c"Lets the scan read a B-tree's leaf pages itself.",
        c"Turn it off to use PostgreSQL's own index scan, which is slower. It never changes a query's rows.",
        &ENABLE_LEAF_READER,
        GucContext::Userset,
        GucFlags::EXPLAIN,
    );
    executor::register::<ScanPlan>();
}

pub struct Scan<'q> {
    plan: ScanPlan,
    expressions: Vec<Expr<'q>>,
    arguments: Arguments<'q>,
    /// `None` in a plan that is only explained, and after the end.
    cursor: Option<Cursor<'q>>,
    aggregator: Option<Aggregator<'q>>,
    /// A search starts only when its first row is asked for, since parameters have values by then.
    has_started: bool,
    workers_counts: Counts,
}

impl CustomScan for ScanPlan {
    const NAME: &'static CStr = c"GeoprefixScan";
    type Shared = Shared;
    type Running<'q> = Scan<'q>;

    fn begin<'q>(self, node: &ScanNode<'q>) -> Scan<'q> {
        // A table whose changed rows are tested again is never scanned index-only, since that takes
        // `ctid`. Any other, such as a subquery's, is just searched again.
        let may_get_changed_row = node.is_rechecking() && self.path.index_only.is_none();
        let mut cursor = (!node.is_explain_only()).then(|| Cursor::begin(&self, node));
        let (expressions, filters) = (node.expressions(), node.filters());
        let clauses = |places: &[ClausePlace]| -> Vec<_> {
            let clause = |place: &ClausePlace| match *place {
                ClausePlace::Filter(i) => filters[i],
                ClausePlace::Indexed(i) => expressions[i],
            };
            places.iter().map(clause).collect()
        };
        let (arguments, indexed_clauses) =
            expressions[..self.end_of_clauses].split_at(self.first_region_clause);
        if may_get_changed_row {
            // A changed row didn't come through the index. It must pass every clause, in the order
            // that keeps it from the user's functions if a policy hides it.
            node.set_filters(&clauses(&self.security_order));
        } else {
            node.check_privileges(indexed_clauses);
        }
        if let Some(cursor) = &mut cursor {
            let recheck = (!self.recheck.is_empty()).then(|| clauses(&self.recheck));
            let exact = self.nearest_to.as_ref().and_then(|to| Some([expressions[to.exact?]]));
            cursor.compile(node, recheck.as_deref(), exact.as_ref().map(|exact| &exact[..]));
        }
        Scan {
            arguments: Arguments::compile(node, arguments),
            aggregator: self
                .aggregation
                .as_ref()
                .map(|how| Aggregator::new(how, self.condition.is_some(), node)),
            plan: self,
            expressions,
            cursor,
            has_started: false,
            workers_counts: Counts::default(),
        }
    }
}

impl Scan<'_> {
    #[cold]
    fn start(&mut self, is_shared: bool) {
        let Self { plan, arguments, aggregator, cursor: Some(cursor), .. } = self else { return };
        arguments.evaluate(|values| {
            if let Some((aggregator, aggregation)) =
                aggregator.as_mut().zip(plan.aggregation.as_ref())
            {
                aggregator.start(aggregation, values);
            }
            cursor.start(plan, values, is_shared);
        });
        self.has_started = true;
    }

    fn counts(&self) -> Option<Counts> {
        Some(self.cursor.as_ref()?.counts() + self.workers_counts)
    }
}

impl RunningScan<Shared> for Scan<'_> {
    #[inline]
    fn next(&mut self, direction: Direction, shared: Option<&Shared>) -> bool {
        if !self.has_started {
            self.start(shared.is_some());
        }
        match (&mut self.cursor, &mut self.aggregator) {
            (Some(cursor), None) => cursor.next_row(direction, shared),
            (Some(cursor), Some(aggregator)) => aggregator.next_row(cursor),
            (None, _) => false,
        }
    }

    fn restart(&mut self) {
        self.has_started = false;
        if let Some(cursor) = &mut self.cursor {
            cursor.finish_search();
        }
    }

    fn reset_shared(shared: &Shared) {
        shared.restart();
    }

    fn detach(&mut self, shared: &Shared) {
        self.restart();
        self.has_started = true;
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
        output.expressions(c"Index Cond", &expressions[plan.first_key_clause..plan.end_of_clauses]);
        output.expressions(
            c"Nearest To",
            plan.nearest_to.as_ref().map(|to| expressions[to.args[0]]).as_slice(),
        );
        output.flag(c"Index Only", plan.path.index_only.is_some());
        let has_range = |&column: &usize| plan.scan_keys.iter().any(|key| key.column() == column);
        if plan.skipped.contains(&0) {
            output.flag(c"Skips First Column", true);
        }
        if plan.skipped.iter().any(has_range) {
            output.flag(c"Leading Range", true);
        }
        if plan.aggregation.is_some() {
            output.flag(c"Aggregates From Index", true);
        }
        if let Some(counts) = self.counts().filter(|_| output.is_analyze()) {
            output.flag(c"Leaf Reader", self.cursor.as_ref().is_some_and(Cursor::reads_leaves));
            output.count(c"Ranges Searched", counts.ranges);
            output.count(c"Candidates", counts.candidates);
            if plan.scan_keys.iter().any(|key| key.column() > plan.path.key_column) {
                output.count(c"Removed by Index Cond", counts.rejected);
            }
            output.count(c"Matches", counts.matches);
            output.count(c"Heap Fetches", counts.heap_fetches);
            if !plan.recheck.is_empty() || plan.reads_unplaced() {
                output.count(c"Rows Rechecked", counts.rechecks);
            }
            if counts.sifted_out > 0 {
                output.count(c"Removed Before Ordering", counts.sifted_out);
            }
        }
    }

    fn end(&mut self) {
        if let Some(cursor) = self.cursor.take() {
            cursor.end();
        }
    }
}
