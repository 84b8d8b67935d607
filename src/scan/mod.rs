//! The custom scan node: the executor's callbacks.

mod arguments;
mod cursor;
mod dead;
mod explain;
mod later_columns;
mod parallel;
pub mod plan;
mod prefetch;
mod rows;
mod search;
mod walk;

use std::ffi::CStr;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, CustomScanState, NodeTag, ScanState, TupleTableSlot};
use pgrx::{PgMemoryContexts, pg_guard};

use crate::nodes::{self, Expr, list_of};
use arguments::Arguments;
use plan::{ClausePlace, ScanPlan};
use search::Search;

pub const NAME: &CStr = c"GeoprefixScan";

/// A table of callbacks in a static.
pub struct Methods<T>(pub T);

// SAFETY: the tables are never changed, and point only to a literal and to functions.
unsafe impl<T> Sync for Methods<T> {}

pub static SCAN_METHODS: Methods<pg_sys::CustomScanMethods> = Methods(pg_sys::CustomScanMethods {
    CustomName: NAME.as_ptr(),
    CreateCustomScanState: Some(create),
});

static EXEC_METHODS: Methods<pg_sys::CustomExecMethods> = Methods(pg_sys::CustomExecMethods {
    CustomName: NAME.as_ptr(),
    BeginCustomScan: Some(begin),
    ExecCustomScan: Some(execute),
    EndCustomScan: Some(end),
    ReScanCustomScan: Some(rescan),
    MarkPosCustomScan: None,
    RestrPosCustomScan: None,
    EstimateDSMCustomScan: Some(parallel::size),
    InitializeDSMCustomScan: Some(parallel::set_up),
    ReInitializeDSMCustomScan: Some(parallel::reset),
    InitializeWorkerCustomScan: Some(parallel::join),
    ShutdownCustomScan: Some(parallel::shut_down),
    ExplainCustomScan: Some(explain),
});

unsafe extern "C-unwind" {
    /// pgrx's binding would catch errors from the user's filters, and drop some of their fields.
    fn ExecScan(
        node: *mut ScanState,
        next: pg_sys::ExecScanAccessMtd,
        recheck: pg_sys::ExecScanRecheckMtd,
    ) -> *mut TupleTableSlot;
}

#[repr(C)]
struct Node {
    custom: CustomScanState,
    state: *mut State,
}

/// Dropped with the query's memory, after an error too, so dropping it calls nothing in PostgreSQL.
struct State {
    plan: ScanPlan,
    exprs: Vec<Expr>,
    args: Arguments,
    /// Nothing in a plan that is only explained.
    search: Option<Search>,
}

/// Parallel workers look the methods up by name.
pub fn register() {
    // SAFETY: the methods are static.
    unsafe { pg_sys::RegisterCustomScanMethods(&SCAN_METHODS.0) }
}

/// # Safety
/// `node` is ours and has begun, and no other reference to its state is in use.
unsafe fn state_of<'a, T>(node: *mut T) -> &'a mut State {
    // SAFETY: the caller's promise.
    unsafe { &mut *(*node.cast::<Node>()).state }
}

#[pg_guard]
unsafe extern "C-unwind" fn create(_plan: *mut pg_sys::CustomScan) -> *mut pg_sys::Node {
    // SAFETY: a `Node` starts with a `CustomScanState`.
    unsafe {
        let node = nodes::make::<Node>(NodeTag::T_CustomScanState);
        (*node).custom.methods = &EXEC_METHODS.0;
        node.cast()
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn begin(
    node: *mut CustomScanState,
    query: *mut pg_sys::EState,
    flags: i32,
) {
    let has = |flag: u32| flags as u32 & flag != 0;
    // SAFETY: the executor passes the node from `create`, with its table open and its plan set.
    unsafe {
        let scan = &mut (*node).ss;
        let custom = &*scan.ps.plan.cast::<pg_sys::CustomScan>();
        let mut plan: ScanPlan = nodes::unpack(custom.custom_private);
        let exprs = Expr::list(custom.custom_exprs);
        if is_in_cursor() {
            plan.method.index_only = None;
        }
        if plan.method.index_only.is_none() {
            use_heap_slot(scan);
        }
        let mut compile = |clauses: &[Expr]| {
            pg_sys::ExecInitQual(list_of(clauses.iter().map(|c| c.as_ptr::<()>())), &mut scan.ps)
        };
        if (*query).es_epq_active.is_null() {
            // Compiling checks that the user may call each function, as in a stock index scan.
            compile(&exprs[plan.region_clauses..]);
        } else {
            // A row that changed while we waited for its lock didn't come through the index. It
            // must pass every clause, in the order that keeps it from the user's functions if a
            // policy hides it.
            let filters = Expr::list(custom.scan.plan.qual);
            let clause = |place: &ClausePlace| match *place {
                ClausePlace::Filter(i) => filters[i],
                ClausePlace::Indexed(i) => exprs[i],
            };
            scan.ps.qual = compile(&plan.security_order.iter().map(clause).collect::<Vec<_>>());
        }
        let args = Arguments::compile(&mut scan.ps, &exprs[..plan.region_clauses]);
        let search = (!has(pg_sys::EXEC_FLAG_EXPLAIN_ONLY))
            .then(|| Search::begin(scan, &plan, has(pg_sys::EXEC_FLAG_BACKWARD)));
        (*node.cast::<Node>()).state = PgMemoryContexts::For((*query).es_query_cxt)
            .leak_and_drop_on_delete(State { plan, exprs, args, search });
    }
}

/// `WHERE CURRENT OF` needs the row's own place, and an index entry knows only its HOT chain's.
fn is_in_cursor() -> bool {
    // SAFETY: the active portal is valid or null. SQL and PL/pgSQL cursors ask for a fast start.
    unsafe { pg_sys::ActivePortal.as_ref() }
        .is_some_and(|portal| portal.cursorOptions as u32 & pg_sys::CURSOR_OPT_FAST_PLAN != 0)
}

/// The executor has compiled the filter and the projection for a virtual slot; do both again.
///
/// # Safety
/// `scan` is being begun.
unsafe fn use_heap_slot(scan: &mut ScanState) {
    // SAFETY: these are the steps of `ExecInitCustomScan`, with the table's own kind of slot.
    unsafe {
        let table = scan.ss_currentRelation;
        scan.ps.subPlan = null_mut();
        pg_sys::ExecInitScanTupleSlot(
            scan.ps.state,
            scan,
            (*table).rd_att,
            pg_sys::table_slot_callbacks(table),
        );
        pg_sys::ExecAssignScanProjectionInfo(scan);
        scan.ps.qual = pg_sys::ExecInitQual((*scan.ps.plan).qual, &mut scan.ps);
    }
}

/// Not guarded: it owns nothing that an error's jump would leak, and cannot panic.
unsafe extern "C-unwind" fn execute(node: *mut CustomScanState) -> *mut TupleTableSlot {
    // SAFETY: the executor passes our node, which starts with a `ScanState`. A search that is
    // about to start has no use for the old values.
    unsafe {
        let state = state_of(node);
        if state.search.as_ref().is_some_and(|search| !search.has_started()) {
            state.args.evaluate();
        }
        ExecScan(node.cast(), Some(next), Some(recheck))
    }
}

/// Most rows of an index-only scan are ready, and cost less than a guard would.
unsafe extern "C-unwind" fn next(node: *mut ScanState) -> *mut TupleTableSlot {
    // SAFETY: `ExecScan` passes our node back.
    unsafe {
        let is_ready = state_of(node).search.as_mut().is_some_and(Search::next_if_ready);
        if is_ready { (*node).ss_ScanTupleSlot } else { find_next(node) }
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn find_next(node: *mut ScanState) -> *mut TupleTableSlot {
    // SAFETY: `ExecScan` passes our node back, and the search was begun with this plan.
    unsafe {
        let State { plan, args, search, .. } = state_of(node);
        let onward =
            (*(*node).ps.state).es_direction != pg_sys::ScanDirection::BackwardScanDirection;
        let slot = (*node).ss_ScanTupleSlot;
        let found = search.as_mut().is_some_and(|search| search.next(plan, args, onward));
        if found { slot } else { pg_sys::ExecClearTuple(slot) }
    }
}

/// EvalPlanQual calls this ahead of row security, so `begin` gives its work to the filter.
extern "C-unwind" fn recheck(_node: *mut ScanState, _row: *mut TupleTableSlot) -> bool {
    true
}

#[pg_guard]
unsafe extern "C-unwind" fn rescan(node: *mut CustomScanState) {
    // SAFETY: the executor passes our node after `begin`.
    unsafe {
        if let Some(search) = &mut state_of(node).search {
            search.mark_dead_entries();
            search.restart();
        }
        pg_sys::ExecScanReScan(node.cast());
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn end(node: *mut CustomScanState) {
    // SAFETY: the executor passes our node after `begin`.
    if let Some(search) = unsafe { state_of(node) }.search.take() {
        search.end();
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn explain(
    node: *mut CustomScanState,
    ancestors: *mut pg_sys::List,
    output: *mut pg_sys::ExplainState,
) {
    // SAFETY: EXPLAIN passes our node after `begin`.
    unsafe { explain::explain(state_of(node), (*node).ss.ps.plan, ancestors, output) }
}
