//! The coverer: approximates any [`Region`](crate::Region) from outside, within a budget.
//!
//! A cover contains every key of its region, and some others. It starts coarse, and is refined by
//! splitting the parts that cross the region's boundary and dropping those that fall outside.
//!
//! - [`pieces`] gives rectangles trimmed to the region, for a scan or an estimate.
//! - [`ranges`] joins those pieces into ranges of a B-tree.
//! - [`cells`] gives whole cells, which can be stored and compared as prefixes.
//!
//! Pieces and cells are refined in different orders. A piece splits in two, so the most wasteful
//! goes first until the budget is spent. A cell may have thousands of children, so cells go level
//! by level, and one whose children don't fit is passed over for others whose children do.
//!
//! ```
//! use geoprefix_core::region::cover::{self, Budget};
//! use geoprefix_core::{Key, region::Circle};
//!
//! let circle = Circle::new(Key::new(13.4, 52.5)?, 1000.0).unwrap();
//! let nearby = Key::new(13.41, 52.5)?;
//!
//! let ranges = cover::ranges(&circle, 4);
//! assert!(ranges.len() <= 4 && ranges.iter().any(|range| range.contains(nearby)));
//!
//! // At most 16 cells, of 0 to 40 bits, in steps of 2 bits.
//! let cells = cover::cells(&circle, Budget::new(16, 0, 40, 2)?)?;
//! assert!(cells.len() <= 16 && cells.iter().any(|found| found.cell.range().contains(nearby)));
//! # Ok::<(), geoprefix_core::Error>(())
//! ```

mod cells;
mod pieces;

pub(crate) use cells::cells_with_bound;
pub use cells::{Budget, CoverCell, cells, cells_of_length};
pub use pieces::{Piece, pieces, ranges};
