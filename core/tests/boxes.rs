mod common;

use geo_types::Coord;
use geoprefix_core::region::{BBox, Disc, Extent};
use geoprefix_core::tile::Tile;
use geoprefix_core::{Cell, Key, KeyRange, Region};
use proptest::prelude::*;

fn keys() -> impl Strategy<Value = Vec<Key>> {
    prop::collection::vec(common::key(), 150)
}

fn cell() -> impl Strategy<Value = Cell> {
    (common::key(), 0..=63).prop_map(|(key, bits)| Cell::new(key, bits).unwrap())
}

/// Keys on and beside the sides of the box between two keys.
fn around_corners(a: Key, b: Key) -> Vec<Key> {
    let near = |a: u32, b: u32| [a, b].map(|s| [s.wrapping_sub(1), s, s.wrapping_add(1)]).concat();
    let (xs, ys) = (near(a.steps().0, b.steps().0), near(a.steps().1, b.steps().1));
    xs.iter().flat_map(|&x| ys.iter().map(move |&y| Key::from_steps(x, y))).collect()
}

proptest! {
    #![proptest_config(common::config())]

    #[test]
    fn a_box_is_plain_comparisons(a in common::key(), b in common::key(), keys in keys(), turns in -2..3) {
        let (west, east) = (a.position().x, b.position().x);
        let (south, north) = (a.position().y.min(b.position().y), a.position().y.max(b.position().y));
        let bbox = BBox::new(west, south, east, north)?;
        common::check_region(&bbox, &[keys, around_corners(a, b)].concat(), |key| {
            let Coord { x, y } = key.position();
            (south..=north).contains(&y)
                && if west <= east { west <= x && x <= east } else { west <= x || x <= east }
        });
        prop_assert_eq!(bbox.to_string().parse(), Ok(bbox));
        prop_assert_eq!(BBox::from_bytes(bbox.to_bytes()), Ok(bbox));

        let (west, east) = (west.round() + 0.25, east.round() + 0.5);
        if west < east && east < 180.0 {
            let by = f64::from(turns) * 360.0;
            prop_assert_eq!(BBox::new(west + by, south, east + by, north), BBox::new(west, south, east, north));
        }
    }

    #[test]
    fn a_key_is_in_one_tile(key in common::key(), zoom in 0..=29i32) {
        let Coord { x, y } = key.position();
        prop_assume!(y.abs() < 85.05);
        let tiles = f64::from(1 << zoom);
        let column = ((x + 180.0) / 360.0 * tiles) as i32;
        let row = ((1.0 - y.to_radians().tan().asinh() / std::f64::consts::PI) / 2.0 * tiles) as i32;
        let block = (column - 1..=column + 1).flat_map(|x| (row - 1..=row + 1).map(move |y| (x, y)));
        let holding = block.filter(|&(x, y)| Tile::new(zoom, x, y).map(Tile::keys).ok().flatten().is_some_and(|t| t.contains(key)));
        prop_assert_eq!(holding.count(), 1);
    }

    #[test]
    fn a_cell_is_a_prefix(cell in cell(), keys in keys()) {
        let KeyRange { lo, hi } = cell.range();
        let keys = [keys, around_corners(lo, hi), vec![cell.center()]].concat();
        let same_prefix = |key: Key| (key.0 ^ lo.0).leading_zeros() >= cell.bits();
        common::check_region(&BBox::from(cell.rect()), &keys, same_prefix);
        prop_assert!(same_prefix(cell.center()));
        prop_assert_eq!(cell.to_string().parse(), Ok(cell));
        prop_assert_eq!(Cell::from_bigint(cell.to_bigint()), Ok(cell));
    }

    #[test]
    fn stored_cells_sort_by_first_key_then_size(a in cell(), b in cell(), bits in 0..=63) {
        for b in [b, Cell::new(a.center(), bits)?] {
            let order = (a.range().lo, a.bits()).cmp(&(b.range().lo, b.bits()));
            prop_assert_eq!(a.to_bigint().cmp(&b.to_bigint()), order);
        }
    }

    #[test]
    fn neighbours_are_mutual(cell in cell()) {
        let neighbors = cell.neighbors();
        let rect = cell.rect();
        if cell.bits() >= 4 {
            prop_assert_eq!(neighbors.len(), if rect.south == 0 || rect.north == u32::MAX { 5 } else { 8 });
        }
        prop_assert!(neighbors.iter().all(|n| *n != cell && n.neighbors().contains(&cell)));
    }

    #[test]
    fn a_tiling_has_no_gap(a in common::key(), b in common::key()) {
        let cells: Vec<_> = Cell::tiling(KeyRange { lo: a.min(b), hi: a.max(b) }).map(Cell::range).collect();
        prop_assert_eq!((cells[0].lo.0, cells[cells.len() - 1].hi.0), (a.min(b).0 & !1, a.max(b).0 | 1));
        prop_assert!(cells.len() < 128 && cells.windows(2).all(|pair| pair[0].hi.0 + 1 == pair[1].lo.0));
    }

    #[test]
    fn a_disc_keeps_every_point_within_its_radius(
        origin in prop_oneof![Just(0.0), -1e9..1e9],
        (width, height, reach) in (-6.0..9.0, -6.0..9.0, -12.0..12.0),
        (x, y) in (-1.0..2.0, -1.0..2.0),
        offsets in common::offsets(),
    ) {
        let [width, height, reach] = [width, height, reach].map(|exponent| 10f64.powf(exponent));
        let low = Coord { x: origin, y: -origin };
        let extent = Extent::new(low, low + Coord { x: width, y: height })?;
        let center = low + Coord { x: x * width, y: y * height };
        let mut keys = Vec::new();
        for (bearing, factor) in offsets {
            let point = center + Coord::from(bearing.to_radians().sin_cos()) * (factor * reach);
            let radius = (point.x - center.x).hypot(point.y - center.y);
            keys.push(extent.key(point)?);
            prop_assert!(Disc::new(extent, center, radius).unwrap().contains(extent.key(point)?));
        }
        let disc = Disc::new(extent, center, reach).unwrap();
        common::check_region(&disc, &keys, |key| disc.contains(key));
    }
}
