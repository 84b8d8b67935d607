//! Keeps `UPDATE` and `DELETE … WHERE CURRENT OF cursor` working, whatever plan the cursor has.
//!
//! Such a statement looks through the cursor's plan for a scan of each table that it might change,
//! and takes the place of that scan's row. Three things that make a search fast would break this:
//!
//! - A partition that was pruned has no scan, which PostgreSQL takes for an error.
//! - An index-only scan knows only the start of the row's HOT chain.
//! - A row that was queued to be ordered by its exact distance comes back without its place.
//!
//! A planner hook can't tell that a query will be a cursor's. So all three are put right when the
//! statement that uses the cursor starts, and other queries pay nothing.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::OnceLock;

use pgrx::itemptr::item_pointer_is_valid;
use pgrx::pg_sys::{self, NodeTag, Oid, PlanState, QueryDesc, ScanState};

use super::is_our_node;
use crate::pg::error::{guard, intact};
use crate::pg::expr::Expr;
use crate::pg::node::{self, items, oids};
use crate::pg::{catalog, ffi};

static EARLIER_HOOK: OnceLock<pg_sys::ExecutorStart_hook_type> = OnceLock::new();

pub(in crate::pg) fn register() {
    // SAFETY: a backend has one thread.
    unsafe {
        EARLIER_HOOK.get_or_init(|| pg_sys::ExecutorStart_hook);
        pg_sys::ExecutorStart_hook = Some(start);
    }
}

/// It has no guard and owns nothing, so the executor's errors pass through.
unsafe extern "C-unwind" fn start(query: *mut QueryDesc, flags: i32) {
    use pg_sys::CmdType::{CMD_DELETE, CMD_UPDATE};
    // SAFETY: these are the hook's own arguments, and a started query has a plan.
    unsafe {
        match EARLIER_HOOK.get() {
            Some(&Some(earlier)) => earlier(query, flags),
            _ => ffi::standard_ExecutorStart(query, flags),
        }
        let is_write = matches!((*query).operation, CMD_UPDATE | CMD_DELETE)
            || (*(*query).plannedstmt).hasModifyingCTE;
        if is_write && flags as u32 & pg_sys::EXEC_FLAG_EXPLAIN_ONLY == 0 {
            guard(|| {
                for scan in scans((*query).planstate) {
                    if (*scan).ps.type_ == NodeTag::T_TidScanState {
                        prepare(scan.cast());
                    }
                }
            });
        }
    }
}

/// # Safety
/// `target` is a node of a plan that has been started.
unsafe fn prepare(target: *mut pg_sys::TidScanState) {
    extern "C-unwind" fn no_row(_: *mut PlanState) -> *mut pg_sys::TupleTableSlot {
        null_mut()
    }
    // SAFETY: the caller's promise. The cursor is idle or has called this statement, so its plan
    // stays as it is meanwhile.
    unsafe {
        let Some(cursor) = cursor_of(target) else { return };
        let table = (*target).ss.ss_currentRelation;
        let mut sources = scans((*cursor).planstate);
        sources.retain(|&scan| (*(*scan).ss_currentRelation).rd_id == (*table).rd_id);
        if sources.is_empty() && was_pruned(table, cursor) {
            (*target).ss.ps.ExecProcNodeReal = Some(no_row);
        }
        sources.into_iter().for_each(|scan| restore_place(scan));
    }
}

/// The query of the cursor that a TID scan follows, if there is one and it is on a row.
///
/// # Safety
/// As for [`prepare`].
unsafe fn cursor_of(target: *mut pg_sys::TidScanState) -> Option<*mut QueryDesc> {
    // SAFETY: the caller's promise. A cursor is named in the text, or by a `refcursor` parameter.
    unsafe {
        let conditions = Expr::list((*(*target).ss.ps.plan.cast::<pg_sys::TidScan>()).tidquals);
        let current_of = conditions.first()?.view::<pg_sys::CurrentOfExpr>()?;
        let mut name = current_of.cursor_name;
        if name.is_null() {
            let parameter = node::make::<pg_sys::Param>(NodeTag::T_Param);
            (*parameter).paramkind = pg_sys::ParamKind::PARAM_EXTERN;
            (*parameter).paramid = current_of.cursor_param;
            ((*parameter).paramtype, (*parameter).paramtypmod) = (pg_sys::REFCURSOROID, -1);
            let compiled = pg_sys::ExecInitExpr(parameter.cast(), target.cast());
            let mut is_null = false;
            let text = pg_sys::ExecEvalExpr(compiled, (*target).ss.ps.ps_ExprContext, &mut is_null);
            name = pg_sys::text_to_cstring((!is_null).then_some(text)?.cast_mut_ptr());
        }
        let portal = pg_sys::GetPortalByName(name).as_ref()?;
        let is_running = !portal.queryDesc.as_ref()?.estate.is_null();
        (is_running && !portal.atStart && !portal.atEnd).then_some(portal.queryDesc)
    }
}

/// Whether `table` is a partition of a table that the cursor reads, with a level between them that
/// is partitioned by one of our types.
///
/// # Safety
/// The table is open, and the cursor is running.
unsafe fn was_pruned(table: pg_sys::Relation, cursor: *mut QueryDesc) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        let is_read = |ancestor: &Oid| {
            items::<pg_sys::RangeTblEntry>((*(*cursor).plannedstmt).rtable)
                .any(|entry| (*entry).relid == *ancestor)
        };
        let is_by_location = |&ancestor: &Oid| {
            catalog::first_partition_type(ancestor).is_some_and(catalog::is_our_type)
        };
        if !(*(*table).rd_rel).relispartition {
            return false;
        }
        let ancestors: Vec<_> =
            oids(intact(|| ffi::get_partition_ancestors((*table).rd_id))).collect();
        let highest_read = ancestors.iter().rposition(is_read);
        highest_read.is_some_and(|highest| ancestors[..=highest].iter().any(is_by_location))
    }
}

/// Puts the place of a scan's current row in its slot.
///
/// # Safety
/// `scan` is a scan of a table in a running plan.
unsafe fn restore_place(scan: *mut ScanState) {
    // SAFETY: the caller's promise, and each node's tag says what it is.
    unsafe {
        let slot = (*scan).ss_ScanTupleSlot;
        if slot.is_null() || (*slot).tts_flags & pg_sys::TTS_FLAG_EMPTY as u16 != 0 {
            return;
        }
        let kind = (*scan).ps.type_;
        if kind == NodeTag::T_IndexScanState && !item_pointer_is_valid(&(*slot).tts_tid) {
            (*slot).tts_tid = (*pg_sys::ExecFetchSlotHeapTuple(slot, false, null_mut())).t_self;
        } else if kind == NodeTag::T_CustomScanState
            && is_our_node((*(*scan.cast::<pg_sys::CustomScanState>()).methods).CustomName)
        {
            // This follows the chain to the version that the cursor sees, unless it is there already.
            let (mut place, snapshot) = ((*slot).tts_tid, (*(*scan).ps.state).es_snapshot);
            let table = (*scan).ss_currentRelation;
            if pg_sys::table_index_fetch_tuple_check(table, &mut place, snapshot, null_mut()) {
                (*slot).tts_tid = place;
            }
        }
    }
}

/// Every scan of a table in a plan.
///
/// # Safety
/// `plan` has been started.
unsafe fn scans(plan: *mut PlanState) -> Vec<*mut ScanState> {
    unsafe extern "C-unwind" fn visit(node: *mut PlanState, pending: *mut c_void) -> bool {
        // SAFETY: `pending` is the vector below, which nothing else is using.
        unsafe { (*pending.cast::<Vec<*mut PlanState>>()).push(node) };
        false
    }
    let (mut pending, mut found) = (vec![plan], Vec::new());
    // SAFETY: the caller's promise, and these kinds of node start with a `ScanState`.
    unsafe {
        while let Some(node) = pending.pop() {
            let is_scan = matches!(
                (*node).type_,
                NodeTag::T_SeqScanState
                    | NodeTag::T_SampleScanState
                    | NodeTag::T_IndexScanState
                    | NodeTag::T_IndexOnlyScanState
                    | NodeTag::T_BitmapHeapScanState
                    | NodeTag::T_TidScanState
                    | NodeTag::T_TidRangeScanState
                    | NodeTag::T_ForeignScanState
                    | NodeTag::T_CustomScanState
            );
            if is_scan && !(*node.cast::<ScanState>()).ss_currentRelation.is_null() {
                found.push(node.cast());
            }
            pg_sys::planstate_tree_walker(node, Some(visit), (&raw mut pending).cast());
        }
    }
    found
}
