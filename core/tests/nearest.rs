mod common;

use common::Sorted;
use geoprefix_core::region::geodesy::{Origin, distance};
use geoprefix_core::region::{Circle, Complement, Intersection};
use geoprefix_core::search::Nearest;
use geoprefix_core::{Key, Region};
use proptest::prelude::*;

const EVERYWHERE: Intersection = Intersection(Vec::new());

/// Compares the whole stream with sorting, and returns the most memory that it took.
fn check(center: Key, keys: Vec<Key>, region: &dyn Region, memory: usize) -> usize {
    let mut source = Sorted::new(keys);
    let mut search = Nearest::new(Box::new(Origin::new(center)), memory, region, &mut source);
    let (mut rows, mut peak) = (Vec::new(), 0);
    while let Some(row) = search.next(region, &mut source) {
        rows.push(row.row().block as usize);
        peak = peak.max(search.memory());
    }
    assert!(rows.iter().map(|&row| distance(center, source.keys[row])).is_sorted());
    rows.sort();
    let expected = (0..source.keys.len()).filter(|&row| region.contains(source.keys[row]));
    assert_eq!(rows, expected.collect::<Vec<_>>());
    peak
}

#[test]
fn equidistant_rows_keep_to_the_memory_limit() {
    let ring = (0..20_000).map(|i| Key::new(f64::from(i) * 0.018, 80.0).unwrap()).collect();
    let memory = 256 << 10;
    assert!(check(Key::new(0.0, 90.0).unwrap(), ring, &EVERYWHERE, memory) <= memory * 3 / 2);
}

#[test]
fn the_first_rows_need_few_reads() {
    let city = Key::new(13.4, 52.5).unwrap();
    let spiral = (0..100_000).map(|i| common::travel(city, f64::from(i) * 137.5, f64::from(i)));
    let mut source = Sorted::new(spiral.chain([city; 50_000]).collect());
    for center in [city, Key::new(-30.0, 0.0).unwrap(), Key::MAX] {
        source.reads = 0;
        let mut search =
            Nearest::new(Box::new(Origin::new(center)), 4 << 20, &EVERYWHERE, &mut source);
        assert_eq!(
            std::iter::from_fn(|| search.next(&EVERYWHERE, &mut source)).take(10).count(),
            10
        );
        assert!(source.reads < 6000, "{} reads from {center}", source.reads);
    }
}

proptest! {
    #![proptest_config(common::config())]

    #[test]
    fn rows_come_in_order(
        center in common::key(),
        elsewhere in common::key(),
        meters in common::radius(),
        offsets in common::offsets(),
        memory in prop_oneof![Just(0), Just(1 << 20)],
        floor in prop::option::of(0.0..1.5),
    ) {
        let mut keys = common::scatter(center, meters, &offsets);
        keys.extend(common::scatter(elsewhere, meters, &offsets));
        keys.extend([elsewhere; 40]);
        match floor.and_then(|floor| Circle::new(center, meters * floor)) {
            Some(done) => check(center, keys, &Complement(done), memory),
            None => check(center, keys, &EVERYWHERE, memory),
        };
    }
}
