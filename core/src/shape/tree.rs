//! A quadtree of a shape's edges, which is built lazily where it is used.
//!
//! Each node lists the polygons that contain its south-west corner, once perturbed (see
//! [`edge`](super::edge)). A point-in-polygon test then applies the even-odd rule along the path from that
//! corner, which can cross only the node's own edges. A shape used once is never split, and costs
//! one pass over its edges.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};

use geo::Intersects;
use geo_types::{Coord, Rect};

use super::edge::{Edge, PolygonId};
use crate::interrupt::{self, Steps};
use crate::memory;

const LEAF_EDGES: usize = 12;
/// Lent to the root of a shape that is too small to split, which then allocates no list of its own.
static FIRST_NUMBERS: [u32; LEAF_EDGES] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11];
/// Splitting a node costs about as much as this many passes over its edges.
const VISITS_BEFORE_SPLIT: u8 = 2;
/// Edges that share a vertex can't be separated by any split.
const MAX_DEPTH: u8 = 32;
/// Long edges lie in many nodes, so growth has a limit. Past it, leaves stay large.
const TREE_BYTES_PER_EDGE: usize = 256;

pub(super) struct Tree {
    /// Each polygon's edges come before those of the next.
    pub edges: Vec<Edge>,
    root: Node,
    node_bytes: Cell<usize>,
}

struct Node {
    bounds: Rect,
    /// The edges that intersect `bounds`, in ascending order.
    edges: Cow<'static, [u32]>,
    /// The polygons that contain the perturbed south-west corner, in ascending order.
    corner_polygons: Vec<PolygonId>,
    depth: u8,
    visits: Cell<u8>,
    /// South-west, south-east, north-west, north-east.
    quadrants: OnceCell<Box<[Node; 4]>>,
}

impl Node {
    fn new(
        bounds: Rect,
        edges: Cow<'static, [u32]>,
        corner_polygons: Vec<PolygonId>,
        depth: u8,
    ) -> Self {
        Self {
            bounds,
            edges,
            corner_polygons,
            depth,
            visits: Cell::new(0),
            quadrants: OnceCell::new(),
        }
    }

    fn bytes(&self) -> usize {
        size_of::<Self>() + size_of::<u32>() * (self.edges.len() + self.corner_polygons.capacity())
    }
}

/// The polygons that contain the end of a path, given those that contain its start and the edges
/// that it crosses. Both lists are in order of polygon, so they merge with no sort and no
/// allocation.
#[inline]
fn polygons_after<'a>(
    at_start: &[PolygonId],
    crossed: impl Iterator<Item = &'a Edge>,
) -> impl Iterator<Item = PolygonId> {
    let mut at_start = interrupt::checked(at_start).copied().peekable();
    let mut crossed = crossed.filter_map(|edge| edge.polygon).peekable();
    std::iter::from_fn(move || {
        loop {
            let polygon = *at_start.peek().into_iter().chain(crossed.peek()).min()?;
            let mut is_inside = at_start.next_if_eq(&polygon).is_some();
            while crossed.next_if_eq(&polygon).is_some() {
                is_inside = !is_inside;
            }
            if is_inside {
                return Some(polygon);
            }
        }
    })
}

/// `None` if there are no edges. No vertex is NaN, so plain comparisons do, and they are quicker.
fn bounds_of(edges: &[Edge]) -> Option<Rect> {
    let (mut min, mut max) = edges.first().map(|edge| (edge.a, edge.a))?;
    let lesser = |a: f64, b: f64| if a < b { a } else { b };
    let greater = |a: f64, b: f64| if a > b { a } else { b };
    for Edge { a, b, .. } in interrupt::checked(edges) {
        min = Coord { x: lesser(min.x, lesser(a.x, b.x)), y: lesser(min.y, lesser(a.y, b.y)) };
        max = Coord { x: greater(max.x, greater(a.x, b.x)), y: greater(max.y, greater(a.y, b.y)) };
    }
    Some(Rect::new(min, max))
}

impl Tree {
    /// `None` if there are no edges.
    pub fn new(edges: Vec<Edge>) -> Option<Self> {
        let bounds = bounds_of(&edges)?;
        let outside = Coord { x: bounds.min().x - 1.0, ..bounds.min() };
        debug_assert!(edges.iter().filter_map(|edge| edge.polygon).is_sorted());
        let crossed = interrupt::checked(&edges)
            .filter(|edge| edge.polygon.is_some() && edge.separates(outside, bounds.min()));
        let corner_polygons = memory::collect(polygons_after(&[], crossed));
        let numbers = match FIRST_NUMBERS.get(..edges.len()) {
            Some(numbers) => Cow::Borrowed(numbers),
            None => Cow::Owned(memory::collect(0..edges.len() as u32)),
        };
        let root = Node::new(bounds, numbers, corner_polygons, 0);
        Some(Self { edges, node_bytes: Cell::new(root.bytes()), root })
    }

    pub fn bounds(&self) -> Rect {
        self.root.bounds
    }

    pub fn bytes(&self) -> usize {
        size_of::<Edge>() * self.edges.capacity() + self.node_bytes.get()
    }

    /// Boundaries belong to the shape.
    pub fn contains(&self, point: Coord) -> bool {
        self.leaf(point).is_some_and(|leaf| {
            if leaf.edges.is_empty() {
                return !leaf.corner_polygons.is_empty();
            }
            self.edges_of(leaf).any(|edge| edge.contains(point))
                || self.polygons_in(leaf, point).next().is_some()
        })
    }

    /// The polygons that contain `point` once it is perturbed.
    pub fn polygons_at(&self, point: Coord) -> Vec<PolygonId> {
        self.leaf(point)
            .map_or_else(Vec::new, |leaf| memory::collect(self.polygons_in(leaf, point)))
    }

    pub fn intersects_rect(&self, rect: Rect) -> bool {
        self.any(&|bounds| bounds.intersects(&rect), &mut |i| self.edges[i].intersects_rect(rect))
    }

    pub fn intersects_edge(&self, edge: &Edge) -> bool {
        self.any(&|bounds| edge.intersects_rect(bounds), &mut |i| self.edges[i].intersects(edge))
    }

    /// The number of each edge that intersects `edge`, once.
    pub fn edges_intersecting(&self, edge: &Edge) -> Vec<u32> {
        let mut found = Vec::new();
        self.any(&|bounds| edge.intersects_rect(bounds), &mut |i| {
            if self.edges[i].intersects(edge) {
                memory::push(&mut found, i as u32);
            }
            false
        });
        interrupt::sort_by(&mut found, Ord::cmp);
        found.dedup();
        found
    }

    /// Whether `test` passes for an edge of any leaf whose bounds pass `enter`.
    fn any(&self, enter: &impl Fn(Rect) -> bool, test: &mut impl FnMut(usize) -> bool) -> bool {
        self.any_under(&self.root, enter, test, &mut Steps::default())
    }

    fn any_under(
        &self,
        node: &Node,
        enter: &impl Fn(Rect) -> bool,
        test: &mut impl FnMut(usize) -> bool,
        steps: &mut Steps,
    ) -> bool {
        steps.count();
        if node.edges.is_empty() || !enter(node.bounds) {
            return false;
        }
        match self.quadrants(node) {
            Some(quadrants) => {
                quadrants.iter().any(|quadrant| self.any_under(quadrant, enter, test, steps))
            }
            None => interrupt::checked(&*node.edges).any(|&i| test(i as usize)),
        }
    }

    fn leaf(&self, point: Coord) -> Option<&Node> {
        let mut node = Some(&self.root).filter(|root| root.bounds.intersects(&point))?;
        while let Some(quadrants) = self.quadrants(node) {
            let middle = quadrants[3].bounds.min();
            node =
                &quadrants[usize::from(point.x >= middle.x) + 2 * usize::from(point.y >= middle.y)];
        }
        Some(node)
    }

    fn edges_of<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a Edge> {
        interrupt::checked(&*node.edges).map(|&i| &self.edges[i as usize])
    }

    #[inline]
    fn polygons_in<'a>(&'a self, node: &'a Node, point: Coord) -> impl Iterator<Item = PolygonId> {
        let corner = node.bounds.min();
        let crossed = self.edges_of(node).filter(move |edge| edge.separates(corner, point));
        polygons_after(&node.corner_polygons, crossed)
    }

    #[inline]
    fn quadrants<'a>(&self, node: &'a Node) -> Option<&'a [Node; 4]> {
        if let Some(quadrants) = node.quadrants.get() {
            return Some(quadrants);
        }
        if node.edges.len() <= LEAF_EDGES {
            return None;
        }
        interrupt::check();
        let visits = node.visits.replace(node.visits.get().saturating_add(1));
        let has_room = self.node_bytes.get() < TREE_BYTES_PER_EDGE * self.edges.len();
        (visits >= VISITS_BEFORE_SPLIT && node.depth < MAX_DEPTH && has_room)
            .then(|| &**node.quadrants.get_or_init(|| self.split(node)))
    }

    /// The tree changes only once all four quadrants are made, so an error leaves it as it was.
    #[cold]
    fn split(&self, node: &Node) -> Box<[Node; 4]> {
        let (min, middle, max) = (node.bounds.min(), node.bounds.center(), node.bounds.max());
        let corners = [(min.x, min.y), (max.x, min.y), (min.x, max.y), (max.x, max.y)];
        let quadrants = memory::collect(corners.into_iter().map(|corner| {
            let bounds = Rect::new(middle, corner.into());
            let intersects = |&i: &u32| self.edges[i as usize].intersects_rect(bounds);
            let mut edges = memory::with_capacity(node.edges.len());
            edges.extend(interrupt::checked(&*node.edges).copied().filter(intersects));
            edges.shrink_to_fit();
            let corner_polygons = memory::collect(self.polygons_in(node, bounds.min()));
            Node::new(bounds, edges.into(), corner_polygons, node.depth + 1)
        }));
        let bytes: usize = quadrants.iter().map(Node::bytes).sum();
        self.node_bytes.set(self.node_bytes.get() + bytes);
        quadrants.try_into().unwrap_or_else(|_| unreachable!("there are four corners"))
    }
}
