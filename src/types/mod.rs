//! The SQL types and their functions.

mod datum;
mod ranges;
mod zkey;

pub use datum::{Sql, Stored};
