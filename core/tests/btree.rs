//! The leaf reader finds each visible row once, however the tree changes between two of its reads.
#![cfg(target_endian = "little")]

mod common;
mod simulated_tree;

use std::cell::Cell;

use geoprefix_core::region::geodesy::{Origin, distance};
use geoprefix_core::region::{Circle, Intersection};
use geoprefix_core::search::btree::{Block, Damage, Leaf, LeafSource, Pages, Reader, Reuse};
use geoprefix_core::search::{Entry, Nearest, Sweep};
use geoprefix_core::{Key, Region, interrupt};
use proptest::prelude::*;
use simulated_tree::bytes::{self, is_marked_dead};
use simulated_tree::damage::File;
use simulated_tree::tenants::{Leading, NULL, TENANTS, Tenants};
use simulated_tree::{Tree, grid, is_visible};

const EVERYWHERE: Intersection = Intersection(Vec::new());

thread_local! {
    static IS_LOCKED: Cell<bool> = const { Cell::new(false) };
    static CHECKS: Cell<usize> = const { Cell::new(0) };
}

/// The moment between two reads.
#[derive(Clone, Copy)]
struct Gap {
    last: Block,
    next: Block,
    reads: usize,
}

/// What other transactions do in a gap. It says whether they changed the tree.
type Change<'a> = &'a dyn Fn(&mut Tree, Gap) -> bool;

struct Host<'a> {
    tree: Tree,
    tenants: Tenants,
    change: Change<'a>,
    changes: usize,
    last: Block,
    reads: usize,
}

impl<'a> Host<'a> {
    fn new(change: Change<'a>) -> Self {
        Self::with(change, Leading::Nothing, &[])
    }

    fn with(change: Change<'a>, leading: Leading, tenants: &[u8]) -> Self {
        interrupt::set_check(|| {
            assert!(!IS_LOCKED.get(), "an interrupt check under a lock");
            CHECKS.set(CHECKS.get() + 1);
        });
        let tenants = Tenants::new(leading, tenants);
        Self { tree: Tree::sample(leading), tenants, change, changes: 0, last: 1, reads: 0 }
    }

    fn sweep(&mut self, reader: &mut Reader, region: &dyn Region) -> Vec<Entry> {
        let (mut sweep, mut found) = (Sweep::default(), Vec::new());
        let (source, mut leaves) = (&mut LeafSource { reader, pages: self }, 0);
        sweep.start(region, source);
        while sweep.next_run(source, region, &mut found) {
            leaves += 1;
            assert!(leaves < 10_000, "the sweep doesn't end");
        }
        found.retain(|entry| is_visible(entry.row().block));
        assert!(self.tenants.all.len() > 1 || found.is_sorted_by_key(|entry| entry.key));
        found
    }

    fn nearest(&mut self, reader: &mut Reader, center: Key, region: &dyn Region) -> Vec<Entry> {
        let source = &mut LeafSource { reader, pages: self };
        let mut search = Nearest::new(Box::new(Origin::new(center)), 1 << 20, region, source);
        let all = std::iter::from_fn(|| search.next(region, source));
        let found: Vec<_> = all.filter(|entry| is_visible(entry.row().block)).collect();
        assert!(found.iter().map(|entry| distance(center, entry.key)).is_sorted());
        found
    }

    /// The visible rows in a region, from a look at every leaf.
    fn expected(&self, region: &dyn Region) -> Vec<u32> {
        let leaves = self.tree.nodes.iter().filter(|node| node.level == 0);
        let all = leaves.flat_map(|leaf| &leaf.items).map(|item| item.position);
        let matches = all.filter(|at| is_visible(at.row) && !at.is_null && region.contains(at.key));
        let matches = matches.filter(|at| self.tenants.all.contains(&at.tenant));
        let mut rows: Vec<_> = matches.map(|at| at.row).collect();
        rows.sort();
        rows
    }
}

impl Pages for Host<'_> {
    type Group = Tenants;

    fn group(&self) -> &Tenants {
        &self.tenants
    }

    fn first_group(&mut self) -> bool {
        self.tenants.first()
    }

    fn next_group(&mut self) -> bool {
        self.tenants.advance()
    }

    fn read<T>(&mut self, block: Block, look: impl FnOnce(&[u8], &Tenants) -> T) -> T {
        let gap = Gap { last: self.last, next: block, reads: self.reads };
        // Otherwise the tree could grow as fast as it is read.
        if self.changes < 150 {
            self.changes += usize::from((self.change)(&mut self.tree, gap));
        }
        (self.last, self.reads) = (block, self.reads + 1);
        IS_LOCKED.set(true);
        let result = look(&bytes::page(self.tree.leading, self.tree.node(block)), &self.tenants);
        IS_LOCKED.set(false);
        result
    }

    fn read_root<T>(&mut self, look: impl FnOnce(Block, &[u8], &Tenants) -> T) -> Option<T> {
        let root = self.tree.root;
        Some(self.read(root, |page, tenants| look(root, page, tenants)))
    }

    fn finish(&mut self, _: &Leaf, _: &mut Vec<Entry>, _: usize) {
        assert!(!IS_LOCKED.get(), "the caller's code runs under a lock");
    }

    fn damaged(&self, block: Block, Damage(cause): Damage) -> ! {
        panic!("block {block} is sound, but: {cause}")
    }
}

fn rows(entries: Vec<Entry>) -> Vec<u32> {
    let mut rows: Vec<_> = entries.iter().map(|entry| entry.row().block).collect();
    rows.sort();
    rows
}

fn circle(center: Key, meters: f64) -> Circle {
    Circle::new(center, meters).unwrap()
}

/// Runs series of searches, each with one reader as a join does. Returns the number of changes.
fn check(change: Change) -> usize {
    let mut changes = 0;
    // Tenants 1 and 3 have no rows.
    let searches: [(Reuse, Leading, &[u8]); 6] = [
        (Reuse::Never, Leading::Nothing, &[]),
        (Reuse::Keep(1), Leading::Nothing, &[]),
        (Reuse::Keep(16), Leading::Nothing, &[]),
        (Reuse::Never, Leading::Text, &[4]),
        (Reuse::Keep(16), Leading::Integer, &[1, 2, 3, 4, NULL]),
        (Reuse::Keep(4), Leading::Text, &[NULL, 2]),
    ];
    for (reuse, leading, tenants) in searches {
        for (meters, step) in [(0.0, 1), (2500.0, 37), (f64::INFINITY, 60)] {
            for is_nearest in [false, true] {
                let mut host = Host::with(change, leading, tenants);
                let mut reader = Reader::new(reuse, false);
                let forward: Vec<_> = grid().step_by(step).collect();
                for &center in forward.iter().chain(forward.iter().rev()) {
                    let region = circle(center, meters);
                    let expected = host.expected(&region);
                    let found = if is_nearest {
                        host.nearest(&mut reader, center, &region)
                    } else {
                        host.sweep(&mut reader, &region)
                    };
                    assert_eq!(rows(found), expected, "{meters} m round {center}");
                }
                changes += host.changes;
            }
        }
    }
    changes
}

/// Deletes a leaf, and adds rows with its first key until the page to its right has split.
fn delete_and_refill(tree: &mut Tree, block: Block) -> bool {
    let Some(first) = tree.node(block).items.first().map(|item| item.position) else {
        return false;
    };
    let is_deleted = !first.is_null && tree.delete(block);
    if is_deleted {
        (0..12).for_each(|_| tree.insert(first.tenant, Some(first.key)));
    }
    is_deleted
}

#[test]
fn equal_keys_posting_lists_and_every_kind_of_pivot() {
    let tree = Tree::sample(Leading::Text);
    let high_keys = || tree.nodes.iter().filter_map(|node| node.right).map(|high| high.position);
    assert!(high_keys().any(|at| !at.has_key));
    assert!(tree.node(tree.root).level >= 2);
    assert!(high_keys().any(|at| at.is_null));
    assert!(high_keys().any(|at| at.row == 0));
    assert!(high_keys().any(|at| at.row > 0 && !at.is_null));
    check(&|_, _| false);
}

#[test]
fn a_page_splits_after_its_link_was_read() {
    assert!(check(&|tree, gap| gap.reads % 4 != 3 && tree.split(gap.next)) > 100);
}

#[test]
fn a_page_splits_after_it_was_read() {
    let change = |tree: &mut Tree, gap: Gap| {
        tree.finish_splits();
        tree.split(gap.last)
    };
    assert!(check(&change) > 100);
}

#[test]
fn a_link_leads_to_a_half_dead_leaf() {
    assert!(check(&|tree, gap| tree.make_half_dead(gap.next)) > 100);
}

#[test]
fn a_link_leads_to_a_deleted_leaf() {
    assert!(check(&|tree, gap| tree.delete(gap.next)) > 100);
}

#[test]
fn the_keys_of_a_deleted_leaf_move_right() {
    assert!(check(&|tree, gap| delete_and_refill(tree, gap.last)) > 100);
    assert!(check(&|tree, gap| delete_and_refill(tree, gap.next)) > 100);
}

#[test]
fn entries_marked_dead_are_skipped_only_on_request() {
    let mut host = Host::new(&|_, _| false);
    let all = host.expected(&EVERYWHERE);
    let unmarked: Vec<_> = all.iter().copied().filter(|&row| !is_marked_dead(row)).collect();
    assert!(unmarked.len() < all.len());
    for (skips_dead, expected) in [(false, all), (true, unmarked)] {
        let reader = &mut Reader::new(Reuse::Keep(1), skips_dead);
        assert_eq!(rows(host.sweep(reader, &EVERYWHERE)), expected);
        assert_eq!(rows(host.nearest(reader, Key::MIN, &EVERYWHERE)), expected);
    }
}

#[test]
fn a_repeated_search_uses_the_copy_or_else_the_parent() {
    let region = circle(grid().nth(1).unwrap(), 0.0);
    for (reuse, reads) in [(Reuse::Keep(1), 0), (Reuse::Never, 2)] {
        let (mut host, mut reader) = (Host::new(&|_, _| false), Reader::new(reuse, false));
        let first = host.sweep(&mut reader, &region);
        assert!(host.reads > 2 && !first.is_empty());
        host.reads = 0;
        assert_eq!(host.sweep(&mut reader, &region), first);
        assert_eq!(host.reads, reads);
    }
}

#[test]
fn every_read_can_be_cancelled() {
    let change = |_: &mut Tree, _| {
        assert!(CHECKS.replace(0) > 0);
        false
    };
    let mut host = Host::new(&change);
    host.sweep(&mut Reader::new(Reuse::Never, false), &EVERYWHERE);
    assert!(host.reads > 50);
}

#[test]
fn a_loop_of_right_links_is_reported() {
    for leading in Leading::ALL {
        assert_eq!(File::new(&Tree::sample(leading)).search(), []);
    }
    for length in 0..6 {
        let mut tree = Tree::sample(Leading::Nothing);
        let last = (0..length).fold(1, |block, _| tree.node(block).right.unwrap().child);
        tree.nodes[last as usize].right.as_mut().unwrap().child = 1;
        assert_eq!(File::new(&tree).search()[0], Damage("its right links form a loop"));
    }
}

#[test]
fn a_downlink_that_leads_up_is_reported() {
    let mut tree = Tree::sample(Leading::Nothing);
    let root = tree.root;
    tree.nodes[root as usize].items[0].child = root;
    assert_eq!(File::new(&tree).search()[0], Damage("it is on the wrong level"));
}

/// Aims at the header and the line pointers, and at the tuples and the trailer.
fn edit() -> impl Strategy<Value = [u8; 4]> {
    let offset = prop_oneof![12..60u16, 400..624u16, 628..638u16];
    let value = prop_oneof![any::<u8>(), Just(0), Just(255)];
    (any::<u8>(), offset, value)
        .prop_map(|(page, offset, value)| [page, offset as u8, (offset >> 8) as u8, value])
}

proptest! {
    #![proptest_config(common::config())]

    #[test]
    fn a_search_of_damaged_pages_ends(edits in prop::collection::vec(edit(), 1..30)) {
        File::edited(edits.as_flattened()).search();
    }

    #[test]
    fn any_mixture_of_changes(
        steps in prop::collection::vec((0..8, any::<bool>()), 1..40),
        searches in prop::collection::vec((0..128usize, 0.0..6000.0, any::<bool>()), 1..6),
        reuse in prop_oneof![Just(0), Just(1), Just(16usize)],
        leading in prop::sample::select(&Leading::ALL[..]),
        tenants in prop::sample::subsequence(&TENANTS[..], 1..=3),
    ) {
        let change = |tree: &mut Tree, gap: Gap| {
            let (step, is_ahead) = steps[gap.reads % steps.len()];
            let block = if is_ahead { gap.next } else { gap.last };
            match step {
                0 | 1 => tree.split(block),
                2 => tree.make_half_dead(block),
                3 => tree.delete(block),
                4 | 5 => delete_and_refill(tree, block),
                _ => false,
            }
        };
        let reuse = if reuse == 0 { Reuse::Never } else { Reuse::Keep(reuse) };
        let (mut host, mut reader) = (Host::with(&change, leading, &tenants), Reader::new(reuse, false));
        for (point, meters, is_nearest) in searches {
            let center = grid().nth(point).unwrap();
            let region = circle(center, meters);
            let expected = host.expected(&region);
            let found = if is_nearest {
                host.nearest(&mut reader, center, &region)
            } else {
                host.sweep(&mut reader, &region)
            };
            prop_assert_eq!(rows(found), expected);
        }
    }
}
