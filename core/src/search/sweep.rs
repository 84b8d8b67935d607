//! Finds a region's entries, in the order of their keys.
//!
//! A sweep starts from one piece, the region's bounding rectangle. In each run, a binary search
//! counts the entries in the next piece. If they are few they are tested, and if they are many the
//! piece is split. So a tiny circle costs one descent and no cover, while a large one is refined
//! only along its border, and only where there is data. That is why nothing needs tuning.

use super::source::{Entry, Run, Source};
use crate::region::cover::Piece;
use crate::{Key, Rect, Region, interrupt};

/// Testing this many keys costs about as much as splitting their piece.
const TESTS_PER_SPLIT: usize = 24;

#[derive(Default)]
pub struct Sweep {
    /// What is searched in each group. `None` once the last group is done.
    whole: Option<Piece>,
    /// The pieces not yet finished in this group, the next one last.
    ahead: Vec<Piece>,
    /// The next piece began in the source's current run, and goes on in the next.
    goes_on: bool,
    /// The entries that have been tested or taken, over all starts.
    pub candidates: u64,
}

impl Sweep {
    /// Starts over, on a whole region.
    pub fn start(&mut self, region: &dyn Region, source: &mut impl Source) {
        self.start_piece(Piece::new(region, Rect::WORLD), source);
    }

    /// Starts over, on one piece of a region or on nothing.
    pub(super) fn start_piece(&mut self, piece: Option<Piece>, source: &mut impl Source) {
        (self.whole, self.goes_on) = (piece.filter(|_| source.first_group()), false);
        self.ahead.clear();
        self.ahead.extend(self.whole);
    }

    /// Adds the matches of the next run, which may have none. False at the end.
    #[inline]
    pub fn next_run(
        &mut self,
        source: &mut impl Source,
        region: &dyn Region,
        found: &mut Vec<Entry>,
    ) -> bool {
        if self.ahead.is_empty() {
            (self.whole, self.goes_on) = (self.whole.filter(|_| source.next_group()), false);
            self.ahead.extend(self.whole);
        }
        let Some(&Piece { range, .. }) = self.ahead.last() else { return false };
        if if self.goes_on { source.step(range) } else { source.seek(range) } {
            let first = found.len();
            self.candidates += self.sweep(source.run(), region, found);
            source.finish(found, first);
        } else {
            self.ahead.clear();
        }
        true
    }

    /// Finishes every piece that ends in the run. Returns the number of candidates.
    #[inline]
    fn sweep(&mut self, run: &impl Run, region: &dyn Region, found: &mut Vec<Entry>) -> u64 {
        let (mut start, mut candidates) = (run.positions().start, 0);
        self.goes_on = false;
        while let Some(&piece) = self.ahead.last() {
            if run.high_key().is_some_and(|high_key| high_key < piece.range.lo) {
                break;
            }
            let within = run.find(piece.range, start);
            start = within.start;
            if piece.interior {
                for position in within.clone() {
                    candidates += run.rows_at(position, &mut |entry| found.push(entry));
                }
            } else if within.len() > TESTS_PER_SPLIT && piece.range.span() > 0 {
                interrupt::check();
                self.ahead.pop();
                self.ahead.extend(piece.split(region).into_iter().rev().flatten());
                continue;
            } else {
                candidates += take_matches(run, within.clone(), region, found);
            }
            start = within.end;
            if run.is_left_by(piece.range) {
                self.goes_on = true;
                break;
            }
            self.ahead.pop();
        }
        candidates
    }
}

/// Tests the keys at some positions, and adds the rows of those in the region. Returns the number of
/// candidates.
#[inline]
pub(super) fn take_matches(
    run: &impl Run,
    mut positions: std::ops::Range<usize>,
    region: &dyn Region,
    found: &mut Vec<Entry>,
) -> u64 {
    let mut candidates = 0;
    while !positions.is_empty() {
        let (start, count) = (positions.start, positions.len().min(TESTS_PER_SPLIT));
        let mut keys = [Key::MIN; TESTS_PER_SPLIT];
        keys[..count].iter_mut().zip(&mut positions).for_each(|(key, at)| *key = run.key(at));
        let (mut matches, doubts) = region.test_each(&keys[..count]);
        candidates += count as u64 - u64::from(matches.count_ones());
        while matches != 0 {
            let next = matches.trailing_zeros() as usize;
            let is_in_doubt = doubts >> next & 1 == 1;
            candidates +=
                run.rows_at(start + next, &mut |entry| found.push(entry.with_doubt(is_in_doubt)));
            matches &= matches - 1;
        }
    }
    candidates
}
