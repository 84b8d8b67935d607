mod common;

use approx::assert_abs_diff_eq;
use geoprefix_core::region::Circle;
use geoprefix_core::region::geodesy::{DistanceBounds, Origin, distance, within};
use geoprefix_core::{Key, Rect, Region};
use proptest::prelude::*;

#[test]
fn reference_distances() {
    for row in common::csv_rows(include_str!("../../tests/cases/distances.csv")) {
        let number = |i: usize| row[i].parse::<f64>().unwrap();
        let a = Key::new(number(1), number(2)).unwrap();
        let b = Key::new(number(3), number(4)).unwrap();
        assert_abs_diff_eq!(distance(a, b), number(5), epsilon = 1e-6);
    }
}

#[test]
fn a_negative_or_nan_radius_matches_nothing() {
    for meters in [-1e-9, f64::NAN, f64::NEG_INFINITY] {
        assert!(Circle::new(Key::MIN, meters).is_none());
        assert!(!within(Key::MIN, Key::MIN, meters));
    }
}

proptest! {
    #![proptest_config(common::config())]

    #[test]
    fn a_circle_is_the_geodesic_test(center in common::key(), meters in common::radius(), offsets in common::offsets()) {
        let keys = common::scatter(center, meters, &offsets);
        let circle = Circle::new(center, meters).unwrap();
        common::check_region(&circle, &keys, |key| distance(center, key) <= meters);
    }

    #[test]
    fn the_rim_is_exact_to_the_last_bit(center in common::key(), meters in common::radius(), offsets in common::offsets()) {
        for key in common::scatter(center, meters, &offsets) {
            let exact = distance(center, key);
            prop_assert!(within(key, center, exact) && !within(key, center, exact.next_down()));
            prop_assert!(Circle::new(center, exact).unwrap().contains(key));
            prop_assert!(!Circle::new(center, exact.next_down()).is_some_and(|c| c.contains(key)));
        }
    }

    #[test]
    fn bounds_hold_the_geodesic(center in common::key(), meters in common::radius(), offsets in common::offsets()) {
        let origin = Origin::new(center);
        let point = |key: Key| Rect::from_corners(geoprefix_core::KeyRange { lo: key, hi: key });
        for pair in common::scatter(center, meters, &offsets).windows(2) {
            let exact = distance(center, pair[0]);
            let DistanceBounds { least, greatest } = origin.bounds(pair[0]);
            prop_assert!(least <= exact && exact <= greatest);
            for rect in [point(pair[0]), point(pair[0]).hull(point(pair[1]))] {
                prop_assert!(origin.least_distance(rect) <= exact);
                prop_assert!(origin.greatest_distance(rect) >= exact);
            }
        }
    }
}
