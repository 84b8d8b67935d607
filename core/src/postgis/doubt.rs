//! Builds a region that answers in three ways out of two that are exact.

use crate::{Key, Rect, Region, Relation};

/// The region with no keys.
pub(super) struct Nothing;

impl Region for Nothing {
    fn contains(&self, _: Key) -> bool {
        false
    }

    fn relate(&self, _: Rect) -> Relation {
        Relation::Outside
    }

    fn trim(&self, _: Rect) -> Option<Rect> {
        None
    }
}

/// Keys of `sure` are `Inside`, and the other keys of `possible` are `Border`. `None` has no keys.
pub(super) struct Between<Sure, Possible> {
    /// An exact region within `possible`.
    pub sure: Option<Sure>,
    pub possible: Option<Possible>,
}

/// The same keys, with none of them certain.
pub(super) fn doubted<R: Region>(region: R) -> Between<Nothing, R> {
    Between { sure: None, possible: Some(region) }
}

impl<Sure: Region, Possible: Region> Region for Between<Sure, Possible> {
    #[inline]
    fn contains(&self, key: Key) -> bool {
        self.possible.as_ref().is_some_and(|possible| possible.contains(key))
    }

    #[inline]
    fn test(&self, key: Key) -> Relation {
        if !self.contains(key) {
            Relation::Outside
        } else if self.sure.as_ref().is_some_and(|sure| sure.contains(key)) {
            Relation::Inside
        } else {
            Relation::Border
        }
    }

    fn relate(&self, rect: Rect) -> Relation {
        let is_sure = |sure: &Sure| sure.relate(rect) == Relation::Inside;
        match self.possible.as_ref().map_or(Relation::Outside, |possible| possible.relate(rect)) {
            Relation::Inside if !self.sure.as_ref().is_some_and(is_sure) => Relation::Border,
            relation => relation,
        }
    }

    fn trim(&self, rect: Rect) -> Option<Rect> {
        self.possible.as_ref()?.trim(rect)
    }
}
