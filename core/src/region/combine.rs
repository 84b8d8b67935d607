//! The intersection and the complement of regions, for conditions with `AND` and `NOT`.

use super::interface::{Region, Relation};
use crate::interrupt::checked;
use crate::{Cell, Key, Rect};

/// The keys in every member. With no members it is the whole world.
pub struct Intersection(pub Vec<Box<dyn Region>>);

impl Region for Intersection {
    fn contains(&self, key: Key) -> bool {
        checked(&self.0).all(|member| member.contains(key))
    }

    fn relate(&self, rect: Rect) -> Relation {
        checked(&self.0).map(|member| member.relate(rect)).fold(Relation::Inside, Relation::min)
    }

    fn trim(&self, rect: Rect) -> Option<Rect> {
        checked(&self.0).try_fold(rect, |rect, member| member.trim(rect))
    }

    fn relate_cell(&self, cell: Cell) -> Relation {
        checked(&self.0)
            .map(|member| member.relate_cell(cell))
            .fold(Relation::Inside, Relation::min)
    }
}

/// The keys not in a region.
pub struct Complement<R>(pub R);

impl<R: Region> Region for Complement<R> {
    fn contains(&self, key: Key) -> bool {
        !self.0.contains(key)
    }

    fn relate(&self, rect: Rect) -> Relation {
        match self.0.relate(rect) {
            Relation::Outside => Relation::Inside,
            Relation::Border => Relation::Border,
            Relation::Inside => Relation::Outside,
        }
    }
}
