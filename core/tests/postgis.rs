//! PostGIS's predicates as regions, against GeographicLib, `geo` and single-precision arithmetic.

mod common;

use geo::{Distance, Euclidean, Intersects as _};
use geo_types::{Coord, Geometry, LineString, Point, Polygon, Rect as Degrees};
use geographiclib_rs::{DirectGeodesic, Geodesic, InverseGeodesic};
use geoprefix_core::postgis::Question::{self, *};
use geoprefix_core::postgis::{Space, Spheroid, UNPLACED, WithUnplaced, key_of, ordering, region};
use geoprefix_core::region::Unknown;
use geoprefix_core::search::Nearest;
use geoprefix_core::{Cell, Key, Rect, Region, Relation};
use proptest::prelude::*;

const GLOBE: Space = Space::Geography(Spheroid::WGS84);
const CLARKE: Spheroid = Spheroid { a: 6_378_206.4, b: 6_356_583.8 };
const QUESTIONS: [Question; 11] = [
    BoxOverlaps,
    BoxInside,
    BoxContains,
    Intersects,
    Within,
    CoveredBy,
    Contains,
    Covers,
    DWithin,
    DistanceAtMost,
    DistanceAtLeast,
];

/// Little-endian WKB of a type code, some counts and some vertices, with nothing mended.
fn wkb(kind: u32, counts: &[usize], vertices: &[Coord]) -> Vec<u8> {
    let integers = [kind].into_iter().chain(counts.iter().map(|&count| count as u32));
    let numbers = vertices.iter().flat_map(|v| [v.x, v.y]).flat_map(f64::to_le_bytes);
    [1].into_iter().chain(integers.flat_map(u32::to_le_bytes)).chain(numbers).collect()
}

fn point(at: impl Into<Coord>) -> Vec<u8> {
    wkb(1, &[], &[at.into()])
}

fn line(vertices: &[Coord]) -> Vec<u8> {
    wkb(2, &[vertices.len()], vertices)
}

fn polygon(ring: &[Coord]) -> Vec<u8> {
    wkb(3, &[1, ring.len()], ring)
}

fn coords(pairs: &[(f64, f64)]) -> Vec<Coord> {
    pairs.iter().map(|&pair| pair.into()).collect()
}

fn key(x: f64, y: f64) -> Key {
    Key::new(x, y).unwrap()
}

fn cell(key: Key, bits: i32) -> Cell {
    Cell::new(key, bits).unwrap()
}

fn on_the_map(at: Coord) -> Coord {
    Coord { x: at.x.clamp(-180.0, 180.0), y: at.y.clamp(-90.0, 90.0) }
}

/// Anywhere within a step, and often at a pole, the antimeridian or an axis.
fn place() -> impl Strategy<Value = Coord> {
    let nudged = |(key, x, y): (Key, f64, f64)| on_the_map(key.position() + Coord { x, y });
    (common::key(), -9e-8..9e-8, -9e-8..9e-8).prop_map(nudged)
}

/// A fraction of the way round a rim, and an offset from it of 1e-5 to 10, either way.
fn probes() -> impl Strategy<Value = Vec<(f64, f64)>> {
    let offset =
        (-5.0..1.0f64, -1.0..1.0f64).prop_map(|(power, sign)| 10f64.powf(power).copysign(sign));
    prop::collection::vec((0.0..1.0f64, offset), 40)
}

fn surface(Spheroid { a, b }: Spheroid) -> Geodesic {
    Geodesic::new(a, (a - b) / a)
}

fn travel(surface: &Geodesic, from: Coord, bearing: f64, meters: f64) -> Coord {
    let (y, x) = surface.direct(from.y, from.x, bearing, meters);
    Coord { x, y }
}

fn meters(surface: &Geodesic, a: Coord, b: Coord) -> f64 {
    surface.inverse(a.y, a.x, b.y, b.x)
}

/// Checks the answer for a point against the truth, and against the rectangles round its key.
#[track_caller]
fn check(region: &dyn Region, at: Coord, truth: bool) -> Relation {
    let key = key(at.x, at.y);
    let found = region.test(key);
    assert_ne!(found, if truth { Relation::Outside } else { Relation::Inside }, "{at:?}");
    assert_eq!(region.contains(key), found != Relation::Outside);
    let (x, y) = key.steps();
    let alone = Rect { west: x, south: y, east: x, north: y };
    for bits in [0, 9, 20, 31, 42, 51, 58, 63] {
        let rect = cell(key, bits).rect();
        assert!([Relation::Border, found].contains(&region.relate(rect)), "{at:?} {bits}");
        let kept = region.trim(rect).and_then(|rect| rect.intersection(alone));
        assert!(found == Relation::Outside || kept.is_some(), "{at:?} {bits}");
    }
    found
}

#[track_caller]
fn check_order(space: Space, other: &[u8], distances: &[(Coord, f64)]) {
    let order = ordering(space, other, 0).unwrap();
    for &(at, distance) in distances {
        let key = key(at.x, at.y);
        let (exact, rect) = (order.target.distance(key), cell(key, 40).rect());
        assert!(order.target.least_distance(rect) <= exact);
        assert!(exact <= order.target.greatest_distance(rect));
        let bounds = order.slack.widen(order.target.bounds(key));
        assert!((bounds.least..=bounds.greatest).contains(&distance), "{distance} {bounds:?}");
    }
}

/// A closed ring that is seen whole from its centre, and so is valid.
fn star(spokes: &[f64], vertex: impl Fn(f64, f64) -> Coord) -> Vec<Coord> {
    let count = spokes.len();
    (0..=count)
        .map(|i| vertex(360.0 * (i % count) as f64 / count as f64, spokes[i % count]))
        .collect()
}

fn spokes() -> impl Strategy<Value = Vec<f64>> {
    prop::collection::vec(0.5..1.0f64, 4..30)
}

fn floats_round(value: f64) -> (f32, f32) {
    let near = value as f32;
    let below = if f64::from(near) > value { near.next_down() } else { near };
    (below, if f64::from(below) < value { below.next_up() } else { below })
}

/// The point of a great circle's arc that is nearest, by golden-section search.
fn nearest_on_arc(sphere: &Geodesic, a: Coord, b: Coord, to: Coord) -> Coord {
    let (length, bearing, _, _): (f64, f64, f64, f64) = sphere.inverse(a.y, a.x, b.y, b.x);
    let away = |along| meters(sphere, travel(sphere, a, bearing, along), to);
    let (mut low, mut high) = (0.0, length);
    while high - low > 0.01 {
        let (first, second) = (low + 0.382 * (high - low), low + 0.618 * (high - low));
        if away(first) < away(second) { high = second } else { low = first }
    }
    travel(sphere, a, bearing, low)
}

proptest! {
    #![proptest_config(common::config())]

    #[test]
    fn circles_on_spheroids(
        center in place(), radius in common::radius(), probes in probes(),
        spheroid in prop::sample::select(vec![Spheroid::WGS84, Spheroid::SPHERE, CLARKE]),
    ) {
        let (space, surface, other) = (Space::Geography(spheroid), surface(spheroid), point(center));
        let [within, beyond] = [DWithin, DistanceAtLeast].map(|q| region(q, space, &other, 0, radius));
        let mut distances = Vec::new();
        for (turn, offset) in probes {
            let at = travel(&surface, center, 360.0 * turn, radius.min(2e7) + offset);
            let distance = meters(&surface, center, at);
            let found = check(&within, at, distance <= radius);
            check(&beyond, at, distance > radius);
            let band = 0.033 + if spheroid == Spheroid::WGS84 { 0.0 } else { 0.011 * distance };
            prop_assert!(found != Relation::Border || (distance - radius).abs() < band);
            distances.push((at, distance));
        }
        check_order(space, &other, &distances);
    }

    #[test]
    fn boxes_in_single_precision(a in place(), b in place(), is_point: bool, probes in probes()) {
        let b = if is_point { a } else { b * 1.1 };
        let (bounds, other) = (Degrees::new(a, b), line(&[a, b]));
        let regions = [BoxOverlaps, BoxInside, BoxContains].map(|q| region(q, Space::Plane, &other, 0, 0.0));
        for (turn, offset) in probes {
            let corner = if turn < 0.5 { a } else { b };
            let at = on_the_map(corner + Coord { x: offset * 1e-5, y: offset * (turn - 0.3) * 1e-5 });
            let axes = [(at.x, bounds.min().x, bounds.max().x), (at.y, bounds.min().y, bounds.max().y)]
                .map(|(at, min, max)| (floats_round(at), (floats_round(min).0, floats_round(max).1)));
            check(&regions[0], at, axes.iter().all(|(at, other)| at.1 >= other.0 && at.0 <= other.1));
            check(&regions[1], at, axes.iter().all(|(at, other)| at.0 >= other.0 && at.1 <= other.1));
            check(&regions[2], at, axes.iter().all(|(at, other)| at.0 <= other.0 && at.1 >= other.1));
        }
        let middle = on_the_map(bounds.center());
        if bounds.width().min(bounds.height()) > 1e-4 && middle == bounds.center() {
            prop_assert_eq!(check(&regions[1], middle, true), Relation::Inside);
        }
    }

    #[test]
    fn figures_on_the_plane(
        center in place(), size in -5.0..2.5f64, spokes in spokes(), kind in 0..3,
        share in prop_oneof![Just(0.0), 0.0..2.0], probes in probes(),
    ) {
        let size = 10f64.powf(size);
        let toward = |degrees: f64| Coord::from(degrees.to_radians().sin_cos());
        let ring = star(&spokes, |bearing, spoke| center + toward(bearing) * spoke * size);
        let (other, geometry): (_, Geometry) = match kind {
            0 => (point(ring[0]), Point(ring[0]).into()),
            1 => (line(&ring), LineString(ring.clone()).into()),
            _ => (polygon(&ring), Polygon::new(ring.clone().into(), vec![]).into()),
        };
        let radius = share * size;
        let [meets, within, under, over] = [Intersects, DWithin, DistanceAtMost, DistanceAtLeast]
            .map(|question| region(question, Space::Plane, &other, 0, radius));
        let mut distances = Vec::new();
        for (turn, offset) in probes {
            let along = turn * spokes.len() as f64;
            let (a, b) = (ring[along as usize], ring[along as usize + 1]);
            let start = if kind == 0 { ring[0] } else { a + (b - a) * along.fract() };
            let normal = toward((a.y - b.y).atan2(b.x - a.x).to_degrees());
            let at = on_the_map(start + normal * (radius + offset * 1e-5));
            let distance = Euclidean.distance(&Point(at), &geometry);
            check(&meets, at, geometry.intersects(&at));
            check(&under, at, distance < radius);
            check(&over, at, distance >= radius);
            let found = check(&within, at, distance <= radius);
            let from_rim = match radius {
                0.0 if kind == 2 => Euclidean.distance(&Point(at), &LineString(ring.clone())),
                _ => (distance - radius).abs(),
            };
            prop_assert!(found != Relation::Border || from_rim < 2e-7);
            distances.push((at, distance));
        }
        check_order(Space::Plane, &other, &distances);
    }

    #[test]
    fn nearest_first_on_the_plane(center in place(), places in prop::collection::vec((-1.0..1.0f64, -1.0..1.0f64), 300)) {
        let near = |(x, y): (f64, f64)| on_the_map(center + Coord { x: x.powi(9), y: y.powi(9) });
        let keys: Vec<_> = places.into_iter().map(near).map(|at| key(at.x, at.y)).collect();
        let target = ordering(Space::Plane, &point(center), 0).unwrap().target;
        prop_assert_eq!(target.center(), Some(key(center.x, center.y)));
        let mut source = common::Sorted::new(keys);
        let mut search = Nearest::new(target, 1 << 20, &Unknown, &mut source);
        let found: Vec<_> = std::iter::from_fn(|| search.next(&Unknown, &mut source))
            .map(|row| Euclidean.distance(row.key.position(), center))
            .collect();
        prop_assert_eq!(found.len(), 300);
        prop_assert!(found.is_sorted_by(|a, b| *a <= b + 1e-14));
    }

    #[test]
    fn damaged_bytes_get_an_answer(
        kind in 1..8u32, damage in prop::collection::vec((0..90usize, any::<u8>()), 0..3), keep in 0..200usize,
    ) {
        let ring = coords(&[(0.0, 0.0), (1.0, 0.0), (0.0, 1.0), (0.0, 0.0)]);
        let member = [point(ring[1]), line(&ring), polygon(&ring)][(kind as usize - 1) % 3].clone();
        let mut bytes = if kind > 3 { [wkb(kind, &[1], &[]), member].concat() } else { member };
        for (at, byte) in damage {
            let at = at % bytes.len();
            bytes[at] = byte;
        }
        let is_cut = keep < 21;
        bytes.truncate(keep);
        prop_assert!(!is_cut || key_of(&bytes, 0) == UNPLACED);
        for (question, space) in QUESTIONS.into_iter().flat_map(|q| [(q, Space::Plane), (q, GLOBE)]) {
            let region = region(question, space, &bytes, 0, 2.0);
            check(&region, (0.3, 0.3).into(), region.contains(key(0.3, 0.3)));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: common::config().cases / 4, ..common::config() })]

    #[test]
    fn arcs_of_great_circles(
        a in place(), bearing in 0.0..360.0, length in 0.0..6.8f64, radius in -1.0..6.0f64, probes in probes(),
    ) {
        let (sphere, earth) = (surface(Spheroid::SPHERE), surface(Spheroid::WGS84));
        let (length, radius) = (10f64.powf(length), 10f64.powf(radius));
        let b = travel(&sphere, a, bearing, length);
        let other = line(&[a, b]);
        let within = region(DWithin, GLOBE, &other, 0, radius);
        let mut distances = Vec::new();
        for &(turn, offset) in &probes[..12] {
            let (y, x, heading) = sphere.direct(a.y, a.x, bearing, turn * length);
            let at = travel(&earth, Coord { x, y }, heading + 90.0, radius * (1.0 + offset / 10.0));
            let distance = meters(&earth, at, nearest_on_arc(&sphere, a, b, at));
            let found = check(&within, at, distance <= radius);
            prop_assert!(found != Relation::Border || (distance - radius).abs() < 2.0 + 0.013 * radius);
            distances.push((at, distance));
        }
        check_order(GLOBE, &other, &distances);
    }

    #[test]
    fn polygons_of_great_circles(center in place(), size in 1.5..6.5f64, spokes in spokes(), probes in probes()) {
        let (sphere, size) = (surface(Spheroid::SPHERE), 10f64.powf(size));
        let ring = star(&spokes, |bearing, spoke| travel(&sphere, center, bearing, spoke * size));
        let meets = region(Intersects, GLOBE, &polygon(&ring), 0, 0.0);
        let is_clear_of_poles = center.y.abs() + 1.5 * size / 111e3 < 89.0;
        for (turn, offset) in probes {
            // The ring runs clockwise, so the inside is to the right of each edge.
            let along = turn * spokes.len() as f64;
            let (a, b) = (ring[along as usize], ring[along as usize + 1]);
            let (length, bearing, _, _): (f64, f64, f64, f64) = sphere.inverse(a.y, a.x, b.y, b.x);
            let (y, x, heading) = sphere.direct(a.y, a.x, bearing, (0.2 + 0.6 * along.fract()) * length);
            let offset = offset.clamp(-size / 100.0, size / 100.0);
            let found = check(&meets, travel(&sphere, Coord { x, y }, heading + 90.0, offset), offset > 0.0);
            prop_assert!(found != Relation::Border || offset.abs() < 1.6 || !is_clear_of_poles);
        }
        prop_assert!(check(&meets, center, true) == Relation::Inside || !is_clear_of_poles);
        prop_assert_eq!(check(&meets, travel(&sphere, center, 10.0, 3.0 * size), false), Relation::Outside);
    }
}

#[test]
fn keys_are_frozen() {
    let bytes = |hex: &str| -> Vec<u8> {
        (0..hex.len()).step_by(2).map(|i| u8::from_str_radix(&hex[i..i + 2], 16).unwrap()).collect()
    };
    // Longitude 45 is 5/8 of its axis, and latitude -45 is 1/4 of its own: bits 101 and 010.
    let placed = Key(0b100110 << 58);
    for (hex, srid, expected) in [
        ("0101000020E6100000000000000080464000000000008046C0", 4326, placed),
        ("0020000001000010E64046800000000000C046800000000000", 4326, placed),
        ("0101000000000000000080464000000000008046C0", 0, placed),
        ("0101000080000000000080464000000000008046C0000000000000F87F", 0, placed),
        ("01D1070000000000000080464000000000008046C00000000000000000", 0, placed),
        ("01010000C0000000000080464000000000008046C000000000000000000000000000000000", 0, placed),
        ("0101000020E6100000000000000080464000000000008046C0", 0, UNPLACED),
        ("0101000000000000000080464000000000008046C0", 4326, UNPLACED),
        ("0101000000000000000080464000000000008046C000", 0, UNPLACED),
        ("0101000080000000000080464000000000008046C0", 0, UNPLACED),
        ("", 0, UNPLACED),
    ] {
        assert_eq!(key_of(&bytes(hex), srid), expected, "{hex}");
    }
    assert_eq!(UNPLACED, Key(u64::MAX));
    assert_eq!(key_of(&point((-180.0, -90.0)), 0), Key(0));
    assert_eq!(key_of(&point((180.0, -90.0)), 0), Key(0xAAAA_AAAA_AAAA_AAAA));
    for at in [(190.0, 0.0), (0.0, 90f64.next_up()), (f64::NAN, f64::NAN), (0.0, f64::INFINITY)] {
        assert_eq!(key_of(&point(at), 0), UNPLACED);
    }
    assert_eq!(key_of(&[wkb(4, &[1], &[]), point((1.0, 1.0))].concat(), 0), UNPLACED);
}

#[test]
fn the_unplaced_key_is_always_rechecked() {
    let near = |at: (f64, f64)| WithUnplaced(region(DWithin, Space::Plane, &point(at), 0, 1.0));
    for region in [near((0.0, 0.0)), near((180.0, 90.0)), near((500.0, 0.0))] {
        assert_eq!(check(&region, (180.0, 90.0).into(), true), Relation::Border);
        assert_eq!(region.relate_cell(cell(UNPLACED, 60)), Relation::Border);
    }
    let region = near((0.0, 0.0));
    assert_eq!(region.test_each(&[key(0.0, 0.0), key(5.0, 0.0), UNPLACED]), (0b101, 0b100));
    let corner = region.trim(cell(UNPLACED, 4).rect()).unwrap();
    assert_eq!(corner.range().lo, UNPLACED);
}

#[test]
fn odd_operands_are_left_to_postgis() {
    use Relation::*;
    let test = |question, space, other: &[u8], distance| {
        region(question, space, other, 0, distance).test(key(1.0, 1.0))
    };
    let corners = coords(&[(0.0, 0.0), (4.0, 0.0), (4.0, 4.0), (0.0, 4.0), (0.0, 0.0)]);
    let (square, far, empty) =
        (polygon(&corners), point((50.0, 50.0)), point((f64::NAN, f64::NAN)));
    let twice_round = polygon(&[&corners[..4], &corners].concat());
    let overlapping = [wkb(6, &[2], &[]), square.clone(), square.clone()].concat();
    let with_empty = [wkb(6, &[2], &[]), wkb(3, &[0], &[]), square.clone()].concat();
    for space in [Space::Plane, GLOBE] {
        assert_eq!(test(Intersects, space, &square, 0.0), Inside);
        assert_eq!(test(DWithin, space, &square, 0.0), Inside);
        assert_eq!(test(DistanceAtMost, space, &square, 0.0), Border); // `<` and `<=` differ.
        assert_eq!(test(DistanceAtMost, space, &square, -5.0), Outside);
        assert_eq!(test(Covers, space, &square, 0.0), Outside);
        for other in [&twice_round, &with_empty, &polygon(&corners[..4]), &wkb(8, &[0], &[])] {
            assert_eq!(test(Intersects, space, other, 0.0), Border);
        }
        for other in [&far, &line(&corners)] {
            for limit in [f64::NAN, f64::INFINITY] {
                assert_eq!(test(DistanceAtMost, space, other, limit), Inside);
                assert_eq!(test(DistanceAtLeast, space, other, limit), Outside);
            }
        }
        assert_eq!(test(DistanceAtLeast, space, &empty, 1.0), Outside);
        assert_eq!(test(DWithin, space, &point((f64::NAN, 0.0)), 1.0), Border);
        assert_eq!(region(DWithin, space, &far, 4326, 1.0).test(key(1.0, 1.0)), Border);
        assert!(ordering(space, &far, 4326).is_none() && ordering(space, &empty, 0).is_none());
    }
    assert_eq!(test(Intersects, Space::Plane, &overlapping, 0.0), Inside);
    assert_eq!(test(Intersects, GLOBE, &overlapping, 0.0), Border);
    assert_eq!(test(DWithin, Space::Plane, &empty, -1.0), Border);
    assert_eq!(test(DWithin, GLOBE, &far, -1.0), Outside);
    assert_eq!(test(DWithin, Space::Plane, &point((361.0, 1.0)), 1.0), Outside);
    assert_eq!(region(BoxOverlaps, Space::Plane, &square, 4326, 0.0).test(key(1.0, 1.0)), Inside);
    assert_eq!(test(DWithin, GLOBE, &twice_round, f64::INFINITY), Inside);
    assert_eq!(test(BoxOverlaps, Space::Plane, &empty, 0.0), Outside);
    assert_eq!(test(BoxInside, Space::Plane, &empty, 0.0), Border);
    assert_eq!(test(BoxContains, Space::Plane, &empty, 0.0), Border);
    for other in [&square, &empty] {
        let space = Space::GeometryOnSpheroid(Spheroid::WGS84);
        assert_eq!(test(DistanceAtMost, space, other, 1.0), Border);
    }
}
