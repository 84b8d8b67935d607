//! A key's tile and a tile's box agree to the last step.

use geoprefix_core::tile::Tile;
use geoprefix_core::{Key, Region};

#[test]
fn keys_beside_each_corner_are_in_the_tile_whose_box_contains_them() {
    for zoom in 0..=29 {
        let last = (1i64 << zoom) - 1;
        for index in (0..=200).map(|n| (last * n / 200) as i32) {
            let tile = Tile::new(zoom, index, index).unwrap();
            let Some(bbox) = Tile::new(zoom, index, index).map(Tile::keys).unwrap() else {
                continue;
            };
            let widened = tile.bbox(1e-18).unwrap().unwrap();
            for (x, y) in [bbox.southwest().steps(), bbox.northeast().steps()] {
                for (dx, dy) in (-1..=1).flat_map(|dx| (-1..=1).map(move |dy| (dx, dy))) {
                    let key = Key::from_steps(x.wrapping_add_signed(dx), y.wrapping_add_signed(dy));
                    let found = Tile::of_key(key, zoom).unwrap();
                    assert_eq!(found == Some(tile), bbox.contains(key), "{key} and {tile}");
                    assert!(widened.contains(key) || !bbox.contains(key), "{key} and {tile}");
                }
            }
        }
    }
}
