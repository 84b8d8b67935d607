//! `zshape`: its stored form, functions, operators and index.

mod cache;
mod functions;
mod gin;
mod operators;

use geoprefix_core::shape::Shape;
use pgrx::pg_sys::{self, Datum};
use pgrx::{IntoDatum, varlena};

pub use cache::Ready;
pub use gin::index_condition;

use crate::error::OrRaise;
use crate::types::Stored;

impl Stored for Shape {
    const SQL_NAME: &'static str = "zshape";

    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: a `zshape` is a varlena. Only a copy made here is freed, after it has been read.
        unsafe {
            let whole = pg_sys::pg_detoast_datum_packed(datum.cast_mut_ptr());
            let shape = Self::from_stored(varlena::varlena_to_byte_slice(whole));
            if whole != datum.cast_mut_ptr() {
                pg_sys::pfree(whole.cast());
            }
            shape.or_raise()
        }
    }

    fn into_datum(self) -> Datum {
        self.to_stored().into_datum().expect("bytes are not NULL")
    }
}
