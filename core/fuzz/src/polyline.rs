#![no_main]

use geoprefix_core::format::to_polyline;
use geoprefix_core::shape::Shape;
use geoprefix_fuzz::check_shape;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for precision in [0, 5, 9] {
        if let Ok(line) = Shape::from_polyline(text, precision) {
            check_shape(&line);
            let output = to_polyline(line.geometry(), precision).expect("it was a polyline");
            assert_eq!(Shape::from_polyline(&output, precision), Ok(line));
        }
    }
});
