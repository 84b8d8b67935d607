//! Keeps prepared shapes, so that a large one is read and indexed once and not once a row.
//!
//! The bounds of shapes are kept apart from them, and for many more, so that a shape that is far
//! from a search is neither prepared nor fetched again.

use std::cell::RefCell;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::rc::Rc;

use geoprefix_core::Rect;
use geoprefix_core::shape::{Digest, HEADER_BYTES, Prepared, digest_of, stored_bounds};
use lru::LruCache;
use pgrx::pg_sys::Datum;

use super::small;
use crate::pg::datum::{Borrowed, Owned, Stored};
use crate::pg::error::OrRaise;
use crate::pg::memory;
use crate::pg::varlena::{ToastPlace, Varlena};

/// For each connection. Until a statement ends, the two shapes last used stay even if larger.
const MAX_BYTES: usize = 64 << 20;
/// An entry in the cache, and the allocator's headers.
const ENTRY_BYTES: usize = 160;
/// How many digests are remembered, and how many bounds.
const MAX_NOTES: usize = 1 << 15;
/// One of those, with its share of the hash table.
const NOTE_BYTES: usize = 128;

struct Entry {
    shape: Rc<Prepared>,
    /// The bytes counted for it. A shape grows with use, so they are counted again afterwards.
    bytes: usize,
    used_in_statement: bool,
}

struct Cache {
    shapes: LruCache<Digest, Entry>,
    /// The keys of `shapes`, in no order, from which to draw one.
    lots: Vec<Digest>,
    draws: u64,
    /// The bytes counted for `shapes`.
    bytes: usize,
    digests: LruCache<ToastPlace, Digest>,
    /// `None` for an empty shape.
    bounds: LruCache<Digest, Option<Rect>>,
    /// `end_statement` is due to be called.
    in_statement: bool,
}

thread_local! {
    static CACHE: RefCell<Cache> = RefCell::new(Cache {
        shapes: LruCache::unbounded(),
        bytes: 0,
        lots: Vec::new(),
        draws: 0,
        digests: LruCache::unbounded(),
        bounds: LruCache::unbounded(),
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
        if cache.is_over_limit() {
            cache.evict(0);
            memory::return_freed_memory();
        }
    });
}

impl Cache {
    fn begin_statement(&mut self) {
        if !self.in_statement {
            memory::after_statement(end_statement);
            self.in_statement = true;
        }
    }

    fn get(&mut self, digest: Digest, prepare: impl FnOnce() -> Prepared) -> Rc<Prepared> {
        let new = || {
            let shape = Rc::new(prepare());
            self.lots.push(digest);
            Entry { shape, bytes: 0, used_in_statement: true }
        };
        let entry = self.shapes.get_or_insert_mut(digest, new);
        entry.used_in_statement = true;
        let shape = Rc::clone(&entry.shape);
        // This one, and the two operands of the last question, which grew after they were counted.
        self.shapes.iter_mut().take(3).for_each(|(_, entry)| entry.recount(&mut self.bytes));
        self.evict(2);
        shape
    }

    fn is_over_limit(&self) -> bool {
        self.bytes + NOTE_BYTES * (self.digests.len() + self.bounds.len()) > MAX_BYTES
    }

    /// Drops shapes until the rest fit, or only the `keep` last used are left.
    ///
    /// They are drawn at random. A join goes through its shapes in a cycle, so the least recently
    /// used is the next that it needs: dropping that would make every lookup miss.
    fn evict(&mut self, keep: usize) {
        while self.is_over_limit() && self.shapes.len() > keep {
            self.draws += 1;
            let random = BuildHasherDefault::<DefaultHasher>::new().hash_one(self.draws);
            let lot = random as usize % self.lots.len();
            if self.shapes.iter().take(keep).all(|(digest, _)| *digest != self.lots[lot]) {
                let dropped = self.shapes.pop(&self.lots.swap_remove(lot));
                self.bytes -= dropped.map_or(0, |entry| entry.bytes);
            }
        }
    }

    /// The digest at the front of a stored shape. For one that is stored out of line, it is
    /// remembered, since fetching even a few bytes of it takes microseconds. Every use of the cache
    /// starts here.
    fn digest(&mut self, stored: Varlena) -> Digest {
        self.begin_statement();
        let read = || stored.with_prefix(HEADER_BYTES, digest_of).or_raise();
        match stored.toast_place() {
            Some(place) => remember(&mut self.digests, place, read),
            None => read(),
        }
    }
}

fn remember<K: Hash + Eq, V: Copy>(
    notes: &mut LruCache<K, V>,
    key: K,
    read: impl FnOnce() -> V,
) -> V {
    let value = *notes.get_or_insert(key, read);
    if notes.len() > MAX_NOTES {
        notes.pop_lru();
    }
    value
}

fn is_small(stored: Varlena) -> bool {
    !stored.is_toasted() && stored.with_bytes(<[u8]>::len) <= small::MAX_BYTES
}

/// A `zshape` argument that is prepared only if its bounds leave the question open.
pub struct LazyShape<'a>(Varlena<'a>);

// SAFETY: its datum is of the type `zshape`, and it refers to its datum for `'a`.
unsafe impl<'a> Stored for LazyShape<'a> {
    const SQL_NAME: &'static str = "zshape";
    type Memory = Borrowed<'a>;

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: a `zshape` has a variable length, and the caller promises that it lasts.
        Self(unsafe { Varlena::new(datum) })
    }
}

impl LazyShape<'_> {
    /// A rectangle that has all of the shape. `None` if it is empty.
    pub fn bounds(&self) -> Option<Rect> {
        let read = || self.0.with_bytes(stored_bounds).or_raise();
        if is_small(self.0) {
            return read();
        }
        CACHE.with_borrow_mut(|cache| {
            let digest = cache.digest(self.0);
            remember(&mut cache.bounds, digest, read)
        })
    }

    pub fn prepared(&self) -> Rc<Prepared> {
        PreparedShape::new(self.0).prepared
    }

    /// `None` only if the shape is empty or its bounds fail `is_near`. It is fetched once at most.
    pub fn prepared_if(&self, is_near: impl Fn(Rect) -> bool) -> Option<Rc<Prepared>> {
        if is_small(self.0) {
            return Some(self.prepared());
        }
        CACHE.with_borrow_mut(|cache| {
            let digest = cache.digest(self.0);
            let prepare = |bytes: &[u8]| Prepared::from_stored(bytes).or_raise();
            match cache.bounds.get(&digest) {
                Some(bounds) => bounds
                    .is_some_and(is_near)
                    .then(|| cache.get(digest, || self.0.with_bytes(prepare))),
                None => self.0.with_bytes(|bytes| {
                    let bounds =
                        remember(&mut cache.bounds, digest, || stored_bounds(bytes).or_raise());
                    bounds.is_some_and(is_near).then(|| cache.get(digest, || prepare(bytes)))
                }),
            }
        })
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

// SAFETY: its datum is of the type `zshape`, and it refers to nothing.
unsafe impl Stored for PreparedShape {
    const SQL_NAME: &'static str = "zshape";
    type Memory = Owned;

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: a `zshape` has a variable length.
        Self::new(unsafe { Varlena::new(datum) })
    }
}

impl PreparedShape {
    fn new(stored: Varlena) -> Self {
        let prepare = || stored.with_bytes(Prepared::from_stored).or_raise();
        if is_small(stored) {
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
