//! Sets of keys. One trait serves the coverer, the scans and the row estimates.

mod bbox;
mod circle;
mod combine;
mod planar;

pub use bbox::BBox;
pub use circle::Circle;
pub use combine::{Complement, Intersection, Union};
pub use planar::{Disc, Extent};

use crate::{Key, Rect};

/// Where a rectangle lies. `Border` is always a safe answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    Outside,
    Border,
    Inside,
}

pub trait Region {
    /// The exact test.
    fn contains(&self, key: Key) -> bool;

    /// `Inside` only if it contains every key of `rect`, and `Outside` only if none.
    fn relate(&self, rect: Rect) -> Relation;

    /// A part of `rect` that has all the region's keys in `rect`, or nothing if there are none.
    fn trim(&self, rect: Rect) -> Option<Rect> {
        Some(rect)
    }
}

impl<R: Region> Region for std::rc::Rc<R> {
    fn contains(&self, key: Key) -> bool {
        R::contains(self, key)
    }

    fn relate(&self, rect: Rect) -> Relation {
        R::relate(self, rect)
    }

    fn trim(&self, rect: Rect) -> Option<Rect> {
        R::trim(self, rect)
    }
}
