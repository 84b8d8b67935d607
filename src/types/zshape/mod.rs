//! `zshape`: any geometry.

mod cache;
mod functions;
mod nearest;
mod operators;
mod small;

use geoprefix_core::shape::Shape;
use pgrx::pg_sys::Datum;

pub use cache::{LazyShape, PreparedShape};

use crate::pg::datum::{Owned, Stored};
use crate::pg::error::OrRaise;
use crate::pg::varlena::{self, Varlena};

// SAFETY: its datum is of the type `zshape`, and it refers to nothing.
unsafe impl Stored for Shape {
    const SQL_NAME: &'static str = "zshape";
    type Memory = Owned;

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: a `zshape` has a variable length.
        unsafe { Varlena::new(datum) }.with_bytes(Self::from_stored).or_raise()
    }

    fn into_datum(self) -> Datum {
        varlena::from_bytes(&self.to_stored())
    }
}
