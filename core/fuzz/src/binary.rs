#![no_main]

use geoprefix_core::region::BBox;
use geoprefix_core::shape::Shape;
use geoprefix_core::{Cell, Key};
use geoprefix_fuzz::check_shape;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(stored) = bytes.first_chunk().copied().map(i64::from_be_bytes) {
        let key = Key::from_bigint(stored);
        assert_eq!(key.to_string().parse(), Ok(key));
        if let Ok(cell) = Cell::from_bigint(stored) {
            assert_eq!((cell.to_bigint(), cell.to_string().parse()), (stored, Ok(cell)));
        }
    }
    if let Some(Ok(bbox)) = bytes.first_chunk().copied().map(BBox::from_bytes) {
        assert_eq!(bbox.to_string().parse(), Ok(bbox));
    }
    Shape::from_wire(bytes).iter().chain(&Shape::from_stored(bytes)).for_each(check_shape);
});
