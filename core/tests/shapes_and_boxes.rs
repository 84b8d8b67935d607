//! A box gives the same answers as the shape with the same keys.

mod common;

use geoprefix_core::region::BBox;
use geoprefix_core::shape::{Prepared, Shape};
use proptest::prelude::*;

/// Coordinates come from a few values, so that edges and sides often touch.
fn lon() -> impl Strategy<Value = f64> + Clone {
    prop::sample::select(vec![
        -180.0, -179.0, -178.0, 0.0, 177.0, 178.0, 179.0, 180.0, 181.0, 182.0,
    ])
}

fn lat() -> impl Strategy<Value = f64> + Clone {
    (0..4).prop_map(f64::from)
}

fn shape() -> impl Strategy<Value = Shape> {
    let vertex = (lon(), lat()).prop_map(|(x, y)| format!("{x} {y}"));
    let path = prop::collection::vec(vertex, 1..5).prop_map(|path| path.join(","));
    (path.clone(), path, 0..6).prop_map(|(a, b, kind)| {
        let text = match kind {
            0 => format!("MULTIPOINT({a})"),
            1 => format!("LINESTRING({a})"),
            2 => format!("POLYGON(({a}))"),
            3 => format!("MULTIPOLYGON((({a})),(({b})))"),
            4 => format!("POLYGON((-180 -1,180 -1,180 3,-180 3),({a}))"),
            _ => "POLYGON EMPTY".into(),
        };
        text.parse().unwrap()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, ..common::config() })]

    #[test]
    fn a_box_acts_as_its_shape(shape in shape(), west in lon(), east in lon(), a in lat(), b in lat()) {
        let bbox = BBox::new(west, a.min(b), east, a.max(b))?;
        let (general, outline) = (Prepared::new(&shape), Prepared::new(&bbox.into()));
        let read = Prepared::from_stored(&shape.to_stored())?;
        prop_assert_eq!(read.intersects_box(bbox), general.intersects(&outline));
        prop_assert_eq!(read.covers_box(bbox), general.covers(&outline));
        prop_assert_eq!(read.is_within_box(bbox), outline.covers(&general));
    }
}
