//! What the processes of a parallel scan share: the next piece to claim, and EXPLAIN's counts.

use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pgrx::pg_guard;
use pgrx::pg_sys::{self, CustomScanState, ParallelContext};

use super::state_of;

#[derive(Default)]
struct Memory {
    next_piece: AtomicU64,
    counts: [AtomicU64; 5],
}

/// Valid from the start of a parallel run until `shut_down`, which drops every copy.
#[derive(Clone, Copy)]
pub struct Shared(*const Memory);

impl Shared {
    fn memory(&self) -> &Memory {
        // SAFETY: the segment is mapped while this exists, and is only changed through atomics.
        unsafe { &*self.0 }
    }

    pub fn claim(self) -> usize {
        self.memory().next_piece.fetch_add(1, Relaxed) as usize
    }
}

/// # Safety
/// `node` is ours and has begun, and `memory` is its part of the segment.
unsafe fn attach(node: *mut CustomScanState, memory: *mut c_void) {
    // SAFETY: the caller's promise.
    if let Some(search) = &mut unsafe { state_of(node) }.search {
        search.shared = Some(Shared(memory.cast()));
    }
}

pub extern "C-unwind" fn size(_: *mut CustomScanState, _: *mut ParallelContext) -> pg_sys::Size {
    size_of::<Memory>()
}

#[pg_guard]
pub unsafe extern "C-unwind" fn set_up(
    node: *mut CustomScanState,
    _context: *mut ParallelContext,
    memory: *mut c_void,
) {
    // SAFETY: the executor passes our node, and aligned memory of the size asked for.
    unsafe {
        memory.cast::<Memory>().write(Memory::default());
        attach(node, memory);
    }
}

#[pg_guard]
pub unsafe extern "C-unwind" fn reset(
    node: *mut CustomScanState,
    _context: *mut ParallelContext,
    memory: *mut c_void,
) {
    Shared(memory.cast()).memory().next_piece.store(0, Relaxed);
    // SAFETY: the executor passes what it gave to `set_up`.
    unsafe { attach(node, memory) }
}

#[pg_guard]
pub unsafe extern "C-unwind" fn join(
    node: *mut CustomScanState,
    _toc: *mut pg_sys::shm_toc,
    memory: *mut c_void,
) {
    // SAFETY: the executor passes a worker's node, and what the leader gave to `set_up`.
    unsafe { attach(node, memory) }
}

/// Workers leave their counts, and the leader collects those that are there.
#[pg_guard]
pub unsafe extern "C-unwind" fn shut_down(node: *mut CustomScanState) {
    // SAFETY: the executor passes our node, before it unmaps the segment.
    let (state, is_worker) = unsafe { (state_of(node), pg_sys::ParallelWorkerNumber >= 0) };
    let Some(search) = &mut state.search else { return };
    let Some(shared) = search.shared.take() else { return };
    search.stop();
    for (i, (total, own)) in shared.memory().counts.iter().zip(search.counts()).enumerate() {
        if is_worker {
            total.fetch_add(own, Relaxed);
        } else {
            search.workers_counts[i] += total.swap(0, Relaxed);
        }
    }
}
