//! Reads a PostgreSQL B-tree's pages directly, a leaf at a time.
//!
//! PostgreSQL's own scan compares keys through function calls, copies every entry, and descends from
//! the root for each range. This reader does none of that. It knows one layout: version 4 of the
//! on-disk format, which is the same from PostgreSQL 13 to 18, with a key as the first column,
//! ascending and with NULLs last.
//!
//! All of it is safe code over byte slices. The host lends pages through [`Pages`], and does the
//! pinning and locking. A damaged page is reported to the host, and never causes a read out of
//! bounds or an endless loop.
//!
//! | module | job |
//! |---|---|
//! | `page` | decodes a page |
//! | `leaf` | a private copy of a leaf, searched after its lock is gone |
//! | `columns` | finds an entry's other columns |
//! | `reader` | moves from leaf to leaf while other transactions change the tree |
//! | `sweep` | finds a region's entries |
//! | `source` | lets a nearest-first search read ranges |

mod columns;
mod leaf;
mod page;
mod reader;
mod source;
mod sweep;

pub use columns::{ColumnLayout, split_columns};
pub use leaf::{Entry, Leaf};
pub use page::{Block, Damage};
pub use reader::{Pages, Reader, Reuse};
pub use source::{LeafSource, OpenRange};
pub use sweep::LeafSweep;
