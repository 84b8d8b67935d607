//! Finds which of many regions contain a key, mostly with no test at all.
//!
//! The table is a trie of cells, after the adaptive cell trie of Kipf and others. Each cell is a range
//! of keys, and lists the regions that hold all of it and those whose border may cross it. A look-up
//! follows the key's bits down from the world. Only the border list of the last cell needs testing.
//!
//! The trie starts as one cell, and a cell is refined only when keys have arrived in it often enough
//! to pay for that. So the work follows the keys, and a region that none comes near costs little.

use super::candidates::Candidates;
use super::occupancy::Occupancy;
use crate::interrupt::{self, Steps};
use crate::{Key, Rect, Region, Relation};

/// A cell is split into this many columns, and as many rows.
const SIDE: usize = 4;
const SIDE_BITS: u32 = SIDE.ilog2();
/// A cell of so many steps a side, which is about 15 cm, is not split.
const LEAST_SIZE_BITS: u32 = 4;

/// The visits after which a cell is settled, and those after which it is split. A long list is worth
/// splitting soon. A short one is only if each part will get several keys, since asking a region about
/// a cell costs as much as testing several.
const LONG_LIST: usize = 8;
const VISITS_IF_LONG: [u8; 2] = [5, 6];
const VISITS_IF_SHORT: [u8; 2] = [24, 96];

/// Regions, which are numbered in the order that they were added.
///
/// ```
/// use geoprefix_core::search::join::{Candidates, RegionTable};
/// use geoprefix_core::{Key, Relation, region::BBox};
///
/// let mut zones = RegionTable::new(1 << 20);
/// zones.add(Box::new(BBox::new(0.0, 0.0, 10.0, 10.0)?));
/// zones.add(Box::new(BBox::new(20.0, 0.0, 30.0, 10.0)?));
///
/// let (key, mut found) = (Key::new(25.0, 5.0)?, Candidates::default());
/// zones.look_up(key, &mut found);
/// let is_match = |&(zone, is_sure): &_| is_sure || zones.test(zone, key) == Relation::Inside;
/// assert_eq!(found.filter(is_match).map(|(zone, _)| zone).collect::<Vec<_>>(), [1]);
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
pub struct RegionTable {
    regions: Vec<Box<dyn Region>>,
    bounds: Vec<Rect>,
    /// The first is the world. The parts of a cell follow one another, column by column.
    cells: Vec<Node>,
    /// Every cell's list of regions, end to end.
    lists: Vec<u32>,
    /// Made when the world is split.
    occupancy: Option<Occupancy>,
    room: usize,
}

#[derive(Clone, Copy)]
struct Node {
    /// Where its list starts. The list has the regions that hold all of this cell but not all of its
    /// parent, and then those on its border.
    start: u32,
    inside: u32,
    border: u32,
    /// Where its parts start, or 0 if it has none.
    parts: u32,
    visits: u8,
    /// Its regions have been asked where it lies.
    is_settled: bool,
}

impl Node {
    fn new(start: usize, border: usize) -> Self {
        let (start, border) = (start as u32, border as u32);
        Self { start, inside: 0, border, parts: 0, visits: 0, is_settled: false }
    }

    #[inline]
    fn inside(self) -> std::ops::Range<usize> {
        self.start as usize..(self.start + self.inside) as usize
    }

    #[inline]
    fn border(self) -> std::ops::Range<usize> {
        self.inside().end..self.inside().end + self.border as usize
    }
}

impl RegionTable {
    /// The trie takes at most about `room` bytes, beside the regions themselves.
    pub fn new(room: usize) -> Self {
        let (regions, bounds, lists) = (Vec::new(), Vec::new(), Vec::new());
        // Positions in the lists have 32 bits.
        let (cells, room) = (vec![Node::new(0, 0)], room.min(1 << 31));
        Self { regions, bounds, cells, lists, occupancy: None, room }
    }

    /// Returns a rectangle that contains the region, or `None` if it is empty.
    ///
    /// # Panics
    /// If the trie has been refined by look-ups.
    pub fn add(&mut self, region: Box<dyn Region>) -> Option<Rect> {
        assert_eq!(self.cells[0].visits, 0, "regions are added before any look-up");
        // A corridor's reach in degrees of longitude is known only once its latitudes are.
        let bounds = match region.trim(Rect::WORLD) {
            Some(band @ Rect { west: 0, east: u32::MAX, .. }) => region.trim(band),
            bounds => bounds,
        };
        if bounds.is_some() {
            self.lists.push(self.regions.len() as u32);
            self.cells[0].border += 1;
        }
        self.regions.push(region);
        self.bounds.push(bounds.unwrap_or(Rect::WORLD));
        bounds
    }

    /// The exact test, for a candidate that is not sure.
    #[inline]
    pub fn test(&self, region: usize, key: Key) -> Relation {
        self.regions[region].test(key)
    }

    /// Finds the regions that may contain `key`.
    #[inline]
    pub fn look_up(&mut self, key: Key, found: &mut Candidates) {
        found.clear();
        let (x, y) = key.steps();
        if self.occupancy.as_ref().is_some_and(|map| !map.may_have(x, y)) {
            return;
        }
        let (mut at, mut size_bits) = (0, u32::BITS);
        let leaf = loop {
            if self.cells[at].parts == 0 && self.cells[at].border > 0 {
                self.visit(at, x, y, size_bits);
            }
            let cell = self.cells[at];
            if cell.inside > 0 {
                found.rows.extend_from_slice(&self.lists[cell.inside()]);
            }
            if cell.parts == 0 {
                break cell;
            }
            size_bits -= SIDE_BITS;
            let [column, row] = [x, y].map(|step| (step >> size_bits) as usize % SIDE);
            at = cell.parts as usize + column * SIDE + row;
        };
        found.sure = found.rows.len();
        let is_near = |&&region: &&u32| {
            let Rect { west, south, east, north } = self.bounds[region as usize];
            (west <= x) & (x <= east) & (south <= y) & (y <= north)
        };
        found.rows.extend(self.lists[leaf.border()].iter().filter(is_near));
    }

    /// Counts a key's arrival in a cell that has no parts, and refines the cell if that is due.
    #[inline]
    fn visit(&mut self, at: usize, x: u32, y: u32, size_bits: u32) {
        let cell = &mut self.cells[at];
        cell.visits += 1;
        let is_long = cell.border as usize > LONG_LIST;
        let [to_settle, to_split] = if is_long { VISITS_IF_LONG } else { VISITS_IF_SHORT };
        let last = ((1u64 << size_bits) - 1) as u32;
        let rect = Rect { west: x & !last, south: y & !last, east: x | last, north: y | last };
        if cell.visits == to_settle && !cell.is_settled {
            self.settle(at, rect);
        } else if cell.visits >= to_split {
            // If there is no room, it is tried again after as many visits.
            cell.visits = 1;
            if size_bits > LEAST_SIZE_BITS {
                self.split(at, rect, size_bits - SIDE_BITS);
            }
        }
    }

    /// A new cell's border list comes from bounds alone. This asks the regions themselves, except for
    /// those that are so small beside the cell that the answer would be `Border`.
    #[cold]
    fn settle(&mut self, at: usize, rect: Rect) {
        let (mut inside, mut border) = (Vec::new(), Vec::new());
        for &region in &self.lists[self.cells[at].border()] {
            interrupt::check();
            let Rect { west, south, east, north } = self.bounds[region as usize];
            let is_large = (east - west).max(north - south) >= rect.east - rect.west;
            match is_large.then(|| self.regions[region as usize].relate(rect)) {
                Some(Relation::Inside) => inside.push(region),
                Some(Relation::Outside) => {}
                Some(Relation::Border) | None => border.push(region),
            }
        }
        let cell = &mut self.cells[at];
        cell.is_settled = true;
        (cell.inside, cell.border) = (inside.len() as u32, border.len() as u32);
        self.lists[cell.inside()].copy_from_slice(&inside);
        self.lists[cell.border()].copy_from_slice(&border);
    }

    /// Hands each region of a cell's border to the parts that its bounds touch, if there is room.
    #[cold]
    fn split(&mut self, at: usize, rect: Rect, part_bits: u32) {
        let (border, mut steps) = (self.cells[at].border(), Steps::default());
        let bounds = &self.bounds;
        let parts_of = |region: u32| {
            let near = bounds[region as usize].intersection(rect).expect("it touches the cell");
            let [west, south, east, north] = [near.west, near.south, near.east, near.north]
                .map(|step| (step >> part_bits) as usize % SIDE);
            (west..east + 1).flat_map(move |x| x * SIDE + south..x * SIDE + north + 1)
        };
        let mut lengths = [0; SIDE * SIDE];
        for &region in interrupt::checked(&self.lists[border.clone()]) {
            parts_of(region).for_each(|part| lengths[part] += 1);
        }
        // Half of the room is kept for the splits that separate many regions. Without those, keys that
        // arrive late in some other place would each have to pass all its regions.
        let total: usize = lengths.iter().sum();
        let separates = border.len() > LONG_LIST && total <= SIDE * border.len();
        let bytes = size_of_val(&self.cells[..]) + size_of::<u32>() * (self.lists.len() + total);
        if bytes > if separates { self.room } else { self.room / 2 } {
            return;
        }
        if at == 0 {
            let all = &self.lists[..border.end];
            self.occupancy = Occupancy::new(all.iter().map(|&region| bounds[region as usize]));
        }
        self.cells[at].parts = self.cells.len() as u32;
        let mut ends = lengths.map(|length| {
            let start = self.lists.len();
            self.cells.push(Node::new(start, length));
            self.lists.resize(start + length, 0);
            start
        });
        for position in border {
            steps.count();
            let region = self.lists[position];
            for part in parts_of(region) {
                self.lists[ends[part]] = region;
                ends[part] += 1;
            }
        }
    }
}
