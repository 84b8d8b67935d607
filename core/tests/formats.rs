//! WKB, WKT and polylines round-trip, and damaged ones are refused without a panic.

use geo::CoordsIter;
use geo_types::{Coord, Geometry, LineString, Polygon};
use geoprefix_core::format::{export_geojson, to_polyline, to_wkb, to_wkt};
use geoprefix_core::shape::Shape;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

fn list(item: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    vec(item, 0..4).prop_map(|all| {
        if all.is_empty() { " EMPTY".into() } else { format!("({})", all.join(",")) }
    })
}

fn position() -> impl Strategy<Value = String> {
    let number = |limit: f64| {
        prop_oneof![-limit..limit, select(vec![0.0, -0.0, 5e-324, -1e-300, limit, -limit])]
    };
    (number(180.0), number(90.0)).prop_map(|(lon, lat)| format!("{lon:e} {lat:e}"))
}

fn shape() -> impl Strategy<Value = Shape> {
    let simple = prop_oneof![
        position().prop_map(|body| format!("POINT({body})")),
        list(position()).prop_map(|body| format!("MULTIPOINT{body}")),
        list(position()).prop_map(|body| format!("LINESTRING{body}")),
        list(list(position())).prop_map(|body| format!("MULTILINESTRING{body}")),
        list(list(position())).prop_map(|body| format!("POLYGON{body}")),
        list(list(list(position()))).prop_map(|body| format!("MULTIPOLYGON{body}")),
    ];
    simple
        .prop_recursive(3, 8, 3, |part| list(part).prop_map(|b| format!("GEOMETRYCOLLECTION{b}")))
        .prop_map(|wkt| wkt.parse().unwrap())
}

/// Each line and ring, and whether it is a ring.
fn paths(geometry: &Geometry) -> Vec<(&LineString, bool)> {
    fn rings(polygon: &Polygon) -> impl Iterator<Item = (&LineString, bool)> {
        [polygon.exterior()].into_iter().chain(polygon.interiors()).map(|ring| (ring, true))
    }
    match geometry {
        Geometry::LineString(line) => vec![(line, false)],
        Geometry::MultiLineString(all) => all.iter().map(|line| (line, false)).collect(),
        Geometry::Polygon(polygon) => rings(polygon).collect(),
        Geometry::MultiPolygon(all) => all.iter().flat_map(rings).collect(),
        Geometry::GeometryCollection(all) => all.iter().flat_map(paths).collect(),
        _ => Vec::new(),
    }
}

/// Whether PostGIS would refuse a path as it is.
fn is_refused((path, is_ring): (&LineString, bool)) -> bool {
    let Some((first, last)) = path.0.first().zip(path.0.last()) else { return false };
    let bits = |vertex: &Coord| [vertex.x, vertex.y].map(f64::to_bits);
    if is_ring { path.0.len() < 4 || bits(first) != bits(last) } else { path.0.len() < 2 }
}

/// Stored bytes are compared, since they tell 0 from -0. An export may only repeat vertices, and
/// only if it would otherwise be refused.
fn assert_round_trips(shape: &Shape) {
    let (stored, geometry) = (shape.to_stored(), shape.geometry());
    assert_eq!(shape.to_string().parse::<Shape>().unwrap().to_stored(), stored);
    assert_eq!(Shape::from_wire(&shape.to_wire()).unwrap().to_stored(), stored);
    let places = |geometry: &Geometry| {
        let mut vertices: Vec<_> = geometry.coords_iter().collect();
        vertices.dedup();
        vertices
    };
    let texts = [to_wkt(geometry), export_geojson(geometry)].map(|text| text.parse());
    for copy in texts.into_iter().chain([Shape::from_wkb(&to_wkb(geometry))]) {
        let copy = copy.unwrap();
        assert!(!paths(copy.geometry()).into_iter().any(is_refused));
        assert_eq!(places(copy.geometry()), places(geometry));
        assert_eq!(copy.to_stored() != stored, paths(geometry).into_iter().any(is_refused));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn output_reads_back_bit_for_bit(shape in shape()) {
        assert_round_trips(&shape);
    }

    #[test]
    fn damaged_wkb_is_refused_or_is_a_sound_shape(shape in shape(), at: Index, byte: u8) {
        let mut wkb = to_wkb(shape.geometry());
        let at = at.index(wkb.len());
        prop_assert!(Shape::from_wkb(&wkb[..at]).is_err());
        wkb[at] = byte;
        Shape::from_wkb(&wkb).iter().for_each(assert_round_trips);
    }

    #[test]
    fn an_accepted_polyline_reads_back(text in "([_-~]{0,9}[>-^]){0,6}", precision in 0..10) {
        if let Ok(line) = Shape::from_polyline(&text, precision) {
            let output = to_polyline(line.geometry(), precision).unwrap();
            prop_assert_eq!(Shape::from_polyline(&output, precision).unwrap(), line);
        }
    }
}
