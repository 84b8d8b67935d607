//! Streams rows in order of geodesic distance from anything that can read a range of keys.
//!
//! A queue holds unread rectangles and rows, each under the least distance it can have. The first
//! rectangle is read if it has few rows and split if not. A row is given out once nothing in the
//! queue can be nearer.
//!
//! When the queue is full, all beyond its median row is dropped, and that row becomes the horizon.
//! On reaching the horizon the search starts over, skipping what it has given out.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use crate::geodesy::DistanceBounds;
use crate::{Cell, Key, KeyRange, Rect, Region, Relation, Target, interrupt, memory};

/// A rectangle with more rows than this is split.
const ROWS_PER_READ: usize = 63;
/// Rows read beside the centre to guess the density.
const PROBE_ROWS: usize = 8;
/// Splits made without reading. At a pole countless rectangles are near, so this has a limit.
const BLIND_SPLITS: u32 = 128;
const METERS_PER_LAT_STEP: f64 = 0.00466;

/// An ordered store. Reading a range twice must give the same rows, but for ones the caller
/// ignores; the order within a range is free.
pub trait KeySource {
    type Row: Copy;
    /// `wanted` says how many rows are likely to be taken.
    fn open(&mut self, range: KeyRange, wanted: usize);
    fn next(&mut self) -> Option<(Key, Self::Row)>;
}

enum Item<Row> {
    Unread(Rect),
    /// All that is outside a cell round the centre. Most searches never climb to the large ones.
    Outside(Cell),
    /// `greatest` is dropped once the distance is exact.
    Row {
        key: Key,
        row: Row,
        greatest: Option<f64>,
    },
    /// A key with too many rows to queue.
    Crowd(Key),
}

struct Queued<Row> {
    meters: f64,
    item: Item<Row>,
}

/// The order in which rows come out: by distance, then by key. For anything else in the queue, it
/// is a lower bound on the rank of its rows. So the many rows at no distance from a polygon come
/// out as they are read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// The bits of a distance sort as it does.
    meters: u64,
    key: Key,
    is_exact: bool,
}

impl Rank {
    fn meters(self) -> f64 {
        f64::from_bits(self.meters)
    }
}

impl<Row> Queued<Row> {
    fn rank(&self) -> Rank {
        let (key, is_exact) = match self.item {
            Item::Row { key, greatest, .. } => (key, greatest.is_none()),
            Item::Crowd(key) => (key, true),
            Item::Unread(rect) => (rect.range().lo, false),
            Item::Outside(_) => (Key::MIN, false),
        };
        Rank { meters: self.meters.abs().to_bits(), key, is_exact }
    }

    fn make_exact(&mut self, target: &dyn Target) {
        if let Item::Row { key, greatest, .. } = &mut self.item
            && greatest.take().is_some()
        {
            self.meters = target.distance(*key);
        }
    }
}

impl<Row> Ord for Queued<Row> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.rank().cmp(&other.rank())
    }
}

impl<Row> PartialOrd for Queued<Row> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<Row> PartialEq for Queued<Row> {
    fn eq(&self, other: &Self) -> bool {
        self.rank() == other.rank()
    }
}

impl<Row> Eq for Queued<Row> {}

pub struct Nearest<Row> {
    target: Box<dyn Target>,
    queue: BinaryHeap<Reverse<Queued<Row>>>,
    /// The queue is thinned when it grows past this length.
    limit: usize,
    capacity: usize,
    /// This pass gives out the rows after `floor`, up to and including `horizon`.
    floor: Option<Rank>,
    horizon: Option<Rank>,
    /// The area likely to hold one read's worth of rows near the centre.
    grain: f64,
    blind_splits: u32,
    in_crowd: bool,
    batch: Vec<(Key, Row)>,
}

impl<Row: Copy> Nearest<Row> {
    /// The queue keeps to about `memory` bytes. Later calls must pass the same region and source.
    pub fn new(
        target: Box<dyn Target>,
        memory: usize,
        region: &dyn Region,
        source: &mut impl KeySource<Row = Row>,
    ) -> Self {
        let center = target.as_point().map(|origin| origin.key());
        let grain = center.and_then(|center| {
            source.open(KeyRange { lo: center, hi: Key::MAX }, PROBE_ROWS);
            let (key, _) = std::iter::from_fn(|| source.next()).nth(PROBE_ROWS - 1)?;
            Some(4.0 * key.0.abs_diff(center.0) as f64)
        });
        // A growing vector may take twice its length.
        let capacity = (memory / 2 / size_of::<Queued<Row>>()).max(2 * ROWS_PER_READ);
        let mut search = Self {
            target,
            queue: BinaryHeap::with_capacity(2 * ROWS_PER_READ),
            limit: capacity,
            capacity,
            floor: None,
            horizon: None,
            grain: grain.unwrap_or(f64::INFINITY),
            blind_splits: BLIND_SPLITS,
            in_crowd: false,
            batch: Vec::with_capacity(ROWS_PER_READ + 1),
        };
        let bits = (64.0 - search.grain.log2()).clamp(0.0, 63.0) as u32;
        let home = center.map_or(Cell::WORLD, |center| Cell::at(center, bits));
        search.push_rect(region, home.rect());
        search.push_outside(region, home);
        search
    }

    /// The nearest row in `region` not yet given out.
    pub fn next(
        &mut self,
        region: &dyn Region,
        source: &mut impl KeySource<Row = Row>,
    ) -> Option<Row> {
        loop {
            interrupt::check();
            if self.in_crowd {
                match source.next() {
                    Some((_, row)) => return Some(row),
                    None => self.in_crowd = false,
                }
            }
            let Some(Reverse(mut first)) = self.queue.pop() else {
                self.floor = Some(self.horizon.take()?);
                self.push_rect(region, Rect::WORLD);
                continue;
            };
            match first.item {
                Item::Unread(rect) => self.read_or_split(rect, first.meters, region, source),
                Item::Outside(cell) => {
                    let sibling = Key(cell.range().lo.0 ^ 1 << (64 - cell.bits()));
                    self.push_rect(region, Cell::at(sibling, cell.bits()).rect());
                    self.push_outside(region, Cell::at(sibling, cell.bits() - 1));
                }
                Item::Row { row, greatest: None, .. } => return Some(row),
                Item::Row { row, greatest: Some(greatest), .. } => {
                    if self.is_surely_next(first.meters, greatest) {
                        return Some(row);
                    }
                    first.make_exact(&*self.target);
                    self.push(first);
                }
                Item::Crowd(key) => {
                    source.open(KeyRange { lo: key, hi: key }, ROWS_PER_READ);
                    self.in_crowd = true;
                }
            }
        }
    }

    fn is_surely_next(&self, least: f64, greatest: f64) -> bool {
        self.floor.is_none_or(|floor| least > floor.meters())
            && self.horizon.is_none_or(|horizon| greatest < horizon.meters())
            && self.queue.peek().is_none_or(|Reverse(next)| greatest < next.meters)
    }

    fn read_or_split(
        &mut self,
        rect: Rect,
        least: f64,
        region: &dyn Region,
        source: &mut impl KeySource<Row = Row>,
    ) {
        let height = f64::from(rect.north - rect.south) * METERS_PER_LAT_STEP;
        if self.blind_splits > 0 && rect.area() > self.grain && height > 2.0 * least {
            self.blind_splits -= 1;
            return self.split(region, rect);
        }
        source.open(rect.range(), ROWS_PER_READ + 1);
        self.batch.clear();
        self.batch.extend(std::iter::from_fn(|| source.next()).take(ROWS_PER_READ + 1));
        if self.batch.len() > ROWS_PER_READ {
            return match rect.halves() {
                Some(halves) => halves.into_iter().for_each(|half| self.split(region, half)),
                None => self.push_crowd(region, rect.range().lo),
            };
        }
        for i in 0..self.batch.len() {
            let (key, row) = self.batch[i];
            if region.contains(key) {
                let DistanceBounds { least: meters, greatest } = self.target.bounds(key);
                if self.floor.is_none_or(|floor| greatest >= floor.meters()) {
                    let item = Item::Row { key, row, greatest: Some(greatest) };
                    self.push(Queued { meters, item });
                }
            }
        }
        if self.queue.len() > self.limit {
            self.thin();
        }
    }

    fn split(&mut self, region: &dyn Region, rect: Rect) {
        match rect.halves() {
            Some(halves) => halves.into_iter().for_each(|half| self.push_rect(region, half)),
            None => self.push_rect(region, rect),
        }
    }

    fn push_rect(&mut self, region: &dyn Region, rect: Rect) {
        let Some(rect) = region.trim(rect) else { return };
        let done = |floor: Rank| self.target.greatest_distance(rect) < floor.meters();
        if region.relate(rect) != Relation::Outside && !self.floor.is_some_and(done) {
            self.push(Queued {
                meters: self.target.least_distance(rect),
                item: Item::Unread(rect),
            });
        }
    }

    fn push_outside(&mut self, region: &dyn Region, cell: Cell) {
        let rect = cell.rect();
        if let Some(origin) = self.target.as_point()
            && region.trim(Rect::WORLD).is_some_and(|bounds| bounds.hull(rect) != rect)
        {
            self.push(Queued {
                meters: origin.least_distance_out_of(rect),
                item: Item::Outside(cell),
            });
        }
    }

    fn push_crowd(&mut self, region: &dyn Region, key: Key) {
        if region.contains(key) {
            self.push(Queued { meters: self.target.distance(key), item: Item::Crowd(key) });
        }
    }

    /// Whether something of this rank belongs to the present pass.
    fn is_due(&self, rank: Rank) -> bool {
        let given_out = rank.is_exact && Some(rank) <= self.floor;
        !given_out && self.horizon.is_none_or(|horizon| rank <= horizon)
    }

    fn push(&mut self, queued: Queued<Row>) {
        if !self.is_due(queued.rank()) {
            return;
        }
        if self.queue.len() == self.queue.capacity() {
            let mut items = std::mem::take(&mut self.queue).into_vec();
            memory::reserve(&mut items, 1);
            self.queue = items.into();
        }
        self.queue.push(Reverse(queued));
    }

    fn thin(&mut self) {
        let mut items = std::mem::take(&mut self.queue).into_vec();
        items.retain_mut(|Reverse(queued)| {
            interrupt::check();
            queued.make_exact(&*self.target);
            self.is_due(queued.rank())
        });
        // Nearest first, which is also a valid order for the heap.
        interrupt::sort_by(&mut items, |a, b| a.0.cmp(&b.0));
        let row_ranks = || {
            let ranks = interrupt::checked(&items).map(|queued| queued.0.rank());
            ranks.filter(|rank| rank.is_exact)
        };
        let rows = row_ranks().count();
        let median = row_ranks().nth(rows / 2);
        if let Some(horizon) = median.filter(|_| rows > ROWS_PER_READ) {
            items.truncate(items.partition_point(|queued| queued.0.rank() <= horizon));
            self.horizon = Some(horizon);
        }
        self.queue = items.into();
        // Rectangles nearer than every row can't be dropped; don't try again at once.
        self.limit = self.capacity.max(self.queue.len() + self.capacity / 4);
    }

    /// Bytes that the queue holds now.
    pub fn memory(&self) -> usize {
        self.queue.capacity() * size_of::<Queued<Row>>()
    }
}
