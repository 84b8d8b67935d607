//! Keeps prepared shapes, so that a large one is read and indexed once and not once a row.

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::rc::Rc;

use geoprefix_core::shape::{Digest, HEADER_BYTES, Prepared, digest_of};
use lru::LruCache;
use pgrx::pg_sys::Datum;

use super::small;
use crate::pg::datum::Stored;
use crate::pg::error::OrRaise;
use crate::pg::memory;
use crate::pg::varlena::{ToastPlace, Varlena};

/// For each connection. Until a statement ends, the two shapes last used stay even if larger.
const MAX_BYTES: usize = 64 << 20;
/// An entry in the cache, and the allocator's headers.
const ENTRY_BYTES: usize = 160;
const TOAST_POINTERS: NonZeroUsize = NonZeroUsize::new(256).unwrap();

struct Entry {
    shape: Rc<Prepared>,
    /// The bytes counted for it. A shape grows with use, so they are counted again afterwards.
    bytes: usize,
    used_in_statement: bool,
}

struct Cache {
    shapes: LruCache<Digest, Entry>,
    bytes: usize,
    digests: LruCache<ToastPlace, Digest>,
    /// `end_statement` is due to be called.
    in_statement: bool,
}

thread_local! {
    static CACHE: RefCell<Cache> = RefCell::new(Cache {
        shapes: LruCache::unbounded(),
        bytes: 0,
        digests: LruCache::new(TOAST_POINTERS),
        in_statement: false,
    });
}

impl Entry {
    /// Brings its share of `total` up to date.
    fn recount(&mut self, total: &mut usize) {
        *total -= self.bytes;
        self.bytes = self.shape.bytes() + ENTRY_BYTES;
        *total += self.bytes;
    }
}

/// Brings the cache within its limit, with no exception for the shapes last used.
fn end_statement() {
    CACHE.with(|cache| {
        // It is in use only if the process is exiting from inside it.
        let Ok(mut cache) = cache.try_borrow_mut() else { return };
        let Cache { shapes, bytes, in_statement, .. } = &mut *cache;
        *in_statement = false;
        for (_, entry) in shapes.iter_mut().take_while(|(_, entry)| entry.used_in_statement) {
            entry.used_in_statement = false;
            entry.recount(bytes);
        }
        if *bytes > MAX_BYTES {
            cache.evict(0);
            memory::return_freed_memory();
        }
    });
}

impl Cache {
    fn get(&mut self, digest: Digest, prepare: impl FnOnce() -> Prepared) -> Rc<Prepared> {
        if !self.in_statement {
            memory::after_statement(end_statement);
            self.in_statement = true;
        }
        let new = || Entry { shape: Rc::new(prepare()), bytes: 0, used_in_statement: true };
        let entry = self.shapes.get_or_insert_mut(digest, new);
        entry.used_in_statement = true;
        let shape = Rc::clone(&entry.shape);
        // This one, and the two operands of the last question, which grew after they were counted.
        self.shapes.iter_mut().take(3).for_each(|(_, entry)| entry.recount(&mut self.bytes));
        self.evict(2);
        shape
    }

    /// Drops the least recently used shapes until the rest fit, or only `keep` are left.
    fn evict(&mut self, keep: usize) {
        while self.bytes > MAX_BYTES && self.shapes.len() > keep {
            self.bytes -= self.shapes.pop_lru().map_or(0, |(_, entry)| entry.bytes);
        }
    }

    /// The digest at the front of a stored shape. For one that is stored out of line, it is
    /// remembered, since fetching even a few bytes of it takes microseconds.
    fn digest(&mut self, stored: Varlena) -> Digest {
        let read = || stored.with_prefix(HEADER_BYTES, digest_of).or_raise();
        match stored.toast_place() {
            Some(place) => *self.digests.get_or_insert(place, read),
            None => read(),
        }
    }
}

/// A `zshape` argument, ready for questions. Two are equal if their shapes are.
#[derive(Clone)]
pub struct PreparedShape {
    pub prepared: Rc<Prepared>,
    digest: Digest,
}

impl PartialEq for PreparedShape {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl std::ops::Deref for PreparedShape {
    type Target = Prepared;

    fn deref(&self) -> &Prepared {
        &self.prepared
    }
}

impl Stored for PreparedShape {
    const SQL_NAME: &'static str = "zshape";

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: a `zshape` has a variable length.
        let stored = unsafe { Varlena::new(datum) };
        let prepare = || stored.with_bytes(Prepared::from_stored).or_raise();
        if !stored.is_toasted() && stored.with_bytes(<[u8]>::len) <= small::MAX_BYTES {
            let digest = stored.with_bytes(digest_of).or_raise();
            return Self { prepared: small::get(digest, prepare), digest };
        }
        // Reading a value runs no user code, so nothing can borrow the cache again meanwhile.
        CACHE.with_borrow_mut(|cache| {
            let digest = cache.digest(stored);
            Self { prepared: cache.get(digest, prepare), digest }
        })
    }
}
