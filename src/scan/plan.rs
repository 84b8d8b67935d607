//! What the planner tells the executor.

use pgrx::pg_sys::Oid;
use serde::{Deserialize, Serialize};

use crate::pg::planner::ScanKey;
use crate::predicate::{Condition, Form};

/// The order in which the scan must return its rows.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    /// Nothing is promised, so the heap may be visited in page order.
    Any,
    /// The index's own order.
    Forward,
    Backward,
    Nearest,
}

/// What is settled when a path is made.
#[derive(Serialize, Deserialize)]
pub struct ScanPath {
    pub index: Oid,
    /// The position of the `zkey` among the index's columns.
    pub key_column: usize,
    pub order: Order,
    /// The index columns that the query needs, if it needs nothing else of a row.
    pub index_only: Option<Vec<usize>>,
    /// The index entries expected in the region.
    pub entries: u32,
    /// The entries expected for each row that passes the filters.
    pub entries_per_row: u32,
    pub table_pages: u32,
}

/// A number that stands for an expression is its position in the plan's list of them. That list has
/// the arguments first, then the clauses that gave the region, then those that gave scan keys, and
/// last any exact distance.
#[derive(Serialize, Deserialize)]
pub struct ScanPlan {
    pub path: ScanPath,
    pub condition: Option<Condition<usize>>,
    pub scan_keys: Vec<ScanKey<usize>>,
    /// The columns before the key under each of whose values it searches.
    pub skipped: Vec<usize>,
    pub nearest_to: Option<Distance<usize>>,
    /// The `ressortgroupref` of that distance, if the query may not need its value.
    pub unneeded_sort_column: Option<u32>,
    /// The rows that the query's `LIMIT` and `OFFSET` take from this scan, if that is known. It is
    /// only a hint.
    pub limit: Option<u32>,
    /// Set if the scan returns groups instead of rows.
    pub aggregation: Option<Aggregation<usize>>,
    pub first_region_clause: usize,
    pub first_key_clause: usize,
    pub end_of_clauses: usize,
    /// Every clause, with row security first.
    pub security_order: Vec<ClausePlace>,
    /// What a row must pass if its key is too close to tell, or before it is measured, in the same
    /// order. It is empty if neither can happen.
    pub recheck: Vec<ClausePlace>,
}

/// The distance from the key to the first of some arguments.
#[derive(Serialize, Deserialize)]
pub struct Distance<Arg> {
    pub form: Form,
    pub args: Vec<Arg>,
    /// The query's own expression, if the keys only bound it.
    pub exact: Option<Arg>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum ClausePlace {
    /// A position in the plan's filters.
    Filter(usize),
    /// A position in the plan's expressions.
    Indexed(usize),
}

/// Aggregates that are computed from the keys alone.
#[derive(Serialize, Deserialize)]
pub struct Aggregation<Arg> {
    /// The `bits` of `GROUP BY zcell(key, bits)`. With no `GROUP BY`, all rows are one group.
    pub cell_bits: Option<Arg>,
    /// The columns of the rows that the scan returns.
    pub columns: Vec<Summary>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Summary {
    Cell,
    /// `count(*)`
    Rows,
    /// `count(key)`
    Keys,
    Centroid,
    Extent,
}

impl ScanPlan {
    /// Whether it serves PostGIS, and so must read the key of whatever is no point.
    pub fn reads_unplaced(&self) -> bool {
        self.condition.as_ref().is_some_and(|condition| condition.has_form(Form::is_postgis))
            || self.nearest_to.as_ref().is_some_and(|to| to.form.is_postgis())
    }
}
