//! The custom join, `GeoprefixJoin`: it does for regions what a hash join does for equality.
//!
//! PostgreSQL can join by place only with a nested loop, which needs an index or compares every pair.
//! For `SELECT … FROM zones JOIN trips ON zones.shape @> trips.at`, this node does the following:
//!
//! 1. It reads the *build* side, here the zones. It keeps each row in a [`table`], with its region.
//! 2. It reads the *probe* side, and looks each trip's key up in that table. Most keys lie in a cell
//!    that is wholly inside or outside each region, and the rest are tested against the region. If
//!    the table is large, the trips first wait in a [`backlog`], to be looked up along the curve.
//! 3. It tests the join's other conditions on each pair. For an outer, semi or anti join, it also
//!    notes which rows have had a match. [`run`] has that logic.
//!
//! If the build side outgrows `work_mem` times `hash_mem_multiplier`, both sides [`spill`] to files.
//! In a parallel plan, each process builds the whole table, and probes it with its share of the rows.
//! This file is what the executor calls.

mod backlog;
mod counts;
mod matched;
pub mod plan;
mod run;
mod side;
mod spill;
mod table;

use std::ffi::CStr;
use std::sync::atomic::AtomicU64;

use counts::Counts;
use plan::JoinPlan;
use run::Run;

use crate::pg::executor::{self, CustomScan, Explain, RunningScan, ScanNode};
use crate::pg::expr::Expr;
use crate::pg::planner::Direction;

pub fn register() {
    executor::register::<JoinPlan>();
}

pub struct Join<'q> {
    plan: JoinPlan,
    expressions: Vec<Expr<'q>>,
    run: Run<'q>,
}

impl CustomScan for JoinPlan {
    const NAME: &'static CStr = c"GeoprefixJoin";
    type Shared = Counts<AtomicU64>;
    type Running<'q> = Join<'q>;

    fn begin<'q>(self, node: &ScanNode<'q>) -> Join<'q> {
        Join { plan: self, expressions: node.expressions(), run: Run::begin(self, node) }
    }
}

impl RunningScan<Counts<AtomicU64>> for Join<'_> {
    #[inline]
    fn next(&mut self, _: Direction, _: Option<&Counts<AtomicU64>>) -> bool {
        self.run.next_row()
    }

    fn restart(&mut self) {
        self.run.restart();
    }

    fn reset_shared(_: &Counts<AtomicU64>) {}

    fn detach(&mut self, shared: &Counts<AtomicU64>) {
        self.run.note_memory();
        shared.add(std::mem::take(&mut self.run.counts));
        if !executor::is_parallel_worker() {
            self.run.counts = shared.take();
        }
    }

    fn explain(&self, output: &Explain<'_>) {
        let (plan, counts) = (self.plan, self.run.counts);
        let mut filters = self.expressions[plan.first_condition..].to_vec();
        let spatial = filters.remove(plan.spatial_condition - plan.first_condition);
        output.text(c"Join Type", plan.kind_name());
        output.join_conditions(c"Region Cond", &[spatial]);
        output.join_conditions(c"Join Filter", &filters);
        if output.is_analyze() {
            if !filters.is_empty() {
                output.count(c"Rows Removed by Join Filter", counts.filtered_out);
            }
            output.count(c"Batches", counts.batches);
            output.kilobytes(c"Peak Memory Usage", counts.bytes.max(self.run.bytes()));
            output.count(c"Look-ups", counts.look_ups);
            output.count(c"Exact Tests", counts.exact_tests);
            output.count(c"Rows Rechecked", counts.rechecks);
        }
    }

    fn end(&mut self) {
        self.run.end();
    }
}
