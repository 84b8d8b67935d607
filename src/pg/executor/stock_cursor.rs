//! The stock cursor: PostgreSQL's own index scan, as a [`Source`] of entries.
//!
//! It is slower than the leaf reader, but reads any B-tree, in either direction and at any level of
//! isolation. It also finds the entries whose key is NULL, and marks dead entries.

use std::ops::Range;

use geoprefix_core::search::btree::Pages;
use geoprefix_core::search::{Entry, Run, Source};
use geoprefix_core::{Key, KeyRange};
use pgrx::pg_sys::{self, ScanKeyData};

use super::btree::BTree;
use super::column_test::{comparison_key, null_key};
use super::index_scan::IndexScan;
use super::rows::Rows;
use crate::pg::error::{check_for_interrupts, intact};
use crate::pg::planner::Direction;

/// A run ends at either limit. An entry's offset has 16 bits, and an entry has under 8 kB.
const RUN_ENTRIES: usize = 64;
const RUN_BYTES: usize = 56_000;

pub struct StockCursor {
    scan: IndexScan,
    /// The tests for a range's two ends. They are looked up when first needed, which beside the leaf
    /// reader is seldom.
    ends: Option<[ScanKeyData; 2]>,
    keys: Vec<ScanKeyData>,
    direction: Direction,
    /// The keys descend as it reads, so it gives them with every bit flipped until they are finished.
    /// The region must then be a [`Mirror`](geoprefix_core::region::Mirror).
    pub is_mirrored: bool,
    /// It reads the entries whose key is NULL, and gives each the lowest key.
    pub reads_nulls: bool,
    keeps_columns: bool,
    /// The last key of the range that is being read, or `None` once that has run out.
    open_until: Option<Key>,
    run: Copies,
    pub descents: u64,
}

/// The entries last read.
#[derive(Default)]
pub struct Copies {
    entries: Vec<Entry>,
    /// Each one's whole tuple, if its other columns are needed.
    bytes: Vec<u8>,
    high_key: Option<Key>,
}

/// The cursor together with the B-tree that it was made for.
pub struct StockSource<'a, 'q> {
    cursor: &'a mut StockCursor,
    btree: &'a mut BTree<'q>,
}

impl StockCursor {
    /// With no `direction` in the index's own order, keys ascend.
    pub fn new(btree: &BTree<'_>, direction: Option<Direction>, needs_columns: bool) -> Self {
        let is_descending = btree.key_options() & pg_sys::INDOPTION_DESC != 0;
        let upwards = if is_descending { Direction::Backward } else { Direction::Forward };
        Self {
            // SAFETY: a scan is used only through `on`, which takes the B-tree while it is open.
            scan: unsafe { IndexScan::new(btree.table, btree.index, btree.query) },
            ends: None,
            keys: Vec::new(),
            direction: direction.unwrap_or(upwards),
            is_mirrored: direction.is_some_and(|direction| direction != upwards),
            reads_nulls: false,
            keeps_columns: needs_columns || !btree.entry_tests.is_empty(),
            open_until: None,
            run: Copies::default(),
            descents: 0,
        }
    }

    /// # Panics
    /// If it was made for another B-tree.
    pub fn on<'a, 'q>(&'a mut self, btree: &'a mut BTree<'q>) -> StockSource<'a, 'q> {
        assert!(self.scan.is_of(btree.index));
        StockSource { cursor: self, btree }
    }

    /// The bytes that the offsets of the last run's entries refer to.
    pub fn bytes(&self) -> &[u8] {
        &self.run.bytes
    }

    pub fn end(self) {
        self.scan.end();
    }
}

impl<'q> StockSource<'_, 'q> {
    /// Starts the scan on the current group's entries in a range of true keys, or on its NULL keys.
    fn start(&mut self, range: Option<KeyRange>) {
        let (cursor, btree) = (&mut *self.cursor, &*self.btree);
        let column = btree.key_column;
        assert!(
            btree.has_values && btree.groups.keys.len() == column && super::is_in_transaction()
        );
        let ends = range.map_or([null_key(column, pg_sys::SK_SEARCHNULL); 2], |range| {
            let [from, to] = *cursor.ends.get_or_insert_with(|| {
                [pg_sys::BTGreaterEqualStrategyNumber, pg_sys::BTLessEqualStrategyNumber]
                    // SAFETY: the index is open, and sorted by its key column.
                    .map(|strategy| unsafe { comparison_key(btree.index, column, strategy) })
            });
            [(from, range.lo), (to, range.hi)]
                .map(|(key, end)| ScanKeyData { sk_argument: end.to_bigint().into(), ..key })
        });
        cursor.keys.clone_from(&btree.groups.keys);
        cursor.keys.extend(ends.into_iter().chain(btree.key_tests.iter().map(|test| test.key)));
        // SAFETY: the keys are this index's, in column order. Their values last until the group or
        // the search changes, which `step` checks.
        unsafe { cursor.scan.start(&mut cursor.keys) };
    }

    /// All ones if the keys are flipped.
    fn flip(&self) -> u64 {
        if self.cursor.is_mirrored { u64::MAX } else { 0 }
    }

    /// Reads the open range's next run. One guard serves all its entries, since a guard costs as
    /// much as reading one.
    fn read(&mut self, until: Key) -> bool {
        check_for_interrupts();
        let flip = self.flip();
        let StockCursor { scan, run, direction, reads_nulls, keeps_columns, .. } = self.cursor;
        let BTree { columns, visibility_map, key_column, table, .. } = self.btree;
        run.entries.clear();
        run.bytes.clear();
        let mut read_entries = |scan: &mut IndexScan| {
            while run.entries.len() < RUN_ENTRIES && run.bytes.len() < RUN_BYTES {
                // SAFETY: a range is open, and this runs under `intact`.
                let Some((row, tuple)) = (unsafe { scan.next(*direction) }) else {
                    return Ok(None);
                };
                let key =
                    if *reads_nulls { 0 } else { columns.key_of(tuple, *key_column)?.0 ^ flip };
                let mut entry = Entry::new(Key(key), row, run.bytes.len() as u16);
                // The entry's leaf is still pinned, as the visibility map requires.
                if let Some(map) = visibility_map {
                    // SAFETY: the table is open, and this runs under `intact`.
                    entry.set_all_visible(unsafe { map.is_all_visible(*table, row.block) });
                }
                run.entries.push(entry);
                run.bytes.extend_from_slice(if *keeps_columns { tuple } else { &[] });
            }
            Ok(Some(until))
        };
        // SAFETY: the closure owns nothing and can't panic.
        let outcome = scan.reading(|scan| unsafe { intact(|| read_entries(scan)) });
        self.cursor.open_until = outcome.unwrap_or_else(|damage| self.btree.report(0, damage));
        self.cursor.run.high_key = match self.cursor.open_until {
            Some(_) => self.cursor.run.entries.last().map(|entry| entry.key),
            None => until.0.checked_add(1).map(Key),
        };
        true
    }

    /// Marks entries dead, if PostgreSQL finds that they are. They have one key, and are sorted by row.
    pub fn mark_dead(&mut self, dead: &[Entry], rows: &mut Rows<'q>) {
        let (mut left, mut has_group) = (dead.len(), self.first_group());
        while has_group && left > 0 {
            let only_key = Some(KeyRange { lo: dead[0].key, hi: dead[0].key });
            self.start(only_key);
            let scan = &mut self.cursor.scan;
            // SAFETY: a range is open until the scan gives no entry.
            let step = |scan: &mut IndexScan| unsafe { intact(|| scan.next(Direction::Forward)) };
            // The B-tree takes note of a dead entry as it steps off it, so this ends after a step.
            while let Some((row, _)) = scan.reading(step).filter(|_| left > 0) {
                check_for_interrupts();
                if dead.binary_search_by_key(&row, Entry::row).is_ok() {
                    // SAFETY: the scan is on an entry of the rows' table.
                    unsafe { rows.fetch_current(scan.descriptor()) };
                    left -= 1;
                }
            }
            // It writes the marks as it lets go of the leaf.
            self.start(only_key);
            has_group = self.next_group();
        }
    }
}

impl Source for StockSource<'_, '_> {
    type Run = Copies;

    fn first_group(&mut self) -> bool {
        self.cursor.open_until = None;
        self.btree.first_group()
    }

    fn next_group(&mut self) -> bool {
        self.cursor.open_until = None;
        self.btree.next_group()
    }

    fn seek(&mut self, range: KeyRange) -> bool {
        let [a, b] = [range.lo, range.hi].map(|end| Key(end.0 ^ self.flip()));
        self.start((!self.cursor.reads_nulls).then(|| KeyRange { lo: a.min(b), hi: a.max(b) }));
        self.cursor.descents += 1;
        self.read(range.hi)
    }

    fn step(&mut self, range: KeyRange) -> bool {
        assert!(self.btree.groups.keys.len() == self.btree.key_column && self.btree.has_values);
        match (self.cursor.open_until, self.cursor.run.high_key) {
            (Some(until), _) => self.read(until),
            (None, Some(lo)) => self.seek(KeyRange { lo, ..range }),
            (None, None) => false,
        }
    }

    #[inline]
    fn run(&self) -> &Copies {
        &self.cursor.run
    }

    fn finish(&mut self, found: &mut Vec<Entry>, first: usize) {
        let flip = self.flip();
        found[first..].iter_mut().for_each(|entry| entry.key.0 ^= flip);
        self.btree.test_entries(&self.cursor.run.bytes, 0, found, first);
    }

    fn rows_per_read(&self) -> usize {
        RUN_ENTRIES - 1
    }
}

impl Run for Copies {
    fn positions(&self) -> Range<usize> {
        0..self.entries.len()
    }

    #[inline]
    fn key(&self, position: usize) -> Key {
        self.entries[position].key
    }

    fn high_key(&self) -> Option<Key> {
        self.high_key
    }

    fn row_count(&self, _: usize) -> usize {
        1
    }

    #[inline]
    fn rows_at(&self, position: usize, found: &mut impl FnMut(Entry)) -> u64 {
        found(self.entries[position]);
        1
    }
}
