//! Searches a tree whose pages have been overwritten. The fuzzer shares this with the tests.

use std::panic::{self, AssertUnwindSafe};
use std::sync::LazyLock;

use geoprefix_core::region::geodesy::Origin;
use geoprefix_core::region::{Circle, Intersection};
use geoprefix_core::search::btree::{
    Block, ColumnLayout, Damage, LeafSource, Pages, Reader, Reuse, split_columns,
};
use geoprefix_core::search::{Nearest, Sweep};
use geoprefix_core::{Key, Region};

use super::tenants::{Leading, TENANTS, Tenants};
use super::{Tree, bytes, grid};

/// A sound tree takes a few hundred.
const MOST_READS: usize = 200_000;
const COLUMNS: [ColumnLayout; 3] = [
    ColumnLayout::Fixed { length: 8, alignment: 8 },
    ColumnLayout::Varlena { alignment: 4 },
    ColumnLayout::CString,
];

#[derive(Clone)]
pub struct File {
    pub pages: Vec<Vec<u8>>,
    root: Block,
    tenants: Tenants,
    reads: usize,
}

impl Pages for File {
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
        self.reads += 1;
        assert!(self.reads < MOST_READS, "the search doesn't end");
        assert_ne!(block, Block::MAX, "that would add a page to the index");
        match self.pages.get(block as usize) {
            Some(page) => look(page, &self.tenants),
            None => self.damaged(block, Damage("it is past the end")),
        }
    }

    fn read_root<T>(&mut self, look: impl FnOnce(Block, &[u8], &Tenants) -> T) -> Option<T> {
        let root = self.root;
        Some(self.read(root, |page, tenants| look(root, page, tenants)))
    }

    fn damaged(&self, _: Block, damage: Damage) -> ! {
        panic::resume_unwind(Box::new(damage))
    }
}

impl File {
    pub fn new(tree: &Tree) -> Self {
        let pages = tree.nodes.iter().map(|node| bytes::page(tree.leading, node)).collect();
        Self { pages, root: tree.root, tenants: Tenants::new(tree.leading, &TENANTS), reads: 0 }
    }

    /// A sample tree, with a byte changed for every four of `edits`: a page, an offset, a value. Their
    /// number chooses what comes before the key.
    pub fn edited(edits: &[u8]) -> Self {
        static SOUND: LazyLock<[File; 3]> =
            LazyLock::new(|| Leading::ALL.map(|leading| File::new(&Tree::sample(leading))));
        let mut file = SOUND[edits.len() / 4 % SOUND.len()].clone();
        for &[page, low, high, value] in edits.as_chunks().0 {
            let offset = usize::from(u16::from_le_bytes([low, high])) % bytes::PAGE_BYTES;
            let page = usize::from(page) % file.pages.len();
            file.pages[page][offset] = value;
        }
        file
    }

    /// Runs each kind of search, and returns the damage that each reported.
    ///
    /// # Panics
    /// If the reader does, or doesn't stop.
    pub fn search(mut self) -> Vec<Damage> {
        let center = grid().nth(50).expect("the grid is larger");
        let circle = Circle::new(center, 5000.0).expect("the radius is valid");
        let regions: [&dyn Region; 2] = [&Intersection(Vec::new()), &circle];
        let mut reports = Vec::new();
        let mut run = |search: &dyn Fn(&mut Self)| {
            if let Err(cause) = panic::catch_unwind(AssertUnwindSafe(|| search(&mut self))) {
                reports.push(*cause.downcast().unwrap_or_else(|other| panic::resume_unwind(other)));
            }
        };
        for region in regions {
            run(&|file| file.sweep(region, Reuse::Never));
            run(&|file| file.sweep(region, Reuse::Keep(1)));
        }
        run(&|file| file.nearest(center, &circle));
        reports
    }

    fn sweep(&mut self, region: &dyn Region, reuse: Reuse) {
        let source = &mut LeafSource { reader: &mut Reader::new(reuse, true), pages: self };
        let (mut sweep, mut found) = (Sweep::default(), Vec::new());
        sweep.start(region, source);
        while sweep.next_run(source, region, &mut found) {
            for entry in found.drain(..) {
                // A posting list has no second column, so an error is not always damage.
                let _ = split_columns(
                    source.reader.leaf().bytes(),
                    entry.offset(),
                    &COLUMNS,
                    |i, value| {
                        assert!(value.is_none_or(|v| v.len() == 8 || (i > 0 && !v.is_empty())));
                    },
                );
            }
        }
    }

    fn nearest(&mut self, center: Key, region: &dyn Region) {
        let source =
            &mut LeafSource { reader: &mut Reader::new(Reuse::Keep(4), true), pages: self };
        let mut search = Nearest::new(Box::new(Origin::new(center)), 1 << 20, region, source);
        while search.next(region, source).is_some() {}
    }
}
