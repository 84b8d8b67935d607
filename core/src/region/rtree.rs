//! A packed R-tree of rectangles, which finds the members of a union that lie near a search.
//!
//! It is built once, by halving the entries at their median along the axis on which they are most
//! spread. So it is balanced and needs no pointers: node `n` has the children `2n + 1` and `2n + 2`.

use crate::Rect;
use crate::interrupt::{self, Steps};

const LEAF_ENTRIES: usize = 4;

pub(super) struct Entry {
    pub bounds: Rect,
    pub member: usize,
}

pub(super) struct RTree {
    entries: Vec<Entry>,
    /// The bounds of each node.
    nodes: Vec<Rect>,
}

/// One question to the tree, with the answer so far.
pub(super) trait Search {
    /// Whether anything within `bounds` is still worth looking at.
    fn enter(&mut self, bounds: Rect) -> bool;

    /// Called for each member whose bounds were entered.
    fn visit(&mut self, member: usize);
}

impl RTree {
    pub fn new(mut entries: Vec<Entry>) -> Self {
        let leaves = entries.len().div_ceil(LEAF_ENTRIES).next_power_of_two();
        let mut nodes: Vec<_> = std::iter::repeat_n(Rect::WORLD, 2 * leaves - 1).collect();
        pack(&mut entries, 0, &mut nodes, &mut Steps::default());
        Self { entries, nodes }
    }

    pub fn search(&self, search: &mut impl Search) {
        self.search_under(0, &self.entries, search, &mut Steps::default());
    }

    fn search_under(
        &self,
        node: usize,
        entries: &[Entry],
        search: &mut impl Search,
        steps: &mut Steps,
    ) {
        if entries.is_empty() || !search.enter(self.nodes[node]) {
            return;
        }
        if entries.len() <= LEAF_ENTRIES {
            for entry in entries {
                steps.count();
                if search.enter(entry.bounds) {
                    search.visit(entry.member);
                }
            }
        } else {
            steps.count();
            let (first, second) = entries.split_at(entries.len() / 2);
            self.search_under(2 * node + 1, first, search, steps);
            self.search_under(2 * node + 2, second, search, steps);
        }
    }
}

/// The middle of `rect`, as a rectangle of one key.
fn center(rect: Rect) -> Rect {
    let (x, y) = (rect.west.midpoint(rect.east), rect.south.midpoint(rect.north));
    Rect { west: x, south: y, east: x, north: y }
}

/// Orders the entries under `node`, and fills in its bounds and those of its descendants.
fn pack(entries: &mut [Entry], node: usize, nodes: &mut [Rect], steps: &mut Steps) {
    if entries.len() <= LEAF_ENTRIES {
        let bounds = entries.iter().map(|entry| entry.bounds).reduce(Rect::hull);
        nodes[node] = bounds.unwrap_or(Rect::WORLD);
        return;
    }
    let centers = interrupt::checked(&*entries).map(|entry| center(entry.bounds));
    let spread = centers.reduce(Rect::hull).expect("there are entries");
    let is_wide = spread.east - spread.west > spread.north - spread.south;
    let middle = entries.len() / 2;
    entries.select_nth_unstable_by_key(middle, |entry| {
        steps.count();
        let center = center(entry.bounds);
        if is_wide { center.west } else { center.south }
    });
    let (first, second) = entries.split_at_mut(middle);
    pack(first, 2 * node + 1, nodes, steps);
    pack(second, 2 * node + 2, nodes, steps);
    nodes[node] = nodes[2 * node + 1].hull(nodes[2 * node + 2]);
}
