//! The leaf reader: a [`Source`](super::Source) that reads a PostgreSQL B-tree's pages directly.
//!
//! PostgreSQL's own scan compares keys through function calls, copies every entry, and descends from
//! the root for each range. This reader does none of that. It knows one layout: version 4 of the
//! on-disk format, which is the same from PostgreSQL 13 to 18, with a key that ascends and has its
//! NULLs last. Any columns may come before the key: the host compares those, for one [`Group`] at a time.
//!
//! All of it is safe code over byte slices. The host lends pages through [`Pages`], and does the
//! pinning and locking. A damaged page is reported to the host, and never causes a read out of
//! bounds or an endless loop.

mod columns;
mod group;
mod leaf;
mod page;
mod reader;

pub use columns::{ColumnLayout, split_columns};
pub use group::Group;
pub use leaf::Leaf;
pub use page::{Block, Damage};
pub use reader::{LeafSource, Pages, Reader, Reuse};
