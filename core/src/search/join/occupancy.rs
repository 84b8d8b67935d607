//! A coarse map of where any region lies, which turns most keys of a sparse join away in one step.
//!
//! It does for the trie what a Bloom filter does for a hash table.

use crate::{Rect, interrupt};

/// With this many cells for each region, few are marked if the regions are small.
const CELLS_PER_REGION: usize = 128;
/// A row is at least one word, and the whole map at most half a megabyte.
const SIDE_BITS: std::ops::RangeInclusive<u32> = 6..=11;

/// A bit for each cell of a square grid, row by row.
pub struct Occupancy {
    side_bits: u32,
    words: Vec<u64>,
}

impl Occupancy {
    /// `None` if the rectangles are so large that the map would turn few keys away.
    pub fn new(rects: impl ExactSizeIterator<Item = Rect>) -> Option<Self> {
        let wanted = (CELLS_PER_REGION * rects.len()).checked_ilog2()?.div_ceil(2);
        let side_bits = wanted.clamp(*SIDE_BITS.start(), *SIDE_BITS.end());
        let mut map = Self { side_bits, words: vec![0; 1 << (2 * side_bits - 6)] };
        let mut room = 1usize << (2 * side_bits - 2);
        for Rect { west, south, east, north } in interrupt::checked(rects) {
            let [west, south, east, north] = [west, south, east, north].map(|step| map.cell(step));
            room = room.checked_sub((east - west + 1) * (north - south + 1))?;
            for row in south..=north {
                for bit in (west..=east).map(|column| row << side_bits | column) {
                    map.words[bit / 64] |= 1 << (bit % 64);
                }
            }
        }
        Some(map)
    }

    #[inline]
    fn cell(&self, step: u32) -> usize {
        (step >> (u32::BITS - self.side_bits)) as usize
    }

    /// False only if no rectangle has these steps.
    #[inline]
    pub fn may_have(&self, x: u32, y: u32) -> bool {
        let bit = self.cell(y) << self.side_bits | self.cell(x);
        self.words[bit / 64] >> (bit % 64) & 1 == 1
    }
}
