#![no_main]

use geoprefix_core::region::BBox;
use geoprefix_core::{Cell, Key, curve::geohash};
use geoprefix_fuzz::check_text;

libfuzzer_sys::fuzz_target!(|text: &str| {
    check_text::<Key>(text);
    check_text::<BBox>(text);
    check_text::<Cell>(text);
    if let Ok(key) = geohash::decode(text) {
        let hash = text.trim().to_ascii_lowercase();
        assert!(hash.starts_with(&geohash::encode(key, hash.len().min(12) as u32)));
    }
});
