//! Estimates what a search has to do, from the statistics. This is the cost model's input.

use super::access::{Access, BTreeIndex, KeyClause};
use super::cost::{CANDIDATES_PER_MATCH, Work};
use super::selectivity;
use super::statistics::KeyStatistics;
use crate::pg::planner::JoinParameters;
use crate::predicate::{self, Condition, Form};

/// Of a region's matches, about this share is too close to tell.
const IN_DOUBT: f64 = 0.001;

/// `parameters` says which join clauses `access` was given. `is_measured` says that PostGIS's distances
/// give the order.
pub fn estimate<'q>(
    access: &Access<'_, 'q>,
    parameters: Option<JoinParameters<'q>>,
    is_measured: bool,
) -> Work {
    let (table, index, key_column) = (access.table, access.btree.index, access.btree.key_column);
    let query = table.query;
    let statistics = match access.condition.is_some() || is_measured {
        true => KeyStatistics::of(query, access.btree.key(), 0),
        false => KeyStatistics::default(),
    };
    let in_region = match (&access.condition, &access.region_clauses[..]) {
        // The planner has asked for this one already, and kept the answer.
        (_, &[only]) if predicate::is_call(only.expr()) => table.selectivity([only]),
        (Some(condition), _) => selectivity::of_condition(query, &statistics, condition),
        (None, _) => 1.0,
    };
    let Narrowing { leading, later, passes } = Narrowing::of(access);

    // Every search for PostGIS reads and rechecks all that is no point.
    let postgis =
        access.condition.as_ref().filter(|condition| condition.has_form(Form::is_postgis));
    let unplaced = if postgis.is_some() || is_measured { statistics.unplaced() } else { 0.0 };
    let is_vague = postgis
        .and_then(Condition::constant_region)
        .is_some_and(|region| selectivity::is_vague(&*region));
    let in_doubt =
        if is_vague { 1.0 } else { unplaced + postgis.map_or(0.0, |_| in_region * IN_DOUBT) };

    let rows = parameters.map_or(table.rows(), JoinParameters::rows);
    // Under `EXISTS`, a search either finds nothing or stops at its first row. PostgreSQL allows for
    // that only in its own index scans.
    let is_settled_by_one = |clause| query.semi_join_inner(clause) == Some(table.itself());
    let stops_early =
        parameters.is_some_and(|joins| joins.clauses().into_iter().any(is_settled_by_one));
    let share_read = if stops_early { 1.0 / rows.max(1.0) } else { 1.0 };
    let entries = index.tuples() * (in_region + unplaced).min(1.0) * leading * share_read;
    let matches = (entries * later).max(1.0);
    // A join restarts the scan, which then finds in the cache what earlier searches read.
    let loops = parameters.map_or(1.0, |parameters| parameters.outer_relations().fewest_rows());
    let pages_read =
        |visits: f64, pages| query.pages_fetched(visits * loops, pages, index.pages()) / loops;
    Work {
        in_region,
        entries,
        matches,
        rechecks: if access.doubtful_clauses.is_empty() && !is_measured {
            0.0
        } else {
            index.tuples() * in_doubt * leading * later * share_read
        },
        recheck: table.cost_of(&access.doubtful_clauses).per_row,
        rows: rows * share_read,
        passes,
        index_levels: index.levels(),
        index_pages_read: pages_read(leaves(access, entries, passes), index.pages()),
        heap_pages_read: pages_read(matches, table.pages()),
        table_pages: table.pages().into(),
        table_tuples: table.tuples(),
        all_visible_fraction: table.all_visible_fraction(),
        // A table in key order is in no order within one tenant.
        correlation: if key_column == 0 { statistics.correlation } else { 0.0 },
        entry_tests: access
            .key_clauses
            .iter()
            .filter(|key| key.scan_key.column() > key_column)
            .count() as f64,
        filters: table.cost_of(&access.filters),
        output: table.output_cost(),
        page_costs: table.page_costs(),
    }
}

/// What the tests on an index's other columns do for a search.
struct Narrowing {
    /// The fraction of the entries that are in the groups that it searches.
    leading: f64,
    /// The fraction of those that pass the tests on later columns.
    later: f64,
    /// How many times it descends for each range.
    passes: f64,
}

impl Narrowing {
    fn of<'q>(access: &Access<'_, 'q>) -> Self {
        if access.key_clauses.is_empty() && access.skipped.is_empty() {
            return Self { leading: 1.0, later: 1.0, passes: 1.0 };
        }
        let (table, BTreeIndex { index, columns, key_column }) = (access.table, access.btree);
        let selectivity = |keys: &[KeyClause<'q>], is_wanted: &dyn Fn(usize) -> bool| {
            let keys = keys.iter().filter(|key| is_wanted(key.scan_key.column()));
            let mut clauses: Vec<_> = keys.map(|key| key.clause).collect();
            clauses.dedup();
            let window = table.window_in(&clauses);
            clauses.retain(|clause| !window.iter().any(|window| window.clauses.contains(clause)));
            table.selectivity(clauses) * window.map_or(1.0, |window| window.selectivity)
        };
        let mut leading = selectivity(&access.key_clauses, &|column| column <= *key_column);
        let mut later = selectivity(&access.key_clauses, &|column| column > *key_column);
        let mut passes: f64 = access.lists().map(|list| table.query.array_length(list)).product();
        for &column in &access.skipped {
            let all = index.distinct_values(columns[column]);
            let [in_range, in_period] = [&access.key_clauses, &access.bin_keys]
                .map(|keys| selectivity(keys, &|other| other == column));
            // A period is searched in whole bins, and so in about one more than its own share.
            let in_bins = (in_period + 1.0 / all).min(1.0);
            (leading, later) = (leading * in_bins, (later / in_bins).min(1.0));
            // Seeking each value after the first adds half as much as searching under it.
            passes *= 1.0 + 1.5 * (all * in_range * in_bins - 1.0).max(0.0);
        }
        Self { leading, later, passes }
    }
}

/// The leaf pages that a search visits.
pub fn leaves(access: &Access, entries: f64, passes: f64) -> f64 {
    let index = access.btree.index;
    passes + entries * CANDIDATES_PER_MATCH * f64::from(index.pages()) / index.tuples().max(1.0)
}
