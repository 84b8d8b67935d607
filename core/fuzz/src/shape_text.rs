#![no_main]

use geoprefix_core::shape::features;
use geoprefix_fuzz::check_shape;

libfuzzer_sys::fuzz_target!(|text: &str| {
    text.parse().iter().for_each(check_shape);
    features(text).iter().flatten().for_each(|feature| check_shape(&feature.shape));
});
