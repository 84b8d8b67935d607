//! A packed R-tree: a tree of bounding boxes that is built once and never changed.
//!
//! The items are halved until a few are left, so the tree is balanced, and each node stands for a
//! slice of them. It indexes the members of a union, a shape's edges, and the planner's samples.
//!
//! ```
//! use geoprefix_core::Rect;
//! use geoprefix_core::packed_tree::PackedTree;
//!
//! let square = |n: u32| Rect { west: 10 * n, south: 0, east: 10 * n + 5, north: 5 };
//! let tree = PackedTree::of_rects((0..100).map(|n| (square(n), n)).collect());
//! let is_near = |bounds: &Rect| bounds.intersection(square(42)).is_some();
//! let mut found = Vec::new();
//! tree.search(is_near, |(bounds, n)| found.extend(is_near(bounds).then_some(*n)));
//! assert_eq!(found, [42]);
//! ```

use crate::Rect;
use crate::curve::rect::bounds;
use crate::interrupt::{self, Steps};

/// What a tree can index.
pub trait Item {
    /// What a node knows about the items under it.
    type Bounds: Copy;
    /// The most items in a leaf.
    const PER_LEAF: usize = 4;

    fn bounds(&self) -> Self::Bounds;
    fn union(a: Self::Bounds, b: Self::Bounds) -> Self::Bounds;
}

impl<T> Item for (Rect, T) {
    type Bounds = Rect;

    fn bounds(&self) -> Rect {
        self.0
    }

    fn union(a: Rect, b: Rect) -> Rect {
        a.hull(b)
    }
}

/// A search by branch and bound, with its best answer so far.
pub trait Visitor<T: Item> {
    /// A lower bound on what the items under a node can give.
    fn bound(&mut self, bounds: &T::Bounds) -> f64;
    /// Nodes whose bound is above this are skipped. It may fall during the search.
    fn limit(&self) -> f64;
    fn visit(&mut self, item: &T);
}

pub struct PackedTree<T: Item> {
    items: Vec<T>,
    /// Each node comes straight after its second child, so the root is last.
    nodes: Vec<Node<T::Bounds>>,
}

struct Node<B> {
    bounds: B,
    first_child: usize,
}

/// A node's number, and the items under it.
type Subtree<'a, T> = (usize, &'a [T]);

impl<T> PackedTree<(Rect, T)> {
    /// Packs rectangles by their centres. Each carries a value.
    pub fn of_rects(items: Vec<(Rect, T)>) -> Self {
        Self::new(items, |(rect, _)| {
            let x = f64::from(rect.west.midpoint(rect.east));
            let y = f64::from(rect.south.midpoint(rect.north));
            geo_types::Rect::new((x, y), (x, y))
        })
    }
}

impl<T: Item> PackedTree<T> {
    /// `place` says where an item lies on a plane. Each node's items are divided at their median,
    /// across the longer side of the box that they take up.
    pub fn new(items: Vec<T>, place: impl Fn(&T) -> geo_types::Rect) -> Self {
        let mut steps = Steps::default();
        Self::pack(items, |items| {
            let corners = interrupt::checked(&*items).map(&place).flat_map(|r| [r.min(), r.max()]);
            let all = bounds(corners);
            let is_wide = all.is_some_and(|all| all.width() > all.height());
            let along = |item: &T| if is_wide { place(item).min().x } else { place(item).min().y };
            items.select_nth_unstable_by(items.len() / 2, |a, b| {
                steps.count();
                along(a).total_cmp(&along(b))
            });
        })
    }

    /// For items that are sorted along a space-filling curve, so that neighbours are together.
    pub fn in_order(items: Vec<T>) -> Self {
        Self::pack(items, |_| {})
    }

    fn pack(mut items: Vec<T>, mut divide: impl FnMut(&mut [T])) -> Self {
        // Halving leaves no leaf less than half full.
        let mut nodes = interrupt::vec_with_room(2 * items.len().div_ceil(T::PER_LEAF.div_ceil(2)));
        if !items.is_empty() {
            items.shrink_to_fit();
            Self::add(&mut items, &mut nodes, &mut divide);
        }
        Self { items, nodes }
    }

    /// Adds the nodes over `items`, and returns their bounds.
    fn add(
        items: &mut [T],
        nodes: &mut Vec<Node<T::Bounds>>,
        divide: &mut impl FnMut(&mut [T]),
    ) -> T::Bounds {
        let (bounds, first_child) = if items.len() <= T::PER_LEAF {
            (items.iter().map(T::bounds).reduce(T::union).expect("a leaf has an item"), 0)
        } else {
            divide(items);
            let (first, second) = items.split_at_mut(items.len() / 2);
            let (first, first_child) = (Self::add(first, nodes, divide), nodes.len() - 1);
            (T::union(first, Self::add(second, nodes, divide)), first_child)
        };
        nodes.push(Node { bounds, first_child });
        bounds
    }

    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// The memory that it has allocated.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.items[..]) + size_of::<Node<T::Bounds>>() * self.nodes.capacity()
    }

    /// Visits the items of each leaf for which `enter` passes, as it did for all the nodes above.
    pub fn search(&self, mut enter: impl FnMut(&T::Bounds) -> bool, mut visit: impl FnMut(&T)) {
        if let Some(root) =
            self.nodes.len().checked_sub(1).filter(|&root| enter(&self.nodes[root].bounds))
        {
            self.search_under((root, &self.items), &mut enter, &mut visit, &mut Steps::default());
        }
    }

    fn search_under(
        &self,
        subtree: Subtree<T>,
        enter: &mut impl FnMut(&T::Bounds) -> bool,
        visit: &mut impl FnMut(&T),
        steps: &mut Steps,
    ) {
        let Some([first, second]) = self.children(subtree) else {
            for item in subtree.1 {
                steps.count();
                visit(item);
            }
            return;
        };
        steps.count();
        if enter(&self.nodes[first.0].bounds) {
            self.search_under(first, enter, visit, steps);
        }
        if enter(&self.nodes[second.0].bounds) {
            self.search_under(second, enter, visit, steps);
        }
    }

    /// Goes first into the child with the lower bound, which often rules out the other.
    #[inline]
    pub fn nearest_first(&self, visitor: &mut impl Visitor<T>) {
        if self.nodes.last().is_some_and(|root| visitor.bound(&root.bounds) <= visitor.limit()) {
            self.nearest_under((self.nodes.len() - 1, &self.items), visitor, &mut Steps::default());
        }
    }

    fn nearest_under(&self, subtree: Subtree<T>, visitor: &mut impl Visitor<T>, steps: &mut Steps) {
        steps.count();
        let Some([a, b]) = self.children(subtree) else {
            return subtree.1.iter().for_each(|item| visitor.visit(item));
        };
        let a = (a, visitor.bound(&self.nodes[a.0].bounds));
        let b = (b, visitor.bound(&self.nodes[b.0].bounds));
        let (near, far) = if a.1 <= b.1 { (a, b) } else { (b, a) };
        if near.1 <= visitor.limit() {
            self.nearest_under(near.0, visitor, steps);
        }
        if far.1 <= visitor.limit() {
            self.nearest_under(far.0, visitor, steps);
        }
    }

    /// `None` for a leaf.
    #[inline]
    fn children<'a>(&self, (node, items): Subtree<'a, T>) -> Option<[Subtree<'a, T>; 2]> {
        let (first, second) = items.split_at(items.len() / 2);
        (items.len() > T::PER_LEAF)
            .then(|| [(self.nodes[node].first_child, first), (node - 1, second)])
    }
}
