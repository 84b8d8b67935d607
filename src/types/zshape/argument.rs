//! How a `zshape` passes between SQL and Rust: in as a [`ShapeArg`], and out as a [`Shape`].

use std::rc::Rc;

use geoprefix_core::Rect;
use geoprefix_core::search::gist::Envelope;
use geoprefix_core::shape::{Digest, HEADER_BYTES, Prepared, Shape, digest_of, stored_bounds};
use pgrx::pg_sys::Datum;

use super::cache;
use crate::pg::datum::{Borrowed, Owned, Stored};
use crate::pg::error::OrRaise;
use crate::pg::varlena::{self, ToastPlace, Varlena};

/// The stored size of a shape of about 14 vertices. Up to this, it bypasses the main cache.
const SMALL_BYTES: usize = 256;

/// A `zshape` argument, still in its stored form. Each method reads only as much as it needs.
#[derive(Clone, Copy)]
pub struct ShapeArg<'a> {
    stored: Varlena<'a>,
    uses_cache: bool,
}

/// Equal only for equal shapes, though two copies of one shape may differ in it.
#[derive(PartialEq, Eq, Hash)]
pub enum ShapeIdentity {
    Inline(Digest),
    OutOfLine(ToastPlace),
}

impl ShapeArg<'_> {
    /// Lends its stored form, which is fetched and decompressed if need be.
    #[inline]
    pub fn with_bytes<T>(self, read: impl FnOnce(&[u8]) -> T) -> T {
        self.stored.with_bytes(read)
    }

    /// A copy of its geometry.
    pub fn decode(self) -> Shape {
        self.with_bytes(Shape::from_stored).or_raise()
    }

    /// Its key in a GiST index.
    pub fn envelope(self) -> Envelope {
        self.with_bytes(Envelope::of_stored_shape).or_raise()
    }

    /// Tells it from another argument without fetching it.
    #[inline]
    pub fn identity(self) -> ShapeIdentity {
        match self.stored.toast_place() {
            Some(place) => ShapeIdentity::OutOfLine(place),
            None => {
                ShapeIdentity::Inline(self.stored.with_prefix(HEADER_BYTES, digest_of).or_raise())
            }
        }
    }

    /// A rectangle that contains it. `None` if it is empty.
    pub fn bounds(self) -> Option<Rect> {
        if self.is_small() {
            self.with_bytes(stored_bounds).or_raise()
        } else {
            cache::bounds(self.stored)
        }
    }

    /// The shape with an index of its edges, which is kept for later rows.
    pub fn prepared(self) -> Rc<Prepared> {
        if !self.uses_cache {
            self.with_bytes(Prepared::from_stored).or_raise().into()
        } else if self.is_small() {
            self.with_bytes(cache::prepared_small)
        } else {
            cache::prepared(self.stored)
        }
    }

    /// The same, for a caller that keeps what it prepares, so that the cache would only add to the cost.
    pub fn uncached(self) -> Self {
        Self { uses_cache: false, ..self }
    }

    /// Spares preparing a large shape: `None` only if it is empty or its bounds fail `is_near`.
    pub fn prepared_if(self, is_near: impl Fn(Rect) -> bool) -> Option<Rc<Prepared>> {
        if self.is_small() {
            Some(self.prepared())
        } else {
            cache::prepared_if(self.stored, is_near)
        }
    }

    #[inline]
    fn is_small(self) -> bool {
        !self.stored.is_toasted() && self.with_bytes(<[u8]>::len) <= SMALL_BYTES
    }
}

// SAFETY: its datum is of the type `zshape`, and it refers to its datum for `'a`.
unsafe impl<'a> Stored for ShapeArg<'a> {
    const SQL_NAME: &'static str = "zshape";
    type Memory = Borrowed<'a>;

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: a `zshape` has a variable length, and the caller promises that it lasts.
        Self { stored: unsafe { Varlena::new(datum) }, uses_cache: true }
    }
}

// SAFETY: its datum is of the type `zshape`, and it refers to nothing.
unsafe impl Stored for Shape {
    const SQL_NAME: &'static str = "zshape";
    type Memory = Owned;

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: the caller's promise.
        unsafe { ShapeArg::from_datum(datum) }.decode()
    }

    fn into_datum(self) -> Datum {
        varlena::from_bytes(&self.to_stored())
    }
}
