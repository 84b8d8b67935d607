//! Generators that aim at the poles, the antimeridian, longitude 0, the equator and cell edges.
#![allow(dead_code)] // Each test file uses its own share.

use geographiclib_rs::{DirectGeodesic, Geodesic};
use geoprefix_core::region::Mirror;
use geoprefix_core::search::{Entry, RowId, Run, Source, Sweep};
use geoprefix_core::{Key, KeyRange, Region, Relation, region::cover};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// `PROPTEST_CASES` asks for a longer run.
pub fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

fn step() -> impl Strategy<Value = u32> {
    let offset = (any::<i32>(), 4..32u32).prop_map(|(offset, shift)| (offset >> shift) as u32);
    let edge = prop_oneof![
        Just(0),
        Just(1 << 31),
        (any::<u32>(), 0..32u32).prop_map(|(step, shift)| step >> shift << shift),
    ];
    (edge, offset).prop_map(|(edge, offset)| edge.wrapping_add(offset))
}

pub fn key() -> impl Strategy<Value = Key> {
    (step(), step()).prop_map(|(x, y)| Key::from_steps(x, y))
}

pub fn radius() -> impl Strategy<Value = f64> {
    prop_oneof![
        1 => Just(0.0),
        1 => Just(f64::INFINITY),
        12 => (-3.0..7.5f64).prop_map(|exponent| 10f64.powf(exponent)),
        4 => 1e6..2.01e7,
    ]
}

pub fn travel(from: Key, bearing: f64, meters: f64) -> Key {
    let from = from.position();
    let (lat, lon): (f64, f64) =
        Geodesic::wgs84().direct(from.y, from.x, bearing, meters.min(2.0e7));
    Key::new(lon, lat).unwrap()
}

/// Bearings and multiples of a radius, many of them at the rim.
pub fn offsets() -> impl Strategy<Value = Vec<(f64, f64)>> {
    let factor = prop_oneof![0.0..2.5, Just(1.0), 0.999..1.001];
    let bearing = prop_oneof![0.0..360.0, (0..4).prop_map(|quarter| f64::from(quarter) * 90.0)];
    prop::collection::vec((bearing, factor), 300)
}

pub fn scatter(center: Key, meters: f64, offsets: &[(f64, f64)]) -> Vec<Key> {
    let meters = meters.clamp(0.01, 2.0e7);
    let keys = offsets.iter().map(|&(bearing, factor)| travel(center, bearing, meters * factor));
    keys.chain([center; 40]).collect()
}

/// A source of sorted keys, in short runs. A row's block is its position.
pub struct Sorted {
    pub keys: Vec<Key>,
    run: std::ops::Range<usize>,
    /// The moves that have been made, and the entries that have been taken.
    pub reads: usize,
}

impl Sorted {
    const RUN: usize = 40;

    pub fn new(mut keys: Vec<Key>) -> Self {
        keys.sort();
        Self { keys, run: 0..0, reads: 0 }
    }

    fn go_to(&mut self, start: usize) -> bool {
        self.run = start..self.keys.len().min(start + Self::RUN);
        self.reads += 1;
        true
    }
}

impl Run for Sorted {
    fn positions(&self) -> std::ops::Range<usize> {
        self.run.clone()
    }

    fn key(&self, position: usize) -> Key {
        self.keys[position]
    }

    fn high_key(&self) -> Option<Key> {
        self.keys.get(self.run.end).copied()
    }

    fn row_count(&self, _: usize) -> usize {
        1
    }

    fn rows_at(&self, position: usize, found: &mut impl FnMut(Entry)) -> u64 {
        found(Entry::new(self.keys[position], RowId { block: position as u32, line: 1 }, 0));
        1
    }
}

impl Source for Sorted {
    type Run = Self;

    fn first_group(&mut self) -> bool {
        true
    }

    fn next_group(&mut self) -> bool {
        false
    }

    fn seek(&mut self, range: KeyRange) -> bool {
        self.go_to(self.keys.partition_point(|&key| key < range.lo))
    }

    fn step(&mut self, _: KeyRange) -> bool {
        self.go_to(self.run.end)
    }

    fn run(&self) -> &Self {
        self
    }

    fn finish(&mut self, found: &mut Vec<Entry>, first: usize) {
        self.reads += found.len() - first;
    }

    fn rows_per_read(&self) -> usize {
        63
    }
}

/// A region's keys, in ascending order. Those that are too close to tell must be marked so.
fn swept(region: &dyn Region, keys: Vec<Key>) -> Vec<Key> {
    let (source, mut sweep, mut found) = (&mut Sorted::new(keys), Sweep::default(), Vec::new());
    sweep.start(region, source);
    while sweep.next_run(source, region, &mut found) {}
    assert!(found.iter().all(|e| e.is_in_doubt() || region.test(e.key) == Relation::Inside));
    found.iter().map(|entry| entry.key).collect()
}

/// Checks all that a region promises against an independent `expected`.
pub fn check_region(region: &dyn Region, keys: &[Key], expected: impl Fn(Key) -> bool) {
    let mut keys = keys.to_vec();
    keys.sort();
    let mut matches = Vec::new();
    for &key in &keys {
        let is_match = expected(key);
        assert_eq!(region.contains(key), is_match, "{key}");
        matches.extend(is_match.then_some(key));
        for free_bits in (0..64).step_by(5) {
            let mask = (1 << free_bits) - 1;
            let cell = KeyRange { lo: Key(key.0 & !mask), hi: Key(key.0 | mask) };
            let wrong = if is_match { Relation::Outside } else { Relation::Inside };
            assert_ne!(region.relate(geoprefix_core::Rect::from_corners(cell)), wrong, "{key}");
        }
    }
    for budget in [1, 8, 50] {
        let ranges = cover::ranges(region, budget);
        assert!(ranges.len() <= budget);
        assert!(ranges.iter().all(|range| range.lo <= range.hi));
        assert!(ranges.windows(2).all(|pair| pair[0].hi < pair[1].lo));
        for &key in &matches {
            assert!(ranges.iter().any(|range| range.contains(key)), "{key} is not covered");
        }
    }
    let cells = cover::cells(region, cover::Budget::new(20, 0, 60, 2).unwrap()).unwrap();
    assert!(cells.len() <= 20);
    assert!(cells.windows(2).all(|pair| pair[0].cell.range().hi < pair[1].cell.range().lo));
    for key in &keys {
        let found = cells.iter().find(|found| found.cell.range().contains(*key));
        if matches.binary_search(key).is_ok() {
            assert!(found.is_some(), "{key} is in no cell");
        } else {
            assert!(found.is_none_or(|found| !found.interior), "{key} is in an interior cell");
        }
    }
    let flipped = |keys: &[Key]| keys.iter().rev().map(|key| Key(!key.0)).collect::<Vec<_>>();
    assert_eq!(swept(&Mirror(region), flipped(&keys)), flipped(&matches));
    assert_eq!(swept(region, keys), matches);
}

pub fn csv_rows(text: &str) -> impl Iterator<Item = Vec<&str>> {
    text.lines().skip(1).map(|line| line.split(',').collect())
}
