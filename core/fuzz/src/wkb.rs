#![no_main]

use geoprefix_core::shape::Shape;
use geoprefix_fuzz::check_shape;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    Shape::from_wkb(bytes).iter().for_each(check_shape);
});
