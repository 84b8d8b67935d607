//! The ways to go through an index with PostgreSQL's own scan. Each yields the entries that match, and touches no row.

use geoprefix_core::region::cover::Piece;
use geoprefix_core::search::nearest::Nearest;
use geoprefix_core::search::sweep::{Direction, Sweep, Verdict};
use geoprefix_core::{KeyRange, Region, region::cover};

use super::counts::Shared;
use super::plan::{Order, ScanPlan};
use super::read_ahead::{ReadAhead, key_of};
use super::search::Search;
use crate::pg::executor::{self, IndexEntry};
use crate::pg::planner;

/// Pieces in the first cover of a sweep, which refines them as it goes.
const FIRST_PIECES: usize = 8;
/// With fixed ranges, one more pays off for this many entries.
const ENTRIES_PER_RANGE: u32 = 100;

enum Route {
    /// Reads a few ranges in order, and refines them where the keys are dense.
    Sweep(Sweep),
    /// For a cursor that may turn round, and for keys that don't come in order. `at` is the range
    /// being read, from 1; it is 0 before the first and one too many after the last.
    Fixed {
        ranges: Vec<KeyRange>,
        at: usize,
    },
    Nearest(Box<Nearest<IndexEntry>>),
    /// Each process makes the same pieces, and sweeps those that it is first to claim.
    Parallel {
        pieces: Vec<Piece>,
        sweep: Sweep,
    },
    NullKeys,
    Done,
}

/// One search, from a start or restart of the scan.
pub struct Walk {
    region: Box<dyn Region>,
    route: Route,
    /// The way along the curve that rows are owed in.
    direction: Direction,
    has_open_range: bool,
    /// An ordering by distance also owes the rows whose distance is NULL, at its end.
    owes_null_keys: bool,
}

impl Walk {
    pub fn new<const DEPTH: usize>(
        search: Search,
        plan: &ScanPlan,
        may_turn_round: bool,
        cursor: &mut ReadAhead<DEPTH>,
    ) -> Self {
        let Search { region, target, shared_pieces, owes_null_keys } = search;
        let direction = match plan.path.order {
            Order::Backward => cursor.index_order().reversed(),
            _ => cursor.index_order(),
        };
        let comes_in_order = !plan.scan_keys.iter().any(|key| key.repeats_ranges());

        let route = if let Some(pieces) = shared_pieces {
            Route::Parallel { pieces, sweep: Sweep::default() }
        } else if let Some(target) = target {
            Route::Nearest(Box::new(Nearest::new(
                target,
                executor::work_memory(),
                &*region,
                cursor,
            )))
        } else if comes_in_order && !may_turn_round {
            Route::Sweep(Sweep::new(cover::pieces(&*region, FIRST_PIECES), direction))
        } else {
            let budget = (plan.path.entries / ENTRIES_PER_RANGE).clamp(4, 1000);
            let mut ranges = cover::ranges(&*region, budget as usize);
            if direction == Direction::Descending {
                ranges.reverse();
            }
            Route::Fixed { ranges, at: 0 }
        };
        Self { region, route, direction, has_open_range: false, owes_null_keys }
    }

    /// Finds the entries whose key is NULL, and no others.
    pub fn null_keys() -> Self {
        let (region, direction) = (crate::predicate::nowhere(), Direction::Ascending);
        Self { region, route: Route::Done, direction, has_open_range: false, owes_null_keys: true }
    }

    /// The next matching entry. `fetch` can be backward only if the scan may turn round.
    #[inline]
    pub fn next<const DEPTH: usize>(
        &mut self,
        cursor: &mut ReadAhead<DEPTH>,
        fetch: planner::Direction,
        shared: Option<&Shared>,
    ) -> Option<IndexEntry> {
        loop {
            let found = self.next_on_route(cursor, fetch, shared);
            if found.is_some() || !std::mem::take(&mut self.owes_null_keys) {
                return found;
            }
            cursor.open_nulls();
            self.route = Route::NullKeys;
        }
    }

    #[inline]
    fn next_on_route<const DEPTH: usize>(
        &mut self,
        cursor: &mut ReadAhead<DEPTH>,
        fetch: planner::Direction,
        shared: Option<&Shared>,
    ) -> Option<IndexEntry> {
        let (region, direction, is_open) =
            (&*self.region, self.direction, &mut self.has_open_range);
        match &mut self.route {
            Route::Sweep(sweep) => sweep_on(sweep, region, cursor, direction, is_open),
            Route::Parallel { pieces, sweep } => loop {
                if let Some(entry) = sweep_on(sweep, region, cursor, direction, is_open) {
                    return Some(entry);
                }
                *sweep = Sweep::new(vec![*pieces.get(shared?.claim_piece())?], direction);
            },
            Route::Fixed { ranges, at } => loop {
                let onward = fetch == planner::Direction::Forward;
                if !*is_open {
                    *at =
                        if onward { (*at + 1).min(ranges.len() + 1) } else { at.saturating_sub(1) };
                    cursor.open_range(*ranges.get(at.checked_sub(1)?)?);
                    *is_open = true;
                }
                match cursor.next_entry(if onward { direction } else { direction.reversed() }) {
                    Some(entry) if region.contains(key_of(&entry)) => return Some(entry),
                    Some(_) => {}
                    None => *is_open = false,
                }
            },
            Route::Nearest(search) => search.next(region, cursor),
            Route::NullKeys => cursor.next_entry(direction),
            Route::Done => None,
        }
    }
}

#[inline]
fn sweep_on<const DEPTH: usize>(
    sweep: &mut Sweep,
    region: &dyn Region,
    cursor: &mut ReadAhead<DEPTH>,
    direction: Direction,
    is_open: &mut bool,
) -> Option<IndexEntry> {
    loop {
        if !*is_open {
            cursor.open_range(sweep.next_range()?);
            *is_open = true;
        }
        match cursor.next_entry(direction).map(|entry| (sweep.judge(region, key_of(&entry)), entry))
        {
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
