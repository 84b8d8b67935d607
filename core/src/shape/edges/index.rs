//! The index of a shape's edges, and its quadtree, which is built lazily where it is used.
//!
//! Each node lists the polygons that contain its south-west corner, once perturbed (see
//! [`edge`](super::edge)). A point-in-polygon test then applies the even-odd rule along the path from that
//! corner, which can cross only the node's own edges. A shape used once is never split, and costs
//! one pass over its edges.
//!
//! Long edges side by side are separated by [halving](super::cut) nodes in place of quartering them,
//! along [axes](super::frame) that are turned if the edges are diagonal.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};

use geo::Intersects;
use geo_types::{Coord, Rect};

use super::cut::Cut;
use super::edge::{Edge, PolygonId, path_ends_inside};
use super::frame::Frame;
use super::grid::Grid;
use super::hierarchy::{Hierarchy, Visitor};
use crate::curve::rect::bounds;
use crate::interrupt::{self, Steps};

const LEAF_EDGES: usize = 12;
/// Lent to the root of a shape that is too small to split, which then allocates no list of its own.
static FIRST_NUMBERS: [u32; LEAF_EDGES] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11];
/// Splitting a node costs about as much as this many passes over its edges.
const VISITS_BEFORE_SPLIT: u8 = 2;
/// Edges that share a vertex can't be separated by any split. Quartering counts as two levels.
const MAX_DEPTH: u8 = 64;
/// Long edges lie in many nodes, so growth has a limit. Past it, leaves stay large.
const TREE_BYTES_PER_EDGE: usize = 256;
/// A shape with fewer edges gets no grid.
const GRID_EDGES: usize = 256;
/// Such a shape answers by casting a ray past all its edges, until it has looked at this many.
/// That costs about as much as building its tree.
const RAY_EDGES: usize = 4096;

pub struct EdgeIndex {
    /// Each polygon's edges come before those of the next.
    pub edges: Vec<Edge>,
    root: Node,
    /// Takes the root's place if the edges call for it. That is decided when the root is due to split.
    turned: OnceCell<Option<Box<Turned>>>,
    node_bytes: Cell<usize>,
    /// How many points within its bounds were tested before it had a grid.
    tests: Cell<usize>,
    pub(super) grid: OnceCell<Box<Grid>>,
    /// Built the first time that a distance is asked for.
    hierarchy: OnceCell<Hierarchy>,
}

struct Turned {
    frame: Frame,
    root: Node,
}

struct Split {
    cut: Cut,
    parts: Box<[Node]>,
}

struct Node {
    /// In the coordinates of the tree's frame.
    bounds: Rect,
    /// The edges that intersect `bounds`, in ascending order.
    edges: Cow<'static, [u32]>,
    /// The polygons that contain the perturbed south-west corner, in ascending order.
    corner_polygons: Box<[PolygonId]>,
    depth: u8,
    visits: Cell<u8>,
    split: OnceCell<Split>,
}

impl Node {
    fn new(
        bounds: Rect,
        edges: Cow<'static, [u32]>,
        corner_polygons: Vec<PolygonId>,
        depth: u8,
    ) -> Self {
        let corner_polygons = corner_polygons.into();
        Self { bounds, edges, corner_polygons, depth, visits: Cell::new(0), split: OnceCell::new() }
    }

    fn bytes(&self) -> usize {
        size_of::<Self>() + size_of::<u32>() * (self.edges.len() + self.corner_polygons.len())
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

/// The box of the edges' ends, once each is moved by `place`.
#[inline]
fn bounds_of(edges: &[Edge], place: impl Fn(Coord) -> Coord) -> Option<Rect> {
    bounds(interrupt::checked(edges).flat_map(|edge| [place(edge.a), place(edge.b)]))
}

impl EdgeIndex {
    pub fn new(edges: Vec<Edge>) -> Self {
        let bounds = bounds_of(&edges, |end| end);
        let bounds = bounds.unwrap_or(Rect::new(Coord::zero(), Coord::zero()));
        let outside = Coord { x: bounds.min().x - 1.0, ..bounds.min() };
        debug_assert!(edges.iter().filter_map(|edge| edge.polygon).is_sorted());
        let crossed = interrupt::checked(&edges)
            .filter(|edge| edge.polygon.is_some() && edge.separates(outside, bounds.min()));
        let corner_polygons: Vec<_> = polygons_after(&[], crossed).collect();
        let numbers = match FIRST_NUMBERS.get(..edges.len()) {
            Some(numbers) => Cow::Borrowed(numbers),
            None => Cow::Owned((0..edges.len() as u32).collect()),
        };
        let root = Node::new(bounds, numbers, corner_polygons, 0);
        let node_bytes = Cell::new(root.bytes());
        Self {
            edges,
            node_bytes,
            root,
            tests: Cell::new(0),
            grid: OnceCell::new(),
            turned: OnceCell::new(),
            hierarchy: OnceCell::new(),
        }
    }

    /// Meaningless if there are no edges.
    pub fn bounds(&self) -> Rect {
        self.root.bounds
    }

    pub fn bytes(&self) -> usize {
        size_of::<Edge>() * self.edges.capacity()
            + self.node_bytes.get()
            + self.grid.get().map_or(0, |grid| grid.bytes())
            + self.hierarchy.get().map_or(0, Hierarchy::bytes)
    }

    /// Boundaries belong to the shape.
    #[inline]
    pub fn contains(&self, point: Coord) -> bool {
        match self.grid.get() {
            Some(grid) => grid.contains(point, || self.tree_contains(point)),
            None => self.contains_without_grid(point),
        }
    }

    fn contains_without_grid(&self, point: Coord) -> bool {
        if !self.bounds().intersects(&point) {
            return false;
        }
        let (count, tests) = (self.edges.len(), self.tests.get());
        self.tests.set(tests.saturating_add(1));
        if count <= LEAF_EDGES
            || (count < GRID_EDGES
                && count.saturating_mul(tests) < RAY_EDGES
                && self.root.split.get().is_none())
        {
            let outside = Coord { x: self.bounds().min().x - 1.0, ..point };
            return path_ends_inside(&[], outside, point, self.edges.iter().copied());
        }
        // By now the tests have cost more than a grid does.
        if count >= GRID_EDGES && tests >= count {
            self.grid.get_or_init(|| Box::new(Grid::new(&self.edges, self.bounds())));
        }
        self.tree_contains(point)
    }

    fn tree_contains(&self, point: Coord) -> bool {
        self.leaf(point).is_some_and(|(frame, leaf)| {
            if leaf.edges.is_empty() {
                return !leaf.corner_polygons.is_empty();
            }
            path_ends_inside(
                &leaf.corner_polygons,
                frame.corner(leaf.bounds),
                point,
                self.edges_of(leaf).copied(),
            )
        })
    }

    /// The polygons that contain `point` once it is perturbed.
    pub fn polygons_at(&self, point: Coord) -> Vec<PolygonId> {
        self.leaf(point)
            .map_or_else(Vec::new, |(frame, leaf)| self.polygons_in(frame, leaf, point).collect())
    }

    /// Whether the shape contains `rect`, if that lies in one leaf and clear of every edge.
    pub fn contains_if_clear(&self, rect: Rect) -> Option<bool> {
        let (frame, leaf) = self.leaf(rect.min())?;
        let is_clear = matches!(frame, Frame::Upright)
            && leaf.bounds.intersects(&rect.max())
            && !self.edges_of(leaf).any(|edge| edge.intersects_rect(rect));
        is_clear.then(|| self.polygons_in(frame, leaf, rect.min()).next().is_some())
    }

    pub fn intersects_rect(&self, rect: Rect) -> bool {
        self.any_near_rect(rect, &mut |i| self.edges[i].intersects_rect(rect))
    }

    pub fn intersects_edge(&self, edge: &Edge) -> bool {
        self.any_near_edge(edge, &mut |i| self.edges[i].intersects(edge))
    }

    /// The number of each edge that intersects `edge`, once, in ascending order.
    pub fn edges_intersecting(&self, edge: &Edge) -> Vec<u32> {
        let mut found = Vec::new();
        self.any_near_edge(edge, &mut |i| {
            found.extend(self.edges[i].intersects(edge).then_some(i as u32));
            false
        });
        distinct(found)
    }

    /// The number of each edge that intersects `rect`, once, in ascending order.
    pub fn edges_intersecting_rect(&self, rect: Rect) -> Vec<u32> {
        let mut found = Vec::new();
        self.any_near_rect(rect, &mut |i| {
            found.extend(self.edges[i].intersects_rect(rect).then_some(i as u32));
            false
        });
        distinct(found)
    }

    /// Shows `visitor` the edges that it can't rule out by their boxes, with the nearest first.
    #[inline]
    pub fn walk(&self, visitor: &mut impl Visitor) {
        self.hierarchy().walk(&self.edges, visitor);
    }

    pub fn has_polygons(&self) -> bool {
        self.hierarchy().has_polygons
    }

    #[inline]
    fn hierarchy(&self) -> &Hierarchy {
        self.hierarchy.get_or_init(|| Hierarchy::new(&self.edges))
    }

    pub fn any_near_rect(&self, rect: Rect, test: &mut impl FnMut(usize) -> bool) -> bool {
        let (frame, root) = self.top();
        let enter = |bounds| frame.may_intersect(bounds, rect);
        self.any_under(frame, root, &enter, test, &mut Steps::default())
    }

    fn any_near_edge(&self, edge: &Edge, test: &mut impl FnMut(usize) -> bool) -> bool {
        let (frame, root) = self.top();
        let edge = frame.edge(edge);
        let enter = |bounds| edge.intersects_rect(frame.reach(bounds));
        self.any_under(frame, root, &enter, test, &mut Steps::default())
    }

    /// Whether `test` passes for an edge of any leaf whose bounds pass `enter`.
    fn any_under(
        &self,
        frame: Frame,
        node: &Node,
        enter: &impl Fn(Rect) -> bool,
        test: &mut impl FnMut(usize) -> bool,
        steps: &mut Steps,
    ) -> bool {
        steps.count();
        if node.edges.is_empty() || !enter(node.bounds) {
            return false;
        }
        match self.visit(frame, node) {
            Some(split) => {
                split.parts.iter().any(|part| self.any_under(frame, part, enter, test, steps))
            }
            None => interrupt::checked(&*node.edges).any(|&i| test(i as usize)),
        }
    }

    /// Where a search starts.
    #[inline]
    fn top(&self) -> (Frame, &Node) {
        if self.root.visits.get() >= VISITS_BEFORE_SPLIT
            && let Some(turned) = self.turned.get_or_init(|| self.turn())
        {
            return (turned.frame, &turned.root);
        }
        (Frame::Upright, &self.root)
    }

    #[cold]
    fn turn(&self) -> Option<Box<Turned>> {
        let frame = Frame::along(&self.edges, self.root.bounds)?;
        let bounds = frame.reach(bounds_of(&self.edges, |end| frame.point(end))?);
        // The root has every edge, so it can place a corner that lies outside it.
        let polygons = self.polygons_in(Frame::Upright, &self.root, frame.corner(bounds));
        let numbers: Vec<_> = (0..self.edges.len() as u32).collect();
        let root = Node::new(bounds, numbers.into(), polygons.collect(), 0);
        self.node_bytes.set(self.node_bytes.get() + root.bytes());
        Some(Box::new(Turned { frame, root }))
    }

    #[inline]
    fn leaf(&self, position: Coord) -> Option<(Frame, &Node)> {
        let (frame, root) = self.top();
        let point = frame.point(position);
        let mut node = Some(root).filter(|root| root.bounds.intersects(&point))?;
        while let Some(Split { cut, parts }) = self.visit(frame, node) {
            node = &parts[cut.part_with(point, node.bounds.center())];
        }
        Some((frame, node))
    }

    fn edges_of<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a Edge> {
        interrupt::checked(&*node.edges).map(|&i| &self.edges[i as usize])
    }

    #[inline]
    fn polygons_in<'a>(
        &'a self,
        frame: Frame,
        node: &'a Node,
        point: Coord,
    ) -> impl Iterator<Item = PolygonId> {
        let corner = frame.corner(node.bounds);
        let crossed = self.edges_of(node).filter(move |edge| edge.separates(corner, point));
        polygons_after(&node.corner_polygons, crossed)
    }

    /// The node's parts, if it has any or has now been visited often enough to get them.
    #[inline]
    fn visit<'a>(&self, frame: Frame, node: &'a Node) -> Option<&'a Split> {
        if let Some(split) = node.split.get() {
            return Some(split);
        }
        if node.edges.len() <= LEAF_EDGES {
            return None;
        }
        interrupt::check();
        let visits = node.visits.replace(node.visits.get().saturating_add(1));
        let has_room = self.node_bytes.get() < TREE_BYTES_PER_EDGE * self.edges.len();
        (visits >= VISITS_BEFORE_SPLIT && node.depth < MAX_DEPTH && has_room)
            .then(|| node.split.get_or_init(|| self.split(frame, node)))
    }

    /// The tree changes only once all the parts are made, so an error leaves it as it was.
    #[cold]
    fn split(&self, frame: Frame, node: &Node) -> Split {
        let edges = self.edges_of(node).map(|edge| frame.edge(edge));
        let cut = Cut::choose(node.bounds, edges, node.edges.len());
        let depth = node.depth + if matches!(cut, Cut::Quarters) { 2 } else { 1 };
        let parts: Vec<_> = cut
            .parts(node.bounds)
            .map(|bounds| {
                let reach = frame.reach(bounds);
                let intersects =
                    |&i: &u32| frame.edge(&self.edges[i as usize]).intersects_rect(reach);
                let mut edges = interrupt::vec_with_room(node.edges.len());
                edges.extend(interrupt::checked(&*node.edges).copied().filter(intersects));
                edges.shrink_to_fit();
                let polygons: Vec<_> =
                    self.polygons_in(frame, node, frame.corner(bounds)).collect();
                Node::new(bounds, edges.into(), polygons, depth)
            })
            .collect();
        let bytes: usize = parts.iter().map(Node::bytes).sum();
        self.node_bytes.set(self.node_bytes.get() + bytes);
        Split { cut, parts: parts.into() }
    }
}

fn distinct(mut numbers: Vec<u32>) -> Vec<u32> {
    interrupt::sort_by(&mut numbers, Ord::cmp);
    numbers.dedup();
    numbers
}
