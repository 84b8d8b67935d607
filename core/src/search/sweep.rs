//! Matches a region against keys read in order, refining the cover where the data is dense.
//!
//! The first cover is coarse, which is right for sparse data. A piece that keeps asking for the
//! exact test is split on the spot, and a gap that keeps yielding keys is jumped. So the effort
//! follows the keys actually read, with no statistics and no setting.

use crate::region::cover::Piece;
use crate::{Key, KeyRange, Region};

/// A piece is split after this many exact tests, which cost about as much as the split.
const TESTS_PER_SPLIT: u32 = 16;
/// A gap is jumped after this many keys in it, which cost about as much as a B-tree descent.
const MISSES_PER_SEEK: u32 = 16;
/// A gap is read through at first if it is under this fraction of all the pieces.
const SMALL_GAP: u64 = 8;

/// The order in which keys are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Direction {
    #[default]
    Ascending,
    Descending,
}

impl Direction {
    pub fn reversed(self) -> Self {
        match self {
            Self::Ascending => Self::Descending,
            Self::Descending => Self::Ascending,
        }
    }
}

/// Whether a key is in the region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Match,
    Miss,
    /// A miss, in a gap that is worth jumping with [`Sweep::seek`].
    Seek,
}

/// The state of a skip scan over one region. The caller reads each range, and passes in its keys.
///
/// ```
/// use geoprefix_core::search::sweep::{Direction, Sweep, Verdict};
/// use geoprefix_core::{Key, region::cover, region::BBox};
///
/// let region = BBox::new(0.0, 0.0, 10.0, 10.0)?;
/// let sorted_keys = [Key::new(-5.0, 5.0)?, Key::new(5.0, 5.0)?, Key::new(50.0, 50.0)?];
///
/// let mut sweep = Sweep::new(cover::pieces(&region, 4), Direction::Ascending);
/// let mut matches = Vec::new();
/// while let Some(range) = sweep.next_range() {
///     for key in sorted_keys.into_iter().filter(|&key| range.contains(key)) {
///         match sweep.judge(&region, key) {
///             Verdict::Match => matches.push(key),
///             Verdict::Miss => {}
///             Verdict::Seek => {
///                 sweep.seek();
///                 break;
///             }
///         }
///     }
/// }
/// assert_eq!(matches, [Key::new(5.0, 5.0)?]);
/// # Ok::<(), geoprefix_core::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Sweep {
    /// The pieces not yet passed, the next one last.
    ahead: Vec<Piece>,
    direction: Direction,
    small_gap: u64,
    /// The range being read.
    open: Option<KeyRange>,
    /// Exact tests in the next piece, and keys read in the gap before it.
    tests: u32,
    misses: u32,
}

impl Sweep {
    /// `pieces` are in curve order; `direction` is the order in which keys will come.
    pub fn new(mut pieces: Vec<Piece>, direction: Direction) -> Self {
        let small_gap = pieces.iter().map(|piece| piece.range.span() / SMALL_GAP).sum();
        if direction == Direction::Ascending {
            pieces.reverse();
        }
        Self { ahead: pieces, direction, small_gap, ..Self::default() }
    }

    /// The range to read, at the start, after the last one ran out, or after a seek.
    pub fn next_range(&mut self) -> Option<KeyRange> {
        if let Some(read) = self.open.take() {
            while self.ahead.pop_if(|piece| read.contains(piece.range.lo)).is_some() {}
        }
        let mut ranges = self.ahead.iter().rev().map(|piece| piece.range);
        let mut run = ranges.next()?;
        for next in ranges {
            if run.lo.max(next.lo).0 - run.hi.min(next.hi).0 - 1 > self.small_gap {
                break;
            }
            run = KeyRange { lo: run.lo.min(next.lo), hi: run.hi.max(next.hi) };
        }
        (self.open, self.tests, self.misses) = (Some(run), 0, 0);
        self.open
    }

    /// Classifies the next key of the range being read.
    #[inline]
    pub fn judge(&mut self, region: &dyn Region, key: Key) -> Verdict {
        while let Some(piece) = self.ahead.last() {
            if piece.range.contains(key) {
                if piece.interior {
                    return Verdict::Match;
                }
                self.tests += 1;
                if self.tests <= TESTS_PER_SPLIT {
                    return if region.contains(key) { Verdict::Match } else { Verdict::Miss };
                }
                self.split_next(region);
            } else if (key > piece.range.hi) == (self.direction == Direction::Ascending) {
                self.ahead.pop();
                (self.tests, self.misses) = (0, 0);
            } else {
                self.misses = self.misses.saturating_add(1);
                if self.misses <= MISSES_PER_SEEK {
                    return Verdict::Miss;
                }
                break;
            }
        }
        Verdict::Seek
    }

    /// Gives up the range being read. The last verdict must have been `Seek`.
    pub fn seek(&mut self) {
        self.open = None;
    }

    #[cold]
    fn split_next(&mut self, region: &dyn Region) {
        let Some(piece) = self.ahead.pop() else { return };
        let mut halves = piece.split(region);
        if self.direction == Direction::Ascending {
            halves.reverse();
        }
        self.ahead.extend(halves.into_iter().flatten());
        self.tests = 0;
    }
}
