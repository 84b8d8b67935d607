//! A bounding volume hierarchy: a binary tree of boxes over runs of consecutive edges.

use geo_types::{Coord, Rect};

use crate::curve::longitude::short_way;
use crate::interrupt::{self, Steps};
use crate::region::geodesy::{Origin, Parallel};
use crate::shape::edge::Edge;

/// A shape with no more edges than this is searched edge by edge.
const FEW_EDGES: usize = 16;
const LEAF_EDGES: usize = 8;

pub(super) struct Hierarchy {
    /// Children come before their parents, so the root is last. Empty for a shape of few edges.
    nodes: Vec<Node>,
    pub has_polygons: bool,
}

pub(super) struct Node {
    /// In degrees.
    pub bounds: Rect,
    south: Parallel,
    north: Parallel,
    content: Content,
}

#[derive(Clone, Copy)]
enum Content {
    Edges { start: u32, end: u32 },
    Children([u32; 2]),
}

/// Connected edges, which become a leaf.
struct Run {
    bounds: Rect,
    content: Content,
}

/// One walk through the hierarchy.
pub(super) trait Visitor {
    /// A lower bound on what the node's edges can give. The child with the lower one is first.
    fn bound(&mut self, node: &Node) -> f64;

    /// Nodes whose bound is above this are skipped. It may fall during the walk.
    fn limit(&self) -> f64;

    /// Takes one or more edges, the first of which has the number `start`.
    fn visit(&mut self, start: usize, edges: &[Edge]);
}

/// Edges, and the hierarchy that was built from them.
#[derive(Clone, Copy)]
pub(super) struct Edges<'a> {
    pub all: &'a [Edge],
    pub hierarchy: &'a Hierarchy,
}

impl Edges<'_> {
    #[inline]
    pub fn walk(self, visitor: &mut impl Visitor) {
        match self.hierarchy.nodes.last() {
            Some(root) if visitor.bound(root) > visitor.limit() => {}
            Some(root) => self.walk_under(root, visitor, &mut Steps::default()),
            None if self.all.is_empty() => {}
            None => visitor.visit(0, self.all),
        }
    }

    fn walk_under(self, node: &Node, visitor: &mut impl Visitor, steps: &mut Steps) {
        steps.count();
        match node.content {
            Content::Edges { start, end } => {
                visitor.visit(start as usize, &self.all[start as usize..end as usize]);
            }
            Content::Children(children) => {
                let [a, b] = children.map(|child| &self.hierarchy.nodes[child as usize]);
                let (a, b) = ((a, visitor.bound(a)), (b, visitor.bound(b)));
                for (child, bound) in if a.1 <= b.1 { [a, b] } else { [b, a] } {
                    if bound <= visitor.limit() {
                        self.walk_under(child, visitor, steps);
                    }
                }
            }
        }
    }
}

impl Hierarchy {
    pub fn new(edges: &[Edge]) -> Self {
        let has_polygons = interrupt::checked(edges).any(|edge| edge.polygon.is_some());
        let mut hierarchy = Self { nodes: Vec::new(), has_polygons };
        if edges.len() > FEW_EDGES {
            let mut runs = runs(edges);
            hierarchy.nodes = interrupt::vec_with_room(2 * runs.len() - 1);
            hierarchy.add(&mut runs, &mut Steps::default());
        }
        hierarchy
    }

    pub fn bytes(&self) -> usize {
        size_of::<Node>() * self.nodes.capacity()
    }

    /// Adds a subtree and returns its root's number. It halves the runs across their longer side.
    fn add(&mut self, runs: &mut [Run], steps: &mut Steps) -> u32 {
        let all = interrupt::checked(&*runs).map(|run| run.bounds);
        let bounds = all.reduce(hull).expect("a subtree has a run");
        let node = if let [Run { content, .. }] = *runs {
            let (south, north) = (Parallel::at(bounds.min().y), Parallel::at(bounds.max().y));
            Node { bounds, south, north, content }
        } else {
            let is_wide = bounds.width() > bounds.height();
            let place = |run: &Run| if is_wide { run.bounds.min().x } else { run.bounds.min().y };
            let middle = runs.len() / 2;
            runs.select_nth_unstable_by(middle, |a, b| {
                steps.count();
                place(a).total_cmp(&place(b))
            });
            let (first, second) = runs.split_at_mut(middle);
            let children = [self.add(first, steps), self.add(second, steps)];
            let [a, b] = children.map(|child| &self.nodes[child as usize]);
            let south = if a.bounds.min().y <= b.bounds.min().y { a.south } else { b.south };
            let north = if a.bounds.max().y >= b.bounds.max().y { a.north } else { b.north };
            Node { bounds, south, north, content: Content::Children(children) }
        };
        self.nodes.push(node);
        self.nodes.len() as u32 - 1
    }
}

fn runs(edges: &[Edge]) -> Vec<Run> {
    let paths = edges.chunk_by(|edge, next| edge.b == next.a);
    let mut end = 0;
    interrupt::checked(paths.flat_map(|path| path.chunks(LEAF_EDGES)))
        .map(|run| {
            let start = end;
            end += run.len() as u32;
            let bounds = run.iter().map(Edge::bounds).reduce(hull).expect("a run has an edge");
            Run { bounds, content: Content::Edges { start, end } }
        })
        .collect()
}

pub(super) fn hull(a: Rect, b: Rect) -> Rect {
    Rect::new(
        Coord { x: a.min().x.min(b.min().x), y: a.min().y.min(b.min().y) },
        Coord { x: a.max().x.max(b.max().x), y: a.max().y.max(b.max().y) },
    )
}

impl Node {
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
