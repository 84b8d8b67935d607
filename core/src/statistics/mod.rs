//! Estimates of how many rows a condition passes, from the samples that `ANALYZE` keeps.
//!
//! [`density`] serves a search of a column of keys. [`boxes`] serves columns of shapes, and joins.

pub mod boxes;
pub mod density;
