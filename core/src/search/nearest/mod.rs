//! Streams rows in order of distance from a [`Target`], out of any [`Source`].
//!
//! This is best-first search (Hjaltason and Samet). A queue holds unread rectangles and rows, each
//! under the least distance that it can have. The first rectangle is read if it has few rows, and
//! split if not. A row is given out once nothing in the queue can be nearer. Cheap bounds nearly
//! always tell that, so the exact distance is computed only to break a near tie.

mod queue;
mod ranges;

pub use queue::Rank;

use super::source::{Entry, Source};
use crate::region::geodesy::Origin;
use crate::{Cell, Key, KeyRange, Rect, Region, Relation, Target, interrupt};
use queue::{Item, Queue, Queued};
use ranges::RangeReader;

/// The density beside a point is guessed from the span of this many rows.
const PROBE_ROWS: usize = 8;
/// Splits made without reading. At a pole countless rectangles are near, so this has a limit.
const BLIND_SPLITS: u32 = 128;
const METERS_PER_LAT_STEP: f64 = 0.00466;

pub struct Nearest {
    target: Box<dyn Target>,
    /// The target if it is a point, whose bounds can then be inlined.
    origin: Option<Origin>,
    /// A rectangle that holds the region.
    region_bounds: Option<Rect>,
    queue: Queue,
    /// The area likely to hold half a read's worth of rows near the centre.
    grain: f64,
    blind_splits: u32,
    ranges: RangeReader,
    /// The rows of the rectangle last read, or the next rows of a heavy key, the next one last.
    batch: Vec<Entry>,
    is_on_heavy_key: bool,
}

impl Nearest {
    /// The queue keeps to about `memory` bytes. Later calls must pass the same region and source.
    pub fn new(
        target: Box<dyn Target>,
        memory: usize,
        region: &dyn Region,
        source: &mut impl Source,
    ) -> Self {
        let mut search = Self {
            target,
            origin: None,
            region_bounds: None,
            queue: Queue::new(memory),
            grain: 0.0,
            blind_splits: 0,
            ranges: RangeReader::default(),
            is_on_heavy_key: false,
            batch: Vec::new(),
        };
        search.start(region, source);
        search
    }

    /// Starts another search in the same memory.
    pub fn restart(
        &mut self,
        target: Box<dyn Target>,
        region: &dyn Region,
        source: &mut impl Source,
    ) {
        self.target = target;
        self.queue.clear();
        self.start(region, source);
    }

    /// A search from a point begins in a small cell round it, and one from a shape in the whole world.
    fn start(&mut self, region: &dyn Region, source: &mut impl Source) {
        (self.origin, self.region_bounds) =
            (self.target.as_point().copied(), region.trim(Rect::WORLD));
        (self.blind_splits, self.is_on_heavy_key) = (BLIND_SPLITS, false);
        let center = self.target.center();
        let span = center.and_then(|center| {
            Some(self.ranges.key_near(center, PROBE_ROWS, source)?.0.abs_diff(center.0))
        });
        let reads_per_span = (source.rows_per_read() / 2) as f64 / PROBE_ROWS as f64;
        self.grain = span.map_or(f64::INFINITY, |span| span as f64 * reads_per_span);
        let bits = (self.grain as u64).leading_zeros().min(Cell::MAX_BITS);
        let home = center.map_or(Cell::WORLD, |center| Cell::at(center, bits));
        self.push_rect(region, home.rect());
        self.push_outside(home);
    }

    /// The nearest row in `region` not yet given out.
    pub fn next(&mut self, region: &dyn Region, source: &mut impl Source) -> Option<Entry> {
        loop {
            interrupt::check();
            if self.is_on_heavy_key {
                if self.batch.is_empty() {
                    self.ranges.read_more(source, region, &mut self.batch);
                    self.batch.reverse();
                }
                match self.batch.pop() {
                    Some(row) => return Some(row),
                    None => self.is_on_heavy_key = false,
                }
            }
            let Some(mut first) = self.queue.pop() else {
                self.queue.start_next_pass().then_some(())?;
                self.push_rect(region, Rect::WORLD);
                continue;
            };
            match first.item {
                Item::Unread(rect) => self.read_or_split(rect, first.rank.meters(), region, source),
                Item::Outside(cell) => {
                    let sibling = Key(cell.range().lo.0 ^ 1 << (64 - cell.bits()));
                    self.push_rect(region, Cell::at(sibling, cell.bits()).rect());
                    self.push_outside(Cell::at(sibling, cell.bits() - 1));
                }
                Item::Exact(row) => return Some(row),
                Item::Bounded { row, greatest } => {
                    if self.queue.is_surely_next(first.rank.meters(), greatest) {
                        return Some(row);
                    }
                    first.make_exact(&*self.target);
                    self.queue.push(first);
                }
                Item::HeavyKey => {
                    let key = first.rank.key();
                    self.ranges.open(KeyRange { lo: key, hi: key }, source);
                    self.batch.clear();
                    self.is_on_heavy_key = true;
                }
            }
        }
    }

    fn read_or_split(
        &mut self,
        rect: Rect,
        least: f64,
        region: &dyn Region,
        source: &mut impl Source,
    ) {
        // A large rectangle close by surely has too many rows.
        let height = f64::from(rect.north - rect.south) * METERS_PER_LAT_STEP;
        if self.blind_splits > 0 && rect.area() > 2.0 * self.grain && height > 2.0 * least {
            self.blind_splits -= 1;
            return self.split(region, rect);
        }
        self.ranges.open(rect.range(), source);
        self.batch.clear();
        if self.ranges.read_if_few(source, region, &mut self.batch) {
            return self.push_batch();
        }
        match rect.halves() {
            Some(halves) => halves.into_iter().for_each(|half| self.split(region, half)),
            None => self.push_heavy_key(region, rect.range().lo),
        }
    }

    fn push_batch(&mut self) {
        for &row in &self.batch {
            let bounds = match &self.origin {
                Some(origin) => origin.bounds(row.key),
                None => self.target.bounds(row.key),
            };
            if !self.queue.has_passed(|| bounds.greatest) {
                let item = Item::Bounded { row, greatest: bounds.greatest };
                self.queue.push(Queued { rank: Rank::new(bounds.least, row.key), item });
            }
        }
        self.queue.thin_if_full(&*self.target);
    }

    fn split(&mut self, region: &dyn Region, rect: Rect) {
        match rect.halves() {
            Some(halves) => halves.into_iter().for_each(|half| self.push_rect(region, half)),
            None => self.push_rect(region, rect),
        }
    }

    fn push_rect(&mut self, region: &dyn Region, rect: Rect) {
        let Some(rect) = region.trim(rect) else { return };
        if region.relate(rect) != Relation::Outside
            && !self.queue.has_passed(|| self.target.greatest_distance(rect))
        {
            let rank =
                Rank::new(self.target.least_distance(rect), Key::from_steps(rect.west, rect.south));
            self.queue.push(Queued { rank, item: Item::Unread(rect) });
        }
    }

    fn push_outside(&mut self, cell: Cell) {
        let rect = cell.rect();
        if self.region_bounds.is_some_and(|bounds| bounds.hull(rect) != rect) {
            let rank = Rank::new(self.target.least_distance_out_of(rect), Key::MIN);
            self.queue.push(Queued { rank, item: Item::Outside(cell) });
        }
    }

    fn push_heavy_key(&mut self, region: &dyn Region, key: Key) {
        if region.contains(key) {
            self.queue.push(Queued {
                rank: Rank::new(self.target.distance(key), key),
                item: Item::HeavyKey,
            });
        }
    }

    /// Whether it has stopped within a range, and so relies on the source's staying in its group.
    pub fn is_within_a_range(&self) -> bool {
        self.is_on_heavy_key
    }

    pub fn target(&self) -> &dyn Target {
        &*self.target
    }

    pub fn candidates(&self) -> u64 {
        self.ranges.candidates
    }

    /// The bytes that the queue holds now.
    pub fn memory(&self) -> usize {
        self.queue.memory()
    }
}
