//! Finds a region's entries, a leaf at a time.
//!
//! The search starts from one piece, the region's bounding rectangle. On each leaf, a binary search
//! counts the entries in the next piece. If they are few they are tested, and if they are many the
//! piece is split. So a tiny circle costs one descent and no cover, while a large one is refined
//! only along its border, and only where there is data.

use super::leaf::{Entry, Leaf};
use super::reader::{Pages, Reader};
use crate::region::cover::Piece;
use crate::{Key, Rect, Region, interrupt};

/// Testing this many keys costs about as much as splitting their piece.
const TESTS_PER_SPLIT: usize = 24;

#[derive(Default)]
pub struct LeafSweep {
    /// The pieces not yet finished, the next one last.
    ahead: Vec<Piece>,
    /// The next piece began on the reader's current leaf, and goes on to its right.
    goes_right: bool,
}

impl LeafSweep {
    /// Starts over, on a whole region.
    pub fn start(&mut self, region: &dyn Region) {
        self.start_piece(Piece::new(region, Rect::WORLD));
    }

    /// Starts over, on one piece of a region or on nothing.
    pub fn start_piece(&mut self, piece: Option<Piece>) {
        self.ahead.clear();
        self.ahead.extend(piece);
        self.goes_right = false;
    }

    /// Moves to the next leaf that may have matches, and gives them to `found` in key order. False
    /// if there is none. The leaf is the last page read, unless an earlier copy was used.
    #[inline]
    pub fn next_leaf(
        &mut self,
        reader: &mut Reader,
        pages: &mut impl Pages,
        region: &dyn Region,
        mut found: impl FnMut(Entry),
    ) -> bool {
        let Some(next) = self.ahead.last() else { return false };
        let arrived = if self.goes_right {
            reader.step_right(pages)
        } else {
            reader.seek(pages, next.range.lo)
        };
        if !arrived {
            self.ahead.clear();
            return false;
        }
        reader.candidates += self.sweep(reader.leaf(), region, &mut found);
        reader.check(pages);
        true
    }

    /// Finishes every piece that ends on the leaf. Returns the number of candidates.
    #[inline]
    fn sweep(&mut self, leaf: &Leaf, region: &dyn Region, found: &mut impl FnMut(Entry)) -> u64 {
        let (mut start, mut candidates) = (leaf.entries.start, 0);
        self.goes_right = false;
        while let Some(&piece) = self.ahead.last() {
            if leaf.reach.high_key.is_some_and(|high_key| high_key < piece.range.lo) {
                break;
            }
            let within = leaf.find(piece.range, start);
            start = within.start;
            if piece.interior {
                for position in within.clone() {
                    candidates += leaf.rows_at(position, found);
                }
            } else if within.len() > TESTS_PER_SPLIT {
                interrupt::check();
                self.ahead.pop();
                self.ahead.extend(piece.split(region).into_iter().rev().flatten());
                continue;
            } else if !within.is_empty() {
                let mut keys = [Key::MIN; TESTS_PER_SPLIT];
                keys.iter_mut()
                    .zip(within.clone())
                    .for_each(|(key, position)| *key = leaf.key(position));
                let mut matches = region.contains_each(&keys[..within.len()]);
                candidates += within.len() as u64 - u64::from(matches.count_ones());
                while matches != 0 {
                    candidates += leaf.rows_at(start + matches.trailing_zeros() as usize, found);
                    matches &= matches - 1;
                }
            }
            start = within.end;
            if leaf.is_left_by(piece.range) {
                self.goes_right = true;
                break;
            }
            self.ahead.pop();
        }
        candidates
    }
}
