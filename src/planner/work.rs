//! Estimates what a search has to do, from the statistics. This is the cost model's input.

use super::access::Access;
use super::cost::{CANDIDATES_PER_MATCH, Work};
use super::selectivity;
use super::statistics::KeyStatistics;
use crate::pg::planner::JoinParameters;
use crate::predicate;

/// `parameters` says which join clauses `access` was given.
pub fn estimate<'q>(access: &Access<'_, 'q>, parameters: Option<JoinParameters<'q>>) -> Work {
    let (table, index, key_column) = (access.table, access.btree.index, access.btree.key_column);
    let query = table.query;
    let statistics = KeyStatistics::of(query, access.btree.key(), 0);
    let in_region = match (&access.condition, &access.region_clauses[..]) {
        // The planner has asked for this one already, and kept the answer.
        (_, &[only]) if predicate::is_call(only.expr()) => table.selectivity([only]),
        (Some(condition), _) => selectivity::of_condition(query, &statistics, condition),
        (None, _) => 1.0,
    };
    let first_later = access.key_clauses.partition_point(|key| key.scan_key.column() <= key_column);
    let (leading, later) = access.key_clauses.split_at(first_later);
    let [leading, later] =
        [leading, later].map(|keys| table.selectivity(keys.iter().map(|key| key.clause)));

    let entries = index.tuples() * in_region * leading;
    let matches = (entries * later).max(1.0);
    let passes = access
        .scan_keys()
        .filter(|key| key.column() <= key_column)
        .filter_map(|key| key.list())
        .map(|&list| query.array_length(list))
        .product::<f64>();
    // A skip seeks each value before it searches under it, which doubles the descents.
    let values = access.skip.as_ref().map(|_| index.distinct_values(access.btree.columns[0]));
    let passes = passes * values.map_or(1.0, |values| 2.0 * values);
    // A join restarts the scan, which then finds in the cache what earlier searches read.
    let loops = parameters.map_or(1.0, |parameters| parameters.outer_relations().fewest_rows());
    let pages_read =
        |visits: f64, pages| query.pages_fetched(visits * loops, pages, index.pages()) / loops;
    Work {
        entries,
        matches,
        rows: parameters.map_or(table.rows(), JoinParameters::rows),
        passes,
        index_levels: index.levels(),
        index_pages_read: pages_read(leaves(access, entries, passes), index.pages()),
        heap_pages_read: pages_read(matches, table.pages()),
        table_pages: table.pages().into(),
        table_tuples: table.tuples(),
        all_visible_fraction: table.all_visible_fraction(),
        // A table in key order is in no order within one tenant.
        correlation: if key_column == 0 { statistics.correlation } else { 0.0 },
        filters: table.cost_of(&access.filters),
        output: table.output_cost(),
        page_costs: table.page_costs(),
    }
}

/// The leaf pages that a search visits.
pub fn leaves(access: &Access, entries: f64, passes: f64) -> f64 {
    let index = access.btree.index;
    passes + entries * CANDIDATES_PER_MATCH * f64::from(index.pages()) / index.tuples().max(1.0)
}
