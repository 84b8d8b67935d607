//! Everything that differs between PostgreSQL 14 and 18.

use pgrx::pg_sys;

use super::node::items;

/// Before 15 every custom scan is taken to project.
#[cfg(feature = "pg14")]
pub const SUPPORT_PROJECTION: u32 = 0;
#[cfg(not(feature = "pg14"))]
pub const SUPPORT_PROJECTION: u32 = pg_sys::CUSTOMPATH_SUPPORT_PROJECTION;

/// # Safety
/// As for `index_beginscan`.
pub unsafe fn begin_index_scan(
    table: pg_sys::Relation,
    index: pg_sys::Relation,
    snapshot: pg_sys::Snapshot,
    keys: i32,
) -> pg_sys::IndexScanDesc {
    // SAFETY: the caller's promise; instrumentation is optional.
    unsafe {
        #[cfg(feature = "pg18")]
        return pg_sys::index_beginscan(table, index, snapshot, std::ptr::null_mut(), keys, 0);
        #[cfg(not(feature = "pg18"))]
        return pg_sys::index_beginscan(table, index, snapshot, keys, 0);
    }
}

/// One column of a row type.
///
/// # Safety
/// `columns` is valid, and outlasts the result.
///
/// # Panics
/// If there is no column at that position, which counts from 0.
pub unsafe fn attribute<'a>(
    columns: pg_sys::TupleDesc,
    position: usize,
) -> &'a pg_sys::FormData_pg_attribute {
    // SAFETY: the caller's promise. pgrx knows where each version keeps the columns.
    unsafe {
        let columns = pgrx::PgTupleDesc::from_pg_unchecked(columns);
        &*std::ptr::from_ref(columns.get(position).expect("the column exists"))
    }
}

/// An index's counters in `pg_stat_all_indexes`.
pub struct IndexCounters<'a> {
    pub scans: &'a mut i64,
    pub entries_read: &'a mut i64,
    pub rows_fetched: &'a mut i64,
}

/// `None` if counting is off.
///
/// # Safety
/// `index` is open, and the result is dropped before the next call into PostgreSQL.
#[inline]
pub unsafe fn index_counters<'a>(index: pg_sys::Relation) -> Option<IndexCounters<'a>> {
    // SAFETY: the caller's promise. From PostgreSQL 15, the counters are found on first use.
    let status = unsafe {
        #[cfg(not(feature = "pg14"))]
        if (*index).pgstat_info.is_null() && (*index).pgstat_enabled {
            pg_sys::pgstat_assoc_relation(index);
        }
        (*index).pgstat_info.as_mut()?
    };
    #[cfg(any(feature = "pg14", feature = "pg15"))]
    let pg_sys::PgStat_TableCounts {
        t_numscans: scans,
        t_tuples_returned: entries_read,
        t_tuples_fetched: rows_fetched,
        ..
    } = &mut status.t_counts;
    #[cfg(not(any(feature = "pg14", feature = "pg15")))]
    let pg_sys::PgStat_TableCounts {
        numscans: scans,
        tuples_returned: entries_read,
        tuples_fetched: rows_fetched,
        ..
    } = &mut status.counts;
    Some(IndexCounters { scans, entries_read, rows_fetched })
}

/// A B-tree's root, pinned and locked for reading, or an invalid buffer if the index is empty.
///
/// # Safety
/// `index` is an open B-tree, and the call is under `intact`.
pub unsafe fn btree_root(index: pg_sys::Relation) -> pg_sys::Buffer {
    let shared = pg_sys::BUFFER_LOCK_SHARE as i32;
    // SAFETY: the caller's promise. The table is needed only to make a root, which a reader never does.
    unsafe {
        #[cfg(any(feature = "pg14", feature = "pg15"))]
        return super::ffi::_bt_getroot(index, shared);
        #[cfg(not(any(feature = "pg14", feature = "pg15")))]
        return super::ffi::_bt_getroot(index, std::ptr::null_mut(), shared);
    }
}

/// Whether `old_snapshot_threshold`, which PostgreSQL 17 removed, lets VACUUM outrun a snapshot.
pub fn snapshots_can_expire() -> bool {
    #[cfg(any(feature = "pg17", feature = "pg18"))]
    return false;
    // SAFETY: a setting that is fixed at the server's start.
    #[cfg(not(any(feature = "pg17", feature = "pg18")))]
    return unsafe { pg_sys::old_snapshot_threshold } >= 0;
}

/// Whether the current user may call a function.
pub fn may_execute(function: pg_sys::Oid) -> bool {
    // SAFETY: these only read the catalog.
    unsafe {
        let (user, right) = (pg_sys::GetUserId(), pg_sys::ACL_EXECUTE as pg_sys::AclMode);
        #[cfg(any(feature = "pg14", feature = "pg15"))]
        let answer = pg_sys::pg_proc_aclcheck(function, user, right);
        #[cfg(not(any(feature = "pg14", feature = "pg15")))]
        let answer = pg_sys::object_aclcheck(pg_sys::ProcedureRelationId, function, user, right);
        answer == pg_sys::AclResult::ACLCHECK_OK
    }
}

/// From PostgreSQL 18, a path counts the nodes under it that a setting has disabled.
#[allow(unused_variables)]
pub fn inherit_disabled_nodes(path: &mut pg_sys::Path, inputs: [&pg_sys::Path; 2]) {
    #[cfg(feature = "pg18")]
    inputs.iter().for_each(|input| path.disabled_nodes += input.disabled_nodes);
}

pub fn is_ascending(key: &pg_sys::PathKey) -> bool {
    #[cfg(feature = "pg18")]
    return key.pk_cmptype == pg_sys::CompareType::COMPARE_LT;
    #[cfg(not(feature = "pg18"))]
    return key.pk_strategy == pg_sys::BTLessStrategyNumber as i32;
}

/// The members of an equivalence class, with those of a partition or other child `rel`.
///
/// # Safety
/// Both belong to the query being planned.
#[allow(unused_variables)]
pub unsafe fn class_members(
    class: *mut pg_sys::EquivalenceClass,
    rel: &pg_sys::RelOptInfo,
) -> Vec<*mut pg_sys::EquivalenceMember> {
    // SAFETY: the caller's promise. From 18 on, children are kept apart from `ec_members`.
    unsafe {
        #[cfg(feature = "pg18")]
        if !rel.top_parent_relids.is_null() {
            let mut members = pg_sys::EquivalenceMemberIterator::default();
            pg_sys::setup_eclass_member_iterator(&mut members, class, rel.relids);
            let next = || pg_sys::eclass_member_iterator_next(&mut members);
            return std::iter::repeat_with(next).take_while(|member| !member.is_null()).collect();
        }
        items((*class).ec_members).collect()
    }
}

/// A `RestrictInfo` for a clause that is no AND, with its security level and the relations that
/// it needs.
///
/// # Safety
/// `clause` and `required` belong to the query that `root` plans.
pub unsafe fn implied_clause(
    root: *mut pg_sys::PlannerInfo,
    clause: *mut pg_sys::Expr,
    level: pg_sys::Index,
    required: pg_sys::Relids,
) -> *mut pg_sys::RestrictInfo {
    let none = std::ptr::null_mut();
    // SAFETY: the caller's promise. The sets that are left out describe outer joins.
    unsafe {
        #[cfg(any(feature = "pg14", feature = "pg15"))]
        return pg_sys::make_restrictinfo(
            root, clause, true, false, false, level, required, none, none,
        );
        #[cfg(not(any(feature = "pg14", feature = "pg15")))]
        return pg_sys::make_restrictinfo(
            root, clause, true, false, false, false, level, required, none, none,
        );
    }
}

/// The number of elements that the planner expects in an array.
///
/// # Safety
/// `array` is an expression of the query that `root` plans.
#[allow(unused_variables)]
pub unsafe fn array_length(root: *mut pg_sys::PlannerInfo, array: *mut pg_sys::Node) -> f64 {
    // SAFETY: the caller's promise.
    unsafe {
        #[cfg(any(feature = "pg17", feature = "pg18"))]
        return pg_sys::estimate_array_length(root, array);
        #[cfg(not(any(feature = "pg17", feature = "pg18")))]
        return pg_sys::estimate_array_length(array).into();
    }
}

/// An OID that the server has not gone far past, and before which it will give out no more.
pub fn next_oid() -> u32 {
    // SAFETY: a backend has the shared memory. The counter is one aligned word, so it needs no lock.
    unsafe {
        #[cfg(any(feature = "pg17", feature = "pg18"))]
        let shared = pg_sys::TransamVariables;
        #[cfg(not(any(feature = "pg17", feature = "pg18")))]
        let shared = pg_sys::ShmemVariableCache;
        // A standby hears of OIDs 8,192 at a time, before they are used.
        let unused = if pg_sys::RecoveryInProgress() { 2 * 8192 } else { 0 };
        (&raw const (*shared).nextOid).read_volatile().to_u32().wrapping_sub(unused)
    }
}
