//! Offers the planner every useful way to run the custom scan on a table.

use super::access::{Access, BTreeIndex};
use super::cost::{Method, gist_surcharge, scan_cost};
use super::{clause, work};
use crate::pg::planner::{
    Direction, JoinParameters, NewPath, PathKeys, Relation, RelationSet, Rivalry, Settings,
};
use crate::scan::plan::{Order, ScanPath};

/// Joins to more sets of tables than this are tried only in part.
const MAX_OUTER_SETS: usize = 16;

pub fn offer(table: Relation<'_>) {
    for btree in BTreeIndex::all_of(table) {
        let restrictions = table.restrictions();
        // Only a TID scan can run `WHERE CURRENT OF`, and from PostgreSQL 18 its cost doesn't say so.
        if restrictions.iter().any(|clause| clause.expr().is_current_of()) {
            return;
        }
        for outer in outer_sets(&btree) {
            let parameters = table.parameters(outer);
            let joins = parameters.map_or(Vec::new(), JoinParameters::clauses);
            offer_orders(&Access::new(&btree, &[&restrictions[..], &joins].concat()), parameters);
        }
    }
}

/// The sets of other tables whose current row would narrow the search, starting with the least.
fn outer_sets<'q>(btree: &BTreeIndex<'q>) -> Vec<RelationSet<'q>> {
    let table = btree.index.table;
    let mut joins = table.movable_joins();
    joins.retain(|join| {
        clause::region_of(table, btree.key(), join.expr()).is_some()
            || btree.scan_key(*join).is_some()
            || btree.bin_keys(*join).next().is_some()
    });
    joins.extend(
        btree.columns[..btree.key_column].iter().flat_map(|column| table.equijoins_on(column.expr)),
    );

    let mut sets = vec![table.lateral_references()];
    for join in joins {
        let others = table.others_in(join);
        for i in 0..sets.len() {
            let set = sets[i].union(others);
            if sets.len() < MAX_OUTER_SETS && !sets.contains(&set) {
                sets.push(set);
            }
        }
    }
    sets
}

/// `parameters` says which join clauses `access` was given.
fn offer_orders<'q>(access: &Access<'_, 'q>, parameters: Option<JoinParameters<'q>>) {
    let (table, index) = (access.table, access.btree.index);
    let wanted = table.query.first_sort_key();
    let distance = access.distance_in(wanted).filter(|_| parameters.is_none());
    if access.condition.is_none() && distance.is_none() {
        return;
    }
    let is_measured = distance.as_ref().is_some_and(|distance| distance.exact.is_some());
    let (work, settings) = (work::estimate(access, parameters, is_measured), Settings::current());
    // Only where the keys settle nearly every row do we know better than PostGIS's own index.
    if (is_measured || !access.doubtful_clauses.is_empty()) && work.rechecks < 0.5 * work.matches {
        table.price_rivals(&Rivalry {
            clauses: &access.doubtful_clauses,
            is_ordered: is_measured,
            parameters,
            selectivity: work.in_region,
            surcharge: gist_surcharge(is_measured, &settings),
        });
    }
    let add = |order, pathkeys, workers| {
        let is_nearest = order == Order::Nearest;
        // Nearest-first queues entries, whose visibility could change before their turn.
        let index_only = if is_nearest { None } else { access.columns_from_index() };
        let cost = scan_cost(
            &work,
            Method { order, is_index_only: index_only.is_some(), workers },
            &settings,
        );
        let path = ScanPath {
            index: index.oid(),
            key_column: access.btree.key_column,
            order,
            index_only,
            entries: work.entries as u32,
            entries_per_row: (work.matches / work.rows.max(1.0)) as u32,
            table_pages: table.pages(),
        };
        let measured_from =
            distance.iter().filter(|_| is_nearest).flat_map(|distance| &distance.args);
        table.add_path(
            &path,
            NewPath {
                rows: cost.rows,
                startup_cost: cost.startup,
                total_cost: cost.total,
                order: pathkeys,
                parameters,
                workers,
                is_parallel_safe: measured_from
                    .into_iter()
                    .all(|&expr| table.query.is_parallel_safe(expr)),
                can_scroll_backward: !is_nearest && workers == 0 && access.skipped.is_empty(),
            },
        );
    };

    if distance.is_some() {
        add(Order::Nearest, wanted, 0);
    }
    if access.condition.is_none() {
        return;
    }
    add(Order::Any, PathKeys::UNORDERED, 0);
    if !access.reads_in_order() {
        return;
    }
    for (order, direction) in
        [(Order::Forward, Direction::Forward), (Order::Backward, Direction::Backward)]
    {
        if let Some(pathkeys) = index.useful_order(direction) {
            add(order, pathkeys, 0);
        }
    }
    if table.is_parallel_safe()
        && parameters.is_none()
        && let workers @ 1.. =
            table.parallel_workers(work::leaves(access, work.entries, work.passes))
    {
        add(Order::Any, PathKeys::UNORDERED, workers);
    }
}
