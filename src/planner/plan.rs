//! Turns the chosen path into a plan.

use super::access::{Access, BTreeIndex};
use crate::pg::expr::Expr;
use crate::pg::planner::{Clause, CustomPath, PathKeys, PlannedScan, Relation};
use crate::scan::plan::{Aggregation, ClausePlace, Distance, Order, ScanPath, ScanPlan};

impl CustomPath for ScanPath {
    type Scan = ScanPlan;

    fn plan<'q>(
        self,
        table: Relation<'q>,
        order: PathKeys<'q>,
        clauses: &[Clause<'q>],
    ) -> PlannedScan<'q, ScanPlan> {
        let btree = self.btree(table);
        self.plan_with(&btree, order, clauses, None)
    }
}

impl ScanPath {
    pub(super) fn btree<'q>(&self, table: Relation<'q>) -> BTreeIndex<'q> {
        let is_chosen = |btree: &BTreeIndex| {
            btree.index.oid() == self.index && btree.key_column == self.key_column
        };
        BTreeIndex::all_of(table).into_iter().find(is_chosen).expect("the path has an index")
    }

    pub(super) fn plan_with<'q>(
        self,
        btree: &BTreeIndex<'q>,
        order: PathKeys<'q>,
        clauses: &[Clause<'q>],
        aggregation: Option<Aggregation<Expr<'q>>>,
    ) -> PlannedScan<'q, ScanPlan> {
        let access = Access::new(btree, clauses);
        let distance = (self.order == Order::Nearest)
            .then(|| access.distance_in(order).expect("the path is by distance"));

        let mut expressions = Vec::new();
        let mut place = |&expr: &Expr<'q>| {
            expressions.push(expr);
            expressions.len() - 1
        };
        let condition = access.condition.as_ref().map(|condition| condition.map(&mut place));
        let scan_keys = access.scan_keys().map(|key| key.map(&mut place)).collect();
        let distance_args = distance.iter().flat_map(|to| &to.args).map(&mut place).collect();
        let aggregation = aggregation.map(|how| Aggregation {
            cell_bits: how.cell_bits.as_ref().map(&mut place),
            columns: how.columns,
        });

        let first_region_clause = expressions.len();
        let key_clauses = access.key_clauses.iter().map(|key| key.clause);
        let indexed: Vec<Clause> =
            access.region_clauses.iter().copied().chain(key_clauses).collect();
        expressions.extend(indexed.iter().map(|clause| clause.expr()));
        let end_of_clauses = expressions.len();
        let nearest_to = distance.map(|Distance { form, exact, .. }| {
            expressions.extend(exact);
            Distance { form, args: distance_args, exact: exact.map(|_| end_of_clauses) }
        });
        let find = |clause: &Clause<'q>| {
            let among = |all: &[Clause<'q>]| all.iter().position(|other| other == clause);
            let filter = among(&access.filters).map(ClausePlace::Filter);
            filter
                .or_else(|| among(&indexed).map(|i| ClausePlace::Indexed(first_region_clause + i)))
        };
        // A row that has no place is in doubt for every part of the region, even an exact one.
        //
        // PostGIS raises errors, as for a row in another SRID. A full scan would keep such a row from
        // it if a policy or a cheaper filter drops the row, so those are tested first here too. They
        // are tested again afterwards, which a filter can't be if it is volatile or has a subquery.
        let is_exact = access.doubtful_clauses.is_empty() && expressions.len() == end_of_clauses;
        let can_repeat = |clause: &Clause<'q>| {
            clause.is_policy(access.table.query) || clause.expr().is_repeatable()
        };
        let is_rechecked = |clause: &&Clause<'q>| {
            let is_filter = access.filters.contains(clause);
            !is_exact
                && if is_filter {
                    can_repeat(clause)
                } else {
                    access.region_clauses.contains(clause)
                }
        };
        let scan = ScanPlan {
            path: self,
            condition,
            scan_keys,
            skipped: access.skipped.clone(),
            unneeded_sort_column: nearest_to
                .as_ref()
                .and_then(|_| access.table.unneeded_sort_column()),
            nearest_to,
            end_of_clauses,
            limit: access.table.limit(),
            aggregation,
            first_region_clause,
            first_key_clause: first_region_clause + access.region_clauses.len(),
            security_order: clauses.iter().filter_map(find).collect(),
            recheck: clauses.iter().filter(is_rechecked).filter_map(find).collect(),
        };
        PlannedScan {
            scan,
            expressions,
            filters: access.filters.iter().map(|filter| filter.expr()).collect(),
        }
    }
}
