//! Long work reaches the cancellation check in each of its phases, and survives being cancelled.
//!
//! These tests count checks and never measure time. Each input is chosen so that only the phase
//! under test can account for the count.

mod common;

use std::cell::Cell;
use std::f64::consts::TAU;
use std::panic::{self, AssertUnwindSafe};

use geo_types::{Geometry, LineString, MultiPoint, Polygon};
use geoprefix_core::interrupt::{self, STEPS_PER_CHECK};
use geoprefix_core::region::{BBox, Circle, Intersection, Union};
use geoprefix_core::search::Nearest;
use geoprefix_core::shape::{Budget, Prepared, Shape};
use geoprefix_core::statistics::density::Density;
use geoprefix_core::{Key, Rect, Region, region::cover};

thread_local! {
    static CHECKS: Cell<usize> = const { Cell::new(0) };
    static CANCEL_AT: Cell<Option<usize>> = const { Cell::new(None) };
}

struct Cancelled;

fn count_or_cancel() {
    CHECKS.set(CHECKS.get() + 1);
    if CANCEL_AT.get() == Some(CHECKS.get()) {
        panic::resume_unwind(Box::new(Cancelled));
    }
}

/// How many checks `work` makes.
fn checks<T>(work: impl FnOnce() -> T) -> usize {
    interrupt::set_check(count_or_cancel);
    CHECKS.set(0);
    work();
    CHECKS.get()
}

/// Cancels `work` at its `nth` check, which it must reach.
fn cancel_at<T>(nth: usize, work: impl FnOnce() -> T) {
    CANCEL_AT.set(Some(nth));
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| checks(work)));
    CANCEL_AT.set(None);
    assert!(outcome.is_err_and(|cause| cause.is::<Cancelled>()));
}

/// Asserts that, at two sizes, `count` gives the checks of at least `passes` loops of that size.
#[track_caller]
fn assert_passes(passes: usize, count: impl Fn(usize) -> usize) {
    for size in [1 << 12, 1 << 14] {
        let (found, least) = (count(size), passes * (size / STEPS_PER_CHECK - 1));
        assert!(found >= least, "{found} checks at size {size}, but {least} are due");
    }
}

fn shape(geometry: impl Into<Geometry>) -> Shape {
    Shape::new(geometry.into()).unwrap()
}

fn prepared(text: &str) -> Prepared {
    Prepared::new(&text.parse().unwrap())
}

fn key(lon: f64, lat: f64) -> Key {
    Key::new(lon, lat).unwrap()
}

/// The numbers below `size`, which is a power of two, in a scrambled order.
fn scrambled(size: usize) -> impl Iterator<Item = usize> {
    (0..size).map(move |i| i.reverse_bits() >> (usize::BITS - size.ilog2()))
}

/// A polygon round a circle of 10 degrees at (0, 0).
fn disc(vertices: usize) -> Shape {
    let angles = (0..vertices).map(|i| TAU * i as f64 / vertices as f64);
    shape(Polygon::new(angles.map(|a| (10.0 * a.cos(), 10.0 * a.sin())).collect(), Vec::new()))
}

#[test]
fn a_sort_checks_as_it_compares() {
    assert_passes(10, |size| {
        let mut numbers: Vec<usize> = scrambled(size).collect();
        let count = checks(|| interrupt::sort_by(&mut numbers, Ord::cmp));
        assert!(numbers.into_iter().eq(0..size));
        count
    });
}

#[test]
fn preparing_one_long_ring_checks_in_every_pass() {
    // Two passes look for the antimeridian, one makes edges, one finds their bounds, and one places
    // the tree's corner.
    assert_passes(5, |size| {
        let disc = disc(size);
        checks(|| Prepared::new(&disc))
    });
}

#[test]
fn cutting_at_the_antimeridian_checks_as_it_sorts_the_crossings() {
    assert_passes(20, |size| {
        let tooth = |row| [(179.0, row as f64 / 1e3), (181.0, row as f64 / 1e3)];
        let zigzag: LineString = scrambled(size).flat_map(tooth).collect();
        let count = |shape: Shape| checks(|| Prepared::new(&shape));
        // A line is cut in the same way, but needs no closing and so no sort.
        count(shape(Polygon::new(zigzag.clone(), Vec::new()))) - count(shape(zigzag))
    });
}

#[test]
fn a_point_test_checks_as_it_reads_edges_and_as_it_splits_the_tree() {
    let contains = |disc: &Prepared| checks(|| assert!(disc.contains(key(1.0, 2.0))));
    assert_passes(1, |size| contains(&Prepared::new(&disc(size))));
    // The third visit splits the root, with two passes for each quarter.
    assert_passes(8, |size| {
        let disc = Prepared::new(&disc(size));
        [contains(&disc), contains(&disc), contains(&disc)][2]
    });
}

#[test]
fn a_box_test_checks_as_it_reads_edges() {
    // One pass looks for an edge in the box, and one places its corner.
    assert_passes(2, |size| {
        let (disc, bbox) = (Prepared::new(&disc(size)), BBox::new(1.0, 1.0, 2.0, 2.0).unwrap());
        checks(|| assert!(disc.intersects_box(bbox)))
    });
}

#[test]
fn a_search_through_a_grown_tree_checks() {
    assert_passes(1, |size| {
        // The line runs between two rows of points, through every leaf, and meets nothing.
        let rows = (0..2 * size).flat_map(|i| [-1e-9, 1e-9].map(|lat| (i as f64 / 1e3, lat)));
        let rows =
            Prepared::new(&shape(MultiPoint::from_iter(rows.chain([(0.0, -9.0), (0.0, 9.0)]))));
        let line = Prepared::new(&shape(LineString::from(vec![(-1.0, 0.0), (50.0, 0.0)])));
        let meet = || assert!(!line.intersects(&rows));
        (0..40).for_each(|_| meet());
        let (grown, count) = (rows.bytes(), checks(meet));
        assert_eq!(rows.bytes(), grown);
        // Looking for each point in the line accounts for four passes.
        count - 4 * size / STEPS_PER_CHECK
    });
}

#[test]
fn comparing_checks_for_each_part_and_each_edge() {
    assert_passes(1, |size| {
        // The points lie in the triangle's bounds, but outside it.
        let points = MultiPoint::from_iter((0..size).map(|i| (9.0, 2.0 + i as f64 / 1e4)));
        let (points, triangle) =
            (Prepared::new(&shape(points)), prepared("POLYGON((0 0,10 0,0 10))"));
        checks(|| assert!(!triangle.intersects(&points)))
    });
    assert_passes(STEPS_PER_CHECK, |size| {
        let (disc, frame) = (Prepared::new(&disc(size)), prepared("(-20,-20,20,20)"));
        checks(|| assert!(frame.covers(&disc)))
    });
}

#[test]
fn containment_checks_as_it_sorts_the_crossings() {
    // A line crosses many thin triangles, on a square that covers it. Their outlines alone take
    // the same search but give no crossings, so the difference is mostly the sort.
    assert_passes(20, |size| {
        let line = prepared("LINESTRING(-0.5 -0.1,100.5 0.1)");
        let count = |part: fn(LineString) -> Geometry| {
            let width = 100.0 / size as f64;
            let triangles = scrambled(size).map(|i| {
                let x = i as f64 * width;
                part(vec![(x, -1.0), (x + width, -1.0), (x, 1.0), (x, -1.0)].into())
            });
            let square = geo_types::Rect::new((-1.0, -1.0), (101.0, 1.0)).into();
            let parts = Geometry::GeometryCollection(triangles.chain([square]).collect());
            let outer = Prepared::new(&shape(parts));
            checks(|| assert!(outer.covers(&line)))
        };
        count(|ring| Polygon::new(ring, Vec::new()).into()) - count(Geometry::from)
    });
}

#[test]
fn covering_with_cells_checks_as_it_lists_and_divides_them() {
    // Whole cells are listed without a test each, then visited, then sorted.
    assert_passes(3, |size| {
        let world = prepared("POLYGON((-180 -90,180 -90,180 90,-180 90))");
        let bits = size.ilog2() as i32;
        checks(|| world.cover(Budget::new(1, bits, bits, 1).unwrap()).unwrap())
    });
    assert_passes(STEPS_PER_CHECK, |size| {
        let line = prepared("LINESTRING(0 0,50 31)");
        checks(|| line.cover(Budget::new(size as i32, 0, 52, 1).unwrap()).unwrap())
    });
}

#[test]
fn covering_with_ranges_checks_for_each_piece() {
    let circle = Circle::new(key(13.4, 52.5), 1e5).unwrap();
    assert_passes(STEPS_PER_CHECK, |size| checks(|| cover::ranges(&circle, size / 4)));
}

#[test]
fn unions_and_intersections_check_as_they_ask_their_members() {
    let members = |size| {
        let member = |_| Box::new(BBox::new(1.0, 1.0, 2.0, 2.0).unwrap()) as Box<dyn Region>;
        (0..size).map(member).collect()
    };
    let ask = |region: &dyn Region, key| {
        checks(|| (region.contains(key), region.relate(Rect::WORLD), region.trim(Rect::WORLD)))
    };
    assert_passes(10, |size| checks(|| Union::new(members(size))));
    assert_passes(3, |size| {
        // The key is within the bounds of every circle, but in none of them.
        let circle = |_| Box::new(Circle::new(key(0.0, 0.0), 1e5).unwrap()) as Box<dyn Region>;
        let (union, corner) = (Union::new((0..size).map(circle).collect()), key(0.85, 0.85));
        let rect = Rect::from_corners(geoprefix_core::KeyRange { lo: corner, hi: corner });
        let cell = geoprefix_core::Cell::new(corner, 60).unwrap();
        checks(|| (union.contains(corner), union.relate(rect), union.relate_cell(cell)))
    });
    assert_passes(3, |size| ask(&Intersection(members(size)), key(1.5, 1.5)));
}

#[test]
fn a_sample_checks_as_it_is_sorted() {
    assert_passes(10, |size| {
        checks(|| Density::from_sample(scrambled(size).map(|i| Key(i as u64)).collect()))
    });
}

#[test]
fn nearest_first_checks_while_it_looks_for_one_row() {
    // Every row is as far from the pole as any other, so all must be read before the first is given.
    assert_passes(STEPS_PER_CHECK / 2, |size| {
        let ring = (0..size).map(|i| key(360.0 * i as f64 / size as f64 - 180.0, 80.0));
        let mut source = common::Sorted::new(ring.collect());
        let everywhere = Intersection(Vec::new());
        let mut search = Nearest::new(
            Box::new(geoprefix_core::region::geodesy::Origin::new(key(0.0, 90.0))),
            64 << 10,
            &everywhere,
            &mut source,
        );
        checks(|| search.next(&everywhere, &mut source).unwrap())
    });
}

#[test]
fn a_shape_answers_rightly_after_a_cancel_at_any_check() {
    let disc = disc(1024);
    let grid = (-6..=6).flat_map(|x| (-6..=6).map(move |y| (f64::from(x), f64::from(y))));
    let grid: Vec<(f64, f64)> = grid.map(|(x, y)| (1.7 * x, 1.7 * y)).collect();
    let ask = |disc: &Prepared| {
        for &(lon, lat) in &grid {
            assert_eq!(disc.contains(key(lon, lat)), lon.hypot(lat) < 10.0);
        }
    };
    let fresh = Prepared::new(&disc);
    for nth in 1..=checks(|| ask(&fresh)) {
        let disc = Prepared::new(&disc);
        cancel_at(nth, || ask(&disc));
        ask(&disc);
    }
}

#[test]
fn a_cancelled_split_is_not_counted_as_memory() {
    let disc = Prepared::new(&disc(4096));
    let ask = || disc.contains(key(1.0, 2.0));
    assert!(ask() && ask());
    let before = disc.bytes();
    // Choosing the cut takes 16 checks and each quarter takes 32, so this is in the third.
    cancel_at(96, ask);
    assert_eq!(disc.bytes(), before);
    assert!(ask() && disc.bytes() > before);
}

/// A zigzag that narrows, so that Douglas and Peucker's method splits off one vertex at a time,
/// closed into a valid polygon whose long edges all lie side by side.
fn comb(size: usize) -> Shape {
    let tooth =
        |i: usize| ((i % 2) as f64 * (2.0 - i as f64 / size as f64), i as f64 / size as f64);
    let ring = (0..size).map(tooth).chain([(-1.0, 1.0), (-1.0, 0.0)]);
    shape(Polygon::new(ring.collect(), Vec::new()))
}

#[test]
fn measures_can_be_cancelled_and_are_not_quadratic() {
    use geoprefix_core::shape::{edit, measure, validity};

    let half = BBox::new(0.5, 0.0, 3.0, 1.0).unwrap();
    let works: [&dyn Fn(&Shape); 5] = [
        &|comb| assert!(measure::area(comb).unwrap() > 0.0),
        &|comb| assert!(measure::centroid(comb).unwrap().is_some()),
        &|comb| assert_eq!(validity::first_defect(comb), None),
        &|comb| assert!(edit::simplify(comb, 1.0).is_ok()),
        &|comb| assert_eq!(measure::type_name(&edit::clip(comb, half).unwrap()), "MultiPolygon"),
    ];
    for work in works {
        let count = |size| {
            let comb = comb(size);
            checks(|| work(&comb))
        };
        assert_passes(1, count);
        assert!(count(1 << 16) < 24 * count(1 << 12));
        let comb = comb(1 << 12);
        cancel_at(count(1 << 12) / 2, || work(&comb));
    }
}
