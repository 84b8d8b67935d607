//! A small B-tree that changes by PostgreSQL's own steps, any of which can fall between two reads.

pub mod bytes;
pub mod damage;
pub mod tenants;

use geoprefix_core::Key;
use geoprefix_core::search::btree::Block;
use tenants::{Leading, TENANTS};

const PAGE_CAPACITY: usize = 8;
/// Rows up to this number were there from the start.
const OLD_ROWS: u32 = 420;

/// What entries and pivots are sorted by. A pivot whose row has been truncated has row 0.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub tenant: u8,
    /// False for a pivot whose key has been truncated too.
    pub has_key: bool,
    pub is_null: bool,
    pub key: Key,
    pub row: u32,
}

impl Position {
    fn before(tenant: u8) -> Self {
        Self { tenant, has_key: false, is_null: false, key: Key::MIN, row: 0 }
    }
}

#[derive(Clone, Copy)]
pub struct Item {
    pub position: Position,
    pub child: Block,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Live,
    HalfDead,
    Deleted,
}

#[derive(Clone, Default)]
pub struct Node {
    pub level: u32,
    pub state: State,
    pub items: Vec<Item>,
    /// The high key and the right link.
    pub right: Option<Item>,
}

#[derive(Clone)]
pub struct Tree {
    pub leading: Leading,
    /// By block. The first stands for the metapage.
    pub nodes: Vec<Node>,
    pub root: Block,
    /// The pages that have split, and whose parents have not been told.
    unfinished: Vec<(u32, Item)>,
    rows: u32,
}

/// Whether the reader's snapshot sees a row. Stretches of several leaves were deleted before it.
pub fn is_visible(row: u32) -> bool {
    row <= OLD_ROWS && row % 70 < 40
}

/// The 128 points of a grid, about a kilometre apart, in key order.
pub fn grid() -> impl Iterator<Item = Key> + Clone {
    (0..128).map(|i| Key(Key::from_steps(1 << 31, 1 << 31).0 + (i << 34)))
}

impl Tree {
    /// Each tenant has keys with one row, keys with enough to span leaves, and then NULLs.
    pub fn sample(leading: Leading) -> Self {
        let nodes = vec![Node::default(); 2];
        let mut tree = Self { leading, nodes, root: 1, unfinished: Vec::new(), rows: 0 };
        let tenants: &[u8] = if leading == Leading::Nothing { &[0] } else { &TENANTS };
        for &tenant in tenants {
            let copies = [1, 1, 2, 1, 1, 14, 1, 3].into_iter().cycle();
            let places = grid().step_by(tenants.len());
            let keys = places.zip(copies).flat_map(|(key, copies)| vec![Some(key); copies]);
            for key in keys.chain(std::iter::repeat(None)).take(OLD_ROWS as usize / tenants.len()) {
                tree.insert(tenant, key);
                tree.finish_splits();
            }
        }
        tree
    }

    pub fn node(&self, block: Block) -> &Node {
        &self.nodes[block as usize]
    }

    /// The page of a level where a position belongs.
    fn find(&self, level: u32, position: Position) -> Block {
        let mut block = self.root;
        loop {
            let node = self.node(block);
            block = match node.right {
                Some(high) if node.state != State::Live || high.position <= position => high.child,
                _ if node.level == level => return block,
                _ => node.items[node.items[1..].partition_point(|i| i.position <= position)].child,
            };
        }
    }

    /// Adds a row. If its leaf splits, the parent is not told yet.
    pub fn insert(&mut self, tenant: u8, key: Option<Key>) {
        self.rows += 1;
        let (is_null, key) = (key.is_none(), key.unwrap_or(Key::MIN));
        let position = Position { tenant, has_key: true, is_null, key, row: self.rows };
        self.add(0, Item { position, child: 0 });
    }

    fn add(&mut self, level: u32, item: Item) {
        let block = self.find(level, item.position);
        let items = &mut self.nodes[block as usize].items;
        items.insert(items.partition_point(|other| other.position <= item.position), item);
        if items.len() > PAGE_CAPACITY {
            self.split(block);
        }
    }

    /// The first half of a split: the new page can be reached only by a right link.
    pub fn split(&mut self, block: Block) -> bool {
        let child = self.nodes.len() as Block;
        let left = &mut self.nodes[block as usize];
        if left.items.len() < 2 {
            return false;
        }
        let (level, items) = (left.level, left.items.split_off(left.items.len() / 2));
        let first = items[0].position;
        let truncated = [Position::before(first.tenant), Position { row: 0, ..first }];
        let separates = |at: &Position| level == 0 && left.items.iter().all(|i| i.position < *at);
        let position = truncated.into_iter().find(separates).unwrap_or(first);
        let link = Item { position, child };
        let right = left.right.replace(link);
        self.nodes.push(Node { level, items, right, state: State::Live });
        if block == self.root {
            let items = vec![Item { position: Position::before(0), child: block }, link];
            self.nodes.push(Node { level: level + 1, items, ..Node::default() });
            self.root = child + 1;
        } else {
            self.unfinished.push((level + 1, link));
        }
        true
    }

    pub fn finish_splits(&mut self) {
        while let Some((level, link)) = self.unfinished.pop() {
            self.add(level, link);
        }
    }

    /// The first half of deleting a leaf that has no visible row: its downlink goes, and its keys
    /// pass to its right sibling. A parent's last child is never deleted.
    pub fn make_half_dead(&mut self, block: Block) -> bool {
        self.finish_splits();
        let node = self.node(block);
        if node.level > 0 || node.items.iter().any(|item| is_visible(item.position.row)) {
            return false;
        }
        let found = self.nodes.iter_mut().filter(|node| node.level == 1).find_map(|parent| {
            let at = parent.items.windows(2).position(|pair| pair[0].child == block)?;
            Some((parent, at))
        });
        let Some((parent, at)) = found else { return false };
        parent.items[at].child = parent.items.remove(at + 1).child;
        let node = &mut self.nodes[block as usize];
        node.items.clear();
        node.state = State::HalfDead;
        true
    }

    /// Both halves. The leaf keeps its right link, but no page of the tree leads to it.
    pub fn delete(&mut self, block: Block) -> bool {
        if self.node(block).state != State::HalfDead && !self.make_half_dead(block) {
            return false;
        }
        self.nodes[block as usize].state = State::Deleted;
        let next = self.node(block).right.expect("it was not a last child").child;
        let in_tree = self.nodes.iter_mut().filter(|node| node.state != State::Deleted);
        for link in in_tree.filter_map(|node| node.right.as_mut()).filter(|l| l.child == block) {
            link.child = next;
        }
        true
    }
}
