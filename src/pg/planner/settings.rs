//! The settings that decide which paths are offered and what they cost.

use pgrx::pg_sys;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub enable_index_scan: bool,
    pub enable_index_only_scan: bool,
    pub enable_partition_pruning: bool,
    pub parallel_leader_participation: bool,
    pub cpu_operator_cost: f64,
    pub cpu_index_tuple_cost: f64,
    pub cpu_tuple_cost: f64,
    pub seq_page_cost: f64,
}

impl Settings {
    pub fn current() -> Self {
        // SAFETY: these are plain numbers and flags, and a backend has one thread.
        unsafe {
            Self {
                enable_index_scan: pg_sys::enable_indexscan,
                enable_index_only_scan: pg_sys::enable_indexonlyscan,
                enable_partition_pruning: pg_sys::enable_partition_pruning,
                parallel_leader_participation: pg_sys::parallel_leader_participation,
                cpu_operator_cost: pg_sys::cpu_operator_cost,
                cpu_index_tuple_cost: pg_sys::cpu_index_tuple_cost,
                cpu_tuple_cost: pg_sys::cpu_tuple_cost,
                seq_page_cost: pg_sys::seq_page_cost,
            }
        }
    }
}
