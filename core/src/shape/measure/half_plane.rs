//! Cuts lines and rings along one meridian or parallel.

use geo_types::{Coord, LineString};

use crate::interrupt;

/// The side of a meridian or a parallel that is kept.
#[derive(Clone, Copy)]
pub(super) enum HalfPlane {
    East(f64),
    West(f64),
    North(f64),
    South(f64),
}

/// Where a chain of kept vertices starts or ends on the cut.
struct ChainEnd {
    /// Twice the chain's number, plus one for its last vertex.
    id: usize,
    along: f64,
    /// Orders ends at the same place as they would lie if the cut were a little further in.
    slope: f64,
}

impl HalfPlane {
    /// How far a vertex is inside it; negative if it is outside.
    fn depth(self, vertex: Coord) -> f64 {
        match self {
            Self::East(lon) => vertex.x - lon,
            Self::West(lon) => lon - vertex.x,
            Self::North(lat) => vertex.y - lat,
            Self::South(lat) => lat - vertex.y,
        }
    }

    fn along(self, vertex: Coord) -> f64 {
        match self {
            Self::East(_) | Self::West(_) => vertex.y,
            Self::North(_) | Self::South(_) => vertex.x,
        }
    }

    /// Where the edge from a vertex that is kept to one that is not meets the cut.
    fn crossing(self, kept: Coord, lost: Coord) -> Coord {
        let (from, to) = (self.along(lost), self.along(kept));
        let fraction = self.depth(lost) / (self.depth(lost) - self.depth(kept));
        let along = if fraction == 1.0 { to } else { from + (to - from) * fraction };
        let along = along.clamp(from.min(to), from.max(to));
        match self {
            Self::East(x) | Self::West(x) => Coord { x, y: along },
            Self::North(y) | Self::South(y) => Coord { x: along, y },
        }
    }

    /// The stretches that lie in it or on its edge. A mere touch gives none.
    pub fn cut_lines(self, lines: Vec<LineString>) -> Vec<LineString> {
        let is_kept = |vertex: Coord| self.depth(vertex) >= 0.0;
        let mut pieces = Vec::new();
        for line in interrupt::checked(lines) {
            if interrupt::checked(&line.0).all(|&vertex| is_kept(vertex)) {
                pieces.push(line);
                continue;
            }
            for mut chain in self.chains(&line.0, is_kept) {
                chain.dedup();
                pieces.extend((chain.len() > 1).then_some(LineString(chain)));
            }
        }
        pieces
    }

    /// Rings that enclose the part of the area that lies in it, by the even-odd rule. Along the
    /// cut, that area starts and stops at each crossing in turn, so neighbouring ends are joined.
    pub fn cut_rings(self, rings: Vec<LineString>) -> Vec<LineString> {
        let is_kept = |vertex: Coord| self.depth(vertex) > 0.0;
        let (mut whole, mut chains) = (Vec::new(), Vec::new());
        for LineString(mut ring) in interrupt::checked(rings) {
            let Some(lost) = interrupt::checked(&ring).position(|&vertex| !is_kept(vertex)) else {
                whole.push(LineString(ring));
                continue;
            };
            // With a lost vertex at both ends, every chain starts and ends on the cut.
            let start = ring[lost];
            ring.pop();
            ring.rotate_left(lost);
            ring.push(start);
            chains.extend(self.chains(&ring, is_kept));
        }

        let partners = self.pair_ends(&chains);
        for first in interrupt::checked(0..chains.len()) {
            let (mut ring, mut end) = (Vec::new(), 2 * first);
            while !chains[end / 2].is_empty() {
                interrupt::check();
                let mut chain = std::mem::take(&mut chains[end / 2]);
                if end % 2 == 1 {
                    chain.reverse();
                }
                ring.extend(chain);
                end = partners[end ^ 1];
            }
            let start = ring.first().copied();
            ring.extend(start);
            ring.dedup();
            whole.extend((ring.len() > 3).then_some(LineString(ring)));
        }
        whole
    }

    /// Each run of kept vertices, with the crossings that lead into it and out of it.
    fn chains(self, path: &[Coord], is_kept: impl Fn(Coord) -> bool) -> Vec<Vec<Coord>> {
        let (mut chains, mut start) = (Vec::new(), 0_usize);
        for run in interrupt::checked(path.chunk_by(|&a, &b| is_kept(a) == is_kept(b))) {
            let end = start + run.len();
            if is_kept(run[0]) {
                let entry = start.checked_sub(1).map(|before| self.crossing(run[0], path[before]));
                let exit = path.get(end).map(|&after| self.crossing(path[end - 1], after));
                let chain = entry.into_iter().chain(run.iter().copied()).chain(exit);
                chains.push(interrupt::checked(chain).collect());
            }
            start = end;
        }
        chains
    }

    /// For the [`ChainEnd::id`] of each end, that of the end which it is joined to.
    fn pair_ends(self, chains: &[Vec<Coord>]) -> Vec<usize> {
        let mut ends: Vec<_> = interrupt::checked(0..2 * chains.len())
            .map(|id| {
                let (chain, last) = (&chains[id / 2], chains[id / 2].len() - 1);
                let (end, inner) =
                    if id % 2 == 0 { (chain[0], chain[1]) } else { (chain[last], chain[last - 1]) };
                // Adding zero turns -0 into 0, so that the two sort as equals.
                let along = self.along(end) + 0.0;
                ChainEnd { id, along, slope: (self.along(inner) - along) / self.depth(inner) }
            })
            .collect();
        interrupt::sort_by(&mut ends, |a, b| {
            a.along.total_cmp(&b.along).then(a.slope.total_cmp(&b.slope))
        });
        let mut partners: Vec<_> = (0..ends.len()).collect();
        for [a, b] in interrupt::checked(ends.as_chunks().0) {
            partners.swap(a.id, b.id);
        }
        partners
    }
}
