//! The planner's data structures: the query, its relations, their clauses, indexes and paths.

mod bitmap;
mod gist_order;
mod grouping;
pub mod hooks;
mod index;
mod join;
mod partition;
mod path;
mod query;
mod relation;
mod rivals;
mod rows;
mod scan_key;
mod settings;
mod statistics;
pub(super) mod stock;
pub mod support;
mod window;

pub use bitmap::{ImpliedOr, RangeEstimate};
pub use grouping::{AggregateCall, AggregatePath, Grouping};
pub use index::{Index, IndexColumn};
pub use join::{InputPath, Join, JoinCost, JoinKind, JoinPath};
pub use partition::NewTable;
pub use path::{CustomPath, JoinParameters, NewPath, PathKeys, PlannedScan};
pub use query::{Cost, Query, RelationSet};
pub use relation::{Clause, PageCosts, Relation};
pub use rivals::Rivalry;
pub use scan_key::{Check, ScanKey};
pub use settings::Settings;
pub use statistics::{ColumnStatistics, StatisticsVersion};

/// The direction of a scan, in the index's own order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

impl Direction {
    pub(super) fn to_pg(self) -> pgrx::pg_sys::ScanDirection::Type {
        match self {
            Self::Forward => pgrx::pg_sys::ScanDirection::ForwardScanDirection,
            Self::Backward => pgrx::pg_sys::ScanDirection::BackwardScanDirection,
        }
    }
}
