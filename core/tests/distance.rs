//! Distances to shapes against GeographicLib along finely divided edges, and corridors and targets
//! against those distances.

mod common;

use std::rc::Rc;

use approx::{abs_diff_eq, assert_abs_diff_eq};
use common::{check_region, config, key, offsets, radius, scatter, travel};
use geo_types::Coord;
use geographiclib_rs::{Geodesic, InverseGeodesic};
use geoprefix_core::shape::{Corridor, Prepared, Route, Shape};
use geoprefix_core::{Key, KeyRange, Rect, Region, Target, region::cover, region::geodesy};
use proptest::prelude::*;

fn shape(kind: &str, vertices: &[Coord]) -> Shape {
    let list: Vec<_> = vertices.iter().map(|v| format!("{:?} {:?}", v.x, v.y)).collect();
    let list = if kind == "POLYGON" { format!("({})", list.join(",")) } else { list.join(",") };
    format!("{kind}({list})").parse().unwrap()
}

fn prepare(text: &str) -> Prepared {
    Prepared::new(&text.parse().unwrap())
}

fn at(lon: f64, lat: f64) -> Key {
    Key::new(lon, lat).unwrap()
}

fn cell(key: Key, bits: u32) -> Rect {
    let free = u64::MAX.unbounded_shr(bits);
    Rect::from_corners(KeyRange { lo: Key(key.0 & !free), hi: Key(key.0 | free) })
}

/// Samples each edge evenly, and narrows every local minimum by ternary search.
fn brute_force(vertices: &[Coord], key: Key) -> f64 {
    let (earth, from) = (Geodesic::wgs84(), key.position());
    let mut least = f64::INFINITY;
    for pair in vertices.windows(2) {
        let span = pair[1] - pair[0];
        let distance = |t: f64| -> f64 {
            let to = pair[0] + span * t.clamp(0.0, 1.0);
            earth.inverse(from.y, from.x, to.y.clamp(-90.0, 90.0), to.x)
        };
        let parts = 4 + span.x.hypot(span.y) as usize / 2;
        let step = 1.0 / parts as f64;
        let samples: Vec<_> = (0..=parts).map(|i| distance(i as f64 * step)).collect();
        let is_dip =
            |&i: &usize| samples[i] <= samples[i.max(1) - 1].min(samples[parts.min(i + 1)]);
        let mut dips: Vec<_> = (0..=parts).filter(is_dip).collect();
        dips.sort_by(|&i, &j| samples[i].total_cmp(&samples[j]));
        for i in dips.into_iter().take(6) {
            let (mut lo, mut hi) = ((i.max(1) - 1) as f64 * step, parts.min(i + 1) as f64 * step);
            for _ in 0..75 {
                let (a, b) = (lo + (hi - lo) / 3.0, hi - (hi - lo) / 3.0);
                if distance(a) < distance(b) { hi = b } else { lo = a }
            }
            least = least.min(samples[i]).min(distance(lo));
        }
    }
    least
}

/// A random walk with steps from a centimetre to round the world, some along a parallel or a
/// meridian. It may run past the antimeridian, and along a pole.
fn path(edges: std::ops::Range<usize>) -> impl Strategy<Value = Vec<Coord>> {
    let part = || prop_oneof![6 => -1.0..1.0, 1 => Just(0.0), 1 => -1e-7..1e-7];
    let steps = prop::collection::vec((part(), part()), edges);
    (key(), -7.0..3.0f64, steps).prop_map(|(start, exponent, steps)| {
        let size = 10f64.powf(exponent);
        let mut vertices = vec![start.position()];
        for (x, y) in steps {
            let next = vertices[vertices.len() - 1] + Coord { x, y: y / 2.0 } * size;
            // A shape takes a longitude just past the antimeridian as a rounding of it.
            let limit = if next.x.abs() <= 180.0 + 1e-7 { 180.0 } else { 540.0 };
            vertices.push(Coord { x: next.x.clamp(-limit, limit), y: next.y.clamp(-90.0, 90.0) });
        }
        vertices
    })
}

/// A path, and a key that is anywhere, or some way from the path or from its antipode.
fn path_and_key(edges: std::ops::Range<usize>) -> impl Strategy<Value = (Vec<Coord>, Key)> {
    (path(edges), key(), 0..4, 0.0..1.0, 0.0..360.0, radius()).prop_map(
        |(vertices, anywhere, choice, fraction, bearing, meters)| {
            let on = vertices[0] + (vertices[1] - vertices[0]) * fraction;
            let key = match choice {
                0 => anywhere,
                1 => travel(at(on.x + 180.0, -on.y), bearing, meters),
                _ => travel(at(on.x, on.y), bearing, meters),
            };
            (vertices, key)
        },
    )
}

fn kind() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&["LINESTRING", "POLYGON", "MULTIPOINT"][..])
}

fn check_line(vertices: &[Coord], key: Key) {
    let line = Prepared::new(&shape("LINESTRING", vertices));
    let (actual, expected) = (line.distance_to(key).unwrap(), brute_force(vertices, key));
    assert!((-1e-6..=1.01e-4).contains(&(actual - expected)), "{key}: {actual} for {expected}");
    // A key is within 1.1 cm of any place in its step.
    let closest = line.closest(key).unwrap();
    assert_abs_diff_eq!(geodesy::distance(closest, key), actual, epsilon = 0.011);
    assert!(line.distance_to(closest).unwrap() < 0.011);
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_few_edges_agree_with_brute_force((vertices, key) in path_and_key(1..5)) {
        check_line(&vertices, key);
    }

    /// Chords tell these vertices apart least well: their geodesics differ by millimetres.
    #[test]
    fn a_distant_arc_round_the_key_agrees_with_brute_force(
        key in key(),
        (bearing, meters, width) in (0.0..360.0f64, 1e4..2e6f64, 1e1..1e5f64),
        bumps in prop::collection::vec(0.0..0.05, 3),
    ) {
        let vertex = |(number, bump): (u32, f64)| {
            travel(key, bearing + f64::to_degrees(f64::from(number) * width / meters), meters + bump)
        };
        let vertices: Vec<_> = (0..).zip(bumps).map(vertex).collect();
        let positions: Vec<_> = vertices.iter().map(|vertex| vertex.position()).collect();
        check_line(&positions, key);
        let nearest = vertices.iter().map(|&vertex| geodesy::distance(key, vertex)).fold(f64::MAX, f64::min);
        let points = Prepared::new(&shape("MULTIPOINT", &positions));
        prop_assert!(abs_diff_eq!(points.distance_to(key).unwrap(), nearest, epsilon = 1.01e-4));
    }

    #[test]
    fn many_edges_agree_with_the_nearest_of_them((vertices, key) in path_and_key(17..200)) {
        let distance = |part: &[Coord]| Prepared::new(&shape("LINESTRING", part)).distance_to(key).unwrap();
        let expected = vertices.windows(2).map(distance).fold(f64::INFINITY, f64::min);
        prop_assert!(abs_diff_eq!(distance(&vertices), expected, epsilon = 1.01e-4));
    }

    #[test]
    fn one_point_is_as_far_as_its_key(a in key(), b in key()) {
        prop_assert_eq!(Prepared::new(&a.into()).distance_to(b), Some(geodesy::distance(a, b)));
    }

    #[test]
    fn within_is_the_comparison_to_the_last_bit(kind in kind(), (vertices, key) in path_and_key(2..40)) {
        let prepared = Prepared::new(&shape(kind, &vertices));
        let distance = prepared.distance_to(key).unwrap();
        prop_assert!(distance == 0.0 || !prepared.contains(key));
        let near = (0..40).flat_map(|n| [1.0, -1.0].map(|sign| distance * (1.0 + sign * 0.5f64.powi(n))));
        let edge_cases = [distance, distance.next_down(), -1.0, f64::NAN, f64::INFINITY, f64::MAX];
        for meters in near.chain(edge_cases) {
            prop_assert_eq!(prepared.is_within(key, meters), distance <= meters, "{}", meters);
        }
        prop_assert_eq!(prepared.distance_to(key), Some(distance));
    }
}

proptest! {
    // Each of these cases measures many keys and rectangles.
    #![proptest_config(ProptestConfig { cases: config().cases / 4, ..config() })]

    #[test]
    fn a_corridor_keeps_its_promises(kind in kind(), vertices in path(2..30), meters in radius(), offsets in offsets()) {
        let prepared = Rc::new(Prepared::new(&shape(kind, &vertices)));
        let middles = vertices.windows(2).map(|pair| (pair[0] + pair[1]) / 2.0);
        let centers = middles.chain(vertices.iter().copied()).map(|c| at(c.x, c.y));
        let keys: Vec<_> = centers
            .zip(offsets.chunks(2))
            .flat_map(|(center, offsets)| scatter(center, meters, offsets).into_iter().take(3))
            .collect();
        let corridor = Corridor::new(Rc::clone(&prepared), meters).unwrap();
        let is_match = |key| prepared.distance_to(key).unwrap() <= meters;
        check_region(&corridor, &keys, is_match);
        for &key in keys.iter().filter(|&&key| is_match(key)) {
            for bits in [0, 9, 22, 41, 64] {
                let (trimmed, own) = (corridor.trim(cell(key, bits)), cell(key, 64));
                prop_assert_eq!(trimmed.and_then(|rect| rect.intersection(own)), Some(own));
            }
        }
    }

    #[test]
    fn a_target_bounds_its_distances(kind in kind(), (vertices, key) in path_and_key(2..40)) {
        let target = Rc::new(Prepared::new(&shape(kind, &vertices))).into_target().unwrap();
        let bounds = target.bounds(key);
        prop_assert!((bounds.least..=bounds.greatest).contains(&target.distance(key)));
        for bits in (0..=64).step_by(7) {
            let rect = cell(key, bits);
            let allowed = target.least_distance(rect)..=target.greatest_distance(rect);
            let Rect { west, south, east, north } = rect;
            for (x, y) in [key.steps(), (west, south), (west, north), (east, south), (east, north)] {
                prop_assert!(allowed.contains(&target.distance(Key::from_steps(x, y))));
            }
        }
    }
}

#[test]
fn edges_with_several_minima_or_none_agree_with_brute_force() {
    let edges = [
        [(-180.0, 10.0), (180.0, 10.0)],
        [(-180.0, 60.0), (180.0, 60.000_000_1)],
        [(-540.0, 89.0), (540.0, 89.9)],
        [(-540.0, -90.0), (540.0, 90.0)],
        [(-180.0, 90.0), (180.0, 90.0)],
        [(90.0, -90.0), (90.0, 90.0)],
        [(179.5, -0.3), (180.5, 0.4)],
        [(-170.0, 0.0), (170.0, 0.0)],
    ];
    for edge in edges {
        for (lon, lat) in [(0.0, 90.0), (33.0, 89.99999), (-70.0, -89.99), (0.0, 0.0), (180.0, 0.0)]
        {
            check_line(&edge.map(Coord::from), at(lon, lat));
        }
    }
}

#[test]
fn a_polygon_is_measured_from_outside_and_from_its_holes() {
    let text = "POLYGON((-5 -5, 5 -5, 5 5, -5 5), (-2 -1, 2 -1, 2 2, -2 2))";
    let (zone, inside) = (prepare(text), at(0.0, 4.0));
    assert_eq!((zone.distance_to(inside), zone.closest(inside)), (Some(0.0), Some(inside)));
    let outline = Prepared::new(&text.parse::<Shape>().unwrap().into_boundary());
    for (shape, from, to) in [(&zone, 0.0, -1.0), (&zone, 7.0, 5.0), (&outline, 4.0, 5.0)] {
        let (from, to) = (at(0.0, from), at(0.0, to));
        assert_abs_diff_eq!(
            shape.distance_to(from).unwrap(),
            geodesy::distance(from, to),
            epsilon = 1e-4
        );
        assert!(geodesy::distance(shape.closest(from).unwrap(), to) < 0.011);
    }
}

#[test]
fn a_distance_does_not_depend_on_what_was_asked_before() {
    let text = "POLYGON((0 0, 4 0, 0 4, 0 0))";
    let (used, [near, inside]) = (prepare(text), [at(5.0, 1.0), at(1.0, 1.0)]);
    for key in [Key::MIN, near, near, inside, inside, near, Key::MIN] {
        assert_eq!(used.distance_to(key), prepare(text).distance_to(key));
        assert_eq!(used.distance_to(key) == Some(0.0), key == inside);
    }
}

#[test]
fn an_empty_shape_has_no_distance() {
    let empty = Rc::new(prepare("LINESTRING EMPTY"));
    assert_eq!((empty.distance_to(Key::MIN), empty.closest(Key::MIN)), (None, None));
    assert!(!empty.is_within(Key::MIN, f64::INFINITY));
    assert!(Corridor::new(Rc::clone(&empty), 1.0).is_none() && empty.into_target().is_none());
}

#[test]
fn a_route_is_measured_in_the_order_of_travel() {
    const DEGREE: f64 = 111_319.490_793_273_57;
    for (line, lon, lat, degrees) in [
        ("LINESTRING(0 0, 1 0, 3 0)", 2.25, 0.01, 2.25),
        ("LINESTRING(0 0, 1 0, 3 0)", 2.25, 40.0, 2.25),
        ("LINESTRING(0 0, 3 0)", -1.0, 0.0, 0.0),
        ("LINESTRING(0 0, 3 0)", 9.0, 1.0, 3.0),
        ("LINESTRING(182 0, 178 0)", 179.0, 0.1, 3.0),
        ("LINESTRING(0 0, 2 0, 0.4 0, 0.6 0)", 0.5, 0.01, 0.5),
        ("MULTILINESTRING((0 0, 1 0), (5 0, 7 0))", 6.0, 0.1, 2.0),
    ] {
        let meters = Route::new(&line.parse().unwrap()).unwrap().locate(at(lon, lat)).unwrap();
        assert!(abs_diff_eq!(meters, degrees * DEGREE, epsilon = 1e-3), "{line}: {meters}");
    }
}

#[test]
fn a_long_route_has_a_tight_cover_and_counts_its_memory() {
    let wave = |i| Coord { x: f64::from(i) * 1e-4, y: 45.0 + (f64::from(i) * 1e-4).sin() };
    let vertices: Vec<_> = (0..100_000).map(wave).collect();
    let route = Rc::new(Prepared::new(&shape("LINESTRING", &vertices)));
    let before = route.bytes();
    let pieces = cover::pieces(&Corridor::new(Rc::clone(&route), 2000.0).unwrap(), 1000);
    assert!(route.bytes() > before);
    // The route is under 1200 km long, and a key here covers 31 mm².
    let covered: f64 = pieces.iter().map(|piece| piece.rect.area() * 31e-6).sum();
    assert!(covered < 2.0 * 1200e3 * 4000.0, "{covered}");
}
