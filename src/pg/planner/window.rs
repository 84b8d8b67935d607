//! Estimates a window of time round an unknown moment, such as
//! `p.seen BETWEEN t.seen - interval '1 min' AND t.seen + interval '1 min'`.
//!
//! PostgreSQL sees two unrelated comparisons, and guesses one row in 200 whatever the window's length.
//! The choice between searching by place first and by time first turns on just that length.

use pgrx::pg_sys;

use super::index::IndexColumn;
use super::relation::{Clause, Relation};
use super::rivals::index_search;
use super::scan_key::{Check, check_of};
use crate::pg::expr::Expr;
use crate::pg::node::items;
use crate::pg::time_bin::interval_length;

/// Two clauses that keep a time within a fixed distance of something.
pub struct Window<'q> {
    pub clauses: [Clause<'q>; 2],
    /// The fraction of the rows that lie in it, if it is centred on one of them.
    pub selectivity: f64,
}

/// `time >= moment + offset`, or the same with `<=`.
struct Limit<'q> {
    clause: Clause<'q>,
    time: Expr<'q>,
    is_lower: bool,
    moment: Expr<'q>,
    offset: f64,
}

impl<'q> Relation<'q> {
    /// The first window among some clauses on this table.
    pub fn window_in(self, clauses: &[Clause<'q>]) -> Option<Window<'q>> {
        let limits: Vec<_> = clauses.iter().filter_map(|&clause| self.limit_in(clause)).collect();
        let (from, to) = limits.iter().filter(|limit| limit.is_lower).find_map(|from| {
            let closes = |to: &&Limit| {
                !to.is_lower && to.time.same_as(from.time) && to.moment.same_as(from.moment)
            };
            Some((from, limits.iter().find(closes)?))
        })?;
        let histogram =
            self.query.with_statistics(from.time, self.position(), |_, statistics| {
                statistics?.histogram().filter(|bounds| bounds.len() > 1)
            })?;
        // Each bucket has the same share of the rows.
        let (length, buckets) = (to.offset - from.offset, histogram.len() as f64 - 1.0);
        let share = |bucket: &[i64]| {
            (length / buckets / (bucket[1] as f64 - bucket[0] as f64).max(length)).max(0.0)
        };
        let span = histogram[histogram.len() - 1] as f64 - histogram[0] as f64;
        let selectivity =
            (histogram.windows(2).map(share).sum::<f64>() / buckets).max(length / span);
        let selectivity = selectivity.max(1.0 / self.tuples().max(1.0)).min(1.0);
        Some(Window { clauses: [from.clause, to.clause], selectivity })
    }

    fn limit_in(self, clause: Clause<'q>) -> Option<Limit<'q>> {
        let operator = clause.expr().view::<pg_sys::OpExpr>()?;
        let is_time = |&expr: &Expr<'q>| {
            [pg_sys::TIMESTAMPOID, pg_sys::TIMESTAMPTZOID].contains(&expr.base_type())
                && self.uses_only_itself(expr)
        };
        // SAFETY: the children of a valid node are valid.
        let time = unsafe { Expr::list(operator.args) }.into_iter().find(is_time)?;
        let Check::Compare(how, limit, _) =
            check_of(self, &IndexColumn::of_time(time), clause.expr())?
        else {
            return None;
        };
        let strategy = u32::from(how.strategy);
        // PostgreSQL's own estimate is good if it knows the limit.
        (strategy != pg_sys::BTEqualStrategyNumber && !self.query.estimate(limit).is_constant())
            .then_some(())?;
        let shifted = limit.as_call().and_then(|call| {
            let sign = match call.function.to_u32() {
                pg_sys::F_TIMESTAMP_PL_INTERVAL | pg_sys::F_TIMESTAMPTZ_PL_INTERVAL => 1.0,
                pg_sys::F_TIMESTAMP_MI_INTERVAL | pg_sys::F_TIMESTAMPTZ_MI_INTERVAL => -1.0,
                _ => return None,
            };
            Some((call.args[0], sign * interval_length(self.query.estimate(call.args[1]))?.0))
        });
        let (moment, offset) = shifted.unwrap_or((limit, 0.0));
        let is_lower = strategy > pg_sys::BTEqualStrategyNumber;
        Some(Limit { clause, time, is_lower, moment, offset })
    }

    /// Corrects the price of PostgreSQL's own scans of a B-tree for a window.
    pub fn price_window_scans(self, window: &Window<'q>) {
        let factor = window.selectivity / pg_sys::DEFAULT_RANGE_INEQ_SEL;
        // SAFETY: the paths are this relation's, and an index path lists its clauses.
        unsafe {
            for path in self.all_paths() {
                let Some(search) = index_search(path) else { continue };
                let served: Vec<_> = items::<pg_sys::IndexClause>((*search).indexclauses)
                    .map(|served| Clause::new((*served).rinfo))
                    .collect();
                let is_all_served = window.clauses.iter().all(|clause| served.contains(clause));
                // With more columns, it might read just as much of the index.
                let is_disabled = (*path).startup_cost >= pg_sys::disable_cost;
                if is_all_served && (*(*search).indexinfo).nkeycolumns == 1 && !is_disabled {
                    let descent = (*search).path.startup_cost.min((*path).startup_cost);
                    let scaled = |cost: f64| descent + (cost - descent) * factor;
                    (*path).startup_cost = scaled((*path).startup_cost);
                    (*path).total_cost = scaled((*path).total_cost);
                }
            }
        }
    }
}
