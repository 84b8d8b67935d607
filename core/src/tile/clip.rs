//! Clips lines and rings to a rectangle, in degrees, where a shape's edges are straight.

use geo_types::{Coord, Rect};

use crate::interrupt;

/// A rectangle that paths are clipped to. Its border is inside it.
#[derive(Clone, Copy)]
pub struct Window(pub Rect);

#[derive(Clone, Copy)]
enum Side {
    West,
    East,
    South,
    North,
}

const SIDES: [Side; 4] = [Side::West, Side::East, Side::South, Side::North];

impl Window {
    #[inline]
    fn is_beyond(&self, side: Side, vertex: Coord) -> bool {
        match side {
            Side::West => vertex.x < self.0.min().x,
            Side::East => vertex.x > self.0.max().x,
            Side::South => vertex.y < self.0.min().y,
            Side::North => vertex.y > self.0.max().y,
        }
    }

    /// The Cohen–Sutherland outcode: a bit for each side that the vertex is beyond.
    #[inline]
    fn outcode(&self, vertex: Coord) -> u8 {
        let bit = |side| u8::from(self.is_beyond(side, vertex)) << side as u8;
        bit(Side::West) | bit(Side::East) | bit(Side::South) | bit(Side::North)
    }

    pub fn intersects(&self, bounds: Rect) -> bool {
        self.outcode(bounds.min()) & self.outcode(bounds.max()) == 0
    }

    /// Where an edge with one end beyond a side crosses that side's line.
    fn crossing(&self, side: Side, a: Coord, b: Coord) -> Coord {
        let at_lon = |x: f64| Coord { x, y: a.y + (b.y - a.y) * ((x - a.x) / (b.x - a.x)) };
        let at_lat = |y: f64| Coord { x: a.x + (b.x - a.x) * ((y - a.y) / (b.y - a.y)), y };
        match side {
            Side::West => at_lon(self.0.min().x),
            Side::East => at_lon(self.0.max().x),
            Side::South => at_lat(self.0.min().y),
            Side::North => at_lat(self.0.max().y),
        }
    }

    fn clip_edge(&self, mut a: Coord, mut b: Coord) -> Option<[Coord; 2]> {
        if self.outcode(a) & self.outcode(b) != 0 {
            return None;
        }
        for side in SIDES {
            match (self.is_beyond(side, a), self.is_beyond(side, b)) {
                (true, true) => return None,
                (true, false) => a = self.crossing(side, a, b),
                (false, true) => b = self.crossing(side, a, b),
                (false, false) => {}
            }
        }
        Some([a, b])
    }

    /// Gives `visit` each stretch of a line that is inside.
    pub fn clip_line(
        &self,
        mut vertices: impl Iterator<Item = Coord>,
        mut visit: impl FnMut(&[Coord]),
    ) {
        let Some(mut a) = vertices.next() else { return };
        let mut stretch = Vec::new();
        for b in vertices {
            if let Some([from, to]) = self.clip_edge(a, b) {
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
        for side in SIDES {
            if interrupt::checked(&ring).any(|&vertex| self.is_beyond(side, vertex)) {
                ring = self.cut(&ring, side);
            }
        }
        ring
    }

    /// Replaces each run of vertices that are all beyond one side with its two ends. The shortcut
    /// is beyond that side too, so nothing changes inside the window.
    fn shorten_outside(&self, vertices: impl Iterator<Item = Coord>) -> Vec<Coord> {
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

    /// Drops what lies beyond one side from a closed ring, and closes it again.
    fn cut(&self, ring: &[Coord], side: Side) -> Vec<Coord> {
        let mut kept = Vec::with_capacity(ring.len());
        for edge in interrupt::checked(ring.windows(2)) {
            let (a, b) = (edge[0], edge[1]);
            if self.is_beyond(side, a) != self.is_beyond(side, b) {
                kept.push(self.crossing(side, a, b));
            }
            if !self.is_beyond(side, b) {
                kept.push(b);
            }
        }
        let first = kept.first().copied();
        kept.extend(first);
        kept
    }
}
