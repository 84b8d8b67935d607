//! The key of a GiST index of shapes or circles, and the algorithms that make an R-tree of it.
//!
//! The key is an [`Envelope`]: a bounding box whose longitudes may cross the antimeridian. [`penalty`],
//! [`split`] and [`sort_order`] arrange the tree. A [`Search`] says which keys may match an operator,
//! and a [`DistanceBound`] orders them for a nearest-first scan.
//!
//! ```
//! use geoprefix_core::search::gist::{Envelope, Search, Verdict};
//! use geoprefix_core::shape::Shape;
//!
//! let ferry: Shape = "LINESTRING(179 -17, 181 -16)".parse()?;
//! let key = Envelope::of_stored_shape(&ferry.to_stored())?;
//! let verdict = |bbox: &str| bbox.parse().map(|bbox| Search::intersects_box(bbox).leaf(key));
//! assert_eq!(verdict("(176,-20,-178,-15)")?, Verdict::Yes);
//! assert_eq!(verdict("(179,-16.1,179.1,-16)")?, Verdict::Maybe);
//! assert_eq!(verdict("(0,-20,10,-15)")?, Verdict::No);
//! # Ok::<(), geoprefix_core::Error>(())
//! ```

mod arrange;
mod distance;
mod envelope;
mod search;

pub use arrange::{Half, penalty, sort_order, split};
pub use distance::DistanceBound;
pub use envelope::Envelope;
pub use search::{Search, Verdict};
