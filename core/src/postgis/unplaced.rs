//! The key of a PostGIS value, and the one key that stands for every value that has no place.

use super::ewkb;
use crate::{Cell, Key, Rect, Region, Relation};

/// The key of whatever is not a point within range. Indexes store it, so it must never change.
///
/// Points within a step of (180, 90) have it too, which costs them only a recheck.
pub const UNPLACED: Key = Key::MAX;

const CORNER: Rect = Rect { west: u32::MAX, south: u32::MAX, east: u32::MAX, north: u32::MAX };

/// The key of a point in WKB or EWKB that has this SRID and lies within ±180 and ±90, and
/// [`UNPLACED`] for any other bytes. No SRID counts as 0. Indexes store the result.
pub fn key_of(ewkb: &[u8], srid: i32) -> Key {
    ewkb::read_point(ewkb)
        .filter(|&(found, point)| found == srid && ewkb::is_on_the_map(point))
        .and_then(|(_, point)| point.try_into().ok())
        .unwrap_or(UNPLACED)
}

/// The whole region of a search, with [`UNPLACED`] added as too close to tell.
pub struct WithUnplaced(pub Box<dyn Region>);

fn holds_unplaced(rect: Rect) -> bool {
    rect.east == u32::MAX && rect.north == u32::MAX
}

impl Region for WithUnplaced {
    fn contains(&self, key: Key) -> bool {
        key == UNPLACED || self.0.contains(key)
    }

    fn test(&self, key: Key) -> Relation {
        if key == UNPLACED { Relation::Border } else { self.0.test(key) }
    }

    fn test_each(&self, keys: &[Key]) -> (u64, u64) {
        let (matches, doubts) = self.0.test_each(keys);
        if !keys.contains(&UNPLACED) {
            return (matches, doubts);
        }
        let unplaced = keys.iter().rfold(0, |bits, &key| bits << 1 | u64::from(key == UNPLACED));
        (matches | unplaced, doubts | unplaced)
    }

    fn relate(&self, rect: Rect) -> Relation {
        if holds_unplaced(rect) { Relation::Border } else { self.0.relate(rect) }
    }

    /// The first cut between the region and the corner leaves each to be trimmed by itself.
    fn trim(&self, rect: Rect) -> Option<Rect> {
        let trimmed = self.0.trim(rect);
        if holds_unplaced(rect) { Some(trimmed.unwrap_or(CORNER).hull(CORNER)) } else { trimmed }
    }

    fn relate_cell(&self, cell: Cell) -> Relation {
        if cell.range().hi == UNPLACED { Relation::Border } else { self.0.relate_cell(cell) }
    }
}
