//! The union of regions, for conditions joined by `OR` and for `key <@ ANY (array)`.

use super::interface::{Region, Relation};
use super::rtree::{Entry, RTree, Search};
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
    index: Option<RTree>,
}

impl Union {
    pub fn new(members: Vec<Box<dyn Region>>) -> Self {
        let index = (members.len() > FEW_MEMBERS).then(|| RTree::new(entries(&members)));
        Self { members, index }
    }

    fn search<S: Search>(&self, mut search: S) -> S {
        match &self.index {
            Some(index) => index.search(&mut search),
            None => (0..self.members.len()).for_each(|member| search.visit(member)),
        }
        search
    }

    /// The greatest answer to `ask`, which is about `rect` and is `Outside` for a member that has
    /// no key in `near`.
    fn greatest(&self, rect: Rect, near: Rect, ask: impl Fn(&dyn Region) -> Relation) -> Relation {
        let ask = |member: usize| ask(&*self.members[member]);
        self.search(Greatest { rect, near, ask, found: Relation::Outside }).found
    }
}

/// A member across the antimeridian gets an entry for each side, since one would span the world.
fn entries(members: &[Box<dyn Region>]) -> Vec<Entry> {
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
        entries.extend(parts.map(|bounds| Entry { bounds, member }));
    }
    entries
}

fn encloses(outer: Rect, inner: Rect) -> bool {
    outer.hull(inner) == outer
}

/// Looks for the member with the greatest [`Relation`] to `rect`.
struct Greatest<F> {
    rect: Rect,
    near: Rect,
    ask: F,
    found: Relation,
}

impl<F: Fn(usize) -> Relation> Search for Greatest<F> {
    #[inline]
    fn enter(&mut self, bounds: Rect) -> bool {
        match self.found {
            Relation::Outside => bounds.intersection(self.near).is_some(),
            // Only `Inside` is greater, and a member that has all of `rect` has this corner of it.
            Relation::Border => {
                let Rect { west, south, .. } = self.rect;
                encloses(bounds, Rect { west, south, east: west, north: south })
            }
            Relation::Inside => false,
        }
    }

    #[inline]
    fn visit(&mut self, member: usize) {
        if self.found != Relation::Inside {
            self.found = self.found.max((self.ask)(member));
        }
    }
}

/// Finds the hull of what the members have in `rect`.
struct Hull<'a> {
    members: &'a [Box<dyn Region>],
    rect: Rect,
    found: Option<Rect>,
}

impl Hull<'_> {
    fn add(&mut self, part: Rect) {
        self.found = Some(self.found.map_or(part, |found| found.hull(part)));
    }
}

impl Search for Hull<'_> {
    #[inline]
    fn enter(&mut self, bounds: Rect) -> bool {
        let Some(common) = bounds.intersection(self.rect) else { return false };
        if common == bounds {
            self.add(bounds);
        }
        !self.found.is_some_and(|found| encloses(found, common))
    }

    fn visit(&mut self, member: usize) {
        if let Some(part) = self.members[member].trim(self.rect) {
            self.add(part);
        }
    }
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
        self.search(Hull { members: &self.members, rect, found: None }).found
    }

    fn relate_cell(&self, cell: Cell) -> Relation {
        // A cell's east and north edges belong to the next steps, where a shape may touch them.
        let rect = cell.rect();
        let (east, north) = (rect.east.saturating_add(1), rect.north.saturating_add(1));
        self.greatest(rect, Rect { east, north, ..rect }, |member| member.relate_cell(cell))
    }
}
