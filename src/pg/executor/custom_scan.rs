//! Turns two traits into the callbacks of a custom scan node.

use std::ffi::{CStr, c_void};

use pgrx::PgMemoryContexts;
use pgrx::pg_sys::{self, CustomScanState, NodeTag, ParallelContext, ScanState, TupleTableSlot};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::explain::Explain;
use super::node::ScanNode;
use crate::pg::error::guard;
use crate::pg::planner::Direction;
use crate::pg::{ffi, node};

/// What the planner tells the executor.
pub trait CustomScan: Serialize + DeserializeOwned + 'static {
    const NAME: &'static CStr;
    /// What the processes of a parallel scan share. It lies in shared memory and is never dropped,
    /// so it should be made of atomic integers.
    type Shared: Default + Sync;
    type Running<'q>: RunningScan<Self::Shared>;

    fn begin<'q>(self, node: &ScanNode<'q>) -> Self::Running<'q>;
}

/// It is dropped with the query's memory, after an error too.
pub trait RunningScan<Shared> {
    /// Puts the next row in the node's slot. False if there is none.
    fn next(&mut self, direction: Direction, shared: Option<&Shared>) -> bool;

    /// Starts over. The arguments' new values can be had only once a row is asked for.
    fn restart(&mut self);

    /// A parallel scan is about to be run again.
    fn reset_shared(shared: &Shared);

    /// The shared memory is about to go, and no more rows are wanted.
    fn detach(&mut self, shared: &Shared);

    fn explain(&self, output: &Explain<'_>);

    fn end(&mut self);
}

#[repr(C)]
struct Node<S: CustomScan> {
    custom: CustomScanState,
    /// The lifetime stands for the query's. The scan's own code is generic over it.
    running: *mut S::Running<'static>,
    /// Null unless a parallel run is under way.
    shared: *const S::Shared,
}

/// Makes the node known by name, which is how parallel workers find it.
pub fn register<S: CustomScan>() {
    // SAFETY: the methods are static.
    unsafe { pg_sys::RegisterCustomScanMethods(scan_methods::<S>()) }
}

pub(in crate::pg) fn scan_methods<S: CustomScan>() -> &'static pg_sys::CustomScanMethods {
    const {
        &pg_sys::CustomScanMethods {
            CustomName: S::NAME.as_ptr(),
            CreateCustomScanState: Some(create::<S>),
        }
    }
}

/// Whether a custom path or node with this name is one of this library's.
///
/// # Safety
/// `name` is a C string.
pub(in crate::pg) unsafe fn is_our_node(name: *const std::ffi::c_char) -> bool {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(name) }.to_bytes().starts_with(b"Geoprefix")
}

fn exec_methods<S: CustomScan>() -> &'static pg_sys::CustomExecMethods {
    const {
        &pg_sys::CustomExecMethods {
            CustomName: S::NAME.as_ptr(),
            BeginCustomScan: Some(begin::<S>),
            ExecCustomScan: Some(execute::<S>),
            EndCustomScan: Some(end::<S>),
            ReScanCustomScan: Some(restart::<S>),
            MarkPosCustomScan: None,
            RestrPosCustomScan: None,
            EstimateDSMCustomScan: Some(shared_size::<S>),
            InitializeDSMCustomScan: Some(create_shared::<S>),
            ReInitializeDSMCustomScan: Some(reset_shared::<S>),
            InitializeWorkerCustomScan: Some(attach_worker::<S>),
            ShutdownCustomScan: Some(shut_down::<S>),
            ExplainCustomScan: Some(explain::<S>),
        }
    }
}

/// Runs a callback's body under a guard.
///
/// # Safety
/// The executor has passed `node`, which is an `S` that has begun. It never enters a node that is
/// already running, so nothing else refers to its state.
#[inline]
unsafe fn with_state<S: CustomScan, T>(
    node: *mut CustomScanState,
    body: impl FnOnce(&mut S::Running<'static>, Option<&S::Shared>) -> T,
) -> T {
    let node = node.cast::<Node<S>>();
    // SAFETY: the caller's promise. The shared memory stays mapped until `shut_down`.
    unsafe { guard(|| body(&mut *(*node).running, (*node).shared.as_ref())) }
}

unsafe extern "C-unwind" fn create<S: CustomScan>(_: *mut pg_sys::CustomScan) -> *mut pg_sys::Node {
    // SAFETY: a `Node` starts with a `CustomScanState`.
    unsafe {
        guard(|| {
            let node = node::make::<Node<S>>(NodeTag::T_CustomScanState);
            (*node).custom.methods = exec_methods::<S>();
            node.cast()
        })
    }
}

unsafe extern "C-unwind" fn begin<S: CustomScan>(
    node: *mut CustomScanState,
    query: *mut pg_sys::EState,
    flags: i32,
) {
    // SAFETY: the executor passes the node from `create`, with its table open and its plan set.
    unsafe {
        guard(|| {
            let scan_node = ScanNode::new(node.cast(), flags);
            let plan: S = node::unpack(scan_node.plan().custom_private);
            (*node.cast::<Node<S>>()).running = PgMemoryContexts::For((*query).es_query_cxt)
                .leak_and_drop_on_delete(plan.begin(&scan_node));
        });
    }
}

/// `ExecScan` runs the user's filters. No guard lies above it, so their errors pass untouched.
unsafe extern "C-unwind" fn execute<S: CustomScan>(
    node: *mut CustomScanState,
) -> *mut TupleTableSlot {
    /// EvalPlanQual calls this for a scan ahead of row security, so it must run nothing. See
    /// [`ScanNode::is_rechecking`]. A join is asked for its next row this way, which it makes as usual
    /// from the rows that its inputs have been given.
    unsafe extern "C-unwind" fn recheck<S: CustomScan>(
        node: *mut ScanState,
        _: *mut TupleTableSlot,
    ) -> bool {
        // SAFETY: `ExecScan` passes our node back, whose plan is a scan.
        unsafe {
            let is_join = (*(*node).ps.plan.cast::<pg_sys::Scan>()).scanrelid == 0;
            !is_join || (*next::<S>(node)).tts_flags & pg_sys::TTS_FLAG_EMPTY as u16 == 0
        }
    }
    // SAFETY: the node starts with a `ScanState`, and this frame owns nothing.
    unsafe { ffi::ExecScan(node.cast(), Some(next::<S>), Some(recheck::<S>)) }
}

unsafe extern "C-unwind" fn next<S: CustomScan>(node: *mut ScanState) -> *mut TupleTableSlot {
    // SAFETY: `ExecScan` passes our node back.
    unsafe {
        let is_backward = (*(*node).ps.state).es_direction == Direction::Backward.to_pg();
        let direction = if is_backward { Direction::Backward } else { Direction::Forward };
        let slot = (*node).ss_ScanTupleSlot;
        with_state::<S, _>(node.cast(), |scan, shared| {
            if scan.next(direction, shared) { slot } else { pg_sys::ExecClearTuple(slot) }
        })
    }
}

unsafe extern "C-unwind" fn restart<S: CustomScan>(node: *mut CustomScanState) {
    // SAFETY: the executor passes our node.
    unsafe {
        with_state::<S, _>(node, |scan, _| {
            scan.restart();
            pg_sys::ExecScanReScan(node.cast());
        });
    }
}

unsafe extern "C-unwind" fn end<S: CustomScan>(node: *mut CustomScanState) {
    // SAFETY: the executor passes our node.
    unsafe { with_state::<S, _>(node, |scan, _| scan.end()) }
}

unsafe extern "C-unwind" fn explain<S: CustomScan>(
    node: *mut CustomScanState,
    ancestors: *mut pg_sys::List,
    output: *mut pg_sys::ExplainState,
) {
    // SAFETY: EXPLAIN passes our node, and these are the callback's own arguments.
    unsafe {
        let plan = (*node).ss.ps.plan;
        with_state::<S, _>(node, |scan, _| scan.explain(&Explain::new(plan, ancestors, output)));
    }
}

extern "C-unwind" fn shared_size<S: CustomScan>(
    _: *mut CustomScanState,
    _: *mut ParallelContext,
) -> pg_sys::Size {
    const { assert!(align_of::<S::Shared>() <= pg_sys::MAXIMUM_ALIGNOF as usize) };
    size_of::<S::Shared>()
}

unsafe extern "C-unwind" fn create_shared<S: CustomScan>(
    node: *mut CustomScanState,
    _: *mut ParallelContext,
    memory: *mut c_void,
) {
    // SAFETY: the executor passes our node, and aligned memory of the size asked for.
    unsafe {
        guard(|| memory.cast::<S::Shared>().write(S::Shared::default()));
        (*node.cast::<Node<S>>()).shared = memory.cast();
    }
}

unsafe extern "C-unwind" fn reset_shared<S: CustomScan>(
    node: *mut CustomScanState,
    _: *mut ParallelContext,
    memory: *mut c_void,
) {
    // SAFETY: the executor passes our node, and what it gave to `create_shared`.
    unsafe {
        guard(|| S::Running::reset_shared(&*memory.cast()));
        (*node.cast::<Node<S>>()).shared = memory.cast();
    }
}

unsafe extern "C-unwind" fn attach_worker<S: CustomScan>(
    node: *mut CustomScanState,
    _: *mut pg_sys::shm_toc,
    memory: *mut c_void,
) {
    // SAFETY: the executor passes a worker's node, and what the leader gave to `create_shared`.
    unsafe { (*node.cast::<Node<S>>()).shared = memory.cast() }
}

unsafe extern "C-unwind" fn shut_down<S: CustomScan>(node: *mut CustomScanState) {
    // SAFETY: the executor passes our node, before it unmaps the shared memory.
    unsafe {
        with_state::<S, _>(node, |scan, shared| shared.map(|shared| scan.detach(shared)));
        (*node.cast::<Node<S>>()).shared = std::ptr::null();
    }
}
