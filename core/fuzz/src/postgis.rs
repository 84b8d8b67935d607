#![no_main]

use geoprefix_core::postgis::{Question::*, Space, Spheroid, UNPLACED, key_of, ordering, region};
use geoprefix_core::{Key, Rect, Relation};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let key = key_of(bytes, 0);
    let probe = if key == UNPLACED { Key::from_steps(0x8010_0000, 0x8010_0000) } else { key };
    let (x, y) = probe.steps();
    let alone = Rect { west: x, south: y, east: x, north: y };
    for space in [Space::Plane, Space::Geography(Spheroid::WGS84)] {
        for question in [BoxOverlaps, BoxContains, Intersects, Covers, DWithin, DistanceAtLeast] {
            let region = region(question, space, bytes, 0, 2.0);
            let found = region.test(probe);
            // A point meets itself, and is at no distance from itself.
            if key != UNPLACED {
                let wrong =
                    if question == DistanceAtLeast { Relation::Inside } else { Relation::Outside };
                assert_ne!(found, wrong);
            }
            assert!([Relation::Border, found].contains(&region.relate(alone)));
            assert!(found == Relation::Outside || region.trim(alone).is_some());
        }
        if let Some(order) = ordering(space, bytes, 0) {
            let bounds = order.slack.widen(order.target.bounds(probe));
            assert!(bounds.least <= bounds.greatest);
        }
    }
});
