mod common;

use geo::{Validation, Winding};
use geoprefix_core::region::geodesy::distance;
use geoprefix_core::region::{BBox, StoredCircle};
use geoprefix_core::shape::{Prepared, Shape};
use geoprefix_core::{Key, Rect, Region};
use proptest::prelude::*;

const POLE_TO_POLE: f64 = 20_003_931.459;

fn any_circle() -> impl Strategy<Value = StoredCircle> {
    let center = prop_oneof![Just(Key::MIN), common::key()];
    let meters = prop_oneof![prop::num::f64::ANY, common::radius()];
    (center, meters).prop_map(|(center, meters)| StoredCircle::new(center, meters))
}

/// Keys as [`common::key`] gives them, and keys spread evenly over the map.
fn center() -> impl Strategy<Value = Key> {
    prop_oneof![common::key(), any::<u64>().prop_map(Key)]
}

fn rect_between(a: Key, b: Key) -> Rect {
    let [a, b] =
        [a, b].map(|key| Rect::from_corners(geoprefix_core::KeyRange { lo: key, hi: key }));
    a.hull(b)
}

/// The nearest key on a rectangle's western or eastern side, by ever finer sampling.
fn nearest_on_sides(center: Key, rect: Rect) -> f64 {
    let on_meridian = |x: u32| {
        let meters = |y: u32| distance(center, Key::from_steps(x, y));
        let (mut south, mut north) = (rect.south, rect.north);
        loop {
            let stride = (north - south) / 40 + 1;
            let steps = (south..=north).step_by(stride as usize).chain([north]);
            let (least, y) =
                steps.map(|y| (meters(y), y)).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
            if stride == 1 {
                return least;
            }
            (south, north) =
                (y.saturating_sub(stride).max(south), y.saturating_add(stride).min(north));
        }
    };
    on_meridian(rect.west).min(on_meridian(rect.east))
}

#[test]
fn zeros_and_nans_have_one_form() {
    let circle = |meters: f64| StoredCircle::new(Key::MIN, meters);
    assert_eq!(circle(-0.0).to_stored(), circle(0.0).to_stored());
    assert_eq!(circle(-f64::NAN).to_stored(), circle(f64::from_bits(!0 >> 1)).to_stored());
}

/// Seen from here, the meridian is farthest near the equator and gets nearer towards both poles.
#[test]
fn a_box_is_reached_at_the_nearer_of_two_minima() {
    let center = Key::new(0.0, -0.01).unwrap();
    let bbox = BBox::new(89.9, -80.0, 100.0, 80.0).unwrap();
    let least = nearest_on_sides(center, rect_between(bbox.southwest(), bbox.northeast()));
    assert!(StoredCircle::new(center, least).intersects_box(bbox));
    assert!(!StoredCircle::new(center, least - 2e-5).intersects_box(bbox));
}

proptest! {
    #![proptest_config(common::config())]

    #[test]
    fn every_form_round_trips(circle in any_circle()) {
        prop_assert_eq!(circle.to_string().parse::<StoredCircle>()?, circle);
        prop_assert_eq!(StoredCircle::from_wire(circle.to_wire()), circle);
        prop_assert_eq!(StoredCircle::from_stored(circle.to_stored()), circle);
    }

    #[test]
    fn stored_bytes_sort_by_centre_and_radius(a in any_circle(), b in any_circle()) {
        let by_fields = a.center().cmp(&b.center()).then(a.meters().total_cmp(&b.meters()));
        prop_assert_eq!(a.to_stored().cmp(&b.to_stored()), by_fields);
    }

    #[test]
    fn the_box_contains_the_circle(center in center(), meters in common::radius(), offsets in common::offsets()) {
        for key in common::scatter(center, meters, &offsets) {
            let circle = StoredCircle::new(center, distance(center, key));
            prop_assert!(circle.contains(key) && circle.bbox().unwrap().contains(key), "{key}");
        }
    }

    #[test]
    fn a_box_is_reached_at_its_nearest_key(center in center(), meters in common::radius(), offsets in common::offsets()) {
        for corners in common::scatter(center, meters, &offsets[..6]).windows(2).take(6) {
            let (rect, (x, y)) = (rect_between(corners[0], corners[1]), center.steps());
            let due_north_or_south =
                Key::from_steps(x.clamp(rect.west, rect.east), y.clamp(rect.south, rect.north));
            let least = nearest_on_sides(center, rect).min(distance(center, due_north_or_south));
            prop_assert!(StoredCircle::new(center, least).intersects_box(rect.into()), "{rect:?}");
            prop_assert!(!StoredCircle::new(center, least - 2e-5).intersects_box(rect.into()), "{rect:?}");
        }
    }

    #[test]
    fn the_polygon_follows_the_rim(
        center in center(),
        meters in prop_oneof![4 => common::radius(), 1 => 1.996e7..2.0004e7],
        to_pole in prop::option::weighted(0.3, 0.99..1.01),
        offsets in common::offsets(),
    ) {
        let pole = distance(center, Key::MAX);
        let meters = to_pole.map_or(meters, |factor| factor * pole).max(1e-3);
        let polygon = StoredCircle::new(center, meters).to_polygon(64)?;
        prop_assert!(polygon.is_valid() && polygon.exterior().is_ccw(), "{:?}", polygon.validation_errors());
        let shape = Prepared::new(&Shape::new(polygon.into())?);
        // A circle that is most of the world is as fine as the hole that it leaves.
        let hole = (POLE_TO_POLE - meters).max(0.0);
        // A shape moves a vertex that is up to 1.2 cm past the antimeridian onto it.
        let margin = 0.01 * meters.min(hole + 34e3) + 0.012;
        let (x, y) = center.steps();
        let antipode = Key::from_steps(x ^ 1 << 31, !y);
        let keys = [common::scatter(center, meters, &offsets), common::scatter(antipode, hole, &offsets)];
        let seam = (0..=16).map(|i| Key::from_steps(x ^ 1 << 31, u32::MAX / 16 * i));
        for key in keys.into_iter().flatten().chain(seam).chain([Key::MIN, Key::MAX]) {
            let beyond = distance(center, key) - meters;
            prop_assert!(beyond.abs() <= margin || shape.contains(key) == (beyond < 0.0), "{key} is {beyond} m out of {meters}");
        }
    }
}
