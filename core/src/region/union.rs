//! The union of regions, for conditions joined by `OR` and for `key <@ ANY (array)`.

use std::cell;

use super::interface::{Region, Relation};
use crate::packed_tree::PackedTree;
use crate::{Cell, Key, Rect, interrupt};

/// Asking so few members in turn is quicker than indexing them.
const FEW_MEMBERS: usize = 8;

/// The keys in any member. With no members it is empty.
///
/// Many members are indexed by their bounds, so that a question goes only to those nearby.
///
/// ```
/// use geoprefix_core::region::{BBox, Union};
/// use geoprefix_core::{Key, Region};
///
/// let (west, east) = (BBox::new(0.0, 0.0, 1.0, 1.0)?, BBox::new(5.0, 0.0, 6.0, 1.0)?);
/// let both = Union::new(vec![Box::new(west), Box::new(east)]);
/// assert!(both.contains(Key::new(5.5, 0.5)?) && !both.contains(Key::new(3.0, 0.5)?));
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
pub struct Union {
    members: Vec<Box<dyn Region>>,
    /// The bounds of each member, with its number.
    index: Option<PackedTree<(Rect, usize)>>,
}

impl Union {
    pub fn new(members: Vec<Box<dyn Region>>) -> Self {
        let index = (members.len() > FEW_MEMBERS).then(|| PackedTree::of_rects(entries(&members)));
        Self { members, index }
    }

    /// Visits the members whose bounds pass `enter`, or all of them if they are few.
    #[inline]
    fn search(&self, enter: impl Fn(Rect) -> bool, mut visit: impl FnMut(&dyn Region)) {
        let Some(index) = &self.index else {
            return self.members.iter().for_each(|member| visit(&**member));
        };
        let visit_entry = |&(bounds, member): &(Rect, usize)| {
            if enter(bounds) {
                visit(&*self.members[member]);
            }
        };
        index.search(|&bounds| enter(bounds), visit_entry);
    }

    /// The greatest answer to `ask`, which is about `rect` and is `Outside` for a member that has
    /// no key in `near`.
    fn greatest(&self, rect: Rect, near: Rect, ask: impl Fn(&dyn Region) -> Relation) -> Relation {
        let found = cell::Cell::new(Relation::Outside);
        let corner = Rect { east: rect.west, north: rect.south, ..rect };
        let enter = |bounds: Rect| match found.get() {
            Relation::Outside => bounds.intersection(near).is_some(),
            // Only `Inside` is greater, and a member that has all of `rect` has this corner of it.
            Relation::Border => encloses(bounds, corner),
            Relation::Inside => false,
        };
        self.search(enter, |member| {
            if found.get() != Relation::Inside {
                found.set(found.get().max(ask(member)));
            }
        });
        found.get()
    }

    /// The hull of what the members have in `rect`.
    fn hull_in(&self, rect: Rect) -> Option<Rect> {
        let found = cell::Cell::new(None);
        let add = |part: Rect| found.set(Some(part.hull(found.get().unwrap_or(part))));
        let enter = |bounds: Rect| {
            let Some(common) = bounds.intersection(rect) else { return false };
            if common == bounds {
                add(bounds);
            }
            !found.get().is_some_and(|found| encloses(found, common))
        };
        self.search(enter, |member| member.trim(rect).into_iter().for_each(add));
        found.get()
    }
}

/// A member across the antimeridian gets an entry for each side, since one would span the world.
fn entries(members: &[Box<dyn Region>]) -> Vec<(Rect, usize)> {
    let mut entries = Vec::with_capacity(members.len());
    for (member, region) in interrupt::checked(members).enumerate() {
        let parts = match region.trim(Rect::WORLD) {
            Some(bounds @ Rect { west: 0, east: u32::MAX, .. }) => {
                [Rect { east: u32::MAX / 2, ..bounds }, Rect { west: 1 << 31, ..bounds }]
                    .map(|half| region.trim(half))
            }
            bounds => [bounds, None],
        };
        let parts = parts.into_iter().flatten();
        entries.extend(parts.map(|bounds| (bounds, member)));
    }
    entries
}

fn encloses(outer: Rect, inner: Rect) -> bool {
    outer.hull(inner) == outer
}

impl Region for Union {
    fn contains(&self, key: Key) -> bool {
        self.test(key) != Relation::Outside
    }

    fn test(&self, key: Key) -> Relation {
        let (x, y) = key.steps();
        let point = Rect { west: x, south: y, east: x, north: y };
        self.greatest(point, point, |member| member.test(key))
    }

    fn relate(&self, rect: Rect) -> Relation {
        self.greatest(rect, rect, |member| member.relate(rect))
    }

    fn trim(&self, rect: Rect) -> Option<Rect> {
        self.hull_in(rect)
    }

    fn relate_cell(&self, cell: Cell) -> Relation {
        // A cell's east and north edges belong to the next steps, where a shape may touch them.
        let rect = cell.rect();
        let (east, north) = (rect.east.saturating_add(1), rect.north.saturating_add(1));
        self.greatest(rect, Rect { east, north, ..rect }, |member| member.relate_cell(cell))
    }
}
