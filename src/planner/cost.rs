//! What the scan costs, in the same terms as PostgreSQL's own index scan. This is pure arithmetic.

use crate::pg::planner::{Cost, PageCosts, Settings};
use crate::scan::plan::Order;

/// Typical figures from the benchmark.
const DESCENTS_PER_REGION: f64 = 3.0;
const DESCENTS_TO_FIRST_NEAREST: f64 = 8.0;
pub const CANDIDATES_PER_MATCH: f64 = 1.5;
/// In units of `cpu_operator_cost`. The last is PostgreSQL's own charge for each level.
const QUEUEING_A_ROW: f64 = 12.0;
const VISITING_A_ROW: f64 = 8.0;
const TESTING_A_COLUMN: f64 = 2.0;
const SUMMING_A_KEY: f64 = 0.4;
const DESCENDING_A_LEVEL: f64 = 50.0;

/// What a GiST scan does beyond what PostgreSQL charges it. It tests every entry of each page that it
/// reads, and ordering by distance queues them all. Visiting a row costs what it does in our scan.
const GIST_ENTRIES_AT_START: f64 = 1200.0;
const GIST_ORDERING_A_ROW: f64 = 40.0;

/// The same for one search of our own GiST classes, whose keys are quicker to test than PostGIS's.
pub fn gist_probe_surcharge(settings: &Settings) -> f64 {
    0.4 * GIST_ENTRIES_AT_START * settings.cpu_operator_cost
}

/// What to add to the cost of a GiST scan, for it to compare with ours.
pub fn gist_surcharge(is_ordered: bool, settings: &Settings) -> Cost {
    let [descents, per_row] = if is_ordered { [3.0, GIST_ORDERING_A_ROW] } else { [1.0, 0.0] };
    Cost {
        startup: descents * GIST_ENTRIES_AT_START * settings.cpu_operator_cost,
        per_row: (per_row + 2.0 * VISITING_A_ROW) * settings.cpu_operator_cost,
    }
}

impl Work {
    fn entry_test_cost(&self, settings: &Settings) -> f64 {
        self.entries * self.entry_tests * TESTING_A_COLUMN * settings.cpu_operator_cost
    }

    /// The cost of the rows that go to the SQL predicates.
    fn recheck_cost(&self, settings: &Settings) -> f64 {
        let page = self.heap_pages_read / self.matches.max(1.0) * self.page_costs.random;
        self.rechecks * (self.recheck + page + VISITING_A_ROW * settings.cpu_operator_cost)
    }
}

/// What one search has to do. In a nested loop, it is that for one outer row.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    /// The fraction of the table's rows that are in the region.
    pub in_region: f64,
    /// Index entries in the region, under the leading columns' values.
    pub entries: f64,
    /// The tests on later columns that each of those gets.
    pub entry_tests: f64,
    /// Those that also pass the tests on later columns.
    pub matches: f64,
    /// Those of them that are too close to tell, and what it costs to run the predicates on one.
    pub rechecks: f64,
    pub recheck: f64,
    /// Those that also pass the filters.
    pub rows: f64,
    /// How many times each range is searched, for lists of values.
    pub passes: f64,
    pub index_levels: f64,
    /// Pages that are not in the cache from an earlier search, if the matches lie anywhere.
    pub index_pages_read: f64,
    pub heap_pages_read: f64,
    pub table_pages: f64,
    pub table_tuples: f64,
    pub all_visible_fraction: f64,
    /// How closely the table's order follows the key's, from -1 to 1.
    pub correlation: f64,
    pub filters: Cost,
    pub output: Cost,
    pub page_costs: PageCosts,
}

/// How the search is run.
#[derive(Clone, Copy)]
pub struct Method {
    pub order: Order,
    pub is_index_only: bool,
    /// 0 if one process does it all.
    pub workers: i32,
}

/// For one process.
#[derive(Debug)]
pub struct ScanCost {
    pub rows: f64,
    pub startup: f64,
    pub total: f64,
}

pub fn scan_cost(work: &Work, method: Method, settings: &Settings) -> ScanCost {
    let is_nearest = method.order == Order::Nearest;
    let descents =
        work.passes * if is_nearest { DESCENTS_TO_FIRST_NEAREST } else { DESCENTS_PER_REGION };
    let startup = descents * work.index_levels * DESCENDING_A_LEVEL * settings.cpu_operator_cost
        + work.filters.startup
        + work.output.startup;
    // A nearest-first search must see every row that has no place before it can return any.
    let rechecks = work.recheck_cost(settings);
    let [ahead, along] = if is_nearest { [rechecks, 0.0] } else { [0.0, rechecks] };
    let startup = startup + ahead;

    let visited = if method.is_index_only { 1.0 - work.all_visible_fraction } else { 1.0 };
    let io = work.index_pages_read * work.page_costs.random + visited * heap_io(work, method.order);

    let operators = visited * VISITING_A_ROW + if is_nearest { QUEUEING_A_ROW } else { 0.0 };
    let per_match =
        settings.cpu_tuple_cost + work.filters.per_row + operators * settings.cpu_operator_cost;
    let cpu = work.entries * CANDIDATES_PER_MATCH * settings.cpu_index_tuple_cost
        + work.entry_test_cost(settings)
        + work.matches * per_match
        + work.rows * work.output.per_row
        + along;

    let processes = processes(method.workers, settings);
    ScanCost { rows: work.rows / processes, startup, total: startup + io + cpu / processes }
}

/// The cost of computing aggregates from the index, which makes no row for a match. A long run of
/// leaves is priced as sequential, and only a row that is not all-visible costs what it does in a scan.
pub fn aggregate_cost(work: &Work, order: Order, groups: f64, settings: &Settings) -> ScanCost {
    let startup =
        scan_cost(work, Method { order, is_index_only: true, workers: 0 }, settings).startup;
    let PageCosts { random, sequential } = work.page_costs;
    let scattered = work.index_pages_read.min(work.passes * DESCENTS_PER_REGION);
    let leaves = scattered * random + (work.index_pages_read - scattered) * sequential;
    let visits = heap_io(work, order) + work.matches * VISITING_A_ROW * settings.cpu_operator_cost;
    let keys = work.entries * SUMMING_A_KEY * settings.cpu_operator_cost;
    let total = startup
        + leaves
        + (1.0 - work.all_visible_fraction) * visits
        + keys
        + work.entry_test_cost(settings)
        + work.recheck_cost(settings)
        + groups * settings.cpu_tuple_cost;
    ScanCost { rows: groups, startup: startup + (total - startup) / groups.max(1.0), total }
}

/// The cost of reading every match's page. As in `cost_index`, it lies between that for scattered
/// rows and that for rows stored in key order, by the square of the correlation.
fn heap_io(work: &Work, order: Order) -> f64 {
    let PageCosts { random, sequential } = work.page_costs;
    // In page order, as for a bitmap scan, dense visits come close to sequential ones.
    let density = (work.heap_pages_read / work.table_pages.max(1.0)).min(1.0).sqrt();
    let saving = if order == Order::Any { density * (random - sequential) } else { 0.0 };
    let scattered = work.heap_pages_read * (random - saving);
    let packed_pages = (work.matches * work.table_pages / work.table_tuples.max(1.0)).ceil();
    let clustered = random + (packed_pages - 1.0).max(0.0) * sequential;
    let in_order = if order == Order::Nearest { 0.0 } else { work.correlation.powi(2) };
    scattered + in_order * (clustered - scattered).min(0.0)
}

/// The workers, and what the leader adds by PostgreSQL's own rule (`get_parallel_divisor`).
fn processes(workers: i32, settings: &Settings) -> f64 {
    let leader_helps = settings.parallel_leader_participation || workers == 0;
    let leader = if leader_helps { (1.0 - 0.3 * f64::from(workers)).max(0.0) } else { 0.0 };
    f64::from(workers) + leader
}

#[cfg(test)]
mod tests {
    use super::*;

    /// PostgreSQL's defaults.
    const SETTINGS: Settings = Settings {
        enable_index_scan: true,
        enable_index_only_scan: true,
        enable_partition_pruning: true,
        parallel_leader_participation: true,
        cpu_operator_cost: 0.0025,
        cpu_index_tuple_cost: 0.005,
        cpu_tuple_cost: 0.01,
        seq_page_cost: 1.0,
    };
    /// A thousand matches, each on a page of its own, in a table of a million rows.
    const WORK: Work = Work {
        in_region: 0.001,
        rechecks: 0.0,
        recheck: 0.0,
        entries: 1000.0,
        entry_tests: 0.0,
        matches: 1000.0,
        rows: 1000.0,
        passes: 1.0,
        index_levels: 3.0,
        index_pages_read: 5.0,
        heap_pages_read: 1000.0,
        table_pages: 10_000.0,
        table_tuples: 1e6,
        all_visible_fraction: 1.0,
        correlation: 0.0,
        filters: Cost { startup: 0.0, per_row: 0.0 },
        output: Cost { startup: 0.0, per_row: 0.0 },
        page_costs: PageCosts { random: 4.0, sequential: 1.0 },
    };
    const PLAIN: Method = Method { order: Order::Forward, is_index_only: false, workers: 0 };

    fn total(work: Work, method: Method) -> f64 {
        scan_cost(&work, method, &SETTINGS).total
    }

    #[test]
    fn scattered_rows_cost_a_random_page_each() {
        assert!((4020.0..4100.0).contains(&total(WORK, PLAIN)));
    }

    #[test]
    fn an_index_only_scan_pays_for_the_pages_that_are_not_all_visible() {
        let index_only = Method { is_index_only: true, ..PLAIN };
        assert!(total(WORK, index_only) < total(WORK, PLAIN) / 50.0);
        assert_eq!(
            total(Work { all_visible_fraction: 0.0, ..WORK }, index_only),
            total(WORK, PLAIN)
        );
    }

    #[test]
    fn page_order_and_clustering_save_but_not_for_nearest_first() {
        let (clustered, nearest) =
            (Work { correlation: -1.0, ..WORK }, Method { order: Order::Nearest, ..PLAIN });
        assert!(total(WORK, Method { order: Order::Any, ..PLAIN }) < total(WORK, PLAIN));
        assert!(total(clustered, PLAIN) < total(WORK, PLAIN) / 20.0);
        assert_eq!(total(clustered, nearest), total(WORK, nearest));
    }

    #[test]
    fn aggregates_cost_less_than_rows_unless_the_heap_must_be_visited() {
        let aggregate = |work| aggregate_cost(&work, Order::Forward, 1.0, &SETTINGS).total;
        assert!(aggregate(WORK) < total(WORK, Method { is_index_only: true, ..PLAIN }) / 2.0);
        assert!(aggregate(Work { all_visible_fraction: 0.0, ..WORK }) > 0.99 * total(WORK, PLAIN));
    }

    #[test]
    fn a_list_of_values_multiplies_the_descents() {
        let startup = |passes| scan_cost(&Work { passes, ..WORK }, PLAIN, &SETTINGS).startup;
        assert_eq!(startup(8.0), 8.0 * startup(1.0));
    }

    #[test]
    fn workers_share_the_rows_and_the_processing_but_not_the_reading() {
        let shared = scan_cost(&WORK, Method { workers: 4, ..PLAIN }, &SETTINGS);
        assert_eq!(shared.rows, 250.0);
        assert!((4020.0..total(WORK, PLAIN)).contains(&shared.total));
    }
}
