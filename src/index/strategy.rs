//! Strategy numbers: how an operator class tells an index's support functions which operator is
//! meant, and so which type the value on its right has.

use std::ops::RangeInclusive;

use geoprefix_core::Key;
use geoprefix_core::region::BBox;
use pgrx::pg_sys::Datum;

use crate::pg::datum::Stored;
use crate::types::PreparedShape;

pub const NUMBERS: RangeInclusive<u32> = 1..=7;

/// The value that an indexed shape is compared with.
pub enum Operand {
    Key(Key),
    Shape(PreparedShape),
    Box(BBox),
}

impl Operand {
    /// # Safety
    /// `value` is the right operand of the operator that has this number in our operator class.
    ///
    /// # Panics
    /// If the number is unknown, as it would be for an operator that someone added to the family.
    pub unsafe fn new(strategy: i16, value: Datum) -> Self {
        // SAFETY: the caller's promise, and these are the types in the class's declaration.
        unsafe {
            match strategy {
                1 => Self::Key(Key::from_datum(value)),
                2..=4 => Self::Shape(PreparedShape::from_datum(value)),
                5..=7 => Self::Box(BBox::from_datum(value)),
                _ => panic!("strategy number {strategy} is unknown"),
            }
        }
    }
}
