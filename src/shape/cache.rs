//! Keeps prepared shapes, so that a large one is read and indexed once and not once a row.

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::rc::Rc;

use geoprefix_core::shape::{Digest, HEADER_BYTES, Prepared, Shape, digest_of};
use lru::LruCache;
use pgrx::pg_sys::{self, Datum};
use pgrx::varlena;

use crate::error::OrRaise;
use crate::memory;
use crate::types::Stored;

/// For each connection. Until a statement ends, the two shapes last used stay even if larger.
const MAX_BYTES: usize = 64 << 20;
/// An entry in the cache, and the allocator's headers.
const ENTRY_BYTES: usize = 160;
const TOAST_POINTERS: NonZeroUsize = NonZeroUsize::new(256).unwrap();
const TOAST_POINTER_BYTES: usize = 2 + size_of::<pg_sys::varatt_external>();

/// Where a value is stored out of line, and the transaction's start. A later transaction could
/// find another value in that place.
type ToastPlace = ([u8; TOAST_POINTER_BYTES], pg_sys::TimestampTz);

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

    /// # Safety
    /// `value` is a `zshape`.
    unsafe fn digest(&mut self, value: *mut pg_sys::varlena) -> Digest {
        // SAFETY: a varlena's first bytes say how it is stored, and so how many follow.
        unsafe {
            let read = |plain| digest_of(varlena::varlena_to_byte_slice(plain)).or_raise();
            let read_header = || {
                let header = pg_sys::pg_detoast_datum_slice(value, 0, HEADER_BYTES as i32);
                let digest = read(header);
                pg_sys::pfree(header.cast());
                digest
            };
            if !varlena::varatt_is_1b_e(value) {
                let is_compressed =
                    !varlena::varatt_is_1b(value) && !varlena::varatt_is_4b_u(value);
                return if is_compressed { read_header() } else { read(value) };
            }
            if u32::from(varlena::vartag_external(value)) != pg_sys::vartag_external::VARTAG_ONDISK
            {
                return read_header();
            }
            let place = (*value.cast(), pg_sys::GetCurrentTransactionStartTimestamp());
            *self.digests.get_or_insert(place, read_header)
        }
    }
}

/// A `zshape` argument, prepared.
pub struct Ready(pub Rc<Prepared>, pub Digest);

impl Stored for Ready {
    const SQL_NAME: &'static str = "zshape";

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: the caller's promise. Reading a value runs no user code, so none can re-enter.
        CACHE.with_borrow_mut(|cache| unsafe {
            let digest = cache.digest(datum.cast_mut_ptr());
            Self(cache.get(digest, || Prepared::new(&Shape::from_datum(datum))), digest)
        })
    }

    fn into_datum(self) -> Datum {
        unreachable!("no function returns a prepared shape")
    }
}
