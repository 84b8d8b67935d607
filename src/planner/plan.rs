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
        let access =
            Access::new(btree, clauses).expect("the clauses matched when the path was made");
        let distance = (self.order == Order::Nearest)
            .then(|| access.distance_in(order).expect("the path is by distance"));

        let mut expressions = Vec::new();
        let mut place = |&expr: &Expr<'q>| {
            expressions.push(expr);
            expressions.len() - 1
        };
        let condition = access.condition.as_ref().map(|condition| condition.map(&mut place));
        let scan_keys = access.scan_keys().map(|key| key.map(&mut place)).collect();
        let nearest_to =
            distance.map(|to| Distance { form: to.form, argument: place(&to.argument) });
        let aggregation = aggregation.map(|how| Aggregation {
            cell_bits: how.cell_bits.as_ref().map(&mut place),
            columns: how.columns,
        });

        let first_region_clause = expressions.len();
        let key_clauses = access.key_clauses.iter().map(|key| key.clause);
        let indexed: Vec<Clause> =
            access.region_clauses.iter().copied().chain(key_clauses).collect();
        expressions.extend(indexed.iter().map(|clause| clause.expr()));
        let find = |clause: &Clause<'q>| {
            let among = |all: &[Clause<'q>]| all.iter().position(|other| other == clause);
            let filter = among(&access.filters).map(ClausePlace::Filter);
            filter
                .or_else(|| among(&indexed).map(|i| ClausePlace::Indexed(first_region_clause + i)))
        };
        // A clause that is a filter anyway needs no recheck. A policy goes ahead of one that does,
        // since that may raise an error, which would give a hidden row away.
        let is_rechecked = |clause: &&Clause<'q>| {
            let is_policy = access.doubtful_clauses.iter().any(|&other| clause.guards(other));
            access.doubtful_clauses.contains(clause)
                || (is_policy && access.filters.contains(clause))
        };
        let scan = ScanPlan {
            path: self,
            condition,
            scan_keys,
            nearest_to,
            unneeded_sort_column: nearest_to.and_then(|_| access.table.unneeded_sort_column()),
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
