//! The ways to go through an index: each yields the entries that match, and touches no heap.

use geoprefix_core::cover::Piece;
use geoprefix_core::nearest::Nearest;
use geoprefix_core::sweep::{Direction, Sweep, Verdict};
use geoprefix_core::{Key, KeyRange, Region, cover};

use super::cursor::{Entry, IndexCursor};
use super::parallel::Shared;

/// Pieces in the first cover of a sweep, which refines them as it goes.
const FIRST_PIECES: usize = 8;
/// Pieces for parallel workers to take in turn: many, since the rows may lie in a few.
const SHARED_PIECES: usize = 256;
/// With fixed ranges, one more pays off for this many entries.
const ENTRIES_PER_RANGE: u32 = 100;

enum Route {
    Sweep {
        sweep: Sweep,
        ascending: bool,
    },
    /// For a cursor that may turn round, and for keys that don't come in order. `at` is the range
    /// being read, from 1; it is 0 before the first and one too many after the last.
    Fixed {
        ranges: Vec<KeyRange>,
        at: usize,
        ascending: bool,
    },
    Nearest(Box<Nearest<Entry>>),
    /// Each process makes the same pieces, and sweeps those that it is first to claim.
    Shared {
        pieces: Vec<Piece>,
        shared: Shared,
        sweep: Sweep,
    },
    NullKeys,
    Done,
}

pub struct Walk {
    region: Box<dyn Region>,
    route: Route,
    is_open: bool,
    then_null_keys: bool,
}

impl Walk {
    fn new(region: Box<dyn Region>, route: Route) -> Self {
        Self { region, route, is_open: false, then_null_keys: false }
    }

    pub fn empty() -> Self {
        Self::new(crate::condition::nowhere(), Route::Done)
    }

    pub fn sweep(region: Box<dyn Region>, ascending: bool) -> Self {
        let direction = if ascending { Direction::Ascending } else { Direction::Descending };
        let sweep = Sweep::new(cover::pieces(&*region, FIRST_PIECES), direction);
        Self::new(region, Route::Sweep { sweep, ascending })
    }

    pub fn shared(region: Box<dyn Region>, shared: Shared) -> Self {
        let pieces = cover::pieces(&*region, SHARED_PIECES);
        Self::new(region, Route::Shared { pieces, shared, sweep: Sweep::default() })
    }

    pub fn fixed(region: Box<dyn Region>, ascending: bool, entries: u32) -> Self {
        let budget = (entries / ENTRIES_PER_RANGE).clamp(4, 1000);
        let mut ranges = cover::ranges(&*region, budget as usize);
        if !ascending {
            ranges.reverse();
        }
        Self::new(region, Route::Fixed { ranges, at: 0, ascending })
    }

    pub fn nearest(
        region: Box<dyn Region>,
        center: Key,
        memory: usize,
        cursor: &mut IndexCursor,
    ) -> Self {
        let search = Nearest::new(center, memory, &*region, cursor);
        Self::new(region, Route::Nearest(Box::new(search)))
    }

    /// An ordering owes the rows whose distance is NULL too.
    pub fn then_null_keys(self, then_null_keys: bool) -> Self {
        Self { then_null_keys, ..self }
    }

    /// Only a fixed walk can go other than `onward`.
    #[inline]
    pub fn next(&mut self, cursor: &mut IndexCursor, onward: bool) -> Option<Entry> {
        loop {
            let found = self.next_on_route(cursor, onward);
            if found.is_some() || !std::mem::take(&mut self.then_null_keys) {
                return found;
            }
            cursor.open_nulls();
            self.route = Route::NullKeys;
        }
    }

    #[inline]
    fn next_on_route(&mut self, cursor: &mut IndexCursor, onward: bool) -> Option<Entry> {
        let region = &*self.region;
        match &mut self.route {
            Route::Sweep { sweep, ascending } => {
                sweep_on(sweep, region, cursor, *ascending, &mut self.is_open)
            }
            Route::Shared { pieces, shared, sweep } => loop {
                if let Some(entry) = sweep_on(sweep, region, cursor, true, &mut self.is_open) {
                    return Some(entry);
                }
                *sweep = Sweep::new(vec![*pieces.get(shared.claim())?], Direction::Ascending);
            },
            Route::Fixed { ranges, at, ascending } => loop {
                if !self.is_open {
                    *at =
                        if onward { (*at + 1).min(ranges.len() + 1) } else { at.saturating_sub(1) };
                    cursor.open_range(*ranges.get(at.checked_sub(1)?)?);
                    self.is_open = true;
                }
                match cursor.next_entry(*ascending == onward) {
                    Some(entry) if region.contains(entry.key) => return Some(entry),
                    Some(_) => {}
                    None => self.is_open = false,
                }
            },
            Route::Nearest(search) => search.next(region, cursor),
            Route::NullKeys => cursor.next_entry(true),
            Route::Done => None,
        }
    }
}

#[inline]
fn sweep_on(
    sweep: &mut Sweep,
    region: &dyn Region,
    cursor: &mut IndexCursor,
    ascending: bool,
    is_open: &mut bool,
) -> Option<Entry> {
    loop {
        if !*is_open {
            cursor.open_range(sweep.next_range()?);
            *is_open = true;
        }
        match cursor.next_entry(ascending).map(|entry| (sweep.judge(region, entry.key), entry)) {
            Some((Verdict::Match, entry)) => return Some(entry),
            // What has been read already may cross the gap.
            Some((Verdict::Seek, _)) if cursor.must_read_more() => {
                sweep.seek();
                *is_open = false;
            }
            Some(_) => {}
            None => *is_open = false,
        }
    }
}
