//! Covers a region with rectangles, each of which is read as one range of keys.

use std::collections::BinaryHeap;

use crate::{KeyRange, Rect, Region, Relation, interrupt};

/// A rectangle that may contain keys of a region. The pieces of one cover have disjoint ranges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub rect: Rect,
    pub range: KeyRange,
    /// Every key of `range`, and not just of `rect`, is certainly in the region.
    pub interior: bool,
}

impl Piece {
    /// `None` if the region has no key in `rect`.
    pub(crate) fn new(region: &dyn Region, rect: Rect) -> Option<Self> {
        let rect = region.trim(rect)?;
        let range = rect.range();
        let interior = if range.span() == 0 {
            Some(region.test(range.lo)).filter(|&found| found != Relation::Outside)?
                == Relation::Inside
        } else {
            let keys =
                (u128::from(rect.east - rect.west) + 1) * (u128::from(rect.north - rect.south) + 1);
            match region.relate(rect) {
                Relation::Outside => return None,
                Relation::Border => false,
                Relation::Inside => keys == u128::from(range.span()) + 1,
            }
        };
        Some(Self { rect, range, interior })
    }

    /// Up to two smaller pieces with the same matches, in curve order.
    pub(crate) fn split(&self, region: &dyn Region) -> [Option<Self>; 2] {
        match self.rect.halves() {
            Some(halves) => halves.map(|half| Self::new(region, half)),
            None => [Some(*self), None],
        }
    }

    /// An estimate of the keys in `range` that are outside the region: those on the curve's detours
    /// out of the rectangle, and a quarter of the rectangle itself.
    fn waste(&self) -> u64 {
        if self.interior {
            return 0;
        }
        self.range.span().saturating_sub((0.75 * self.rect.area()) as u64).max(1)
    }
}

/// At most `budget` pieces, in curve order, that contain every key of the region.
///
/// The refinement is best-first: it always splits the piece that wastes the most keys.
pub fn pieces(region: &dyn Region, budget: usize) -> Vec<Piece> {
    let mut found: Vec<Option<Piece>> = Vec::with_capacity(2 * budget + 1);
    let mut by_waste = BinaryHeap::with_capacity(budget + 1);
    let mut fresh = [Piece::new(region, Rect::WORLD), None];
    loop {
        for piece in fresh.into_iter().flatten() {
            by_waste.push((piece.waste(), found.len()));
            found.push(Some(piece));
        }
        // A split that keeps one half doesn't use up budget, so such splits have their own limit.
        if by_waste.len() >= budget || found.len() > 64 + 8 * budget {
            break;
        }
        let Some((1.., worst)) = by_waste.pop() else { break };
        fresh = found[worst].take().map_or([None; 2], |piece| piece.split(region));
        interrupt::check();
    }
    let mut pieces = Vec::with_capacity(by_waste.len() + 1);
    pieces.extend(found.into_iter().flatten());
    interrupt::sort_by(&mut pieces, |a, b| a.range.lo.cmp(&b.range.lo));
    pieces
}

/// At most `max_ranges` sorted, disjoint ranges that contain every key of the region. They are
/// its pieces, with the smallest gaps closed.
pub fn ranges(region: &dyn Region, max_ranges: usize) -> Vec<KeyRange> {
    let pieces = pieces(region, 4 * max_ranges);
    let gap_before = |i: usize| pieces[i].range.lo.0 - pieces[i - 1].range.hi.0 - 1;
    let mut starts: Vec<_> = (1..pieces.len()).filter(|&i| gap_before(i) > 0).collect();
    interrupt::sort_by(&mut starts, |&a, &b| gap_before(b).cmp(&gap_before(a)).then(a.cmp(&b)));
    starts.truncate(max_ranges.saturating_sub(1));
    starts.extend([0, pieces.len()]);
    interrupt::sort_by(&mut starts, Ord::cmp);
    starts.dedup();
    let join =
        |run: &[usize]| KeyRange { lo: pieces[run[0]].range.lo, hi: pieces[run[1] - 1].range.hi };
    starts.windows(2).map(join).collect()
}
