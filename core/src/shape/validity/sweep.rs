//! Finds out how rings lie inside one another, or where they cross, in O(n log n) time.
//!
//! This is Shamos and Hoey's plane sweep. It visits the vertices from west to east, and keeps the
//! edges that the sweep line cuts in order from south to north. Two edges are neighbours in that
//! order before they cross, so only neighbours are compared. Vertices on one meridian are taken
//! from south to north, as if the line leant a little, so a vertical edge is no special case.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Unbounded};

use geo::kernels::{Kernel, Orientation, RobustKernel};
use geo::line_intersection::{LineIntersection, line_intersection};
use geo_types::{Coord, Line, LineString};

use crate::interrupt;
use crate::plane::parts::flat_map;
use crate::shape::snap;

pub(super) struct Ring<'a> {
    pub path: &'a LineString,
    /// Rings with the same number must not touch in a way that cuts their polygon in two.
    pub polygon: usize,
}

/// Where a ring lies among the others.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// The smallest ring around it.
    pub parent: Option<usize>,
    /// How many rings are around it.
    pub depth: usize,
    /// Whether its inside is north of the edges that run eastwards.
    counterclockwise: bool,
}

/// Why a shape is not valid, and where. The place is printed like a key, to 7 decimals.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("{reason} at ({},{})", shown(.at.x), shown(.at.y))]
pub struct Defect {
    pub reason: &'static str,
    pub at: Coord,
}

fn shown(degrees: f64) -> f64 {
    // Adding zero turns -0 into 0.
    (degrees * 1e7).round() / 1e7 + 0.0
}

pub(super) const TOO_FEW_POINTS: &str = "too few distinct points";
const CROSSING: &str = "self-intersection";

pub(super) fn nest(rings: &[Ring]) -> Result<Vec<Place>, Defect> {
    let (mut paths, mut vertices) = (Vec::new(), Vec::new());
    for (ring, Ring { path, .. }) in interrupt::checked(rings).enumerate() {
        let mut path = flat_map(&path.0, |&vertex| [snap(vertex)]);
        path.dedup();
        if path.len() < 4 {
            return Err(Defect { reason: TOO_FEW_POINTS, at: path[0] });
        }
        path.pop();
        let numbered = interrupt::checked(&path).zip(0..);
        let ring = ring as u32;
        vertices.extend(numbered.map(|(&at, index)| Vertex { at, ring, index }));
        paths.push(path);
    }
    interrupt::sort_by(&mut vertices, |a, b| sweep_order(a.at, b.at));

    let mut sweep = Sweep {
        rings,
        active: BTreeSet::new(),
        places: rings.iter().map(|_| None).collect(),
        touching: (0..rings.len()).collect(),
        disconnection: None,
    };
    let mut spokes = Vec::new();
    for same_place in vertices.chunk_by(|a, b| a.at == b.at) {
        spokes.clear();
        for &Vertex { at, ring, index } in same_place {
            interrupt::check();
            let (ring, index) = (ring as usize, index as usize);
            let path = &paths[ring];
            let before = path[(index + path.len() - 1) % path.len()];
            let after = path[(index + 1) % path.len()];
            spokes.extend([Edge::new(before, at, ring), Edge::new(at, after, ring)]);
        }
        sweep.visit(same_place[0].at, &mut spokes)?;
    }
    sweep.disconnection.map_or_else(|| Ok(flat_map(&sweep.places, |&place| place)), Err)
}

struct Vertex {
    at: Coord,
    ring: u32,
    index: u32,
}

/// Snapping has turned -0 into 0, so this agrees with `==`.
fn sweep_order(a: Coord, b: Coord) -> Ordering {
    a.x.total_cmp(&b.x).then(a.y.total_cmp(&b.y))
}

/// `Greater` if `point` is left of the line from `a` to `b`.
fn side(a: Coord, b: Coord, point: Coord) -> Ordering {
    match RobustKernel::orient2d(a, b, point) {
        Orientation::CounterClockwise => Ordering::Greater,
        Orientation::Clockwise => Ordering::Less,
        Orientation::Collinear => Ordering::Equal,
    }
}

/// Edges that the sweep line cuts are ordered from south to north. Those that overlap are equal.
#[derive(Clone, Copy)]
struct Edge {
    west: Coord,
    east: Coord,
    ring: usize,
    runs_east: bool,
}

impl Edge {
    fn new(from: Coord, to: Coord, ring: usize) -> Self {
        let runs_east = sweep_order(from, to).is_lt();
        let (west, east) = if runs_east { (from, to) } else { (to, from) };
        Self { west, east, ring, runs_east }
    }
}

impl Ord for Edge {
    fn cmp(&self, other: &Self) -> Ordering {
        if sweep_order(self.west, other.west).is_lt() {
            return other.cmp(self).reverse();
        }
        let side = |point| side(other.west, other.east, point);
        side(self.west).then_with(|| side(self.east))
    }
}

impl PartialOrd for Edge {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Edge {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Edge {}

struct Sweep<'a> {
    rings: &'a [Ring<'a>],
    active: BTreeSet<Edge>,
    places: Vec<Option<Place>>,
    /// A union-find forest of the rings that are connected by touching.
    touching: Vec<usize>,
    /// It is reported last, since rings that cross further on would be its cause.
    disconnection: Option<Defect>,
}

impl Sweep<'_> {
    /// Moves past a place. `spokes` are the edges that start or end there.
    fn visit(&mut self, at: Coord, spokes: &mut Vec<Edge>) -> Result<(), Defect> {
        for edge in interrupt::checked(&*spokes).filter(|edge| edge.east == at) {
            self.active.remove(edge);
            check_pair(self.below(edge), self.above(edge))?;
        }
        // An edge of no length is equal to the edge that runs through it, if there is one.
        let through = self.active.get(&Edge::new(at, at, 0)).copied();
        if let Some(through) = through {
            spokes.extend([Edge { east: at, ..through }, Edge { west: at, ..through }]);
        }
        // Counterclockwise: the edges that start here from south to north, then those that end.
        let far_end = |edge: &Edge| if edge.west == at { edge.east } else { edge.west };
        interrupt::sort_by(spokes, |a, b| {
            (a.east == at).cmp(&(b.east == at)).then_with(|| side(at, far_end(b), far_end(a)))
        });
        if spokes.len() > 2 {
            self.check_junction(at, spokes)?;
        }
        let through = through.map(|edge| edge.ring);
        let starts_here = |edge: &&Edge| edge.west == at && Some(edge.ring) != through;
        for edge in interrupt::checked(&*spokes).filter(starts_here) {
            self.insert(*edge)?;
        }
        Ok(())
    }

    fn below(&self, edge: &Edge) -> Option<&Edge> {
        self.active.range(..edge).next_back()
    }

    fn above(&self, edge: &Edge) -> Option<&Edge> {
        self.active.range((Excluded(edge), Unbounded)).next()
    }

    fn insert(&mut self, edge: Edge) -> Result<(), Defect> {
        if !self.active.insert(edge) {
            return Err(Defect { reason: CROSSING, at: edge.west });
        }
        let below = self.below(&edge).copied();
        check_pair(below.as_ref(), Some(&edge))?;
        check_pair(Some(&edge), self.above(&edge))?;
        if self.places[edge.ring].is_none() {
            // A ring's first edge has the ring's inside to its north. The ring is inside that of
            // the edge below, or else beside it.
            let mut place = Place { parent: None, depth: 0, counterclockwise: edge.runs_east };
            if let Some(below) = below {
                let other = self.places[below.ring].expect("an active ring has a place");
                (place.parent, place.depth) = if below.runs_east == other.counterclockwise {
                    (Some(below.ring), other.depth + 1)
                } else {
                    (other.parent, other.depth)
                };
            }
            self.places[edge.ring] = Some(place);
        }
        Ok(())
    }

    /// Checks a place that rings pass more than once. `spokes` are in order around it.
    fn check_junction(&mut self, at: Coord, spokes: &[Edge]) -> Result<(), Defect> {
        let mut rings = flat_map(spokes, |edge| [edge.ring]);
        // Rings that only touch are nested like brackets.
        let mut open = Vec::new();
        for &ring in interrupt::checked(&rings) {
            if open.pop_if(|last| *last == ring).is_none() {
                open.push(ring);
            }
        }
        if !open.is_empty() {
            return Err(Defect { reason: CROSSING, at });
        }
        interrupt::sort_by(&mut rings, Ord::cmp);
        // Each passage has two spokes, and the rings of a polygon have consecutive numbers.
        for pair in interrupt::checked(rings[1..].as_chunks().0) {
            let [a, b] = *pair;
            if a == b {
                return Err(Defect { reason: "ring touches itself", at });
            }
            if self.rings[a].polygon == self.rings[b].polygon {
                let (a, b) = (self.root(a), self.root(b));
                if a == b {
                    let reason = "interior is disconnected";
                    self.disconnection.get_or_insert(Defect { reason, at });
                }
                self.touching[b] = a;
            }
        }
        Ok(())
    }

    fn root(&mut self, mut ring: usize) -> usize {
        while self.touching[ring] != ring {
            self.touching[ring] = self.touching[self.touching[ring]];
            ring = self.touching[ring];
        }
        ring
    }
}

/// Refuses neighbours that cross between their ends. Any other contact is at a vertex.
fn check_pair(a: Option<&Edge>, b: Option<&Edge>) -> Result<(), Defect> {
    let line = |edge: &Edge| Line::new(edge.west, edge.east);
    match a.zip(b).and_then(|(a, b)| line_intersection(line(a), line(b))) {
        Some(LineIntersection::SinglePoint { intersection, is_proper: true }) => {
            Err(Defect { reason: CROSSING, at: intersection })
        }
        _ => Ok(()),
    }
}
