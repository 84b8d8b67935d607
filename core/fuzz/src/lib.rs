//! What must hold of any value that a parser accepts.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use geoprefix_core::format::{to_wkb, to_wkt};
use geoprefix_core::shape::{Prepared, Shape, gin, stored_bounds};

/// If `text` is a `T`, its output reads back as the same value.
pub fn check_text<T: FromStr<Err: Debug> + Display + PartialEq + Debug>(text: &str) {
    if let Ok(value) = text.parse::<T>() {
        assert_eq!(value.to_string().parse::<T>().expect("output is valid input"), value);
    }
}

/// A shape survives every round trip, and no later question about it fails.
pub fn check_shape(shape: &Shape) {
    let stored = shape.to_stored();
    let text = shape.to_string().parse::<Shape>().expect("output is valid input");
    assert_eq!(text.to_stored(), stored);
    assert_eq!(Shape::from_stored(&stored).as_ref(), Ok(shape));
    // An export pads a line or a ring that is too short, so it is the export that must come back.
    let wkb = to_wkb(shape.geometry());
    for copy in [Shape::from_wkb(&wkb), to_wkt(shape.geometry()).parse()] {
        assert_eq!(to_wkb(copy.expect("output is valid input").geometry()), wkb);
    }

    let prepared = Prepared::new(shape);
    let has_points = stored_bounds(&stored).expect("it was just stored").is_some();
    assert_eq!(prepared.intersects(&prepared), has_points);
    // Comparing edges that all cross each other is slow, and would starve the parser of runs.
    if prepared.edge_count() < 12 {
        assert_eq!(prepared.covers(&prepared), has_points);
        assert_eq!(!gin::keys(&prepared).is_empty(), has_points);
    }
}
