//! Confirms that a table is stored and scanned as PostgreSQL's own tables are.
//!
//! Other extensions keep rows where a scan of the table and its B-trees would not find them.
//! TimescaleDB, for one, moves them to a compressed table. So no scan, bitmap or aggregate of ours
//! is offered unless every assumption below is confirmed, and the query is planned without us.
//!
//! | assumption | how it is confirmed |
//! |---|---|
//! | The relation is one table, read whole. | It has indexes, no children and no `TABLESAMPLE`. |
//! | Its pages are heap pages, with a visibility map. | Its access method's routines are the heap's. |
//! | An index that is called a B-tree has B-tree pages. | Its routines are the B-tree's own. |
//! | Every row is in the table. | After all other hooks, each path is a stock scan of it, or ours. |
//! | No one else has to recognise the scan under a write. | No extension has attached its own state to a table that the statement changes. TimescaleDB does, and decompresses rows only for the scans that it knows. |
//! | Aggregates mean what they usually do. | No other extension has offered a path for them. |
//!
//! Two more assumptions need no check. The snapshot is read when it is used, so an extension may
//! replace it after the scan has begun. Clauses are read after all other hooks, so one may add some.

use pgrx::pg_sys::{self, NodeTag, Path};

use super::index::Index;
use super::relation::Relation;
use crate::pg::executor::is_our_node;
use crate::pg::ffi;
use crate::pg::node::items;

impl Relation<'_> {
    pub(super) fn is_stock_table(self) -> bool {
        let (info, entry) = (self.info(), self.entry());
        // SAFETY: the set and the paths belong to this query, and the planner has locked the table.
        unsafe {
            let is_written =
                || pg_sys::bms_is_member(self.position(), (*self.query.0).all_result_relids);
            !info.indexlist.is_null()
                && !entry.inh
                && entry.tablesample.is_null()
                && (info.fdw_private.is_null() || !is_written())
                && self.all_paths().all(|path| self.is_stock_scan(path))
                && with_open(entry.relid, is_heap)
        }
    }

    /// # Safety
    /// `path` is a path of this query.
    unsafe fn is_stock_scan(self, mut path: *mut Path) -> bool {
        // SAFETY: the caller's promise, and each node's tag says what it is.
        unsafe {
            while (*path).parent == self.rel {
                // The planner puts the first five over a scan before it plans the aggregates.
                path = match (*path).type_ {
                    NodeTag::T_ProjectionPath => (*path.cast::<pg_sys::ProjectionPath>()).subpath,
                    NodeTag::T_GatherPath => (*path.cast::<pg_sys::GatherPath>()).subpath,
                    NodeTag::T_GatherMergePath => (*path.cast::<pg_sys::GatherMergePath>()).subpath,
                    NodeTag::T_SortPath | NodeTag::T_IncrementalSortPath => {
                        (*path.cast::<pg_sys::SortPath>()).subpath
                    }
                    NodeTag::T_Path
                    | NodeTag::T_IndexPath
                    | NodeTag::T_BitmapHeapPath
                    | NodeTag::T_TidPath
                    | NodeTag::T_TidRangePath => return true,
                    _ => return is_our_path(path),
                }
            }
            false
        }
    }
}

impl Index<'_> {
    /// OrioleDB, for one, keeps the name `btree` for an index of its own.
    pub fn is_stock_btree(self) -> bool {
        let info = self.info();
        // SAFETY: the planner has locked every real index, and a hypothetical one is never read.
        info.relam == pg_sys::BTREE_AM_OID
            && (info.hypothetical || unsafe { with_open(info.indexoid, is_btree) })
    }
}

/// Whether another extension has offered one of these paths.
///
/// # Safety
/// The list holds paths.
pub(super) unsafe fn has_foreign_path(paths: *mut pg_sys::List) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        items::<Path>(paths).any(|path| {
            matches!((*path).type_, NodeTag::T_CustomPath | NodeTag::T_ForeignPath)
                && !is_our_path(path)
        })
    }
}

/// # Safety
/// `path` is valid.
unsafe fn is_our_path(path: *mut Path) -> bool {
    // SAFETY: the caller's promise, and a custom path has methods with a name.
    unsafe {
        (*path).type_ == NodeTag::T_CustomPath
            && is_our_node((*(*path.cast::<pg_sys::CustomPath>()).methods).CustomName)
    }
}

/// # Safety
/// The relation is locked, and `test` may be given it.
unsafe fn with_open(relation: pg_sys::Oid, test: unsafe fn(pg_sys::Relation) -> bool) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        let open = pg_sys::relation_open(relation, pg_sys::NoLock as i32);
        let passes = test(open);
        pg_sys::RelationClose(open);
        passes
    }
}

/// # Safety
/// `table` is open.
pub(in crate::pg) unsafe fn is_heap(table: pg_sys::Relation) -> bool {
    // SAFETY: the caller's promise.
    unsafe { (*table).rd_tableam == pg_sys::GetHeapamTableAmRoutine() }
}

/// # Safety
/// `index` is open.
pub(in crate::pg) unsafe fn is_btree(index: pg_sys::Relation) -> bool {
    // SAFETY: the caller's promise.
    unsafe { (*index).rd_indam.as_ref() }.is_some_and(|routines| {
        routines.amgettuple.map(|read| read as *const ()) == Some(ffi::btgettuple as *const ())
            && routines.aminsert.map(|write| write as *const ()) == Some(ffi::btinsert as *const ())
    })
}
