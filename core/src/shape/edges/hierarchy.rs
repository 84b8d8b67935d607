//! A bounding volume hierarchy: a packed tree of boxes over runs of consecutive edges.

use std::ops::Range;

use geo_types::{Coord, Rect};

use super::edge::Edge;
use crate::curve::longitude::short_way;
use crate::curve::rect::hull;
use crate::interrupt;
use crate::packed_tree::{self, Item, PackedTree};
use crate::region::geodesy::{Origin, Parallel};

/// A shape with no more edges than this is searched edge by edge.
const FEW_EDGES: usize = 16;
const RUN_EDGES: usize = 8;

pub struct Hierarchy {
    /// Empty for a shape of few edges.
    runs: PackedTree<Run>,
    pub has_polygons: bool,
}

/// The box of some edges, with what is needed to bound the distance to it.
#[derive(Clone, Copy)]
pub struct EdgeBox {
    /// In degrees.
    pub bounds: Rect,
    south: Parallel,
    north: Parallel,
}

/// Connected edges.
struct Run {
    bounds: Rect,
    edges: Range<u32>,
}

impl Item for Run {
    type Bounds = EdgeBox;
    const PER_LEAF: usize = 1;

    fn bounds(&self) -> EdgeBox {
        let (south, north) = (Parallel::at(self.bounds.min().y), Parallel::at(self.bounds.max().y));
        EdgeBox { bounds: self.bounds, south, north }
    }

    fn union(a: EdgeBox, b: EdgeBox) -> EdgeBox {
        let south = if a.bounds.min().y <= b.bounds.min().y { a.south } else { b.south };
        let north = if a.bounds.max().y >= b.bounds.max().y { a.north } else { b.north };
        EdgeBox { bounds: hull(a.bounds, b.bounds), south, north }
    }
}

/// One walk through the hierarchy.
pub trait Visitor {
    /// A lower bound on what the node's edges can give. The child with the lower one is first.
    fn bound(&mut self, node: &EdgeBox) -> f64;

    /// Nodes whose bound is above this are skipped. It may fall during the walk.
    fn limit(&self) -> f64;

    /// Takes one or more edges, the first of which has the number `start`.
    fn visit(&mut self, start: usize, edges: &[Edge]);
}

/// Hands a visitor the edges of each run.
struct ByEdges<'a, V>(&'a [Edge], &'a mut V);

impl<V: Visitor> packed_tree::Visitor<Run> for ByEdges<'_, V> {
    fn bound(&mut self, node: &EdgeBox) -> f64 {
        self.1.bound(node)
    }

    fn limit(&self) -> f64 {
        self.1.limit()
    }

    fn visit(&mut self, Run { edges, .. }: &Run) {
        self.1.visit(edges.start as usize, &self.0[edges.start as usize..edges.end as usize]);
    }
}

impl Hierarchy {
    pub fn new(edges: &[Edge]) -> Self {
        let has_polygons = interrupt::checked(edges).any(|edge| edge.polygon.is_some());
        let runs = if edges.len() > FEW_EDGES { runs(edges) } else { Vec::new() };
        Self { runs: PackedTree::new(runs, |run| run.bounds), has_polygons }
    }

    pub fn bytes(&self) -> usize {
        self.runs.bytes()
    }

    /// `edges` are those that it was built from.
    #[inline]
    pub fn walk(&self, edges: &[Edge], visitor: &mut impl Visitor) {
        match edges.len() {
            0 => {}
            1..=FEW_EDGES => visitor.visit(0, edges),
            _ => self.runs.nearest_first(&mut ByEdges(edges, visitor)),
        }
    }
}

fn runs(edges: &[Edge]) -> Vec<Run> {
    let paths = edges.chunk_by(|edge, next| edge.b == next.a);
    let mut end = 0;
    interrupt::checked(paths.flat_map(|path| path.chunks(RUN_EDGES)))
        .map(|run| {
            let start = end;
            end += run.len() as u32;
            let bounds = run.iter().map(Edge::bounds).reduce(hull).expect("a run has an edge");
            Run { bounds, edges: start..end }
        })
        .collect()
}

impl EdgeBox {
    /// Degrees from a meridian to the box's nearest one.
    #[inline]
    pub fn lon_gap(&self, lon: f64) -> f64 {
        let half_width = 0.5 * self.bounds.width();
        (short_way(self.bounds.min().x + half_width - lon).abs() - half_width).max(0.0)
    }

    /// No chord to a point of the box is shorter. Each of its terms takes its least value.
    pub fn least_chord(&self, origin: &Origin) -> f64 {
        let Coord { x: lon, y: lat } = origin.position();
        let nearest = if lat < self.bounds.min().y {
            self.south
        } else if lat > self.bounds.max().y {
            self.north
        } else {
            origin.parallel()
        };
        origin.chord(nearest, self.south.radius.min(self.north.radius), self.lon_gap(lon))
    }

    /// No geodesic to a point of the box is shorter. Along any parallel the distance grows with the
    /// difference in longitude, so the nearest point is on the box's nearest meridian. That is no
    /// nearer than the meridian's middle, less half its length.
    pub fn least_geodesic(&self, origin: &Origin) -> f64 {
        let lon = origin.position().x;
        let middle = Coord { x: lon + self.lon_gap(lon), y: self.bounds.center().y };
        let radius = self.south.meridian_radius.max(self.north.meridian_radius);
        origin.distance_to_position(middle) - 0.5 * self.bounds.height().to_radians() * radius
    }
}
