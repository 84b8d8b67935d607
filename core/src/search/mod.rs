//! Searches of an index.

pub mod btree;
pub mod gist;
pub mod nearest;
pub mod summary;
pub mod sweep;
