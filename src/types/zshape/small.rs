//! Remembers the last few small shapes.
//!
//! Reading a shape of a few vertices again is quicker than keeping it in the main cache. This is
//! only so that a query's constant shapes are not read again for each row.

use std::cell::RefCell;
use std::rc::Rc;

use geoprefix_core::shape::{Digest, Prepared};

/// The stored size of a shape of about 14 vertices.
pub const MAX_BYTES: usize = 256;
/// Room for a row's shape and a few constants.
const SLOTS: usize = 4;

struct Slot {
    digest: Digest,
    shape: Rc<Prepared>,
    last_used: u64,
}

struct Recent {
    slots: Vec<Slot>,
    clock: u64,
}

thread_local! {
    static RECENT: RefCell<Recent> = const { RefCell::new(Recent { slots: Vec::new(), clock: 0 }) };
}

/// `prepare` must not come back here.
#[inline]
pub fn get(digest: Digest, prepare: impl FnOnce() -> Prepared) -> Rc<Prepared> {
    RECENT.with_borrow_mut(|Recent { slots, clock }| {
        *clock += 1;
        if let Some(slot) = slots.iter_mut().find(|slot| slot.digest == digest) {
            slot.last_used = *clock;
            return Rc::clone(&slot.shape);
        }
        let shape = Rc::new(prepare());
        let new = Slot { digest, shape: Rc::clone(&shape), last_used: *clock };
        let is_full = slots.len() == SLOTS;
        match slots.iter_mut().min_by_key(|slot| slot.last_used) {
            Some(oldest) if is_full => *oldest = new,
            _ => slots.push(new),
        }
        shape
    })
}
