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
    /// The keys of `shapes`, in no order, from which to pick one at random.
    keys: Vec<Digest>,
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
    /// The last few small shapes, with the latest first.
    static SMALL: RefCell<Vec<(Digest, Rc<Prepared>)>> = const { RefCell::new(Vec::new()) };
    static CACHE: RefCell<Cache> = RefCell::new(Cache {
        shapes: LruCache::unbounded(),
        bytes: 0,
        keys: Vec::new(),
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
            self.keys.push(digest);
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
            let victim = random as usize % self.keys.len();
            if self.shapes.iter().take(keep).all(|(digest, _)| *digest != self.keys[victim]) {
                let dropped = self.shapes.pop(&self.keys.swap_remove(victim));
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

/// The bounds of a large shape. `None` if it is empty.
pub fn bounds(stored: Varlena) -> Option<Rect> {
    CACHE.with_borrow_mut(|cache| {
        let digest = cache.digest(stored);
        remember(&mut cache.bounds, digest, || stored.with_bytes(stored_bounds).or_raise())
    })
}

pub fn prepared(stored: Varlena) -> Rc<Prepared> {
    // Reading a value runs no user code, so nothing can borrow the cache again meanwhile.
    CACHE.with_borrow_mut(|cache| {
        let digest = cache.digest(stored);
        cache.get(digest, || stored.with_bytes(prepare))
    })
}

/// A large shape, if it has bounds and they pass `is_near`. It is fetched once at most.
pub fn prepared_if(stored: Varlena, is_near: impl Fn(Rect) -> bool) -> Option<Rc<Prepared>> {
    CACHE.with_borrow_mut(|cache| {
        let digest = cache.digest(stored);
        match cache.bounds.get(&digest) {
            Some(bounds) => bounds
                .is_some_and(is_near)
                .then(|| cache.get(digest, || stored.with_bytes(prepare))),
            None => stored.with_bytes(|bytes| {
                let bounds =
                    remember(&mut cache.bounds, digest, || stored_bounds(bytes).or_raise());
                bounds.is_some_and(is_near).then(|| cache.get(digest, || prepare(bytes)))
            }),
        }
    })
}

fn prepare(bytes: &[u8]) -> Prepared {
    Prepared::from_stored(bytes).or_raise()
}

/// Prepares a small shape, unless it is one of the last few. Reading a few vertices again is quicker
/// than using the main cache, so this is only to spare a query's constants being read for each row.
#[inline]
pub fn prepared_small(bytes: &[u8]) -> Rc<Prepared> {
    /// Room for a row's shape and a few constants.
    const SLOTS: usize = 4;
    let digest = digest_of(bytes).or_raise();
    SMALL.with_borrow_mut(|recent| {
        let place = recent.iter().position(|slot| slot.0 == digest).unwrap_or_else(|| {
            let shape = Rc::new(prepare(bytes));
            recent.truncate(SLOTS - 1);
            recent.push((digest, shape));
            recent.len() - 1
        });
        (0..place).rev().for_each(|i| recent.swap(i, i + 1));
        Rc::clone(&recent[0].1)
    })
}
