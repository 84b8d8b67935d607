//! Finds a search's matches with the [leaf reader](geoprefix_core::search::btree), a page at a time.

use geoprefix_core::region::cover::Piece;
use geoprefix_core::search::btree::{Entry, LeafSource, LeafSweep, OpenRange, Reader, Reuse};
use geoprefix_core::search::nearest::Nearest;
use geoprefix_core::{Region, Target};

use super::counts::{Counts, Shared};
use super::plan::Order;
use super::search::Search;
use crate::pg::executor::{self, BTreeScan, IndexEntry, LeafPages, Rows};

/// Nearest-first goes to and fro among the leaves round its centre, so it keeps several.
const NEAREST_LEAVES: usize = 16;

/// A sweep of a search's whole region, which leaves that search's own place as it is.
pub struct SecondSweep {
    reader: Reader,
    sweep: LeafSweep,
}

enum Route {
    Sweep,
    Parallel(Vec<Piece>),
    Nearest,
}

pub struct Leaves<'q> {
    pages: LeafPages<'q>,
    reader: Reader,
    /// `None` between searches.
    search: Option<(Box<dyn Region>, Route)>,
    /// These three keep their memory from one search to the next.
    sweep: LeafSweep,
    nearest: Option<Nearest<Entry>>,
    open: OpenRange,
    /// The entries read that the index's statistics have been told of.
    reported: u64,
    rejected: u64,
}

impl<'q> Leaves<'q> {
    /// `None` if the leaf reader can't serve this scan.
    pub fn new(
        btree: &mut BTreeScan<'q>,
        rows: &Rows<'q>,
        order: Order,
        has_tests: bool,
    ) -> Option<Self> {
        let reuse = match order {
            Order::Backward => return None,
            // Its queue holds entries whose other columns are gone.
            Order::Nearest if has_tests => return None,
            _ if rows.is_index_only() => Reuse::Never,
            Order::Nearest => Reuse::Keep(NEAREST_LEAVES),
            Order::Any | Order::Forward => Reuse::Keep(1),
        };
        Some(Self {
            pages: LeafPages::new(btree)?,
            reader: Reader::new(reuse, btree.uses_dead_marks()),
            search: None,
            sweep: LeafSweep::default(),
            nearest: None,
            open: OpenRange::default(),
            reported: 0,
            rejected: 0,
        })
    }

    pub fn start(&mut self, Search { region, target, shared_pieces, .. }: Search) {
        let route = if let Some(pieces) = shared_pieces {
            self.sweep.start_piece(None);
            Route::Parallel(pieces)
        } else if let Some(target) = target {
            let source = &mut LeafSource {
                reader: &mut self.reader,
                pages: &mut self.pages,
                open: &mut self.open,
            };
            match &mut self.nearest {
                Some(nearest) => nearest.restart(target, &*region, source),
                None => {
                    self.nearest =
                        Some(Nearest::new(target, executor::work_memory(), &*region, source))
                }
            }
            Route::Nearest
        } else {
            self.sweep.start(&*region);
            Route::Sweep
        };
        self.search = Some((region, route));
    }

    /// Adds matches to an empty batch, until it has `wanted` or there are no more. It stops early at
    /// a leaf whose rows need no fetching. No page stays pinned, so an idle scan never delays VACUUM.
    #[inline]
    pub fn fill(
        &mut self,
        btree: &mut BTreeScan<'q>,
        batch: &mut Vec<IndexEntry>,
        wanted: usize,
        shared: Option<&Shared>,
    ) {
        let Self { pages, reader, sweep, open, .. } = self;
        match (&self.search, &mut self.nearest) {
            (Some((region, Route::Nearest)), Some(nearest)) => {
                let source = &mut LeafSource { reader, pages, open };
                batch.extend(
                    std::iter::from_fn(|| nearest.next(&**region, source))
                        .take(wanted)
                        .map(IndexEntry::from),
                );
            }
            (Some((region, route)), _) => {
                while batch.len() < wanted {
                    let first = batch.len();
                    if sweep.next_leaf(
                        reader,
                        pages,
                        &**region,
                        #[inline(always)]
                        |entry| batch.push(entry.into()),
                    ) {
                        let finished = pages.finish(btree, reader.leaf(), batch, first);
                        self.rejected += finished.rejected as u64;
                        if finished.all_visible && batch.len() > first {
                            break;
                        }
                    } else if let (Route::Parallel(pieces), Some(shared)) = (route, shared)
                        && let Some(&piece) = pieces.get(shared.claim_piece())
                    {
                        sweep.start_piece(Some(piece));
                    } else {
                        break;
                    }
                }
            }
            (None, _) => {}
        }
        pages.unpin();
    }

    /// What the search measures from, if it is nearest-first.
    pub fn target(&self) -> Option<&dyn Target> {
        let is_nearest = matches!(self.search, Some((_, Route::Nearest)));
        self.nearest.as_ref().filter(|_| is_nearest).map(Nearest::target)
    }

    /// `None` between searches.
    pub fn sweep_again(&self, btree: &BTreeScan<'q>) -> Option<SecondSweep> {
        let mut sweep = LeafSweep::default();
        sweep.start(&*self.search.as_ref()?.0);
        Some(SecondSweep { reader: Reader::new(Reuse::Keep(1), btree.uses_dead_marks()), sweep })
    }

    /// Replaces a batch with about `wanted` of the second sweep's matches. False if there are none.
    /// Like a nearest-first search, it tests no other column and reads no visibility map.
    pub fn fill_again(
        &mut self,
        second: &mut SecondSweep,
        batch: &mut Vec<IndexEntry>,
        wanted: usize,
    ) -> bool {
        batch.clear();
        let (SecondSweep { reader, sweep }, pages) = (second, &mut self.pages);
        while batch.len() < wanted
            && let Some((region, _)) = &self.search
            && sweep.next_leaf(reader, pages, &**region, |entry| {
                batch.push(entry.into());
            })
        {}
        pages.unpin();
        !batch.is_empty()
    }

    /// Adds an entry's other columns to the output.
    ///
    /// # Safety
    /// `rows` was given to [`Self::new`]. The entry's batch was filled from one leaf, and the next is
    /// not filled until the executor asks for another row.
    #[inline]
    pub unsafe fn store_other_columns(&mut self, rows: &mut Rows<'q>, entry: &IndexEntry) {
        // SAFETY: the caller's promise.
        unsafe { rows.store_leaf_columns(&mut self.pages, self.reader.leaf(), entry) }
    }

    pub fn finish_search(&mut self, btree: &BTreeScan<'q>) {
        self.search = None;
        self.pages.unpin();
        let unreported =
            self.reader.candidates - std::mem::replace(&mut self.reported, self.reader.candidates);
        btree.count_in_statistics(0, unreported);
    }

    pub fn counts(&self) -> Counts {
        Counts {
            ranges: self.reader.descents,
            candidates: self.reader.candidates,
            rejected: self.rejected,
            ..Counts::default()
        }
    }
}
