//! Tiles against the formula that web maps use.

mod common;

use std::f64::consts::PI;

use geoprefix_core::tile::Tile;
use geoprefix_core::{Key, Region};
use proptest::prelude::*;

/// The column and the row. Longitude 180 is in the last column.
fn tile_of(key: Key, zoom: i32) -> (i32, i32) {
    let (tiles, position) = (f64::from(1 << zoom), key.position());
    let lat = position.y.to_radians();
    let column = ((position.x + 180.0) / 360.0 * tiles).floor().min(tiles - 1.0);
    let row = ((1.0 - (lat.tan() + 1.0 / lat.cos()).ln() / PI) / 2.0 * tiles).floor();
    (column as i32, row as i32)
}

/// Checks the keys around a tile's north-west corner against the tiles around it.
fn check_corner(zoom: i32, x: i32, y: i32) {
    let tiles = f64::from(1 << zoom);
    let lat = (PI * (1.0 - 2.0 * f64::from(y) / tiles)).sinh().atan().to_degrees();
    let (east, north) = Key::new(f64::from(x) / tiles * 360.0 - 180.0, lat).unwrap().steps();
    let block =
        |reach: i32| (-reach..=reach).flat_map(move |a| (-reach..=reach).map(move |b| (a, b)));
    for (x, y) in block(1).map(|(dx, dy)| (x + dx, y + dy)) {
        let tile = Tile::new(zoom, x, y).map(Tile::keys).ok().flatten();
        let exists = [x, y].iter().all(|index| (0..1 << zoom).contains(index));
        for (dx, dy) in block(3) {
            let key = Key::from_steps(east.wrapping_add_signed(dx), north.wrapping_add_signed(dy));
            let is_inside = tile.is_some_and(|tile| tile.contains(key));
            assert_eq!(is_inside, exists && tile_of(key, zoom) == (x, y), "{key} {zoom}/{x}/{y}");
        }
    }
}

#[test]
fn the_equator_and_the_limits_of_the_map() {
    assert!(
        Tile::new(10, 604, 512)
            .map(Tile::keys)
            .unwrap()
            .unwrap()
            .contains(Key::new(32.5, 0.0).unwrap())
    );
    for zoom in 0..=29 {
        for index in [0, (1 << zoom) / 2, 1 << zoom] {
            check_corner(zoom, index, index);
        }
    }
}

#[test]
fn only_a_tile_that_contains_no_key_has_no_box() {
    let empty: Vec<_> =
        (0..5000).filter(|&y| Tile::new(29, 0, y).map(Tile::keys).unwrap().is_none()).collect();
    assert!(!empty.is_empty());
    for y in empty {
        check_corner(29, 0, y);
    }
    assert!((0..5000).all(|y| Tile::new(28, 0, y).map(Tile::keys).unwrap().is_some()));
}

proptest! {
    #![proptest_config(common::config())]

    #[test]
    fn a_key_is_in_the_tile_that_the_formula_gives(x in 0..1 << 29, y in 0..1i32 << 29) {
        for zoom in 0..=29 {
            check_corner(zoom, x >> (29 - zoom), y >> (29 - zoom));
        }
    }
}
