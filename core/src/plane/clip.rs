//! Clips lines and rings along meridians and parallels, to a [`HalfPlane`] or to a [`Window`].
//!
//! A ring that is cut can be closed in two ways. [`HalfPlane::cut_rings`] gives separate pieces,
//! as a valid polygon needs. [`Window::clip_ring`] is quicker, and leaves the pieces joined along
//! the border, which is enough for a drawing.

use geo_types::{Coord, LineString};

use crate::interrupt;

/// The side of a meridian or a parallel that is kept.
#[derive(Clone, Copy)]
pub enum HalfPlane {
    East(f64),
    West(f64),
    North(f64),
    South(f64),
}

/// [`HalfPlane::crossing`] or [`HalfPlane::undirected_crossing`], which differ only in rounding.
pub type Crossing = fn(HalfPlane, Coord, Coord) -> Coord;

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
    #[inline]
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

    fn on_border(self, along: f64) -> Coord {
        match self {
            Self::East(x) | Self::West(x) => Coord { x, y: along },
            Self::North(y) | Self::South(y) => Coord { x: along, y },
        }
    }

    /// Whether a vertex is outside it. The border is inside.
    #[inline]
    pub fn excludes(self, vertex: Coord) -> bool {
        self.depth(vertex) < 0.0
    }

    /// Where an edge with one end outside crosses the border, measured from `a`.
    pub fn crossing(self, a: Coord, b: Coord) -> Coord {
        let fraction = match self {
            Self::East(x) | Self::West(x) => (x - a.x) / (b.x - a.x),
            Self::North(y) | Self::South(y) => (y - a.y) / (b.y - a.y),
        };
        self.on_border(self.along(a) + (self.along(b) - self.along(a)) * fraction)
    }

    /// A crossing that has the same bits whichever way the edge runs, and never lies past an end.
    /// So polygons that share an edge still do when they have been cut.
    pub fn undirected_crossing(self, a: Coord, b: Coord) -> Coord {
        let (lost, kept) = if self.depth(a) < self.depth(b) { (a, b) } else { (b, a) };
        let (from, to) = (self.along(lost), self.along(kept));
        let fraction = self.depth(lost) / (self.depth(lost) - self.depth(kept));
        let along = if fraction == 1.0 { to } else { from + (to - from) * fraction };
        self.on_border(along.clamp(from.min(to), from.max(to)))
    }

    /// Rings that enclose the part of the area that lies in it, by the even-odd rule. Along the
    /// cut, that area starts and stops at each crossing in turn, so neighbouring ends are joined.
    pub fn cut_rings(self, rings: Vec<LineString>) -> Vec<LineString> {
        let (mut whole, mut chains) = (Vec::new(), Vec::new());
        for LineString(mut ring) in interrupt::checked(rings) {
            let Some(lost) = interrupt::checked(&ring).position(|&v| self.depth(v) <= 0.0) else {
                whole.push(LineString(ring));
                continue;
            };
            // With a lost vertex at both ends, every chain starts and ends on the cut.
            let start = ring[lost];
            ring.pop();
            ring.rotate_left(lost);
            ring.push(start);
            chains.extend(self.chains(&ring));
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

    /// Each run of a ring's kept vertices, with the crossings that lead into it and out of it.
    fn chains(self, ring: &[Coord]) -> Vec<Vec<Coord>> {
        let (mut chains, mut chain) = (Vec::new(), Vec::new());
        for edge in interrupt::checked(ring.windows(2)) {
            let [was_kept, is_kept] = [edge[0], edge[1]].map(|vertex| self.depth(vertex) > 0.0);
            if was_kept != is_kept {
                chain.push(self.undirected_crossing(edge[0], edge[1]));
            }
            if is_kept {
                chain.push(edge[1]);
            } else if was_kept {
                chains.push(std::mem::take(&mut chain));
            }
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

/// A rectangle that paths are clipped to. Its border is inside it.
#[derive(Clone, Copy)]
pub struct Window {
    pub min: Coord,
    pub max: Coord,
}

impl Window {
    #[inline]
    pub fn sides(&self) -> [HalfPlane; 4] {
        use HalfPlane::{East, North, South, West};
        [East(self.min.x), West(self.max.x), North(self.min.y), South(self.max.y)]
    }

    /// The Cohen–Sutherland outcode: a bit for each side that the vertex is beyond.
    #[inline]
    pub fn outcode(&self, Coord { x, y }: Coord) -> u8 {
        let beyond = [x < self.min.x, x > self.max.x, y < self.min.y, y > self.max.y];
        beyond.into_iter().fold(0, |code, bit| code << 1 | u8::from(bit))
    }

    /// The ends of the part of an edge that is inside.
    #[inline]
    pub fn clip_edge(&self, mut a: Coord, mut b: Coord, crossing: Crossing) -> Option<[Coord; 2]> {
        if self.outcode(a) & self.outcode(b) != 0 {
            return None;
        }
        for side in self.sides() {
            match (side.excludes(a), side.excludes(b)) {
                (true, true) => return None,
                (true, false) => a = crossing(side, a, b),
                (false, true) => b = crossing(side, a, b),
                (false, false) => {}
            }
        }
        Some([a, b])
    }

    /// Gives `visit` each stretch of a line that is inside.
    pub fn clip_line(
        &self,
        mut vertices: impl Iterator<Item = Coord>,
        crossing: Crossing,
        mut visit: impl FnMut(&[Coord]),
    ) {
        let Some(mut a) = vertices.next() else { return };
        let mut stretch = Vec::new();
        for b in vertices {
            if let Some([from, to]) = self.clip_edge(a, b, crossing) {
                if stretch.is_empty() {
                    stretch.push(from);
                }
                stretch.push(to);
                if to != b {
                    visit(&stretch);
                    stretch.clear();
                }
            }
            a = b;
        }
        if !stretch.is_empty() {
            visit(&stretch);
        }
    }

    /// A closed ring that encloses the same part of the window, by the Sutherland–Hodgman method.
    /// It may double back along the border, and is empty if nothing is left.
    pub fn clip_ring(&self, vertices: impl Iterator<Item = Coord>) -> Vec<Coord> {
        let mut ring = self.shorten_outside(vertices);
        for side in self.sides() {
            if !interrupt::checked(&ring).any(|&vertex| side.excludes(vertex)) {
                continue;
            }
            let mut kept = Vec::with_capacity(ring.len());
            for edge in interrupt::checked(ring.windows(2)) {
                if side.excludes(edge[0]) != side.excludes(edge[1]) {
                    kept.push(side.crossing(edge[0], edge[1]));
                }
                kept.extend((!side.excludes(edge[1])).then_some(edge[1]));
            }
            kept.extend(kept.first().copied());
            ring = kept;
        }
        ring
    }

    /// Replaces each run of vertices that are all beyond one side with its two ends. The shortcut
    /// is beyond that side too, so nothing changes inside the window.
    pub fn shorten_outside(&self, vertices: impl Iterator<Item = Coord>) -> Vec<Coord> {
        let mut kept = Vec::new();
        let (mut shared_sides, mut run_end) = (0, None);
        for vertex in vertices {
            let outcode = self.outcode(vertex);
            shared_sides &= outcode;
            if shared_sides != 0 {
                run_end = Some(vertex);
                continue;
            }
            if let Some(end) = run_end.take() {
                kept.push(end);
            }
            kept.push(vertex);
            shared_sides = outcode;
        }
        kept.extend(run_end);
        kept
    }
}
