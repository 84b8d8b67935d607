mod common;

use geoprefix_core::{ErrorKind, Key, curve::geohash};
use proptest::prelude::*;

#[test]
fn reference_vectors() {
    for row in common::csv_rows(include_str!("../../tests/cases/keys.csv")) {
        let number = |i: usize| row[i].parse::<f64>().unwrap();
        let key = Key::new(number(0), number(1)).unwrap();
        assert_eq!(key.to_bigint().to_string(), row[2]);
        assert_eq!(geohash::encode(key, 12), row[3]);
        assert_eq!(key.position().x_y(), (number(4), number(5)));
    }
}

#[test]
fn every_way_of_writing_a_point() {
    for text in [
        " ( 13.405 , 52.52 ) ",
        "(373.405,5.252e1)",
        "point(13.405 52.52)",
        "\u{feff}POINT Z (13.405 52.52 34)\r\n",
        "srid = 4326 ; Point ( 13.405\t52.52 34 )",
        "SRID=4326;POINTM(13.405 52.52 7)",
        r#"{"Type":"point","COORDINATES":[13.405,52.52,34]}"#,
        r#"{"type":"Feature","geometry":{"type":"Point","coordinates":[13.405,52.52]}}"#,
    ] {
        assert_eq!(text.parse(), Key::new(13.405, 52.52), "{text}");
    }
}

#[test]
fn refusals_name_the_cause() {
    for (text, kind, hint) in [
        ("52.52, 13.405", ErrorKind::Syntax, "(13.405,52.52)"),
        ("(47.6,-122.3)", ErrorKind::OutOfRange, "swapped"),
        ("POINT(1492232 6894701)", ErrorKind::OutOfRange, "projected"),
        ("(0,90.0000002)", ErrorKind::OutOfRange, "swapped"),
        ("(NaN,0)", ErrorKind::OutOfRange, "NULL"),
        ("SRID=3857;POINT(1 2)", ErrorKind::InvalidArgument, "WGS84"),
        ("POINT(1 2) POINT(3 4)", ErrorKind::Syntax, "(lon,lat)"),
        ("POINT(13,405 52,52)", ErrorKind::Syntax, "(lon,lat)"),
        ("(13,405,52,52)", ErrorKind::Syntax, "(lon,lat)"),
        ("POINT EMPTY", ErrorKind::Syntax, "Use NULL"),
        ("", ErrorKind::Syntax, "(lon,lat)"),
    ] {
        let error = text.parse::<Key>().unwrap_err();
        assert!(error.kind == kind && error.hint.contains(hint), "{text}: {error:?}");
    }
}

proptest! {
    #![proptest_config(common::config())]

    #[test]
    fn text_and_serde_round_trip(key in common::key()) {
        prop_assert_eq!(key.to_string().parse(), Ok(key));
        prop_assert_eq!(serde_json::from_value::<Key>(serde_json::json!(key))?, key);
    }

    #[test]
    fn seven_decimals_come_back(lon in -1_799_999_999..1_800_000_000i64, lat in -900_000_000..=900_000_000i64, turns in -3..3i64) {
        let degrees = |units: i64| units as f64 / 1e7;
        let lat = degrees(lat);
        let key = Key::new(degrees(lon + turns * 3_600_000_000), lat)?;
        prop_assert_eq!(key.position().x_y(), (degrees(lon), lat));
    }

    #[test]
    fn bigints_sort_as_keys(a in common::key(), b in common::key()) {
        prop_assert_eq!(a.cmp(&b), a.to_bigint().cmp(&b.to_bigint()));
    }

    #[test]
    fn a_geohash_decodes_into_its_cell(key in common::key(), chars in 1..=12u32) {
        let hash = geohash::encode(key, chars);
        prop_assert_eq!(geohash::encode(geohash::decode(&hash.to_uppercase())?, chars), hash);
    }
}
