//! Searches of an index.
//!
//! A B-tree is searched through a [`Source`], which hands out its entries in sorted *runs*. The
//! [leaf reader](btree) is one source, and PostgreSQL's own index scan is the other. Everything else
//! is written once, on top of that trait: a [`Sweep`] finds the entries in a region, [`Nearest`] finds
//! them in order of distance, and a [`Search`] turns either into batches.
//!
//! Columns of shapes and circles are searched through [`gist`]. A [`join`] needs no index.

pub mod btree;
mod driver;
pub mod gist;
pub mod join;
mod nearest;
mod source;
pub mod summary;
mod sweep;

pub use driver::{Goal, Search};
pub use nearest::{Nearest, Rank};
pub use source::{Entry, RowId, Run, Source};
pub use sweep::Sweep;
