//! Strategy numbers: how an operator class tells an index's support functions which operator is
//! meant, and so which type the value on its right has. The GIN and GiST classes number them alike.

use std::ops::RangeInclusive;

use geoprefix_core::{Error, ErrorKind};
use pgrx::pg_sys::Datum;

use crate::pg::datum::{Owned, Stored};
use crate::pg::error::raise;

/// The strategies of conditions, as opposed to orderings.
pub const CONDITIONS: RangeInclusive<u32> = 1..=8;

/// What is asked of the indexed value.
#[derive(Clone, Copy, PartialEq)]
pub enum Strategy {
    CoversKey = 1,
    IntersectsShape = 2,
    CoversShape = 3,
    WithinShape = 4,
    IntersectsBox = 5,
    CoversBox = 6,
    WithinBox = 7,
    IntersectsCircle = 8,
    DistanceToKey = 15,
}

impl Strategy {
    /// Raises the error for a strategy that another class has, but this one doesn't.
    pub fn refuse(self) -> ! {
        refuse(self as u16)
    }
}

/// Someone has added an operator to the family.
#[cold]
fn refuse(number: u16) -> ! {
    let hint = "Remove the operator that has this number from the operator family.";
    let message = format!("strategy number {number} is unknown");
    raise(Error::new(ErrorKind::InvalidArgument, message, hint))
}

// SAFETY: its datum is of the type `smallint`, and it refers to nothing.
unsafe impl Stored for Strategy {
    const SQL_NAME: &'static str = "smallint";
    type Memory = Owned;

    #[inline]
    unsafe fn from_datum(datum: Datum) -> Self {
        match datum.value() as u16 {
            1 => Self::CoversKey,
            2 => Self::IntersectsShape,
            3 => Self::CoversShape,
            4 => Self::WithinShape,
            5 => Self::IntersectsBox,
            6 => Self::CoversBox,
            7 => Self::WithinBox,
            8 => Self::IntersectsCircle,
            15 => Self::DistanceToKey,
            unknown => refuse(unknown),
        }
    }
}
