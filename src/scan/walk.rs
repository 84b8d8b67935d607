//! The ways to go through an index: each yields the entries that match, and touches no heap.

use geoprefix_core::nearest::Nearest;
use geoprefix_core::sweep::{Sweep, Verdict};
use geoprefix_core::{Key, KeyRange, Region, cover};
use pgrx::pg_sys::ItemPointerData;

use super::cursor::IndexCursor;

/// Pieces in the first cover of a sweep, which refines them as it goes.
const FIRST_PIECES: usize = 8;
/// With fixed ranges, one more pays off for this many entries.
const ENTRIES_PER_RANGE: u32 = 100;

pub enum Found {
    /// The entry that the cursor is on.
    Current,
    /// An entry that the cursor has left.
    Queued(ItemPointerData),
}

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
    Nearest(Box<Nearest<ItemPointerData>>),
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
        let sweep = Sweep::new(cover::pieces(&*region, FIRST_PIECES), !ascending);
        Self::new(region, Route::Sweep { sweep, ascending })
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
    pub fn next(&mut self, cursor: &mut IndexCursor, onward: bool) -> Option<Found> {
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
    fn next_on_route(&mut self, cursor: &mut IndexCursor, onward: bool) -> Option<Found> {
        let region = &*self.region;
        match &mut self.route {
            Route::Sweep { sweep, ascending } => loop {
                if !self.is_open {
                    cursor.open_range(sweep.next_range()?);
                    self.is_open = true;
                }
                match cursor.next_key(*ascending).map(|key| sweep.judge(region, key)) {
                    Some(Verdict::Match) => return Some(Found::Current),
                    Some(Verdict::Miss) => {}
                    Some(Verdict::Seek) | None => self.is_open = false,
                }
            },
            Route::Fixed { ranges, at, ascending } => loop {
                if !self.is_open {
                    *at =
                        if onward { (*at + 1).min(ranges.len() + 1) } else { at.saturating_sub(1) };
                    cursor.open_range(*ranges.get(at.checked_sub(1)?)?);
                    self.is_open = true;
                }
                match cursor.next_key(*ascending == onward) {
                    Some(key) if region.contains(key) => return Some(Found::Current),
                    Some(_) => {}
                    None => self.is_open = false,
                }
            },
            Route::Nearest(search) => search.next(region, cursor).map(Found::Queued),
            Route::NullKeys if cursor.advance(true) => Some(Found::Current),
            // A B-tree asked again after its end would start over.
            Route::NullKeys | Route::Done => {
                self.route = Route::Done;
                None
            }
        }
    }
}
