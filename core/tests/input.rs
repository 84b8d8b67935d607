//! The readers and the writer, against the `wkt`, `geojson` and `serde_json` crates.

mod common;

use geo_types::{Coord, Geometry, GeometryCollection, LineString, Point, Polygon};
use geo_types::{MultiLineString, MultiPoint, MultiPolygon};
use geoprefix_core::format::json::{self, Reader};
use geoprefix_core::region::BBox;
use geoprefix_core::shape::{Shape, features};
use geoprefix_core::{ErrorKind, Key};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use wkt::{ToWkt, TryFromWkt};

fn shape(text: &str) -> Shape {
    text.parse().unwrap_or_else(|error| panic!("{text}: {error:?}"))
}

fn geometry() -> impl Strategy<Value = Geometry> {
    let number = || prop_oneof![-90.0..90.0, select(vec![0.0, -0.0, 90.0, 1e-7, 5e-324])];
    let vertex = move || (number(), number()).prop_map(Coord::from);
    let line = move |least| vec(vertex(), least..5).prop_map(LineString);
    let polygon = move || (line(1), vec(line(1), 0..3)).prop_map(|(a, b)| Polygon::new(a, b));
    let simple = prop_oneof![
        vertex().prop_map(|vertex| Geometry::from(Point(vertex))),
        line(0).prop_map(Geometry::from),
        polygon().prop_map(Geometry::from),
        vec(vertex(), 0..4).prop_map(|all| MultiPoint::from(all).into()),
        vec(line(1), 0..4).prop_map(|all| MultiLineString(all).into()),
        vec(polygon(), 0..3).prop_map(|all| MultiPolygon(all).into()),
    ];
    simple.prop_recursive(3, 8, 3, |part| {
        vec(part, 0..3).prop_map(|all| Geometry::GeometryCollection(GeometryCollection(all)))
    })
}

fn is_json(text: &str) -> bool {
    let mut reader = Reader::new(text);
    while reader.token().is_ok() {
        if reader.depth() == 0 {
            return reader.finish().is_ok();
        }
    }
    false
}

#[test]
fn spellings_of_one_shape_agree() {
    for (text, plain) in [
        ("MULTIPOINT((7 46), EMPTY)", "MULTIPOINT(7 46)"),
        ("multipoint z (empty, 7 46 1, (8 47 2))", "MULTIPOINT(7 46,8 47)"),
        (r#"{"type":"MultiPoint","coordinates":[[7,46],[]]}"#, "MULTIPOINT(7 46)"),
        ("POINT EMPTY", "MULTIPOINT EMPTY"),
        ("\u{feff} SRID = 0 ; PointZM\u{a0}(+1 .2e1 NaN 4)", "POINT(1 2)"),
        ("LINEARRING(1 2 3 4,5 6 7 8)", "LINESTRING(1 2,5 6)"),
        ("POLYGON(EMPTY,(0 0,1 0,1 1))", "POLYGON((0 0,1 0,1 1,0 0))"),
        (
            "GEOMETRYCOLLECTION(POINT Z(1 2 3),POINT(4 5))",
            "GEOMETRYCOLLECTION(POINT(1 2),POINT(4 5))",
        ),
        (r#"{"Coordinates":[1,2,null],"t\u0079pe":"P\u006fint"}"#, "POINT(1 2)"),
        (r#"{"TYPE":"x","type":"Point","coordinates":[1,2],"COORDINATES":[3,4]}"#, "POINT(1 2)"),
        (
            r#"{"type":"Feature","geometry":null,"Geometry":{"type":"Point","coordinates":[1,2]}}"#,
            "GEOMETRYCOLLECTION EMPTY",
        ),
        (
            r#"{"type":"Feature","Geometry":{"type":"Point","coordinates":[1,2]},"geometry":null}"#,
            "GEOMETRYCOLLECTION EMPTY",
        ),
    ] {
        assert_eq!(shape(text), shape(plain), "{text}");
    }
    assert_eq!("[1,2,0,3,4,10]".parse::<BBox>(), "(1,2,3,4)".parse());
}

#[test]
fn odd_shapes_load_as_they_are_printed() {
    for text in [
        r#"{"type":"LineString","coordinates":[[1.0,2.0]]}"#,
        r#"{"type":"Polygon","coordinates":[[[1.0,2.0]]]}"#,
        r#"{"type":"Polygon","coordinates":[]}"#,
        r#"{"type":"MultiLineString","coordinates":[[],[[1.0,2.0]]]}"#,
        r#"{"type":"MultiPolygon","coordinates":[[],[[[1.0,2.0]]]]}"#,
    ] {
        assert_eq!(shape(text).to_string(), text);
    }
}

#[test]
fn an_error_says_what_is_wrong_and_where() {
    for (text, cause) in [
        ("POLYGON((10 50, 14 50 14 54, 10 54, 10 50))", "there are 4 in the one at character 17"),
        ("POLYGON((10 50 14 50, 14 54, 10 50))", "there are 2 in the one at character 23"),
        ("LINESTRING(1 2 3 4 5 6)", "more than four numbers in the position at character 12"),
        ("LINESTRING(1 2 3 4)", "comma is missing"),
        ("POINT(1,2)", "a latitude but found \",\" at character 8"),
        ("\u{a0}POINT(a b)", "a longitude but found \"a\" at character 8"),
        ("POINT (1)", "a latitude but found \")\" at character 9"),
        ("POINT(1 2", "found the end at character 10"),
        ("POINT(1 2) x", "text follows the geometry at character 12"),
        ("SRID=4326 POINT(1 2)", "semicolon"),
        ("Köln", "a geometry type"),
        ("CircularString Z (0 0 0,1 1 0,2 0 0)", "not supported"),
        ("GEOMETRYCOLLECTION(TIN EMPTY)", "the TIN at character 20"),
        (r#"{"type":"Polygon","coordinates":[[[10,50,14,50,14,54]]]}"#, "two to four numbers"),
        (r#"{"type":"LineString","coordinates":[[1,2,3,4]]}"#, "brackets around each"),
        (r#"{"type":"LineString","coordinates":[[1,2,[3,4]],[5,6]]}"#, "two to four numbers"),
        ("{\"type\":\"Point\",\n \"coordinates\":[1 2]}", "found '2' at line 2 column 19"),
    ] {
        let error = text.parse::<Shape>().unwrap_err();
        assert_eq!(error.kind, ErrorKind::Syntax, "{text}");
        assert!(error.detail.as_ref().is_some_and(|detail| detail.contains(cause)), "{error:?}");
    }
}

#[test]
fn nesting_is_refused_without_reading_on() {
    let open = r#"{"geometries":["#;
    // The text is never closed, so a reader that went on would report a syntax error.
    assert_eq!(open.repeat(50).parse::<Shape>().unwrap_err().kind, ErrorKind::LimitExceeded);
    let nested = |n| open.repeat(n) + &r#"],"type":"GeometryCollection"}"#.repeat(n);
    let deepest = shape(&nested(33));
    assert_eq!(Shape::from_stored(&deepest.to_stored()), Ok(deepest));
    assert_eq!(nested(34).parse::<Shape>().unwrap_err().kind, ErrorKind::LimitExceeded);
    let file = format!(r#"{{"type":"FeatureCollection","features":[{}]}}"#, nested(33));
    assert_eq!(features(&file).unwrap().len(), 1);
}

proptest! {
    #![proptest_config(common::config())]

    #[test]
    fn wkt_is_read_as_the_wkt_crate_reads_it(geometry in geometry()) {
        let text = geometry.wkt_string();
        let expected = Shape::new(Geometry::try_from_wkt_str(&text).unwrap())?;
        prop_assert_eq!(shape(&text).to_stored(), expected.to_stored());
    }

    #[test]
    fn a_lost_comma_is_an_error(geometry in geometry(), which: Index) {
        let mut text = geometry.wkt_string();
        let commas: Vec<_> = text.match_indices(',').map(|(at, _)| at).collect();
        if !commas.is_empty() {
            let at = *which.get(&commas);
            text.replace_range(at..=at, " ");
            prop_assert!(text.parse::<Shape>().is_err(), "{}", text);
        }
    }

    #[test]
    fn geojson_is_written_as_the_geojson_crate_writes_it(geometry in geometry()) {
        let expected = geojson::GeometryValue::from(&geometry);
        let ours = Shape::new(geometry)?;
        prop_assert_eq!(ours.to_string(), expected.to_string());
        // This puts `type` last, and adds white space.
        let sorted = format!("{:#}", serde_json::to_value(&expected)?);
        prop_assert_eq!(shape(&sorted).to_stored(), ours.to_stored());
    }

    #[test]
    fn json_is_what_serde_json_accepts(edits in vec((any::<Index>(), r#"[\[\]{},:"\\ \n0-9eu.+é-]?"#), 0..3)) {
        let text = r#"{"a":[0,-1.5e+3,true,false,null,[],{}],"\u00e9\n":{"b":"c"}}"#;
        let mut pieces: Vec<String> = text.chars().map(String::from).collect();
        for (at, replacement) in edits {
            *at.get_mut(&mut pieces) = replacement;
        }
        let text = pieces.concat();
        prop_assert_eq!(is_json(&text), serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok(), "{}", text);
        prop_assert!(text.parse::<Key>().is_err());
    }

    #[test]
    fn strings_are_unquoted_as_serde_json_does(token in r#""(a|é|\\[bfnrt/"\\]|\\u(0000|00e9|d83d|DE00)|\\ud83d\\ude00){0,4}""#) {
        let expected = serde_json::from_str::<String>(&token).ok().filter(|text| !text.contains('\0'));
        prop_assert_eq!(json::unquote(&token).map(String::from), expected);
    }
}

#[test]
fn a_long_string_is_unquoted_like_a_short_one() {
    let token = |end: &str| format!("\"{}{end}\"", r"a\n\u00e9".repeat(20_000));
    assert_eq!(json::unquote(&token("")).unwrap(), "a\né".repeat(20_000));
    assert!(
        json::unquote(&token(r"\u0000")).is_none() && json::unquote(&token(r"\ud83d")).is_none()
    );
}
