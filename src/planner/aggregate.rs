//! Offers a scan that computes `count`, `zkey_centroid` and `zbox_extent` from the index itself,
//! alone or grouped by `zcell(key, bits)`.

use pgrx::pg_sys;
use serde::{Deserialize, Serialize};

use super::access::{Access, BTreeIndex};
use super::cost::aggregate_cost;
use super::work;
use crate::pg::catalog;
use crate::pg::expr::Expr;
use crate::pg::planner::{
    AggregateCall, AggregatePath, Grouping, NewPath, PathKeys, PlannedScan, Settings,
};
use crate::scan::plan::{Aggregation, Order, ScanPath, ScanPlan, Summary};

#[derive(Serialize, Deserialize)]
struct GroupingPath(ScanPath);

pub fn offer(grouping: Grouping<'_>) {
    let clauses = grouping.table.restrictions();
    // A clause that uses no row is tested in a node of its own, which this path would leave out.
    if clauses.iter().any(|clause| clause.is_pseudoconstant()) {
        return;
    }
    for btree in BTreeIndex::all_of(grouping.table) {
        let Some((aggregation, _)) = read(grouping, btree.key()) else { continue };
        // A filter, which a policy of row security usually is, needs the rows themselves.
        let access = Access::new(&btree, &clauses);
        if !access.filters.is_empty() {
            continue;
        }
        let order = match aggregation.cell_bits {
            Some(_) if !access.reads_in_order() => continue,
            Some(_) => Order::Forward,
            None => Order::Any,
        };
        let work = work::estimate(&access, None, false);
        let cost = aggregate_cost(&work, order, grouping.rows(), &Settings::current());
        let path = ScanPath {
            index: btree.index.oid(),
            key_column: btree.key_column,
            order,
            index_only: Some(Vec::new()),
            entries: work.entries as u32,
            entries_per_row: 1,
            table_pages: access.table.pages(),
        };
        let new = NewPath {
            rows: cost.rows,
            startup_cost: cost.startup,
            total_cost: cost.total,
            order: PathKeys::UNORDERED,
            parameters: None,
            workers: 0,
            is_parallel_safe: true,
            can_scroll_backward: false,
        };
        grouping.add_path(&GroupingPath(path), new);
    }
}

impl AggregatePath for GroupingPath {
    type Scan = ScanPlan;

    fn plan<'q>(self, grouping: Grouping<'q>) -> (PlannedScan<'q, ScanPlan>, Vec<Expr<'q>>) {
        let (btree, clauses) = (self.0.btree(grouping.table), grouping.table.restrictions());
        let (aggregation, columns) =
            read(grouping, btree.key()).expect("it matched when the path was made");
        (self.0.plan_with(&btree, PathKeys::UNORDERED, &clauses, Some(aggregation)), columns)
    }
}

/// What the scan would have to compute, and the expression that each of its columns stands for.
/// `None` unless `key` alone tells it all.
fn read<'q>(
    grouping: Grouping<'q>,
    key: Expr<'q>,
) -> Option<(Aggregation<Expr<'q>>, Vec<Expr<'q>>)> {
    let mut exprs = grouping.group_by();
    let cell_bits = match exprs[..] {
        [] => None,
        [cell] => {
            let call = cell
                .as_call()
                .filter(|call| catalog::symbol(call.function) == Some("zcell_new"))?;
            let [grouped, bits] = call.args.try_into().ok()?;
            let is_usable =
                grouped.same_as(key) && grouping.table.is_fixed(bits) && bits.is_scalar();
            Some(is_usable.then_some(bits)?)
        }
        _ => return None,
    };
    let mut columns = Vec::from_iter(cell_bits.map(|_| Summary::Cell));
    for call in grouping.aggregates()? {
        columns.push(summary(&call, key)?);
        exprs.push(call.expr);
    }
    Some((Aggregation { cell_bits, columns }, exprs))
}

fn summary(call: &AggregateCall, key: Expr) -> Option<Summary> {
    match (call.function.to_u32(), &call.args[..]) {
        (pg_sys::F_COUNT_, []) => Some(Summary::Rows),
        (_, &[argument]) if !argument.same_as(key) => None,
        (pg_sys::F_COUNT_ANY, [_]) => Some(Summary::Keys),
        (_, [_]) => match (
            catalog::symbol(call.transition_function())?,
            catalog::symbol(call.final_function())?,
        ) {
            ("zkey_centroid_add", "zkey_centroid_final") => Some(Summary::Centroid),
            ("zbox_extent_add_key", "zbox_extent_final") => Some(Summary::Extent),
            _ => None,
        },
        _ => None,
    }
}
