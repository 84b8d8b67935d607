//! The priority queue of a nearest-first search, which keeps to a limit on its memory.
//!
//! When it is full, all beyond its median row is dropped, and that row becomes the horizon. On
//! reaching the horizon the search starts a new pass, which skips what has been given out.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use crate::search::source::Entry;
use crate::{Cell, Key, Rect, Target, interrupt};

/// The queue always has room for this many items, and is never thinned to fewer rows than half.
const LEAST_CAPACITY: usize = 126;

pub(super) enum Item {
    Unread(Rect),
    /// All that is outside a cell round the centre. Most searches never climb to the large ones.
    Outside(Cell),
    /// A row whose distance is known only to lie between its rank's and `greatest`.
    Bounded {
        row: Entry,
        greatest: f64,
    },
    Exact(Entry),
    /// A key with too many rows to queue.
    HeavyKey,
}

/// The order in which rows come out: by distance, then by key. For an item that is not exact, it is
/// a lower bound on the rank of its rows. So the many rows at no distance from a polygon come out
/// as they are read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(u128);

impl Rank {
    /// The bits of a distance sort as it does.
    #[inline]
    pub fn new(meters: f64, key: Key) -> Self {
        Self(u128::from(meters.abs().to_bits()) << 64 | u128::from(key.0))
    }

    pub fn meters(self) -> f64 {
        f64::from_bits((self.0 >> 64) as u64)
    }

    pub fn key(self) -> Key {
        Key(self.0 as u64)
    }
}

pub(super) struct Queued {
    pub rank: Rank,
    pub item: Item,
}

impl Queued {
    fn is_exact(&self) -> bool {
        matches!(self.item, Item::Exact(_) | Item::HeavyKey)
    }

    pub fn make_exact(&mut self, target: &dyn Target) {
        if let Item::Bounded { row, .. } = self.item {
            let key = self.rank.key();
            *self = Self { rank: Rank::new(target.distance(key), key), item: Item::Exact(row) };
        }
    }
}

/// The nearest is the greatest, since that is what the heap gives first.
impl Ord for Queued {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.rank.cmp(&self.rank)
    }
}

impl PartialOrd for Queued {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Queued {
    fn eq(&self, other: &Self) -> bool {
        self.rank == other.rank
    }
}

impl Eq for Queued {}

pub(super) struct Queue {
    heap: BinaryHeap<Queued>,
    /// The queue is thinned when it grows past this length.
    limit: usize,
    capacity: usize,
    /// This pass gives out the rows after `floor`, up to and including `horizon`.
    floor: Option<Rank>,
    horizon: Option<Rank>,
}

impl Queue {
    /// It keeps to about `memory` bytes.
    pub fn new(memory: usize) -> Self {
        // A growing vector may take twice its length.
        let capacity = (memory / 2 / size_of::<Queued>()).max(LEAST_CAPACITY);
        let heap = BinaryHeap::with_capacity(LEAST_CAPACITY);
        Self { heap, limit: capacity, capacity, floor: None, horizon: None }
    }

    /// Empties it for another search, keeping its memory.
    pub fn clear(&mut self) {
        self.heap.clear();
        (self.limit, self.floor, self.horizon) = (self.capacity, None, None);
    }

    /// Drops an item that doesn't belong to the present pass.
    #[inline]
    pub fn push(&mut self, queued: Queued) {
        if self.is_due(&queued) {
            self.heap.push(queued);
        }
    }

    #[inline]
    fn is_due(&self, queued: &Queued) -> bool {
        let given_out = Some(queued.rank) <= self.floor && queued.is_exact();
        !given_out && self.horizon.is_none_or(|horizon| queued.rank <= horizon)
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Queued> {
        self.heap.pop()
    }

    /// Moves on to the rows beyond the horizon. False if none were dropped.
    pub fn start_next_pass(&mut self) -> bool {
        self.horizon.take().map(|horizon| self.floor = Some(horizon)).is_some()
    }

    /// Whether an earlier pass gave out every row up to the distance that `greatest` computes.
    #[inline]
    pub fn has_passed(&self, greatest: impl FnOnce() -> f64) -> bool {
        self.floor.is_some_and(|floor| greatest() < floor.meters())
    }

    /// Whether a row that was just popped is due and comes before all the rest, wherever between
    /// these bounds its distance is.
    #[inline]
    pub fn is_surely_next(&self, least: f64, greatest: f64) -> bool {
        self.floor.is_none_or(|floor| least > floor.meters())
            && self.horizon.is_none_or(|horizon| greatest < horizon.meters())
            && self.heap.peek().is_none_or(|next| greatest < next.rank.meters())
    }

    #[inline]
    pub fn thin_if_full(&mut self, target: &dyn Target) {
        if self.heap.len() > self.limit {
            self.thin(target);
        }
    }

    #[cold]
    fn thin(&mut self, target: &dyn Target) {
        let mut items = std::mem::take(&mut self.heap).into_vec();
        items.retain_mut(|queued| {
            interrupt::check();
            queued.make_exact(target);
            self.is_due(queued)
        });
        // Nearest first, which is also a valid order for the heap.
        interrupt::sort_by(&mut items, |a, b| a.rank.cmp(&b.rank));
        let row_ranks = || {
            interrupt::checked(&items).filter(|queued| queued.is_exact()).map(|queued| queued.rank)
        };
        let rows = row_ranks().count();
        let median = row_ranks().nth(rows / 2);
        if let Some(horizon) = median.filter(|_| rows > LEAST_CAPACITY / 2) {
            items.truncate(items.partition_point(|queued| queued.rank <= horizon));
            self.horizon = Some(horizon);
        }
        self.heap = items.into();
        // Rectangles nearer than every row can't be dropped, so don't try again at once.
        self.limit = self.capacity.max(self.heap.len() + self.capacity / 4);
    }

    /// The bytes that it holds now.
    pub fn memory(&self) -> usize {
        self.heap.capacity() * size_of::<Queued>()
    }
}
