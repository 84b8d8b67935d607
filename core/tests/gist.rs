//! The GiST key never loses a row, never vouches for a wrong one, and never overstates a distance.

mod common;

use std::rc::Rc;

use geo::CoordsIter;
use geo_types::{Coord, Geometry, GeometryCollection, LineString, MultiPoint, Polygon};
use geographiclib_rs::{Geodesic, InverseGeodesic};
use geoprefix_core::region::{BBox, Circle, StoredCircle};
use geoprefix_core::search::gist::{
    DistanceBound, Envelope, Search, Verdict, penalty, sort_order, split,
};
use geoprefix_core::shape::{Prepared, Shape};
use geoprefix_core::{Key, Region};
use proptest::prelude::*;

/// Shapes, and keys at their vertices, on one small grid so that they often touch.
#[derive(Clone, Debug)]
struct Scene {
    shapes: Vec<Shape>,
    keys: Vec<Key>,
}

fn scene() -> impl Strategy<Value = Scene> {
    let spacing = prop::sample::select(vec![3e-8, 1e-7, 1e-6, 0.01, 1.0, 11.25, 44.0]);
    let path = prop::collection::vec((-4..=4, -4..=4), 0..5);
    let part = (0..3, prop::sample::select(vec![0.0, 0.0, 1.0, -1.0]), path);
    let shapes = prop::collection::vec(prop::collection::vec(part, 1..3), 8);
    (common::key(), spacing, shapes).prop_map(|(origin, spacing, shapes)| {
        let origin = origin.position();
        let part = |(kind, turns, path): (i32, f64, Vec<(i32, i32)>)| -> Geometry {
            let vertex = |(i, j): (i32, i32)| Coord {
                x: (origin.x + f64::from(i) * spacing + 360.0 * turns).clamp(-540.0, 540.0),
                y: (origin.y + f64::from(j) * spacing).clamp(-90.0, 90.0),
            };
            let line: LineString = path.into_iter().map(vertex).collect();
            match kind {
                0 => MultiPoint(line.into_points()).into(),
                1 => line.into(),
                _ => Polygon::new(line, vec![]).into(),
            }
        };
        let shape = |parts: Vec<_>| {
            let parts = GeometryCollection(parts.into_iter().map(part).collect());
            Shape::new(Geometry::GeometryCollection(parts)).unwrap()
        };
        let shapes: Vec<Shape> = shapes.into_iter().map(shape).collect();
        let vertices = shapes.iter().flat_map(|shape| shape.geometry().coords_iter());
        let keys = vertices.take(12).map(|vertex| vertex.try_into().unwrap()).collect();
        Scene { shapes, keys }
    })
}

fn envelope(shape: &Shape) -> Envelope {
    Envelope::of_stored_shape(&shape.to_stored()).unwrap()
}

fn key_of(text: &str) -> Envelope {
    envelope(&text.parse().unwrap())
}

/// Holds a search to the operator's own answer, on a leaf and on an inner page.
fn check(scene: &Scene, search: Search, passes: impl Fn(&Prepared) -> bool) {
    for (shape, neighbour) in scene.shapes.iter().zip(scene.shapes.iter().rev()) {
        let key = envelope(shape);
        if passes(&Prepared::new(shape)) {
            assert_ne!(search.leaf(key), Verdict::No, "{shape}");
            assert!(search.may_match(key.union(envelope(neighbour))), "{shape}");
        } else {
            assert_ne!(search.leaf(key), Verdict::Yes, "{shape}");
        }
    }
}

/// The distance to the nearest of some points along the shape's edges: never under the true one.
fn sampled_distance(shape: &Shape, from: Key) -> f64 {
    let Geometry::GeometryCollection(parts) = shape.geometry() else { unreachable!() };
    let mut samples: Vec<Coord> = parts.coords_iter().collect();
    for part in parts.iter().filter(|part| !matches!(part, Geometry::MultiPoint(_))) {
        let path: Vec<Coord> = part.coords_iter().collect();
        samples.extend(path.windows(2).map(|ends| (ends[0] + ends[1]) / 2.0));
    }
    let (wgs84, from) = (Geodesic::wgs84(), from.position());
    samples.iter().map(|to| wgs84.inverse(from.y, from.x, to.y, to.x)).fold(f64::INFINITY, f64::min)
}

fn any_envelope() -> impl Strategy<Value = Envelope> {
    let circle = |(center, meters)| Envelope::of_circle(StoredCircle::new(center, meters));
    prop_oneof![1 => Just(Envelope::EMPTY), 9 => (common::key(), common::radius()).prop_map(circle)]
}

proptest! {
    #![proptest_config(common::config())]

    #[test]
    fn searches_agree_with_the_operators(scene in scene()) {
        for &key in &scene.keys {
            check(&scene, Search::candidates(key.into()), |shape| shape.contains(key));
        }
        for corners in scene.keys.windows(2) {
            let (a, b) = (corners[0].position(), corners[1].position());
            let bbox = BBox::new(a.x, a.y.min(b.y), b.x, a.y.max(b.y)).unwrap();
            let outline = Prepared::new(&bbox.into());
            check(&scene, Search::intersects_box(bbox), |shape| shape.intersects_box(bbox));
            check(&scene, Search::within_box(bbox), |shape| outline.covers(shape));
            check(&scene, Search::covers(bbox.into()), |shape| shape.covers(&outline));
        }
        for query in &scene.shapes {
            let (key, query) = (envelope(query), Rc::new(Prepared::new(query)));
            check(&scene, Search::intersects(query.clone(), key), |shape| shape.intersects(&query));
            check(&scene, Search::within(query.clone(), key), |shape| query.covers(shape));
            check(&scene, Search::covers(key), |shape| shape.covers(&query));
        }
    }

    #[test]
    fn no_distance_is_overstated(scene in scene(), far in common::key()) {
        for &from in scene.keys.iter().take(3).chain([&far]) {
            for shape in &scene.shapes {
                let (key, meters) = (envelope(shape), sampled_distance(shape, from));
                prop_assert!(DistanceBound::new(from).to(key) <= (meters - 1e-6).max(0.0));
                prop_assert_eq!(Search::near(from, meters).may_match(key), !key.is_empty());
            }
        }
    }

    #[test]
    fn a_point_is_judged_closely(from in common::key(), to in common::key()) {
        let (key, meters) = (envelope(&to.into()), geoprefix_core::region::geodesy::distance(from, to));
        let share = match meters {
 ..1e5 => 0.98,
 ..5e6 => 0.94,
 _ => 0.75 };
        prop_assert!(DistanceBound::new(from).to(key) >= share * meters - 0.1);
        prop_assert_ne!(Search::near(from, meters - 0.002).leaf(key), Verdict::Yes);
        prop_assert_eq!(Search::near(from, 0.9 * meters - 1.0).leaf(key), Verdict::No);
        prop_assert_eq!(Search::near(from, 1.1 * meters + 1.0).leaf(key), Verdict::Yes);
    }

    #[test]
    fn a_circle_is_inside_its_key(
        center in common::key(), meters in common::radius(), offsets in common::offsets(),
    ) {
        let circle = Circle::new(center, meters).unwrap();
        let envelope = Envelope::of_circle(StoredCircle::new(center, meters));
        for key in common::scatter(center, meters, &offsets) {
            prop_assert!(!circle.contains(key) || envelope.covers(key.into()));
        }
    }

    #[test]
    fn a_union_covers_both(a in any_envelope(), b in any_envelope()) {
        let union = a.union(b);
        prop_assert!(union.covers(a) && union.covers(b));
        prop_assert_eq!(union.union(b), union);
        prop_assert_eq!(Envelope::from_bytes(union.to_bytes()), union);
        prop_assert!(penalty(a, b) >= 0.0 && penalty(a, b).is_finite());
    }

    #[test]
    fn a_split_keeps_every_key(keys in prop::collection::vec(any_envelope(), 2..60)) {
        let halves = split(&keys);
        for half in &halves {
            prop_assert!(half.members.len() >= (keys.len() / 4).max(1));
            prop_assert!(half.members.iter().all(|&i| half.envelope.covers(keys[i])));
        }
        let mut all = halves.map(|half| half.members).concat();
        all.sort_unstable();
        prop_assert!(all.into_iter().eq(0..keys.len()));
    }
}

#[test]
fn a_key_goes_the_short_way_round() {
    let pacific = Envelope::from(BBox::new(178.0, -1.0, -178.0, 2.0).unwrap());
    for text in ["LINESTRING(179 0,181 1)", "MULTIPOINT(179 0,-179 1)", "POINT(-540 0)"] {
        assert!(pacific.covers(key_of(text)), "{text}");
    }
    assert!(!pacific.covers(key_of("LINESTRING(179 0,-179 1)")));
}

#[test]
fn a_split_separates_two_crowds_across_the_antimeridian() {
    let point = |i| key_of(&format!("POINT({} 0.0{i})", if i % 2 == 0 { 179 } else { -179 }));
    let [west, east] = split(&(0..20).map(point).collect::<Vec<_>>());
    assert!(west.members.iter().all(|i| i % 2 == 0) && east.members.iter().all(|i| i % 2 == 1));
}

#[test]
fn large_circles_sort_after_small_ones() {
    let order = |lon, meters| {
        sort_order(Envelope::of_circle(StoredCircle::new(Key::new(lon, 50.0).unwrap(), meters)))
    };
    assert!(order(-100.0, 5e3).max(order(100.0, 5e3)) < order(-100.0, 4e4).min(order(100.0, 4e4)));
}

#[test]
fn a_shape_that_is_cut_short_is_refused() {
    let stored = "MULTIPOLYGON(((0 0,1 0,0 1)))".parse::<Shape>().unwrap().to_stored();
    assert!((0..stored.len()).all(|end| Envelope::of_stored_shape(&stored[..end]).is_err()));
}
