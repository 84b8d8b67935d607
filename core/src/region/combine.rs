//! Regions that are made from others, or from nothing.

use super::interface::{Region, Relation};
use crate::interrupt::checked;
use crate::{Cell, Key, Rect};

/// The keys in every member. With no members it is the whole world.
pub struct Intersection(pub Vec<Box<dyn Region>>);

impl Region for Intersection {
    fn contains(&self, key: Key) -> bool {
        checked(&self.0).all(|member| member.contains(key))
    }

    fn test(&self, key: Key) -> Relation {
        let lesser = |least: Relation, member: &dyn Region| {
            Some(least.min(member.test(key))).filter(|&least| least != Relation::Outside)
        };
        let mut members = checked(&self.0).map(|member| &**member);
        members.try_fold(Relation::Inside, lesser).unwrap_or(Relation::Outside)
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

/// A region of which nothing is known, so that every key is too close to tell.
pub struct Unknown;

impl Region for Unknown {
    fn contains(&self, _: Key) -> bool {
        true
    }

    fn test(&self, _: Key) -> Relation {
        Relation::Border
    }

    fn relate(&self, _: Rect) -> Relation {
        Relation::Border
    }
}

/// The keys not in a region.
pub struct Complement<R>(pub R);

impl<R: Region> Region for Complement<R> {
    fn contains(&self, key: Key) -> bool {
        self.test(key) != Relation::Outside
    }

    fn test(&self, key: Key) -> Relation {
        self.0.test(key).reversed()
    }

    fn relate(&self, rect: Rect) -> Relation {
        self.0.relate(rect).reversed()
    }
}

/// A region with every bit of its keys flipped, which turns the map half round and reverses the
/// curve. A source that is read backwards flips its keys too, so a sweep only ever has to go up.
pub struct Mirror<R>(pub R);

fn mirrored(Rect { west, south, east, north }: Rect) -> Rect {
    Rect { west: !east, south: !north, east: !west, north: !south }
}

impl<R: Region> Region for Mirror<R> {
    fn contains(&self, key: Key) -> bool {
        self.0.contains(Key(!key.0))
    }

    fn test(&self, key: Key) -> Relation {
        self.0.test(Key(!key.0))
    }

    fn relate(&self, rect: Rect) -> Relation {
        self.0.relate(mirrored(rect))
    }

    fn trim(&self, rect: Rect) -> Option<Rect> {
        self.0.trim(mirrored(rect)).map(mirrored)
    }
}
