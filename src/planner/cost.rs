//! What the scan costs, in the same terms as PostgreSQL's own index scan.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, JoinType, QualCost};

use super::access::Access;
use super::clause;
use super::selectivity::condition_share;
use super::statistics::KeyStatistics;
use crate::compat;
use crate::nodes::list_of;
use crate::scan::plan::{Method, Order};

/// Typical figures from the benchmark.
const DESCENTS_PER_REGION: f64 = 3.0;
const DESCENTS_TO_FIRST_NEAREST: f64 = 8.0;
const CANDIDATES_PER_MATCH: f64 = 1.5;
/// In units of `cpu_operator_cost`. The last is PostgreSQL's own charge for each level.
const QUEUEING_A_ROW: f64 = 12.0;
const VISITING_A_ROW: f64 = 8.0;
const DESCENDING_A_LEVEL: f64 = 50.0;

pub struct Estimate<'a> {
    access: &'a Access,
    /// Rows returned.
    rows: f64,
    /// Index entries in the region, under the leading columns' values.
    pub entries: f64,
    /// Those that also pass the tests on later columns.
    matches: f64,
    /// How many times each range is searched, for lists of values.
    passes: f64,
    /// How many times a join will restart the scan.
    loops: f64,
    correlation: f64,
}

impl<'a> Estimate<'a> {
    /// # Safety
    /// `params` belongs to the query that `access` does.
    pub unsafe fn new(access: &'a Access, params: Option<&pg_sys::ParamPathInfo>) -> Self {
        let root = access.table.root();
        // SAFETY: every pointer comes from the query being planned.
        unsafe {
            let rel = &*access.table.rel();
            let statistics = KeyStatistics::of(root, access.index.key(), 0);
            let relid = rel.relid as i32;
            let share_of = |clauses| {
                pg_sys::clauselist_selectivity(
                    root,
                    clauses,
                    relid,
                    JoinType::JOIN_INNER,
                    null_mut(),
                )
            };
            let in_region = match (&access.condition, &access.region_clauses[..]) {
                // The planner has asked for this one already, and kept the answer.
                (_, [only]) if clause::is_predicate(only.expr()) => {
                    share_of(list_of([only.as_ptr()]))
                }
                (Some(condition), _) => condition_share(root, &statistics, condition),
                (None, _) => 1.0,
            };
            let passing = |later: bool| {
                let keys = access.keys.iter();
                let keys = keys.filter(|(_, key)| (key.column > access.index.key_column) == later);
                share_of(list_of(keys.map(|(clause, _)| clause.as_ptr())))
            };
            let entries = access.index.info().tuples * in_region * passing(false);
            let arrays = access.keys.iter().filter_map(|(_, key)| key.test.array());
            Self {
                access,
                rows: params.map_or(rel.rows, |params| params.ppi_rows),
                entries,
                matches: (entries * passing(true)).max(1.0),
                passes: arrays.map(|array| compat::array_length(root, array.as_ptr())).product(),
                loops: params.and_then(|p| fewest_rows(root, p.ppi_req_outer)).unwrap_or(1.0),
                // A table in key order is in no order within one tenant.
                correlation: if access.index.key_column == 0 {
                    statistics.correlation
                } else {
                    0.0
                },
            }
        }
    }

    /// How many parallel workers a region of this size deserves.
    pub fn workers(&self) -> i32 {
        // SAFETY: the relation belongs to the query being planned.
        unsafe {
            let most = pg_sys::max_parallel_workers_per_gather;
            pg_sys::compute_parallel_worker(self.access.table.rel(), -1.0, self.leaves(), most)
        }
    }

    fn leaves(&self) -> f64 {
        let index = self.access.index.info();
        self.passes
            + self.entries * CANDIDATES_PER_MATCH * f64::from(index.pages) / index.tuples.max(1.0)
    }

    /// For one process: its rows, and the cost of the first row and of all of them.
    pub fn cost(&self, method: &Method, workers: i32) -> (f64, f64, f64) {
        let (root, index) = (self.access.table.root(), self.access.index.info());
        let is_nearest = method.order == Order::Nearest;
        // SAFETY: every pointer comes from the query being planned; the settings are plain numbers.
        unsafe {
            let rel = &*self.access.table.rel();
            let (mut random_page, mut next_page) = (0.0, 0.0);
            pg_sys::get_tablespace_page_costs(rel.reltablespace, &mut random_page, &mut next_page);
            // Restarts find in the cache what earlier ones read.
            let distinct_pages = |visits: f64, pages| {
                let index_pages = index.pages.into();
                pg_sys::index_pages_fetched(visits * self.loops, pages, index_pages, root)
                    / self.loops
            };

            let descents = self.passes
                * if is_nearest { DESCENTS_TO_FIRST_NEAREST } else { DESCENTS_PER_REGION };
            let levels = f64::from(index.tree_height.max(0) + 1);
            let candidates = self.entries * CANDIDATES_PER_MATCH;
            let index_io = distinct_pages(self.leaves(), index.pages) * random_page;

            let visited = if method.index_only.is_some() { 1.0 - rel.allvisfrac } else { 1.0 };
            let pages = distinct_pages(self.matches, rel.pages);
            // In page order, as for a bitmap scan, dense visits come close to sequential ones.
            let density = (pages / f64::from(rel.pages.max(1))).min(1.0).sqrt();
            let saving =
                if method.order == Order::Any { density * (random_page - next_page) } else { 0.0 };
            let scattered = pages * (random_page - saving);
            let packed = (self.matches * f64::from(rel.pages) / rel.tuples.max(1.0)).ceil();
            let clustered = random_page + (packed - 1.0).max(0.0) * next_page;
            let in_order = if is_nearest { 0.0 } else { self.correlation.powi(2) };
            let heap_io = visited * (scattered + in_order * (clustered - scattered).min(0.0));

            let mut filter = QualCost::default();
            let filters = list_of(self.access.filters.iter().map(|clause| clause.as_ptr()));
            pg_sys::cost_qual_eval(&mut filter, filters, root);
            let output = (*rel.reltarget).cost;
            let queueing =
                if is_nearest { QUEUEING_A_ROW * pg_sys::cpu_operator_cost } else { 0.0 };
            let visiting = visited * VISITING_A_ROW * pg_sys::cpu_operator_cost;

            let startup = descents * levels * DESCENDING_A_LEVEL * pg_sys::cpu_operator_cost
                + filter.startup
                + output.startup;
            let cpu = candidates * pg_sys::cpu_index_tuple_cost
                + self.matches * (pg_sys::cpu_tuple_cost + filter.per_tuple + queueing + visiting)
                + self.rows * output.per_tuple;
            // PostgreSQL's own rule for how much the leader helps.
            let leader = if pg_sys::parallel_leader_participation || workers == 0 {
                (1.0 - 0.3 * f64::from(workers)).max(0.0)
            } else {
                0.0
            };
            let processes = f64::from(workers) + leader;
            let rows = pg_sys::clamp_row_est(self.rows / processes);
            (rows, startup, startup + index_io + heap_io + cpu / processes)
        }
    }
}

/// The row count of the smallest table in a set.
///
/// # Safety
/// `tables` is a set of relations of the query that `root` plans.
pub unsafe fn fewest_rows(root: *mut pg_sys::PlannerInfo, tables: pg_sys::Relids) -> Option<f64> {
    // SAFETY: the caller's promise. An outer join in the set has a null entry in the array.
    unsafe {
        crate::nodes::members(tables)
            .filter(|&member| member < (*root).simple_rel_array_size)
            .filter_map(|member| (*(*root).simple_rel_array.add(member as usize)).as_ref())
            .map(|rel| rel.rows.max(1.0))
            .reduce(f64::min)
    }
}
