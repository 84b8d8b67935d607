//! The functions that run for every row or every restart: `cargo bench -p geoprefix-core`.

use divan::counter::ItemsCount;
use divan::{Bencher, black_box};
use geo_types::{LineString, Polygon};
use geoprefix_core::region::geodesy::{Origin, distance};
use geoprefix_core::region::{BBox, Circle};
use geoprefix_core::shape::{Prepared, Shape, SmallPolygon, gin};
use geoprefix_core::{Key, Region, region::cover};

fn main() {
    divan::main();
}

fn key(lon: f64, lat: f64) -> Key {
    Key::new(lon, lat).expect("a valid place")
}

fn center() -> Key {
    key(13.4, 52.5)
}

/// Times `work` on each of a spiral of keys that reaches about 1.5 km from the centre.
fn per_key<T>(bencher: Bencher, work: impl Fn(Key) -> T) {
    let turn = |i: f64| key(13.4 + 2e-5 * i * i.cos(), 52.5 + 1.3e-5 * i * i.sin());
    let keys: Vec<Key> = (0..1000).map(f64::from).map(turn).collect();
    bencher.counter(ItemsCount::new(keys.len())).bench_local(|| {
        for &key in &keys {
            black_box(work(black_box(key)));
        }
    });
}

/// A ragged outline of 68,000 vertices that passes through the spiral.
fn coast() -> Prepared {
    let vertex = |i: f64| {
        let (angle, radius) = (i / 68_000.0 * std::f64::consts::TAU, 5.0 + i.sin() / 1e3);
        (8.4 + radius * angle.cos(), 52.5 + radius * angle.sin())
    };
    let outline = Polygon::new((0..68_000).map(f64::from).map(vertex).collect(), Vec::new());
    Prepared::new(&Shape::new(outline.into()).expect("a valid shape"))
}

#[divan::bench]
fn deinterleave_and_interleave(bencher: Bencher) {
    per_key(bencher, |key| {
        let (x, y) = black_box(key.steps());
        Key::from_steps(x, y)
    });
}

#[divan::bench]
fn geodesic(bencher: Bencher) {
    let center = center();
    per_key(bencher, |key| distance(center, key));
}

#[divan::bench]
fn chord_bounds(bencher: Bencher) {
    let origin = Origin::new(center());
    per_key(bencher, |key| origin.bounds(key));
}

#[divan::bench]
fn circle_test(bencher: Bencher) {
    let circle = Circle::new(center(), 1000.0).expect("a valid radius");
    per_key(bencher, |key| circle.contains(key));
}

#[divan::bench]
fn circle_cover(bencher: Bencher) {
    per_key(bencher, |key| Circle::new(key, 1000.0).map(|circle| cover::pieces(&circle, 8)));
}

#[divan::bench]
fn shape_test(bencher: Bencher) {
    let coast = coast();
    per_key(bencher, |key| coast.contains(key));
}

/// Keys strewn evenly over the coast's bounding box, too many for their branches to be learnt.
#[divan::bench]
fn shape_test_anywhere_in_its_box(bencher: Bencher) {
    let strewn = |i: f64| {
        let [x, y] = [12.9898, 78.233].map(|turn| ((i * turn).sin() * 1e4).rem_euclid(10.0));
        key(3.4 + x, 47.5 + y)
    };
    let (coast, keys): (_, Vec<Key>) = (coast(), (0..100_000).map(f64::from).map(strewn).collect());
    let count = || keys.iter().filter(|&&key| coast.contains(key)).count();
    bencher.counter(ItemsCount::new(keys.len())).bench_local(count);
}

/// What a join does with each zone: it reads 60 vertices, and tests 40 keys.
#[divan::bench]
fn small_polygon_read_and_tested(bencher: Bencher) {
    let around =
        |angle: f64, radius: f64| (13.4 + radius * angle.cos(), 52.5 + radius * angle.sin());
    let vertex = |i: f64| around(i / 60.0 * std::f64::consts::TAU, 0.1 + i.sin() / 200.0);
    let outline = Polygon::new((0..60).map(f64::from).map(vertex).collect(), Vec::new());
    let stored = Shape::new(outline.into()).expect("a valid shape").to_stored();
    let places = (0..40).map(f64::from).map(|i| around(i, i / 350.0));
    let keys: Vec<Key> = places.map(|(lon, lat)| key(lon, lat)).collect();
    bencher.bench_local(|| {
        let zone = SmallPolygon::from_stored(black_box(&stored)).expect("a small polygon");
        keys.iter().filter(|&&key| zone.contains(key)).count()
    });
}

#[divan::bench]
fn shape_index_keys(bencher: Bencher) {
    bencher.with_inputs(coast).bench_local_refs(|coast| gin::keys(coast));
}

/// Times `work` on each of 1,000 stored roads of 3 to 8 vertices. About half meet the box.
fn per_road(bencher: Bencher, work: impl Fn(&[u8], BBox) -> bool) {
    let road = |i: u32| {
        let vertex = |n: u32| {
            let turn = f64::from(i + 7 * n);
            (13.0 + f64::from(i + n) / 1e3, 52.5 + turn.sin() / 1e3)
        };
        let line: LineString = (0..3 + i % 6).map(vertex).collect();
        Shape::new(line.into()).expect("a valid shape").to_stored()
    };
    let roads: Vec<_> = (0..1000).map(road).collect();
    let bbox = BBox::new(13.25, 52.5, 13.9, 52.6).expect("a valid box");
    bencher.counter(ItemsCount::new(roads.len())).bench_local(|| {
        for road in &roads {
            black_box(work(black_box(road), black_box(bbox)));
        }
    });
}

#[divan::bench]
fn road_meets_box(bencher: Bencher) {
    per_road(bencher, |road, bbox| {
        Prepared::from_stored(road).is_ok_and(|road| road.intersects_box(bbox))
    });
}

#[divan::bench]
fn road_meets_box_through_a_geometry(bencher: Bencher) {
    per_road(bencher, |road, bbox| {
        Shape::from_stored(road).is_ok_and(|road| Prepared::new(&road).intersects_box(bbox))
    });
}
