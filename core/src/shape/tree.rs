//! A quadtree of a shape's edges, which grows where it is used.
//!
//! Each node knows the polygons that hold its nudged south-west corner, so a point is placed by
//! crossing only that node's edges. A shape used once is never split, and costs one pass.

use std::cell::{Cell, OnceCell};

use geo::Intersects;
use geo_types::{Coord, Rect};

use super::edge::{self, Area, Edge};
use crate::interrupt;

const LEAF_EDGES: usize = 12;
/// Splitting a node costs about as much as this many passes over its edges.
const VISITS_BEFORE_SPLIT: u8 = 2;
/// Edges that share a vertex can't be parted by any split.
const MAX_DEPTH: u8 = 32;
/// Long edges lie in many nodes, so growth has a limit. Past it, leaves stay large.
const TREE_BYTES_PER_EDGE: usize = 256;

pub(super) struct Tree {
    pub edges: Vec<Edge>,
    root: Node,
    node_bytes: Cell<usize>,
}

struct Node {
    bounds: Rect,
    /// Those that meet `bounds`.
    edges: Vec<u32>,
    corner_areas: Vec<Area>,
    depth: u8,
    visits: Cell<u8>,
    /// South-west, south-east, north-west, north-east.
    quarters: OnceCell<Box<[Node; 4]>>,
}

impl Node {
    fn new(bounds: Rect, edges: Vec<u32>, corner_areas: Vec<Area>, depth: u8) -> Self {
        Self { bounds, edges, corner_areas, depth, visits: Cell::new(0), quarters: OnceCell::new() }
    }

    fn bytes(&self) -> usize {
        size_of::<Self>()
            + size_of::<u32>() * (self.edges.capacity() + self.corner_areas.capacity())
    }
}

/// The polygons that come an odd number of times.
fn odd_ones(mut areas: Vec<Area>) -> Vec<Area> {
    if areas.len() > 1 {
        areas.sort_unstable();
        let odd = areas.chunk_by(|a, b| a == b).filter(|run| run.len() % 2 == 1);
        areas = odd.map(|run| run[0]).collect();
    }
    areas
}

impl Tree {
    /// Nothing if there are no edges.
    pub fn new(edges: Vec<Edge>) -> Option<Self> {
        let bounds = edge::bounds(edges.iter().flat_map(|edge| [edge.a, edge.b]))?;
        let outside = Coord { x: bounds.min().x - 1.0, ..bounds.min() };
        let crossed = edges.iter().filter(|edge| edge.separates(outside, bounds.min()));
        let corner_areas = odd_ones(crossed.filter_map(|edge| edge.area).collect());
        let root = Node::new(bounds, (0..edges.len() as u32).collect(), corner_areas, 0);
        Some(Self { edges, node_bytes: Cell::new(root.bytes()), root })
    }

    pub fn bounds(&self) -> Rect {
        self.root.bounds
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.edges[..]) + self.node_bytes.get()
    }

    /// Boundaries belong to the shape.
    pub fn holds(&self, point: Coord) -> bool {
        self.leaf(point).is_some_and(|leaf| {
            if leaf.edges.is_empty() {
                return !leaf.corner_areas.is_empty();
            }
            self.edges_of(leaf).any(|edge| edge.holds(point))
                || !self.areas_in(leaf, point).is_empty()
        })
    }

    /// The polygons that hold `point` once it is nudged.
    pub fn areas_at(&self, point: Coord) -> Vec<Area> {
        self.leaf(point).map_or_else(Vec::new, |leaf| self.areas_in(leaf, point))
    }

    pub fn meets_rect(&self, rect: Rect) -> bool {
        self.any(&self.root, &|bounds| bounds.intersects(&rect), &mut |i| {
            self.edges[i].meets_rect(rect)
        })
    }

    pub fn meets_edge(&self, edge: &Edge) -> bool {
        self.any(&self.root, &|bounds| edge.meets_rect(bounds), &mut |i| self.edges[i].meets(edge))
    }

    /// Each edge that meets `edge`, once.
    pub fn edges_meeting(&self, edge: &Edge) -> impl Iterator<Item = &Edge> {
        let mut found = Vec::new();
        self.any(&self.root, &|bounds| edge.meets_rect(bounds), &mut |i| {
            found.extend(self.edges[i].meets(edge).then_some(i));
            false
        });
        found.sort_unstable();
        found.dedup();
        found.into_iter().map(|i| &self.edges[i])
    }

    fn any(
        &self,
        node: &Node,
        enter: &impl Fn(Rect) -> bool,
        test: &mut impl FnMut(usize) -> bool,
    ) -> bool {
        if node.edges.is_empty() || !enter(node.bounds) {
            return false;
        }
        match self.quarters(node) {
            Some(quarters) => quarters.iter().any(|quarter| self.any(quarter, enter, test)),
            None => node.edges.iter().any(|&i| test(i as usize)),
        }
    }

    fn leaf(&self, point: Coord) -> Option<&Node> {
        let mut node = Some(&self.root).filter(|root| root.bounds.intersects(&point))?;
        while let Some(quarters) = self.quarters(node) {
            let middle = quarters[3].bounds.min();
            node =
                &quarters[usize::from(point.x >= middle.x) + 2 * usize::from(point.y >= middle.y)];
        }
        Some(node)
    }

    fn edges_of<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a Edge> {
        node.edges.iter().map(|&i| &self.edges[i as usize])
    }

    fn areas_in(&self, node: &Node, point: Coord) -> Vec<Area> {
        let crossed = self.edges_of(node).filter(|edge| edge.separates(node.bounds.min(), point));
        odd_ones(
            crossed.filter_map(|edge| edge.area).chain(node.corner_areas.iter().copied()).collect(),
        )
    }

    #[inline]
    fn quarters<'a>(&self, node: &'a Node) -> Option<&'a [Node; 4]> {
        if let Some(quarters) = node.quarters.get() {
            return Some(quarters);
        }
        if node.edges.len() <= LEAF_EDGES {
            return None;
        }
        interrupt::check();
        let visits = node.visits.replace(node.visits.get().saturating_add(1));
        let has_room = self.node_bytes.get() < TREE_BYTES_PER_EDGE * self.edges.len();
        (visits >= VISITS_BEFORE_SPLIT && node.depth < MAX_DEPTH && has_room)
            .then(|| &**node.quarters.get_or_init(|| self.split(node)))
    }

    #[cold]
    fn split(&self, node: &Node) -> Box<[Node; 4]> {
        let (min, middle, max) = (node.bounds.min(), node.bounds.center(), node.bounds.max());
        let corners = [(min.x, min.y), (max.x, min.y), (min.x, max.y), (max.x, max.y)];
        Box::new(corners.map(|corner| {
            let bounds = Rect::new(middle, corner.into());
            let mut edges = node.edges.clone();
            edges.retain(|&i| self.edges[i as usize].meets_rect(bounds));
            edges.shrink_to_fit();
            let quarter =
                Node::new(bounds, edges, self.areas_in(node, bounds.min()), node.depth + 1);
            self.node_bytes.set(self.node_bytes.get() + quarter.bytes());
            quarter
        }))
    }
}
