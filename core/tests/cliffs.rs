//! Inputs that a naive method handles in linear or quadratic time. These tests count work, and
//! compare the answers with brute force.

mod common;

use std::cell::Cell;
use std::rc::Rc;

use geo::{Intersects, Rotate};
use geo_types::{Point, Polygon};
use geoprefix_core::region::geodesy::distance;
use geoprefix_core::region::{BBox, Circle, Union};
use geoprefix_core::shape::{Budget, Prepared, Shape, stored_bounds};
use geoprefix_core::{Key, KeyRange, Rect, Region, Relation, interrupt, region::cover};
use proptest::prelude::*;

thread_local! {
    static WORK: Cell<usize> = const { Cell::new(0) };
}

fn count() {
    WORK.set(WORK.get() + 1);
}

/// The checks for cancellation that `work` makes, and its questions to a [`Counted`] region.
fn work_of<T>(work: impl FnOnce() -> T) -> usize {
    interrupt::set_check(count);
    WORK.set(0);
    work();
    WORK.get()
}

struct Counted(BBox);

impl Region for Counted {
    fn contains(&self, key: Key) -> bool {
        count();
        self.0.contains(key)
    }

    fn relate(&self, rect: Rect) -> Relation {
        count();
        self.0.relate(rect)
    }

    fn trim(&self, rect: Rect) -> Option<Rect> {
        count();
        self.0.trim(rect)
    }
}

fn key(lon: f64, lat: f64) -> Key {
    Key::new(lon, lat).unwrap()
}

fn rect_of(key: Key) -> Rect {
    Rect::from_corners(KeyRange { lo: key, hi: key })
}

/// Points spread evenly over the square from (0, 0) to (`side`, `side`).
fn spread(count: u32, side: f64) -> impl Iterator<Item = (f64, f64)> {
    let along = move |i: u32, stride: f64| side * (f64::from(i) * stride).fract();
    (0..count).map(move |i| (along(i, 0.754_877_666), along(i, 0.569_840_291)))
}

#[test]
fn a_large_union_asks_only_the_members_nearby() {
    let boxes = spread(10_000, 20.0).map(|(x, y)| BBox::new(x, y, x + 0.1, y + 0.1).unwrap());
    let boxes: Vec<BBox> = boxes.collect();
    let union =
        Union::new(boxes.iter().map(|&b| Box::new(Counted(b)) as Box<dyn Region>).collect());
    for (i, (x, y)) in spread(300, 21.3).enumerate() {
        let (corner, side) = (key(x, y), [0.001, 0.1, 10.0][i % 3]);
        let rect = rect_of(corner).hull(rect_of(key(x + side, y + side)));
        let contains = boxes.iter().any(|b| b.contains(corner));
        let relation = boxes.iter().map(|b| b.relate(rect)).max().unwrap();
        let trimmed = boxes.iter().filter_map(|b| b.trim(rect)).reduce(Rect::hull);
        let work = work_of(|| {
            assert_eq!(union.contains(corner), contains);
            assert_eq!((union.relate(rect), union.trim(rect)), (relation, trimmed));
        });
        // Trimming a large rectangle also asks some of the members along its sides.
        assert!(work < if side < 1.0 { 20 } else { 200 }, "{work} questions for {rect:?}");
    }
}

#[test]
fn a_large_union_finds_a_shape_that_only_touches_a_cell() {
    let point = Rc::new(Prepared::new(&"POINT(0 0)".parse().unwrap()));
    let union = Union::new((0..20).map(|_| Box::new(point.clone()) as Box<dyn Region>).collect());
    let cells = cover::cells(&union, Budget::new(4, 10, 10, 1).unwrap()).unwrap();
    assert_eq!(cells.len(), 4);
}

/// Teeth 19° long on a back 1° wide, turned by `degrees` about the middle.
fn comb(teeth: u32, degrees: f64) -> Polygon {
    let y = |half: u32| 10.0 * f64::from(half) / f64::from(teeth);
    let tooth = |i| [(1.0, y(2 * i)), (20.0, y(2 * i)), (20.0, y(2 * i + 1)), (1.0, y(2 * i + 1))];
    let ring = (0..teeth).flat_map(tooth).chain([(0.0, 20.0), (0.0, 0.0)]);
    Polygon::new(ring.collect(), Vec::new()).rotate_around_point(degrees, Point::new(10.0, 10.0))
}

#[test]
fn long_parallel_edges_are_separated_in_any_direction() {
    for degrees in [0.0, 90.0, 45.0, -17.0] {
        let polygon = comb(2500, degrees);
        let prepared = Prepared::new(&Shape::new(polygon.clone().into()).unwrap());
        let rects = spread(6000, 20.0)
            .map(|(x, y)| rect_of(key(x, y)).hull(rect_of(key(x + 1e-3, y + 1e-3))));
        let rects: Vec<Rect> = rects.collect();
        let ask = |&rect: &Rect| (prepared.contains(rect.range().lo), prepared.relate(rect));
        let ask_all = || rects.iter().map(ask).collect::<Vec<_>>();
        (0..3).for_each(|_| drop(ask_all()));
        // Each visit to a leaf of more than a dozen edges makes a check.
        let work = work_of(ask_all);
        assert!(work < rects.len() / 10, "{work} checks at {degrees}°");
        for rect in &rects[..100] {
            let contains = polygon.intersects(&rect.range().lo.position());
            let touches = polygon.exterior().lines().any(|line| rect.positions().intersects(&line));
            let whole = if contains { Relation::Inside } else { Relation::Outside };
            assert_eq!(ask(rect), (contains, if touches { Relation::Border } else { whole }));
        }
    }
}

#[test]
fn a_diagonal_comb_is_exact_on_its_edges_and_vertices() {
    // Every vertex, and many points of every edge, lie on a grid of sixteenths of a degree.
    let at = |along: i32, across: i32| {
        (f64::from(along - across) / 16.0, f64::from(along + across) / 16.0)
    };
    let tooth = |i| [at(2, 4 * i), at(300, 4 * i), at(300, 4 * i + 2), at(2, 4 * i + 2)];
    let ring = (0..80).flat_map(tooth).chain([at(0, 320), at(0, 0)]);
    let polygon = Polygon::new(ring.collect(), Vec::new());
    let prepared = Prepared::new(&Shape::new(polygon.clone().into()).unwrap());
    for along in [-1, 0, 1, 2, 3, 75, 150, 299, 300, 301] {
        for (x, y) in (-1..=321).map(|across| at(along, across)) {
            let expected = polygon.intersects(&Point::new(x, y));
            assert_eq!(prepared.contains(key(x, y)), expected, "{x} {y}");
            let point = Prepared::new(&Shape::new(Point::new(x, y).into()).unwrap());
            assert_eq!(
                (prepared.intersects(&point), prepared.covers(&point)),
                (expected, expected)
            );
        }
    }
}

#[test]
fn a_cover_does_not_list_children_that_cannot_fit() {
    let lines = ["(0 0,50 31)", "(-20 0,40 0)", "(0 0,45 22.5)", "(1 1,9 1.01,9.001 7,3 -5)"];
    for line in lines {
        let line = Prepared::new(&format!("LINESTRING{line}").parse().unwrap());
        for (max_cells, bit_step) in [(300, 8), (300, 13), (500, 16)] {
            let budget = Budget::new(max_cells, 0, 63, bit_step).unwrap();
            assert_eq!(line.cover(budget).unwrap(), cover::cells(&line, budget).unwrap());
        }
        for max_cells in [10_000, 100_000] {
            let work = work_of(|| line.cover(Budget::new(max_cells, 0, 63, 28).unwrap()).unwrap());
            assert!(work < 30 * max_cells as usize, "{work} checks for {max_cells} cells");
        }
    }
}

#[test]
fn a_small_circle_beside_a_pole_has_tight_bounds() {
    for lat in [89.999, 89.9977, 89.997, 89.99, -89.997] {
        let center = key(30.0, lat);
        let circle = Circle::new(center, 250.0).unwrap();
        let keys = spread(20_000, 1.0)
            .map(|(x, y)| key(360.0 * x - 180.0, (90.0 - 0.015 * y).copysign(lat)));
        let pieces = cover::pieces(&circle, 16);
        let (mut matches, mut candidates) = (0, 0);
        for key in keys {
            let is_match = distance(center, key) <= 250.0;
            let is_candidate = pieces.iter().any(|p| p.rect.intersection(rect_of(key)).is_some());
            assert!(is_candidate || !is_match);
            matches += usize::from(is_match);
            candidates += usize::from(is_candidate);
        }
        assert!(
            matches > 0 && 10 * candidates < 14 * matches,
            "{candidates} for {matches} at {lat}"
        );
    }
}

#[test]
fn stored_bounds_have_all_of_the_prepared_shape() {
    let bounds = |text: &str| stored_bounds(&text.parse::<Shape>().unwrap().to_stored()).unwrap();
    for text in [
        "POINT(180 90)",
        "LINESTRING(170 1,190 1.1)",
        "POLYGON((-190 0,-170 0.3,-175 5,-190 0))",
        "LINESTRING(185 1,190 2)",
        "GEOMETRYCOLLECTION(POINT(1 2),LINESTRING(-3 -90,5 6))",
    ] {
        let exact = Prepared::new(&text.parse().unwrap()).trim(Rect::WORLD);
        assert_eq!(bounds(text).unwrap().intersection(exact.unwrap()), exact, "{text}");
    }
    assert_eq!(bounds("POLYGON EMPTY"), None);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..common::config() })]

    #[test]
    fn a_polar_circle_is_the_geodesic_test(
        lon in prop_oneof![Just(180.0), Just(0.0), -180.0..180.0],
        from_pole in prop_oneof![1 => Just(0.0), 9 => (-7.0..0.0).prop_map(|e| 10f64.powf(e))],
        sign in prop_oneof![Just(1.0), Just(-1.0)],
        ratio in prop_oneof![Just(1.0), 0.0..3.0],
        offsets in common::offsets(),
    ) {
        let center = key(lon, sign * (90.0 - from_pole));
        let meters = ratio * distance(center, key(0.0, sign * 90.0)).max(0.05);
        let (circle, keys) = (Circle::new(center, meters).unwrap(), common::scatter(center, meters, &offsets));
        for &key in keys.iter().filter(|&&key| distance(center, key) <= meters) {
            prop_assert_eq!(circle.trim(rect_of(key)), Some(rect_of(key)));
        }
        common::check_region(&circle, &keys, |key| distance(center, key) <= meters);
    }

    #[test]
    fn a_union_has_the_keys_of_its_members(
        circles in prop::collection::vec((common::key(), 0.0..1e5), 1..40),
        offsets in common::offsets(),
    ) {
        let near = |&(center, meters)| common::scatter(center, meters, &offsets[..8]).into_iter().take(9);
        let keys: Vec<Key> = circles.iter().flat_map(near).collect();
        let members: Vec<Circle> = circles.iter().map(|&(c, m)| Circle::new(c, m).unwrap()).collect();
        let union = Union::new(members.iter().map(|c| Box::new(c.clone()) as Box<dyn Region>).collect());
        common::check_region(&union, &keys, |key| members.iter().any(|c| c.contains(key)));
    }
}
