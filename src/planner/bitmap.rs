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
use crate::predicate::RUN_TIME_RANGES;

/// `AND` and `OR` nested deeper than this are left as they are, which bounds our recursion.
const MAX_DEPTH: u32 = 8;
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
        let mut each = |operands: Vec<Expr<'q>>, flatten: fn(Expr<'q>) -> Option<Vec<Expr<'q>>>| {
            let restated = operands.into_iter().map(|operand| self.restate(operand, depth + 1));
            restated.flat_map(|operand| flatten(operand).unwrap_or(vec![operand])).collect()
        };
        if depth > MAX_DEPTH {
            clause
        } else if let Some(arms) = clause.as_or() {
            query.or(each(arms, Expr::as_or))
        } else if let Some(terms) = clause.as_and() {
            query.and(each(terms, Expr::as_and))
        } else {
            self.btrees.iter().find_map(|btree| self.as_ranges(btree, clause)).unwrap_or(clause)
        }
    }

    fn as_ranges(&mut self, btree: &BTreeIndex<'q>, clause: Expr<'q>) -> Option<Expr<'q>> {
        let (query, expr) = (self.table.query, btree.key());
        let condition = clause::region_of(self.table, expr, clause)?.condition;
        let key = RangedKey { query, expr, key_type: btree.columns[btree.key_column].input_type };
        let restated = match condition.constant_region() {
            Some(region) => key.covering(&*region, RUN_TIME_RANGES),
            None => key.implied_by(&condition)?,
        };
        let in_region =
            selectivity::of_condition(query, &KeyStatistics::of(query, expr, 0), &condition);
        let ranges = restated.as_or().unwrap_or(vec![restated]);
        let selectivity = (CANDIDATES_PER_MATCH * in_region).min(1.0) / ranges.len() as f64;
        self.estimates.extend(ranges.into_iter().map(|range| RangeEstimate { range, selectivity }));
        Some(restated)
    }
}
