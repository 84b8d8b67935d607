//! Skips the partitions that a region doesn't touch, by showing PostgreSQL's own pruning a few
//! ranges of the key.

use geoprefix_core::region::Intersection;
use geoprefix_core::{Key, KeyRange, cover};
use pgrx::pg_sys::{self, Oid};

use super::clause::{self, is_key_type};
use crate::pg::catalog;
use crate::pg::expr::Expr;
use crate::pg::planner::{NewTable, Query, Relation};
use crate::predicate::{Condition, RUN_TIME_RANGES};

const PLAN_TIME_RANGES: usize = 16;

/// Shows the ranges of a constant region, so that the partitions it misses are never opened or locked.
pub fn at_plan_time(new: &NewTable<'_>) {
    let Some(key_type) = new.table.range_key_type().filter(|&input| is_key_type(input)) else {
        return;
    };
    let (table, clauses) = (new.restricted, new.known_clauses());
    let mut keys: Vec<Expr> = Vec::new();
    for expr in clauses.iter().filter_map(|&clause| clause::first_key(table, clause)) {
        if keys.iter().any(|key| key.same_as(expr)) || !table.uses_only_itself(expr) {
            continue;
        }
        keys.push(expr);
        let region = |&clause| clause::region_of(table, expr, clause)?.condition.constant_region();
        let regions = Intersection(clauses.iter().filter_map(region).collect());
        if regions.0.is_empty() {
            continue;
        }
        let mut ranges = cover::ranges(&regions, PLAN_TIME_RANGES);
        if ranges.is_empty() {
            // No key is in this one.
            ranges.push(KeyRange { lo: Key::MAX, hi: Key::MIN });
        }
        let key = RangedKey { query: table.query, expr, key_type };
        let ends =
            |range: &KeyRange| [range.lo, range.hi].map(|end| key.query.constant(key_type, end));
        new.show_to_pruning(
            key.query.and(vec![key.within_any(ranges.iter().map(ends)), key.is_any_key()]),
        );
    }
}

/// Adds ranges that are computed from parameters and outer rows.
pub fn at_run_time(parent: Relation<'_>) {
    let Some(key_type) = key_type_at_any_level(parent) else { return };
    parent.add_pruning_clauses(|clause| {
        let expr = clause::first_key(parent, clause)?;
        let condition = Some(clause::region_of(parent, expr, clause)?.condition)
            .filter(|c| !c.is_constant())?;
        // The ranges depend on what this user may call.
        parent.query.depend_on_role();
        let key = RangedKey { query: parent.query, expr, key_type };
        Some(key.query.and(vec![key.implied_by(&condition)?, key.is_any_key()]))
    });
}

/// The `zkey` type, if the table or one of its partitions is partitioned by ranges of one.
fn key_type_at_any_level(table: Relation<'_>) -> Option<Oid> {
    let own = table.range_key_type().filter(|&input| is_key_type(input));
    own.or_else(|| table.partitions().find_map(key_type_at_any_level))
}

/// A `zkey` expression, for which clauses of ranges are built.
struct RangedKey<'q> {
    query: Query<'q>,
    expr: Expr<'q>,
    key_type: Oid,
}

impl<'q> RangedKey<'q> {
    /// Ranges that hold the condition's region, whatever its arguments turn out to be.
    fn implied_by(&self, condition: &Condition<Expr<'q>>) -> Option<Expr<'q>> {
        let query = self.query;
        match condition {
            Condition::Or(members) => {
                Some(query.or(members.iter().map(|m| self.implied_by(m)).collect::<Option<_>>()?))
            }
            Condition::And(members) => {
                Some(query.and(members.iter().filter_map(|m| self.implied_by(m)).collect()))
            }
            Condition::AnyElement(..) => None,
            // Pruning runs before a plan's subqueries are ready.
            Condition::One(_, args) if args.iter().any(|arg| arg.has_subplan()) => None,
            Condition::One(form, args) => {
                let types: Vec<Oid> = [pg_sys::INT4OID]
                    .into_iter()
                    .chain(args.iter().map(|arg| arg.base_type()))
                    .collect();
                let function = form.bounds()?.find(catalog::input_function(self.key_type), &types);
                let function = function.filter(|&function| catalog::may_execute(function))?;
                let bound = |position| {
                    Expr::function_call(function, &[&[query.integer(position)], &args[..]].concat())
                };
                Some(self.within_any(
                    (0..RUN_TIME_RANGES as i32).map(|i| [bound(2 * i), bound(2 * i + 1)]),
                ))
            }
        }
    }

    /// `key >= the first key`, which every key passes.
    ///
    /// When a query has `key IS NOT NULL` and no plain comparison of the key, PostgreSQL intersects
    /// two sets of partitions that name the default partition in different ways, and loses it. So an
    /// OR of ranges must never be shown to the pruning without this beside it.
    fn is_any_key(&self) -> Expr<'q> {
        let first = self.query.constant(self.key_type, Key::MIN);
        Expr::operator_call(self.operator(pg_sys::BTGreaterEqualStrategyNumber), self.expr, first)
    }

    fn operator(&self, strategy: u32) -> Oid {
        let family = catalog::btree_family(self.key_type);
        catalog::family_operator(family, self.key_type, self.key_type, strategy)
            .expect("a B-tree has every comparison")
    }

    /// `key BETWEEN lo AND hi OR …`
    fn within_any(&self, ranges: impl Iterator<Item = [Expr<'q>; 2]>) -> Expr<'q> {
        let from = self.operator(pg_sys::BTGreaterEqualStrategyNumber);
        let to = self.operator(pg_sys::BTLessEqualStrategyNumber);
        let between = |[lo, hi]: [Expr<'q>; 2]| {
            self.query.and(vec![
                Expr::operator_call(from, self.expr, lo),
                Expr::operator_call(to, self.expr, hi),
            ])
        };
        self.query.or(ranges.map(between).collect())
    }
}
