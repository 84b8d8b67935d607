//! Runs one search after another, and hands out their entries in batches.

use super::nearest::Nearest;
use super::source::{Entry, Source};
use super::sweep::Sweep;
use crate::region::cover::{self, Piece};
use crate::{Region, Target};

/// Pieces for the processes of a parallel scan to take in turn: many, since the rows may lie in a few.
const SHARED_PIECES: usize = 256;

/// Which of a region's entries a search finds, and in what order.
pub enum Goal {
    /// All of them, in the order of their keys within each group.
    All,
    /// Those in the pieces that this process claims. Each process makes the same pieces.
    Shared,
    /// All of them, nearest first. The queue keeps to about `memory` bytes.
    Nearest { target: Box<dyn Target>, memory: usize },
}

enum Stage {
    /// Nothing has been read yet.
    Fresh(Goal),
    Sweeping {
        shared: Vec<Piece>,
    },
    Nearest,
}

/// It keeps its memory from one search to the next, since a join makes many.
#[derive(Default)]
pub struct Search {
    /// `None` between searches.
    current: Option<(Box<dyn Region>, Stage)>,
    sweep: Sweep,
    nearest: Option<Nearest>,
}

impl Search {
    pub fn start(&mut self, region: Box<dyn Region>, goal: Goal) {
        self.current = Some((region, Stage::Fresh(goal)));
    }

    pub fn stop(&mut self) {
        self.current = None;
    }

    /// Adds matches to a batch until it has at least `wanted`, or there are no more. It stops early
    /// after a run whose rows need no fetching, which keeps the batch in the processor's cache.
    ///
    /// `claim_piece` gives the number of a piece that no other process has taken.
    #[inline]
    pub fn fill(
        &mut self,
        source: &mut impl Source,
        batch: &mut Vec<Entry>,
        wanted: usize,
        claim_piece: impl Fn() -> Option<usize>,
    ) {
        if let Some((region, Stage::Fresh(goal))) =
            self.current.take_if(|(_, stage)| matches!(stage, Stage::Fresh(_)))
        {
            let stage = self.begin(&*region, goal, source);
            self.current = Some((region, stage));
        }
        match (&self.current, &mut self.nearest) {
            (Some((region, Stage::Nearest)), Some(nearest)) => {
                batch.extend(std::iter::from_fn(|| nearest.next(&**region, source)).take(wanted));
            }
            (Some((region, Stage::Sweeping { shared })), _) => {
                while batch.len() < wanted && !batch.last().is_some_and(Entry::is_settled) {
                    if !self.sweep.next_run(source, &**region, batch) {
                        let claimed = (!shared.is_empty()).then(&claim_piece).flatten();
                        let Some(&piece) = claimed.and_then(|n| shared.get(n)) else { break };
                        self.sweep.start_piece(Some(piece), source);
                    }
                }
            }
            _ => {}
        }
    }

    fn begin(&mut self, region: &dyn Region, goal: Goal, source: &mut impl Source) -> Stage {
        match goal {
            Goal::All => {
                self.sweep.start(region, source);
                Stage::Sweeping { shared: Vec::new() }
            }
            Goal::Shared => {
                self.sweep.start_piece(None, source);
                Stage::Sweeping { shared: cover::pieces(region, SHARED_PIECES) }
            }
            Goal::Nearest { target, memory } => {
                match &mut self.nearest {
                    Some(nearest) => nearest.restart(target, region, source),
                    None => self.nearest = Some(Nearest::new(target, memory, region, source)),
                }
                Stage::Nearest
            }
        }
    }

    /// The region and the target of a nearest-first search that is under way.
    pub fn nearest(&self) -> Option<(&dyn Region, &dyn Target)> {
        let (region, Stage::Nearest) = self.current.as_ref()? else { return None };
        Some((&**region, self.nearest.as_ref()?.target()))
    }

    /// [`Nearest::is_within_a_range`]
    pub fn is_within_a_range(&self) -> bool {
        self.nearest.as_ref().is_some_and(Nearest::is_within_a_range)
    }

    /// The entries that have been tested or taken, over all searches.
    pub fn candidates(&self) -> u64 {
        self.sweep.candidates + self.nearest.as_ref().map_or(0, Nearest::candidates)
    }
}
