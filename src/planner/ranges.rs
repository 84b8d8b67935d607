//! Restates a region as ranges of its key, which PostgreSQL's own pruning and index scans understand.

use geoprefix_core::{Key, KeyRange, Region, region::cover};
use pgrx::pg_sys::{self, Oid};

use crate::pg::catalog;
use crate::pg::error::check_for_interrupts;
use crate::pg::expr::Expr;
use crate::pg::planner::Query;
use crate::predicate::{Condition, RUN_TIME_RANGES};

/// A `zkey` expression, for which clauses of ranges are built.
pub struct RangedKey<'q> {
    pub query: Query<'q>,
    pub expr: Expr<'q>,
    pub key_type: Oid,
}

impl<'q> RangedKey<'q> {
    /// Up to `count` constant ranges that hold a region.
    pub fn covering(&self, region: &dyn Region, count: usize) -> Expr<'q> {
        let mut ranges = cover::ranges(region, count);
        if ranges.is_empty() {
            // No key is in this one.
            ranges.push(KeyRange { lo: Key::MAX, hi: Key::MIN });
        }
        let ends = |range: KeyRange| {
            [range.lo, range.hi].map(|end| self.query.constant(self.key_type, end))
        };
        self.within_any(ranges.into_iter().map(ends))
    }

    /// Ranges that hold the condition's region, whatever its arguments turn out to be.
    pub fn implied_by(&self, condition: &Condition<Expr<'q>>) -> Option<Expr<'q>> {
        let query = self.query;
        check_for_interrupts();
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
                // The ranges depend on what this user may call.
                query.depend_on_role();
                let (function, args) = form.bounds(query, args)?;
                let types: Vec<Oid> = [pg_sys::INT4OID]
                    .into_iter()
                    .chain(args.iter().map(|arg| arg.base_type()))
                    .collect();
                let function = function.find(catalog::input_function(self.key_type), &types);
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
    /// two sets of partitions that name the default partition in different ways, and loses it. So
    /// the pruning must never see that test, or an OR of ranges, without this beside it.
    pub fn is_any_key(&self) -> Expr<'q> {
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
