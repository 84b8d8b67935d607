//! A valid polygon stays valid when it is clipped or simplified, a circle's polygon is valid, and a
//! shape's box contains it.

mod common;

use std::f64::consts::TAU;

use geo::{Area, CoordsIter};
use geo_types::{Coord, Geometry, LineString, MultiLineString, MultiPolygon, Polygon};
use geoprefix_core::region::{BBox, StoredCircle};
use geoprefix_core::search::summary::{Extent, shape_box};
use geoprefix_core::shape::edit::{clip, simplify};
use geoprefix_core::shape::{Prepared, Shape};
use geoprefix_core::shape::{measure, validity::first_defect};
use geoprefix_core::{ErrorKind, Key};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

fn shape(geometry: impl Into<Geometry>) -> Shape {
    Shape::new(geometry.into()).unwrap()
}

/// The south-west corner and the spacing of a grid of 12 by 12.
fn grid() -> impl Strategy<Value = (Coord, f64)> {
    let corner =
        (select(vec![0.0, -3.0, 174.0, -183.0, 13.4]), select(vec![0.0, -90.0, 78.0, -0.3]));
    (corner.prop_map(Coord::from), select(vec![1.0, 0.1, 0.0625, 1e-5]))
}

/// A square with triangular holes, and triangular islands, which often touch. A triangle that would
/// make it invalid is left out.
fn touching(triangles: &[[(i32, i32); 3]], (corner, spacing): (Coord, f64)) -> Shape {
    let ring = |points: &[(i32, i32)]| -> LineString {
        points.iter().map(|&(x, y)| corner + Coord { x: x.into(), y: y.into() } * spacing).collect()
    };
    let mut all = vec![Polygon::new(ring(&[(0, 0), (8, 0), (9, 9), (0, 6)]), Vec::new())];
    for triangle in triangles {
        let (mut holed, mut joined) = (all.clone(), all.clone());
        holed[0].interiors_push(ring(triangle));
        joined.push(Polygon::new(ring(triangle), Vec::new()));
        let is_valid = |all: &Vec<_>| first_defect(&shape(MultiPolygon(all.clone()))).is_none();
        all = [holed, joined].into_iter().find(is_valid).unwrap_or(all);
    }
    shape(MultiPolygon(all))
}

fn triangles() -> impl Strategy<Value = Vec<[(i32, i32); 3]>> {
    let triangle = ((0..9, 0..9), [(0..5, 0..5), (0..5, 0..5), (0..5, 0..5)]);
    vec(triangle.prop_map(|((x, y), corners)| corners.map(|(a, b)| (x + a, y + b))), 40)
}

/// A coordinate near one at which a box's sides wrap or stop.
fn near(landmarks: Vec<f64>) -> impl Strategy<Value = f64> {
    let offset = prop_oneof![Just(0.0), -3e-7..3e-7, -20.0..20.0];
    (select(landmarks), offset).prop_map(|(landmark, offset)| landmark + offset)
}

proptest! {
    #![proptest_config(common::config())]

    #[test]
    fn clipped_halves_are_valid_and_add_up(
        triangles in triangles(),
        (corner, spacing) in grid(),
        cut in prop_oneof![(1..9).prop_map(f64::from), 0.1..9.0],
    ) {
        let whole = touching(&triangles, (corner, spacing));
        let (x, y) = (corner.x + cut * spacing, corner.y + cut * spacing);
        let (west, east) = (corner.x - 1.0, corner.x + 20.0);
        for halves in [
            [(west, -90.0, x, 90.0), (x, -90.0, east, 90.0)],
            [(west, -90.0, east, y), (west, y, east, 90.0)],
        ] {
            let mut area = 0.0;
            for (west, south, east, north) in halves {
                let half = clip(&whole, BBox::new(west, south, east, north).unwrap()).unwrap();
                prop_assert_eq!(first_defect(&half), None, "{}", whole);
                area += half.geometry().unsigned_area();
            }
            prop_assert!(approx::abs_diff_eq!(area / whole.geometry().unsigned_area(), 1.0, epsilon = 1e-7), "{}", whole);
        }
    }

    #[test]
    fn a_simplified_polygon_is_valid(
        triangles in triangles(),
        grid in grid(),
        radii in vec(0.05..1.0, 4..60),
        tolerance in 1e3..6e5,
    ) {
        let (corner, spacing) = grid;
        let star = |size: f64| -> LineString {
            let spoke = |(index, radius): (usize, &f64)| {
                let (y, x) = (TAU * index as f64 / radii.len() as f64).sin_cos();
                corner + (Coord { x, y } * *radius * size + Coord { x: 6.0, y: 6.0 }) * spacing
            };
            radii.iter().enumerate().map(spoke).collect()
        };
        for before in [touching(&triangles, grid), shape(Polygon::new(star(6.0), vec![star(5.5)]))] {
            prop_assert_eq!(first_defect(&before), None);
            let after = simplify(&before, tolerance * spacing).unwrap();
            prop_assert_eq!(first_defect(&after), None, "{}", before);
            prop_assert!(after.geometry().unsigned_area() > 0.0, "{}", before);
        }
    }

    #[test]
    fn the_polygon_of_a_circle_is_valid(
        center in common::key(),
        meters in common::radius(),
        antipodal in prop_oneof![19_970_000.0..19_971_000.0, 19_960_000.0..20_004_000.0],
        past_pole in prop_oneof![Just(0.0), -1e-6..1e-6, -1.0..1.0],
        segments in prop_oneof![4..12, Just(64), 12..400],
    ) {
        let to_pole = |lat| {
            use geographiclib_rs::{Geodesic, InverseGeodesic};
            let meters: f64 = Geodesic::wgs84().inverse(center.position().y, 0.0, lat, 0.0);
            meters + past_pole
        };
        for meters in [meters, antipodal, to_pole(90.0), to_pole(-90.0)] {
            let polygon = StoredCircle::new(center, meters.max(1e-3)).to_polygon(segments).unwrap();
            prop_assert_eq!(first_defect(&shape(polygon)), None, "{} {}", center, meters);
        }
    }

    #[test]
    fn a_box_contains_its_shape(
        lines in vec(vec((near(vec![0.0, 180.0, -180.0, 360.0, 1.0]), near(vec![0.0, 90.0, -90.0])), 1..3), 1..3),
    ) {
        let line = |line: &Vec<(f64, f64)>| line.iter().map(|&(x, y)| (x, y.clamp(-90.0, 90.0))).collect();
        let lines = shape(MultiLineString(lines.iter().map(line).collect()));
        let mut extent = Extent::default();
        extent.add_stored_shape(&lines.to_stored()).unwrap();
        for bbox in [shape_box(&lines.to_stored()).unwrap().unwrap(), extent.finish().unwrap()] {
            prop_assert_eq!(BBox::from_bytes(bbox.to_bytes()), Ok(bbox));
            prop_assert!(Prepared::new(&bbox.into()).covers(&Prepared::new(&lines)), "{} {}", bbox, lines);
        }
    }

    #[test]
    fn the_box_of_a_key_is_that_key(key in common::key()) {
        let bbox = shape_box(&Shape::from(key).to_stored()).unwrap().unwrap();
        prop_assert_eq!([bbox.southwest(), bbox.northeast()], [key; 2]);
    }
}

#[test]
fn a_repair_gives_vertices_back_unchanged() {
    let text = "POLYGON((0 0,0.7 0,0.7 0.3,0.7 1,1e-9 1,0 0),(0.5 0,0.6 0.8,0.3 0.8,0.5 0))";
    let (before, bbox): (Shape, _) =
        (text.parse().unwrap(), BBox::new(-1.0, -1.0, 2.0, 0.6).unwrap());
    let after = clip(&before, bbox).unwrap();
    let south = |shape: &Shape| {
        let inside =
            shape.geometry().coords_iter().filter(|vertex| vertex.y != 0.6 && vertex.y < 0.7);
        inside.map(|vertex| format!("{vertex:?}")).collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(first_defect(&after), None);
    assert_eq!(south(&after), south(&before));
    assert!(Prepared::new(&after).intersects(&Prepared::new(&Key::new(0.1, 0.6).unwrap().into())));
}

#[test]
fn a_repair_that_is_too_large_is_refused() {
    let side = (0..300_000).map(|i| (10.0 + f64::from(i % 2) * 1e-3, f64::from(i) * 1e-5));
    let outer = [(0.0, 0.0)].into_iter().chain(side).chain([(10.0, 10.0), (0.0, 10.0)]).collect();
    let hole = LineString::from(vec![(5.0, 0.0), (7.0, 8.0), (3.0, 8.0)]);
    let large = shape(Polygon::new(outer, vec![hole]));
    let clipped = |north| clip(&large, BBox::new(-1.0, -1.0, 11.0, north).unwrap());
    assert_eq!(clipped(6.0).unwrap_err().kind, ErrorKind::LimitExceeded);
    assert_eq!(first_defect(&clipped(9.0).unwrap()), None);
}

#[test]
fn an_area_counts_each_place_once() {
    let area = |text: &str| measure::area(&text.parse().unwrap()).unwrap();
    let band = |west: i32, east: i32| format!("(({west} 0,{east} 0,{east} 2,{west} 2))");
    let (low, high) = ("(0 0,2 0,2 1,0 1)", "(0 1,2 1,2 2,0 2)");
    for (text, same) in [
        (
            "POLYGON((0 0,2 2,2 0,0 2))".into(),
            "MULTIPOLYGON(((0 0,1 1,0 2)),((2 0,2 2,1 1)))".into(),
        ),
        (format!("MULTIPOLYGON({},{})", band(0, 2), band(1, 3)), format!("POLYGON{}", band(0, 3))),
        (
            format!("MULTIPOLYGON({},{})", band(0, 2), band(361, 363)),
            format!("POLYGON{}", band(0, 3)),
        ),
        (
            format!("MULTIPOLYGON({},{})", band(-9, -8), band(360, 362)),
            format!("POLYGON{}", band(0, 3)),
        ),
        (format!("POLYGON{}", band(-200, 400)), format!("POLYGON{}", band(-180, 180))),
        (format!("GEOMETRYCOLLECTION(POLYGON({low}),POLYGON({low}))"), format!("POLYGON({low})")),
        (format!("POLYGON({low},{high})"), format!("POLYGON{}", band(0, 2))),
    ] {
        approx::assert_relative_eq!(area(&text), area(&same), max_relative = 1e-11);
    }
    assert_eq!(area(&format!("POLYGON({low},{low})")).to_bits(), 0);
}

#[test]
fn an_area_too_large_for_one_repair_is_measured_in_bands() {
    let corner = |i: i32| (f64::from(i) * std::f64::consts::TAU / 130_000.0).sin_cos();
    let large = Polygon::new((0..130_000).map(corner).collect(), vec![]);
    let once = measure::area(&shape(large.clone())).unwrap();
    assert!(once > 3e10);
    let twice = shape(MultiPolygon(vec![large.clone(), large]));
    approx::assert_relative_eq!(measure::area(&twice).unwrap(), once, max_relative = 1e-9);
}

#[test]
fn an_area_too_tangled_to_repair_is_refused() {
    let side = (0..300_000).map(|i| (10.0 + f64::from(i % 2) * 1e-3, f64::from(i) * 1e-5));
    let comb =
        Polygon::new([(0.0, 0.0)].into_iter().chain(side).chain([(0.0, 3.0)]).collect(), vec![]);
    assert!(measure::area(&shape(comb.clone())).unwrap() > 3e11);
    let twice = shape(MultiPolygon(vec![comb.clone(), comb]));
    assert_eq!(measure::area(&twice).unwrap_err().kind, ErrorKind::LimitExceeded);

    let corner = |i: i32| (f64::from(i * 1000) * std::f64::consts::TAU / 2001.0).sin_cos();
    let star = shape(Polygon::new((0..2001).map(corner).collect(), vec![]));
    assert_eq!(measure::area(&star).unwrap_err().kind, ErrorKind::LimitExceeded);
}
