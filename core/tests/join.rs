//! A join's tables and batches find the same pairs as testing every pair does.

mod common;

use geoprefix_core::region::{BBox, Circle, StoredCircle};
use geoprefix_core::search::gist::Envelope;
use geoprefix_core::search::join::{Batches, BoxTable, Candidates, RegionTable, Sample};
use geoprefix_core::shape::{Prepared, Shape};
use geoprefix_core::{Key, Region, Relation};
use proptest::prelude::*;

fn circles() -> impl Strategy<Value = Vec<StoredCircle>> {
    let circle = (common::key(), common::radius()).prop_map(|(at, m)| StoredCircle::new(at, m));
    prop::collection::vec(circle, 0..40)
}

/// A circle, its box, or that box as a shape, in turn.
fn region(number: usize, circle: StoredCircle) -> Box<dyn Region> {
    let bbox = circle.bbox().unwrap();
    match number % 3 {
        0 => Box::new(circle.region().unwrap()),
        1 => Box::new(bbox),
        _ => Box::new(Prepared::new(&Shape::from(bbox))),
    }
}

/// The regions that contain a key, and how many had to be tested.
fn matches(table: &mut RegionTable, key: Key) -> (Vec<usize>, usize) {
    let (mut found, mut tests) = (Candidates::default(), 0);
    table.look_up(key, &mut found);
    let is_match = |&(region, is_sure): &(usize, bool)| {
        tests += usize::from(!is_sure);
        is_sure || table.test(region, key) == Relation::Inside
    };
    let mut regions: Vec<_> = found.filter(is_match).map(|(region, _)| region).collect();
    regions.sort_unstable();
    (regions, tests)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, ..common::config() })]

    #[test]
    fn a_key_finds_each_of_its_regions_once(
        circles in circles(),
        offsets in common::offsets(),
        room in prop_oneof![Just(0), Just(4000), Just(1 << 20)],
    ) {
        let mut table = RegionTable::new(room);
        let regions: Vec<_> = circles.iter().enumerate().map(|(i, &c)| region(i, c)).collect();
        for (number, &circle) in circles.iter().enumerate() {
            table.add(region(number, circle));
        }
        for circle in circles.iter().take(6) {
            for key in common::scatter(circle.center(), circle.meters(), &offsets) {
                let expected = (0..regions.len()).filter(|&i| regions[i].contains(key));
                prop_assert_eq!(matches(&mut table, key).0, expected.collect::<Vec<_>>());
            }
        }
    }

    #[test]
    fn each_pair_of_boxes_meets_in_one_batch(build in circles(), probe in circles(), count in 1..9usize) {
        let [build, probe] = [build, probe].map(|all| -> Vec<_> {
            all.into_iter().map(Envelope::of_circle).chain([Envelope::EMPTY]).collect()
        });
        let mut sample = Sample::default();
        build.iter().for_each(|&envelope| sample.add(envelope, 300_000));
        let mut batches = Batches::new(sample, count);
        let places: Vec<_> = probe.iter().map(|&envelope| batches.place(envelope)).collect();
        let (mut router, table) = (batches.into_router(), BoxTable::new(build.iter().copied()));
        let mut found = Candidates::default();
        for (&envelope, place) in probe.iter().zip(places) {
            let expected: Vec<_> = (0..build.len()).filter(|&i| build[i].intersects(envelope)).collect();
            table.look_up(envelope, &mut found);
            let mut rows: Vec<_> = (&mut found).map(|(row, _)| row).collect();
            rows.sort_unstable();
            prop_assert_eq!(&rows, &expected);
            prop_assert!(place < count);
            for row in rows {
                let times = router.batches_of(build[row]).iter().filter(|&&b| b == place).count();
                prop_assert_eq!(times, 1);
            }
        }
    }
}

#[test]
fn once_keys_have_arrived_most_need_no_test() {
    let mut table = RegionTable::new(1 << 22);
    for i in 0..100 {
        let center = Key::new(f64::from(i % 10), f64::from(i / 10)).unwrap();
        table.add(Box::new(Circle::new(center, 90_000.0).unwrap()));
    }
    let key = |i: u32| Key::new(f64::from(i % 499) / 165.0, f64::from(i % 503) / 165.0).unwrap();
    let (mut pairs, mut tests) = (0, 0);
    for (regions, tested) in (0..250_000).map(|i| matches(&mut table, key(i))).skip(200_000) {
        (pairs, tests) = (pairs + regions.len(), tests + tested);
    }
    assert!(tests < pairs / 3, "{tests} tests for {pairs} pairs");
}

#[test]
fn batches_share_small_regions_out_evenly_with_few_copies() {
    let square = |i: u32| -> Envelope {
        let (west, south) = (f64::from(i % 100) - 50.0, f64::from(i / 100) - 50.0);
        BBox::new(west, south, west + 0.5, south + 0.5).unwrap().into()
    };
    let mut sample = Sample::default();
    (0..10_000).for_each(|i| sample.add(square(i), 5000));
    let mut batches = Batches::new(sample, 10);
    (0..10_000).for_each(|i| _ = batches.place(square(i)));
    let (mut router, mut sizes) = (batches.into_router(), [0; 10]);
    (0..10_000).flat_map(|i| router.batches_of(square(i))).for_each(|batch| sizes[batch] += 1);
    assert!(sizes.iter().all(|size| (800..1300).contains(size)), "{sizes:?}");
}
