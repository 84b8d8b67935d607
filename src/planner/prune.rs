//! Skips the partitions that a region doesn't touch, by showing PostgreSQL's own pruning a few
//! ranges of the key.

use geoprefix_core::region::Intersection;
use pgrx::pg_sys::Oid;

use super::clause::{self, is_key_type};
use super::ranges::RangedKey;
use crate::pg::expr::Expr;
use crate::pg::planner::{NewTable, Relation};
use crate::predicate::Condition;

const PLAN_TIME_RANGES: usize = 16;

/// Shows the ranges of a constant region, so that the partitions it misses are never opened or
/// locked. Without `by_region`, it only keeps PostgreSQL from [losing the default
/// partition](RangedKey::is_any_key).
pub fn at_plan_time(new: &NewTable<'_>, by_region: bool) {
    let Some(key_type) = new.table.range_key_type().filter(|&input| is_key_type(input)) else {
        return;
    };
    let (table, clauses) = (new.restricted, new.known_clauses());
    for &clause in &clauses {
        let restated = |test| not_null_as_comparison(table, key_type, test);
        new.restate_within(clause, &restated);
        restated(clause).into_iter().for_each(|comparison| new.show_to_pruning(comparison));
    }
    if !by_region || table.query.may_lose_rescans() {
        return;
    }
    let mut keys: Vec<Expr> = Vec::new();
    for expr in clauses.iter().filter_map(|&clause| clause::first_key(table, clause)) {
        if keys.iter().any(|key| key.same_as(expr)) || !table.uses_only_itself(expr) {
            continue;
        }
        keys.push(expr);
        let region = |&clause| clause::region_of(table, expr, clause)?.condition.constant_keys();
        let regions = Intersection(clauses.iter().filter_map(region).collect());
        if regions.0.is_empty() {
            continue;
        }
        let key = RangedKey { query: table.query, expr, key_type };
        let ranges = key.covering(&regions, PLAN_TIME_RANGES);
        new.show_to_pruning(key.query.and(vec![ranges, key.is_any_key()]));
    }
}

/// Adds ranges that are computed from parameters and outer rows, and those of the constant regions
/// that [`at_plan_time`] had to leave.
pub fn at_run_time(parent: Relation<'_>, by_region: bool) {
    let Some(key_type) = key_type_at_any_level(parent) else { return };
    let is_left = |condition: &Condition<_>| {
        by_region && (!condition.is_constant() || parent.query.may_lose_rescans())
    };
    parent.add_pruning_clauses(|clause| {
        not_null_as_comparison(parent, key_type, clause).or_else(|| {
            let expr = clause::first_key(parent, clause)?;
            let condition =
                Some(clause::region_of(parent, expr, clause)?.condition).filter(is_left)?;
            let key = RangedKey { query: parent.query, expr, key_type };
            Some(key.query.and(vec![key.implied_by(&condition)?, key.is_any_key()]))
        })
    });
}

/// Keeps a subquery right when the query's own conditions have left just one partition. Whatever the
/// partition key is, PostgreSQL's fault depends on the plan, so an index could change the rows.
pub fn keep_rescans(result: Relation<'_>) {
    if result.query.may_lose_rescans() {
        result.keep_top_node();
    }
}

/// `key >= the first key`, for a clause that is `key IS NOT NULL`.
fn not_null_as_comparison<'q>(
    table: Relation<'q>,
    key_type: Oid,
    clause: Expr<'q>,
) -> Option<Expr<'q>> {
    let is_key = |&expr: &Expr<'q>| expr.base_type() == key_type && table.uses_only_itself(expr);
    let expr = clause.as_not_null().filter(is_key)?;
    Some(RangedKey { query: table.query, expr, key_type }.is_any_key())
}

/// The `zkey` type, if the table or one of its partitions is partitioned by ranges of one.
fn key_type_at_any_level(table: Relation<'_>) -> Option<Oid> {
    let own = table.range_key_type().filter(|&input| is_key_type(input));
    own.or_else(|| table.partitions().find_map(key_type_at_any_level))
}
