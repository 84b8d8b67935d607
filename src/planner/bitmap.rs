//! Serves an OR of regions and other conditions, such as `zkey_dwithin(at, me, 500) OR id = 17`.
//!
//! No one index can, so the custom scan can't. Each region is restated as a few ranges of its key,
//! and PostgreSQL combines those and the other arms' indexes in a bitmap scan.

use super::access::BTreeIndex;
use super::ranges::RangedKey;
use super::statistics::KeyStatistics;
use super::{clause, selectivity};
use crate::pg::expr::Expr;
use crate::pg::planner::{ImpliedOr, RangeEstimate, Relation};
use crate::predicate::{Condition, RUN_TIME_RANGES};

/// `AND` and `OR` nested deeper than this are left as they are, which bounds our recursion.
const MAX_DEPTH: u32 = 8;
/// PostgreSQL compares each range with every other, and can't be cancelled meanwhile. So the constant
/// regions of one OR share this many, and a clause gets no more once it has this many.
const MAX_RANGES: usize = 1024;
/// The ranges hold about this many keys for each that is in the region.
const CANDIDATES_PER_MATCH: f64 = 2.0;

pub fn offer(table: Relation<'_>) {
    let mut clauses = [table.restrictions(), table.movable_joins()].concat();
    clauses.retain(|clause| clause.expr().as_or().is_some());
    if clauses.is_empty() {
        return;
    }
    let btrees = BTreeIndex::all_of(table);
    let mut implied = Vec::new();
    for source in clauses {
        let mut restater = Restater { table, btrees: &btrees, estimates: Vec::new() };
        // If it is all one region, the custom scan serves it.
        if btrees.iter().all(|btree| clause::region_of(table, btree.key(), source.expr()).is_none())
        {
            let clause = restater.restate(source.expr(), 0);
            if !restater.estimates.is_empty() {
                implied.push(ImpliedOr { source, clause, estimates: restater.estimates });
            }
        }
    }
    if !implied.is_empty() {
        table.add_bitmap_paths(&implied);
    }
}

struct Restater<'a, 'q> {
    table: Relation<'q>,
    btrees: &'a [BTreeIndex<'q>],
    /// One for each range that has been made.
    estimates: Vec<RangeEstimate<'q>>,
}

impl<'q> Restater<'_, 'q> {
    /// The clause with ranges in place of its regions. That only adds rows, since no NOT is entered.
    /// The planner wants no OR directly under an OR, nor AND under AND.
    fn restate(&mut self, clause: Expr<'q>, depth: u32) -> Expr<'q> {
        let query = self.table.query;
        let flat = |operands: Vec<Expr<'q>>, flatten: fn(Expr<'q>) -> Option<Vec<Expr<'q>>>| {
            operands.into_iter().flat_map(|one| flatten(one).unwrap_or(vec![one])).collect()
        };
        if depth > MAX_DEPTH || self.estimates.len() >= MAX_RANGES {
            clause
        } else if let Some(mut arms) = clause.as_or() {
            let btrees = self.btrees.iter();
            let merged: Vec<_> = btrees.filter_map(|b| self.take_constant(b, &mut arms)).collect();
            let others = arms.into_iter().map(|arm| self.restate(arm, depth + 1));
            query.or(flat(others.chain(merged).collect(), Expr::as_or))
        } else if let Some(terms) = clause.as_and() {
            let terms = terms.into_iter().map(|term| self.restate(term, depth + 1));
            query.and(flat(terms.collect(), Expr::as_and))
        } else {
            let btrees = self.btrees;
            let as_ranges = |btree: &BTreeIndex<'q>| {
                let condition = clause::region_of(self.table, btree.key(), clause)?.condition;
                self.as_ranges(btree, &condition, RUN_TIME_RANGES)
            };
            btrees.iter().find_map(as_ranges).unwrap_or(clause)
        }
    }

    /// Takes out the arms that are just constant regions of the B-tree's key, and gives their ranges.
    fn take_constant(
        &mut self,
        btree: &BTreeIndex<'q>,
        arms: &mut Vec<Expr<'q>>,
    ) -> Option<Expr<'q>> {
        let mut regions = Vec::new();
        arms.retain(|&arm| {
            let matched = clause::region_of(self.table, btree.key(), arm)
                .filter(|matched| arm.as_and().is_none() && matched.condition.is_constant());
            matched.map(|matched| regions.push(matched.condition)).is_none()
        });
        let count = (RUN_TIME_RANGES * regions.len()).min(MAX_RANGES);
        (count > 0).then(|| self.as_ranges(btree, &Condition::Or(regions), count))?
    }

    /// A constant region gets up to `count` ranges.
    fn as_ranges(
        &mut self,
        btree: &BTreeIndex<'q>,
        condition: &Condition<Expr<'q>>,
        count: usize,
    ) -> Option<Expr<'q>> {
        let (query, expr) = (self.table.query, btree.key());
        let key = RangedKey { query, expr, key_type: btree.columns[btree.key_column].input_type };
        let restated = match condition.constant_keys() {
            Some(region) => key.covering(&*region, count),
            None => key.implied_by(condition)?,
        };
        let in_region =
            selectivity::of_condition(query, &KeyStatistics::of(query, expr, 0), condition);
        let ranges = restated.as_or().unwrap_or(vec![restated]);
        let selectivity = (CANDIDATES_PER_MATCH * in_region).min(1.0) / ranges.len() as f64;
        self.estimates.extend(ranges.into_iter().map(|range| RangeEstimate { range, selectivity }));
        Some(restated)
    }
}
