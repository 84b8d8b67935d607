//! The executor's side of a custom node: its callbacks, its arguments, and where its rows come from.
//!
//! What holds a lock, a pin or an open scan has an `end` method and no `Drop`. After an error
//! PostgreSQL frees all of those itself, and dropping must not call it.

mod arguments;
mod btree;
mod column_test;
mod columns;
pub(super) mod current_of;
mod custom_scan;
mod explain;
mod groups;
mod history;
mod index_scan;
mod inputs;
mod leaf_pages;
mod node;
mod prefetch;
mod result_row;
mod row_expr;
mod rows;
mod skip;
mod spool;
mod stock_cursor;
mod visibility;

pub use arguments::{Arguments, Values};
pub use btree::BTree;
pub use custom_scan::{CustomScan, RunningScan, register};
pub(super) use custom_scan::{is_our_node, scan_methods};
pub use explain::Explain;
pub use history::History;
pub use inputs::Input;
pub use node::ScanNode;
pub use prefetch::GROUP as PREFETCH_GROUP;
pub use result_row::ResultRow;
pub use row_expr::RowExpr;
pub use rows::{Fetched, Rows};
pub use spool::{KeptRow, KeptRows, RowPlace, Spool};
pub use stock_cursor::StockCursor;

use pgrx::pg_sys;

pub fn is_serializable() -> bool {
    // SAFETY: a setting, fixed once the transaction has a snapshot.
    unsafe { pg_sys::XactIsoLevel == pg_sys::XACT_SERIALIZABLE as i32 }
}

/// False while a failed transaction closes a cursor. No catalog may be read then.
pub fn is_in_transaction() -> bool {
    // SAFETY: this reads the state of the current transaction.
    unsafe { pg_sys::IsTransactionState() }
}

pub fn is_parallel_worker() -> bool {
    // SAFETY: a number that is set before a worker runs anything.
    unsafe { pg_sys::ParallelWorkerNumber >= 0 }
}

/// The `work_mem` setting, in bytes.
pub fn work_memory() -> usize {
    // SAFETY: a setting, in kilobytes.
    1024 * unsafe { pg_sys::work_mem } as usize
}

/// The bytes that a join's table may take: `work_mem` times `hash_mem_multiplier`, but no more than
/// half of what `geoprefix.max_memory` has left.
pub fn hash_memory() -> usize {
    // SAFETY: this only reads the two settings.
    unsafe { pg_sys::get_hash_memory_limit() }.min(super::memory::left() / 2)
}
