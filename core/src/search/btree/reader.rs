//! Moves from leaf to leaf, by Lehman and Yao's rules as `nbtree/README` adapts them.
//!
//! Only one page is locked at a time, so any page may split or be deleted between two looks. Both
//! only ever move keys to the right. A link that has gone stale therefore leads to the right page or
//! to one on its left, from where right links reach it. A deleted page keeps its right link, and is
//! not reused while any snapshot from before its deletion exists. So links, and copies of leaves,
//! stay good for as long as the reader's snapshot does, and a reader must not outlast that.

use super::group::{Group, Place};
use super::leaf::{Leaf, Reach};
use super::page::{Block, Damage, Page};
use crate::search::source::{Entry, Run, Source};
use crate::{Key, KeyRange, interrupt};

/// The host's access to one index's pages.
pub trait Pages {
    type Group: Group;

    /// The group that is being searched.
    fn group(&self) -> &Self::Group;

    /// [`Source::first_group`]
    fn first_group(&mut self) -> bool;

    fn next_group(&mut self) -> bool;

    /// Lends a page to `look` under a shared lock, with the group. The page stays pinned until the
    /// next is read.
    fn read<T>(&mut self, block: Block, look: impl FnOnce(&[u8], &Self::Group) -> T) -> T;

    /// The same for the root, whose number `look` is told. `None` if the index is empty.
    fn read_root<T>(&mut self, look: impl FnOnce(Block, &[u8], &Self::Group) -> T) -> Option<T>;

    /// [`Source::finish`], for entries of `leaf`. That is the last page read, unless it is reused.
    fn finish(&mut self, _leaf: &Leaf, _found: &mut Vec<Entry>, _first: usize) {}

    /// Reports a damaged page, by unwinding. No page is locked.
    fn damaged(&self, block: Block, damage: Damage) -> !;
}

/// Whether a leaf that was copied earlier may be used again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reuse {
    /// For a scan that trusts the visibility map. That is sound only for entries whose page has been
    /// pinned ever since they were read, because VACUUM waits for the pin.
    Never,
    /// Up to this many are kept, which must be at least one.
    Keep(usize),
}

/// An inner page just above the leaves, from which a nearby search can start.
#[derive(Clone, Copy)]
struct Parent {
    block: Block,
    reach: Reach,
}

enum Move {
    Right(Block),
    Down(Block),
    Arrived,
}

/// Finds a loop of right links in constant memory, by Brent's method. In a sound tree, a walk to the
/// right never meets a page twice.
#[derive(Default)]
struct LoopDetector {
    steps: u64,
    remembered: Option<Block>,
}

impl LoopDetector {
    fn has_seen(&mut self, block: Block) -> bool {
        let has_seen = self.remembered == Some(block);
        self.steps += 1;
        if self.steps.is_power_of_two() {
            self.remembered = Some(block);
        }
        has_seen
    }
}

pub struct Reader {
    reuse: Reuse,
    skips_dead: bool,
    leaves: Vec<Leaf>,
    /// Positions in `leaves`: of the one that the reader is on, and of the last that was copied.
    current: usize,
    newest: usize,
    parent: Option<Parent>,
    /// The name of the group that the parent's reach is of.
    parent_group: Vec<u8>,
    walk: LoopDetector,
    /// The searches that had to go through the inner pages.
    pub descents: u64,
}

impl Reader {
    /// A transaction that began on a standby must not skip the entries that are marked dead, since
    /// its snapshot may be older than any on the primary, where they were marked.
    pub fn new(reuse: Reuse, skips_dead: bool) -> Self {
        Self {
            reuse,
            skips_dead,
            leaves: Vec::new(),
            current: 0,
            newest: 0,
            parent: None,
            parent_group: Vec::new(),
            walk: LoopDetector::default(),
            descents: 0,
        }
    }

    /// The leaf that the last move arrived at.
    #[inline]
    pub fn leaf(&self) -> &Leaf {
        &self.leaves[self.current]
    }

    /// Reports any damage that reading the leaf's entries has met.
    #[inline]
    fn check(&self, pages: &impl Pages) {
        if let Some(leaf) = self.leaves.get(self.current)
            && let Some(damage) = leaf.damage.get()
        {
            pages.damaged(leaf.block, damage);
        }
    }

    /// Moves to the leaf where entries at or above `key` begin. False if the index is empty.
    #[inline]
    fn seek(&mut self, pages: &mut impl Pages, key: Key) -> bool {
        self.walk = LoopDetector::default();
        if self.use_copy(pages.group(), |leaf| leaf.reach.includes(key)) {
            return true;
        }
        self.descents += 1;
        let suits = |parent: &Parent| {
            parent.reach.includes(key) && is_named(pages.group(), &self.parent_group)
        };
        let parent = self.parent.filter(suits);
        let above = key.0.checked_sub(1).map_or(Place::Before, |key| Place::At(Key(key)));
        self.travel(pages, parent.map(|parent| parent.block), parent.map(|_| 1), key, above)
    }

    /// Moves to the leaf that follows the current one. False if no more keys follow.
    fn step_right(&mut self, pages: &mut impl Pages) -> bool {
        let leaf = self.leaf();
        let (Some(right), Some(high_key)) = (leaf.right, leaf.high_key()) else { return false };
        if self.walk.has_seen(right) {
            pages.damaged(right, LOOP);
        }
        // If the leaf has been deleted since, pages to its right may now end below its high key.
        // They hold only entries that were added after the copy, and are passed over.
        let goes_on = |leaf: &Leaf| leaf.reach.high_key >= Place::At(high_key);
        self.use_copy(pages.group(), |leaf| leaf.block == right && goes_on(leaf))
            || self.travel(pages, Some(right), Some(0), high_key, Place::At(high_key))
    }

    #[inline]
    fn use_copy(&mut self, group: &impl Group, suits: impl Fn(&Leaf) -> bool) -> bool {
        if self.reuse == Reuse::Never {
            return false;
        }
        let suits = |leaf: &Leaf| suits(leaf) && is_named(group, &leaf.group);
        if self.leaves.get(self.current).is_some_and(suits) {
            return true;
        }
        self.leaves.iter().position(suits).map(|found| self.current = found).is_some()
    }

    /// Goes right and down from a page, or from the root, to the first leaf whose high key is not
    /// below `key`. Every entry that is greater than `above` lies under that page or to its right.
    fn travel<P: Pages>(
        &mut self,
        pages: &mut P,
        mut next: Option<Block>,
        mut level: Option<u32>,
        key: Key,
        above: Place,
    ) -> bool {
        let mut on_level = LoopDetector::default();
        loop {
            interrupt::check();
            let mut look = |block, bytes: &[u8], group: &P::Group| {
                (block, self.look(block, bytes, group, &mut level, key, above))
            };
            let found = match next {
                Some(block) => Some(pages.read(block, |bytes, group| look(block, bytes, group))),
                None => pages.read_root(look),
            };
            let Some((block, step)) = found else { return false };
            next = Some(match step.unwrap_or_else(|damage| pages.damaged(block, damage)) {
                Move::Arrived => return true,
                Move::Down(child) => child,
                Move::Right(_) if on_level.has_seen(block) => pages.damaged(block, LOOP),
                Move::Right(right) => right,
            });
        }
    }

    /// Decides where to go from one page, under its lock. `level` is the level that the page should
    /// have, if that is known, and is set for the next page.
    fn look(
        &mut self,
        block: Block,
        bytes: &[u8],
        group: &impl Group,
        level: &mut Option<u32>,
        key: Key,
        above: Place,
    ) -> Result<Move, Damage> {
        let page = Page::new(bytes)?;
        let right =
            page.right.map(Move::Right).ok_or(Damage("the last page of a level is deleted"));
        if page.is_gone() {
            return right;
        }
        if *level.get_or_insert(page.level) != page.level {
            return Err(Damage("it is on the wrong level"));
        }
        let high_key = if page.right.is_some() { page.place(0, group)? } else { Place::After };
        let reach = Reach { above, high_key };
        if high_key < Place::At(key) {
            return right;
        }
        if page.level == 0 {
            self.spare_leaf().copy(block, &page, reach, group)?;
            return Ok(Move::Arrived);
        }
        if page.level == 1 {
            // Whatever is above the first real separator lies here or to the right.
            let first = page.first_entry() + 1;
            let first = if first < page.count { page.place(first, group)? } else { Place::After };
            self.parent = Some(Parent { block, reach: reach.down_to(first) });
            group.name().clone_into(&mut self.parent_group);
        }
        *level = Some(page.level - 1);
        page.child_for(|position| Ok(page.place(position, group)? < Place::At(key))).map(Move::Down)
    }

    /// Makes a new or the oldest copy the current one, to be overwritten.
    fn spare_leaf(&mut self) -> &mut Leaf {
        let most = match self.reuse {
            Reuse::Never => 1,
            Reuse::Keep(most) => most,
        };
        if self.leaves.len() < most {
            self.newest = self.leaves.len();
            self.leaves.push(Leaf::default());
        } else {
            self.newest = (self.newest + 1) % most;
        }
        self.current = self.newest;
        let leaf = &mut self.leaves[self.current];
        leaf.skips_dead = self.skips_dead;
        leaf
    }
}

/// An index that starts with the key has only one group.
#[inline]
fn is_named(group: &impl Group, name: &[u8]) -> bool {
    name.is_empty() || name == group.name()
}

/// A reader together with the pages that it reads.
pub struct LeafSource<'a, P> {
    pub reader: &'a mut Reader,
    pub pages: &'a mut P,
}

impl<P: Pages> Source for LeafSource<'_, P> {
    type Run = Leaf;

    #[inline]
    fn first_group(&mut self) -> bool {
        self.pages.first_group()
    }

    /// A search calls this as it leaves its last leaf, whose damage may have hidden entries.
    #[inline]
    fn next_group(&mut self) -> bool {
        self.reader.check(self.pages);
        self.pages.next_group()
    }

    #[inline]
    fn seek(&mut self, range: KeyRange) -> bool {
        self.reader.check(self.pages);
        self.reader.seek(self.pages, range.lo)
    }

    #[inline]
    fn step(&mut self, _: KeyRange) -> bool {
        self.reader.check(self.pages);
        self.reader.step_right(self.pages)
    }

    #[inline]
    fn run(&self) -> &Leaf {
        self.reader.leaf()
    }

    #[inline]
    fn finish(&mut self, found: &mut Vec<Entry>, first: usize) {
        self.reader.check(self.pages);
        self.pages.finish(self.reader.leaf(), found, first);
    }

    /// Counting a range takes only a binary search, so rectangles can be cut fine.
    fn rows_per_read(&self) -> usize {
        12
    }
}

const LOOP: Damage = Damage("its right links form a loop");
