mod common;

use geo::{Intersects, MapCoords, Relate, Validation};
use geo_types::{Coord, Geometry, LineString, MultiLineString, MultiPoint, MultiPolygon, Polygon};
use geoprefix_core::region::BBox;
use geoprefix_core::shape::{Budget, Prepared, Shape, features, gin};
use geoprefix_core::{ErrorKind, Key, Region};
use proptest::prelude::*;

fn prepared(text: &str) -> Prepared {
    Prepared::new(&text.parse().unwrap())
}

fn prepare(geometry: &Geometry) -> Prepared {
    Prepared::new(&Shape::new(geometry.clone()).unwrap())
}

/// On a small grid, vertices often fall on each other's edges. Its lines are cell edges too.
fn vertex() -> impl Strategy<Value = Coord> {
    (-2..=2, -2..=2).prop_map(|(x, y)| Coord { x: f64::from(x) * 22.5, y: f64::from(y) * 22.5 })
}

fn path(vertices: std::ops::Range<usize>) -> impl Strategy<Value = LineString> {
    prop::collection::vec(vertex(), vertices).prop_map(LineString)
}

fn geometry(vertices: usize) -> impl Strategy<Value = Geometry> {
    let polygon = move || {
        (path(3..vertices), prop::collection::vec(path(3..4), 0..2))
            .prop_map(|(outer, holes)| Polygon::new(outer, holes))
    };
    prop_oneof![
        prop::collection::vec(vertex(), 1..3).prop_map(|points| MultiPoint::from(points).into()),
        prop::collection::vec(path(2..4), 1..3).prop_map(|lines| MultiLineString(lines).into()),
        polygon().prop_map(Geometry::from),
        prop::collection::vec(polygon(), 1..3).prop_map(|all| MultiPolygon(all).into()),
    ]
}

/// The even-odd rule for each polygon, by a plain ray.
fn holds(geometry: &Geometry, point: Coord) -> bool {
    let in_polygon = |polygon: &Polygon| {
        let edges = polygon.interiors().iter().chain([polygon.exterior()]).flat_map(|r| r.lines());
        let edges: Vec<_> = edges.collect();
        let ray = geo_types::Line::new(point, Coord { x: 1e3, ..point });
        let crossing = |e: &&geo_types::Line| {
            (e.start.y > point.y) != (e.end.y > point.y) && e.intersects(&ray)
        };
        edges.iter().any(|edge| edge.intersects(&point))
            || edges.iter().filter(crossing).count() % 2 == 1
    };
    match geometry {
        Geometry::Polygon(polygon) => in_polygon(polygon),
        Geometry::MultiPolygon(all) => all.iter().any(in_polygon),
        other => other.intersects(&point),
    }
}

#[test]
fn parts_cover_together_what_none_does_alone() {
    let halves = "GEOMETRYCOLLECTION(POLYGON((0 0,3 0,3 7,0 0)),POLYGON((0 0,3 7,0 7,0 0)),LINESTRING(3 1,9 1))";
    let frame = "POLYGON((0 0,9 0,9 9,0 9,0 0),(2 2,5 2,5 5,2 5,2 2))";
    for (outer, inner, expected) in [
        (halves, "POLYGON((0.1 1,2.9 1.3,1 6,0.1 1))", true),
        (halves, "LINESTRING(0 1,9 1)", true),
        (halves, "LINESTRING(0 1,9.1 1)", false),
        (halves, "POLYGON((1 1,4 1,1 2,1 1))", false),
        (frame, "POLYGON((2 2,5 2,5 5,2 5,2 2))", false),
        (frame, "POLYGON((1 1,6 1,6 6,1 6,1 1))", false),
        (frame, "LINESTRING(2 2,5 2,5 5,2 5,2 2)", true),
        ("(170,-20,-170,0)", "POLYGON((176 -20,184 -19,184 -15,176 -15))", true),
        ("POLYGON((176 -20,184 -20,184 -15,176 -15))", "(177,-19,-177,-16)", true),
        ("POLYGON((170 0,180 0,180 5))", "POINT(-180 1)", false),
        (frame, "POLYGON EMPTY", false),
    ] {
        assert_eq!(prepared(outer).covers(&prepared(inner)), expected, "{outer} {inner}");
    }
}

#[test]
fn limits_are_refused() {
    let nested = |open: &str, close: &str, n| format!("{}{}", open.repeat(n), close.repeat(n));
    for text in [
        nested("GEOMETRYCOLLECTION(", ")", 100_000),
        nested(r#"{"type":"GeometryCollection","geometries":["#, "]}", 40),
        nested(r#"{"type":"GeometryCollection","geometries":["#, "]}", 100_000),
        format!("LINESTRING({}0 0)", "0 0,".repeat(4_000_001)),
    ] {
        assert_eq!(text.parse::<Shape>().unwrap_err().kind, ErrorKind::LimitExceeded);
    }
    let deep = [vec![1], [7, 0, 0, 0, 1].repeat(100_000)].concat();
    assert_eq!(Shape::from_wire(&deep).unwrap_err().kind, ErrorKind::LimitExceeded);
}

#[test]
fn an_error_names_the_feature() {
    let file = r#"{"type":"FeatureCollection","features":[{"type":"Feature","geometry":null},
        {"type":"Feature","id":"b7","geometry":{"type":"Point","coordinates":[1492232,6894701]}}]}"#;
    for error in [file.parse::<Shape>().err(), features(file).err()] {
        let error = error.unwrap();
        assert!(error.message.ends_with(r#"in feature 2 ("b7")"#), "{error}");
        assert!(error.hint.contains("projected"));
    }
}

proptest! {
    #![proptest_config(common::config())]

    #[test]
    fn valid_shapes_relate_as_geo_has_it(all in prop::collection::vec(geometry(6), 30)) {
        let valid: Vec<_> = all.iter().filter(|g| g.is_valid()).map(|g| (g, prepare(g))).collect();
        // geo rounds the points where a line crosses itself, and then misjudges what it covers.
        let crosses_itself = |g: &Geometry| matches!(g, Geometry::MultiLineString(l) if l.0.len() > 1 || l.0[0].0.len() > 2);
        for (a, ours_a) in &valid {
            for (b, ours_b) in &valid {
                let matrix = a.relate(*b);
                prop_assert_eq!(ours_a.intersects(ours_b), matrix.is_intersects(), "{:?} {:?}", a, b);
                if !crosses_itself(a) {
                    prop_assert_eq!(ours_a.covers(ours_b), matrix.is_covers(), "{:?} {:?}", a, b);
                }
            }
        }
    }

    #[test]
    fn any_shape_is_a_region(geometry in geometry(40), noise in prop::collection::vec((-50.0..50.0, -50.0..50.0), 100)) {
        let grid = (-9..=9).flat_map(|x| (-9..=9).map(move |y| (f64::from(x) * 5.625, f64::from(y) * 5.625)));
        let keys: Vec<Key> = grid.chain(noise).map(|(x, y)| Key::new(x, y).unwrap()).collect();
        let shape = prepare(&geometry);
        common::check_region(&shape, &keys, |key| holds(&geometry, key.position()));
        prop_assert!(shape.covers(&prepare(&geometry)));

        let cover = shape.cover(Budget::new(40, 2, 30, 3)?)?;
        let stored = gin::keys(&shape);
        prop_assert!((1..=40).contains(&cover.len()) && cover.iter().all(|c| c.cell.bits() % 3 == 2));
        for key in keys {
            let found = cover.iter().find(|found| found.cell.range().contains(key));
            if shape.contains(key) {
                prop_assert!(found.is_some());
                prop_assert!(gin::point_probes(key).iter().any(|probe| stored.contains(probe.start())));
            } else {
                prop_assert!(found.is_none_or(|found| !found.interior));
            }
        }
    }

    #[test]
    fn probes_find_every_shape_that_meets(a in geometry(8), b in geometry(8)) {
        let (a, b) = (prepare(&a), prepare(&b));
        let probes = gin::shape_probes(&b);
        let found = gin::keys(&a).iter().any(|key| probes.iter().any(|probe| probe.contains(key)));
        prop_assert!(found || !a.intersects(&b));
        prop_assert!(a.intersects(&b) || !a.covers(&b));
    }

    /// At a scale of 4 the grid reaches the antimeridian and the poles.
    #[test]
    fn probes_find_every_shape_that_meets_a_box(
        geometry in geometry(8),
        scale in prop::sample::select(vec![4.0, 1.0, 0.3, 1e-3, 1e-7]),
        corners in prop::collection::vec((vertex(), vertex(), -1..=1, -1..=1), 30),
    ) {
        let place = |c: Coord| Coord { x: c.x * scale, y: c.y * scale / 2.0 };
        let shape = prepare(&geometry.map_coords(place));
        let stored = gin::keys(&shape);
        for (a, b, nudge_a, nudge_b) in corners {
            let nudged = |c, by| place(c) + Coord { x: 1e-7, y: 1e-7 } * f64::from(by);
            let (a, b) = (nudged(a, nudge_a), nudged(b, nudge_b));
            let bbox = BBox::new(a.x, a.y.min(b.y), b.x, a.y.max(b.y))?;
            let probes = gin::box_probes(bbox);
            let found = stored.iter().any(|key| probes.iter().any(|probe| probe.contains(key)));
            prop_assert!(found || !shape.intersects(&Prepared::new(&bbox.into())), "{}", bbox);
        }
    }

    #[test]
    fn vertices_survive_bit_for_bit(vertices in prop::collection::vec((-540.0..540.0, prop_oneof![-90.0..90.0, Just(-0.0), Just(5e-324)]), 0..9)) {
        let shape = Shape::new(Polygon::new(vertices.into(), Vec::new()).into())?;
        prop_assert_eq!(shape.to_string().parse::<Shape>()?.to_stored(), shape.to_stored());
        prop_assert_eq!(Shape::from_stored(&shape.to_stored())?.to_wire(), shape.to_wire());
    }

    #[test]
    fn damage_is_an_error_or_another_shape(geometry in geometry(6), at: prop::sample::Index, byte: u8) {
        let mut bytes = Shape::new(geometry)?.to_wire();
        let at = at.index(bytes.len());
        prop_assert!(Shape::from_wire(&bytes[..at]).is_err());
        bytes[at] = byte;
        if let Ok(shape) = Shape::from_wire(&bytes) {
            let shape = Prepared::new(&shape);
            prop_assert_eq!(shape.covers(&shape), shape.edge_count() > 0);
        }
    }
}
