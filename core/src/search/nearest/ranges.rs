//! Reads one range of keys out of a source, across its runs and groups.

use std::ops::Range;

use crate::search::source::{Entry, Run, Source};
use crate::search::sweep::take_matches;
use crate::{Key, KeyRange, Region, interrupt};

#[derive(Default)]
pub(super) struct RangeReader {
    /// `None` once the range has been read to its end.
    range: Option<KeyRange>,
    /// The range's positions in the source's current run.
    positions: Range<usize>,
    /// The range goes on in the group's next run.
    goes_on: bool,
    pub candidates: u64,
}

impl RangeReader {
    #[inline]
    pub fn open(&mut self, range: KeyRange, source: &mut impl Source) {
        self.range = source.first_group().then_some(range);
        let arrived = self.range.is_some() && source.seek(range);
        self.enter(arrived, range, source);
    }

    #[inline]
    fn enter(&mut self, arrived: bool, range: KeyRange, source: &impl Source) {
        (self.positions, self.goes_on) = (0..0, false);
        if arrived {
            let run = source.run();
            self.positions = run.find(range, run.positions().start);
            self.goes_on = run.is_left_by(range);
        }
    }

    /// False if the range has no more runs in any group.
    #[inline]
    fn next_run(&mut self, source: &mut impl Source) -> bool {
        self.range = self.range.filter(|_| self.goes_on || source.next_group());
        let Some(range) = self.range else { return false };
        let arrived = if self.goes_on { source.step(range) } else { source.seek(range) };
        self.enter(arrived, range, source);
        true
    }

    /// Adds the current run's rows that are in the region.
    #[inline]
    fn take(&mut self, source: &mut impl Source, region: &dyn Region, found: &mut Vec<Entry>) {
        let (positions, first) = (std::mem::take(&mut self.positions), found.len());
        if !positions.is_empty() {
            self.candidates += take_matches(source.run(), positions, region, found);
            source.finish(found, first);
        }
    }

    /// Adds the next rows of the open range that are in the region, unless there are none.
    pub fn read_more(
        &mut self,
        source: &mut impl Source,
        region: &dyn Region,
        found: &mut Vec<Entry>,
    ) {
        self.take(source, region, found);
        while found.is_empty() && self.next_run(source) {
            interrupt::check();
            self.take(source, region, found);
        }
    }

    /// Adds all the open range's rows that are in the region. False if it has too many to read.
    #[inline]
    pub fn read_if_few(
        &mut self,
        source: &mut impl Source,
        region: &dyn Region,
        found: &mut Vec<Entry>,
    ) -> bool {
        let mut room = source.rows_per_read();
        loop {
            if self.positions.len() > room {
                return false;
            }
            // Dead rows count here, so a leaf full of them is not read just to be skipped.
            let rows: usize = self.positions.clone().map(|at| source.run().row_count(at)).sum();
            let Some(left) = room.checked_sub(rows) else { return false };
            room = left;
            self.take(source, region, found);
            if !self.next_run(source) {
                return true;
            }
        }
    }

    /// A key about `count` rows away from `key` along the curve, to tell the density there.
    pub fn key_near(&mut self, key: Key, count: usize, source: &mut impl Source) -> Option<Key> {
        self.open(KeyRange { lo: key, hi: Key::MAX }, source);
        while self.positions.is_empty() && !self.goes_on {
            self.next_run(source).then_some(())?;
        }
        // Near the run's end, the keys before tell the density as well, and need no other page.
        let run = source.run();
        let before =
            self.positions.start.checked_sub(count).filter(|at| run.positions().contains(at));
        self.positions.clone().nth(count - 1).or(before).map(|at| run.key(at)).or(run.high_key())
    }
}
